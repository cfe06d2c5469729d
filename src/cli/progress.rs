//! Training's events on standard error: a bar on a terminal, a line an epoch, and warnings.

use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressState, ProgressStyle};
use w2v::Event;

use super::print::{to_stderr, warn};

#[derive(Clone)]
pub struct Progress {
    /// It hides itself where standard error is no terminal.
    bar: ProgressBar,
    quiet: bool,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
        Self { bar, quiet }
    }

    pub fn show(&self, event: Event) {
        match event {
            Event::Read { bytes, words, .. } => {
                self.bar.set_message(format!("reading: {}, {} words", HumanBytes(bytes), HumanCount(words)));
            }
            Event::Progress { words, total, .. } => {
                self.bar.set_position(words);
                if self.bar.length().is_none() {
                    self.bar.set_length(total);
                    self.bar.reset_eta();
                    self.bar.set_style(style());
                }
            }
            Event::Warning { message, .. } => self.bar.suspend(|| warn(message)),
            _ => {
                if let Some(line) = line_of(event).filter(|_| !self.quiet) {
                    self.bar.suspend(|| to_stderr(line));
                }
            }
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

/// The line that stays on the screen, if the event has one.
pub fn line_of(event: Event) -> Option<String> {
    match event {
        Event::Started { report, device, .. } => {
            let (words, vocabulary) = (HumanCount(report.corpus_words), HumanCount(report.vocabulary as u64));
            let documents = report
                .documents
                .map_or_else(String::new, |count| format!("{} documents, ", HumanCount(count as u64)));
            Some(format!("{documents}{words} words, {vocabulary} in the vocabulary; training on {device}"))
        }
        Event::Epoch { number, of, epoch, .. } => {
            let holdout =
                epoch.holdout_loss.map_or_else(String::new, |loss| format!("  holdout loss {loss:.4}"));
            Some(format!("epoch {number}/{of}  loss {:.4}{holdout}", epoch.loss))
        }
        _ => None,
    }
}

fn style() -> ProgressStyle {
    let speed = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = write!(out, "{:.2} M words/s", state.per_sec() / 1e6);
        if state.eta() > Duration::ZERO {
            let _ = write!(out, ", {:#} left", indicatif::HumanDuration(state.eta()));
        }
    };
    ProgressStyle::with_template("{wide_bar} {percent:>3}%  {speed}")
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .with_key("speed", speed)
}
