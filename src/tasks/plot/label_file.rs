//! Reads the labels that colour a map. Between spaces, a word may have several.

use std::path::Path;

use crate::base::error::{Error, Result, quote};
use crate::base::flags::{ID_COLUMN, LABEL_COLUMN};
use crate::base::memory::{MemoryMeter, grow};
use crate::base::options::options;
use crate::models::Embeddings;
use crate::text::Decoding;
use crate::text::input::place::Place;
use crate::text::input::source::Source;
use crate::text::table::label::{Spellings, normalized};
use crate::text::table::{Dialect, RowKind, Schema, Separator, Table};
use crate::text::tokenizer::text::Text;

/// What a header may call the column of words, beside `id`.
const ID_NAMES: [&str; 8] = ["word", "node", "item", "name", "token", "node_id", "item_id", "doc_id"];

/// What a header may call the labels, beside `label`.
const LABEL_NAMES: [&str; 4] = ["labels", "class", "category", "group"];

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
    include { dialect: Dialect }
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
        let mut warnings = read_table(source, columns, decoding, model, &mut add)?;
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

/// Returns the warnings.
fn read_table(
    source: Source,
    columns: &LabelColumns,
    decoding: Decoding,
    model: &Embeddings,
    add: AddRow,
) -> Result<Vec<String>> {
    let schema = Schema::new(&columns.dialect)
        .of_kind(RowKind::Words(2))
        .optional("id", columns.id_column.as_deref(), &ID_NAMES)
        .required("label", columns.label_column.as_deref())
        .or_called(&LABEL_NAMES)
        .without_header(&[&["id", "label"]]);
    let mut table = Table::of_source(source, decoding, schema)?;
    let preview = &table.preview;
    let ids = preview.id_rule(&["id"]);
    let named = preview.names.as_ref().map(Vec::len);
    let has_usual_order =
        columns.given.is_empty() && named.is_none_or(|named| named == 2) && preview.position("id") == Some(0);
    let has_lists = has_usual_order && preview.separator == Some(Separator::Spaces);
    // After tabs, a third cell is the text of a document.
    let usual_width = 2 + usize::from(preview.separator == Some(Separator::TAB));
    let most_cells = named.or(has_usual_order.then_some(usual_width)).unwrap_or(usize::MAX);
    while let Some(mut row) = table.next_row()? {
        let Some(word) = row.take("id").map(Text::into_string) else {
            return Err(row.place.error(format!(
                "no column is called id, word, node, item or name; give one with {ID_COLUMN}"
            )));
        };
        let labels = match row.text("label") {
            _ if has_lists => {
                check_has_no_spaces(&row.all, model, &row.place)?;
                row.all.split_off(1)
            }
            _ if row.all.len() > most_cells => {
                let count = row.all.len();
                let fault = format!(
                    "{count} cells, and no header says what they are; give {ID_COLUMN} and {LABEL_COLUMN}"
                );
                return Err(row.place.error(fault));
            }
            Text::Plain(label) => vec![label],
            Text::Tokens(labels) => labels,
        };
        let id = ids.read(&word, &|word| model.find(word).is_some());
        add(row.place, id.as_deref().unwrap_or(&word), labels)?;
    }
    Ok(table.warnings().to_vec())
}

/// Refuses a line between spaces whose first cells together are one of the model's words.
fn check_has_no_spaces(cells: &[String], model: &Embeddings, place: &Place) -> Result<()> {
    let is_word = |start: &String| {
        model.find(start).and_then(|row| model.word(row)).is_some_and(|word| word.contains(' '))
    };
    match (2..cells.len()).take(MAX_SPACES).map(|count| cells[..count].join(" ")).find(is_word) {
        Some(start) => Err(place.error(format!(
            "the model's {} holds a space, so its labels cannot be told from it; put a tab between each word and its label",
            quote(&start)
        ))),
        None => Ok(()),
    }
}
