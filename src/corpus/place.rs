//! Where in a file something was read.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::error::Error;

/// It prints as `FILE, line N`.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub file: Arc<str>,
    /// From 1.
    pub line: u64,
}

impl Place {
    /// The place this many lines further down.
    pub fn below(&self, lines: usize) -> Self {
        Self { file: self.file.clone(), line: self.line + lines as u64 }
    }

    /// An error that reads `FILE, line N: message`.
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{self}: {message}"))
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}", self.file, self.line)
    }
}
