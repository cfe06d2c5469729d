//! A worker's part of a corpus, from its text until the vocabulary is known.

use crate::base::device::check_device;
use crate::base::error::{Error, Result};
use crate::base::flags::TOKENIZER;
use crate::base::run::Run;
use crate::text::corpus::block::Block;
use crate::text::corpus::reader::Reader;
use crate::text::vocab::count::{PART_MEMORY, Selection};
use crate::text::{Corpus, Tokenizer};
use crate::train::ray::counts as exchange;
use crate::train::setup::checkpoint::tokenizer_of;
use crate::train::setup::options::Trainer;
use crate::train::setup::settings::Settings;
use crate::train::sources::phrases;
use crate::train::sources::tokens::{TokenFile, default_tokenizer};
use crate::train::sources::vocabulary::is_known;

/// Text that has been cut into tokens and counted, in a temporary file.
pub(crate) struct Shard {
    pub(super) trainer: Trainer,
    pub(super) settings: Settings,
    pub(super) run: Run,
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
        check_device(trainer.run.device)?;
        let theirs = tokenizer_of(&trainer).or(init.and_then(|model| model.metadata.tokenizer));
        let tokenizer =
            tokenizer.unwrap_or_else(|| default_tokenizer(init).latest_version()).in_version_of(theirs);
        let run = Run::new(&trainer.run)?;
        let file = TokenFile::new(&trainer.temp_dir, tokenizer)?;
        Ok(Self { trainer, settings, run, file })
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
        self.run.warn(reader.warnings());
        Ok(())
    }

    /// Reads text that is already in blocks.
    pub fn read_blocks(&mut self, blocks: &mut dyn Iterator<Item = Result<Block>>) -> Result<()> {
        self.file.add(blocks, &self.run).map(drop)
    }

    /// How many tokens it has read, and its warnings.
    pub fn facts(&self) -> serde_json::Value {
        serde_json::json!({"tokens": self.file.count, "warnings": self.run.warnings()})
    }

    /// Its counts of one of the [`PARTS`](crate::text::vocab::spill::PARTS) of all words.
    pub fn counts(&self, part: usize) -> Result<Vec<u8>> {
        exchange::list(&self.file.spill, part)
    }

    /// The words of one part that are common enough, given every shard's [`counts`](Self::counts) of it.
    pub fn sum(&self, counts: &[&[u8]]) -> Result<Vec<u8>> {
        let min_count = self.settings.min_count;
        let known = &|word: &str| is_known(word, self.trainer.init.as_deref());
        exchange::sum(counts, &Selection { min_count, most: usize::MAX, known, part_memory: PART_MEMORY })
    }
}
