//! Phrases in a `.w2v` file of their own.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::phrases::Phrases;
use crate::base::error::Result;
use crate::models::storage::container;
use crate::models::storage::container::{Container, Destination, Needs, Stored, Tensor};
use crate::text::Tokenizer;
use crate::text::input::source::Source;
use crate::text::vocab::phrases::stream::Phrase;
use crate::text::vocab::phrases::table::PhraseTable;

const KIND: &str = "phrase list";

#[derive(Serialize, Deserialize)]
struct PhraseDetails {
    #[serde(flatten, with = "crate::text::tokenizer::stored")]
    tokenizer: Option<Tokenizer>,
}

impl Phrases {
    /// Writes the phrases and their tokenizer, without the corpus. Whatever happens, `path` holds the whole old file
    /// or the whole new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_as(path)
    }

    /// Reads what [`save`](Self::save) or `w2v phrases --save` wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_path(path)
    }
}

impl Stored for Phrases {
    fn read(source: Source) -> Result<Self> {
        let file = Container::open_kind(source, KIND, "w2v phrases --save")?;
        file.verify()?;
        let text =
            |name| String::from_utf8(file.array::<u8>(name)?.to_vec()).map_err(|_| file.misshapen(name));
        let joined = text("joined")?;
        let figures = file.array::<u64>("figures")?;
        if figures.len() != 3 * joined.split_terminator('\n').count() {
            return Err(file.misshapen("figures"));
        }
        let phrase = |(phrase, &[count, score, pass]): (&str, &[u64; 3])| Phrase {
            phrase: phrase.into(),
            count,
            score: f64::from_bits(score),
            pass: pass as usize,
        };
        Ok(Self {
            table: PhraseTable::new(text("phrases")?),
            list: joined.split_terminator('\n').zip(figures.as_chunks().0).map(phrase).collect(),
            tokenizer: file.details::<PhraseDetails>()?.tokenizer.unwrap_or(Tokenizer::Whitespace),
            stream: None,
        })
    }

    fn write(&self, place: Destination) -> Result<()> {
        let joined: String = self.list.iter().flat_map(|found| [&found.phrase, "\n"]).collect();
        let figures: Vec<_> = self
            .list
            .iter()
            .flat_map(|found| [found.count, found.score.to_bits(), found.pass as u64])
            .collect();
        let tensors = vec![
            Tensor::list("phrases", self.table.text().as_bytes()),
            Tensor::list("joined", joined.as_bytes()),
            Tensor::list("figures", &figures),
        ];
        let needs = Needs::NONE.segmenter_if(self.tokenizer.needs_segmenter(joined.lines()));
        container::save(place, KIND, needs, &PhraseDetails { tokenizer: Some(self.tokenizer) }, tensors)
    }
}
