//! fastText's labelled lines: `__label__x text`. As in fastText, a label may stand anywhere in its line.

use hashbrown::{HashMap, HashSet};

use super::preview::Preview;
use super::row::{Row, RowSource, Syntax, TextRows};
use super::schema::Schema;
use crate::base::error::{Result, quote};
use crate::base::flags::{LABEL_SEPARATOR, MULTI_LABEL};
use crate::text::input::lines::LineReader;
use crate::text::tokenizer::text::Text;

pub(crate) const LABEL: &str = "__label__";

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

pub(super) struct FastTextRows {
    lines: LineReader,
    /// Whether the caller cuts labels at commas.
    has_label_lists: bool,
    /// Whether the caller cuts nothing, so that only ASCII white space ends a label, as in fastText.
    has_whole_labels: bool,
    /// The labels that have a comma inside them.
    with_commas: Vec<String>,
    /// The labels of the first lines, each up to any comma.
    certain: HashSet<String>,
    /// About the first comma that was in doubt.
    comma_warning: Option<String>,
}

impl FastTextRows {
    /// `start` is the lines that `lines` will give first.
    pub fn open(lines: LineReader, start: &[String], schema: &Schema) -> (Box<dyn TextRows>, Preview) {
        let preview = Preview::empty(lines.place());
        let has_label_lists = schema.label_separator.as_deref() == Some(",");
        let certain = start.iter().flat_map(|line| labels(line)).filter_map(|label| label.split(',').next());
        let certain = certain.map(Into::into).collect();
        let with_commas = labels_with_commas(start);
        let has_whole_labels = schema.label_separator.as_deref() == Some("");
        let rows =
            Self { lines, has_label_lists, has_whole_labels, with_commas, certain, comma_warning: None };
        (Box::new(rows), preview)
    }

    /// Adds the labels of a word that starts with one, and returns any text that a comma has glued to them.
    fn split<'a>(&mut self, mut word: &'a str, labels: &mut Vec<String>) -> Result<&'a str> {
        while let Some(rest) = word.strip_prefix(LABEL) {
            let (label, after) = rest.split_once(',').unwrap_or((rest, ""));
            let is_in_doubt = !after.is_empty() && !after.starts_with(LABEL);
            if is_in_doubt && self.has_label_lists {
                labels.extend(self.split_list(word));
                return Ok("");
            }
            if self.has_whole_labels || is_in_doubt && self.with_commas.iter().any(|whole| whole == rest) {
                labels.push(rest.into());
                return Ok("");
            }
            if is_in_doubt && after.split_terminator(',').all(|part| self.certain.contains(part)) {
                return Err(self.lines.place().error(format!(
                    "{} seems to list several labels; give {}, or to train a classifier {MULTI_LABEL}, or if this is \
                     one label, {}", quote(word), LABEL_SEPARATOR.to("\",\""), LABEL_SEPARATOR.to("\"\""))));
            }
            if is_in_doubt && self.comma_warning.is_none() {
                self.comma_warning = Some(format!(
                    "{}: {} is read as the label {} and the start of its text; put a space after a label, or give {} \
                     if these are several labels, or \"\" if they are one",
                    self.lines.place(),
                    quote(word),
                    quote(label),
                    LABEL_SEPARATOR.to("\",\"")
                ));
            }
            labels.push(label.into());
            word = after;
        }
        Ok(word)
    }

    /// The labels of a word such as `__label__a,b`, where `b` may also be the start of the text, or part of one label.
    fn split_list(&mut self, word: &str) -> Vec<String> {
        let parts = word.split(',').filter(|part| !part.is_empty());
        let is_new = |part: &&str| !part.starts_with(LABEL) && !self.certain.contains(*part);
        if let (None, Some(part)) = (&self.comma_warning, parts.clone().find(is_new)) {
            self.comma_warning = Some(format!(
                "{}: {} in {} is read as a label of its own; if it starts the text, put a space before it, and if it \
                 is part of one label, give {}",
                self.lines.place(),
                quote(part),
                quote(word),
                LABEL_SEPARATOR.to("\"\"")
            ));
        }
        parts.map(|part| part.trim_start_matches(LABEL).into()).collect()
    }
}

/// A comma is part of a label if that label recurs, and nothing else starts as it does before the comma.
fn labels_with_commas(start: &[String]) -> Vec<String> {
    let mut by_start = HashMap::<_, Vec<_>>::new();
    for label in start.iter().flat_map(|line| labels(line)) {
        by_start.entry(label.split(',').next()).or_default().push(label);
    }
    let is_whole = |all: &Vec<&str>| {
        all.len() > 1
            && all.iter().all(|label| *label == all[0])
            && all[0].trim_end_matches(',').contains(',')
    };
    by_start.into_values().filter(is_whole).map(|all| all[0].into()).collect()
}

impl TextRows for FastTextRows {
    fn lines(&self) -> &LineReader {
        &self.lines
    }

    fn syntax(&self) -> Syntax {
        Syntax::PLAIN
    }
}

impl RowSource for FastTextRows {
    fn warning(&self) -> Option<String> {
        self.lines.warning().or_else(|| self.comma_warning.clone())
    }

    /// Several labels come as a list.
    fn next_row(&mut self) -> Result<Option<Row>> {
        let before = self.lines.place().line;
        let Some(line) = self.lines.next_matching(|line| !line.trim().is_empty())? else { return Ok(None) };
        let place = self.lines.place();
        let mut labels = Vec::new();
        let mut text = String::with_capacity(line.len());
        let has_whole_labels = self.has_whole_labels;
        let is_space = |c: char| c.is_whitespace() && (c.is_ascii() || !has_whole_labels);
        for word in line.split_inclusive(is_space) {
            let (word, space) = word.split_at(word.trim_end_matches(is_space).len());
            text.extend([self.split(word, &mut labels)?, space]);
        }
        let label = match labels.len() {
            0 => {
                return Err(
                    place.error(format!("no {LABEL}, which the first line has; add one, or remove the line"))
                );
            }
            1 => Text::Plain(labels.remove(0)),
            _ => Text::Tokens(labels),
        };
        let text = Vec::from_iter(text.trim().split_ascii_whitespace()).join(" ");
        let cells = vec![("label", label), ("text", text.into())];
        Ok(Some(Row { blank_lines: place.line - before - 1, ..Row::new(place, cells) }))
    }
}
