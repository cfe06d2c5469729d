//! Seeded damage to every kind of file that is parsed. `fuzz/` searches further, guided by coverage.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use w2v::{Analogies, Decoding, SearchOptions, WordPairs};

use crate::folder::{Folder, fixture};

fn samples() -> Vec<Vec<u8>> {
    let written: [&[u8]; 5] = [
        b"3 2\na 0.5 -1e-3\n. . . 1 2\nroute 66 0.1234 0.1234",
        b"a 0.5 1\n  3 4\n",
        b"2 1\na \0\0\x80\x3f\nb \0\0\0\x40",
        b": s\na b a b\n# c\n",
        b"x,y,z\n\"a\",b,1.5\nb,a,2\n",
    ];
    written.map(Vec::from).into_iter().chain(["version-1.w2v", "fasttext.bin"].map(fixture)).collect()
}

fn insertions() -> impl Strategy<Value = Vec<u8>> {
    let telling =
        [&b""[..], b" ", b"\t", b"\n", b"\r", b"\0", b"\"", b"0", b"99999999999", b"\xff\xff\xff\x7f"];
    prop_oneof![select(telling.map(Vec::from).to_vec()), prop::collection::vec(any::<u8>(), 1..4)]
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn no_reader_panics_and_what_loads_is_whole(
        mut file in select(samples()),
        edits in prop::collection::vec((any::<Index>(), 0..5usize, insertions()), 1..4),
    ) {
        for (at, removed, inserted) in edits {
            let at = at.index(file.len() + 1);
            // Binary files mostly stay readable only while they keep their length.
            let removed = if removed > 2 { inserted.len() } else { removed };
            file.splice(at..file.len().min(at + removed), inserted);
        }
        let folder = Folder::new();
        if let Ok(model) = folder.open(&file) {
            model.words().take(3).chain(["unseen"]).for_each(|word| drop(model.similar(word, 2)));
            if model.verify().is_ok() {
                prop_assert!(model.vectors().iter().all(|value| value.is_finite()));
                prop_assert!(model.words().enumerate().all(|(row, word)| model.index(word) == Some(row)));
            }
        }
        let (path, model) = (folder.path("vectors"), w2v::Embeddings::new(["a", "b"], vec![1.0, 2.0], 1).unwrap());
        if let Ok(set) = Analogies::open(&path, Decoding::default()) {
            set.evaluate(&model, &SearchOptions::new()).unwrap();
        }
        if let Ok(set) = WordPairs::open(&path, Decoding::default()) {
            set.evaluate(&model);
        }
    }
}
