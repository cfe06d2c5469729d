//! The time steps of an LSTM.

use std::cmp::Reverse;

use super::Cpu;
use crate::base::threads;
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::{flush, vectorised};
use crate::engines::algebra::product::{Operand, add_product_strided, rows_per_thread};
use crate::engines::nn::batch::Batch;
use crate::engines::nn::ops::{LstmOps, Recurrent, States};

impl LstmOps for Cpu {
    fn recur(&self, directions: &[Recurrent], sums: Vec<Batch>) -> Vec<States> {
        directions.iter().zip(sums).map(|(recurrent, sums)| forward(recurrent, sums)).collect()
    }

    fn recur_backward(
        &self,
        directions: &[Recurrent],
        gradients: &[Batch],
        states: &[States],
    ) -> Vec<[Batch; 2]> {
        (0..directions.len()).map(|at| backward(&directions[at], &gradients[at], &states[at])).collect()
    }
}

fn forward(recurrent: &Recurrent, mut gates: Batch) -> States {
    let units = recurrent.weights.width();
    let mut cells = gates.zeros_like(units);
    let mut hidden = gates.zeros_like(units);
    // Every step reads these weights, and is quicker with them transposed once.
    let weights = recurrent.weights.matrix().transposed().to_vec();
    let groups = recurrent.split_among_threads([&mut gates, &mut cells, &mut hidden]);
    threads::map(groups, |mut group| recurrent.forward_group(&mut group, Operand::new(&weights, 4 * units)));
    States { gates, cells, hidden }
}

fn backward(recurrent: &Recurrent, gradient: &Batch, states: &States) -> [Batch; 2] {
    let units = recurrent.weights.width();
    let mut grad_sums = gradient.zeros_like(4 * units);
    let mut last_states = gradient.zeros_like(units);
    let groups = recurrent.split_among_threads([&mut grad_sums, &mut last_states]);
    threads::map(groups, |mut group| recurrent.backward_group(&mut group, states, gradient));
    [grad_sums, last_states]
}

/// The rows of one sequence in each of the batches that a pass writes.
struct Sequence<'a, const N: usize> {
    index: usize,
    length: usize,
    rows: [&'a mut [f32]; N],
}

impl Recurrent<'_> {
    /// The row that is read at `time`.
    #[inline(always)]
    fn row_at(&self, time: usize, length: usize) -> usize {
        if self.reversed { length - 1 - time } else { time }
    }

    /// A group of sequences for each thread. A group is sorted longest first, so at any time step the sequences that
    /// have not yet ended are a prefix of it.
    fn split_among_threads<'a, const N: usize>(
        &self,
        batches: [&'a mut Batch; N],
    ) -> Vec<Vec<Sequence<'a, N>>> {
        let spans = batches[0].spans();
        let rows = batches[0].rows();
        let mut parts = batches.map(|batch| batch.sequences_mut().into_iter());
        let mut next = || parts.each_mut().map(|part| part.next().expect("the batches have one shape"));
        let mut sequences: Vec<_> = spans
            .enumerate()
            .map(|(index, span)| Sequence { index, length: span.len(), rows: next() })
            .collect();
        sequences.sort_by_key(|sequence| Reverse(sequence.length));
        let threads = rows.div_ceil(rows_per_thread(rows, self.weights.values().len()));
        let mut groups: Vec<Vec<_>> =
            (0..threads.clamp(1, sequences.len().max(1))).map(|_| Vec::new()).collect();
        for (place, sequence) in sequences.into_iter().enumerate() {
            let group = place % groups.len();
            groups[group].push(sequence);
        }
        groups
    }

    /// Replaces the inputs' contributions to the gates by the gates, and writes the cell states and hidden states.
    fn forward_group(&self, group: &mut [Sequence<3>], recurrent: Operand) {
        let units = self.weights.width();
        let mut states = vec![0.0; group.len() * units];
        let mut sums = vec![0.0; group.len() * 4 * units];
        let mut memories = states.clone();
        for time in 0..group.first().map_or(0, |longest| longest.length) {
            let active = group.partition_point(|sequence| sequence.length > time);
            for (sequence, sums) in group[..active].iter().zip(sums.chunks_exact_mut(4 * units)) {
                let row = self.row_at(time, sequence.length);
                sums.copy_from_slice(&sequence.rows[0][row * 4 * units..][..4 * units]);
            }
            if time > 0 {
                let states = Operand::new(&states[..active * units], units);
                add_product_strided(states, recurrent, &mut sums, 4 * units);
            }
            let carried = states.chunks_exact_mut(units).zip(memories.chunks_exact_mut(units));
            vectorised! {
                for ((sequence, sums), (state, memory)) in group[..active].iter_mut().zip(sums.chunks_exact(4 * units)).zip(carried) {
                    let at = self.row_at(time, sequence.length) * units;
                    let [gates, cells, hidden] = &mut sequence.rows;
                    step(sums, &mut gates[4 * at..][..4 * units], memory, state);
                    cells[at..][..units].copy_from_slice(memory);
                    hidden[at..][..units].copy_from_slice(state);
                }
            }
        }
    }

    /// Writes the gradient with respect to the gates' pre-activations, and each row's previous hidden state.
    fn backward_group(&self, group: &mut [Sequence<2>], saved: &States, gradient: &Batch) {
        let units = self.weights.width();
        let mut grad_states = vec![0.0; group.len() * units];
        let mut grad_sums = vec![0.0; group.len() * 4 * units];
        let mut grad_memories = grad_states.clone();
        let zeros = vec![0.0; units];
        for time in (0..group.first().map_or(0, |longest| longest.length)).rev() {
            let active = group.partition_point(|sequence| sequence.length > time);
            let carried = grad_states.chunks_exact_mut(units).zip(grad_memories.chunks_exact_mut(units));
            let sequences = group[..active].iter_mut().zip(grad_sums.chunks_exact_mut(4 * units));
            vectorised! {
                for ((sequence, grad_sums), (grad_state, grad_memory)) in sequences.zip(carried) {
                    let index = sequence.index;
                    let at = self.row_at(time, sequence.length) * units;
                    let cells = saved.cells.sequence(index);
                    let mut last_cell = &zeros[..];
                    if time > 0 {
                        let last = self.row_at(time - 1, sequence.length) * units;
                        last_cell = &cells[last..];
                        sequence.rows[1][at..][..units].copy_from_slice(&saved.hidden.sequence(index)[last..][..units]);
                    }
                    lanes::add(grad_state, &gradient.sequence(index)[at..]);
                    let gates = &saved.gates.sequence(index)[4 * at..];
                    step_backward(gates, [&cells[at..], last_cell], grad_state, grad_memory, grad_sums);
                    sequence.rows[0][4 * at..][..4 * units].copy_from_slice(grad_sums);
                    grad_state.fill(0.0);
                }
            }
            if time > 0 {
                let grad_sums = Operand::new(&grad_sums[..active * 4 * units], 4 * units);
                add_product_strided(grad_sums, self.weights.matrix(), &mut grad_states, units);
            }
        }
    }
}

/// The four gates of a row.
#[inline(always)]
fn quarters(gates: &[f32], units: usize) -> [&[f32]; 4] {
    [&gates[..units], &gates[units..][..units], &gates[2 * units..][..units], &gates[3 * units..][..units]]
}

#[inline(always)]
fn step(sums: &[f32], gates: &mut [f32], memory: &mut [f32], state: &mut [f32]) {
    let units = memory.len();
    for (gate, &sum) in gates.iter_mut().zip(&sums[..3 * units]) {
        *gate = lanes::sigmoid(sum);
    }
    for (gate, &sum) in gates[3 * units..].iter_mut().zip(&sums[3 * units..]) {
        *gate = lanes::tanh(sum);
    }
    let [input, forget, output, candidate] = quarters(gates, units);
    let state = &mut state[..units];
    for unit in 0..units {
        memory[unit] = flush(forget[unit] * memory[unit] + input[unit] * candidate[unit]);
        state[unit] = flush(output[unit] * lanes::tanh(memory[unit]));
    }
}

/// `cells` are the cell states of this step and of the previous one. `grad_memory` comes in as the gradient with
/// respect to the first, and is left as that with respect to the second.
#[inline(always)]
fn step_backward(
    gates: &[f32],
    cells: [&[f32]; 2],
    grad_state: &[f32],
    grad_memory: &mut [f32],
    grad_sums: &mut [f32],
) {
    let units = grad_memory.len();
    let [input, forget, output, candidate] = quarters(gates, units);
    let cell = &cells[0][..units];
    let last_cell = &cells[1][..units];
    let grad_state = &grad_state[..units];
    let (grad_input, rest) = grad_sums.split_at_mut(units);
    let (grad_forget, rest) = rest.split_at_mut(units);
    let (grad_output, rest) = rest.split_at_mut(units);
    let grad_candidate = &mut rest[..units];
    for unit in 0..units {
        let squashed = lanes::tanh(cell[unit]);
        grad_output[unit] = flush(grad_state[unit] * squashed * output[unit] * (1.0 - output[unit]));
        grad_memory[unit] += grad_state[unit] * output[unit] * (1.0 - squashed * squashed);
    }
    for unit in 0..units {
        grad_input[unit] = flush(grad_memory[unit] * candidate[unit] * input[unit] * (1.0 - input[unit]));
        grad_candidate[unit] =
            flush(grad_memory[unit] * input[unit] * (1.0 - candidate[unit] * candidate[unit]));
    }
    for unit in 0..units {
        grad_forget[unit] = flush(grad_memory[unit] * last_cell[unit] * forget[unit] * (1.0 - forget[unit]));
        grad_memory[unit] = flush(grad_memory[unit] * forget[unit]);
    }
}
