//! Tells whether a column that is not read holds ids, relevances or weights, from its name and its first cells.

use hashbrown::HashSet;

use super::cells::is_decimal;
use super::id::is_missing;
use super::schema::is_named_like_an_id;
use crate::text::tokenizer::text::parse_relevance;

/// Parts of the names that people give to a column which says whether a pair is right.
const RELEVANCE_NAMES: [&str; 9] =
    ["relevan", "label", "rating", "score", "grade", "click", "correct", "judg", "target"];

/// The words of a column's name that mark its numbers as times or as keys.
const NO_WEIGHTS: &str =
    "time timestamp ts date datetime year month day created updated since start end key index";

/// The most values that a scale of relevance has.
const MOST_GRADES: usize = 10;

/// What pandas and R call the column of their rows' names, beside nothing at all.
pub(super) fn is_index(name: &str) -> bool {
    ["Unnamed: 0", "__index_level_0__"].contains(&name)
}

/// Whether a column's name is an id's, such as `doc_id`, `Doc ID`, `postID`, `id_review` or `qid`.
pub(super) fn is_id(name: &str) -> bool {
    let lower = name.to_lowercase();
    is_named_like_an_id(name)
        || name.strip_suffix("ID").is_some_and(|rest| rest.ends_with(char::is_lowercase))
        || lower.ends_with(" id")
        || lower.starts_with("id_")
        || ["id", "idx", "qid", "pid", "uid", "guid", "pmid", "docno", "documentid"].contains(&&*lower)
}

/// Whether a column that is no id has the name of a relevance, or only small numbers. One that `is_first` and whose
/// numbers all differ is the row's number.
pub(super) fn looks_like_relevance(name: &str, cells: &[&str], is_first: bool) -> bool {
    let distinct = HashSet::<_>::from_iter(cells).len();
    let repeats = distinct < cells.len();
    let scores: Option<Vec<_>> = cells.iter().copied().map(parse_relevance).collect();
    let is_small = |score: &f32| score.abs() <= if repeats { MOST_GRADES as f32 } else { 1.0 };
    let is_named = RELEVANCE_NAMES.iter().any(|part| name.to_lowercase().contains(part));
    let fits = match scores {
        Some(scores) => {
            is_named || (repeats || !is_first) && !scores.is_empty() && scores.iter().all(is_small)
        }
        None => is_named && distinct <= MOST_GRADES,
    };
    fits && !is_id(name) && !is_index(name)
}

/// Whether a column has numbers that are neither ids nor times.
pub(crate) fn looks_like_weights<'a>(name: &str, cells: impl Iterator<Item = &'a str>) -> bool {
    let lower = name.to_lowercase();
    let is_other = |word: &str| NO_WEIGHTS.split(' ').any(|other| other == word);
    let mut cells = cells.map(str::trim).filter(|cell| !is_missing(cell)).peekable();
    let has_numbers = cells.peek().is_some() && cells.all(is_decimal);
    lower.contains("weight")
        || has_numbers && !is_id(name) && !is_index(name) && !lower.split(['_', ' ', '-', '.']).any(is_other)
}
