//! Reads a graph's file: a list of edges, a list of each node's neighbours, or a table with named columns.

use std::borrow::Cow;
use std::path::Path;

use super::adjacency::Edges;
use crate::base::error::{Error, ErrorKind, Result, quote, quote_some};
use crate::base::flags::{ADJACENCY, SOURCE_COLUMN, TARGET_COLUMN, UNWEIGHTED, WEIGHT_COLUMN, WEIGHTED};
use crate::base::options::{options, setters};
use crate::text::Decoding;
use crate::text::input::lines::LineReader;
use crate::text::input::place::Place;
use crate::text::input::source::Source;
use crate::text::table::cells::split_quoted;
use crate::text::table::unread::looks_like_weights;
use crate::text::table::{Schema, Table};
use crate::text::tokenizer::text::Text;

/// What headers call the two ends of an edge, in lower case and with nothing but letters and digits. The surest
/// names come first.
const SOURCES: &str = "source src sourceid fromnode fromnodeid node1 nodea id1 from head start node";
const TARGETS: &str =
    "target dst dest destination targetid tonode tonodeid node2 nodeb id2 to tail end neighbors neighbours";

/// The flags under which the first two cells of every line are nodes, whatever they look like.
fn by_number() -> String {
    format!("{} {}", SOURCE_COLUMN.to(1), TARGET_COLUMN.to(2))
}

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
            /// The same for the weight. The default is weight, if there is one.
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

    /// Adds a file's edges, and returns the warnings. Unless the caller says whether it is `weighted`, the file tells.
    /// `progress` is told the bytes and the edges so far.
    pub(super) fn read(
        &self,
        path: &Path,
        weighted: Option<bool>,
        edges: &mut Edges,
        progress: &dyn Fn(u64, u64) -> Result<()>,
    ) -> Result<Vec<String>> {
        let source = Source::open_streamed(path)?;
        let has_chosen = self.chosen().iter().any(Option::is_some);
        let is_table = source.is_parquet() || {
            let start = self.decoding.first_lines(&source);
            // A table's cells do not stand between spaces.
            let has_separator = |line: &String| without_notes(line).0.contains(['\t', ',', ';', '|']);
            let rows = || start.iter().filter(|line| !is_comment(line));
            rows().next().is_some_and(|line| is_json(line))
                || has_chosen && (rows().next().is_none() || rows().any(has_separator))
        };
        if self.adjacency && (weighted == Some(true) || has_chosen || is_table) {
            return Err(Error::setting(format!(
                "{ADJACENCY} is for lines of text with no weights; for {WEIGHTED} or for a table, give an edge a row"
            )));
        } else if source.is_empty() {
            // Spark and Hadoop write an empty file for each partition that has no rows.
            return Ok(Vec::new());
        }
        let mut reader = Reader { edges, weighted, progress, bytes: 0, rows: 0 };
        if is_table { self.read_table(source, &mut reader) } else { self.read_lines(source, &mut reader) }
    }

    /// The columns that the user gave for the source, the target and the weight.
    fn chosen(&self) -> [Option<&str>; 3] {
        [&self.source_column, &self.target_column, &self.weight_column].map(Option::as_deref)
    }

    fn read_table(&self, source: Source, reader: &mut Reader) -> Result<Vec<String>> {
        let [from, to, weight] = self.chosen();
        let schema = Schema::default().required("source", from).required("target", to);
        let schema = match reader.weighted {
            Some(true) => schema.required("weight", weight),
            Some(false) => schema,
            None => schema.optional("weight", None, &["weights"]).seeking("weight", true),
        };
        let mut table = Table::of_source(source, self.decoding, schema)?;
        while let Some(mut row) = table.next_row()? {
            let mut cell = |role| match row.take(role) {
                Some(Text::Tokens(_)) => {
                    Err(row.place.error("a cell holds a list; give each edge its own row"))
                }
                cell => Ok(cell.map(Text::into_string)),
            };
            let [from, to] = [cell("source")?, cell("target")?].map(Option::unwrap_or_default);
            let weight = cell("weight")?;
            reader.add(&from, &to, weight.as_deref()).map_err(|fault| placed(fault, &row.place))?;
        }
        Ok(table.warnings().into())
    }

    fn read_lines(&self, source: Source, reader: &mut Reader) -> Result<Vec<String>> {
        let mut lines = LineReader::open(source, self.decoding)?;
        let start = lines.peek_start()?;
        let file = lines.place().file;
        let mut layout = Layout::recognise(&start, self.adjacency);
        layout
            .choose_columns(&start, self.chosen(), reader.weighted)
            .map_err(|fault| Error::input(format!("{file}: {fault}")))?;
        // Matrix Market's first row has the size of the matrix.
        if start.first().is_some_and(|line| line.starts_with("%%MatrixMarket")) {
            lines.next_matching(|line| !is_comment(line))?;
        }
        while let Some(line) = lines.next()? {
            let may_be_edge = (reader.rows > 0 || layout.is_chosen) && is_hashtag(&line);
            if is_comment(&line) && !may_be_edge {
                continue;
            }
            let mut read = || {
                let cells = layout.cells(&line);
                if may_be_edge
                    && !(self.adjacency || cells.as_ref().is_ok_and(|cells| cells.len() == layout.width))
                {
                    return Ok(());
                }
                let cells = cells?;
                // Files that were joined with `cat` have their header several times.
                if cells.is_empty() || layout.header.as_ref().is_some_and(|header| *header == cells) {
                    return Ok(());
                } else if !layout.is_chosen && (reader.rows == 0 || may_be_edge) {
                    layout.check_names(&cells, may_be_edge)?;
                }
                if self.adjacency {
                    return reader.add_neighbours(&cells);
                }
                layout.check_width(cells.len(), reader.weighted)?;
                let cell = |at: usize| cells.get(at).map_or("", |cell| cell);
                // NetworkX gives an edge whose attributes have no weight the weight 1.
                let weight = |at| if cell(at).is_empty() && line.ends_with('}') { "1" } else { cell(at) };
                reader.add(cell(layout.ends[0]), cell(layout.ends[1]), layout.weight.map(weight))
            };
            read().map_err(|fault| placed(fault, &lines.place()))?;
        }
        // The first row can be told from a header only by whether its names come again.
        let is_header =
            |names: &[String; 2]| reader.rows > 9 && names.iter().all(|name| reader.edges.is_leaf(name));
        if let Some([from, to]) = layout.first.filter(is_header).map(|names| names.map(quote)) {
            let weight =
                if layout.weight.is_some() { format!(" {}", WEIGHT_COLUMN.to(3)) } else { String::new() };
            let by_number = by_number();
            return Err(Error::input(format!(
                "{file}: no other edge has {from} or {to}, so the first row may be a header. If it is, give {} \
                 {}{weight}, and if it is an edge, {by_number}{weight}",
                SOURCE_COLUMN.to(&from),
                TARGET_COLUMN.to(&to)
            )));
        }
        Ok(Vec::from_iter(lines.warning()))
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

fn is_hashtag(line: &str) -> bool {
    line.strip_prefix('#').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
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
    /// The places of the source and the target.
    ends: [usize; 2],
    /// The place of the weight, if one is read.
    weight: Option<usize>,
    /// Whether the user named the columns of the nodes.
    is_chosen: bool,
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
            ends: [0, 1],
            weight: None,
            is_chosen: false,
            first: None,
        };
        let mut rows = lines().filter_map(|line| layout.cells(line).ok()).filter(|cells| !cells.is_empty());
        let Some(first) = rows.next().filter(|first| first.len() > 1) else { return layout };
        let below = Vec::from_iter(rows.filter(|row| *row != first));

        let index = usize::from(!adjacency && first.len() > 2 && first[0].is_empty());
        let from = &first[index];
        let to = &first[index + 1];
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
            layout.ends = [source, target];
            (layout.header, layout.has_index) = (Some(first.iter().map(Cow::to_string).collect()), index > 0);
        } else if are_names && !adjacency {
            layout.first = Some([from.to_string(), to.to_string()]);
        }
        Self { width: first.len(), ..layout }
    }

    /// Takes the columns that the user has `chosen`, and finds the weights.
    fn choose_columns(
        &mut self,
        start: &[String],
        chosen: [Option<&str>; 3],
        weighted: Option<bool>,
    ) -> Result<()> {
        if self.adjacency {
            return Ok(());
        }
        let lines = || start.iter().filter(|line| !is_comment(line));
        let cells =
            |line| self.cells(line).ok().map(|cells| Vec::from_iter(cells.into_iter().map(String::from)));
        let rows =
            Vec::from_iter(lines().map(String::as_str).filter_map(cells).filter(|row| !row.is_empty()));
        let mut places = [Some(self.ends[0]), Some(self.ends[1]), None];
        for (place, name) in places.iter_mut().zip(chosen).filter_map(|(place, name)| Some((place, name?))) {
            let first = rows.first().map_or(&[][..], Vec::as_slice);
            *place = name
                .parse::<usize>()
                .ok()
                .and_then(|number| number.checked_sub(1))
                .filter(|&at| at < first.len());
            if place.is_none() {
                *place = first.iter().position(|cell| cell.eq_ignore_ascii_case(name));
                self.header = Some(first.to_vec());
            }
            if place.is_none() {
                let first = quote_some(first, 0);
                return Err(Error::input(format!("there is no column {name:?}; the first row has {first}")));
            }
        }
        self.ends = [places[0], places[1]].map(Option::unwrap_or_default);
        self.is_chosen = chosen[..2].iter().any(Option::is_some);
        self.first.take_if(|_| self.is_chosen || self.header.is_some());
        if self.ends[0] == self.ends[1] || places[2].is_some_and(|at| self.ends.contains(&at)) {
            return Err(Error::input("a column cannot have two roles; name another"));
        }
        let is_unread = |at: &usize| !self.ends.contains(at);
        let after_nodes = self.ends[0].max(self.ends[1]) + 1;
        self.weight = match (weighted, &self.header) {
            (Some(false), _) => None,
            _ if places[2].is_some() => places[2],
            (Some(true), None) => Some(after_nodes),
            (None, None) => {
                let has_values = |banner: &String| {
                    banner.starts_with("%%MatrixMarket")
                        && [" real", " integer"].iter().any(|field| banner.contains(field))
                };
                let has_weights = start.first().is_some_and(has_values)
                    || lines().any(|line| without_notes(line).1.is_some());
                has_weights.then_some(after_nodes)
            }
            (_, Some(header)) => {
                let unread = || (usize::from(self.has_index)..header.len()).filter(is_unread);
                let is_named = |&at: &usize| ["weight", "weights"].contains(&&*header[at].to_lowercase());
                let values = |at: usize| {
                    rows.iter().filter(move |row| *row != header).filter_map(move |row| row.get(at))
                };
                let likely =
                    unread().filter(|&at| looks_like_weights(&header[at], values(at).map(String::as_str)));
                match (unread().find(is_named), &Vec::from_iter(likely)[..], weighted) {
                    (Some(at), ..) | (None, &[at], Some(_)) => Some(at),
                    (None, [], None) => None,
                    (None, [], Some(_)) => {
                        Some(unread().find(|&at| at >= after_nodes).unwrap_or(header.len()))
                    }
                    (None, likely, _) => {
                        let [from, to, weight] =
                            [self.ends[0], self.ends[1], likely[0]].map(|at| quote(&header[at]));
                        let names = quote_some(likely.iter().map(|&at| &header[at]), 0);
                        let remedy = match likely.len() {
                            1 => WEIGHTED.to_string(),
                            _ => format!(
                                "{} {} {} or the like",
                                SOURCE_COLUMN.to(&from),
                                TARGET_COLUMN.to(&to),
                                WEIGHT_COLUMN.to(&weight)
                            ),
                        };
                        return Err(Error::input(format!(
                            "{names} may hold weights; to read them give {remedy}, and to leave them out {UNWEIGHTED}"
                        )));
                    }
                }
            }
        };
        Ok(())
    }

    /// Refuses a row that was probably cut in the wrong places, or that may be a comment.
    fn check_names(&self, cells: &[Cow<str>], may_be_comment: bool) -> Result<()> {
        let or_flags =
            if self.adjacency { String::new() } else { format!(", and if it is, give {}", by_number()) };
        let fault = match self.ends.iter().filter_map(|&at| cells.get(at)).find(|name| is_miscut(name)) {
            _ if may_be_comment => {
                format!(
                    "{} could be a node or start a comment; if it is no node, put a space after the #",
                    quote(&*cells[0])
                )
            }
            Some(name) => format!(
                "{} would be the name of one node; if it is not, put only one kind of separator between cells and no other marks",
                quote(&**name)
            ),
            None => return Ok(()),
        };
        Err(Error::input(fault + &or_flags))
    }

    fn cells<'a>(&self, line: &'a str) -> Result<Vec<Cow<'a, str>>> {
        let (line, weight) =
            if self.delimiter == '\t' && !line.contains("\t{") { (line, None) } else { without_notes(line) };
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

    fn check_width(&self, cells: usize, weighted: Option<bool>) -> Result<()> {
        if cells < 2 || cells > self.width.max(3) {
            let separators = match self.delimiter {
                '\t' => "tabs",
                ';' => "semicolons",
                ',' => "commas",
                _ => "spaces",
            };
            return Err(Error::input(format!(
                "an edge is `node node [weight]`, and this line has {cells} between {separators}; if a line is a \
                 node and its neighbours, give {}, and for a table with titles or other separators, {SOURCE_COLUMN} \
                 and {TARGET_COLUMN}",
                ADJACENCY.on()
            )));
        }
        let is_explained = self.header.as_ref().is_some_and(|header| cells <= header.len())
            || weighted.is_some_and(|weighted| !weighted || self.is_chosen);
        if cells > 2 + usize::from(self.weight.is_some()) && !is_explained {
            let weights = match cells {
                3 => WEIGHTED.to_string(),
                _ => format!("{} {} {}", WEIGHTED.on(), by_number(), WEIGHT_COLUMN.to(3)),
            };
            return Err(Error::input(format!(
                "this line has {cells} cells, and no header says what they are. If they are a node and its \
                 neighbours, give {}; if the third is a weight, {weights}; and to read only the first two, {UNWEIGHTED}",
                ADJACENCY.on()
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
    let opening = line.find("{'").or_else(|| line.rfind("{}")).filter(|_| line.ends_with('}'));
    match opening.filter(|&at| line[..at].ends_with([' ', '\t', ',', ';'])).map(|at| at - 1) {
        Some(at) => (
            &line[..at],
            line[at..].split_once("'weight': ").and_then(|(_, rest)| rest.split([',', '}']).next()),
        ),
        None => (line, None),
    }
}

struct Reader<'a> {
    edges: &'a mut Edges,
    /// What the user said.
    weighted: Option<bool>,
    progress: &'a dyn Fn(u64, u64) -> Result<()>,
    bytes: u64,
    rows: u64,
}

impl Reader<'_> {
    fn add(&mut self, from: &str, to: &str, weight: Option<&str>) -> Result<()> {
        if from.trim().is_empty() || to.trim().is_empty() {
            return Err(Error::input("a node's name is empty; fill it in, or remove the row"));
        }
        if weight.is_some() != self.edges.is_weighted() {
            if weight.is_none() || self.edges.len() > 0 {
                return Err(Error::input(format!(
                    "some edges have a weight and some have none; give every edge one, or {UNWEIGHTED}"
                )));
            }
            self.edges.keep_weights();
        }
        self.bytes += (from.len() + to.len() + weight.map_or(0, str::len)) as u64;
        self.rows += 1;
        if self.rows.is_multiple_of(REPORT_EVERY) {
            (self.progress)(self.bytes, self.rows)?;
        }
        let weight = match weight {
            Some(weight) => weight.trim().parse().map_err(|_| {
                Error::input(format!(
                    "the weight {} is no number; give every edge one, such as 0.5, or {UNWEIGHTED} to leave the \
                     weights out", quote(weight)))
            })?,
            None => 1.0,
        };
        self.edges.add(from, to, weight)
    }

    fn add_neighbours(&mut self, cells: &[Cow<str>]) -> Result<()> {
        let Some((node, neighbours)) = cells.split_first() else { return Ok(()) };
        self.edges.nodes.number(node)?;
        neighbours.iter().try_for_each(|neighbour| self.add(node, neighbour, None))
    }
}
