//! word2vec's binary format: a header line, then each word, a space, and its values as little-endian floats.

use std::io::{self, BufReader, Read, Write};

use super::import::{Header, Import, MAX_WORD, Reading, length_of, read_word};
use crate::base::error::quote;
use crate::base::error::{Error, Result};
use crate::models::lookup::embeddings::Embeddings;
use crate::models::storage::format::Format;
use crate::text::input::source::Source;

/// No trained value comes near this, and four bytes of text or of a shifted float often pass it.
const IMPLAUSIBLE: f32 = 1e9;

const OUT_OF_STEP: &str = "the rows are out of step: the header's dimension is wrong, the values are not 32-bit \
                           floats, or a word holds a space; save the vectors as text";

pub(crate) fn read(source: Source, reading: Reading) -> Result<Embeddings> {
    let name = source.name.clone();
    let room = length_of(&source).map(|length| length / 4);
    let failed = |cause| Error::io("read", &name, cause);
    let mut reader = BufReader::with_capacity(256 << 10, source.into_reader());
    let mut bytes = Vec::new();
    read_word(&mut reader, b'\n', &mut bytes).map_err(failed)?;
    let header = Header::parse(&bytes).ok_or_else(|| Header::missing(&name))?;
    let mut import = Import::new(&name, Some(header.rows), header.dim, room, reading)?;

    let mut values = vec![0f32; header.dim];
    while !import.is_full() && !import.is_at_limit() {
        if !read_word(&mut reader, b' ', &mut bytes).map_err(failed)? {
            return Err(if bytes.len() > MAX_WORD {
                import.fault(None, OUT_OF_STEP)
            } else {
                import.cut_off()
            });
        }
        // word2vec.c ends each row with a newline, and gensim does not.
        let word = &bytes[bytes.iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count()..];
        // Nothing marks a row's start, so a misalignment shows only as huge values followed by a garbled word.
        let noise = word.iter().any(u8::is_ascii_control) || reading.decoding.word(word).1;
        if noise && values.iter().any(|value| value.abs() > IMPLAUSIBLE) {
            return Err(import.fault(None, OUT_OF_STEP));
        }
        match reader.read_exact(bytemuck::cast_slice_mut(&mut values)) {
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => return Err(import.cut_off()),
            other => other.map_err(failed)?,
        }
        if let Some(value) = values.iter().find(|value| !value.is_finite()) {
            let what = format!(
                "the vector of {} holds {value}; the file is damaged, or its training diverged",
                quote(word)
            );
            return Err(import.fault(None, what));
        }
        import.push(word, &values)?;
    }
    // This also reads an archive to its end, where its checksum is.
    for byte in reader.bytes().take_while(|_| !import.is_at_limit()) {
        if !byte.map_err(failed)?.is_ascii_whitespace() {
            return Err(import.surplus(None));
        }
    }
    import.finish(Format::Word2vecBinary)
}

/// Writes the rows as word2vec.c does, with a newline after each.
pub(crate) fn write(
    out: &mut dyn Write,
    words: &[impl AsRef<str>],
    values: &[f32],
    dim: usize,
) -> io::Result<()> {
    words.iter().zip(values.chunks(dim)).try_for_each(|(word, row)| {
        [word.as_ref().as_bytes(), b" ", bytemuck::cast_slice(row), b"\n"]
            .into_iter()
            .try_for_each(|part| out.write_all(part))
    })
}
