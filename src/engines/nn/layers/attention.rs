//! Multi-head attention.

use super::compose::sum;
use super::dense::Dense;
use super::pattern::Pattern;
use crate::base::random::Random;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::ops::{Heads, OFFSETS};
use crate::engines::nn::parameter::{Parameter, Role, weights};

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
}

weights!(Attention: learned_query, query, key_value, output, per_head);

impl Layer for Attention {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let ops = input.ops();
        let query_input = match &self.learned_query {
            Some(query) => ops.repeat(query, input.sequences()),
            None => input.clone(),
        };
        let queries = self.query.forward(query_input, pass);
        let keys_and_values = self.key_value.forward(input, pass);
        let heads = Heads { count: self.heads, pattern: self.pattern, queries, keys_and_values };
        let (mixed, kept) = ops.attend(&heads, self.per_head.as_ref(), pass.is_training());
        pass.save((heads, kept));
        self.output.forward(mixed, pass)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let ops = gradient.ops();
        let grad_mixed = self.output.backward(gradient, pass);
        let (heads, kept) = pass.restore();
        let [grad_queries, grad_both] =
            ops.attend_backward(&grad_mixed, &heads, self.per_head.as_mut(), kept);
        let grad_input = self.key_value.backward(grad_both, pass);
        let grad_query_input = self.query.backward(grad_queries, pass);
        match &mut self.learned_query {
            Some(query) => {
                ops.add_rows(&grad_query_input, query);
                grad_input
            }
            None => sum(grad_input, grad_query_input),
        }
    }
}
