//! One of a model's matrices, as floats or as codes.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use crate::base::array::{Array, Floats};
use crate::base::error::Result;
use crate::base::memory::{check_memory, grow, reserve, zeros};
use crate::base::threads;
use crate::engines::search::codes::{Codes, Precision, Values};
use crate::engines::search::{self, Request, Rows};
use crate::models::storage::container::{Container, Tensor};

/// How many rows are encoded or decoded as one piece of work.
const BLOCK: usize = 256;

/// A clone shares its memory.
#[derive(Clone)]
pub(crate) enum StoredRows {
    Floats(Floats),
    Codes(Arc<CodedRows>),
}

pub(crate) struct CodedRows {
    precision: Precision,
    dim: usize,
    bytes: Array<u8>,
    scales: Floats,
    /// All rows, decoded once a caller has asked to borrow them all.
    whole: OnceLock<Vec<f32>>,
    /// The blocks of rows that a caller has asked to borrow a row from.
    blocks: OnceLock<Vec<OnceLock<Vec<f32>>>>,
}

impl From<Floats> for StoredRows {
    fn from(values: Floats) -> Self {
        Self::Floats(values)
    }
}

impl From<Vec<f32>> for StoredRows {
    fn from(values: Vec<f32>) -> Self {
        Self::Floats(values.into())
    }
}

impl StoredRows {
    fn coded(precision: Precision, dim: usize, bytes: Array<u8>, scales: Floats) -> Self {
        let (whole, blocks) = Default::default();
        Self::Codes(Arc::new(CodedRows { precision, dim, bytes, scales, whole, blocks }))
    }

    /// Makes `rows` rows on all threads. `fill` writes each, and with a precision it is then encoded.
    pub fn compute(
        precision: Option<Precision>,
        rows: usize,
        dim: usize,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Result<Self> {
        Self::compute_blocks(precision, rows, dim, |first, values| {
            (first..).zip(values.chunks_mut(dim)).for_each(|(row, values)| fill(row, values));
        })
    }

    /// As [`compute`](Self::compute), but `fill` gets a block of rows of zeros, with the number of its first.
    pub fn compute_blocks(
        precision: Option<Precision>,
        rows: usize,
        dim: usize,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Result<Self> {
        let Some(precision) = precision else {
            let mut values = zeros("the vectors", rows, dim)?;
            threads::map(values.chunks_mut(BLOCK * dim).enumerate(), |(block, values)| {
                fill(block * BLOCK, values)
            });
            return Ok(values.into());
        };
        let width = precision.bytes(dim);
        let mut bytes = reserve("the compressed vectors", rows, width)?;
        bytes.resize(rows * width, 0);
        let mut scales = vec![0.0; rows];
        let blocks = bytes.chunks_mut(BLOCK * width).zip(scales.chunks_mut(BLOCK)).enumerate();
        threads::map(blocks, |(block, (bytes, scales))| {
            let mut values = vec![0.0; scales.len() * dim];
            fill(block * BLOCK, &mut values);
            for ((values, codes), scale) in values.chunks(dim).zip(bytes.chunks_mut(width)).zip(scales) {
                *scale = precision.encode(values, codes);
            }
        });
        Ok(Self::coded(precision, dim, bytes.into(), scales.into()))
    }

    /// Some of the rows, at a precision or as floats.
    pub fn select(&self, rows: &[usize], precision: Option<Precision>, dim: usize) -> Result<Self> {
        if precision == self.precision() && rows.iter().copied().eq(0..rows.len()) {
            return Ok(self.first(rows.len(), dim));
        }
        Self::compute(precision, rows.len(), dim, |row, values| self.copy_row(rows[row], values))
    }

    /// The precision of compressed rows, or `None` for floats.
    pub fn precision(&self) -> Option<Precision> {
        if let Self::Codes(rows) = self { Some(rows.precision) } else { None }
    }

    pub fn values(&self) -> Values<'_> {
        match self {
            Self::Floats(values) => Values::Floats(values),
            Self::Codes(rows) => Values::Codes(rows.codes()),
        }
    }

    /// Every query's score for every place of the request's scope, one query after the other.
    pub fn all_scores(&self, norms: &[f32], dim: usize, request: Request) -> Result<Vec<f32>> {
        match self.values() {
            Values::Floats(values) => search::all_scores(Rows { values, norms, dim }, request),
            Values::Codes(codes) => codes.all_scores(norms, request),
        }
    }

    /// The number of values in all rows together.
    pub fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Codes(rows) => rows.scales.len() * rows.dim,
        }
    }

    /// A row of `dim` values, which is borrowed unless it has to be decoded.
    pub fn row(&self, row: usize, dim: usize) -> Cow<'_, [f32]> {
        match self {
            Self::Floats(values) => values[row * dim..][..dim].into(),
            Self::Codes(rows) => rows.decode(row, 1).into(),
        }
    }

    /// Up to `count` rows from `first` on, which are borrowed unless they have to be decoded.
    pub fn block(&self, first: usize, count: usize, dim: usize) -> Cow<'_, [f32]> {
        match self {
            Self::Floats(values) => values[first * dim..values.len().min((first + count) * dim)].into(),
            Self::Codes(rows) => rows.decode(first, count).into(),
        }
    }

    pub fn copy_row(&self, row: usize, to: &mut [f32]) {
        match self {
            Self::Floats(values) => to.copy_from_slice(&values[row * to.len()..][..to.len()]),
            Self::Codes(rows) => rows.codes().decode(row, to),
        }
    }

    /// For public methods that lend a row. A decoded row stays in memory, with its block.
    pub fn lend_row(&self, row: usize, dim: usize) -> &[f32] {
        match self {
            Self::Floats(values) => &values[row * dim..][..dim],
            Self::Codes(rows) => {
                let blocks =
                    rows.blocks.get_or_init(|| vec![OnceLock::new(); rows.scales.len().div_ceil(BLOCK)]);
                let block = blocks[row / BLOCK].get_or_init(|| rows.decode(row - row % BLOCK, BLOCK));
                &block[row % BLOCK * dim..][..dim]
            }
        }
    }

    /// For methods that lend the whole matrix. Decoded rows stay in memory.
    pub fn lend_all(&self) -> &[f32] {
        match self {
            Self::Floats(values) => values,
            Self::Codes(rows) => rows.whole.get_or_init(|| rows.decode(0, usize::MAX)),
        }
    }

    /// The rows as floats that the caller owns.
    pub fn to_floats(&self) -> Result<Floats> {
        match self {
            Self::Floats(values) => Ok(values.clone()),
            Self::Codes(rows) => {
                check_memory("decoding the compressed vectors", 4 * self.len() as u128)?;
                Ok(rows.decode(0, usize::MAX).into())
            }
        }
    }

    pub fn first(&self, count: usize, dim: usize) -> Self {
        match self {
            Self::Floats(values) => Self::Floats(values.slice(0..count * dim)),
            Self::Codes(rows) => {
                let bytes = rows.bytes.slice(0..count * rows.precision.bytes(dim));
                Self::coded(rows.precision, dim, bytes, rows.scales.slice(0..count))
            }
        }
    }

    /// Whether the file has a matrix of this name, as floats or as codes.
    pub fn is_in(file: &Container, name: &str) -> bool {
        file.has(name) || file.has(&format!("{name}_scales"))
    }

    pub fn read(file: &Container, name: &str, rows: usize, dim: usize) -> Result<Self> {
        let mut names =
            Precision::ALL.into_iter().map(|precision| (precision, format!("{name}_{precision}")));
        let Some((precision, codes)) = names.find(|(_, codes)| file.has(codes)) else {
            return file.floats(name, &[rows, dim]).map(Self::Floats);
        };
        if file.shape(&codes)? != [rows, precision.bytes(dim)] {
            return Err(file.misshapen(&codes));
        }
        Ok(Self::coded(precision, dim, file.array(&codes)?, file.floats(&format!("{name}_scales"), &[rows])?))
    }

    pub fn tensors(&self, name: &str, dim: usize) -> Vec<Tensor<'_>> {
        match self {
            Self::Floats(values) => vec![Tensor::matrix(name, values, dim)],
            Self::Codes(rows) => vec![
                Tensor::list(&format!("{name}_{}", rows.precision), &rows.bytes)
                    .in_rows_of(rows.precision.bytes(dim)),
                Tensor::list(&format!("{name}_scales"), &rows.scales),
            ],
        }
    }
}

impl CodedRows {
    fn codes(&self) -> Codes<'_> {
        Codes { precision: self.precision, bytes: &self.bytes, scales: &self.scales, dim: self.dim }
    }

    /// Up to `count` rows.
    fn decode(&self, first: usize, count: usize) -> Vec<f32> {
        let codes = self.codes();
        let mut values = vec![0.0; count.min(codes.scales.len() - first) * self.dim];
        (first..).zip(values.chunks_exact_mut(self.dim)).for_each(|(row, values)| codes.decode(row, values));
        values
    }
}

/// Gathers rows as a file is read. With a precision, it encodes each row at once, so the floats are never all in memory.
pub(crate) struct RowsBuilder {
    precision: Option<Precision>,
    dim: usize,
    /// The rows, or their scales.
    floats: Vec<f32>,
    bytes: Vec<u8>,
}

impl RowsBuilder {
    pub fn new(precision: Option<Precision>, dim: usize) -> Self {
        Self { precision, dim, floats: Vec::new(), bytes: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.floats.len() / if self.precision.is_some() { 1 } else { self.dim }
    }

    /// Makes room for more rows of the file `name`.
    pub fn reserve(&mut self, name: &str, rows: usize) -> Result<()> {
        let Some(precision) = self.precision else { return grow(name, &mut self.floats, rows * self.dim) };
        grow(name, &mut self.floats, rows)?;
        grow(name, &mut self.bytes, rows * precision.bytes(self.dim))
    }

    pub fn push(&mut self, name: &str, row: &[f32]) -> Result<()> {
        self.reserve(name, 1)?;
        match self.precision {
            None => self.floats.extend(row),
            Some(precision) => {
                let start = self.bytes.len();
                self.bytes.resize(start + precision.bytes(self.dim), 0);
                self.floats.push(precision.encode(row, &mut self.bytes[start..]));
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> StoredRows {
        self.floats.shrink_to_fit();
        self.bytes.shrink_to_fit();
        match self.precision {
            None => self.floats.into(),
            Some(precision) => StoredRows::coded(precision, self.dim, self.bytes.into(), self.floats.into()),
        }
    }
}
