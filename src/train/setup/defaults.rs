//! Where an option that was not given gets its value: from the checkpoint that the run resumes, or else from the model
//! that it starts from, or else from the job's defaults.

use serde::Deserialize;
use serde_json::{Value, json};

use super::options::Trainer;
use super::settings::{Arch, Architecture, Loss, Settings};
use crate::base::error::{Error, Result};
use crate::base::flags::{INIT, MAX_VOCAB};
use crate::models::{ModelFile, Stored};

/// Sets each named option of `$options` that has a value in the field of the same name of `$stored`.
macro_rules! with_stored {
    ($options:expr, $stored:ident: $($name:ident),+) => {{
        let options = $options;
        $(let options = match $stored.$name {
            Some(value) => options.$name(value),
            None => options,
        };)+
        options
    }};
}
#[cfg(feature = "items")]
pub(crate) use with_stored;

/// The settings in a model's file that a later run takes over. Vectors from another program have none.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(not(feature = "items"), allow(dead_code))]
pub(crate) struct StoredSettings {
    pub arch: Option<Architecture>,
    loss: Option<Loss>,
    window: Option<u32>,
    fixed_window: Option<bool>,
    negative: Option<u32>,
    sample: Option<f64>,
    #[serde(default)]
    sample_is_chosen: bool,
    ns_exponent: Option<f64>,
    position_weights: Option<bool>,
    min_count: Option<u64>,
    max_vocab: Option<usize>,
    dim: Option<usize>,
    seed: Option<u64>,
    deterministic: Option<bool>,
    epochs: Option<u32>,
    lr: Option<f64>,
    decay: Option<f64>,
    raw_vectors: Option<bool>,
    // Settings of item models.
    pub sequences: Option<bool>,
    pub session_gap: Option<String>,
    // Settings of graph models.
    pub directed: Option<bool>,
    pub weighted: Option<bool>,
    pub walks: Option<u32>,
    #[serde(default)]
    pub short_walks: bool,
    pub length: Option<u32>,
    pub p: Option<f64>,
    pub q: Option<f64>,
    pub smoothing: Option<u32>,
}

impl StoredSettings {
    fn read(stored: &Value) -> Result<Self> {
        Self::deserialize(stored).map_err(|cause| {
            Error::input(format!(
                "the model of {INIT} stores settings that this version cannot read ({cause}); upgrade w2v, or export \
                 the model's vectors and start from those"
            ))
        })
    }

    /// The options that decide what a score means and which words get vectors. Going on under others undoes what a
    /// model has learnt.
    fn objective(&self) -> Trainer {
        let trainer = match self.arch {
            Some(Architecture::SkipGram) => Trainer::new().arch(Arch::SkipGram),
            Some(Architecture::Cbow) => Trainer::new().arch(Arch::Cbow),
            _ => Trainer::new(),
        };
        // A `sample` that the user left open follows the new corpus.
        let is_given = |sample: &f64| !self.sample_is_chosen && *sample != Trainer::new().sample;
        let trainer = self.sample.filter(is_given).into_iter().fold(trainer, Trainer::sample);
        with_stored!(trainer, self: loss, window, fixed_window, negative, ns_exponent, position_weights, min_count, max_vocab)
    }

    /// A resumed run takes over the schedule too, since its defaults differ between corpora and between releases.
    fn objective_and_schedule(&self) -> Trainer {
        let sample = self.sample.filter(|_| !self.sample_is_chosen);
        let trainer = sample.into_iter().fold(self.objective(), Trainer::sample);
        with_stored!(trainer, self: dim, seed, deterministic, epochs, lr, decay, raw_vectors)
    }
}

impl Trainer {
    /// The settings of `init`, unless it is a model of documents.
    pub(crate) fn init_settings(&self) -> Result<StoredSettings> {
        self.init_settings_if(|arch| !arch.is_some_and(Architecture::has_documents))
    }

    /// The settings of `init`, if it is a model of documents.
    pub(crate) fn init_document_settings(&self) -> Result<StoredSettings> {
        self.init_settings_if(|arch| arch.is_some_and(Architecture::has_documents))
    }

    fn init_settings_if(&self, applies: fn(Option<Architecture>) -> bool) -> Result<StoredSettings> {
        let stored = self.init.as_ref().and_then(|model| model.metadata.training.as_ref());
        let stored = stored.map(StoredSettings::read).transpose()?;
        Ok(stored.filter(|stored| applies(stored.arch)).unwrap_or_default())
    }

    /// Gives each option that the caller has not set the value that `resume` or `init` was trained with, or else the
    /// value that is set in the job's `defaults`.
    pub(crate) fn inheriting(&self, defaults: &Self) -> Result<Self> {
        self.layered(&self.init_settings()?, defaults)
    }

    /// As [`inheriting`](Self::inheriting), for a run on documents.
    pub(crate) fn inheriting_for_documents(&self) -> Result<Self> {
        self.layered(&self.init_document_settings()?, &Self::new())
    }

    fn layered(&self, init: &StoredSettings, defaults: &Self) -> Result<Self> {
        let is_full = |most: &usize| self.init.as_ref().is_some_and(|model| model.len() >= *most);
        if let Some(most) =
            init.max_vocab.filter(is_full).filter(|_| self.max_vocab.is_none() && self.resume.is_none())
        {
            return Err(Error::setting(format!(
                "the model of {INIT} has reached its {}, so no new word could be added; give a higher one, or the same \
                 to add none",
                MAX_VOCAB.to(most)
            )));
        }
        let mut inherited = init.objective().or(defaults);
        if self.init.is_some() {
            inherited.given.retain(|&name| name != "dim");
        }
        // Position weights bring their own architecture and window, where they are turned on or off.
        let had_weights = init.position_weights == Some(true);
        let is_skipgram = self.given.contains(&"arch") && self.arch == Arch::SkipGram;
        let turns_off = had_weights && (is_skipgram || self.given.contains(&"position_weights"));
        if self.position_weights && !had_weights || turns_off && !self.position_weights {
            inherited
                .given
                .retain(|name| !["arch", "window", "fixed_window", "position_weights"].contains(name));
        }
        let resumed = self.resumed_settings().unwrap_or_default();
        Ok(self.clone().or(&resumed.objective_and_schedule()).or(&inherited))
    }

    /// `None` for a checkpoint that cannot be read. The run reports that error when it opens the checkpoint.
    pub(crate) fn resumed_settings(&self) -> Option<StoredSettings> {
        let file = ModelFile::open_path(self.resume.as_ref().filter(|path| path.is_file())?).ok()?;
        let mut stored = file.words.metadata.training?;
        // `Settings` knows the values of the keys that older checkpoints lack.
        let Value::Object(completed) = json!(Settings::deserialize(&stored).ok()?) else { return None };
        stored.as_object_mut()?.extend(completed);
        StoredSettings::deserialize(stored).ok()
    }
}
