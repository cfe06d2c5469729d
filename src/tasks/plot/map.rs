//! A two-dimensional map of words: which words are on it, where, and in which colours.

use hashbrown::HashMap;

use super::colours::{Colouring, SMOOTHING_NEIGHBOURS};
use super::options::{MAX_WORDS, MapLayout, MapOptions};
use super::pca;
use super::tsne;
use super::tsne::NeighbourGraph;
use crate::base::error::{Error, Result};
use crate::base::memory::{check_memory, reserve};
use crate::base::options::Options;
use crate::engines::search::exact::unit;
use crate::engines::search::{Metric, Rows, Scoring, search};
use crate::models::{Embeddings, Query, SearchOptions};

/// Words placed on a plane, so that those with similar vectors lie close together.
///
/// ```
/// # fn main() -> w2v::Result<()> {
/// let model = w2v::Embeddings::new(["cat", "dog", "<b>"], vec![1.0, 0.0, 0.9, 0.1, 0.0, 1.0], 2)?;
/// let map = w2v::WordMap::new(&model, model.words().take(200))?.labels([("cat", "pet"), ("dog", "pet")]);
/// assert_eq!(map.coordinates().count(), 3);
///
/// let svg = map.svg("Pets");
/// assert!(svg.contains(">cat<") && svg.contains(">&lt;b&gt;<"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct WordMap<'a> {
    pub(super) model: &'a Embeddings,
    pub(super) words: Vec<String>,
    /// Each word's place, centred on the origin. The longer side of the map is 1, unless all places coincide.
    pub(super) points: Vec<[f64; 2]>,
    /// If neighbours were added, the given word that heads each word's group. A given word heads its own group.
    pub(super) heads: Vec<usize>,
    pub(super) colouring: Colouring,
    /// What a dot is: `word` or `document`.
    pub(super) noun: &'static str,
    /// How the words were placed, for the subtitle.
    method: String,
}

impl<'a> WordMap<'a> {
    /// Places 1 to 20,000 words by t-SNE, each once, and colours them by cluster. Where their names would overlap,
    /// the earlier word has priority. An unknown word is an error.
    pub fn new(model: &'a Embeddings, words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Self::with_options(model, words, &MapOptions::new())
    }

    /// Places words as [`new`](Self::new) does, with options. The same options give the same map, on any number of threads.
    pub fn with_options(
        model: &'a Embeddings,
        words: impl IntoIterator<Item = impl AsRef<str>>,
        options: &MapOptions,
    ) -> Result<Self> {
        Self::with_progress(model, words, options, &|_, _| ())
    }

    /// `progress` gets the number of the layout's steps that are done, and the number of all steps.
    pub(crate) fn with_progress(
        model: &'a Embeddings,
        words: impl IntoIterator<Item = impl AsRef<str>>,
        options: &MapOptions,
        progress: &dyn Fn(usize, usize),
    ) -> Result<Self> {
        options.check_ranges()?;
        let mut selection = ChosenWords::default();
        for word in words {
            selection.add(spelling(model, word.as_ref()))?;
        }
        if selection.words.is_empty() {
            return Err(Error::setting("there is no word to plot; give one or more"));
        }
        let heads = selection.add_neighbours(model, options)?;
        let words = selection.words;

        let mut values = reserve("the plot", words.len(), model.dim())?;
        for word in &words {
            values.extend(unit(&model.vector(word)?).map(|value| value as f32));
        }
        let rows = Rows { values: &values, norms: &vec![1.0; words.len()], dim: model.dim() };
        let nearest = neighbour_graph(rows, options)?;
        let (points, method) = place(rows, &nearest, options, progress)?;
        let colouring = match heads.is_empty() {
            true => Colouring::by_cluster(&words, rows, &nearest)?,
            false => {
                Colouring::new("group", &Vec::from_iter(heads.iter().map(|&head| vec![words[head].clone()])))
            }
        };
        Ok(Self { model, words, points: centred(points), heads, colouring, noun: "word", method })
    }

    /// Colours the words by these pairs of a word and a label. A word has the colour of its first label, and is grey
    /// if it has no label. Words that are not on the map are ignored.
    #[must_use]
    pub fn labels(mut self, labels: impl IntoIterator<Item = (impl AsRef<str>, impl Into<String>)>) -> Self {
        let numbers: HashMap<String, usize> = self.words.iter().cloned().zip(0..).collect();
        let mut of_word = vec![Vec::new(); self.words.len()];
        for (word, label) in labels {
            let Some(&number) = numbers.get(spelling(self.model, word.as_ref())) else {
                continue;
            };
            let label = label.into();
            if !of_word[number].contains(&label) {
                of_word[number].push(label);
            }
        }
        self.colouring = Colouring::new("label", &of_word);
        self
    }

    /// Colours each word by the nearest of the labels' vectors.
    pub(crate) fn nearest_labels(self, labels: &Embeddings) -> Result<Self> {
        let query = |word: &String| Ok(Query::new().plus_vector(self.model.vector(word)?));
        let queries: Vec<_> = self.words.iter().map(query).collect::<Result<_>>()?;
        let hits = labels.search_batch(&queries, &SearchOptions::new().k(1))?;
        let of_word = hits.iter().map(|hits| hits.iter().map(|hit| hit.word.into()).collect());
        Ok(Self { colouring: Colouring::new("nearest label", &Vec::from_iter(of_word)), ..self })
    }

    /// Calls the dots documents.
    pub(crate) fn of_documents(self) -> Self {
        Self { noun: "document", ..self }
    }

    /// Each word with its x and y, which lie between -0.5 and 0.5. On the map, y points up.
    pub fn coordinates(&self) -> impl Iterator<Item = (&str, [f64; 2])> {
        self.words.iter().map(String::as_str).zip(self.points.iter().copied())
    }

    pub(super) fn is_head(&self, word: usize) -> bool {
        self.heads.get(word) == Some(&word)
    }

    pub(super) fn subtitle(&self) -> String {
        let Self { noun, method, colouring: Colouring { kind, .. }, .. } = self;
        let drawn = self.words.len();
        let all = self.model.len();
        let dim = self.model.dim();
        let count = match drawn {
            _ if drawn < all => format!("{drawn} of {all} {noun}s"),
            1 => format!("1 {noun}"),
            _ => format!("{drawn} {noun}s"),
        };
        format!("{count} in {dim} dimensions, placed by {method}, coloured by {kind}")
    }
}

/// The word as the model spells it. A word outside the vocabulary, whose vector comes from subwords, is unchanged.
fn spelling<'a>(model: &'a Embeddings, word: &'a str) -> &'a str {
    model.find(word).and_then(|row| model.word(row)).unwrap_or(word)
}

/// The words to draw, each once.
#[derive(Default)]
struct ChosenWords {
    words: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl ChosenWords {
    /// Returns the word's number.
    fn add(&mut self, word: &str) -> Result<usize> {
        let number = *self.numbers.entry_ref(word).or_insert(self.words.len());
        if number == MAX_WORDS {
            return Err(Error::limit(format!("a plot holds at most {MAX_WORDS} words; choose fewer")));
        }
        if number == self.words.len() {
            self.words.push(word.into());
        }
        Ok(number)
    }

    /// Returns the head of each word's group. A neighbour of several words joins the nearest word's group.
    fn add_neighbours(&mut self, model: &Embeddings, options: &MapOptions) -> Result<Vec<usize>> {
        if options.neighbours == 0 {
            return Ok(Vec::new());
        }
        let queries: Vec<_> = self.words.iter().map(|word| Query::new().plus(word)).collect();
        let search = SearchOptions::new().k(options.neighbours).device(options.device);
        let mut heads: Vec<_> = (0..queries.len()).map(|head| (head, f32::INFINITY)).collect();
        for (head, hits) in model.search_batch(&queries, &search)?.into_iter().enumerate() {
            for hit in hits {
                match heads.get_mut(self.add(hit.word)?) {
                    Some(best) if hit.score > best.1 => *best = (head, hit.score),
                    Some(_) => {}
                    None => heads.push((head, hit.score)),
                }
            }
        }
        Ok(heads.into_iter().map(|best| best.0).collect())
    }
}

/// Each row's nearest other rows with their cosines, as many as the layout and the clusters need.
fn neighbour_graph(rows: Rows, options: &MapOptions) -> Result<NeighbourGraph> {
    let count = tsne::neighbours_for(options.perplexity).max(SMOOTHING_NEIGHBOURS).min(rows.len() - 1);
    // An edge takes 8 bytes. The search holds each edge once, and t-SNE holds it in both directions, in lists that
    // grow by doubling.
    check_memory("the plot's neighbours", (rows.len() * count * 48) as u128)?;
    let mut nearest = search(rows, Scoring::Metric(Metric::Cosine), rows.values, count + 1, options.device)?;
    for (nearest, row) in nearest.iter_mut().zip(0..) {
        nearest.retain(|other| other.0 != row);
    }
    Ok(nearest)
}

/// The places of vectors of length 1, and the name of the method.
fn place(
    rows: Rows,
    nearest: &NeighbourGraph,
    options: &MapOptions,
    progress: &dyn Fn(usize, usize),
) -> Result<(Vec<[f64; 2]>, String)> {
    let mut values = reserve("the plot", rows.len(), rows.dim)?;
    values.extend(rows.values.iter().map(|&value| f64::from(value)));
    // Three points lie in a plane, so PCA keeps their distances exactly.
    if options.layout == MapLayout::Pca || rows.len() <= 3 {
        let (points, kept) = pca::project(values, rows.dim, pca::EXACT);
        return Ok((points, format!("PCA, which keeps {:.0}% of their variance", 100.0 * kept)));
    }
    progress(0, tsne::STEPS);
    let (start, _) = pca::project(values, rows.dim, pca::ROUGH);
    let progress = |done| progress(done, tsne::STEPS);
    Ok((tsne::embed(nearest, &start, options.perplexity, options.seed, &progress), "t-SNE".into()))
}

fn centred(points: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    let [xs, ys] = bounds(&points);
    let size = (xs.1 - xs.0).max(ys.1 - ys.0).max(f64::MIN_POSITIVE);
    let centre = [xs.0.midpoint(xs.1), ys.0.midpoint(ys.1)];
    points.into_iter().map(|[x, y]| [(x - centre[0]) / size, (y - centre[1]) / size]).collect()
}

/// The least and the greatest of each coordinate.
pub(super) fn bounds(points: &[[f64; 2]]) -> [(f64, f64); 2] {
    [0, 1].map(|axis| {
        points
            .iter()
            .fold((f64::MAX, f64::MIN), |(low, high), point| (low.min(point[axis]), high.max(point[axis])))
    })
}
