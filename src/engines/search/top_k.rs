//! The best `k` of a stream of scored rows.

/// Gathers up to twice `k` rows and then drops the worse half, which costs less per row than a heap.
/// A larger score is better. Rows that are offered in rising order tie in favour of the earlier.
#[derive(Clone)]
pub(crate) struct TopK {
    k: usize,
    bar: f32,
    found: Vec<(f32, u32)>,
}

impl TopK {
    /// Takes only scores above `floor`, which may be minus infinity.
    pub fn new(k: usize, floor: f32) -> Self {
        Self { k, bar: if k == 0 { f32::INFINITY } else { floor }, found: Vec::new() }
    }

    /// The score that a row must beat. Kernels compare a whole register with it before they offer any row.
    #[inline(always)]
    pub fn bar(&self) -> f32 {
        self.bar
    }

    /// Adds the row if its score beats the [bar](Self::bar). NaN beats nothing.
    #[inline(always)]
    pub fn offer(&mut self, score: f32, row: u32) {
        if score > self.bar {
            // Adding zero turns -0 into 0, so that the two tie.
            self.found.push((score + 0.0, row));
            if self.found.len() / 2 >= self.k {
                self.trim();
            }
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

    /// Keeps the best `k`, and raises the bar to the worst of them.
    fn trim(&mut self) {
        if self.found.len() > self.k {
            self.found.select_nth_unstable_by(self.k - 1, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            self.found.truncate(self.k);
            self.bar = self.found[self.k - 1].0;
        }
    }
}
