//! The arguments of one attention head, in the forward and the backward pass.

use crate::engines::algebra::product::Operand;

/// One head of one sequence.
#[derive(Clone, Copy)]
pub(super) struct Head<'a> {
    pub queries: Operand<'a>,
    pub keys: Operand<'a>,
    pub values: Operand<'a>,
    /// The numbers of queries and of keys.
    pub lengths: [usize; 2],
    /// The number of columns of this head, and of all heads together.
    pub widths: [usize; 2],
    /// The head's position biases or temperature, or empty if the layer has neither.
    pub per_head: &'a [f32],
}

/// Where a head's gradients are added. The first two slices start at the head's first column, in rows as wide as all heads.
pub(super) struct Gradients<'a> {
    pub queries: &'a mut [f32],
    pub keys_and_values: &'a mut [f32],
    pub per_head: &'a mut [f32],
}
