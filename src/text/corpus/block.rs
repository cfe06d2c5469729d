//! A few megabytes of a corpus, which any thread can tokenize.

use std::ops::Range;
use std::sync::Arc;

use encoding_rs::UTF_8;
use memmap2::Mmap;
use unicode_segmentation::UnicodeSegmentation;

use crate::base::error::Result;
use crate::text::input::decode::{Damage, LineCounter, undecodable};
use crate::text::tokenizer::segmenter::{check_has_segmenter, needs_dictionary, word_ends};
use crate::text::tokenizer::text::Text;
use crate::text::tokenizer::{Sink, Tokenizer, is_space};

/// The size at which a block is full.
pub(crate) const BLOCK: usize = 2 << 20;

/// The most bytes in a token. Longer ones are skipped and counted.
pub(crate) const MAX_TOKEN: usize = 4096;

pub(crate) fn too_long_warning(count: u64) -> Option<String> {
    let plural = if count == 1 { "" } else { "s" };
    (count > 0).then(|| format!("skipped {count} token{plural} of more than {MAX_TOKEN} bytes"))
}

/// A plain file that should be UTF-8. Each piece is checked by the thread that tokenizes it.
pub(crate) struct MappedFile {
    pub name: String,
    pub map: Mmap,
}

pub(crate) enum Piece {
    Mapped(Arc<MappedFile>, Range<usize>),
    Text(String),
    /// Ready tokens, end to end, with the length of each. A length of zero ends a sentence.
    Tokens(String, Vec<u32>),
    EndOfLine,
}

/// Pieces of text, and ready tokens.
#[derive(Default)]
pub(crate) struct Block {
    pieces: Vec<Piece>,
    /// The size of the block's text.
    pub bytes: usize,
    /// How many of its pieces end inside a token, which is then too long on both sides of the cut.
    pub(crate) split_tokens: u64,
}

impl Block {
    /// Sentences of ready tokens. A block may end inside a sentence, so a sentence's length costs no memory.
    pub fn of_sentences<S>(sentences: impl IntoIterator<Item = S>) -> impl Iterator<Item = Result<Self>>
    where
        S: IntoIterator<Item: AsRef<str>>,
    {
        let mut tokens =
            sentences.into_iter().flat_map(|sentence| sentence.into_iter().map(Some).chain([None]));
        std::iter::from_fn(move || {
            let mut block = Self::default();
            while !block.is_full()
                && let Some(token) = tokens.next()
            {
                match token {
                    Some(token) => block.push_token(token.as_ref()),
                    None => block.end_sentence(),
                }
            }
            (!block.is_empty()).then_some(Ok(block))
        })
    }

    /// Makes each text one sentence, even if it is empty. A block may end inside a text.
    pub fn of_texts(
        mut texts: impl Iterator<Item = Result<Text>>,
        tokenizer: Tokenizer,
    ) -> impl Iterator<Item = Result<Block>> {
        // The current text, and how many of its bytes or tokens have been added.
        let mut open: Option<(Text, usize)> = None;
        let mut next = move || {
            let mut block = Block::default();
            while block.bytes < BLOCK / 2 {
                if open.is_none() {
                    open = texts.next().transpose()?.map(|text| (text, 0));
                }
                match &mut open {
                    Some((Text::Plain(text), done)) if *done < text.len() => {
                        *done += block.push_as_one_line(&text[*done..], tokenizer);
                    }
                    Some((Text::Tokens(tokens), done)) if *done < tokens.len() => {
                        block.push_token(&tokens[*done]);
                        *done += 1;
                    }
                    Some(_) => {
                        block.end_sentence();
                        open = None;
                    }
                    None => break,
                }
            }
            Ok(Some(block).filter(|block| !block.is_empty()))
        };
        std::iter::from_fn(move || next().transpose())
    }

    /// Whether the block has as much text as one thread should take at once.
    pub fn is_full(&self) -> bool {
        self.bytes >= BLOCK
    }

    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub(crate) fn push(&mut self, piece: Piece) {
        self.bytes += match &piece {
            Piece::Mapped(_, range) => range.len(),
            Piece::Text(text) | Piece::Tokens(text, _) => text.len(),
            // The end of a line has a size, so that a long run of empty rows also fills a block.
            Piece::EndOfLine => size_of::<Piece>(),
        };
        self.pieces.push(piece);
    }

    /// Adds a token that is taken as it stands. An empty one is left out.
    pub fn push_token(&mut self, token: &str) {
        if !token.is_empty() {
            // Enough of a long token to show that it is too long.
            let end = (MAX_TOKEN + 1..token.len()).find(|&at| token.is_char_boundary(at));
            self.push_ready(&token[..end.unwrap_or(token.len())]);
        }
    }

    /// Adds the start of `text` with spaces for its line breaks, and returns how many bytes that was.
    fn push_as_one_line(&mut self, text: &str, tokenizer: Tokenizer) -> usize {
        let (end, splits_token) =
            if text.len() > BLOCK { cut(&text.as_bytes()[..BLOCK], tokenizer) } else { (text.len(), false) };
        let text = &text[..end];
        let is_broken = memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some();
        self.push(Piece::Text(if is_broken { text.replace(['\n', '\r'], " ") } else { text.into() }));
        self.split_tokens += u64::from(splits_token);
        end
    }

    /// Adds a text, each line of which is a sentence.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub fn push_lines(&mut self, text: String) {
        self.push(Piece::Text(text));
        self.push(Piece::EndOfLine);
    }

    /// Ends a sentence.
    pub fn end_sentence(&mut self) {
        self.push_ready("");
    }

    fn push_ready(&mut self, token: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Tokens(text, lengths)) => {
                text.push_str(token);
                lengths.push(token.len() as u32);
                self.bytes += token.len() + 1;
            }
            _ => self.push(Piece::Tokens(token.into(), vec![token.len() as u32])),
        }
    }

    /// Gives `sink` the block's tokens, and returns how many were skipped as too long.
    pub(crate) fn scan(self, tokenizer: Tokenizer, sink: &mut impl Sink) -> Result<u64> {
        if tokenizer.has_dictionary() {
            check_has_segmenter(self.pieces.iter().map(|piece| match piece {
                Piece::Mapped(file, range) => &file.map[range.clone()],
                Piece::Text(text) => text.as_bytes(),
                Piece::Tokens(..) | Piece::EndOfLine => &[],
            }))?;
        }
        let mut sink = LengthFilter { sink, too_long: 0 };
        for piece in self.pieces {
            match piece {
                Piece::Mapped(file, range) => {
                    let line_at = |at: usize| LineCounter::default().pass(&file.map[..range.start + at]);
                    if let Some((at, damage)) = Damage::find(&file.map[range.clone()]).next() {
                        return Err(damage.error(&file.name, line_at(at)));
                    }
                    let text = str::from_utf8(&file.map[range.clone()])
                        .map_err(|error| undecodable(&file.name, line_at(error.valid_up_to()), UTF_8))?;
                    tokenizer.scan(text, &mut sink);
                    // SAFETY: the map is of a file and is only read, so dropping pages changes no byte of it.
                    // It keeps a corpus that has been read from counting as the process's memory.
                    #[cfg(unix)]
                    let _ = unsafe {
                        file.map.unchecked_advise_range(
                            memmap2::UncheckedAdvice::DontNeed,
                            range.start,
                            range.len(),
                        )
                    };
                }
                Piece::Text(text) => tokenizer.scan(&text, &mut sink),
                Piece::Tokens(text, lengths) => {
                    let mut rest = &text[..];
                    for length in lengths {
                        let token;
                        (token, rest) = rest.split_at(length as usize);
                        if token.is_empty() { sink.end_line() } else { sink.token(token) }
                    }
                }
                Piece::EndOfLine => sink.end_line(),
            }
        }
        Ok(sink.too_long.saturating_sub(self.split_tokens))
    }
}

/// Passes tokens on, except those above [`MAX_TOKEN`], which it counts.
struct LengthFilter<'a, S> {
    sink: &'a mut S,
    too_long: u64,
}

impl<S: Sink> Sink for LengthFilter<'_, S> {
    #[inline(always)]
    fn token(&mut self, token: &str) {
        if token.len() > MAX_TOKEN { self.too_long += 1 } else { self.sink.token(token) }
    }

    #[inline(always)]
    fn token_in(&mut self, text: &str, token: Range<usize>) {
        if token.len() > MAX_TOKEN { self.too_long += 1 } else { self.sink.token_in(text, token) }
    }

    #[inline(always)]
    fn end_line(&mut self) {
        self.sink.end_line();
    }
}

/// Where to end a block, given the next [`BLOCK`] bytes of a longer text, so that no token changes. It also returns
/// whether the cut is inside a token, which happens only to one that is too long anyway.
pub(crate) fn cut(text: &[u8], tokenizer: Tokenizer) -> (usize, bool) {
    const TAIL: usize = 32 * MAX_TOKEN;
    let boundary_from = |at: usize| (at..at + 4).find(|&at| text[at] & 0xc0 != 0x80).unwrap_or(at);
    let start = boundary_from(text.len() - TAIL);
    if let Some(space) = text[start..].iter().rposition(|&byte| is_space(byte)) {
        return (start + space + 1, false);
    }
    // Near the tail's ends the segmenter lacks context, so only the middle half counts.
    let valid_from = |at: usize| text[at..].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let middle = start + TAIL / 4..start + 3 * TAIL / 4;
    // Where a dictionary's word ends depends on the letters before it, back to the last mark.
    let is_sure = |segment: &str| {
        !tokenizer.has_dictionary() || !segment.starts_with(|c| c == '_' || needs_dictionary(c))
    };
    let segments = valid_from(start).split_word_bound_indices().filter(|segment| is_sure(segment.1));
    let boundary = segments.map(|(at, _)| start + at).find(|at| middle.contains(at)).or_else(|| {
        let has_words = tokenizer.has_dictionary() && valid_from(start).contains(needs_dictionary);
        has_words.then(|| word_ends(valid_from(0)))?.into_iter().find(|at| middle.contains(at))
    });
    match boundary {
        Some(at) if tokenizer != Tokenizer::Whitespace => (at, false),
        _ => (boundary_from(text.len() - TAIL / 2), true),
    }
}
