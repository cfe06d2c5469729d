//! A network's parameters as tensors of a `.w2v` file, named by their place and their own name: `0.table`.

use super::container::{Container, Tensor};
use crate::error::Result;
use crate::matrix::View;
use crate::nn::{Parameter, Weights};

fn name(place: usize, parameter: &Parameter) -> String {
    format!("{place}.{}", parameter.name())
}

/// A network's parameters with the names that their tensors borrow.
pub(crate) struct Named<'a>(Vec<(String, &'a Parameter)>);

impl<'a> Named<'a> {
    pub fn new(network: &'a dyn Weights) -> Self {
        let parameters = network.parameters().into_iter().enumerate();
        Self(parameters.map(|(place, parameter)| (name(place, parameter), parameter)).collect())
    }

    pub fn tensors(&self) -> Vec<Tensor<'_>> {
        let named = self.0.iter();
        named
            .map(|(name, values)| Tensor::matrix(name, View::packed(values.values(), values.width())))
            .collect()
    }
}

/// Gives `network` the stored values, which stay in the file's map. Each shape must be the parameter's own, except
/// that one with no rows, such as a table that is not worth filling first, takes as many as there are.
pub(crate) fn load(network: &mut dyn Weights, file: &Container) -> Result<()> {
    for (place, parameter) in network.parameters_mut().into_iter().enumerate() {
        let name = name(place, parameter);
        let rows = if parameter.rows() == 0 { file.shape::<2>(&name)?[0] } else { parameter.rows() };
        parameter.load(file.floats(&name, &[rows, parameter.width()])?);
    }
    Ok(())
}
