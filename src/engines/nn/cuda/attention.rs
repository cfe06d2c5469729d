//! Attention, as matrix products over all heads of all sequences at once, with a softmax between them.

use super::kernels;
use super::kernels::narrow_strips;
use super::products::Transposed;
use super::products::Transposed::{First, Neither, Second};
use super::products::{Extent, HeadProducts, Matrices, sum_rows};
use crate::base::device::{GpuArray, Queue};
use crate::engines::nn::batch::Batch;
use crate::engines::nn::layers::pattern::Pattern;
use crate::engines::nn::ops::{AttentionOps, COLUMN_EPSILON, ForwardState, Heads, OFFSETS};
use crate::engines::nn::parameter::Parameter;

impl AttentionOps for Queue {
    fn attend(&self, heads: &Heads, per_head: Option<&Parameter>, _: bool) -> (Batch, ForwardState) {
        let attention = GpuAttention::new(self, heads);
        let mixed = heads.queries.unwritten_like(heads.queries.width());
        let kept = match heads.pattern {
            Pattern::CrossCovariance => {
                ForwardState::new(attention.between_columns(temperatures(per_head), &mixed))
            }
            _ => ForwardState::new(attention.between_rows(per_head, &mixed)),
        };
        (mixed, kept)
    }

    fn attend_backward(
        &self,
        gradient: &Batch,
        heads: &Heads,
        per_head: Option<&mut Parameter>,
        kept: ForwardState,
    ) -> [Batch; 2] {
        gradient.assert_shape_of(&heads.queries);
        let attention = GpuAttention::new(self, heads);
        let to = [&heads.queries, &heads.keys_and_values].map(|batch| batch.unwritten_like(batch.width()));
        match heads.pattern {
            Pattern::CrossCovariance => {
                attention.between_columns_backward(gradient, temperatures(per_head), &kept.take(), &to)
            }
            _ => attention.between_rows_backward(gradient, per_head, &kept.take(), &to),
        }
        to
    }
}

fn temperatures<T>(per_head: Option<T>) -> T {
    per_head.expect("cross-covariance has temperatures")
}

/// What the backward pass of cross-covariance needs.
struct Covariances {
    /// The queries' unit columns, and then the keys'.
    units: [UnitColumns; 2],
    cosines: GpuArray,
    weights: GpuArray,
}

/// Columns that have length 1 in each sequence, and the factors that gave them that.
struct UnitColumns {
    values: Batch,
    factors: GpuArray,
}

struct GpuAttention<'a> {
    queue: &'a Queue,
    heads: &'a Heads,
    sequences: usize,
    /// The width of all heads together.
    width: usize,
    /// Each sequence's queries and its keys, and a head's columns.
    extents: [Extent<'a>; 3],
}

impl<'a> GpuAttention<'a> {
    fn new(queue: &'a Queue, heads: &'a Heads) -> Self {
        let Heads { queries, keys_and_values: both, count, .. } = heads;
        let sequences = queries.sequences();
        let width = queries.width();
        assert!(both.sequences() == sequences && both.width() == 2 * width && width.is_multiple_of(*count));
        let extents = [Extent::lengths(queries), Extent::lengths(both), Extent::fixed(width / count)];
        Self { queue, heads, sequences, width, extents }
    }

    /// Each head's columns of `batch`, or of the keys in it.
    fn heads_of<'b>(&self, batch: &'b Batch) -> Matrices<'b> {
        Matrices {
            array: batch.gpu_values(),
            first: 0,
            stride: batch.width(),
            head: self.width / self.heads.count,
        }
    }

    /// Each head's columns of the values in `both`.
    fn values_of<'b>(&self, both: &'b Batch) -> Matrices<'b> {
        Matrices { first: self.width, ..self.heads_of(both) }
    }

    /// Scores or weights, in rows that have `each` for every head.
    fn scores<'b>(&self, array: &'b GpuArray, each: Extent) -> Matrices<'b> {
        Matrices { array, first: 0, stride: self.heads.count * each.most, head: each.most }
    }

    /// # Safety
    /// As for [`HeadProducts::launch`].
    unsafe fn multiply(&self, matrices: [Matrices; 3], extents: [Extent; 3], transposed: Transposed) {
        // SAFETY: the caller's promise.
        unsafe {
            HeadProducts::new(matrices, extents, transposed, [self.sequences, self.heads.count])
                .launch(self.queue)
        }
    }

    /// Writes softmax(Q Kᵀ / √d + bias) V to `mixed`, and returns the weights.
    fn between_rows(&self, biases: Option<&Parameter>, mixed: &Batch) -> GpuArray {
        let &Self { queue, heads, sequences, extents: [m, n, d], .. } = self;
        let Heads { queries, keys_and_values: both, count, pattern } = heads;
        assert!(biases.is_none_or(|biases| biases.gpu_values().len() == count * OFFSETS));
        let blocks = queries.rows() * count;
        let scale = 1.0 / (d.most as f32).sqrt();
        let top = if let Pattern::Sparse(top) = *pattern { top.min(n.most) } else { n.most };
        let weights = queue.array(blocks * n.most);
        let is_causal = *pattern == Pattern::Causal;
        let scores = self.scores(&weights, n);
        // SAFETY: each head of each query has room for the most keys, and `mixed` has the shape of the queries.
        #[rustfmt::skip]
        unsafe {
            self.multiply([self.heads_of(queries), self.heads_of(both), scores], [m, d, n], Second);
            kernels::weigh_keys(
                queue, blocks, &weights, m.starts, n.starts, sequences, *count, n.most, scale, biases, is_causal, top,
            );
            self.multiply([scores, self.values_of(both), self.heads_of(mixed)], [m, n, d], Neither);
        };
        weights
    }

    fn between_rows_backward(
        &self,
        gradient: &Batch,
        biases: Option<&mut Parameter>,
        weights: &GpuArray,
        to: &[Batch; 2],
    ) {
        let &Self { queue, heads, sequences, extents: [m, n, d], .. } = self;
        let Heads { queries, keys_and_values: both, count, .. } = heads;
        let blocks = queries.rows() * count;
        let scale = 1.0 / (d.most as f32).sqrt();
        assert_eq!(weights.len(), blocks * n.most);
        let by_scores = queue.array(weights.len());
        let by_offset = biases.as_ref().map(|_| queue.array(blocks * OFFSETS));
        let scores = self.scores(&by_scores, n);
        let mixed = self.heads_of(gradient);
        // SAFETY: as in the forward pass. Each gradient has the shape of what it belongs to.
        #[rustfmt::skip]
        unsafe {
            self.multiply([mixed, self.values_of(both), scores], [m, d, n], Second);
            kernels::weigh_keys_backward(
                queue, blocks, &by_scores, weights, m.starts, n.starts, sequences, *count, n.most, scale,
                by_offset.as_ref(),
            );
            self.multiply([scores, self.heads_of(both), self.heads_of(&to[0])], [m, n, d], Neither);
            self.multiply([scores, self.heads_of(queries), self.heads_of(&to[1])], [n, m, d], First);
            self.multiply([self.scores(weights, n), mixed, self.values_of(&to[1])], [n, m, d], First);
        };
        if let Some((biases, terms)) = biases.zip(by_offset) {
            sum_rows(&terms, None, &biases.gpu_gradient(), true);
        }
    }

    /// The columns of the queries or the keys in `batch`, at length 1.
    fn unit_columns(&self, batch: &Batch) -> UnitColumns {
        let &Self { queue, sequences, width, .. } = self;
        let values = batch.unwritten_like(width);
        let factors = queue.array(sequences * width);
        let blocks = narrow_strips(sequences, width);
        let stride = batch.width();
        // SAFETY: `batch` is at least `width` wide.
        unsafe {
            kernels::unit_columns(
                queue,
                blocks,
                batch,
                stride,
                width,
                batch.starts(),
                COLUMN_EPSILON,
                &factors,
                &values,
            )
        };
        UnitColumns { values, factors }
    }

    /// Writes V softmax(τ C)ᵀ to `mixed`, where C holds the cosines between the columns of Q and those of K.
    fn between_columns(&self, temperatures: &Parameter, mixed: &Batch) -> Covariances {
        let &Self { queue, heads, sequences, width, extents: [n, _, d] } = self;
        let Heads { queries, keys_and_values: both, count, .. } = heads;
        assert!(queries.spans().eq(both.spans()) && temperatures.rows() == *count);
        let units = [queries, both].map(|batch| self.unit_columns(batch));
        let [of_queries, of_keys] = units.each_ref().map(|units| self.heads_of(&units.values));
        let [cosines, weights] = [(); 2].map(|()| queue.array(sequences * width * d.most));
        // SAFETY: each head of each sequence has a square of cosines, and `mixed` has the shape of the queries.
        unsafe {
            self.multiply([of_queries, of_keys, self.scores(&cosines, d)], [d, n, d], First);
            kernels::weigh_columns(
                queue,
                sequences * width,
                &cosines,
                *count,
                d.most,
                temperatures,
                &weights,
            );
            self.multiply(
                [self.values_of(both), self.scores(&weights, d), self.heads_of(mixed)],
                [n, d, d],
                Second,
            );
        }
        Covariances { units, cosines, weights }
    }

    fn between_columns_backward(
        &self,
        gradient: &Batch,
        temperatures: &mut Parameter,
        kept: &Covariances,
        to: &[Batch; 2],
    ) {
        let &Self { queue, heads, sequences, width, extents: [n, _, d] } = self;
        let Covariances { units, cosines, weights } = kept;
        let blocks = sequences * width;
        let by_cosines = queue.array(cosines.len());
        let terms = queue.array(blocks);
        let scores = self.scores(&by_cosines, d);
        let mixed = self.heads_of(gradient);
        // SAFETY: as in the forward pass. Each gradient has the shape of what it belongs to.
        #[rustfmt::skip]
        unsafe {
            self.multiply([mixed, self.scores(weights, d), self.values_of(&to[1])], [n, d, d], Neither);
            self.multiply([mixed, self.values_of(&heads.keys_and_values), scores], [d, n, d], First);
            kernels::weigh_columns_backward(
                queue, blocks, &by_cosines, weights, cosines, heads.count, d.most, &*temperatures, &terms,
            );
        };
        sum_rows(&terms, None, &temperatures.gpu_gradient(), true);

        for (side, transposed) in [Second, Neither].into_iter().enumerate() {
            let UnitColumns { values, factors } = &units[side];
            let others = &units[1 - side].values;
            let to = &to[side];
            let by_units = values.unwritten_like(width);
            let blocks = narrow_strips(sequences, width);
            // SAFETY: as above.
            unsafe {
                self.multiply(
                    [self.heads_of(others), scores, self.heads_of(&by_units)],
                    [n, d, d],
                    transposed,
                );
                kernels::unit_columns_backward(
                    queue,
                    blocks,
                    &by_units,
                    values,
                    factors,
                    width,
                    n.starts,
                    to,
                    to.width(),
                );
            }
        }
    }
}
