//! Messages in Python's spelling: `min_count` for `--min-count`, and `device="cpu"` for `--device cpu`.

use std::sync::LazyLock;

use pyo3::prelude::*;

use crate::frontend::General;
use crate::frontend::networks::{ClassifierJob, MatcherJob};
use crate::frontend::vectors::{DocumentJob, WordJob};
use crate::model::Format;
use crate::options::{Options, Spec};
use crate::search::Method;

/// Every option that a message can name. A name may come several times, with different types.
static SPECS: LazyLock<Vec<Spec>> = LazyLock::new(|| {
    let arguments = vec![
        Spec::new::<Format>("format", "", "", None),
        Spec::new::<Method>("method", "", "", None),
        Spec::new::<usize>("top_words", "", "", None),
        Spec::new::<bool>("replace_spaces", "", "", None),
        Spec::new::<bool>("output_vectors", "", "", None),
    ];
    let jobs = [
        General::specs(),
        WordJob::specs(),
        DocumentJob::specs(),
        ClassifierJob::specs(),
        MatcherJob::specs(),
    ];
    jobs.into_iter().flatten().chain(arguments).collect()
});

/// Respells the flags in `message`. What stands in quotes is the user's text or a command, and is left alone.
#[pyfunction]
pub fn respell(message: &str) -> String {
    let (mut spelled, mut words, mut is_quoted) =
        (Vec::<String>::new(), message.split(' ').peekable(), false);
    while let Some(word) = words.next() {
        let (flag, after) = split_punctuation(word);
        let name = flag.strip_prefix("--").filter(|_| !is_quoted).unwrap_or_default().replace('-', "_");
        let mut specs = SPECS.iter().filter(|spec| spec.name == name).peekable();
        let Some(spec) = specs.peek().copied() else {
            is_quoted ^= word.replace("\\\\", "").replace("\\\"", "").matches(['"', '`']).count() % 2 == 1;
            spelled.push(word.into());
            continue;
        };
        let name = if name == "from" { "format" } else { &name };
        let is_advice =
            spelled.last().is_some_and(|before| ["add", "give", "pass", "use", "with"].contains(&&**before));
        let value = words
            .next_if(|next| after.is_empty() && specs.any(|spec| is_value(spec, split_punctuation(next).0)));
        spelled.push(match value.map(split_punctuation) {
            Some((value, after)) if value.parse::<f64>().is_ok() || value.starts_with('"') => {
                format!("{name}={value}{after}")
            }
            Some((value, after)) => format!("{name}={value:?}{after}"),
            None if spec.is_switch() && is_advice => format!("{name}=True{after}"),
            None => format!("{name}{after}"),
        });
    }
    spelled.join(" ")
}

fn split_punctuation(word: &str) -> (&str, &str) {
    word.split_at(word.trim_end_matches([',', ';', '.', ':', ')']).len())
}

/// Whether the word after a flag is its value, and not the rest of the sentence.
fn is_value(spec: &Spec, word: &str) -> bool {
    match spec.placeholder {
        "" | "PATH" => false,
        "TEXT" => {
            word.parse::<u32>().is_ok() || word.len() > 1 && word.starts_with('"') && word.ends_with('"')
        }
        _ => (spec.parse)(word.as_ref()).is_ok(),
    }
}
