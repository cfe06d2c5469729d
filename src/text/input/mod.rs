//! Reading bytes: files, folders and standard input, decompressed, decoded and cut into lines.

pub(crate) mod compression;
pub(crate) mod decode;
pub(crate) mod folder;
mod gzip;
pub(crate) mod lines;
pub(crate) mod list;
pub(crate) mod place;
#[cfg(feature = "networks")]
pub(crate) mod raw_lines;
pub(crate) mod source;
