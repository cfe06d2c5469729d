//! The `.w2v` file: safetensors with one JSON metadata entry. It holds named tensors of any `kind` of model.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::atomic::write_atomically;
use super::names::check_native_name;
use super::replacing::check_replaces_model;
use crate::base::array::Floats;
use crate::base::array::{Array, Bytes};
use crate::base::error::{Error, Result, size};
use crate::base::memory::grow;
use crate::text::input::source::{Body, Source};
use crate::text::tokenizer::segmenter::HAS_SEGMENTER;

const _: () =
    assert!(cfg!(target_endian = "little"), "tensors are little-endian, and are used where they lie");

/// The latest version. A file gets the lowest one that describes it, so that older releases open all that they can.
const FORMAT_VERSION: u64 = 5;

/// The name of our entry in the safetensors metadata.
const ENTRY: &str = "w2v";

/// What stands in the checksum's place while the file is summed.
const BLANK: &str = "0000000000000000";

/// The limit that safetensors sets.
const MAX_HEADER: u64 = 100_000_000;

/// A type of number that tensors hold.
pub(crate) trait Number: Pod {
    const DTYPE: Dtype;
}

macro_rules! numbers {
    ($($type:ty: $dtype:ident),*) => {$(
        impl Number for $type {
            const DTYPE: Dtype = Dtype::$dtype;
        }
    )*};
}
numbers!(u8: U8, u32: U32, u64: U64, f32: F32);

/// A tensor to be saved, borrowed from where it lies.
pub(crate) struct Tensor<'a> {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: &'a [u8],
}

impl<'a> Tensor<'a> {
    pub fn list<T: Number>(name: &str, values: &'a [T]) -> Self {
        Self {
            name: name.into(),
            dtype: T::DTYPE,
            shape: vec![values.len()],
            bytes: bytemuck::cast_slice(values),
        }
    }

    pub fn matrix(name: &str, values: &'a [f32], dim: usize) -> Self {
        Self::list(name, values).in_rows_of(dim)
    }

    /// Shapes a list as a matrix.
    pub fn in_rows_of(self, width: usize) -> Self {
        Self { shape: vec![self.shape[0] / width, width], ..self }
    }

    /// The first row that holds a value that is not finite.
    fn bad_row(&self) -> Option<usize> {
        let values: &[f32] = if self.dtype == Dtype::F32 { bytemuck::cast_slice(self.bytes) } else { &[] };
        // Without a branch, so that it is vectorised.
        let is_finite = |row: &[f32]| row.iter().fold(true, |all, value| all & value.is_finite());
        values.chunks(self.shape[self.shape.len() - 1].max(1)).position(|row| !is_finite(row))
    }
}

/// A model that is stored as a `.w2v` file.
pub(crate) trait Stored: Sized {
    fn read(source: Source) -> Result<Self>;

    fn write(&self, place: Destination) -> Result<()>;

    fn open_path(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(Source::open(path.as_ref())?)
    }

    /// Refuses a name that promises another format.
    fn save_as(&self, path: impl AsRef<Path>) -> Result<()> {
        check_native_name(path.as_ref())?;
        self.write(Destination::File(path.as_ref()))
    }
}

/// What a program must have to read a file rightly. Each part of a model adds its own needs.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    version: u64,
    segmenter: bool,
}

impl Needs {
    /// The needs of a file that every release reads.
    pub const NONE: Self = Self { version: 1, segmenter: false };

    /// Raises the format version to at least `version`, if the file has the part that came with that version.
    #[must_use]
    pub fn version_if(self, version: u64, has_part: bool) -> Self {
        Self { version: if has_part { self.version.max(version) } else { self.version }, ..self }
    }

    /// Marks a model that has words which only the tokenizer's dictionary finds. The dictionary came with version 3.
    #[must_use]
    pub fn segmenter_if(self, is_needed: bool) -> Self {
        Self { segmenter: self.segmenter || is_needed, ..self.version_if(3, is_needed) }
    }
}

/// The metadata entry. What `details` holds is up to the kind.
#[derive(Serialize, Deserialize)]
struct MetadataEntry<T> {
    format_version: u64,
    /// XXH3-64 of the whole file, with zeros in place of these digits.
    checksum: String,
    kind: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    needs_segmenter: bool,
    #[serde(flatten)]
    details: T,
}

/// Where a model is written.
pub(crate) enum Destination<'a> {
    /// Atomically, and over no file but a model.
    File(&'a Path),
    Memory(&'a mut Vec<u8>),
}

impl Destination<'_> {
    fn name(&self) -> String {
        if let Self::File(path) = self { path.display().to_string() } else { "the model".into() }
    }

    /// `fill` writes `length` bytes.
    pub fn write(self, length: usize, fill: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> Result<()> {
        let name = self.name();
        match self {
            Self::File(path) => check_replaces_model(path).and_then(|()| write_atomically(path, fill)),
            Self::Memory(bytes) => {
                grow(&name, bytes, length)?;
                fill(bytes).map_err(|cause| Error::io("write", &name, cause))
            }
        }
    }
}

/// The bytes depend on the arguments alone, and a value that is not finite is refused.
pub(crate) fn save(
    place: Destination,
    kind: &str,
    needs: Needs,
    details: &impl Serialize,
    mut tensors: Vec<Tensor>,
) -> Result<()> {
    let name = place.name();
    // The format allows no gaps, so only this order keeps every tensor aligned.
    tensors.sort_by_key(|tensor| Reverse(tensor.dtype.bitsize()));
    let header = |checksum: &str| {
        let entry = MetadataEntry {
            format_version: needs.version,
            checksum: checksum.into(),
            kind: kind.into(),
            needs_segmenter: needs.segmenter,
            details,
        };
        header(&entry, &tensors).map_err(|cause| Error::io("write", &name, cause))
    };

    let mut sum = Xxh3::new();
    sum.update(&header(BLANK)?);
    for tensor in &tensors {
        if let Some(row) = tensor.bad_row() {
            return Err(Error::input(format!(
                "{name} was not written: row {row} of its {} tensor holds a value that is not finite",
                tensor.name
            )));
        }
        sum.update(tensor.bytes);
    }

    let header = header(&digits(&sum))?;
    let fill = |out: &mut dyn io::Write| {
        out.write_all(&header)?;
        // Linux takes several times as long over one huge write.
        tensors
            .iter()
            .flat_map(|tensor| tensor.bytes.chunks(1 << 16))
            .try_for_each(|bytes| out.write_all(bytes))
    };
    place.write(header.len() + tensors.iter().map(|tensor| tensor.bytes.len()).sum::<usize>(), fill)
}

fn digits(sum: &Xxh3) -> String {
    format!("{:016x}", sum.digest())
}

/// Everything before the first tensor.
fn header(entry: &impl Serialize, tensors: &[Tensor]) -> io::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct SafetensorsHeader<'a> {
        #[serde(rename = "__metadata__")]
        metadata: BTreeMap<&'a str, String>,
        #[serde(flatten)]
        tensors: BTreeMap<&'a str, TensorInfo>,
    }
    let mut header = SafetensorsHeader {
        metadata: [(ENTRY, serde_json::to_string(entry)?)].into(),
        tensors: BTreeMap::new(),
    };
    let mut end = 0;
    for tensor in tensors {
        let data_offsets = (end, end + tensor.bytes.len());
        header.tensors.insert(
            &tensor.name,
            TensorInfo { dtype: tensor.dtype, shape: tensor.shape.clone(), data_offsets },
        );
        end = data_offsets.1;
    }

    let mut bytes = vec![0; 8];
    serde_json::to_writer(&mut bytes, &header)?;
    // Spaces put the first matrix on a cache line.
    let before: usize =
        tensors.iter().take_while(|tensor| tensor.dtype == Dtype::U64).map(|tensor| tensor.bytes.len()).sum();
    bytes.resize((bytes.len() + before).next_multiple_of(64) - before, b' ');
    let length = bytes.len() as u64 - 8;
    bytes[..8].copy_from_slice(&length.to_le_bytes());
    Ok(bytes)
}

/// Whether a file that starts with `head` is safetensors, whole or not.
pub(crate) fn recognises(head: &[u8]) -> bool {
    matches!(head, [_, _, _, _, 0, 0, 0, 0, b'{', ..] | [_, _, 0, 0, 0, 0, 0, 0])
        || head.get(8..).is_some_and(|header| header.starts_with(b"{\"__metadata__\":"))
}

/// Whether a file that starts with `head` holds a model of this `kind`, which follows the checksum in its header.
pub(crate) fn is_of_kind(head: &[u8], kind: &str) -> bool {
    let entry = format!(r#"\",\"kind\":\"{kind}\""#);
    recognises(head) && memchr::memmem::find(head, entry.as_bytes()).is_some()
}

/// An open file. Only its header has been read, and every tensor is known to lie inside it.
#[derive(Clone)]
pub(crate) struct Container {
    name: String,
    bytes: Bytes,
    /// Where the tensors start.
    start: usize,
    tensors: Arc<Metadata>,
    entry: Arc<MetadataEntry<serde_json::Value>>,
}

impl Container {
    pub fn open(source: Source) -> Result<Self> {
        let name = source.name.clone();
        let bytes = whole(source)?;
        let file = (*bytes).as_ref();
        let cut_short = |whole: &str| {
            Error::input(format!(
                "{name} is cut short: it has {} bytes, and its header promises {whole}; copy or download it again",
                file.len()
            ))
        };

        let (length, rest) = file.split_first_chunk().ok_or_else(|| cut_short("more"))?;
        let length = u64::from_le_bytes(*length);
        if length > MAX_HEADER {
            return Err(Error::damaged(&name, format!("its header claims to take {}", size(length.into()))));
        }
        let header = rest.get(..length as usize).ok_or_else(|| cut_short("more"))?;
        let start = 8 + header.len();
        let tensors: Metadata = serde_json::from_slice(header)
            .map_err(|cause| Error::damaged(&name, format!("its header is not valid: {cause}")))?;
        let entry = read_entry(&name, &tensors)?;
        if entry.needs_segmenter && !HAS_SEGMENTER {
            return Err(Error::input(format!(
                "{name} has words that a dictionary cut from Chinese, Japanese or Thai, and this w2v has no dictionary; \
                 build it with the feature `segmenter`"
            )));
        }

        let whole = start as u128 + tensors.data_len() as u128;
        if (file.len() as u128) < whole {
            return Err(cut_short(&whole.to_string()));
        }
        if file.len() as u128 > whole {
            return Err(Error::damaged(
                &name,
                format!("it has {} bytes, and its header promises {whole}", file.len()),
            ));
        }
        Ok(Self { name, bytes, start, tensors: tensors.into(), entry: entry.into() })
    }

    /// Opens a file that must be of this `kind`, which `command` makes.
    pub fn open_kind(source: Source, kind: &str, command: &str) -> Result<Self> {
        let wrong = |name: &str, what: String| {
            Err(Error::input(format!("{name} {what} a {kind}; give a file that `{command}` wrote")))
        };
        if !recognises(source.head()) {
            return wrong(&source.name, "is not".into());
        }
        let file = Self::open(source)?;
        if file.kind() != kind {
            return wrong(file.name(), format!("holds a model of the kind {:?}, not", file.kind()));
        }
        Ok(file)
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn version(&self) -> u64 {
        self.entry.format_version
    }

    pub fn kind(&self) -> &str {
        &self.entry.kind
    }

    /// What was given to [`save`].
    pub fn details<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.entry.details)
            .map_err(|cause| self.damaged(format!("its settings are not valid: {cause}")))
    }

    pub fn has(&self, tensor: &str) -> bool {
        self.tensors.info(tensor).is_some()
    }

    /// The sizes of a tensor that has `N` axes.
    pub fn shape<const N: usize>(&self, tensor: &str) -> Result<[usize; N]> {
        self.info(tensor)?.shape[..].try_into().map_err(|_| self.misshapen(tensor))
    }

    pub fn array<T: Number>(&self, tensor: &str) -> Result<Array<T>> {
        Ok(Array::new(self.bytes.clone(), self.locate(tensor, T::DTYPE)?))
    }

    pub fn floats(&self, tensor: &str, shape: &[usize]) -> Result<Floats> {
        if self.info(tensor)?.shape != shape {
            return Err(self.misshapen(tensor));
        }
        self.array(tensor)
    }

    /// Reads the whole file and compares it with its checksum.
    pub fn verify(&self) -> Result<()> {
        let file = (*self.bytes).as_ref();
        let stored = &self.entry.checksum;
        let computed = memchr::memmem::find(&file[..self.start], stored.as_bytes()).map(|at| {
            let mut sum = Xxh3::new();
            [&file[..at], BLANK.as_bytes(), &file[at + stored.len()..]]
                .into_iter()
                .for_each(|part| sum.update(part));
            digits(&sum)
        });
        if computed.as_ref() == Some(stored) {
            Ok(())
        } else {
            Err(self.damaged("its checksum does not match"))
        }
    }

    pub fn damaged(&self, how: impl Display) -> Error {
        Error::damaged(&self.name, how)
    }

    pub fn misshapen(&self, tensor: &str) -> Error {
        self.damaged(format!("its {tensor} tensor has the wrong shape, type or place"))
    }

    fn info(&self, tensor: &str) -> Result<&TensorInfo> {
        self.tensors.info(tensor).ok_or_else(|| self.damaged(format!("it has no {tensor} tensor")))
    }

    fn locate(&self, tensor: &str, dtype: Dtype) -> Result<Range<usize>> {
        let info = self.info(tensor)?;
        let range = self.start + info.data_offsets.0..self.start + info.data_offsets.1;
        let aligned = range.start.is_multiple_of(dtype.bitsize() / 8);
        if info.dtype == dtype && aligned { Ok(range) } else { Err(self.misshapen(tensor)) }
    }
}

fn read_entry(name: &str, tensors: &Metadata) -> Result<MetadataEntry<serde_json::Value>> {
    let text = tensors.metadata().as_ref().and_then(|entries| entries.get(ENTRY)).ok_or_else(|| {
        Error::input(format!(
            "{name} is a safetensors file without w2v's metadata: another program wrote it, or it is damaged; \
             give the folder of a static model, or save the vectors and their words as word2vec text"
        ))
    })?;
    let invalid = |cause| Error::damaged(name, format!("its metadata is not valid: {cause}"));
    // A later version may change everything but this.
    #[derive(Deserialize)]
    struct FormatVersion {
        format_version: u64,
    }
    match serde_json::from_str::<FormatVersion>(text).map_err(invalid)?.format_version {
        0 => Err(Error::damaged(name, "it claims format version 0")),
        1..=FORMAT_VERSION => serde_json::from_str(text).map_err(invalid),
        later => Err(Error::input(format!(
            "{name} has format version {later}, and this w2v reads up to version {FORMAT_VERSION}; install a newer w2v"
        ))),
    }
}

/// All of a source: its map, or else its bytes in memory.
pub(crate) fn whole(source: Source) -> Result<Bytes> {
    let name = &source.name;
    Ok(match source.body {
        Body::Mapped(map) => Arc::new(map),
        Body::Streamed(reader) => {
            Arc::new(Aligned::read(name, reader).map_err(|cause| Error::io("read", name, cause))?)
        }
    })
}

/// A file that could not be mapped, in memory that is aligned for every tensor.
struct Aligned {
    memory: Vec<u64>,
    len: usize,
}

impl Aligned {
    fn read(name: &str, mut reader: impl Read) -> io::Result<Self> {
        const STEP: usize = 1 << 20;
        let mut file = Self { memory: Vec::new(), len: 0 };
        loop {
            grow(name, &mut file.memory, STEP / 8).map_err(io::Error::other)?;
            file.memory.resize((file.len + STEP) / 8, 0);
            let mut room: &mut [u8] = &mut bytemuck::cast_slice_mut(&mut file.memory)[file.len..];
            let read = io::copy(&mut reader.by_ref().take(STEP as u64), &mut room)? as usize;
            file.len += read;
            if read < STEP {
                return Ok(file);
            }
        }
    }
}

impl AsRef<[u8]> for Aligned {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.memory)[..self.len]
    }
}
