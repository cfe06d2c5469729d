//! The temporary file that holds a corpus as ids while its words are counted.

use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::dictionary::{Dictionary, spread};
use super::ids::{IdWriter, Ids, Omit};
use super::temporary::Temporary;
use super::{BREAK, GAP};
use crate::corpus::Tokenizer;
use crate::corpus::block::Block;
use crate::corpus::tokenizer::Sink;
use crate::error::Result;

/// Each block's dictionary is stored in this many parts, by hash, so that the parts can be counted apart.
pub const PARTS: usize = 64;

/// The most blocks in memory at once are twice this: those being tokenized, and those being read.
const LONGEST_WAVE: usize = 16;

/// Follows each token that a gap stands for. UTF-8 never has it.
pub(super) const END_OF_TOKEN: u8 = 0xff;

/// Where a block lies in the file: its ids, then its dictionary's parts.
struct Stored {
    start: u64,
    /// The end of the ids and of each part, from `start`.
    ends: [u32; PARTS + 1],
    words: u32,
    /// False for held-out text.
    counted: bool,
}

/// A word of a block's dictionary.
pub(super) struct Entry<'a> {
    pub id: u32,
    pub count: u32,
    pub word: &'a [u8],
}

impl<'a> Entry<'a> {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.id.to_ne_bytes());
        bytes.extend(self.count.to_ne_bytes());
        bytes.extend((self.word.len() as u16).to_ne_bytes());
        bytes.extend(self.word);
    }

    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let (id, rest) = bytes.split_first_chunk()?;
        let (count, rest) = rest.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let word;
        (word, *bytes) = rest.split_at(u16::from_ne_bytes(*length).into());
        Some(Self { id: u32::from_ne_bytes(*id), count: u32::from_ne_bytes(*count), word })
    }
}

/// How much text was read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub bytes: u64,
    /// Without those that were too long.
    pub tokens: u64,
    pub too_long: u64,
}

pub(crate) struct Spill {
    file: Temporary,
    /// What the final stream leaves out.
    pub(super) omit: Omit,
    blocks: Vec<Stored>,
    length: u64,
}

impl Spill {
    pub fn new(folder: &Path) -> Result<Self> {
        let omit = Omit { gaps: true, empty_sentences: true };
        Ok(Self { file: Temporary::new(folder)?, omit, blocks: Vec::new(), length: 0 })
    }

    /// For a stream whose sentences are known by their numbers.
    pub fn keep_empty_sentences(&mut self) {
        self.omit.empty_sentences = false;
    }

    pub(super) fn folder(&self) -> &Path {
        &self.file.folder
    }

    /// Tokenizes `blocks` on the pool while this thread reads on. Held-out text is not `counted`, and comes last.
    pub fn add(
        &mut self,
        blocks: &mut dyn Iterator<Item = Result<Block>>,
        tokenizer: Tokenizer,
        counted: bool,
        pool: &ThreadPool,
        progress: &mut dyn FnMut(Totals) -> Result<()>,
    ) -> Result<Totals> {
        let (mut totals, mut blocks) = (Totals::default(), blocks.fuse());
        let mut read_wave = || blocks.by_ref().take(wave_length(pool)).collect::<Result<Vec<_>>>();
        let (mut wave, omit) = (read_wave()?, self.omit);
        while !wave.is_empty() {
            let mut stored = Ok(());
            let next = pool.in_place_scope(|scope| {
                scope.spawn(|_| {
                    let encoded: Vec<_> = wave
                        .into_par_iter()
                        .with_max_len(1)
                        .map(|block| encode(block, tokenizer, omit))
                        .collect();
                    // In order, so that the first fault in the text is the one reported.
                    stored =
                        encoded.into_iter().try_for_each(|block| self.store(block?, counted, &mut totals));
                });
                read_wave()
            });
            stored?;
            progress(totals)?;
            wave = next?;
        }
        Ok(totals)
    }

    fn store(&mut self, block: Encoded, counted: bool, totals: &mut Totals) -> Result<()> {
        self.file.write(self.length, bytemuck::cast_slice(&block.ids))?;
        self.file.write(self.length + u64::from(block.ends[0]), &block.dictionary)?;
        self.blocks.push(Stored { start: self.length, ends: block.ends, words: block.words, counted });
        self.length += u64::from(block.ends[PARTS]);
        totals.bytes += block.totals.bytes;
        totals.tokens += block.totals.tokens;
        totals.too_long += block.totals.too_long;
        Ok(())
    }

    /// Gives `each` the entries in some parts of a block's dictionary, for as long as it returns true.
    fn entries(
        &self,
        block: &Stored,
        parts: Range<usize>,
        each: &mut impl FnMut(Entry) -> bool,
    ) -> Result<bool> {
        let (start, end) = (block.ends[parts.start], block.ends[parts.end]);
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read(block.start + u64::from(start), &mut bytes)?;
        let mut rest = &bytes[..];
        Ok(std::iter::from_fn(|| Entry::read(&mut rest)).all(each))
    }

    /// Gives `each` the entries in one part of every counted block, and says whether it took them all.
    pub(super) fn part(&self, part: usize, mut each: impl FnMut(Entry) -> bool) -> Result<bool> {
        for block in self.blocks.iter().filter(|block| block.counted) {
            if !self.entries(block, part..part + 1, &mut each)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Rewrites the file as the places of its tokens in `words`, leaving out the tokens that have none.
    pub fn into_ids(
        self,
        words: &[String],
        pool: &ThreadPool,
        check: &dyn Fn() -> Result<()>,
    ) -> Result<Ids> {
        let mut dictionary = Dictionary::with_capacity(words.len());
        words.iter().for_each(|word| _ = dictionary.intern(word.as_bytes()));
        self.rewrite(&dictionary, None, pool, check)
    }

    /// The same with a [`GAP`] for each token that has no place, and with `keep_text` those tokens in order.
    pub(super) fn into_ids_with_gaps(
        mut self,
        words: &Dictionary,
        keep_text: bool,
        pool: &ThreadPool,
        check: &dyn Fn() -> Result<()>,
    ) -> Result<(Ids, Option<Mmap>)> {
        self.omit.gaps = false;
        let mut text = keep_text.then(|| Temporary::new(self.folder()).map(|file| (file, 0))).transpose()?;
        let ids = self.rewrite(words, text.as_mut(), pool, check)?;
        Ok((ids, text.map(|(file, length)| file.into_map(length)).transpose()?))
    }

    /// A block only shrinks, so this overwrites nothing that is still to be read.
    fn rewrite(
        self,
        words: &Dictionary,
        mut gaps: Option<&mut (Temporary, u64)>,
        pool: &ThreadPool,
        check: &dyn Fn() -> Result<()>,
    ) -> Result<Ids> {
        let (mut writer, keep_text) = (IdWriter::new(&self.file, self.omit), gaps.is_some());
        for wave in self.blocks.chunks(wave_length(pool)) {
            check()?;
            let translate = |block| self.translate(block, words, keep_text);
            let translated: Vec<_> =
                pool.install(|| wave.par_iter().with_max_len(1).map(translate).collect::<Result<_>>())?;
            for ((ids, text), block) in translated.iter().zip(wave) {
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
    fn translate(&self, block: &Stored, words: &Dictionary, keep_text: bool) -> Result<(Vec<u32>, Vec<u8>)> {
        let mut places = vec![BREAK; block.words as usize + 2];
        let (mut unknown, mut spellings) = (Vec::new(), vec![0..0; if keep_text { places.len() } else { 0 }]);
        self.entries(block, 0..PARTS, &mut |entry| {
            places[entry.id as usize] = words.find(entry.word).unwrap_or(GAP);
            if keep_text && places[entry.id as usize] == GAP {
                let start = unknown.len();
                unknown.extend(entry.word.iter().chain([&END_OF_TOKEN]));
                spellings[entry.id as usize] = start..unknown.len();
            }
            true
        })?;
        let (mut ids, mut text) = (vec![0u32; block.ends[0] as usize / 4], Vec::new());
        self.file.read(block.start, bytemuck::cast_slice_mut(&mut ids))?;
        if keep_text {
            let gaps = ids.iter().map(|&id| id as usize).filter(|&id| places.get(id) == Some(&GAP));
            gaps.for_each(|id| text.extend_from_slice(&unknown[spellings[id].clone()]));
        }
        self.omit.translate(&mut ids, &places);
        Ok((ids, text))
    }
}

fn wave_length(pool: &ThreadPool) -> usize {
    (4 * pool.current_num_threads()).min(LONGEST_WAVE)
}

/// A block as ids of its own.
struct Encoded {
    ids: Vec<u32>,
    dictionary: Vec<u8>,
    ends: [u32; PARTS + 1],
    words: u32,
    totals: Totals,
}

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

fn encode(block: Block, tokenizer: Tokenizer, omit: Omit) -> Result<Encoded> {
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
        let word = dictionary.word(id);
        Entry { id, count: counts[id as usize], word }.write(&mut parts[spread(word) as usize % PARTS]);
    }
    let mut ends = [4 * ids.len() as u32; PARTS + 1];
    (0..PARTS).for_each(|part| ends[part + 1] = ends[part] + parts[part].len() as u32);
    let tokens = ids.len() as u64 - u64::from(counts[words as usize]);
    Ok(Encoded {
        ids,
        dictionary: parts.concat(),
        ends,
        words,
        totals: Totals { bytes: bytes as u64, tokens, too_long },
    })
}
