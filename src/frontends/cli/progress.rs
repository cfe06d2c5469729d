//! Training's events on standard error: a bar on a terminal, a line an epoch, and warnings.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressState, ProgressStyle};

use super::flags::Globals;
use super::print::{to_stderr, warn};
use super::signals::Signals;
use crate::base::events::Event;
use crate::frontends::jobs::{Watcher, line_of};

/// The bar is cleared when this is dropped. It hides itself where standard error is no terminal.
pub struct Progress(ProgressBar);

impl Progress {
    /// With `on_start`, those signals stop training gracefully once it has started, so that a checkpoint is written.
    pub fn start(globals: &Globals, style: ProgressStyle, on_start: Option<Signals>) -> (Self, Watcher) {
        let quiet = globals.general.quiet;
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
        let progress = Self(bar.clone());
        let cancel = on_start.as_ref().map(|signals| signals.stop.clone().into()).unwrap_or_default();
        let show = move |event: Event| match event {
            Event::Read { bytes, words } => {
                bar.set_message(format!("reading: {}, {} words", HumanBytes(bytes), HumanCount(words)))
            }
            Event::Progress { words, total } => {
                bar.set_position(words);
                if bar.length().is_none() {
                    bar.set_length(total);
                    bar.reset_eta();
                    bar.set_style(style.clone());
                }
            }
            Event::Warning { message } => bar.suspend(|| warn(message)),
            _ => {
                on_start.iter().for_each(|signals| signals.set_graceful(true));
                if let Some(line) = line_of(event).filter(|_| !quiet) {
                    bar.suspend(|| to_stderr(line));
                }
            }
        };
        (progress, Watcher { show: Arc::new(show), call: Arc::new(|call| call()), cancel })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// A bar with the words a second, and the time that is left.
pub fn words_style() -> ProgressStyle {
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
