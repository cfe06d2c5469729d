//! Embeddings, windows and pooling.

use super::{Cpu, convolution};
use crate::base::threads;
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::algebra::product::rows_per_thread;
use crate::engines::nn::batch::{Batch, Ids};
use crate::engines::nn::kinds::Lookup;
use crate::engines::nn::ops::{ForwardState, SequenceOps};
use crate::engines::nn::parameter::Parameter;

impl SequenceOps for Cpu {
    fn look_up(&self, table: &Parameter, ids: &Ids, lookup: Lookup) -> Batch {
        let width = table.width();
        let table = table.values();
        if lookup == Lookup::Each {
            let mut values = Vec::with_capacity(ids.all().len() * width);
            ids.all().iter().for_each(|&id| values.extend_from_slice(&table[id as usize * width..][..width]));
            return Batch::new(values, width).with_lengths(ids.iter().map(<[u32]>::len));
        }
        let mut output = Batch::zeros(ids.sequences(), width);
        let rows = rows_per_thread(ids.sequences(), 4 * width * ids.all().len() / ids.sequences().max(1));
        threads::map(output.values_mut().chunks_mut(rows * width).enumerate(), |(part, sums)| {
            vectorised! {
                for (row, sum) in sums.chunks_exact_mut(width).enumerate() {
                    let ids = ids.sequence(part * rows + row);
                    lanes::add_rows(table, ids, sum);
                    lanes::scale(sum, lookup.share(ids));
                }
            }
        });
        output
    }

    fn look_up_backward(
        &self,
        gradient: &Batch,
        table: &mut Parameter,
        ids: &Ids,
        lookup: Lookup,
        frozen_from: usize,
    ) {
        let mut terms = Vec::with_capacity(ids.all().len());
        for (sequence, ids) in ids.iter().enumerate() {
            for &id in ids {
                let from = if lookup == Lookup::Each { terms.len() } else { sequence };
                terms.push((id, lookup.share(ids), from));
            }
        }
        terms.retain(|&(id, ..)| (id as usize) < frozen_from);
        table.add_to_rows(terms, gradient.values());
    }

    fn unfold(&self, input: &Batch, window: usize) -> Batch {
        convolution::unfolded(input, window)
    }

    fn fold(&self, gradient: &Batch, window: usize) -> Batch {
        convolution::folded(gradient, window)
    }

    fn convolve(&self, input: &Batch, window: usize, weight: &Parameter, bias: &Parameter) -> Batch {
        convolution::forward(input, window, weight, bias)
    }

    fn convolve_backward_sparse(
        &self,
        gradient: &Batch,
        input: &Batch,
        weight: &mut Parameter,
    ) -> Option<Batch> {
        convolution::backward_sparse(gradient, input, weight)
    }

    fn max_pool(&self, input: &Batch) -> (Batch, ForwardState) {
        let width = input.width();
        let mut output = Batch::zeros(input.sequences(), width);
        // The row, within its sequence, that each value of the output came from.
        let mut winners = vec![0u32; output.values().len()];
        let rows = output.values_mut().chunks_exact_mut(width).zip(winners.chunks_exact_mut(width));
        vectorised! {
            for ((best, winners), span) in rows.zip(input.spans()).filter(|(_, span)| !span.is_empty()) {
                best.copy_from_slice(input.row(span.start));
                for (place, row) in (1..).zip(span.skip(1)) {
                    for ((best, winner), &value) in best.iter_mut().zip(&mut *winners).zip(input.row(row)) {
                        *winner = (*winner).max(place * u32::from(value > *best));
                        *best = if value > *best { value } else { *best };
                    }
                }
            }
        }
        (output, ForwardState::new(winners))
    }

    fn max_pool_backward(&self, gradient: &Batch, input: &Batch, winners: ForwardState) -> Batch {
        let winners: Vec<u32> = winners.take();
        let width = input.width();
        let mut grad_input = input.zeros_like(width);
        for (sequence, rows) in
            grad_input.sequences_mut().into_iter().enumerate().filter(|(_, rows)| !rows.is_empty())
        {
            for (column, &value) in gradient.row(sequence).iter().enumerate() {
                rows[winners[sequence * width + column] as usize * width + column] = value;
            }
        }
        grad_input
    }

    fn mean_pool(&self, input: &Batch) -> Batch {
        let mut output = Batch::zeros(input.sequences(), input.width());
        let means = output.values_mut().chunks_exact_mut(input.width());
        vectorised! {
            for (mean, span) in means.zip(input.spans()) {
                let share = 1.0 / span.len().max(1) as f32;
                for row in span {
                    lanes::add(mean, input.row(row));
                }
                lanes::scale(mean, share);
            }
        }
        output
    }

    fn mean_pool_backward(&self, gradient: &Batch, input: &Batch) -> Batch {
        let width = gradient.width();
        let mut grad_input = input.zeros_like(width);
        vectorised! {
            for (sequence, rows) in grad_input.sequences_mut().into_iter().enumerate() {
                let share = width as f32 / rows.len() as f32;
                for row in rows.chunks_exact_mut(width) {
                    lanes::add_scaled(row, share, gradient.row(sequence));
                }
            }
        }
        grad_input
    }
}
