//! What a layer learns, with its gradient.

use crate::base::array::Floats;
use crate::base::device::GpuArray;
use crate::base::random::Random;
use crate::base::threads;
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::algebra::product::{Factor, Operand, rows_per_thread};

/// How an [`Optimizer`](super::Optimizer) treats a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Learned, and penalised for its size.
    Weight,
    /// Learned, and never penalised: a bias or a gain.
    Bias,
    /// Updated by the layer itself, such as a running mean. It is saved, but has no gradient.
    Statistic,
}

/// A matrix that a layer learns. Its gradient adds up until an optimiser's step uses and clears it.
#[derive(Clone)]
pub struct Parameter {
    name: &'static str,
    role: Role,
    width: usize,
    values: ParameterValues,
    /// Empty until something is added. Then the gradient has all rows, or the rows of `touched` in that list's order.
    gradient: Vec<f32>,
    touched: Option<TouchedRows>,
    /// A factor on the learning rate.
    pub(crate) rate: f32,
    /// While the parameter has a copy on a GPU, passes and steps use the copy, and `values` may be out of date.
    pub(super) on_gpu: Option<GpuParameter>,
}

/// A parameter's copy on a GPU.
#[derive(Clone)]
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub(super) struct GpuParameter {
    pub values: GpuArray,
    /// The gradient, as large as the values, even for a sparse parameter. The array is made when it is first needed.
    pub gradient: Option<GpuArray>,
    /// Whether anything has been added to the gradient since the last step.
    pub has_gradient: bool,
}

#[derive(Clone)]
enum ParameterValues {
    Own(Vec<f32>),
    /// Values in a mapped file, which are copied at the first write.
    Stored(Floats),
}

/// The rows that a sparse gradient has.
#[derive(Clone, Default)]
struct TouchedRows {
    rows: Vec<u32>,
    /// For each row of the parameter, its place in `rows` from 1, or 0.
    slots: Vec<u32>,
}

impl TouchedRows {
    /// The place of `row` among the rows, to which it is added if it is new.
    #[inline(always)]
    fn slot(&mut self, row: u32) -> u32 {
        let slot = &mut self.slots[row as usize];
        if *slot == 0 {
            self.rows.push(row);
            *slot = self.rows.len() as u32;
        }
        *slot - 1
    }
}

impl Parameter {
    /// Rows of `width` values. The name distinguishes it from the other parameters of its layer.
    ///
    /// # Panics
    /// If `width` is 0 or does not divide the number of values.
    pub fn new(name: &'static str, role: Role, values: Vec<f32>, width: usize) -> Self {
        assert!(width > 0 && values.len().is_multiple_of(width), "values that are no rows of {width}");
        let values = ParameterValues::Own(values);
        Self { name, role, width, values, gradient: Vec::new(), touched: None, rate: 1.0, on_gpu: None }
    }

    /// A row of weights for each output, drawn uniformly within ±1/√`inputs`.
    pub(crate) fn weight(name: &'static str, inputs: usize, outputs: usize, random: &mut Random) -> Self {
        Self::new(name, Role::Weight, random.uniform(inputs * outputs, (inputs as f32).powf(-0.5)), inputs)
    }

    /// One row of equal values.
    pub(crate) fn filled(name: &'static str, role: Role, width: usize, value: f32) -> Self {
        Self::new(name, role, vec![value; width], width)
    }

    /// Makes the gradient sparse, so that a step costs time only for the rows that it touches.
    pub(crate) fn sparse(self) -> Self {
        Self { touched: Some(TouchedRows::default()), ..self }
    }

    /// The parameter's name within its layer.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// How many values a row has.
    pub fn width(&self) -> usize {
        self.width
    }

    /// How many rows there are.
    pub fn rows(&self) -> usize {
        self.array().map_or(self.values().len(), GpuArray::len) / self.width
    }

    /// The values, in row-major order.
    pub fn values(&self) -> &[f32] {
        match &self.values {
            ParameterValues::Own(values) => values,
            ParameterValues::Stored(values) => values,
        }
    }

    /// As [`values`](Self::values), but mutable.
    pub fn values_mut(&mut self) -> &mut [f32] {
        self.values.own()
    }

    /// The whole gradient, laid out as the values are, for a layer's backward pass to add to.
    ///
    /// # Panics
    /// For the table of an [`Embedding`](super::Embedding), whose gradient is sparse.
    pub fn gradient_mut(&mut self) -> &mut [f32] {
        assert!(self.touched.is_none(), "a sparse gradient cannot be written as a whole");
        self.gradient.resize(self.values().len(), 0.0);
        &mut self.gradient
    }

    /// The rows that have a gradient, each with its number.
    pub fn gradient_rows(&self) -> impl Iterator<Item = (usize, &[f32])> {
        let row = |slot: usize| self.touched.as_ref().map_or(slot, |touched| touched.rows[slot] as usize);
        self.gradient.chunks_exact(self.width).enumerate().map(move |(slot, values)| (row(slot), values))
    }

    pub(crate) fn role(&self) -> Role {
        self.role
    }

    pub(crate) fn matrix(&self) -> Operand<'_> {
        Operand::new(self.values(), self.width)
    }

    pub(crate) fn factor(&self) -> Factor<'_> {
        Factor::new(self.values(), self.array(), [self.rows(), self.width])
    }

    /// The values on a GPU, if it has been sent to one.
    pub(crate) fn array(&self) -> Option<&GpuArray> {
        self.on_gpu.as_ref().map(|on_gpu| &on_gpu.values)
    }

    /// Makes `values` the parameter's copy on a GPU.
    pub(crate) fn set_array(&mut self, values: GpuArray) {
        self.on_gpu = Some(GpuParameter { values, gradient: None, has_gradient: false });
    }

    /// The latest values, from whichever device has them.
    pub(crate) fn fetched(&self) -> Vec<f32> {
        self.array().map_or_else(|| self.values().to_vec(), GpuArray::to_vec)
    }

    pub(super) fn values_and_gradient(&mut self) -> (&[f32], &mut [f32]) {
        self.gradient_mut();
        (self.values.own(), &mut self.gradient)
    }

    /// Replaces the values. The number of rows may change.
    pub(crate) fn load(&mut self, values: Floats) {
        self.values = ParameterValues::Stored(values);
    }

    /// Adds every row of `rows` to the gradient of a parameter that has one row.
    pub(crate) fn add_to_bias_gradient(&mut self, rows: &[f32]) {
        let gradient = self.gradient_mut();
        vectorised! {
            for row in rows.chunks_exact(gradient.len()) {
                lanes::add(gradient, row);
            }
        }
    }

    /// Adds to a sparse gradient. Each term is a row of the parameter, a factor, and a row of `source`.
    pub(crate) fn add_to_rows(&mut self, mut terms: Vec<(u32, f32, usize)>, source: &[f32]) {
        let rows = self.rows();
        let width = self.width;
        let touched = self.touched.as_mut().expect("only a sparse parameter is given single rows");
        touched.slots.resize(rows, 0);
        terms.iter_mut().for_each(|(row, ..)| *row = touched.slot(*row));
        self.gradient.resize(touched.rows.len() * width, 0.0);
        // A thread owns a range of slots and adds their terms in order, so no sum depends on the thread count.
        let slots = rows_per_thread(touched.rows.len(), 4 * width * terms.len() / touched.rows.len().max(1));
        threads::map(self.gradient.chunks_mut(slots * width).enumerate(), |(part, gradient)| {
            vectorised! {
                for &(slot, factor, from) in &terms {
                    let slot = (slot as usize).wrapping_sub(part * slots);
                    if slot < slots {
                        let row = &mut gradient[slot * width..][..width];
                        lanes::add_scaled(row, factor, &source[from * width..][..width]);
                    }
                }
            }
        });
    }

    pub(super) fn squared_gradient(&self) -> f64 {
        vectorised! {
            let mut sum = 0.0;
            for part in self.gradient.chunks(4096) {
                sum += f64::from(lanes::dot(part, part));
            }
            sum
        }
    }

    /// The values, the gradient, and the rows that the gradient has if it is sparse.
    pub(super) fn parts(&mut self) -> (&mut [f32], &[f32], Option<&[u32]>) {
        (self.values.own(), &self.gradient, self.touched.as_ref().map(|touched| &touched.rows[..]))
    }

    pub(super) fn clear_gradient(&mut self) {
        self.gradient.clear();
        // The kernel that takes a step clears the gradient on a GPU.
        self.on_gpu.iter_mut().for_each(|on_gpu| on_gpu.has_gradient = false);
        if let Some(TouchedRows { rows, slots }) = &mut self.touched {
            rows.drain(..).for_each(|row| slots[row as usize] = 0);
        }
    }
}

#[cfg(feature = "cuda")]
impl Parameter {
    /// The values of a parameter that must be on a GPU.
    pub(super) fn gpu_values(&self) -> &GpuArray {
        self.array().expect("a network's parameters are all on one device")
    }

    /// The gradient on the GPU, for a kernel to add to.
    pub(super) fn gpu_gradient(&mut self) -> GpuArray {
        let on_gpu = self.on_gpu.as_mut().expect("a network's parameters are all on one device");
        on_gpu.has_gradient = true;
        on_gpu.gradient.get_or_insert_with(|| on_gpu.values.queue().zeros(on_gpu.values.len())).clone()
    }

    pub(super) fn has_gpu_gradient(&self) -> bool {
        self.on_gpu.as_ref().is_some_and(|on_gpu| on_gpu.has_gradient)
    }

    /// The rows that have a gradient, if that is sparse.
    pub(super) fn touched_rows(&self) -> Option<&[u32]> {
        self.touched.as_ref().map(|touched| &touched.rows[..])
    }

    /// Notes that these rows have a gradient, and gives the place of each among [`Self::touched_rows`].
    pub(super) fn touch(&mut self, rows: impl Iterator<Item = u32>) -> Vec<u32> {
        let all = self.rows();
        let touched = self.touched.as_mut().expect("only a sparse parameter is given single rows");
        touched.slots.resize(all, 0);
        rows.map(|row| touched.slot(row)).collect()
    }
}

impl ParameterValues {
    fn own(&mut self) -> &mut [f32] {
        match self {
            Self::Own(values) => values,
            Self::Stored(values) => {
                *self = Self::Own(values.to_vec());
                self.own()
            }
        }
    }
}

impl std::fmt::Debug for Parameter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}[{} × {}]", self.name, self.rows(), self.width)
    }
}

/// Something with parameters: a layer, or a whole network. Both methods list them in one fixed order.
pub trait Weights {
    /// The parameters.
    fn parameters(&self) -> Vec<&Parameter> {
        Vec::new()
    }

    /// The parameters, mutably.
    fn parameters_mut(&mut self) -> Vec<&mut Parameter> {
        Vec::new()
    }
}

/// Implements [`Weights`] for a type from the named fields, which hold its parameters.
macro_rules! weights {
    ($type:ty: $($field:tt),+) => {
        impl $crate::engines::nn::Weights for $type {
            fn parameters(&self) -> Vec<&$crate::engines::nn::Parameter> {
                [$($crate::engines::nn::Weights::parameters(&self.$field)),+].concat()
            }

            fn parameters_mut(&mut self) -> Vec<&mut $crate::engines::nn::Parameter> {
                [$($crate::engines::nn::Weights::parameters_mut(&mut self.$field)),+].into_iter().flatten().collect()
            }
        }
    };
}
pub(crate) use weights;

impl Weights for Parameter {
    fn parameters(&self) -> Vec<&Parameter> {
        vec![self]
    }

    fn parameters_mut(&mut self) -> Vec<&mut Parameter> {
        vec![self]
    }
}

impl<T: Weights + ?Sized> Weights for Box<T> {
    fn parameters(&self) -> Vec<&Parameter> {
        (**self).parameters()
    }

    fn parameters_mut(&mut self) -> Vec<&mut Parameter> {
        (**self).parameters_mut()
    }
}

macro_rules! collections {
    ($($collection:ident),*) => {$(
        impl<T: Weights> Weights for $collection<T> {
            fn parameters(&self) -> Vec<&Parameter> {
                self.iter().flat_map(T::parameters).collect()
            }

            fn parameters_mut(&mut self) -> Vec<&mut Parameter> {
                self.iter_mut().flat_map(T::parameters_mut).collect()
            }
        }
    )*};
}
collections!(Option, Vec);
