//! Which file each of a filter's inputs is written to.

use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};

use crate::base::error::{Error, Result};
use crate::models::storage::atomic::is_stdout;
use crate::models::storage::replacing::check_spares_models;
use crate::text::input::compression::Compression;
use crate::text::input::folder::files_in;

/// The extensions that promise a format, each with the format's usual one.
const FORMATS: [(&str, &str); 9] = [
    ("csv", "csv"),
    ("tsv", "tsv"),
    ("jsonl", "jsonl"),
    ("ndjson", "jsonl"),
    ("json", "jsonl"),
    ("parquet", "parquet"),
    ("pq", "parquet"),
    ("xlsx", "xlsx"),
    ("zip", "zip"),
];

pub(super) struct FilePair {
    pub input: PathBuf,
    pub output: PathBuf,
    /// Whether the output's folder is to be made if it is missing.
    pub is_in_folder: bool,
}

impl FilePair {
    /// Whether both are files, and the output is not the older.
    pub fn is_output_newer(&self) -> bool {
        let changed = |path: &Path| path.metadata().ok().filter(|file| file.is_file())?.modified().ok();
        changed(&self.output).zip(changed(&self.input)).is_some_and(|(output, input)| output >= input)
    }

    /// Refuses an output whose name promises another format than the input has.
    pub fn check_format(&self, is_parquet: bool) -> Result<()> {
        let format = if is_parquet { Some("parquet") } else { format_of(&self.input) };
        let is_wrong = |promised| {
            !is_parquet && promised == "parquet" || format.is_some_and(|format| format != promised)
        };
        match format_of(&self.output).filter(|&promised| !self.is_in_folder && is_wrong(promised)) {
            Some(promised) => Err(Error::setting(format!(
                "rows are written in the format of their input, and the name {} promises {promised}; end it as the input's does",
                self.output.display()
            ))),
            None => Ok(()),
        }
    }
}

fn format_of(path: &Path) -> Option<&'static str> {
    if Compression::of_name(path).is_some() {
        return format_of(&path.with_extension(""));
    }
    let extension = path.extension()?.to_ascii_lowercase();
    FORMATS.iter().find(|format| extension == format.0).map(|format| format.1)
}

/// Every input file with its output. It changes nothing on the disk.
pub(super) fn pair_up(inputs: &[&Path], output: &Path) -> Result<Vec<FilePair>> {
    let name = output.display();
    let is_named_as_folder = output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator);
    let is_in_folder = is_named_as_folder || inputs.len() != 1 || inputs[0].is_dir();
    if is_in_folder
        && !is_named_as_folder
        && (is_stdout(output) || output.exists() || format_of(output).is_some())
    {
        // Spark names its folders as if they were files.
        let or_slash =
            if is_stdout(output) || output.exists() { String::new() } else { format!(", as in {name}/") };
        return Err(Error::setting(format!(
            "a folder or several files are written to a folder, and {name} names a file; name a folder{or_slash}"
        )));
    }
    let mut files = Vec::new();
    let mut sources = HashMap::new();
    for &given in inputs {
        if given.is_dir() && resolved(output).starts_with(resolved(given)) {
            let fault = format!(
                "{name} is in the folder {}, so a later run would read it; choose another output",
                given.display()
            );
            return Err(Error::setting(fault));
        }
        for input in files_in(given)? {
            let inner = if given.is_dir() {
                input.strip_prefix(given).ok()
            } else {
                input.file_name().map(Path::new)
            };
            let output = match inner.filter(|_| input != Path::new("-")) {
                _ if !is_in_folder => output.into(),
                Some(inner) => output.join(inner),
                None => {
                    return Err(Error::setting(
                        "standard input has no name to give its output; filter it alone, to a file",
                    ));
                }
            };
            if let Some(other) = sources.insert(output.clone(), input.clone()) {
                let [input, other, output] = [&input, &other, &output].map(|path| path.display());
                return Err(Error::setting(format!(
                    "{other} and {input} would both be written to {output}; filter them apart"
                )));
            }
            files.push(FilePair { input, output, is_in_folder });
        }
    }
    let inputs: HashSet<_> = files
        .iter()
        .map(|files| {
            resolved(if files.input == Path::new("-") { "/dev/stdin".as_ref() } else { &files.input })
        })
        .collect();
    for output in files.iter().map(|files| &files.output).filter(|output| output.is_file()) {
        if inputs.contains(&resolved(output)) {
            return Err(Error::setting(format!(
                "{} is an input too, and would be overwritten; choose another output",
                output.display()
            )));
        }
        check_spares_models(output)?;
    }
    Ok(files)
}

/// One name for a file or a folder that may not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let in_existing = |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
    path.ancestors().find_map(in_existing).unwrap_or_else(|| path.clone())
}
