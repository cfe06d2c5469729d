//! Matching queries to documents.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};
use w2v::Device;
use w2v::matching::{self, Pairs, RankOptions};

use crate::arrays::{self, Matrix, plain};
use crate::cli::failure::Failure;
use crate::cli::matching::train::{Args, trainer};
use crate::embeddings::Embeddings;
use crate::errors::{InputError, Result, wrong_type};
use crate::flags::{Flags, parse};
use crate::pool::in_pool;
use crate::texts::{string_of, strings_of};
use crate::watch::watch;

#[pyclass(frozen, module = "w2v._native")]
pub struct Matcher(matching::Matcher);

#[pyclass(frozen, module = "w2v._native")]
pub struct Index(matching::Index);

type Warnings = Vec<String>;

/// Those of a file, or of an iterable of rows.
fn pairs_of(source: &Bound<PyAny>, name: &str, args: &Args) -> Result<Pairs> {
    if let Ok(path) = source.extract::<PathBuf>() {
        return Ok(source.py().detach(|| args.columns.read(&path, args.reading.decoding()))?);
    }
    let (mut pairs, mut width) = (Pairs::new(), None);
    for (index, row) in source.try_iter()?.enumerate() {
        let (row, place) = (row?, || format!("{name}[{index}]"));
        let is_row = row.is_instance_of::<PyTuple>() || row.is_instance_of::<PyList>();
        let cells: Vec<Bound<PyAny>> = if is_row { row.extract()? } else { Vec::new() };
        let ([query, document] | [query, document, _]) = &cells[..] else {
            return Err(wrong_type(&place(), &row, "give (query, document) or (query, document, relevance)"));
        };
        if *width.get_or_insert(cells.len()) != cells.len() {
            let fault = "some rows have a relevance and some have none; give one in every row";
            return Err(InputError::new_err(format!("{}: {fault}", place())).into());
        }
        let (query, document) =
            (string_of(query, || place() + "[0]")?, string_of(document, || place() + "[1]")?);
        let relevance = |cell: &Bound<PyAny>| {
            cell.extract().map_err(|_| wrong_type(&(place() + "[2]"), cell, "give a number"))
        };
        match cells.get(2).map(relevance).transpose()? {
            Some(relevance) => pairs.push_judged(query, document, relevance)?,
            None => pairs.push(query, document)?,
        }
    }
    Ok(pairs)
}

#[pymethods]
impl Matcher {
    #[staticmethod]
    fn train(
        pairs: &Bound<PyAny>,
        holdout: Option<&Bound<PyAny>>,
        vectors: Option<&Embeddings>,
        flags: Flags,
        progress: &Bound<PyAny>,
    ) -> Result<Self> {
        let (args, globals) = parse::<Args>(flags)?;
        if let Device::Cuda(_) = globals.device {
            return Err(Failure::usage("the towers train on the CPU alone; use --device cpu").into());
        }
        let holdout = holdout.map(|source| pairs_of(source, "holdout", &args)).transpose()?;
        let (pairs, vectors) = (pairs_of(pairs, "pairs", &args)?, vectors.map(|model| model.0.clone()));
        let trainer = trainer(args.towers, args.learning).threads(globals.threads());
        let trainer = holdout.into_iter().fold(trainer, matching::Trainer::holdout);
        watch(progress, move |watch| {
            // Damage must not be passed on under a new checksum.
            vectors.iter().try_for_each(w2v::Embeddings::verify)?;
            let trainer = vectors.into_iter().fold(trainer, matching::Trainer::vectors);
            Ok(Self(trainer.cancel_flag(watch.stop.clone()).on_event(watch.listener("MRR")).train(&pairs)?))
        })
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf) -> Result<Self> {
        in_pool(py, || matching::Matcher::open(path)).map(Self)
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> Result<Self> {
        arrays::from_bytes(py, bytes).map(Self)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        arrays::to_bytes(py, &self.0)
    }

    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        in_pool(py, || self.0.save(path))
    }

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.0.report())
    }

    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn blend_weight(&self) -> f32 {
        self.0.blend_weight()
    }

    fn with_blend_weight(&self, weight: f32) -> Result<Self> {
        Ok(Self(self.0.clone().with_blend_weight(weight)?))
    }

    fn encode<'py>(&self, texts: &Bound<'py, PyAny>, side: &str) -> Result<(Matrix<'py>, Warnings)> {
        let (py, texts) = (texts.py(), strings_of(texts, "texts")?);
        let encoded = in_pool(py, || self.0.encode(side.parse()?, &texts))?;
        Ok((arrays::matrix(py, encoded.vectors, self.0.dim()), encoded.warnings))
    }

    fn index(&self, documents: &Bound<PyAny>) -> Result<(Index, Warnings)> {
        let (py, documents) = (documents.py(), strings_of(documents, "documents")?);
        let index = in_pool(py, || self.0.index(&documents))?;
        let warnings = index.warnings().to_vec();
        Ok((Index(index), warnings))
    }

    fn test<'py>(&self, pairs: &Bound<'py, PyAny>, flags: Flags) -> Result<Bound<'py, PyAny>> {
        let (py, pairs) = (pairs.py(), pairs_of(pairs, "pairs", &parse::<Args>(flags)?.0)?);
        Ok(plain(py, &in_pool(py, || self.0.test(&pairs))?)?)
    }
}

/// For each query, the places and scores of its best documents.
type Hits = Vec<Vec<(usize, f32)>>;

#[pymethods]
impl Index {
    fn rank(&self, queries: &Bound<PyAny>, k: usize, blend: bool, device: &str) -> Result<(Hits, Warnings)> {
        let (py, queries) = (queries.py(), strings_of(queries, "queries")?);
        let options = RankOptions::new().k(k).blend(blend).device(device.parse()?);
        let ranked = in_pool(py, || self.0.rank(&queries, &options))?;
        let pairs = |hits: &Vec<matching::Hit>| hits.iter().map(|hit| (hit.document, hit.score)).collect();
        Ok((ranked.hits.iter().map(pairs).collect(), ranked.warnings))
    }
}
