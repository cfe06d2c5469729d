//! The temporary file that holds a corpus as ids while its words are counted.

use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::dictionary::{Dictionary, partition_hash};
use super::ids::{IdWriter, Omit, WordIds};
use super::temporary::Temporary;
use super::{BREAK, GAP};
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::text::Tokenizer;
use crate::text::corpus::block::Block;
use crate::text::tokenizer::Sink;

/// Each block's dictionary is stored in this many parts, by hash, so that each part can be counted on its own.
pub const PARTS: usize = 64;

/// The most blocks that are processed at once. Two such batches are in memory: one being tokenized, one being read.
const MAX_BATCH: usize = 16;

/// Ends each token in the file of the tokens that have no id. This byte never occurs in UTF-8.
pub(crate) const END_OF_TOKEN: u8 = 0xff;

/// Where a block lies in the file: its ids, then its dictionary's parts.
struct StoredBlock {
    start: u64,
    /// The end of the ids and of each part, from `start`.
    ends: [u32; PARTS + 1],
    words: u32,
    /// False for held-out text.
    counted: bool,
}

/// A word of a block's dictionary. It is stored as a record whose number has the count above the id.
pub(crate) struct SpilledWord<'a> {
    pub id: u32,
    pub count: u32,
    pub word: &'a [u8],
}

/// Appends a number, the length of `word`, and `word`.
pub(crate) fn write_record(bytes: &mut Vec<u8>, number: u64, word: &[u8]) {
    bytes.extend(number.to_le_bytes());
    bytes.extend((word.len() as u16).to_le_bytes());
    bytes.extend(word);
}

/// Takes what [`write_record`] wrote off the front of `bytes`.
pub(crate) fn read_record<'a>(bytes: &mut &'a [u8]) -> Option<(u64, &'a [u8])> {
    let (number, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let word;
    (word, *bytes) = rest.split_at_checked(u16::from_le_bytes(*length).into())?;
    Some((u64::from_le_bytes(*number), word))
}

/// How much text was read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub bytes: u64,
    /// Tokens that were too long are not counted here.
    pub tokens: u64,
    pub too_long: u64,
}

/// A tokenized corpus on disk: a sequence of blocks, each with ids and a dictionary of its own.
pub(crate) struct Spill {
    file: Temporary,
    /// What the final stream leaves out.
    pub(crate) omit: Omit,
    blocks: Vec<StoredBlock>,
    length: u64,
}

impl Spill {
    pub fn new(folder: &Path) -> Result<Self> {
        let omit = Omit { gaps: true, empty_sentences: true };
        Ok(Self { file: Temporary::new(folder)?, omit, blocks: Vec::new(), length: 0 })
    }

    /// For documents, where sentence `n` must stay document `n`.
    pub fn keep_empty_sentences(&mut self) {
        self.omit.empty_sentences = false;
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.file.folder
    }

    /// Tokenizes `blocks` on the pool while this thread reads the next ones.
    ///
    /// Held-out text is not `counted`, and comes last.
    pub fn add(
        &mut self,
        blocks: &mut dyn Iterator<Item = Result<Block>>,
        tokenizer: Tokenizer,
        counted: bool,
        pool: &ThreadPool,
        progress: &mut dyn FnMut(Totals) -> Result<()>,
    ) -> Result<Totals> {
        let mut totals = Totals::default();
        let mut blocks = blocks.fuse();
        let mut read_batch = || blocks.by_ref().take(batch_length(pool)).collect::<Result<Vec<_>>>();
        let mut batch = read_batch()?;
        let omit = self.omit;
        while !batch.is_empty() {
            let mut stored = Ok(());
            let next = pool.in_place_scope(|scope| {
                scope.spawn(|_| {
                    let encoded: Vec<_> = batch
                        .into_par_iter()
                        .with_max_len(1)
                        .map(|block| encode(block, tokenizer, omit))
                        .collect();
                    // In order, so that the first fault in the text is the one reported.
                    stored =
                        encoded.into_iter().try_for_each(|block| self.store(block?, counted, &mut totals));
                });
                read_batch()
            });
            stored?;
            progress(totals)?;
            batch = next?;
        }
        Ok(totals)
    }

    fn store(&mut self, block: EncodedBlock, counted: bool, totals: &mut Totals) -> Result<()> {
        self.file.write(self.length, bytemuck::cast_slice(&block.ids))?;
        self.file.write(self.length + u64::from(block.ends[0]), &block.dictionary)?;
        self.blocks.push(StoredBlock { start: self.length, ends: block.ends, words: block.words, counted });
        self.length += u64::from(block.ends[PARTS]);
        totals.bytes += block.totals.bytes;
        totals.tokens += block.totals.tokens;
        totals.too_long += block.totals.too_long;
        Ok(())
    }

    /// Gives `each` the entries in some parts of a block's dictionary, for as long as it returns true.
    fn entries(
        &self,
        block: &StoredBlock,
        parts: Range<usize>,
        each: &mut impl FnMut(SpilledWord) -> bool,
    ) -> Result<bool> {
        let (start, end) = (block.ends[parts.start], block.ends[parts.end]);
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read(block.start + u64::from(start), &mut bytes)?;
        let mut rest = &bytes[..];
        let entry =
            |(number, word): (u64, _)| SpilledWord { id: number as u32, count: (number >> 32) as u32, word };
        Ok(std::iter::from_fn(|| read_record(&mut rest)).map(entry).all(each))
    }

    /// Gives `each` the entries in one part of every counted block, and says whether it took them all.
    pub(crate) fn part(&self, part: usize, mut each: impl FnMut(SpilledWord) -> bool) -> Result<bool> {
        for block in self.blocks.iter().filter(|block| block.counted) {
            if !self.entries(block, part..part + 1, &mut each)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Rewrites the file with each token's index in `words`, and leaves out the tokens that are not there.
    pub fn into_ids(self, words: &[String], pool: &ThreadPool, cancel: &Cancel) -> Result<WordIds> {
        let mut dictionary = Dictionary::with_capacity(words.len());
        words.iter().for_each(|word| _ = dictionary.intern(word.as_bytes()));
        self.rewrite(&dictionary, None, pool, cancel)
    }

    /// The tokens as ids, with a [`GAP`] for each that is not in `words`. `keep_text` also returns the gaps' text.
    pub(crate) fn into_ids_with_gaps(
        mut self,
        words: &Dictionary,
        keep_text: bool,
        pool: &ThreadPool,
        cancel: &Cancel,
    ) -> Result<(WordIds, Option<Mmap>)> {
        self.omit.gaps = false;
        let mut text = keep_text.then(|| Temporary::new(self.folder()).map(|file| (file, 0))).transpose()?;
        let ids = self.rewrite(words, text.as_mut(), pool, cancel)?;
        Ok((ids, text.map(|(file, length)| file.into_map(length)).transpose()?))
    }

    /// Rewrites the file in place. A block only shrinks, so this overwrites nothing that is still to be read.
    fn rewrite(
        self,
        words: &Dictionary,
        mut gaps: Option<&mut (Temporary, u64)>,
        pool: &ThreadPool,
        cancel: &Cancel,
    ) -> Result<WordIds> {
        let mut writer = IdWriter::new(&self.file, self.omit);
        let keep_text = gaps.is_some();
        for batch in self.blocks.chunks(batch_length(pool)) {
            cancel.check()?;
            let translate = |block| self.translate(block, words, keep_text);
            let translated: Vec<_> =
                pool.install(|| batch.par_iter().with_max_len(1).map(translate).collect::<Result<_>>())?;
            for ((ids, text), block) in translated.iter().zip(batch) {
                writer.push(ids, block.counted)?;
                if let Some((file, length)) = &mut gaps {
                    file.write(*length, text)?;
                    *length += text.len() as u64;
                }
            }
        }
        writer.finish().map(self.file)
    }

    /// The block's final ids, and with `keep_text` the tokens that have none.
    fn translate(
        &self,
        block: &StoredBlock,
        words: &Dictionary,
        keep_text: bool,
    ) -> Result<(Vec<u32>, Vec<u8>)> {
        let mut new_ids = vec![BREAK; block.words as usize + 2];
        let mut unknown = Vec::new();
        let mut spellings = vec![0..0; if keep_text { new_ids.len() } else { 0 }];
        self.entries(block, 0..PARTS, &mut |entry| {
            new_ids[entry.id as usize] = words.find(entry.word).unwrap_or(GAP);
            if keep_text && new_ids[entry.id as usize] == GAP {
                let start = unknown.len();
                unknown.extend(entry.word.iter().chain([&END_OF_TOKEN]));
                spellings[entry.id as usize] = start..unknown.len();
            }
            true
        })?;
        let mut ids = vec![0u32; block.ends[0] as usize / 4];
        let mut text = Vec::new();
        self.file.read(block.start, bytemuck::cast_slice_mut(&mut ids))?;
        if keep_text {
            let gaps = ids.iter().map(|&id| id as usize).filter(|&id| new_ids.get(id) == Some(&GAP));
            gaps.for_each(|id| text.extend_from_slice(&unknown[spellings[id].clone()]));
        }
        self.omit.translate(&mut ids, &new_ids);
        Ok((ids, text))
    }
}

fn batch_length(pool: &ThreadPool) -> usize {
    (4 * pool.current_num_threads()).min(MAX_BATCH)
}

/// A tokenized block, whose ids refer to its own dictionary.
struct EncodedBlock {
    ids: Vec<u32>,
    dictionary: Vec<u8>,
    ends: [u32; PARTS + 1],
    words: u32,
    totals: Totals,
}

/// Receives a block's tokens from the tokenizer, and gives them ids.
struct Numbering {
    dictionary: Dictionary,
    ids: Vec<u32>,
    omit: Omit,
}

impl Sink for Numbering {
    #[inline(always)]
    fn token(&mut self, token: &str) {
        self.ids.push(self.dictionary.intern(token.as_bytes()));
    }

    #[inline(always)]
    fn token_in(&mut self, text: &str, token: Range<usize>) {
        self.ids.push(self.dictionary.intern_start(&text.as_bytes()[token.start..], token.len()));
    }

    #[inline]
    fn end_line(&mut self) {
        if !self.omit.empty_sentences || self.ids.last() != Some(&BREAK) {
            self.ids.push(BREAK);
        }
    }
}

fn encode(block: Block, tokenizer: Tokenizer, omit: Omit) -> Result<EncodedBlock> {
    let bytes = block.bytes;
    let mut numbering = Numbering {
        dictionary: Dictionary::with_capacity(bytes / 64),
        ids: Vec::with_capacity(bytes / 5),
        omit,
    };
    let too_long = block.scan(tokenizer, &mut numbering)?;
    let Numbering { dictionary, ids, .. } = numbering;

    let words = dictionary.len() as u32;
    let mut counts = vec![0; words as usize + 1];
    ids.iter().for_each(|&id| counts[id.min(words) as usize] += 1);
    let mut parts = vec![Vec::new(); PARTS];
    for id in 0..words {
        let (word, count): (_, u32) = (dictionary.word(id), counts[id as usize]);
        let part = &mut parts[partition_hash(word) as usize % PARTS];
        write_record(part, u64::from(count) << 32 | u64::from(id), word);
    }
    let mut ends = [4 * ids.len() as u32; PARTS + 1];
    (0..PARTS).for_each(|part| ends[part + 1] = ends[part] + parts[part].len() as u32);
    let tokens = ids.len() as u64 - u64::from(counts[words as usize]);
    let totals = Totals { bytes: bytes as u64, tokens, too_long };
    Ok(EncodedBlock { ids, dictionary: parts.concat(), ends, words, totals })
}
