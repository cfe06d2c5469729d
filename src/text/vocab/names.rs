//! Numbers the names of items or nodes.

use rayon::prelude::*;

use super::MAX_WORDS;
use super::dictionary::{Dictionary, little_endian};
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryMeter;

/// Integers are looked up by their value only where they lie this densely.
const SLOTS_PER_NAME: usize = 16;

/// Marks a number that is not yet one of the shared list's.
const PROVISIONAL: u32 = 1 << 31;

/// Names, numbered in the order in which they are first seen.
pub(crate) struct Names {
    dictionary: Dictionary,
    /// For a name that is a small integer, its number plus 1 at that index. This is far smaller than the dictionary,
    /// and so stays in the cache.
    by_value: Vec<u32>,
    meter: MemoryMeter,
}

impl Names {
    /// Messages call the list `what`.
    pub fn new(what: &str) -> Self {
        Self { dictionary: Dictionary::default(), by_value: Vec::new(), meter: MemoryMeter::new(what) }
    }

    pub fn len(&self) -> usize {
        self.dictionary.len()
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<u32> {
        match small_integer(name.as_bytes()).and_then(|value| self.by_value.get(value)) {
            Some(&stored @ 1..) => Some(stored - 1),
            _ => self.dictionary.find(name.as_bytes()),
        }
    }

    pub fn name(&self, number: u32) -> &str {
        str::from_utf8(self.dictionary.word(number)).expect("names are added as strings")
    }

    #[inline]
    pub fn number(&mut self, name: &str) -> Result<u32> {
        self.find(name).map_or_else(|| self.add(name), Ok)
    }

    /// The number of a name in a `shared` list that other threads read too. A name that it lacks is kept here, and has a
    /// provisional number until the list [absorbs](Self::absorb) this one.
    #[inline]
    pub fn number_beside(&mut self, shared: &Self, name: &str) -> Result<u32> {
        shared.find(name).map_or_else(|| self.number(name).map(|number| number | PROVISIONAL), Ok)
    }

    /// Takes all the `new` names, and replaces the provisional ones among the `numbers`.
    pub fn absorb<'a>(&mut self, new: &mut Self, numbers: impl Iterator<Item = &'a mut u32>) -> Result<()> {
        if new.len() > 0 {
            let new = std::mem::replace(new, Self::new(&self.meter.name));
            let settled = (0..new.len() as u32).map(|number| self.number(new.name(number)));
            let settled = settled.collect::<Result<Vec<_>>>()?;
            for number in numbers.filter(|number| **number >= PROVISIONAL) {
                *number = settled[(*number - PROVISIONAL) as usize];
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str) -> Result<u32> {
        if self.len() == MAX_WORDS {
            let what = &self.meter.name;
            return Err(Error::limit(format!("{what} is past the limit of {MAX_WORDS}; train on a part")));
        }
        self.meter.add(name.len())?;
        let added = self.dictionary.intern(name.as_bytes());
        // As the list grows, earlier integers come to lie densely enough.
        for number in if added.is_power_of_two() { 0 } else { added }..=added {
            if let Some(value) = small_integer(self.dictionary.word(number))
                .filter(|&value| value < SLOTS_PER_NAME * self.len())
            {
                self.by_value.resize(self.by_value.len().max(value + 1), 0);
                self.by_value[value] = number + 1;
            }
        }
        Ok(added)
    }

    /// The names in byte order, and each number's place in that order. Unlike the numbers, the places do not depend
    /// on the order of the input's rows.
    pub fn sorted(self) -> (Vec<String>, Vec<u32>) {
        let word = |number| self.dictionary.word(number);
        // The first bytes settle most comparisons, without a look into the dictionary.
        let start = |word: &[u8]| little_endian(&word[..word.len().min(8)]).swap_bytes();
        let mut order = Vec::from_iter((0..self.len() as u32).map(|number| (start(word(number)), number)));
        order.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| word(a.1).cmp(word(b.1))));
        let mut places = vec![0; order.len()];
        (0..).zip(&order).for_each(|(place, &(_, number))| places[number as usize] = place);
        (order.iter().map(|&(_, number)| self.name(number).into()).collect(), places)
    }
}

/// The value of up to eight digits with no leading zero. It has no loop, whose end the processor could not predict.
#[inline]
fn small_integer(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    if !(1..=8).contains(&bytes.len()) || bytes[0] == b'0' {
        return None;
    }
    // A digit a byte, with the last one highest.
    let digits = (little_endian(bytes) ^ (ONES * 0x30)) << (8 * (8 - bytes.len()));
    if (digits | digits.wrapping_add(ONES * 0x76)) & (ONES * 0x80) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) as u32 as usize)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_plain_digits_are_a_small_integer() {
        for name in ["1", "90", "507", "1234", "99999", "100000", "7654321", "99999999"] {
            assert_eq!(super::small_integer(name.as_bytes()), name.parse().ok());
        }
        for name in ["", "0", "07", "1:", "/1", "1 2", "+1", "1é", "12345678a", "123456789"] {
            assert_eq!(super::small_integer(name.as_bytes()), None, "{name}");
        }
    }
}
