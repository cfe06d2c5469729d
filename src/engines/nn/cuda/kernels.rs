//! The kernels of `ptx/layers.cu`, and what each takes. Their sources say what they do.

use crate::base::device::cuda::{Address, GpuArray, Queue, WARP, parameters};
use crate::engines::nn::batch::Batch;
use crate::engines::nn::parameter::Parameter;

pub(super) const PTX: &str = include_str!("../../../../ptx/layers.ptx");

pub(super) type Pointer = Address<u32>;

pub(super) const NULL: Pointer = Address::NULL;

/// The blocks of a kernel that takes a `WideStrip` of a matrix in each.
pub(super) fn wide_strips(rows: usize, width: usize) -> usize {
    rows * width.div_ceil(256)
}

/// The blocks to launch for a kernel that uses a `NarrowStrip`.
pub(super) fn narrow_strips(rows: usize, width: usize) -> usize {
    rows * width.div_ceil(WARP)
}

/// The blocks of a kernel that deals `count` places out to its lanes.
pub(super) fn places(count: usize) -> usize {
    count.div_ceil(2 * WARP).min(1 << 13)
}

/// What can be given for a kernel's parameter of the type `T`.
pub(super) trait IntoArgument<T> {
    fn value(self) -> T;
}

macro_rules! arguments {
    ($($from:ty => $to:ty, |$it:ident| $value:expr;)*) => {$(
        impl IntoArgument<$to> for $from {
            fn value(self) -> $to {
                let $it = self;
                $value
            }
        }
    )*};
}

arguments! {
    usize => u32, |size| size.try_into().expect("a batch has fewer than 2³² rows and columns");
    usize => u64, |count| count as u64;
    bool => u32, |flag| flag.into();
    f32 => f32, |number| number;
    Pointer => Pointer, |pointer| pointer;
    &GpuArray => Pointer, |array| array.at(0);
    &Batch => Pointer, |batch| batch.gpu_values().at(0);
    &Parameter => Pointer, |parameter| parameter.gpu_values().at(0);
}

impl<T: IntoArgument<Pointer>> IntoArgument<Pointer> for Option<T> {
    fn value(self) -> Pointer {
        self.map_or(NULL, T::value)
    }
}

/// Defines a function for each kernel, which queues a launch of so many blocks.
macro_rules! kernels {
    ($($name:ident($($field:ident: $type:ty),*);)*) => {
        $(
            mod $name {
                use super::*;

                parameters! {
                    pub struct Parameters {
                        $($field: $type,)*
                    }
                }
            }

            /// # Safety
            /// The arrays hold all that the kernel accesses with these sizes and blocks.
            #[allow(clippy::too_many_arguments)]
            pub(super) unsafe fn $name(queue: &Queue, blocks: usize, $($field: impl IntoArgument<$type>),*) {
                // SAFETY: the caller's promise, and a test compares the parameters with the PTX.
                unsafe { queue.launch(stringify!($name), blocks, &$name::Parameters { $($field: $field.value()),* }) }
            }
        )*

        #[test]
        fn every_entry_point_takes_what_its_wrapper_passes() {
            use crate::base::device::cuda::KernelParameters;

            let source = concat!(
                include_str!("../../../../ptx/attention.cuh"),
                include_str!("../../../../ptx/losses.cuh"),
                include_str!("../../../../ptx/lstm.cuh"),
                include_str!("../../../../ptx/norms.cuh"),
                include_str!("../../../../ptx/optimizer.cuh"),
                include_str!("../../../../ptx/pointwise.cuh"),
                include_str!("../../../../ptx/product.cuh"),
                include_str!("../../../../ptx/sequences.cuh"),
            );
            $($name::Parameters::assert_matches(PTX, stringify!($name), source, concat!("KERNEL ", stringify!($name), "("));)*
            for entry in ["small_product", "large_product"] {
                Product::assert_matches(PTX, entry, &source.replace("\n\n", ")"), "#define PRODUCT_PARAMETERS");
            }
            assert_eq!(PTX.matches(".entry ").count(), [$(stringify!($name)),*].len() + 2);
        }
    };
}

kernels! {
    sum_rows(from: Pointer, factors: Pointer, rows: u32, each: u32, width: u64, adds: u32, to: Pointer);
    copy(from: Pointer, down: u32, across: u32, width: u32, to: Pointer, to_stride: u32);
    add(a: Pointer, b: Pointer, count: u64, to: Pointer);
    activate(from: Pointer, gradient: Pointer, count: u64, kind: u32, to: Pointer);
    drop_out(from: Pointer, count: u64, seed: u32, threshold: u32, factor: f32, to: Pointer);
    standardise(from: Pointer, width: u32, epsilon: f32, moments: Pointer, to: Pointer);
    standardise_backward(
        gradient: Pointer, output: Pointer, moments: Pointer, width: u32, epsilon: f32, to: Pointer
    );
    standardise_by(from: Pointer, width: u32, mean: Pointer, variance: Pointer, epsilon: f32, to: Pointer);
    track(moments: Pointer, count: u64, share: f32, unbiased: f32, mean: Pointer, variance: Pointer);
    affine(from: Pointer, width: u32, gain: Pointer, bias: Pointer, to: Pointer);
    normalize(from: Pointer, width: u32, shortest: f32, factors: Pointer, to: Pointer);
    normalize_backward(gradient: Pointer, units: Pointer, factors: Pointer, width: u32, to: Pointer);
    look_up(table: Pointer, width: u32, ids: Pointer, starts: Pointer, shares: Pointer, to: Pointer);
    look_up_backward(
        gradient: Pointer, width: u32, rows: Pointer, starts: Pointer, uses: Pointer, shares: Pointer,
        to: Pointer
    );
    unfold(from: Pointer, width: u32, starts: Pointer, sequences: u32, window: u32, to: Pointer);
    fold(from: Pointer, width: u32, starts: Pointer, sequences: u32, window: u32, to: Pointer);
    pool(from: Pointer, width: u32, starts: Pointer, winners: Pointer, to: Pointer);
    pool_backward(
        gradient: Pointer, width: u32, starts: Pointer, sequences: u32, winners: Pointer, to: Pointer
    );
    recur(directions: Pointer, units: u32, strips: u32, starts: Pointer, sequences: u32, first: u32, count: u32);
    recur_backward(
        directions: Pointer, units: u32, strips: u32, starts: Pointer, sequences: u32, first: u32, count: u32
    );
    weigh_keys(
        scores: Pointer, query_starts: Pointer, key_starts: Pointer, sequences: u32, heads: u32,
        longest: u32, scale: f32, biases: Pointer, is_causal: u32, top: u32
    );
    weigh_keys_backward(
        gradient: Pointer, weights: Pointer, query_starts: Pointer, key_starts: Pointer, sequences: u32,
        heads: u32, longest: u32, scale: f32, by_offset: Pointer
    );
    weigh_columns(cosines: Pointer, heads: u32, columns: u32, temperatures: Pointer, to: Pointer);
    weigh_columns_backward(
        gradient: Pointer, weights: Pointer, cosines: Pointer, heads: u32, columns: u32,
        temperatures: Pointer, by_temperature: Pointer
    );
    unit_columns(
        from: Pointer, stride: u32, width: u32, starts: Pointer, epsilon: f32, factors: Pointer, to: Pointer
    );
    unit_columns_backward(
        gradient: Pointer, units: Pointer, factors: Pointer, width: u32, starts: Pointer, to: Pointer,
        stride: u32
    );
    softmax(logits: Pointer, width: u32, labels: Pointer, weights: Pointer, losses: Pointer, to: Pointer);
    softmax_backward(gradient: Pointer, output: Pointer, width: u32, to: Pointer);
    binary_cross_entropy(
        logits: Pointer, width: u32, starts: Pointer, labels: Pointer, weights: Pointer, losses: Pointer,
        to: Pointer
    );
    rank(
        cosines: Pointer, width: u32, starts: Pointer, places: Pointer, kind: u32, gamma: f32,
        offset: Pointer, losses: Pointer, by_offset: Pointer, to: Pointer
    );
    square(tensors: Pointer, count: u32, rows: u32, squares: Pointer);
    update(
        tensors: Pointer, count: u32, squares: Pointer, clip: f32, is_adam: u32, momentum: f32,
        square_decay: f32, epsilon: f32, decay: f32, log_decay: f32, number: u32
    );
    publish(
        tensors: Pointer, count: u32, decay: f32, log_decay: f32, steps: u32, filled: f32,
        is_broken: Pointer
    );
}

parameters! {
    /// What `small_product` and `large_product` take.
    pub(super) struct Product {
        a: Pointer,
        a_stride: u32,
        a_head: u64,
        b: Pointer,
        b_stride: u32,
        b_head: u64,
        to: Pointer,
        to_stride: u32,
        to_head: u64,
        row_starts: Pointer,
        rows: u32,
        depth_starts: Pointer,
        depth: u32,
        column_starts: Pointer,
        columns: u32,
        heads: u32,
        all_depth: u32,
        form: u32,
        bias: Pointer,
        adds: u32,
    }
}
