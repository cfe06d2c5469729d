//! Items and graphs.

use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::arrays::check_results;
use super::background::{run_batch, train, train_on_stream};
use super::callback::Callback;
use super::embeddings::Embeddings;
use super::options::{Keywords, parse};
use super::reports::report;
use super::words::{Objects, WithReport, watch, with_report};
use crate::base::error::Result;
use crate::base::memory::reserve;
use crate::frontends::jobs::Watcher;
use crate::frontends::jobs::sequences::{GraphJob, ItemJob};
use crate::frontends::jobs::vectors::VectorJob;
use crate::tasks::graph::{EdgeSource, Edges};
use crate::tasks::items::{Log, LogFormat, Recommender};
use crate::text::table::frame::{Frame, FrameChunk, FrameColumn};
use crate::text::table::{Schema, Table};
use crate::text::tokenizer::text::Text;

/// `w2v._events.Frame`.
#[derive(FromPyObject)]
pub struct DataFrame<'py> {
    names: Vec<String>,
    first_rows: Vec<Vec<String>>,
    read: Bound<'py, PyAny>,
    has_times: bool,
}

#[derive(FromPyObject)]
enum FrameCell {
    One(String),
    List(Vec<String>),
}

/// A column of `w2v._events.Chunk`.
#[derive(FromPyObject)]
enum ChunkColumn<'py> {
    Joined(String),
    Integers(PyReadonlyArray1<'py, i64>),
    Floats(PyReadonlyArray1<'py, f64>),
    Cells(Vec<FrameCell>),
}

impl ChunkColumn<'_> {
    fn converted(self) -> PyResult<FrameColumn> {
        let text = |cell| match cell {
            FrameCell::One(text) => Text::Plain(text),
            FrameCell::List(texts) => Text::Tokens(texts),
        };
        Ok(match self {
            Self::Joined(text) => FrameColumn::of_joined(text),
            Self::Integers(numbers) => FrameColumn::of_numbers(numbers.as_slice()?.iter().map(Some)),
            // Adding 0 turns -0 into 0.
            Self::Floats(numbers) => FrameColumn::of_numbers(
                numbers.as_slice()?.iter().map(|number| (!number.is_nan()).then_some(number + 0.0)),
            ),
            Self::Cells(cells) => FrameColumn::Cells(cells.into_iter().map(text).collect()),
        })
    }
}

impl DataFrame<'_> {
    /// Runs `work` on the table in the background, while this thread converts its rows. `work` is also told whether
    /// the columns of the roles `ids` hold integers.
    pub(super) fn run<T: Send + 'static>(
        self,
        schema: &Schema,
        ids: &[&str],
        progress: &Bound<PyAny>,
        work: impl FnOnce(Watcher, Box<Table>, bool) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let frame = Frame::open("the data frame", self.names, self.first_rows, schema)?;
        let positions = Vec::from_iter(frame.columns().iter().map(|column| column.1));
        let ids = Vec::from_iter(
            frame.columns().iter().filter(|column| ids.contains(&column.0)).map(|column| column.1),
        );
        let (chunks, integer_ids): (Bound<PyAny>, bool) = self.read.call1((positions, ids))?.extract()?;
        let mut chunks = chunks.try_iter()?;
        let converted = |chunk: PyResult<Bound<PyAny>>| -> PyResult<FrameChunk> {
            chunk?.extract::<Vec<ChunkColumn>>()?.into_iter().map(ChunkColumn::converted).collect()
        };
        train_on_stream(
            progress,
            || chunks.next().map(converted).transpose(),
            move |watcher, chunks| work(watcher, Box::new(Table::of_frame(frame, chunks)), integer_ids),
        )
    }
}

/// What `w2v._events.events_of` returns.
#[derive(FromPyObject)]
pub enum LogInput<'py> {
    Frame(DataFrame<'py>),
    Files(Vec<PathBuf>),
}

impl LogInput<'_> {
    fn paths(&self) -> &[PathBuf] {
        if let Self::Files(paths) = self { paths } else { &[] }
    }

    /// The log's columns. Rows of three cells have times, though no option names their column.
    fn schema(&self, format: &mut LogFormat) -> Schema {
        if matches!(self, Self::Frame(frame) if frame.has_times) {
            format.time_column = Some("time".into());
        }
        format.schema()
    }

    /// Runs `work` on the log in the background.
    fn run<T: Send + 'static>(
        self,
        schema: &Schema,
        progress: &Bound<PyAny>,
        work: impl FnOnce(Watcher, Log) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        match self {
            Self::Files(paths) => train(progress, move |watcher| work(watcher, Log::open(paths)?)),
            Self::Frame(frame) => frame.run(schema, &["item"], progress, |watcher, table, integer_ids| {
                work(watcher, Log::Frame(table, integer_ids))
            }),
        }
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
    log: LogInput,
    keywords: Keywords,
    objects: Objects,
    progress: &Bound<'py, PyAny>,
) -> PyResult<WithReport<'py>> {
    let mut job: ItemJob = configured(&keywords, &objects, log.paths())?;
    let schema = log.schema(&mut job.items.format);
    let callback = objects.callback();
    let py = progress.py();
    let after_epoch = callback.clone();
    let trained =
        log.run(&schema, progress, |watcher, log| watched(job, watcher, after_epoch).items.train_log(log));
    with_report(py, Callback::check(callback.as_ref(), py, trained)?)
}

/// A path, a data frame, or `w2v._graphs.Edges`.
#[derive(FromPyObject)]
pub enum GraphArgument<'py> {
    File(PathBuf),
    Frame(DataFrame<'py>),
    Arrays(EdgeArrays<'py>),
}

#[derive(FromPyObject)]
pub struct EdgeArrays<'py> {
    nodes: Vec<String>,
    /// Each edge's two places in `nodes`.
    ends: PyReadonlyArray1<'py, u32>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    integer_ids: bool,
}

/// A copy of [`EdgeArrays`] that another thread can read.
pub(super) struct CopiedEdges {
    nodes: Vec<String>,
    ends: Vec<u32>,
    weights: Option<Vec<f64>>,
}

impl EdgeArrays<'_> {
    /// The weights are copied unless the graph is said not to be `weighted`.
    pub(super) fn copy(self, weighted: Option<bool>) -> PyResult<CopiedEdges> {
        let weights = self.weights.as_ref().filter(|_| weighted != Some(false));
        let weights = weights.map(|weights| weights.as_slice()).transpose()?.map(copy_of).transpose()?;
        Ok(CopiedEdges { ends: copy_of(self.ends.as_slice()?)?, nodes: self.nodes, weights })
    }
}

impl CopiedEdges {
    pub fn add_to(self, edges: &mut Edges) -> Result<()> {
        if self.weights.is_some() {
            edges.keep_weights();
        }
        let numbers = self.nodes.iter().map(|name| edges.nodes.number(name)).collect::<Result<Vec<_>>>()?;
        self.ends.as_chunks().0.iter().enumerate().try_for_each(|(edge, ends)| {
            let weight = self.weights.as_ref().and_then(|weights| weights.get(edge));
            edges.join(ends.map(|place| numbers[place as usize]), weight.copied().unwrap_or(1.0))
        })
    }
}

#[pyfunction]
pub fn train_graph<'py>(
    graph: GraphArgument,
    keywords: Keywords,
    objects: Objects,
    progress: &Bound<'py, PyAny>,
) -> PyResult<WithReport<'py>> {
    let callback = objects.callback();
    let py = progress.py();
    let after_epoch = callback.clone();
    let trained = match graph {
        GraphArgument::File(path) => {
            let job: GraphJob = configured(&keywords, &objects, std::slice::from_ref(&path))?;
            train(progress, move |watcher| watched(job, watcher, after_epoch).graph.train(path))
        }
        GraphArgument::Frame(frame) => {
            let job: GraphJob = configured(&keywords, &objects, &[])?;
            let schema = job.graph.format.schema(job.graph.says_weighted()?)?;
            frame.run(&schema, &["source", "target"], progress, move |watcher, table, integer_ids| {
                let trainer = watched(job, watcher, after_epoch).graph;
                trainer.train_on("the graph".into(), integer_ids, |edges, run| {
                    trainer.read(EdgeSource::Table(table), &trainer.format, edges, run)
                })
            })
        }
        GraphArgument::Arrays(arrays) => {
            let job: GraphJob = configured(&keywords, &objects, &[])?;
            let integer_ids = arrays.integer_ids;
            let arrays = arrays.copy(job.graph.says_weighted()?)?;
            train(progress, move |watcher| {
                let trainer = watched(job, watcher, after_epoch).graph;
                trainer.train_on("the graph".into(), integer_ids, move |edges, _| arrays.add_to(edges))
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

/// The candidates and the sharpness, where they were given, and whether there may be repeats.
type ScoringArguments = (Option<Vec<String>>, Option<f32>, bool);

fn recommender(
    model: &crate::Embeddings,
    (candidates, sharpness, repeats): ScoringArguments,
) -> Result<Recommender<'_>> {
    let recommender =
        sharpness.into_iter().try_fold(Recommender::new(model)?.repeats(repeats), Recommender::sharpness)?;
    candidates.into_iter().try_fold(recommender, Recommender::candidates)
}

/// A basket's hits, and the places of its unknown items.
type BasketHits = (Vec<(String, f32)>, Vec<usize>);

#[pyfunction]
pub fn recommend(
    py: Python,
    model: Py<Embeddings>,
    baskets: Vec<Vec<String>>,
    k: usize,
    scoring: ScoringArguments,
) -> PyResult<Vec<BasketHits>> {
    check_results(baskets.len().saturating_mul(k.min(model.get().0.len())))?;
    // Each item costs a pass over the model, and counts as a long word.
    run_batch(
        py,
        baskets,
        |basket| 256 * basket.len(),
        move |baskets| {
            let found = recommender(&model.get().0, scoring)?.recommend_batch(baskets, k)?;
            let owned = |hit: &crate::Hit| (hit.word.to_owned(), hit.score);
            Ok(found
                .into_iter()
                .map(|found| (found.hits.iter().map(owned).collect(), found.unknown))
                .collect())
        },
    )
}

#[pyfunction]
pub fn score_items<'py>(
    model: Py<Embeddings>,
    log: LogInput,
    keywords: Keywords,
    k: usize,
    scoring: ScoringArguments,
    progress: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut format: LogFormat = parse(&keywords)?;
    let schema = log.schema(&mut format);
    let scores = log.run(&schema, progress, move |watcher, log| {
        recommender(&model.get().0, scoring)?.test_log(log, &format, k, &watcher.cancel)
    })?;
    report(progress.py(), &scores)
}
