//! Tables with no header: TSV in which a `"` is text, and fastText's labelled lines.

use super::lines::LineReader;
use super::schema::Schema;
use crate::corpus::text::Text;
use crate::error::Result;

pub(crate) const LABEL: &str = "__label__";

pub(super) struct Bare {
    places: Vec<Option<usize>>,
    /// The number of cells in the first row, once that is known.
    width: Option<usize>,
    numbered: bool,
    pub unread_marks: Option<usize>,
}

impl Bare {
    pub fn numbered(places: Vec<Option<usize>>) -> Self {
        Self { places, width: None, numbered: true, unread_marks: None }
    }

    /// The form of `schema` that the lines at the `start` of a file have.
    pub fn recognise(start: &[String], schema: &Schema) -> Option<Self> {
        let cells = |line: &str| line.split('\t').count();
        let first = start.iter().find(|line| !line.trim().is_empty())?;
        // Spreadsheets leave empty columns on the right.
        let filled = start.iter().map(|line| cells(line.trim_end())).max()?;
        [cells(first).min(filled), cells(first)].into_iter().find_map(|width| {
            Some(Self {
                places: schema.bare_places(width)?,
                width: Some(width),
                numbered: false,
                unread_marks: None,
            })
        })
    }

    pub fn row(&mut self, line: &str, lines: &LineReader) -> Result<Vec<Option<Text>>> {
        let fields: Vec<&str> = line.split('\t').collect();
        if self.width.is_none() {
            let is_mark =
                |&at: &usize| !self.places.contains(&Some(at)) && ["0", "1"].contains(&fields[at].trim());
            // A first column of 0 or 1 is a row's number.
            self.unread_marks = (1..fields.len()).find(is_mark).map(|at| at + 1);
        }
        let (width, count) = (*self.width.get_or_insert(fields.len()), fields.len());
        let uneven = |remedy| {
            let cells = if width == 1 { "cell" } else { "cells" };
            lines.error(format!("the first row has {width} {cells} and this row {count}; {remedy}"))
        };
        if fields.iter().skip(width).any(|field| !field.trim().is_empty()) {
            return Err(uneven("remove the tabs inside its text, or any title above the rows"));
        }
        if count < width && !self.numbered {
            return Err(uneven("put a tab between its cells, and remove any line break inside a text"));
        }
        let cell = |place: usize| {
            match fields.get(place) {
            // With no tab at all this is hardly TSV, and the whole line would pass for its first column.
            Some(&field) if count > 1 || !self.numbered => Ok(Text::Plain(field.into())),
            _ => Err(lines.error(format!(
                "no column {} between tabs; a numbered column needs TSV with no header, and other tables need the column's name",
                place + 1
            ))),
        }
        };
        self.places.iter().map(|place| place.map(cell).transpose()).collect()
    }
}

pub(super) fn is_fasttext(start: &[String]) -> bool {
    let first = start.iter().find(|line| !line.trim().is_empty());
    first.is_some_and(|line| line.split_ascii_whitespace().any(|word| word.starts_with(LABEL)))
}

/// The labels and the text of a line. As in fastText, a label may stand anywhere.
pub(super) fn fasttext_row(line: &str, lines: &LineReader) -> Result<[Text; 2]> {
    let words = || line.split_ascii_whitespace();
    let mut labels: Vec<String> =
        words().filter_map(|word| word.strip_prefix(LABEL)).map(Into::into).collect();
    let text = words().filter(|word| !word.starts_with(LABEL)).collect::<Vec<_>>().join(" ");
    let label = match labels.len() {
        0 => {
            return Err(
                lines.error(format!("no {LABEL}, which the first line has; add one, or remove the line"))
            );
        }
        1 => Text::Plain(labels.remove(0)),
        _ => Text::Tokens(labels),
    };
    Ok([label, Text::Plain(text)])
}
