//! Any bytes are refused or give a set that can be scored.
#![no_main]

use std::sync::LazyLock;

use tempfile::NamedTempFile;
use w2v::{Analogies, Decoding, Embeddings, SearchOptions, WordPairs};

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(&*FILE, bytes).unwrap();
    let model = Embeddings::new(["a", "b", "A"], vec![1.0, 0.0, 0.5, 0.5, 0.0, 0.0], 2).unwrap();
    if let Ok(set) = Analogies::open(&*FILE, Decoding::default()) {
        let score = set.evaluate(&model, &SearchOptions::new()).unwrap();
        assert!(score.correct <= score.answered && score.answered + score.skipped > 0);
    }
    if let Ok(set) = WordPairs::open(&*FILE, Decoding::default()) {
        assert!(set.evaluate(&model).spearman.is_none_or(|spearman| spearman.abs() < 1.000_001));
    }
});
