//! The best `k` of a stream of scored rows.

/// A score and a row as one integer, which is cheap to compare. The best key is the least: that with the largest
/// score, and of those the earliest row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RankKey(u64);

impl RankKey {
    #[inline(always)]
    pub fn new(score: f32, row: u32) -> Self {
        // Adding zero turns -0 into 0, so that the two tie.
        Self(u64::from(Self::flip((score + 0.0).to_bits())) << 32 | u64::from(row))
    }

    pub fn score(self) -> f32 {
        f32::from_bits(Self::flip((self.0 >> 32) as u32))
    }

    pub fn row(self) -> u32 {
        self.0 as u32
    }

    /// The bits of negative floats already rise as the floats fall. This reverses the others, and undoes itself.
    #[inline(always)]
    fn flip(bits: u32) -> u32 {
        if bits >> 31 == 0 { bits ^ (u32::MAX >> 1) } else { bits }
    }
}

/// Gathers up to twice `k` rows and then drops the worse half, which costs less per row than a heap.
/// A larger score is better. Rows that are offered in rising order tie in favour of the earlier.
#[derive(Clone)]
pub(crate) struct TopK {
    k: usize,
    bar: f32,
    found: Vec<RankKey>,
}

impl TopK {
    /// Takes only scores above `floor`, which may be minus infinity.
    pub fn new(k: usize, floor: f32) -> Self {
        let bar = if k == 0 { f32::INFINITY } else { floor };
        Self { k, bar, found: Vec::with_capacity(2 * k.min(64)) }
    }

    /// The places of the best `k` of the `scores` that are above `floor`, in no particular order.
    #[cfg(feature = "networks")]
    pub fn of(scores: &[f32], k: usize, floor: f32) -> impl Iterator<Item = u32> + use<> {
        const BLOCK: usize = 32;
        let mut best = Self::new(k, floor);
        for (block, first) in scores.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            // The compiler compares whole registers here.
            if block.iter().fold(false, |any, &score| any | (score > best.bar)) {
                block.iter().zip(first..).for_each(|(&score, row)| best.offer(score, row));
            }
        }
        best.into_rows().into_iter()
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
            self.found.push(RankKey::new(score, row));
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
        self.found.into_iter().map(RankKey::row).collect()
    }

    /// Keeps the best `k`, and raises the bar to the worst of them.
    fn trim(&mut self) {
        if self.found.len() > self.k {
            self.found.select_nth_unstable(self.k - 1);
            self.found.truncate(self.k);
            self.bar = self.found[self.k - 1].score();
        }
    }
}
