//! A word model's run from start to end.

use std::ops::Deref;
use std::sync::Arc;

use super::call::{Call, thread_pool};
use super::checkpoint::{self, Fingerprint, Progress, Resumed};
use super::draft::Draft;
use super::engine::WarmUp;
use super::events::Report;
use super::pieces::Pieces;
use super::run::Work;
use super::schedule::Spans;
use super::settings::Arch;
use super::start;
use super::text::{self, Text};
use super::trainer::Trainer;
use crate::aggregate::{Job, Negatives, cpu};
use crate::error::Result;
use crate::model::{About, Embeddings};
use crate::vocab::sampler::{Sampler, keep_thresholds};
use crate::vocab::{Vocabulary, huffman};

/// The result of training: [`Embeddings`], to which it derefs, and a [`Report`] of the run.
#[derive(Clone, Debug)]
pub struct Trained {
    embeddings: Embeddings,
    report: Report,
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

pub(super) fn train(trainer: &Trainer, text: Text) -> Result<Trained> {
    let pool = thread_pool(trainer)?;
    let mut call = Call::new(trainer, &pool)?;
    let (settings, init) = (call.settings.clone(), trainer.init.as_deref());
    let tokenizer = text.tokenizer(init);
    let about = About {
        tokenizer: Some(tokenizer),
        integer_ids: matches!(text, Text::Tokens { integer_ids: true, .. })
            && init.is_none_or(|model| model.about().integer_ids),
        training: Some(serde_json::json!(settings)),
        ..About::default()
    };
    let resumed = trainer.resume.as_deref().map(|path| Resumed::open(path, &about)).transpose()?;
    init.map(Embeddings::verify).transpose()?;
    if let (Some(path), None) = (&trainer.checkpoint, &resumed) {
        checkpoint::about_to_be_lost(path).into_iter().for_each(|warning| call.warn(warning));
    }
    let mut gpu = WarmUp::begin(&call, text.bytes())?;

    let (Vocabulary { words, counts, corpus_counts }, ids) = text::read(&mut call, text, tokenizer)?;
    if let Some(model) = init {
        start::misgivings(model, &words, &corpus_counts, &settings)
            .into_iter()
            .for_each(|warning| call.warn(warning));
    }
    let sampler = settings.loss.samples().then(|| Sampler::new(&corpus_counts, settings.ns_exponent));
    let paths = settings.loss.has_tree().then(|| huffman::paths(&counts));
    let pieces =
        settings.ngrams().map(|ngrams| pool.install(|| Pieces::new(ngrams, &words, init, settings.dim)));
    let pieces = pieces.transpose()?;
    let pieces = pieces.as_ref();
    let held_still = init.filter(|_| settings.freeze);
    let frozen = held_still.map_or_else(Vec::new, |model| start::frozen(model, &words, pieces));
    let keep = keep_thresholds(&corpus_counts, settings.sample);
    let job = Job {
        ids: ids.all(),
        counts: &corpus_counts,
        keep: &keep,
        cbow: settings.arch == Arch::Cbow,
        window: settings.window,
        fixed_window: settings.fixed_window,
        negatives: sampler.as_ref().map(|sampler| Negatives {
            sampler,
            count: settings.negative,
            reuse: cpu::REUSE,
            together: 1,
        }),
        paths: paths.as_ref(),
        thinned_levels: 0,
        pieces: pieces.map(|pieces| &pieces.lists),
        tags: &[],
        frozen: &frozen,
        frozen_output: false,
    };
    let outputs = settings.loss.samples().then_some(0..words.len());
    let nodes = settings.loss.has_tree().then(|| job.first_node()..job.output_rows());

    let mut progress = Progress::default();
    if trainer.checkpoint.is_some() || resumed.is_some() {
        progress.corpus =
            Fingerprint::of(call.report.corpus_words, &words, &counts, &job.ids[..ids.trained], &frozen);
    }
    let rows = words.len() + pieces.map_or(0, |pieces| pieces.buckets.len());
    let mut weights = pool.install(|| start::random(&job, rows, settings.dim, settings.seed))?;
    if let Some(resumed) = resumed {
        resumed.check_corpus(&progress.corpus)?;
        start::take_over(&mut weights, &resumed.model, &words, &job, pieces);
        progress = resumed.progress;
    } else if let Some(model) = init {
        start::take_over(&mut weights, model, &words, &job, pieces);
    }

    let draft = Draft { words: &words, counts: &counts, about, outputs, nodes, pieces, frozen: held_still };
    let holdout = trainer.holdout.as_ref().map(|_| Spans(ids.trained..job.ids.len()));
    let work = Work { job, spans: Spans(0..ids.trained), holdout, draft: &draft };
    let weights = call.run(&work, &mut gpu, weights, progress)?;
    let report = call.into_report();
    let embeddings = pool.install(|| draft.finish(weights))?;
    Ok(Trained { embeddings, report })
}
