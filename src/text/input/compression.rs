//! gzip, xz, zstd and bzip2: read by a file's content, and written by its name. All but gzip need the feature
//! `compression`.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use super::gzip::{self, GzipWriter};
use crate::base::error::{Error, Result};
use crate::base::memory::check_memory;

/// More than any of the encoders of one thread takes at the levels that are used here.
const ENCODER_BYTES: u128 = 12 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Gzip,
    Xz,
    Zstd,
    Bzip2,
}

impl Compression {
    /// The compression of a file that starts with `head`.
    pub fn of_content(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => {
                Some(Self::Bzip2)
            }
            _ => None,
        }
    }

    /// The one that a name's extension promises, in any letter case.
    pub fn of_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" | "gzip" => Some(Self::Gzip),
            "xz" => Some(Self::Xz),
            "zst" | "zstd" => Some(Self::Zstd),
            "bz2" => Some(Self::Bzip2),
            _ => None,
        }
    }

    /// Refuses the file called `name` in a build that lacks this compression.
    pub fn check_is_built(self, name: impl Display) -> Result<()> {
        if cfg!(feature = "compression") || matches!(self, Self::Gzip) {
            Ok(())
        } else {
            Err(self.absent(name))
        }
    }

    fn absent(self, name: impl Display) -> Error {
        Error::input(format!(
            "{name} needs {}, and this w2v was built without the feature `compression`; build with that feature, or \
             use gzip",
            self.name()
        ))
    }

    /// Compresses what `fill` writes into `out`, with a checksum.
    pub fn compress(
        self,
        out: impl Write,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        fn through<W: Write>(
            encoder: W,
            fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        ) -> io::Result<W> {
            let mut buffered = BufWriter::with_capacity(256 << 10, encoder);
            fill(&mut buffered)?;
            Ok(buffered.into_inner()?)
        }
        // The encoders panic if their memory is refused.
        let bytes = if matches!(self, Self::Gzip) { gzip::writer_bytes() } else { ENCODER_BYTES };
        check_memory("compressing the file", bytes).map_err(io::Error::other)?;
        let mut out = match self {
            Self::Gzip => through(GzipWriter::new(out)?, fill)?.finish(),
            #[cfg(feature = "compression")]
            Self::Bzip2 => through(bzip2::write::BzEncoder::new(out, Default::default()), fill)?.finish(),
            #[cfg(feature = "compression")]
            Self::Xz => through(liblzma::write::XzEncoder::new(out, 1), fill)?.finish(),
            #[cfg(feature = "compression")]
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(out, 0)?;
                encoder.include_checksum(true)?;
                through(encoder, fill)?.finish()
            }
            #[cfg(not(feature = "compression"))]
            _ => return Err(io::Error::other(self.absent("the file"))),
        }?;
        out.flush()
    }

    /// The contents of all the archive's members. `name` is what messages call it.
    pub fn decompress(
        self,
        name: &str,
        archive: Box<dyn Read + Send>,
    ) -> io::Result<impl Read + Send + use<>> {
        self.check_is_built(name).map_err(io::Error::other)?;
        let member = Some(self.open_member(BufReader::with_capacity(128 << 10, archive))?);
        Ok(Archive { name: name.into(), compression: self, member })
    }

    fn open_member(self, input: BufferedInput) -> io::Result<Box<dyn Member>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::GzDecoder::new(input)),
            #[cfg(feature = "compression")]
            Self::Xz => Box::new(liblzma::bufread::XzDecoder::new(input)),
            #[cfg(feature = "compression")]
            Self::Bzip2 => Box::new(bzip2::bufread::BzDecoder::new(input)),
            #[cfg(feature = "compression")]
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
                // Large public dumps are packed with `--long=31`.
                decoder.window_log_max(if usize::BITS == 64 { 31 } else { 30 })?;
                Box::new(decoder)
            }
            #[cfg(not(feature = "compression"))]
            _ => return Err(io::Error::other(self.absent("the file"))),
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
        }
    }
}

type BufferedInput = BufReader<Box<dyn Read + Send>>;

/// A decoder of one member of an archive. Archives that were joined with `cat` have several.
trait Member: Read + Send {
    /// What follows the member.
    fn into_rest(self: Box<Self>) -> BufferedInput;
}

macro_rules! members {
    ($($decoder:ty: $into_rest:ident),*) => {$(
        impl Member for $decoder {
            fn into_rest(self: Box<Self>) -> BufferedInput {
                self.$into_rest()
            }
        }
    )*};
}
members!(flate2::bufread::GzDecoder<BufferedInput>: into_inner);
#[cfg(feature = "compression")]
members!(
    liblzma::bufread::XzDecoder<BufferedInput>: into_inner,
    bzip2::bufread::BzDecoder<BufferedInput>: into_inner,
    zstd::Decoder<'static, BufferedInput>: finish
);

struct Archive {
    name: String,
    compression: Compression,
    /// `None` after the last.
    member: Option<Box<dyn Member>>,
}

impl Archive {
    fn read_members(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.member.take() {
            let read = member.read(buffer);
            if !matches!(read, Ok(0)) || buffer.is_empty() {
                self.member = Some(member);
                return read;
            }
            let mut rest = member.into_rest();
            if skip_padding(&mut rest)? {
                self.member = Some(self.compression.open_member(rest)?);
            }
        }
        Ok(0)
    }
}

/// Skips the zeros with which tapes and `dd` fill a block, and says whether anything follows them.
fn skip_padding(input: &mut BufferedInput) -> io::Result<bool> {
    loop {
        let bytes = match input.fill_buf() {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            bytes => bytes?,
        };
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zeros => input.consume(zeros),
        }
    }
}

impl Read for Archive {
    /// A decoder's complaint becomes an error that names the archive.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_members(buffer).map_err(|cause| {
            let name = &self.name;
            let kind = self.compression.name();
            io::Error::other(match cause.raw_os_error() {
                Some(_) => return cause,
                None if cause.to_string().contains("memory") => Error::limit(format!(
                    "there is not enough memory to unpack {name} ({cause}); unpack it with {kind} first"
                )),
                None => Error::input(format!(
                    "{name} is a cut-off or damaged {kind} archive ({cause}); fetch or compress it again"
                )),
            })
        })
    }
}
