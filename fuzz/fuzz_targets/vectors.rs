//! Any bytes are refused or give a model that can be searched, and that is whole if its checksum says so.
#![no_main]

use std::sync::LazyLock;

use tempfile::NamedTempFile;
use w2v::{Format, OpenOptions};

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(&*FILE, bytes).unwrap();
    for format in [None, Some(Format::Glove), Some(Format::Word2vecBinary)] {
        let Ok(model) = OpenOptions::new().format(format).open(&*FILE) else { continue };
        model.words().take(2).chain(["unseen"]).for_each(|word| drop(model.similar(word, 2)));
        if model.verify().is_ok() {
            assert_eq!(model.vectors().len(), model.len() * model.dim());
            assert!(model.vectors().iter().all(|value| value.is_finite()));
            assert!(model.words().enumerate().all(|(row, word)| model.index(word) == Some(row)));
        }
    }
});
