//! A temporary file that threads share.
//!
//! It has no name, so it cannot outlive the process. It is written with `write` and mapped only afterwards:
//! writing through a map would turn a full disk into SIGBUS.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use memmap2::Mmap;

use crate::base::error::{Error, Result, size};
use crate::base::flags::TEMP_DIR;

pub(crate) struct Temporary {
    file: Mutex<File>,
    pub folder: PathBuf,
}

impl Temporary {
    pub fn new(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(|cause| failure("create", folder, cause))?;
        Ok(Self { file: Mutex::new(file), folder: folder.into() })
    }

    fn at<T>(&self, offset: u64, verb: &str, action: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))
            .and_then(|_| action(&mut file))
            .map_err(|cause| failure(verb, &self.folder, cause))
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.at(offset, "write", |file| file.write_all(bytes))
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.at(offset, "read", |file| file.read_exact(bytes))
    }

    /// Maps its first `length` bytes followed by four of `0xff`, since an empty file cannot be mapped everywhere.
    pub fn into_map(self, length: u64) -> Result<Mmap> {
        self.write(length, &[0xff; 4])?;
        self.at(0, &format!("map {} of", size(length.into())), |file| {
            file.set_len(length + 4)?;
            // SAFETY: the file has no name, and this was its last write.
            unsafe { Mmap::map(&*file) }
        })
    }
}

fn failure(verb: &str, folder: &Path, cause: io::Error) -> Error {
    Error::io(verb, format_args!("the temporary file in {} ({TEMP_DIR} moves it)", folder.display()), cause)
}
