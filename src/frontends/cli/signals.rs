//! Ctrl-C and other signals.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::failure::{Failure, Outcome};

fn failure(cause: std::io::Error) -> Failure {
    Failure::new(format!("cannot handle signals: {cause}"))
}

/// Once the signal is caught, a write past `ulimit -f` fails with a message, as on a full disk.
pub fn fail_past_the_file_size_limit() -> Outcome {
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).map_err(failure)?;
    Ok(())
}

pub fn exit_on_interrupt() -> Outcome {
    let always = Arc::new(true.into());
    flag::register_conditional_shutdown(SIGINT, Failure::INTERRUPTED.into(), always)
        .map(drop)
        .map_err(failure)
}

/// Signals during training. By default one ends the process at once, which harms no file. While there is a
/// checkpoint to write, the first asks training to stop gracefully, and only a second ends the process.
#[derive(Clone)]
pub struct Signals {
    at_once: Arc<AtomicBool>,
    pub stop: Arc<AtomicBool>,
    /// The exit code that a shell would report for the signal that came.
    code: Arc<AtomicUsize>,
}

impl Signals {
    pub fn install() -> Outcome<Self> {
        let signals = Self { at_once: Arc::new(true.into()), stop: Arc::default(), code: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            // The actions run in this order.
            flag::register_conditional_shutdown(signal, 128 + signal, signals.at_once.clone())
                .and_then(|_| flag::register_conditional_shutdown(signal, 128 + signal, signals.stop.clone()))
                .and_then(|_| flag::register_usize(signal, signals.code.clone(), 128 + signal as usize))
                .and_then(|_| flag::register(signal, signals.stop.clone()))
                .map_err(failure)?;
        }
        Ok(signals)
    }

    pub fn set_graceful(&self, is_graceful: bool) {
        self.at_once.store(!is_graceful, Ordering::SeqCst);
    }

    /// The exit code, if a signal has come.
    pub fn received(&self) -> Option<u8> {
        Some(self.code.load(Ordering::SeqCst) as u8).filter(|&code| code != 0)
    }
}
