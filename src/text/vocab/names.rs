//! Numbers the names of items or nodes.

use rayon::prelude::*;

use super::MAX_WORDS;
use super::dictionary::Dictionary;
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryMeter;

/// Names, numbered in the order in which they are first seen.
pub(crate) struct Names {
    dictionary: Dictionary,
    meter: MemoryMeter,
}

impl Names {
    /// Messages call the list `what`.
    pub fn new(what: &str) -> Self {
        Self { dictionary: Dictionary::default(), meter: MemoryMeter::new(what) }
    }

    pub fn len(&self) -> usize {
        self.dictionary.len()
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.dictionary.find(name.as_bytes())
    }

    #[inline]
    pub fn number(&mut self, name: &str) -> Result<u32> {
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
        let name = |&number: &u32| String::from_utf8_lossy(self.dictionary.word(number)).into();
        (order.iter().map(name).collect(), places)
    }
}
