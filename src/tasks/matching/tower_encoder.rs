//! One tower of a matcher, as a model that turns texts into vectors.

use super::data::tokenized::Tokenized;
use super::input::cut_warning;
use super::matcher::Matcher;
use super::shape::Side;
use crate::base::error::{Result, check_finite};
use crate::models::TextEncoder;
use crate::text::tokenizer::text::Text;

struct TowerEncoder {
    matcher: Matcher,
    side: Side,
}

impl Matcher {
    /// The tower of one side. Its vectors are those of [`encode`](Self::encode), and an empty text gets zeros.
    pub fn tower(&self, side: Side) -> impl TextEncoder + use<> {
        TowerEncoder { matcher: self.clone(), side }
    }
}

impl TextEncoder for TowerEncoder {
    fn dim(&self) -> usize {
        self.matcher.dim()
    }

    fn embed_into(&self, texts: &[Text], vectors: &mut [f32]) -> Result<usize> {
        let towers = &self.matcher.towers;
        let filled = texts.iter().filter(|text| !text.is_blank()).map(|text| text.clone().into_string());
        let words = Tokenized::of(&Vec::from_iter(filled), towers.shape.tokenizer)?;
        towers.check_memory(&[&words])?;
        let input = towers.input(&words);
        let found = towers.encode(self.side, &input)?;
        towers.check().and(check_finite(&found))?;
        vectors.fill(0.0);
        let places = vectors.chunks_mut(self.dim()).zip(texts).filter(|(_, text)| !text.is_blank());
        places.zip(found.chunks(self.dim())).for_each(|((place, _), row)| place.copy_from_slice(row));
        Ok(input.cut)
    }

    fn cut_warning(&self, texts: usize) -> Option<String> {
        cut_warning(texts, &self.matcher.towers.shape)
    }
}
