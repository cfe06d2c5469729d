//! The optimisers: Adam, and SGD with momentum.

use serde::{Deserialize, Serialize};

use super::parameter::{Parameter, Role, Weights};
use crate::base::error::{Error, Result};
use crate::base::flags::Flag;
use crate::base::matrix::LINE;
use crate::base::options::names;
use crate::base::simd::prefetch;
use crate::base::threads;
use crate::engines::algebra::lanes::{flush, vectorised};
use crate::engines::algebra::product::rows_per_thread;

/// Adam's β₂, the decay of its mean squared gradient.
pub(super) const SQUARE_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;

/// A sparse step fetches the row that lies about this many values ahead.
const AHEAD: usize = 128;

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// Each value's mean gradient, over the root of its mean squared gradient.
    #[default]
    Adam,
    /// The gradient, plus a share of the last step.
    Sgd,
}

/// The settings of an [`Optimizer`]. The default is Adam at 0.001 with nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OptimizerOptions {
    /// Adam or SGD.
    pub rule: Rule,
    /// The learning rate.
    pub lr: f32,
    /// SGD's momentum, or Adam's β₁: 0.9.
    pub momentum: f32,
    /// The L1 penalty: this times the sum of the weights' absolute values is added to the loss.
    pub l1: f32,
    /// The L2 penalty: half of this times the sum of the weights' squares is added to the loss.
    pub l2: f32,
    /// The gradient of all parameters together is clipped to this norm. 0 turns clipping off.
    pub clip: f32,
    /// The decay, at each step, of a moving average of the weights. At 0, none is kept.
    pub average: f32,
}

impl Default for OptimizerOptions {
    fn default() -> Self {
        Self { rule: Rule::Adam, lr: 0.001, momentum: 0.9, l1: 0.0, l2: 0.0, clip: 0.0, average: 0.0 }
    }
}

impl OptimizerOptions {
    pub(crate) fn check(&self) -> Result<()> {
        let fault =
            |flag, value: f32, range| Err(Error::setting(format!("{} is {value}; use {range}", Flag(flag))));
        if !(self.lr > 0.0 && self.lr.is_finite()) {
            return fault("lr", self.lr, "a number above 0");
        }
        for (flag, value) in [("momentum", self.momentum), ("average", self.average)] {
            if !(0.0..1.0).contains(&value) {
                return fault(flag, value, "0 or more, and less than 1");
            }
        }
        for (flag, value) in [("l1", self.l1), ("l2", self.l2), ("clip", self.clip)] {
            if !(0.0..f32::INFINITY).contains(&value) {
                return fault(flag, value, "0 or more");
            }
        }
        Ok(())
    }

    /// The factor that brings a gradient with this squared length within the limit.
    fn clipping(&self, squared: f64) -> f32 {
        (f64::from(self.clip) / squared.sqrt()).min(1.0) as f32
    }

    /// The options for one parameter: its own learning rate, and no penalty unless it is a weight.
    pub(super) fn for_parameter(self, parameter: &Parameter) -> Self {
        let (l1, l2) = if parameter.role() == Role::Weight { (self.l1, self.l2) } else { (0.0, 0.0) };
        Self { lr: self.lr * parameter.rate, l1, l2, ..self }
    }

    /// The learning rate and Adam's ε at a step from 1, with Adam's bias corrections folded in.
    pub(super) fn corrected(&self, step: u32) -> (f32, f32) {
        let filled = |decay: f32| 1.0 - f64::from(decay).powf(step.into());
        let root = filled(SQUARE_DECAY).sqrt();
        match self.rule {
            Rule::Adam => (self.lr * (root / filled(self.momentum)) as f32, EPSILON * root as f32),
            Rule::Sgd => (self.lr, 0.0),
        }
    }
}

/// Changes the parameters of one network by their gradients.
///
/// Of a sparse parameter, only the rows with a gradient are moved and penalised. The moving average of the other
/// rows is still exact: it catches up when they are next touched.
#[derive(Debug)]
pub struct Optimizer {
    options: OptimizerOptions,
    steps: u32,
    states: Vec<Moments>,
}

/// The optimiser's state for one parameter.
#[derive(Debug)]
struct Moments {
    /// For each row: its mean gradient, its mean squared gradient, and its moving average if there is one.
    rows: Vec<f32>,
    /// For each row, the last step that its moving average includes.
    averaged_to: Vec<u32>,
}

impl Optimizer {
    /// Fails on a setting that is out of range.
    pub fn new(options: OptimizerOptions) -> Result<Self> {
        options.check()?;
        Ok(Self { options, steps: 0, states: Vec::new() })
    }

    /// How many values of state there are for each value of a parameter.
    fn state_size(&self) -> usize {
        2 + usize::from(self.options.average > 0.0)
    }

    /// Takes a step, and clears the gradients. It must be given the same network every time.
    pub fn step(&mut self, network: &mut dyn Weights) {
        let mut parameters = network.parameters_mut();
        let kept = self.state_size();
        let options = self.options;
        if self.states.is_empty() {
            let state = |parameter: &&mut Parameter| Moments {
                rows: vec![0.0; kept * parameter.values().len()],
                averaged_to: vec![0; parameter.rows()],
            };
            self.states = parameters.iter().map(state).collect();
        }
        assert_eq!(parameters.len(), self.states.len(), "an optimiser serves one network");
        self.steps += 1;
        let clipping = match options.clip {
            0.0 => 1.0,
            _ => options.clipping(parameters.iter().map(|parameter| parameter.squared_gradient()).sum()),
        };
        for (parameter, state) in parameters.iter_mut().zip(&mut self.states) {
            let options = options.for_parameter(parameter);
            let (lr, epsilon) = options.corrected(self.steps);
            let options = OptimizerOptions { lr, ..options };
            ParameterStep { options, epsilon, clipping, number: self.steps }.apply(parameter, state, kept);
            parameter.clear_gradient();
        }
    }

    /// Gives `network` the moving average of its weights over all steps so far, the later ones counting more.
    /// This does nothing if no average is kept. To go on training afterwards, put the weights back.
    pub fn use_average(&self, network: &mut dyn Weights) {
        let decay = self.options.average;
        if decay == 0.0 {
            return;
        }
        // The bias correction for an average that starts at zero.
        let filled = 1.0 - decayed(decay, self.steps);
        for (parameter, state) in network.parameters_mut().into_iter().zip(&self.states) {
            let width = parameter.width();
            let rows = parameter.values_mut().chunks_exact_mut(width).zip(state.rows.chunks_exact(3 * width));
            // A row that has never moved is its own average.
            for ((values, kept), &last) in rows.zip(&state.averaged_to).filter(|(_, last)| **last > 0) {
                let old = decayed(decay, self.steps - last);
                let (old, new) = (old / filled, (1.0 - old) / filled);
                for (value, average) in values.iter_mut().zip(&kept[2 * width..]) {
                    *value = old * average + new * *value;
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn decayed(decay: f32, steps: u32) -> f32 {
    flush(f64::from(decay).powi(steps.min(i32::MAX as u32) as i32) as f32)
}

/// One step of one parameter.
struct ParameterStep {
    options: OptimizerOptions,
    epsilon: f32,
    clipping: f32,
    number: u32,
}

impl ParameterStep {
    fn apply(&self, parameter: &mut Parameter, state: &mut Moments, kept: usize) {
        let width = parameter.width();
        let all = parameter.rows();
        let (values, gradient, touched) = parameter.parts();
        let count = gradient.len() / width;
        if count == 0 {
            return;
        }
        // The touched rows may crowd into one part of a table, so there are more parts than threads.
        let threads = count.div_ceil(rows_per_thread(count, 16 * width));
        let rows = all.div_ceil(if threads > 1 { 4 * threads } else { 1 });
        let parts = values.chunks_mut(rows * width).zip(state.rows.chunks_mut(rows * kept * width));
        let parts = parts.zip(state.averaged_to.chunks_mut(rows)).enumerate();
        threads::map(parts, |(part, ((values, state), averaged_to))| {
            vectorised! {
                            let row_of = |slot: usize| match touched {
                                Some(touched) => touched.get(slot).map_or(usize::MAX, |&row| (row as usize).wrapping_sub(part * rows)),
                                None => slot.wrapping_sub(part * rows),
                            };
                            let ahead = (AHEAD / width).max(2);
                            for (slot, gradient) in gradient.chunks_exact(width).enumerate() {
            let row = row_of(slot);
            let soon = row_of(slot + ahead);
                                if touched.is_some() && soon < averaged_to.len() {
                                    state[soon * kept * width..][..kept * width].iter().step_by(LINE).for_each(|line| prefetch(line));
                                    prefetch(&state[(soon + 1) * kept * width - 1]);
                                    prefetch(&values[soon * width]);
                                    prefetch(&averaged_to[soon]);
                                }
                                if row < rows {
                                    let state = &mut state[row * kept * width..][..kept * width];
                                    self.move_row(&mut values[row * width..][..width], gradient, state, &mut averaged_to[row]);
                                }
                            }
                        }
        });
    }

    #[inline(always)]
    fn move_row(&self, values: &mut [f32], gradient: &[f32], state: &mut [f32], averaged_to: &mut u32) {
        let OptimizerOptions { rule, lr, momentum, l1, l2, average: decay, .. } = self.options;
        let (means, state) = state.split_at_mut(values.len());
        let (squares, averages) = state.split_at_mut(values.len());
        // The row's moving average catches up on the steps that did not touch it.
        let missed = self.number - 1 - std::mem::replace(averaged_to, self.number);
        if missed > 0 && decay > 0.0 {
            update_average(averages, decayed(decay, missed), values);
        }
        let &Self { epsilon, clipping, .. } = self;
        let slope = move |gradient: f32, value: f32| {
            let sign = f32::from(value > 0.0) - f32::from(value < 0.0);
            flush(clipping * gradient + l1 * sign + l2 * value)
        };
        let columns = values.iter_mut().zip(gradient).zip(means);
        if rule == Rule::Adam {
            for (((value, &gradient), mean), square) in columns.zip(squares) {
                let slope = slope(gradient, *value);
                let new_mean = flush(momentum * *mean + (1.0 - momentum) * slope);
                // The last term is far below ε², and keeps the square from fading into subnormal numbers.
                let new_square = SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * (slope * slope + 1e-30);
                *value = flush(*value - lr * new_mean / (new_square.sqrt() + epsilon));
                (*mean, *square) = (new_mean, new_square);
            }
        } else {
            for ((value, &gradient), mean) in columns {
                *mean = flush(momentum * *mean + slope(gradient, *value));
                *value = flush(*value - lr * *mean);
            }
        }
        update_average(averages, decay, values);
    }
}

#[inline(always)]
fn update_average(averages: &mut [f32], old: f32, values: &[f32]) {
    for (average, value) in averages.iter_mut().zip(values) {
        *average = flush(old * *average + (1.0 - old) * value);
    }
}

names!(Rule, "optimiser": Adam = "adam", Sgd = "sgd");
