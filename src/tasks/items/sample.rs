//! The groups that stay in memory, to learn companions and blends from. Groups arrive in the order of their hashes, so the
//! first ones are a fair sample.

use super::stored::TIED;
use crate::engines::aggregate::draws;
use crate::text::vocab::lists::Lists;

/// A log with fewer events gets vectors alone, and none of its events is held out.
const FEWEST_EVENTS: usize = 1000;

/// The sample has up to so many events for each item, within these bounds.
const EVENTS_PER_ITEM: usize = 32;
const EVENTS: (usize, usize) = (1 << 21, 1 << 25);

/// At most so many events are held out, and at most one in so many.
const MOST_HELD_OUT: usize = 3000;
const EVENTS_PER_HELD_OUT: usize = 20;

/// A sequence gives up one event in so many from its end, and at most so many. A set gives up one.
const TAIL: (usize, usize) = (8, 4);

/// Groups are learnt from as sets if under one in so many has two times.
const GROUPS_PER_SEQUENCE: usize = 50;

pub(super) struct Sample {
    /// How many groups have two times or more.
    sequences: usize,
    /// Each group's items, marked as they are stored.
    groups: Lists,
    /// How many events at the end of each group are held out.
    tails: Vec<u8>,
    held_out: usize,
    most_held_out: usize,
    room: usize,
}

/// A group of the sample, without the items that the model lacks.
#[derive(Default)]
pub(super) struct Group {
    pub rows: Vec<u32>,
    /// For each event, where the events that share its time start.
    pub set_starts: Vec<usize>,
    /// The events from here on are held out.
    pub trained: usize,
}

impl Sample {
    pub fn new(items: usize, holds_out: bool) -> Self {
        let room = (items * EVENTS_PER_ITEM).clamp(EVENTS.0, EVENTS.1);
        let most_held_out = if holds_out { MOST_HELD_OUT } else { 0 };
        Self { sequences: 0, groups: Lists::new(), tails: Vec::new(), held_out: 0, most_held_out, room }
    }

    /// Keeps a group of two events or more, if there is room. Returns how many of its last events training must not see.
    pub fn offer(&mut self, group: &[u32]) -> usize {
        let events = self.groups.items.len();
        if events >= self.room {
            return 0;
        }
        let allowed = (events.saturating_sub(FEWEST_EVENTS) / EVENTS_PER_HELD_OUT).min(self.most_held_out);
        let is_sequence = group[1..].iter().any(|item| item & TIED == 0);
        self.sequences += usize::from(is_sequence);
        let wanted = if is_sequence { (group.len() / TAIL.0).clamp(1, TAIL.1) } else { 1 };
        let tail = if self.held_out < allowed { wanted } else { 0 };
        self.held_out += tail;
        self.groups.push(group.iter().copied());
        self.tails.push(tail as u8);
        tail
    }

    /// Whether there is an order to learn. Invoices have times, but all events of one share theirs.
    pub fn has_order(&self) -> bool {
        self.sequences * GROUPS_PER_SEQUENCE >= self.tails.len()
    }

    pub fn is_large_enough(&self) -> bool {
        self.groups.items.len() >= FEWEST_EVENTS
    }

    /// The share of the events that are held out.
    pub fn held_out_share(&self) -> f64 {
        self.held_out as f64 / self.groups.items.len() as f64
    }

    /// `rows` has the model's row for each of the log's items.
    pub fn groups(&self, rows: &[Option<u32>]) -> impl Iterator<Item = Group> {
        (0..).zip(&self.tails).map(move |(number, &tail)| {
            let items = self.groups.get(number);
            let mut group = Group::default();
            let mut set_start = 0;
            for (at, &item) in items.iter().enumerate() {
                if item & TIED == 0 {
                    set_start = group.rows.len();
                }
                if let Some(row) = rows[(item & !TIED) as usize] {
                    group.rows.push(row);
                    group.set_starts.push(set_start);
                    group.trained += usize::from(at + usize::from(tail) < items.len());
                }
            }
            // All of a group's sets are stored in one random order, so the held-out items would also be the newest of
            // earlier sets.
            for set in group.set_starts[..group.trained].chunk_by(|a, b| a == b) {
                let seed = u64::from(number) << 32 | set[0] as u64;
                group.rows[set[0]..][..set.len()].sort_by_cached_key(|&row| draws::bits(seed, row.into()));
            }
            group
        })
    }
}
