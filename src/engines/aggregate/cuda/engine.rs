//! The model on the device, and the launches that train it.

use bytemuck::Zeroable;

use super::damping;
use super::damping::Capacities;
use super::feed::Feed;
use super::kernels;
use super::kernels::{DeviceLoss, Train, Variant};
use super::matrix;
use super::matrix::DeviceMatrix;
use super::plan::{GpuPlan, GpuTuning};
use crate::base::device::Gpu;
use crate::base::device::cuda::{Buffer, GpuKernel, Module, Stream};
use crate::base::error::Result;
use crate::engines::aggregate::{Aggregate, Engine, Job, LossSum, RowNumbers, VectorWeights, draws};
use crate::text::vocab::lists::Lists;

/// Has the driver compile what a job of this dimension needs, with or without the `ring`. That takes time but no
/// corpus, so it can go on while the corpus is read.
pub(crate) fn compile_kernels(gpu: &Gpu, dim: usize, ring: bool) -> Result<()> {
    [Variant::choose(dim, ring).ptx, matrix::PTX]
        .into_iter()
        .try_for_each(|ptx| Module::load(gpu, ptx).map(drop))
}

/// All that stays on the device from launch to launch. Training allocates nothing more.
pub(crate) struct DeviceModel<'a> {
    job: Job<'a>,
    plan: GpuPlan,
    stream: Stream,
    feed: Feed,
    train: GpuKernel<Train>,
    input: DeviceMatrix,
    output: DeviceMatrix,
    input_capacity: Buffer<f32>,
    output_capacity: Buffer<f32>,
    keep: Buffer<u32>,
    buckets: Buffer<[u32; 2]>,
    paths: (Buffer<u64>, Buffer<u32>),
    subwords: (Buffer<u64>, Buffer<u32>),
    scratch: Buffer<f32>,
    ticket: Buffer<u32>,
    sums: Buffer<DeviceLoss>,
}

impl<'a> DeviceModel<'a> {
    /// Copies the job to the GPU. A model that is larger than its free memory is refused.
    pub fn new(gpu: &Gpu, job: Job<'a>, weights: &VectorWeights) -> Result<Self> {
        Self::with_tuning(gpu, GpuTuning::default(), job, weights)
    }

    pub(super) fn with_tuning(
        gpu: &Gpu,
        tuning: GpuTuning,
        job: Job<'a>,
        weights: &VectorWeights,
    ) -> Result<Self> {
        let VectorWeights { input, output } = weights;
        assert!(job.keep.len() == job.counts.len() && output.rows() >= job.output_rows());
        assert!(job.tags.iter().copied().chain(job.position_rows()).all(|row| (row as usize) < input.rows()));
        assert!(job.group_size() == 1 && input.dim() == output.dim());

        let mut plan = GpuPlan::new(gpu, tuning, &job, input.rows(), input.dim())?;
        let train = kernels::train(Module::load(gpu, plan.variant.ptx)?, &job);
        // Damping counts on every block of a launch running at once.
        plan.blocks =
            plan.blocks.min(gpu.specs().multiprocessors * train.blocks_per_multiprocessor()?.max(1));

        let stream = Stream::new(gpu)?;
        let lists = |lists: Option<&Lists>| -> Result<_> {
            let (starts, items) = lists.map_or((&[][..], &[][..]), |lists| (&lists.starts, &lists.items));
            Ok((Buffer::from_slice(&stream, starts)?, Buffer::from_slice(&stream, items)?))
        };
        let capacities = Capacities::new(&job, input.rows(), plan.variant.ring);
        let mut model = Self {
            input: DeviceMatrix::new(gpu, &stream, input, plan.stride)?,
            output: DeviceMatrix::new(gpu, &stream, output, plan.stride)?,
            input_capacity: Buffer::from_slice(&stream, &capacities.input)?,
            output_capacity: Buffer::from_slice(&stream, &capacities.output)?,
            keep: Buffer::from_slice(&stream, job.keep)?,
            buckets: Buffer::from_slice(&stream, job.negatives.map_or(&[], |with| &with.sampler.buckets))?,
            paths: lists(job.paths)?,
            subwords: lists(job.subwords)?,
            scratch: Buffer::zeros(&stream, plan.scratch_rows() * plan.stride)?,
            ticket: Buffer::zeros(&stream, 1)?,
            sums: Buffer::zeros(&stream, 1)?,
            feed: Feed::new(gpu, &job, &plan)?,
            job,
            plan,
            stream,
            train,
        };
        // The driver takes memory for a kernel at its first launch, so that too fails here if it is going to.
        model.run(job.ids, &[Aggregate { span: 0..0, seed: 0, rate: 0.0, score_scale: 1.0, tags: 0..0 }])?;
        Ok(model)
    }

    /// `weights` are the weights that this was made from.
    pub fn into_engine(self, weights: VectorWeights) -> Box<dyn Engine + 'a> {
        Box::new(Cuda { model: self, host: weights, host_is_stale: false })
    }

    fn run(&mut self, ids: &[u32], mut batch: &[Aggregate]) -> Result<LossSum> {
        self.sums.clear(&self.stream)?;
        while !batch.is_empty() {
            batch = &batch[self.launch(ids, batch)?..];
        }
        let mut sums = [DeviceLoss::zeroed()];
        self.sums.read(&self.stream, &mut sums)?;
        Ok(LossSum { loss: sums[0].loss, predictions: sums[0].predictions })
    }

    /// Queues the training of the first of `waiting`, and returns how many that is.
    fn launch(&mut self, ids: &[u32], waiting: &[Aggregate]) -> Result<usize> {
        let Self { job, plan, stream, feed, .. } = self;
        let launch = feed.next(&Job { ids, ..*job }, waiting)?;
        let blocks = plan.blocks.min(launch.len as u32);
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
            reuse: job.savings.reuse,
            path_starts: self.paths.0.address(),
            path_steps: self.paths.1.address(),
            first_node: job.first_node() as u32,
            thinned_levels: job.savings.thinned_levels,
            subword_starts: self.subwords.0.address(),
            subword_rows: self.subwords.1.address(),
            first_position: job.position_rows().start,
            position_period: job.savings.position_period,
            input: self.input.address(),
            output: self.output.address(),
            stride: plan.stride as u32,
            input_capacity: self.input_capacity.address(),
            output_capacity: self.output_capacity.address(),
            per_block: damping::per_block(if plan.tuning.damping { blocks } else { 1 }),
            scratch: self.scratch.address(),
            loss_sum: self.sums.address(),
        };
        self.ticket.clear(stream)?;
        // SAFETY: the tables are the job's own, and the matrices have a row for all that those name, at the
        // module's stride. The feed put each aggregate's ids and tags where it says. Scratch is sized for
        // `plan.blocks`. Every id is a word's or a break, which is the job's invariant.
        unsafe { self.train.launch(stream, blocks, &parameters)? };
        launch.done.record(stream).map(|()| launch.len)
    }
}

struct Cuda<'a> {
    model: DeviceModel<'a>,
    host: VectorWeights,
    /// Whether the device has trained since `host` was read from it.
    host_is_stale: bool,
}

impl Engine for Cuda<'_> {
    fn batch_size(&self) -> usize {
        self.model.plan.batch_size()
    }

    fn run(&mut self, batch: &[Aggregate]) -> Result<LossSum> {
        self.run_on(self.model.job.ids, batch)
    }

    fn run_on(&mut self, ids: &[u32], batch: &[Aggregate]) -> Result<LossSum> {
        self.host_is_stale = true;
        self.model.run(ids, batch)
    }

    fn weights(&mut self) -> Result<&mut VectorWeights> {
        if self.host_is_stale {
            let DeviceModel { stream, input, output, .. } = &self.model;
            input.download_changed(stream, &mut self.host.input)?;
            output.download_changed(stream, &mut self.host.output)?;
            self.host_is_stale = false;
        }
        Ok(&mut self.host)
    }

    fn upload(&mut self, edited: &RowNumbers) -> Result<()> {
        let DeviceModel { stream, input, output, .. } = &self.model;
        input.upload(stream, &self.host.input, &edited.input)?;
        output.upload(stream, &self.host.output, &edited.output)
    }

    fn finish(mut self: Box<Self>) -> Result<VectorWeights> {
        let DeviceModel { stream, input, output, .. } = &self.model;
        if self.host_is_stale {
            input.download_all(stream, &mut self.host.input)?;
            output.download_all(stream, &mut self.host.output)?;
        }
        Ok(self.host)
    }
}
