//! Where in a file something was read.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::base::error::Error;

/// A place in an input. It prints as `FILE, line N`, or as `FILE, row N` in a file that has no lines.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub file: Arc<str>,
    /// The number of the line or row, from 1.
    pub line: u64,
    /// `line` or `row`.
    pub unit: &'static str,
}

impl Place {
    /// The place above a text file's first line.
    pub fn start_of(file: &str) -> Self {
        Self { file: file.into(), line: 0, unit: "line" }
    }

    /// The place this many lines further down.
    pub fn below(&self, lines: usize) -> Self {
        Self { line: self.line + lines as u64, ..self.clone() }
    }

    /// An error that reads `FILE, line N: message`.
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{self}: {message}"))
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} {}", self.file, self.unit, self.line)
    }
}
