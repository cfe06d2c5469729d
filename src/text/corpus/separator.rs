//! Lines such as `101,205,307`, whose tokens have one character between them.

use crate::base::error::{Error, Result, quote};
use crate::base::flags::TOKEN_SEPARATOR;
use crate::base::options::Value;
use crate::text::table::cells::split_quoted;
use crate::text::tokenizer::Tokenizer;
use crate::text::tokenizer::segmenter::needs_dictionary;

impl Value for char {
    const PLACEHOLDER: &str = "CHARACTER";

    fn parse(text: &str) -> Result<Self> {
        let character = if ["\\t", "tab"].contains(&text) { Some('\t') } else { text.parse().ok() };
        character
            .ok_or_else(|| Error::setting(format!("{text:?} is not one character; give one such as a comma")))
    }
}

/// The tokens of a line, without the spaces around them. As in CSV, one that holds the separator is in quotes.
pub(crate) fn split_tokens(line: &str, separator: char) -> Vec<String> {
    let quoted =
        line.contains('"').then(|| split_quoted(line, separator.into(), &mut || Ok(None)).ok()).flatten();
    let token = |cell: &str| Some(cell.trim().to_owned()).filter(|token| !token.is_empty());
    match quoted {
        Some(cells) => cells.iter().filter_map(|cell| token(cell)).collect(),
        None => line.split(separator).filter_map(token).collect(),
    }
}

/// Advice for a text whose first `lines` are mostly such lists, which `tokenizer` does not cut apart.
pub(crate) fn advice(name: &str, lines: &[String], tokenizer: Tokenizer) -> Option<String> {
    [',', ';', '|'].into_iter().find_map(|separator| {
        let is_list = |line: &&String| {
            line.contains(separator)
                && !line.contains(needs_dictionary)
                && line.split(separator).all(|cell| !cell.trim().contains(char::is_whitespace))
        };
        let lists: Vec<_> = lines.iter().filter(is_list).collect();
        let mut tokens = lists.iter().flat_map(|line| tokenizer.tokenize(line));
        let token =
            tokens.find(|token| token.contains(separator)).filter(|_| 2 * lists.len() > lines.len())?;
        Some(format!(
            "{name} has tokens such as {}; to cut them apart, give {}",
            quote(token),
            TOKEN_SEPARATOR.to(format_args!("\"{separator}\""))
        ))
    })
}
