//! Solves the linear classifier: support vector machines on words, pairs and n-grams, blended with naive Bayes.
//!
//! A feature's value grows with what its counts say about the labels, as in NBSVM (Wang and Manning, 2012). Several
//! recipes are solved side by side, and the held-out examples choose the recipe and the blend.

mod blend;
mod features;
mod svm;

use std::time::Instant;

use self::blend::{Blend, HeldOut};
use self::features::{Features, Statistics};
use self::svm::{Recipe, Svm};
use super::task::EncodedExamples;
use crate::base::error::Result;
use crate::base::events::Event;
use crate::base::memory::check_memory;
use crate::base::run::Run;
use crate::base::threads;
use crate::engines::nn::{FitEpoch, History, Random, Validation};
use crate::tasks::classify::network::architecture::NetworkShape;
use crate::tasks::classify::network::lexicon::Lexicon;

/// A row has a weight for each label, so the file and the time grow with the labels.
pub(crate) const MOST_LABELS: usize = 200;

/// Fewer held-out examples than this would choose a recipe by chance.
const FEWEST_TO_CHOOSE: f32 = 100.0;

/// Another recipe replaces the usual one only if it saves this much loss over all held-out examples together. Where all are
/// right, the recipes' losses differ by less, and by chance.
const LEAST_SAVING: f64 = 2.0;

/// After this many epochs, only the best recipe goes on.
const TRIAL_EPOCHS: usize = 3;

/// A recipe with a blend.
#[derive(Clone, Copy)]
pub(crate) struct Method {
    recipe: Recipe,
    blend: Blend,
}

const EVEN: Method = Method {
    recipe: Recipe { rarity: 0.5, information: 0.9, pair: 0.8, ngram: 0.4, bias: 0.025, cost: 1.0 },
    blend: Blend { svm: 2.2, bayes: 0.3 },
};

/// For labels that the wording decides.
const WORDS: Method = Method { recipe: Recipe { pair: 1.0, ngram: 0.2, cost: 2.0, ..EVEN.recipe }, ..EVEN };

/// For labels that stems and spellings decide.
const NGRAMS: Method = Method { recipe: Recipe { pair: 0.7, ngram: 0.6, cost: 2.0, ..EVEN.recipe }, ..EVEN };

/// For noisy labels, and for rare ones, whose counts are too few to trust.
const CAUTIOUS: Method = Method {
    recipe: Recipe { rarity: 1.4, information: 0.4, bias: 0.1, cost: 0.1, ..EVEN.recipe },
    blend: Blend { svm: 2.2, bayes: 0.02 },
};

pub(crate) struct Problem<'a> {
    pub lexicon: &'a Lexicon,
    pub shape: &'a NetworkShape,
    pub training: &'a EncodedExamples,
    pub held_out: &'a EncodedExamples,
    /// How many held-out examples have a label that training lacks.
    pub unseen_labels: usize,
    pub class_weights: &'a [f32],
    pub has_rare_label: bool,
}

pub(crate) struct Solution {
    /// A row for each of the lexicon's, with a weight for each label.
    pub table: Vec<f32>,
    pub method: Method,
    pub history: History,
}

impl Problem<'_> {
    /// Solves it by the given `method`, or else by the one that does best on the held-out examples.
    pub fn solve(
        &self,
        method: Option<Method>,
        epochs: usize,
        random: &Random,
        run: &Run,
    ) -> Result<Solution> {
        let labels = self.class_weights.len();
        let count = self.training.texts.sequences();
        // Naive Bayes has a table. Each recipe has one, a folded copy, and its dual variables.
        let recipes = if method.is_some() { 1 } else { 4 };
        let table = 4 * self.lexicon.rows() as u128 * (labels as u128 + 1);
        check_memory("training", table + recipes * (2 * table + 100 * count as u128))?;

        let features = Features::new(self.lexicon, self.shape);
        let statistics = Statistics::new(&features, self.training, labels);
        let held_out = HeldOut::new(
            self.lexicon,
            self.held_out,
            self.class_weights,
            self.unseen_labels,
            &statistics.bayes,
        );
        let size = held_out.effective_size();
        // The usual recipe comes first.
        let mut methods = match method {
            Some(method) => vec![method],
            None if self.has_rare_label => vec![CAUTIOUS, EVEN, WORDS, NGRAMS],
            None => vec![EVEN, WORDS, NGRAMS, CAUTIOUS],
        };
        if size < FEWEST_TO_CHOOSE {
            methods.truncate(1);
        }
        let mut trials = threads::map(methods, |method| {
            let Self { training, class_weights, .. } = self;
            (
                method,
                Svm::new(&method.recipe, &features, &statistics, training, class_weights, random.clone()),
            )
        });
        let mut history = History::default();
        loop {
            let began = Instant::now();
            let results = threads::try_map(trials.iter_mut().enumerate(), |(place, (method, svm))| {
                let progress = |done| Event::Progress { words: done as u64, total: count as u64 };
                let loss = svm.epoch(run, |done| _ = (place == 0).then(|| run.tell(progress(done))))?;
                Ok((place, loss, held_out.best_blend(svm, method.blend)))
            })?;
            let cost = |place: usize, validation: Option<Validation>| {
                let handicap = if place == 0 { 0.0 } else { LEAST_SAVING };
                validation.map_or(0.0, |held_out| held_out.loss * f64::from(size)) + handicap
            };
            let (place, loss, (blend, validation)) = results
                .into_iter()
                .min_by(|a, b| cost(a.0, a.2.1).total_cmp(&cost(b.0, b.2.1)))
                .expect("there is a recipe");
            let epoch = FitEpoch { loss, validation, seconds: began.elapsed().as_secs_f64() };
            history.epochs.push(epoch);
            history.best_epoch += 1;
            run.tell(epoch.event(history.best_epoch, epochs, "accuracy"));

            let (method, svm) = &trials[place];
            if svm.is_solved || history.best_epoch == epochs {
                let table = blend.table(svm.table(), &statistics.bayes, labels);
                return Ok(Solution { table, method: Method { blend, ..*method }, history });
            }
            if history.best_epoch == TRIAL_EPOCHS {
                trials = vec![trials.swap_remove(place)];
            }
        }
    }
}
