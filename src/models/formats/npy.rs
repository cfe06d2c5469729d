//! NumPy's `.npy`, version 1.0.

use std::io::{self, Write};

/// The header takes 128 bytes for any shape. The values follow it as they are in memory.
pub(crate) fn write_header(out: &mut dyn Write, rows: usize, dim: usize) -> io::Result<()> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {dim}), }}");
    // The header's length takes two bytes, and spaces and a newline bring the values to a multiple of 64.
    let before = MAGIC.len() + 2;
    let length = (before + header.len() + 1).next_multiple_of(64) - before;
    out.write_all(MAGIC)?;
    out.write_all(&(length as u16).to_le_bytes())?;
    writeln!(out, "{header:width$}", width = length - 1)
}
