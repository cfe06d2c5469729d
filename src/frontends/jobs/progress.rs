//! How a front end follows a training: its listener, and the lines that describe events.

use std::sync::Arc;

use indicatif::HumanCount;

use crate::base::cancel::Cancel;
use crate::base::events::{Event, Report};
use crate::base::run::{Listener, RunOptions};

/// Work for the thread that shows the events.
pub(crate) type Call = Box<dyn FnOnce() + Send>;

/// How a front end follows a training, and stops it.
#[derive(Clone)]
pub(crate) struct Watcher {
    pub show: Listener,
    /// Runs a call on the thread that shows the events, after the events that came before it.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub call: Arc<dyn Fn(Call) + Send + Sync>,
    pub cancel: Cancel,
}

impl Watcher {
    pub fn watch(self, run: &mut RunOptions) {
        run.listener = Some(self.show);
        run.cancel = self.cancel;
    }
}

/// The line to print for an event that starts training, ends an epoch or is a note.
pub(crate) fn line_of(event: Event) -> Option<String> {
    match event {
        Event::Started { report, device } => Some(starting_line(report, device)),
        Event::Note { message } => Some(message.into()),
        Event::Epoch { number, of, epoch, score } => {
            let held_out = match (epoch.holdout_loss, score) {
                (Some(loss), Some((name, score))) => format!("  held-out loss {loss:.4}  {name} {score:.4}"),
                (Some(loss), None) => format!("  holdout loss {loss:.4}"),
                (None, _) => String::new(),
            };
            Some(format!("epoch {number}/{of}  loss {:.4}{held_out}", epoch.loss))
        }
        _ => None,
    }
}

fn starting_line(report: &Report, device: &str) -> String {
    let documents =
        report.documents.map_or_else(String::new, |all| format!("{} documents, ", HumanCount(all as u64)));
    let words = HumanCount(report.corpus_words);
    let vocabulary = HumanCount(report.vocabulary as u64);
    let mut line = format!("{documents}{words} words, {vocabulary} in the vocabulary; training on {device}");
    if !report.chosen.is_empty() {
        line += &format!(", with {} for a corpus of this size", report.chosen.join(" "));
    }
    if !report.epochs.is_empty() {
        line += &format!("; going on from the checkpoint after epoch {}", report.epochs.len());
    }
    line
}
