//! The time steps of an LSTM. Each is one launch for all sequences, with the product and the gates fused.

use super::kernels;
use super::pointwise::transposed;
use crate::base::device::Queue;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::ops::{LstmOps, Recurrent, States};

/// A block takes 8 units of 4 sequences.
fn blocks(batch: &Batch, units: usize) -> usize {
    batch.sequences().div_ceil(4) * units.div_ceil(8)
}

impl LstmOps for Queue {
    fn recur(&self, Recurrent { weights, reversed }: Recurrent, sums: Batch) -> States {
        let units = weights.width();
        let starts = sums.starts();
        let sequences = sums.sequences();
        assert_eq!([sums.width(), weights.rows()], [4 * units; 2]);
        let [gates, cells, hidden] = [4 * units, units, units].map(|width| sums.unwritten_like(width));
        let blocks = blocks(&sums, units);
        let weights = transposed(weights.gpu_values(), units);
        for time in 0..sums.longest() {
            // SAFETY: all have the same sequences, with the widths that `units` gives them.
            unsafe {
                kernels::recur(
                    self, blocks, &sums, &weights, units, starts, sequences, time, reversed, &gates, &cells,
                    &hidden,
                );
            }
        }
        States { gates, cells, hidden }
    }

    fn recur_backward(&self, recurrent: Recurrent, gradient: &Batch, states: &States) -> (Batch, Batch) {
        let Recurrent { weights, reversed } = recurrent;
        let States { gates, cells, hidden } = states;
        let units = weights.width();
        let starts = hidden.starts();
        let sequences = hidden.sequences();
        gradient.assert_shape_of(hidden);
        assert_eq!([hidden.width(), weights.rows()], [units, 4 * units]);
        let [grad_sums, last_states] = [4 * units, units].map(|width| hidden.unwritten_like(width));
        let blocks = blocks(hidden, units);
        let carried = self.array(sequences * units);
        for time in (0..hidden.longest()).rev() {
            // SAFETY: as in the forward pass, which made the states.
            #[rustfmt::skip]
            unsafe {
                kernels::recur_backward(
                    self, blocks, gradient, gates, cells, hidden, weights, units, starts, sequences, time, reversed,
                    &carried, &grad_sums, &last_states,
                );
            };
        }
        (grad_sums, last_states)
    }
}
