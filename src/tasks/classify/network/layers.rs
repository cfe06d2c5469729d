//! A classifier's layers, from ids to logits.
//!
//! A file stores the parameters in the order in which they are made here, so that order is part of its format.

use std::iter::{once, repeat_n};
use std::ops::Range;

use super::architecture::{Encoder, NetworkShape, Norm, OVERLAP, Pooling, Position};
use super::lexicon::{Lexicon, START};
use crate::base::device::Queue;
use crate::engines::nn::{
    Attention, Batch, BatchNorm, Concat, Convolution, Dense, Dropout, Embedding, Ids, Layer, LayerNorm, Lstm,
    MaxPool, MeanPool, Pass, Pattern, Positions, Random, Residual, Sequential, weights,
};

/// How many texts one thread predicts at a time.
pub(crate) const GROUP: usize = 96;

/// How many texts go to a GPU at once.
pub(crate) const GPU_GROUP: usize = 1024;

/// The most scores of attention that a GPU holds at once in inference, unless one text has more.
const GPU_SCORES: usize = 1 << 26;

/// The share that is dropped from the output of each part of an attention block.
const BLOCK_DROPOUT: f32 = 0.1;

pub(crate) struct TextNetwork {
    pub embedding: Embedding,
    /// The layers from the rows of a text, or of a piece of one, to its vector.
    encoder: Sequential,
    piece_words: Option<usize>,
    /// The layers from the vectors of a long text's pieces to its vector.
    across_pieces: Sequential,
    /// The layers from a text's vector to its logits.
    head: Sequential,
    /// Under an encoder that takes a row for each word: the ids of the n-grams, each of which joins the word before it.
    ngram_ids: Option<Range<usize>>,
    has_row_per_word: bool,
    /// How many heads give a score to each pair of a text's words.
    scoring_heads: usize,
}

weights!(TextNetwork: embedding, encoder, head);

impl TextNetwork {
    pub fn new(
        shape: &NetworkShape,
        lexicon: &Lexicon,
        table: Vec<f32>,
        labels: usize,
        random: &mut Random,
    ) -> Self {
        let start = || Sequential::new().then(Dropout::new(shape.vector_dropout));
        let encoder = match shape.encoder {
            Encoder::Mean => Sequential::new(),
            Encoder::Cnn => convolutions(shape, start(), random),
            Encoder::Lstm if shape.one_way => {
                pooled(shape, start().then(Lstm::new(shape.dim, shape.units, random)), random)
            }
            Encoder::Lstm => {
                pooled(shape, start().then(Lstm::both_ways(shape.dim, shape.units, random)), random)
            }
            Encoder::Attention => pooled(shape, attention(shape, start(), random), random),
        };
        let across_pieces = match shape.pooling {
            Pooling::Max => Sequential::new().then(MaxPool),
            Pooling::Mean | Pooling::Attention => Sequential::new().then(MeanPool),
        };
        let has_row_per_word = shape.encoder != Encoder::Mean;
        let ngram_ids = (has_row_per_word && shape.subwords.is_some()).then(|| lexicon.rows_of_ngrams());
        let has_scores = shape.encoder == Encoder::Attention && shape.attention != Pattern::CrossCovariance;
        Self {
            embedding: Embedding::new(table, shape.dim, shape.lookup()),
            encoder,
            piece_words: shape.piece_words,
            across_pieces,
            head: if shape.is_linear { Sequential::new() } else { head(shape, labels, random) },
            ngram_ids,
            has_row_per_word,
            scoring_heads: if has_scores { shape.heads } else { 0 },
        }
    }

    /// Replaces the table by one for another lexicon.
    pub fn set_table(&mut self, table: Vec<f32>, lexicon: &Lexicon) {
        self.embedding.table.load(table.into());
        self.ngram_ids = self.ngram_ids.take().map(|_| lexicon.rows_of_ngrams());
    }

    /// Whether this id only joins the word before it.
    pub fn joins_word(&self, id: u32) -> bool {
        self.ngram_ids.as_ref().is_some_and(|ids| ids.contains(&(id as usize)))
    }

    /// The ids of each word of a text. The first is the row that starts every text.
    fn words_of<'a>(&self, text: &'a [u32]) -> impl Iterator<Item = &'a [u32]> {
        text.chunk_by(|_, &next| self.joins_word(next))
    }

    /// The logits of each text, in training.
    pub fn forward(&self, texts: &Ids, pass: &mut Pass) -> Batch {
        let vectors = self.vectors_with(texts, pass, |pieces, pass| self.encode(pieces, pass));
        self.head.forward(vectors, pass)
    }

    /// The vector of each text. `encode_pieces` gives the vectors of the pieces, if any text has several.
    fn vectors_with(
        &self,
        texts: &Ids,
        pass: &mut Pass,
        encode_pieces: impl Fn(&Ids, &mut Pass) -> Batch,
    ) -> Batch {
        let pieces = self.pieces(texts);
        let is_in_pieces = pieces.is_some();
        let vectors = match pieces {
            Some((pieces, counts)) => {
                self.across_pieces.forward(encode_pieces(&pieces, pass).with_lengths(counts), pass)
            }
            None => self.encode(texts, pass),
        };
        pass.save(is_in_pieces);
        vectors
    }

    /// If any text is too long for one piece: the pieces of all texts, and how many each has. A text's pieces are of about
    /// one length, and each starts as a text does.
    fn pieces(&self, texts: &Ids) -> Option<(Ids, Vec<usize>)> {
        let most = self
            .piece_words
            .filter(|&most| texts.iter().any(|text| self.words_of(text).count() > most + 1))?;
        let mut pieces = Ids::default();
        let mut counts = Vec::new();
        for text in texts.iter() {
            let words = Vec::from_iter(self.words_of(text).skip(1));
            let span = words.len().saturating_sub(OVERLAP);
            let count = span.div_ceil(most - OVERLAP).max(1);
            for piece in 0..count {
                let end = words.len().min((piece + 1) * span / count + OVERLAP);
                pieces.push(once(START).chain(words[piece * span / count..end].concat()));
            }
            counts.push(count);
        }
        Some((pieces, counts))
    }

    fn encode(&self, texts: &Ids, pass: &mut Pass) -> Batch {
        if self.ngram_ids.is_none() {
            return self.encoder.forward(self.embedding.forward(texts, pass), pass);
        }
        let words_of = |text| self.words_of(text);
        let words: Ids = texts.iter().flat_map(words_of).map(|word| word.iter().copied()).collect();
        let rows = self
            .embedding
            .forward(&words, pass)
            .with_lengths(texts.iter().map(|text| words_of(text).count()));
        self.encoder.forward(rows, pass)
    }

    pub fn backward(&mut self, gradient: Batch, pass: &mut Pass) {
        let mut gradient = self.head.backward(gradient, pass);
        let is_in_pieces: bool = pass.restore();
        if is_in_pieces {
            let of_pieces = self.across_pieces.backward(gradient, pass);
            let pieces = of_pieces.rows();
            gradient = of_pieces.with_lengths(repeat_n(1, pieces));
        }
        self.embedding.backward(self.encoder.backward(gradient, pass), pass);
    }

    /// The queue of the GPU that it is on, if it is on one.
    pub fn queue(&self) -> Option<&Queue> {
        Some(self.embedding.table.array()?.queue())
    }

    /// The logits of each text. If a GPU fails, only its queue reports the failure.
    pub fn logits(&self, texts: &Ids) -> Batch {
        self.infer(texts, |logits| logits)
    }

    /// What `finish` makes of each text's logits, on the network's device.
    pub fn infer(&self, texts: &Ids, finish: impl Fn(Batch) -> Batch) -> Batch {
        self.infer_vectors(texts, |vectors| finish(self.head.forward(vectors, &mut Pass::inference())))
    }

    /// What `finish` makes of each text's vector, on the network's device.
    pub fn infer_vectors(&self, texts: &Ids, finish: impl Fn(Batch) -> Batch) -> Batch {
        let _turn = self.queue().map(Queue::take_turn);
        let encode_pieces = |pieces: &Ids, _: &mut Pass| {
            self.in_groups(pieces, |group| self.encode(group, &mut Pass::inference())).sent(self.queue())
        };
        self.in_groups(texts, |group| finish(self.vectors_with(group, &mut Pass::inference(), encode_pieces)))
    }

    /// The row that `compute` gives each text. The texts pass in groups that are small enough to stay in the cache, or to
    /// fit a GPU.
    fn in_groups(&self, texts: &Ids, compute: impl Fn(&Ids) -> Batch) -> Batch {
        let (most_ids, heads) =
            if self.queue().is_some() { (1 << 15, self.scoring_heads) } else { (1024, 0) };
        let most_ids = if self.has_row_per_word { most_ids } else { usize::MAX };
        let words = |text: &[u32]| text.iter().filter(|&&id| !self.joins_word(id)).count();
        let mut values = Vec::new();
        let mut width = 1;
        let mut rest = texts.iter();
        while rest.len() > 0 {
            let sizes = rest.clone().map(|text| (text.len(), if heads > 0 { words(text) } else { 0 }));
            let count = next_group(sizes, most_ids, heads);
            let group: Ids = rest.by_ref().take(count).map(|text| text.iter().copied()).collect();
            let output = compute(&group).fetched();
            values.extend_from_slice(output.values());
            width = output.width();
        }
        Batch::new(values, width)
    }
}

/// How many of the next texts pass together, from the ids and the words of each. It is at least one. On a GPU, each of
/// the `heads` keeps a score for every word of the group with every word of its longest text.
fn next_group(sizes: impl Iterator<Item = (usize, usize)>, most_ids: usize, heads: usize) -> usize {
    let mut all_ids = 0;
    let mut all_words = 0;
    let mut longest = 0;
    let fits = |&(ids, words): &(usize, usize)| {
        let has_room = all_ids < most_ids;
        (all_ids, all_words, longest) = (all_ids + ids, all_words + words, words.max(longest));
        has_room && heads * all_words * longest <= GPU_SCORES
    };
    sizes.take_while(fits).count().max(1)
}

/// The layers that turn a text's vector into its logits.
fn head(shape: &NetworkShape, labels: usize, random: &mut Random) -> Sequential {
    let layers = Sequential::new();
    let mut width = shape.features();
    let dropout = Dropout::new(shape.dropout);
    let mut layers = match shape.norm {
        Norm::None => layers.then(dropout),
        Norm::Layer => layers.then(LayerNorm::new(width)).then(dropout),
        Norm::Batch => layers.then(BatchNorm::new(width)).then(dropout),
    };
    if shape.hidden > 0 {
        layers = layers.then(Dense::new(width, shape.hidden, random)).then(shape.activation).then(dropout);
        width = shape.hidden;
    }
    layers.then(Dense::new(width, labels, random))
}

fn pooled(shape: &NetworkShape, layers: Sequential, random: &mut Random) -> Sequential {
    match shape.pooling {
        Pooling::Max => layers.then(MaxPool),
        Pooling::Mean => layers.then(MeanPool),
        Pooling::Attention => layers.then(Attention::pooling(shape.features(), shape.heads, random)),
    }
}

fn convolutions(shape: &NetworkShape, layers: Sequential, random: &mut Random) -> Sequential {
    // Every activation is monotonic, so applying it after max-pooling gives the same result from far fewer values.
    let pools_first = shape.pooling == Pooling::Max;
    let mut branch = |window| {
        let filters = Sequential::new().then(Convolution::new(shape.dim, shape.units, window, random));
        if pools_first { filters.then(MaxPool) } else { filters }
    };
    let first = Concat::new(branch(shape.windows[0]));
    let branches = shape.windows[1..].iter().fold(first, |all, &window| all.and(branch(window)));
    let layers = layers.then(branches).then(shape.activation);
    if pools_first { layers } else { pooled(shape, layers, random) }
}

/// Pre-norm transformer blocks.
fn attention(shape: &NetworkShape, mut layers: Sequential, random: &mut Random) -> Sequential {
    let width = shape.units;
    if width != shape.dim {
        layers = layers.then(Dense::new(shape.dim, width, random));
    }
    if shape.positions == Position::Absolute {
        layers = layers.then(Positions::new(width, shape.words_at_once() + 1));
    }
    let normed = || Sequential::new().then(LayerNorm::new(width));
    let around = |part: Sequential| Residual::new(part.then(Dropout::new(BLOCK_DROPOUT)));
    for _ in 0..shape.blocks {
        let mut attention = Attention::new(width, shape.heads, shape.attention, random);
        if shape.positions == Position::Relative {
            attention = attention.relative_positions();
        }
        let widen = Dense::new(width, 2 * width, random);
        let narrow = Dense::new(2 * width, width, random);
        layers = layers
            .then(around(normed().then(attention)))
            .then(around(normed().then(widen).then(shape.activation).then(narrow)));
    }
    layers.then(LayerNorm::new(width))
}

#[test]
fn a_long_text_does_not_multiply_the_scores_of_many_short_ones() {
    let group = |lengths: &[usize], heads| next_group(lengths.iter().map(|&n| (n, n)), 1 << 15, heads);
    let lengths = [&[20; 1000][..], &[8000, 20]].concat();
    assert_eq!([group(&lengths, 4), group(&lengths[1000..], 4), group(&lengths, 0)], [1000, 1, 1002]);
    assert_eq!(group(&[400; 100], 4), 82);
}
