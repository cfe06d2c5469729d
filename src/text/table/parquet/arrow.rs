//! The Arrow schema in a file's metadata. It holds the types that Parquet lacks, such as durations and time zones.
//!
//! It is a FlatBuffer in Base64. A FlatBuffer's offsets point forward, so a new schema can stand in front of the old
//! bytes and point to their fields. No type has to be understood, and so none is lost.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// The key of the schema in a Parquet file's metadata.
pub(super) const KEY: &str = "ARROW:schema";

/// What stands before a message's length, since Arrow 0.15.
const CONTINUATION: [u8; 4] = [0xff; 4];

// The numbers of the slots that are read, from Arrow's Message.fbs and Schema.fbs.
const MESSAGE_VERSION: usize = 0;
const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const SCHEMA_METADATA: usize = 2;
const FIELD_TYPE_NUMBER: usize = 2;
const FIELD_TYPE: usize = 3;
const FIELD_DICTIONARY: usize = 4;
const FIELD_CHILDREN: usize = 5;
const DURATION_UNIT: usize = 0;

/// The number of the type `Duration` in Schema.fbs.
const DURATION: u8 = 18;

const METADATA_V5: u16 = 4;
const FIXED_SIZE_LIST: u32 = 16;

/// The type of a column that is added.
#[derive(Clone, Copy)]
pub(super) enum ColumnType {
    Integer,
    Text,
    Float,
}

impl ColumnType {
    fn field(self, name: &str) -> Node {
        // The details are 64 bits and signed, or single precision.
        let (number, details) = match self {
            Self::Integer => (2, vec![Node::Number(64), Node::Number(1)]),
            Self::Float => (3, vec![Node::Number(1)]),
            Self::Text => (5, vec![]),
        };
        field(name, number, details, vec![])
    }
}

/// A field that may be null. `number` and `details` are those of its type in Schema.fbs.
fn field(name: &str, number: u32, details: Vec<Node>, children: Vec<Node>) -> Node {
    use Node::{Absent, List, Number, Table, Text};
    let nullable = Number(1);
    Table(vec![Text(name.into()), nullable, Number(number), Table(details), Absent, List(children)])
}

pub(super) struct ArrowSchema {
    bytes: Vec<u8>,
    version: u16,
    /// Where each column's table is in `bytes`.
    fields: Vec<usize>,
    /// pyarrow reads this copy of the file's metadata, and not the file's own.
    pub metadata: Vec<(Vec<u8>, Vec<u8>)>,
}

impl ArrowSchema {
    /// Returns `None` for a damaged schema.
    pub fn decode(text: &str) -> Option<Self> {
        let framed = STANDARD.decode(text).ok()?;
        let buffer = FlatBufferReader(framed.strip_prefix(&CONTINUATION).unwrap_or(&framed).get(4..)?);
        let message = buffer.follow(0)?;
        let schema = buffer.child(message, MESSAGE_HEADER)?;
        let entry = |table| Some((buffer.string(table, 0)?.into(), buffer.string(table, 1)?.into()));
        Some(Self {
            bytes: buffer.0.into(),
            version: buffer.slot(message, MESSAGE_VERSION).and_then(|at| buffer.short(at)).unwrap_or(0),
            fields: buffer.tables(schema, SCHEMA_FIELDS)?,
            metadata: buffer.tables(schema, SCHEMA_METADATA)?.into_iter().filter_map(entry).collect(),
        })
    }

    /// Whether the top-level column with this number is a dictionary, which pandas calls a categorical.
    pub fn is_dictionary(&self, column: usize) -> bool {
        let slot = |&field: &usize| FlatBufferReader(&self.bytes).slot(field, FIELD_DICTIONARY);
        self.fields.get(column).and_then(slot).is_some()
    }

    /// The schema of a column of names, and of the column `vector`, whose lists have `dim` floats each.
    pub fn of_vectors(name_column: &str, kind: ColumnType, dim: usize) -> String {
        let element = ColumnType::Float.field("element");
        let vector = field("vector", FIXED_SIZE_LIST, vec![Node::Number(dim as u32)], vec![element]);
        let empty =
            Self { bytes: Vec::new(), version: METADATA_V5, fields: Vec::new(), metadata: Vec::new() };
        empty.encode_with([kind.field(name_column), vector])
    }

    /// If the leaf column with this number holds durations, the decimal places of a second that they count.
    pub fn duration_places(&self, leaf: usize) -> Option<usize> {
        let buffer = FlatBufferReader(&self.bytes);
        let mut waiting = Vec::from_iter(self.fields.iter().rev().copied());
        let visit = || {
            let field = waiting.pop()?;
            let children = buffer.tables(field, FIELD_CHILDREN)?;
            // In a damaged schema, fields may share their children.
            waiting.extend(children.iter().rev().take(self.bytes.len().saturating_sub(waiting.len())));
            Some(children.is_empty().then_some(field))
        };
        let field = std::iter::from_fn(visit).take(self.bytes.len()).flatten().nth(leaf)?;
        let is_duration = self.bytes.get(buffer.slot(field, FIELD_TYPE_NUMBER)?) == Some(&DURATION);
        let unit =
            buffer.slot(buffer.child(field, FIELD_TYPE)?, DURATION_UNIT).and_then(|at| buffer.short(at));
        // The units are seconds, milliseconds, which are the default, microseconds and nanoseconds.
        is_duration.then(|| 3 * usize::from(unit.unwrap_or(1).min(3)))
    }

    /// The schema with the `added` columns after its own.
    pub fn encode(&self, added: &[(String, ColumnType)]) -> String {
        self.encode_with(added.iter().map(|(name, kind)| kind.field(name)))
    }

    fn encode_with(&self, added: impl IntoIterator<Item = Node>) -> String {
        use Node::{Absent, List, Number, Old, Table, Text};
        let fields = self.fields.iter().copied().map(Old).chain(added).collect();
        let entries = self.metadata.iter().cloned().map(|(key, value)| Table(vec![Text(key), Text(value)]));
        let schema = Table(vec![Absent, List(fields), List(entries.collect())]);
        let is_schema = Number(1);
        let message = Table(vec![Number(self.version.into()), is_schema, schema]);

        let mut builder = Builder { bytes: vec![0; 4], links: Vec::new() };
        builder.fill(0, &message);
        let bytes = builder.followed_by(&self.bytes);
        STANDARD.encode([&CONTINUATION[..], &(bytes.len() as u32).to_le_bytes(), &bytes].concat())
    }
}

/// Reads a FlatBuffer. Each `usize` is a position in it.
struct FlatBufferReader<'a>(&'a [u8]);

impl FlatBufferReader<'_> {
    fn short(&self, at: usize) -> Option<u16> {
        Some(u16::from_le_bytes(*self.0.get(at..)?.first_chunk()?))
    }

    fn word(&self, at: usize) -> Option<u32> {
        Some(u32::from_le_bytes(*self.0.get(at..)?.first_chunk()?))
    }

    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(self.word(at)? as usize).filter(|&target| target < self.0.len())
    }

    /// Where a table has the slot with this number, unless the slot is absent.
    fn slot(&self, table: usize, number: usize) -> Option<usize> {
        let layout = table.checked_add_signed(-(self.word(table)? as i32 as isize))?;
        let entry = Some(4 + 2 * number).filter(|&entry| Some(entry as u16) < self.short(layout))?;
        self.short(layout + entry).filter(|&offset| offset > 0).map(|offset| table + usize::from(offset))
    }

    fn child(&self, table: usize, number: usize) -> Option<usize> {
        self.follow(self.slot(table, number)?)
    }

    fn string(&self, table: usize, number: usize) -> Option<&[u8]> {
        let at = self.child(table, number)?;
        self.0.get(at + 4..)?.get(..self.word(at)? as usize)
    }

    fn tables(&self, table: usize, number: usize) -> Option<Vec<usize>> {
        let Some(list) = self.child(table, number) else { return Some(Vec::new()) };
        (1..=self.word(list)? as usize).map(|item| self.follow(list + 4 * item)).collect()
    }
}

/// A value to write. Each takes four bytes in its table or list, as a number or as an offset.
enum Node {
    Absent,
    /// A number is little-endian, so it also serves as a number of one or two bytes.
    Number(u32),
    Text(Vec<u8>),
    Table(Vec<Node>),
    List(Vec<Node>),
    /// A table at this position in the old bytes.
    Old(usize),
}

struct Builder {
    bytes: Vec<u8>,
    /// The slots that point into the old bytes, each with its target there.
    links: Vec<(usize, usize)>,
}

impl Builder {
    /// Puts `node` into the four bytes at `slot`, and appends what it points to.
    fn fill(&mut self, slot: usize, node: &Node) {
        let (first_word, items) = match node {
            Node::Absent => return,
            Node::Number(number) => return self.set(slot, *number as usize),
            Node::Old(target) => return self.links.push((slot, *target)),
            Node::Text(text) => (text.len(), &[][..]),
            Node::List(items) => (items.len(), &items[..]),
            Node::Table(slots) => (self.append_layout(slots), &slots[..]),
        };
        let start = self.bytes.len();
        self.set(slot, start - slot);
        self.bytes.resize(start + 4 + 4 * items.len(), 0);
        self.set(start, first_word);
        if let Node::Text(text) = node {
            self.bytes.extend(text.iter().chain(&[0]));
            self.align(4);
        }
        (1..).zip(items).for_each(|(number, item)| self.fill(start + 4 * number, item));
    }

    /// Appends the "vtable" that says where a table's slots are, and returns its length.
    fn append_layout(&mut self, slots: &[Node]) -> usize {
        let start = self.bytes.len();
        let offsets = (1..).zip(slots).map(|(at, slot)| if let Node::Absent = slot { 0 } else { 4 * at });
        for number in [4 + 2 * slots.len(), 4 + 4 * slots.len()].into_iter().chain(offsets) {
            self.bytes.extend((number as u16).to_le_bytes());
        }
        self.align(4);
        self.bytes.len() - start
    }

    fn followed_by(mut self, old: &[u8]) -> Vec<u8> {
        self.align(8);
        for (slot, target) in std::mem::take(&mut self.links) {
            self.set(slot, self.bytes.len() + target - slot);
        }
        self.bytes.extend(old);
        self.align(8);
        self.bytes
    }

    fn set(&mut self, at: usize, number: usize) {
        self.bytes[at..at + 4].copy_from_slice(&(number as u32).to_le_bytes());
    }

    fn align(&mut self, to: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(to), 0);
    }
}
