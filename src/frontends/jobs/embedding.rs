//! Streams texts through a model, on all threads, in order and in flat memory.

use crate::base::device::Device;
use crate::base::error::{Error, Result};
use crate::base::{pipeline, threads};
use crate::models::TextEncoder;
use crate::text::Document;
use crate::text::tokenizer::text::check_token_lists;
use crate::train::wordless_warning;

/// For each thread, a batch ends after this many texts, bytes of text, or values in its vectors.
const BATCH_TEXTS: usize = 1024;
const BATCH_BYTES: usize = 256 << 10;
const BATCH_VALUES: usize = 256 << 10;

/// A GPU gets the batches of this many threads.
const GPU_THREADS: usize = 16;

/// How many ids of texts with no vector are kept for the warning.
const NAMED: usize = 5;

/// What became of the texts.
pub(crate) struct Embedded {
    pub rows: usize,
    pub warnings: Vec<String>,
}

/// Gives `write` the ids and the vectors of all the texts that `read` gives, a batch at a time. It must run in
/// [`threads::parallel`].
pub(crate) fn embed_all<Fault: From<Error> + Send>(
    encoder: &dyn TextEncoder,
    device: Device,
    mut read: impl FnMut() -> Result<Option<Document>> + Send,
    mut write: impl FnMut(&[String], &[f32]) -> Result<(), Fault>,
) -> Result<Embedded, Fault> {
    let dim = encoder.dim();
    let threads = if matches!(device, Device::Cuda(_)) { GPU_THREADS } else { threads::count() };
    let most_texts = threads * (BATCH_VALUES / dim).clamp(1, BATCH_TEXTS);
    let next_batch = || {
        let mut ids = Vec::new();
        let mut texts = Vec::new();
        let mut bytes = 0;
        while texts.len() < most_texts
            && bytes < threads * BATCH_BYTES
            && let Some(Document { id, text, .. }) = read()?
        {
            bytes += id.len() + text.bytes();
            ids.push(id);
            texts.push(text);
        }
        Ok((!texts.is_empty()).then_some((ids, texts)))
    };
    let mut rows = 0;
    let mut cut = 0;
    let mut zero_rows = 0;
    let mut zero_ids = Vec::new();
    pipeline::run(
        next_batch,
        |(_, texts)| {
            check_token_lists(texts)?;
            let mut vectors = vec![0.0; texts.len() * dim];
            Ok((encoder.embed_into(texts, &mut vectors)?, vectors))
        },
        |(ids, _), (cut_here, vectors)| {
            rows += ids.len();
            cut += cut_here;
            for (id, vector) in ids.iter().zip(vectors.chunks(dim)) {
                if vector.iter().all(|&value| value == 0.0) {
                    zero_rows += 1;
                    zero_ids.extend((zero_rows <= NAMED).then(|| id.clone()));
                }
            }
            write(&ids, &vectors)
        },
    )?;
    let zeros = wordless_warning(zero_ids.iter().map(String::as_str), zero_rows, rows);
    Ok(Embedded { rows, warnings: zeros.into_iter().chain(encoder.cut_warning(cut)).collect() })
}
