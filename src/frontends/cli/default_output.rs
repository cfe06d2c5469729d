//! The name that a model gets without `-o`. That name replaces only a model of the same command and inputs.
//!
//! A model's bytes hold no path, so its origin is an extended attribute of its file.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use clap::ArgMatches;
use xxhash_rust::xxh3::xxh3_64;

use super::failure::{Failure, Outcome};
use crate::models::storage::replacing::Contents;
use crate::text::input::compression::Compression;

/// The subcommands, and the columns that they were told to read.
pub fn job_of(matches: &ArgMatches) -> String {
    if let Some((name, inner)) = matches.subcommand() {
        return format!("{name} {}", job_of(inner));
    }
    let columns = matches.ids().map(clap::Id::as_str).filter(|id| id.ends_with("_column"));
    let values = |id| Vec::from_iter(matches.get_raw(id).into_iter().flatten());
    let mut columns = Vec::from_iter(columns.map(|id| format!("{id}={:?}", values(id))));
    columns.sort();
    columns.join(" ")
}

/// A job and its inputs. Their contents play no part, so a corpus may grow.
pub struct Origin<'a> {
    pub job: &'a str,
    pub inputs: &'a [PathBuf],
}

impl Origin<'_> {
    /// `corpus.txt` and `corpus.txt.gz` give `corpus.w2v`.
    pub fn default_output(&self) -> Outcome<PathBuf> {
        let input = &self.inputs[0];
        let folder = input.canonicalize().ok().filter(|path| path.is_dir());
        let Some(name) = folder.as_deref().unwrap_or(input).file_name().filter(|&name| name != "-") else {
            return Err(Failure::usage(
                "this input has no name for the model to take; give one with -o MODEL",
            ));
        };
        let mut name = PathBuf::from(name);
        if folder.is_none() {
            if Compression::of_name(&name).is_some() {
                name.set_extension("");
            }
            name.set_extension("");
        }
        name.as_mut_os_string().push(".w2v");
        let is_own = self.mark_for(&name).is_some_and(|mark| attribute::read(&name) == Some(mark));
        match Contents::at(&name) {
            Contents::Nothing => Ok(name),
            Contents::Model if is_own => Ok(name),
            Contents::Model => Err(Failure::usage(format!(
                "{0} holds a model that is not known to come from this command and input; name the new model \
                 with -o, or give -o {0} to replace the old one",
                name.display()
            ))),
            _ => Err(Failure::usage(format!(
                "{} exists and is no .w2v model; name the new model with -o",
                name.display()
            ))),
        }
    }

    /// Marks a model that has just been saved. Where that fails, a later run has to name its output.
    pub fn mark(&self, model: &Path) {
        self.mark_for(model).into_iter().for_each(|mark| attribute::write(model, mark));
    }

    /// The file's time is part of the mark, because `cp` onto a file keeps that file's attributes.
    fn mark_for(&self, model: &Path) -> Option<[u8; 8]> {
        let file = model.metadata().ok().filter(|file| file.is_file() && model != Path::new("-"))?;
        let time = file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos();
        let inputs = self.inputs.iter().map(|input| input.canonicalize().ok()).collect::<Option<Vec<_>>>()?;
        Some(xxh3_64(format!("{} {inputs:?} {time}", self.job).as_bytes()).to_le_bytes())
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod attribute {
    use std::path::Path;

    use rustix::fs::{XattrFlags, getxattr, setxattr};

    const NAME: &str = "user.w2v.origin";

    pub fn read(path: &Path) -> Option<[u8; 8]> {
        let mut mark = [0; 8];
        getxattr(path, NAME, &mut mark[..]).ok()?;
        Some(mark)
    }

    pub fn write(path: &Path, mark: [u8; 8]) {
        let _ = setxattr(path, NAME, &mark, XattrFlags::empty());
    }
}

/// NTFS keeps such a mark in an alternate data stream of the file.
#[cfg(windows)]
mod attribute {
    use std::fs::{self, File};
    use std::path::{Path, PathBuf};

    fn stream_of(path: &Path) -> PathBuf {
        let mut name = path.as_os_str().to_owned();
        name.push(":w2v.origin");
        name.into()
    }

    pub fn read(path: &Path) -> Option<[u8; 8]> {
        fs::read(stream_of(path)).ok()?.try_into().ok()
    }

    pub fn write(path: &Path, mark: [u8; 8]) {
        // Writing the stream changes the file's time, which is part of the mark.
        let _ = path.metadata().and_then(|file| file.modified()).and_then(|time| {
            fs::write(stream_of(path), mark)?;
            File::options().write(true).open(path)?.set_modified(time)
        });
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
mod attribute {
    use std::path::Path;

    pub fn read(_: &Path) -> Option<[u8; 8]> {
        None
    }

    pub fn write(_: &Path, _: [u8; 8]) {}
}
