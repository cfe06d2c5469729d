//! Reads the labels that colour a map: a table, or lines of `word label...` between spaces.

use std::path::Path;

use crate::base::error::{Error, Result, quote};
use crate::base::flags::ID_COLUMN;
use crate::base::memory::{MemoryMeter, grow};
use crate::base::options::options;
use crate::models::Embeddings;
use crate::text::Decoding;
use crate::text::input::lines::LineReader;
use crate::text::input::place::Place;
use crate::text::input::source::Source;
use crate::text::table::label::{Spellings, normalized};
use crate::text::table::{Schema, Table};
use crate::text::tokenizer::text::Text;

/// What a header may call the column of words, beside `id`.
const ID_NAMES: [&str; 8] = ["word", "node", "item", "name", "token", "node_id", "item_id", "doc_id"];

/// What a header between spaces may call the labels.
const LABEL_NAMES: [&str; 5] = ["label", "labels", "class", "category", "group"];

/// The most spaces that a word is taken to hold. The limit keeps a long line quick to check.
const MAX_SPACES: usize = 16;

options! {
    pub(crate) struct LabelColumns {
        "Labels" {
            /// The column of words or ids in the table of labels: its name, or its number from 1. The default is id,
            /// word, node, item or name.
            id_column: String;
            /// The column of labels. The default is label.
            label_column: String;
        }
    }
}

/// The labels that a file gives to a model's words.
pub(crate) struct LabelFile<'a> {
    /// Each word with a label, in the file's order.
    pub pairs: Vec<(&'a str, String)>,
    pub warnings: Vec<String>,
}

impl<'a> LabelFile<'a> {
    /// Rows for words that the model lacks are counted in a warning. A file that labels no word is an error,
    /// and so is a file that fits the model's `documents` better than its words.
    pub fn read(
        path: &Path,
        columns: &LabelColumns,
        decoding: Decoding,
        model: &'a Embeddings,
        documents: Option<&Embeddings>,
    ) -> Result<Self> {
        let source = Source::open_streamed(path)?;
        let name = source.name.clone();
        let mut pairs = Vec::new();
        let mut spellings = Spellings::default();
        let mut meter = MemoryMeter::new(&name);
        let mut unknown = 0;
        let mut first_unknown = None;
        let mut word_rows = 0;
        let mut document_rows = 0;
        let find =
            |model: &Embeddings, word: &str| model.find(word).or_else(|| model.find(&normalized(word)));
        let mut add = |place: Place, word: &str, labels: Vec<String>| {
            document_rows += usize::from(documents.is_some_and(|documents| find(documents, word).is_some()));
            let Some(word) = find(model, word).and_then(|row| model.word(row)) else {
                unknown += 1;
                first_unknown
                    .get_or_insert_with(|| format!("{} in {} {}", quote(word), place.unit, place.line));
                return Ok(());
            };
            word_rows += 1;
            for label in labels.iter().filter(|label| !label.trim().is_empty()) {
                meter.add(label.len())?;
                grow("the labels", &mut pairs, 1)?;
                pairs.push((word, spellings.unify(label)));
            }
            Ok(())
        };
        let mut warnings = match columns.given.is_empty() && is_between_spaces(&source, decoding) {
            true => read_lines(source, decoding, model, &mut add)?,
            false => read_table(source, columns, decoding, &mut add)?,
        };
        if document_rows > word_rows {
            return Err(Error::input(format!(
                "{name} labels the model's documents, and not its words; give --documents to draw the documents"
            )));
        }
        if pairs.is_empty() {
            let example = first_unknown.map_or_else(String::new, |first| format!(", which lacks {first}"));
            return Err(Error::input(format!(
                "{name} gives no label to anything in the model{example}; start each row with a word or an id, such as {}",
                quote(model.word(0).unwrap_or_default())
            )));
        }
        warnings.extend(
            first_unknown.map(|first| {
                format!("{name}: the model lacks {unknown} of its words or ids, such as {first}")
            }),
        );
        Ok(Self { pairs, warnings })
    }
}

/// Takes a row's place, its word and its labels.
type AddRow<'a> = &'a mut dyn FnMut(Place, &str, Vec<String>) -> Result<()>;

fn is_comment(line: &str) -> bool {
    line.starts_with("# ")
}

/// Whether most of the first lines have none of a table's delimiters. A few lines may have one, since a comma can be a word.
fn is_between_spaces(source: &Source, decoding: Decoding) -> bool {
    let mut lines = decoding.first_lines(source);
    lines.retain(|line| !is_comment(line));
    let delimited = lines.iter().filter(|line| line.trim().contains(['\t', ',', ';', '|'])).count();
    !source.is_parquet() && 2 * delimited < lines.len()
}

/// Returns the warnings.
fn read_lines(source: Source, decoding: Decoding, model: &Embeddings, add: AddRow) -> Result<Vec<String>> {
    let mut lines = LineReader::open(source, decoding)?;
    let mut is_first = true;
    let is_among = |names: &[&str], field: &str| names.iter().any(|name| name.eq_ignore_ascii_case(field));
    let names_ids = |field: &str| is_among(&ID_NAMES, field) || is_among(&["id"], field);
    while let Some(line) = lines.next_matching(|line| !line.trim().is_empty() && !is_comment(line))? {
        match (std::mem::take(&mut is_first), &Vec::from_iter(line.split_ascii_whitespace())[..]) {
            (true, [word, label]) if names_ids(word) && is_among(&LABEL_NAMES, label) => {}
            (true, [label, word]) if names_ids(word) && is_among(&LABEL_NAMES, label) => {
                return Err(lines
                    .place()
                    .error("the labels come first; swap the columns, or put tabs between them"));
            }
            (_, fields @ [word, labels @ ..]) => {
                let mut starts = (2..fields.len()).take(MAX_SPACES).map(|count| fields[..count].join(" "));
                if let Some(start) = starts.find(|start| {
                    model
                        .find(start)
                        .is_some_and(|row| model.word(row).is_some_and(|word| word.contains(' ')))
                }) {
                    return Err(lines.place().error(format!(
                        "the model's {} holds a space, so its labels cannot be told from it; put a tab between each word and its label", quote(&start)
                    )));
                }
                add(lines.place(), word, labels.iter().map(|&label| label.into()).collect())?
            }
            (_, []) => {}
        }
    }
    Ok(lines.warning().into_iter().collect())
}

/// Returns the warnings.
fn read_table(
    source: Source,
    columns: &LabelColumns,
    decoding: Decoding,
    add: AddRow,
) -> Result<Vec<String>> {
    let schema = Schema::default()
        .optional("id", columns.id_column.as_deref(), &ID_NAMES)
        .required("label", columns.label_column.as_deref())
        .without_header(&[&["id", "label"], &["id", "label", "text"]]);
    let mut table = Table::of_source(source, decoding, schema)?;
    while let Some(mut row) = table.next_row()? {
        let Some(word) = row.take("id") else {
            return Err(row.place.error(format!(
                "no column is called id, word, node, item or name; give one with {ID_COLUMN}"
            )));
        };
        let labels = match row.text("label") {
            Text::Plain(label) => vec![label],
            Text::Tokens(labels) => labels,
        };
        add(row.place, &word.into_string(), labels)?;
    }
    Ok(table.warnings().to_vec())
}
