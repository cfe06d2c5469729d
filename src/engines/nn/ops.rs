//! The seam between the layers and the devices: the operations that every layer is written with.
//!
//! `cpu/` and `cuda/` each implement them. The CPU's are their definition. An operation takes batches and parameters
//! that lie on its own device, and one on a GPU only queues its work.

use std::any::Any;

use super::batch::{Batch, Ids};
use super::kinds::{Activation, Lookup, RankingLoss};
use super::layers::pattern::Pattern;
use super::parameter::Parameter;
use crate::base::device::GpuArray;
use crate::engines::algebra::product::Factor;

/// Added to a variance, so that nothing is divided by zero.
pub(super) const VARIANCE_EPSILON: f32 = 1e-5;

/// Added to a column's squared length under cross-covariance, for the same reason.
pub(super) const COLUMN_EPSILON: f32 = 1e-6;

/// A row that is shorter than this counts as zero: its cosines are 0, and so is its gradient.
pub(super) const SHORTEST: f32 = 1e-12;

/// How many offsets between a query and a key have a bias of their own.
pub(super) const OFFSETS: usize = 33;

/// Every operation that a device provides.
pub(crate) trait Ops:
    ProductOps + PointwiseOps + NormOps + SequenceOps + LstmOps + AttentionOps + LossOps
{
}

impl<T: ProductOps + PointwiseOps + NormOps + SequenceOps + LstmOps + AttentionOps + LossOps> Ops for T {}

/// What an operation keeps for its own backward pass, in the form that suits its device.
pub(crate) struct ForwardState(Box<dyn Any + Send>);

impl ForwardState {
    pub fn new(value: impl Any + Send) -> Self {
        Self(Box::new(value))
    }

    pub fn take<T: Any>(self) -> T {
        *self.0.downcast().expect("both passes run on one device")
    }
}

pub(crate) trait ProductOps {
    /// `a` × `b`, plus any `bias` in each row, in the sequences of `like`. At most one factor is transposed.
    fn product(&self, a: Factor, b: Factor, bias: Option<&Parameter>, like: &Batch) -> Batch;

    /// Adds `a` × `b` to the gradient of `to`.
    fn add_product(&self, a: Factor, b: Factor, to: &mut Parameter);

    /// Adds all `rows` to the gradient of `to`, which has one row.
    fn add_rows(&self, rows: &Batch, to: &mut Parameter);
}

/// Which values dropout sets to zero: those whose hash of `seed` and their place is below `threshold`.
#[derive(Clone, Copy)]
pub(crate) struct Mask {
    pub seed: u32,
    pub threshold: u32,
    /// The factor on the others.
    pub factor: f32,
}

pub(crate) trait PointwiseOps {
    fn add(&self, a: Batch, b: &Batch) -> Batch;

    /// Concatenates `parts` column-wise.
    fn join(&self, parts: &[Batch]) -> Batch;

    /// `width` columns, from the `first` on.
    fn columns(&self, whole: &Batch, first: usize, width: usize) -> Batch;

    /// The columns as rows, each a sequence of its own.
    fn transposed(&self, batch: &Batch) -> Batch;

    /// The parameter's one row, as so many sequences.
    fn repeat(&self, row: &Parameter, times: usize) -> Batch;

    fn activate(&self, activation: Activation, batch: Batch) -> Batch;

    fn activate_backward(&self, activation: Activation, gradient: Batch, output: &Batch) -> Batch;

    fn drop_out(&self, batch: Batch, mask: Mask) -> Batch;
}

pub(crate) trait NormOps {
    /// Brings each row to mean 0 and variance 1. Also returns the moments: for each row, its mean and its variance.
    fn standardise(&self, batch: Batch) -> (Batch, Batch);

    fn standardise_backward(&self, gradient: Batch, output: &Batch, moments: &Batch) -> Batch;

    /// Subtracts each column's `mean`, and divides by the root of its `variance`.
    fn standardise_by(&self, batch: Batch, mean: Option<&Parameter>, variance: &Parameter) -> Batch;

    /// Moves a running mean and variance by `share` of the way to `moments`, whose variances count `unbiased` times.
    fn track(&self, running: [&mut Parameter; 2], moments: &Batch, share: f32, unbiased: f32);

    /// Multiplies each column by its gain, and adds its bias.
    fn affine(&self, batch: Batch, gain: &Parameter, bias: &Parameter) -> Batch;

    /// Adds to the gain's gradient, and returns that of the input.
    fn affine_backward(&self, gradient: Batch, input: &Batch, gain: &mut Parameter) -> Batch;

    /// Scales each row to length 1. Also returns the factors.
    fn normalize(&self, batch: Batch) -> (Batch, Batch);

    fn normalize_backward(&self, gradient: Batch, units: &Batch, factors: &Batch) -> Batch;
}

pub(crate) trait SequenceOps {
    fn look_up(&self, table: &Parameter, ids: &Ids, lookup: Lookup) -> Batch;

    /// Adds to the sparse gradient of the rows below `frozen_from`.
    fn look_up_backward(
        &self,
        gradient: &Batch,
        table: &mut Parameter,
        ids: &Ids,
        lookup: Lookup,
        frozen_from: usize,
    );

    /// For each row, the `window` rows around it end to end, with zeros past the ends of its sequence.
    fn unfold(&self, input: &Batch, window: usize) -> Batch;

    /// The backward pass of [`unfold`](Self::unfold).
    fn fold(&self, gradient: &Batch, window: usize) -> Batch;

    /// A dense layer over the unfolded `input`.
    fn convolve(&self, input: &Batch, window: usize, weight: &Parameter, bias: &Parameter) -> Batch;

    /// A shortcut for a convolution's `gradient` that is mostly zero. It adds to the weights' gradient and returns
    /// that of the input, or does nothing where matrix products are faster.
    fn convolve_backward_sparse(
        &self,
        _gradient: &Batch,
        _input: &Batch,
        _weight: &mut Parameter,
    ) -> Option<Batch> {
        None
    }

    /// The maximum of each column in each sequence, and the rows that held the maxima.
    fn max_pool(&self, input: &Batch) -> (Batch, ForwardState);

    fn max_pool_backward(&self, gradient: &Batch, input: &Batch, winners: ForwardState) -> Batch;

    fn mean_pool(&self, input: &Batch) -> Batch;

    fn mean_pool_backward(&self, gradient: &Batch, input: &Batch) -> Batch;
}

/// The weights from an LSTM's last hidden state to its gates, and the direction that it reads in.
#[derive(Clone, Copy)]
pub(crate) struct Recurrent<'a> {
    pub weights: &'a Parameter,
    pub reversed: bool,
}

/// An LSTM's state after each row.
pub(crate) struct States {
    /// Input, forget, output and the candidate, after their activation functions.
    pub gates: Batch,
    pub cells: Batch,
    pub hidden: Batch,
}

/// Each slice and each result has an entry for every direction.
pub(crate) trait LstmOps {
    /// `sums` are the inputs' contributions to the gates.
    fn recur(&self, directions: &[Recurrent], sums: Vec<Batch>) -> Vec<States>;

    /// The gradient with respect to the gates' sums, and each row's previous hidden state.
    fn recur_backward(
        &self,
        directions: &[Recurrent],
        gradients: &[Batch],
        states: &[States],
    ) -> Vec<[Batch; 2]>;
}

/// The projected inputs of multi-head attention.
pub(crate) struct Heads {
    pub count: usize,
    pub pattern: Pattern,
    pub queries: Batch,
    /// Each row's keys, then its values.
    pub keys_and_values: Batch,
}

/// `per_head` has a row for each head: the bias of each offset, or the temperature of cross-covariance.
pub(crate) trait AttentionOps {
    /// Each query's mix of values. What is kept is of use only if it `is_training`.
    fn attend(&self, heads: &Heads, per_head: Option<&Parameter>, is_training: bool)
    -> (Batch, ForwardState);

    /// Adds to the gradient of `per_head`, and returns the gradients of the queries, and of the keys and values.
    fn attend_backward(
        &self,
        gradient: &Batch,
        heads: &Heads,
        per_head: Option<&mut Parameter>,
        kept: ForwardState,
    ) -> [Batch; 2];
}

/// The mean loss of a batch's rows, which a GPU may not have worked out yet.
pub(crate) enum MeanLoss {
    Known(f64),
    /// Each row's loss.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    Queued(GpuArray),
}

impl From<f64> for MeanLoss {
    fn from(loss: f64) -> Self {
        Self::Known(loss)
    }
}

impl MeanLoss {
    /// Waits for the GPU, if the loss is queued.
    pub fn read(&self) -> f64 {
        match self {
            Self::Known(loss) => *loss,
            Self::Queued(rows) => {
                rows.to_vec().into_iter().map(f64::from).sum::<f64>() / rows.len().max(1) as f64
            }
        }
    }
}

/// How cosines are ranked. A logit is `gamma` times a cosine's lead over an offset.
#[derive(Clone, Copy)]
pub(crate) struct RankingOptions {
    pub loss: RankingLoss,
    pub gamma: f32,
}

/// Each loss also returns its gradient.
pub(crate) trait LossOps {
    fn softmax(&self, logits: Batch) -> Batch;

    fn softmax_backward(&self, gradient: Batch, output: &Batch) -> Batch;

    /// As [`cross_entropy`](super::cross_entropy).
    fn cross_entropy(
        &self,
        logits: Batch,
        labels: &[u32],
        class_weights: Option<&[f32]>,
    ) -> (MeanLoss, Batch);

    /// A sigmoid and binary cross-entropy for each column. Each row has its right columns in `labels`. The loss of
    /// missing one is multiplied by its entry in `class_weights`.
    fn binary_cross_entropy(&self, logits: Batch, labels: &Ids, class_weights: &[f32]) -> (MeanLoss, Batch);

    /// Each row has some of its columns as `candidates`: the right one, and then at least one negative. Under NCE this
    /// adds to the gradient of `offset`, which cancels out in the other losses.
    fn rank(
        &self,
        cosines: Batch,
        candidates: &Ids,
        ranking: RankingOptions,
        offset: &mut Parameter,
    ) -> (MeanLoss, Batch);
}
