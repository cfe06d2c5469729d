//! A fastText classifier's file, whole or quantised. Its matrices stay in the file's map.

use std::hash::BuildHasher;
use std::path::Path;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::file::{FastTextSettings, File, recognises};
use crate::base::array::{Array, Bytes};
use crate::base::error::{Error, Result};
use crate::base::memory::check_memory;
use crate::models::storage::container::whole;
use crate::models::storage::quantised::{CENTROIDS, Norms, Quantised};
use crate::text::input::source::Source;
use crate::text::table::fasttext::LABEL;
use crate::text::vocab::subwords;

/// After its text, an entry of the dictionary has a zero, its count and its kind.
const ENTRY_END: usize = 1 + 8 + 1;

pub(crate) struct Supervised {
    /// The whole file.
    pub bytes: Array<u8>,
    pub settings: FastTextSettings,
    /// How many entries are words. The rows of the buckets follow theirs.
    pub words: u32,
    /// With their prefix, and with their counts. The commonest comes first.
    pub labels: Vec<(String, u64)>,
    /// In a pruned model, the buckets that have a row, each with its place among those.
    pub kept_buckets: Option<HashMap<u32, u32>>,
    pub input: FastTextMatrix,
    pub output: FastTextMatrix,
    entries: HashTable<DictionaryEntry>,
    hasher: DefaultHashBuilder,
}

struct DictionaryEntry {
    hash: u32,
    row: u32,
    /// Where its text lies in the file.
    start: u32,
    length: u32,
}

pub(crate) enum FastTextMatrix {
    /// The file does not align its floats.
    Plain(Array<[u8; 4]>),
    Quantised(Quantised),
}

impl Supervised {
    pub fn read(source: Source) -> Result<Self> {
        let name = source.name.clone();
        let head = source.head().to_vec();
        let owner = whole(source)?;
        let all = (*owner).as_ref();
        let (mut file, settings) = File::open(name, &head, all)?;
        if !settings.is_supervised {
            return Err(Error::input(format!(
                "{} holds fastText's word vectors, not a classifier; to train one on them, give it to `w2v classify train --vectors`",
                file.name
            )));
        }
        let sizes = file.sizes()?;
        if sizes.labels == 0 {
            return Err(file.damaged("it has no labels"));
        }
        let expected = (sizes.words + sizes.labels).min(all.len() / ENTRY_END);
        check_memory(&file.name, 3 * (expected * size_of::<DictionaryEntry>()) as u128)?;
        let mut entries = HashTable::with_capacity(expected);
        let hasher = DefaultHashBuilder::default();
        let mut labels = Vec::new();
        let mut start = all.len() - file.reader.len();
        let too_large = format!("{} has a dictionary of more than 4 GB, which is the limit", file.name);
        file.entries(sizes, |row, word, count| {
            let hash = subwords::hash(word);
            let at = u32::try_from(start).map_err(|_| Error::limit(&too_large))?;
            let entry = DictionaryEntry { hash, row: row as u32, start: at, length: word.len() as u32 };
            entries.insert_unique(hasher.hash_one(hash), entry, |entry: &DictionaryEntry| {
                hasher.hash_one(entry.hash)
            });
            labels.extend((row >= sizes.words).then(|| (String::from_utf8_lossy(word).into(), count)));
            start += word.len() + ENTRY_END;
            Ok(())
        })?;

        let mut mapped = Mapped { file, owner: &owner, dim: settings.dim };
        let kept_buckets = sizes.kept_buckets.map(|count| mapped.kept_buckets(count)).transpose()?;
        let is_quantised = mapped.file.is_quantised("input")?;
        let rows = sizes.words as u64 + sizes.kept_buckets.unwrap_or(settings.buckets.into());
        let input = mapped.matrix("input", is_quantised, rows)?;
        let is_quantised = mapped.file.is_quantised("output")? && is_quantised;
        let output = mapped.matrix("output", is_quantised, sizes.labels as u64)?;
        mapped.file.check_is_at_end()?;
        let bytes = Array::new(owner.clone(), 0..all.len());
        let words = sizes.words as u32;
        Ok(Self { bytes, settings, words, labels, kept_buckets, input, output, entries, hasher })
    }

    /// The words in the order of their rows, each with its count.
    #[cfg(feature = "python")]
    pub fn word_entries(&self) -> Vec<(&[u8], u64)> {
        let mut words = vec![(&[][..], 0); self.words as usize];
        for entry in self.entries.iter().filter(|entry| entry.row < self.words) {
            let (word, rest) = self.bytes[entry.start as usize..].split_at(entry.length as usize);
            words[entry.row as usize] = (word, bytemuck::pod_read_unaligned(&rest[1..9]));
        }
        words
    }

    /// A function from a token and its [hash](subwords::hash) to its row in the dictionary.
    pub fn finder(&self) -> impl Fn(&[u8], u32) -> Option<u32> {
        let bytes = &*self.bytes;
        move |token, hash| {
            let is_it = |entry: &DictionaryEntry| {
                entry.hash == hash && bytes[entry.start as usize..][..entry.length as usize] == *token
            };
            self.entries.find(self.hasher.hash_one(hash), is_it).map(|entry| entry.row)
        }
    }
}

/// What `w2v info` says about a quantised classifier. Any other file is left for the readers of word vectors.
pub(crate) fn describe_quantised(path: &Path) -> Option<serde_json::Value> {
    // A pipe cannot be read again.
    let source = path.is_file().then(|| Source::open(path).ok())??;
    let model = recognises(source.head()).then(|| Supervised::read(source).ok())??;
    let labels = Vec::from_iter(model.labels.iter().map(|(label, _)| label.trim_start_matches(LABEL)));
    matches!(model.input, FastTextMatrix::Quantised(_)).then(|| {
        serde_json::json!({"words": model.words, "dim": model.settings.dim, "format": "fasttext-quantised", "kind": "classifier", "labels": labels})
    })
}

/// A file in memory, parts of which are taken without being read.
struct Mapped<'a> {
    file: File<&'a [u8]>,
    owner: &'a Bytes,
    dim: usize,
}

impl Mapped<'_> {
    /// The next `rows` of `width` values.
    fn take<const N: usize>(&mut self, rows: u64, width: usize, place: &str) -> Result<Array<[u8; N]>>
    where
        [u8; N]: bytemuck::Pod,
    {
        let rest = self.file.reader;
        let length = usize::try_from(u128::from(rows) * (width * N) as u128)
            .ok()
            .filter(|&length| length <= rest.len());
        let length = length.ok_or_else(|| self.file.cut_off(place))?;
        let start = (**self.owner).as_ref().len() - rest.len();
        self.file.reader = &rest[length..];
        Ok(Array::new(self.owner.clone(), start..start + length))
    }

    fn kept_buckets(&mut self, count: u64) -> Result<HashMap<u32, u32>> {
        let pairs = self.take::<8>(count, 1, "its list of buckets")?;
        check_memory(&self.file.name, 24 * u128::from(count))?;
        let kept: HashMap<_, _> =
            pairs.iter().map(|&pair| bytemuck::cast::<_, [u32; 2]>(pair).into()).collect();
        match kept.values().all(|&place| u64::from(place) < count) {
            true => Ok(kept),
            false => Err(self.file.damaged("its list of buckets names a row that it lacks")),
        }
    }

    fn matrix(&mut self, matrix: &str, is_quantised: bool, rows: u64) -> Result<FastTextMatrix> {
        let place = &format!("its {matrix} matrix");
        let has_norms = is_quantised && self.file.value::<u8>(place)? != 0;
        let found = self.file.rows(matrix, self.dim)?;
        if found != rows || rows > u32::MAX.into() {
            return Err(self.file.damaged(format!("{place} has {found} rows, not {rows}")));
        }
        if !is_quantised {
            return self.take(rows, self.dim, place).map(FastTextMatrix::Plain);
        }
        let count = self.file.value::<u32>(place)?;
        let codes = self.take::<1>(count.into(), 1, place)?.cast();
        let (part, centroids) = self.codebook(self.dim, place)?;
        let norms = match has_norms {
            true => Some(Norms {
                codes: self.take::<1>(rows, 1, place)?.cast(),
                values: self.codebook(1, place)?.1,
            }),
            false => None,
        };
        let quantised = Quantised { dim: self.dim, part, codes, centroids, norms };
        match quantised.has_rows(rows as usize) {
            true => Ok(FastTextMatrix::Quantised(quantised)),
            false => Err(self.file.damaged(format!("{place} has the wrong number of codes"))),
        }
    }

    /// The width of a part, and the centroids.
    fn codebook(&mut self, dim: usize, place: &str) -> Result<(usize, Array<f32>)> {
        let [found, _parts, part, _last_part] = self.file.value::<[u32; 4]>(place)?;
        if found as usize != dim || part == 0 {
            return Err(self.file.damaged(format!("{place} has an impossible quantiser")));
        }
        let centroids = self.take::<4>(CENTROIDS as u64, dim, place)?;
        Ok((part as usize, Vec::from_iter(centroids.iter().copied().map(f32::from_le_bytes)).into()))
    }
}
