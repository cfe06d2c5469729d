//! A worker's part of a corpus, from its text until the vocabulary is known.

use rayon::ThreadPool;
use serde::Serialize;

use crate::corpus::block::Block;
use crate::corpus::reader::Reader;
use crate::corpus::{Corpus, Tokenizer};
use crate::device::check_device;
use crate::error::{Error, Result};
use crate::train::call::{Call, thread_pool};
use crate::train::{Trainer, text};
use crate::vocab::count::{PART_MEMORY, Selection};
use crate::vocab::exchange;
use crate::vocab::spill::Spill;

/// Text that has been cut into tokens and counted, in a temporary file.
pub struct Shard {
    pub(super) trainer: Trainer,
    pub(super) pool: ThreadPool,
    pub(super) tokenizer: Tokenizer,
    pub(super) spill: Spill,
    pub(super) facts: ShardFacts,
}

/// What a [`Shard`] has read.
#[derive(Clone, Default, Serialize)]
pub struct ShardFacts {
    tokens: u64,
    warnings: Vec<String>,
}

impl Shard {
    /// An empty one. Its texts will be cut by `tokenizer`, or as the trainer would by default.
    pub fn new(trainer: Trainer, tokenizer: Option<Tokenizer>) -> Result<Self> {
        if trainer.joins_phrases() {
            return Err(Error::setting(
                "phrases are joined on one machine alone; join them first with `w2v phrases`, and train on its output \
                 with --tokenizer whitespace",
            ));
        }
        check_device(trainer.device)?;
        let tokenizer = tokenizer.or(trainer.init.as_ref().and_then(|model| model.tokenizer()));
        let (pool, spill) = (thread_pool(&trainer)?, text::new_spill(&trainer)?);
        Ok(Self {
            trainer,
            pool,
            tokenizer: tokenizer.unwrap_or_default(),
            spill,
            facts: ShardFacts::default(),
        })
    }

    /// Reads the blocks of `corpus` whose numbers leave the remainder `share` when divided by `shares`.
    pub fn read_files(&mut self, corpus: &Corpus, share: usize, shares: usize) -> Result<()> {
        let mut reader = Reader::new(corpus, self.tokenizer);
        let ours = reader.by_ref().enumerate().filter(|(at, block)| at % shares == share || block.is_err());
        self.read_blocks(&mut ours.map(|(_, mut block)| {
            // The text goes on in another shard.
            block.iter_mut().filter(|_| shares > 1).for_each(Block::end_sentence);
            block
        }))?;
        self.facts.warnings.extend(reader.warnings());
        Ok(())
    }

    /// Reads text that is already in blocks.
    pub fn read_blocks(&mut self, blocks: &mut dyn Iterator<Item = Result<Block>>) -> Result<()> {
        let mut call = Call::new(&self.trainer, &self.pool)?;
        self.facts.tokens +=
            text::spill_blocks(&mut call, &mut self.spill, blocks, self.tokenizer, true)?.tokens;
        self.facts.warnings.extend(call.report.warnings);
        Ok(())
    }

    /// How much it has read, and its warnings.
    pub fn facts(&self) -> &ShardFacts {
        &self.facts
    }

    /// Its counts of one of the [`PARTS`](crate::vocab::spill::PARTS) of all words.
    pub fn counts(&self, part: usize) -> Result<Vec<u8>> {
        exchange::list(&self.spill, part)
    }

    /// The words of one part that are common enough, given every shard's [`counts`](Self::counts) of it.
    pub fn sum(&self, counts: &[&[u8]]) -> Result<Vec<u8>> {
        let (min_count, known) = (self.trainer.settings()?.min_count, &|word: &str| self.trainer.knows(word));
        exchange::sum(counts, &Selection { min_count, most: usize::MAX, known, part_memory: PART_MEMORY })
    }
}
