//! The kernels of `ptx/layers.cu`. Each wrapper checks that its buffers are large enough for the kernel.

use bytemuck::Pod;

use crate::device::Gpu;
use crate::device::cuda::{Address, Buffer, Module, Parameters, Stream, WARP, parameters};
use crate::error::Result;
use crate::nn::activation::Activation;
use crate::nn::dropout::Dropout;

pub(super) const PTX: &str = include_str!("../../../ptx/layers.ptx");

/// The rows of a tile of the product.
const TILE_ROWS: usize = 8;

/// How many blocks sum the squares of one gradient.
pub(super) const PARTS: usize = 32;

parameters! {
    pub(super) struct Gather {
        from: Address<f32>,
        width: u32,
        starts: Address<u32>,
        picks: Address<u32>,
        shares: Address<f32>,
        to: Address<f32>,
    }

    pub(super) struct Product {
        a: Address<f32>,
        a_down: u32,
        a_across: u32,
        b: Address<f32>,
        b_down: u32,
        b_across: u32,
        rows: u32,
        depth: u32,
        columns: u32,
        bias: Address<f32>,
        to: Address<f32>,
    }

    pub(super) struct Activate {
        from: Address<f32>,
        gradient: Address<f32>,
        count: u64,
        kind: u32,
        to: Address<f32>,
    }

    pub(super) struct Mask {
        from: Address<f32>,
        count: u64,
        seed: u32,
        threshold: u32,
        factor: f32,
        to: Address<f32>,
    }

    pub(super) struct Normalise {
        logits: Address<f32>,
        width: u32,
        labels: Address<u32>,
        class_weights: Address<f32>,
        losses: Address<f32>,
        to: Address<f32>,
    }

    pub(super) struct Square {
        values: Address<f32>,
        count: u64,
        first: u32,
        parts: Address<f32>,
    }

    pub(super) struct Update {
        values: Address<f32>,
        gradient: Address<f32>,
        rows: Address<u32>,
        width: u32,
        state: Address<f32>,
        kept: u32,
        averaged_to: Address<u32>,
        parts: Address<f32>,
        part_count: u32,
        clip: f32,
        is_adam: u32,
        lr: f32,
        momentum: f32,
        square_decay: f32,
        epsilon: f32,
        l1: f32,
        l2: f32,
        decay: f32,
        number: u32,
    }
}

/// A matrix in a buffer, with the steps between its rows and between its columns.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a> {
    pub values: &'a Buffer<f32>,
    pub shape: [usize; 2],
    pub steps: [usize; 2],
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a Buffer<f32>, rows: usize, columns: usize) -> Self {
        Self { values, shape: [rows, columns], steps: [columns, 1] }
    }

    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.steps.reverse();
        self
    }

    fn is_in_bounds(self) -> bool {
        (self.shape[0] - 1) * self.steps[0] + (self.shape[1] - 1) * self.steps[1] < self.values.len()
    }
}

/// Weighted sums of rows. Sum `i` takes the `picks` and their `shares` from `starts[i]` to `starts[i + 1]`.
#[derive(Default)]
pub(super) struct Sums {
    pub starts: Vec<u32>,
    pub picks: Vec<u32>,
    pub shares: Vec<f32>,
}

/// The labels of a batch, the weight of each label, and where each example's loss goes.
pub(super) type Targets<'a> = (&'a [u32], &'a Buffer<f32>, &'a Buffer<f32>);

/// A stream, the kernels, and buffers for the lists that a launch is given.
pub(super) struct Kernels {
    pub stream: Stream,
    module: Module,
    starts: Buffer<u32>,
    picks: Buffer<u32>,
    shares: Buffer<f32>,
}

fn or_null<T: Pod>(buffer: Option<&Buffer<T>>) -> Address<T> {
    buffer.map_or(Address::NULL, Buffer::address)
}

/// Makes `buffer` hold at least `len` values. What it held may be lost.
pub(super) fn reserve<T: Pod>(buffer: &mut Buffer<T>, stream: &Stream, len: usize) -> Result<()> {
    if buffer.len() < len {
        *buffer = Buffer::zeros(stream, len + len / 4)?;
    }
    Ok(())
}

pub(super) fn upload<T: Pod>(buffer: &mut Buffer<T>, stream: &Stream, values: &[T]) -> Result<()> {
    reserve(buffer, stream, values.len())?;
    buffer.write(stream, values)
}

/// The number of blocks for an element-wise kernel.
fn blocks_for(elements: usize) -> usize {
    elements.div_ceil(4 * WARP).min(4096)
}

impl Kernels {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let (stream, module) = (Stream::new(gpu)?, Module::load(gpu, PTX)?);
        let (starts, picks) = (Buffer::zeros(&stream, 0)?, Buffer::zeros(&stream, 0)?);
        Ok(Self { starts, picks, shares: Buffer::zeros(&stream, 0)?, module, stream })
    }

    /// # Safety
    /// As for [`Kernel::launch`](crate::device::cuda::Kernel::launch).
    pub unsafe fn launch<P: Parameters>(
        &self,
        name: &'static str,
        blocks: usize,
        parameters: P,
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.module.kernel(name).launch(&self.stream, blocks as u32, &parameters) }
    }

    pub fn gather(&mut self, from: &Buffer<f32>, width: usize, sums: &Sums, to: &Buffer<f32>) -> Result<()> {
        let (count, rows) = (sums.starts.len() - 1, from.len() / width);
        assert!(sums.starts.is_sorted() && sums.starts[count] as usize == sums.picks.len());
        assert!(
            sums.picks.len() == sums.shares.len() && sums.picks.iter().all(|&pick| (pick as usize) < rows)
        );
        assert!(count * width <= to.len());
        upload(&mut self.starts, &self.stream, &sums.starts)?;
        upload(&mut self.picks, &self.stream, &sums.picks)?;
        upload(&mut self.shares, &self.stream, &sums.shares)?;
        let parameters = Gather {
            from: from.address(),
            width: width as u32,
            starts: self.starts.address(),
            picks: self.picks.address(),
            shares: self.shares.address(),
            to: to.address(),
        };
        // SAFETY: see the assertions.
        unsafe { self.launch("gather", count, parameters) }
    }

    pub fn product(&self, a: Matrix, b: Matrix, bias: Option<&Buffer<f32>>, to: &Buffer<f32>) -> Result<()> {
        let ([rows, depth], columns) = (a.shape, b.shape[1]);
        assert!(depth == b.shape[0] && a.is_in_bounds() && b.is_in_bounds() && rows * columns <= to.len());
        assert!(bias.is_none_or(|bias| columns <= bias.len()));
        let parameters = Product {
            a: a.values.address(),
            a_down: a.steps[0] as u32,
            a_across: a.steps[1] as u32,
            b: b.values.address(),
            b_down: b.steps[0] as u32,
            b_across: b.steps[1] as u32,
            rows: rows as u32,
            depth: depth as u32,
            columns: columns as u32,
            bias: or_null(bias),
            to: to.address(),
        };
        // SAFETY: see the assertions.
        unsafe { self.launch("product", rows.div_ceil(TILE_ROWS) * columns.div_ceil(WARP), parameters) }
    }

    /// The forward pass, where `from` is the input. With a `gradient`, the backward pass, where `from` is the output.
    pub fn activate(
        &self,
        activation: Activation,
        from: &Buffer<f32>,
        gradient: Option<&Buffer<f32>>,
        count: usize,
        to: &Buffer<f32>,
    ) -> Result<()> {
        assert!([from, to].into_iter().chain(gradient).all(|buffer| count <= buffer.len()));
        let kind = match activation {
            Activation::Tanh => 0,
            Activation::Sigmoid => 1,
            Activation::Relu => 2,
            Activation::LeakyRelu => 3,
        };
        let parameters = Activate {
            from: from.address(),
            gradient: or_null(gradient),
            count: count as u64,
            kind,
            to: to.address(),
        };
        // SAFETY: see the assertion.
        unsafe { self.launch("activate", blocks_for(count), parameters) }
    }

    /// With no seed, this copies.
    pub fn drop(
        &self,
        dropout: Dropout,
        seed: Option<u32>,
        from: &Buffer<f32>,
        count: usize,
        to: &Buffer<f32>,
    ) -> Result<()> {
        assert!(count <= from.len().min(to.len()));
        let Dropout { threshold, factor } = if seed.is_some() { dropout } else { Dropout::new(0.0) };
        let (from, to, seed) = (from.address(), to.address(), seed.unwrap_or(0));
        let parameters = Mask { from, count: count as u64, seed, threshold, factor, to };
        // SAFETY: see the assertion.
        unsafe { self.launch("drop", blocks_for(count), parameters) }
    }

    /// Writes probabilities, or with `targets` the losses and their mean's gradient.
    pub fn softmax(&mut self, logits: Matrix, targets: Option<Targets>, to: &Buffer<f32>) -> Result<()> {
        let [rows, width] = logits.shape;
        assert!(rows * width <= logits.values.len().min(to.len()));
        if let Some((labels, class_weights, losses)) = targets {
            assert!(labels.len() == rows && labels.iter().all(|&label| (label as usize) < width));
            assert!(width <= class_weights.len() && rows <= losses.len());
            upload(&mut self.picks, &self.stream, labels)?;
        }
        let parameters = Normalise {
            logits: logits.values.address(),
            width: width as u32,
            labels: or_null(targets.map(|_| &self.picks)),
            class_weights: or_null(targets.map(|targets| targets.1)),
            losses: or_null(targets.map(|targets| targets.2)),
            to: to.address(),
        };
        // SAFETY: see the assertions.
        unsafe { self.launch("softmax", rows, parameters) }
    }

    /// Writes [`PARTS`] sums of squares, as the `place`-th such set in `parts`.
    pub fn square(
        &self,
        values: &Buffer<f32>,
        count: usize,
        place: usize,
        parts: &Buffer<f32>,
    ) -> Result<()> {
        assert!(count <= values.len() && (place + 1) * PARTS <= parts.len());
        let (values, parts, first) = (values.address(), parts.address(), (place * PARTS) as u32);
        // SAFETY: see the assertion.
        unsafe { self.launch("square", PARTS, Square { values, count: count as u64, first, parts }) }
    }
}
