//! What an output's path holds already. A file is replaced only by another of its own sort.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::atomic::{check_writable, replaces_contents};
use super::format::FASTTEXT_MAGIC;
use super::names::check_native_name;
use crate::base::error::{Error, Result};
use crate::text::input::source::Source;
use crate::text::table::VECTORS_WRITER;

/// The sorts of file that w2v tells apart before it replaces one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Contents {
    /// No file, an empty one, a pipe or a device.
    Nothing,
    /// A model, or vectors in a format that has a header.
    Model,
    /// Lines of fractions, perhaps after a word: GloVe, the projector's vectors, or a map's coordinates.
    Rows,
    /// A report of training.
    Report,
    Other,
}

impl Contents {
    /// Tells them from the first bytes of the file.
    pub fn at(path: &Path) -> Self {
        if !replaces_contents(path) {
            return Self::Nothing;
        }
        match Source::open_streamed(path) {
            Ok(source) if source.is_parquet() && is_table_of_vectors(path).unwrap_or(false) => Self::Model,
            source => source.map_or(Self::Other, |source| Self::of(source.head())),
        }
    }

    /// This is stricter than the readers, which would take a list of edges for vectors.
    fn of(head: &[u8]) -> Self {
        let is_ours = head.get(8..).is_some_and(|header| header.starts_with(br#"{"__metadata__":{"w2v""#));
        if is_ours || head.starts_with(&FASTTEXT_MAGIC.to_le_bytes()) || head.starts_with(b"\x93NUMPY") {
            return Self::Model;
        }
        let text = String::from_utf8_lossy(head);
        let (first, body) = text.split_once('\n').unwrap_or((&text, ""));
        let has_header = matches!(
            Vec::from_iter(first.split_ascii_whitespace().map(str::parse::<u64>))[..],
            [Ok(_), Ok(_)]
        );
        let is_binary = |c: char| c == char::REPLACEMENT_CHARACTER || c.is_control() && !c.is_whitespace();
        // The head may end inside a character.
        let has_floats = body.strip_suffix(char::REPLACEMENT_CHARACTER).unwrap_or(body).contains(is_binary);
        if has_header && (has_floats || are_rows(body, 1)) {
            Self::Model
        } else if are_rows(&text, 2) {
            Self::Rows
        } else if first.trim_end() == "{" && body.contains("\"words_per_second\"") {
            Self::Report
        } else {
            Self::Other
        }
    }
}

/// Whether w2v wrote this Parquet file of vectors. The writer's name stands near its end.
fn is_table_of_vectors(path: &Path) -> io::Result<bool> {
    let mut end = [0; 128];
    let mut file = std::fs::File::open(path)?;
    file.seek(SeekFrom::End(-(end.len() as i64)))?;
    file.read_exact(&mut end)?;
    Ok(memchr::memmem::find(&end, VECTORS_WRITER.as_bytes()).is_some())
}

/// Whether the first line has `least` values or more after its first field, and nearly all such values in the text are
/// written as fractions.
fn are_rows(text: &str, least: usize) -> bool {
    fn values(line: &str) -> impl Iterator<Item = &str> {
        let start = line.split_once('\t').or_else(|| line.split_once(' '));
        start.unwrap_or_default().1.split_ascii_whitespace()
    }
    let is_fraction = |value: &&str| value.contains(['.', 'e']) && value.parse::<f32>().is_ok();
    let first = text.lines().next().unwrap_or_default();
    // The projector's rows have no word.
    let has_word = !first.split_ascii_whitespace().next().is_some_and(|field| is_fraction(&field));
    let all = Vec::from_iter(text.lines().flat_map(values));
    let fractions = all.iter().copied().filter(is_fraction).count();
    values(first).count() + usize::from(!has_word) >= least && 10 * fractions > 8 * all.len()
}

/// Refuses to write `what` over a file whose contents are not among the `replaceable`.
pub(crate) fn check_replaces(path: &Path, what: &str, replaceable: &[Contents]) -> Result<()> {
    let is = match Contents::at(path) {
        found if found == Contents::Nothing || replaceable.contains(&found) => return Ok(()),
        Contents::Model => "is a model",
        Contents::Rows => "holds rows of numbers",
        _ => "is another sort of file",
    };
    Err(Error::setting(format!(
        "{} {is}, and {what} would replace it; choose another name, or delete the file first",
        path.display()
    )))
}

/// Refuses to write a text, a table or a picture over a model.
pub(crate) fn check_spares_models(path: &Path) -> Result<()> {
    check_replaces(path, "this output", &[Contents::Rows, Contents::Report, Contents::Other])
}

/// Refuses to write a model over a file that is no model.
pub(crate) fn check_replaces_model(path: &Path) -> Result<()> {
    check_replaces(path, "a model", &[Contents::Model])
}

/// Fails as saving a `.w2v` file would, and changes nothing.
pub(crate) fn check_savable(path: &Path) -> Result<()> {
    check_writable(path)?;
    check_replaces_model(path)?;
    check_native_name(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_sessions_and_prose_are_not_taken_for_vectors() {
        for text in
            ["1 2\n2 3\n", "1 2\n2 3 0.5\n", "1 2 0.5\n2 3 0.5\n", "a b 0.5\n", "7 8 9 10\n", "good 0.5\n"]
        {
            assert_eq!(Contents::of(text.as_bytes()), Contents::Other, "{text}");
        }
        assert_eq!(Contents::of(b"1 1\na 0.5\n"), Contents::Model);
        assert_eq!(Contents::of(b"new york\t0.5\t1e-7\n"), Contents::Rows);
    }
}
