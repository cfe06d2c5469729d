//! Searches by word: words become vectors, and the rows that are found become words.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::embeddings::Embeddings;
use super::query::{Hit, Query, SearchOptions, Term};
use crate::base::error::{Error, ErrorKind, Result, check_finite};
use crate::base::flags::{METHOD, METRIC, THRESHOLD};
use crate::base::memory::{STRING_OVERHEAD, check_memory, reserve};
use crate::engines::search::codes::Values;
use crate::engines::search::{Method, Metric, RankedRows, Request, Rows, Scope, Scoring, exact};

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

    /// The words nearest to a query, nearest first. Words that tie come in the order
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
        let hit = |(row, score)| Hit { word: self.words.get(row as usize), index: row as usize, score };
        let rankings = self.rankings(queries, options)?;
        Ok(rankings.into_iter().map(|ranking| ranking.into_iter().map(hit).collect()).collect())
    }

    /// As [`search_batch`](Self::search_batch), with rows in place of words.
    pub(crate) fn rankings(&self, queries: &[Query], options: &SearchOptions) -> Result<Vec<RankedRows>> {
        let queries = self.resolve_all(queries, options, options.expected_results(self.len()))?;
        let searched = Searched::new(self, options, queries.len());

        let mut rankings = vec![Vec::new(); queries.len()];
        let has_direction = |&number: &usize| !queries[number].vectors.is_empty();
        for (scoring, group, vectors) in
            groups(&queries, (0..queries.len()).filter(has_direction), options.metric)
        {
            let own = group.iter().map(|&number| queries[number].own.len()).max().unwrap_or(0);
            let request = Request {
                scoring,
                queries: &vectors,
                scope: searched.scope(),
                k: options.k.saturating_add(own + searched.excluded.len()),
                threshold: options.threshold,
                device: options.device,
            };
            for (number, mut found) in group.into_iter().zip(self.nearest(request, options.exact)?) {
                let own = &queries[number].own;
                found.retain(|(row, _)| {
                    !own.contains(&(*row as usize)) && searched.excluded.binary_search(row).is_err()
                });
                found.truncate(options.k);
                rankings[number] = found;
            }
        }
        Ok(rankings)
    }

    /// Hands a request to the searcher that suits the model. Every search for the nearest rows passes through here.
    /// `exact` forbids an approximate index.
    pub(crate) fn nearest(&self, request: Request, exact: bool) -> Result<Vec<RankedRows>> {
        if let Some(index) = self.search_index.as_ref().filter(|index| !exact && index.serves(&request)) {
            return Ok(index.answer(self.indexed_vectors(), request));
        }
        match self.input.values() {
            Values::Floats(values) => {
                self.cache.shortlister.answer(Rows { values, norms: &self.norms, dim: self.dim }, request)
            }
            Values::Codes(codes) => codes.answer(&self.norms, request),
        }
    }

    /// Every query's score for every place of the request's scope, one query after the other.
    fn all_scores(&self, request: Request) -> Result<Vec<f32>> {
        self.input.all_scores(&self.norms, self.dim, request)
    }

    /// The query's score for every row, in the order of the rows and with its own words, on the CPU. With
    /// [`candidates`](SearchOptions::candidates) or [`rows`](SearchOptions::rows), it is for those, in the order given.
    ///
    /// The scores are summed in `f32`, so their last digits may differ from those of a [`search`](Self::search).
    ///
    /// `k` is not used. An unknown candidate is an error, and so are [`exclude`](SearchOptions::exclude) and
    /// [`threshold`](SearchOptions::threshold), since each would shift the scores after it.
    pub fn scores(&self, query: &Query, options: &SearchOptions) -> Result<Vec<f32>> {
        self.scores_batch(std::slice::from_ref(query), options)
    }

    /// What [`scores`](Self::scores) gives for each query, one query after the other, and many times faster than a loop.
    pub fn scores_batch(&self, queries: &[Query], options: &SearchOptions) -> Result<Vec<f32>> {
        Ok(self.score_table(queries, options)?.0)
    }

    /// The scores, and how many of them a query has.
    pub(crate) fn score_table(
        &self,
        queries: &[Query],
        options: &SearchOptions,
    ) -> Result<(Vec<f32>, usize)> {
        let row_of = |word: &String| self.find(word).ok_or_else(|| self.unknown(word));
        let named = options
            .candidates
            .as_ref()
            .map(|words| words.iter().map(row_of).collect::<Result<Vec<_>>>())
            .transpose()?;
        let chosen = named.as_ref().or(options.rows.as_ref());
        if options.threshold.is_some() {
            return Err(Error::setting(format!(
                "all scores have a place for each word, so {THRESHOLD} can leave none out; give a k, which may be the number of words"
            )));
        }
        if !options.exclude.is_empty() || chosen.is_some() && options.top_words.is_some() {
            return Err(Error::setting(
                "all scores have a place for each word, so none can be left out; give only the candidates or rows that you want",
            ));
        }
        let mut queries = self.resolve_all(queries, options, 0)?;
        // A query with no direction has a cosine of zero with every row.
        queries
            .iter_mut()
            .filter(|query| query.vectors.is_empty())
            .for_each(|query| query.vectors.resize(self.dim, 0.0));
        let chosen = chosen.map(|rows| Vec::from_iter(rows.iter().map(|&row| row as u32)));
        let searched = chosen.map_or_else(|| Searched::commonest(self, options.top_words), Searched::listed);
        let scope = searched.scope();
        let width = scope.len();

        let mut table = Vec::new();
        for (scoring, group, vectors) in groups(&queries, 0..queries.len(), options.metric) {
            let request = Request {
                scoring,
                queries: &vectors,
                scope,
                k: width,
                threshold: None,
                device: options.device,
            };
            let scores = self.all_scores(request)?;
            if group.len() == queries.len() {
                table = scores;
                break;
            }
            if table.is_empty() {
                table = reserve("the table of all scores", queries.len(), width)?;
                table.resize(queries.len() * width, 0.0);
            }
            for (place, number) in group.into_iter().enumerate() {
                table[number * width..][..width].copy_from_slice(&scores[place * width..][..width]);
            }
        }
        for number in (0..queries.len()).filter(|&number| queries[number].is_skipped) {
            table[number * width..][..width].fill(f32::NAN);
        }
        Ok((table, width))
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

    /// Tells whether a row is among the `top` commonest words. Without counts, and among equal counts, those are the first.
    pub(crate) fn is_among_commonest(&self, top: usize) -> impl Fn(usize) -> bool {
        let ranks = self.ranks_below(top);
        move |row| ranks.map_or(row, |ranks| ranks[row] as usize) < top
    }

    /// Each row's place in the order of falling counts, unless the `top` commonest words are simply the first.
    fn ranks_below(&self, top: usize) -> Option<&[u32]> {
        let counts = self.counts().filter(|counts| top < counts.len())?;
        let rank = || {
            let mut rows = Vec::from_iter(0..counts.len() as u32);
            rows.sort_by_key(|&row| Reverse(counts[row as usize]));
            let mut ranks = vec![0; rows.len()];
            rows.into_iter().zip(0..).for_each(|(row, rank)| ranks[row as usize] = rank);
            ranks
        };
        self.cache.ranks.get_or_init(|| (!counts.is_sorted_by(|a, b| a >= b)).then(rank)).as_deref()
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

    /// Checks the options, and that there is memory for this many `results` of each query. The first bad query is the
    /// one to be reported.
    fn resolve_all(
        &self,
        queries: &[Query],
        options: &SearchOptions,
        results: usize,
    ) -> Result<Vec<Resolved>> {
        self.check_options(options)?;
        // A query and its results are each held in up to three forms at once.
        let per_copy = results * size_of::<Hit>() + 4 * self.dim + size_of::<Resolved>();
        let per_query = 3 * per_copy + 4 * STRING_OVERHEAD;
        check_memory(
            &format!("searching for {} queries at once", queries.len()),
            queries.len() as u128 * per_query as u128,
        )?;
        let resolve = |query| match self.resolve(query, options) {
            Err(error) if options.skip_unknown && error.kind() == ErrorKind::UnknownWord => {
                Ok(Resolved { is_skipped: true, ..Resolved::default() })
            }
            resolved => resolved,
        };
        queries.iter().map(resolve).collect()
    }

    fn resolve(&self, query: &Query, options: &SearchOptions) -> Result<Resolved> {
        let positive = query.positive.len();
        let negative = query.negative.len();
        if positive + negative == 0 || options.method == Method::Mul && positive == 0 {
            return Err(Error::setting("the query has nothing to search near; give a word or a vector"));
        }
        let mut own = Vec::new();
        let mut terms = Vec::new();
        for term in query.positive.iter().chain(&query.negative) {
            terms.push(match term {
                Term::Word(word) => {
                    own.extend(self.find(word));
                    if let Some(pooling) = &self.metadata.pooling {
                        own.extend(
                            pooling.tokenizer.tokenize(word).iter().filter_map(|piece| self.index(piece)),
                        );
                    }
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
            return Ok(Resolved { vectors, shape: Some((positive, negative)), own, is_skipped: false });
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
        Ok(Resolved { vectors, shape: None, own, is_skipped: false })
    }
}

/// A query whose words have been replaced by vectors.
#[derive(Default)]
struct Resolved {
    /// Empty for a query with no direction.
    vectors: Vec<f32>,
    /// Under 3CosMul, how many are positive and how many negative.
    shape: Option<(usize, usize)>,
    /// The rows of the query's words.
    own: Vec<usize>,
    /// Whether the query has an unknown word, and so no vectors.
    is_skipped: bool,
}

/// The queries with these `numbers`, in the groups that one request can hold: their scoring, their numbers, and their
/// vectors end to end.
fn groups(
    queries: &[Resolved],
    numbers: impl Iterator<Item = usize>,
    metric: Metric,
) -> impl Iterator<Item = (Scoring, Vec<usize>, Vec<f32>)> {
    let mut shapes = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for number in numbers {
        let (group, vectors) = shapes.entry(queries[number].shape).or_default();
        group.push(number);
        vectors.extend_from_slice(&queries[number].vectors);
    }
    shapes.into_iter().map(move |(shape, (group, vectors))| {
        let product = |(positive, negative)| Scoring::Product { positive, negative };
        (shape.map_or(Scoring::Metric(metric), product), group, vectors)
    })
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
        let is_common = model.is_among_commonest(options.top_words.unwrap_or(usize::MAX));
        let in_order = |rows: &mut dyn Iterator<Item = usize>| {
            let mut rows = Vec::from_iter(rows.filter(|&row| is_common(row)).map(|row| row as u32));
            rows.sort_unstable();
            rows.dedup();
            rows
        };
        let rows_of = |words: &[String]| in_order(&mut words.iter().filter_map(|word| model.find(word)));
        let excluded = rows_of(&options.exclude);
        let searched = match (&options.candidates, &options.rows) {
            (Some(words), _) => Self::listed(rows_of(words)),
            (_, Some(rows)) => Self::listed(in_order(&mut rows.iter().copied())),
            _ => Self::commonest(model, options.top_words),
        };
        let mut listed = match searched.listed {
            Some(rows) => rows,
            // A list of the rest is then cheaper than that many more results for every query.
            None if excluded.len() > FEW_EXCLUDED && excluded.len() * queries > searched.first => {
                (0..searched.first as u32).collect()
            }
            None => return Self { excluded, ..searched },
        };
        listed.retain(|row| excluded.binary_search(row).is_err());
        Self::listed(listed)
    }

    fn listed(rows: Vec<u32>) -> Self {
        Self { first: 0, listed: Some(rows), excluded: Vec::new() }
    }

    fn commonest(model: &Embeddings, top: Option<usize>) -> Self {
        let first = top.map_or(model.len(), |top| top.min(model.len()));
        match model.ranks_below(first) {
            Some(ranks) => Self::listed(
                (0..).zip(ranks).filter(|pair| (*pair.1 as usize) < first).map(|pair| pair.0).collect(),
            ),
            None => Self { first, listed: None, excluded: Vec::new() },
        }
    }

    fn scope(&self) -> Scope<'_> {
        self.listed.as_deref().map_or(Scope::First(self.first), Scope::Listed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn top_words_are_the_commonest_where_counts_are_not_sorted() {
        let vectors = vec![1.0, 0.0, 1.0, 0.1, 1.0, 0.2, 1.0, 0.3, 1.0, 0.4];
        let mut model = Embeddings::new(["a", "b", "c", "d", "e"], vectors, 2).unwrap();
        model.counts = Some(vec![9, 2, 5, 5, 7].into());
        let query = Query::new().plus_vector([1.0, 0.0]);
        let top = SearchOptions::new().top_words(3);
        let found =
            |options| String::from_iter(model.search(&query, &options).unwrap().iter().map(|hit| hit.word));
        assert_eq!(found(top.clone()), "ace");
        assert_eq!(found(top.clone().candidates(["e", "b"])), "e");
        assert_eq!(found(top.clone().exclude(["e"])), "ac");
        let chosen = SearchOptions::new().rows([0, 2, 4]);
        assert_eq!(model.scores(&query, &top).unwrap(), model.scores(&query, &chosen).unwrap());
    }
}
