//! Why a command ended early, and the exit code that says so.

use std::io;

use w2v::ErrorKind;

use super::print::to_stderr;

#[derive(Debug)]
pub enum Failure {
    Library(w2v::Error),
    Other { code: u8, message: String },
}

impl Failure {
    pub const WRONG_CALL: u8 = 2;
    pub const INTERRUPTED: u8 = 130;

    /// Exits with 1.
    pub fn new(message: impl Into<String>) -> Self {
        Self::with_code(1, message.into())
    }

    /// A wrong call, which exits with 2.
    pub fn usage(message: impl Into<String>) -> Self {
        Self::with_code(Self::WRONG_CALL, message.into())
    }

    /// Ctrl-C, with nothing to say about it.
    pub fn interrupted() -> Self {
        Self::with_code(Self::INTERRUPTED, String::new())
    }

    pub fn with_code(code: u8, message: String) -> Self {
        Self::Other { code, message }
    }

    /// Prints the message, and gives the exit code.
    pub fn report(self) -> u8 {
        let (code, message) = match self {
            Self::Library(error) => match error.kind() {
                ErrorKind::Setting => (Self::WRONG_CALL, error.to_string()),
                ErrorKind::Cancelled => (Self::INTERRUPTED, error.to_string()),
                _ => (1, error.to_string()),
            },
            Self::Other { code, message } => (code, message),
        };
        if code != 0 && !message.is_empty() {
            to_stderr(format_args!("error: {message}"));
        }
        code
    }
}

impl From<w2v::Error> for Failure {
    fn from(error: w2v::Error) -> Self {
        Self::Library(error)
    }
}

/// For writes to standard output alone. A reader that has seen enough is no failure.
impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        let code = u8::from(cause.kind() != io::ErrorKind::BrokenPipe);
        Self::with_code(code, format!("cannot write standard output: {cause}"))
    }
}
