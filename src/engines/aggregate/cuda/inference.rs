//! The vectors of new documents, by the training kernels with all other rows frozen.
//!
//! Each document has an input row of its own. A launch runs the next aggregate of every document, so one block at a
//! time moves that row, in the CPU's order and with its draws.

use std::sync::{Mutex, PoisonError};

use super::damping::FROZEN;
use super::kernels;
use super::kernels::{DeviceAggregate, DeviceLoss, SCRATCH_ROWS, Tag, Train, Variant};
use crate::base::device::Gpu;
use crate::base::device::cuda::{Address, Buffer, CopyShape, GpuKernel, Module, Stream};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::engines::aggregate::cost::BLOCKS_PER_MULTIPROCESSOR;
use crate::engines::aggregate::{Aggregate, Job, VectorWeights, draws};

/// The most documents in a launch, and the most values that their rows and the kernel's scratch may have.
const DOCUMENTS: usize = 4096;
const VALUES: usize = 16 << 20;

/// A frozen model on a GPU. Threads take turns with it.
pub(crate) struct GpuInferrer(Mutex<GpuModel>);

struct GpuModel {
    stream: Stream,
    train: GpuKernel<Train>,
    dim: usize,
    stride: usize,
    blocks: usize,
    /// The words' rows, and from `first_document` on those of the documents.
    input: Buffer<f32>,
    first_document: usize,
    output: Buffer<f32>,
    /// [`FROZEN`] for every row of either matrix.
    capacities: Buffer<f32>,
    /// The table that subsamples words, and one that keeps all.
    keep: [Buffer<u32>; 2],
    buckets: Buffer<[u32; 2]>,
    paths: (Buffer<u64>, Buffer<u32>),
    tags: Buffer<Tag>,
    aggregates: Buffer<DeviceAggregate>,
    ids: Buffer<u32>,
    scratch: Buffer<f32>,
    ticket: Buffer<u32>,
    sums: Buffer<DeviceLoss>,
}

impl GpuInferrer {
    /// `weights` are those of `job`, with an input row for each word if a window has any.
    pub fn new(gpu: &Gpu, job: &Job, weights: &VectorWeights) -> Result<Self> {
        let VectorWeights { input, output } = weights;
        let words = job.keep.len();
        assert!(job.subwords.is_none() && job.positions.is_none() && job.group_size() == 1);
        assert!((job.window == 0 || input.rows() >= words) && output.rows() >= job.output_rows());
        let dim = output.dim();
        let stream = Stream::new(gpu)?;
        let variant = Variant::choose(dim, false);
        let stride = variant.stride(dim);
        let documents = DOCUMENTS.min(VALUES / SCRATCH_ROWS / stride).max(1);
        let blocks = documents.min(gpu.specs().multiprocessors as usize * BLOCKS_PER_MULTIPROCESSOR);
        let copy = |matrix: &Matrix, extra_rows: usize| -> Result<_> {
            let copy = Buffer::zeros(&stream, (matrix.rows() + extra_rows) * stride)?;
            let rows = CopyShape { dim, host_stride: matrix.stride(), device_stride: stride };
            copy.write_rows(&stream, rows, matrix.padded()).map(|()| copy)
        };
        let tags = (input.rows()..).take(documents).map(|row| Tag { row: row as u32, capacity: 1.0 });
        let (starts, steps) = job.paths.map_or((&[][..], &[][..]), |paths| (&paths.starts, &paths.items));
        let model = GpuModel {
            train: kernels::train(Module::load(gpu, variant.ptx)?, job),
            input: copy(input, documents)?,
            first_document: input.rows(),
            output: copy(output, 0)?,
            capacities: Buffer::from_slice(&stream, &vec![FROZEN; words.max(output.rows())])?,
            keep: [
                Buffer::from_slice(&stream, job.keep)?,
                Buffer::from_slice(&stream, &vec![u32::MAX; words])?,
            ],
            buckets: Buffer::from_slice(&stream, job.negatives.map_or(&[], |with| &with.sampler.buckets))?,
            paths: (Buffer::from_slice(&stream, starts)?, Buffer::from_slice(&stream, steps)?),
            tags: Buffer::from_slice(&stream, &Vec::from_iter(tags))?,
            aggregates: Buffer::zeros(&stream, documents)?,
            ids: Buffer::zeros(&stream, 0)?,
            scratch: Buffer::zeros(&stream, variant.width.map_or(blocks * SCRATCH_ROWS * stride, |_| 0))?,
            ticket: Buffer::zeros(&stream, 1)?,
            sums: Buffer::zeros(&stream, 1)?,
            stream,
            dim,
            stride,
            blocks,
        };
        Ok(Self(model.into()))
    }

    /// The vector of each document after the aggregates that `plan` gives it. `job` is the one that this was made for.
    pub fn vectors<A: Iterator<Item = Aggregate>>(
        &self,
        job: &Job,
        documents: &[&[u32]],
        keeps_all: bool,
        plan: impl Fn(&[u32]) -> A,
    ) -> Result<Vec<Vec<f32>>> {
        let mut model = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut vectors = Vec::new();
        for documents in documents.chunks(model.tags.len()) {
            // Cleared before use, since a call that failed has left its documents half fitted.
            let first = model.first_document * model.stride;
            model.input.clear_from(&model.stream, first)?;
            model.fit(job, documents, keeps_all, &plan)?;
            let mut rows = vec![0.0; documents.len() * model.stride];
            model.input.read_from(&model.stream, first, &mut rows)?;
            vectors.extend(rows.chunks(model.stride).map(|row| row[..model.dim].to_vec()));
        }
        Ok(vectors)
    }
}

impl GpuModel {
    fn fit<A: Iterator<Item = Aggregate>>(
        &mut self,
        job: &Job,
        documents: &[&[u32]],
        keeps_all: bool,
        plan: impl Fn(&[u32]) -> A,
    ) -> Result<()> {
        let ids = documents.concat();
        let mut end = 0;
        assert!(ids.iter().all(|&id| (id as usize) < self.keep[0].len()), "an id that is no word's");
        if ids.len() > self.ids.len() {
            self.ids = Buffer::zeros(&self.stream, 2 * ids.len())?;
        }
        self.ids.write(&self.stream, &ids)?;
        let on_device = |(first_tag, ids): (u32, &&[u32])| {
            let shift = end;
            let ceiling = ids.len() as u64;
            end += ceiling;
            plan(ids).map(move |Aggregate { span, seed, rate, score_scale, .. }| {
                let (start, end) = (span.start as u64, span.end as u64);
                DeviceAggregate {
                    start,
                    end,
                    floor: 0,
                    ceiling,
                    shift,
                    seed,
                    rate,
                    score_scale,
                    first_tag,
                    tag_count: 1,
                }
            })
        };
        let (mut plans, mut next): (Vec<_>, _) = ((0..).zip(documents).map(on_device).collect(), Vec::new());
        loop {
            next.clear();
            plans.retain_mut(|plan| plan.next().map(|aggregate| next.push(aggregate)).is_some());
            if next.is_empty() {
                return Ok(());
            }
            self.launch(job, &next, keeps_all)?;
        }
    }

    fn launch(&self, job: &Job, aggregates: &[DeviceAggregate], keeps_all: bool) -> Result<()> {
        self.aggregates.write(&self.stream, aggregates)?;
        self.ticket.clear(&self.stream)?;
        let parameters = Train {
            aggregates: self.aggregates.address(),
            aggregate_count: aggregates.len() as u32,
            ticket: self.ticket.address(),
            tags: self.tags.address(),
            ids: self.ids.address(),
            keep: self.keep[usize::from(keeps_all)].address(),
            buckets: self.buckets.address(),
            path_starts: self.paths.0.address(),
            path_steps: self.paths.1.address(),
            input: self.input.address(),
            output: self.output.address(),
            stride: self.stride as u32,
            input_capacity: self.capacities.address(),
            output_capacity: self.capacities.address(),
            per_block: 1.0,
            scratch: self.scratch.address(),
            loss_sum: self.sums.address(),
            words: self.buckets.len() as u32,
            window: job.window,
            fixed_window: job.fixed_window.into(),
            negatives: job.negatives.map_or(0, |negatives| negatives.count),
            live_sets: draws::live_sets(job),
            reuse: job.savings.reuse,
            first_node: job.first_node() as u32,
            thinned_levels: job.savings.thinned_levels,
            subword_starts: Address::NULL,
            subword_rows: Address::NULL,
            first_position: 0,
            position_period: job.savings.position_period,
        };
        // SAFETY: the tables are the job's own, and the matrices have a row for all that those and the tags name. A
        // window reads nothing outside its document, whose ids were checked. Scratch is sized for `blocks`.
        unsafe { self.train.launch(&self.stream, self.blocks.min(aggregates.len()) as u32, &parameters) }
    }
}
