//! Rows that are stored in fewer bits than `f32`, and searches on them as they are stored.

#[cfg(feature = "networks")]
mod ceilings;
mod dots;
mod exact;
mod precision;
mod scan;

pub use self::precision::Precision;

/// Compressed rows, one after the other.
#[derive(Clone, Copy)]
pub(crate) struct Codes<'a> {
    pub precision: Precision,
    pub bytes: &'a [u8],
    /// A scale for each row.
    pub scales: &'a [f32],
    pub dim: usize,
}

impl<'a> Codes<'a> {
    #[inline(always)]
    fn of(self, row: usize) -> &'a [u8] {
        let width = self.precision.bytes(self.dim);
        &self.bytes[row * width..][..width]
    }

    #[inline(always)]
    pub fn decode(self, row: usize, values: &mut [f32]) {
        self.precision.decode(self.of(row), self.scales[row], values);
    }
}

/// A matrix as it is stored.
#[derive(Clone, Copy)]
pub(crate) enum Values<'a> {
    Floats(&'a [f32]),
    Codes(Codes<'a>),
}

impl<'a> Values<'a> {
    /// A row's values: borrowed if they are floats, and otherwise decoded into `buffer`, which has the row's length.
    #[inline(always)]
    pub fn row<'b>(self, row: usize, buffer: &'b mut [f32]) -> &'b [f32]
    where
        'a: 'b,
    {
        match self {
            Self::Floats(values) => &values[row * buffer.len()..][..buffer.len()],
            Self::Codes(codes) => {
                codes.decode(row, buffer);
                buffer
            }
        }
    }
}
