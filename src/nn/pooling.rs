//! Pooling, which turns a sequence into one row.

use super::batch::Batch;
use super::lanes::{self, vectorised};
use super::layer::{Layer, Pass};
use super::parameter::Weights;

/// Gives each sequence the greatest value of each column, or zeros if it is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaxPool;

/// Gives each sequence the mean of its rows, or zeros if it is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct MeanPool;

impl Weights for MaxPool {}

impl Layer for MaxPool {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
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
        pass.save((input, winners));
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let (input, winners): (Batch, Vec<u32>) = pass.restore();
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
}

impl Weights for MeanPool {}

impl Layer for MeanPool {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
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
        pass.save(input);
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let width = gradient.width();
        let mut grad_input = pass.restore::<Batch>().zeros_like(width);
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
