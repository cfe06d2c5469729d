//! Recognises a log with an event a row that is about to be read as text.

use hashbrown::HashSet;

/// Fewer lines than this tell too little.
const FEWEST_LINES: usize = 20;

/// A warning, if a file's first `lines` all have the same few cells, none of them a text. Each row would be a sentence,
/// so no item would ever meet another.
pub(super) fn warning(name: &str, lines: &[String]) -> Option<String> {
    // The last may have been cut off.
    let lines =
        Vec::from_iter(lines[..lines.len().saturating_sub(1)].iter().filter(|line| !line.trim().is_empty()));
    let delimiter = ['\t', ',', ';', '|']
        .into_iter()
        .find(|&mark| lines.first().is_some_and(|line| line.contains(mark)))?;
    let rows = Vec::from_iter(lines.iter().map(|line| Vec::from_iter(line.split(delimiter))));
    let width = rows[0].len();
    let is_short = |cell: &&str| !cell.starts_with(' ') && cell.split(' ').count() <= 2;
    if rows.len() < FEWEST_LINES
        || width > 12
        || !rows.iter().all(|row| row.len() == width && row.iter().all(is_short))
    {
        return None;
    }
    // In sequences that happen to be of one length, the same tokens stand in every column. Users and items
    // may share their numbers too, but not with a time or an action.
    let column = |at: usize| rows.iter().map(move |row| row[at]);
    let first = HashSet::<_>::from_iter(column(0));
    let is_unlike_the_first = |at| 10 * column(at).filter(|cell| first.contains(cell)).count() < rows.len();
    (1..width).any(is_unlike_the_first).then(|| {
        format!(
            "{name} looks like a table with an event a row, and each row is taken for a sentence; to make each user's or \
             basket's rows one sentence, use `w2v items train` with --group-column and --item-column, or for a list of \
             edges `w2v graph train`"
        )
    })
}
