//! Vectors as text, a word a line: word2vec and fastText's `.vec` with a header, GloVe without.

mod decimal;
mod row;

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use self::row::{RowFault, Shape, Word, trailing_numbers};
use super::import::{BOM, Header, Import, Occurrences, Reading, length_of};
use crate::base::error::quote;
use crate::base::error::{Error, Result};
use crate::base::flags::FROM;
use crate::base::pipeline;
use crate::base::threads::{self, parallel};
use crate::models::lookup::embeddings::Embeddings;
use crate::models::storage::format::Format;
use crate::text::Decoding;
use crate::text::input::source::Source;

/// How much is read while the block before it is parsed.
const BLOCK: usize = 4 << 20;

/// About how many values a thread parses or prints at a time.
const VALUES_PER_TASK: usize = 8 << 10;

/// How many tasks each thread has in one step of a pipeline.
const TASKS_PER_THREAD: usize = 8;

/// How many rows the layout is guessed from. A single one could mislead, with a word such as `route 66`.
const SAMPLE_ROWS: usize = 64;

/// If this many values have the same number of decimals, the file pads them, and a shorter last one was cut off.
/// Fewer leave it in doubt.
const PROOF_OF_TRUNCATION: usize = 50;

/// `format` says whether there is a header. Without it, a first line of two whole numbers is one.
pub(crate) fn read(source: Source, reading: Reading, format: Option<Format>) -> Result<Embeddings> {
    let name = source.name.clone();
    let head = source.head();
    let decoding = reading.decoding;
    // A value takes a digit and a space at least.
    let room = length_of(&source).map(|length| length / 2);
    // UTF-8 is decoded a word at a time, because word2vec.c cuts long words in the middle of a character.
    let (reader, decoding): (Box<dyn Read + Send>, _) =
        if decoding.is_strict_utf8(head.strip_prefix(BOM).unwrap_or(head)) {
            (source.into_reader(), decoding)
        } else {
            (Box::new(decoding.reader(source)), Decoding::default())
        };
    let mut blocks = Blocks { name: &name, reader, rest: Vec::new(), newline: None, ended: false };
    let mut block = blocks.next(1)?;
    if block.starts_with(BOM) {
        block.drain(..BOM.len());
    }
    let newline = blocks.newline.unwrap_or(b'\n');

    let mut lines = lines_of(&block, newline, 1).0;
    // With rows below it, `0 1` is how pandas names two columns.
    let is_count =
        |header: &Header| format.is_some() || lines.len() < 2 || (header.rows, header.dim) != (0, 1);
    let header = lines.first().and_then(|line| Header::parse(line.text)).filter(is_count);
    let header = header.filter(|_| format != Some(Format::Glove));
    if header.is_some() {
        lines.remove(0);
    } else if format == Some(Format::Word2vecText) {
        return Err(Header::missing(&name));
    }
    let has_names = header.is_none() && format.is_none() && starts_with_column_names(&name, &lines)?;
    let names_line = has_names.then(|| lines.remove(0).number);
    let dim = header.map_or_else(|| guess_dim(&name, &lines), |header| Ok(header.dim))?;
    let shape = Shape {
        dim,
        indented: lines.first().is_some_and(|line| row::is_indented(line.text, dim)),
        quoted: header.is_none()
            && format.is_none()
            && lines.len() > 1
            && lines.iter().all(|line| line.text[0] == b'"'),
    };
    let mut import =
        Import::new(&name, header.map(|header| header.rows), dim, room, Reading { decoding, ..reading })?;

    let mut first_line = 1;
    let mut skip = usize::from(header.is_some() || has_names);
    let mut numbered = Occurrences::default();
    while !block.is_empty() {
        let (lines, next_line) = lines_of(&block, newline, first_line);
        let (next, taken) = {
            let take = || add_rows(&lines[skip..], shape, &mut import, &mut numbered);
            parallel(|| rayon::join(|| blocks.next(next_line), take))
        };
        // The earlier fault is the one to report.
        taken?;
        if import.is_at_limit() {
            break;
        }
        if let Some(last) = lines[skip..].last().filter(|last| !last.ended) {
            let signs_of_truncation = row::signs_of_truncation(
                lines[skip..].iter().rev().take(SAMPLE_ROWS).map(|line| line.text),
                dim,
            );
            if signs_of_truncation > 1 {
                let fault = match signs_of_truncation >= PROOF_OF_TRUNCATION {
                    true => explain(RowFault::Short(dim - 1), last, dim),
                    false => {
                        "the last value is shorter than the others and no newline follows, so the file seems \
                         cut off; copy it again, or if it is whole, end it with a newline"
                            .into()
                    }
                };
                import.rows -= 1;
                return Err(import.fault(Some(last.number), fault));
            }
        }
        (block, first_line, skip) = (next?, next_line, 0);
    }
    let mut model = import.finish(if header.is_some() { Format::Word2vecText } else { Format::Glove })?;
    let doubt =
        "the number at the end is taken as part of the word; if it is a value too many, correct the row";
    model.warnings.extend(numbered.warning(&name, doubt));
    model.warnings.extend(names_line.map(|line| {
        format!(
            "{name}, line {line}: this row is taken for the names of the columns; if it is a word, give {}",
            FROM.to("glove")
        )
    }));
    Ok(model)
}

/// Parses lines in parallel, while those before them are added in order.
fn add_rows(lines: &[Line], shape: Shape, import: &mut Import, numbered: &mut Occurrences) -> Result<()> {
    let lines_per_task = VALUES_PER_TASK.div_ceil(shape.dim);
    let mut batches = lines.chunks(lines_per_task * TASKS_PER_THREAD * threads::count());
    pipeline::run(
        || Ok(batches.next()),
        |batch| Ok(threads::map(batch.chunks(lines_per_task), |lines| Rows::parse(lines, shape))),
        |_, parsed| parsed.into_iter().try_for_each(|rows| rows.add(shape.dim, import, numbered)),
    )
}

/// What some lines hold, up to the first that has a fault.
struct Rows<'a> {
    lines: &'a [Line<'a>],
    words: Vec<Result<Word<'a>, RowFault<'a>>>,
    values: Vec<f32>,
}

impl<'a> Rows<'a> {
    fn parse(lines: &'a [Line], shape: Shape) -> Self {
        let mut words = Vec::with_capacity(lines.len());
        let mut values = Vec::with_capacity(lines.len() * shape.dim);
        for line in lines {
            words.push(row::parse(line.text, shape, &mut values));
            if words.last().is_some_and(Result::is_err) {
                break;
            }
        }
        Self { lines, words, values }
    }

    fn add(self, dim: usize, import: &mut Import, numbered: &mut Occurrences) -> Result<()> {
        for (row, (line, word)) in self.lines.iter().zip(self.words).enumerate() {
            if import.is_at_limit() {
                break;
            }
            let word = word.map_err(|fault| import.fault(Some(line.number), explain(fault, line, dim)))?;
            import.check_room(word.bytes, line.number)?;
            import.push(word.bytes, &self.values[row * dim..][..dim])?;
            if word.ends_in_a_number {
                numbered.add(import.rows, word.bytes);
            }
        }
        Ok(())
    }
}

fn explain(fault: RowFault, line: &Line, dim: usize) -> String {
    let word = quote(row::fields(line.text).next().unwrap_or_default());
    let repair = "correct or remove the row";
    match fault {
        RowFault::Short(_) | RowFault::NotANumber(_) if !line.ended => {
            format!(
                "the file ends in the middle of the vector of {word}; it is cut off, so copy or download it again"
            )
        }
        RowFault::Short(1) if line.number == 2 => {
            format!(
                "{word} has 1 value, and {dim} are expected; {repair}, or give {} if line 1 is no header",
                FROM.to("glove")
            )
        }
        RowFault::Short(found) | RowFault::Long(found) => {
            format!("{word} has {found} values, and {dim} are expected; {repair}")
        }
        RowFault::NotANumber(field) if field.contains(&b',') => {
            format!(
                "{} is not a number; write decimals with a point, and spaces or tabs between values",
                quote(field)
            )
        }
        RowFault::NotANumber(field) => {
            format!("{} in the vector of {word} is not a number; {repair}", quote(field))
        }
        RowFault::NotFinite(field) => {
            format!("{} in the vector of {word} is not a finite 32-bit number; {repair}", quote(field))
        }
    }
}

/// Whether the first line is a table's header: names such as `V1 V2`, or `0 1 2` as pandas numbers columns.
fn starts_with_column_names(name: &str, lines: &[Line]) -> Result<bool> {
    let [first, below @ ..] = lines else { return Ok(false) };
    let Ok(dim) = guess_dim(name, below) else { return Ok(false) };
    let fields: Vec<_> =
        row::fields(first.text).map(|field| String::from_utf8_lossy(field).replace('"', "")).collect();
    let Some((before, names)) = fields.len().checked_sub(dim).map(|at| fields.split_at(at)) else {
        return Ok(false);
    };
    let counts_from = |start: usize| names.iter().zip(start..).all(|(name, at)| *name == at.to_string());
    let are_names = if counts_from(0) || counts_from(1) {
        // A toy vector can be `0 1` too, but not one of many values among rows of fractions.
        let is_word_column = |name: &String| {
            ["", "0", "word", "token", "term", "key", "index", "id"].contains(&&*name.to_lowercase())
        };
        let has_fractions = below.iter().take(SAMPLE_ROWS).all(|line| line.text.contains(&b'.'));
        has_fractions && (dim > 2 || before.iter().all(is_word_column))
    } else {
        dim > 1
            && before.len() < 3
            && names.iter().all(|name| {
                !name.starts_with(|c: char| c.is_ascii_digit() || c == '-')
                    && row::number(name.as_bytes()).is_none()
            })
    };
    if are_names && !before.is_empty() && (first.text[0] == b'\t' || before.len() > 1 && before[0].is_empty())
    {
        return Err(Error::input(format!(
            "{name}, line {}: the header has a column of row numbers before the words; save the table without its index",
            first.number
        )));
    }
    Ok(are_names)
}

/// The dimension of a file with no header: the commonest among its first rows, or the earlier of two that tie.
fn guess_dim(name: &str, lines: &[Line]) -> Result<usize> {
    let votes: Vec<_> = lines.iter().take(SAMPLE_ROWS).map(|line| trailing_numbers(line.text)).collect();
    let winner = votes.iter().rev().max_by_key(|&dim| votes.iter().filter(|&other| other == dim).count());
    winner
        .copied()
        .filter(|&dim| dim > 0)
        .ok_or_else(|| no_row(name, lines.first().map_or(1, |line| line.number)))
}

fn no_row(name: &str, line: u64) -> Error {
    Error::input(format!(
        "{name}, line {line}: this is not a word and its values, as in `king 0.25 -0.5`, with spaces or tabs \
         between them; give a file of word vectors, or make one from text with `w2v train`"
    ))
}

/// For each line that is not blank, how many fields after the first are numbers.
pub(crate) fn numbers_by_line(text: &[u8]) -> impl Iterator<Item = usize> {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    lines.map(|line| row::fields(line).skip(1).filter_map(row::number).count())
}

pub(crate) fn starts_with_a_row(text: &[u8]) -> bool {
    text.split(|&byte| byte == b'\n').next().is_some_and(|line| trailing_numbers(line.trim_ascii_end()) > 1)
}

/// A line that is not blank, without the white space at its end.
struct Line<'a> {
    text: &'a [u8],
    number: u64,
    /// Whether white space or a line end follows its last field, which shows that the field was not cut off.
    ended: bool,
}

/// The lines of a block, and the number of the line after them.
fn lines_of(block: &[u8], newline: u8, mut number: u64) -> (Vec<Line<'_>>, u64) {
    let mut lines = Vec::new();
    let mut start = 0;
    for end in memchr::memchr_iter(newline, block).chain([block.len()]) {
        let text = block[start..end].trim_ascii_end();
        if !text.is_empty() {
            lines.push(Line { text, number, ended: start + text.len() < block.len() });
        }
        (start, number) = (end + 1, number + 1);
    }
    (lines, number - 1)
}

/// Reads blocks that end at a line end.
struct Blocks<'a> {
    name: &'a str,
    reader: Box<dyn Read + Send>,
    /// The start of a line that the last block cut.
    rest: Vec<u8>,
    /// CR only in a file without LF, since elsewhere a word may hold one.
    newline: Option<u8>,
    ended: bool,
}

impl Blocks<'_> {
    /// Empty at the end. `line` is the number of the block's first line.
    fn next(&mut self, line: u64) -> Result<Vec<u8>> {
        let mut block = std::mem::take(&mut self.rest);
        if self.ended {
            return Ok(block);
        }
        block.reserve(BLOCK);
        let read = self.reader.by_ref().take(BLOCK as u64).read_to_end(&mut block);
        self.ended = read.map_err(|cause| Error::io("read", self.name, cause))? < BLOCK;
        let newline = *self
            .newline
            .get_or_insert_with(|| if block.trim_ascii_end().contains(&b'\n') { b'\n' } else { b'\r' });
        if !self.ended {
            // The widest row is far shorter than a block.
            let end = memchr::memrchr(newline, &block).ok_or_else(|| no_row(self.name, line))?;
            self.rest = block.split_off(end + 1);
        }
        Ok(block)
    }
}

/// Writes a line a row, each value in the fewest digits that read back as the same bits. `start` gives what
/// comes before a row's values.
pub(crate) fn write(
    out: &mut dyn Write,
    values: &[f32],
    dim: usize,
    separator: u8,
    start: impl Fn(usize, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let print = |(rows, mut text): (Range<usize>, Vec<u8>)| {
        text.clear();
        for row in rows {
            start(row, &mut text);
            decimal::print(&values[row * dim..][..dim], separator, &mut text);
            text.pop();
            text.push(b'\n');
        }
        text
    };
    let rows = values.len() / dim;
    let rows_per_task = VALUES_PER_TASK.div_ceil(dim);
    let mut tasks = (0..rows).step_by(rows_per_task).map(|first| first..rows.min(first + rows_per_task));
    let tasks_per_batch = TASKS_PER_THREAD * threads::count();
    // The buffers are used again, because new memory costs as much as the printing.
    let spare = Mutex::new(Vec::new());
    let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
    pipeline::run(
        || Ok(Some(Vec::from_iter(tasks.by_ref().take(tasks_per_batch))).filter(|batch| !batch.is_empty())),
        |batch| {
            Ok(threads::map(
                batch.iter().map(|rows| (rows.clone(), spare().pop().unwrap_or_default())),
                print,
            ))
        },
        |_, texts| {
            texts.iter().try_for_each(|text| out.write_all(text))?;
            spare().extend(texts);
            Ok(())
        },
    )
}
