//! Items and graphs.

use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::arrays::check_results;
use super::background::{interruptible, train, train_on_stream};
use super::callback::Callback;
use super::embeddings::Embeddings;
use super::messages::report;
use super::options::{Keywords, parse};
use super::words::{Objects, WithReport, watch, with_report};
use crate::base::error::{Error, Result};
use crate::base::memory::reserve;
use crate::frontends::jobs::Watcher;
use crate::frontends::jobs::sequences::{GraphJob, ItemJob};
use crate::frontends::jobs::vectors::VectorJob;
use crate::tasks::items::{Event, Log, LogFormat, Recommender};
use crate::text::table::unread::{looks_like_weights, unread_weights};

/// `w2v._events.Events`: a log's files, or else an iterator over the cells of its rows, a few thousand at a time.
#[derive(FromPyObject)]
pub struct Events<'py> {
    paths: Vec<PathBuf>,
    chunks: Bound<'py, PyAny>,
    integer_ids: bool,
}

/// Groups, items, and perhaps times.
type Chunk = (Vec<String>, Vec<String>, Option<Vec<String>>);

impl Events<'_> {
    /// Runs `work` on the log in the background, while this thread converts its rows.
    fn run<T: Send + 'static>(
        self,
        progress: &Bound<PyAny>,
        work: impl FnOnce(Watcher, Log) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let Self { paths, integer_ids, .. } = &self;
        let mut chunks = self.chunks.try_iter()?;
        let paths = paths.clone();
        let integer_ids = *integer_ids;
        let next = || chunks.next().map(|chunk| chunk?.extract::<Chunk>()).transpose();
        train_on_stream(progress, next, move |watcher, chunks| {
            let all = &mut chunks.flat_map(|(groups, items, times)| {
                let mut times = times.into_iter().flatten();
                groups.into_iter().zip(items).map(move |(group, item)| {
                    times.next().into_iter().fold(Event::new(group, item), Event::at)
                })
            });
            work(watcher, if paths.is_empty() { Log::Events { all, integer_ids } } else { Log::open(paths)? })
        })
    }
}

/// The job of these options, whose outputs are none of the `inputs`.
fn configured<J: VectorJob>(keywords: &Keywords, objects: &Objects, inputs: &[PathBuf]) -> Result<J> {
    let job: J = objects.job(keywords)?;
    job.check_paths(inputs).map(|()| job)
}

fn watched<J: VectorJob>(mut job: J, watcher: Watcher, callback: Option<Callback>) -> J {
    watch(job.parts().0, watcher, callback);
    job
}

#[pyfunction]
pub fn train_items<'py>(
    log: Events,
    keywords: Keywords,
    objects: Objects,
    progress: &Bound<'py, PyAny>,
) -> PyResult<WithReport<'py>> {
    let job: ItemJob = configured(&keywords, &objects, &log.paths)?;
    let callback = objects.callback();
    let py = progress.py();
    let after_epoch = callback.clone();
    let trained = log.run(progress, |watcher, log| watched(job, watcher, after_epoch).items.train_log(log));
    with_report(py, Callback::check(callback.as_ref(), py, trained)?)
}

/// A path, or `w2v._graphs.Edges`.
#[derive(FromPyObject)]
pub enum Graph<'py> {
    File(PathBuf),
    Arrays {
        nodes: Vec<String>,
        /// Each edge's two places in `nodes`.
        ends: PyReadonlyArray1<'py, u32>,
        weights: Option<PyReadonlyArray1<'py, f64>>,
        /// The name and the first cells of each column of a data frame that is not read.
        unread: Vec<(String, Vec<String>)>,
        integer_ids: bool,
    },
}

#[pyfunction]
pub fn train_graph<'py>(
    graph: Graph,
    keywords: Keywords,
    objects: Objects,
    progress: &Bound<'py, PyAny>,
) -> PyResult<WithReport<'py>> {
    let callback = objects.callback();
    let py = progress.py();
    let after_epoch = callback.clone();
    let trained = match graph {
        Graph::File(path) => {
            let job: GraphJob = configured(&keywords, &objects, std::slice::from_ref(&path))?;
            train(progress, move |watcher| watched(job, watcher, after_epoch).graph.train(path))
        }
        Graph::Arrays { nodes, ends, weights, unread, integer_ids } => {
            let job: GraphJob = configured(&keywords, &objects, &[])?;
            let may_be_weighted = job.graph.says_weighted()? != Some(false);
            let has_weights = may_be_weighted && weights.is_some();
            for (name, cells) in unread.iter().filter(|_| may_be_weighted && !has_weights) {
                if looks_like_weights(name, cells.iter().map(String::as_str)) {
                    return Err(Error::input(unread_weights(&format!("{name:?}"))).into());
                }
            }
            let ends = copy_of(ends.as_slice()?)?;
            let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
            let weights = copy_of(weights.unwrap_or_default())?;
            train(progress, move |watcher| {
                let trainer = watched(job, watcher, after_epoch).graph;
                trainer.train_on("the graph".into(), integer_ids, move |edges, _| {
                    if has_weights {
                        edges.keep_weights();
                    }
                    let numbers =
                        nodes.iter().map(|name| edges.nodes.number(name)).collect::<Result<Vec<_>>>()?;
                    ends.as_chunks().0.iter().enumerate().try_for_each(|(edge, ends)| {
                        edges.join(
                            ends.map(|place| numbers[place as usize]),
                            weights.get(edge).copied().unwrap_or(1.0),
                        )
                    })
                })
            })
        }
    };
    with_report(py, Callback::check(callback.as_ref(), py, trained)?)
}

fn copy_of<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    let mut copy = reserve("a copy of the edges", 1, values.len())?;
    copy.extend_from_slice(values);
    Ok(copy)
}

/// The candidates and the sharpness, where they were given.
type Scoring = (Option<Vec<String>>, Option<f32>);

fn recommender(model: &crate::Embeddings, (candidates, sharpness): Scoring) -> Result<Recommender<'_>> {
    let recommender = sharpness.into_iter().try_fold(Recommender::new(model)?, Recommender::sharpness)?;
    candidates.into_iter().try_fold(recommender, Recommender::candidates)
}

/// A basket's hits, and the places of its unknown items.
type Found = (Vec<(String, f32)>, Vec<usize>);

#[pyfunction]
pub fn recommend(
    py: Python,
    model: Py<Embeddings>,
    baskets: Vec<Vec<String>>,
    k: usize,
    scoring: Scoring,
) -> PyResult<Vec<Found>> {
    check_results(baskets.len().saturating_mul(k.min(model.get().0.len())))?;
    interruptible(py, move || {
        let found = recommender(&model.get().0, scoring)?.recommend_batch(&baskets, k)?;
        let owned = |hit: &crate::Hit| (hit.word.to_owned(), hit.score);
        Ok(found.into_iter().map(|found| (found.hits.iter().map(owned).collect(), found.unknown)).collect())
    })
}

#[pyfunction]
pub fn score_items<'py>(
    model: Py<Embeddings>,
    log: Events,
    keywords: Keywords,
    k: usize,
    scoring: Scoring,
    progress: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let format: LogFormat = parse(&keywords)?;
    let scores = log.run(progress, move |watcher, log| {
        recommender(&model.get().0, scoring)?.test_log(log, &format, k, &watcher.cancel)
    })?;
    report(progress.py(), &scores)
}
