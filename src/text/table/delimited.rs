//! The rows of text with a separator between their cells, with or without a header.

use super::blocks::{self, Block, Visit, Visited};
use super::cells::{MAX_CELLS, QuickSplitter, SplitFault, filled, records, split_quoted, split_unquoted};
use super::dialect::{Separator, YesOrNo, without_notes};
use super::header::TableLayout;
use super::preview::Preview;
use super::row::{CellView, Roles, Row, RowSource, RowView, Syntax, TextRows};
use super::schema::Schema;
use super::token_list;
use crate::base::error::{Error, Result, quote};
use crate::text::input::lines::{LineReader, too_long};
use crate::text::input::place::Place;
use crate::text::input::source::has_extension;
use crate::text::tokenizer::text::Text;

const QUOTE_IT: &str = "put such a cell in quotes, and double each quote inside it";

pub(super) struct Delimited {
    lines: LineReader,
    layout: TableLayout,
    schema: Schema,
    quick: QuickSplitter,
    keeps_empty_rows: bool,
    /// With column numbers, a row of TSV may lack the cells to the right of those.
    least_width: usize,
    /// The positions of the columns whose texts are lists of tokens.
    list_columns: Vec<usize>,
}

impl Delimited {
    /// `start` is the lines that `lines` will give first.
    pub fn open(
        mut lines: LineReader,
        start: &[String],
        schema: &Schema,
    ) -> Result<(Box<dyn TextRows>, Preview)> {
        let top = lines.place().below(1);
        let mut layout = TableLayout::recognise(start, &top, schema)?;
        let first_row = layout.header.as_ref().map_or(layout.comments.len(), |header| header.lines.end);
        (0..first_row).try_for_each(|_| lines.next().map(drop))?;
        let names = layout.header.as_ref().map(|header| header.cells.clone());
        let uncommented = std::mem::take(&mut layout.start);
        let rows = records(&uncommented, first_row, layout.separator)
            .filter(|row| !layout.is_comment(&uncommented[row.lines.start], false, schema))
            .map(|row| row.cells);
        let mut preview = Preview {
            rows: rows.filter(|cells| Some(cells) != names.as_ref()).collect(),
            names,
            columns: layout.columns.clone(),
            warnings: Vec::from_iter(layout.warning.take()),
            separator: Some(layout.separator),
            lines: if schema.kind.is_graph() { start.into() } else { Vec::new() },
            ..Preview::empty(top)
        };
        layout.columns.extend(preview.adopt(schema)?);
        let keeps_empty_rows =
            schema.keeps_empty_rows && layout.columns.iter().all(|column| column.0 != "id");
        let last_read = layout.columns.iter().map(|column| column.1).max().unwrap_or(0);
        let least_width =
            if layout.is_quoted { layout.width } else { layout.width.min(2).max(last_read + 1) };
        let texts = layout
            .columns
            .iter()
            .filter(|column| ["text", "query", "document", "item", "time"].contains(&column.0));
        let list_columns =
            texts.map(|column| column.1).filter(|&at| token_list::are_lists(preview.values(at))).collect();
        let quick = QuickSplitter::new(layout.separator, layout.is_quoted, schema.kind.is_graph());
        let schema = schema.clone();
        let rows = Self { lines, layout, schema, quick, keeps_empty_rows, least_width, list_columns };
        Ok((Box::new(rows), preview))
    }

    fn text_of(&self, cell: String, position: usize, place: &Place) -> Result<Text> {
        if !self.list_columns.contains(&position) || cell.trim().is_empty() {
            return Ok(Text::Plain(cell));
        }
        token_list::parse(&cell).map(Text::Tokens).ok_or_else(|| {
            place.error(format!(
                "{} is not a whole list such as ['a', 'b'], as the other cells of its column are; correct it, or \
                 save the table as JSON Lines",
                quote(&cell)
            ))
        })
    }

    /// The cells of a row whose cells may be in quotes.
    fn quoted_cells(&mut self, line: &str, place: &Place) -> Result<Vec<String>> {
        let cells = split_quoted(line, self.layout.separator, &mut || self.lines.next());
        let cells = cells.map_err(|fault| explain(fault, place))?;
        match self.lines.place().line > place.line && self.holds_whole_rows(&cells) {
            true => {
                Err(place.error(format!("a cell opens a quote that takes in the rows after it; {QUOTE_IT}")))
            }
            false => Ok(cells),
        }
    }

    /// The cells of a row of TSV with no header. A `"` is text there, unless the row has the right number of cells
    /// only when it is read with quotes, which is how pandas writes a cell that holds a tab or a line break.
    fn unquoted_cells(&mut self, line: &str, place: &Place) -> Result<Vec<String>> {
        let TableLayout { separator, width, .. } = self.layout;
        let cells = split_unquoted(line, separator).map_err(|fault| explain(fault, place))?;
        let has_no_quotes = width == 1 || self.schema.dialect.quotes == Some(YesOrNo(false));
        if has_no_quotes || self.schema.kind.is_ragged() || !cells.iter().any(|cell| cell.starts_with('"')) {
            return Ok(cells);
        }
        let next_fits = |next: &String| next.split('\t').count() >= width;
        if cells.len() == width && self.lines.peek()?.is_none_or(next_fits) {
            return Ok(cells);
        }
        let mut taken = Vec::new();
        match split_quoted(line, separator, &mut || {
            self.lines.next().inspect(|line| taken.extend(line.clone()))
        }) {
            Ok(quoted) if quoted.len() == width && !self.holds_whole_rows(&quoted) => return Ok(quoted),
            Err(SplitFault::Read(error)) => return Err(error),
            _ => taken.into_iter().rev().for_each(|line| self.lines.put_back(line)),
        }
        Ok(cells)
    }

    /// Whether a stray quote in TSV has paired up with one in a later row, so that one cell holds the rows between.
    fn holds_whole_rows(&self, cells: &[String]) -> bool {
        let is_row = |line: &str| line.matches('\t').count() + 1 == self.layout.width;
        self.layout.separator == Separator::TAB
            && self.layout.width > 1
            && cells.iter().any(|cell| cell.lines().skip(1).any(is_row))
    }

    /// Whether a row is the header again, as in files that were joined with `cat`.
    fn is_repeated_header(&self, cells: &[String], place: &Place) -> Result<bool> {
        let Some(header) = self.layout.header.as_ref().map(|header| &header.cells) else { return Ok(false) };
        let are_among = |some: &[String], all: &[String]| {
            some.iter().all(|one| all.iter().any(|other| one.eq_ignore_ascii_case(other)))
        };
        if header.len() < 2 || !are_among(cells, header) || !are_among(header, cells) {
            return Ok(false);
        }
        match cells.iter().zip(header).all(|(cell, name)| cell.eq_ignore_ascii_case(name)) {
            true => Ok(true),
            false => Err(place.error(
                "a second header, with the columns in another order; give each table as its own file",
            )),
        }
    }

    fn check_width(&self, cells: &[String], place: &Place) -> Result<()> {
        let TableLayout { width, separator, is_quoted, ref header, .. } = self.layout;
        let is_short = cells.len() < self.least_width;
        let is_readable = !is_short && filled(cells.get(width..).unwrap_or_default()) == 0;
        if is_readable && (self.schema.added.is_empty() || cells.len() == width) {
            return Ok(());
        }
        let advice = match (is_quoted, is_short) {
            _ if is_readable => ", so added columns would not line up; give every row as many".into(),
            (true, true) => format!(", perhaps because a cell holds a line break; {QUOTE_IT}"),
            (true, false) => {
                format!(", perhaps because a cell holds {:?}; {QUOTE_IT}", separator.to_string())
            }
            _ if separator != Separator::TAB => String::new(),
            (false, true) => "; put a tab between its cells, and remove any line break inside a text".into(),
            (false, false) => "; remove the tabs inside its text, or any title above the rows".into(),
        };
        let first = if header.is_some() { "header" } else { "first row" };
        let plural = if width == 1 { "" } else { "s" };
        Err(place.error(format!("the {first} has {width} cell{plural} and this row {}{advice}", cells.len())))
    }
}

impl TextRows for Delimited {
    fn lines(&self) -> &LineReader {
        &self.lines
    }

    fn syntax(&self) -> Syntax {
        let TableLayout { separator, is_quoted, .. } = self.layout;
        let usual = if has_extension(&*self.lines.place().file, &["csv"]) {
            Separator::COMMA
        } else {
            Separator::TAB
        };
        Syntax::Delimited {
            separator: if separator == Separator::NONE { usual } else { separator },
            is_quoted,
        }
    }
}

impl RowSource for Delimited {
    fn warning(&self) -> Option<String> {
        self.lines.warning()
    }

    fn blocks(&mut self, roles: Roles, count: usize) -> Vec<Block<'_>> {
        let Self { lines, layout, schema, quick, .. } = self;
        let position = |role| layout.columns.iter().find(|column| column.0 == role).map(|column| column.1);
        let positions = roles.map(position);
        if !self.list_columns.is_empty() || positions.iter().flatten().count() < layout.columns.len() {
            return Vec::new();
        }
        let rows = PlainRows { layout, schema, quick, positions };
        let top = lines.place();
        let block = |(above, text)| -> Block {
            let place = top.below(above);
            Box::new(move |visit| rows.visit(text, place, visit))
        };
        blocks::of_lines(lines, count).map(block).collect()
    }

    fn pass(&mut self, visited: &Visited) {
        self.lines.pass_ahead(visited.bytes, visited.rows);
    }

    fn next_row(&mut self) -> Result<Option<Row>> {
        let mut blank_lines = 0;
        while let Some(line) = self.lines.next()? {
            let place = self.lines.place();
            let is_ragged = self.schema.kind.is_ragged();
            let (line, attributes) =
                if self.schema.kind.is_graph() { without_notes(&line) } else { (&*line, None) };
            if self.layout.is_comment(line, false, &self.schema) {
                continue;
            }
            self.layout.check_is_no_comment(line, &place, &self.schema)?;
            let mut is_blank = line.trim().is_empty() && !line.contains('\t');
            let mut cells = match self.layout.is_quoted {
                true => self.quoted_cells(line, &place)?,
                false => self.unquoted_cells(line, &place)?,
            };
            if is_blank && self.schema.keeps_blank_lines && self.layout.width == 1 {
                cells = vec![String::new()];
                is_blank = false;
            }
            let is_kept = self.keeps_empty_rows && !is_blank && cells.len() >= self.least_width;
            if filled(&cells) == 0 && !is_kept || self.is_repeated_header(&cells, &place)? {
                blank_lines += u64::from(self.layout.header.is_none());
                continue;
            }
            let mut all = Vec::new();
            if is_ragged {
                all.extend_from_slice(
                    &cells[..cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |at| at + 1)],
                );
            } else {
                self.check_width(&cells, &place)?;
            }
            let cell = |&(role, at): &(&'static str, usize)| {
                let cell = cells.get_mut(at).map(std::mem::take).unwrap_or_default();
                Ok((role, self.text_of(cell, at, &place)?))
            };
            let attributes = attributes.map(|attributes| Ok(("attributes", attributes.into())));
            let cells = self.layout.columns.iter().map(cell).chain(attributes).collect::<Result<_>>()?;
            return Ok(Some(Row { cells, place, blank_lines, all }));
        }
        Ok(None)
    }
}

/// Reads the rows that need no care.
#[derive(Clone, Copy)]
struct PlainRows<'a> {
    layout: &'a TableLayout,
    schema: &'a Schema,
    quick: &'a QuickSplitter,
    /// The position of each role's column.
    positions: [Option<usize>; 4],
}

impl PlainRows<'_> {
    /// `place` is that of the line above the `text`.
    fn visit(self, text: &str, mut place: Place, visit: Visit) -> Result<Visited> {
        let names = self.layout.header.as_ref().map_or(&[][..], |header| &header.cells);
        let comment = self.schema.dialect.comment.as_deref().filter(|mark| !mark.is_empty());
        let is_ragged = self.schema.kind.is_ragged();
        let mut initials = [false; 256];
        for initial in names.iter().filter_map(|name| name.bytes().next()) {
            initials[usize::from(initial.to_ascii_lowercase())] = true;
        }
        let mut rest = text;
        let mut rows = 0;
        let mut all = Vec::new();
        while let Some(after) = self.quick.split(rest, &mut all) {
            // Comments, blank rows, byte-order marks and repeated headers are left to `next_row`.
            let (Some(first), Some(last)) = (all.first(), all.last()) else { break };
            let is_name = |name: &String| name.eq_ignore_ascii_case(first);
            let is_plain = matches!(first.as_bytes().first(), Some(b'0'..=b'z' | b'-' | 0xc3..=0xed))
                && comment.is_none_or(|mark| !rest.starts_with(mark))
                && !(initials[usize::from(first.as_bytes()[0].to_ascii_lowercase())]
                    && names.iter().any(is_name))
                && if is_ragged { !last.trim_ascii().is_empty() } else { all.len() == self.layout.width };
            if !is_plain {
                break;
            }
            rows += 1;
            place.line += 1;
            let cell = |role: usize| {
                Some(CellView::One(all.get(self.positions[role]?).copied().unwrap_or_default()))
            };
            visit(&RowView { place: &place, cells: [cell(0), cell(1), cell(2), cell(3)], all: &all })?;
            rest = after;
        }
        Ok(Visited { rows, bytes: text.len() - rest.len(), is_whole: rest.is_empty() })
    }
}

fn explain(fault: SplitFault, place: &Place) -> Error {
    match fault {
        SplitFault::Read(error) => error,
        SplitFault::TooLong => too_long(place),
        SplitFault::TooManyCells => Error::limit(format!(
            "{place}: a row of more than {MAX_CELLS} cells, which is the limit; check that this is the right file"
        )),
        SplitFault::UnclosedQuote => {
            place.error(format!("a cell opens a quote that is never closed; {QUOTE_IT}"))
        }
        SplitFault::TextAfterQuote => {
            place.error(format!("a cell goes on after its closing quote; {QUOTE_IT}"))
        }
    }
}
