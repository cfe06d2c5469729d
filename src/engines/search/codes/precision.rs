//! How a row of `f32` becomes codes, and back.
//!
//! Each value is stored as a *level*, and each row has one scale: `value = scale × level`.

use crate::base::options::names;
use crate::engines::algebra::lanes::vectorised;

/// How many bits a value of a [compressed](crate::Embeddings::compress) model takes. It parses from, and prints as,
/// `f16`, `int8` or `int4`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// Half-precision floats, which change next to no result.
    F16,
    /// A byte. About 99 of 100 nearest neighbours stay.
    #[default]
    Int8,
    /// Half a byte. About 85 of 100 nearest neighbours stay.
    Int4,
}

names!(Precision, "precision": F16 = "f16", Int8 = "int8", Int4 = "int4");

/// The distances between 4-bit levels that are tried, in units of a row's root mean square. For normally distributed
/// values the best is 0.335.
const STEPS: [f32; 7] = [0.28, 0.3, 0.32, 0.34, 0.36, 0.39, 0.43];

/// An `f32`'s exponent is biased by this much more than an `f16`'s.
const REBIAS: u32 = (127 - 15) << 23;

impl Precision {
    pub(crate) const ALL: [Self; 3] = [Self::F16, Self::Int8, Self::Int4];

    /// The bytes that the codes of a row take.
    pub(crate) fn bytes(self, dim: usize) -> usize {
        match self {
            Self::F16 => 2 * dim,
            Self::Int8 => dim,
            Self::Int4 => dim.div_ceil(2),
        }
    }

    /// An integer code minus this is its level.
    pub(super) fn zero(self) -> f32 {
        if self == Self::Int4 { 7.5 } else { 128.0 }
    }

    /// Writes the codes of a finite `row`, and returns the scale that gives them the row's length.
    pub(crate) fn encode(self, row: &[f32], codes: &mut [u8]) -> f32 {
        vectorised!(self.encode_inline(row, codes))
    }

    #[inline(always)]
    fn encode_inline(self, row: &[f32], codes: &mut [u8]) -> f32 {
        // Absolute values sort as their bit patterns do, and integers have a maximum that vectorises.
        let largest =
            row.iter().fold(f32::MIN_POSITIVE.to_bits(), |most, value| most.max(value.abs().to_bits()));
        let largest = f32::from_bits(largest);
        // From -1 to 1, so that no sum below overflows.
        let mut values = Vec::from_iter(row.iter().map(|value| value / largest));
        let squares = dot(&values, &values);
        match self {
            Self::F16 => {
                let halves = codes.as_chunks_mut().0.iter_mut().zip(&values);
                halves.for_each(|(code, value)| *code = to_f16(32768.0 * value).to_le_bytes());
            }
            Self::Int8 => {
                for (code, value) in codes.iter_mut().zip(&values) {
                    *code = low_byte(127.0 * value + 128.5);
                }
            }
            Self::Int4 => {
                let step = best_step(&values, (squares / row.len() as f32).sqrt());
                let (low, high) = values.split_at(codes.len());
                codes.iter_mut().zip(low).for_each(|(code, value)| *code = nibble(value / step));
                codes.iter_mut().zip(high).for_each(|(code, value)| *code |= nibble(value / step) << 4);
            }
        }
        self.decode(codes, 1.0, &mut values);
        largest * (squares / dot(&values, &values).max(f32::MIN_POSITIVE)).sqrt()
    }

    /// Any bytes decode to finite levels.
    #[inline(always)]
    pub(crate) fn decode(self, codes: &[u8], scale: f32, row: &mut [f32]) {
        let zero = self.zero();
        match self {
            Self::F16 => {
                for (value, code) in row.iter_mut().zip(codes.as_chunks().0) {
                    *value = scale * from_f16(u16::from_le_bytes(*code));
                }
            }
            Self::Int8 => {
                for (value, &code) in row.iter_mut().zip(codes) {
                    *value = scale * (f32::from(code) - zero);
                }
            }
            // The low halves of the bytes hold the first half of the row, and the high halves hold the rest.
            Self::Int4 => {
                let (low, high) = row.split_at_mut(codes.len());
                for (value, &code) in low.iter_mut().zip(codes) {
                    *value = scale * (f32::from(code & 15) - zero);
                }
                for (value, &code) in high.iter_mut().zip(codes) {
                    *value = scale * (f32::from(code >> 4) - zero);
                }
            }
        }
    }
}

/// Summed in one fixed order, so that every CPU writes the same file.
#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a_blocks, a_rest) = a.as_chunks::<8>();
    let (b_blocks, b_rest) = b.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter_mut().zip(a_rest).zip(b_rest).for_each(|((sum, a), b)| *sum += a * b);
    sums.iter().sum()
}

/// The whole part of a value from 0 to below 256. A cast would check that range, and then not vectorise.
#[inline(always)]
fn low_byte(value: f32) -> u8 {
    (value.floor() + 8_388_608.0).to_bits() as u8
}

/// The 4-bit code nearest to a level.
fn nibble(level: f32) -> u8 {
    (level + 8.0).clamp(0.0, 15.0) as u8
}

/// The distance between 4-bit levels that keeps the direction of `values` best. They lie between -1 and 1.
fn best_step(values: &[f32], root_mean_square: f32) -> f32 {
    let mut levels = vec![0.0; values.len()];
    let unclipped = 1.0 / 7.5;
    let tried = STEPS.map(|step| step * root_mean_square).into_iter().chain([unclipped]).map(|step| {
        levels
            .iter_mut()
            .zip(values)
            .for_each(|(level, value)| *level = f32::from(nibble(value / step)) - 7.5);
        (dot(&levels, values) / dot(&levels, &levels).sqrt(), step)
    });
    tried.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(unclipped, |best| best.1)
}

/// `value` is within the range of an `f16`. What would be subnormal becomes zero.
fn to_f16(value: f32) -> u16 {
    let magnitude = (value.abs().to_bits() + (1 << 12)).saturating_sub(REBIAS) >> 13;
    if magnitude < 1 << 10 { 0 } else { ((value.to_bits() >> 16) & 0x8000 | magnitude) as u16 }
}

#[inline(always)]
fn from_f16(code: u16) -> f32 {
    let code = u32::from(code);
    let bits = (code & 0x8000) << 16 | (((code & 0x7fff) << 13) + REBIAS);
    f32::from_bits(if code & 0x7c00 == 0 { 0 } else { bits })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::random::Random;

    fn round_trip(precision: Precision, row: &[f32]) -> Vec<f32> {
        let mut codes = vec![0xff; precision.bytes(row.len())];
        let scale = precision.encode(row, &mut codes);
        let mut decoded = vec![f32::NAN; row.len()];
        precision.decode(&codes, scale, &mut decoded);
        decoded
    }

    #[test]
    fn a_row_of_any_length_and_magnitude_comes_back_within_its_precision() {
        for (precision, allowed) in Precision::ALL.into_iter().zip([0.0005, 0.006, 0.1]) {
            for (dim, magnitude) in [(1, 1.0), (7, 1e-30), (100, 1e30), (301, 3.0)] {
                let row = Random::new(dim as u64).uniform(dim, 1.0);
                let decoded =
                    round_trip(precision, &Vec::from_iter(row.iter().map(|value| value * magnitude)));
                let errors = Vec::from_iter(row.iter().zip(decoded).map(|(a, b)| a - b / magnitude));
                let error = (dot(&errors, &errors) / dot(&row, &row)).sqrt();
                assert!(error < allowed, "{precision}, {dim} values: {error}");
            }
            assert_eq!(round_trip(precision, &[0.0; 5]), [0.0; 5]);
        }
    }

    #[test]
    fn halves_are_those_of_ieee_754() {
        for (value, code) in
            [(0.0, 0), (1.0, 0x3c00), (-2.5, 0xc100), (32768.0, 0x7800), (0.333_251_95, 0x3555)]
        {
            assert_eq!((to_f16(value), from_f16(code)), (code, value));
        }
    }
}
