//! Filters one file. While a chunk of rows is predicted, the next is read and the last is written.

use std::io::{self, Write};

use hashbrown::HashMap;

use super::paths::Files;
use super::summary::{Filtered, LabelCounts};
use crate::classify::classifier::{Classifier, PredictOptions, Prediction, Predictions};
use crate::corpus::Decoding;
use crate::corpus::source::Source;
use crate::corpus::table::copy::{self, Chunk, Kept, RowReader, RowWriter};
use crate::error::{Error, Result};
use crate::model::atomic::{write_atomically, write_uncompressed};
use crate::threads;

pub(super) struct Job<'a> {
    pub classifier: &'a Classifier,
    pub choice: PredictOptions,
    /// With none, any label is kept.
    pub keep: Vec<&'a str>,
    pub threshold: f32,
    /// The names of the columns to add.
    pub added: Vec<String>,
    pub text_column: Option<&'a str>,
    pub decoding: Decoding,
    pub on_rows: &'a (dyn Fn(usize) + Sync),
}

#[derive(Default)]
struct Counts<'a> {
    all: Filtered,
    labels: HashMap<&'a str, LabelCounts>,
    cut: usize,
    has_words: bool,
}

impl<'a> Job<'a> {
    /// Also returns how many texts were cut.
    pub fn filter(&self, files: &Files) -> Result<(Filtered, usize)> {
        let source = Source::open_streamed(&files.input)?;
        let (name, is_parquet, mut counts) = (source.name.clone(), source.is_parquet(), Counts::default());
        files.check_format(is_parquet)?;
        let is_archive = source.seekable.is_none() && files.input.is_file();
        let (mut reader, mut writer) = copy::open(source, self.decoding, self.text_column, &self.added)?;
        if let Some(folder) = files.output.parent().filter(|_| files.is_in_folder) {
            std::fs::create_dir_all(folder).map_err(|cause| Error::io("make", folder.display(), cause))?;
        }
        threads::parallel(|| {
            let fill = |out: &mut dyn Write| self.copy(&mut reader, &mut *writer, out, &mut counts);
            // Parquet is compressed inside, even where its name ends in `.gzip`, unless it came in an archive.
            if is_parquet && !is_archive {
                write_uncompressed(&files.output, fill)
            } else {
                write_atomically(&files.output, fill)
            }
        })?;
        let labels = counts.labels.into_iter().map(|(label, counts)| (label.into(), counts)).collect();
        let blank = (counts.all.rows > 0 && !counts.has_words)
            .then(|| "every text is empty; check that the right column holds the texts".into());
        let named = counts.all.warnings.into_iter().chain(blank).map(|warning| format!("{name}: {warning}"));
        let warnings = named.chain(reader.into_warnings()).collect();
        Ok((Filtered { files: 1, labels, warnings, ..counts.all }, counts.cut))
    }

    fn copy(
        &self,
        reader: &mut RowReader,
        writer: &mut dyn RowWriter,
        out: &mut dyn Write,
        counts: &mut Counts<'a>,
    ) -> io::Result<()> {
        let (mut current, mut last) =
            (reader.next_chunk().map_err(io::Error::other)?, (Chunk::default(), Vec::new()));
        let first = current.texts.first().filter(|_| reader.has_whole_lines());
        counts.all.warnings.extend(first.and_then(|first| self.classifier.table_warning("", first)));
        while !current.texts.is_empty() || !last.1.is_empty() {
            let (mut next, mut predictions) = (Ok(Chunk::default()), Ok(Predictions::default()));
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    next = if current.texts.is_empty() { Ok(Chunk::default()) } else { reader.next_chunk() }
                });
                scope.spawn(|_| predictions = self.classifier.predict_with(&current.texts, &self.choice));
                let (chunk, rows) = std::mem::take(&mut last);
                writer.write(&chunk, &rows, out).map(|()| (self.on_rows)(rows.len()))
            })?;
            let predictions = predictions.map_err(io::Error::other)?;
            counts.cut += predictions.cut;
            counts.has_words = counts.has_words || current.texts.iter().any(|text| !text.is_blank());
            let rows = predictions.texts.iter().map(|labels| self.judge(labels, counts)).collect();
            last = (std::mem::replace(&mut current, next.map_err(io::Error::other)?), rows);
        }
        writer.finish(out)
    }

    fn judge(&self, labels: &[Prediction<'a>], counts: &mut Counts<'a>) -> Kept<'a> {
        let is_wanted = |found: &&Prediction| {
            found.probability >= self.threshold && (self.keep.is_empty() || self.keep.contains(&found.label))
        };
        let kept = labels.iter().find(is_wanted);
        let number = u64::from(kept.is_some());
        (counts.all.rows, counts.all.kept) = (counts.all.rows + 1, counts.all.kept + number);
        if let Some(found) = kept.or(labels.first()) {
            let of_label = counts.labels.entry(found.label).or_default();
            (of_label.rows, of_label.kept) = (of_label.rows + 1, of_label.kept + number);
        }
        kept.map(|found| (found.label, found.probability))
    }
}
