//! How a job is laid out on a GPU: which kernel, how many blocks, and what goes where in its memory.

use super::kernels::{self, Placed, SCRATCH_ROWS, Variant};
use crate::aggregate::Job;
use crate::device::Gpu;
use crate::error::{Error, Result, size};
use crate::vocab::lists::Lists;

/// Enough to hide the wait for rows. More would leave a thread too few registers, and need more damping.
const BLOCKS_PER_MULTIPROCESSOR: u32 = 16;

/// The general kernel runs no more blocks than can keep their scratch near a large GPU's cache.
const SCRATCH_BYTES: usize = 64 << 20;

/// The nodes at the top of the tree that blocks do not all share, and the most copies of them.
const HOT_NODES: u32 = 256;
const COPIES: u32 = 32;

/// How many aggregates a launch has for each block. A launch ends with blocks standing idle, so long ones
/// are faster, but copies of the tree's top must be averaged often.
const WAVES: usize = 16;
const WAVES_WITH_COPIES: usize = 4;

/// The bounds on how many ids go with one launch when they are streamed.
const STREAMED_IDS: std::ops::Range<usize> = 1 << 10..1 << 24;

/// The choices that tests make differently.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tuning {
    pub ring: bool,
    pub damping: bool,
    /// The least corpus that there must be for each block. All that runs at once sees the same weights, so
    /// a small corpus on every block that a GPU has would take a handful of steps in an epoch.
    pub ids_per_block: usize,
    pub max_blocks: u32,
    pub blocks_per_copy: u32,
    pub max_memory: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            ring: true,
            damping: true,
            ids_per_block: 4096,
            max_blocks: u32::MAX,
            blocks_per_copy: 64,
            max_memory: usize::MAX,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub tuning: Tuning,
    pub variant: &'static Variant,
    pub stride: usize,
    /// The most that run at once.
    pub blocks: u32,
    /// How many nodes have copies, and how many there are of each, counting the node's own row.
    pub hot_nodes: u32,
    pub copies: u32,
    /// How many ids go with a launch, unless all of them stay on the device.
    pub streamed_ids: Option<usize>,
}

impl Plan {
    /// Refuses a model that the GPU has no room for.
    pub fn new(gpu: &Gpu, tuning: Tuning, job: &Job, input_rows: usize, dim: usize) -> Result<Self> {
        let variant = Variant::choose(dim, tuning.ring && kernels::suits_ring(job));
        let stride = variant.stride(dim);
        let mut blocks = (gpu.multiprocessors() * BLOCKS_PER_MULTIPROCESSOR) as usize;
        if variant.width.is_none() {
            blocks =
                blocks.min(SCRATCH_BYTES / (4 * SCRATCH_ROWS * stride)).max(gpu.multiprocessors() as usize);
        }
        let blocks =
            blocks.min(job.ids.len() / tuning.ids_per_block).clamp(1, tuning.max_blocks as usize) as u32;

        let mut plan = Self { tuning, variant, stride, blocks, hot_nodes: 0, copies: 1, streamed_ids: None };
        if job.paths.is_some() && !job.frozen_output && blocks >= 2 * tuning.blocks_per_copy {
            plan.hot_nodes = HOT_NODES.min(job.counts.len() as u32 - 1);
            plan.copies = COPIES.min(blocks / tuning.blocks_per_copy);
        }

        let free = gpu.free_memory()?.min(tuning.max_memory) as u128;
        let (model, ids) = (plan.model_bytes(job, input_rows), size_of_val(job.ids) as u128);
        if model + ids > free {
            // Two launches' worth: one that runs, and one that arrives.
            let least = model + ids.min(2 * 4 * STREAMED_IDS.start as u128);
            if least > free {
                return Err(Error::limit(format!(
                    "a model of {input_rows} × {dim} needs {} of GPU memory, and {} has {} free; \
                     use fewer words, buckets or dimensions, or `--device cpu`",
                    size(least),
                    gpu.name(),
                    size(free)
                )));
            }
            plan.streamed_ids = Some(STREAMED_IDS.end.min((free - model) as usize / (2 * 4)));
        }
        Ok(plan)
    }

    /// The memory of all but the ids.
    pub fn model_bytes(&self, job: &Job, input_rows: usize) -> u128 {
        let lists = |lists: &Lists| size_of_val(&lists.starts[..]) + size_of_val(&lists.items[..]);
        let tables = size_of_val(job.keep)
            + job.negatives.map_or(0, |negatives| size_of_val(&negatives.sampler.buckets[..]))
            + job.paths.map_or(0, lists)
            + job.pieces.map_or(0, lists)
            + 2 * self.launch_size() * size_of::<Placed>();
        let rows =
            input_rows as u128 + (job.output_rows() + self.copied_rows() + self.scratch_rows()) as u128;
        // Each row has its room beside it.
        rows * 4 * (self.stride as u128 + 1) + tables as u128
    }

    /// The rows that follow the output matrix.
    pub fn copied_rows(&self) -> usize {
        ((self.copies - 1) * self.hot_nodes) as usize
    }

    pub fn scratch_rows(&self) -> usize {
        if self.variant.width.is_none() { self.blocks as usize * SCRATCH_ROWS } else { 0 }
    }

    /// The most aggregates in one launch.
    pub fn launch_size(&self) -> usize {
        self.blocks as usize * if self.copies > 1 { WAVES_WITH_COPIES } else { WAVES }
    }

    /// How many copies a launch of `blocks` uses. One that no block changed would water the mean down.
    pub fn copies_for(&self, blocks: u32) -> u32 {
        (blocks / self.tuning.blocks_per_copy).clamp(1, self.copies)
    }

    /// About a tenth of a second's aggregates, if a block takes 1.6 ms for one at the default settings.
    pub fn batch_size(&self, job: &Job) -> usize {
        let sampled = job.negatives.map_or(0.0, |negatives| f64::from(negatives.count) + 1.0);
        let nodes = job.paths.map_or(0.0, |_| (job.counts.len() as f64).log2());
        let pieces = job.pieces.map_or(1.0, |pieces| pieces.items.len() as f64 / job.counts.len() as f64);
        let inputs = (f64::from(job.window) + 1.0) * pieces;
        let cost = self.stride as f64 / 128.0 * ((sampled + nodes) / 6.0).max(1.0) * (inputs / 6.0).max(1.0);
        self.blocks as usize * (64.0 / cost).clamp(1.0, 64.0) as usize
    }
}
