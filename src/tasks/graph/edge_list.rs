//! Reads a graph from a table: an edge a row, or a node and its neighbours a line.

use std::borrow::Cow;
use std::path::Path;

use super::adjacency::Edges;
use super::edge_format::{EdgeFormat, no_adjacency};
use super::formats::{
    Banner, are_counts, attribute_weight, by_number, refuse_markup, refuse_misleading_rows,
};
use super::sides::Sides;
use crate::base::error::{Error, ErrorKind, Result, quote};
use crate::base::flags::{ADJACENCY, DECIMAL_MARK, HEADER, SEPARATOR, UNWEIGHTED, WEIGHT_COLUMN, WEIGHTED};
use crate::text::input::folder::files_in;
use crate::text::input::source::Source;
use crate::text::table::blocks::{Progress, RowReader, Tally};
use crate::text::table::cells::{is_number, parse_number};
use crate::text::table::dialect::without_notes;
use crate::text::table::id::IdRule;
use crate::text::table::{CellView, Preview, Roles, RowView, Table};

/// Where a graph's edges come from.
pub(crate) enum EdgeSource<'a> {
    /// A file, or a folder of files.
    Path(&'a Path),
    #[cfg(feature = "python")]
    Table(Box<Table>),
}

/// Adds the edges of one graph's tables to `edges`.
pub(super) struct EdgeReader<'a> {
    pub format: &'a EdgeFormat,
    /// Whether the edges have weights, if the user said.
    pub weighted: Option<bool>,
    /// Whether the model that training starts from has a node of this name.
    pub is_known: &'a (dyn Fn(&str) -> bool + Sync),
    pub progress: Progress<'a>,
    pub edges: &'a mut Edges,
}

/// Reads the rows of one table.
struct EdgeRows<'a, 'b> {
    reader: &'a mut EdgeReader<'b>,
    ids: IdRule,
    decimal_mark: char,
    /// Whether the table is text, whose cells may have spaces around them.
    is_text: bool,
    /// The number of columns that the header names.
    named: Option<usize>,
    /// The number of cells in the first row.
    first_width: usize,
    /// The positions of the two nodes.
    ends: [Option<usize>; 2],
    /// The position of the weight, where no header names it.
    weight_at: Option<usize>,
    has_attribute_weights: bool,
    /// Whether the next row is Matrix Market's size.
    awaits_size: bool,
    tally: Tally,
}

/// The edges of some rows.
struct EdgePart {
    edges: Edges,
    awaits_size: bool,
    tally: Tally,
}

impl<'b> EdgeReader<'b> {
    /// Returns the warnings.
    pub fn read(&mut self, source: EdgeSource) -> Result<Vec<String>> {
        let format = self.format;
        let schema = format.schema(self.weighted)?;
        let mut warnings = Vec::new();
        let mut sides = None;
        let mut read = |mut table: Table| {
            sides = sides.take().or(self.read_table(&mut table)?);
            table.open_next_file().map(|_| warnings.extend_from_slice(table.warnings()))
        };
        match source {
            #[cfg(feature = "python")]
            EdgeSource::Table(table) => read(*table)?,
            EdgeSource::Path(path) => {
                for file in files_in(path)? {
                    let source = Source::open_streamed(&file)?;
                    refuse_markup(
                        &source.name,
                        format.dialect.below_comments(&format.decoding.first_lines(&source)),
                    )?;
                    // Spark and Hadoop write an empty file for each partition that has no rows.
                    if !source.is_empty() {
                        read(Table::of_source(source, format.decoding, schema.clone())?)?;
                    }
                }
            }
        }
        sides.map_or(Ok(()), |sides| sides.part(self.edges, self.is_known))?;
        Ok(warnings)
    }

    /// Returns what the table says about its two sides.
    fn read_table(&mut self, table: &mut Table) -> Result<Option<Sides>> {
        let preview = &table.preview;
        let banner = Banner::of(preview)?;
        if self.format.adjacency && preview.separator.is_none() {
            return Err(no_adjacency());
        } else if !self.format.has_chosen_ends() {
            refuse_misleading_rows(preview)?;
        }
        let sides = Sides::of(self.format, preview, banner.has_two_sides);
        let mut rows = self.rows_of(preview, &banner)?;
        table.read_file(&mut rows)?;
        let count = rows.tally.rows;
        banner.complete(&table.name, count, self.edges)?;
        if banner.size.is_none() {
            self.check_first_row(&table.preview, count)?;
        }
        Ok(sides)
    }

    fn rows_of(&mut self, preview: &Preview, banner: &Banner) -> Result<EdgeRows<'_, 'b>> {
        let may_be_weighted = self.weighted != Some(false) && !self.format.adjacency;
        let has_weight = |line: &String| without_notes(line).1.and_then(attribute_weight).is_some();
        let has_attribute_weights = may_be_weighted && preview.lines.iter().any(has_weight);
        let lacks_weights = may_be_weighted && !has_attribute_weights && preview.position("weight").is_none();
        let is_expected = lacks_weights && (self.weighted == Some(true) || banner.has_values);
        if is_expected && preview.names.is_some() {
            return Err(preview.top.error(format!("no column holds weights; name one with {WEIGHT_COLUMN}")));
        }
        let ends = ["source", "target"].map(|role| preview.position(role));
        let after_nodes = ends[0].max(ends[1]).and_then(|at| at.checked_add(1));
        let weight_at = after_nodes.filter(|_| is_expected);
        Ok(EdgeRows {
            reader: self,
            ids: preview.id_rule(&["source", "target"]),
            decimal_mark: preview.decimal_mark(weight_at.or(preview.position("weight")).as_slice()),
            is_text: preview.separator.is_some(),
            named: preview.names.as_ref().map(Vec::len),
            first_width: preview.rows.first().map_or(0, Vec::len),
            ends,
            weight_at,
            has_attribute_weights,
            awaits_size: banner.size.is_some(),
            tally: Tally::default(),
        })
    }

    /// Refuses a first row that counts the others, or whose nodes never come again. Nothing else tells an unknown
    /// header from an edge.
    fn check_first_row(&self, preview: &Preview, rows: u64) -> Result<()> {
        let format = self.format;
        let is_told = format.has_chosen_ends() || format.dialect.header.is_some() || format.adjacency;
        let Some([from, to, ..]) = preview.rows.first().map(Vec::as_slice) else { return Ok(()) };
        let is_name = |name: &&String| !is_number(name) && self.edges.is_leaf(name.trim());
        if is_told || preview.names.is_some() {
            return Ok(());
        } else if are_counts([from, to], rows, self.edges) {
            return Err(Error::input(format!(
                "{}: the first row seems to count the nodes and the edges. If it does, remove it, and if it is an \
                 edge, give {}",
                preview.top.file,
                HEADER.to("no")
            )));
        } else if rows < 10 || ![from, to].iter().all(is_name) {
            return Ok(());
        }
        let [from, to] = [from, to].map(|name| quote(name.trim()));
        Err(Error::input(format!(
            "{}: no other edge has {from} or {to}, so the first row may be a header. If it is, give {}, and if it is \
             an edge, {}",
            preview.top.file,
            HEADER.to("yes"),
            HEADER.to("no")
        )))
    }
}

impl RowReader for EdgeRows<'_, '_> {
    type Part = EdgePart;

    const ROLES: Roles = ["source", "target", "weight", "attributes"];

    fn part(&self) -> EdgePart {
        let edges = Edges::new(self.reader.edges.is_weighted());
        EdgePart { edges, awaits_size: self.awaits_size, tally: Tally::default() }
    }

    #[inline]
    fn read(&self, row: &RowView, part: &mut EdgePart) -> Result<()> {
        let placed =
            |error: Error| if error.kind() == ErrorKind::Input { row.place.error(error) } else { error };
        self.add_row(row, part).map_err(placed)
    }

    fn join(&mut self, part: &mut EdgePart) -> Result<bool> {
        // The first edge is checked more closely, and tells whether there are weights.
        let had_no_edge = self.tally.rows == 0;
        self.awaits_size = part.awaits_size;
        self.reader.edges.append(&mut part.edges)?;
        self.tally.take(&mut part.tally, self.reader.progress).map(|()| had_no_edge)
    }
}

impl EdgeRows<'_, '_> {
    #[inline]
    fn add_row(&self, row: &RowView, part: &mut EdgePart) -> Result<()> {
        let mut cells = [None; 4];
        for (cell, view) in cells.iter_mut().zip(row.cells) {
            *cell = match view {
                Some(CellView::One(text)) => Some(text),
                Some(CellView::List(_)) => {
                    return Err(Error::input("a cell holds a list; give each edge its own row"));
                }
                None => None,
            };
        }
        let [from, to, weight, attributes] = cells;
        if std::mem::take(&mut part.awaits_size) {
            return Ok(());
        } else if attributes.is_some() && row.all.len() != self.named.unwrap_or(2).min(row.all.len()).max(2) {
            return Err(Error::input(match row.all.len() {
                1 => {
                    "one node before its attributes, as in NetworkX's multiline adjacency lists; write the graph with \
                      nx.write_edgelist(nx.read_multiline_adjlist(path), ...)"
                }
                _ => {
                    "more than two cells before the attributes, so the names seem to hold spaces or commas; put tabs \
                      between them, as nx.write_edgelist(graph, path, delimiter=\"\\t\") does"
                }
            }));
        } else if self.reader.format.adjacency {
            return self.add_neighbours(row.all, part);
        }
        // NetworkX gives an edge whose attributes have no weight the weight 1.
        let attribute =
            self.has_attribute_weights.then(|| attributes.and_then(attribute_weight).unwrap_or("1"));
        let unnamed = self.weight_at.map(|at| row.all.get(at).copied().unwrap_or_default());
        let weight = weight.or(unnamed).or(attribute);
        if self.is_text && row.all.len() != 2 {
            self.check_width(row.all, weight.filter(|_| attribute.is_none()).is_some())?;
        }
        self.add([from, to].map(Option::unwrap_or_default), weight, part)
    }

    /// Refuses a line with too few cells, or with cells that nothing explains.
    fn check_width(&self, cells: &[&str], has_weight: bool) -> Result<()> {
        let count = cells.len();
        let read = 2 + usize::from(has_weight);
        let is_explained = match self.named {
            Some(named) => count <= named,
            // Beside the columns that the user chose, only numbers could be weights.
            None if self.reader.format.has_chosen_ends() => {
                let is_unread_number = |at: usize| !self.ends.contains(&Some(at)) && is_number(cells[at]);
                self.reader.weighted.is_some() || has_weight || !(0..count).any(is_unread_number)
            }
            None => count <= read || self.reader.weighted == Some(false) && count <= self.first_width.max(3),
        };
        if count >= 2 && is_explained {
            return Ok(());
        }
        let weights = match count {
            4.. => format!("{} {} {}", WEIGHTED.on(), by_number(1, 2), WEIGHT_COLUMN.to(3)),
            _ => WEIGHTED.on(),
        };
        let adjacency = format!("If a line is a node and its neighbours, give {}", ADJACENCY.on());
        Err(Error::input(match (count, self.named) {
            (..2, _) => format!(
                "an edge has two nodes, and this line has one. {adjacency}, and for another separator, {SEPARATOR}"
            ),
            (_, Some(named)) => format!("the header has {named} cells and this row {count}. {adjacency}"),
            (_, None) => format!(
                "this line has {count} cells, and no header says what they are. {adjacency}; if the third is a \
                 weight, {weights}; to read only the first two, {}; and if names hold spaces, put tabs between them",
                UNWEIGHTED.on()
            ),
        }))
    }

    /// A node's name. The first row's must not look as if it was cut in the wrong places.
    #[inline]
    fn node<'a>(&self, cell: &'a str, part: &EdgePart) -> Result<Cow<'a, str>> {
        let name = self.ids.read(if self.is_text { cell.trim_ascii() } else { cell }, self.reader.is_known);
        let name = name.ok_or_else(|| {
            Error::input("a node's name is empty or missing; fill it in, or remove the row")
        })?;
        let is_told =
            || self.reader.format.has_chosen_ends() || self.reader.format.dialect.separator.is_some();
        if self.tally.rows + part.tally.rows == 0 && self.is_text && is_miscut(&name) && !is_told() {
            return Err(Error::input(format!(
                "{} would be the name of one node; if it is not, put one kind of separator between cells and no other \
                 marks. To say what stands between them, give {SEPARATOR}",
                quote(&*name)
            )));
        }
        Ok(name)
    }

    #[inline]
    fn add(&self, [from, to]: [&str; 2], weight: Option<&str>, part: &mut EdgePart) -> Result<()> {
        let from = self.node(from, part)?;
        let to = self.node(to, part)?;
        if weight.is_some() != part.edges.is_weighted() {
            if weight.is_none() || self.reader.edges.len() + part.edges.len() > 0 {
                return Err(Error::input(format!(
                    "some edges have a weight and some have none; give every edge one, or {}",
                    UNWEIGHTED.on()
                )));
            }
            part.edges.keep_weights();
        }
        part.tally.bytes += (from.len() + to.len() + weight.map_or(0, str::len)) as u64;
        part.tally.rows += 1;
        let ends = [self.number(&from, part)?, self.number(&to, part)?];
        let Some(weight) = weight else { return part.edges.join(ends, 1.0) };
        let weight = parse_number(weight, self.decimal_mark).ok_or_else(|| {
            Error::input(format!(
                "the weight {} is no number; give every edge one, state the {DECIMAL_MARK}, or give {} to leave the \
                 weights out",
                quote(weight),
                UNWEIGHTED.on()
            ))
        })?;
        part.edges.join(ends, weight)
    }

    #[inline]
    fn number(&self, node: &str, part: &mut EdgePart) -> Result<u32> {
        part.edges.nodes.number_beside(&self.reader.edges.nodes, node)
    }

    fn add_neighbours(&self, cells: &[&str], part: &mut EdgePart) -> Result<()> {
        // Numbers hold no separator, so between them any will do, as in `1 TAB 2,3`.
        let has_only_numbers =
            cells.iter().all(|cell| cell.bytes().all(|byte| b"0123456789, ".contains(&byte)));
        let is_gap = |c: char| has_only_numbers && [' ', ','].contains(&c);
        let mut names = cells
            .iter()
            .flat_map(|cell| cell.split(is_gap))
            .filter(|name| !has_only_numbers || !name.is_empty());
        let Some(node) = names.next() else { return Ok(()) };
        let name = self.node(node, part)?;
        self.number(&name, part)?;
        names.try_for_each(|neighbour| self.add([node, neighbour], None, part))
    }
}

/// Whether a name is numbers with marks around or between them, such as `1 2`, `1:` or `(1`.
fn is_miscut(name: &str) -> bool {
    let parts = name.trim_end_matches(':').split([' ', '\t', ',', ';', '|', '(', ')', '[', ']']);
    let is_tuple = name.starts_with('(') && name.ends_with(')');
    !is_number(name)
        && !is_tuple
        && name.contains(|c: char| c.is_ascii_digit())
        && parts.filter(|part| !part.is_empty()).all(is_number)
}
