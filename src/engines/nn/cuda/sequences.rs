//! Embeddings, windows and pooling.

use super::kernels;
use super::kernels::{NULL, narrow_strips, wide_strips};
use crate::base::device::{GpuArray, Queue};
use crate::engines::nn::batch::{Batch, Ids};
use crate::engines::nn::kinds::Lookup;
use crate::engines::nn::ops::{ForwardState, ProductOps, SequenceOps};
use crate::engines::nn::parameter::Parameter;

/// Sends several lists in one copy. Also returns where each starts.
pub(super) fn upload_lists<const N: usize>(queue: &Queue, lists: [&[u32]; N]) -> (GpuArray, [usize; N]) {
    let mut end = 0;
    let firsts = lists.map(|list| {
        end += list.len();
        end - list.len()
    });
    (queue.upload(&lists.concat()), firsts)
}

/// The bits of the factor on each sequence's sum.
fn shares(ids: &Ids, lookup: Lookup) -> Vec<u32> {
    ids.iter().map(|ids| lookup.share(ids).to_bits()).collect()
}

/// Pools by the maximum if `winners` is given, and otherwise by the mean.
fn pool(queue: &Queue, input: &Batch, winners: Option<&GpuArray>) -> Batch {
    let width = input.width();
    let to = Batch::unwritten(queue, input.sequences(), input.width());
    assert!(winners.is_none_or(|winners| winners.len() == to.gpu_values().len()));
    // SAFETY: there is a row for each sequence.
    unsafe {
        kernels::pool(queue, narrow_strips(to.rows(), width), input, width, input.starts(), winners, &to)
    };
    to
}

fn pool_backward(queue: &Queue, gradient: &Batch, input: &Batch, winners: Option<&GpuArray>) -> Batch {
    let width = input.width();
    let sequences = input.sequences();
    let to = input.unwritten_like(input.width());
    assert!(winners.into_iter().chain([gradient.gpu_values()]).all(|array| array.len() == sequences * width));
    let blocks = wide_strips(to.rows(), width);
    // SAFETY: there is a row for each sequence.
    unsafe {
        kernels::pool_backward(queue, blocks, gradient, width, input.starts(), sequences, winners, &to)
    };
    to
}

impl SequenceOps for Queue {
    fn look_up(&self, table: &Parameter, ids: &Ids, lookup: Lookup) -> Batch {
        let rows = table.rows();
        let width = table.width();
        assert!(ids.all().iter().max().is_none_or(|&id| (id as usize) < rows), "an id has no row");
        if lookup == Lookup::Each {
            let sent = self.upload(ids.all());
            let to = Batch::unwritten(self, ids.all().len(), width);
            // SAFETY: every id has a row in both.
            unsafe {
                kernels::look_up(self, narrow_strips(to.rows(), width), table, width, &sent, NULL, NULL, &to)
            };
            return to.with_lengths(ids.iter().map(<[u32]>::len));
        }
        let (sent, firsts) =
            upload_lists(self, [ids.all(), &Vec::from_iter(ids.starts()), &shares(ids, lookup)]);
        let [all, starts, shares] = firsts.map(|first| sent.at(first));
        let to = Batch::unwritten(self, ids.sequences(), width);
        // SAFETY: every id has a row in the table, and every sequence one in `to`.
        unsafe {
            kernels::look_up(self, narrow_strips(to.rows(), width), table, width, all, starts, shares, &to)
        };
        to
    }

    /// The host sorts the uses by their row of the table, so that one block sums each row's gradient, in a fixed order.
    fn look_up_backward(
        &self,
        gradient: &Batch,
        table: &mut Parameter,
        ids: &Ids,
        lookup: Lookup,
        frozen_from: usize,
    ) {
        let is_each = lookup == Lookup::Each;
        let width = table.width();
        assert_eq!(
            [gradient.rows(), gradient.width()],
            [if is_each { ids.all().len() } else { ids.sequences() }, width]
        );
        let learns = |id: &u32| (*id as usize) < frozen_from;
        let slots = table.touch(ids.all().iter().copied().filter(learns));
        let to = table.gpu_gradient();
        let rows = table.touched_rows().unwrap_or_default();

        // A counting sort. Each slot's place in `starts` moves from its first use to its end.
        let mut starts = vec![0; rows.len() + 2];
        let mut uses = vec![0; slots.len()];
        slots.iter().for_each(|&slot| starts[slot as usize + 2] += 1);
        (2..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);
        let sequences =
            (0..).zip(ids.iter()).flat_map(|(sequence, ids)| ids.iter().map(move |id| (id, sequence)));
        let sources = (0..).zip(sequences).filter(|(_, (id, _))| learns(id));
        for ((place, (_, sequence)), slot) in sources.zip(slots) {
            let next = &mut starts[slot as usize + 1];
            uses[*next as usize] = if is_each { place } else { sequence };
            *next += 1;
        }

        let blocks = narrow_strips(rows.len(), width);
        let shares = if is_each { Vec::new() } else { shares(ids, lookup) };
        let (sent, firsts) = upload_lists(self, [rows, &starts, &uses, &shares]);
        let [rows, starts, uses, shares] = firsts.map(|first| sent.at(first));
        let shares = (!is_each).then_some(shares);
        // SAFETY: `touch` has checked the table's rows, and each use is a row of the gradient.
        unsafe { kernels::look_up_backward(self, blocks, gradient, width, rows, starts, uses, shares, &to) };
    }

    fn unfold(&self, input: &Batch, window: usize) -> Batch {
        let to = input.unwritten_like(window * input.width());
        let blocks = wide_strips(to.rows(), to.width());
        // SAFETY: a window stays inside its sequence.
        unsafe {
            kernels::unfold(
                self,
                blocks,
                input,
                input.width(),
                input.starts(),
                input.sequences(),
                window,
                &to,
            )
        };
        to
    }

    fn fold(&self, gradient: &Batch, window: usize) -> Batch {
        let to = gradient.unwritten_like(gradient.width() / window);
        let blocks = wide_strips(to.rows(), to.width());
        // SAFETY: a window stays inside its sequence.
        unsafe {
            kernels::fold(self, blocks, gradient, to.width(), to.starts(), to.sequences(), window, &to)
        };
        to
    }

    fn convolve(&self, input: &Batch, window: usize, weight: &Parameter, bias: &Parameter) -> Batch {
        self.product(self.unfold(input, window).factor(), weight.factor().transposed(), Some(bias), input)
    }

    fn max_pool(&self, input: &Batch) -> (Batch, ForwardState) {
        let winners = self.array(input.sequences() * input.width());
        (pool(self, input, Some(&winners)), ForwardState::new(winners))
    }

    fn max_pool_backward(&self, gradient: &Batch, input: &Batch, winners: ForwardState) -> Batch {
        pool_backward(self, gradient, input, Some(&winners.take()))
    }

    fn mean_pool(&self, input: &Batch) -> Batch {
        pool(self, input, None)
    }

    fn mean_pool_backward(&self, gradient: &Batch, input: &Batch) -> Batch {
        pool_backward(self, gradient, input, None)
    }
}
