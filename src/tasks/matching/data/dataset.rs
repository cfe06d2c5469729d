//! The pairs to train on, and the drawing of their negatives.

use hashbrown::HashMap;

use super::pairs::{Pair, Pairs, by_query};
use super::tokenized::Tokenized;
use crate::base::error::{Result, quote};
use crate::base::flags::NEGATIVES;
use crate::engines::nn::Random;

/// Unless a share is given, a tenth of the queries is held out: at most this range's end, and none if below its start.
const HELD_OUT: std::ops::RangeInclusive<usize> = 10..=2000;

/// Texts with the same words count as one here, under the number of the first. So no duplicate of a right document
/// becomes a negative, and no duplicate of a held-out query is trained on.
pub(crate) struct TrainingPairs {
    /// Pairs of a query and a document that is right for it.
    pub examples: Vec<(u32, u32)>,
    /// For each query, its documents in rising order, with their relevance.
    judgements: Vec<Vec<(u32, f32)>>,
    /// The documents that can be drawn as negatives.
    documents: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NegativeCounts {
    /// How many are drawn for an example. With `None`, all of the batch's documents are negatives.
    pub sampled: Option<usize>,
    /// The most of its query's wrong documents that an example gets as well.
    pub hard: usize,
}

/// The documents of one step.
#[derive(Default)]
pub(crate) struct DrawnDocuments {
    /// Each once, however many examples use it.
    pub documents: Vec<u32>,
    /// For each example, places in `documents`: of its right one, and then of its negatives.
    pub candidates: Vec<Vec<usize>>,
    places: HashMap<u32, usize>,
}

impl DrawnDocuments {
    fn place(&mut self, document: u32) -> usize {
        *self.places.entry(document).or_insert_with(|| {
            self.documents.push(document);
            self.documents.len() - 1
        })
    }
}

impl TrainingPairs {
    /// Returns the pairs to train on, and the pairs of the held-out queries: a `share` of the queries with a right document.
    pub fn split(
        pairs: &Pairs,
        [queries, documents]: [&Tokenized; 2],
        share: Option<f64>,
        random: &mut Random,
    ) -> Result<(Self, Pairs)> {
        let queries = queries.first_duplicates();
        let documents = documents.first_duplicates();
        let merged = |row: &Pair| Pair {
            query: queries[row.query as usize],
            document: documents[row.document as usize],
            ..*row
        };
        let mut rows: Vec<_> = pairs.rows.iter().map(merged).collect();
        let judgements = by_query(&rows, queries.len());

        let is_answered = |&query: &usize| judgements[query].iter().any(|row| row.1 > 0.0);
        let mut answered: Vec<_> = (0..queries.len()).filter(is_answered).collect();
        if answered.is_empty() {
            return Err(pairs.error("no pair has a relevance above 0; mark the right documents with 1"));
        }
        let count = match share {
            Some(share) => ((answered.len() as f64 * share).ceil() as usize).min(answered.len() - 1),
            None if answered.len() / 10 < *HELD_OUT.start() => 0,
            None => (answered.len() / 10).min(*HELD_OUT.end()),
        };
        random.shuffle(&mut answered);
        let mut is_held = vec![false; queries.len()];
        answered[..count].iter().for_each(|&query| is_held[query] = true);
        rows.retain(|row| !is_held[row.query as usize]);

        let examples = rows.iter().filter(|row| row.relevance > 0.0).map(|row| (row.query, row.document));
        let mut documents: Vec<_> = rows.iter().map(|row| row.document).collect();
        documents.sort_unstable();
        documents.dedup();
        let held_out = pairs.select(|query| is_held[queries[query as usize] as usize]);
        Ok((Self { examples: examples.collect(), judgements, documents }, held_out))
    }

    /// Refuses pairs in which some query has too few documents that are not right for it.
    pub fn check(&self, negatives: NegativeCounts, pairs: &Pairs) -> Result<()> {
        let wanted = negatives.sampled.unwrap_or(1);
        let all = self.documents.len();
        let mut queries: Vec<_> = self.examples.iter().map(|example| example.0).collect();
        queries.sort_unstable();
        queries.dedup();
        for query in queries {
            let left = all - self.judgements[query as usize].iter().filter(|row| row.1 > 0.0).count();
            if left < wanted {
                return Err(pairs.error(format!(
                    "too few distinct documents to draw negatives from: of the {all} to train on, {left} are not \
                     right for the query {}, and it needs {wanted}; add pairs with other documents{}",
                    quote(pairs.queries.get(query)),
                    if left > 0 { format!(", or lower {NEGATIVES}") } else { String::new() }
                )));
            }
        }
        Ok(())
    }

    fn is_right(&self, query: u32, document: u32) -> bool {
        let rows = &self.judgements[query as usize];
        rows.binary_search_by_key(&document, |row| row.0).is_ok_and(|at| rows[at].1 > 0.0)
    }

    /// A shuffled batch is a random sample already, and its documents must be encoded anyway. So negatives come from
    /// it, and from the other documents only where it has too few.
    pub fn draw(&self, examples: &[usize], negatives: NegativeCounts, random: &mut Random) -> DrawnDocuments {
        let mut draw = DrawnDocuments::default();
        let examples = examples.iter().map(|&example| self.examples[example]);
        for (query, right) in examples.clone() {
            let wrong = self.judgements[query as usize].iter().filter(|row| row.1 <= 0.0);
            let hard = sample(wrong.map(|row| row.0 as usize).collect(), negatives.hard, random);
            let own = [right as usize].into_iter().chain(hard).map(|document| draw.place(document as u32));
            let own = own.collect();
            draw.candidates.push(own);
        }
        let in_batch = draw.documents.len();
        for (example, (query, _)) in examples.enumerate() {
            let mut own = std::mem::take(&mut draw.candidates[example]);
            let is_free =
                |place: &usize| !self.is_right(query, draw.documents[*place]) && !own.contains(place);
            let free = (0..in_batch).filter(is_free).collect();
            own.extend(sample(free, negatives.sampled.unwrap_or(usize::MAX), random));
            // `check` has made sure that this ends.
            while own.len() <= negatives.sampled.unwrap_or(1) {
                let document = self.documents[random.below(self.documents.len())];
                if !self.is_right(query, document) {
                    let place = draw.place(document);
                    own.extend((!own.contains(&place)).then_some(place));
                }
            }
            draw.candidates[example] = own;
        }
        draw
    }
}

/// A random `count` of `items`, or all if there are no more.
fn sample(mut items: Vec<usize>, count: usize, random: &mut Random) -> Vec<usize> {
    if count < items.len() {
        for taken in 0..count {
            let pick = taken + random.below(items.len() - taken);
            items.swap(taken, pick);
        }
        items.truncate(count);
    }
    items
}
