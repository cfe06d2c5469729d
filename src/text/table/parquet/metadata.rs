//! What Arrow, pandas, Spark and Avro store about a file's columns, brought up to date for a copy of some rows.

use parquet::file::metadata::KeyValue;
use serde_json::{Value, json};

use super::arrow;
use super::arrow::{ArrowSchema, ColumnType};
use super::file::ParquetFile;
use crate::text::table::writer::IndexHandling;

const PANDAS: &str = "pandas";
const SPARK: &str = "org.apache.spark.sql.parquet.row.metadata";
const AVRO: [&str; 2] = ["parquet.avro.schema", "avro.schema"];

/// An index of evenly spaced integers, or such a level of an index. pandas stores it in the metadata alone, and ignores it once a row is gone.
pub(super) struct RangeIndex {
    /// This level's place among the index's levels.
    level: usize,
    name: Value,
    start: i64,
    step: i64,
    /// Whether it has a number for each of the file's rows. Otherwise pandas numbers the rows from 0.
    fits: bool,
    /// Whether it says more than where a row stands.
    has_ids: bool,
}

impl RangeIndex {
    pub fn id_of(&self, row: i64) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(row))
    }
}

/// The metadata of a copy, and the columns that follow the file's own.
pub(super) struct Additions {
    pub metadata: Option<Vec<KeyValue>>,
    /// The range indexes, which fill the first of the `columns`.
    pub ranges: Vec<RangeIndex>,
    pub columns: Vec<(String, ColumnType)>,
}

impl ParquetFile {
    /// Whether pandas reads ids from it that are in no column.
    pub fn has_range_of_ids(&self) -> bool {
        self.ranges().iter().any(|range| range.fits && range.has_ids)
    }

    pub(super) fn arrow_schema(&self) -> Option<ArrowSchema> {
        ArrowSchema::decode(self.entry(arrow::KEY)?)
    }

    /// `added` has the names of the label's and the score's columns, or none.
    pub(super) fn additions(&self, added: &[String], index: IndexHandling) -> Additions {
        let mut pandas = self.pandas();
        let (mut ranges, stale): (Vec<_>, Vec<_>) = self.ranges().into_iter().partition(|range| range.fits);
        ranges.retain(|range| match index {
            IndexHandling::Unchanged => false,
            IndexHandling::ColumnOfIds => range.has_ids,
            IndexHandling::Column => true,
        });
        let mut columns: Vec<(String, ColumnType)> = Vec::new();
        for range in &ranges {
            let own = self.schema().root_schema().get_fields().iter().map(|field| field.name());
            let new = added.iter().chain(columns.iter().map(|column| &column.0));
            let taken = Vec::from_iter(own.chain(new.map(String::as_str)));
            // pandas calls a level's column so if the level has no name, or its name is taken.
            let spare = (range.level..).map(|level| format!("__index_level_{level}__"));
            let mut names = range.name.as_str().map(String::from).into_iter().chain(spare);
            let name = names.find(|name| !taken.contains(&name.as_str())).unwrap_or_default();
            let column = json!({
                "name": range.name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": null
            });
            edit_list(&mut pandas, "index_columns", |levels| levels[range.level] = name.as_str().into());
            edit_list(&mut pandas, "columns", |all| all.push(column));
            columns.push((name, ColumnType::Integer));
        }
        // A range that does not fit the file could fit the kept rows by chance.
        for range in stale.iter().rev().filter(|range| range.has_ids) {
            edit_list(&mut pandas, "index_columns", |levels| _ = levels.remove(range.level));
        }
        if let [label, score] = added {
            // pandas would try to read the added names as numbers or tuples, if the other names are such.
            edit_list(&mut pandas, "column_indexes", |levels| {
                if levels.len() > 1 || levels.iter().any(|level| !has_string_names(level)) {
                    levels.clear();
                }
            });
            columns.extend([(label.clone(), ColumnType::Text), (score.clone(), ColumnType::Float)]);
        }
        let mut metadata = self.reader.metadata().file_metadata().key_value_metadata().cloned();
        if !columns.is_empty() || pandas != self.pandas() {
            metadata.iter_mut().flatten().for_each(|entry| update(entry, &columns, pandas.as_deref()));
        }
        Additions { metadata, ranges, columns }
    }

    fn entry(&self, key: &str) -> Option<&str> {
        let entries = self.reader.metadata().file_metadata().key_value_metadata()?;
        entries.iter().find(|entry| entry.key == key)?.value.as_deref()
    }

    fn pandas(&self) -> Option<String> {
        let entries = self.arrow_schema().map(|schema| schema.metadata).unwrap_or_default();
        let in_arrow = entries.into_iter().find(|entry| entry.0 == PANDAS.as_bytes());
        in_arrow
            .and_then(|entry| String::from_utf8(entry.1).ok())
            .or_else(|| self.entry(PANDAS).map(Into::into))
    }

    fn ranges(&self) -> Vec<RangeIndex> {
        let (levels, _) =
            self.pandas().and_then(|pandas| find_list(&pandas, "index_columns")).unwrap_or_default();
        let range = |(level, range): (usize, &Value)| {
            let [start, stop, step] = ["start", "stop", "step"].map(|key| range[key].as_i64());
            let (start, stop, step) = (start?, stop?, step?);
            let span = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
            let length = (span.max(0) as u128).div_ceil(step.unsigned_abs().max(1).into());
            let fits = length == self.reader.metadata().file_metadata().num_rows() as u128;
            let name = range["name"].clone();
            let has_ids = !name.is_null() || (start, step) != (0, 1) || levels.len() > 1;
            Some(RangeIndex { level, name, start, step, fits, has_ids })
        };
        levels.iter().enumerate().filter_map(range).collect()
    }
}

fn has_string_names(level: &Value) -> bool {
    level["pandas_type"]
        .as_str()
        .is_some_and(|name| ["unicode", "string", "object", "mixed-integer"].contains(&name))
}

/// Adds the `columns` to an entry that holds a schema, and puts in the new text of `pandas`' entry.
fn update(entry: &mut KeyValue, columns: &[(String, ColumnType)], pandas: Option<&str>) {
    // Spark and Avro have the same names for these types.
    let types = columns.iter().map(|(name, kind)| match kind {
        ColumnType::Integer => (name, "long"),
        ColumnType::Text => (name, "string"),
        ColumnType::Float => (name, "float"),
    });
    match entry.key.as_str() {
        PANDAS => entry.value = pandas.map(Into::into),
        SPARK => edit_list(&mut entry.value, "fields", |fields| {
            let field = |(name, kind)| json!({"name": name, "type": kind, "nullable": true, "metadata": {}});
            fields.extend(types.map(field));
        }),
        key if AVRO.contains(&key) => edit_list(&mut entry.value, "fields", |fields| {
            let field = |(name, kind)| json!({"name": name, "type": ["null", kind], "default": null});
            fields.extend(types.map(field));
        }),
        arrow::KEY => {
            let Some(mut schema) = entry.value.as_deref().and_then(ArrowSchema::decode) else { return };
            for (_, value) in schema.metadata.iter_mut().filter(|entry| entry.0 == PANDAS.as_bytes()) {
                *value = pandas.unwrap_or_default().into();
            }
            entry.value = Some(schema.encode(columns));
        }
        _ => {}
    }
}

/// The first list under `key` in a JSON text, and where it stands. The rest is not parsed, since Python may have
/// written `NaN` there.
fn find_list(json: &str, key: &str) -> Option<(Vec<Value>, std::ops::Range<usize>)> {
    json.match_indices(&format!("\"{key}\"")).find_map(|(at, key)| {
        let rest = json[at + key.len()..].trim_start().strip_prefix(':')?;
        let start = json.len() - rest.len();
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        Some((values.next()?.ok()?, start..start + values.byte_offset()))
    })
}

fn edit_list(json: &mut Option<String>, key: &str, edit: impl FnOnce(&mut Vec<Value>)) {
    if let Some(json) = json
        && let Some((old, place)) = find_list(json, key)
    {
        let mut list = old.clone();
        edit(&mut list);
        if list != old {
            json.replace_range(place, &Value::from(list).to_string());
        }
    }
}
