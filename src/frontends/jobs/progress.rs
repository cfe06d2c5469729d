//! Turns the events of every kind of training into the updates that a front end shows.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use indicatif::HumanCount;

use crate::base::run::RunOptions;
use crate::engines::nn::FitEvent;
use crate::engines::nn::fit::FitEvents;
use crate::train::{Event, WordEvents};

pub(crate) enum Update {
    /// How much of the corpus has been read.
    Read {
        bytes: u64,
        words: u64,
    },
    /// The line that says what is trained and where. From here on, Ctrl-C may have a checkpoint to write.
    Started(String),
    Progress {
        done: u64,
        total: u64,
    },
    /// The line that sums up an epoch.
    Epoch(String),
    Warning(String),
    /// Work for the thread that shows the updates.
    Call(Box<dyn FnOnce() + Send>),
}

/// How a front end follows a training, and stops it.
#[derive(Clone)]
pub(crate) struct Watcher {
    pub show: Arc<dyn Fn(Update) + Send + Sync>,
    pub stop: Arc<AtomicBool>,
}

impl Watcher {
    pub fn watch_vectors(self, run: &mut RunOptions<WordEvents>) {
        let count = |count: usize| HumanCount(count as u64);
        let listener = move |event: Event| {
            (self.show)(match event {
                Event::Read { bytes, words } => Update::Read { bytes, words },
                Event::Started { report, device } => {
                    let documents = report
                        .documents
                        .map_or_else(String::new, |all| format!("{} documents, ", count(all)));
                    let words = HumanCount(report.corpus_words);
                    let vocabulary = count(report.vocabulary);
                    let mut line = format!(
                        "{documents}{words} words, {vocabulary} in the vocabulary; training on {device}"
                    );
                    if !report.chosen.is_empty() {
                        line += &format!(", with {} for a corpus of this size", report.chosen.join(" and "));
                    }
                    if !report.epochs.is_empty() {
                        line +=
                            &format!("; going on from the checkpoint after epoch {}", report.epochs.len());
                    }
                    Update::Started(line)
                }
                Event::Progress { words, total } => Update::Progress { done: words, total },
                Event::Epoch { number, of, epoch } => {
                    let holdout = epoch
                        .holdout_loss
                        .map_or_else(String::new, |loss| format!("  holdout loss {loss:.4}"));
                    Update::Epoch(format!("epoch {number}/{of}  loss {:.4}{holdout}", epoch.loss))
                }
                Event::Warning { message } => Update::Warning(message.into()),
                Event::Checkpoint { .. } => return,
            })
        };
        run.listener = Some(Arc::new(listener));
        run.cancel = Some(self.stop);
    }

    /// `score` is the name of the validation score.
    pub fn watch_network(self, run: &mut RunOptions<FitEvents>, score: &'static str) {
        let listener = move |event: FitEvent| {
            (self.show)(match event {
                FitEvent::Note { message } => Update::Started(message.into()),
                FitEvent::Progress { done, of } => Update::Progress { done: done as u64, total: of as u64 },
                FitEvent::Epoch { number, of, epoch } => {
                    let held_out = epoch.validation.map_or_else(String::new, |held_out| {
                        format!("  held-out loss {:.4}  {score} {:.4}", held_out.loss, held_out.score)
                    });
                    Update::Epoch(format!("epoch {number}/{of}  loss {:.4}{held_out}", epoch.loss))
                }
                FitEvent::Warning { message } => Update::Warning(message.into()),
            })
        };
        run.listener = Some(Arc::new(listener));
        run.cancel = Some(self.stop);
    }
}
