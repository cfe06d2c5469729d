//! Reads a log's events, from tables or from the caller.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::ThreadPool;

use super::groups::{Groups, Record};
use super::lists::{item_separator, parts};
use super::time::{Clock, DateOrder, Gap};
use crate::base::error::{Error, Result, quote};
use crate::base::flags::{GROUP_COLUMN, ITEM_COLUMN, SESSION_GAP, TIME_COLUMN};
use crate::base::options::{options, setters};
use crate::base::threads;
use crate::models::Embeddings;
use crate::text::table::blocks::{Progress, RowReader, Tally};
use crate::text::table::id::IdRule;
use crate::text::table::{CellView, Dialect, Roles, RowKind, RowView, Schema, Table};
use crate::text::vocab::names::Names;
use crate::text::{Corpus, Decoding};

const ITEMS: &str = "the list of items";

options! {
    /// How a log is read: a table with an event a row, as text, JSON Lines or Parquet.
    pub struct LogFormat {
        "Reading" {
            /// The column that says which events belong together, such as an invoice or a user: its name, or its number
            /// from 1. The default is group.
            group_column(impl Into<String>): String;
            /// The column of the items. The default is item.
            item_column(impl Into<String>): String;
            /// What stands between several items in one cell, such as a comma. "" keeps every cell whole.
            item_separator(impl Into<String>): String;
            /// A column of numbers or of dates. With it a group is a sequence, and without it a set.
            time_column(impl Into<String>): String;
            /// The order of the fields in a date such as 01/02/2011: dmy, mdy or ymd. By default it is the only one that
            /// fits the whole column.
            date_order: DateOrder;
            /// Start a new sequence after a longer pause than this: 90s, 30m, 2h, 7d, or a number in the unit of
            /// `time_column`.
            session_gap(impl Into<String>): String;
        }
    }
    include { dialect: Dialect, decoding: Decoding }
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

    /// The same event at a time, which is a number or a date.
    #[must_use]
    pub fn at(self, time: impl Display) -> Self {
        Self { time: Some(time.to_string()), ..self }
    }
}

/// Where events come from.
pub(crate) enum Log<'a> {
    Files(Vec<PathBuf>),
    Events(&'a mut dyn Iterator<Item = Event>),
    /// A data frame, and whether its items are integers.
    #[cfg(feature = "python")]
    Frame(Box<Table>, bool),
}

impl Log<'_> {
    pub(super) fn has_integer_ids(&self) -> bool {
        match self {
            #[cfg(feature = "python")]
            Self::Frame(_, are_integers) => *are_integers,
            _ => false,
        }
    }

    /// The files at or under `paths`.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Ok(Self::Files(Corpus::open_all(paths)?.files().into()))
    }
}

/// Which of a log's items are kept. An item that the model has keeps its spelling.
#[derive(Clone, Copy)]
pub(super) enum Items<'a> {
    /// All, by their numbers among [`Events::names`]. Training may start from a model.
    All(Option<&'a Embeddings>),
    /// The model's, by their rows.
    Of(&'a Embeddings),
}

impl Items<'_> {
    fn is_known(self, item: &str) -> bool {
        matches!(self, Self::All(Some(model)) | Self::Of(model) if model.find(item).is_some())
    }
}

/// A log that has been read.
pub(super) struct Events {
    pub groups: Groups,
    pub names: Names,
    /// How many events were left out for their item.
    pub unknown_events: u64,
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
        /// How the table is written.
        dialect: Dialect;
        /// How bytes become text.
        decoding: Decoding;
    }

    /// Tables are read on the threads of `pool`, or else on the shared ones.
    pub(super) fn read(
        &self,
        log: Log,
        temp_dir: &Path,
        items: Items,
        pool: Option<&ThreadPool>,
        progress: Progress,
    ) -> Result<Events> {
        let gap = self.session_gap.as_deref().map(Gap::parse).transpose()?;
        let mut reader = LogReader {
            store: Mutex::new((Groups::new(temp_dir, gap.map(|gap| gap.length))?, Vec::new())),
            seen: Seen::new(Clock::new(gap, self.date_order)),
            group_ids: IdRule::VERBATIM,
            item_ids: IdRule::VERBATIM,
            item_separator: None,
            items,
            progress,
        };
        let check_gap = |has_times: bool| match gap {
            Some(_) if !has_times => {
                Err(Error::setting(format!("{SESSION_GAP} needs the events' times; give {TIME_COLUMN}")))
            }
            _ => Ok(has_times),
        };
        let mut read_table = |mut table: Table| -> Result<_> {
            let has_times = check_gap(self.time_column.is_some())?;
            let read = || reader.read_table(&mut table, self);
            match pool {
                Some(pool) => pool.install(read)?,
                None => threads::parallel(read)?,
            }
            let name = if table.has_several_files { "the log" } else { &table.name };
            Ok((name.to_owned(), has_times, table.warnings().to_vec()))
        };
        let (name, has_times, mut warnings) = match log {
            Log::Files(files) => read_table(Table::of_files(files, self.decoding, self.schema()))?,
            #[cfg(feature = "python")]
            Log::Frame(table, _) => read_table(*table)?,
            Log::Events(all) => {
                let mut all = all.peekable();
                let has_times = check_gap(all.peek().is_none_or(|first| first.time.is_some()))?;
                let mut part = reader.part();
                for (row, Event { group, item, time }) in all.enumerate() {
                    let place = format_args!("the log's event {row} (from 0)");
                    if time.is_some() != has_times {
                        return Err(Error::input(format!(
                            "{place}: only some events have a time; give all one, or none"
                        )));
                    }
                    reader.add(&group, [(&*item, time.as_deref())], &place, &mut part)?;
                    reader.join(&mut part)?;
                    reader.catch_up()?;
                }
                ("the log".into(), has_times, Vec::new())
            }
        };
        let LogReader { store, seen, .. } = reader;
        let (mut groups, _) = store.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Seen { names, clock, tally: Tally { rows, .. }, unknown_events, blank, padded } = seen;
        if rows == blank.as_ref().map_or(0, |blank| blank.0) {
            return Err(Error::input(format!(
                "{name} has no row with both a group and an item; check the file, {GROUP_COLUMN} and {ITEM_COLUMN}"
            )));
        }
        warnings.extend(blank.map(|(count, first)| {
            format!("skipped {count} of {rows} rows whose group or item is empty, NA or the like; the first is {first}")
        }));
        warnings.extend(padded);
        groups.corrected = clock.finish(&name)?;
        Ok(Events { groups, names, unknown_events, name, has_times, warnings })
    }

    pub(crate) fn schema(&self) -> Schema {
        let schema = Schema::new(&self.dialect)
            .of_kind(RowKind::Events)
            .required("group", self.group_column.as_deref())
            .required("item", self.item_column.as_deref());
        self.time_column.iter().fold(schema, |schema, name| schema.required("time", Some(name)))
    }
}

struct LogReader<'a> {
    /// The groups, and the events that have been joined but not yet dealt into them.
    store: Mutex<(Groups, Vec<Record>)>,
    seen: Seen,
    group_ids: IdRule,
    item_ids: IdRule,
    /// What stands between the items of a cell, in the file that is being read.
    item_separator: Option<String>,
    items: Items<'a>,
    progress: Progress<'a>,
}

/// What some rows have shown, beside their events.
struct Seen {
    names: Names,
    clock: Clock,
    tally: Tally,
    unknown_events: u64,
    /// How many rows lack a group or an item, and the place of the first.
    blank: Option<(u64, String)>,
    /// The warning about the first item with white space around it.
    padded: Option<String>,
}

impl Seen {
    fn new(clock: Clock) -> Self {
        let names = Names::new(ITEMS);
        Self { names, clock, tally: Tally::default(), unknown_events: 0, blank: None, padded: None }
    }
}

type LogPart = (Vec<Record>, Seen);

impl LogReader<'_> {
    fn read_table(&mut self, table: &mut Table, format: &LogFormat) -> Result<()> {
        loop {
            let preview = &table.preview;
            self.group_ids = preview.id_rule(&["group"]);
            self.item_ids = preview.id_rule(&["item"]);
            if preview.has_typed_times {
                self.seen.clock.check_gap_has_unit(&preview.top.file)?;
            }
            self.seen.clock.decimal_mark = preview.decimal_mark(preview.position("time").as_slice());
            self.item_separator = match &format.item_separator {
                Some(stated) => Some(stated.clone()).filter(|stated| !stated.is_empty()),
                None => item_separator(preview, &|item| self.items.is_known(item))?,
            };
            if let Some(separator) = &self.item_separator {
                let cells = preview.position("item").into_iter().flat_map(|at| preview.values(at));
                self.item_ids = IdRule::of(cells.flat_map(|cell| parts(cell, separator)), '.');
            }
            table.read_file(self)?;
            if !table.open_next_file()? {
                return Ok(());
            }
        }
    }

    /// Adds a row's items, each with its time.
    #[inline]
    fn add<'c>(
        &self,
        group: &str,
        events: impl IntoIterator<Item = (&'c str, Option<&'c str>)>,
        place: &dyn Display,
        (records, seen): &mut LogPart,
    ) -> Result<()> {
        seen.tally.rows += 1;
        let group = self.group_ids.read(group, &|_| false);
        let mut is_blank = true;
        for (item, time) in events {
            let item = self.item_ids.read(item, &|item| self.items.is_known(item));
            let (Some(group), Some(item)) = (group.as_deref(), item.as_deref()) else { continue };
            is_blank = false;
            seen.tally.bytes += (group.len() + item.len() + time.map_or(0, str::len)) as u64;
            let time = time.map_or(Ok(0), |cell| seen.clock.read(cell, place))?;
            let is_plain = matches!(item.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~']);
            if !is_plain && seen.padded.is_none() && item.trim().len() < item.len() {
                let item = quote(item);
                seen.padded = Some(format!(
                    "{place}: the spaces around {item} are part of the item's id; if they should not be, remove them"
                ));
            }
            let number = match self.items {
                Items::All(_) => Some(seen.names.number_beside(&self.seen.names, item)?),
                Items::Of(model) => model.find(item).map(|row| row as u32),
            };
            match number {
                Some(number) => records.push(Record::new(group, time, number)),
                None => seen.unknown_events += 1,
            }
        }
        if is_blank {
            seen.blank.get_or_insert_with(|| (0, place.to_string())).0 += 1;
        }
        Ok(())
    }
}

impl RowReader for LogReader<'_> {
    type Part = LogPart;

    const ROLES: Roles = ["group", "item", "time", ""];

    fn part(&self) -> LogPart {
        (Vec::new(), Seen::new(self.seen.clock.clone()))
    }

    #[inline]
    fn read(&self, row: &RowView, part: &mut LogPart) -> Result<()> {
        let [Some(CellView::One(group)), Some(items), time, _] = row.cells else {
            return Err(row.place.error(format!("the group is a list; name another {GROUP_COLUMN}")));
        };
        let items = match (items, time, &self.item_separator) {
            (CellView::One(item), None, None) => return self.add(group, [(item, None)], row.place, part),
            (CellView::One(item), Some(CellView::One(time)), None) => {
                return self.add(group, [(item, Some(time))], row.place, part);
            }
            (CellView::One(item), _, None) => vec![item],
            (CellView::One(cell), _, Some(separator)) => parts(cell, separator).collect(),
            (CellView::List(items), ..) => items.iter().map(String::as_str).collect(),
        };
        let times = match time {
            None => vec![None; items.len()],
            Some(CellView::One(time)) => vec![Some(time); items.len()],
            Some(CellView::List(times)) => times.iter().map(|time| Some(&**time)).collect(),
        };
        if times.len() != items.len() {
            let fault = format!("{} items and {} times; give each item its time", items.len(), times.len());
            return Err(row.place.error(fault));
        }
        self.add(group, items.into_iter().zip(times), row.place, part)
    }

    fn join(&mut self, (records, part): &mut LogPart) -> Result<bool> {
        let seen = &mut self.seen;
        seen.names.absorb(&mut part.names, records.iter_mut().map(|record| &mut record.item))?;
        self.store.get_mut().unwrap_or_else(PoisonError::into_inner).1.append(records);
        seen.unknown_events += std::mem::take(&mut part.unknown_events);
        if let Some((count, first)) = part.blank.take() {
            seen.blank.get_or_insert((0, first)).0 += count;
        }
        seen.padded = seen.padded.take().or(part.padded.take());
        seen.tally.take(&mut part.tally, self.progress)?;
        Ok(seen.clock.join(&part.clock))
    }

    fn catch_up(&self) -> Result<()> {
        let (groups, waiting) = &mut *self.store.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.drain(..).try_for_each(|record| groups.push(record))
    }
}
