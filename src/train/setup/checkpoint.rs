//! Where a run stands, and whether another run may go on from there.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::layout::Layout;
use super::options::Trainer;
use super::settings::{Adjustable, Settings};
use super::weights::{init_warnings, starting_weights};
use crate::base::error::{Error, Result};
use crate::base::events::Epoch;
use crate::base::flags::{CHECKPOINT, Flag, INIT, RESUME};
use crate::base::run::Run;
use crate::engines::aggregate::{LossSum, VectorWeights};
use crate::models::storage::replacing::check_savable;
use crate::models::{Embeddings, Metadata, ModelFile, OpenOptions, Stored};
use crate::text::Tokenizer;
use crate::text::vocab::Vocabulary;

/// What a checkpoint holds beside the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TrainingProgress {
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

impl TrainingProgress {
    /// How many epochs are done, with the share of the current one. An epoch has so many `aggregates`.
    pub fn epochs_done(&self, aggregates: usize) -> f64 {
        self.epochs.len() as f64 + self.aggregates as f64 / aggregates as f64
    }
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
        let Vocabulary { words, counts, .. } = &layout.vocabulary;
        let job = layout.job();
        let tokens = layout.tokens;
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

/// The checkpoint that a run writes, and those that it finds.
pub(crate) struct Checkpoints {
    path: Option<PathBuf>,
    /// The files of `--resume` and of `--checkpoint`. Each must be of this run, which goes on from the further one.
    found: Vec<Resumed>,
}

/// What a run starts with.
pub(crate) struct StartingPoint {
    pub weights: VectorWeights,
    pub progress: TrainingProgress,
    /// Where to save checkpoints.
    pub checkpoint: Option<PathBuf>,
}

impl Checkpoints {
    /// Checks the files that a run starts from or writes to, before it reads any text.
    pub fn open(trainer: &Trainer) -> Result<Self> {
        let path = trainer.checkpoint.clone();
        let mut found = Vec::from_iter(trainer.resume.as_deref().map(Resumed::open).transpose()?);
        if let Some(path) = &path {
            check_savable(path)?;
            if trainer.resume.as_ref() != Some(path) && has_contents(path) {
                found.push(Resumed::open_unasked(path)?);
            }
        }
        found.sort_by_key(|found| (found.progress.epochs.len(), found.progress.aggregates));
        trainer.init.as_deref().map(Embeddings::verify).transpose()?;
        Ok(Self { path, found })
    }

    /// The tokenizer of the checkpoint that the run goes on from.
    pub fn tokenizer(&self) -> Option<Tokenizer> {
        self.found.last()?.model.words.metadata.tokenizer
    }

    /// A checkpoint is resumed only under the settings that it was written with. Those that the corpus's size may
    /// still change are not compared.
    pub fn check_settings(&self, ours: &Metadata, open: Adjustable) -> Result<()> {
        let open = [
            ("epochs", open.epochs),
            ("sample", open.sample),
            ("sample-is-chosen", true),
            ("lr", open.rate),
            ("decay", open.rate),
        ];
        let is_open = |flag: &str| open.contains(&(flag, true));
        for found in &self.found {
            let mut theirs = flags(&found.model.words.metadata);
            // The first release stored neither of these.
            theirs.insert("decay".into(), found.settings.decay.into());
            theirs.insert("raw-vectors".into(), found.settings.raw_vectors.into());
            let differences = differences(&theirs, &flags(ours), is_open).join(", ");
            if !differences.is_empty() {
                let cause = format!("was written with other settings: {differences}");
                return Err(Error::setting(found.refusal(&cause, "the flags of the first run")));
            }
        }
        Ok(())
    }

    /// A checkpoint is resumed only if its corpus had the layout's vocabulary and these `ids`.
    pub fn starting_point(self, layout: &Layout, ids: &[u32], run: &Run) -> Result<StartingPoint> {
        run.warn(layout.init.iter().flat_map(|model| init_warnings(model, layout)));
        let mut progress = TrainingProgress::default();
        if self.path.is_some() || !self.found.is_empty() {
            let hash_of =
                |model: &Embeddings| format!("{:016x}", xxh3_64(bytemuck::cast_slice(model.vectors())));
            progress.corpus = Fingerprint::of(layout, ids);
            progress.init = layout.init.as_deref().map(hash_of);
        }
        // Other settings can change the ids, and another corpus the adjustable settings. The cause is named first.
        self.check_settings(&layout.metadata, Adjustable { epochs: true, sample: true, rate: true })?;
        self.found.iter().try_for_each(|found| found.check_inputs(&progress))?;
        self.check_settings(&layout.metadata, Adjustable::default())?;

        let resumed = self.found.last();
        let weights = run.pool.install(|| starting_weights(layout, resumed.map(|resumed| &resumed.model)))?;
        let progress = resumed.map_or(progress, |resumed| resumed.progress.clone());
        Ok(StartingPoint { weights, progress, checkpoint: self.path })
    }

    /// Whether the run goes on from a checkpoint whose rows are in the order of their counts. Earlier releases
    /// sorted them so under `--init` too.
    pub fn has_sorted_rows(&self) -> bool {
        let counts = self.found.last().and_then(|found| found.model.words.counts());
        counts.is_some_and(|counts| counts.is_sorted_by(|a, b| a >= b))
    }
}

fn has_contents(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
}

struct Resumed {
    name: String,
    /// Whether `--resume` names the file. Otherwise it was found where the run's checkpoints would go.
    is_asked_for: bool,
    model: ModelFile,
    settings: Settings,
    progress: TrainingProgress,
}

impl Resumed {
    fn open(path: &Path) -> Result<Self> {
        let model = OpenOptions::new().open_whole(path)?;
        let name = path.display().to_string();
        let theirs = &model.words.metadata;
        let Some(progress) = &theirs.progress else {
            return Err(Error::input(format!(
                "{name} is a finished model, not a checkpoint; to train it further, use {INIT}"
            )));
        };
        model.words.verify()?;
        let progress =
            TrainingProgress::deserialize(progress).map_err(|cause| Error::damaged(&name, cause))?;
        let settings = Settings::deserialize(theirs.training.as_ref().unwrap_or_default());
        let settings = settings.map_err(|cause| Error::damaged(&name, cause))?;
        Ok(Self { name, is_asked_for: true, model, settings, progress })
    }

    /// Opens the file that the run's first checkpoint would replace.
    fn open_unasked(path: &Path) -> Result<Self> {
        if ModelFile::open_path(path).is_ok_and(|file| file.words.metadata.progress.is_some()) {
            return Ok(Self { is_asked_for: false, ..Self::open(path)? });
        }
        Err(Error::setting(format!(
            "{} is no checkpoint that {RESUME} could go on from, and {CHECKPOINT} would replace it; remove the file, \
             or choose another",
            path.display()
        )))
    }

    /// The message for a run that cannot go on from this checkpoint, but could with what is `needed`.
    fn refusal(&self, cause: &str, needed: &str) -> String {
        let name = &self.name;
        match self.is_asked_for {
            true => format!("{name} {cause}; resume with {needed}, or start anew from it with {INIT}"),
            false => format!(
                "{name} {cause}; to go on with it, use {RESUME} and {needed}, or to start anew, remove the file or \
                 choose another {CHECKPOINT}"
            ),
        }
    }

    /// `ours` is the progress of a run that starts anew.
    fn check_inputs(&self, ours: &TrainingProgress) -> Result<()> {
        let TrainingProgress { corpus: theirs, init, .. } = &self.progress;
        let Fingerprint { tokens, vocabulary, .. } = ours.corpus;
        let cause = if theirs.tokens != tokens {
            format!("for another corpus: it had {} words and this one has {tokens}", theirs.tokens)
        } else if theirs.vocabulary != vocabulary {
            format!(
                "for another corpus: its vocabulary had {} words and this one's has {vocabulary}",
                theirs.vocabulary
            )
        } else if *theirs != ours.corpus {
            format!(
                "for another corpus: this one is as long, but its words, their order, their labels or the model of \
                 {INIT} differ"
            )
        } else if init.is_some() && *init != ours.init {
            format!("with other vectors as {INIT}")
        } else {
            return Ok(());
        };
        Err(Error::input(self.refusal(&format!("was written {cause}"), "the inputs of the first run")))
    }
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
    is_open: impl Fn(&str) -> bool,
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
        .filter(|(flag, was, is)| was != is && !is_open(flag))
        .map(|(flag, was, is)| format!("{} was {was} and is now {is}", Flag(flag)))
        .collect()
}
