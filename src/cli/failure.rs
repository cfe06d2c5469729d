//! Why a command ended early, and the exit code that says so.

use std::fmt::{self, Display};
use std::io;
use std::process::ExitCode;

use w2v::ErrorKind;

use super::print::to_stderr;

#[derive(Debug)]
pub struct Failure {
    code: u8,
    message: String,
}

impl Failure {
    const WRONG_CALL: u8 = 2;
    pub const INTERRUPTED: u8 = 130;

    /// Exits with 1.
    pub fn new(message: impl Into<String>) -> Self {
        Self { code: 1, message: message.into() }
    }

    /// A wrong call, which exits with 2.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { code: Self::WRONG_CALL, message: message.into() }
    }

    /// Ctrl-C, with nothing to say about it.
    pub fn interrupted() -> Self {
        Self { code: Self::INTERRUPTED, message: String::new() }
    }

    pub fn with_code(code: u8, message: String) -> Self {
        Self { code, message }
    }

    pub fn report(self) -> ExitCode {
        if self.code != 0 && !self.message.is_empty() {
            to_stderr(format_args!("error: {self}"));
        }
        self.code.into()
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<w2v::Error> for Failure {
    fn from(error: w2v::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Setting => Self::WRONG_CALL,
            ErrorKind::Cancelled => Self::INTERRUPTED,
            _ => 1,
        };
        Self { code, message: error.to_string() }
    }
}

/// For writes to standard output alone. A reader that has seen enough is no failure.
impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        let code = u8::from(cause.kind() != io::ErrorKind::BrokenPipe);
        Self { code, message: format!("cannot write standard output: {cause}") }
    }
}
