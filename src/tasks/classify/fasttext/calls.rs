//! The calls of fastText's Python package on a classifier, with its order of labels and its way of counting.

use std::io::{BufRead, BufReader};
use std::path::Path;

use super::FastTextClassifier;
use super::input::{TextVectors, next_token};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result, check_finite};
use crate::base::memory::reserve;
use crate::models::formats::fasttext::END_OF_LINE;
use crate::models::{Embeddings, WordsBuilder};
use crate::tasks::classify::ranking::LabelProbability;
use crate::text::input::source::Source;

/// A label's place in the model's file, and its probability.
pub(crate) type Labelled = (usize, f32);

/// Which labels a text is given.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub k: usize,
    pub threshold: f32,
}

impl FastTextClassifier {
    /// A text's likeliest labels. A text that has no row at all gets none.
    pub fn labels_of(&self, text: &str, choice: Choice) -> Result<Vec<Labelled>> {
        let found = self.with_vectors(|vectors| self.line_labels(vectors, text.as_bytes(), true, choice))?;
        Ok(found.into_iter().flatten().map(|found| (found.label as usize, found.probability)).collect())
    }

    pub fn sentence_vector(&self, text: &str) -> Vec<f32> {
        self.with_vectors(|vectors| vectors.of(text.as_bytes()).to_vec())
    }

    pub fn word_vector(&self, word: &str) -> Vec<f32> {
        TextVectors::new(&self.file, None).of_word(word.as_bytes()).to_vec()
    }

    /// The words with their vectors and counts. Of words that differ only in bytes that are not UTF-8, the first is kept.
    pub fn word_vectors(&self) -> Result<Embeddings> {
        let dim = self.file.settings.dim;
        let mut words = WordsBuilder::default();
        let mut counts = Vec::new();
        let mut values = reserve("the words' vectors", self.file.words as usize, dim)?;
        let mut vectors = TextVectors::new(&self.file, None);
        for (word, count) in self.file.word_entries() {
            if words.push(&String::from_utf8_lossy(word))?.is_none() {
                values.extend_from_slice(vectors.of_word(word));
                counts.push(count);
            }
        }
        Ok(Embeddings { counts: Some(counts.into()), ..Embeddings::from_table(words.finish(), values, dim)? })
    }

    /// The number of examples, the precision and the recall. Labels that the model lacks count for nothing, and a line
    /// with no other is skipped.
    pub fn test(&self, path: &Path, choice: Choice) -> Result<(usize, f64, f64)> {
        let source = Source::open_streamed(path)?;
        let name = source.name.clone();
        let cancel = Cancel::current();
        let mut reader = BufReader::new(source.into_reader());
        let mut line = Vec::new();
        let [mut examples, mut right, mut given, mut found] = [0; 4];
        self.with_vectors(|vectors| {
            while reader.read_until(b'\n', &mut line).map_err(|cause| Error::io("read", &name, cause))? > 0 {
                cancel.check()?;
                let mut rest = &line[..];
                while !rest.is_empty() {
                    let (labels, text) = self.next_example(&mut rest);
                    if labels.is_empty() {
                        continue;
                    }
                    if let Some(best) = self.line_labels(vectors, text, text.ends_with(b"\n"), choice)? {
                        examples += 1;
                        right += labels.len();
                        given += best.len();
                        found += best.iter().filter(|one| labels.contains(&one.label)).count();
                    }
                }
                line.clear();
            }
            Ok((examples, found as f64 / given as f64, found as f64 / right as f64))
        })
    }

    /// Takes the known labels and the text of an example from the start of a line. It ends with the line, or at `</s>`.
    fn next_example<'a>(&self, line: &mut &'a [u8]) -> (Vec<u32>, &'a [u8]) {
        let find = self.file.finder();
        let mut labels = Vec::new();
        let mut at = 0;
        let end = loop {
            match next_token(line, &mut at) {
                None => break line.len(),
                Some((END_OF_LINE, _)) => break at,
                Some((token, hash)) => {
                    labels.extend(find(token, hash).and_then(|row| row.checked_sub(self.file.words)))
                }
            }
        };
        let (text, rest) = line.split_at(end);
        *line = rest;
        (labels, text)
    }

    /// Gives nothing for a line that has no row.
    fn line_labels(
        &self,
        vectors: &mut TextVectors,
        line: &[u8],
        has_line_end: bool,
        Choice { k, threshold }: Choice,
    ) -> Result<Option<Vec<LabelProbability>>> {
        let (vector, 1..) = vectors.of_line(line, has_line_end) else { return Ok(None) };
        check_finite(vector)?;
        let mut best = Vec::new();
        self.output.predict(vector, k, threshold, &mut Vec::new(), &mut best);
        best.iter().try_for_each(|found| check_finite(&[found.probability]))?;
        Ok(Some(best))
    }
}
