//! Which spellings of an id are the same id.

use std::borrow::Cow;

/// What R, databases, spreadsheets and Python write for a missing number.
const MISSING: [&str; 11] = ["NA", "NULL", "null", "\\N", "NaN", "nan", "None", "<NA>", "N/A", "n/a", "#N/A"];

/// A whole number with a larger exponent than this is left as it is written.
const MOST_DIGITS: i32 = 40;

/// Whether the cell stands for a missing value, in a column of numbers.
pub(crate) fn is_missing(cell: &str) -> bool {
    cell.trim().is_empty() || MISSING.contains(&cell.trim())
}

/// How the cells of one column become ids.
#[derive(Clone, Copy)]
pub(crate) struct IdRule {
    /// The decimal mark, if the column holds numbers.
    mark: Option<char>,
    /// Whether the table has a space after each separator.
    pub(super) follows_a_space: bool,
}

impl IdRule {
    /// Every cell that is not blank is an id as it stands.
    pub const VERBATIM: Self = Self { mark: None, follows_a_space: false };

    /// The rule for a column whose first cells are these.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str> + Clone, mark: char) -> Self {
        // Beside `1.002`, `1.000` is a thousand.
        let has_thousands = |cell: &str| {
            cell.trim().split_once(mark).is_some_and(|(_, fraction)| fraction.len() == 3 && fraction != "000")
        };
        if cells.clone().any(has_thousands) {
            return Self::VERBATIM;
        }
        let mut cells = cells.peekable();
        let has_numbers = cells.peek().is_some()
            && cells.all(|cell| is_missing(cell) || parts(cell.trim(), mark).is_some());
        Self { mark: has_numbers.then_some(mark), ..Self::VERBATIM }
    }

    /// The id in a cell, or `None` if it is missing. A spelling that `is_known` to a stored model stays as it is.
    #[inline]
    pub fn read<'a>(self, cell: &'a str, is_known: &dyn Fn(&str) -> bool) -> Option<Cow<'a, str>> {
        let is_plain = match (cell.as_bytes(), self.mark) {
            (bytes @ [_, ..], Some(_)) => are_digits(bytes),
            (bytes, _) => bytes.first().is_some_and(u8::is_ascii_graphic),
        };
        if is_plain { Some(cell.into()) } else { self.read_closely(cell, is_known) }
    }

    fn read_closely<'a>(self, cell: &'a str, is_known: &dyn Fn(&str) -> bool) -> Option<Cow<'a, str>> {
        let Some(mark) = self.mark else {
            let id =
                cell.strip_prefix(' ').filter(|_| self.follows_a_space && !is_known(cell)).unwrap_or(cell);
            return (!id.trim().is_empty()).then_some(id.into());
        };
        if is_missing(cell) {
            return None;
        }
        let is_spaced = cell.trim().len() < cell.len() && parts(cell.trim(), mark).is_some();
        let plain = whole_digits(cell.trim(), mark).or(is_spaced.then(|| cell.trim().into()));
        Some(plain.filter(|_| !is_known(cell)).unwrap_or(cell.into()))
    }
}

/// Most ids have four to eight digits. They are checked without a loop, whose end the processor could not predict.
#[inline]
fn are_digits(bytes: &[u8]) -> bool {
    let are_all = |four: &[u8; 4]| four.iter().fold(true, |all, byte| all & byte.is_ascii_digit());
    match bytes.first_chunk().zip(bytes.last_chunk()) {
        Some((first, last)) if bytes.len() <= 8 => are_all(first) & are_all(last),
        _ => bytes.iter().all(u8::is_ascii_digit),
    }
}

/// The digits before and after the decimal mark, and the exponent. `12E3` is no number, since product codes look so.
fn parts(cell: &str, mark: char) -> Option<(&str, &str, i32)> {
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "+0"));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let is_number = !whole.is_empty()
        && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
        && (!fraction.is_empty() || exponent.starts_with(['+', '-']) && whole == digits);
    Some((whole, fraction, exponent.parse().ok().filter(|_| is_number)?))
}

/// `2` for `2`, `2.0` and `2.000e+00`. The digits are moved as text, so none is lost. `007` is a code, and gives `None`.
fn whole_digits(cell: &str, mark: char) -> Option<Cow<'_, str>> {
    let (whole, fraction, exponent) = parts(cell, mark)?;
    let sign = &cell[..usize::from(cell.starts_with('-'))];
    if whole.len() > 1 && whole.starts_with('0') || !(0..=MOST_DIGITS).contains(&exponent) {
        return None;
    }
    let (moved, rest) = fraction.split_at(fraction.len().min(exponent as usize));
    rest.bytes().all(|digit| digit == b'0').then(|| match exponent as usize {
        0 => cell[..sign.len() + whole.len()].into(),
        places => format!("{sign}{whole}{moved:0<places$}").into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_one_id_in_every_spelling_and_a_code_stays_as_it_is() {
        let numbers = IdRule::of(["2", "NA", "3.0"].into_iter(), '.');
        let words = IdRule::of(["2", "two"].into_iter(), '.');
        for (cell, id) in [
            ("2.0", Some("2")),
            ("2.000e+00", Some("2")),
            ("1e+05", Some("100000")),
            ("-1.25E2", Some("-125")),
            ("9.007199254740993e+15", Some("9007199254740993")),
            ("1234.000", Some("1234")),
            ("1234.0000", Some("1234")),
            ("007", Some("007")),
            ("2.10", Some("2.10")),
            ("12E3", Some("12E3")),
            ("1e+999", Some("1e+999")),
            ("\\N", None),
            ("NULL", None),
        ] {
            assert_eq!(numbers.read(cell, &|_| false).as_deref(), id);
            assert_eq!(words.read(cell, &|_| false).as_deref(), Some(cell));
        }
        let thousands = IdRule::of(["1.002", "999"].into_iter(), '.');
        assert_eq!(thousands.read("1.000", &|_| false).as_deref(), Some("1.000"));
        assert_eq!(numbers.read("2.0", &|_| true).as_deref(), Some("2.0"));
    }
}
