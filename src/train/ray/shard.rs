//! A worker's part of a corpus, from its text until the vocabulary is known.

use crate::base::error::{Error, Result};
use crate::base::flags::TOKENIZER;
use crate::models::Metadata;
use crate::text::corpus::block::Block;
use crate::text::corpus::reader::Reader;
use crate::text::vocab::count::{PART_MEMORY, Selection};
use crate::text::{Corpus, Tokenizer};
use crate::train::ray::counts;
use crate::train::setup::options::Trainer;
use crate::train::setup::start::Setup;
use crate::train::sources::phrases;
use crate::train::sources::tokens::{TokenFile, tokenizer_for};
use crate::train::sources::vocabulary::is_known;

/// Text that has been cut into tokens and counted, in a temporary file.
pub(crate) struct Shard {
    pub(super) setup: Setup,
    pub(super) metadata: Metadata,
    pub(super) file: TokenFile,
}

impl Shard {
    /// An empty one. Its texts will be cut by `tokenizer`, or as the trainer would by default.
    pub fn new(trainer: Trainer, tokenizer: Option<Tokenizer>) -> Result<Self> {
        let settings = trainer.word_settings()?;
        let init = trainer.init.as_deref();
        if phrases::are_joined(&settings, init) {
            return Err(Error::setting(format!(
                "phrases are joined on one machine alone; join them first with `w2v phrases`, and train on its \
                 output with {}",
                TOKENIZER.to("whitespace")
            )));
        }
        let setup = Setup::new(&trainer, settings)?;
        let metadata = setup.describe_text(tokenizer_for(tokenizer, init, &setup.run), false)?;
        let file = TokenFile::new(&trainer.temp_dir, metadata.tokenizer.unwrap_or_default())?;
        Ok(Self { setup, metadata, file })
    }

    /// Reads the blocks of `corpus` whose numbers leave the remainder `share` when divided by `shares`.
    pub fn read_files(&mut self, corpus: &Corpus, share: usize, shares: usize) -> Result<()> {
        let mut reader = Reader::new(corpus, self.file.tokenizer);
        let ours = reader.by_ref().enumerate().filter(|(at, block)| at % shares == share || block.is_err());
        self.read_blocks(&mut ours.map(|(_, mut block)| {
            // The text goes on in another shard.
            block.iter_mut().filter(|_| shares > 1).for_each(Block::end_sentence);
            block
        }))?;
        self.setup.run.warn(reader.warnings());
        Ok(())
    }

    /// Reads text that is already in blocks.
    pub fn read_blocks(&mut self, blocks: &mut dyn Iterator<Item = Result<Block>>) -> Result<()> {
        self.file.add(blocks, &self.setup.run).map(drop)
    }

    /// How many tokens it has read, and its warnings.
    pub fn facts(&self) -> serde_json::Value {
        serde_json::json!({"tokens": self.file.count, "warnings": self.setup.run.warnings()})
    }

    /// The shard's counts of one of the [`PARTS`](crate::text::vocab::spill::PARTS) of all words.
    pub fn counts(&self, part: usize) -> Result<Vec<u8>> {
        counts::list(&self.file.spill, part)
    }

    /// The words of one part that are common enough, given every shard's [`counts`](Self::counts) of it.
    pub fn sum(&self, counts: &[&[u8]]) -> Result<Vec<u8>> {
        let min_count = self.setup.settings.min_count;
        let known = &|word: &str| is_known(word, self.setup.trainer.init.as_deref());
        counts::sum(counts, &Selection { min_count, most: usize::MAX, known, part_memory: PART_MEMORY })
    }
}
