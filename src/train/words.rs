//! A run from start to end.

use std::ops::Deref;
use std::sync::Arc;

use super::call::{Call, thread_pool};
use super::checkpoint::{self, Fingerprint, Progress, Resumed};
use super::draft::Draft;
use super::engine::WarmUp;
use super::events::Report;
use super::pieces::Pieces;
use super::run::{Holdout, Work};
use super::schedule::Spans;
use super::start;
use super::tables::Tables;
use super::tagging::sentences;
use super::text::{self, Read, Text};
use super::trainer::Trainer;
use crate::aggregate::Job;
use crate::error::Result;
use crate::model::{About, Embeddings};
use crate::vocab::Vocabulary;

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

pub(crate) fn train(trainer: &Trainer, text: Text) -> Result<Trained> {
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

    let (name, has_holdout) = (text.name(), text.has_holdout(trainer));
    let Read { vocabulary, ids, phrases, register } = text::read(&mut call, text, tokenizer)?;
    let Vocabulary { words, counts, corpus_counts } = &vocabulary;
    let (trained, held_out) = ids.all().split_at(ids.trained);
    let pieces =
        settings.ngrams().map(|ngrams| pool.install(|| Pieces::new(ngrams, words, init, settings.dim)));
    let pieces = pieces.transpose()?;
    let pieces = pieces.as_ref();
    // The input rows are the words', the buckets', the documents' and the labels', in that order.
    let word_rows = words.len() + pieces.map_or(0, |pieces| pieces.buckets.len());
    let unsegmented = register.as_ref().and_then(|register| register.warning(&name));
    let tagging = register.map(|register| register.finish(trained, word_rows)).transpose()?;
    let tagging = tagging.as_ref();
    let rows = tagging.map_or(word_rows, |tagging| tagging.label_rows.end);
    call.report.documents = tagging.map(|tagging| tagging.ids.len());
    let misgivings =
        init.into_iter().flat_map(|model| start::misgivings(model, words, corpus_counts, &settings));
    for warning in
        unsegmented.into_iter().chain(misgivings).chain(tagging.and_then(|tagging| tagging.warning()))
    {
        call.warn(warning);
    }

    let (tables, held_still) =
        (Tables::new(&settings, counts, corpus_counts), init.filter(|_| settings.freeze));
    let frozen = held_still.map_or_else(Vec::new, |model| start::frozen(model, words, pieces, rows));
    let job = Job {
        pieces: pieces.map(|pieces| &pieces.lists),
        tags: tagging.map_or(&[], |tagging| &tagging.rows),
        frozen: &frozen,
        ..tables.job(ids.all())
    };
    let mut progress = Progress::default();
    if trainer.checkpoint.is_some() || resumed.is_some() {
        progress.corpus = Fingerprint::of(call.report.corpus_words, words, counts, trained, &job);
    }
    resumed.iter().try_for_each(|resumed| resumed.check_corpus(&progress.corpus))?;
    let mut weights = pool.install(|| start::random(&job, rows, settings.dim, settings.seed))?;
    if let Some(model) = resumed.as_ref().map(|resumed| &resumed.model).or(init) {
        start::take_over(&mut weights, model, words, &job, pieces);
    }
    if let Some(tagging) = tagging {
        tagging.start(&mut weights.input, resumed.as_ref().and_then(|resumed| resumed.tags.as_deref()));
    }
    let progress = resumed.map_or(progress, |resumed| resumed.progress);

    let draft = Draft {
        words,
        counts,
        corpus_counts,
        about,
        outputs: settings.loss.samples().then_some(0..words.len()),
        nodes: settings.loss.has_tree().then(|| job.first_node()..job.output_rows()),
        pieces,
        phrases: phrases.map(Arc::new),
        tagging,
        word_vectors: settings.has_word_vectors(),
        frozen: held_still,
    };
    let holdout = has_holdout.then(|| match tagging {
        Some(_) => Holdout::Documents(sentences(held_out).collect()),
        None => Holdout::Text(Spans::Plain(ids.trained..job.ids.len())),
    });
    let plain = Spans::Plain(0..ids.trained);
    let work = Work { job, spans: tagging.map_or(&plain, |tagging| &tagging.spans), holdout, draft: &draft };
    let weights = call.run(&work, &mut gpu, weights, progress)?;
    let embeddings = pool.install(|| draft.finish(weights))?;
    Ok(Trained { embeddings, report: call.into_report() })
}
