//! Short cuts for reading and printing the values that nearly all vectors hold, such as `-0.0679819`.

const ZEROS: u128 = u128::from_le_bytes([b'0'; 16]);

/// As [`fast_float2::parse_partial`]: the number at the start of `text`, and its length.
#[inline]
pub(super) fn parse_start(text: &[u8]) -> Option<(f32, usize)> {
    parse_short(text).or_else(|| fast_float2::parse_partial(text).ok())
}

/// Takes a digit, a point and up to 15 decimals, with no branch that depends on the sign or the length.
#[inline]
fn parse_short(text: &[u8]) -> Option<(f32, usize)> {
    let sign = usize::from(*text.first()? == b'-');
    let [whole @ b'0'..=b'9', b'.', decimals @ ..] = text[sign..].first_chunk::<18>()? else { return None };
    let digits = u128::from_le_bytes(*decimals) ^ ZEROS;
    // A byte over 9 has its top bit set, or gets it from the sum.
    let others =
        (digits | digits.wrapping_add(u128::from_le_bytes([0x76; 16]))) & u128::from_le_bytes([0x80; 16]);
    let count = others.trailing_zeros() as usize / 8;
    if matches!(decimals.get(count)?, b'e' | b'E') {
        return None;
    }
    let digits = digits & ((others ^ (others - 1)) >> 8);
    let upper = i64::from(whole - b'0') * 100_000_000 + eight_digits(digits as u64);
    let value = (upper * 100_000_000 + eight_digits((digits >> 64) as u64)) as f64 * 1e-16;
    // The three roundings leave `value` under 4 units from the truth. That matters only halfway between two `f32`s.
    let from_halfway = (value.to_bits() % (1 << 29)).abs_diff(1 << 28);
    let signed = f32::from_bits((value as f32).to_bits() | (sign as u32) << 31);
    (from_halfway > 4).then_some((signed, sign + 2 + count))
}

/// The number whose digits are these bytes, with the first digit in the lowest.
#[inline]
fn eight_digits(digits: u64) -> i64 {
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & 0xffff_ffff) as i64
}

/// Appends each value and a `separator`, in the fewest digits that read back the same, as [`ryu`] prints them.
pub(super) fn print(values: &[f32], separator: u8, text: &mut Vec<u8>) {
    const GROUP: usize = 32;
    /// More than a value and its separator take.
    const ROOM: usize = 24;
    // Each step is taken for a group of values, so that the processor can work on several at once.
    let mut numbers = [0; GROUP];
    let mut digits = [0; GROUP];
    let mut printed = [0; GROUP * ROOM];
    for values in values.chunks(GROUP) {
        for (number, &value) in numbers.iter_mut().zip(values) {
            // 0 stands for a value that the short cut does not take.
            *number = shortest(value).unwrap_or(0);
        }
        for (digits, &number) in digits.iter_mut().zip(&numbers[..values.len()]) {
            *digits = digits_of(number);
        }
        let mut end = 0;
        for (&digits, &value) in digits.iter().zip(values) {
            let place = &mut printed[end..end + ROOM];
            let length =
                if digits == 0 { print_any(value, place) } else { print_digits(value, digits, place) };
            place[length] = separator;
            end += length + 1;
        }
        text.extend_from_slice(&printed[..end]);
    }
}

fn print_any(value: f32, place: &mut [u8]) -> usize {
    let mut buffer = ryu::Buffer::new();
    let text = buffer.format(value).as_bytes();
    place[..text.len()].copy_from_slice(text);
    text.len()
}

/// Prints the sign of `value` and all 16 `digits`, and returns the length without the zeros at the end.
#[inline]
fn print_digits(value: f32, digits: u128, place: &mut [u8]) -> usize {
    let sign = usize::from(value.is_sign_negative());
    place[0] = b'-';
    place[sign..][..2].copy_from_slice(&[digits as u8 | b'0', b'.']);
    place[sign + 2..][..16].copy_from_slice(&(digits >> 8 | ZEROS).to_le_bytes());
    sign + 2 + (15 - digits.leading_zeros() as usize / 8).max(1)
}

/// The shortest decimal that reads back as the size of `value`, times 10¹⁵. It takes sizes from 2⁻¹⁹ to 8, but no
/// powers of two, whose neighbours are not equally far.
#[inline]
fn shortest(value: f32) -> Option<u64> {
    const FIVES: [u64; 14] = {
        let mut powers = [1; 14];
        let mut at = 1;
        while at < powers.len() {
            powers[at] = 5 * powers[at - 1];
            at += 1;
        }
        powers
    };
    let fraction = u64::from(value.to_bits() % (1 << 23));
    let binary_places = 150u32.wrapping_sub(value.abs().to_bits() >> 23);
    if fraction == 0 || !(21..=42).contains(&binary_places) {
        return None;
    }
    // With so many decimal places, neighbouring floats are 1 to 10 units apart. 1233 / 4096 is log₁₀ 2.
    let places = binary_places * 1233 / 4096 + 1;
    let half_gap = FIVES[places as usize];
    let exact = 2 * (fraction | 1 << 23) * half_gap;
    let shift = binary_places - places + 1;
    let shorter = ((exact + half_gap) >> shift) / 10 * 10;
    // A tie goes to the even number.
    let nearest = (exact + (1 << (shift - 1)) - 1 + (exact >> shift) % 2) >> shift;
    let units = std::hint::select_unpredictable(shorter << shift > exact - half_gap, shorter, nearest);
    Some((units * FIVES[15 - places as usize]) << (15 - places))
}

/// The 16 digits of a number, a byte each, with the first in the lowest.
#[inline]
fn digits_of(number: u64) -> u128 {
    static FOURS: [u32; 10_000] = {
        let mut fours = [0; 10_000];
        let mut at = 1;
        while at < fours.len() {
            fours[at] = fours[at / 10] >> 8 | (at as u32 % 10) << 24;
            at += 1;
        }
        fours
    };
    let four = |number: u32| u128::from(FOURS[number as usize]);
    let eight = |number: u32| four(number / 10_000) | four(number % 10_000) << 32;
    eight((number / 100_000_000) as u32) | eight((number % 100_000_000) as u32) << 64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn assert_as_the_general_parser(start: &[u8]) {
        let text = [start, &[b' '; 20]].concat();
        let bits = |(value, length): (f32, usize)| (value.to_bits(), length);
        assert_eq!(parse_start(&text).map(bits), fast_float2::parse_partial(&text).ok().map(bits));
    }

    #[test]
    fn values_are_printed_as_by_ryu() {
        // The second step leaves few bits, which gives ties, short decimals and powers of two.
        for value in (0..u32::MAX).step_by(10_007).chain((0..u32::MAX).step_by(1 << 13)).map(f32::from_bits) {
            let mut text = Vec::new();
            print(&[value], b' ', &mut text);
            assert_eq!(str::from_utf8(text.trim_ascii_end()), Ok(ryu::Buffer::new().format(value)));
        }
    }

    proptest! {
        #![proptest_config(Config { cases: 10_000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn the_short_cut_gives_the_same_bits(text in "[-+]?[0-9]{0,2}\\.0{0,9}[0-9]{0,12}([eE]-?[0-9])?", after: u8) {
            assert_as_the_general_parser(&[text.as_bytes(), &[after]].concat());
        }

        #[test]
        fn values_near_halfway_are_rounded_once(below in 0.001f32..10.0, decimals in 13usize..17) {
            let halfway = f64::from(below).midpoint(below.next_up().into());
            assert_as_the_general_parser(format!("{halfway:.decimals$}").as_bytes());
        }
    }
}
