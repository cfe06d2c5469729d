//! Changed rows, as they travel between replicas of the weights.
//!
//! The rows go in ranges of [`RANGE`], which are assigned round-robin to their *owners*, so that each owner has as many
//! common words as any other. A replica sends each owner its changes to that owner's rows, and gets them back
//! [merged](crate::engines::aggregate::merge) with the other replicas'. All add the same numbers, and so keep the same bits.
//!
//! A message is a [`LossSum`] and then, in rising order, each changed row's number and change. A change is in
//! bfloat16, which halves the traffic and has the range of `f32`.

use rayon::prelude::*;

use crate::base::error::{Error, Result};
use crate::base::matrix::LINE;
use crate::base::simd::{Kernel, SafeKernel, Simd, Vector};
use crate::engines::aggregate::merge::{NO_OVERSHOOT, merge_row};
use crate::engines::aggregate::{LossSum, RowNumbers, VectorWeights};

const RANGE: usize = 64;

/// For each owner, the rows that differ between `base` and `now`.
pub(crate) fn between(
    base: &VectorWeights,
    now: &VectorWeights,
    loss_sum: LossSum,
    owners: usize,
) -> Vec<Vec<u8>> {
    let (dim, stride) = (base.input.dim(), base.input.stride());
    let ranges: Vec<_> = ranges(base).zip(ranges(now)).collect();
    let of_range = |mut bytes: Vec<u8>, number: usize| {
        let (base, now) = ranges[number];
        for (row, (base, now)) in (number * RANGE..).zip(base.chunks(stride).zip(now.chunks(stride))) {
            if bytemuck::cast_slice::<_, u32>(base) != bytemuck::cast_slice::<_, u32>(now) {
                push(&mut bytes, row as u64, now[..dim].iter().zip(base).map(|(now, base)| now - base));
            }
        }
        bytes
    };
    let of_owner = |owner| (owner..ranges.len()).into_par_iter().step_by(owners).fold(Vec::new, of_range);
    (0..owners).map(|owner| message(loss_sum, of_owner(owner).collect())).collect()
}

/// One message for an owner's rows, from that of each replica in a fixed order.
pub(crate) fn merge(messages: &[&[u8]], dim: usize, simd: Simd) -> Result<Vec<u8>> {
    let mut loss_sum = LossSum::default();
    let mut all = Vec::new();
    for message in messages {
        let (theirs, changes) = read(message, dim)?;
        loss_sum += theirs;
        all.extend(changes);
    }
    // Stable, so that each row's versions keep their order.
    all.par_sort_by_key(|change| change.row);
    let rows = all.par_chunk_by(|a, b| a.row == b.row).fold(ChangeMerger::default, |mut merger, versions| {
        merger.push(versions, dim, simd);
        merger
    });
    Ok(message(loss_sum, rows.map(|merger| merger.bytes).collect()))
}

/// Adds each owner's merged changes to `base`, and sets those rows of `now` to the result. Gives all replicas' loss,
/// and the rows.
pub(crate) fn apply(
    messages: &[&[u8]],
    base: &mut VectorWeights,
    now: &mut VectorWeights,
) -> Result<(LossSum, RowNumbers)> {
    let (dim, stride) = (base.input.dim(), base.input.stride());
    let owners = messages.iter().map(|message| read(message, dim)).collect::<Result<Vec<_>>>()?;
    let loss_sum = owners.first().ok_or_else(damaged)?.0;
    let ranges: Vec<_> = ranges_mut(base).zip(ranges_mut(now)).collect();
    ranges.into_par_iter().enumerate().try_for_each(|(number, (base, now))| {
        let changes = &owners[number % owners.len()].1;
        let first = (number * RANGE) as u64;
        let start = changes.partition_point(|change| change.row < first);
        for change in changes[start..].iter().take_while(|change| change.row < first + RANGE as u64) {
            let at = change.row.checked_sub(first).ok_or_else(damaged)? as usize * stride;
            let row = base.get_mut(at..at + dim).ok_or_else(damaged)?;
            row.iter_mut().zip(change.values()).for_each(|(value, change)| *value += change);
            now[at..at + dim].copy_from_slice(row);
        }
        Ok(())
    })?;
    let first_output = base.input.rows().next_multiple_of(RANGE) as u64;
    let mut rows = RowNumbers::default();
    for change in owners.iter().flat_map(|(_, changes)| changes) {
        match change.row.checked_sub(first_output) {
            Some(row) => rows.output.push(row as u32),
            None => rows.input.push(change.row as u32),
        }
    }
    Ok((loss_sum, rows))
}

fn ranges(VectorWeights { input, output }: &VectorWeights) -> impl Iterator<Item = &[f32]> {
    [input, output].into_iter().flat_map(|matrix| matrix.padded().chunks(RANGE * matrix.stride()))
}

fn ranges_mut(VectorWeights { input, output }: &mut VectorWeights) -> impl Iterator<Item = &mut [f32]> {
    let length = RANGE * input.stride();
    input.padded_mut().chunks_mut(length).chain(output.padded_mut().chunks_mut(length))
}

#[derive(Clone, Copy)]
struct Change<'a> {
    /// The number of the row's range times [`RANGE`], plus the row's place in that range.
    row: u64,
    halves: &'a [[u8; 2]],
}

impl Change<'_> {
    fn values(self) -> impl ExactSizeIterator<Item = f32> {
        self.halves.iter().map(|&half| f32::from_bits(u32::from(u16::from_le_bytes(half)) << 16))
    }
}

fn push(bytes: &mut Vec<u8>, row: u64, values: impl ExactSizeIterator<Item = f32>) {
    bytes.extend(row.to_le_bytes());
    let start = bytes.len();
    bytes.resize(start + 2 * values.len(), 0);
    for (half, value) in bytes[start..].as_chunks_mut().0.iter_mut().zip(values) {
        *half = ((value.to_bits().saturating_add(1 << 15) >> 16) as u16).to_le_bytes();
    }
}

fn message(loss_sum: LossSum, mut rows: Vec<Vec<u8>>) -> Vec<u8> {
    rows.insert(0, [loss_sum.loss.to_le_bytes(), loss_sum.predictions.to_le_bytes()].concat());
    rows.concat()
}

fn read(message: &[u8], dim: usize) -> Result<(LossSum, Vec<Change<'_>>)> {
    let (loss, rest) = message.split_first_chunk().ok_or_else(damaged)?;
    let (predictions, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
    let changes = rest.chunks(8 + 2 * dim).map(|bytes| {
        let (row, halves) = bytes.split_first_chunk().filter(|(_, halves)| halves.len() == 2 * dim)?;
        Some(Change { row: u64::from_le_bytes(*row), halves: halves.as_chunks().0 })
    });
    let loss_sum = LossSum { loss: f64::from_le_bytes(*loss), predictions: u64::from_le_bytes(*predictions) };
    Ok((loss_sum, changes.collect::<Option<_>>().ok_or_else(damaged)?))
}

fn damaged() -> Error {
    Error::input("a worker's changes cannot be read; install the same w2v on every machine")
}

/// The merged rows so far, and room to merge the next in.
#[derive(Default)]
struct ChangeMerger {
    bytes: Vec<u8>,
    /// A row of zeros, and then each change, which is a version of that row.
    rows: Vec<f32>,
}

impl ChangeMerger {
    fn push(&mut self, versions: &[Change], dim: usize, simd: Simd) {
        if let [only] = versions {
            return push(&mut self.bytes, only.row, only.values());
        }
        let width = dim.next_multiple_of(LINE);
        self.rows.clear();
        self.rows.resize((1 + versions.len()) * width, 0.0);
        for (row, change) in self.rows.chunks_mut(width).skip(1).zip(versions) {
            row.iter_mut().zip(change.values()).for_each(|(value, change)| *value = change);
        }
        simd.run(MergeRows { rows: &mut self.rows, width });
        push(&mut self.bytes, versions[0].row, self.rows[..dim].iter().copied());
    }
}

/// Moves the first of two or more rows by the merged changes that led from it to the others.
struct MergeRows<'a> {
    rows: &'a mut [f32],
    width: usize,
}

// SAFETY: it borrows its rows, and checks their width.
unsafe impl SafeKernel for MergeRows<'_> {}

impl Kernel for MergeRows<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        assert!(self.width.is_multiple_of(LINE) && self.rows.len() >= 2 * self.width);
        let rows: Vec<_> = self.rows.chunks_exact_mut(self.width).map(<[f32]>::as_mut_ptr).collect();
        // SAFETY: the rows are whole cache lines long, and the caller vouches for the CPU.
        unsafe { merge_row::<V>(rows[0], &rows[1..], NO_OVERSHOOT, self.width) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::matrix::Matrix;

    const DIM: usize = 3;

    /// Zeros, but for 1 at each output row and column.
    fn weights(ones: &[(usize, usize)]) -> VectorWeights {
        let [input, mut output] = [100, 200].map(|rows| Matrix::zeros(rows, DIM).unwrap());
        ones.iter().for_each(|&(row, column)| output.row_mut(row)[column] = 1.0);
        VectorWeights { input, output }
    }

    #[test]
    fn only_changed_rows_travel_each_to_its_owner_and_all_replicas_end_alike() {
        let mut replicas =
            [weights(&[(0, 0), (70, 0), (199, 2)]), weights(&[(0, 0), (70, 1)]), weights(&[(0, 0), (70, 2)])];
        let loss_sum = LossSum { loss: 0.5, predictions: 2 };
        let sent = replicas.each_ref().map(|now| between(&weights(&[]), now, loss_sum, 3));
        let rows = |message: &Vec<u8>| read(message, DIM).unwrap().1.len();
        assert_eq!(
            sent.each_ref().map(|sent| sent.iter().map(rows).collect::<Vec<_>>()),
            [[1, 0, 2], [1, 0, 1], [1, 0, 1]]
        );

        let simd = Simd::available()[0];
        let merged =
            [0, 1, 2].map(|owner| merge(&sent.each_ref().map(|sent| &sent[owner][..]), DIM, simd).unwrap());
        for now in &mut replicas {
            let mut base = weights(&[]);
            let (loss_sum, written) = apply(&merged.each_ref().map(Vec::as_slice), &mut base, now).unwrap();
            assert_eq!((loss_sum.loss, loss_sum.predictions), (1.5, 6));
            assert_eq!((written.input, written.output), (vec![], vec![70, 0, 199]));
            assert_eq!(base.output.padded(), now.output.padded());
            let rows = [0, 70, 199].map(|row| base.output.row(row));
            assert_eq!(rows, [[1.0, 0.0, 0.0], [1.0; 3], [0.0, 0.0, 1.0]]);
        }
    }

    #[test]
    fn a_change_is_rounded_to_the_nearest_bfloat16_and_nan_stays_nan() {
        let values = [1.005, -3e-20, f32::from_bits(u32::MAX)];
        let mut bytes = Vec::new();
        push(&mut bytes, 7, values.into_iter());
        let message = message(LossSum::default(), vec![bytes]);
        let found: Vec<_> = read(&message, DIM).unwrap().1[0].values().collect();
        assert!(found[0] == 1.0078125 && (found[1] / values[1] - 1.0).abs() < 0.004 && found[2].is_nan());
        assert!(read(&message[..message.len() - 1], DIM).is_err());
    }
}
