//! Reads a graph's file: a list of edges, a list of each node's neighbours, or a table with named columns.

use std::borrow::Cow;
use std::path::Path;

use super::adjacency::Edges;
use crate::corpus::Decoding;
use crate::corpus::lines::LineReader;
use crate::corpus::place::Place;
use crate::corpus::source::Source;
use crate::corpus::table::cells::split_quoted;
use crate::corpus::table::{Schema, Table};
use crate::corpus::text::Text;
use crate::error::{Error, ErrorKind, Result, quote, quote_some};
use crate::options::{options, setters};

/// What headers call the two ends of an edge, in lower case and with nothing but letters and digits. The surest
/// names come first.
const SOURCES: &str = "source src sourceid fromnode fromnodeid node1 nodea id1 from head start node";
const TARGETS: &str =
    "target dst dest destination targetid tonode tonodeid node2 nodeb id2 to tail end neighbors neighbours";

/// How many rows are read between two reports of progress.
const REPORT_EVERY: u64 = 1 << 16;

options! {
    /// How a graph's file is read. By default a line is `node node`, between spaces, tabs or commas.
    pub struct EdgeFormat {
        "Reading" {
            /// A line is a node and all its neighbours.
            adjacency: bool = false;
            /// Read a table, and take each edge's first node from this column: its name, or its number from 1. Parquet
            /// and JSON Lines are always read so, and the default is source.
            source_column(impl Into<String>): String;
            /// The same for the second node. The default is target.
            target_column(impl Into<String>): String;
            /// The same for the weight, under `weighted`. The default is weight.
            weight_column(impl Into<String>): String;
        }
    }
    include { decoding: Decoding }
}

impl EdgeFormat {
    /// A list of edges.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How bytes become text.
        decoding: Decoding;
    }

    /// Adds a file's edges, and returns the warnings. `progress` is told the bytes and the edges so far.
    pub(super) fn read(
        &self,
        path: &Path,
        weighted: bool,
        edges: &mut Edges,
        progress: &dyn Fn(u64, u64) -> Result<()>,
    ) -> Result<Vec<String>> {
        let source = Source::open_streamed(path)?;
        let is_table =
            [&self.source_column, &self.target_column, &self.weight_column].iter().any(|name| name.is_some())
                || source.is_parquet()
                || self
                    .decoding
                    .first_lines(&source)
                    .iter()
                    .find(|line| !is_comment(line))
                    .is_some_and(|line| is_json(line));
        if self.adjacency && (weighted || is_table) {
            return Err(Error::setting(
                "--adjacency is for lines of text with no weights; for --weighted or for a table, give an edge a row",
            ));
        } else if self.weight_column.is_some() && !weighted {
            return Err(Error::setting("--weight-column does nothing alone; add --weighted"));
        } else if source.is_empty() {
            // Spark and Hadoop write an empty file for each partition that has no rows.
            return Ok(Vec::new());
        }
        let mut reader = Reader { edges, weighted, progress, bytes: 0, rows: 0 };
        if is_table { self.read_table(source, &mut reader) } else { self.read_lines(source, &mut reader) }
    }

    fn read_table(&self, source: Source, reader: &mut Reader) -> Result<Vec<String>> {
        let mut schema = Schema::default().required("source", self.source_column.as_deref());
        schema = schema.required("target", self.target_column.as_deref());
        if reader.weighted {
            schema = schema.required("weight", self.weight_column.as_deref());
        }
        let mut table = Table::of_source(source, self.decoding, schema)?;
        while let Some(mut row) = table.next_row()? {
            let [Text::Plain(from), Text::Plain(to), Text::Plain(weight)] =
                ["source", "target", "weight"].map(|role| row.text(role))
            else {
                return Err(row.place.error("a cell holds a list; give each edge its own row"));
            };
            reader.add(&from, &to, &weight).map_err(|fault| placed(fault, &row.place))?;
        }
        Ok(table.warnings().into())
    }

    fn read_lines(&self, source: Source, reader: &mut Reader) -> Result<Vec<String>> {
        let mut lines = LineReader::open(source, self.decoding)?;
        let (start, file) = (lines.peek_start()?, lines.place().file);
        let mut layout = Layout::recognise(&start, self.adjacency);
        // Matrix Market's first row has the size of the matrix.
        if start.first().is_some_and(|line| line.starts_with("%%MatrixMarket")) {
            lines.next_matching(|line| !is_comment(line))?;
        }
        let (mut hashtags, mut has_unread_cells, mut miscut) = (0, false, None);
        let cells_read = 2 + usize::from(reader.weighted);
        while let Some(line) = lines.next()? {
            if is_comment(&line) {
                hashtags += u64::from(
                    reader.rows > 0 && line.starts_with('#') && line[1..].starts_with(char::is_alphabetic),
                );
                continue;
            }
            let mut read = || {
                let cells = layout.cells(&line)?;
                // Files that were joined with `cat` have their header several times.
                if cells.is_empty() || layout.header.as_ref().is_some_and(|header| *header == cells) {
                    return Ok(());
                } else if reader.rows == 0 {
                    let mut nodes = layout.columns[..2].iter().filter_map(|&at| cells.get(at));
                    miscut = nodes.find(|name| is_miscut(name)).map(|name| quote(&**name));
                }
                if self.adjacency {
                    return reader.add_neighbours(&cells);
                }
                layout.check_width(cells.len())?;
                has_unread_cells |= cells.len() > cells_read + usize::from(layout.has_index);
                let [from, to, weight] = layout.columns.map(|at| cells.get(at).map_or("", |cell| cell));
                reader.add(from, to, weight)
            };
            read().map_err(|fault| placed(fault, &lines.place()))?;
        }
        // The first row can be told from a header only by whether its names come again.
        let first = layout
            .first
            .take()
            .filter(|names| reader.rows > 9 && names.iter().all(|name| reader.edges.is_leaf(name)));
        let warnings = [
            lines.warning(),
            first.map(|[from, to]| {
                let (from, to) = (quote(from), quote(to));
                format!("{file}: no other edge has {from} or {to}; if they are a header, name them with --source-column and --target-column")
            }),
            miscut.map(|name| {
                format!("{file}: {name} is taken as the name of one node; if it is not, put only one kind of separator between cells, and no other marks")
            }),
            has_unread_cells.then(|| {
                if let Some(header) = &layout.header {
                    let read = quote_some(layout.columns[..cells_read].iter().filter_map(|&at| header.get(at)), 0);
                    let weights = if reader.weighted { "--weight-column" } else { "--weighted" };
                    return format!("{file}: only the columns {read} are read; for others, give --source-column, --target-column or {weights}");
                }
                let remedy = if reader.weighted { "" } else { "; for weights give --weighted, and for lists of neighbours --adjacency" };
                format!("{file} has more cells in a line than are read{remedy}")
            }),
            (hashtags > 0).then(|| {
                format!("{file}: {hashtags} lines such as #name were taken for comments; if they are edges, read them with --source-column 1 --target-column 2")
            }),
        ];
        Ok(warnings.into_iter().flatten().collect())
    }
}

fn placed(error: Error, place: &Place) -> Error {
    if error.kind() == ErrorKind::Input { place.error(error) } else { error }
}

/// SNAP's files have comments after `#`, and KONECT's and Matrix Market's after `%`.
fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    let is_escape =
        || line.as_bytes().get(1..3).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    line.is_empty() || line.starts_with('#') || line.starts_with('%') && !is_escape()
}

fn is_number(cell: &str) -> bool {
    cell.trim().parse::<f64>().is_ok()
}

/// Whether a file's first line opens an object, or a list of them.
fn is_json(line: &str) -> bool {
    let opening = String::from_iter(line.chars().filter(|c| !c.is_whitespace()).take(2));
    ["{\"", "{", "[{", "["].contains(&&*opening)
}

/// Whether a name is numbers with marks around or between them, such as `1 2`, `1:` or `(1`.
fn is_miscut(name: &str) -> bool {
    let parts = name.trim_end_matches(':').split([' ', '\t', ',', ';', '|', '(', ')', '[', ']']);
    !is_number(name)
        && name.contains(|c: char| c.is_ascii_digit())
        && parts.filter(|part| !part.is_empty()).all(is_number)
}

/// How a file's lines are cut, and which cells are read.
struct Layout {
    /// A tab, a semicolon, a comma or a space.
    delimiter: char,
    /// If false, a `"` is part of a name.
    is_quoted: bool,
    adjacency: bool,
    header: Option<Vec<String>>,
    /// Whether the first column has no name, as where pandas or R numbered the rows.
    has_index: bool,
    /// The number of cells in the first row.
    width: usize,
    /// The places of the source, the target and the weight.
    columns: [usize; 3],
    /// The first row's nodes, if they might be a header that was not recognised.
    first: Option<[String; 2]>,
}

impl Layout {
    fn recognise(start: &[String], adjacency: bool) -> Self {
        let lines = || start.iter().filter(|line| !is_comment(line));
        // Names may hold a semicolon, so it counts only where every line has one.
        let marks = ['\t', ';', ',', ' ']
            .into_iter()
            .filter(|&mark| mark != ';' || lines().all(|line| line.contains(';')));
        let delimiter_of =
            |line: &String| marks.clone().find(|&mark| without_notes(line.trim()).0.contains(mark));
        let delimiter = lines().find_map(delimiter_of).unwrap_or(' ');
        // Between tabs, quotes count only where every name has them, as R writes it.
        let has_quotes = |cell: &str| cell.len() > 1 && cell.starts_with('"') && cell.ends_with('"');
        let is_quoted = delimiter != '\t'
            || lines().flat_map(|line| line.split('\t')).all(|cell| has_quotes(cell) || is_number(cell));
        let mut layout = Self {
            delimiter,
            is_quoted,
            adjacency,
            header: None,
            has_index: false,
            width: 2,
            columns: [0, 1, 2],
            first: None,
        };
        let mut rows = lines().filter_map(|line| layout.cells(line).ok()).filter(|cells| !cells.is_empty());
        let Some(first) = rows.next().filter(|first| first.len() > 1) else { return layout };
        let below = Vec::from_iter(rows.filter(|row| *row != first));

        let index = usize::from(!adjacency && first.len() > 2 && first[0].is_empty());
        let (from, to) = (&first[index], &first[index + 1]);
        let plain = Vec::from_iter(
            first.iter().map(|cell| cell.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")),
        );
        let find = |names: &str| names.split(' ').find_map(|name| plain.iter().position(|cell| cell == name));
        let names_numbers = |at: usize| {
            at < first.len()
                && !is_number(&first[at])
                && !below.is_empty()
                && below.iter().all(|row| row.get(at).is_some_and(|cell| is_number(cell)))
        };
        let comes_again = below.iter().flatten().any(|cell| !cell.is_empty() && (cell == from || cell == to));
        let are_names = !is_number(from) && !is_number(to) && !comes_again;
        let ends = find(SOURCES).zip(find(TARGETS)).filter(|_| !comes_again);
        let ends = ends.or((are_names && (0..3).any(names_numbers)).then_some((index, index + 1)));
        if let Some((source, target)) = ends {
            // A column before the nodes is more often an id than a weight.
            let next = source.max(target) + 1;
            let unused = (next..first.len()).chain(index..next).find(|at| ![source, target].contains(at));
            let weight = find("weight").filter(|at| ![source, target].contains(at)).or(unused);
            layout.columns = [source, target, weight.unwrap_or(next)];
            (layout.header, layout.has_index) = (Some(first.iter().map(Cow::to_string).collect()), index > 0);
        } else if are_names && !adjacency {
            layout.first = Some([from.to_string(), to.to_string()]);
        }
        Self { width: first.len(), ..layout }
    }

    fn cells<'a>(&self, line: &'a str) -> Result<Vec<Cow<'a, str>>> {
        let (line, weight) = if self.delimiter == '\t' { (line, None) } else { without_notes(line) };
        // Numbers hold no separator, so between them any will do.
        let has_only_numbers = || line.bytes().all(|byte| b"0123456789.-, \t".contains(&byte));
        let mut cells: Vec<Cow<str>> =
            if (self.adjacency || !line.contains(self.delimiter)) && has_only_numbers() {
                line.split([' ', '\t', ',']).filter(|cell| !cell.is_empty()).map(Into::into).collect()
            } else if self.delimiter == ' ' && !line.starts_with('"') && !line.contains(" \"") {
                line.split_ascii_whitespace().map(Into::into).collect()
            } else if self.is_quoted && line.contains('"') {
                let cells = split_quoted(line.trim(), self.delimiter, &mut || Ok(None));
                let unpaired =
                    |_| Error::input("the quotes do not pair up; double each quote inside a quoted name");
                cells.map_err(unpaired)?.iter().map(|cell| cell.trim_matches(' ').to_owned().into()).collect()
            } else {
                line.split(self.delimiter).map(|cell| cell.trim_matches(' ').into()).collect()
            };
        while cells.last().is_some_and(|cell| cell.is_empty()) {
            cells.pop();
        }
        cells.extend(weight.map(Into::into));
        Ok(cells)
    }

    fn check_width(&self, cells: usize) -> Result<()> {
        if cells < 2 || cells > self.width.max(3) {
            let separators = match self.delimiter {
                '\t' => "tabs",
                ';' => "semicolons",
                ',' => "commas",
                _ => "spaces",
            };
            return Err(Error::input(format!(
                "an edge is `node node [weight]`, and this line has {cells} between {separators}; if a line is a node and \
                 its neighbours, give --adjacency, and for a table with titles or other separators, --source-column and \
                 --target-column"
            )));
        }
        Ok(())
    }
}

/// A line without a comment at its end, or the attributes that NetworkX writes there, and the weight among those.
fn without_notes(line: &str) -> (&str, Option<&str>) {
    if !line.contains(['#', '{']) {
        return (line, None);
    }
    let line = line.split(" # ").next().unwrap_or(line).trim_end();
    match line.rfind(" {'").or_else(|| line.rfind(" {}")).filter(|_| line.ends_with('}')) {
        Some(at) => (
            &line[..at],
            line[at..].split_once("'weight': ").and_then(|(_, rest)| rest.split([',', '}']).next()),
        ),
        None => (line, None),
    }
}

struct Reader<'a> {
    edges: &'a mut Edges,
    weighted: bool,
    progress: &'a dyn Fn(u64, u64) -> Result<()>,
    bytes: u64,
    rows: u64,
}

impl Reader<'_> {
    fn add(&mut self, from: &str, to: &str, weight: &str) -> Result<()> {
        if from.trim().is_empty() || to.trim().is_empty() {
            return Err(Error::input("a node's name is empty; fill it in, or remove the row"));
        }
        (self.bytes, self.rows) = (self.bytes + (from.len() + to.len() + weight.len()) as u64, self.rows + 1);
        if self.rows.is_multiple_of(REPORT_EVERY) {
            (self.progress)(self.bytes, self.rows)?;
        }
        let weight = match self.weighted {
            true => weight.trim().parse().map_err(|_| {
                Error::input(format!(
                    "the weight {} is no number; give every edge one, such as 0.5, or leave out --weighted",
                    quote(weight)
                ))
            })?,
            false => 1.0,
        };
        self.edges.add(from, to, weight)
    }

    fn add_neighbours(&mut self, cells: &[Cow<str>]) -> Result<()> {
        let Some((node, neighbours)) = cells.split_first() else { return Ok(()) };
        self.edges.nodes.number(node)?;
        neighbours.iter().try_for_each(|neighbour| self.add(node, neighbour, ""))
    }
}
