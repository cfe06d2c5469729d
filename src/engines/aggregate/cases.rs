//! Small random jobs, on which every engine must do what the reference does.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::reference::{Part, Reference};
use super::savings::Savings;
use super::{Aggregate, Engine, Job, LossSum, Negatives, VectorWeights, draws};
use crate::base::matrix::Matrix;
use crate::text::vocab::lists::Lists;
use crate::text::vocab::sampler::{Sampler, keep_thresholds};
use crate::text::vocab::{BREAK, huffman};

/// Input rows beyond the words': subwords, then tags. Any position weights follow.
const EXTRA_ROWS: u32 = 8;

/// Checks `per_mode` cases in each of the six modes. They are the same on every run.
pub(crate) fn for_each(per_mode: u32, check: impl Fn(Case)) {
    for (mode, (sampling, tree)) in
        [(true, false), (false, true), (true, true)].repeat(2).into_iter().enumerate()
    {
        let config = Config {
            cases: per_mode,
            rng_seed: RngSeed::Fixed(mode as u64),
            failure_persistence: None,
            max_shrink_iters: 100,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&Case::arbitrary(mode >= 3, sampling, tree), |case| {
            check(case);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub cbow: bool,
    /// Zero for no negative sampling.
    pub negatives: u32,
    pub tree: bool,
    pub dim: usize,
    pub words: u32,
    pub ids: Vec<u32>,
    pub window: u32,
    pub fixed_window: bool,
    pub reuse: u32,
    pub group: u32,
    pub thinned_levels: u32,
    pub sample: f64,
    pub subwords: bool,
    pub tags: usize,
    /// Zero for no position weights.
    pub position_period: u32,
    pub score_scale: f32,
    pub frozen: bool,
    pub frozen_output: bool,
    /// The length of each aggregate.
    pub span: usize,
    pub seed: u64,
}

/// The weights after a run, and the loss that it met.
pub(crate) struct CaseResult {
    pub weights: VectorWeights,
    pub loss_sum: LossSum,
}

impl Case {
    fn arbitrary(cbow: bool, sampling: bool, tree: bool) -> impl Strategy<Value = Self> {
        let rarely = || prop::bool::weighted(0.25);
        // Two words make repeats certain, and frequent breaks make one-word sentences.
        let text =
            (select(vec![2u32, 5, 40, 400]), select(vec![0.0, 0.1, 0.4])).prop_flat_map(|(words, breaks)| {
                let id = (prop::bool::weighted(breaks), 0..words)
                    .prop_map(|(end, id)| if end { BREAK } else { id });
                (Just(words), prop::collection::vec(id, 1..70))
            });
        let step = (
            select(vec![1, 7, 16, 100, 128, 300, 520]),
            select(vec![1, 2, 5, 5, 8, 40, u32::MAX]),
            rarely(),
            select(vec![1, 3, 5, 5, 6, 17]),
            select(vec![1, 2, 8]),
            select(vec![0.0, 0.01]),
        );
        let rows = (rarely(), select(vec![0, 0, 0, 1, 3]), rarely(), rarely(), rarely());
        (text, step, rows, select(vec![1, 9, 1024]), any::<u64>()).prop_map(
            move |(text, step, rows, span, seed)| {
                let (words, ids) = text;
                let (dim, window, fixed_window, negatives, reuse, sample) = step;
                let (subwords, tags, tags_alone, frozen, frozen_output) = rows;
                let window = if tags > 0 && tags_alone { 0 } else { window };
                let negatives = if sampling { negatives } else { 0 };
                Self {
                    cbow,
                    negatives,
                    tree,
                    dim,
                    words,
                    ids,
                    window,
                    fixed_window,
                    reuse,
                    group: 1,
                    thinned_levels: 0,
                    sample,
                    subwords,
                    tags,
                    position_period: 0,
                    score_scale: if seed >> 20 & 1 == 0 { 1.0 } else { 0.4 },
                    frozen,
                    frozen_output,
                    span,
                    seed,
                }
            },
        )
    }

    /// The case with no word twice, and with one group of targets for skip-gram, so that no row comes up again
    /// within a step.
    pub fn without_repeats(self) -> Self {
        let ids = (0..).zip(&self.ids).map(|(at, &id)| if id == BREAK { id } else { at }).collect();
        Self { ids, words: 70, negatives: self.negatives.clamp(1, 5), tree: false, subwords: false, ..self }
    }

    /// The case as CBOW with position weights.
    pub fn with_positions(self) -> Self {
        let window = self.window.clamp(1, 40);
        let position_period = [1, 3][self.seed as usize >> 21 & 1];
        Self { cbow: true, window, fixed_window: true, tags: 0, position_period, ..self }
    }

    /// The weights that every run starts from. Scores are of the order of 1.
    pub fn start(&self) -> VectorWeights {
        let words = self.words as usize;
        let outputs = if self.negatives > 0 { words } else { 0 } + if self.tree { words - 1 } else { 0 };
        let random = |rows: usize, seed: u64| {
            let mut matrix = Matrix::zeros(rows, self.dim).unwrap();
            for at in 0..rows * self.dim {
                let uniform = (draws::bits(seed, at as u64) >> 40) as f32 / (1 << 23) as f32 - 1.0;
                matrix.row_mut(at / self.dim)[at % self.dim] = 1.5 * uniform / (self.dim as f32).powf(0.25);
            }
            matrix
        };
        let inputs =
            words + EXTRA_ROWS as usize + if self.position_period > 0 { 2 * self.window as usize } else { 0 };
        VectorWeights { input: random(inputs, self.seed), output: random(outputs, !self.seed) }
    }

    /// Runs the case as one batch, on the engine that `engine` makes.
    pub fn run(
        &self,
        rate: f32,
        engine: impl for<'a> FnOnce(Job<'a>, VectorWeights) -> Box<dyn Engine + 'a>,
    ) -> CaseResult {
        let counts: Vec<u64> = (1..=u64::from(self.words)).map(|rank| 4000 / rank).collect();
        let sampler = Sampler::new(&counts, 0.75);
        let paths = huffman::paths(&counts);
        let mut subwords = Lists::new();
        for word in 0..self.words {
            subwords.push([word].into_iter().chain((0..word % 4).map(|n| self.words + (word + n * n) % 4)));
        }
        let tags: Vec<u32> = (self.words + 4..self.words + EXTRA_ROWS).collect();
        let frozen: Vec<bool> = (0..self.words + EXTRA_ROWS).map(|row| row % 3 == 1).collect();
        let job = Job {
            ids: &self.ids,
            counts: &counts,
            keep: &keep_thresholds(&counts, self.sample),
            cbow: self.cbow,
            window: self.window,
            fixed_window: self.fixed_window,
            negatives: (self.negatives > 0).then_some(Negatives { sampler: &sampler, count: self.negatives }),
            paths: self.tree.then_some(&paths),
            savings: Savings {
                group: self.group,
                reuse: self.reuse,
                thinned_levels: self.thinned_levels,
                position_period: self.position_period,
                ..Savings::NONE
            },
            positions: (self.position_period > 0).then_some(self.words + EXTRA_ROWS),
            subwords: self.subwords.then_some(&subwords),
            tags: &tags,
            frozen: if self.frozen { &frozen } else { &[] },
            frozen_output: self.frozen_output,
            drawn_ids: None,
        };
        let aggregate = |start: usize| Aggregate {
            span: start..(start + self.span).min(self.ids.len()),
            seed: self.seed,
            rate,
            score_scale: self.score_scale,
            tags: start % 2..start % 2 + self.tags,
        };
        let batch: Vec<_> = (0..self.ids.len()).step_by(self.span).map(aggregate).collect();
        let mut engine = engine(job, self.start());
        let loss_sum = engine.run(&batch).unwrap();
        CaseResult { weights: engine.finish().unwrap(), loss_sum }
    }

    pub fn reference(&self, rate: f32) -> CaseResult {
        self.run(rate, |job, weights| Box::new(Reference { job, weights }))
    }

    /// A learning rate at which no row moves by more than about `distance` of its length, so that effects
    /// of the second order are about `distance` times those of the first.
    pub fn rate_for(&self, distance: f32) -> f32 {
        let inputs = (2 * self.window as usize).min(self.ids.len()) + self.tags;
        let targets = self.negatives as usize + 1 + if self.tree { self.words.ilog2() as usize } else { 0 };
        let repeats = 1 + self.ids.len()
            / (self.words as usize).min(if self.subwords || self.tags > 0 { 1 } else { 10 });
        distance / (inputs * targets * repeats) as f32
    }

    /// Asserts that each row changed as the reference changed it, to within `tolerance` of that row's own change,
    /// plus rounding. A row whose updates nearly cancel is held to a tenth of the largest change instead. NaN fails.
    pub fn assert_agrees(&self, expected: &CaseResult, found: &CaseResult, tolerance: f32) {
        // Each update of a row is rounded, and a row of a tiny vocabulary gets thousands.
        let updates = self.ids.len() * (2 * self.window as usize).min(self.ids.len()) / self.words as usize;
        let start = self.start();
        let rounding = f32::EPSILON / 4.0 * updates as f32;
        let sides = [
            ("input", &start.input, &expected.weights.input, &found.weights.input),
            ("output", &start.output, &expected.weights.output, &found.weights.output),
        ];
        for (side, start, expected, found) in sides {
            let distance = |a: &Matrix, b: &Matrix, row: usize| {
                a.row(row).iter().zip(b.row(row)).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
            };
            let largest = (0..start.rows()).map(|row| distance(start, expected, row)).fold(0.0, f32::max);
            for row in 0..start.rows() {
                let length = start.row(row).iter().map(|value| value * value).sum::<f32>().sqrt();
                let own = tolerance * distance(start, expected, row).max(largest / 10.0) + rounding * length;
                let error = distance(expected, found, row);
                let allowed = own.min(tolerance * largest) + 5e-6 * length;
                assert!(error <= allowed, "{side} row {row} is off by {error}, where {allowed} is allowed");
            }
            let mut padding = found.padded().chunks(found.stride()).flat_map(|row| &row[self.dim..]);
            assert!(padding.all(|&value| value == 0.0), "the {side} rows' padding was written");
        }
        let (expected, found) = (expected.loss_sum, found.loss_sum);
        assert_eq!(found.predictions, expected.predictions);
        let allowed = f64::from(tolerance + 2e-3) * expected.loss + 2e-3 * expected.predictions as f64;
        assert!(
            (found.loss - expected.loss).abs() <= allowed,
            "a loss of {} for {}",
            found.loss,
            expected.loss
        );
    }
}

#[test]
fn the_reference_s_step_follows_the_finite_differences_of_its_loss() {
    for_each(2, |case| {
        let case = Case { dim: 7, words: 40, ids: vec![0], frozen: false, frozen_output: false, ..case };
        case.run(0.0, |job, weights| {
            // A repeated input and target, and a mean of two rows, one of them under position weights.
            let half = |row, weights| Part { row, share: 0.5, weights };
            let inputs = [vec![Part::whole(0)], vec![Part::whole(0)], vec![half(1, None), half(2, Some(3))]];
            let targets = [(0, 1.0, 1.0), (1, 0.0, 1.0), (1, 0.0, 1.0)];
            let at =
                |rate| Aggregate { span: 0..0, seed: 0, rate, score_scale: case.score_scale, tags: 0..0 };
            fn value(weights: &mut VectorWeights, output: bool, row: usize) -> &mut f32 {
                &mut (if output { &mut weights.output } else { &mut weights.input }).row_mut(row)[3]
            }
            let mut stepped = Reference { job, weights: case.start() };
            stepped.step(&inputs, &targets, &at(1.0), true);
            // The rows that decay are stored too large, which shrinks their slopes by the scale.
            let scale = case.score_scale;
            let rows = [
                (false, 0, scale),
                (false, 1, 0.5 * scale),
                (false, 2, 0.5 * scale),
                (false, 3, 1.0),
                (true, 0, scale),
                (true, 1, scale),
            ];
            for (output, row, factor) in rows {
                let loss_at = |offset: f32| {
                    let mut moved = Reference { job, weights: case.start() };
                    *value(&mut moved.weights, output, row) += offset;
                    moved.step(&inputs, &targets, &at(0.0), false) as f32
                };
                let slope = (loss_at(0.01) - loss_at(-0.01)) / 0.02;
                let change =
                    *value(&mut stepped.weights, output, row) - *value(&mut case.start(), output, row);
                assert!((factor * change + slope).abs() < 1e-3, "a change of {change} on a slope of {slope}");
            }
            Box::new(Reference { job, weights })
        });
    });
}
