//! A two-dimensional map of words.

use hashbrown::{HashMap, HashSet};
use serde_json::json;

use super::markup::{COLOURS, Text, label, page, svg};
use super::pca;
use crate::error::{Error, Result};
use crate::memory::grow;
use crate::model::{Embeddings, Query, SearchOptions};
use crate::search::exact::unit;

/// More words than this would make the page slow.
const MAX_WORDS: usize = 20_000;

/// How many neighbours the page shows for a word.
const NEIGHBOURS: usize = 8;

/// Words placed by the first two principal components of their vectors at length 1.
///
/// ```
/// # fn main() -> w2v::Result<()> {
/// let model = w2v::Embeddings::new(["cat", "dog", "<b>"], vec![1.0, 0.0, 0.9, 0.1, 0.0, 1.0], 2)?;
/// let svg = w2v::WordMap::new(&model, model.words().take(200))?.svg("Pets");
/// assert!(svg.contains(">cat<") && svg.contains(">&lt;b&gt;<"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct WordMap<'a> {
    model: &'a Embeddings,
    words: Vec<String>,
    /// Centred on the origin. The greater of their width and height is 1, unless they all coincide.
    points: Vec<[f64; 2]>,
    /// The share of the variance that the plane keeps.
    kept: f64,
}

impl<'a> WordMap<'a> {
    /// Places 1 to 20,000 words, each once. Where labels would overlap, the earlier word has priority.
    /// An unknown word is an error.
    pub fn new(model: &'a Embeddings, words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let (mut kept_words, mut rows, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for word in words {
            let word = word.as_ref();
            let word = model.find(word).and_then(|row| model.word(row)).unwrap_or(word);
            if seen.insert(word.to_owned()) {
                grow("the plot", &mut rows, model.dim())?;
                rows.extend(unit(&model.vector(word)?));
                kept_words.push(word.into());
            }
            if kept_words.len() > MAX_WORDS {
                return Err(Error::limit(format!("a plot holds at most {MAX_WORDS} words; choose fewer")));
            }
        }
        if kept_words.is_empty() {
            return Err(Error::setting("there is no word to plot; give one or more"));
        }
        if !rows.iter().all(|value| value.is_finite()) {
            return Err(Error::input(
                "the model holds a value that is not finite; check it with `w2v info --verify`",
            ));
        }

        let (mut points, kept) = pca::project(rows, model.dim());
        let [xs, ys] = bounds(&points);
        let size = (xs.1 - xs.0).max(ys.1 - ys.0).max(f64::MIN_POSITIVE);
        for [x, y] in &mut points {
            (*x, *y) = ((*x - xs.0.midpoint(xs.1)) / size, (*y - ys.0.midpoint(ys.1)) / size);
        }
        Ok(Self { model, words: kept_words, points, kept })
    }

    /// A static SVG. Every word is a dot with its name as a tooltip, and has a label where there is room.
    pub fn svg(&self, title: &str) -> String {
        // The picture grows with the words, so that a similar share of them gets a label.
        let width = (70.0 * (self.words.len() as f64).sqrt()).clamp(900.0, 4000.0).round();
        let height = (0.75 * width).round();
        let [xs, ys] = bounds(&self.points);
        let scale = ((width - 200.0) / (xs.1 - xs.0)).min((height - 130.0) / (ys.1 - ys.0)).min(width);
        let dots: Vec<_> = self
            .points
            .iter()
            .map(|[x, y]| [width / 2.0 + scale * x, height / 2.0 + 25.0 - scale * y])
            .collect();

        // A small map's words were probably chosen one by one, so a label may stand far away, with a leader line.
        let max_lines_away = if self.words.len() <= 150 { 12 } else { 0 };
        let (mut circles, mut labels, mut taken) = (String::new(), String::new(), Vec::new());
        for (word, &[x, y]) in self.words.iter().zip(&dots) {
            let tooltip = format!("<title>{}</title>", Text(word));
            circles += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"2.5\">{tooltip}</circle>\n");
            let fits = |place: &LabelPlace| {
                let is_inside =
                    place.left >= 0.0 && place.right <= width && (66.0..height).contains(&place.y);
                is_inside && taken.iter().all(|other| place.is_clear_of(other))
            };
            let Some(place) = LabelPlace::around(word, x, y, max_lines_away).find(fits) else { continue };
            let (end_x, end_y) = (place.x, place.y - 4.0);
            if (end_y - y).abs() > 11.0 {
                circles +=
                    &format!("<path d=\"M{x:.1} {y:.1}L{end_x:.1} {end_y:.1}\" stroke=\"#b8c2d3\"/>\n");
            }
            labels += &label(place.x, place.y, place.anchor, word);
            taken.push(place);
        }
        let mut subtitle = self.subtitle();
        if taken.len() < self.words.len() {
            subtitle += &format!("; there is room for {} labels", taken.len());
        }
        let body = format!("<g fill=\"{}\" fill-opacity=\".7\">\n{circles}</g>\n{labels}", COLOURS[0]);
        svg(width, height, title, &subtitle, &body)
    }

    /// A self-contained page with pan, zoom, search, and on hover each word's nearest neighbours. It
    /// finds them with `options`, whose `k` it ignores, so they need not be on the map.
    pub fn html(&self, title: &str, options: &SearchOptions) -> Result<String> {
        let queries: Vec<_> = self.words.iter().map(|word| Query::new().plus(word)).collect();
        // Neighbours that are not on the map get numbers after those that are.
        let mut names: Vec<&str> = self.words.iter().map(String::as_str).collect();
        let mut numbers: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
        let mut neighbours = Vec::new();
        for hits in self.model.search_batch(&queries, &options.clone().k(NEIGHBOURS))? {
            let mut near = Vec::new();
            for hit in hits {
                let number = *numbers.entry(hit.word).or_insert_with(|| {
                    names.push(hit.word);
                    names.len() - 1
                });
                near.push((number, rounded(hit.score.into(), 100.0)));
            }
            neighbours.push(near);
        }
        let points: Vec<_> = self.points.iter().map(|point| point.map(|value| rounded(value, 1e5))).collect();
        // With no `<`, nothing in a word can end the script element or start a comment.
        let data = json!({"words": names, "points": points, "neighbours": neighbours})
            .to_string()
            .replace('<', "\\u003c");
        let body = format!(
            include_str!("map.html"),
            title = Text(title),
            subtitle = self.subtitle(),
            data = data,
            script = include_str!("map.js")
        );
        Ok(page(title, include_str!("map.css"), &body))
    }

    fn subtitle(&self) -> String {
        let (count, dim, kept) = (self.words.len(), self.model.dim(), 100.0 * self.kept);
        let words = if count == 1 { "word" } else { "words" };
        format!("{count} {words} of {dim} dimensions, by PCA, which keeps {kept:.0}% of their variance")
    }
}

/// A possible place for a word's label in the SVG.
struct LabelPlace {
    x: f64,
    y: f64,
    anchor: &'static str,
    left: f64,
    right: f64,
}

impl LabelPlace {
    /// The places to try, in order: right of the dot, left, above, below, and then further and further away.
    fn around(word: &str, x: f64, y: f64, max_lines_away: u8) -> impl Iterator<Item = Self> {
        // The viewer chooses the font, so this is an estimate.
        let length: f64 = word.chars().map(|c| if c < '\u{1100}' { 7.0 } else { 12.0 }).sum();
        let places = [
            (5.0, 4.0, "start", 0.0),
            (-5.0, 4.0, "end", 1.0),
            (0.0, -6.0, "middle", 0.5),
            (0.0, 14.0, "middle", 0.5),
        ];
        let away =
            (1..=max_lines_away).flat_map(|lines| [-13.0, 13.0].map(|line| 4.0 + line * f64::from(lines)));
        let away = away.flat_map(|dy| [(14.0, dy, "start", 0.0), (-14.0, dy, "end", 1.0)]);
        places.into_iter().chain(away).map(move |(dx, dy, anchor, before)| {
            let left = x + dx - before * length;
            Self { x: x + dx, y: y + dy, anchor, left, right: left + length }
        })
    }

    fn is_clear_of(&self, other: &Self) -> bool {
        self.left > other.right + 3.0 || other.left > self.right + 3.0 || (self.y - other.y).abs() >= 12.0
    }
}

/// The least and the greatest of each coordinate.
fn bounds(points: &[[f64; 2]]) -> [(f64, f64); 2] {
    [0, 1].map(|axis| {
        points
            .iter()
            .fold((f64::MAX, f64::MIN), |(low, high), point| (low.min(point[axis]), high.max(point[axis])))
    })
}

fn rounded(value: f64, steps: f64) -> f64 {
    (value * steps).round() / steps
}
