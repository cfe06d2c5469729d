//! One training, from pairs to a matcher.

use super::task::{Matching, Objective};
use super::trainer::Trainer;
use crate::base::error::Result;
use crate::base::events::Event;
use crate::base::flags::HOLDOUT;
use crate::base::memory::check_memory;
use crate::base::run::Run;
use crate::engines::nn::Random;
use crate::engines::nn::fit::EpochWork;
use crate::tasks::matching::data::dataset::TrainingPairs;
use crate::tasks::matching::data::pairs::Pairs;
use crate::tasks::matching::data::tokenized::Tokenized;
use crate::tasks::matching::evaluation::Evaluation;
use crate::tasks::matching::input::{TowerInput, cut_warning, rarities};
use crate::tasks::matching::matcher::{Matcher, Report};
use crate::tasks::matching::shape::{Tower, TowerShape};
use crate::tasks::matching::towers::Towers;
use crate::tasks::matching::vectors::FrozenVectors;

impl Trainer {
    /// Trains on `pairs`, keeps the epoch that ranks the held-out queries best, and chooses the blend on them.
    pub fn train(&self, pairs: &Pairs) -> Result<Matcher> {
        self.check()?;
        let run = &Run::new(&self.run)?;
        run.pool.install(|| train(self, pairs, run))
    }
}

fn train(trainer: &Trainer, pairs: &Pairs, run: &Run) -> Result<Matcher> {
    let mut task = prepare(trainer, pairs)?;
    run.warn([pairs].into_iter().chain(&trainer.holdout).flat_map(|pairs| pairs.warnings.clone()));
    run.warn(warnings(trainer, &task));
    let examples = task.dataset.examples.len();
    let queries = task.evaluation.as_ref().map_or(0, Evaluation::answered);
    let fit = trainer.fitting(examples);
    let work = EpochWork { multiplications: multiplications(&task), time_steps: 0 };
    let ((history, held_out), device) = fit.on_best_device(&mut task, work, run, |task, device| {
        let message =
            &format!("{examples} right pairs, and {queries} queries held out; training on {device}");
        run.tell(Event::Note { message });
        task.towers.place_vectors()?;
        let history = fit.run_with(task, run)?;
        let towers = &task.towers;
        let score = |evaluation: &Evaluation| evaluation.scores(towers, evaluation.choose_weight(towers)?);
        Ok((history, task.evaluation.as_ref().map(score).transpose()?))
    })?;
    task.towers.place_vectors()?;
    let blend_weight = held_out.as_ref().map_or(0.5, |scores| scores.blend_weight);
    let report = Report { pairs: examples, device, history, held_out, warnings: run.warnings() };
    Ok(Matcher { towers: task.towers.into(), blend_weight, report: Some(report) })
}

/// About how many multiplications an epoch has, without any hard negatives.
fn multiplications(task: &Matching) -> u128 {
    let shape = &task.towers.shape;
    let dim = task.towers.vectors.as_ref().map_or(0, FrozenVectors::dim);
    let dense: usize = shape.widths(dim).windows(2).map(|widths| widths[0] * widths[1]).sum();
    let filters =
        if shape.tower == Tower::Conv { shape.window * (shape.units + dim) * shape.filters } else { 0 };
    // A word has about five trigrams, and each is added forward and backward.
    let per_word = (3 * filters + 10 * shape.units) as u128;
    let words = |side: &TowerInput| (side.texts.all().len() / side.texts.sequences().max(1)) as u128;
    let per_pair = 6 * dense as u128 + (words(&task.queries) + words(&task.documents)) * per_word;
    task.dataset.examples.len() as u128 * per_pair
}

pub(crate) fn prepare(trainer: &Trainer, pairs: &Pairs) -> Result<Matching> {
    if pairs.is_empty() {
        return Err(pairs.error("there are no pairs to train on"));
    }
    let shape = trainer.shape();
    let random = &mut Random::new(trainer.seed);
    let [queries, documents] = pairs.tokenize(shape.tokenizer)?;
    let share = if trainer.holdout.is_some() { Some(0.0) } else { trainer.validation };
    let (dataset, held_out) = TrainingPairs::split(pairs, [&queries, &documents], share, random)?;
    let negatives = trainer.drawing();
    dataset.check(negatives, pairs)?;
    check_memory("training", memory(trainer, &shape, &dataset, &documents, pairs))?;

    let mut vectors = trainer.vectors.as_ref().map(FrozenVectors::new).transpose()?;
    let known = vectors.as_ref().map(|vectors| &vectors.words);
    let [queries, documents] = [queries, documents].map(|texts| TowerInput::new(&texts, &shape, known));
    vectors.iter_mut().for_each(|vectors| vectors.weigh([&queries, &documents]));
    let rarities = rarities([&queries, &documents], shape.buckets, |side| &side.trigrams);
    let towers = Towers::new(shape, vectors, &rarities, random.bits());

    let held_out = trainer.holdout.as_ref().or((!held_out.is_empty()).then_some(&held_out));
    Ok(Matching {
        evaluation: held_out
            .map(|pairs| Evaluation::new(pairs, &towers))
            .transpose()?
            .map(Evaluation::for_validation),
        objective: Objective::new(trainer.loss, trainer.gamma),
        dropout: trainer.dropout,
        towers,
        queries,
        documents,
        dataset,
        negatives,
    })
}

fn warnings(trainer: &Trainer, task: &Matching) -> Vec<String> {
    let mut warnings = Vec::from_iter(cut_warning(task.queries.cut + task.documents.cut, &task.towers.shape));
    if task.evaluation.is_none() && trainer.validation.is_none() {
        warnings.push(
            format!("there are too few queries to hold any out, so every epoch runs and the blend is half and half; to \
             choose both, add pairs or give {HOLDOUT}"),
        );
    }
    let TowerInput { texts, vectors, .. } = &task.documents;
    let known = texts.all().iter().filter(|&&word| !vectors.sequence(word as usize).is_empty()).count();
    if task.towers.vectors.is_some() && 2 * known < texts.all().len() {
        let percent = 100 * known / texts.all().len();
        warnings.push(format!(
            "the vectors have only {percent}% of the documents' words; use vectors of the same language and kind of text"
        ));
    }
    warnings
}

/// About how many bytes training needs beside the texts.
fn memory(
    trainer: &Trainer,
    shape: &TowerShape,
    dataset: &TrainingPairs,
    documents: &Tokenized,
    pairs: &Pairs,
) -> u128 {
    let (words, dim) = trainer.vectors.as_ref().map_or((0, 0), |vectors| (vectors.len(), vectors.dim()));
    let examples = dataset.examples.len();
    let all = documents.texts.sequences();
    let batch = trainer.fitting(examples).batch.min(examples);
    let hard = if pairs.judged { trainer.drawing().hard.min(all) } else { 0 };
    let texts = batch.saturating_mul(1 + hard).max(trainer.negatives.unwrap_or(0)).min(all);
    let rows = shape.word_values(documents.texts.all().len() / all, dim);
    let longest = shape.word_values(documents.texts.iter().map(<[u32]>::len).max().unwrap_or(0), dim);
    let step =
        texts as u128 * (rows + shape.widths(dim).iter().sum::<usize>() + batch) as u128 + longest as u128;
    // Beside each weight: Adam's two moments, and the copies of the best and the current epoch.
    4 * (5 * shape.weights(dim) + 2 * words as u128 * dim as u128 + 3 * step)
}
