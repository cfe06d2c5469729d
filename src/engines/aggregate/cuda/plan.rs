//! How a job is laid out on a GPU: which kernel, how many blocks, and what goes where in its memory.

use super::kernels::{DeviceAggregate, SCRATCH_ROWS, Tag, Variant};
use super::matrix::DeviceMatrix;
use crate::base::device::Gpu;
use crate::base::error::{Error, Result, size};
use crate::base::flags::DEVICE;
use crate::engines::aggregate::Job;
use crate::engines::aggregate::cost::{BLOCKS_PER_MULTIPROCESSOR, IDS_PER_BLOCK, suits_ring};
use crate::text::vocab::lists::Lists;

/// The general kernel runs no more blocks than can keep their scratch near a large GPU's cache.
const SCRATCH_BYTES: usize = 64 << 20;

/// The most aggregates that a launch has for each block. A launch ends with blocks standing idle, so long ones
/// are faster.
const WAVES: usize = 16;

/// The bounds on how many ids go with one launch when they are streamed.
const STREAMED_IDS: std::ops::Range<usize> = 1 << 10..1 << 24;

/// The choices that tests make differently.
#[derive(Clone, Copy, Debug)]
pub(super) struct GpuTuning {
    pub ring: bool,
    pub damping: bool,
    pub ids_per_block: usize,
    pub max_blocks: u32,
    pub max_memory: usize,
}

impl Default for GpuTuning {
    fn default() -> Self {
        Self {
            ring: true,
            damping: true,
            ids_per_block: IDS_PER_BLOCK,
            max_blocks: u32::MAX,
            max_memory: usize::MAX,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct GpuPlan {
    pub tuning: GpuTuning,
    pub variant: &'static Variant,
    pub stride: usize,
    /// The most that run at once.
    pub blocks: u32,
    /// How many aggregates a block trains in about a tenth of a second.
    per_block: usize,
    /// How many ids go with a launch, unless all of them stay on the device.
    pub streamed_ids: Option<usize>,
}

impl GpuPlan {
    /// Refuses a model that the GPU has no room for.
    pub fn new(gpu: &Gpu, tuning: GpuTuning, job: &Job, input_rows: usize, dim: usize) -> Result<Self> {
        let variant = Variant::choose(dim, tuning.ring && suits_ring(job));
        let stride = variant.stride(dim);
        let multiprocessors = gpu.specs().multiprocessors as usize;
        let mut blocks = multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
        if variant.width.is_none() {
            blocks = blocks.min(SCRATCH_BYTES / (4 * SCRATCH_ROWS * stride)).max(multiprocessors);
        }
        let blocks =
            blocks.min(job.epoch_ids() / tuning.ids_per_block).clamp(1, tuning.max_blocks as usize) as u32;
        let per_block = aggregates_per_block(job, stride);
        let mut plan = Self { tuning, variant, stride, blocks, per_block, streamed_ids: None };

        let free = gpu.free_memory()?.min(tuning.max_memory) as u128;
        let model = plan.model_bytes(job, input_rows, dim);
        let ids = 4 * job.epoch_ids() as u128;
        if model + ids > free || job.drawn_ids.is_some() {
            // Two launches' worth: one that runs, and one that arrives.
            let least = model + ids.min(2 * 4 * STREAMED_IDS.start as u128);
            if least > free {
                return Err(Error::limit(format!(
                    "a model of {input_rows} × {dim} needs {} of GPU memory, and {} has {} free; use fewer words, \
                     buckets or dimensions, or `{}`",
                    size(least),
                    gpu.name(),
                    size(free),
                    DEVICE.to("cpu")
                )));
            }
            plan.streamed_ids = Some(STREAMED_IDS.end.min((free - model) as usize / (2 * 4)));
        }
        Ok(plan)
    }

    /// The memory of all but the ids.
    pub fn model_bytes(&self, job: &Job, input_rows: usize, dim: usize) -> u128 {
        let lists = |lists: &Lists| size_of_val(&lists.starts[..]) + size_of_val(&lists.items[..]);
        let tables = size_of_val(job.keep)
            + job.negatives.map_or(0, |negatives| size_of_val(&negatives.sampler.buckets[..]))
            + job.paths.map_or(0, lists)
            + job.subwords.map_or(0, lists)
            + 2 * (self.launch_size() * size_of::<DeviceAggregate>()
                + self.launch_tags(job) * size_of::<Tag>())
            + 4 * self.scratch_rows() * self.stride;
        // Each row has its capacity beside it.
        let matrix = |rows: usize| DeviceMatrix::bytes(rows, dim, self.stride) + 4 * rows as u128;
        matrix(input_rows) + matrix(job.output_rows()) + tables as u128
    }

    pub fn scratch_rows(&self) -> usize {
        if self.variant.width.is_none() { self.blocks as usize * SCRATCH_ROWS } else { 0 }
    }

    /// The most aggregates in one launch, whatever the batch. A card with a display kills long kernels.
    pub fn launch_size(&self) -> usize {
        self.blocks as usize * self.per_block.min(WAVES)
    }

    /// The most tags in one launch: all that one aggregate could have, and a few for each of the others.
    pub fn launch_tags(&self, job: &Job) -> usize {
        if job.tags.is_empty() { 0 } else { job.tags.len() + 4 * self.launch_size() }
    }

    pub fn batch_size(&self) -> usize {
        self.blocks as usize * self.per_block
    }
}

/// For [`GpuPlan::per_block`], given that an H100's block takes 1.6 ms for an aggregate at the default settings.
fn aggregates_per_block(job: &Job, stride: usize) -> usize {
    let subwords = job.subwords.map_or(1.0, |subwords| subwords.items.len() as f64 / job.counts.len() as f64);
    let inputs = (f64::from(job.window) + 1.0) * subwords;
    let cost = stride as f64 / 128.0 * (job.targets() / 6.0).max(1.0) * (inputs / 6.0).max(1.0);
    (64.0 / cost).clamp(1.0, 64.0) as usize
}
