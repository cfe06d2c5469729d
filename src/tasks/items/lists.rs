//! Tells a cell such as `N100 N101 N102`, which lists several items, from the name of one item.

use hashbrown::HashSet;

use crate::base::error::{Result, quote};

use crate::base::flags::ITEM_SEPARATOR;
use crate::text::table::id::is_missing;
use crate::text::table::{Preview, token_list};

/// What stands between the items of a cell, if the first rows list several. A cell that `is_known` to a stored model is
/// one item.
pub(super) fn item_separator(preview: &Preview, is_known: &dyn Fn(&str) -> bool) -> Result<Option<String>> {
    let cells = Vec::from_iter(preview.position("item").into_iter().flat_map(|at| preview.values(at)));
    if token_list::are_lists(cells.iter().copied()) {
        return Ok(None);
    }
    for separator in [",", ";", "|", " "] {
        let lists = HashSet::<&str>::from_iter(cells.iter().copied().filter(|cell| cell.contains(separator)));
        let firsts = HashSet::<_>::from_iter(lists.iter().filter_map(|cell| parts(cell, separator).next()));
        // The parts of a name keep their places, and the items of a list do not.
        let moving = firsts.iter().filter(|&first| {
            lists.iter().any(|cell| parts(cell, separator).skip(1).any(|part| part == *first))
        });
        if 4 * moving.take(firsts.len() / 4 + 1).count() <= firsts.len()
            || lists.iter().any(|cell| is_known(cell))
        {
            continue;
        }
        let mut all = cells.iter().flat_map(|cell| parts(cell, separator));
        let prefix = all.clone().find(|part| !is_missing(part)).and_then(numbered_prefix);
        let is_pair = |cell: &&str| parts(cell, separator).count() == 2;
        let are_ids = prefix.is_some()
            && all.all(|part| numbered_prefix(part) == prefix || prefix == Some("") && is_missing(part));
        // `3 4` may as well be the place of one thing.
        if are_ids && !cells.iter().all(is_pair) {
            return Ok(Some(separator.into()));
        }
        let example = cells.iter().find(|cell| lists.contains(*cell)).copied().unwrap_or_default();
        if are_ids || separator != " " && 2 * lists.len() > HashSet::<_>::from_iter(&cells).len() {
            return Err(preview.top.error(format!(
                "cells such as {} seem to list several items; if they do, give {}, and if each is one item, {}",
                quote(example),
                ITEM_SEPARATOR.to(format_args!("{separator:?}")),
                ITEM_SEPARATOR.to("\"\"")
            )));
        }
    }
    Ok(None)
}

/// The items of a cell. A list in brackets, as databases and Python's sets have it, may also have quotes.
pub(super) fn parts<'a>(cell: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> + Clone {
    let inner = |(open, close): (char, char)| {
        cell.trim().strip_prefix(open)?.strip_suffix(close).filter(|inner: &&str| !inner.contains(close))
    };
    let inner = [('[', ']'), ('{', '}'), ('(', ')')].into_iter().find_map(inner);
    let quotes: &[char] = if inner.is_some() { &['\'', '"'] } else { &[] };
    let parts = inner.unwrap_or(cell).split(separator).map(move |part| part.trim().trim_matches(quotes));
    parts.filter(|part| !part.is_empty())
}

/// What stands before the number in an id such as `N100`.
fn numbered_prefix(id: &str) -> Option<&str> {
    let prefix = id.trim_end_matches(|c: char| c.is_ascii_digit());
    (prefix.len() < id.len()).then_some(prefix)
}
