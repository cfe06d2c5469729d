//! `w2v vector`.

use std::borrow::Cow;

use crate::{Embeddings, Weighting};
use serde::Serialize;

use super::model::ModelArgs;
use super::search::warn_of_unknown;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;
use crate::frontends::cli::print::{OutputTable, print_json};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v vector corpus.w2v king queen
  w2v vector corpus.w2v --text \"the king and the queen\"")]
pub struct VectorArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// The words whose vectors to print
    #[arg(value_name = "WORD", required_unless_present = "text", allow_negative_numbers = true)]
    words: Vec<String>,
    /// Print the mean of this text's words (may be repeated)
    #[arg(long)]
    text: Vec<String>,
    /// How the words of --text count: mean, idf as in `w2v embed`, sif, or fasttext for fastText's sentence vectors
    #[arg(long, default_value = "mean", requires = "text")]
    weighting: Weighting,
}

#[derive(Serialize)]
struct WordVector<'a> {
    word: &'a str,
    vector: Cow<'a, [f32]>,
}

pub fn run(args: VectorArgs, globals: &Globals) -> Outcome {
    let model = args.model.open()?;
    let mut rows = Vec::new();
    for word in &args.words {
        rows.push(WordVector { word, vector: model.vector(word)? });
    }
    for text in &args.text {
        rows.push(WordVector { word: text, vector: weighted_vector(&model, text, args.weighting)?.into() });
    }
    if globals.format.json {
        return Ok(print_json(&rows)?);
    }
    let mut table = OutputTable::new(globals.format);
    for WordVector { word, vector } in rows {
        table.row([word.to_owned()].into_iter().chain(vector.iter().map(f32::to_string)))?;
    }
    Ok(table.flush()?)
}

/// The mean of a text, with a warning about the words that it leaves out.
pub fn text_vector(model: &Embeddings, text: &str) -> Outcome<Vec<f32>> {
    weighted_vector(model, text, Weighting::Mean)
}

fn weighted_vector(model: &Embeddings, text: &str, weighting: Weighting) -> Outcome<Vec<f32>> {
    let vector = model.weighted_text_vector(text, weighting)?;
    warn_of_unknown("--text", &model.tokens_under(weighting, text), |token| model.get(token).is_some());
    Ok(vector)
}
