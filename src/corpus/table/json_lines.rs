//! JSON Lines: an object a line.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::lines::LineReader;
use super::schema::{Column, Schema};
use super::{listed, same_name};
use crate::corpus::text::Text;
use crate::error::Result;

/// Whether the first line with anything in it starts an object.
pub(super) fn is_next(lines: &mut LineReader) -> Result<bool> {
    while let Some(line) = lines.next()? {
        let mut marks = line.chars().filter(|character| !character.is_whitespace());
        match (marks.next(), marks.next()) {
            (None, _) => {}
            (Some('['), None | Some('{')) | (Some('{'), None) => {
                return Err(lines.error("this is one JSON document, not JSON Lines; write an object a line, as `jq -c '.[]'` does"));
            }
            start => {
                lines.put_back(line);
                return Ok(matches!(start, (Some('{'), Some('"' | '\'' | '}'))));
            }
        }
    }
    Ok(false)
}

/// The keys of the next line, which stays to be read.
pub(super) fn next_keys(lines: &mut LineReader) -> Result<Vec<String>> {
    let Some(line) = lines.next()? else { return Ok(Vec::new()) };
    let object: BTreeMap<String, IgnoredAny> = serde_json::from_str(&line).unwrap_or_default();
    lines.put_back(line);
    Ok(object.into_keys().collect())
}

pub(super) fn row(line: &str, schema: &Schema, lines: &LineReader) -> Result<Vec<Option<Text>>> {
    let invalid = |cause: serde_json::Error| {
        let cause = cause.to_string().replace(" at line 1 column", " at column");
        lines.error(format!("not a JSON object ({cause}); mend or remove the line"))
    };
    // Unparsed, so that numbers keep their spelling.
    let object: BTreeMap<String, &RawValue> = serde_json::from_str(line).map_err(invalid)?;
    let cell = |column: &Column| {
        let name = column.name();
        let Some((key, value)) =
            object.get_key_value(name).or_else(|| object.iter().find(|(key, _)| same_name(key, name)))
        else {
            if !column.required {
                return Ok(None);
            }
            return Err(lines.error(format!(
                "no key {name:?}; its keys are {}",
                listed(object.keys().map(String::as_str))
            )));
        };
        let text = |value: &RawValue| match value.get() {
            "null" => Ok(String::new()),
            quoted if quoted.starts_with('"') => serde_json::from_str(quoted).map_err(invalid),
            nested if nested.starts_with(['[', '{']) => Err(lines.error(format!(
                "{key:?} is neither text nor an array of tokens; flatten it, or name another key"
            ))),
            other => Ok(other.to_owned()),
        };
        if !value.get().starts_with('[') {
            return text(value).map(Text::Plain).map(Some);
        }
        let tokens: Vec<&RawValue> = serde_json::from_str(value.get()).map_err(invalid)?;
        tokens.into_iter().map(text).collect::<Result<_>>().map(Text::Tokens).map(Some)
    };
    schema.columns.iter().map(cell).collect()
}
