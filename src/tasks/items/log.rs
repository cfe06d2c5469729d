//! Reads a log's events, from tables or from the caller.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::groups::{Groups, Record};
use super::time::{Clock, Gap};
use crate::base::error::{Error, Result, quote};
use crate::base::flags::{GROUP_COLUMN, ITEM_COLUMN, SESSION_GAP, TIME_COLUMN};
use crate::base::options::{options, setters};
use crate::text::table::{Schema, Table};
use crate::text::tokenizer::text::Text;
use crate::text::{Corpus, Decoding};

/// How many rows are read between two reports of progress.
const REPORT_EVERY: u64 = 1 << 16;

options! {
    /// How a log is read: a table with an event a row, as CSV, TSV, JSON Lines or Parquet.
    pub struct LogFormat {
        "Reading" {
            /// The column that says which events belong together, such as an invoice or a user: its name, or its number
            /// from 1. The default is group.
            group_column(impl Into<String>): String;
            /// The column of the items. The default is item.
            item_column(impl Into<String>): String;
            /// A column of numbers or of ISO 8601 dates. With it a group is a sequence, and without it a set.
            time_column(impl Into<String>): String;
            /// Start a new sequence after a longer pause than this: 90s, 30m, 2h, 7d, or a number in the unit of
            /// `time_column`.
            session_gap(impl Into<String>): String;
        }
    }
    include { decoding: Decoding }
}

/// An item in a group, such as a product on an invoice. Either all events of a log have a time, or none has.
#[derive(Clone, Debug)]
pub struct Event {
    group: String,
    item: String,
    time: Option<String>,
}

impl Event {
    /// An event with no time.
    pub fn new(group: impl Display, item: impl Display) -> Self {
        Self { group: group.to_string(), item: item.to_string(), time: None }
    }

    /// The same event at a time, which is a number or an ISO 8601 date.
    #[must_use]
    pub fn at(self, time: impl Display) -> Self {
        Self { time: Some(time.to_string()), ..self }
    }
}

/// Where events come from.
pub(crate) enum Log<'a> {
    Files(Vec<PathBuf>),
    Events { all: &'a mut dyn Iterator<Item = Event>, integer_ids: bool },
}

impl Log<'_> {
    /// The files at or under `paths`.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Ok(Self::Files(Corpus::open_all(paths)?.files().into()))
    }
}

/// A log that has been read.
pub(super) struct Events {
    pub groups: Groups,
    /// What messages call the log.
    pub name: String,
    pub has_times: bool,
    pub warnings: Vec<String>,
}

impl LogFormat {
    /// The columns `group` and `item`, with no times.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How bytes become text.
        decoding: Decoding;
    }

    /// `number` numbers an item, or leaves it out. `progress` is told the bytes of the cells and the rows so far.
    pub(super) fn read(
        &self,
        log: Log,
        temp_dir: &Path,
        number: &mut dyn FnMut(&str) -> Result<Option<u32>>,
        progress: &dyn Fn(u64, u64) -> Result<()>,
    ) -> Result<Events> {
        let gap = self.session_gap.as_deref().map(Gap::parse).transpose()?;
        let groups = Groups::new(temp_dir, gap.map(|gap| gap.length))?;
        let mut reader = Reader {
            groups,
            clock: Clock::new(gap),
            number,
            progress,
            bytes: 0,
            rows: 0,
            blank: None,
            padded: None,
        };
        let check_gap = |has_times: bool| match gap {
            Some(_) if !has_times => {
                Err(Error::setting(format!("{SESSION_GAP} needs the events' times; give {TIME_COLUMN}")))
            }
            _ => Ok(has_times),
        };
        let (name, has_times, mut warnings) = match log {
            Log::Files(files) => {
                let has_times = check_gap(self.time_column.is_some())?;
                let mut table = Table::of_files(files, self.decoding, self.schema());
                while let Some(mut row) = table.next_row()? {
                    let group = row.text("group").into_string();
                    let time = row.take("time").map(Text::into_string);
                    match row.text("item") {
                        Text::Plain(item) => reader.add(&group, &[item], time.as_deref(), &row.place)?,
                        Text::Tokens(items) => reader.add(&group, &items, time.as_deref(), &row.place)?,
                    }
                }
                let name = if table.has_several_files { "the log" } else { &table.name };
                (name.to_owned(), has_times, table.warnings().to_vec())
            }
            Log::Events { all, .. } => {
                let mut all = all.peekable();
                let has_times = check_gap(all.peek().is_none_or(|first| first.time.is_some()))?;
                for (row, Event { group, item, time }) in all.enumerate() {
                    let place = format_args!("the log's event {row} (from 0)");
                    if time.is_some() != has_times {
                        return Err(Error::input(format!(
                            "{place}: only some events have a time; give all one, or none"
                        )));
                    }
                    reader.add(&group, &[item], time.as_deref(), &place)?;
                }
                ("the log".into(), has_times, Vec::new())
            }
        };
        let Reader { groups, clock, rows, blank, padded, .. } = reader;
        if rows == blank.as_ref().map_or(0, |blank| blank.0) {
            return Err(Error::input(format!(
                "{name} has no row with both a group and an item; check the file, {GROUP_COLUMN} and {ITEM_COLUMN}"
            )));
        }
        warnings.extend(blank.map(|(count, first)| {
            format!("skipped {count} of {rows} rows whose group or item is empty; the first is {first}")
        }));
        warnings.extend(padded);
        clock.warning().map_or(Ok(()), |doubt| Err(Error::input(format!("{name}: {doubt}"))))?;
        Ok(Events { groups, name, has_times, warnings })
    }

    fn schema(&self) -> Schema {
        let schema = Schema::default().required("group", self.group_column.as_deref());
        let schema = schema.required("item", self.item_column.as_deref());
        self.time_column.iter().fold(schema, |schema, name| schema.required("time", Some(name)))
    }
}

struct Reader<'a> {
    groups: Groups,
    clock: Clock,
    number: &'a mut dyn FnMut(&str) -> Result<Option<u32>>,
    progress: &'a dyn Fn(u64, u64) -> Result<()>,
    bytes: u64,
    rows: u64,
    /// How many rows lack a group or an item, and the place of the first.
    blank: Option<(u64, String)>,
    /// The warning about the first item with white space around it.
    padded: Option<String>,
}

impl Reader<'_> {
    /// A row of JSON Lines or Parquet may list several `items`.
    fn add(&mut self, group: &str, items: &[String], time: Option<&str>, place: &dyn Display) -> Result<()> {
        self.rows += 1;
        if self.rows.is_multiple_of(REPORT_EVERY) {
            (self.progress)(self.bytes, self.rows)?;
        }
        let mut items = items.iter().filter(|item| !item.trim().is_empty()).peekable();
        if group.trim().is_empty() || items.peek().is_none() {
            self.blank.get_or_insert_with(|| (0, place.to_string())).0 += 1;
            return Ok(());
        }
        self.bytes += (group.len() + time.map_or(0, str::len)) as u64;
        let time = time.map_or(Ok(0), |cell| self.clock.read(cell));
        let time = time.map_err(|fault| Error::input(format!("{place}: {fault}")))?;
        for item in items {
            self.bytes += item.len() as u64;
            if self.padded.is_none() && item.trim().len() < item.len() {
                let item = quote(item);
                self.padded = Some(format!(
                    "{place}: the spaces around {item} are part of the item's id; if they should not be, remove them"
                ));
            }
            if let Some(item) = (self.number)(item)? {
                self.groups.push(Record::new(group, time, item))?;
            }
        }
        Ok(())
    }
}
