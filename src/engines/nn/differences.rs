//! The finite-difference check that every layer and loss is tested with.

use super::batch::Batch;
use super::layer::{Layer, Pass};
use super::parameter::Weights;
use crate::base::random::Random;

const STEP: f32 = 4e-3;

/// Asserts that `gradient` is that of `loss` at `values`.
///
/// Where the slope jumps on both sides, as at a maximum's change of hands, differences say nothing. Few values may
/// be passed over for that.
#[track_caller]
pub(crate) fn check_gradient(
    what: &str,
    values: &[f32],
    gradient: &[f32],
    loss: &mut dyn FnMut(&[f32]) -> f64,
) {
    assert_eq!(values.len(), gradient.len(), "{what}");
    let mut moved = values.to_vec();
    let mut kinks = 0;
    for (at, &claimed) in gradient.iter().enumerate() {
        let mut loss_at = |step: f32| {
            moved[at] = values[at] + step;
            let loss = loss(&moved);
            moved[at] = values[at];
            loss
        };
        let step = f64::from(STEP);
        let [above, below] = [STEP, -STEP].map(&mut loss_at);
        let measured = (above - below) / (2.0 * step);
        let tolerance = 1e-3 + 5e-3 * measured.abs();
        let agrees = |slope: f64| (slope - f64::from(claimed)).abs() <= tolerance;
        if agrees(measured) {
            continue;
        }
        // A jump on one side leaves the other's slope to go by.
        let [just_above, here, just_below] = [STEP / 2.0, 0.0, -STEP / 2.0].map(loss_at);
        let one_sided = |near: f64, far: f64| (4.0 * near - far - 3.0 * here) / step;
        if agrees(one_sided(just_above, above)) || agrees(-one_sided(just_below, below)) {
            continue;
        }
        let bend = (above + below - 2.0 * here).abs() / (2.0 * step);
        let finer = (just_above - just_below) / step;
        let is_kink = bend > tolerance || (measured - finer).abs() > tolerance / 2.0;
        assert!(is_kink, "{what}, value {at}: the gradient is {claimed}, and differences give {measured}");
        kinks += 1;
    }
    assert!(kinks <= 1 + values.len() / 20, "{what}: {kinks} of {} gradients disagree", values.len());
}

/// Asserts that the gradients which `network` holds are those of `loss`.
#[track_caller]
pub(crate) fn check_parameters<N: Weights + ?Sized>(what: &str, network: &mut N, loss: &dyn Fn(&N) -> f64) {
    for index in 0..network.parameters().len() {
        let parameter = network.parameters()[index].clone();
        let mut gradient = vec![0.0; parameter.values().len()];
        for (row, values) in parameter.gradient_rows() {
            gradient[row * values.len()..][..values.len()].copy_from_slice(values);
        }
        let mut loss_at = |values: &[f32]| {
            network.parameters_mut()[index].values_mut().copy_from_slice(values);
            loss(network)
        };
        check_gradient(&format!("{what}, {parameter:?}"), parameter.values(), &gradient, &mut loss_at);
        loss_at(parameter.values());
    }
}

/// A loss that weighs every value of an output differently, and its gradient.
pub(crate) fn probe(output: &Batch) -> (f64, Batch) {
    let mut gradient = output.clone();
    gradient.values_mut().copy_from_slice(&Random::new(9).uniform(output.values().len(), 1.0));
    let terms = output.values().iter().zip(gradient.values());
    (terms.map(|(&value, &weight)| f64::from(value) * f64::from(weight)).sum(), gradient)
}

/// Asserts that a layer's backward pass gives the gradients of its forward pass, by the input and by each parameter.
#[track_caller]
pub(crate) fn check_layer(what: &str, layer: &mut dyn Layer, input: &Batch) {
    let mut pass = Pass::training(3);
    let (_, gradient) = probe(&layer.forward(input.clone(), &mut pass));
    let grad_input = layer.backward(gradient, &mut pass);
    assert!(grad_input.spans().eq(input.spans()), "{what}: the gradient has other lengths than the input");

    let loss = |layer: &dyn Layer, input: Batch| probe(&layer.forward(input, &mut Pass::training(3))).0;
    check_gradient(&format!("{what}, input"), input.values(), grad_input.values(), &mut |values| {
        let mut input = input.clone();
        input.values_mut().copy_from_slice(values);
        loss(layer, input)
    });
    check_parameters(what, layer, &|layer| loss(layer, input.clone()));
}
