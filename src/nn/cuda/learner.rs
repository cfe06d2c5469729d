//! The backward pass and the optimiser.

use super::kernels::{Matrix, PARTS, Sums, Update, reserve, upload};
use super::predictor::Predictor;
use crate::device::Gpu;
use crate::device::cuda::{Address, Buffer};
use crate::error::Result;
use crate::nn::batch::Ids;
use crate::nn::embedding::Embedding;
use crate::nn::layer::Pass;
use crate::nn::optimizer::{Optimizer, OptimizerOptions, Rule, SQUARE_DECAY, State};
use crate::nn::parameter::{Parameter, Weights};
use crate::nn::stage::Stage;

/// A network that learns to classify on a GPU, by the same steps as on the CPU.
pub(crate) struct Learner {
    network: Predictor,
    /// It counts the steps, and computes the moving average from the device's state in `download`.
    optimizer: Optimizer,
    /// One for each parameter.
    states: Vec<ParameterState>,
    frozen_from: usize,
    /// The rows of the table that a step touches.
    touched: Buffer<u32>,
    class_weights: Buffer<f32>,
    losses: Buffer<f32>,
    /// The gradient with respect to a stage's output, and that with respect to its input.
    gradients: [Buffer<f32>; 2],
    squares: Buffer<f32>,
    one: Buffer<f32>,
}

/// The gradient and the optimiser's state of one parameter.
struct ParameterState {
    options: OptimizerOptions,
    width: usize,
    /// It has `rows` rows: all, or for the table those that are touched.
    gradient: Buffer<f32>,
    rows: usize,
    /// Laid out as the CPU's [`State`].
    moments: Buffer<f32>,
    averaged_to: Buffer<u32>,
}

impl Learner {
    /// `network` starts with `table`, and is as [`Predictor::new`] takes it.
    pub fn new(
        gpu: &Gpu,
        table: &Embedding,
        network: &dyn Weights,
        stages: Vec<Stage>,
        class_weights: &[f32],
        options: OptimizerOptions,
    ) -> Result<Self> {
        let (optimizer, predictor) =
            (Optimizer::new(options)?, Predictor::new(gpu, network, table.lookup, stages)?);
        let stream = &predictor.kernels.stream;
        let state = |(place, parameter): (usize, &Parameter)| {
            let (rows, width) = (if place == 0 { 0 } else { parameter.rows() }, parameter.width());
            Ok(ParameterState {
                options: options.for_parameter(parameter),
                width,
                gradient: Buffer::zeros(stream, rows * width)?,
                rows,
                moments: Buffer::zeros(stream, optimizer.state_size() * parameter.values().len())?,
                averaged_to: Buffer::zeros(stream, parameter.rows())?,
            })
        };
        Ok(Self {
            states: network.parameters().into_iter().enumerate().map(state).collect::<Result<_>>()?,
            frozen_from: table.frozen_from,
            touched: Buffer::zeros(stream, 0)?,
            class_weights: Buffer::from_slice(stream, class_weights)?,
            losses: Buffer::zeros(stream, 0)?,
            gradients: [Buffer::zeros(stream, 0)?, Buffer::zeros(stream, 0)?],
            squares: Buffer::zeros(stream, PARTS * predictor.parameters.len())?,
            one: Buffer::from_slice(stream, &[1.0])?,
            optimizer,
            network: predictor,
        })
    }

    /// Takes a step on these texts, of which there is at least one, and returns their mean loss.
    pub fn learn(&mut self, texts: &Ids, labels: &[u32], pass: &mut Pass) -> Result<f64> {
        self.network.forward(texts, pass)?;
        let Predictor { kernels, values, stages, .. } = &mut self.network;
        let widest = values.iter().map(|&(_, width)| width).max().unwrap_or(0);
        for gradient in &mut self.gradients {
            reserve(gradient, &kernels.stream, labels.len() * widest)?;
        }
        reserve(&mut self.losses, &kernels.stream, labels.len())?;
        let (logits, width) = &values[stages.len()];
        let targets = (labels, &self.class_weights, &self.losses);
        kernels.softmax(Matrix::new(logits, labels.len(), *width), Some(targets), &self.gradients[0])?;

        self.backward(labels.len(), pass)?;
        self.backward_to_table(texts)?;
        self.update()?;
        let mut losses = vec![0.0; labels.len()];
        self.losses.read(&self.network.kernels.stream, &mut losses)?;
        Ok(losses.into_iter().map(f64::from).sum::<f64>() / labels.len() as f64)
    }

    fn backward(&mut self, rows: usize, pass: &mut Pass) -> Result<()> {
        let Predictor { kernels, stages, parameters, values, .. } = &self.network;
        let mut next = parameters.len();
        for (at, &stage) in stages.iter().enumerate().rev() {
            let ([gradient, grad_input], (input, width)) = (&self.gradients, &values[at]);
            match stage {
                Stage::Dense(inputs, outputs) => {
                    next -= 2;
                    let (gradient, input) =
                        (Matrix::new(gradient, rows, outputs), Matrix::new(input, rows, inputs));
                    let ones = Matrix { values: &self.one, shape: [1, rows], steps: [0, 0] };
                    let weight = Matrix::new(&parameters[next], outputs, inputs);
                    kernels.product(gradient, weight, None, grad_input)?;
                    kernels.product(gradient.transposed(), input, None, &self.states[next].gradient)?;
                    kernels.product(ones, gradient, None, &self.states[next + 1].gradient)?;
                }
                Stage::Activation(activation) => {
                    let (output, _) = &values[at + 1];
                    kernels.activate(activation, output, Some(gradient), rows * width, grad_input)?;
                }
                Stage::Dropout(dropout) => {
                    kernels.drop(dropout, pass.restore(), gradient, rows * width, grad_input)?
                }
                Stage::LayerNorm(_) | Stage::BatchNorm(_) => unreachable!("a normalisation has no kernel"),
            }
            self.gradients.reverse();
        }
        Ok(())
    }

    /// The host sorts the (word, text) pairs, so that one block sums each word's gradient, in a fixed order.
    fn backward_to_table(&mut self, texts: &Ids) -> Result<()> {
        let uses = (0..).zip(texts.iter()).flat_map(|(text, ids)| ids.iter().map(move |&id| (id, text)));
        let mut uses: Vec<(u32, u32)> = uses.filter(|&(id, _)| (id as usize) < self.frozen_from).collect();
        uses.sort_unstable();
        let (mut sums, mut touched) = (Sums { starts: vec![0], ..Sums::default() }, Vec::new());
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            touched.push(uses[0].0);
            sums.picks.extend(uses.iter().map(|&(_, text)| text));
            sums.starts.push(sums.picks.len() as u32);
        }
        sums.shares =
            sums.picks.iter().map(|&text| self.network.lookup.share(texts.sequence(text as usize))).collect();

        let (kernels, table) = (&mut self.network.kernels, &mut self.states[0]);
        table.rows = touched.len();
        reserve(&mut table.gradient, &kernels.stream, table.rows * table.width)?;
        upload(&mut self.touched, &kernels.stream, &touched)?;
        kernels.gather(&self.gradients[0], table.width, &sums, &table.gradient)
    }

    fn update(&mut self) -> Result<()> {
        let kernels = &self.network.kernels;
        for (place, state) in self.states.iter().enumerate().filter(|(_, state)| state.options.clip > 0.0) {
            kernels.square(&state.gradient, state.rows * state.width, place, &self.squares)?;
        }
        self.optimizer.steps += 1;
        for (place, (state, values)) in self.states.iter().zip(&self.network.parameters).enumerate() {
            let OptimizerOptions { rule, momentum, l1, l2, clip, average, .. } = state.options;
            let (lr, epsilon) = state.options.corrected(self.optimizer.steps);
            let parameters = Update {
                values: values.address(),
                gradient: state.gradient.address(),
                rows: if place == 0 { self.touched.address() } else { Address::NULL },
                width: state.width as u32,
                state: state.moments.address(),
                kept: self.optimizer.state_size() as u32,
                averaged_to: state.averaged_to.address(),
                parts: self.squares.address(),
                part_count: self.squares.len() as u32,
                clip,
                is_adam: (rule == Rule::Adam).into(),
                lr,
                momentum,
                square_decay: SQUARE_DECAY,
                epsilon,
                l1,
                l2,
                decay: average,
                number: self.optimizer.steps,
            };
            // SAFETY: the state was sized for the values, and the gradient for `rows`. The touched rows are ids
            // that the forward pass has checked against the table.
            unsafe { kernels.launch("update", state.rows, parameters)? };
        }
        Ok(())
    }

    /// Gives `network` the device's weights, or their moving average if one is kept.
    pub fn download(&mut self, network: &mut dyn Weights) -> Result<()> {
        let stream = &self.network.kernels.stream;
        for (parameter, values) in network.parameters_mut().into_iter().zip(&self.network.parameters) {
            values.read(stream, parameter.values_mut())?;
        }
        self.optimizer.states.clear();
        for state in self.states.iter().filter(|state| state.options.average > 0.0) {
            let (rows, averaged_to) = (state.moments.to_vec(stream)?, state.averaged_to.to_vec(stream)?);
            self.optimizer.states.push(State { rows, averaged_to });
        }
        self.optimizer.use_average(network);
        Ok(())
    }
}
