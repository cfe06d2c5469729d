//! What one head of attention is given, in each direction.

use crate::nn::product::Operand;

/// One head of one sequence.
#[derive(Clone, Copy)]
pub(super) struct Head<'a> {
    pub queries: Operand<'a>,
    pub keys: Operand<'a>,
    pub values: Operand<'a>,
    /// The numbers of queries and of keys.
    pub lengths: [usize; 2],
    /// Its own columns, and those of all heads together.
    pub widths: [usize; 2],
    /// Its row of `per_head`, or nothing.
    pub own: &'a [f32],
}

/// Where a head's gradients are added. The first two start at its first column, and have all heads' columns.
pub(super) struct Gradients<'a> {
    pub queries: &'a mut [f32],
    pub keys_and_values: &'a mut [f32],
    pub own: &'a mut [f32],
}
