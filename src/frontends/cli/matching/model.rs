//! The model that `match rank` and `match test` take.

use std::path::Path;

use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;
use crate::frontends::cli::print::warn;
use crate::frontends::jobs::text_models::TextModel;
use crate::models::OpenOptions;
use crate::tasks::matching::{Ranker, Side};

pub const MODEL_HELP: &str = "A matcher, or any other model that `w2v embed` takes, such as word vectors";

pub const BLEND_HELP: &str = "The cosine's share of the blend with BM25: 1 is the vectors alone, and 0 is BM25 alone \
    [default: as chosen in a matcher's training; otherwise 0.2, and less for a long query]";

/// Opens the model, and says whether it is a matcher.
pub fn open(path: &Path, blend: Option<f32>, globals: &Globals) -> Outcome<(Ranker, bool)> {
    let model = TextModel::open(path, &OpenOptions::new())?;
    model.warnings().iter().for_each(warn);
    let is_matcher = matches!(model, TextModel::Matcher(_));
    let ranker = match model {
        TextModel::Matcher(matcher) => Ranker::from(matcher.on(globals.general.device)?),
        other => {
            Ranker::from(std::sync::Arc::from(other.into_encoder(Side::Document, globals.general.device)?))
        }
    };
    Ok((blend.into_iter().try_fold(ranker, Ranker::with_blend_weight)?, is_matcher))
}
