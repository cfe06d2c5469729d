//! `w2v info`.

use std::io;

use crate::models::Format;
use crate::models::formats::fasttext;
use crate::models::lookup::info;
use crate::models::storage::network;
use serde::Serialize;
use serde_json::Value;

use super::model::ModelArgs;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;
use crate::frontends::cli::print::{OutputTable, print_json, warn};

#[derive(clap::Args)]
#[command(after_help = "Example:
  w2v info corpus.w2v --verify")]
pub struct InfoArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// Read the whole file and compare it with its checksum
    #[arg(long)]
    verify: bool,
}

#[derive(Serialize)]
struct InfoReport<T> {
    #[serde(flatten)]
    facts: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    checksum: Option<&'static str>,
}

pub fn run(args: InfoArgs, globals: &Globals) -> Outcome {
    if let Some(facts) = network::describe(&args.model.path, args.verify)? {
        return print(&InfoReport { facts, checksum: args.verify.then_some("ok") }, globals);
    }
    if let Some(facts) = fasttext::describe_quantised(&args.model.path) {
        return print(&InfoReport { facts, checksum: args.verify.then_some("none in this format") }, globals);
    }
    let file = args.model.reading.open_whole(&args.model.path)?;
    let model = &file.words;
    model.warnings().iter().for_each(warn);
    if args.verify {
        model.verify()?;
    }
    let checksum =
        args.verify.then_some(if model.format() == Some(Format::W2v) { "ok" } else { "none in this format" });
    print(&InfoReport { facts: info::describe(&file), checksum }, globals)
}

fn print(report: &impl Serialize, globals: &Globals) -> Outcome {
    if globals.format.json {
        return Ok(print_json(report)?);
    }

    let mut rows = Vec::new();
    // By way of text, an f32 keeps its short form.
    let value = serde_json::to_string(report).and_then(|text| serde_json::from_str(&text));
    flatten("", &value.map_err(io::Error::from)?, &mut rows);
    // What every model has comes first, and the settings last.
    let first = ["words", "dim", "format"];
    rows.sort_by_key(|[name, _]| {
        (first.iter().position(|first| first == name).unwrap_or(first.len()), name.contains('.'))
    });
    let mut table = OutputTable::new(globals.format);
    rows.iter().try_for_each(|row| table.row(row))?;
    Ok(table.flush()?)
}

/// A row for each value, under a name such as `training.window`.
fn flatten(name: &str, value: &Value, rows: &mut Vec<[String; 2]>) {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| {
                flatten(format!("{name}.{key}").trim_start_matches('.'), value, rows)
            });
        }
        Value::String(text) => rows.push([name.into(), text.clone()]),
        other => rows.push([name.into(), other.to_string()]),
    }
}
