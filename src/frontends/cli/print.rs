//! Results to standard output, and everything else to standard error.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::base::terminal::{Stdout, escape_controls, escape_formula};
use crate::models::formats::text;

/// The form of a command's results.
#[derive(Clone, Copy, clap::Args)]
pub struct OutputFormat {
    /// Print one JSON value
    #[arg(long, global = true, help_heading = GENERAL)]
    pub json: bool,
    /// Print rows as CSV for a spreadsheet: a text that starts with = + - or @ gets a ' before it. TSV and --json keep texts exact
    #[arg(long, global = true, help_heading = GENERAL, conflicts_with = "json")]
    pub csv: bool,
}

/// The section of the help with the flags that every command takes.
pub const GENERAL: &str = "General options";

pub fn warn(message: impl Display) {
    to_stderr(format_args!("warning: {message}"));
}

/// Unlike `eprintln!`, this does not panic when standard error is closed. Control characters are escaped.
pub fn to_stderr(line: impl Display) {
    let _ = io::stderr().write_all(format!("{}\n", escape_controls(&line.to_string())).as_bytes());
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = Stdout::lock();
    if out.is_terminal {
        serde_json::to_writer_pretty(&mut out, value)?;
    } else {
        serde_json::to_writer(&mut out, value)?;
    }
    writeln!(out)?;
    out.flush()
}

/// TSV in a pipe, aligned columns on a terminal, and CSV under `--csv`.
pub struct OutputTable {
    out: Stdout,
    is_csv: bool,
    /// The rows that are yet to be aligned, on a terminal.
    pending: Option<Vec<Vec<String>>>,
    cell: String,
}

impl OutputTable {
    pub fn new(format: OutputFormat) -> Self {
        let out = Stdout::lock();
        Self {
            pending: (out.is_terminal && !format.csv).then(Vec::new),
            out,
            is_csv: format.csv,
            cell: String::new(),
        }
    }

    /// A row that only a terminal shows.
    pub fn header(&mut self, names: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
        if self.pending.is_some() { self.row(names) } else { Ok(()) }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
        let mut row = Vec::new();
        let separator = if self.is_csv { b"," } else { b"\t" };
        for (column, cell) in cells.into_iter().enumerate() {
            self.cell.clear();
            write!(self.cell, "{cell}").map_err(io::Error::other)?;
            let cell = if self.is_csv { csv_cell(&self.cell) } else { tsv_cell(&self.cell) };
            if self.pending.is_some() {
                row.push(escape_controls(&cell).into());
            } else {
                self.out.write_all(if column > 0 { separator } else { b"" })?;
                self.out.write_all(cell.as_bytes())?;
            }
        }
        match &mut self.pending {
            Some(rows) => rows.push(row),
            None => self.out.write_all(b"\n")?,
        }
        Ok(())
    }

    /// Prints the rows so far.
    pub fn flush(&mut self) -> io::Result<()> {
        for line in align(&self.pending.as_mut().map(std::mem::take).unwrap_or_default()) {
            writeln!(self.out, "{line}")?;
        }
        self.out.flush()
    }
}

/// A backslash escapes whatever would break a row, and the quote that a CSV reader would take for the start of a cell.
pub fn tsv_cell(text: &str) -> Cow<'_, str> {
    const ESCAPED: [char; 4] = ['\\', '\t', '\n', '\r'];
    if !text.starts_with('"') && !text.contains(ESCAPED) {
        return text.into();
    }
    let is_escaped = |at, c| ESCAPED.contains(&c) || (at, c) == (0, '"');
    text.char_indices()
        .map(|(at, c)| if is_escaped(at, c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// Writes a cell as in RFC 4180, with everything but a number in quotes, and with no formula.
pub fn csv_cell(text: &str) -> Cow<'_, str> {
    // No number of ours has a plus sign.
    if !text.starts_with('+') && text.parse().is_ok_and(f64::is_finite) {
        return text.into();
    }
    format!("\"{}\"", escape_formula(text).replace('"', "\"\"")).into()
}

/// Results that are printed as they come: as the rows of a table, or as the elements of one JSON array.
pub struct Records {
    table: OutputTable,
    /// Under `--json`, what comes before the next element.
    separator: Option<&'static str>,
}

impl Records {
    pub fn new(format: OutputFormat) -> Self {
        Self { table: OutputTable::new(format), separator: format.json.then_some("[") }
    }

    pub fn print(
        &mut self,
        element: &impl Serialize,
        cells: impl IntoIterator<Item: Display>,
    ) -> io::Result<()> {
        let Some(separator) = &mut self.separator else { return self.table.row(cells) };
        self.table.out.write_all(std::mem::replace(separator, ",").as_bytes())?;
        serde_json::to_writer(&mut self.table.out, element)?;
        writeln!(self.table.out)
    }

    /// Prints each id with its vector. TSV is printed on all threads.
    pub fn print_vectors(&mut self, ids: &[impl AsRef<str> + Sync], vectors: &[f32]) -> io::Result<()> {
        #[derive(Serialize)]
        struct Row<'a> {
            id: &'a str,
            vector: &'a [f32],
        }
        let dim = vectors.len() / ids.len();
        if self.separator.is_none() && self.table.pending.is_none() && !self.table.is_csv {
            let id = |row: usize, line: &mut Vec<u8>| {
                line.extend(tsv_cell(ids[row].as_ref()).bytes().chain([b'\t']))
            };
            return text::write(&mut self.table.out, vectors, dim, b'\t', id);
        }
        ids.iter().map(AsRef::as_ref).zip(vectors.chunks(dim)).try_for_each(|(id, vector)| {
            let cells = [&id as &dyn Display].into_iter().chain(vector.iter().map(|value| value as _));
            self.print(&Row { id, vector }, cells)
        })
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.table.flush()
    }

    pub fn finish(mut self) -> io::Result<()> {
        if let Some(separator) = self.separator {
            writeln!(self.table.out, "{}]", separator.trim_matches(','))?;
        }
        self.flush()
    }
}

/// Columns of numbers go to the right, and the others to the left.
fn align(rows: &[Vec<String>]) -> impl Iterator<Item = String> {
    let columns: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(|column| {
            let cells = rows.iter().filter_map(|row| row.get(column));
            let number = |cell: &String| {
                cell.trim_end_matches('%').parse::<f64>().is_ok() || ["", "-"].contains(&&**cell)
            };
            // The first may be a header.
            let numbers = column > 0 && cells.clone().skip(1).all(number);
            (cells.map(|cell| cell.width()).max().unwrap_or(0), numbers)
        })
        .collect();
    rows.iter().map(move |row| {
        let padded = row.iter().zip(&columns).map(|(cell, &(width, numbers))| {
            let padding = " ".repeat(width - cell.width());
            if numbers { padding + cell } else { cell.clone() + &padding }
        });
        padded.collect::<Vec<_>>().join("  ").trim_end().into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_the_script() {
        let rows = [["word", "score"], ["東京", "-0.5000"], ["é", "0.2500"]]
            .map(|row| row.map(String::from).to_vec());
        assert_eq!(align(&rows).collect::<Vec<_>>(), ["word    score", "東京  -0.5000", "é      0.2500"]);
    }
}
