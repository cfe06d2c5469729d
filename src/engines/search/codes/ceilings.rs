//! Bounds on a query's product with every row, for a caller that ranks by more than that product.

use super::dots::{ByteDots, STEP, TILE};
use super::scan::RoundedQuery;
use super::{Codes, Precision};
use crate::base::simd::Simd;
use crate::engines::search::split::spread;

/// How many rows the kernel takes at once.
const BLOCK: usize = 32 * TILE;

impl Codes<'_> {
    /// For each row, the most that its product with `query` can be, plus `margin`. The rows are bytes, and no longer than 1.
    pub fn product_ceilings(self, simd: Simd, query: &[f32], margin: f32) -> Vec<f32> {
        assert_eq!(self.precision, Precision::Int8);
        let kernel = ByteDots::available(simd)[0];
        let query = RoundedQuery::new(self.precision, query);
        let margin = margin + query.error;
        let parts = spread(self.scales.len(), self.dim, |rows| {
            let mut ceilings = Vec::with_capacity(rows.len());
            let mut dots = [0; BLOCK];
            for (scales, first) in self.scales[rows.clone()].chunks(BLOCK).zip(rows.step_by(BLOCK)) {
                // The kernel reads whole tiles of rows, and past a row's end, where the query has zeros.
                let dots = &mut dots[..scales.len().next_multiple_of(TILE)];
                let length = dots.len() * self.dim + STEP;
                let bytes = &self.bytes[first * self.dim..];
                if bytes.len() >= length {
                    kernel.run(bytes, self.dim, &query.bytes, dots);
                } else {
                    kernel.run(
                        &[bytes, &vec![0; length - bytes.len()]].concat(),
                        self.dim,
                        &query.bytes,
                        dots,
                    );
                }
                let ceiling = |(&dot, scale)| (dot as f32 - query.offset) * query.step * scale + margin;
                ceilings.extend(dots.iter().zip(scales.iter().copied()).map(ceiling));
            }
            ceilings
        });
        parts.concat()
    }
}
