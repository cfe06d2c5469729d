//! Has the disk take a new file while it is still being written, so that the sync at its end has little to wait for.

use std::fs::File;
use std::io::{self, Write};

/// The bytes that the disk is given at a time.
const STEP: usize = 4 << 20;

pub(super) struct WriteBehind<'a> {
    file: &'a File,
    written: usize,
}

impl<'a> WriteBehind<'a> {
    /// For an empty file.
    pub fn new(file: &'a File) -> Self {
        Self { file, written: 0 }
    }
}

impl Write for WriteBehind<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(&bytes[..bytes.len().min(STEP - self.written % STEP)])?;
        self.written += count;
        #[cfg(target_os = "linux")]
        if count > 0 && self.written.is_multiple_of(STEP) {
            let descriptor = std::os::fd::AsRawFd::as_raw_fd(self.file);
            let start = self.written - STEP;
            // SAFETY: the descriptor is open, and no memory is passed. The last sync reports any failure.
            unsafe { libc::sync_file_range(descriptor, start as _, STEP as _, libc::SYNC_FILE_RANGE_WRITE) };
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
