//! Why a command ended early, and the exit code that says so.

use std::io::{self, Write};

use super::print::to_stderr;
use crate::base::error::{Error, ErrorKind};
use crate::base::memory::allocator::OutOfMemory;

pub type Outcome<T = ()> = Result<T, Failure>;

pub struct Failure {
    pub code: u8,
    pub message: String,
}

impl Failure {
    pub const INTERRUPTED: u8 = 130;

    /// Exits with 1.
    pub fn new(message: impl Into<String>) -> Self {
        Self { code: 1, message: message.into() }
    }

    /// A wrong call, which exits with 2.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { code: 2, message: message.into() }
    }

    /// Prints the message, and gives the exit code.
    pub fn report(self) -> u8 {
        if self.code != 0 && !self.message.is_empty() {
            to_stderr(format_args!("error: {}", self.message));
        }
        self.code
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Setting => Self::usage(error.to_string()),
            ErrorKind::Cancelled => Self { code: Self::INTERRUPTED, message: error.to_string() },
            _ => Self::new(error.to_string()),
        }
    }
}

/// Only for writes to standard output. A closed pipe, as after `head`, is not a failure.
impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        let code = u8::from(cause.kind() != io::ErrorKind::BrokenPipe);
        Self { code, message: format!("cannot write standard output: {cause}") }
    }
}

/// Ends the process at once. Every output is renamed into place when it is whole, so no file is left half written.
pub fn exit_for_lack_of_memory(failure: OutOfMemory) {
    // The lock is kept, so that other threads do not repeat the message.
    let mut stderr = io::stderr().lock();
    let _ = writeln!(stderr, "error: {failure}");
    signal_hook::low_level::exit(1)
}
