//! A network's parameters as tensors of a `.w2v` file, named by their place and their own name: `0.table`.

use crate::base::error::Result;
use crate::engines::nn::{Parameter, Weights};
use crate::models::storage::container::{Container, Tensor};

fn name(place: usize, parameter: &Parameter) -> String {
    format!("{place}.{}", parameter.name())
}

pub(crate) fn tensors(network: &dyn Weights) -> Vec<Tensor<'_>> {
    let parameters = network.parameters().into_iter().enumerate();
    parameters
        .map(|(place, values)| Tensor::matrix(&name(place, values), values.values(), values.width()))
        .collect()
}

/// Gives `network` the stored values, which stay in the file's map. Each tensor must have its parameter's shape,
/// except that a parameter with no rows yet, such as an embedding table, takes any number.
pub(crate) fn load(network: &mut dyn Weights, file: &Container) -> Result<()> {
    for (place, parameter) in network.parameters_mut().into_iter().enumerate() {
        let name = name(place, parameter);
        let rows = if parameter.rows() == 0 { file.shape::<2>(&name)?[0] } else { parameter.rows() };
        parameter.load(file.floats(&name, &[rows, parameter.width()])?);
    }
    Ok(())
}
