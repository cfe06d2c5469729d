//! The events of the layers' training loop on standard error: a bar on a terminal, a line an epoch, and warnings.

use indicatif::ProgressBar;
use w2v::nn::FitEvent;

use super::print::{to_stderr, warn};

/// Passes each flag that was given to the trainer's method of its name.
macro_rules! set {
    ($trainer:ident from $args:ident: $($flag:ident),*) => {
        $(let $trainer = $args.$flag.into_iter().fold($trainer, Trainer::$flag);)*
    };
}
pub(super) use set;

#[derive(Clone)]
pub struct FitProgress {
    /// It hides itself where standard error is no terminal.
    bar: ProgressBar,
    quiet: bool,
    /// What the validation score is.
    score: &'static str,
}

impl FitProgress {
    pub fn new(quiet: bool, score: &'static str) -> Self {
        Self { bar: if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() }, quiet, score }
    }

    pub fn listener(&self) -> impl Fn(FitEvent) + Send + Sync + 'static {
        let progress = self.clone();
        move |event| progress.show(event)
    }

    fn show(&self, event: FitEvent) {
        match event {
            FitEvent::Progress { done, of, .. } => {
                self.bar.set_length(of as u64);
                self.bar.set_position(done as u64);
            }
            FitEvent::Warning { message, .. } => self.bar.suspend(|| warn(message)),
            _ => {
                if let Some(line) = line_of(event, self.score).filter(|_| !self.quiet) {
                    self.bar.suspend(|| to_stderr(line));
                }
            }
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

/// The line that stays on the screen, if the event has one. `score` is what the validation score is.
pub fn line_of(event: FitEvent, score: &str) -> Option<String> {
    match event {
        FitEvent::Epoch { number, of, epoch, .. } => {
            let held_out = epoch.validation.map_or_else(String::new, |held_out| {
                format!("  held-out loss {:.4}  {score} {:.4}", held_out.loss, held_out.score)
            });
            Some(format!("epoch {number}/{of}  loss {:.4}{held_out}", epoch.loss))
        }
        FitEvent::Note { message, .. } => Some(message.into()),
        _ => None,
    }
}
