//! Layers made of layers: in sequence, side by side, or with a residual connection.

use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::parameter::weights;

/// Layers that run one after another. With none, it passes its input on.
#[derive(Default)]
pub struct Sequential(Vec<Box<dyn Layer>>);

impl Sequential {
    /// No layers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a layer at the end.
    #[must_use]
    pub fn then(mut self, layer: impl Layer + 'static) -> Self {
        self.0.push(Box::new(layer));
        self
    }
}

weights!(Sequential: 0);

impl Layer for Sequential {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        self.0.iter().fold(input, |batch, layer| layer.forward(batch, pass))
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        self.0.iter_mut().rev().fold(gradient, |batch, layer| layer.backward(batch, pass))
    }
}

/// Layers that take the same input, and whose output rows are joined end to end.
pub struct Concat(Vec<Box<dyn Layer>>);

impl Concat {
    /// Starts with one branch.
    pub fn new(first: impl Layer + 'static) -> Self {
        Self(vec![Box::new(first)])
    }

    /// Adds a branch, which must give as many rows as the others.
    #[must_use]
    pub fn and(mut self, layer: impl Layer + 'static) -> Self {
        self.0.push(Box::new(layer));
        self
    }
}

weights!(Concat: 0);

impl Layer for Concat {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let parts: Vec<_> = self.0.iter().map(|layer| layer.forward(input.clone(), pass)).collect();
        pass.save(parts.iter().map(Batch::width).collect::<Vec<_>>());
        join(&parts)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let parts = split(&gradient, &pass.restore::<Vec<usize>>());
        let gradients = self.0.iter_mut().zip(parts).rev().map(|(layer, part)| layer.backward(part, pass));
        gradients.reduce(sum).expect("there is at least one branch")
    }
}

/// A layer whose output is added to its input.
pub struct Residual(Box<dyn Layer>);

impl Residual {
    /// Wraps `layer`, which must keep the shape of its input.
    pub fn new(layer: impl Layer + 'static) -> Self {
        Self(Box::new(layer))
    }
}

weights!(Residual: 0);

impl Layer for Residual {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        sum(self.0.forward(input.clone(), pass), input)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        sum(self.0.backward(gradient.clone(), pass), gradient)
    }
}

pub(crate) fn sum(a: Batch, b: Batch) -> Batch {
    assert_eq!([a.rows(), a.width()], [b.rows(), b.width()], "batches of two shapes cannot be added");
    a.ops().add(a, &b)
}

/// Concatenates `parts` column-wise.
pub(crate) fn join(parts: &[Batch]) -> Batch {
    assert!(parts.iter().all(|part| part.rows() == parts[0].rows()), "branches must give as many rows");
    parts[0].ops().join(parts)
}

/// Undoes [`join`].
pub(crate) fn split(whole: &Batch, widths: &[usize]) -> Vec<Batch> {
    let ops = whole.ops();
    let mut end = 0;
    let part = |&width: &usize| {
        end += width;
        ops.columns(whole, end - width, width)
    };
    widths.iter().map(part).collect()
}
