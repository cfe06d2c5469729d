//! A map as an HTML page. The other files in this folder are the page's markup, style and script.

use hashbrown::{HashMap, HashSet};
use serde_json::json;

use super::colours::{GREY, colour};
use super::map::WordMap;
use super::markup::{Escaped, page};
use crate::base::error::Result;
use crate::engines::search::{Method, Metric};
use crate::models::{Query, SearchOptions};

/// How many neighbours the page lists for a word.
const NEIGHBOURS: usize = 8;

/// The page's script. Each file uses only the files before it.
const SCRIPT: &str = concat!(
    include_str!("state.js"),
    include_str!("view.js"),
    include_str!("labels.js"),
    include_str!("drawing.js"),
    include_str!("panel.js"),
    include_str!("address.js"),
    include_str!("input.js"),
);

impl WordMap<'_> {
    /// A self-contained page with pan, zoom, search, and each word's nearest neighbours. It finds them with
    /// `options`, whose `k` it ignores, so they need not be on the map.
    pub fn html(&self, title: &str, options: &SearchOptions) -> Result<String> {
        let queries: Vec<_> = self.words.iter().map(|word| Query::new().plus(word)).collect();
        // Neighbours that are not on the map get numbers after the drawn words.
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
        names.extend(self.other_spellings().filter(|word| !numbers.contains_key(word)));
        let points: Vec<_> = self.points.iter().map(|point| point.map(|value| rounded(value, 1e5))).collect();
        let category = |(number, name)| json!({"name": name, "colour": colour(number)});
        let data = json!({
            "noun": self.noun,
            "words": names,
            "points": points,
            "neighbours": neighbours,
            "heads": self.heads,
            "categories": Vec::from_iter(self.colouring.names.iter().enumerate().map(category)),
            "categoriesOf": self.colouring.of_word,
            "grey": GREY,
        });
        let body = format!(
            include_str!("map.html"),
            title = Escaped(title),
            subtitle = self.subtitle(),
            noun = self.noun,
            caption = self.caption(options),
            kind = self.colouring.kind,
            // With no `<`, nothing in a word can end the script element or start a comment.
            data = data.to_string().replace('<', "\\u003c"),
            script = SCRIPT
        );
        Ok(page(title, include_str!("map.css"), &body))
    }

    /// The model's words that differ from a drawn word only in case or in underscores for spaces. The page's search
    /// overlooks such differences, and must not take an undrawn `Apple` for a drawn `apple`.
    fn other_spellings(&self) -> impl Iterator<Item = &str> {
        let fold = |word: &str| word.to_lowercase().replace('_', " ");
        let drawn: HashSet<_> = self.words.iter().map(|word| fold(word)).collect();
        self.model.words().filter(move |word| drawn.contains(&fold(word)))
    }

    /// Says what the numbers in the list of neighbours are, and which words were searched.
    fn caption(&self, options: &SearchOptions) -> String {
        let score = match (options.method, options.metric) {
            (Method::Mul, _) => "3CosMul",
            (_, Metric::Cosine) => "cosine",
            (_, Metric::Dot) => "dot product",
            (_, Metric::Euclidean) => "Euclidean distance",
            (_, Metric::Manhattan) => "Manhattan distance",
        };
        let is_limited = options.top_words.is_some() || options.rows.is_some() || !options.exclude.is_empty();
        let noun = self.noun;
        match &options.candidates {
            None if !is_limited => format!("By {score}, in the whole model"),
            Some(words) if !is_limited && *words == self.words => {
                format!("By {score}, among the drawn {noun}s")
            }
            _ => format!("By {score}, in part of the model"),
        }
    }
}

fn rounded(value: f64, steps: f64) -> f64 {
    (value * steps).round() / steps
}
