//! The files that a path stands for.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::{Error, Result};

/// How the names of the files start that Spark and Hadoop leave beside their output.
const JOB_MARKERS: [&str; 6] =
    ["_SUCCESS", "_temporary", "_committed_", "_started_", "_metadata", "_common_metadata"];

/// A file or `-` stands for itself. A folder stands for the files in and below it, in sorted order, without hidden
/// ones, `.w2v` models and what only stands beside a data set. There is at least one.
pub(crate) fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if path == Path::new("-")
        || !path.metadata().map_err(|cause| Error::io("read", path.display(), cause))?.is_dir()
    {
        return Ok(vec![path.into()]);
    }
    let is_hidden = |inner: &Path| {
        let name = inner.file_name().unwrap_or_default().to_string_lossy();
        inner != path && (name.starts_with('.') || JOB_MARKERS.iter().any(|marker| name.starts_with(marker)))
    };
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            // Training in a corpus's own folder leaves these there.
            Ok(entry) if entry.path().extension().is_some_and(|end| end == "w2v") => {}
            Ok(entry) => files.push(entry.into_path()),
            // Editors leave hidden links that lead nowhere.
            Err(cause) if cause.path().is_some_and(is_hidden) => {}
            Err(cause) => return Err(Error::io("list", path.display(), cause.into())),
        }
    }
    leave_out_companions(&mut files, path);
    if files.is_empty() {
        let path = path.display();
        return Err(Error::input(format!(
            "{path} holds no files but hidden ones; name a folder of text files"
        )));
    }
    Ok(files)
}

/// Leaves out the `files` of a `folder` that hold no data: its README and licence, and beside Parquet the names that start
/// with `_`, as pyarrow does.
fn leave_out_companions(files: &mut Vec<PathBuf>, folder: &Path) {
    let has_extension =
        |file: &PathBuf, end: &str| file.extension().is_some_and(|own| own.eq_ignore_ascii_case(end));
    let is_private = |file: &PathBuf| {
        let inner = file.strip_prefix(folder).unwrap_or(file);
        inner.iter().any(|name| name.as_encoded_bytes().starts_with(b"_"))
    };
    if files.iter().any(|file| has_extension(file, "parquet") && !is_private(file)) {
        files.retain(|file| !is_private(file));
    }
    let is_note = |file: &PathBuf| {
        let stem = file.file_stem().unwrap_or_default();
        let is_prose =
            file.extension().is_none() || ["md", "txt", "rst"].iter().any(|end| has_extension(file, end));
        is_prose && ["README", "LICENSE", "LICENCE"].iter().any(|name| stem == *name)
    };
    // Among pages of Markdown, a README is one more page.
    let others = || files.iter().filter(|file| !is_note(file));
    if others().next().is_some() && !others().any(|file| has_extension(file, "md")) {
        files.retain(|file| !is_note(file));
    }
}
