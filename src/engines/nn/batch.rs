//! What goes into and between layers: sequences of ids, and sequences of rows.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::base::device::{GpuArray, Queue};
use crate::engines::algebra::product::{Factor, Operand};

/// Sequences of ids, of any lengths: what an [`Embedding`](super::Embedding) takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ids {
    ids: Vec<u32>,
    offsets: Vec<usize>,
}

impl Default for Ids {
    fn default() -> Self {
        Self { ids: Vec::new(), offsets: vec![0] }
    }
}

impl Ids {
    /// Adds a sequence, which may be empty.
    pub fn push(&mut self, sequence: impl IntoIterator<Item = u32>) {
        self.ids.extend(sequence);
        self.offsets.push(self.ids.len());
    }

    /// How many sequences there are.
    pub fn sequences(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The ids of one sequence.
    pub fn sequence(&self, index: usize) -> &[u32] {
        &self.ids[self.offsets[index]..self.offsets[index + 1]]
    }

    /// The sequences in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        (0..self.sequences()).map(|index| self.sequence(index))
    }

    /// The ids of all sequences, end to end.
    pub fn all(&self) -> &[u32] {
        &self.ids
    }
}

impl<S: IntoIterator<Item = u32>> FromIterator<S> for Ids {
    fn from_iter<I: IntoIterator<Item = S>>(sequences: I) -> Self {
        let mut ids = Self::default();
        sequences.into_iter().for_each(|sequence| ids.push(sequence));
        ids
    }
}

/// Sequences of rows of one width, stored end to end.
///
/// There is no padding, so none can change a result or cost time. Clones share the values until one is written.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    values: Arc<Vec<f32>>,
    width: usize,
    /// Sequence `i` has the rows `offsets[i]..offsets[i + 1]`.
    offsets: Arc<[usize]>,
    /// If the values lie on a GPU, `values` is empty. Only the crate's own networks are ever there.
    on_gpu: Option<GpuBatch>,
}

#[derive(Clone, Debug, PartialEq)]
struct GpuBatch {
    values: GpuArray,
    /// The offsets, which are sent once a kernel needs them. Batches with the same sequences share them.
    starts: Arc<OnceLock<GpuArray>>,
}

impl Batch {
    /// Rows of `width` values, each a sequence of its own.
    ///
    /// # Panics
    /// If `width` is 0 or does not divide the number of values.
    pub fn new(values: Vec<f32>, width: usize) -> Self {
        assert!(width > 0 && values.len().is_multiple_of(width), "values that are no rows of {width}");
        Self { offsets: (0..=values.len() / width).collect(), values: values.into(), width, on_gpu: None }
    }

    /// The same rows, as sequences of these lengths.
    ///
    /// # Panics
    /// If the lengths do not add up to the number of rows.
    #[must_use]
    pub fn with_lengths(self, lengths: impl IntoIterator<Item = usize>) -> Self {
        let mut offsets = vec![0];
        lengths.into_iter().for_each(|length| offsets.push(offsets[offsets.len() - 1] + length));
        assert_eq!(offsets.last(), Some(&self.rows()), "lengths that do not add up to the rows");
        let on_gpu = self.on_gpu.map(|old| GpuBatch { starts: Arc::default(), ..old });
        Self { offsets: offsets.into(), on_gpu, ..self }
    }

    /// Zeros in sequences of the same lengths, with rows of `width`.
    #[must_use]
    pub fn zeros_like(&self, width: usize) -> Self {
        assert!(width > 0, "rows of no values");
        Self {
            values: vec![0.0; self.rows() * width].into(),
            width,
            offsets: self.offsets.clone(),
            on_gpu: None,
        }
    }

    /// A row of zeros for each sequence.
    pub(crate) fn zeros(sequences: usize, width: usize) -> Self {
        Self::new(vec![0.0; sequences * width], width)
    }

    /// How many values a row has.
    pub fn width(&self) -> usize {
        self.width
    }

    /// How many rows all sequences have together.
    pub fn rows(&self) -> usize {
        self.offsets[self.sequences()]
    }

    /// How many sequences there are.
    pub fn sequences(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Which rows each sequence has.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + use<> {
        let offsets = self.offsets.clone();
        (0..self.sequences()).map(move |index| offsets[index]..offsets[index + 1])
    }

    /// One row. Rows are numbered through the whole batch.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    /// The rows of one sequence.
    pub fn sequence(&self, index: usize) -> &[f32] {
        &self.values[self.offsets[index] * self.width..self.offsets[index + 1] * self.width]
    }

    /// All values, in row-major order.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// As [`values`](Self::values), but mutable.
    pub fn values_mut(&mut self) -> &mut [f32] {
        Arc::make_mut(&mut self.values).as_mut_slice()
    }

    pub(crate) fn matrix(&self) -> Operand<'_> {
        Operand::new(&self.values, self.width)
    }

    pub(crate) fn factor(&self) -> Factor<'_> {
        Factor::new(&self.values, self.array(), [self.rows(), self.width])
    }

    /// The values, if they lie on a GPU.
    pub(crate) fn array(&self) -> Option<&GpuArray> {
        self.on_gpu.as_ref().map(|on_gpu| &on_gpu.values)
    }

    /// Moves the batch to the host's memory, and waits for the GPU that it comes from.
    pub(crate) fn fetched(self) -> Self {
        let Some(array) = self.array() else { return self };
        Self { values: array.to_vec().into(), on_gpu: None, ..self }
    }

    /// Moves the batch to the GPU of `queue`, if there is a queue.
    pub(crate) fn sent(self, queue: Option<&Queue>) -> Self {
        let Some(queue) = queue else { return self };
        let on_gpu = Some(GpuBatch { values: queue.upload(&self.values), starts: Arc::default() });
        Self { values: Arc::default(), on_gpu, ..self }
    }

    /// The rows of each sequence, as separate slices that threads can write.
    pub(crate) fn sequences_mut(&mut self) -> Vec<&mut [f32]> {
        let spans = self.spans();
        let width = self.width;
        let mut rest = self.values_mut();
        spans.map(|span| rest.split_off_mut(..span.len() * width).expect("spans cover the rows")).collect()
    }
}

#[cfg(feature = "cuda")]
impl Batch {
    /// Rows for a kernel to write, each a sequence of its own.
    pub(super) fn unwritten(queue: &Queue, rows: usize, width: usize) -> Self {
        let on_gpu = Some(GpuBatch { values: queue.array(rows * width), starts: Arc::default() });
        Self { values: Arc::default(), width, offsets: (0..=rows).collect(), on_gpu }
    }

    /// Rows for a kernel to write, in sequences of the same lengths.
    pub(super) fn unwritten_like(&self, width: usize) -> Self {
        let GpuBatch { values, starts } = self.on_gpu();
        let on_gpu =
            Some(GpuBatch { values: values.queue().array(self.rows() * width), starts: starts.clone() });
        Self { width, on_gpu, ..self.clone() }
    }

    /// The values of a batch that must be on a GPU.
    pub(super) fn gpu_values(&self) -> &GpuArray {
        &self.on_gpu().values
    }

    /// The first row of each sequence, and then the number of rows.
    pub(super) fn starts(&self) -> &GpuArray {
        let GpuBatch { values, starts } = self.on_gpu();
        starts.get_or_init(|| {
            values.queue().upload(&Vec::from_iter(self.offsets.iter().map(|&row| row as u32)))
        })
    }

    #[track_caller]
    pub(super) fn assert_shape_of(&self, other: &Self) {
        assert_eq!([self.rows(), self.width], [other.rows(), other.width], "batches of two shapes");
    }

    /// The most rows in a sequence.
    pub(super) fn longest(&self) -> usize {
        self.spans().map(|span| span.len()).max().unwrap_or(0)
    }

    fn on_gpu(&self) -> &GpuBatch {
        self.on_gpu.as_ref().expect("a network's batches are all on one device")
    }
}

#[cfg(feature = "cuda")]
impl Ids {
    /// Where each sequence starts among all ids, and then their number.
    pub(super) fn starts(&self) -> impl Iterator<Item = u32> {
        self.offsets.iter().map(|&start| start as u32)
    }
}
