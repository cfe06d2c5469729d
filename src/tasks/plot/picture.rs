//! A map as a static SVG picture.

use super::colours::{GREY, colour};
use super::map::{WordMap, bounds};
use super::markup::{Escaped, FAINT, label, svg};

/// The height of the title and the subtitle.
const HEADING: f64 = 66.0;

/// The most categories that the legend lists, and the most characters of a category's name.
const LEGEND_ENTRIES: usize = 50;
const LEGEND_CHARACTERS: usize = 40;

/// The font size of a group's head, as a multiple of the other words' font size.
const HEAD_SCALE: f64 = 1.5;

impl WordMap<'_> {
    /// A static SVG. Every word is a dot with its name as a tooltip, and has a label where there is room.
    pub fn svg(&self, title: &str) -> String {
        // The picture grows with the words, so that a similar share of them gets a label.
        let width = (70.0 * (self.words.len() as f64).sqrt()).clamp(900.0, 4000.0).round();
        let height = (0.75 * width).round();
        let [xs, ys] = bounds(&self.points);
        let scale = ((width - 200.0) / (xs.1 - xs.0)).min((height - 130.0) / (ys.1 - ys.0)).min(width);
        let place = |[x, y]: &[f64; 2]| [width / 2.0 + scale * x, height / 2.0 + 25.0 - scale * y];
        let places: Vec<_> = self.points.iter().map(place).collect();

        let (labels, labelled) = self.word_labels(&places, width, height);
        let mut subtitle = self.subtitle();
        if labelled < self.words.len() {
            subtitle += &format!("; there is room for {labelled} names");
        }
        let (legend, bottom) = self.legend(width, height + 10.0);
        svg(width, bottom, title, &subtitle, &(self.dots(&places) + &labels + &legend))
    }

    /// The dots, over a line from each to the head of its group.
    fn dots(&self, places: &[[f64; 2]]) -> String {
        let mut lines = String::new();
        let mut dots = String::new();
        for (word, &[x, y]) in places.iter().enumerate() {
            let colour = self.colouring.colour_of(word);
            let name = Escaped(&self.words[word]);
            let radius = if self.is_head(word) { 7 } else { 3 };
            dots += &format!(
                "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\" fill=\"{colour}\"><title>{name}</title></circle>\n"
            );
            if let Some(&head) = self.heads.get(word) {
                lines += &line([x, y], places[head], &colour);
            }
        }
        format!("<g stroke-opacity=\".25\">\n{lines}</g>\n<g fill-opacity=\".85\">\n{dots}</g>\n")
    }

    /// The words' labels, and how many there was room for.
    fn word_labels(&self, places: &[[f64; 2]], width: f64, height: f64) -> (String, usize) {
        // A small map's words were probably chosen one by one, so a label may stand far away, with a leader line.
        let max_lines_away = if self.words.len() <= 150 { 12 } else { 0 };
        let mut labels = String::new();
        let mut taken = Vec::new();
        for (number, (word, &[x, y])) in self.words.iter().zip(places).enumerate() {
            let fits = |place: &LabelPlace| {
                let is_inside =
                    place.left >= 0.0 && place.right <= width && (HEADING..height).contains(&place.y);
                is_inside && taken.iter().all(|other| place.is_clear_of(other))
            };
            let scale = if self.is_head(number) { HEAD_SCALE } else { 1.0 };
            let Some(place) = LabelPlace::around(word, [x, y], scale, max_lines_away).find(fits) else {
                continue;
            };
            if (place.y - 4.0 * scale - y).abs() > 11.0 * scale {
                labels += &line([x, y], [place.x, place.y - 4.0 * scale], "#b8c2d3");
            }
            let text = label(place.x, place.y, place.anchor, word);
            labels += &match self.is_head(number) {
                true => format!("<g font-size=\"{}\" font-weight=\"bold\">{text}</g>\n", 12.0 * scale),
                false => text,
            };
            taken.push(place);
        }
        (labels, taken.len())
    }

    /// The categories' names in rows from `top` down, and where the picture ends below them.
    fn legend(&self, width: f64, top: f64) -> (String, f64) {
        let names = &self.colouring.names;
        let shortened = |name: &String| match name.char_indices().nth(LEGEND_CHARACTERS) {
            Some((end, _)) => format!("{}…", &name[..end]),
            None => name.clone(),
        };
        let mut entries: Vec<_> =
            names.iter().take(LEGEND_ENTRIES).map(shortened).zip((0..).map(colour)).collect();
        if names.len() > LEGEND_ENTRIES {
            entries.push((format!("and {} more", names.len() - LEGEND_ENTRIES), "none".into()));
        }
        if self.colouring.of_word.iter().any(Vec::is_empty) {
            entries.push(("no label".into(), GREY.into()));
        }
        let mut legend = String::new();
        let mut x = 24.0;
        let mut y = top;
        for (name, colour) in entries {
            let length = 30.0 + text_width(&name);
            if x + length > width {
                (x, y) = (24.0, y + 20.0);
            }
            legend += &format!("<rect x=\"{x}\" y=\"{y}\" width=\"10\" height=\"10\" fill=\"{colour}\"/>\n");
            legend += &label(x + 14.0, y + 9.0, "start", &name);
            x += length;
        }
        (format!("<g fill=\"{FAINT}\">\n{legend}</g>\n"), y + 30.0)
    }
}

fn line([x, y]: [f64; 2], [to_x, to_y]: [f64; 2], colour: &str) -> String {
    format!("<path d=\"M{x:.1} {y:.1}L{to_x:.1} {to_y:.1}\" stroke=\"{colour}\"/>\n")
}

/// An estimate of a text's width in pixels. The viewer chooses the font, so the true width is unknown.
fn text_width(text: &str) -> f64 {
    text.chars().map(|c| if c < '\u{1100}' { 7.0 } else { 12.0 }).sum()
}

/// A possible place for a word's label. `y` is its baseline.
struct LabelPlace {
    x: f64,
    y: f64,
    anchor: &'static str,
    left: f64,
    right: f64,
    top: f64,
}

impl LabelPlace {
    /// The places to try, in order: right of the dot, left, above, below, and then further and further away.
    fn around(word: &str, [x, y]: [f64; 2], scale: f64, max_lines_away: u8) -> impl Iterator<Item = Self> {
        let length = scale * text_width(word);
        let places = [
            (6.0, 4.0, "start", 0.0),
            (-6.0, 4.0, "end", 1.0),
            (0.0, -6.0, "middle", 0.5),
            (0.0, 14.0, "middle", 0.5),
        ];
        let away =
            (1..=max_lines_away).flat_map(|lines| [-13.0, 13.0].map(|line| 4.0 + line * f64::from(lines)));
        let away = away.flat_map(|dy| [(14.0, dy, "start", 0.0), (-14.0, dy, "end", 1.0)]);
        places.into_iter().chain(away).map(move |(dx, dy, anchor, before)| {
            let x = x + scale * dx;
            let y = y + scale * dy;
            let left = x - before * length;
            Self { x, y, anchor, left, right: left + length, top: y - 12.0 * scale }
        })
    }

    fn is_clear_of(&self, other: &Self) -> bool {
        self.left > other.right + 3.0
            || other.left > self.right + 3.0
            || self.top >= other.y
            || other.top >= self.y
    }
}
