//! Where a run stands, and whether another run may go on from there.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use super::call::Call;
use super::events::Epoch;
use super::trainer::Trainer;
use crate::aggregate::{Job, Tally};
use crate::error::{Error, Result};
use crate::model::tags::Tags;
use crate::model::{About, Embeddings, Format, OpenOptions};
use crate::vocab::Vocabulary;

/// What a checkpoint holds beside the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// Those that are finished.
    pub epochs: Vec<Epoch>,
    /// How many aggregates of the next are done, and what they met.
    pub turn: usize,
    pub tally: Tally,
    pub corpus: Fingerprint,
}

impl Progress {
    /// That of the checkpoint if it is of this `corpus`, which is looked at only where checkpoints are in use.
    pub fn at_start(
        trainer: &Trainer,
        resumed: Option<&Resumed>,
        corpus: impl FnOnce() -> Fingerprint,
    ) -> Result<Self> {
        match resumed {
            Some(resumed) => resumed.check_corpus(&corpus()).map(|()| resumed.progress.clone()),
            None if trainer.checkpoint.is_some() => Ok(Self { corpus: corpus(), ..Self::default() }),
            None => Ok(Self::default()),
        }
    }
}

/// Tells corpora apart by what training sees of them, whatever their files are called.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    tokens: u64,
    vocabulary: usize,
    hash: String,
}

impl Fingerprint {
    pub fn of(tokens: u64, vocabulary: &Vocabulary, ids: &[u32], job: &Job) -> Self {
        let Vocabulary { words, counts, .. } = vocabulary;
        let mut hash = Xxh3::new();
        for (word, count) in words.iter().zip(counts) {
            hash.update(word.as_bytes());
            hash.update(&[0xff]);
            hash.update(&count.to_le_bytes());
        }
        hash.update(bytemuck::cast_slice(ids));
        hash.update(bytemuck::cast_slice(job.frozen));
        hash.update(bytemuck::cast_slice(job.tags));
        Self { tokens, vocabulary: words.len(), hash: format!("{:016x}", hash.digest()) }
    }
}

/// A checkpoint whose settings are this run's.
pub(super) struct Resumed {
    name: String,
    pub model: Embeddings,
    pub tags: Option<Arc<Tags>>,
    pub progress: Progress,
}

/// Checks the files that a run starts from, and gives its checkpoint if it resumes.
pub(super) fn open(call: &mut Call, about: &About) -> Result<Option<Resumed>> {
    let trainer = call.trainer;
    let resumed = trainer.resume.as_deref().map(|path| Resumed::open(path, about)).transpose()?;
    trainer.init.as_deref().map(Embeddings::verify).transpose()?;
    if let (Some(path), None) = (&trainer.checkpoint, &resumed) {
        about_to_be_lost(path).into_iter().for_each(|warning| call.warn(warning));
    }
    if let Some(Resumed { name, progress, .. }) = &resumed
        && progress.epochs.len() >= call.settings.epochs as usize
    {
        call.warn(format!(
            "{name} has finished all its epochs, so none is trained; to train it further, use --init"
        ));
    }
    Ok(resumed)
}

impl Resumed {
    fn open(path: &Path, ours: &About) -> Result<Self> {
        let ((model, tags), name) =
            (OpenOptions::new().open_whole(path)?.split_tags(), path.display().to_string());
        let theirs = model.about();
        let Some(progress) = &theirs.progress else {
            return Err(Error::input(format!(
                "{name} is a finished model, not a checkpoint; to train it further, use --init"
            )));
        };
        model.verify()?;
        let progress = Progress::deserialize(progress)
            .map_err(|cause| Error::input(format!("{name} is damaged: {cause}")))?;
        let differences = differences(&flags(theirs), &flags(ours));
        if !differences.is_empty() {
            return Err(Error::setting(format!(
                "{name} was written with other settings: {}; resume with the flags of the first run",
                differences.join(", ")
            )));
        }
        Ok(Self { name, model, tags, progress })
    }

    fn check_corpus(&self, ours: &Fingerprint) -> Result<()> {
        let theirs = &self.progress.corpus;
        let difference = if theirs.tokens != ours.tokens {
            format!("it had {} words and this one has {}", theirs.tokens, ours.tokens)
        } else if theirs.vocabulary != ours.vocabulary {
            format!("its vocabulary had {} words and this one's has {}", theirs.vocabulary, ours.vocabulary)
        } else if theirs != ours {
            "this one is as long, but its words, their order, their labels or the model of --init differ"
                .into()
        } else {
            return Ok(());
        };
        Err(Error::input(format!(
            "{} was written for another corpus: {difference}; resume with the same inputs, or start anew from it with --init",
            self.name
        )))
    }
}

/// A warning, if `path` holds a model or an unfinished run, which a new run's first checkpoint will replace.
fn about_to_be_lost(path: &Path) -> Option<String> {
    let model =
        OpenOptions::new().format(Format::W2v).open_whole(Some(path).filter(|path| path.is_file())?).ok()?;
    let (About { training, progress, .. }, name) = (model.about(), path.display());
    let Some(progress) = progress else {
        return Some(format!("{name} is a finished model, and the first checkpoint will replace it"));
    };
    let (done, all) = (progress["epochs"].as_array()?.len() as u64, training.as_ref()?["epochs"].as_u64()?);
    (done < all).then(|| {
        format!("{name} holds a run with {done} of {all} epochs done, and the first checkpoint will replace it; to go on with it instead, give --resume {name}")
    })
}

fn flags(about: &About) -> serde_json::Map<String, Value> {
    let mut flags = about.training.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
    flags.insert("tokenizer".into(), serde_json::json!(about.tokenizer));
    flags
}

/// A flag that a checkpoint lacks came later than it, and counts as off.
fn differences(
    theirs: &serde_json::Map<String, Value>,
    ours: &serde_json::Map<String, Value>,
) -> Vec<String> {
    let shown = |value: Option<&Value>| match value {
        None | Some(Value::Null | Value::Bool(false)) => "off".into(),
        Some(Value::Bool(true)) => "on".into(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    };
    let flags = ours.keys().chain(theirs.keys().filter(|flag| !ours.contains_key(*flag)));
    let values = flags.map(|flag| (flag, shown(theirs.get(flag)), shown(ours.get(flag))));
    values
        .filter(|(_, was, is)| was != is)
        .map(|(flag, was, is)| format!("--{flag} was {was} and is now {is}"))
        .collect()
}
