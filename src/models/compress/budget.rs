//! Fits the rows of a model or a classifier into a file of a given size.

use crate::base::error::Result;
use crate::models::storage::container::Destination;

/// More than the header's numbers and its padding can grow by, once rows are added.
const HEADER_SLACK: usize = 400;

/// The size of the file that `write` writes.
pub(crate) fn file_size(write: impl FnOnce(Destination) -> Result<()>) -> Result<usize> {
    let mut bytes = Vec::new();
    write(Destination::Memory(&mut bytes)).map(|()| bytes.len())
}

/// What a file takes beside the rows that are still to be chosen. `write` writes it without those rows.
pub(crate) fn fixed_size(write: impl FnOnce(Destination) -> Result<()>) -> Result<usize> {
    file_size(write).map(|size| size + HEADER_SLACK)
}

/// Marks more rows as kept, those with the most importance per byte first, until they take `budget` bytes.
/// With a row come the other rows that it `needs`.
pub(crate) fn keep_within<Needed: Iterator<Item = usize>>(
    is_kept: &mut [bool],
    mut budget: usize,
    importance: &[f32],
    bytes: impl Fn(usize) -> usize,
    needs: impl Fn(usize) -> Needed,
) {
    let open = (0..is_kept.len()).filter(|&row| !is_kept[row]);
    let mut order = Vec::from_iter(open.map(|row| (importance[row] / bytes(row) as f32, row)));
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, row) in order {
        let needed = || needs(row).chain([row]);
        if let Some(left) = budget.checked_sub(needed().filter(|&row| !is_kept[row]).map(&bytes).sum()) {
            needed().for_each(|row| is_kept[row] = true);
            budget = left;
        }
    }
}
