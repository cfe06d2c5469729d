//! A corpus's tokens, one by one.

use super::files::Corpus;
use super::reader::Reader;
use crate::base::error::{Error, Result};
use crate::text::tokenizer::Sink;

/// Gives `each` the tokens that training would see, with `None` after each sentence. Returns the warnings.
pub(crate) fn for_each_token<E: From<Error>>(
    corpus: &Corpus,
    each: impl FnMut(Option<&str>) -> Result<(), E>,
) -> Result<Vec<String>, E> {
    struct Calls<F, E> {
        each: F,
        in_sentence: bool,
        outcome: Result<(), E>,
    }
    impl<F: FnMut(Option<&str>) -> Result<(), E>, E> Sink for Calls<F, E> {
        fn token(&mut self, token: &str) {
            self.in_sentence = true;
            if self.outcome.is_ok() {
                self.outcome = (self.each)(Some(token));
            }
        }
        fn end_line(&mut self) {
            if std::mem::take(&mut self.in_sentence) && self.outcome.is_ok() {
                self.outcome = (self.each)(None);
            }
        }
    }

    let mut reader = Reader::new(corpus, corpus.tokenizer.unwrap_or_default());
    let mut too_long = 0;
    let mut calls = Calls { each, in_sentence: false, outcome: Ok(()) };
    while let Some(block) = reader.next().transpose()? {
        too_long += block.scan(corpus.tokenizer.unwrap_or_default(), &mut calls)?;
        std::mem::replace(&mut calls.outcome, Ok(()))?;
    }
    Ok(reader.warnings().into_iter().chain(super::block::too_long_warning(too_long)).collect())
}
