//! Word pairs with people's judgements of their similarity.

use std::path::Path;

use super::caseless::Caseless;
use super::correlation::{pearson, spearman};
use super::fields;
use crate::base::error::{Error, Result};
use crate::engines::search::exact::cosine;
use crate::models::Embeddings;
use crate::text::input::place::Place;
use crate::text::table::cells::filled;
use crate::text::table::{Preview, Schema};
use crate::text::{Decoding, Dialect};

/// The most lines of titles that may stand above the first pair.
const MOST_TITLES: usize = 5;

/// What headers call the two words and the score.
const FIRSTS: &[&str] = &["word1", "w1", "worda", "term1", "first", "a"];
const SECONDS: &[&str] = &["word2", "w2", "wordb", "term2", "second", "b"];
const SCORES: &[&str] = &["sim", "similarity", "relatedness", "gold", "mean", "humanmean", "simlex999"];

/// Pairs of words with a score each, such as WordSim-353 or SimLex-999.
///
/// ```no_run
/// # fn main() -> w2v::Result<()> {
/// let model = w2v::Embeddings::open("corpus.w2v")?;
/// let score = w2v::WordPairs::open("wordsim353.tsv", w2v::Decoding::default())?.evaluate(&model);
/// println!("{:?} on {} pairs", score.spearman, score.answered);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct WordPairs {
    pairs: Vec<([String; 2], f64)>,
    warnings: Vec<String>,
}

/// How well a model's cosines agree with the scores of word pairs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PairScore {
    /// The rank correlation. There is none with fewer than two distinct scores or cosines.
    pub spearman: Option<f64>,
    /// The linear correlation.
    pub pearson: Option<f64>,
    /// The pairs whose words both have a vector.
    pub answered: usize,
    /// The other pairs.
    pub skipped: usize,
}

impl WordPairs {
    /// Reads lines of two words and a score, with tabs, commas, semicolons or spaces between them.
    ///
    /// `#` starts a comment, and there may be a header. Where there are more columns, the score is the one that
    /// the header calls `score` or the like, or else the first number after the words. If that number only counts
    /// the rows, the file is refused.
    pub fn open(path: impl AsRef<Path>, decoding: Decoding) -> Result<Self> {
        Self::open_with(path, decoding, &Dialect::new())
    }

    /// As [`open`](Self::open), for a file whose separator or comments must be stated.
    pub fn open_with(path: impl AsRef<Path>, decoding: Decoding, dialect: &Dialect) -> Result<Self> {
        let schema = Schema::new(dialect)
            .required("word 1", None)
            .or_called(FIRSTS)
            .required("word 2", None)
            .or_called(SECONDS)
            .required("score", None)
            .or_called(SCORES)
            .without_header(&[&["word 1", "word 2", "score"]]);
        let mut table = fields::open(path.as_ref(), decoding, schema.clone(), 3)?;
        let preview = &mut table.preview;
        preview.rows.retain(|row| filled(row) > 0);
        let titles = preview.rows.iter().take(MOST_TITLES + 1).position(|row| first_number(row).is_some());
        let titles = titles.filter(|_| preview.separator.is_some());
        let titles = titles.ok_or_else(|| not_a_pair(&preview.top, "no pair starts here"))?;
        preview.rows.drain(..titles);
        let mut warnings = Vec::new();
        if titles > 0
            || preview.names.as_ref().is_some_and(|names| schema.position_among("score", names).is_none())
        {
            warnings.push(format!("{}: what stands above the first score is taken for a header", table.name));
        }
        let [first, second, column] = columns(preview, &schema, &mut warnings)?;
        let width = preview.rows[0].len();
        let mut pairs = Vec::new();
        for row in fields::rows(table).skip(titles) {
            let (place, mut cells) = row?;
            // If the score is the last column, an extra field comes from a decimal comma or a word with a space.
            if cells.len() <= column.max(first).max(second) || width == column + 1 && cells.len() > width {
                return Err(not_a_pair(
                    &place,
                    &format!("{} fields, where the first pair has {width}", cells.len()),
                ));
            }
            let score = number(&cells[column])
                .ok_or_else(|| not_a_pair(&place, &format!("{:?} is not a number", cells[column])))?;
            let words = [first, second].map(|at| std::mem::take(&mut cells[at]));
            if words.iter().any(String::is_empty) {
                return Err(not_a_pair(&place, "a word is missing"));
            }
            pairs.push((words, score));
        }
        Ok(Self { pairs, warnings })
    }

    /// What had to be assumed about the file.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Scores a model as gensim's `evaluate_word_pairs` does, ignoring case, but over the whole vocabulary.
    /// A model with subwords answers for unseen words too.
    pub fn evaluate(&self, model: &Embeddings) -> PairScore {
        let caseless = Caseless::new(model, self.pairs.iter().flat_map(|pair| &pair.0), usize::MAX);
        let vector = |word: &str| caseless.find(word).map(|row| model.row(row)).or_else(|| model.get(word));
        let answers =
            self.pairs.iter().filter_map(|([a, b], score)| Some((*score, cosine(&vector(a)?, &vector(b)?))));
        // Cosines are rounded to `f32`, so that all pairs of a word with itself tie at 1.
        let (scores, cosines): (Vec<_>, Vec<_>) =
            answers.map(|(score, cosine)| (score, f64::from(cosine as f32))).unzip();
        PairScore {
            spearman: spearman(&scores, &cosines),
            pearson: pearson(&scores, &cosines),
            answered: scores.len(),
            skipped: self.pairs.len() - scores.len(),
        }
    }
}

/// The positions of the two words and of the score. Those that the header does not name are told by the first rows.
fn columns(preview: &Preview, schema: &Schema, warnings: &mut Vec<String>) -> Result<[usize; 3]> {
    let file = &preview.top.file;
    let row = &preview.rows[0];
    let first_number = first_number(row).unwrap_or_default();
    let named =
        |role| schema.position_among(role, preview.names.as_ref().filter(|names| names.len() == row.len())?);
    let score = named("score").unwrap_or(first_number);
    // pandas and R write the row's number before it.
    let is_numbered = first_number > 2 && preview.values(0).all(|cell| cell.parse::<u64>().is_ok());
    let usual = (usize::from(is_numbered), usize::from(is_numbered) + 1);
    let (first, second) = named("word 1").zip(named("word 2")).unwrap_or(usual);
    if named("score").is_none() && row.len() > 3 {
        let values =
            Vec::from_iter(preview.values(score).map(|cell| cell.parse::<u32>().ok().map(u64::from)));
        let counts_rows = values.windows(2).all(|two| two[0].is_some_and(|one| two[1] == Some(one + 1)));
        if counts_rows && values.len() > 2 && row.len() > score + 1 {
            return Err(Error::input(format!(
                "{file}: column {} seems to number the rows; remove it, or add a header that calls the right column \
                 `score`",
                score + 1
            )));
        }
        let [a, b, score] = [first, second, score].map(|at| at + 1);
        warnings.push(format!(
            "{file} has {} columns: the words are taken from {a} and {b}, and the score from {score}",
            row.len()
        ));
    }
    Ok([first, second, score])
}

/// The position of the first number after two words.
fn first_number(row: &[String]) -> Option<usize> {
    (2..row.len()).find(|&at| number(&row[at]).is_some())
}

fn not_a_pair(place: &Place, fault: &str) -> Error {
    place
        .error(format!("{fault}; a line has two words and a score, as in `tiger cat 7.35`, or starts with #"))
}

/// Scores never run to thousands, so a comma is a decimal one.
fn number(field: &str) -> Option<f64> {
    field
        .trim()
        .replace(',', ".")
        .replace('\u{2212}', "-")
        .parse()
        .ok()
        .filter(|score: &f64| score.is_finite())
}
