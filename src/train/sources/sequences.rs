//! Ids that are drawn anew for each batch, such as shuffled baskets or random walks. No epoch is ever stored.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::SeedableRng;
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::base::error::Result;
use crate::engines::aggregate::{Aggregate, Engine, LossSum, SPAN, draws};
use crate::models::{Embeddings, Words};
use crate::text::vocab::BREAK;
use crate::train::run::schedule::Spans;

/// Sequences of numbers, in parts of about [`SPAN`] ids. An epoch draws each part once.
pub(crate) trait Sequences: Send + Sync {
    fn parts(&self) -> usize;

    /// A part's sequences, with [`BREAK`] after each. They depend on nothing but the part and `rng`.
    fn draw(&self, part: usize, rng: &mut Xoshiro256PlusPlus) -> Result<Vec<u32>>;

    /// May change the vectors of the trained model. The function gives a number's row, unless the model lacks its name.
    fn finish(&self, _: &mut Embeddings, _: &(dyn Fn(u32) -> Option<usize> + Sync)) -> Result<()> {
        Ok(())
    }
}

/// Sequences, and what their numbers stand for.
pub(crate) struct SequenceSource {
    pub sequences: Box<dyn Sequences>,
    pub names: Vec<String>,
    /// About how often an epoch has each name.
    pub counts: Vec<u64>,
    /// The mean length of a sequence.
    pub length: f64,
    /// Tells sources apart, so that a checkpoint is resumed only with its own.
    pub digest: u64,
}

/// What a run trains on, and what it holds out.
pub(crate) struct Drawn {
    pub trained: SequenceIds,
    pub held_out: Option<SequenceIds>,
    /// About how many ids an epoch has.
    pub epoch_ids: usize,
    /// Whether to [damp](crate::train::setup::weights::damp) the changes to the rows of `init`.
    pub is_damped: bool,
}

/// Sequences as ids of the vocabulary.
pub(crate) struct SequenceIds {
    sequences: Box<dyn Sequences>,
    /// Each number's id, unless the vocabulary lacks its name.
    ids: Vec<u32>,
}

const LACKING: u32 = BREAK - 1;

impl SequenceIds {
    pub fn new(SequenceSource { sequences, names, .. }: SequenceSource, vocabulary: &Words) -> Self {
        let find = vocabulary.finder();
        Self { sequences, ids: names.iter().map(|name| find(name).map_or(LACKING, |id| id as u32)).collect() }
    }

    /// A span for each part, which stands in for it in the schedule.
    pub fn spans(&self) -> Spans {
        Spans::Plain(0..self.sequences.parts() * SPAN)
    }

    fn draw(&self, part: usize, seed: u64) -> Result<Vec<u32>> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(draws::bits(seed.rotate_left(16), part as u64));
        let mut ids = self.sequences.draw(part, &mut rng)?;
        ids.iter_mut().filter(|id| **id != BREAK).for_each(|id| *id = self.ids[*id as usize]);
        ids.retain(|&id| id != LACKING);
        Ok(ids)
    }

    /// See [`Sequences::finish`].
    pub fn finish(&self, model: &mut Embeddings) -> Result<()> {
        let row_of =
            |number: u32| Some(self.ids[number as usize]).filter(|&id| id != LACKING).map(|id| id as usize);
        self.sequences.finish(model, &row_of)
    }

    /// Whether any sequence has two words of the vocabulary.
    pub fn has_context(&self) -> Result<bool> {
        for part in 0..self.sequences.parts() {
            if self.draw(part, 0)?.windows(2).any(|pair| !pair.contains(&BREAK)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Draws the parts that the `scheduled` aggregates stand for, and has `engine` run them.
    pub fn run(
        &self,
        engine: &mut dyn Engine,
        scheduled: &[Aggregate],
        pool: &ThreadPool,
    ) -> Result<LossSum> {
        let draw = |aggregate: &Aggregate| self.draw(aggregate.span.start / SPAN, aggregate.seed);
        let parts: Vec<_> = pool.install(|| scheduled.par_iter().map(draw).collect::<Result<_>>())?;
        let mut ids = Vec::with_capacity(parts.iter().map(Vec::len).sum());
        let mut batch = Vec::new();
        for (part, aggregate) in parts.into_iter().zip(scheduled) {
            // Positions start again in every batch, so each part needs a seed of its own.
            let start = ids.len();
            let seed = draws::bits(aggregate.seed, aggregate.span.start as u64);
            ids.extend(part);
            let spans = Spans::cut(start..ids.len(), 0..0);
            batch.extend(spans.map(|(span, tags)| Aggregate { span, seed, tags, ..*aggregate }));
        }
        engine.run_on(&ids, &batch)
    }

    /// The loss of a prediction, with the same draws every time. This changes no weight.
    pub fn mean_loss(
        &self,
        engine: &mut dyn Engine,
        seed: u64,
        score_scale: f32,
        pool: &ThreadPool,
    ) -> Result<f64> {
        const PARTS_AT_ONCE: usize = 4096;
        let all = self.spans().scored(seed, score_scale);
        let losses = all.chunks(PARTS_AT_ONCE).map(|scheduled| self.run(engine, scheduled, pool));
        losses.sum::<Result<LossSum>>().map(LossSum::mean)
    }
}
