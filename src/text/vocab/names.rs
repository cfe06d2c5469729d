//! Numbers the names of items or nodes.

use rayon::prelude::*;

use super::MAX_WORDS;
use super::dictionary::Dictionary;
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryMeter;

/// Integers are looked up by their value only where they lie this densely.
const SLOTS_PER_NAME: usize = 16;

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

    pub fn find(&self, name: &str) -> Option<u32> {
        self.dictionary.find(name.as_bytes())
    }

    pub fn name(&self, number: u32) -> &str {
        str::from_utf8(self.dictionary.word(number)).expect("names are added as strings")
    }

    #[inline]
    pub fn number(&mut self, name: &str) -> Result<u32> {
        let Some(value) = small_integer(name) else { return self.look_up(name) };
        if let Some(&stored @ 1..) = self.by_value.get(value) {
            return Ok(stored - 1);
        }
        let number = self.look_up(name)?;
        if value < SLOTS_PER_NAME * self.len() {
            self.by_value.resize(self.by_value.len().max(value + 1), 0);
            self.by_value[value] = number + 1;
        }
        Ok(number)
    }

    fn look_up(&mut self, name: &str) -> Result<u32> {
        if let Some(number) = self.find(name) {
            return Ok(number);
        }
        if self.len() == MAX_WORDS {
            let what = &self.meter.name;
            return Err(Error::limit(format!("{what} is past the limit of {MAX_WORDS}; train on a part")));
        }
        self.meter.add(name.len()).map(|()| self.dictionary.intern(name.as_bytes()))
    }

    /// The names in byte order, and each number's place in that order. Unlike the numbers, the places do not depend
    /// on the order of the input's rows.
    pub fn sorted(self) -> (Vec<String>, Vec<u32>) {
        let mut order = Vec::from_iter(0..self.len() as u32);
        order.par_sort_unstable_by_key(|&number| self.dictionary.word(number));
        let mut places = vec![0; order.len()];
        (0..).zip(&order).for_each(|(place, &number)| places[number as usize] = place);
        let name = |&number: &u32| self.name(number).into();
        (order.iter().map(name).collect(), places)
    }
}

/// The value of up to nine digits with no leading zero.
#[inline]
fn small_integer(name: &str) -> Option<usize> {
    let digits = name.as_bytes();
    let add =
        |value: usize, &digit: &u8| digit.is_ascii_digit().then(|| 10 * value + usize::from(digit - b'0'));
    ((1..=9).contains(&digits.len()) && digits[0] != b'0').then(|| digits.iter().try_fold(0, add))?
}
