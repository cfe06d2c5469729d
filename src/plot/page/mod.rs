//! A map as an HTML page. The other files in this folder are the page's markup, style and script.

use hashbrown::HashMap;
use serde_json::json;

use super::colours::{GREY, colour};
use super::map::WordMap;
use super::markup::{Text, page};
use crate::error::Result;
use crate::model::{Query, SearchOptions};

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
            title = Text(title),
            subtitle = self.subtitle(),
            noun = self.noun,
            kind = self.colouring.kind,
            // With no `<`, nothing in a word can end the script element or start a comment.
            data = data.to_string().replace('<', "\\u003c"),
            script = SCRIPT
        );
        Ok(page(title, include_str!("map.css"), &body))
    }
}

fn rounded(value: f64, steps: f64) -> f64 {
    (value * steps).round() / steps
}
