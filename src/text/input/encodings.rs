//! The encodings of the WHATWG standard. A build without the feature `encodings` has `utf8_only.rs` in this file's place.

use encoding_rs::DecoderResult;
pub(crate) use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Makes `text` what about `most` of `bytes` decode to. `bytes` are empty at the input's end. Returns how
/// many bytes it read, or `None` where it stopped at bytes that do not decode.
pub(crate) fn decode_part(
    decoder: &mut Decoder,
    bytes: &[u8],
    most: usize,
    lossy: bool,
    text: &mut Vec<u8>,
) -> Option<usize> {
    text.resize(3 * bytes.len().min(most) + 16, 0);
    let (is_malformed, read, written) = if lossy {
        let (_, read, written, _) = decoder.decode_to_utf8(bytes, text, bytes.is_empty());
        (false, read, written)
    } else {
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(bytes, text, bytes.is_empty());
        (matches!(result, DecoderResult::Malformed(..)), read, written)
    };
    text.truncate(written);
    (!is_malformed).then_some(read)
}
