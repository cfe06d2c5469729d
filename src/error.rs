//! The one error type.

use std::fmt::{self, Display};
use std::io;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong, for callers that react to some failures and report the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// An input is damaged, ambiguous, or not what it should be.
    Input,
    /// A setting makes no sense, alone or beside another.
    Setting,
    /// A query names a word that the model lacks.
    UnknownWord,
    /// The job is past a stated limit, or needs more memory than there is.
    Limit,
    /// The GPU or instruction set that was asked for is missing, or failed.
    Device,
    /// The weights grew without bound.
    Diverged,
    /// The caller stopped the job.
    Cancelled,
}

/// A failure. Its message names the cause, the place where there is one, and the remedy.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    is_missing_file: bool,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether a file or a folder was not there. The kind is then [`Io`](ErrorKind::Io).
    pub fn is_missing_file(&self) -> bool {
        self.is_missing_file
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), is_missing_file: false }
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn setting(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Setting, message)
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    /// Reads "cannot `verb` `what`: cause". An [`Error`] that travelled through a reader comes out as it was.
    pub(crate) fn io(verb: &str, what: impl Display, cause: io::Error) -> Self {
        cause.downcast::<Self>().unwrap_or_else(|cause| {
            let remedy = match cause.kind() {
                io::ErrorKind::NotFound => "; check the path",
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    "; check the permissions, or choose another place"
                }
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
                    "; free some space, or choose another disk"
                }
                _ => "",
            };
            let is_missing_file = cause.kind() == io::ErrorKind::NotFound;
            Self {
                is_missing_file,
                ..Self::new(ErrorKind::Io, format!("cannot {verb} {what}: {cause}{remedy}"))
            }
        })
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A size as messages give it, such as `1.5 GB`.
pub(crate) fn size(bytes: u128) -> String {
    let units = ["bytes", "kB", "MB", "GB", "TB", "PB", "EB"];
    let power = (bytes.max(1).ilog10() as usize / 3).min(units.len() - 1);
    format!("{:.*} {}", power.min(1), bytes as f64 / 1000f64.powi(power as i32), units[power])
}
