//! The phrases of one pass, as a trie over word ids.

use std::ops::Range;

use hashbrown::HashMap;

use super::pairs::LONGEST;
use crate::text::vocab::dictionary::Dictionary;

/// The trie's inner nodes are numbered from here, above every word.
const INNER: u32 = 1 << 31;

/// The bits that say whether a word is the first or the second of some phrase.
const FIRST: u8 = 1;
const SECOND: u8 = 2;

pub(super) struct PhraseTrie {
    /// The trie's edges: (a first word or an inner node, the next word) leads to an inner node or to the phrase's id.
    edges: HashMap<(u32, u32), u32>,
    /// The bits of each word, and a last entry for breaks and gaps. They rule out most positions without a lookup.
    roles: Vec<u8>,
}

/// An occurrence of a phrase in a stream.
pub(super) struct Match {
    pub place: Range<usize>,
    pub id: u32,
}

impl PhraseTrie {
    /// Each phrase is its words with spaces between them. Those words and the joined forms are added to `words`.
    pub fn new<'a>(phrases: impl Iterator<Item = &'a str>, words: &mut Dictionary) -> Self {
        let (mut edges, mut roles) = (HashMap::new(), Vec::new());
        for phrase in phrases {
            let ids: Vec<_> = phrase.split(' ').map(|word| words.intern(word.as_bytes())).collect();
            let [first, ref between @ .., last] = ids[..] else { continue };
            let joined = words.intern(phrase.replace(' ', "_").as_bytes());
            roles.resize(words.len(), 0);
            roles[first as usize] |= FIRST;
            roles[ids[1] as usize] |= SECOND;
            // A phrase can be a prefix of another only if they were found with different connectors. The first wins.
            let node = between.iter().try_fold(first, |node, &word| {
                let new = INNER + edges.len() as u32;
                Some(*edges.entry((node, word)).or_insert(new)).filter(|&node| node >= INNER)
            });
            if let Some(node) = node {
                edges.entry((node, last)).or_insert(joined);
            }
        }
        roles.push(0);
        Self { edges, roles }
    }

    /// Every phrase that starts in `starts`, whether or not they overlap.
    pub fn find(&self, ids: &[u32], starts: Range<usize>) -> Vec<Match> {
        let role = |id: u32| self.roles[(id as usize).min(self.roles.len() - 1)];
        let starts = starts.start..starts.end.min(ids.len().saturating_sub(1));
        let mut candidates = vec![0; starts.len()];
        let mut count = 0;
        for at in starts {
            // Every position is written, and kept only if it may start a phrase: a branch would be mispredicted.
            candidates[count] = at;
            count += usize::from(role(ids[at]) & FIRST & role(ids[at + 1]) >> 1);
        }
        let phrase_at = |&at: &usize| {
            let mut node = ids[at];
            for (end, &word) in (at + 2..).zip(&ids[at + 1..]).take(LONGEST - 1) {
                node = *self.edges.get(&(node, word))?;
                if node < INNER {
                    return Some(Match { place: at..end, id: node });
                }
            }
            None
        };
        candidates[..count].iter().filter_map(phrase_at).collect()
    }
}

/// Adds `ids[from..to]` to `out`, joining each match that overlaps no earlier one, and calls `joined` with it.
/// Returns the position to continue from, which is past `to` if the last match extends beyond it.
pub(super) fn join(
    ids: &[u32],
    Range { start: mut from, end: to }: Range<usize>,
    matches: &[Match],
    out: &mut Vec<u32>,
    mut joined: impl FnMut(&Match),
) -> usize {
    for found in matches {
        if found.place.start >= from {
            out.extend(&ids[from..found.place.start]);
            out.push(found.id);
            joined(found);
            from = found.place.end;
        }
    }
    out.extend(&ids[from.min(to)..to]);
    from.max(to)
}
