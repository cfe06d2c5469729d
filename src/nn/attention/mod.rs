//! Multi-head attention: the projections, and the work on each head of each sequence.

mod channels;
mod head;
mod tokens;

use serde::{Deserialize, Serialize};

use self::head::{Gradients, Head};
use self::tokens::{OFFSETS, Sight};
use super::batch::Batch;
use super::compose::sum;
use super::dense::Dense;
use super::lanes;
use super::layer::{Layer, Pass};
use super::parameter::{Parameter, Role, weights};
use super::product::Operand;
use super::random::Random;
use crate::error::{Error, Result};
use crate::options::parsed_value;
use crate::threads;

/// What attends to what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Pattern {
    /// Each row to every row of its sequence.
    #[default]
    Full,
    /// Each row to itself and those before it.
    Causal,
    /// Each row to so many rows: those with the top scores, and any that tie with the last of them.
    Sparse(usize),
    /// Each column of a head to the others, by their cosines along the sequence, as in XCiT. Its cost grows
    /// with a sequence's length, and not with the square of it.
    CrossCovariance,
}

/// `full`, `causal`, `sparse:N`, `sparse` for the top 8, or `cross-covariance`.
impl std::str::FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "full" => Some(Self::Full),
            "causal" => Some(Self::Causal),
            "sparse" => Some(Self::Sparse(8)),
            "cross-covariance" | "xcit" => Some(Self::CrossCovariance),
            _ => text.strip_prefix("sparse:").and_then(|top| top.parse().ok()).map(Self::Sparse),
        }
        .ok_or_else(|| {
            Error::setting(format!(
                "{text:?} is no kind of attention; use full, causal, sparse:N or cross-covariance"
            ))
        })
    }
}

parsed_value!(Pattern, "NAME", |_| None);

/// Multi-head attention within each sequence. It keeps the width of its input.
#[derive(Clone, Debug)]
pub struct Attention {
    heads: usize,
    pattern: Pattern,
    /// The one row that asks, where the input's rows do not.
    learned_query: Option<Parameter>,
    query: Dense,
    /// Each row's keys, then its values.
    key_value: Dense,
    output: Dense,
    /// A row for each head: the bias of each offset, or the temperature of cross-covariance.
    per_head: Option<Parameter>,
}

struct Saved {
    queries: Batch,
    keys_and_values: Batch,
    /// For each sequence, what each head keeps.
    heads: Vec<Vec<Vec<f32>>>,
}

impl Attention {
    /// Self-attention over rows of `width` values.
    ///
    /// # Panics
    /// Unless `heads` divides `width`, or if the pattern is sparse with 0 rows.
    pub fn new(width: usize, heads: usize, pattern: Pattern, random: &mut Random) -> Self {
        assert!(heads > 0 && width.is_multiple_of(heads), "{heads} heads cannot share {width} values");
        assert_ne!(pattern, Pattern::Sparse(0), "a row must attend to something");
        let [query, key_value, output] = [1, 2, 1].map(|times| Dense::new(width, times * width, random));
        let temperatures = || Parameter::new("temperature", Role::Bias, vec![1.0; heads], 1);
        let per_head = (pattern == Pattern::CrossCovariance).then(temperatures);
        Self { heads, pattern, learned_query: None, query, key_value, output, per_head }
    }

    /// Cross-attention from a learned query to each sequence, which pools it into one row.
    pub fn pooling(width: usize, heads: usize, random: &mut Random) -> Self {
        let query = Parameter::new("query", Role::Bias, random.uniform(width, 1.0), width);
        Self { learned_query: Some(query), ..Self::new(width, heads, Pattern::Full, random) }
    }

    /// Adds a learned bias to each score, by the head and by how far the key lies before or after the query.
    /// Offsets past 16 share a bias. At the start, each head prefers near rows to another degree.
    ///
    /// # Panics
    /// Under cross-covariance, which has no scores between rows.
    #[must_use]
    pub fn relative_positions(self) -> Self {
        assert_ne!(self.pattern, Pattern::CrossCovariance, "cross-covariance has no scores between rows");
        let bias = |place: usize| {
            let slope = 16f32.powf(-((place / OFFSETS) as f32) / self.heads as f32);
            -slope * (place % OFFSETS).abs_diff(OFFSETS / 2) as f32
        };
        let biases = (0..self.heads * OFFSETS).map(bias).collect();
        Self { per_head: Some(Parameter::new("offsets", Role::Bias, biases, OFFSETS)), ..self }
    }

    fn head<'a>(
        &'a self,
        queries: &'a Batch,
        keys_and_values: &'a Batch,
        sequence: usize,
        head: usize,
    ) -> Head<'a> {
        let (width, columns) = (queries.width(), queries.width() / self.heads);
        let (queries, both) = (queries.sequence(sequence), keys_and_values.sequence(sequence));
        let part = |rows, stride, first| Operand::new(rows, stride).columns(first + head * columns, columns);
        Head {
            queries: part(queries, width, 0),
            keys: part(both, 2 * width, 0),
            values: part(both, 2 * width, width),
            lengths: [queries.len() / width, both.len() / (2 * width)],
            widths: [columns, width],
            own: self
                .per_head
                .as_ref()
                .map_or(&[], |rows| &rows.values()[head * rows.width()..][..rows.width()]),
        }
    }

    /// The heads that have work in a sequence with these keys, each with its first column.
    fn heads_for(&self, keys: &[f32]) -> impl Iterator<Item = (usize, usize)> + use<> {
        let columns = self.output.weight.width() / self.heads;
        (0..if keys.is_empty() { 0 } else { self.heads }).map(move |head| (head, head * columns))
    }
}

weights!(Attention: learned_query, query, key_value, output, per_head);

impl Layer for Attention {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let asking = match &self.learned_query {
            Some(query) => Batch::new(query.values().repeat(input.sequences()), query.width()),
            None => input.clone(),
        };
        let (queries, keys_and_values) =
            (self.query.forward(asking, pass), self.key_value.forward(input, pass));
        let (mut mixed, keep) = (queries.zeros_like(queries.width()), pass.is_training());
        let mix = |(sequence, mixed): (usize, &mut [f32])| {
            let heads = self.heads_for(keys_and_values.sequence(sequence)).map(|(number, first)| {
                let (head, mixed) =
                    (self.head(&queries, &keys_and_values, sequence, number), &mut mixed[first..]);
                match self.pattern {
                    Pattern::Full => tokens::forward(head, Sight::All, mixed),
                    Pattern::Causal => tokens::forward(head, Sight::Earlier, mixed),
                    Pattern::Sparse(top) => tokens::forward(head, Sight::Top(top), mixed),
                    Pattern::CrossCovariance => channels::forward(head, mixed),
                }
            });
            heads.filter(|_| keep).collect()
        };
        let heads = threads::map(mixed.sequences_mut().into_iter().enumerate(), mix);
        pass.save(Saved { queries, keys_and_values, heads });
        self.output.forward(mixed, pass)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let by_mixed = self.output.backward(gradient, pass);
        let Saved { queries, keys_and_values, heads } = pass.restore();
        let (width, own_width) = (queries.width(), self.per_head.as_ref().map_or(0, Parameter::width));
        let (mut by_queries, mut by_both) =
            (queries.zeros_like(width), keys_and_values.zeros_like(2 * width));
        let unmix = |(sequence, (by_queries, by_both)): (usize, (&mut [f32], &mut [f32]))| {
            let mut by_own = vec![0.0; self.heads * own_width];
            for (number, first) in self.heads_for(by_both) {
                let head = self.head(&queries, &keys_and_values, sequence, number);
                let by_mixed =
                    Operand::new(by_mixed.sequence(sequence), width).columns(first, head.widths[0]);
                let to = Gradients {
                    queries: &mut by_queries[first..],
                    keys_and_values: &mut by_both[first..],
                    own: &mut by_own[number * own_width..][..own_width],
                };
                match self.pattern {
                    Pattern::CrossCovariance => {
                        channels::backward(head, &heads[sequence][number], by_mixed, to)
                    }
                    _ => tokens::backward(head, &heads[sequence][number], by_mixed, to),
                }
            }
            by_own
        };
        let sequences = by_queries.sequences_mut().into_iter().zip(by_both.sequences_mut());
        let by_own: Vec<Vec<f32>> = threads::map(sequences.enumerate(), unmix);
        if let Some(per_head) = &mut self.per_head {
            by_own.iter().for_each(|part| lanes::add(per_head.gradient_mut(), part));
        }

        let by_input = self.key_value.backward(by_both, pass);
        let by_asking = self.query.backward(by_queries, pass);
        match &mut self.learned_query {
            Some(query) => {
                query.add_to_bias_gradient(by_asking.values());
                by_input
            }
            None => sum(by_input, by_asking),
        }
    }
}
