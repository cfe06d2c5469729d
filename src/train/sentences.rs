//! A caller's sentences as blocks.

use crate::corpus::block::Block;
use crate::error::Result;

/// A block may end inside a sentence, so a sentence's length costs no memory.
pub(super) fn blocks<S: IntoIterator>(
    sentences: impl IntoIterator<Item = S>,
    mut push: impl FnMut(&mut Block, S::Item),
) -> impl Iterator<Item = Result<Block>> {
    let mut tokens = sentences.into_iter().flat_map(|sentence| sentence.into_iter().map(Some).chain([None]));
    std::iter::from_fn(move || {
        let mut block = Block::default();
        while !block.is_full()
            && let Some(token) = tokens.next()
        {
            match token {
                Some(token) => push(&mut block, token),
                None => block.end_sentence(),
            }
        }
        (!block.is_empty()).then_some(Ok(block))
    })
}
