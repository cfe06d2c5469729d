//! Checks of paths, before long work starts.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::flags::FORMAT;
use crate::models::storage::atomic::check_writable;
use crate::models::storage::names::{check_archive_name, format_of};
use crate::models::storage::replacing::{Contents, check_replaces, check_savable, check_spares_models};
use crate::models::{ExportOptions, Format};
use crate::text::input::folder::files_in;

/// Checks the path of a text, a table or a picture. Such a file never replaces a model.
pub fn check_output(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    check_path(output, inputs)?;
    check_spares_models(output)
}

/// Checks the path of a model that only a `.w2v` file can hold.
pub fn check_model_output(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    check_path(output, inputs)?;
    check_savable(output)
}

/// Checks the path of a training's report.
pub fn check_report_output(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    check_path(output, inputs)?;
    check_replaces(output, "a report", &[Contents::Report])
}

/// Refuses an output that is one of the inputs, or that cannot be written.
fn check_path(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    check_is_no_input(output, inputs)?;
    check_archive_name(output)?;
    check_writable(output)
}

/// Refuses an output that is one of the inputs, under any name. This comes before all other checks of an output, since
/// their remedies would not help.
pub fn check_is_no_input(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    if let Some(written) = identity(output) {
        // Standard input may be redirected from the output.
        let is_output = |input: &Path| {
            identity(if input == Path::new("-") { Path::new("/dev/stdin") } else { input }).as_ref()
                == Some(&written)
        };
        if inputs
            .into_iter()
            .flat_map(|input| files_in(input.as_ref()).unwrap_or_default())
            .any(|input| is_output(&input))
        {
            return Err(is_an_input(output));
        }
    }
    Ok(())
}

fn is_an_input(output: &Path) -> Error {
    Error::setting(format!(
        "{} is an input too, and would be overwritten; choose another output",
        output.display()
    ))
}

/// A value that is the same for all names and links of one regular file.
#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// Refuses to read standard input twice: the second reader would find it empty.
pub fn check_stdin_once<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    if inputs.into_iter().filter(|path| *path == Path::new("-")).count() > 1 {
        return Err(Error::setting("standard input can be read only once; give the other inputs as files"));
    }
    Ok(())
}

/// The extension, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Refuses outputs of which two are one file.
pub fn check_distinct(outputs: &[&PathBuf]) -> Result<()> {
    // One name for a file that may not exist yet.
    let resolved = |path: &Path| {
        let in_folder =
            || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_folder)
    };
    match (0..outputs.len())
        .find(|&at| outputs[..at].iter().any(|other| resolved(other) == resolved(outputs[at])))
    {
        Some(at) => Err(Error::setting(format!(
            "{} is named for two outputs; give each its own file",
            outputs[at].display()
        ))),
        None => Ok(()),
    }
}

/// The formats that can be written.
pub const EXPORT_FORMATS: [&str; 9] = [
    "word2vec-text",
    "word2vec-binary",
    "glove",
    "fasttext",
    "npy",
    "parquet",
    "projector",
    "model2vec",
    "w2v",
];

/// The options of an export in `format`, or else in the format of the output's name, once the path of each file that
/// it writes is checked.
pub fn check_export(output: &Path, format: Option<Format>, inputs: &[&PathBuf]) -> Result<ExportOptions> {
    check_is_no_input(output, inputs)?;
    let options = ExportOptions::new(format.or_else(|| format_of(output)).ok_or_else(|| {
        let name = output.display();
        let formats = EXPORT_FORMATS.join(", ");
        Error::setting(format!("the name {name} tells no format; give {FORMAT} with one of {formats}"))
    })?);
    match options.format {
        Format::Model2vec if output.is_dir() => {
            let folder = output.canonicalize().ok();
            if inputs.iter().any(|input| input.canonicalize().ok() == folder) {
                return Err(is_an_input(output));
            }
        }
        Format::Model2vec => {}
        _ => check_path(output, inputs)?,
    }
    options.words_path(output).iter().try_for_each(|words| check_path(words, inputs))?;
    options.check_replaces(output)?;
    Ok(options)
}
