//! The temporary file that holds a corpus as ids.
//!
//! It has no name, so it cannot outlive the process. It is written with `write` and mapped only afterwards:
//! writing through a map would turn a full disk into SIGBUS.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use memmap2::Mmap;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::BREAK;
use super::dictionary::{Dictionary, spread};
use crate::corpus::Tokenizer;
use crate::corpus::block::Block;
use crate::corpus::tokenizer::Sink;
use crate::error::{Error, Result};

/// Each block's dictionary is stored in this many parts, by hash, so that the parts can be counted apart.
pub(super) const PARTS: usize = 64;

/// The most blocks in memory at once are twice this: those being tokenized, and those being read.
const LONGEST_WAVE: usize = 16;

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
    file: Mutex<File>,
    folder: PathBuf,
    blocks: Vec<Stored>,
    length: u64,
}

impl Spill {
    pub fn new(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(|cause| failure("create", folder, cause))?;
        Ok(Self { file: Mutex::new(file), folder: folder.into(), blocks: Vec::new(), length: 0 })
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
        let mut wave = read_wave()?;
        while !wave.is_empty() {
            let mut stored = Ok(());
            let next = pool.in_place_scope(|scope| {
                scope.spawn(|_| {
                    let encoded: Vec<_> =
                        wave.into_par_iter().with_max_len(1).map(|block| encode(block, tokenizer)).collect();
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
        self.write(self.length, bytemuck::cast_slice(&block.ids))?;
        self.write(self.length + u64::from(block.ends[0]), &block.dictionary)?;
        self.blocks.push(Stored { start: self.length, ends: block.ends, words: block.words, counted });
        self.length += u64::from(block.ends[PARTS]);
        totals.bytes += block.totals.bytes;
        totals.tokens += block.totals.tokens;
        totals.too_long += block.totals.too_long;
        Ok(())
    }

    fn at<T>(&self, offset: u64, verb: &str, action: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))
            .and_then(|_| action(&mut file))
            .map_err(|cause| failure(verb, &self.folder, cause))
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.at(offset, "write", |file| file.write_all(bytes))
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
        self.at(block.start + u64::from(start), "read", |file| file.read_exact(&mut bytes))?;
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
    /// A block only shrinks, so this overwrites nothing that is still to be read.
    pub fn into_ids(
        self,
        words: &[String],
        pool: &ThreadPool,
        check: &dyn Fn() -> Result<()>,
    ) -> Result<Ids> {
        let mut dictionary = Dictionary::with_capacity(words.len());
        words.iter().for_each(|word| _ = dictionary.intern(word.as_bytes()));
        let (mut length, mut trained, mut last) = (0, 0, BREAK);
        for wave in self.blocks.chunks(wave_length(pool)) {
            check()?;
            let translate = |block| self.translate(block, &dictionary);
            let ids: Vec<_> =
                pool.install(|| wave.par_iter().with_max_len(1).map(translate).collect::<Result<_>>())?;
            for (ids, block) in ids.iter().zip(wave) {
                // Empty sentences are left out, wherever the blocks were cut.
                let ids = if last == BREAK { ids.strip_prefix(&[BREAK]).unwrap_or(ids) } else { ids };
                last = ids.last().copied().unwrap_or(last);
                self.write(4 * length as u64, bytemuck::cast_slice(ids))?;
                length += ids.len();
                if block.counted {
                    trained = length;
                }
            }
        }
        // One more, since an empty file cannot be mapped everywhere.
        self.write(4 * length as u64, &BREAK.to_ne_bytes())?;
        let map = self.at(0, "map", |file| {
            file.set_len(4 * (length as u64 + 1))?;
            // SAFETY: the file has no name, and this was its last write.
            unsafe { Mmap::map(&*file) }
        })?;
        Ok(Ids { map, trained })
    }

    fn translate(&self, block: &Stored, dictionary: &Dictionary) -> Result<Vec<u32>> {
        const DROPPED: u32 = BREAK - 1;
        // The last slot is where a break lands.
        let mut places = vec![BREAK; block.words as usize + 1];
        self.entries(block, 0..PARTS, &mut |entry| {
            places[entry.id as usize] = dictionary.find(entry.word).unwrap_or(DROPPED);
            true
        })?;
        let mut ids = vec![0u32; block.ends[0] as usize / 4];
        self.at(block.start, "read", |file| file.read_exact(bytemuck::cast_slice_mut(&mut ids)))?;
        let mut kept = 0;
        for at in 0..ids.len() {
            ids[kept] = places[ids[at].min(block.words) as usize];
            kept += usize::from(ids[kept] != DROPPED);
        }
        ids.truncate(kept);
        ids.dedup_by(|next, id| *id == BREAK && *next == BREAK);
        Ok(ids)
    }
}

fn wave_length(pool: &ThreadPool) -> usize {
    (4 * pool.current_num_threads()).min(LONGEST_WAVE)
}

fn failure(verb: &str, folder: &Path, cause: io::Error) -> Error {
    Error::io(verb, format_args!("the temporary file in {} (--temp-dir moves it)", folder.display()), cause)
}

/// A corpus as word ids, with [`BREAK`] after each sentence.
pub(crate) struct Ids {
    map: Mmap,
    /// Held-out text starts here.
    pub trained: usize,
}

impl Ids {
    pub fn all(&self) -> &[u32] {
        bytemuck::cast_slice(&self.map)
    }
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
        if self.ids.last() != Some(&BREAK) {
            self.ids.push(BREAK);
        }
    }
}

fn encode(block: Block, tokenizer: Tokenizer) -> Result<Encoded> {
    let bytes = block.bytes;
    let mut numbering =
        Numbering { dictionary: Dictionary::with_capacity(bytes / 64), ids: Vec::with_capacity(bytes / 5) };
    let too_long = block.scan(tokenizer, &mut numbering)?;
    let Numbering { dictionary, ids } = numbering;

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
