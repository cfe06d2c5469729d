//! The times of events, and the gap that ends a session.

use chrono::NaiveDate;

use crate::base::error::{Error, Result, quote};
use crate::base::flags::SESSION_GAP;

/// A time is counted in billionths of a second, or of whatever unit a column of numbers has.
const UNIT: i128 = 1_000_000_000;

/// Numbers are smaller than this, so that a time fits 96 bits.
const LARGEST: f64 = 2e19;

/// Seconds since 1970 reach this in the year 5138, and milliseconds did in 1973.
const MOST_SECONDS: i128 = 100_000_000_000;

/// The longest pause within a session.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub length: i128,
    has_unit: bool,
}

impl Gap {
    /// From `90s`, `30m`, `2h`, `7d`, or a bare number.
    pub fn parse(text: &str) -> Result<Self> {
        let (amount, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let seconds = match unit {
            "" | "s" => Some(1),
            "m" | "min" => Some(60),
            "h" => Some(3600),
            "d" => Some(86_400),
            _ => None,
        };
        match number(amount.trim()).zip(seconds) {
            Some((amount @ 0.., seconds)) => {
                Ok(Self { length: amount * seconds, has_unit: !unit.is_empty() })
            }
            _ => Err(Error::setting(format!(
                "{SESSION_GAP} is {text:?}; give a time such as 90s, 30m, 2h or 7d, or a number in the time column's unit"
            ))),
        }
    }
}

/// Times of two kinds cannot be compared.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number,
    Local,
    Zoned,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Local => "a date with no time zone",
            Self::Zoned => "a date with a time zone",
        }
    }
}

/// Reads the times of one log.
pub(super) struct Clock {
    first: Option<Kind>,
    /// The gap's length, if it has a unit. Numbers are then seconds.
    gap_in_seconds: Option<i128>,
    earliest: i128,
    latest: i128,
}

impl Clock {
    pub fn new(gap: Option<Gap>) -> Self {
        let gap_in_seconds = gap.filter(|gap| gap.has_unit).map(|gap| gap.length);
        Self { first: None, gap_in_seconds, earliest: i128::MAX, latest: i128::MIN }
    }

    /// A warning, if numbers that were taken for seconds may be days, such as 20110930 or a spreadsheet's 40816.7.
    pub fn warning(&self) -> Option<String> {
        let gap = self.gap_in_seconds.filter(|_| self.first == Some(Kind::Number))?;
        (self.latest - self.earliest <= gap).then(|| {
            format!("taken as seconds, all times lie within one {SESSION_GAP}, so it cuts nothing; if they are days, write \
             them as 2011-09-30, or give the gap as a bare number in their unit")
        })
    }

    /// The error says what is wrong with the cell, and what to do.
    pub fn read(&mut self, cell: &str) -> Result<i128, String> {
        let text = cell.trim();
        let Some((time, kind)) = date(text).or_else(|| Some((number(text)?, Kind::Number))) else {
            let first_field = text.find(['/', '.', '-']).filter(|&end| (1..=2).contains(&end));
            let fault = match first_field {
                _ if text.is_empty() => return Err("the time is empty; fill it in, or remove the row".into()),
                Some(_) => "is ambiguous, since either the day or the month may come first",
                None => "is neither a number nor a date of ISO 8601",
            };
            return Err(format!(
                "the time {} {fault}; write it as 2011-09-30 17:22:00, or in seconds",
                quote(text)
            ));
        };
        let first = *self.first.get_or_insert(kind);
        if kind != first {
            let text = quote(text);
            let kind = kind.name();
            let first = first.name();
            return Err(format!(
                "the time {text} is {kind}, and the first was {first}; write all in one way"
            ));
        }
        if self.gap_in_seconds.is_some() && kind == Kind::Number && time.abs() >= MOST_SECONDS * UNIT {
            return Err(format!(
                "the time {} is too large to be in seconds; give {SESSION_GAP} as a bare number in the column's own \
                 unit, such as 1800000 for 30 minutes in milliseconds",
                quote(text)
            ));
        }
        (self.earliest, self.latest) = (self.earliest.min(time), self.latest.max(time));
        Ok(time)
    }
}

/// Whole numbers are exact, since a float cannot hold nanoseconds since 1970.
fn number(text: &str) -> Option<i128> {
    let value = text.parse::<f64>().ok().filter(|value| value.abs() < LARGEST)?;
    let rounded = || value.trunc() as i128 * UNIT + (value.fract() * UNIT as f64).round() as i128;
    Some(text.parse::<i128>().map_or_else(|_| rounded(), |whole| whole * UNIT))
}

/// `2011-09-30`, and perhaps a time of day after `T` or a space, and a zone. With a `T`, the separators may be left out.
fn date(text: &str) -> Option<(i128, Kind)> {
    let is_basic = text.as_bytes().get(8) == Some(&b'T');
    let mut rest = Cursor(text);
    let year = rest.digits(4)?;
    let mut field = || (rest.skip(&["-", "/"]) || is_basic).then(|| rest.digits(2))?;
    let day = NaiveDate::from_ymd_opt(year as i32, field()?, field()?)?;
    let mut seconds = day.and_hms_opt(0, 0, 0)?.and_utc().timestamp();
    let mut fraction = 0;
    if rest.skip(&["T", "t", " "]) {
        let (time_of_day, fields) = rest.clock()?;
        seconds += time_of_day;
        if fields == 3 && rest.skip(&[".", ","]) {
            let mut place = UNIT;
            while let Some(digit) = rest.digits(1) {
                place /= 10;
                fraction += place * i128::from(digit);
            }
        }
    }
    let kind = if rest.0.is_empty() { Kind::Local } else { Kind::Zoned };
    rest.skip(&[" "]);
    if rest.skip(&["+"]) {
        seconds -= rest.clock()?.0;
    } else if rest.skip(&["-"]) {
        seconds += rest.clock()?.0;
    }
    rest.skip(&["Z", "z", "UTC", " UTC"]);
    rest.0.is_empty().then_some((i128::from(seconds) * UNIT + fraction, kind))
}

/// The text that is yet to be read.
struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn skip(&mut self, any_of: &[&str]) -> bool {
        any_of.iter().find_map(|start| self.0.strip_prefix(start)).map(|rest| self.0 = rest).is_some()
    }

    fn digits(&mut self, count: usize) -> Option<u32> {
        let (digits, rest) = self.0.split_at_checked(count)?;
        let value = digits.chars().try_fold(0, |value, digit| Some(10 * value + digit.to_digit(10)?))?;
        self.0 = rest;
        Some(value)
    }

    /// Hours, and perhaps minutes and seconds: their sum in seconds, and how many of the three there are.
    fn clock(&mut self) -> Option<(i64, usize)> {
        let (mut seconds, mut fields) = (0, 0);
        for (unit, most) in [(3600, 24), (60, 59), (1, 60)] {
            let must_follow = fields == 0 || self.skip(&[":"]);
            match self.digits(2) {
                Some(value) if value <= most => seconds += unit * i64::from(value),
                None if !must_follow => break,
                _ => return None,
            }
            fields += 1;
        }
        Some((seconds, fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<i128, String> {
        Clock::new(None).read(text)
    }

    #[test]
    fn each_spelling_of_a_moment_gives_the_same_time() {
        let spellings = [
            "2011-09-30 17:22:00",
            "2011-09-30T17:22",
            "2011/09/30 17:22:00.000",
            "20110930T172200Z",
            "2011-09-30T19:22:00+02:00",
            "2011-09-30 12:52:00 -0430",
            "2011-09-30 17:22:00 UTC",
            "1317403320",
            " 1.31740332e9 ",
        ];
        for text in spellings {
            assert_eq!(read(text), Ok(1_317_403_320 * UNIT), "{text}");
        }
        assert_eq!(read("1970-01-02"), Ok(86_400 * UNIT));
        assert_eq!(read("1969-12-31T23:59:59.25"), read("-0.75"));
        assert_eq!(read("1317403320000000001"), Ok(1_317_403_320_000_000_001 * UNIT));
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in ["01/02/2011", "1.2.2011 8:26", "11-09-30"] {
            assert!(read(text).unwrap_err().contains("ambiguous"), "{text}");
        }
        for text in
            ["2011-02-30", "2011-09-30 05:22 PM", "2011-09-30 17:61", "2011-09-30 17:", "nan", "1e30", "é"]
        {
            assert!(read(text).unwrap_err().contains("neither"), "{text}");
        }
    }
}
