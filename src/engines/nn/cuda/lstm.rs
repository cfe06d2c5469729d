//! The time steps of an LSTM, with the product and the gates fused. A launch takes all directions and all sequences.

use bytemuck::{Pod, Zeroable};

use super::kernels;
use super::pointwise::transposed;
use crate::base::device::{GpuArray, Queue};
use crate::engines::nn::batch::Batch;
use crate::engines::nn::ops::{LstmOps, Recurrent, States};

/// Up to this many units, one block takes a whole sequence, and a launch takes [`TIMES`] time steps. A wider layer would
/// keep one warp busy for longer than a launch takes, so it is cut into strips of 8 units, with a launch for each time step.
const NARROW: usize = 128;
const TIMES: usize = 256;

/// The `Direction` of `ptx/lstm.cuh`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct KernelDirection {
    weights: u64,
    sums: u64,
    gates: u64,
    cells: u64,
    hidden: u64,
    gradient: u64,
    carried: u64,
    last_states: u64,
    reversed: u64,
}

impl KernelDirection {
    fn new(recurrent: Recurrent, weights: &GpuArray, sums: &Batch, states: &States) -> Self {
        let units = states.hidden.width();
        assert_eq!(
            [sums.width(), recurrent.weights.rows(), recurrent.weights.width()],
            [4 * units, 4 * units, units]
        );
        let [sums, gates, cells, hidden] = [sums, &states.gates, &states.cells, &states.hidden].map(address);
        let reversed = recurrent.reversed.into();
        Self { weights: weights.at(0).raw(), sums, gates, cells, hidden, reversed, ..Self::default() }
    }
}

fn address(batch: &Batch) -> u64 {
    batch.gpu_values().at(0).raw()
}

/// Launches a pass over `directions`, which have these `states`.
///
/// # Safety
/// The directions point to all the arrays that the pass uses, in the sizes that their states call for.
unsafe fn launch(queue: &Queue, directions: &[KernelDirection], states: &[States], is_backward: bool) {
    let hidden = &states[0].hidden;
    states.iter().for_each(|states| states.hidden.assert_shape_of(hidden));
    let (units, sequences, longest) = (hidden.width(), hidden.sequences(), hidden.longest());
    let (strips, groups, times) =
        if units <= NARROW { (1, sequences, TIMES) } else { (units.div_ceil(8), sequences.div_ceil(4), 1) };
    let blocks = directions.len() * groups * strips;
    let directions = &queue.upload(directions);
    let starts = hidden.starts();
    for done in (0..longest).step_by(times) {
        let count = times.min(longest - done);
        // SAFETY: the caller's promise.
        unsafe {
            if is_backward {
                let first = longest - done - count;
                kernels::recur_backward(
                    queue, blocks, directions, units, strips, starts, sequences, first, count,
                );
            } else {
                kernels::recur(queue, blocks, directions, units, strips, starts, sequences, done, count);
            }
        }
    }
}

impl LstmOps for Queue {
    fn recur(&self, directions: &[Recurrent], sums: Vec<Batch>) -> Vec<States> {
        let units = directions[0].weights.width();
        let weights: Vec<_> =
            directions.iter().map(|of| transposed(of.weights.gpu_values(), units)).collect();
        let unwritten = |sums: &Batch| {
            let [gates, cells, hidden] = [4 * units, units, units].map(|width| sums.unwritten_like(width));
            States { gates, cells, hidden }
        };
        let states: Vec<_> = sums.iter().map(unwritten).collect();
        let direction = |at: usize| {
            KernelDirection::new(directions[at], weights[at].gpu_values(), &sums[at], &states[at])
        };
        let all: Vec<_> = (0..directions.len()).map(direction).collect();
        // SAFETY: the arrays were made for these states, and are still held.
        unsafe { launch(self, &all, &states, false) };
        states
    }

    fn recur_backward(
        &self,
        directions: &[Recurrent],
        gradients: &[Batch],
        states: &[States],
    ) -> Vec<[Batch; 2]> {
        let (mut all, mut results, mut carried) = (Vec::new(), Vec::new(), Vec::new());
        for ((&recurrent, gradient), states) in directions.iter().zip(gradients).zip(states) {
            gradient.assert_shape_of(&states.hidden);
            let units = gradient.width();
            let [grad_sums, last_states] = [4 * units, units].map(|width| gradient.unwritten_like(width));
            let grad_cells = self.array(gradient.sequences() * units);
            all.push(KernelDirection {
                gradient: address(gradient),
                carried: grad_cells.at(0).raw(),
                last_states: address(&last_states),
                ..KernelDirection::new(recurrent, recurrent.weights.gpu_values(), &grad_sums, states)
            });
            results.push([grad_sums, last_states]);
            carried.push(grad_cells);
        }
        // SAFETY: as in the forward pass, which made the states.
        unsafe { launch(self, &all, states, true) };
        results
    }
}
