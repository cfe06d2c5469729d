//! What companions are fitted to: sets of items, each with the set that it should predict.

use crate::text::vocab::lists::Lists;

/// A longer set is cut into pieces, since its cost grows with the square of its length.
const LONGEST: usize = 256;

/// A sequence is cut into windows of each of these lengths, so that near events count more than far ones.
const WINDOWS: [usize; 5] = [1, 4, 16, 64, LONGEST];

/// An example's weight falls with this power of its length, or a few huge baskets would outweigh all others.
const LENGTH_POWER: f32 = 0.75;

/// The penalty on squared weights, for each time that an event is used.
const RIDGE: f32 = 4.0;

pub(super) struct Examples {
    /// The distinct rows of each example.
    pub inputs: Lists,
    /// What each example of a sequence predicts. A set predicts itself.
    later: Option<Lists>,
    pub weights: Vec<f32>,
    pub events: usize,
    /// For each row, the last list that it was put in.
    marks: Vec<usize>,
}

impl Examples {
    pub fn new(items: usize, has_times: bool) -> Self {
        Self {
            inputs: Lists::new(),
            later: has_times.then(Lists::new),
            weights: Vec::new(),
            events: 0,
            marks: vec![0; items],
        }
    }

    pub fn items(&self) -> usize {
        self.marks.len()
    }

    pub fn targets(&self) -> &Lists {
        self.later.as_ref().unwrap_or(&self.inputs)
    }

    pub fn ridge(&self) -> f32 {
        RIDGE * if self.later.is_some() { WINDOWS.len() as f32 } else { 1.0 }
    }

    pub fn add_group(&mut self, rows: &[u32]) {
        if rows.len() < 2 {
            return;
        }
        self.events += rows.len();
        if self.later.is_none() {
            let length = rows.len().div_ceil(rows.len().div_ceil(LONGEST));
            return rows.chunks(length).for_each(|piece| self.add(piece, piece, 1.0));
        }
        let shorter = WINDOWS.partition_point(|&length| length < rows.len());
        for &length in &WINDOWS[..shorter] {
            // A window predicts the window that starts a quarter of its length later.
            let shift = length.div_ceil(4);
            for end in (1..rows.len()).rev().step_by(length) {
                let start = end.saturating_sub(length);
                let later = if start == 0 && length > 1 { 0 } else { start + shift };
                self.add(&rows[start..end], &rows[later..rows.len().min(end + shift)], 1.0);
            }
        }
        if shorter < WINDOWS.len() {
            self.add(rows, rows, (WINDOWS.len() - shorter) as f32);
        }
    }

    fn add(&mut self, inputs: &[u32], targets: &[u32], times: f32) {
        let mark = 2 * self.weights.len() + 1;
        let mut is_new = |row: u32, mark| std::mem::replace(&mut self.marks[row as usize], mark) != mark;
        let start = self.inputs.items.len();
        self.inputs.push(inputs.iter().copied().filter(|&row| is_new(row, mark)));
        if let Some(later) = &mut self.later {
            later.push(targets.iter().copied().filter(|&row| is_new(row, mark + 1)));
        }
        self.weights.push(times * ((self.inputs.items.len() - start) as f32).powf(-LENGTH_POWER));
    }
}
