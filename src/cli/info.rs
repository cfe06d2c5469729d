//! `w2v info`.

use std::io;

use serde::Serialize;
use serde_json::Value;
use w2v::Format;

use super::model::ModelArgs;
use super::{Failure, Globals, Table, print_json, warn};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Read the whole file and compare it with its checksum
    #[arg(long)]
    verify: bool,
}

#[derive(Serialize)]
struct Report<T> {
    #[serde(flatten)]
    facts: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    checksum: Option<&'static str>,
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    if let Some(facts) = w2v::internal::describe_network(&args.model.path, args.verify)? {
        return print(&Report { facts, checksum: args.verify.then_some("ok") }, globals);
    }
    let model = w2v::internal::open_to_describe(&args.model.reading.options(), &args.model.path)?;
    model.warnings().iter().for_each(warn);
    if args.verify {
        model.verify()?;
    }
    let checksum =
        args.verify.then_some(if model.format() == Some(Format::W2v) { "ok" } else { "none in this format" });
    print(&Report { facts: w2v::internal::describe(&model), checksum }, globals)
}

fn print(report: &impl Serialize, globals: &Globals) -> Result<(), Failure> {
    if globals.json {
        return Ok(print_json(report)?);
    }

    let mut rows = Vec::new();
    flatten("", &serde_json::to_value(report).map_err(io::Error::from)?, &mut rows);
    // What every model has comes first, and the settings last.
    let first = ["words", "dim", "format"];
    rows.sort_by_key(|[name, _]| {
        (first.iter().position(|first| first == name).unwrap_or(first.len()), name.contains('.'))
    });
    let mut table = Table::new();
    rows.iter().try_for_each(|row| table.row(row))?;
    Ok(table.finish()?)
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
