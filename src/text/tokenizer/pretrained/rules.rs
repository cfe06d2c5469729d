//! What a `tokenizer.json` says about where a text may be cut without changing its tokens.

use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Rules {
    pub model: Model,
    normalizer: Option<Step>,
    piece_normalizer: Option<Step>,
    pre_tokenizer: Option<Step>,
    added_tokens: Option<Vec<AddedToken>>,
}

#[derive(Deserialize)]
pub(super) struct Model {
    pub unk_token: Option<String>,
    pub unk_id: Option<u32>,
    #[serde(rename = "type")]
    kind: Option<String>,
    continuing_subword_prefix: Option<String>,
    max_input_chars_per_word: Option<usize>,
}

/// How the added tokens of a tokenizer with [`BertRules`] start.
pub(super) const ADDED_STARTS: [char; 2] = ['[', '<'];

/// The settings of a tokenizer of BERT's kind.
#[cfg_attr(not(feature = "tokenizers"), allow(dead_code))]
pub(super) struct BertRules {
    pub clean_text: bool,
    pub handle_chinese_chars: bool,
    pub strip_accents: Option<bool>,
    pub lowercase: bool,
    /// In characters. A longer word is unknown.
    pub longest_word: usize,
}

#[derive(Deserialize)]
struct Step {
    #[serde(default, rename = "type")]
    kind: String,
    /// The steps of a sequence.
    #[serde(default, alias = "normalizers", alias = "pretokenizers")]
    steps: Vec<Step>,
    clean_text: Option<bool>,
    handle_chinese_chars: Option<bool>,
    strip_accents: Option<bool>,
    lowercase: Option<bool>,
}

/// A token that is found in the text before the text is cut.
#[derive(Deserialize)]
struct AddedToken {
    content: String,
    #[serde(default)]
    single_word: bool,
}

/// The kinds of the steps, in the order in which they run.
fn kinds(step: Option<&Step>) -> Vec<&str> {
    match step {
        Some(step) if step.kind == "Sequence" => {
            step.steps.iter().flat_map(|step| kinds(Some(step))).collect()
        }
        _ => step.iter().map(|step| &*step.kind).collect(),
    }
}

impl Rules {
    fn added_tokens(&self) -> impl Iterator<Item = &AddedToken> {
        self.added_tokens.iter().flatten()
    }

    fn normalizes_only_by(&self, allowed: &[&str]) -> bool {
        kinds(self.normalizer.as_ref()).iter().all(|kind| allowed.contains(kind))
    }

    /// The settings, if the tokenizer has BERT's steps and no others.
    pub fn bert(&self) -> Option<BertRules> {
        let normalizer = self.normalizer.as_ref().filter(|step| step.kind == "BertNormalizer")?;
        let is_bert = kinds(self.pre_tokenizer.as_ref()) == ["BertPreTokenizer"]
            && self.piece_normalizer.is_none()
            && self.model.kind.as_deref() == Some("WordPiece")
            && self.model.continuing_subword_prefix.as_deref() == Some("##")
            && self.added_tokens().all(|token| token.content.starts_with(ADDED_STARTS));
        is_bert.then_some(BertRules {
            clean_text: normalizer.clean_text?,
            handle_chinese_chars: normalizer.handle_chinese_chars?,
            strip_accents: normalizer.strip_accents,
            lowercase: normalizer.lowercase?,
            longest_word: self.model.max_input_chars_per_word?,
        })
    }

    /// Whether white space gives no token, and no step looks across it.
    pub fn cuts_at_spaces(&self) -> bool {
        let local = ["BertNormalizer", "Lowercase", "StripAccents", "Strip", "NFC", "NFD", "NFKC", "NFKD"];
        let later = ["BertPreTokenizer", "Digits", "FixedLength", "Punctuation", "Split", "Whitespace"];
        self.normalizes_only_by(&local)
            && self.piece_normalizer.is_none()
            && matches!(
                &kinds(self.pre_tokenizer.as_ref())[..],
                ["BertPreTokenizer" | "Whitespace" | "WhitespaceSplit", rest @ ..]
                    if rest.iter().all(|kind| later.contains(kind))
            )
            // Normalising could put a space into a token that is not ASCII.
            && self.added_tokens().all(|token| token.content.bytes().all(|byte| byte.is_ascii_graphic()))
    }

    /// Whether, in a tokenizer that [cuts at spaces](Self::cuts_at_spaces), an ASCII `mark` is always a word of its own.
    pub fn isolates(&self, mark: u8) -> bool {
        mark.is_ascii_punctuation()
            && self.normalizes_only_by(&["BertNormalizer", "Lowercase"])
            && kinds(self.pre_tokenizer.as_ref()).first() == Some(&"BertPreTokenizer")
            && self
                .added_tokens()
                .all(|token| !token.single_word && !token.content.contains(char::from(mark)))
    }
}
