//! Filters one file. While a chunk of rows is predicted, the next is read and the last is written.

use std::io::{self, Write};

use hashbrown::HashMap;

use super::judge::{RowFilter, Verdict};
use super::paths::FilePair;
use super::record::OutputRecords;
use super::summary::{Filtered, LabelCounts};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::{pipeline, threads};
use crate::models::storage::atomic::{write_atomically, write_uncompressed};
use crate::tasks::classify::data::texts::text_schema;
use crate::text::input::source::Source;
use crate::text::table::content::{is_table, or_plain_text};
use crate::text::table::copy;
use crate::text::table::copy::{IndexHandling, Kept, RowReader, RowWriter};
use crate::text::{Decoding, Dialect};

pub(super) struct FilterRun<'a> {
    pub judge: RowFilter<'a>,
    /// Every file that is to be filtered.
    pub files: &'a [FilePair],
    pub records: OutputRecords,
    pub index: IndexHandling,
    /// The names of the columns to add.
    pub added: Vec<String>,
    pub text_column: Option<&'a str>,
    pub plain_text: bool,
    pub dialect: &'a Dialect,
    pub decoding: Decoding,
    pub on_rows: &'a (dyn Fn(usize) + Sync),
    pub cancel: Cancel,
}

#[derive(Default)]
struct FileCounts<'a> {
    all: Filtered,
    labels: HashMap<&'a str, LabelCounts>,
    cut: usize,
    has_words: bool,
}

impl<'a> FilterRun<'a> {
    /// Filters one file, and counts the texts that were cut.
    pub fn filter(&self, files: &FilePair) -> Result<(Filtered, usize)> {
        self.cancel.check()?;
        let source = Source::open_streamed(&files.input)?;
        let name = source.name.clone();
        let is_parquet = source.is_parquet();
        let mut counts = FileCounts::default();
        files.check_format(is_parquet)?;
        let is_archive = source.seekable.is_none() && files.input.is_file();
        let (mut reader, mut writer) = self.open(source)?;
        if let Some(folder) = files.output.parent().filter(|_| files.is_in_folder) {
            std::fs::create_dir_all(folder).map_err(|cause| Error::io("make", folder.display(), cause))?;
        }
        self.records.begin(self.files)?;
        threads::parallel(|| {
            let fill = |out: &mut dyn Write| {
                self.copy(&mut reader, &mut *writer, out, &mut counts)?;
                self.records.write(files).map_err(io::Error::other)
            };
            // Parquet is compressed inside, even where its name ends in `.gzip`, unless it came in an archive.
            if is_parquet && !is_archive {
                write_uncompressed(&files.output, fill)
            } else {
                write_atomically(&files.output, fill)
            }
        })?;
        self.records.finish(files)?;
        let labels = counts.labels.into_iter().map(|(label, counts)| (label.into(), counts)).collect();
        let blank = (counts.all.rows > 0 && !counts.has_words)
            .then(|| format!("{name}: every text is empty; check that the right column holds the texts"));
        let warnings = blank.into_iter().chain(reader.into_warnings()).collect();
        Ok((Filtered { files: 1, labels, warnings, ..counts.all }, counts.cut))
    }

    fn open(&self, source: Source) -> Result<(RowReader, Box<dyn RowWriter>)> {
        let is_told = self.text_column.is_some() || source.is_parquet();
        let is_guessed = !is_told
            && !self.plain_text
            && is_table(&source, self.decoding, self.dialect, self.judge.classifier.labels())?;
        let table = (is_told || is_guessed).then(|| text_schema(self.text_column, self.dialect));
        copy::open(source, self.decoding, table, &self.added, self.index)
            .map_err(|cause| if is_guessed { cause.with_note(or_plain_text()) } else { cause })
    }

    fn copy(
        &self,
        reader: &mut RowReader,
        writer: &mut dyn RowWriter,
        out: &mut dyn Write,
        counts: &mut FileCounts<'a>,
    ) -> io::Result<()> {
        pipeline::run(
            || {
                let chunk =
                    self.cancel.check().and_then(|()| reader.next_chunk()).map_err(io::Error::other)?;
                Ok((!chunk.texts.is_empty()).then_some(chunk))
            },
            |chunk| self.judge.verdicts(&chunk.texts).map_err(io::Error::other),
            |chunk, (verdicts, cut)| {
                counts.cut += cut;
                counts.has_words = counts.has_words || chunk.texts.iter().any(|text| !text.is_blank());
                let rows = Vec::from_iter(verdicts.into_iter().map(|verdict| counts.add(verdict)));
                writer.write(&chunk, &rows, out).map(|()| (self.on_rows)(rows.len()))
            },
        )?;
        writer.finish(out)
    }
}

impl<'a> FileCounts<'a> {
    fn add(&mut self, Verdict { is_kept, label }: Verdict<'a>) -> Kept<'a> {
        self.all.rows += 1;
        self.all.kept += u64::from(is_kept);
        match label {
            Some(found) => {
                let of_label = self.labels.entry(found.label).or_default();
                of_label.rows += 1;
                of_label.kept += u64::from(is_kept);
            }
            None => self.all.unjudged += 1,
        }
        is_kept.then_some(label.map(|found| (found.label, found.probability)))
    }
}
