//! The settings of the model that training starts from: taken over for items and graphs, and compared for words.

use serde_json::Value;

use super::options::Trainer;
use super::settings::Settings;
use crate::model::Embeddings;
use crate::options::{Options, flag};

/// The options that decide what a score means. Going on under others undoes what a model has learnt.
const OBJECTIVE: [&str; 8] =
    ["arch", "loss", "window", "fixed_window", "negative", "sample", "ns_exponent", "position_weights"];

/// The options of these `names` that a model stores, each with its value as a flag would have it.
pub(crate) fn stored_settings(
    model: Option<&Embeddings>,
    names: &[&'static str],
) -> Vec<(&'static str, String)> {
    let stored = model.and_then(|model| model.metadata.training.as_ref());
    // A model of documents has nothing for a run on sequences to take over.
    let stored = stored.filter(|stored| !matches!(stored["arch"].as_str(), Some("dbow" | "dm")));
    stored.map_or(Vec::new(), |stored| {
        names.iter().filter_map(|&name| Some((name, text(stored, name)?))).collect()
    })
}

fn text(stored: &Value, name: &str) -> Option<String> {
    match stored.get(name.replace('_', "-"))? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// Sets each option that is not among those `given`. A value that is none of its option's is passed over.
pub(crate) fn fill_in(options: &mut impl Options, given: &[&str], values: &[(&str, impl AsRef<str>)]) {
    for (name, value) in values.iter().filter(|(name, _)| !given.contains(name)) {
        let _ = options.set(name, value.as_ref().as_ref());
    }
}

impl Trainer {
    /// Gives each option that the caller has not set the value that `init` was trained with, or else its entry in
    /// `defaults`.
    pub(crate) fn inheriting(&self, defaults: &[(&str, &str)]) -> Self {
        let (mut trainer, init) = (self.clone(), self.init.as_deref());
        let mut given = self.given.clone();
        // These have defaults of their own under `init`, or under position weights.
        given.extend(init.map_or(&[][..], |_| &["dim"]));
        given.extend(if self.position_weights { &["arch", "window"][..] } else { &[] });
        fill_in(&mut trainer, &given, defaults);
        fill_in(
            &mut trainer,
            &given,
            &stored_settings(init, &[&OBJECTIVE[..], &["min_count", "max_vocab"]].concat()),
        );
        trainer
    }
}

/// A warning, where an option is left at a default that differs from what `init` was trained with.
pub(super) fn other_defaults_warning(trainer: &Trainer, settings: &Settings) -> Option<String> {
    let ours = Some(serde_json::json!(settings)).filter(|_| !settings.arch.has_documents())?;
    let differs = |(name, theirs): &(&str, String)| {
        !trainer.given.contains(name) && text(&ours, name).as_deref().unwrap_or("false") != theirs
    };
    let theirs = stored_settings(trainer.init.as_deref(), &OBJECTIVE).into_iter().filter(differs);
    let flags = theirs.filter_map(|(name, value)| match &*value {
        "false" => None,
        "true" => Some(flag(name)),
        value => Some(format!("{} {value}", flag(name))),
    });
    let flags = Some(Vec::from_iter(flags).join(" ")).filter(|flags| !flags.is_empty())?;
    let is_of_items = !stored_settings(trainer.init.as_deref(), &["sequences"]).is_empty();
    Some(format!(
        "the model of --init was trained with other settings than this run's defaults; to go on as it was trained, \
         give {flags}{}",
        if is_of_items { ", or use `w2v items train`" } else { "" }
    ))
}
