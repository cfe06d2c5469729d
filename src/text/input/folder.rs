//! The files that a path stands for.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::{Error, Result};

/// How the names of the files start that Spark and Hadoop leave beside their output.
const JOB_MARKERS: [&str; 5] = ["_SUCCESS", "_committed_", "_started_", "_metadata", "_common_metadata"];

/// A file or `-` stands for itself. A folder stands for the files in and below it, in sorted order, without hidden
/// ones and `.w2v` models. There is at least one.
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
    if files.is_empty() {
        let path = path.display();
        return Err(Error::input(format!(
            "{path} holds no files but hidden ones; name a folder of text files"
        )));
    }
    Ok(files)
}
