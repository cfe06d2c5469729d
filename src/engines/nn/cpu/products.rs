//! Matrix products, and sums of rows.

use super::Cpu;
use crate::engines::algebra::product::{Factor, add_product};
use crate::engines::nn::batch::Batch;
use crate::engines::nn::ops::ProductOps;
use crate::engines::nn::parameter::Parameter;

impl ProductOps for Cpu {
    fn product(&self, a: Factor, b: Factor, bias: Option<&Parameter>, like: &Batch) -> Batch {
        let mut output = bias.map_or_else(|| like.zeros_like(b.shape[1]), |bias| biases(bias, like));
        add_product(a.operand(), b.operand(), output.values_mut());
        output
    }

    fn add_product(&self, a: Factor, b: Factor, to: &mut Parameter) {
        add_product(a.operand(), b.operand(), to.gradient_mut());
    }

    fn add_rows(&self, rows: &Batch, to: &mut Parameter) {
        to.add_to_bias_gradient(rows.values());
    }
}

/// The bias, once for each row of `like`.
pub(super) fn biases(bias: &Parameter, like: &Batch) -> Batch {
    let mut output = like.zeros_like(bias.width());
    let bias = bias.values();
    output.values_mut().chunks_exact_mut(bias.len()).for_each(|row| row.copy_from_slice(bias));
    output
}
