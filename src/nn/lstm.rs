//! Long short-term memory.

use std::cmp::Reverse;

use super::batch::Batch;
use super::compose::Concat;
use super::dense::Dense;
use super::lanes::{self, flush, vectorised};
use super::layer::{Layer, Pass};
use super::parameter::{Parameter, weights};
use super::product::{Operand, add_product, add_product_strided, rows_per_thread};
use super::random::Random;
use crate::threads;

/// Reads each sequence a row at a time, and gives its hidden state after each.
#[derive(Clone, Debug)]
pub struct Lstm {
    /// From an input row to the gates: input, forget, output and the candidate, `units` values each.
    input: Dense,
    /// From the last hidden state to the gates.
    recurrent: Parameter,
    reversed: bool,
}

/// What the backward pass needs.
struct Saved {
    /// After their activations.
    gates: Batch,
    cells: Batch,
    hidden: Batch,
}

/// The rows of one sequence in each of the batches that a pass writes.
struct Sequence<'a, const N: usize> {
    index: usize,
    length: usize,
    rows: [&'a mut [f32]; N],
}

impl Lstm {
    /// From rows of `inputs` values to rows of `units`, reading from first to last.
    pub fn new(inputs: usize, units: usize, random: &mut Random) -> Self {
        let mut input = Dense::new(inputs, 4 * units, random);
        // Forget gates start open, so that gradients reach far back from the first step.
        input.bias.values_mut()[units..2 * units].fill(1.0);
        Self { input, recurrent: Parameter::weight("recurrent", units, 4 * units, random), reversed: false }
    }

    /// Reads from last to first. The output rows stay in the input's order.
    #[must_use]
    pub fn reversed(self) -> Self {
        Self { reversed: true, ..self }
    }

    /// One for each direction, side by side: rows of twice `units` values.
    pub fn both_ways(inputs: usize, units: usize, random: &mut Random) -> Concat {
        Concat::new(Self::new(inputs, units, random)).and(Self::new(inputs, units, random).reversed())
    }

    /// The row that is read at `time`.
    #[inline(always)]
    fn row_at(&self, time: usize, length: usize) -> usize {
        if self.reversed { length - 1 - time } else { time }
    }

    /// Deals the sequences out to threads. Each hand has its longest first, so those that are still being read
    /// at any time are at its front.
    fn deal<'a, const N: usize>(&self, batches: [&'a mut Batch; N]) -> Vec<Vec<Sequence<'a, N>>> {
        let (spans, rows) = (batches[0].spans(), batches[0].rows());
        let mut parts = batches.map(|batch| batch.sequences_mut().into_iter());
        let mut next = || parts.each_mut().map(|part| part.next().expect("the batches have one shape"));
        let mut sequences: Vec<_> = spans
            .enumerate()
            .map(|(index, span)| Sequence { index, length: span.len(), rows: next() })
            .collect();
        sequences.sort_by_key(|sequence| Reverse(sequence.length));
        let threads = rows.div_ceil(rows_per_thread(rows, self.recurrent.values().len()));
        let mut hands: Vec<Vec<_>> =
            (0..threads.clamp(1, sequences.len().max(1))).map(|_| Vec::new()).collect();
        for (place, sequence) in sequences.into_iter().enumerate() {
            let hand = place % hands.len();
            hands[hand].push(sequence);
        }
        hands
    }

    /// Turns the inputs' sums into gates, and writes cells and hidden states.
    fn read(&self, hand: &mut [Sequence<3>], recurrent: Operand) {
        let units = self.recurrent.width();
        let (mut states, mut sums) = (vec![0.0; hand.len() * units], vec![0.0; hand.len() * 4 * units]);
        let mut memories = states.clone();
        for time in 0..hand.first().map_or(0, |longest| longest.length) {
            let active = hand.partition_point(|sequence| sequence.length > time);
            for (sequence, sums) in hand[..active].iter().zip(sums.chunks_exact_mut(4 * units)) {
                sums.copy_from_slice(
                    &sequence.rows[0][self.row_at(time, sequence.length) * 4 * units..][..4 * units],
                );
            }
            if time > 0 {
                add_product_strided(
                    Operand::new(&states[..active * units], units),
                    recurrent,
                    &mut sums,
                    4 * units,
                );
            }
            let carried = states.chunks_exact_mut(units).zip(memories.chunks_exact_mut(units));
            vectorised! {
                for ((sequence, sums), (state, memory)) in hand[..active].iter_mut().zip(sums.chunks_exact(4 * units)).zip(carried) {
                    let at = self.row_at(time, sequence.length) * units;
                    let [gates, cells, hidden] = &mut sequence.rows;
                    step(sums, &mut gates[4 * at..][..4 * units], memory, state);
                    cells[at..][..units].copy_from_slice(memory);
                    hidden[at..][..units].copy_from_slice(state);
                }
            }
        }
    }

    /// Writes the gradient by the gates' sums, and for each row the hidden state that went into it.
    fn read_back(&self, hand: &mut [Sequence<2>], saved: &Saved, gradient: &Batch) {
        let units = self.recurrent.width();
        let (mut by_states, mut by_sums) = (vec![0.0; hand.len() * units], vec![0.0; hand.len() * 4 * units]);
        let (mut by_memories, zeros) = (by_states.clone(), vec![0.0; units]);
        for time in (0..hand.first().map_or(0, |longest| longest.length)).rev() {
            let active = hand.partition_point(|sequence| sequence.length > time);
            let carried = by_states.chunks_exact_mut(units).zip(by_memories.chunks_exact_mut(units));
            let sequences = hand[..active].iter_mut().zip(by_sums.chunks_exact_mut(4 * units));
            vectorised! {
                for ((sequence, by_sums), (by_state, by_memory)) in sequences.zip(carried) {
                    let (index, at) = (sequence.index, self.row_at(time, sequence.length) * units);
                    let (cells, mut last_cell) = (saved.cells.sequence(index), &zeros[..]);
                    if time > 0 {
                        let last = self.row_at(time - 1, sequence.length) * units;
                        last_cell = &cells[last..];
                        sequence.rows[1][at..][..units].copy_from_slice(&saved.hidden.sequence(index)[last..][..units]);
                    }
                    lanes::add(by_state, &gradient.sequence(index)[at..]);
                    let gates = &saved.gates.sequence(index)[4 * at..];
                    step_back(gates, [&cells[at..], last_cell], by_state, by_memory, by_sums);
                    sequence.rows[0][4 * at..][..4 * units].copy_from_slice(by_sums);
                    by_state.fill(0.0);
                }
            }
            if time > 0 {
                let by_sums = Operand::new(&by_sums[..active * 4 * units], 4 * units);
                add_product_strided(by_sums, self.recurrent.matrix(), &mut by_states, units);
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
    let ([input, forget, output, candidate], state) = (quarters(gates, units), &mut state[..units]);
    for unit in 0..units {
        memory[unit] = flush(forget[unit] * memory[unit] + input[unit] * candidate[unit]);
        state[unit] = flush(output[unit] * lanes::tanh(memory[unit]));
    }
}

/// `cells` are this step's and the one before. `by_memory` goes from the first to the second.
#[inline(always)]
fn step_back(
    gates: &[f32],
    cells: [&[f32]; 2],
    by_state: &[f32],
    by_memory: &mut [f32],
    by_sums: &mut [f32],
) {
    let units = by_memory.len();
    let [input, forget, output, candidate] = quarters(gates, units);
    let (cell, last_cell, by_state) = (&cells[0][..units], &cells[1][..units], &by_state[..units]);
    let (by_input, rest) = by_sums.split_at_mut(units);
    let (by_forget, rest) = rest.split_at_mut(units);
    let (by_output, rest) = rest.split_at_mut(units);
    let by_candidate = &mut rest[..units];
    for unit in 0..units {
        let squashed = lanes::tanh(cell[unit]);
        by_output[unit] = flush(by_state[unit] * squashed * output[unit] * (1.0 - output[unit]));
        by_memory[unit] += by_state[unit] * output[unit] * (1.0 - squashed * squashed);
    }
    for unit in 0..units {
        by_input[unit] = flush(by_memory[unit] * candidate[unit] * input[unit] * (1.0 - input[unit]));
        by_candidate[unit] = flush(by_memory[unit] * input[unit] * (1.0 - candidate[unit] * candidate[unit]));
    }
    for unit in 0..units {
        by_forget[unit] = flush(by_memory[unit] * last_cell[unit] * forget[unit] * (1.0 - forget[unit]));
        by_memory[unit] = flush(by_memory[unit] * forget[unit]);
    }
}

weights!(Lstm: input, recurrent);

impl Layer for Lstm {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let units = self.recurrent.width();
        let (mut cells, mut hidden) = (input.zeros_like(units), input.zeros_like(units));
        let mut gates = self.input.forward(input, pass);
        // Every step reads these weights, and is quicker with them transposed once.
        let recurrent = self.recurrent.matrix().transposed().to_vec();
        let hands = self.deal([&mut gates, &mut cells, &mut hidden]);
        threads::map(hands, |mut hand| self.read(&mut hand, Operand::new(&recurrent, 4 * units)));
        pass.save(Saved { gates, cells, hidden: hidden.clone() });
        hidden
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let (saved, units): (Saved, _) = (pass.restore(), self.recurrent.width());
        let (mut by_sums, mut last_states) = (gradient.zeros_like(4 * units), gradient.zeros_like(units));
        let hands = self.deal([&mut by_sums, &mut last_states]);
        threads::map(hands, |mut hand| self.read_back(&mut hand, &saved, &gradient));
        let by_gates = Operand::new(by_sums.values(), 4 * units).transposed();
        add_product(by_gates, Operand::new(last_states.values(), units), self.recurrent.gradient_mut());
        self.input.backward(by_sums, pass)
    }
}
