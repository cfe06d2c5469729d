//! The jobs that train the vectors of items and of nodes.

use std::ffi::OsStr;

use super::general::General;
use super::vectors::TrainingOptions;
use crate::base::error::Result;
use crate::base::options::{Options, Spec};
use crate::tasks::graph::GraphTrainer;
use crate::tasks::items::ItemTrainer;
use crate::train::Trainer;

/// A trainer that is a front end to a [`Trainer`], with other defaults.
pub(crate) trait Front: Options {
    const DEFAULTS: &[(&str, &str)];

    /// The help of the options whose own would mislead.
    const HELP: &[(&str, &str)];

    fn trainer(&mut self) -> &mut Trainer;

    fn hold_out(&mut self, options: &TrainingOptions);
}

impl Front for ItemTrainer {
    const DEFAULTS: &[(&str, &str)] = Self::DEFAULTS;
    const HELP: &[(&str, &str)] = &[
        (
            "window",
            "How many items to each side are an item's context. A set is shuffled anew for each epoch",
        ),
        (
            "min_count",
            "Drop the items that have fewer events than this. With `init`, every new item is added unless this is given",
        ),
        (
            "epochs",
            "How many passes over the log. The default is 20, or 40 with `init`, fewer where that would train on over 30 million events, and up to 300 for a small log",
        ),
        (
            "lr",
            "The learning rate at the start, from which it falls in a straight line. The default is 0.11, or 0.01 with `init`",
        ),
        (
            "decay",
            "Weight decay: all rows shrink by a factor of e to this power over the run. The default is 4, and there is none with `init`",
        ),
        ("init", "Refresh this model: start from its vectors, take its settings, and add the new items"),
    ];

    fn trainer(&mut self) -> &mut Trainer {
        &mut self.trainer
    }

    fn hold_out(&mut self, options: &TrainingOptions) {
        self.holdout = options.holdout.clone();
    }
}

impl Front for GraphTrainer {
    const DEFAULTS: &[(&str, &str)] = Self::DEFAULTS;
    const HELP: &[(&str, &str)] = &[
        ("window", "How many nodes to each side in a walk are a node's context"),
        ("min_count", "Drop the nodes that an epoch's walks visit less often than this"),
        (
            "lr",
            "The learning rate at the start, from which it falls in a straight line. The default is 0.025, or 0.05 for CBOW",
        ),
        (
            "decay",
            "Weight decay: all rows shrink by a factor of e to this power over the run. The default is 1.5, and there is none with `init`",
        ),
        ("epochs", "How many times to draw new walks and train on them"),
        ("init", "Start from this model's vectors, take its settings, and add the new nodes"),
    ];

    fn trainer(&mut self) -> &mut Trainer {
        &mut self.trainer
    }

    fn hold_out(&mut self, options: &TrainingOptions) {
        self.holdout = options.holdout.clone();
    }
}

/// A front end's options, and those of all training but for phrases.
#[derive(Clone, Default)]
pub(crate) struct SequenceJob<T> {
    pub front: T,
    pub options: TrainingOptions,
}

pub(crate) type ItemJob = SequenceJob<ItemTrainer>;
pub(crate) type GraphJob = SequenceJob<GraphTrainer>;

impl<T: Front> SequenceJob<T> {
    /// Gives the trainer every option but `init`, which takes long to open.
    pub fn configure(&mut self, general: &General) -> Result<()> {
        general.apply(&mut self.front.trainer().run);
        self.front.hold_out(&self.options);
        self.front.check_ranges()
    }
}

impl<T: Front> Options for SequenceJob<T> {
    fn specs() -> Vec<Spec> {
        let mut specs = Vec::from_iter(T::specs().into_iter().chain(TrainingOptions::specs()));
        specs.retain(|spec| spec.heading != "Phrases");
        for spec in &mut specs {
            let entry = |table: &[(&str, &'static str)]| {
                table.iter().find(|entry| entry.0 == spec.name).map(|entry| entry.1)
            };
            if let Some(default) = entry(T::DEFAULTS) {
                spec.default = Some(default.into());
                spec.help = spec.help.split(" The default").next().unwrap_or_default();
            }
            spec.help = entry(T::HELP).unwrap_or(spec.help);
        }
        specs
    }

    fn set(&mut self, name: &str, value: &OsStr) -> Result<()> {
        self.front.set(name, value).and(self.options.set(name, value))
    }
}
