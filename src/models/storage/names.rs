//! The format that an output's name promises.

use std::path::Path;

use super::format::Format;
use crate::base::error::{Error, Result};
use crate::base::flags::FORMAT;
use crate::text::input::compression::Compression;

/// The extensions of well-known formats in which no model is written.
const FOREIGN: [&str; 21] = [
    "csv", "json", "jsonl", "ndjson", "arrow", "feather", "xlsx", "npz", "pkl", "pickle", "joblib", "kv",
    "h5", "hdf5", "pt", "pth", "onnx", "ftz", "html", "svg", "png",
];

/// The extension in lower case, past that of a compression: `txt` for `a.TXT.gz`.
pub(crate) fn inner_extension(path: &Path) -> String {
    match Compression::of_name(path) {
        Some(_) => inner_extension(&path.with_extension("")),
        None => path.extension().unwrap_or_default().to_string_lossy().to_lowercase(),
    }
}

/// The format of vectors that the name promises, if it promises one that w2v writes.
pub(crate) fn format_of(path: &Path) -> Option<Format> {
    match inner_extension(path).as_str() {
        "w2v" => Some(Format::W2v),
        "txt" | "vec" => Some(Format::Word2vecText),
        "bin" => Some(Format::Word2vecBinary),
        "npy" => Some(Format::Npy),
        "parquet" => Some(Format::Parquet),
        "tsv" => Some(Format::Projector),
        _ => None,
    }
}

/// Refuses a name that promises a kind of archive that is not written.
pub(crate) fn check_archive_name(path: &Path) -> Result<()> {
    if ["zip", "7z", "rar", "tar", "tgz", "lz4", "lzma"].contains(&&*inner_extension(path)) {
        return Err(Error::setting(format!(
            "the name {} promises a kind of archive that w2v does not write; end it in .gz, .xz, .zst or .bz2",
            path.display()
        )));
    }
    Compression::of_name(path).map_or(Ok(()), |compression| compression.check_is_built(path.display()))
}

/// Refuses a name that promises another format than `.w2v`.
pub(crate) fn check_native_name(path: &Path) -> Result<()> {
    let extension = inner_extension(path);
    if format_of(path).is_some_and(|format| format != Format::W2v) || FOREIGN.contains(&&*extension) {
        return Err(Error::setting(format!(
            "the name {} promises a .{extension} file, which cannot hold this model; end the name in .w2v",
            path.display()
        )));
    }
    check_archive_name(path)
}

/// The format in which word vectors are saved under this name.
pub(crate) fn saved_format(path: &Path, has_subwords: bool) -> Result<Format> {
    match format_of(path) {
        Some(Format::Word2vecBinary) if has_subwords => Err(Error::setting(format!(
            "{} could mean fastText's format, or word2vec's, which would lose the model's n-grams; end the name in \
             .w2v, and export that file with {} or {}",
            path.display(),
            FORMAT.to("fasttext"),
            FORMAT.to("word2vec-binary")
        ))),
        Some(format) => Ok(format),
        None => check_native_name(path).map(|()| Format::W2v),
    }
}
