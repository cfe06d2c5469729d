//! Where a run stands, and whether another run may go on from there.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::events::{Epoch, WordRun};
use super::inherited::other_defaults_warning;
use super::layout::Layout;
use super::options::Trainer;
use super::settings::Settings;
use super::weights::{init_warnings, starting_weights};
use crate::aggregate::{LossSum, Weights};
use crate::error::{Error, Result};
use crate::model::replacing::check_savable;
use crate::model::{Embeddings, Metadata, ModelFile, OpenOptions, Stored};
use crate::vocab::Vocabulary;

/// What a checkpoint holds beside the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The epochs that are finished.
    pub epochs: Vec<Epoch>,
    /// How many aggregates of the next epoch are done, and their loss.
    #[serde(rename = "turn")]
    pub aggregates: usize,
    #[serde(rename = "tally")]
    pub loss: LossSum,
    corpus: Fingerprint,
    /// The hash of the vectors of `--init`. The first release did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    init: Option<String>,
}

/// Tells corpora apart by what training sees of them, whatever their files are called.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Fingerprint {
    tokens: u64,
    vocabulary: usize,
    hash: String,
}

impl Fingerprint {
    fn of(layout: &Layout, ids: &[u32]) -> Self {
        let (Vocabulary { words, counts, .. }, job, tokens) =
            (&layout.vocabulary, layout.job(), layout.tokens);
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

/// The checkpoint that a run writes, and the one that it resumes.
pub(super) struct Checkpoints {
    path: Option<PathBuf>,
    resumed: Option<Resumed>,
}

/// What a run starts with.
pub(super) struct StartingPoint {
    pub weights: Weights,
    pub progress: Progress,
    /// Where to save checkpoints.
    pub checkpoint: Option<PathBuf>,
}

impl Checkpoints {
    /// Checks the files that a run starts from or writes to, before it reads any text. The settings come back with the
    /// checkpoint's in place of those defaults that differ between releases.
    pub fn open(trainer: &Trainer, mut settings: Settings, run: &WordRun) -> Result<(Self, Settings)> {
        let path = trainer.checkpoint.clone();
        path.as_deref().map(check_savable).transpose()?;
        let resumed = trainer.resume.as_deref().map(Resumed::open).transpose()?;
        trainer.init.as_deref().map(Embeddings::verify).transpose()?;
        run.warn(path.as_deref().filter(|_| resumed.is_none()).and_then(replacement_warning));
        run.warn(trainer.decay.filter(|&decay| decay != settings.decay).map(|_| {
            "--decay is ignored under --init, since words that the corpus lacks must keep their vectors"
                .into()
        }));
        run.warn(other_defaults_warning(trainer, &settings));
        if let Some(Resumed { settings: theirs, .. }) = &resumed {
            settings.lr = trainer.lr.unwrap_or(theirs.lr);
            settings.decay = trainer.decay.map_or(theirs.decay, |_| settings.decay);
            settings.raw_vectors = trainer.raw_vectors || theirs.raw_vectors;
        }
        Ok((Self { path, resumed }, settings))
    }

    /// A checkpoint is resumed only under the settings that it was written with.
    pub fn check_settings(&self, ours: &Metadata) -> Result<()> {
        let Some(Resumed { name, model, settings, .. }) = &self.resumed else { return Ok(()) };
        let mut theirs = flags(&model.words.metadata);
        theirs.extend([
            ("decay".into(), settings.decay.into()),
            ("raw-vectors".into(), settings.raw_vectors.into()),
        ]);
        match differences(&theirs, &flags(ours)).join(", ") {
            none if none.is_empty() => Ok(()),
            differences => Err(Error::setting(format!(
                "{name} was written with other settings: {differences}; resume with the flags of the first run"
            ))),
        }
    }

    /// A checkpoint is resumed only if its corpus had the layout's vocabulary and these `ids`.
    pub fn starting_point(self, layout: &Layout, ids: &[u32], run: &WordRun) -> Result<StartingPoint> {
        run.warn(layout.init.iter().flat_map(|model| init_warnings(model, layout)));
        let hash_of_init = || {
            layout
                .init
                .as_ref()
                .map(|model| format!("{:016x}", xxh3_64(bytemuck::cast_slice(model.vectors()))))
        };
        let mut progress = Progress::default();
        if let Some(resumed) = &self.resumed {
            resumed.check_corpus(&Fingerprint::of(layout, ids))?;
            progress = resumed.progress.clone();
            if progress.init.is_some() && progress.init != hash_of_init() {
                return Err(Error::input(format!(
                    "{} was written with other vectors as --init; resume with those of the first run",
                    resumed.name
                )));
            }
            run.warn((progress.epochs.len() >= layout.settings.epochs as usize).then(|| {
                format!(
                    "{} has finished all its epochs, so none is trained; to train it further, use --init",
                    resumed.name
                )
            }));
        } else if self.path.is_some() {
            (progress.corpus, progress.init) = (Fingerprint::of(layout, ids), hash_of_init());
        }
        let weights = run
            .pool
            .install(|| starting_weights(layout, self.resumed.as_ref().map(|resumed| &resumed.model)))?;
        Ok(StartingPoint { weights, progress, checkpoint: self.path })
    }
}

struct Resumed {
    name: String,
    model: ModelFile,
    settings: Settings,
    progress: Progress,
}

impl Resumed {
    fn open(path: &Path) -> Result<Self> {
        let (model, name) = (OpenOptions::new().open_whole(path)?, path.display().to_string());
        let theirs = &model.words.metadata;
        let Some(progress) = &theirs.progress else {
            return Err(Error::input(format!(
                "{name} is a finished model, not a checkpoint; to train it further, use --init"
            )));
        };
        model.words.verify()?;
        let progress = Progress::deserialize(progress).map_err(|cause| Error::damaged(&name, cause))?;
        let settings = Settings::deserialize(theirs.training.as_ref().unwrap_or_default());
        let settings = settings.map_err(|cause| Error::damaged(&name, cause))?;
        Ok(Self { name, model, settings, progress })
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

/// The tokenizer of the checkpoint to resume, whose version the run must keep.
pub(super) fn tokenizer_of(resume: &Option<PathBuf>) -> Option<crate::Tokenizer> {
    ModelFile::open_path(resume.as_ref().filter(|path| path.is_file())?).ok()?.words.metadata.tokenizer
}

/// A warning, if `path` holds a model or an unfinished run, which a new run's first checkpoint will replace.
fn replacement_warning(path: &Path) -> Option<String> {
    let model = ModelFile::open_path(Some(path).filter(|path| path.is_file())?).ok()?;
    let (Metadata { training, progress, .. }, name) = (&model.words.metadata, path.display());
    let Some(progress) = progress else {
        return Some(format!("{name} is a finished model, and the first checkpoint will replace it"));
    };
    let (done, all) = (progress["epochs"].as_array()?.len() as u64, training.as_ref()?["epochs"].as_u64()?);
    (done < all).then(|| {
        format!("{name} holds a run with {done} of {all} epochs done, and the first checkpoint will replace it; to go on with it instead, give --resume {name}")
    })
}

fn flags(metadata: &Metadata) -> serde_json::Map<String, Value> {
    let mut flags = metadata.training.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
    flags.insert("tokenizer".into(), serde_json::json!(metadata.tokenizer));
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
