//! The forward pass.

use super::kernels::{Kernels, Matrix, Sums, reserve};
use crate::device::Gpu;
use crate::device::cuda::Buffer;
use crate::error::Result;
use crate::nn::batch::{Batch, Ids};
use crate::nn::embedding::Lookup;
use crate::nn::layer::Pass;
use crate::nn::parameter::Weights;
use crate::nn::stage::Stage;

/// A network's weights on a GPU.
pub(crate) struct Predictor {
    pub(super) kernels: Kernels,
    pub(super) lookup: Lookup,
    pub(super) stages: Vec<Stage>,
    /// The table, then each dense layer's weight and bias.
    pub(super) parameters: Vec<Buffer<f32>>,
    /// Each stage's input, then the logits, then the probabilities. Each has its width.
    pub(super) values: Vec<(Buffer<f32>, usize)>,
}

impl Predictor {
    /// `network` is a table, whose rows `lookup` makes one, and then `stages`, of which none is a normalisation.
    pub fn new(gpu: &Gpu, network: &dyn Weights, lookup: Lookup, stages: Vec<Stage>) -> Result<Self> {
        let (kernels, parameters) = (Kernels::new(gpu)?, network.parameters());
        let mut widths = vec![parameters[0].width()];
        for stage in stages.iter().map(Some).chain([None]) {
            match stage {
                Some(&Stage::Dense(_, outputs)) => widths.push(outputs),
                _ => widths.push(widths[widths.len() - 1]),
            }
        }
        let copies =
            parameters.iter().map(|parameter| Buffer::from_slice(&kernels.stream, parameter.values()));
        let values = widths.into_iter().map(|width| Ok((Buffer::zeros(&kernels.stream, 0)?, width)));
        Ok(Self {
            parameters: copies.collect::<Result<_>>()?,
            values: values.collect::<Result<_>>()?,
            lookup,
            stages,
            kernels,
        })
    }

    /// A row of probabilities for each text. There must be at least one text.
    pub fn probabilities(&mut self, texts: &Ids) -> Result<Batch> {
        self.forward(texts, &mut Pass::inference())?;
        let [(logits, width), (probabilities, _)] =
            self.values.last_chunk().expect("both always have a place");
        self.kernels.softmax(Matrix::new(logits, texts.sequences(), *width), None, probabilities)?;
        let mut batch = Batch::zeros(texts.sequences(), *width);
        probabilities.read(&self.kernels.stream, batch.values_mut())?;
        Ok(batch)
    }

    /// Queues the work up to the logits. It draws from `pass` and saves in it as the CPU's dropout does.
    pub(super) fn forward(&mut self, texts: &Ids, pass: &mut Pass) -> Result<()> {
        let rows = texts.sequences();
        for (buffer, width) in &mut self.values {
            reserve(buffer, &self.kernels.stream, rows * *width)?;
        }
        let mut means = Sums { starts: vec![0], picks: texts.all().to_vec(), shares: Vec::new() };
        for text in texts.iter() {
            means.shares.extend(text.iter().map(|_| self.lookup.share(text)));
            means.starts.push(means.shares.len() as u32);
        }
        self.kernels.gather(&self.parameters[0], self.values[0].1, &means, &self.values[0].0)?;

        let mut next = 1;
        for (at, &stage) in self.stages.iter().enumerate() {
            let ((input, width), (output, _)) = (&self.values[at], &self.values[at + 1]);
            match stage {
                Stage::Dense(inputs, outputs) => {
                    let weight = Matrix::new(&self.parameters[next], outputs, inputs).transposed();
                    let bias = Some(&self.parameters[next + 1]);
                    self.kernels.product(Matrix::new(input, rows, inputs), weight, bias, output)?;
                    next += 2;
                }
                Stage::Activation(activation) => {
                    self.kernels.activate(activation, input, None, rows * width, output)?
                }
                Stage::Dropout(dropout) => {
                    let seed = dropout.draw(pass);
                    pass.save(seed);
                    self.kernels.drop(dropout, seed, input, rows * width, output)?;
                }
                Stage::LayerNorm(_) | Stage::BatchNorm(_) => unreachable!("a normalisation has no kernel"),
            }
        }
        Ok(())
    }
}
