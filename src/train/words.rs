//! A run from start to end.

use std::ops::Deref;
use std::sync::Arc;

use super::call::{Call, thread_pool};
use super::checkpoint::{self, Fingerprint, Progress};
use super::engine::WarmUp;
use super::events::Report;
use super::run::{Holdout, Work};
use super::schedule::Spans;
use super::setup::Setup;
use super::tagging::sentences;
use super::text::{self, Read, Text};
use super::trainer::Trainer;
use crate::error::Result;
use crate::model::Embeddings;

/// The result of training: [`Embeddings`], to which it derefs, and a [`Report`] of the run.
#[derive(Clone, Debug)]
pub struct Trained {
    pub(super) embeddings: Embeddings,
    pub(super) report: Report,
}

impl Trained {
    /// The losses, times and warnings of the run.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl Deref for Trained {
    type Target = Embeddings;

    fn deref(&self) -> &Embeddings {
        &self.embeddings
    }
}

impl From<Trained> for Embeddings {
    fn from(trained: Trained) -> Self {
        trained.embeddings
    }
}

impl From<Trained> for Arc<Embeddings> {
    fn from(trained: Trained) -> Self {
        trained.embeddings.into()
    }
}

pub(crate) fn train(trainer: &Trainer, text: Text) -> Result<Trained> {
    let pool = thread_pool(trainer)?;
    let mut call = Call::new(trainer, &pool)?;
    let tokenizer = text.tokenizer(trainer.init.as_deref());
    let about = call.about(tokenizer, matches!(text, Text::Tokens { integer_ids: true, .. }));
    let resumed = checkpoint::open(&mut call, &about)?;
    let _warm_up = WarmUp::begin(&call)?;

    let (name, has_holdout) = (text.name(), text.has_holdout(trainer));
    let Read { vocabulary, ids, phrases, register } = text::read(&mut call, text, tokenizer)?;
    let (trained, held_out) = ids.all().split_at(ids.trained);
    register.iter().filter_map(|register| register.warning(&name)).for_each(|warning| call.warn(warning));
    let setup =
        Setup::new(&mut call, about, vocabulary, phrases, register.map(|register| (register, trained)))?;
    let job = setup.job(ids.all());
    let progress = Progress::at_start(trainer, resumed.as_ref(), || {
        Fingerprint::of(call.report.corpus_words, &setup.vocabulary, trained, &job)
    })?;
    let weights = setup.weights(&call, resumed.as_ref())?;
    drop(resumed);

    let holdout = has_holdout.then(|| match setup.tagging {
        Some(_) => Holdout::Documents(sentences(held_out).collect()),
        None => Holdout::Text(Spans::Plain(ids.trained..job.ids.len())),
    });
    let (plain, draft) = (Spans::Plain(0..ids.trained), setup.draft());
    let spans = setup.tagging.as_ref().map_or(&plain, |tagging| &tagging.spans);
    let weights = call.run(&Work { job, spans, holdout, draft: &draft }, weights, progress)?;
    let embeddings = pool.install(|| draft.finish(weights))?;
    Ok(Trained { embeddings, report: call.into_report() })
}
