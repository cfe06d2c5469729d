//! Analogy questions.

use std::path::Path;

use super::caseless::Caseless;
use super::fields;
use crate::base::error::{Error, Result};
use crate::base::memory::check_memory;
use crate::models::{Embeddings, Query, SearchOptions};
use crate::text::input::source::name_of;
use crate::text::table::Schema;
use crate::text::{Decoding, Dialect};

/// How many results are searched for one that is not a question's word in another letter case. gensim does the same.
const CONSIDERED: usize = 5;

/// About what a question's query and its answers take.
const BYTES_PER_QUESTION: u128 = 1000;

/// Questions of the form "a is to b as c is to d", in sections, as in word2vec's `questions-words.txt`.
///
/// ```no_run
/// # fn main() -> w2v::Result<()> {
/// let model = w2v::Embeddings::open("corpus.w2v")?;
/// let questions = w2v::Analogies::open("questions-words.txt", w2v::Decoding::default())?;
/// let score = questions.evaluate(&model, &w2v::SearchOptions::new().top_words(30_000))?;
/// println!("{:?} on {} questions", score.accuracy(), score.answered);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Analogies {
    sections: Vec<String>,
    /// Each with the number of its section, unless it comes before the first.
    questions: Vec<(Option<usize>, [String; 4])>,
}

/// How a model did on analogies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AnalogyScore {
    /// The questions whose best answer was the right one.
    pub correct: usize,
    /// The questions whose four words were all among those searched.
    pub answered: usize,
    /// The other questions.
    pub skipped: usize,
    /// The same figures for each section, after its name, in the file's order.
    pub sections: Vec<(String, AnalogyScore)>,
}

impl AnalogyScore {
    /// The share of the answered questions that were right, if any was answered.
    pub fn accuracy(&self) -> Option<f64> {
        (self.answered > 0).then(|| self.correct as f64 / self.answered as f64)
    }

    fn count(&mut self, section: Option<usize>, correct: Option<bool>) {
        self.correct += usize::from(correct == Some(true));
        self.answered += usize::from(correct.is_some());
        self.skipped += usize::from(correct.is_none());
        if let Some(section) = section {
            self.sections[section].1.count(None, correct);
        }
    }
}

impl Analogies {
    /// Reads lines of four words. `: name` starts a section, and `#` a comment. Any other line is an error.
    pub fn open(path: impl AsRef<Path>, decoding: Decoding) -> Result<Self> {
        Self::open_with(path, decoding, &Dialect::new())
    }

    /// As [`open`](Self::open), for a file whose separator or comments must be stated.
    pub fn open_with(path: impl AsRef<Path>, decoding: Decoding, dialect: &Dialect) -> Result<Self> {
        let name = name_of(path.as_ref());
        let (mut sections, mut questions) = (Vec::new(), Vec::new());
        for row in fields::rows(fields::open(path.as_ref(), decoding, Schema::new(dialect), 4)?) {
            let (place, fields) = row?;
            let words: Result<[String; 4], _> = fields.clone().try_into();
            // `:) :( good bad` is a question.
            if fields[0].starts_with(':') && (words.is_err() || fields[0] == ":") {
                sections.push(fields.join(" ").trim_start_matches([':', ' ']).into());
                continue;
            }
            let words =
                words.ok().filter(|words| words.iter().all(|word| !word.is_empty())).ok_or_else(|| {
                    Error::input(format!(
                        "{place}: an analogy has four words, as in `man king woman queen`, and this \
                     line has {}; correct it, or start it with # or, for a section, with a colon",
                        fields.iter().filter(|field| !field.is_empty()).count()
                    ))
                })?;
            questions.push((sections.len().checked_sub(1), words));
        }
        if questions.is_empty() {
            return Err(Error::input(format!(
                "{name} has no analogy; give lines such as `man king woman queen`"
            )));
        }
        Ok(Self { sections, questions })
    }

    /// Scores a model as gensim's `evaluate_word_analogies` does: case is ignored, a question's own three
    /// words are no answer, and a question with a word outside [`SearchOptions::top_words`] is skipped.
    pub fn evaluate(&self, model: &Embeddings, options: &SearchOptions) -> Result<AnalogyScore> {
        let count = self.questions.len();
        check_memory(&format!("answering {count} questions"), count as u128 * BYTES_PER_QUESTION)?;
        let words = self.questions.iter().flat_map(|question| &question.1);
        let caseless = Caseless::new(model, words, options.top_words.unwrap_or(usize::MAX));
        let sections = self.sections.iter().map(|name| (name.clone(), AnalogyScore::default())).collect();
        let mut score = AnalogyScore { sections, ..AnalogyScore::default() };

        let (mut asked, mut queries) = (Vec::new(), Vec::new());
        for (section, words) in &self.questions {
            if let [Some(a), Some(b), Some(c), Some(d)] = words.each_ref().map(|word| caseless.find(word)) {
                let word = |row| model.word(row).unwrap_or_default();
                queries.push(Query::analogy(word(a), word(b), word(c)));
                asked.push((*section, [a, b, c], d));
            } else {
                score.count(*section, None);
            }
        }
        // The score is that of the vectors, whatever index the model has.
        let found = model.search_batch(&queries, &options.clone().k(CONSIDERED).exact(true))?;
        for ((section, given, expected), hits) in asked.into_iter().zip(found) {
            let mut answers = hits.iter().map(|hit| caseless.of_spelling(hit.word));
            let answer = answers.find(|row| row.is_none_or(|row| !given.contains(&row))).flatten();
            score.count(section, Some(answer == Some(expected)));
        }
        Ok(score)
    }
}
