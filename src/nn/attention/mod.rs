//! Multi-head attention: the projections, and the work on each head of each sequence.

mod channels;
mod head;
mod pattern;
mod tokens;

use self::head::{Gradients, Head};
pub use self::pattern::Pattern;
use self::tokens::OFFSETS;
use super::batch::Batch;
use super::compose::sum;
use super::dense::Dense;
use super::lanes;
use super::layer::{Layer, Pass};
use super::parameter::{Parameter, Role, weights};
use super::product::Operand;
use super::random::Random;
use crate::threads;

/// Multi-head attention within each sequence. It keeps the width of its input.
#[derive(Clone, Debug)]
pub struct Attention {
    heads: usize,
    pattern: Pattern,
    /// For pooling: the one query, which takes the place of the input's rows.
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
    /// For each sequence and head, what its forward pass returned.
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
    /// Offsets past 16 share a bias. At the start, every head prefers nearby rows, each to a different degree.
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
            per_head: self
                .per_head
                .as_ref()
                .map_or(&[], |rows| &rows.values()[head * rows.width()..][..rows.width()]),
        }
    }

    /// Each head's number and first column. A sequence with no keys gets none.
    fn heads_for(&self, keys: &[f32]) -> impl Iterator<Item = (usize, usize)> + use<> {
        let columns = self.output.weight.width() / self.heads;
        (0..if keys.is_empty() { 0 } else { self.heads }).map(move |head| (head, head * columns))
    }
}

weights!(Attention: learned_query, query, key_value, output, per_head);

impl Layer for Attention {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let query_input = match &self.learned_query {
            Some(query) => Batch::new(query.values().repeat(input.sequences()), query.width()),
            None => input.clone(),
        };
        let (queries, keys_and_values) =
            (self.query.forward(query_input, pass), self.key_value.forward(input, pass));
        let (mut mixed, keep) = (queries.zeros_like(queries.width()), pass.is_training());
        let forward_sequence = |(sequence, mixed): (usize, &mut [f32])| {
            let heads = self.heads_for(keys_and_values.sequence(sequence)).map(|(number, first)| {
                let (head, mixed) =
                    (self.head(&queries, &keys_and_values, sequence, number), &mut mixed[first..]);
                match self.pattern {
                    Pattern::CrossCovariance => channels::forward(head, mixed),
                    pattern => tokens::forward(head, pattern, mixed),
                }
            });
            heads.filter(|_| keep).collect()
        };
        let heads = threads::map(mixed.sequences_mut().into_iter().enumerate(), forward_sequence);
        pass.save(Saved { queries, keys_and_values, heads });
        self.output.forward(mixed, pass)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let grad_mixed = self.output.backward(gradient, pass);
        let Saved { queries, keys_and_values, heads } = pass.restore();
        let (width, per_head_width) = (queries.width(), self.per_head.as_ref().map_or(0, Parameter::width));
        let (mut grad_queries, mut grad_both) =
            (queries.zeros_like(width), keys_and_values.zeros_like(2 * width));
        let backward_sequence = |(sequence, (grad_queries, grad_both)): (usize, (&mut [f32], &mut [f32]))| {
            let mut grad_per_head = vec![0.0; self.heads * per_head_width];
            for (number, first) in self.heads_for(grad_both) {
                let head = self.head(&queries, &keys_and_values, sequence, number);
                let grad_mixed =
                    Operand::new(grad_mixed.sequence(sequence), width).columns(first, head.widths[0]);
                let to = Gradients {
                    queries: &mut grad_queries[first..],
                    keys_and_values: &mut grad_both[first..],
                    per_head: &mut grad_per_head[number * per_head_width..][..per_head_width],
                };
                let saved = &heads[sequence][number];
                match self.pattern {
                    Pattern::CrossCovariance => channels::backward(head, saved, grad_mixed, to),
                    _ => tokens::backward(head, saved, grad_mixed, to),
                }
            }
            grad_per_head
        };
        let sequences = grad_queries.sequences_mut().into_iter().zip(grad_both.sequences_mut());
        let grad_per_head: Vec<Vec<f32>> = threads::map(sequences.enumerate(), backward_sequence);
        if let Some(per_head) = &mut self.per_head {
            grad_per_head.iter().for_each(|part| lanes::add(per_head.gradient_mut(), part));
        }

        let grad_input = self.key_value.backward(grad_both, pass);
        let grad_query_input = self.query.backward(grad_queries, pass);
        match &mut self.learned_query {
            Some(query) => {
                query.add_to_bias_gradient(grad_query_input.values());
                grad_input
            }
            None => sum(grad_input, grad_query_input),
        }
    }
}
