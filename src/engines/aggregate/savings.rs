//! The shortcuts that make training faster than word2vec.c's step, and which of them each job gets.
//!
//! All but the last only change which random choices are made, and `draws.rs` applies them. `docs/design.md` says what each gains.

/// The most neighbouring centres that share their negatives. Three would be a sixth faster, and cost a point and a
/// half on analogies.
pub(crate) const MAX_GROUP: usize = 2;

/// The widest window radius at which skip-gram can train the windows of a group as one.
pub(crate) const MAX_MERGED_RADIUS: u32 = (u64::BITS / MAX_GROUP as u32 - 1 - MAX_GROUP as u32) / 2;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Savings {
    /// How many neighbouring centres form a group, which shares one set of negatives and one window radius. Their
    /// windows hold nearly the same inputs, so each input is scored against the negatives only once.
    pub group: u32,
    /// How many groups one set of negatives serves, while its rows are in the cache.
    pub reuse: u32,
    /// How many levels at the top of the Huffman tree are subsampled, as common words are.
    pub thinned_levels: u32,
    /// The position weights learn from one window in so many. Every window has them all, so that is plenty.
    pub position_period: u32,
    /// A thread has its own copy of each row that it visits this often in an epoch.
    pub hot_visits: f32,
}

/// What the choice depends on.
pub(crate) struct Workload {
    pub cbow: bool,
    pub window: u32,
    pub words: usize,
    pub has_tree: bool,
    pub has_subwords: bool,
    pub has_documents: bool,
    /// The length of the corpus.
    pub tokens: usize,
    /// How many centres there are over all epochs.
    pub centres: f64,
    pub epochs: f64,
}

impl Savings {
    pub const NONE: Self =
        Self { group: 1, reuse: 1, thinned_levels: 0, position_period: 1, hot_visits: 64.0 };

    /// A GPU has no cache of its own for each aggregate to keep negatives in, so it does not share them.
    pub fn for_gpu(work: &Workload) -> Self {
        // Thinning leaves each node this many steps, and most paths reach well below the thinned nodes.
        const STEPS_PER_NODE: f64 = 32_768.0;
        const WORDS_PER_NODE: f64 = 64.0;
        const MAX_LEVELS: u32 = 10;
        // With many more steps than this, the position weights grow until training diverges.
        const POSITION_STEPS: f64 = 400_000.0;
        let nodes = (work.centres / STEPS_PER_NODE).min(work.words as f64 / WORDS_PER_NODE);
        Self {
            thinned_levels: (nodes.log2() as u32).min(MAX_LEVELS),
            position_period: ((work.centres / POSITION_STEPS) as u32).max(4),
            ..Self::NONE
        }
    }

    pub fn for_cpu(work: &Workload) -> Self {
        // Shared negatives add noise, which only a long run averages out. A short run is quick without them.
        let million_tokens = (work.tokens as f64).max(work.centres / 5.0) / 1e6;
        // A word meets a reused set of negatives only once. A document's row or a common n-gram is in most
        // windows, so it meets the set every time. With n-grams, that costs five points on analogies.
        let centres_per_set = match work {
            Workload { has_subwords: true, .. } => 1,
            Workload { has_documents: true, window: 0, .. } => (million_tokens as u32).clamp(1, 2),
            Workload { has_documents: true, cbow: false, .. } => 1,
            Workload { has_documents: true, .. } => 4,
            _ => (million_tokens as u32).clamp(1, 12),
        };
        let can_group =
            !work.has_tree && !work.has_documents && (work.cbow || work.window <= MAX_MERGED_RADIUS);
        let group = if can_group { centres_per_set.min(MAX_GROUP as u32) } else { 1 };
        // With windows, the changes to a row's copies are averaged. That slows its learning, which only many visits make up
        // for: with a sixteenth of these, CBOW on 4 million words loses three points on analogies.
        let visits_in_run = if work.window > 0 { 5120.0 } else { 0.0 };
        let hot_visits = Self::NONE.hot_visits.max((visits_in_run / work.epochs.max(1.0)) as f32);
        Self { group, reuse: centres_per_set.div_ceil(group), hot_visits, ..Self::for_gpu(work) }
    }
}
