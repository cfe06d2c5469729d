//! Copies the rows of files that a classifier gives certain labels.

mod file;
mod judge;
mod paths;
mod record;
mod summary;

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use xxhash_rust::xxh3::xxh3_64;

use self::file::FilterRun;
use self::judge::RowFilter;
use self::record::{OutputRecords, RecordedSettings};
pub use self::summary::{Filtered, LabelCounts};
use super::classifier::{Classifier, ClassifierModel};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result, quote_some};
use crate::base::flags::{ADD_COLUMNS, COLUMN_PREFIX, KEEP, PLAIN_TEXT, SKIP_EXISTING, TEXT_COLUMN};
use crate::base::options::{Options, SEVERAL_COLUMNS, options, setters};
use crate::base::threads;
use crate::models::storage::container::{Destination, Stored};
use crate::text::table::copy::{IndexHandling, has_range_of_ids};
use crate::text::table::fasttext::LABEL;
use crate::text::table::label::normalized;
use crate::text::{Decoding, Dialect};

options! {
    /// Writes the rows whose label is one to keep, in the format and the order of their file, and otherwise unchanged.
    ///
    /// ```no_run
    /// use w2v::classify::{Classifier, Filter};
    ///
    /// let languages = Classifier::open("lid.176.ftz")?;
    /// let summary = Filter::new().keep(["en"]).threshold(0.65).run(&languages, &["crawl"], "english")?;
    /// println!("kept {} of {}", summary.kept, summary.rows);
    /// # Ok::<(), w2v::Error>(())
    /// ```
    pub struct Filter {
        "Options" {
            /// Keep the rows in which a label to keep has at least this probability, whether or not it is the likeliest.
            threshold: f32, in 0.0..=1.0;
            /// Add the columns label and score to each row.
            add_columns: bool = false;
            /// Put this before the names of the added columns, for a table that has such columns already.
            column_prefix(impl Into<String>): String;
            /// Go on with a run that was stopped: leave out each file whose output is there. The classifier and the flags must be the same.
            skip_existing: bool = false;
        }
        "Reading" {
            /// The column of the texts: its name, or its number from 1. The default is text, or a plain file's whole line.
            #[flag(joined_by = SEVERAL_COLUMNS)]
            text_column(impl Into<String>): String;
            /// Read each line as a text, even in a file that looks like a table.
            plain_text: bool = false;
        }
    }
    include { dialect: Dialect, decoding: Decoding }
    private { keep: Vec<String> }
}

impl Filter {
    /// A filter that keeps every row.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps only the rows whose likeliest label is one of these, or under a multi-label classifier any label that they
    /// are given. With a `threshold`, it keeps the rows in which one of these labels reaches that.
    pub fn keep(self, labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { keep: labels.into_iter().map(Into::into).collect(), ..self }
    }

    setters! {
        /// How the table is written.
        dialect: Dialect;
        /// How bytes become text.
        decoding: Decoding;
    }

    /// Filters files or folders of text, JSON Lines, CSV, TSV or Parquet, on all threads and in flat memory.
    ///
    /// For one file, `output` is a file or `-`. Otherwise it is a folder, which gets files of the same names. Each
    /// appears whole or not at all, and is compressed if its name says so.
    pub fn run(
        &self,
        classifier: &Classifier,
        inputs: &[impl AsRef<Path>],
        output: impl AsRef<Path>,
    ) -> Result<Filtered> {
        self.run_watched(
            classifier,
            &Vec::from_iter(inputs.iter().map(AsRef::as_ref)),
            output.as_ref(),
            &|_| (),
        )
    }

    /// `on_rows` is told the number of rows in each chunk that is done.
    pub(crate) fn run_watched(
        &self,
        classifier: &Classifier,
        inputs: &[&Path],
        output: &Path,
        on_rows: &(dyn Fn(usize) + Sync),
    ) -> Result<Filtered> {
        self.check_ranges()?;
        if self.column_prefix.is_some() && !self.add_columns {
            return Err(Error::setting(format!(
                "{COLUMN_PREFIX} names added columns, and there are none; give {}",
                ADD_COLUMNS.on()
            )));
        }
        if self.plain_text && self.text_column.is_some() {
            return Err(Error::setting(format!(
                "{PLAIN_TEXT} reads whole lines, and {TEXT_COLUMN} one column; give only one"
            )));
        }
        let prefix = self.column_prefix.as_deref().unwrap_or_default();
        let cancel = Cancel::current();
        let has_failed = AtomicBool::new(false);
        let judge =
            RowFilter { classifier, keep: self.labels_to_keep(classifier)?, threshold: self.threshold };
        let pairs = paths::pair_up(inputs, output)?;
        let all = pairs.len();
        let index = if judge.keeps_all() {
            IndexHandling::Unchanged
        } else if all > 1
            && pairs.iter().take_while(|_| cancel.check().is_ok()).any(|files| has_range_of_ids(&files.input))
        {
            IndexHandling::Column
        } else {
            IndexHandling::ColumnOfIds
        };
        let is_recorded = self.skip_existing || pairs.iter().any(|files| files.is_in_folder);
        let records = OutputRecords::read(&pairs, is_recorded.then(|| self.settings(&judge)).transpose()?);
        let mut files = Vec::new();
        for pair in pairs {
            if !(self.skip_existing && records.is_done(&pair)?) {
                files.push(pair);
            }
        }
        let job = FilterRun {
            judge,
            files: &files,
            records,
            index,
            added: ["label", "score"]
                .iter()
                .filter(|_| self.add_columns)
                .map(|name| format!("{prefix}{name}"))
                .collect(),
            text_column: self.text_column.as_deref(),
            plain_text: self.plain_text,
            dialect: &self.dialect,
            decoding: self.decoding,
            on_rows,
            cancel,
        };

        // Reading, decompressing and writing a file take one thread each, so several files go on at once. After a
        // failure, those that have begun are finished.
        let next = AtomicUsize::new(0);
        let lanes = threads::map(0..files.len().min(threads::count()), |_| {
            let numbers = std::iter::from_fn(|| {
                (!has_failed.load(Ordering::Relaxed)).then(|| next.fetch_add(1, Ordering::Relaxed))
            });
            let filtered = numbers.map_while(|number| Some((number, job.filter(files.get(number)?))));
            Vec::from_iter(
                filtered.inspect(|(_, outcome)| _ = has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed)),
            )
        });
        let mut outcomes = Vec::from_iter(lanes.into_iter().flatten());
        outcomes.sort_by_key(|(number, _)| *number);
        let mut summary = Filtered { skipped_files: all - files.len(), ..Filtered::default() };
        let mut cut = 0;
        for (_, outcome) in outcomes {
            let advice =
                format!("The finished files stay, and {SKIP_EXISTING} leaves them out of the next run");
            let (of_file, cut_in_file) =
                outcome.map_err(|cause| if all > 1 { cause.with_note(advice) } else { cause })?;
            summary.add(of_file);
            cut += cut_in_file;
        }
        summary.warnings.extend(classifier.cut_warning(cut));
        Ok(summary)
    }

    fn settings(&self, judge: &RowFilter) -> Result<RecordedSettings> {
        let mut keep = Vec::from_iter(judge.keep.iter().map(|&label| String::from(label)));
        keep.sort();
        keep.dedup();
        let switch = |is_on: bool| Vec::from_iter(is_on.then(|| "given".into()));
        let encoding = |decoding: Decoding| decoding.encoding_of(&[]).0.name();
        let other_encoding =
            Some(encoding(self.decoding)).filter(|&name| name != encoding(Decoding::default()));
        let flags = [
            ("keep", keep),
            ("threshold", Vec::from_iter(self.threshold.map(|threshold| threshold.to_string()))),
            ("add-columns", switch(self.add_columns)),
            ("column-prefix", Vec::from_iter(self.column_prefix.clone())),
            ("text-column", Vec::from_iter(self.text_column.clone())),
            ("plain-text", switch(self.plain_text)),
            ("separator", Vec::from_iter(self.dialect.separator.map(|separator| separator.to_string()))),
            ("quotes", Vec::from_iter(self.dialect.quotes.map(|quotes| quotes.0.to_string()))),
            ("comment", Vec::from_iter(self.dialect.comment.clone())),
            ("header", Vec::from_iter(self.dialect.header.map(|header| header.0.to_string()))),
            ("encoding", Vec::from_iter(other_encoding.map(Into::into))),
            ("lossy", switch(self.decoding.is_lossy())),
        ];
        Ok(RecordedSettings::new(hash_of(judge.classifier)?, &flags))
    }

    /// The labels as the classifier spells them. `en,de` stands for two, unless it is a label itself.
    fn labels_to_keep<'a>(&self, classifier: &'a Classifier) -> Result<Vec<&'a str>> {
        let labels = classifier.labels();
        let find = |name: &str| {
            let names = [name, name.trim().trim_start_matches(LABEL)].map(normalized);
            names
                .iter()
                .find_map(|name| labels.iter().find(|label| normalized(label) == *name))
                .map(String::as_str)
        };
        let names = self
            .keep
            .iter()
            .flat_map(|name| if find(name).is_some() { vec![&**name] } else { name.split(',').collect() });
        let known = |name| {
            find(name).ok_or_else(|| {
                let labels = quote_some(labels, labels.len());
                Error::setting(format!(
                    "{KEEP} names {name:?}, which is no label of this classifier; its labels are {labels}"
                ))
            })
        };
        names.map(known).collect()
    }
}

/// A hash of the classifier's file, whatever that is called, and whether or not it has been saved.
fn hash_of(classifier: &Classifier) -> Result<u64> {
    if let ClassifierModel::FastText(model) = &classifier.model {
        return Ok(xxh3_64(&model.file.bytes));
    }
    let mut bytes = Vec::new();
    classifier.write(Destination::Memory(&mut bytes)).map(|()| xxh3_64(&bytes))
}
