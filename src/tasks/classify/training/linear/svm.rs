//! A linear support vector machine for each label against the rest, with the squared hinge loss.
//!
//! They are solved together by dual coordinate descent (Hsieh and others, 2008), which has no learning rate. A step reads
//! the rows of one text for all labels, and writes only to the labels whose margin is wrong.

use super::features::{Features, Statistics};
use crate::base::error::Result;
use crate::base::run::Run;
use crate::engines::algebra::lanes;
use crate::engines::nn::Random;
use crate::tasks::classify::network::lexicon::START;
use crate::tasks::classify::training::task::EncodedExamples;

/// The machines are solved when an epoch adds less than this share to the dual objective.
const SETTLED: f64 = 0.01;

/// How features are scaled, and how closely the examples are fitted.
#[derive(Clone, Copy)]
pub(super) struct Recipe {
    /// The powers of a feature's rarity and of its information, whose product is its squared value.
    pub rarity: f32,
    pub information: f32,
    /// The values of a pair and of an n-gram, where a word has 1.
    pub pair: f32,
    pub ngram: f32,
    /// The share of the mean text's squared length that the bias has.
    pub bias: f32,
    /// The cost of a wrong margin: C.
    pub cost: f32,
}

impl Recipe {
    /// The squared value of each feature but the bias.
    fn squares(&self, features: &Features, statistics: &Statistics) -> Vec<f32> {
        let ngrams = features.lexicon.rows_of_ngrams();
        let square = |(row, (rarity, information)): (usize, (&f32, &f32))| {
            let kind = match row {
                _ if row < ngrams.start => self.pair,
                _ if row < ngrams.end => self.ngram,
                _ => 1.0,
            };
            kind * kind * rarity.powf(self.rarity) * information.powf(self.information)
        };
        statistics.rarity.iter().zip(&statistics.information).enumerate().map(square).collect()
    }
}

pub(super) struct Svm<'a> {
    features: &'a Features<'a>,
    examples: &'a EncodedExamples,
    /// For each label, the cost of a wrong margin in one of its examples.
    costs: Vec<f32>,
    /// Each feature's squared value.
    squares: Vec<f32>,
    /// For each example, the factor that gives its features the length 1.
    scales: Vec<f32>,
    /// For each feature, its value times each machine's weight. Two labels share one machine.
    weights: Vec<f32>,
    /// For each example, the machines whose dual variable is above 0, with the variable.
    duals: Vec<Vec<(u32, f32)>>,
    order: Vec<usize>,
    random: Random,
    objective: f64,
    pub is_solved: bool,
}

impl<'a> Svm<'a> {
    pub fn new(
        recipe: &Recipe,
        features: &'a Features,
        statistics: &Statistics,
        examples: &'a EncodedExamples,
        class_weights: &[f32],
        random: Random,
    ) -> Self {
        let count = examples.texts.sequences();
        let mut squares = recipe.squares(features, statistics);
        let lengths = squared_lengths(features, examples, &squares);
        let mean = lengths.iter().map(|&length| f64::from(length)).sum::<f64>() / count as f64;
        // Where no feature says anything, the bias is all that there is.
        let bias = (recipe.bias * mean as f32).max(1e-6);
        squares[START as usize] = bias;
        let machines = if class_weights.len() == 2 { 1 } else { class_weights.len() };
        Self {
            features,
            examples,
            costs: class_weights.iter().map(|weight| recipe.cost * weight).collect(),
            scales: lengths.iter().map(|length| (length + bias).sqrt().recip()).collect(),
            weights: vec![0.0; squares.len() * machines],
            squares,
            duals: vec![Vec::new(); count],
            order: (0..count).collect(),
            random,
            objective: 0.0,
            is_solved: false,
        }
    }

    /// Takes a step for each example, and returns the mean loss. `progress` is told how many are done.
    pub fn epoch(&mut self, run: &Run, progress: impl Fn(usize)) -> Result<f64> {
        let Self { features, examples, costs, squares, scales, weights, duals, order, .. } = self;
        let machines = weights.len() / squares.len();
        let mut rows = Vec::new();
        let mut scores = vec![0.0; machines];
        let mut before = vec![0.0; machines];
        let mut loss = 0.0;
        let mut gain = 0.0;
        self.random.shuffle(order);
        for (done, &example) in order.iter().enumerate() {
            if done % 1024 == 0 {
                run.check_cancelled()?;
                progress(done);
            }
            features.list(examples.texts.sequence(example), &mut rows);
            scores.fill(0.0);
            lanes::vectorised!(lanes::add_rows(weights, &rows, &mut scores));
            before.fill(0.0);
            duals[example].drain(..).for_each(|(machine, dual)| before[machine as usize] = dual);

            let own = examples.labels.all()[example] as usize;
            let slack = 0.5 / costs[own];
            for (machine, (score, &old)) in scores.iter().zip(&before).enumerate() {
                let sign = if machine == own { 1.0 } else { -1.0 };
                let shortfall = 1.0 - sign * score * scales[example];
                if shortfall <= 0.0 && old == 0.0 {
                    continue;
                }
                let slope = shortfall - slack * old;
                let step = (slope / (1.0 + slack)).max(-old);
                loss += f64::from(shortfall.max(0.0).powi(2));
                gain += f64::from(step * (slope - step * (1.0 + slack) / 2.0));
                duals[example].extend((old + step > 0.0).then_some((machine as u32, old + step)));
                let change = sign * step * scales[example];
                for row in rows.iter().map(|&row| row as usize) {
                    weights[row * machines + machine] += change * squares[row];
                }
            }
        }
        self.objective += gain;
        self.is_solved = gain <= SETTLED * self.objective;
        Ok(loss / order.len() as f64)
    }

    /// The weights as a folded table with a column for each label. Prediction divides a text's sum by the square root of
    /// its number of rows, so they are scaled to give the mean text the score that training gave it.
    pub fn table(&self) -> Vec<f32> {
        let ratios = self.examples.texts.iter().zip(&self.scales);
        let sum: f64 = ratios.map(|(text, &scale)| f64::from(scale) * (text.len() as f64).sqrt()).sum();
        let mut table = self.weights.clone();
        lanes::scale(&mut table, (sum / self.scales.len() as f64) as f32);
        self.features.fold(&mut table);
        if self.costs.len() == 2 {
            table.iter().flat_map(|&weight| [weight, -weight]).collect()
        } else {
            table
        }
    }
}

/// The squared length of each example's features.
fn squared_lengths(features: &Features, examples: &EncodedExamples, squares: &[f32]) -> Vec<f32> {
    let mut counts = vec![0.0f32; squares.len()];
    let mut rows = Vec::new();
    let length = |text| {
        features.list(text, &mut rows);
        rows.iter().for_each(|&row| counts[row as usize] += 1.0);
        let term = |&row: &u32| std::mem::take(&mut counts[row as usize]).powi(2) * squares[row as usize];
        rows.iter().map(term).sum()
    };
    examples.texts.iter().map(length).collect()
}
