//! Keyword arguments, as the library's options.

use std::collections::BTreeMap;
use std::ffi::OsString;

use pyo3::prelude::*;

use crate::base::error::{Error, Result};
use crate::base::flags::Flag;
use crate::base::options::{Options, Spec};
use crate::frontends::jobs::General;
use crate::frontends::jobs::networks::{ClassifierJob, MatcherJob};
use crate::frontends::jobs::sequences::{GraphJob, ItemJob};
use crate::frontends::jobs::vectors::{DocumentJob, WordJob};
use crate::models::OpenOptions;
use crate::tasks::classify::Filter;
use crate::text::DocumentFormat;

/// The options that were given, by name, each with its value as text.
pub type Keywords = BTreeMap<String, OsString>;

pub fn parse<T: Options>(keywords: &Keywords) -> Result<T> {
    let mut options = T::default();
    for (name, value) in keywords {
        options.set(name, value).map_err(|cause| Error::setting(format!("{}: {cause}", Flag(name))))?;
    }
    Ok(options)
}

pub fn general(keywords: &Keywords) -> Result<General> {
    parse(keywords).and_then(|general: General| general.check_ranges().map(|()| general))
}

/// The options of a job, each with whether it takes a value.
#[pyfunction]
pub fn options_of(job: &str) -> PyResult<BTreeMap<&'static str, bool>> {
    let takes_value = |spec: &Spec| (spec.name, !spec.is_switch());
    let specs = match job {
        "train" => WordJob::specs(),
        "docs train" => DocumentJob::specs(),
        "docs infer" => DocumentFormat::specs(),
        "items train" => ItemJob::specs(),
        "items test" => crate::tasks::items::LogFormat::specs(),
        "graph train" => GraphJob::specs(),
        "classify train" => ClassifierJob::specs(),
        // Predicting has no threads or device of its own: it takes all cores, and the classifier's device.
        "classify filter" => return Ok(Filter::specs().iter().map(takes_value).collect()),
        "match train" => MatcherJob::specs(),
        "load" => OpenOptions::specs(),
        _ => return Err(Error::setting(format!("there is no job {job:?}")).into()),
    };
    Ok(specs.iter().chain(&General::specs()).map(takes_value).collect())
}
