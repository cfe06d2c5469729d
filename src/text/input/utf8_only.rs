//! What stands in for `encoding_rs` in a build without the feature `encodings`. It decodes UTF-8 alone.

use std::borrow::Cow;

const MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Encoding(&'static str);

pub(crate) const UTF_8: &Encoding = &Encoding("UTF-8");
pub(crate) const UTF_16BE: &Encoding = &Encoding("UTF-16BE");
pub(crate) const UTF_16LE: &Encoding = &Encoding("UTF-16LE");

impl Encoding {
    pub fn for_label_no_replacement(label: &[u8]) -> Option<&'static Self> {
        label.eq_ignore_ascii_case(b"utf8").then_some(UTF_8)
    }

    pub fn for_bom(head: &[u8]) -> Option<(&'static Self, usize)> {
        head.starts_with(MARK).then_some((UTF_8, MARK.len()))
    }

    pub fn name(&self) -> &'static str {
        self.0
    }

    /// The text, and whether any bytes were replaced.
    pub fn decode_without_bom_handling<'a>(&self, bytes: &'a [u8]) -> (Cow<'a, str>, bool) {
        let text = String::from_utf8_lossy(bytes);
        let has_replaced = matches!(text, Cow::Owned(_));
        (text, has_replaced)
    }

    pub fn decode<'a>(&self, bytes: &'a [u8]) -> (Cow<'a, str>, bool) {
        self.decode_without_bom_handling(bytes.strip_prefix(MARK).unwrap_or(bytes))
    }

    pub fn new_decoder(&self) -> Decoder {
        Decoder { waiting: Vec::new(), is_at_start: true }
    }
}

pub(crate) struct Decoder {
    /// The start of a character whose other bytes are still to come.
    waiting: Vec<u8>,
    is_at_start: bool,
}

impl Decoder {
    pub fn encoding(&self) -> &'static Encoding {
        UTF_8
    }
}

/// Makes `text` what the first `most` of `bytes` decode to. `bytes` are empty at the input's end. Returns how many
/// bytes it read, or `None` where it stopped at bytes that do not decode.
pub(crate) fn decode_part(
    decoder: &mut Decoder,
    bytes: &[u8],
    most: usize,
    lossy: bool,
    text: &mut Vec<u8>,
) -> Option<usize> {
    text.clear();
    let read = bytes.len().min(most);
    let joined = [&std::mem::take(&mut decoder.waiting), &bytes[..read]].concat();
    let mut rest = &joined[..];
    loop {
        let error = str::from_utf8(rest).err();
        let (valid, after) = rest.split_at(error.map_or(rest.len(), |error| error.valid_up_to()));
        text.extend(valid.strip_prefix(MARK).filter(|_| decoder.is_at_start).unwrap_or(valid));
        decoder.is_at_start &= valid.is_empty();
        let invalid = match error.map(|error| error.error_len()) {
            None => return Some(read),
            Some(None) if !bytes.is_empty() => {
                decoder.waiting = after.into();
                return Some(read);
            }
            Some(_) if !lossy => return None,
            Some(length) => length.unwrap_or(after.len()),
        };
        text.extend("\u{fffd}".as_bytes());
        decoder.is_at_start = false;
        rest = &after[invalid..];
    }
}
