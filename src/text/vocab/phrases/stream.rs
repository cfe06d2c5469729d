//! A corpus as ids while its phrases are found and joined. A word that is too rare to be in a phrase or to get a
//! vector is replaced by a [`GAP`], which no phrase crosses.

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use hashbrown::HashSet;
use memmap2::Mmap;
use rayon::ThreadPool;
use rayon::prelude::*;
use serde::Serialize;

use super::joins::{PhraseTrie, join};
use super::options::PhraseOptions;
use super::pairs::AdjacentPairs;
use super::table::PhraseTable;
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::base::threads;
use crate::text::Tokenizer;
use crate::text::corpus::block::MAX_TOKEN;
use crate::text::vocab::count::{Counts, Selection};
use crate::text::vocab::dictionary::Dictionary;
use crate::text::vocab::ids::{IdWriter, Omit, WordIds};
use crate::text::vocab::spill::{END_OF_TOKEN, Spill};
use crate::text::vocab::temporary::Temporary;
use crate::text::vocab::{BREAK, GAP};

/// How many ids a thread takes at once, and how many such chunks are in memory.
const CHUNK: usize = if cfg!(test) { 7 } else { 1 << 16 };
const CHUNKS_AT_ONCE: usize = 32;

/// A collocation that was found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Phrase {
    /// The phrase's words, joined by `_`.
    pub phrase: String,
    /// How often they stand together, also where an overlapping phrase was joined instead.
    pub count: u64,
    /// By the [`PhraseScoring`](crate::PhraseScoring) that was chosen.
    pub score: f64,
    /// The pass that found the phrase, from 1.
    pub pass: usize,
}

/// The settings of a search for phrases.
pub(crate) struct PhraseSearch<'a> {
    pub options: Option<&'a PhraseOptions>,
    /// Phrases that are joined whatever their scores.
    pub given: Option<&'a PhraseTable>,
    pub tokenizer: Tokenizer,
    pub held_pairs: u64,
}

pub(crate) struct PhraseStream {
    words: Dictionary,
    /// The count of each word, and the number of all tokens. Neither includes the held-out text.
    counts: Vec<u64>,
    tokens: u64,
    ids: WordIds,
    /// The tokens that the gaps stand for, if they were asked for.
    gaps: Option<Mmap>,
    omit: Omit,
    folder: PathBuf,
}

impl PhraseStream {
    /// `tokens` is the number of tokens in `spill`. Those that `counts` lacks become gaps.
    pub fn new(
        spill: Spill,
        counts: Counts,
        tokens: u64,
        keep_gaps: bool,
        pool: &ThreadPool,
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut words = Dictionary::default();
        let mut known = counts.known;
        // Sorted so that the ids are the same on every run.
        known.sort_unstable();
        let counts = counts.words.into_iter().chain(known).map(|(word, count)| {
            words.intern(word.as_bytes());
            count
        });
        let counts = counts.collect();
        let omit = spill.omit;
        let folder = spill.folder().to_owned();
        let (ids, gaps) = spill.into_ids_with_gaps(&words, keep_gaps, pool, cancel)?;
        Ok(Self { words, counts, tokens, ids, gaps, omit, folder })
    }

    /// Runs every pass, on the threads of rayon's pool. The list has the new phrases, each pass's best first.
    pub fn join_phrases(
        &mut self,
        search: &PhraseSearch,
        cancel: &Cancel,
    ) -> Result<(PhraseTable, Vec<Phrase>)> {
        let given = search.given.map_or_else(Vec::new, PhraseTable::passes);
        let (mut text, mut list) = (String::new(), Vec::new());
        for pass in 1..=given.len().max(search.options.map_or(0, |options| options.passes)) {
            let given = given.get(pass - 1).map_or(&[][..], Vec::as_slice);
            let mut new = match search.options.filter(|options| pass <= options.passes) {
                Some(options) => self.find(options, search, pass, cancel)?,
                None => Vec::new(),
            };
            let old: HashSet<_> = given.iter().copied().collect();
            new.retain(|(words, _)| !old.contains(&**words));
            let phrases = || given.iter().copied().chain(new.iter().map(|(words, _)| &**words));
            phrases().chain([""]).for_each(|line| text.extend([line, "\n"]));
            let joins = PhraseTrie::new(phrases(), &mut self.words);
            self.rewrite(&joins, cancel)?;
            list.extend(new.into_iter().map(|(_, phrase)| phrase));
        }
        Ok((PhraseTable::new(text), list))
    }

    /// The phrases of one pass, best first, each with its words separated by spaces.
    fn find(
        &self,
        options: &PhraseOptions,
        search: &PhraseSearch,
        pass: usize,
        cancel: &Cancel,
    ) -> Result<Vec<(String, Phrase)>> {
        let pairs = AdjacentPairs::new(
            &self.ids.all()[..self.ids.trained],
            &self.words,
            &self.counts,
            self.tokens,
            options,
        );
        let spelled = pairs.phrases(search.held_pairs, cancel)?.into_par_iter().filter_map(|found| {
            let words: Vec<_> =
                found.words.iter().map(|&id| String::from_utf8_lossy(self.words.word(id))).collect();
            let phrase = words.join("_");
            // Chinese characters, for one, would fall apart again when the joined text is read.
            let stays_whole = phrase.len() <= MAX_TOKEN && search.tokenizer.tokenize(&phrase).len() == 1;
            stays_whole
                .then(|| (words.join(" "), Phrase { phrase, count: found.count, score: found.score, pass }))
        });
        let mut phrases: Vec<_> = spelled.collect();
        phrases.par_sort_unstable_by(|a, b| b.1.score.total_cmp(&a.1.score).then_with(|| a.0.cmp(&b.0)));
        Ok(phrases)
    }

    /// Threads find the phrases that start in their chunks, and this thread joins them from left to right.
    fn rewrite(&mut self, joins: &PhraseTrie, cancel: &Cancel) -> Result<()> {
        self.counts.resize(self.words.len(), 0);
        let file = Temporary::new(&self.folder)?;
        let ids = self.ids.all();
        let mut writer = IdWriter::new(&file, self.omit);
        let mut from = 0;
        let mut out = Vec::new();
        for batch in chunks(&self.ids).chunks(CHUNKS_AT_ONCE) {
            cancel.check()?;
            let matches: Vec<_> = batch.par_iter().map(|chunk| joins.find(ids, chunk.clone())).collect();
            for (chunk, matches) in batch.iter().zip(matches) {
                let trained = chunk.start < self.ids.trained;
                out.clear();
                from = join(ids, from..chunk.end, &matches, &mut out, |found| {
                    if trained {
                        ids[found.place.clone()].iter().for_each(|&id| self.counts[id as usize] -= 1);
                        self.counts[found.id as usize] += 1;
                        self.tokens -= found.place.len() as u64 - 1;
                    }
                });
                writer.push(&out, trained)?;
            }
        }
        self.ids = writer.finish().map(file)?;
        Ok(())
    }

    /// The words and phrases that are wanted, by their counts after joining.
    pub fn select(&self, selection: &Selection) -> Counts {
        let mut counts = Counts::default();
        for (id, &count) in (0..).zip(&self.counts).filter(|&(_, &count)| count > 0) {
            counts.add(self.words.word(id), count, selection);
        }
        counts.finish(selection)
    }

    /// The stream with each token's index in `words`, without the tokens that are not there.
    pub fn into_ids(self, words: &[String], cancel: &Cancel) -> Result<WordIds> {
        let mut new_ids = vec![GAP; self.words.len() + 2];
        new_ids[self.words.len() + 1] = BREAK;
        for (place, word) in (0..).zip(words) {
            self.words.find(word.as_bytes()).into_iter().for_each(|id| new_ids[id as usize] = place);
        }
        let file = Temporary::new(&self.folder)?;
        let mut writer = IdWriter::new(&file, self.omit);
        for chunk in chunks(&self.ids) {
            cancel.check()?;
            let mut ids = self.ids.all()[chunk.clone()].to_vec();
            self.omit.translate(&mut ids, &new_ids);
            writer.push(&ids, chunk.start < self.ids.trained)?;
        }
        writer.finish().map(file)
    }

    /// Writes a sentence a line, with spaces between its tokens. The stream must have been made with `keep_gaps`.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let ids = self.ids.all();
        let mut gaps = self.gaps.as_deref().unwrap_or_default();
        for batch in chunks(&self.ids).chunks(CHUNKS_AT_ONCE) {
            let mut with_its_gaps = |chunk: &Range<usize>| {
                let count = ids[chunk.clone()].iter().filter(|&&id| id == GAP).count();
                let end = memchr::memchr_iter(END_OF_TOKEN, gaps).take(count).last().map_or(0, |end| end + 1);
                let own;
                (own, gaps) = gaps.split_at(end);
                (chunk.clone(), own)
            };
            let batch: Vec<_> = batch.iter().map(&mut with_its_gaps).collect();
            let texts: Vec<_> = threads::map(batch, |(chunk, gaps)| self.spell(chunk, gaps));
            texts.iter().try_for_each(|text| out.write_all(text))?;
        }
        Ok(())
    }

    fn spell(&self, chunk: Range<usize>, gaps: &[u8]) -> Vec<u8> {
        let mut text = Vec::with_capacity(8 * chunk.len());
        let mut gaps = gaps.split(|&byte| byte == END_OF_TOKEN);
        for pair in self.ids.all()[chunk.start..=chunk.end].windows(2) {
            match pair[0] {
                BREAK => continue,
                GAP => text.extend(gaps.next().unwrap_or_default()),
                id => self.words.append_word(id, &mut text),
            }
            text.push(if pair[1] == BREAK { b'\n' } else { b' ' });
        }
        text
    }
}

/// The stream without its final extra break, in chunks. No chunk has both training text and held-out text.
fn chunks(ids: &WordIds) -> Vec<Range<usize>> {
    let cut =
        |part: Range<usize>| part.clone().step_by(CHUNK).map(move |start| start..part.end.min(start + CHUNK));
    cut(0..ids.trained).chain(cut(ids.trained..ids.all().len() - 1)).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::PhraseScoring;
    use crate::text::corpus::block::Block;
    use crate::text::vocab::count::{PART_MEMORY, count};
    use crate::text::vocab::phrases::pairs::HELD_PAIRS;

    /// One pass by NPMI over strings, in plain loops: the joined sentences, and each phrase's count.
    fn plain_pass(sentences: &[Vec<String>]) -> (Vec<Vec<String>>, BTreeMap<String, u64>) {
        let pair_at = |rest: &[String]| {
            let is_end = |word: &String| !["of", "the"].contains(&&**word);
            let last = (1..rest.len().min(5)).find(|&at| is_end(&rest[at]))?;
            is_end(&rest[0]).then(|| rest[..=last].to_vec())
        };
        let mut counts = BTreeMap::<Vec<String>, f64>::new();
        let tokens = sentences.concat().len() as f64;
        for rest in sentences.iter().flat_map(|sentence| (0..sentence.len()).map(|at| &sentence[at..])) {
            pair_at(rest)
                .into_iter()
                .chain([rest[..1].to_vec()])
                .for_each(|key| *counts.entry(key).or_default() += 1.0);
        }
        let is_phrase = |pair: &Vec<String>| {
            let both = counts[pair];
            let first = counts[&pair[..1]];
            let last = counts[&pair[pair.len() - 1..]];
            both >= 3.0 && (both * tokens / (first * last)).ln() / (tokens / both).ln() > -0.5
        };
        let joined = sentences.iter().map(|sentence| {
            let mut at = 0;
            let mut joined = Vec::new();
            while at < sentence.len() {
                let words = pair_at(&sentence[at..]).filter(is_phrase).unwrap_or(vec![sentence[at].clone()]);
                joined.push(words.join("_"));
                at += words.len();
            }
            joined
        });
        let phrases = counts.iter().filter(|(key, _)| key.len() > 1 && is_phrase(key));
        (joined.collect(), phrases.map(|(pair, &count)| (pair.join(" "), count as u64)).collect())
    }

    #[test]
    fn passes_give_what_plain_loops_give_however_little_memory_there_is() {
        let bits = |seed, at: u64| xxhash_rust::xxh3::xxh3_64_with_seed(&at.to_le_bytes(), seed);
        let word = |at: u64| match bits(1, at) % 16 {
            0..4 => "of".into(),
            4..6 => "the".into(),
            6 => format!("rare{at}"),
            _ => format!("w{}", bits(2, at) % (1 + bits(3, at) % 6)),
        };
        let sentences: Vec<Vec<String>> =
            (0..300).map(|n| (0..=n % 40).map(|at| word(100 * n + at)).collect()).collect();
        let (once, first) = plain_pass(&sentences);
        let (twice, second) = plain_pass(&once);
        assert!(first.keys().any(|phrase| phrase.split(' ').count() == 5) && second.len() > 10);

        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let options =
            PhraseOptions::new().scoring(PhraseScoring::Npmi).threshold(-0.5).min_count(3).passes(2);
        for held_pairs in [HELD_PAIRS, 1500, 1] {
            let mut block = Block::default();
            for sentence in &sentences {
                sentence.iter().for_each(|token| block.push_token(token));
                block.end_sentence();
            }
            let mut spill = Spill::new(&std::env::temp_dir()).unwrap();
            let tokenizer = Tokenizer::Whitespace;
            let totals =
                spill.add(&mut [Ok(block)].into_iter(), tokenizer, true, &pool, &mut |_| Ok(())).unwrap();
            let selection =
                Selection { min_count: 3, most: usize::MAX, known: &|_| false, part_memory: PART_MEMORY };
            let counts = count(&spill, &selection, &pool, &|_| Ok(())).unwrap();
            let mut stream =
                PhraseStream::new(spill, counts, totals.tokens, true, &pool, &Cancel::default()).unwrap();
            let search = PhraseSearch { options: Some(&options), given: None, tokenizer, held_pairs };
            let (table, list) = pool.install(|| stream.join_phrases(&search, &Cancel::default())).unwrap();

            let found = table
                .passes()
                .concat()
                .into_iter()
                .zip(list)
                .map(|(words, phrase)| (phrase.pass, words.to_owned(), phrase.count));
            let expected = (1..).zip([&first, &second]).flat_map(|(pass, phrases)| {
                phrases.iter().map(move |(words, &count)| (pass, words.clone(), count))
            });
            assert_eq!(found.collect::<HashSet<_>>(), expected.collect::<HashSet<_>>());
            let mut text = Vec::new();
            stream.write_text(&mut text).unwrap();
            assert!(
                String::from_utf8(text).unwrap().lines().eq(twice.iter().map(|sentence| sentence.join(" ")))
            );
            assert!(
                sentences
                    .iter()
                    .zip(&twice)
                    .all(|(sentence, joined)| table.apply(sentence.clone()) == *joined)
            );
        }
    }
}
