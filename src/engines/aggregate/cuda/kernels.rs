//! The training kernels in `ptx/`: which there are, and what they take. `ptx/job.cuh` is the other side.

use bytemuck::{Pod, Zeroable};

use crate::base::device::cuda::{Address, GpuKernel, Module, WARP, parameters};
use crate::engines::aggregate::Job;

/// How many rows of scratch a block of the general kernel needs.
pub(super) const SCRATCH_ROWS: usize = 14;

/// One module of PTX. Compiling one takes the driver tenths of a second, so only the one in use is loaded.
pub(super) struct Variant {
    /// Whether a window's input rows are held in shared memory, and written late.
    pub ring: bool,
    /// The values of a row, which it holds in registers. The general kernel takes any number.
    pub width: Option<usize>,
    pub ptx: &'static str,
}

macro_rules! variant {
    ($name:literal, $ring:literal, $width:expr) => {
        Variant { ring: $ring, width: $width, ptx: include_str!(concat!("../../../../ptx/", $name, ".ptx")) }
    };
}

/// In order of preference. Wider rings would leave room for too few blocks.
pub(super) static VARIANTS: [Variant; 8] = [
    variant!("ring_64", true, Some(64)),
    variant!("ring_128", true, Some(128)),
    variant!("direct_64", false, Some(64)),
    variant!("direct_128", false, Some(128)),
    variant!("direct_256", false, Some(256)),
    variant!("direct_320", false, Some(320)),
    variant!("direct_512", false, Some(512)),
    variant!("direct_any", false, None),
];

impl Variant {
    /// The fastest that can take rows of `dim` values, among all variants or among those without the ring.
    pub fn choose(dim: usize, ring: bool) -> &'static Self {
        let serves =
            |variant: &&Self| (ring || !variant.ring) && variant.width.is_none_or(|width| dim <= width);
        VARIANTS.iter().find(serves).expect("the general kernel serves all")
    }

    /// The distance between two rows on the device, in values. The padding is zero, and stays so.
    pub fn stride(&self, dim: usize) -> usize {
        self.width.unwrap_or(dim.next_multiple_of(WARP))
    }
}

pub(super) fn train(module: Module, job: &Job) -> GpuKernel<Train> {
    module.kernel(match job {
        Job { positions: Some(_), .. } => "weighted_cbow",
        Job { cbow: true, .. } => "cbow",
        _ => "skipgram",
    })
}

/// An aggregate, and where on the device its ids and tags are.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct DeviceAggregate {
    pub start: u64,
    pub end: u64,
    /// The positions that are on the device. They include all that its windows can reach.
    pub floor: u64,
    pub ceiling: u64,
    /// Added to a position, with wrapping, gives its index on the device.
    pub shift: u64,
    pub seed: u64,
    pub rate: f32,
    pub score_scale: f32,
    pub first_tag: u32,
    pub tag_count: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tag {
    pub row: u32,
    pub capacity: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct DeviceLoss {
    pub loss: f64,
    pub predictions: u64,
}

parameters! {
    /// What every entry point takes. The tables of a feature that the job lacks are null.
    pub(super) struct Train {
        aggregates: Address<DeviceAggregate>,
        aggregate_count: u32,
        /// Starts at zero, and counts the aggregates that blocks have taken after their first.
        ticket: Address<u32>,
        tags: Address<Tag>,
        ids: Address<u32>,
        keep: Address<u32>,
        window: u32,
        fixed_window: u32,
        buckets: Address<[u32; 2]>,
        words: u32,
        negatives: u32,
        live_sets: u32,
        reuse: u32,
        path_starts: Address<u64>,
        path_steps: Address<u32>,
        first_node: u32,
        thinned_levels: u32,
        subword_starts: Address<u64>,
        subword_rows: Address<u32>,
        first_position: u32,
        position_period: u32,
        input: Address<f32>,
        output: Address<f32>,
        stride: u32,
        input_capacity: Address<f32>,
        output_capacity: Address<f32>,
        /// Times a row's capacity, and capped at 1, gives the factor on its updates.
        per_block: f32,
        scratch: Address<f32>,
        loss_sum: Address<DeviceLoss>,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::device::cuda::KernelParameters;

    #[test]
    fn every_entry_point_takes_what_its_wrapper_passes() {
        let job = include_str!("../../../../ptx/job.cuh").replace("\n\n", ")");
        for Variant { ptx, ring, .. } in &VARIANTS {
            let entries = &["skipgram", "cbow", "weighted_cbow"][..if *ring { 2 } else { 3 }];
            entries
                .iter()
                .for_each(|entry| Train::assert_matches(ptx, entry, &job, "#define JOB_PARAMETERS"));
            assert_eq!(ptx.matches(".entry ").count(), entries.len());
        }
    }

    #[test]
    fn the_estimate_of_a_block_s_shared_memory_is_what_the_ptx_declares() {
        for dim in [1, 64, 65, 128, 129] {
            let arrays =
                Variant::choose(dim, true).ptx.lines().filter(|line| line.contains(".shared .align"));
            let bytes = arrays.map(|line| line.split(['[', ']']).nth(1).unwrap().parse::<usize>().unwrap());
            assert_eq!(bytes.sum::<usize>(), crate::engines::aggregate::cost::ring_bytes(dim));
        }
    }

    #[test]
    fn the_narrowest_kernel_that_holds_a_row_is_chosen() {
        let chosen = |dim, ring| (Variant::choose(dim, ring).ring, Variant::choose(dim, ring).stride(dim));
        assert_eq!(
            [1, 64, 65, 128].map(|dim| chosen(dim, true)),
            [(true, 64), (true, 64), (true, 128), (true, 128)]
        );
        assert_eq!([129, 300, 513].map(|dim| chosen(dim, true)), [(false, 256), (false, 320), (false, 544)]);
        assert_eq!(chosen(128, false), (false, 128));
    }
}
