//! Our tokenizers' rules as a `tokenizer.json`. The patterns suit both of Hugging Face's regex engines.

use serde_json::{Map, Value, json};

use crate::text::Tokenizer;

/// The letters that UAX #29 joins to words. Each of the others is a word of its own.
const LETTER: &str =
    r"[\p{L}\p{Nl}&&[^\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\x{30FC}]]";
const EMOJI: &str = r"[\x{231A}-\x{23FF}\x{2600}-\x{27BF}\x{2B00}-\x{2BFF}\x{1F000}-\x{1FAFF}]";
const SKIN_TONE: &str = r"[\x{1F3FB}-\x{1F3FF}]";

/// Invisible marks, and the joiners unless they shape a script's letters or join emoji.
const INVISIBLE: &str = concat!(
    r"[\x{AD}\x{61C}\x{200B}\x{200E}\x{200F}\x{202A}-\x{202E}\x{2060}-\x{2069}\x{FE00}-\x{FE0F}\x{FEFF}]",
    r"|[\x{200C}\x{200D}](?<=[\x{0}-\x{58F}].)"
);

/// A tokenizer with the rules of `tokenizer`, or those for imported vectors. The last of `tokens` is the unknown one.
pub(super) fn json_of(tokenizer: Option<Tokenizer>, tokens: &[&str]) -> String {
    let vocabulary: Map<String, Value> =
        (0..).zip(tokens).map(|(id, &token)| (token.into(), json!(id))).collect();
    let (normalizers, pattern) = match tokenizer {
        Some(Tokenizer::Whitespace) => (Vec::new(), r"[^ \t\n\x{B}\x{C}\r]+".into()),
        Some(tokenizer) => (normalizers(tokenizer), word_pattern(tokenizer)),
        // Imported vectors may have a row for punctuation that stands between spaces.
        None => {
            let tokenizer = Tokenizer::UnicodeKeepCase;
            let marks = r"(?<!\S)[!-/:-@\[-`{-~]+(?!\S)";
            (normalizers(tokenizer), format!("{}|{marks}", word_pattern(tokenizer)))
        }
    };
    let file = json!({
        "version": "1.0",
        "truncation": null,
        "padding": null,
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": true},
        "post_processor": null,
        "decoder": null,
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": tokens.last()},
    });
    file.to_string()
}

fn normalizers(tokenizer: Tokenizer) -> Vec<Value> {
    let replace = |pattern: &str, with: &str| json!({"type": "Replace", "pattern": {"Regex": pattern}, "content": with});
    let is_first_version = tokenizer.version() == 1;
    let mut steps = Vec::from_iter((!is_first_version).then(|| replace(INVISIBLE, "")));
    steps.push(replace("[\u{2018}\u{2019}]", "'"));
    if tokenizer.lowers_case() {
        // `Lowercase` goes a character at a time, and so knows no final sigma.
        steps.push(replace(r"Σ(?<=\p{L}Σ)(?!\p{L})", "ς"));
        steps.push(json!({"type": "Lowercase"}));
        steps.extend((!is_first_version).then(|| replace("i\u{307}", "i")));
    }
    steps.push(json!({"type": "NFC"}));
    steps
}

fn word_pattern(tokenizer: Tokenizer) -> String {
    let letters = format!(r"{LETTER}[{LETTER}\p{{M}}\x{{200C}}\x{{200D}}]*");
    let digits = r"\p{Nd}+(?:[.,;']\p{Nd}+)*";
    let word = format!(r"_*(?:(?:{letters}(?:[.:'·]{letters})*|{digits})_*)+");
    let other = r"[\p{Katakana}\x{30FC}]+|[\p{L}\p{N}]\p{M}*";
    if tokenizer.version() == 1 {
        return format!("{word}|{other}");
    }
    let languages = r"[A-Za-z]#(?![#0-9A-Za-z])|[A-Za-z]+\+\+(?![+A-Za-z])";
    let emoji = format!(r"[\x{{1F1E6}}-\x{{1F1FF}}]{{2}}|{EMOJI}(?:{SKIN_TONE}|\x{{200D}}{EMOJI})*");
    format!("{languages}|{word}|{other}|{emoji}")
}
