//! The best `k` of a stream of scored rows.

/// Gathers up to twice `k` rows and then drops the worse half, which costs less per row than a heap.
#[derive(Clone)]
pub(super) struct TopK {
    k: usize,
    found: Vec<(f32, u32)>,
}

impl TopK {
    /// `k` is at least 1.
    pub fn new(k: usize) -> Self {
        Self { k, found: Vec::new() }
    }

    /// Adds a row whose score is above `threshold`, and may raise that to the `k`-th best score so far.
    #[inline]
    pub fn push(&mut self, score: f32, row: u32, threshold: &mut f32) {
        self.found.push((score + 0.0, row));
        if self.found.len() == 2 * self.k {
            self.trim();
            *threshold = self.found[self.k - 1].0;
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.found.extend(other.found);
        self.trim();
    }

    /// The best `k` rows, in no particular order.
    pub fn into_rows(mut self) -> Vec<u32> {
        self.trim();
        self.found.into_iter().map(|(_, row)| row).collect()
    }

    /// Keeps the best `k`, with the worst of them last.
    fn trim(&mut self) {
        if self.found.len() > self.k {
            self.found.select_nth_unstable_by(self.k - 1, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            self.found.truncate(self.k);
        }
    }
}
