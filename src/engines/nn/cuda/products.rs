//! Matrix products, and sums of rows.

use super::kernels;
use super::kernels::{IntoArgument, narrow_strips};
use crate::base::device::{GpuArray, Queue};
use crate::engines::algebra::product::{Factor, WRONG_WIDTH};
use crate::engines::nn::batch::Batch;
use crate::engines::nn::ops::ProductOps;
use crate::engines::nn::parameter::Parameter;

/// The rows and columns of a block's tile, in each of the two kernels.
const SMALL_TILE: [usize; 2] = [16, 32];
const LARGE_TILE: [usize; 2] = [32, 64];

/// A multiprocessor has this many schedulers, and so needs as many blocks to be busy.
const SCHEDULERS: usize = 4;

/// A deep product with few tiles is cut along its depth, to get about this many blocks, each at least this deep. The
/// cuts follow from its shape alone, so that they are the same on any card.
const WANTED_BLOCKS: usize = 1024;
const LEAST_DEPTH: usize = 128;

/// The most rows that one block sums.
const SUMMED_ROWS: usize = 128;

/// Which factor is stored transposed.
#[derive(Clone, Copy)]
pub(super) enum Transposed {
    Neither,
    First,
    Second,
}

/// Where a matrix lies for each head of each sequence.
#[derive(Clone, Copy)]
pub(super) struct Matrices<'a> {
    pub array: &'a GpuArray,
    /// The place of the first one's first value.
    pub first: usize,
    /// The steps between rows, and between heads.
    pub stride: usize,
    pub head: usize,
}

/// One of the three sizes of a product.
#[derive(Clone, Copy)]
pub(super) struct Extent<'a> {
    /// Each sequence's rows, if they differ.
    pub starts: Option<&'a GpuArray>,
    pub most: usize,
}

impl<'a> Extent<'a> {
    pub fn fixed(size: usize) -> Self {
        Self { starts: None, most: size }
    }

    /// The length of each sequence.
    pub fn lengths(batch: &'a Batch) -> Self {
        Self { starts: Some(batch.starts()), most: batch.longest() }
    }
}

/// A product for each head of each sequence, in one launch.
pub(super) struct HeadProducts<'a> {
    /// The two factors, and the result.
    matrices: [Matrices<'a>; 3],
    /// The rows, the depth and the columns.
    extents: [Extent<'a>; 3],
    transposed: Transposed,
    sequences: usize,
    heads: usize,
    /// Unless it is 0, the heads are the parts of one product of this depth.
    all_depth: usize,
    bias: Option<&'a Parameter>,
    adds: bool,
}

impl<'a> HeadProducts<'a> {
    pub fn new(
        matrices: [Matrices<'a>; 3],
        extents: [Extent<'a>; 3],
        transposed: Transposed,
        [sequences, heads]: [usize; 2],
    ) -> Self {
        Self { matrices, extents, transposed, sequences, heads, all_depth: 0, bias: None, adds: false }
    }

    /// # Safety
    /// Every matrix lies inside its array, and a bias has a value for each column.
    pub unsafe fn launch(self, queue: &Queue) {
        let Self { matrices: [a, b, to], extents: [rows, depth, columns], .. } = self;
        assert!(a.stride.max(b.stride) < 1 << 26, "a tile's values are counted in 32 bits");
        let blocks = |tile| self.sequences * self.heads * tiles([rows.most, columns.most], tile);
        let is_large = rows.most > SMALL_TILE[0]
            && columns.most > SMALL_TILE[1]
            && blocks(LARGE_TILE) >= SCHEDULERS * queue.multiprocessors();
        let (name, tile) =
            if is_large { ("large_product", LARGE_TILE) } else { ("small_product", SMALL_TILE) };
        let parameters = kernels::Product {
            a: a.array.at(a.first),
            a_stride: a.stride.value(),
            a_head: a.head.value(),
            b: b.array.at(b.first),
            b_stride: b.stride.value(),
            b_head: b.head.value(),
            to: to.array.at(to.first),
            to_stride: to.stride.value(),
            to_head: to.head.value(),
            row_starts: rows.starts.value(),
            rows: rows.most.value(),
            depth_starts: depth.starts.value(),
            depth: depth.most.value(),
            column_starts: columns.starts.value(),
            columns: columns.most.value(),
            heads: self.heads.value(),
            all_depth: self.all_depth.value(),
            form: self.transposed as u32,
            bias: self.bias.value(),
            adds: self.adds.value(),
        };
        // SAFETY: the caller's promise. There is a block for each tile.
        unsafe { queue.launch(name, blocks(tile), &parameters) }
    }
}

fn tiles([rows, columns]: [usize; 2], tile: [usize; 2]) -> usize {
    rows.div_ceil(tile[0]) * columns.div_ceil(tile[1])
}

/// The parts of `factor`, of which each starts `depth` further along the axis `along`.
fn parts_of(factor: Factor<'_>, along: usize, depth: usize) -> Matrices<'_> {
    let array = factor.array.expect("both factors are on one device");
    let stride = factor.shape[usize::from(!factor.is_transposed)];
    let is_down = (along == 0) != factor.is_transposed;
    Matrices { array, first: 0, stride, head: if is_down { depth * stride } else { depth } }
}

/// Writes `a` × `b` + `bias` to `to`, or `adds` it.
fn multiply(queue: &Queue, a: Factor, b: Factor, bias: Option<&Parameter>, to: &GpuArray, adds: bool) {
    let [rows, depth] = a.shape;
    let columns = b.shape[1];
    assert!(depth == b.shape[0] && bias.is_none_or(|bias| bias.width() == columns), "{WRONG_WIDTH}");
    assert_eq!(to.len(), rows * columns, "a layer was given the wrong number of rows");
    let transposed = match (a.is_transposed, b.is_transposed) {
        (false, false) => Transposed::Neither,
        (true, false) => Transposed::First,
        (false, true) => Transposed::Second,
        (true, true) => unreachable!("at most one factor is transposed"),
    };
    // Forward passes are never cut, so that a row has the same bits in any batch.
    let is_forward = b.is_transposed || bias.is_some();
    let wanted =
        if is_forward { 1 } else { WANTED_BLOCKS.div_ceil(tiles([rows, columns], LARGE_TILE).max(1)) };
    let each = depth.div_ceil(wanted).max(LEAST_DEPTH).next_multiple_of(16);
    let count = depth.div_ceil(each).max(1);
    let parts = (count > 1).then(|| queue.array(count * to.len()));
    let result = Matrices { array: parts.as_ref().unwrap_or(to), first: 0, stride: columns, head: to.len() };
    let extents = [rows, each, columns].map(Extent::fixed);
    let product = HeadProducts::new(
        [parts_of(a, 1, each), parts_of(b, 0, each), result],
        extents,
        transposed,
        [1, count],
    );
    let product = match parts {
        Some(_) => HeadProducts { all_depth: depth, ..product },
        None => HeadProducts { extents: [rows, depth, columns].map(Extent::fixed), bias, adds, ..product },
    };
    // SAFETY: a factor's array has its shape, and the others were checked or made above.
    unsafe { product.launch(queue) };
    if let Some(parts) = &parts {
        sum_rows(parts, None, to, adds);
    }
}

/// Writes to `to`, or `adds`, the sum of the rows of `from`, which are as wide as `to`. Each value is first multiplied
/// by the matching value of `factors`.
pub(super) fn sum_rows(from: &GpuArray, factors: Option<&GpuArray>, to: &GpuArray, adds: bool) {
    let queue = from.queue();
    let width = to.len();
    assert!(from.len().is_multiple_of(width) && factors.is_none_or(|factors| factors.len() == from.len()));
    let rows = from.len() / width.max(1);
    let count = rows.div_ceil(SUMMED_ROWS).max(1);
    let parts = (count > 1).then(|| queue.array(count * width));
    let blocks = narrow_strips(count, width);
    let result = parts.as_ref().unwrap_or(to);
    // SAFETY: the result has a row for each part.
    unsafe {
        kernels::sum_rows(queue, blocks, from, factors, rows, SUMMED_ROWS, width, adds && count == 1, result)
    };
    if let Some(parts) = &parts {
        sum_rows(parts, None, to, adds);
    }
}

impl ProductOps for Queue {
    fn product(&self, a: Factor, b: Factor, bias: Option<&Parameter>, like: &Batch) -> Batch {
        let output = like.unwritten_like(b.shape[1]);
        multiply(self, a, b, bias, output.gpu_values(), false);
        output
    }

    fn add_product(&self, a: Factor, b: Factor, to: &mut Parameter) {
        multiply(self, a, b, None, &to.gpu_gradient(), true);
    }

    fn add_rows(&self, rows: &Batch, to: &mut Parameter) {
        sum_rows(rows.gpu_values(), None, &to.gpu_gradient(), true);
    }
}
