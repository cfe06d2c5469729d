//! The record of how each output was made, which `skip_existing` goes by.
//!
//! A record is a hidden, empty file beside its output, and its name says everything. polars refuses a folder of
//! Parquet that holds any other file, unless that file is empty.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use hashbrown::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::paths::FilePair;
use crate::base::error::{Error, Result};
use crate::base::flags::{Flag, SKIP_EXISTING};
use crate::models::storage::atomic::is_stdout;

/// A record's name is this, a hash of the output's name, a comma, and then its entry.
const PREFIX: &str = ".w2v-filter-";

/// The entry of an output that a run has set out to replace. Any other is a hash of the input, a comma, and settings.
const OUTDATED: &str = "outdated";

/// A longer value stands in a name as its hash.
const MAX_VALUE: usize = 16;

/// How many of an input's first bytes tell it from another of the same name.
const HASHED_BYTES: u64 = 64 << 10;

/// The classifier and the flags that decide what an output holds, as `name=value` with commas between.
pub(super) struct RecordedSettings(String);

impl RecordedSettings {
    /// Each flag has its values, or none if it is not given.
    pub fn new(classifier: u64, flags: &[(&str, Vec<String>)]) -> Self {
        let mut text = format!("classifier={classifier:016x}");
        for (name, values) in flags.iter().filter(|flag| !flag.1.is_empty()) {
            let is_plain =
                values.concat().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
            let value = Some(values.join("+")).filter(|value| is_plain && value.len() <= MAX_VALUE);
            let hash = || format!("#{:012x}", xxh3_64(values.join("\0").as_bytes()) >> 16);
            text += &format!(",{name}={}", value.unwrap_or_else(hash));
        }
        Self(text)
    }

    fn differences(&self, recorded: &str) -> Vec<String> {
        let [ours, theirs] = [&*self.0, recorded]
            .map(|text| HashMap::<_, _>::from_iter(text.split(',').filter_map(|part| part.split_once('='))));
        let mut names = Vec::from_iter(
            ours.keys().chain(theirs.keys()).filter(|name| ours.get(*name) != theirs.get(*name)),
        );
        names.sort();
        names.dedup();
        let describe = |&name: &&str| match [theirs.get(name), ours.get(name)]
            .map(|value| value.copied().unwrap_or("not given"))
        {
            _ if name == "classifier" => "the classifier was another".into(),
            [old, new] if old.starts_with('#') || new.starts_with('#') => format!("{} differs", Flag(name)),
            [old, new] => format!("{} was {old}, and is now {new}", Flag(name)),
        };
        names.into_iter().map(describe).collect()
    }
}

pub(super) struct OutputRecords {
    /// With no settings, no record is written.
    settings: Option<RecordedSettings>,
    /// The entries that were found, by the path of their records up to the entry.
    found: HashMap<PathBuf, Vec<String>>,
    has_begun: Mutex<bool>,
}

impl OutputRecords {
    pub fn read(files: &[FilePair], settings: Option<RecordedSettings>) -> Self {
        let folders =
            HashSet::<_>::from_iter(files.iter().filter_map(|files| Some(stem(files)?.parent()?.to_owned())));
        let mut found = HashMap::<_, Vec<_>>::new();
        for file in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if let Some((stem, entry)) = name.split_once(',').filter(|_| name.starts_with(PREFIX)) {
                found.entry(file.path().with_file_name(stem)).or_default().push(entry.into());
            }
        }
        Self { settings, found, has_begun: false.into() }
    }

    /// Whether the output is there and was made from this input. Refuses one that these settings did not make.
    pub fn is_done(&self, files: &FilePair) -> Result<bool> {
        let Some(settings) =
            self.settings.as_ref().filter(|_| stem(files).is_some() && files.output.is_file())
        else {
            return Ok(false);
        };
        let refusal = |fault: String, remedy: &str| {
            Error::setting(format!(
                "{SKIP_EXISTING} would keep {}, {fault}; {remedy}choose another output, or leave out {SKIP_EXISTING} \
                 to replace what is there",
                files.output.display()
            ))
        };
        let entries = self.entries(files);
        if entries.is_empty() {
            return Err(refusal("which has no record of its classifier and flags".into(), "delete it, "));
        }
        let [entry] = entries else { return Ok(false) };
        let Some((input, recorded)) = entry.split_once(',') else { return Ok(false) };
        match &settings.differences(recorded)[..] {
            [] => Ok(files.is_output_newer() && input == input_hash(&files.input)),
            differences => Err(refusal(
                format!("which was made with other settings: {}", differences.join("; ")),
                "give those of the first run, ",
            )),
        }
    }

    /// The first call marks the old outputs of `all` files as outdated, so that a stopped run leaves none that seems done.
    pub fn begin(&self, all: &[FilePair]) -> Result<()> {
        let mut has_begun = self.has_begun.lock().unwrap_or_else(PoisonError::into_inner);
        for files in if *has_begun { &[] } else { all } {
            if self.settings.is_some() && files.output.is_file() {
                create(files, OUTDATED)?;
            }
            for entry in self.entries(files).iter().filter(|entry| *entry != OUTDATED) {
                remove(files, entry)?;
            }
        }
        *has_begun = true;
        Ok(())
    }

    /// Call it before the output appears, so that no output is ever without a record.
    pub fn write(&self, files: &FilePair) -> Result<()> {
        let Some(RecordedSettings(settings)) = &self.settings else { return Ok(()) };
        create(files, &format!("{},{settings}", input_hash(&files.input)))
    }

    /// Call it once the new output is in place.
    pub fn finish(&self, files: &FilePair) -> Result<()> {
        let was_marked = self.settings.is_some() || !self.entries(files).is_empty();
        if was_marked { remove(files, OUTDATED) } else { Ok(()) }
    }

    fn entries(&self, files: &FilePair) -> &[String] {
        stem(files).and_then(|stem| self.found.get(&stem)).map_or(&[], Vec::as_slice)
    }
}

/// The path of an output's records, up to the entry. A pipe or a device has none.
fn stem(files: &FilePair) -> Option<PathBuf> {
    let output = &files.output;
    let is_stream =
        is_stdout(output) || output.starts_with("/dev/fd") || output.exists() && !output.is_file();
    let hash = xxh3_64(output.file_name().filter(|_| !is_stream)?.as_encoded_bytes());
    Some(Path::new(".").join(output).with_file_name(format!("{PREFIX}{hash:016x}")))
}

fn create(files: &FilePair, entry: &str) -> Result<()> {
    change(files, entry, |path| File::create(path).map(drop))
}

fn remove(files: &FilePair, entry: &str) -> Result<()> {
    change(files, entry, |path| match fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    })
}

fn change(files: &FilePair, entry: &str, action: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let Some(mut path) = stem(files) else { return Ok(()) };
    path.as_mut_os_string().push(format!(",{entry}"));
    action(&path).map_err(|cause| Error::io("write the record of", files.output.display(), cause))
}

/// A hash of a file's length and its first bytes. A pipe cannot be read twice, and is never taken for done.
fn input_hash(input: &Path) -> String {
    let hash = || {
        let about = input.metadata().ok().filter(|about| about.is_file())?;
        let mut bytes = about.len().to_le_bytes().to_vec();
        File::open(input).ok()?.take(HASHED_BYTES).read_to_end(&mut bytes).ok()?;
        Some(xxh3_64(&bytes))
    };
    format!("{:016x}", hash().unwrap_or(0))
}
