//! What training tells its caller, on the way and at the end.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// A step of any kind of training, for the `on_event` of a trainer such as [`Trainer`](crate::Trainer::on_event).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// More of the corpus has been read.
    #[non_exhaustive]
    Read {
        /// The bytes of text so far, after decompression.
        bytes: u64,
        /// The tokens so far.
        words: u64,
    },
    /// The vocabulary and the device are chosen, and the training of vectors starts.
    #[non_exhaustive]
    Started {
        /// What is known so far. Its epochs are those that a checkpoint had finished.
        report: &'a Report,
        /// The device in words, with the reason where it was chosen automatically.
        device: &'a str,
    },
    /// A classifier's or a matcher's trainer describes its data or its device.
    #[non_exhaustive]
    Note {
        /// A line for the user.
        message: &'a str,
    },
    /// A batch is done. This comes several times a second.
    #[non_exhaustive]
    Progress {
        /// The corpus words trained so far, over all epochs. A network counts the examples of this epoch.
        words: u64,
        /// What `words` will be at the end.
        total: u64,
    },
    /// An epoch is done.
    #[non_exhaustive]
    Epoch {
        /// The epoch's number, from 1.
        number: u32,
        /// The most epochs that will run.
        of: u32,
        /// The epoch's losses.
        epoch: Epoch,
        /// The name and the value of a network's score on held-out examples.
        score: Option<(&'a str, f64)>,
    },
    /// A checkpoint has been written.
    #[non_exhaustive]
    Checkpoint {
        /// The checkpoint's file.
        path: &'a Path,
    },
    /// Something that the user should hear of. The report keeps these too.
    #[non_exhaustive]
    Warning {
        /// The cause and the remedy.
        message: &'a str,
    },
}

/// The losses of one epoch. For vectors, a loss is the mean negative log-likelihood of a prediction, summed over its targets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// The loss on the training data, each prediction measured before its own step.
    pub loss: f64,
    /// The loss on the held-out data after the epoch, with the same random draws every time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holdout_loss: Option<f64>,
}

/// How the training of vectors went.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Every token read, before any is dropped.
    pub corpus_words: u64,
    /// The words that got vectors.
    pub vocabulary: usize,
    /// How many documents got vectors, in a run on documents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documents: Option<usize>,
    /// The settings that were not given and follow from a small corpus's size, as flags such as `--epochs 50`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub chosen: Vec<String>,
    /// `cpu` or `cuda`.
    pub device: &'static str,
    /// The CPU's instruction set: `avx512`, `avx2`, `neon` or `portable`.
    pub simd: &'static str,
    /// The CPU threads.
    pub threads: usize,
    /// Where the time went.
    pub seconds: Seconds,
    /// `corpus_words × epochs / seconds.train`. A resumed run counts only the part that it trained.
    pub words_per_second: f64,
    /// The losses of each epoch.
    pub epochs: Vec<Epoch>,
    /// Each [`Event::Warning`].
    pub warnings: Vec<String>,
}

/// Wall-clock times.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Seconds {
    /// From text to ids, with the tables and the starting weights, and any wait for a GPU to start.
    pub read: f64,
    /// The epochs, without checkpoints and held-out text.
    pub train: f64,
    /// Writing checkpoints. The command adds the model's save.
    pub save: f64,
    /// The whole run.
    pub total: f64,
}
