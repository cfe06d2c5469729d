//! The one error type.

use std::fmt::{self, Display};
use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;

use crate::base::terminal::escape_controls;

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
    message: Message,
    cause: Option<AssertUnwindSafe<io::Error>>,
}

type Compose = Box<dyn FnOnce() -> String + Send>;

enum Message {
    Ready(String),
    /// Composed when it is first shown.
    Deferred(AssertUnwindSafe<Box<LazyLock<String, Compose>>>),
}

impl Message {
    fn text(&self) -> &str {
        match self {
            Self::Ready(text) => text,
            Self::Deferred(text) => text,
        }
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.text(), f)
    }
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether a file or a folder was not there. The kind is then [`Io`](ErrorKind::Io).
    pub fn is_missing_file(&self) -> bool {
        self.io_cause().is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound)
    }

    pub(crate) fn io_cause(&self) -> Option<&io::Error> {
        self.cause.as_deref()
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: Message::Ready(message.into()), cause: None }
    }

    /// For a message that takes long to compose, and that callers often do not read.
    pub(crate) fn deferred(kind: ErrorKind, compose: impl FnOnce() -> String + Send + 'static) -> Self {
        let text = LazyLock::new(Box::new(compose) as Compose);
        Self { kind, message: Message::Deferred(AssertUnwindSafe(Box::new(text))), cause: None }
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

    /// The same error, with one more sentence.
    pub(crate) fn with_note(self, note: impl Display) -> Self {
        Self { message: Message::Ready(format!("{}. {note}", self.message.text())), ..self }
    }

    /// For a model's file whose contents are impossible.
    pub(crate) fn damaged(name: &str, how: impl Display) -> Self {
        Self::input(format!("{name} is damaged: {how}; restore it from a copy, or make it again"))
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
                io::ErrorKind::OutOfMemory => "; allow more memory",
                _ => "",
            };
            let message = Message::Ready(format!("cannot {verb} {what}: {cause}{remedy}"));
            Self { kind: ErrorKind::Io, message, cause: Some(AssertUnwindSafe(cause)) }
        })
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A file's name may hold anything.
        f.write_str(&escape_controls(self.message.text()))
    }
}

impl std::error::Error for Error {
    /// The system's error, where a file could not be read or written.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.io_cause().map(|cause| cause as _)
    }
}

/// Fails on a value that no whole model holds or gives. Opening a model reads too little of it to find one.
pub(crate) fn check_finite(values: &[f32]) -> Result<()> {
    match values.iter().fold(true, |all, value| all & value.is_finite()) {
        true => Ok(()),
        false => Err(Error::damaged("the model", "it holds a value that is not finite")),
    }
}

/// The start of a user's word or text, as messages quote it.
pub(crate) fn quote(text: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 60;
    let text = text.as_ref();
    let start = String::from_utf8_lossy(&text[..text.len().min(4 * (SHOWN + 1))]);
    let shown: String = start.chars().take(SHOWN).collect();
    format!("{shown:?}{}", if shown.len() < start.len() { "…" } else { "" })
}

/// The first few of `count` words, as messages list them.
pub(crate) fn quote_some(words: impl IntoIterator<Item: AsRef<str>>, count: usize) -> String {
    let first: Vec<_> = words.into_iter().take(5).map(|word| quote(word.as_ref())).collect();
    first.join(", ") + if count > first.len() { ", …" } else { "" }
}

/// Joins names as in `a, b or c`.
pub(crate) fn alternatives(names: &[impl std::borrow::Borrow<str>]) -> String {
    match names {
        [first @ .., last] if !first.is_empty() => format!("{} or {}", first.join(", "), last.borrow()),
        _ => names.concat(),
    }
}

/// A number of bytes, which prints as messages give it: `1.5 GB`.
pub(crate) struct Size(pub u128);

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = ["bytes", "kB", "MB", "GB", "TB", "PB", "EB"];
        let power = (self.0.max(1).ilog10() as usize / 3).min(units.len() - 1);
        write!(f, "{:.*} {}", power.min(1), self.0 as f64 / 1000f64.powi(power as i32), units[power])
    }
}

pub(crate) fn size(bytes: u128) -> String {
    Size(bytes).to_string()
}
