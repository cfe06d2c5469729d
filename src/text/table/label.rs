//! Which spellings of a label are the same label.

use hashbrown::HashMap;
use unicode_normalization::UnicodeNormalization;

/// In NFC, and without the spaces around it.
pub(crate) fn normalized(label: &str) -> String {
    label.trim().nfc().collect()
}

/// For a label such as `1` or `1.0`, the digits `1`. pandas adds the fraction to a whole column that has a gap.
pub(crate) fn whole_number(label: &str) -> Option<&str> {
    let (whole, fraction) = label.split_once(['.', ',']).unwrap_or((label, "0"));
    // `1.000` may be a thousand.
    (matches!(fraction, "0" | "00") && whole.parse::<i64>().is_ok()).then_some(whole)
}

/// The labels of one table, each in one spelling.
#[derive(Default)]
pub(crate) struct Spellings {
    first_of_number: HashMap<String, String>,
}

impl Spellings {
    /// The [`normalized`] label. A whole number is spelled as it was the first time.
    pub fn unify(&mut self, label: &str) -> String {
        let label = normalized(label);
        match whole_number(&label) {
            Some(number) => self.first_of_number.entry_ref(number).or_insert_with(|| label.clone()).clone(),
            None => label,
        }
    }
}
