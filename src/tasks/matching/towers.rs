//! From texts to vectors.
//!
//! The towers start as a working matcher: each trigram's row is random and as long as the trigram is rare, and the
//! dense layers pass their input on. So the first cosine is about that of TF-IDF over trigrams, and training only has
//! to improve on it. That is what lets a few hundred pairs suffice, and words that are not in the training pairs match.
//!
//! A file stores the parameters in the order in which they are made here, so that order is part of its format.

use super::data::tokenized::Tokenized;
use super::input::TowerInput;
use super::shape::{START_SIZE, Side, Tower, TowerShape};
use super::vectors::FrozenVectors;
use crate::base::device::Queue;
use crate::base::error::Result;
use crate::base::memory::{check_memory, zeros};
use crate::base::threads;
use crate::engines::algebra::lanes;
use crate::engines::nn::layers::compose::{join, split};
use crate::engines::nn::layers::cosine;
use crate::engines::nn::placement::move_to;
use crate::engines::nn::{
    Activation, Batch, Concat, Convolution, Dense, Embedding, Ids, Layer, LayerNorm, Lookup, MaxPool,
    MeanPool, Pass, Random, Sequential, Weights, weights,
};

/// The size at which pooled values start: where tanh is nearly straight.
const GAIN: f32 = 0.5;

/// Factors on the learning rate. At the full rate, the dense layers would forget their near-identity start faster than they learn.
const FAST: f32 = 3.0;
const SLOW: f32 = 0.1;

/// Texts are encoded in groups of about this many words, which stay in the cache.
const GROUP: usize = 2048;

/// A GPU takes groups that are this many times as large.
const GPU_GROUPS: usize = 16;

pub(crate) struct Towers {
    pub shape: TowerShape,
    pub vectors: Option<FrozenVectors>,
    /// The queries' network and then the documents', or one network for both.
    pub networks: Vec<TowerNetwork>,
}

pub(crate) struct TowerNetwork {
    pub trigrams: Embedding,
    layers: Sequential,
}

weights!(Towers: networks);
weights!(TowerNetwork: trigrams, layers);

impl Towers {
    /// Towers with a row for each of the trigrams' `rarities`. Separate towers start with the same weights.
    pub fn new(shape: TowerShape, vectors: Option<FrozenVectors>, rarities: &[f32], seed: u64) -> Self {
        let vector_dim = vectors.as_ref().map_or(0, FrozenVectors::dim);
        let network = |_| TowerNetwork::new(&shape, vector_dim, rarities, &mut Random::new(seed));
        Self { networks: (0..shape.towers()).map(network).collect(), shape, vectors }
    }

    /// The queue of the GPU that the towers are on, if they are on one.
    pub fn queue(&self) -> Option<&Queue> {
        Some(self.networks[0].trigrams.table.array()?.queue())
    }

    /// Fails if the towers' GPU has failed. Encoded vectors are valid only after this check.
    pub fn check(&self) -> Result<()> {
        self.queue().map_or(Ok(()), Queue::check)
    }

    /// Brings the word vectors, which are not learned, to the device that the weights are on.
    pub fn place_vectors(&mut self) -> Result<()> {
        let queue = self.queue().cloned();
        self.vectors.iter_mut().try_for_each(|vectors| move_to(&mut vectors.rows, queue.as_ref()))
    }

    /// A copy on the GPU of `queue`, or with none on the CPU.
    pub fn copy_to(&self, queue: Option<&Queue>) -> Result<Self> {
        let mut copy = Self::new(self.shape.clone(), self.vectors.clone(), &[], 0);
        copy.parameters_mut().into_iter().zip(self.parameters()).for_each(|(to, from)| to.clone_from(from));
        move_to(&mut copy, queue).and_then(|()| copy.place_vectors()).map(|()| copy)
    }

    pub fn input(&self, texts: &Tokenized) -> TowerInput {
        TowerInput::new(texts, &self.shape, self.vectors.as_ref().map(|vectors| &vectors.words))
    }

    /// A row for each of these `texts` of `input`. Training leaves out a share of their trigrams, `dropout`.
    pub fn forward(
        &self,
        side: Side,
        input: &TowerInput,
        texts: &[u32],
        dropout: f32,
        pass: &mut Pass,
    ) -> Batch {
        let texts = texts.iter().map(|&text| input.texts.sequence(text as usize));
        // The words whose rows are summed: a whole text, or each alone.
        let groups: Vec<&[u32]> = match self.shape.tower {
            Tower::Bag => texts.clone().collect(),
            Tower::Conv => texts.clone().flat_map(|words| words.chunks(1)).collect(),
        };
        let network = &self.networks[self.place(side)];
        let mut rows = network.trigrams.forward(&gather(&groups, &input.trigrams, dropout, pass), pass);
        if let Some(vectors) = &self.vectors {
            let still = &mut Pass::inference();
            rows = join(&[rows, vectors.rows.forward(&gather(&groups, &input.vectors, 0.0, still), still)]);
        }
        if self.shape.tower == Tower::Conv {
            rows = rows.with_lengths(texts.map(<[u32]>::len));
        }
        network.layers.forward(rows, pass)
    }

    pub fn backward(&mut self, side: Side, gradient: Batch, pass: &mut Pass) {
        let place = self.place(side);
        let network = &mut self.networks[place];
        let mut gradient = network.layers.backward(gradient, pass);
        if self.vectors.is_some() {
            gradient = split(&gradient, &[self.shape.units]).remove(0);
        }
        network.trigrams.backward(gradient, pass);
    }

    /// Fails unless there is memory for the inputs and vectors of these texts, and for the words of the longest.
    pub fn check_memory(&self, sides: &[&Tokenized]) -> Result<()> {
        let count: usize = sides.iter().map(|side| side.texts.sequences()).sum();
        let longest = sides.iter().flat_map(|side| side.texts.iter()).map(<[u32]>::len).max().unwrap_or(0);
        let words = self.shape.word_values(longest, self.vectors.as_ref().map_or(0, FrozenVectors::dim));
        // A word has about as many trigrams as letters, and a growing list may take twice its length.
        let letters = sides.iter().flat_map(|side| &side.words.all).map(|word| word.len() + 4);
        let ids = letters.chain(sides.iter().map(|side| side.texts.all().len())).sum::<usize>() + 2 * count;
        let values = count as u128 * self.shape.dim as u128 + 2 * (words + ids) as u128;
        check_memory(&format!("encoding {count} texts"), 4 * values)
    }

    /// Every text's vector, at length 1.
    pub fn encode(&self, side: Side, input: &TowerInput) -> Result<Vec<f32>> {
        let texts = Vec::from_iter(0..input.texts.sequences() as u32);
        let dim = self.shape.dim;
        let group = (GROUP * texts.len() / input.texts.all().len().max(1)).clamp(1, 256);
        let group = if self.queue().is_some() { GPU_GROUPS * group } else { group };
        let mut vectors = zeros(&format!("encoding {} texts", texts.len()), texts.len(), dim)?;
        threads::try_map(vectors.chunks_mut(group * dim).zip(texts.chunks(group)), |(vectors, texts)| {
            let _turn = self.queue().map(Queue::take_turn);
            let rows = cosine::normalized(self.forward(side, input, texts, 0.0, &mut Pass::inference()));
            vectors.copy_from_slice(rows.fetched().values());
            Ok(())
        })?;
        Ok(vectors)
    }

    fn place(&self, side: Side) -> usize {
        usize::from(side == Side::Document && !self.shape.shared)
    }
}

/// For each group of words, the features of them all.
fn gather(groups: &[&[u32]], features: &Ids, dropout: f32, pass: &mut Pass) -> Ids {
    let mut ids = Ids::default();
    let mut random = pass.random().filter(|_| dropout > 0.0);
    for words in groups {
        let all = words.iter().flat_map(|&word| features.sequence(word as usize)).copied();
        ids.push(all.filter(|_| random.as_mut().is_none_or(|random| random.fraction() >= dropout)));
    }
    ids
}

impl TowerNetwork {
    fn new(shape: &TowerShape, vector_dim: usize, rarities: &[f32], random: &mut Random) -> Self {
        let mut table = random.uniform(rarities.len() * shape.units, START_SIZE);
        table
            .chunks_exact_mut(shape.units)
            .zip(rarities)
            .for_each(|(row, &rarity)| lanes::scale(row, rarity));

        let inputs = shape.units + vector_dim;
        let widths = shape.widths(vector_dim);
        let mut layers = match shape.tower {
            Tower::Bag => Sequential::new().then(norm(inputs)),
            // A maximum forgets most of a long text's words, so their mean bypasses the convolution.
            Tower::Conv => {
                let filters = Sequential::new().then(centred_filters(shape, inputs, random)).then(MaxPool);
                let mean = Sequential::new().then(MeanPool).then(norm(inputs));
                Sequential::new().then(Concat::new(mean).and(filters.then(norm(shape.filters))))
            }
        };
        for layer in widths.windows(2) {
            layers = layers.then(Activation::Tanh).then(near_identity_dense(layer[0], layer[1], random));
        }
        Self { trigrams: Embedding::new(table, shape.units, Lookup::Sum).rate(FAST), layers }
    }
}

/// Layer normalisation. A sum or a maximum grows with the text, and documents are many times longer than queries.
fn norm(width: usize) -> LayerNorm {
    let mut layer = LayerNorm::new(width);
    lanes::scale(layer.parameters_mut()[0].values_mut(), GAIN);
    layer
}

/// Filters that start by seeing their centre word alone.
fn centred_filters(shape: &TowerShape, inputs: usize, random: &mut Random) -> Convolution {
    let mut layer = Convolution::new(inputs, shape.filters, shape.window, random);
    layer.parameters_mut()[0].rate = FAST;
    for (place, weights) in layer.parameters_mut()[0].values_mut().chunks_exact_mut(inputs).enumerate() {
        lanes::scale(weights, if place % shape.window == (shape.window - 1) / 2 { 4.0 } else { 0.0 });
    }
    layer
}

/// A layer that starts near the identity. Inputs beyond its outputs wrap round, which keeps cosines as well as a
/// random projection does.
fn near_identity_dense(inputs: usize, outputs: usize, random: &mut Random) -> Dense {
    let mut layer = Dense::new(inputs, outputs, random);
    let weights = layer.parameters_mut().swap_remove(0);
    weights.rate = SLOW;
    lanes::scale(weights.values_mut(), 0.1);
    (0..inputs).for_each(|input| weights.values_mut()[input % outputs * inputs + input] += 1.0);
    layer
}
