//! JSON Lines: an object a line.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserializer;
use serde_json::value::RawValue;

use super::dialect::Dialect;
use super::preview::Preview;
use super::row::{Row, RowSource, Syntax, TextRows};
use super::schema::{Schema, WantedColumn, listed, same_name};
use crate::base::error::{Error, Result};
use crate::base::flags::LOSSY;
use crate::base::memory::{STRING_OVERHEAD, check_memory};
use crate::text::input::lines::LineReader;
use crate::text::input::place::Place;
use crate::text::tokenizer::text::Text;

/// How many of the keys that the first row lacks are previewed.
const MOST_LATER_KEYS: usize = 64;

/// The values stay unparsed, so that numbers keep their spelling and unwanted values cost little.
type Object<'a> = BTreeMap<String, &'a RawValue>;

/// No JSON starts with a slash, so there a comment needs no space after it.
pub(super) fn is_row(line: &str, dialect: &Dialect) -> bool {
    let line = line.trim_start();
    !line.is_empty() && !line.starts_with("//") && dialect.comment_mark(line).is_none()
}

/// The first two characters that are not white space.
fn opening(line: &str) -> [Option<char>; 2] {
    let mut marks = line.chars().filter(|character| !character.is_whitespace());
    [marks.next(), marks.next()]
}

pub(super) fn starts_an_object(line: &str) -> bool {
    matches!(opening(line), [Some('{'), Some('"' | '\'' | '}')])
}

/// Whether the first row of `start` is an object, or else most rows are, as below a title.
pub(super) fn recognises(start: &[String], lines: &LineReader, dialect: &Dialect) -> Result<bool> {
    let is_row = |line: &str| is_row(line, dialect);
    let Some(first) = start.iter().position(|line| is_row(line)) else { return Ok(false) };
    if matches!(opening(&start[first]), [Some('['), None | Some('{')] | [Some('{'), None]) {
        let fault =
            "this is one JSON document, not JSON Lines; write an object a line, as `jq -c '.[]'` does";
        return Err(lines.place().below(first + 1).error(fault));
    }
    let objects = start.iter().filter(|line| starts_an_object(line)).count();
    Ok(starts_an_object(&start[first]) || 2 * objects > start.iter().filter(|line| is_row(line)).count())
}

pub(super) struct JsonLines {
    lines: LineReader,
    schema: Schema,
}

impl JsonLines {
    /// `start` is the lines that `lines` will give first.
    pub fn open(
        lines: LineReader,
        start: &[String],
        schema: &Schema,
    ) -> Result<(Box<dyn TextRows>, Preview)> {
        let texts: Vec<_> = start.iter().map(|line| with_null_for_nan(line)).collect();
        let mut objects: Vec<Object> = Vec::new();
        for (line, text) in (1..).zip(&texts) {
            let Ok(object) = serde_json::from_str::<Object>(text) else { continue };
            schema.check_added(object.keys(), lines.place().below(line))?;
            objects.push(object);
        }
        // Column numbers count the first object's keys in the order in which they are written.
        let mut first = Vec::from_iter(objects.iter().take(1).flatten());
        first.sort_by_key(|(_, value)| value.get().as_ptr());
        let mut names = Vec::from_iter(first.into_iter().map(|(key, _)| key.clone()));
        let mut schema = schema.clone();
        for column in &mut schema.columns {
            let is_key = names.iter().any(|key| key == column.name());
            if let Some(key) = column.position().and_then(|at| names.get(at)).filter(|_| !is_key) {
                column.chosen = Some(key.clone());
            }
        }
        let later = objects.iter().flat_map(Object::keys).filter(|&key| !objects[0].contains_key(key));
        names.extend(BTreeSet::from_iter(later).into_iter().take(MOST_LATER_KEYS).cloned());
        let cell = |object: &Object, name: &String| {
            let value = object.get(name).map(|value| value.get()).filter(|&value| value != "null");
            value.unwrap_or_default().trim_matches('"').into()
        };
        let position = |column: &WantedColumn| {
            let found = column.names().find_map(|name| names.iter().position(|key| same_name(key, name)));
            // A nested key, or one that the first rows lack, has no position.
            Some((column.role, found.or(column.required.then_some(usize::MAX))?))
        };
        let mut preview = Preview {
            rows: objects
                .iter()
                .map(|object| names.iter().map(|name| cell(object, name)).collect())
                .collect(),
            columns: schema.columns.iter().filter_map(position).collect(),
            names: Some(names.clone()),
            ..Preview::empty(lines.place())
        };
        if let Some((role, at)) = preview.adopt(&schema)? {
            schema.rename(role, &names[at]);
        }
        Ok((Box::new(Self { lines, schema }), preview))
    }

    /// A value as a text, or as a list of tokens.
    fn cell(&self, name: &str, found: JsonCell, place: &Place) -> Result<Text> {
        let text = |value: &RawValue| {
            match value.get() {
            "null" => Ok(String::new()),
            quoted if quoted.starts_with('"') => match unquote(quoted).map_err(|cause| invalid(&cause, place))? {
                (_, true) if !self.lines.is_lossy() => Err(place.error(format!(
                    "{name:?} holds half of a surrogate pair, as where a text was cut inside an emoji; give {} to \
                     replace it", LOSSY.on()))),
                (text, _) => Ok(text),
            },
            nested if nested.starts_with(['[', '{']) => Err(place.error(format!(
                "{name:?} is neither text nor an array of tokens; name a key inside it, as in {name}.title, or another key"
            ))),
            other => Ok(other.to_owned()),
        }
        };
        let value = match found {
            JsonCell::One(value) if value.get().starts_with('[') => value,
            JsonCell::One(value) => return text(value).map(Text::Plain),
            JsonCell::Each(values) => {
                return values.into_iter().map(text).collect::<Result<_>>().map(Text::Tokens);
            }
        };
        let commas = memchr::memchr_iter(b',', value.get().as_bytes()).count();
        check_memory(name, commas as u128 * STRING_OVERHEAD as u128)
            .map_err(|cause| Error::limit(format!("{place}: {cause}")))?;
        let tokens: Vec<&RawValue> =
            serde_json::from_str(value.get()).map_err(|cause| invalid(&cause, place))?;
        tokens.into_iter().map(text).collect::<Result<_>>().map(Text::Tokens)
    }
}

impl TextRows for JsonLines {
    fn lines(&self) -> &LineReader {
        &self.lines
    }

    fn syntax(&self) -> Syntax {
        Syntax::Json
    }
}

impl RowSource for JsonLines {
    fn warning(&self) -> Option<String> {
        self.lines.warning()
    }

    fn next_row(&mut self) -> Result<Option<Row>> {
        let Some(line) = self.lines.next_matching(|line| is_row(line, &self.schema.dialect))? else {
            return Ok(None);
        };
        let place = self.lines.place();
        let line = with_null_for_nan(&line);
        let mut cells = Vec::new();
        let object: Object = serde_json::from_str(&line).map_err(|cause| invalid(&cause, &place))?;
        self.schema.check_added(object.keys(), &place)?;
        for column in &self.schema.columns {
            let is_taken =
                |name: &&str| self.schema.required_columns().any(|other| same_name(other.name(), name));
            let mut names = column.names().filter(|name| column.required || !is_taken(name));
            match names.find_map(|name| Some((name, find(&object, name)?))) {
                Some((name, value)) => cells.push((column.role, self.cell(name, value, &place)?)),
                None if column.required => {
                    return Err(place.error(format!(
                        "no key {:?}; its keys are {}",
                        column.name(),
                        listed(object.keys())
                    )));
                }
                None => {}
            }
        }
        Ok(Some(Row::new(place, cells)))
    }
}

enum JsonCell<'a> {
    One(&'a RawValue),
    /// A key's value in each object of an array.
    Each(Vec<&'a RawValue>),
}

/// The value of a key in any letter case, or of a nested key such as `meta.title` or `events.item`.
fn find<'a>(object: &Object<'a>, name: &str) -> Option<JsonCell<'a>> {
    let value = |name| {
        object.get(name).or_else(|| Some(object.iter().find(|(key, _)| same_name(key, name))?.1)).copied()
    };
    value(name).map(JsonCell::One).or_else(|| {
        let (outer, inner) = name.split_once('.')?;
        let outer = value(outer)?;
        if outer.get() == "null" {
            return Some(JsonCell::One(outer));
        } else if !outer.get().starts_with('[') {
            return find(&serde_json::from_str(outer.get()).ok()?, inner);
        }
        let each = |element: &'a RawValue| match find(&serde_json::from_str(element.get()).ok()?, inner)? {
            JsonCell::One(value) => Some(value),
            JsonCell::Each(_) => None,
        };
        let elements: Vec<&RawValue> = serde_json::from_str(outer.get()).ok()?;
        elements.into_iter().map(each).collect::<Option<_>>().map(JsonCell::Each)
    })
}

/// Python's `json.dumps` writes `NaN`, `Infinity` and `-Infinity`, which JSON lacks.
fn with_null_for_nan(line: &str) -> Cow<'_, str> {
    if !line.contains("NaN") && !line.contains("Infinity") {
        return line.into();
    }
    let mut is_in_string = false;
    let mend = |part: &str| {
        let was_in_string = is_in_string;
        let backslashes = part.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_in_string = !was_in_string || backslashes % 2 == 1;
        match was_in_string {
            true => part.to_owned(),
            false => part.replace("NaN", "null").replace("-Infinity", "null").replace("Infinity", "null"),
        }
    };
    line.split_inclusive('"').map(mend).collect::<String>().into()
}

/// The text of a JSON string, and whether a lone surrogate in it had to become U+FFFD.
fn unquote(quoted: &str) -> serde_json::Result<(String, bool)> {
    struct Replacing;
    impl serde::de::Visitor<'_> for Replacing {
        type Value = (String, bool);

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a string")
        }

        /// A lone surrogate comes as three invalid bytes, the first of which is 0xED.
        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
            let parts = bytes
                .utf8_chunks()
                .flat_map(|part| [part.valid(), if part.invalid() == [0xed] { "\u{fffd}" } else { "" }]);
            Ok(str::from_utf8(bytes).map_or_else(|_| (parts.collect(), true), |text| (text.into(), false)))
        }
    }
    serde_json::Deserializer::from_str(quoted).deserialize_bytes(Replacing)
}

fn invalid(cause: &serde_json::Error, place: &Place) -> Error {
    let cause = cause.to_string().replace(" at line 1 column", " at column");
    place.error(format!("not a JSON object ({cause}); mend or remove the line"))
}
