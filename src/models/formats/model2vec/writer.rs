//! Writes a folder that model2vec and sentence-transformers load.

use std::path::Path;

use serde_json::json;

use super::{CONFIG, MODULES, TENSORS, TOKENIZER, tensors, word_tokenizer};
use crate::base::error::{Error, Result, quote_some};
use crate::base::flags::{FORMAT, TOP_WORDS, WORDS_ONLY};
use crate::models::lookup::embeddings::Embeddings;
use crate::models::lookup::pooling::PoolingSettings;
use crate::models::lookup::weighting::{TokenSum, Weighting};
use crate::models::storage::folder::PendingFolder;
use crate::text::Tokenizer;
use crate::text::tokenizer::pretrained::PretrainedTokenizer;

const FILES: [&str; 4] = [CONFIG, MODULES, TENSORS, TOKENIZER];

/// An export is refused if its tokenizer would lose more than one word in so many.
const ONE_LOST_IN: usize = 100;

/// The folder that will go to `path`. It replaces only one that has the files of an export and no others.
pub(crate) fn pending_folder(path: &Path) -> Result<PendingFolder> {
    PendingFolder::create(path, |names| {
        names.len() == FILES.len() && names.iter().all(|name| FILES.contains(&&**name))
    })
}

/// Writes the first `count` words of `model`. Under `words_only`, what the format cannot hold is left out.
pub(crate) fn write(
    model: &Embeddings,
    count: usize,
    weighting: Weighting,
    words_only: bool,
    path: &Path,
) -> Result<()> {
    let dim = model.dim;
    let mut rows = model.weighted_rows(weighting, count)?;
    let refuse = |why: String| Error::input(format!("{} was not written: {why}", path.display()));
    let (tokenizer, settings) = match &model.metadata.pooling {
        Some(pooling) if count < pooling.tokenizer.tokens.len() => {
            return Err(refuse(format!(
                "the model2vec format needs a row for each of the tokenizer's tokens; export the whole model, without \
                 {TOP_WORDS}"
            )));
        }
        Some(pooling) => (pooling.tokenizer.json.clone(), pooling.settings),
        None => {
            if let Some(part) = part_beyond_words(model).filter(|_| !words_only) {
                return Err(refuse(format!(
                    "the model2vec format cannot hold {part}, so texts would get other vectors than here; give {} to \
                     leave them out",
                    WORDS_ONLY.on()
                )));
            }
            let numbers = add_numbers(model, weighting, &mut rows)?;
            let mut tokens =
                Vec::from_iter(model.words().take(count).chain(numbers.iter().map(String::as_str)));
            let mut unknown = String::from("[UNK]");
            while model.index(&unknown).is_some() {
                unknown = format!("[{unknown}]");
            }
            tokens.push(&unknown);
            rows.resize(tokens.len() * dim, 0.0);
            let is_fasttext = weighting == Weighting::Fasttext;
            let rules = if is_fasttext { Some(Tokenizer::Whitespace) } else { model.metadata.tokenizer };
            let json = word_tokenizer::json_of(rules, &tokens);
            let lost = lost_words(model, &PretrainedTokenizer::new("the export", json.as_bytes())?, count);
            if ONE_LOST_IN * lost.len() > count && !words_only {
                return Err(refuse(format!(
                    "the model2vec format has no tokenizer that finds {} of the {count} words, such as {}, so texts \
                     would get other vectors than here; give {} to leave them unused, or use {}",
                    lost.len(),
                    quote_some(&lost, lost.len()),
                    WORDS_ONLY.on(),
                    FORMAT.to("w2v")
                )));
            }
            // sentence-transformers counts unknown tokens in its mean. At length 1, that makes no difference.
            (json, PoolingSettings { max_length: None, normalize: true })
        }
    };

    let config = json!({
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": dim,
        "embedding_dtype": "float32",
        "max_length": settings.max_length,
        "normalize": settings.normalize,
    });
    let steps = [(".", "StaticEmbedding")]
        .into_iter()
        .chain(settings.normalize.then_some(("1_Normalize", "Normalize")));
    let modules = Vec::from_iter(steps.enumerate().map(|(place, (path, class))| {
        json!({"idx": place, "name": place.to_string(), "path": path, "type": format!("sentence_transformers.models.{class}")})
    }));
    let folder = pending_folder(path)?;
    folder.write(CONFIG, &[format!("{config:#}\n").as_bytes()])?;
    folder.write(MODULES, &[format!("{:#}\n", json!(modules)).as_bytes()])?;
    folder.write(TOKENIZER, &[tokenizer.as_bytes()])?;
    folder.write(TENSORS, &[&tensors::header(rows.len() / dim, dim), bytemuck::cast_slice(&rows)])?;
    folder.publish()
}

/// Appends a row for each number up to the years of this century that the model lacks and `weighting` gives a vector.
/// Returns those numbers.
fn add_numbers(model: &Embeddings, weighting: Weighting, rows: &mut Vec<f32>) -> Result<Vec<String>> {
    let mut sum = TokenSum::new(model, weighting)?;
    let mut row = vec![0.0; model.dim];
    let mut numbers = Vec::new();
    for number in (0..2100).map(|number| number.to_string()).filter(|number| model.get(number).is_none()) {
        sum.weighted_row(&number, &mut row);
        if row.iter().any(|&value| value != 0.0) {
            rows.extend(&row);
            numbers.push(number);
        }
    }
    Ok(numbers)
}

fn part_beyond_words(model: &Embeddings) -> Option<&'static str> {
    match (&model.subwords, &model.phrases) {
        (Some(_), Some(_)) => Some("the model's subwords and phrases"),
        (Some(_), None) => Some("the subwords that give unseen words a vector"),
        (None, Some(_)) => Some("the model's phrases"),
        (None, None) => None,
    }
}

/// Those of the first `count` words that `model` finds in a text and `theirs` does not, such as words of Chinese.
fn lost_words<'a>(model: &'a Embeddings, theirs: &PretrainedTokenizer, count: usize) -> Vec<&'a str> {
    let mut encoder = theirs.encoder();
    let words = (0..).zip(model.words().take(count));
    words
        .filter(|&(id, word)| encoder.encode(word)[..] != [id] && model.tokenize(word) == [word])
        .map(|(_, word)| word)
        .collect()
}
