//! The flags that `items recommend` and `items test` share.

use std::path::PathBuf;

use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::words::search::candidates;
use crate::tasks::items::Recommender;
use crate::{Decoding, Embeddings};

pub const LOG_HELP: &str = "Tables with an event a row, in any order: CSV, TSV, JSON Lines or Parquet. \
    Files or folders, compressed or not, or - for standard input";

#[derive(clap::Args)]
pub struct ScoringArgs {
    /// A model that `w2v items train` wrote
    pub model: PathBuf,
    /// Recommend only the items in this file, one a line
    #[arg(long, value_name = "FILE")]
    pub candidates: Option<PathBuf>,
    /// How much a basket's closest match counts beside its other items. At 0, only the mean of their vectors
    /// counts [default: the model's]
    #[arg(long, value_name = "NUMBER")]
    sharpness: Option<f32>,
    /// Recommend the history's own items too. List an item each time that it occurred
    #[arg(long)]
    repeats: bool,
}

impl ScoringArgs {
    pub fn recommender<'a>(&self, model: &'a Embeddings, decoding: Decoding) -> Outcome<Recommender<'a>> {
        let recommender = Recommender::new(model)?.repeats(self.repeats);
        let recommender = self.sharpness.into_iter().try_fold(recommender, Recommender::sharpness)?;
        let Some(path) = &self.candidates else { return Ok(recommender) };
        Ok(recommender.candidates(candidates(model, path, decoding)?)?)
    }
}
