//! Messages in Python's spelling: `min_count` for `--min-count`, and `device="cpu"` for `--device cpu`.

use std::sync::LazyLock;

use pyo3::prelude::*;
use serde::Serialize;

use crate::base::options::{Options, Spec};
use crate::base::terminal::escape_controls;
use crate::engines::search::Method;
use crate::frontends::jobs::General;
use crate::frontends::jobs::networks::{ClassifierJob, MatcherJob};
use crate::frontends::jobs::sequences::{GraphJob, ItemJob};
use crate::frontends::jobs::vectors::{DocumentJob, WordJob};
use crate::models::Format;
use crate::tasks::classify::Filter;

/// Every option that a message can name. A name may come several times, with different types.
static SPECS: LazyLock<Vec<Spec>> = LazyLock::new(|| {
    let arguments = vec![
        Spec::new::<Format>("format", "", "", None),
        Spec::new::<Method>("method", "", "", None),
        Spec::new::<usize>("top_words", "", "", None),
        Spec::new::<String>("keep", "", "", None),
        Spec::new::<f32>("blend", "", "", None),
        Spec::new::<f32>("sharpness", "", "", None),
        Spec::new::<bool>("replace_spaces", "", "", None),
        Spec::new::<bool>("output_vectors", "", "", None),
    ];
    let jobs = [
        General::specs(),
        WordJob::specs(),
        DocumentJob::specs(),
        ItemJob::specs(),
        GraphJob::specs(),
        ClassifierJob::specs(),
        Filter::specs(),
        MatcherJob::specs(),
    ];
    jobs.into_iter().flatten().chain(arguments).collect()
});

/// The flags whose Python argument has another name.
const RENAMED: [(&str, &str); 2] = [("from", "format"), ("blend", "weight")];

/// A report as dicts and lists, with the keys that `--json` prints, and with its warnings respelled.
pub fn report<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    let json = serde_json::to_string(value).expect("reports are JSON");
    let report = py.import("json")?.call_method1("loads", (json,))?;
    let parts = [Ok(report.clone()), report.get_item("held_out"), report.get_item("report")];
    for part in parts.into_iter().flatten() {
        if let Ok(warnings) = part.get_item("warnings").and_then(|list| list.extract::<Vec<String>>()) {
            part.set_item("warnings", Vec::from_iter(warnings.iter().map(|warning| respell(warning))))?;
        }
    }
    Ok(report)
}

/// Respells the flags in `message`. A user's text in double quotes, and a command in backticks, are left alone.
#[pyfunction]
pub fn respell(message: &str) -> String {
    let mut spelled = Vec::<String>::new();
    let mut words = message.split(' ').peekable();
    // The mark that will end the quotation that the current word is in.
    let mut closing = None;
    while let Some(word) = words.next() {
        let (before, flag, after) = split_punctuation(word);
        let name =
            flag.strip_prefix("--").filter(|_| closing.is_none()).unwrap_or_default().replace('-', "_");
        let mut specs = SPECS.iter().filter(|spec| spec.name == name).peekable();
        let Some(spec) = specs.peek().copied() else {
            let word_without_escapes = word.replace("\\\\", "").replace("\\\"", "");
            let mut rest = word_without_escapes.trim_start_matches(['(', '[']).chars();
            // A quotation starts a word, so a mark inside a file's name starts none.
            closing = closing.or_else(|| rest.next().filter(|first| matches!(first, '"' | '`')));
            closing = closing.filter(|&mark| rest.filter(|&other| other == mark).count() % 2 == 0);
            spelled.push(word.into());
            continue;
        };
        let name = RENAMED.iter().find(|names| names.0 == name).map_or(&*name, |names| names.1);
        let is_advice =
            spelled.last().is_some_and(|last| ["add", "give", "pass", "use", "with"].contains(&&**last));
        let value = words
            .next_if(|next| after.is_empty() && specs.any(|spec| is_value(spec, split_punctuation(next).1)));
        spelled.push(match value.map(split_punctuation) {
            Some((_, value, after)) if value.parse::<f64>().is_ok() || value.starts_with('"') => {
                format!("{before}{name}={value}{after}")
            }
            Some((_, value, after)) => format!("{before}{name}={value:?}{after}"),
            None if spec.is_switch() && is_advice => format!("{before}{name}=True{after}"),
            None => format!("{before}{name}{after}"),
        });
    }
    escape_controls(&spelled.join(" ")).into()
}

/// The punctuation before a word, the word, and the punctuation after it.
fn split_punctuation(word: &str) -> (&str, &str, &str) {
    let (before, rest) = word.split_at(word.len() - word.trim_start_matches(['(', '`']).len());
    let (word, after) = rest.split_at(rest.trim_end_matches([',', ';', '.', ':', ')', '`']).len());
    (before, word, after)
}

/// Whether the word after a flag is its value, and not the rest of the sentence.
fn is_value(spec: &Spec, word: &str) -> bool {
    match spec.placeholder {
        "" => false,
        "PATH" => word.contains(['/', '.']),
        "TEXT" | "CHARACTER" => {
            word.parse::<u32>().is_ok() || word.len() > 1 && word.starts_with('"') && word.ends_with('"')
        }
        _ => (spec.parse)(word.as_ref()).is_ok(),
    }
}
