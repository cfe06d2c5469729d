//! The model on the device, and the launches that train it.

use bytemuck::Zeroable;

use super::damping::{self, Rooms};
use super::feed::{Feed, Launch};
use super::kernels::{self, Average, Sums, Train};
use super::plan::Plan;
use crate::aggregate::{Aggregate, Engine, Job, Tally, Weights, draws};
use crate::device::Gpu;
use crate::device::cuda::{Buffer, Kernel, Module, Rows, Stream, WARP};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::vocab::lists::Lists;

pub(super) struct Cuda<'a> {
    model: Model<'a>,
    feed: Feed,
    host: Weights,
    /// Whether the device has trained since `host` was read from it.
    host_is_stale: bool,
    /// Whether `host` has changed since it was written to the device.
    device_is_stale: bool,
}

/// All that stays on the device from launch to launch.
struct Model<'a> {
    job: Job<'a>,
    plan: Plan,
    stream: Stream,
    train: Kernel<Train>,
    average: Kernel<Average>,
    input: Buffer<f32>,
    /// The matrix, then the further copies of the tree's top.
    output: Buffer<f32>,
    input_room: Buffer<f32>,
    output_room: Buffer<f32>,
    keep: Buffer<u32>,
    buckets: Buffer<[u32; 2]>,
    paths: (Buffer<u64>, Buffer<u32>),
    pieces: (Buffer<u64>, Buffer<u32>),
    scratch: Buffer<f32>,
    ticket: Buffer<u32>,
    sums: Buffer<Sums>,
}

impl<'a> Cuda<'a> {
    pub fn new(gpu: &Gpu, mut plan: Plan, job: Job<'a>, host: Weights) -> Result<Self> {
        let (words, input_rows) = (job.counts.len(), host.input.rows());
        assert!(job.keep.len() == words && host.output.rows() >= job.output_rows());
        assert!(job.tags.iter().all(|&row| (row as usize) < input_rows));

        let module = Module::load(gpu, plan.variant.ptx)?;
        let train = kernels::train(module, job.cbow);
        // Damping counts on every block of a launch running at once.
        plan.blocks = plan.blocks.min(gpu.multiprocessors() * train.blocks_per_multiprocessor()?.max(1));

        let stream = Stream::new(gpu)?;
        let lists = |lists: Option<&Lists>| -> Result<_> {
            let (starts, items) = lists.map_or((&[][..], &[][..]), |lists| (&lists.starts, &lists.items));
            Ok((Buffer::from_slice(&stream, starts)?, Buffer::from_slice(&stream, items)?))
        };
        let rooms = Rooms::new(&job, input_rows, plan.variant.ring);
        let model = Model {
            input: Buffer::zeros(&stream, input_rows * plan.stride)?,
            output: Buffer::zeros(&stream, (job.output_rows() + plan.copied_rows()) * plan.stride)?,
            input_room: Buffer::from_slice(&stream, &rooms.input)?,
            output_room: Buffer::from_slice(&stream, &rooms.output)?,
            keep: Buffer::from_slice(&stream, job.keep)?,
            buckets: Buffer::from_slice(&stream, job.negatives.map_or(&[], |with| &with.sampler.buckets))?,
            paths: lists(job.paths)?,
            pieces: lists(job.pieces)?,
            scratch: Buffer::zeros(&stream, plan.scratch_rows() * plan.stride)?,
            ticket: Buffer::zeros(&stream, 1)?,
            sums: Buffer::zeros(&stream, 1)?,
            average: kernels::average(module),
            job,
            plan,
            stream,
            train,
        };
        model.write(&host)?;
        Ok(Self {
            feed: Feed::new(gpu, &job, &plan)?,
            model,
            host,
            host_is_stale: false,
            device_is_stale: false,
        })
    }
}

fn shape(matrix: &Matrix, plan: &Plan) -> Rows {
    Rows { dim: matrix.dim(), host_stride: matrix.stride(), device_stride: plan.stride }
}

impl Model<'_> {
    fn write(&self, Weights { input, output }: &Weights) -> Result<()> {
        let Self { job, plan, stream, .. } = self;
        self.input.write_rows(stream, shape(input, plan), input.padded())?;
        self.output.write_rows(
            stream,
            shape(output, plan),
            &output.padded()[..job.output_rows() * output.stride()],
        )?;
        // The mean of the first copy alone fills the others.
        self.average(1)
    }

    /// Queues the training of one launch.
    fn train(&self, launch: &Launch) -> Result<()> {
        let Self { job, plan, stream, .. } = self;
        let blocks = plan.blocks.min(launch.len as u32);
        let copies = plan.copies_for(blocks);
        let parameters = Train {
            aggregates: launch.aggregates.address(),
            aggregate_count: launch.len as u32,
            ticket: self.ticket.address(),
            tags: launch.tags.address(),
            ids: launch.ids.address(),
            keep: self.keep.address(),
            window: job.window,
            fixed_window: job.fixed_window.into(),
            buckets: self.buckets.address(),
            words: self.buckets.len() as u32,
            negatives: job.negatives.map_or(0, |negatives| negatives.count),
            live_sets: draws::live_sets(job),
            reuse: job.negatives.map_or(1, |negatives| negatives.reuse),
            path_starts: self.paths.0.address(),
            path_steps: self.paths.1.address(),
            first_node: job.first_node() as u32,
            piece_starts: self.pieces.0.address(),
            piece_rows: self.pieces.1.address(),
            input: self.input.address(),
            output: self.output.address(),
            stride: plan.stride as u32,
            input_room: self.input_room.address(),
            output_room: self.output_room.address(),
            per_block: damping::per_block(if plan.tuning.damping { blocks } else { 1 }),
            hot_nodes: plan.hot_nodes,
            copies,
            first_copy: job.output_rows() as u32,
            scratch: self.scratch.address(),
            tally: self.sums.address(),
        };
        self.ticket.clear(stream)?;
        // SAFETY: the tables are the job's own, and the matrices have a row for all that those name, at the
        // module's stride. The feed put each aggregate's ids and tags where it says. Scratch and copies are
        // sized for `plan.blocks`. Every id is a word's or a break, which is the job's invariant.
        unsafe { self.train.launch(stream, blocks, &parameters)? };
        launch.done.record(stream)?;
        self.average(copies)
    }

    /// Queues the setting of every copy of the tree's top to the mean of the first `used`.
    fn average(&self, used: u32) -> Result<()> {
        let Self { job, plan, .. } = self;
        if plan.copies == 1 {
            return Ok(());
        }
        let length = plan.hot_nodes * plan.stride as u32;
        let parameters = Average {
            output: self.output.address(),
            original: (job.first_node() * plan.stride) as u64,
            others: (job.output_rows() * plan.stride) as u64,
            length,
            used,
            copies: plan.copies,
        };
        // SAFETY: the tree has `hot_nodes` nodes at least, and `output` ends with the plan's copies of them.
        unsafe { self.average.launch(&self.stream, length.div_ceil(WARP as u32), &parameters) }
    }
}

impl Engine for Cuda<'_> {
    fn batch_size(&self) -> usize {
        self.model.plan.batch_size(&self.model.job)
    }

    fn run(&mut self, mut batch: &[Aggregate]) -> Result<Tally> {
        let model = &self.model;
        if std::mem::take(&mut self.device_is_stale) {
            model.write(&self.host)?;
        }
        self.host_is_stale = true;
        model.sums.clear(&model.stream)?;
        while !batch.is_empty() {
            let launch = self.feed.next(&model.job, batch)?;
            model.train(&launch)?;
            batch = &batch[launch.len..];
        }
        let mut sums = [Sums::zeroed()];
        model.sums.read(&model.stream, &mut sums)?;
        Ok(Tally { loss: sums[0].loss, predictions: sums[0].predictions })
    }

    fn weights(&mut self) -> Result<&Weights> {
        if self.host_is_stale {
            let Model { job, plan, stream, input, output, .. } = &self.model;
            let host = &mut self.host;
            input.read_rows(stream, shape(&host.input, plan), host.input.padded_mut())?;
            let rows = shape(&host.output, plan);
            output.read_rows(
                stream,
                rows,
                &mut host.output.padded_mut()[..job.output_rows() * rows.host_stride],
            )?;
            self.host_is_stale = false;
        }
        Ok(&self.host)
    }

    fn weights_mut(&mut self) -> Result<&mut Weights> {
        self.weights()?;
        self.device_is_stale = true;
        Ok(&mut self.host)
    }

    fn finish(mut self: Box<Self>) -> Result<Weights> {
        self.weights()?;
        Ok(self.host)
    }
}
