//! Writes a folder so that its path always holds all the old files or all the new ones.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::atomic::is_stdout;
use crate::base::error::{Error, Result};

/// A folder that goes away unless it is [published](Self::publish).
pub(crate) struct PendingFolder {
    temporary: TempDir,
    /// Past any symbolic links.
    target: PathBuf,
    name: String,
}

impl PendingFolder {
    /// Makes an empty folder beside `path`. A folder at `path` is replaced only if `is_replaceable` accepts the names
    /// of all that is in it.
    pub fn create(path: &Path, is_replaceable: impl Fn(&[String]) -> bool) -> Result<Self> {
        let name = path.display().to_string();
        let failed = |cause| Error::io("write", &name, cause);
        if is_stdout(path) || path.exists() && !path.is_dir() {
            return Err(Error::setting(format!(
                "{name} is not a folder, and this format needs one; choose another name"
            )));
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(failed)?;
        if target.exists() {
            let entries = fs::read_dir(&target).map_err(failed)?;
            let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
            let names: Vec<_> = names.collect::<io::Result<_>>().map_err(failed)?;
            if !names.is_empty() && !is_replaceable(&names) {
                return Err(Error::setting(format!(
                    "the folder {name} holds other files, which would be lost; choose another name, or delete it first"
                )));
            }
        }
        let parent = target.parent().unwrap_or(&target);
        // This names a missing parent without the temporary folder's name.
        parent.metadata().map_err(failed)?;
        let temporary =
            tempfile::Builder::new().prefix(".w2v-").suffix(".tmp").tempdir_in(parent).map_err(failed)?;
        Ok(Self { temporary, target, name })
    }

    /// Adds a file that is made of these parts.
    pub fn write(&self, file: &str, parts: &[&[u8]]) -> Result<()> {
        let write = || {
            let mut file = File::create_new(self.temporary.path().join(file))?;
            parts.iter().try_for_each(|part| io::Write::write_all(&mut file, part))?;
            file.sync_all()
        };
        write().map_err(|cause| Error::io("write", &self.name, cause))
    }

    pub fn publish(self) -> Result<()> {
        let new = self.temporary.path();
        let published = match self.target.metadata() {
            Ok(old) => fs::set_permissions(new, old.permissions()).and_then(|()| exchange(new, &self.target)),
            Err(_) => fs::rename(new, &self.target),
        };
        published.map_err(|cause| Error::io("write", &self.name, cause))
    }
}

/// Gives each of two folders the other's name.
fn exchange(new: &Path, old: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    // Where the file system cannot exchange them, the name is free for an instant.
    let aside = new.with_extension("old");
    fs::rename(old, &aside)?;
    fs::rename(new, old).inspect_err(|_| _ = fs::rename(&aside, old))?;
    fs::rename(&aside, new)
}
