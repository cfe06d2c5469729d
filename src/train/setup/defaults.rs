//! The settings that a run takes over from the model that it starts from, and from the checkpoint that it resumes.

use serde::Deserialize;
use serde_json::Value;

use super::options::Trainer;
use super::settings::{Arch, Settings};
use crate::base::options::Options;
use crate::models::{Embeddings, ModelFile, Stored};

/// The options that decide what a score means and which words get vectors. Going on under others undoes what a model
/// has learnt.
const OBJECTIVE: [&str; 10] = [
    "arch",
    "loss",
    "window",
    "fixed_window",
    "negative",
    "sample",
    "ns_exponent",
    "position_weights",
    "min_count",
    "max_vocab",
];

/// The options that a resumed run takes over too. Their defaults differ between corpora and between releases.
const SCHEDULE: [&str; 4] = ["epochs", "lr", "decay", "raw_vectors"];

/// The options of these `names` that a model of words stores, each with its value as a flag would have it.
pub(crate) fn stored_settings(
    model: Option<&Embeddings>,
    names: &[&'static str],
) -> Vec<(&'static str, String)> {
    values_of(training_of(model, false), names)
}

/// The same for a model of documents.
pub(crate) fn stored_document_settings(
    model: Option<&Embeddings>,
    names: &[&'static str],
) -> Vec<(&'static str, String)> {
    values_of(training_of(model, true), names)
}

/// Runs on words and runs on documents take nothing over from each other.
fn training_of(model: Option<&Embeddings>, of_documents: bool) -> Option<&Value> {
    let stored = model?.metadata.training.as_ref()?;
    (matches!(stored["arch"].as_str(), Some("dbow" | "dm")) == of_documents).then_some(stored)
}

fn values_of(stored: Option<&Value>, names: &[&'static str]) -> Vec<(&'static str, String)> {
    let text = |name: &str| match stored?.get(name.replace('_', "-"))? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    };
    names.iter().filter_map(|&name| Some((name, text(name)?))).collect()
}

/// Sets each option that is not among those `given`. A value that is none of its option's is passed over.
pub(crate) fn fill_in(options: &mut impl Options, given: &[&str], values: &[(&str, impl AsRef<str>)]) {
    for (name, value) in values.iter().filter(|(name, _)| !given.contains(name)) {
        let _ = options.set(name, value.as_ref().as_ref());
    }
}

impl Trainer {
    /// Gives each option that the caller has not set the value that `resume` or `init` was trained with, or else its
    /// entry in `defaults`.
    pub(crate) fn inheriting(&self, defaults: &[(&str, &str)]) -> Self {
        self.inheriting_for(false, defaults)
    }

    pub(crate) fn inheriting_for(&self, documents: bool, defaults: &[(&str, &str)]) -> Self {
        let mut trainer = self.clone();
        let stored = training_of(self.init.as_deref(), documents);
        let mut given = self.given.clone();
        given.extend(self.init.as_ref().map(|_| "dim"));
        // Position weights bring their own architecture and window, where they are turned on or off.
        let had_weights = stored.is_some_and(|stored| stored["position-weights"] == true);
        let is_skipgram = self.given.contains(&"arch") && self.arch == Arch::SkipGram;
        let turns_off = had_weights && (is_skipgram || self.given.contains(&"position_weights"));
        if self.position_weights && !had_weights || turns_off && !self.position_weights {
            given.extend(["arch", "window", "fixed_window", "position_weights"]);
        }
        fill_in(&mut trainer, &given, defaults);
        fill_in(&mut trainer, &given, &values_of(stored, &OBJECTIVE));
        let resumed = values_of(self.resumed_settings().as_ref(), &[&OBJECTIVE[..], &SCHEDULE].concat());
        fill_in(&mut trainer, &self.given, &resumed);
        trainer
    }

    /// A checkpoint that cannot be read has none. Its error comes when the run opens it.
    fn resumed_settings(&self) -> Option<Value> {
        let file = ModelFile::open_path(self.resume.as_ref().filter(|path| path.is_file())?).ok()?;
        let settings = Settings::deserialize(file.words.metadata.training.as_ref()?).ok()?;
        Some(serde_json::json!(settings))
    }
}
