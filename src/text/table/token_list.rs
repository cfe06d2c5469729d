//! A list of tokens in one cell, as pandas, NumPy and JSON write it: `['a', "it's"]`, `['a' 'b']` or `[7, 8]`.

use std::str::Chars;

use super::id::is_missing;

/// The tokens, if the whole cell is such a list. A missing value, such as `nan`, gives an empty one.
pub(crate) fn parse(cell: &str) -> Option<Vec<String>> {
    let mut rest = cell.trim().strip_prefix('[')?.strip_suffix(']')?.trim_start();
    if let Ok(tokens) = serde_json::from_str(cell) {
        return Some(tokens);
    }
    let mut tokens = Vec::new();
    while !rest.is_empty() {
        let (token, after) = item(rest)?;
        tokens.push(token);
        rest = after.trim_start().strip_prefix(',').unwrap_or(after).trim_start();
    }
    Some(tokens)
}

/// Whether most of the cells that are not blank are lists.
pub(crate) fn are_lists<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let are_lists: Vec<_> =
        cells.filter(|cell| !cell.trim().is_empty()).map(|cell| parse(cell).is_some()).collect();
    2 * are_lists.iter().filter(|&&is_list| is_list).count() > are_lists.len()
}

/// The string or the number at the start of `text`, and what follows it.
fn item(text: &str) -> Option<(String, &str)> {
    // NumPy 2 prints its scalars as `np.str_('a')` and `np.int64(7)`.
    if text.starts_with("np.") {
        let (token, after) = literal(text.split_once('(')?.1)?;
        return Some((token, after.strip_prefix(')')?));
    }
    literal(text)
}

fn literal(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let mut token = String::new();
    let Some(quote @ ('\'' | '"')) = characters.next() else {
        let (number, after) = text.split_at(text.find([',', ' ', '\n', ')']).unwrap_or(text.len()));
        if !number.trim().is_empty() && is_missing(number) {
            return Some((token, after));
        }
        return number
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite())
            .map(|_| (number.into(), after));
    };
    loop {
        match characters.next()? {
            '\\' => token.push(escaped(&mut characters)?),
            end if end == quote => return Some((token, characters.as_str())),
            other => token.push(other),
        }
    }
}

/// The character that the text after a backslash stands for in Python.
fn escaped(characters: &mut Chars) -> Option<char> {
    let digits = match characters.next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        other => return Some(other),
    };
    char::from_u32(u32::from_str_radix(&characters.take(digits).collect::<String>(), 16).ok()?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_are_read_as_their_writers_meant_them_and_brackets_in_prose_are_not() {
        for (cell, tokens) in [
            (r#"['sku-10', "it's", 'a, \'b\' "c"\xa0\\']"#, Some("sku-10|it's|a, 'b' \"c\"\u{a0}\\")),
            (r#"["\ud83d\ude00", "b"]"#, Some("😀|b")),
            ("['a' 'b'\n 'c']", Some("a|b|c")),
            ("[ 7 80]", Some("7|80")),
            ("[np.int64(7), np.str_('a')]", Some("7|a")),
            ("['a', nan, 'nan', None]", Some("a||nan|")),
            ("[]", Some("")),
            ("[deleted]", None),
            ("[1] and [2]", None),
            ("['a' ... 'z']", None),
        ] {
            assert_eq!(super::parse(cell).map(|tokens| tokens.join("|")).as_deref(), tokens, "{cell}");
        }
    }
}
