//! Adam and SGD on a GPU, by the steps of the CPU's [`Optimizer`](crate::engines::nn::Optimizer). One launch moves all parameters.

use bytemuck::{Pod, Zeroable};

use super::kernels;
use super::products::sum_rows;
use crate::base::device::cuda::WARP;
use crate::base::device::{GpuArray, Queue};
use crate::base::error::Result;
use crate::engines::nn::optimizer::{OptimizerOptions, Rule, SQUARE_DECAY, decayed};
use crate::engines::nn::parameter::{Parameter, Weights};
use crate::engines::nn::stepper::Stepper;

/// How many values of a dense parameter one block takes. Of a sparse one it takes a row.
const DENSE_ROW: usize = 128;

pub(crate) struct GpuOptimizer {
    queue: Queue,
    options: OptimizerOptions,
    steps: u32,
    /// The moments of each parameter.
    states: Vec<GpuMoments>,
}

/// The arrays of `ptx/optimizer.cuh`.
struct GpuMoments {
    gradient: GpuArray,
    moments: GpuArray,
    averaged_to: GpuArray,
    width: usize,
}

/// A parameter as the kernels take it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct KernelTensor {
    values: u64,
    gradient: u64,
    state: u64,
    averaged_to: u64,
    rows: u64,
    count: u64,
    width: u32,
    first_block: u32,
    lr: f32,
    l1: f32,
    l2: f32,
    unused: f32,
}

/// The parameters of one launch.
#[derive(Default)]
struct Tensors {
    all: Vec<KernelTensor>,
    blocks: usize,
    /// The lists of rows that they point to.
    rows: Vec<GpuArray>,
}

impl GpuOptimizer {
    /// An optimiser for a `network` that has been sent to `queue`. It takes all the memory that lasts from step to step.
    pub fn new(queue: Queue, options: OptimizerOptions, network: &mut dyn Weights) -> Result<Self> {
        let state = |parameter: &mut Parameter| {
            let gradient = parameter.gpu_gradient();
            let count = parameter.gpu_values().len();
            parameter.clear_gradient();
            let width = if parameter.touched_rows().is_some() { parameter.width() } else { DENSE_ROW };
            let moments = queue.zeros((2 + usize::from(options.average > 0.0)) * count);
            GpuMoments { gradient, moments, averaged_to: queue.zeros(count.div_ceil(width)), width }
        };
        let states = network.parameters_mut().into_iter().map(state).collect();
        queue.check().map(|()| Self { queue, options, steps: 0, states })
    }

    /// The rows of `network` that have a gradient, or with `whole`, all.
    fn tensors(&self, network: &dyn Weights, whole: bool) -> Tensors {
        let mut tensors = Tensors::default();
        let parameters = network.parameters();
        assert_eq!(parameters.len(), self.states.len(), "an optimiser serves one network");
        for (parameter, state) in parameters.into_iter().zip(&self.states) {
            let values = parameter.gpu_values();
            let rows = parameter.touched_rows().filter(|_| !whole);
            assert_eq!(values.len(), state.gradient.len(), "an optimiser serves one network");
            let blocks = rows.map_or(state.averaged_to.len(), <[u32]>::len);
            if blocks == 0 || !whole && !parameter.has_gpu_gradient() {
                continue;
            }
            let rows = rows.map(|rows| self.queue.upload(rows));
            let options = self.options.for_parameter(parameter);
            let address = |array: &GpuArray| array.at(0).raw();
            tensors.all.push(KernelTensor {
                values: address(values),
                gradient: address(&state.gradient),
                state: address(&state.moments),
                averaged_to: address(&state.averaged_to),
                rows: rows.as_ref().map_or(0, address),
                count: values.len() as u64,
                width: state.width as u32,
                first_block: tensors.blocks as u32,
                lr: options.corrected(self.steps).0,
                l1: options.l1,
                l2: options.l2,
                unused: 0.0,
            });
            tensors.blocks += blocks;
            tensors.rows.extend(rows);
        }
        tensors
    }

    fn log_decay(&self) -> f32 {
        f64::from(self.options.average).ln() as f32
    }
}

impl Stepper for GpuOptimizer {
    type Values = GpuArray;

    const STEPS_AHEAD: usize = 32;

    fn step(&mut self, network: &mut dyn Weights) {
        self.steps += 1;
        let queue = &self.queue;
        let OptimizerOptions { rule, momentum, clip, average, .. } = self.options;
        let Tensors { all, blocks, rows: _rows } = self.tensors(network, false);
        let tensors = &queue.upload(&all);
        let count = all.len();
        let squares = (clip > 0.0).then(|| {
            let of_rows = queue.array(blocks.next_multiple_of(WARP));
            let sums = queue.array(WARP);
            // SAFETY: the tensors name their own arrays, and each block has a place for its sum.
            unsafe { kernels::square(queue, of_rows.len(), tensors, count, blocks, &of_rows) };
            sum_rows(&of_rows, None, &sums, false);
            sums
        });
        let is_adam = rule == Rule::Adam;
        let epsilon = self.options.corrected(self.steps).1;
        let number = self.steps as usize;
        // SAFETY: the tensors name their own arrays, and the touched rows were checked when they were touched.
        #[rustfmt::skip]
        unsafe {
            kernels::update(
                queue, blocks, tensors, count, squares.as_ref(), clip, is_adam, momentum, SQUARE_DECAY, epsilon,
                average, self.log_decay(), number,
            );
        };
        network.parameters_mut().into_iter().for_each(Parameter::clear_gradient);
    }

    fn publish(&self, network: &mut dyn Weights) -> bool {
        let queue = &self.queue;
        let decay = self.options.average;
        let Tensors { all, blocks, .. } = self.tensors(network, true);
        let tensors = queue.upload(&all);
        let is_broken = queue.upload(&[0u32]);
        let steps = self.steps as usize;
        let filled = 1.0 - decayed(decay, self.steps);
        // SAFETY: the tensors name their own arrays.
        unsafe {
            kernels::publish(
                queue,
                blocks,
                &tensors,
                all.len(),
                decay,
                self.log_decay(),
                steps,
                filled,
                &is_broken,
            )
        };
        is_broken.to_vec()[0].to_bits() == 0
    }

    fn copy(network: &dyn Weights) -> Vec<GpuArray> {
        network.parameters().iter().map(|parameter| parameter.gpu_values().duplicate()).collect()
    }

    fn swap(network: &mut dyn Weights, weights: &mut [GpuArray]) {
        for (parameter, values) in network.parameters_mut().into_iter().zip(weights) {
            parameter.on_gpu.iter_mut().for_each(|on_gpu| std::mem::swap(&mut on_gpu.values, values));
        }
    }

    fn check(&self) -> Result<()> {
        self.queue.check()
    }
}
