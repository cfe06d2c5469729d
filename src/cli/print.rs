//! Results to standard output, and everything else to standard error.

use std::fmt::{Display, Write as _};
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

pub fn warn(message: impl Display) {
    to_stderr(format_args!("warning: {message}"));
}

/// Unlike `eprintln!`, this does not panic when standard error is closed.
pub fn to_stderr(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    if out.get_ref().is_terminal() {
        serde_json::to_writer_pretty(&mut out, value)?;
    } else {
        serde_json::to_writer(&mut out, value)?;
    }
    writeln!(out)?;
    out.flush()
}

/// Tab-separated lines in a pipe, and aligned columns on a terminal.
pub struct Table {
    out: BufWriter<StdoutLock<'static>>,
    /// The rows so far, on a terminal.
    pending: Option<Vec<Vec<String>>>,
    cell: String,
}

impl Table {
    pub fn new() -> Self {
        let out = io::stdout().lock();
        Self {
            pending: out.is_terminal().then(Vec::new),
            out: BufWriter::with_capacity(64 << 10, out),
            cell: String::new(),
        }
    }

    /// A row that only a terminal shows.
    pub fn header(&mut self, names: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
        if self.pending.is_some() { self.row(names) } else { Ok(()) }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
        let mut row = Vec::new();
        for (column, cell) in cells.into_iter().enumerate() {
            self.cell.clear();
            write!(self.cell, "{cell}").map_err(io::Error::other)?;
            // A word must not break the table, nor give orders to a terminal.
            let escaped =
                |c: char| matches!(c, '\t' | '\n' | '\r') || c.is_control() && self.pending.is_some();
            if self.cell.contains(escaped) {
                let spell = |c: char| if escaped(c) { c.escape_default().to_string() } else { c.into() };
                self.cell = self.cell.chars().map(spell).collect();
            }
            if self.pending.is_some() {
                row.push(self.cell.clone());
            } else {
                self.out.write_all(if column > 0 { b"\t" } else { b"" })?;
                self.out.write_all(self.cell.as_bytes())?;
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

/// Results that are printed as they come: as the rows of a table, or as the elements of one JSON array.
pub struct Records {
    table: Table,
    /// Under `--json`, what comes before the next element.
    separator: Option<&'static str>,
}

impl Records {
    pub fn new(json: bool) -> Self {
        Self { table: Table::new(), separator: json.then_some("[") }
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
