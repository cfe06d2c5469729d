//! Base64, with the standard alphabet and padding.

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

pub(super) fn encode(bytes: &[u8]) -> String {
    let digits = |group: &[u8]| {
        let bits = (0..3).fold(0, |bits, at| bits << 8 | usize::from(*group.get(at).unwrap_or(&0)));
        [0, 1, 2, 3]
            .map(|at| if at > group.len() { '=' } else { DIGITS[(bits >> (18 - 6 * at)) & 63].into() })
    };
    bytes.chunks(3).flat_map(digits).collect()
}

pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for group in text.trim_end_matches('=').as_bytes().chunks(4) {
        let add = |bits: u32, digit| Some(bits << 6 | DIGITS.iter().position(|known| known == digit)? as u32);
        let bits = group.iter().try_fold(0, add)? << (6 * (4 - group.len()));
        bytes.extend(&bits.to_be_bytes()[1..group.len()]);
    }
    Some(bytes)
}
