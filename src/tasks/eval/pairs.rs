//! Word pairs with people's judgements of their similarity.

use std::path::Path;

use super::caseless::Caseless;
use super::correlation::{pearson, spearman};
use super::fields::read_fields;
use crate::base::error::{Error, Result};
use crate::engines::search::exact::cosine;
use crate::models::Embeddings;
use crate::text::input::source::name_of;
use crate::text::{Decoding, Dialect};

/// How many of a file's first rows tell its columns.
const FIRST_LINES: usize = 100;

/// The most lines, a title and a header among them, that may come before the first pair.
const PREAMBLE: usize = 5;

/// What a header calls the column of scores, in lower case.
const SCORE_NAMES: [&str; 8] =
    ["score", "sim", "similarity", "relatedness", "gold", "mean", "human (mean)", "simlex999"];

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
        let name = name_of(path.as_ref());
        let mut rest = read_fields(path.as_ref(), decoding, dialect, 3)?;
        let rows = rest.by_ref().take(FIRST_LINES).collect::<Result<Vec<_>>>()?;
        let not_a_pair = |line: usize, what: &str| {
            Error::input(format!(
                "{name}, line {line}: {what}; a line has two words and a score, as in `tiger cat 7.35`, or starts with #"
            ))
        };
        let score_column =
            |fields: &[String]| (2..fields.len()).find(|&column| number(&fields[column]).is_some());
        let found =
            (0..rows.len().min(PREAMBLE + 1)).find_map(|row| Some((row, score_column(&rows[row].1)?)));
        let (start, column) =
            found.ok_or_else(|| not_a_pair(rows.first().map_or(1, |row| row.0), "no pair starts here"))?;
        let (preamble, rows) = rows.split_at(start);
        // pandas and R write the row's number before it.
        let numbered = column > 2 && rows.iter().all(|row| row.1[0].parse::<u64>().is_ok());
        let first = usize::from(numbered);
        let width = rows[0].1.len();

        let header = preamble.last().map(|row| &row.1).filter(|names| names.len() == width);
        let is_score = |name: &String| SCORE_NAMES.contains(&&*name.to_lowercase());
        let named = header.and_then(|names| (first + 2..width).find(|&at| is_score(&names[at])));
        let column = named.unwrap_or(column);
        let value = |row: &(usize, Vec<String>)| row.1.get(column)?.parse::<u32>().ok().map(u64::from);
        let counts_rows = rows.len() > 2
            && rows.windows(2).all(|two| value(&two[0]).is_some_and(|one| value(&two[1]) == Some(one + 1)));
        if named.is_none() && counts_rows && width > column + 1 {
            return Err(Error::input(format!(
                "{name}: column {} seems to number the rows; remove it, or add a header that calls the right column \
                 `score`",
                column + 1
            )));
        }

        let mut pairs = Vec::new();
        for row in rows.iter().cloned().map(Ok).chain(rest) {
            let (line, fields) = row?;
            // If the score is the last column, an extra field comes from a decimal comma or a word with a space.
            if fields.len() <= column || width == column + 1 && fields.len() > width {
                let fault = format!("{} fields, where line {} has {width}", fields.len(), rows[0].0);
                return Err(not_a_pair(line, &fault));
            }
            let score = number(&fields[column])
                .ok_or_else(|| not_a_pair(line, &format!("{:?} is not a number", fields[column])))?;
            if numbered && fields[0].parse::<u64>().is_err() {
                return Err(not_a_pair(line, "it has no row number, as the lines above it do"));
            }
            let words = [fields[first].clone(), fields[first + 1].clone()];
            if words.iter().any(String::is_empty) {
                return Err(not_a_pair(line, "a word is missing"));
            }
            pairs.push((words, score));
        }

        let mut warnings = Vec::new();
        if let Some((last, _)) = preamble.last() {
            warnings
                .push(format!("{name}: up to line {last} there is no score, so that is taken for a header"));
        }
        if width > 3 && named.is_none() {
            let (a, b, score) = (first + 1, first + 2, column + 1);
            let columns = format!("the words are taken from {a} and {b}, and the score from {score}");
            warnings.push(format!("{name} has {width} columns: {columns}"));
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

/// Scores never run to thousands, so a comma is a decimal one.
fn number(field: &str) -> Option<f64> {
    field.replace(',', ".").replace('\u{2212}', "-").parse().ok().filter(|score: &f64| score.is_finite())
}
