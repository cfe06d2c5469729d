//! The times of events, and the gap that ends a session.

use chrono::format::{Item, Parsed, StrftimeItems, parse, parse_and_remainder};
use chrono::{DateTime, Datelike, NaiveTime, Weekday};

use crate::base::error::{Error, Result, quote};
use crate::base::flags::{DATE_ORDER, SESSION_GAP};
use crate::base::options::names;
use crate::text::table::cells::parse_number;
use crate::text::table::id::is_missing;
use std::fmt::Display;

/// A time is counted in billionths of a second, or of whatever unit a column of numbers has.
const UNIT: i128 = 1_000_000_000;

/// Numbers are smaller than this, so that a time fits 96 bits.
const LARGEST: f64 = 2e19;

/// Seconds since 1970 reach this in the year 5138, and milliseconds did in 1973.
const MOST_SECONDS: i128 = 100_000_000_000;

/// The ways to write a day whose year comes first, with four digits. A month or a week stands for its first day.
const YEAR_FIRST: [&str; 9] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%G-W%V-%u", "%GW%V%u", "%Y%m%d", "%Y-%m", "%G-W%V", "%Y-%j"];

const NAMED_MONTHS: [&str; 6] = ["%d %B %Y", "%d-%b-%Y", "%d/%b/%Y", "%B %d, %Y", "%B %d %Y", "%a, %d %b %Y"];

/// As C's `ctime` and Twitter write a time.
const YEAR_LAST: [&str; 2] = ["%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S %z %Y"];

const TIMES_OF_DAY: [&str; 7] =
    ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H%M%S%.f", "%H%M", "%H"];

const ZONES: [&str; 5] = ["", " %#z", " %#z UTC", " UTC", " GMT"];

/// The order of the fields in a date such as `01/02/03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// Day, month, year.
    DayFirst,
    /// Month, day, year.
    MonthFirst,
    /// Year, month, day.
    YearFirst,
}

names!(DateOrder, "order of a date": DayFirst = "dmy" | "day-first", MonthFirst = "mdy" | "month-first", YearFirst = "ymd" | "year-first");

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
        match number(amount.trim(), '.').zip(seconds) {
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
enum TimeKind {
    Number,
    Local,
    Zoned,
    /// A date whose day and month could change places.
    Unordered,
    OfDay,
}

impl TimeKind {
    fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Local => "a date with no time zone",
            Self::Zoned => "a date with a time zone",
            Self::OfDay => "a time of day",
            Self::Unordered => "a date whose year comes last",
        }
    }
}

type Items = Vec<Item<'static>>;

/// One way to write a day.
#[derive(Clone)]
struct DayFormat {
    items: Items,
    /// The order of its fields, if they are numbers that could stand in another.
    order: Option<DateOrder>,
}

/// Reads dates in any of the formats. It tries the one that fitted last before the others.
#[derive(Clone)]
struct DateParser {
    days: Vec<DayFormat>,
    /// What may follow a day: nothing, or a time of day and perhaps a zone.
    ends: Vec<Items>,
    last_day: usize,
    last_end: usize,
}

impl DateParser {
    /// A year of two digits is read only in a `stated` order.
    fn new(stated: Option<DateOrder>) -> Self {
        let items =
            |parts: &[&'static str]| Vec::from_iter(parts.iter().flat_map(|part| StrftimeItems::new(part)));
        let fixed = YEAR_FIRST.iter().chain(&NAMED_MONTHS).chain(&YEAR_LAST);
        let mut days = Vec::from_iter(fixed.map(|day| DayFormat { items: items(&[day]), order: None }));
        let years = if stated.is_some() { &["%Y", "%y"][..] } else { &["%Y"] };
        for order in stated.map_or(vec![DateOrder::DayFirst, DateOrder::MonthFirst], |order| vec![order]) {
            for (year, mark) in years.iter().flat_map(|year| ["/", "-", "."].map(|mark| (*year, mark))) {
                let [first, second, third] = match order {
                    DateOrder::DayFirst => ["%d", "%m", year],
                    DateOrder::MonthFirst => ["%m", "%d", year],
                    DateOrder::YearFirst => [year, "%m", "%d"],
                };
                days.push(DayFormat {
                    items: items(&[first, mark, second, mark, third]),
                    order: Some(order),
                });
            }
        }
        let times =
            ["T", " ", "t", ":", ", "].into_iter().flat_map(|mark| TIMES_OF_DAY.map(|time| (mark, time)));
        let zoned = times.flat_map(|(mark, time)| ZONES.map(|zone| items(&[mark, time, zone])));
        Self { days, ends: [Vec::new()].into_iter().chain(zoned).collect(), last_day: 0, last_end: 0 }
    }

    /// The moment, whether it has a time zone, and the order of its fields if they could stand in another.
    fn read(&mut self, text: &str) -> Option<(i128, bool, Option<DateOrder>)> {
        // chrono has no decimal comma, and no 24:00 for the end of a day.
        let has_comma = text.rsplit_once(',').is_some_and(|(_, rest)| !rest.starts_with(' '));
        let text = if has_comma { &text.replace(',', ".") } else { text };
        let midnight =
            ["24:00:00", "24:00"].iter().find_map(|end| text.strip_suffix(end)?.strip_suffix(['T', ' ']));
        let text = midnight.unwrap_or(text);
        let fitting = |day: usize| {
            let mut fields = Parsed::new();
            let rest = parse_and_remainder(&mut fields, text, self.days[day].items.iter()).ok()?;
            // chrono skips any number of spaces, even none, and would take the end of a number for an hour.
            let is_whole = !rest.starts_with(|c: char| c.is_ascii_digit())
                && (rest.is_empty()
                    || fields.day().or(fields.ordinal()).is_some()
                    || fields.weekday().is_some());
            let ends = [self.last_end].into_iter().chain(0..self.ends.len()).filter(|_| is_whole);
            ends.into_iter()
                .find_map(|end| Some((day, end, Self::moment(fields.clone(), rest, &self.ends[end])?)))
        };
        let (day, end, (time, is_zoned)) =
            [self.last_day].into_iter().chain(0..self.days.len()).find_map(fitting)?;
        self.last_day = day;
        self.last_end = end;
        Some((time + midnight.map_or(0, |_| 86_400 * UNIT), is_zoned, self.days[day].order))
    }

    /// The moment of a day's `fields` and the `text` after them, and whether it has a time zone.
    fn moment(mut fields: Parsed, text: &str, end: &Items) -> Option<(i128, bool)> {
        parse(&mut fields, text, end.iter()).ok()?;
        if fields.month().is_some() && fields.day().is_none() {
            fields.set_day(1).ok()?;
        } else if fields.isoweek().is_some() && fields.weekday().is_none() {
            fields.set_weekday(Weekday::Mon).ok()?;
        }
        if fields.minute().is_none() {
            fields.set_minute(0).ok()?;
        }
        // chrono would read `11` as the year 11.
        let day = fields.to_naive_date().ok().filter(|day| day.year() >= 1000)?;
        let time = if fields.hour_mod_12().is_some() { fields.to_naive_time().ok()? } else { NaiveTime::MIN };
        let moment = day.and_time(time).and_utc();
        let seconds = moment.timestamp() - i64::from(fields.offset().unwrap_or(0));
        Some((
            i128::from(seconds) * UNIT + i128::from(moment.timestamp_subsec_nanos()),
            fields.offset().is_some() || text.ends_with("UTC") || text.ends_with("GMT"),
        ))
    }
}

/// Turns a time as it was read into the time that was meant.
pub(super) type Correction = fn(i128) -> i128;

/// The same time with its day and its month exchanged, where that is a date.
fn exchanged(time: i128) -> i128 {
    let day = DateTime::from_timestamp(time.div_euclid(UNIT) as i64, 0).unwrap_or_default().date_naive();
    let other = day.with_day(day.month()).and_then(|other| other.with_month(day.day())).unwrap_or(day);
    time + i128::from((other - day).num_seconds()) * UNIT
}

/// Reads the times of one log.
///
/// Unless the user states an order, `01/02/2011` is read with its day first, whatever the log has shown so far. If the
/// month turns out to come first, [`finish`](Self::finish) gives the correction.
#[derive(Clone)]
pub(super) struct Clock {
    first: Option<TimeKind>,
    /// The gap's length, if it has a unit. Numbers are then seconds.
    gap_in_seconds: Option<i128>,
    has_bare_gap: bool,
    earliest: i128,
    latest: i128,
    /// The decimal mark of the file that is being read.
    pub decimal_mark: char,
    stated: Option<DateOrder>,
    dates: DateParser,
    /// The order that a date such as `13/01/2011` has shown.
    shown: Option<DateOrder>,
    /// The refusal of the first date that either order fits.
    doubt: Option<String>,
}

impl Clock {
    pub fn new(gap: Option<Gap>, stated: Option<DateOrder>) -> Self {
        Self {
            first: None,
            gap_in_seconds: gap.filter(|gap| gap.has_unit).map(|gap| gap.length),
            has_bare_gap: gap.is_some_and(|gap| !gap.has_unit && gap.length > 0),
            earliest: i128::MAX,
            latest: i128::MIN,
            decimal_mark: '.',
            stated,
            dates: DateParser::new(stated),
            shown: None,
            doubt: None,
        }
    }

    /// Learns what a copy of this clock has seen in the next rows. Returns whether that changes which times are refused.
    pub fn join(&mut self, copy: &Self) -> bool {
        let has_changed = (self.first, self.shown) != (copy.first, copy.shown);
        self.first = copy.first;
        self.shown = copy.shown;
        self.earliest = self.earliest.min(copy.earliest);
        self.latest = self.latest.max(copy.latest);
        if self.doubt.is_none() {
            self.doubt = copy.doubt.clone();
        }
        has_changed
    }

    /// Refuses a bare number as the gap, for a `file` whose times are no numbers.
    pub fn check_gap_has_unit(&self, file: &str) -> Result<()> {
        match self.has_bare_gap {
            true => Err(Error::setting(format!(
                "{file} holds times and not numbers, so {SESSION_GAP} needs a unit; give one such as 90s, 30m, 2h or 7d"
            ))),
            false => Ok(()),
        }
    }

    /// Refuses what only the whole of the `log` can show, and returns the correction that its times need.
    pub fn finish(self, log: &str) -> Result<Option<Correction>> {
        // Numbers that were taken for seconds may be days, such as 20110930 or a spreadsheet's 40816.7.
        if self.first == Some(TimeKind::Number) && self.gap_in_seconds >= Some(self.latest - self.earliest) {
            return Err(Error::input(format!(
                "{log}: taken as seconds, all times lie within one {SESSION_GAP}, so it cuts nothing; if they are days, \
                 write them as 2011-09-30, or give the gap as a bare number in their unit"
            )));
        }
        match (self.shown, self.doubt) {
            (None, Some(doubt)) => Err(Error::input(doubt)),
            (shown, _) => Ok((shown == Some(DateOrder::MonthFirst)).then_some(exchanged)),
        }
    }

    #[inline]
    pub fn read(&mut self, cell: &str, place: &dyn Display) -> Result<i128> {
        let text = cell.trim_ascii();
        let refusal = |fault: String| Error::input(format!("{place}: the time {} {fault}", quote(text)));
        let (time, kind) = match number(text, self.decimal_mark) {
            Some(number) => (number, TimeKind::Number),
            None => self.date(text, place).map_err(refusal)?,
        };
        let first = *self.first.get_or_insert(kind);
        if kind != first {
            return Err(refusal(format!(
                "is {}, and the first was {}; write all in one way",
                kind.name(),
                first.name()
            )));
        }
        if self.gap_in_seconds.is_some() && kind == TimeKind::Number && time.abs() >= MOST_SECONDS * UNIT {
            return Err(refusal(format!(
                "is too large to be in seconds; give {SESSION_GAP} as a bare number in the column's own unit, such as \
                 1800000 for 30 minutes in milliseconds"
            )));
        }
        self.earliest = self.earliest.min(time);
        self.latest = self.latest.max(time);
        Ok(time)
    }

    /// The error says what is wrong with the text, and what to do.
    fn date(&mut self, text: &str, place: &dyn Display) -> Result<(i128, TimeKind), String> {
        let ambiguous = || {
            let [day, month, year] = ["dmy", "mdy", "ymd"].map(|order| DATE_ORDER.to(order));
            format!("is ambiguous; give {day} if the day comes first, {month} if the month does, or {year}")
        };
        if let Some(Ok(time)) = text.get(2..3).filter(|&mark| mark == ":").map(|_| text.parse::<NaiveTime>())
        {
            let nanoseconds = (time - NaiveTime::MIN).num_nanoseconds().unwrap_or_default();
            return Ok((nanoseconds.into(), TimeKind::OfDay));
        }
        let Some((time, is_zoned, order)) = self.dates.read(text) else {
            let has_short_fields = text.find(['/', '.', '-']).is_some_and(|end| (1..=2).contains(&end));
            return Err(match self.stated {
                _ if is_missing(text) => "is empty or missing; fill it in, or remove the row".into(),
                None if has_short_fields => ambiguous(),
                Some(order) if has_short_fields => {
                    format!("is no date in the order {order}; check {DATE_ORDER}")
                }
                _ => "is neither a number nor a date; write it as 2011-09-30 17:22:00, or in seconds".into(),
            });
        };
        let Some(order) = order.filter(|_| self.stated.is_none()) else {
            return Ok((time, if is_zoned { TimeKind::Zoned } else { TimeKind::Local }));
        };
        let fields = text.split(['/', '.', '-']).take(2).map(|field| field.parse().unwrap_or(0));
        let shows_order = fields.max() > Some(12);
        if is_zoned {
            return Err(ambiguous());
        } else if shows_order && *self.shown.get_or_insert(order) != order {
            return Err(
                "has its day and its month in another order than an earlier one; write all in one way".into(),
            );
        } else if !shows_order && self.doubt.is_none() {
            self.doubt = Some(format!("{place}: the time {} {}", quote(text), ambiguous()));
        }
        Ok((if order == DateOrder::MonthFirst { exchanged(time) } else { time }, TimeKind::Unordered))
    }
}

/// Whole numbers are exact, since a float cannot hold nanoseconds since 1970.
#[inline]
fn number(text: &str, decimal_mark: char) -> Option<i128> {
    if let Ok(whole) = text.parse::<u64>() {
        return Some(i128::from(whole) * UNIT);
    }
    let value = parse_number(text, decimal_mark).filter(|value| value.abs() < LARGEST)?;
    let rounded = || value.trunc() as i128 * UNIT + (value.fract() * UNIT as f64).round() as i128;
    Some(text.parse::<i128>().map_or_else(|_| rounded(), |whole| whole * UNIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<i128, String> {
        let mut clock = Clock::new(None, None);
        let time = clock.read(text, &"here");
        time.and_then(|time| clock.finish("log").map(|_| time)).map_err(|error| error.to_string())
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
            "2011-W39-5T17:22",
            "2011-273T17:22:00,0",
            "2011-09-30 05:22 PM",
            "30 Sep 2011 17:22",
            "Fri Sep 30 17:22:00 2011",
            "Fri Sep 30 19:22:00 +0200 2011",
            "30/09/2011 17:22",
            "9/30/2011 5:22:00 PM",
            "1317403320",
            " 1.31740332e9 ",
        ];
        for text in spellings {
            assert_eq!(read(text), Ok(1_317_403_320 * UNIT), "{text}");
        }
        assert_eq!(read("2011-09"), read("2011-08-31T24:00"));
        assert_eq!(read("1970-01-02"), Ok(86_400 * UNIT));
        assert_eq!(read("1969-12-31T23:59:59.25"), read("-0.75"));
        assert_eq!(read("1317403320000000001"), Ok(1_317_403_320_000_000_001 * UNIT));
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in ["01/02/2011", "1.2.2011 8:26", "11-09-30"] {
            assert!(read(text).unwrap_err().contains("ambiguous"), "{text}");
        }
        for text in ["2011-02-30", "2011-09-30T24:59:60", "2011-09-30 17:61", "2011-09-30 17:", "1e30", "é"]
        {
            assert!(read(text).unwrap_err().contains("neither"), "{text}");
        }
        assert!(read("nan").unwrap_err().contains("missing"));
    }
}
