//! What the formats of graphs add to a table, and the refusals of those that are no list of edges.

use hashbrown::HashSet;

use super::adjacency::Edges;
use crate::base::error::{Error, Result};
use crate::base::flags::{SOURCE_COLUMN, TARGET_COLUMN, UNWEIGHTED};
use crate::text::input::source::has_extension;
use crate::text::table::Preview;
use crate::text::table::cells::{is_number, parse_number};
use crate::text::table::dialect::without_notes;

/// A matrix of more columns than this is known by its first rows alone.
const SMALL_MATRIX: usize = 8;

/// The flags under which these two cells of every line are nodes, whatever they look like.
pub(super) fn by_number(source: usize, target: usize) -> String {
    format!("{} {}", SOURCE_COLUMN.to(source), TARGET_COLUMN.to(target))
}

/// Refuses the formats that NetworkX can turn into a list of edges. `lines` are the file's first.
pub(super) fn refuse_markup(file: &str, lines: &[String]) -> Result<()> {
    if has_extension(file, &["tgf"]) || is_trivial_graph_format(lines) {
        return Err(Error::input(format!(
            "{file} is TGF, which lists the nodes first; save the lines below its # as edges.txt, and give {} if they \
             have labels",
            UNWEIGHTED.on()
        )));
    }
    let start = Vec::from_iter(lines.iter().take(40).flat_map(|line| line.split_whitespace()))
        .join(" ")
        .to_lowercase();
    let start = start
        .strip_prefix("/*")
        .and_then(|rest| rest.split_once("*/"))
        .map_or(&*start, |(_, rest)| rest.trim());
    let first_word = start.trim_start_matches("strict ").split([' ', '{']).next().unwrap_or_default();
    // NetworkX's attributes open with a brace too.
    let has_body = start.split_once('{').is_some_and(|(_, body)| !body.starts_with(['}', '\'']));
    let opens = |starts: &[&str]| starts.iter().any(|opening| start.starts_with(opening));
    let (format, reader) = match () {
        _ if start.starts_with('<') && start.contains("<gexf") => ("GEXF", "read_gexf"),
        _ if opens(&["<?xml", "<graphml"]) => ("GraphML", "read_graphml"),
        _ if opens(&["*vertices", "*network"]) => ("Pajek", "read_pajek"),
        _ if opens(&["graph", "creator", "version"]) && start.contains("graph [") => ("GML", "read_gml"),
        _ if ["graph", "digraph"].contains(&first_word) && has_body => ("DOT", "nx_pydot.read_dot"),
        _ => return Ok(()),
    };
    Err(Error::input(format!(
        "{file} is {format}, and no list of edges; convert it with NetworkX: nx.write_edgelist(nx.{reader}(path), \
         \"edges.tsv\", delimiter=\"\\t\")"
    )))
}

/// Whether the lines are distinct nodes, a `#`, and edges between those nodes. The last line may be cut off.
fn is_trivial_graph_format(lines: &[String]) -> bool {
    let Some(mark) = lines.iter().position(|line| line.trim() == "#") else { return false };
    let nodes = HashSet::<_>::from_iter(lines[..mark].iter().flat_map(|line| line.split_whitespace().next()));
    let is_edge =
        |line: &String| line.split_whitespace().take(2).filter(|end| nodes.contains(end)).count() == 2;
    let edges = &lines[mark + 1..];
    nodes.len() == mark && !edges.is_empty() && edges[..(edges.len() - 1).max(1)].iter().all(is_edge)
}

/// Whether the first of so many `rows` counts the nodes and edges of the others, which may have each edge both ways.
pub(super) fn are_counts([first, second]: [&str; 2], rows: u64, edges: &Edges) -> bool {
    let [Ok(nodes @ 3..), Ok(count @ 2..)] = [first, second].map(|cell| cell.trim().parse::<u64>()) else {
        return false;
    };
    // Some nodes may have no edge, and the two counts were read as nodes.
    let is_in_range =
        |node: u32| edges.nodes.name(node).parse().ok().is_none_or(|id: u64| id <= nodes || id == count);
    [count, count.saturating_mul(2)].contains(&rows.saturating_sub(1))
        && (nodes / 2..=nodes.saturating_add(2)).contains(&(edges.nodes.len() as u64))
        && (0..edges.nodes.len() as u32).all(is_in_range)
}

/// Refuses rows whose first two cells are no edge.
pub(super) fn refuse_misleading_rows(preview: &Preview) -> Result<()> {
    if preview.separator.is_none() || preview.lines.iter().any(|line| without_notes(line).1.is_some()) {
        return Ok(());
    }
    let rows = &preview.rows;
    // The matrix may have names above it and to its left.
    if [(0, 0), (0, 1), (1, 0), (1, 1)]
        .into_iter()
        .any(|(top, left)| is_matrix(rows.get(top..).unwrap_or_default(), left))
    {
        return Err(dense_matrix(&preview.top.file));
    }
    // Two nodes cannot fill so many cells.
    if rows.len() > 2
        && rows.iter().all(|row| row.len() == rows[0].len().max(4))
        && preview.names.is_none()
        && HashSet::<_>::from_iter(rows.iter().flatten()).len() == 2
    {
        return Err(dense_matrix(&preview.top.file));
    }
    let is_problem_line = |line: &String| matches!(Vec::from_iter(line.split_whitespace())[..], ["p", "sp" | "edge" | "col" | "max", nodes, _] if is_number(nodes));
    if preview.lines.iter().any(is_problem_line) {
        return Err(preview.top.error(format!(
            "this is DIMACS's format; keep only the lines that start with a or e, and give {}",
            by_number(2, 3)
        )));
    }
    let column = |at: usize| HashSet::<_>::from_iter(preview.values(at));
    let [first, middle, third] = [0, 1, 2].map(column);
    let is_relation = |name: &&str| !is_number(name) && !first.contains(name) && !third.contains(name);
    let has_relations = [preview.position("source"), preview.position("target")] == [Some(0), Some(1)]
        && preview.name("target").is_none_or(|name| !name.eq_ignore_ascii_case("target"))
        && 2 * middle.len() <= rows.len()
        && middle.iter().all(is_relation)
        && preview.position("weight").is_none()
        && 3 * third.intersection(&first).count() > third.len()
        && third.len() > middle.len();
    if has_relations {
        return Err(preview.top.error(format!(
            "a line seems to be a node, a relation and a node; to join the two nodes, give {}. If the second cell is a \
             node, give {}",
            by_number(1, 3),
            by_number(1, 2)
        )));
    }
    Ok(())
}

/// Whether the rows, without their first `left` cells, are the start of a square matrix of weights.
fn is_matrix(rows: &[Vec<String>], left: usize) -> bool {
    let numbers = |row: &Vec<String>| row.get(left..)?.iter().map(|cell| parse_number(cell, '.')).collect();
    let Some(rows) = rows.iter().map(numbers).collect::<Option<Vec<Vec<f64>>>>() else { return false };
    let size = rows.first().map_or(0, Vec::len);
    let is_square = rows.len() == size || size > SMALL_MATRIX && (3..size).contains(&rows.len());
    if size < 3 || !is_square || rows.iter().any(|row| row.len() != size) {
        return false;
    }
    // A list of neighbours names no node twice, and a short list of edges has few zeros.
    let zeros = rows.iter().flatten().filter(|&&weight| weight == 0.0).count();
    let is_symmetric =
        (0..rows.len()).all(|row| (0..row).all(|column| rows[row][column] == rows[column][row]));
    let has_empty_diagonal = (0..rows.len()).all(|at| rows[at][at] == 0.0);
    let has_fractions = rows.iter().any(|row| row[0].fract() != 0.0);
    zeros > rows.len() && (size > 3 || has_empty_diagonal)
        || size > 3 && (is_symmetric || has_empty_diagonal || has_fractions)
}

fn dense_matrix(file: &str) -> Error {
    Error::input(format!(
        "{file} is a dense or square matrix, and no list of edges; convert it with SciPy: \
         scipy.io.mmwrite(\"edges.mtx\", scipy.sparse.coo_array(matrix, dtype=float)), or if its nodes have names, with \
         NetworkX: nx.write_edgelist(nx.from_pandas_adjacency(frame, nx.DiGraph), \"edges.tsv\", delimiter=\"\\t\")"
    ))
}

/// The weight in NetworkX's dictionary of attributes. NumPy 2 prints it as `np.float64(0.5)`.
pub(super) fn attribute_weight(attributes: &str) -> Option<&str> {
    let value = attributes.split_once("'weight': ")?.1.split([',', '}']).next()?;
    Some(value.split_once('(').map_or(value, |(_, inner)| inner).trim_matches([')', '\'']))
}

/// What the first line of Matrix Market's or KONECT's files says.
#[derive(Default)]
pub(super) struct Banner {
    /// Whether each edge is written once, and leads both ways.
    is_symmetric: bool,
    pub has_two_sides: bool,
    pub has_values: bool,
    /// Matrix Market's numbers of rows, columns and entries.
    pub size: Option<[u64; 3]>,
}

impl Banner {
    pub fn of(preview: &Preview) -> Result<Self> {
        let first =
            preview.lines.first().and_then(|line| line.strip_prefix('%')).unwrap_or_default().to_lowercase();
        Ok(match Vec::from_iter(first.trim_start_matches('%').split_whitespace())[..] {
            ["matrixmarket", _, "array", ..] => return Err(dense_matrix(&preview.top.file)),
            ["matrixmarket", _, _, field, symmetry, ..] => {
                let numbers = preview.rows.iter().take(1).flatten().filter_map(|cell| cell.parse().ok());
                let size: [u64; 3] = Vec::from_iter(numbers).try_into().map_err(|_| {
                    preview.top.error(
                        "Matrix Market's line of rows, columns and entries is missing; add it below this one",
                    )
                })?;
                Self {
                    is_symmetric: symmetry != "general",
                    has_two_sides: size[0] != size[1],
                    has_values: field != "pattern",
                    size: Some(size),
                }
            }
            [kind @ ("bip" | "sym"), ..] => {
                Self { is_symmetric: kind == "sym", has_two_sides: kind == "bip", ..Self::default() }
            }
            _ => Self::default(),
        })
    }

    /// Adds what the banner says to the edges of the `file`, of which there were this many `entries`.
    pub fn complete(&self, file: &str, entries: u64, edges: &mut Edges) -> Result<()> {
        edges.is_symmetric = self.is_symmetric;
        let Some([nodes, _, stated]) = self.size else { return Ok(()) };
        if entries < stated {
            return Err(Error::input(format!(
                "{file} has {entries} of the {stated} entries that its size line states; fetch it again, or correct that line"
            )));
        }
        // The format counts from 1, but some writers count from 0.
        let first = u64::from(edges.nodes.find("0").is_none());
        let nodes = if self.has_two_sides { 0 } else { nodes };
        (0..nodes).try_for_each(|node| edges.nodes.number(&(first + node).to_string()).map(drop))
    }
}
