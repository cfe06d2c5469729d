//! The files of TensorFlow's Embedding Projector: lines of values with no words, and the words in a second file.

use std::path::{Path, PathBuf};

use super::import::{Import, Reading};
use crate::base::error::{Error, Result, quote};
use crate::base::flags::FROM;
use crate::models::lookup::embeddings::Embeddings;
use crate::models::storage::format::Format;
use crate::text::Decoding;
use crate::text::input::lines::LineReader;
use crate::text::input::source::Source;

/// The file with the words of the vectors at `path`, if there is one.
fn words_file(path: &Path) -> Option<PathBuf> {
    [path.with_extension("metadata.tsv"), path.with_file_name("metadata.tsv")]
        .into_iter()
        .find(|words| words.is_file())
}

/// Whether a file's first lines have values where their words should be. Words can be numbers, as ids are, so it takes
/// mostly small fractions, or tabs and a file of words that is named after this one.
pub(crate) fn recognises(lines: &[String], path: Option<&Path>) -> bool {
    let first_value = |line: &String| line.split_ascii_whitespace().next()?.parse::<f64>().ok();
    // The head may end just inside the last line.
    let lines = &lines[..lines.len() - usize::from(lines.len() > 3)];
    let Some(values) = lines.iter().map(first_value).collect::<Option<Vec<_>>>() else { return false };
    let has_own_words = path.is_some_and(|path| path.with_extension("metadata.tsv").is_file());
    // Codes such as `401.9` are words.
    let fractions = values.iter().filter(|&&value| value.fract().abs() > 0.0 && value < 10.0).count();
    // One short line could be a word such as `3.5`.
    let is_enough = values.len() > 1 || lines.iter().any(|line| line.len() > 1000);
    is_enough && 2 * fractions > values.len() || has_own_words && lines.iter().all(|line| !line.contains(' '))
}

pub(crate) fn read(source: Source, path: Option<&Path>, reading: Reading) -> Result<Embeddings> {
    let name = source.name.clone();
    let Some(words_path) = path.and_then(words_file) else {
        let expected = path.unwrap_or("vectors".as_ref()).with_extension("metadata.tsv");
        return Err(Error::input(format!(
            "{name} has values and no words, like a projector file, whose words are in a second file; put them in \
             {}, one a line, or give {} if the first column holds the words",
            expected.display(),
            FROM.to("glove")
        )));
    };
    let mut rows = LineReader::open(source, reading.decoding)?;
    let mut words = LineReader::open(Source::open(&words_path)?, reading.decoding)?;
    // A file of several columns has a header, and its first column is taken for the words.
    if words.peek()?.is_some_and(|first| first.contains('\t')) {
        words.next()?;
    }
    let dim = rows.peek()?.map_or(0, |first| first.split_ascii_whitespace().count());
    let mut import =
        Import::new(&name, None, dim, None, Reading { decoding: Decoding::default(), ..reading })?;
    let is_filled = |line: &str| !line.trim().is_empty();
    while !import.is_at_limit() {
        let (row, word) = match (rows.next_matching(is_filled)?, words.next_matching(is_filled)?) {
            (Some(row), Some(word)) => (row, word),
            (None, None) => break,
            (row, _) => {
                let words = words_path.display();
                let count = if row.is_some() { "fewer" } else { "more" };
                let fault = format!(
                    "{words} has {count} words than there are rows; give the two files of one export"
                );
                return Err(import.fault(None, fault));
            }
        };
        let value = |field: &str| field.parse().ok().filter(|value: &f32| value.is_finite());
        let values = row.split_ascii_whitespace().map(value).collect::<Option<Vec<_>>>();
        let values = values.filter(|values| values.len() == dim).ok_or_else(|| {
            import.fault(
                Some(rows.place().line),
                format!("{} is not {dim} finite numbers; correct the row", quote(&row)),
            )
        })?;
        import.push(word.split('\t').next().unwrap_or_default().as_bytes(), &values)?;
    }
    import.finish(Format::Projector)
}
