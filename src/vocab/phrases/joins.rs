//! The phrases of one pass, as a trie over word ids.

use std::ops::Range;

use hashbrown::HashMap;

use super::pairs::LONGEST;
use crate::vocab::dictionary::Dictionary;

/// The trie's inner nodes are numbered from here, above every word.
const INNER: u32 = 1 << 31;

/// The bits of a word's roles.
const FIRST: u8 = 1;
const SECOND: u8 = 2;

pub(super) struct Joins {
    /// From a first word or an inner node, by the next word, to an inner node or the phrase's id.
    steps: HashMap<(u32, u32), u32>,
    /// One for each word, and a last for breaks and gaps. It spares most lookups.
    roles: Vec<u8>,
}

/// A phrase where it stands in a stream.
pub(super) struct Match {
    pub place: Range<usize>,
    pub id: u32,
}

impl Joins {
    /// Each phrase is its words with spaces between them. `words` gains those, and the joined forms.
    pub fn new<'a>(phrases: impl Iterator<Item = &'a str>, words: &mut Dictionary) -> Self {
        let (mut steps, mut roles) = (HashMap::new(), Vec::new());
        for phrase in phrases {
            let ids: Vec<_> = phrase.split(' ').map(|word| words.intern(word.as_bytes())).collect();
            let [first, ref between @ .., last] = ids[..] else { continue };
            let joined = words.intern(phrase.replace(' ', "_").as_bytes());
            roles.resize(words.len(), 0);
            roles[first as usize] |= FIRST;
            roles[ids[1] as usize] |= SECOND;
            // Under one list of connectors no phrase begins another. Otherwise the first to come wins.
            let node = between.iter().try_fold(first, |node, &word| {
                let new = INNER + steps.len() as u32;
                Some(*steps.entry((node, word)).or_insert(new)).filter(|&node| node >= INNER)
            });
            if let Some(node) = node {
                steps.entry((node, last)).or_insert(joined);
            }
        }
        roles.push(0);
        Self { steps, roles }
    }

    /// Every phrase that starts in `starts`, whether or not they overlap.
    pub fn find(&self, ids: &[u32], starts: Range<usize>) -> Vec<Match> {
        let role = |id: u32| self.roles[(id as usize).min(self.roles.len() - 1)];
        let starts = starts.start..starts.end.min(ids.len().saturating_sub(1));
        let (mut likely, mut count) = (vec![0; starts.len()], 0);
        for at in starts {
            // Written either way, since a branch here could not be predicted.
            likely[count] = at;
            count += usize::from(role(ids[at]) & FIRST & role(ids[at + 1]) >> 1);
        }
        let phrase_at = |&at: &usize| {
            let mut node = ids[at];
            for (end, &word) in (at + 2..).zip(&ids[at + 1..]).take(LONGEST - 1) {
                node = *self.steps.get(&(node, word))?;
                if node < INNER {
                    return Some(Match { place: at..end, id: node });
                }
            }
            None
        };
        likely[..count].iter().filter_map(phrase_at).collect()
    }
}

/// Adds `ids[from..to]` to `out`, with each match joined that no earlier one overlaps, and tells `joined` of those.
/// Returns where to go on, which is past `to` if the last match reaches there.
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
