//! Searches by word: words become vectors, and the rows that are found become words.

use std::borrow::Cow;

use rayon::prelude::*;

use super::embeddings::Embeddings;
use super::query::{Hit, Query, SearchOptions, Term};
use crate::base::error::{Error, Result, check_finite};
use crate::base::flags::{METHOD, METRIC, THRESHOLD};
use crate::base::memory::check_memory;
use crate::base::threads::parallel;
use crate::engines::search;
use crate::engines::search::{Method, Metric, Ranking, Request, Rows, Scope, Scoring, exact};

/// Up to this many excluded rows are handled by asking for as many more results, and filtering them.
const FEW_EXCLUDED: usize = 256;

impl Embeddings {
    /// The `k` words nearest to `word` by cosine, nearest first, without the word itself.
    ///
    /// An unknown word is an error that suggests the nearest spellings.
    pub fn similar(&self, word: &str, k: usize) -> Result<Vec<Hit<'_>>> {
        self.search(&Query::new().plus(word), &SearchOptions::new().k(k))
    }

    /// The `k` best answers to "`a` is to `b` as `c` is to what?", by 3CosAdd.
    pub fn analogy(&self, a: &str, b: &str, c: &str, k: usize) -> Result<Vec<Hit<'_>>> {
        self.search(&Query::analogy(a, b, c), &SearchOptions::new().k(k))
    }

    /// The cosine of two words' vectors.
    pub fn similarity(&self, a: &str, b: &str) -> Result<f32> {
        Ok(exact::cosine(&self.vector(a)?, &self.vector(b)?) as f32)
    }

    /// As [`get`](Self::get), with an error that suggests the nearest spellings of an unknown word.
    pub fn vector(&self, word: &str) -> Result<Cow<'_, [f32]>> {
        let vector = self.get(word).ok_or_else(|| self.unknown(word))?;
        check_finite(&vector).map(|()| vector)
    }

    /// The words nearest to a query, nearest first. The search is exact, and words that tie come in the order
    /// of their rows. By cosine, a query that comes to all zeros has no direction, and finds nothing.
    ///
    /// ```
    /// # fn main() -> w2v::Result<()> {
    /// use w2v::{Embeddings, Metric, Query, SearchOptions};
    ///
    /// let words = ["man", "woman", "king", "queen", "apple"];
    /// let embeddings = Embeddings::new(words, vec![1., 0., 2., 0., 1., 3., 2., 3., -4., 1.], 2)?;
    ///
    /// let query = Query::new().plus("king").minus("man").plus("woman");
    /// let hits = embeddings.search(&query, &SearchOptions::new().metric(Metric::Euclidean).k(1))?;
    /// assert_eq!((hits[0].word, hits[0].score), ("queen", 0.0));
    /// # Ok(()) }
    /// ```
    pub fn search(&self, query: &Query, options: &SearchOptions) -> Result<Vec<Hit<'_>>> {
        Ok(self.search_batch(std::slice::from_ref(query), options)?.pop().unwrap_or_default())
    }

    /// What [`search`](Self::search) gives for each query, many times faster than a loop: the matrix is read
    /// once for hundreds of queries, on all threads.
    pub fn search_batch(&self, queries: &[Query], options: &SearchOptions) -> Result<Vec<Vec<Hit<'_>>>> {
        self.check_options(options)?;
        let results = options.k.min(self.len()) as u128 * 2 * size_of::<Hit>() as u128;
        let per_query = results + 8 * self.dim as u128 + 2 * size_of::<Resolved>() as u128;
        check_memory(
            &format!("searching for {} queries at once", queries.len()),
            queries.len() as u128 * per_query,
        )?;
        // In order, so that the first bad query is the one to be reported.
        let queries: Vec<_> =
            queries.iter().map(|query| self.resolve(query, options)).collect::<Result<_>>()?;
        let searched = Searched::new(self, options, queries.len());

        let mut hits = vec![Vec::new(); queries.len()];
        let mut order: Vec<_> =
            (0..queries.len()).filter(|&number| !queries[number].vectors.is_empty()).collect();
        order.sort_by_key(|&number| queries[number].shape);
        for group in order.chunk_by(|&a, &b| queries[a].shape == queries[b].shape) {
            let scoring = queries[group[0]].scoring(options.metric);
            let vectors: Vec<_> =
                group.iter().flat_map(|&number| &queries[number].vectors).copied().collect();
            let own = group.iter().map(|&number| queries[number].own.len()).max().unwrap_or(0);
            let request = Request {
                scoring,
                queries: &vectors,
                scope: searched.scope(),
                k: options.k.saturating_add(own + searched.excluded.len()),
                threshold: options.threshold,
                device: options.device,
            };
            for (&number, found) in group.iter().zip(self.nearest(request, options.exact)?) {
                let wanted = |&(row, _): &(u32, f32)| {
                    !queries[number].own.contains(&(row as usize))
                        && searched.excluded.binary_search(&row).is_err()
                };
                let hit =
                    |(row, score)| Hit { word: self.words.get(row as usize), index: row as usize, score };
                hits[number] = found.into_iter().filter(wanted).take(options.k).map(hit).collect();
            }
        }
        Ok(hits)
    }

    /// Hands a request to the searcher that suits the model. Every search for the nearest rows passes through here.
    /// `_exact` forbids an approximate index.
    pub(crate) fn nearest(&self, request: Request, _exact: bool) -> Result<Vec<Ranking>> {
        search::answer(Rows { values: &self.input, norms: &self.norms, dim: self.dim }, request)
    }

    /// The query's score for every row, in the order of the rows and with its own words, on the CPU. With
    /// [`candidates`](SearchOptions::candidates) or [`rows`](SearchOptions::rows), it is for those, in the order given.
    ///
    /// `k` is not used. An unknown candidate is an error, and so is [`exclude`](SearchOptions::exclude), since either would
    /// shift the scores after it.
    pub fn scores(&self, query: &Query, options: &SearchOptions) -> Result<Vec<f32>> {
        self.check_options(options)?;
        let row_of = |word: &String| self.find(word).ok_or_else(|| self.unknown(word));
        let named = options
            .candidates
            .as_ref()
            .map(|words| words.iter().map(row_of).collect::<Result<Vec<_>>>())
            .transpose()?;
        let chosen = named.as_ref().or(options.rows.as_ref());
        if !options.exclude.is_empty()
            || options.threshold.is_some()
            || chosen.is_some() && options.top_words.is_some()
        {
            return Err(Error::setting(
                "all scores have a place for each word, so none can be left out; give only the candidates or rows that you want",
            ));
        }
        let mut query = self.resolve(query, options)?;
        let all = Rows { values: &self.input, norms: &self.norms, dim: self.dim };
        // A query with no direction has a cosine of zero with every row.
        query.vectors.resize(query.vectors.len().max(self.dim), 0.0);
        let count = chosen.map_or(all.first(options.top_words.unwrap_or(usize::MAX)).len(), Vec::len);
        let scoring = query.scoring(options.metric);
        let row = |place: usize| chosen.map_or(place, |rows| rows[place]);
        let score = |place| exact::quick_score(all, scoring, &query.vectors, row(place));
        Ok(parallel(|| (0..count).into_par_iter().with_min_len(1024).map(score).collect()))
    }

    /// The word that goes least with the others: that with the lowest cosine to the mean of all their directions.
    ///
    /// ```
    /// # fn main() -> w2v::Result<()> {
    /// let embeddings = w2v::Embeddings::new(["king", "queen", "apple"], vec![0.9, 0.1, 0.8, 0.2, 0.0, 1.0], 2)?;
    /// assert_eq!(*embeddings.doesnt_match(&["king", "apple", "queen"])?, "apple");
    /// # Ok(()) }
    /// ```
    pub fn doesnt_match<'a, S: AsRef<str>>(&self, words: &'a [S]) -> Result<&'a S> {
        let vectors = words.iter().map(|word| self.vector(word.as_ref()));
        let mut sum = vec![0.0; self.dim];
        let vectors = vectors.collect::<Result<Vec<_>>>()?;
        for vector in &vectors {
            sum.iter_mut().zip(exact::unit(vector)).for_each(|(sum, value)| *sum += value as f32);
        }
        let cosines = vectors.iter().map(|vector| exact::cosine(vector, &sum));
        let least = words.iter().zip(cosines).min_by(|a, b| a.1.total_cmp(&b.1));
        least
            .map(|(word, _)| word)
            .ok_or_else(|| Error::setting("there are no words to choose from; give three or more"))
    }

    fn check_options(&self, options: &SearchOptions) -> Result<()> {
        Err(Error::setting(if options.method == Method::Mul && options.metric != Metric::Cosine {
            format!("3CosMul is made of cosines; use {}, or {}", METRIC.to("cosine"), METHOD.to("add"))
        } else if options.threshold.is_some_and(f32::is_nan) {
            format!("{THRESHOLD} is not a number; give a score, such as 0.9")
        } else if options.rows.is_some() && options.candidates.is_some() {
            "candidates and rows both say what to search; give one of the two".into()
        } else if let Some(row) = options.rows.iter().flatten().find(|&&row| row >= self.len()) {
            format!("there is no row {row} to search; give rows from 0 to {}", self.len() - 1)
        } else {
            return Ok(());
        }))
    }

    fn resolve(&self, query: &Query, options: &SearchOptions) -> Result<Resolved> {
        let (positive, negative) = (query.positive.len(), query.negative.len());
        if positive + negative == 0 || options.method == Method::Mul && positive == 0 {
            return Err(Error::setting("the query has nothing to search near; give a word or a vector"));
        }
        let (mut own, mut terms) = (Vec::new(), Vec::new());
        for term in query.positive.iter().chain(&query.negative) {
            terms.push(match term {
                Term::Word(word) => {
                    own.extend(self.find(word));
                    self.vector(word)?
                }
                Term::Vector(vector)
                    if vector.len() == self.dim && vector.iter().all(|value| value.is_finite()) =>
                {
                    vector.into()
                }
                Term::Vector(vector) => {
                    return Err(Error::setting(format!(
                        "the query's vector has {} finite values; give {}, as the model's have",
                        vector.iter().filter(|value| value.is_finite()).count(),
                        self.dim
                    )));
                }
            });
        }
        if options.method == Method::Mul {
            let vectors = terms.iter().flat_map(|term| exact::unit(term)).map(|value| value as f32).collect();
            return Ok(Resolved { vectors, shape: Some((positive, negative)), own });
        }

        let cosine = options.metric == Metric::Cosine;
        let mut sum = vec![0.0; self.dim];
        for (number, term) in terms.iter().enumerate() {
            let sign = if number < positive { 1.0 } else { -1.0 };
            if cosine {
                sum.iter_mut().zip(exact::unit(term)).for_each(|(sum, value)| *sum += sign * value);
            } else {
                sum.iter_mut().zip(&**term).for_each(|(sum, &value)| *sum += sign * f64::from(value));
            }
        }
        let length = sum.iter().map(|value| value * value).sum::<f64>().sqrt();
        let divisor = if cosine { length } else { positive.saturating_sub(negative).max(1) as f64 };
        // What is left when vectors of length 1 cancel is rounding, which points anywhere.
        let vectors = if divisor < 1e-12 {
            Vec::new()
        } else {
            sum.iter().map(|value| (value / divisor) as f32).collect()
        };
        Ok(Resolved { vectors, shape: None, own })
    }
}

/// A query whose words have been replaced by vectors.
struct Resolved {
    /// Empty for a query with no direction.
    vectors: Vec<f32>,
    /// Under 3CosMul, how many are positive and how many negative.
    shape: Option<(usize, usize)>,
    /// The rows of its words.
    own: Vec<usize>,
}

impl Resolved {
    fn scoring(&self, metric: Metric) -> Scoring {
        self.shape
            .map_or(Scoring::Metric(metric), |(positive, negative)| Scoring::Product { positive, negative })
    }
}

/// The rows that a search looks at.
struct Searched {
    /// How many of the first rows, unless `listed` is set.
    first: usize,
    listed: Option<Vec<u32>>,
    /// Rows that are looked at and must still be left out, in rising order.
    excluded: Vec<u32>,
}

impl Searched {
    fn new(model: &Embeddings, options: &SearchOptions, queries: usize) -> Self {
        let first = options.top_words.map_or(model.len(), |top| top.min(model.len()));
        let in_order = |rows: Vec<usize>| {
            let mut rows = Vec::from_iter(rows.into_iter().filter(|&row| row < first).map(|row| row as u32));
            rows.sort_unstable();
            rows.dedup();
            rows
        };
        let rows_of = |words: &Vec<String>| words.iter().filter_map(|word| model.find(word)).collect();
        let excluded = in_order(rows_of(&options.exclude));
        let mut listed = match options.candidates.as_ref().map(rows_of).or_else(|| options.rows.clone()) {
            Some(rows) => in_order(rows),
            // A list of the rest is then cheaper than that many more results for every query.
            None if excluded.len() > FEW_EXCLUDED && excluded.len() * queries > first => {
                (0..first as u32).collect()
            }
            None => return Self { first, listed: None, excluded },
        };
        listed.retain(|row| excluded.binary_search(row).is_err());
        Self { first, listed: Some(listed), excluded: Vec::new() }
    }

    fn scope(&self) -> Scope<'_> {
        self.listed.as_deref().map_or(Scope::First(self.first), Scope::Listed)
    }
}
