//! Why a command ended early, and the exit code that says so.

use std::io;

use super::print::to_stderr;
use crate::base::error::{Error, ErrorKind};

pub type Outcome<T = ()> = Result<T, Failure>;

pub struct Failure {
    pub code: u8,
    pub message: String,
}

impl Failure {
    pub const INTERRUPTED: u8 = 130;

    /// A failure whose exit status is 1.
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
