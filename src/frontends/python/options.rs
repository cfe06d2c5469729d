//! Keyword arguments, as the library's options.

use std::collections::BTreeMap;
use std::ffi::OsString;

use pyo3::prelude::*;

use crate::base::error::{Error, Result};
use crate::base::flags::{Flag, IN_MESSAGES};
use crate::base::options::{Options, Spec, ValueKind};
use crate::frontends::jobs::General;
use crate::frontends::jobs::networks::{ClassifierJob, MatcherJob};
use crate::frontends::jobs::sequences::{GraphJob, ItemJob};
use crate::frontends::jobs::vectors::{DocumentJob, WordJob};
use crate::models::OpenOptions;
use crate::tasks::classify::Filter;
use crate::text::DocumentFormat;

/// The options that were given, by name, each with its value as text.
pub type Keywords = BTreeMap<String, OsString>;

/// The options of `T` among the keywords. A keyword that is neither one of them nor a general option is an error.
pub fn parse<T: Options>(keywords: &Keywords) -> Result<T> {
    options_from(keywords.iter().filter(|(name, _)| !General::has(name)))
}

pub fn general(keywords: &Keywords) -> Result<General> {
    let general: General = options_from(keywords.iter().filter(|(name, _)| General::has(name)))?;
    general.check_ranges().map(|()| general)
}

fn options_from<'a, T: Options>(keywords: impl Iterator<Item = (&'a String, &'a OsString)>) -> Result<T> {
    let mut options = T::default();
    for (name, value) in keywords {
        options.set(name, value).map_err(|cause| Error::setting(format!("{}: {cause}", Flag(name))))?;
    }
    Ok(options)
}

/// The type of an option's keyword, as Python's annotations write it.
fn python_type(spec: &Spec) -> String {
    match spec.kind {
        ValueKind::Switch => "bool".into(),
        ValueKind::YesOrNo => "bool | None".into(),
        ValueKind::Integer => "int".into(),
        ValueKind::Number => "float".into(),
        ValueKind::Text => "str".into(),
        ValueKind::Path => "Path".into(),
        ValueKind::Integers => "Sequence[int]".into(),
        ValueKind::Lengths => "tuple[int, int] | str | bool".into(),
        ValueKind::Size => "int | str".into(),
        ValueKind::OneOf(names) => format!("Literal{names:?}"),
    }
}

/// The keywords that a message may name.
#[pyfunction]
pub fn keywords_in_messages() -> Vec<String> {
    IN_MESSAGES.iter().map(Flag::to_string).collect()
}

/// The options of a job, each with its type.
#[pyfunction]
pub fn options_of(job: &str) -> PyResult<BTreeMap<&'static str, String>> {
    let typed = |spec: &Spec| (spec.name, python_type(spec));
    let specs = match job {
        "train" => WordJob::specs(),
        "docs train" => DocumentJob::specs(),
        "docs infer" => DocumentFormat::specs(),
        "items train" => ItemJob::specs(),
        "items test" => crate::tasks::items::LogFormat::specs(),
        "graph predict" => crate::tasks::graph::LinkOptions::specs(),
        "graph train" => GraphJob::specs(),
        "classify train" => ClassifierJob::specs(),
        // Predicting has no threads or device of its own: it takes all cores, and the classifier's device.
        "classify filter" => return Ok(Filter::specs().iter().map(typed).collect()),
        "match train" => MatcherJob::specs(),
        "load" => OpenOptions::specs(),
        _ => return Err(Error::setting(format!("there is no job {job:?}")).into()),
    };
    Ok(specs.iter().chain(&General::specs()).map(typed).collect())
}
