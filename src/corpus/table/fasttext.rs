//! fastText's labelled lines: `__label__x text`. As in fastText, a label may stand anywhere in its line.

use super::preview::Preview;
use super::row::{Row, RowSource};
use crate::corpus::lines::LineReader;
use crate::corpus::text::Text;
use crate::error::Result;

const LABEL: &str = "__label__";

/// Whether the first line that is not blank has a label.
pub(crate) fn recognises(start: &[String]) -> bool {
    let first = start.iter().find(|line| !line.trim().is_empty());
    first.is_some_and(|line| labels(line).next().is_some())
}

/// Whether more than half of the lines have a label.
pub(crate) fn are_labelled(lines: &[String]) -> bool {
    2 * lines.iter().filter(|line| labels(line).next().is_some()).count() > lines.len()
}

fn labels(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace().filter_map(|word| word.strip_prefix(LABEL))
}

/// The text without its labels. Line breaks stay.
pub(crate) fn without_labels(text: String) -> String {
    if !text.contains('_') || !text.contains(LABEL) {
        return text;
    }
    let words = text.split_inclusive(char::is_whitespace);
    words.map(|word| if word.starts_with(LABEL) { &word[word.trim_end().len()..] } else { word }).collect()
}

pub(super) struct FastText(LineReader);

impl FastText {
    pub fn open(lines: LineReader) -> (Box<dyn RowSource>, Preview) {
        let preview = Preview::empty(lines.place());
        (Box::new(Self(lines)), preview)
    }
}

impl RowSource for FastText {
    fn warning(&self) -> Option<String> {
        self.0.warning()
    }

    /// Several labels come as a list.
    fn next_row(&mut self) -> Result<Option<Row>> {
        let before = self.0.place().line;
        let Some(line) = self.0.next_matching(|line| !line.trim().is_empty())? else { return Ok(None) };
        let (place, mut labels) = (self.0.place(), Vec::from_iter(labels(&line).map(String::from)));
        let label = match labels.len() {
            0 => {
                return Err(
                    place.error(format!("no {LABEL}, which the first line has; add one, or remove the line"))
                );
            }
            1 => Text::Plain(labels.remove(0)),
            _ => Text::Tokens(labels),
        };
        let text = Vec::from_iter(without_labels(line).trim().split_ascii_whitespace()).join(" ");
        let cells = vec![("label", label), ("text", text.into())];
        Ok(Some(Row { blank_lines: place.line - before - 1, place, cells }))
    }
}
