//! JSON Lines: an object a line.

use serde_json::{Map, Value};

use super::lines::LineReader;
use super::{Cell, listed, same_name};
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
            (first, _) => {
                lines.put_back(line);
                return Ok(first == Some('{'));
            }
        }
    }
    Ok(false)
}

pub(super) fn row(line: &str, names: &[String], lines: &LineReader) -> Result<Vec<Cell>> {
    let mut object: Map<String, Value> = serde_json::from_str(line).map_err(|cause| {
        let cause = cause.to_string().replace(" at line 1 column", " at column");
        lines.error(format!("not a JSON object ({cause}); mend or remove the line"))
    })?;
    let cell = |name: &String| {
        let key = object
            .get_key_value(name)
            .map(|(key, _)| key)
            .or_else(|| object.keys().find(|key| same_name(key, name)));
        let Some(key) = key.cloned() else {
            return Err(lines.error(format!(
                "no key {name:?}; its keys are {}",
                listed(object.keys().map(String::as_str))
            )));
        };
        let text = |value: Value| match value {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(lines.error(format!(
                "{key:?} is neither text nor an array of tokens; flatten it, or name another key"
            ))),
        };
        match object[&key].take() {
            Value::Array(tokens) => tokens.into_iter().map(text).collect::<Result<_>>().map(Cell::Tokens),
            value => text(value).map(Cell::Text),
        }
    };
    names.iter().map(cell).collect()
}
