//! Training with character n-grams.

use w2v::Embeddings;

use crate::folder::{Folder, assert_says, fixture};
use crate::sample::{self, QUICK};

fn open(folder: &Folder, name: &str) -> Embeddings {
    Embeddings::open(folder.path(name)).unwrap()
}

fn distance(a: &Embeddings, b: &Embeddings, word: &str) -> f32 {
    a.get(word).unwrap().iter().zip(&*b.get(word).unwrap()).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

#[test]
fn unseen_words_land_beside_their_kin_in_every_mode() {
    let folder = sample::folder();
    folder.write("pairs", "violins piano 9\nviolins horses 1\nhorses dog 8\n");
    for mode in ["--loss ns", "--loss hs --arch cbow", "--loss both --deterministic"] {
        folder.run(&format!("train sample.txt {QUICK} --subwords 3-6 --threads 1 {mode}"), 0);
        let model = open(&folder, "sample.w2v");
        for (word, near, far) in [("king", "prince", "apple"), ("Violins", "piano", "train")] {
            let [near, far] = [near, far].map(|other| model.similarity(word, other).unwrap());
            assert!(near > far + 0.3, "{mode}: {word} has {near} to its own kind, and {far} to another");
        }
        assert_eq!(model.index("violins"), None);
        assert_eq!(model.get("жук"), None);
    }
    assert!(folder.run("similar sample.w2v horses", 0).0.contains("horse\t"));
    assert_eq!(folder.json("eval sample.w2v --pairs pairs")["pairs"][0]["answered"], 3);
}

#[test]
fn only_the_buckets_of_the_vocabulary_are_saved() {
    let folder = Folder::new();
    folder.write("text", "abc abd\n".repeat(5) + "rare");
    folder.run("train text --subwords 3 --dim 4", 0);
    // `<ab`, `abc`, `bc>`, `abd` and `bd>`.
    let info = folder.json("info text.w2v --verify");
    assert_eq!(info["subwords"], serde_json::json!({"min": 3, "max": 3, "buckets": 2_000_000, "stored": 5}));
    assert_eq!(info["training"]["lr"], 0.05);
}

#[test]
fn init_goes_on_from_the_same_vectors_with_or_without_n_grams() {
    let folder = Folder::new();
    folder.write("text", sample::lines(1000));
    folder.write("more", sample::lines(1000).replace("violin", "viola"));
    folder.write("fasttext", fixture("fasttext.bin"));
    folder.run(&format!("train text {QUICK} --subwords 3-5 --buckets 5000 -o grams"), 0);
    folder.run(&format!("train text {QUICK} --raw-vectors -o plain"), 0);
    for (init, flags) in [("grams", ""), ("fasttext", ""), ("plain", " --subwords 3-5")] {
        // At this rate nothing is learnt.
        folder.run(&format!("train more --epochs 1 --lr 1e-12 --init {init}{flags}"), 0);
        let (old, new) = (open(&folder, init), open(&folder, "more.w2v"));
        assert!(old.words().all(|word| distance(&old, &new, word) < 1e-4), "{init}");
        match old.get("horses") {
            Some(_) => assert!(distance(&old, &new, "horses") < 1e-4, "{init}"),
            None => assert!(new.similarity("horses", "horse").unwrap() > 0.9),
        }

        folder.run(&format!("train more --sample 0 --epochs 1 --freeze --init {init}{flags}"), 0);
        let frozen = open(&folder, "more.w2v");
        assert!(old.words().all(|word| old.get(word) == frozen.get(word)));
        assert!(distance(&new, &frozen, "viola") > 1e-3);
    }
    folder.run("train more --init grams --subwords off", 0);
    assert_eq!(open(&folder, "more.w2v").get("horses"), None);
    assert_says(folder.run("train more --init grams --subwords 2-3", 0).1, &["other n-grams"]);
}

#[test]
fn lengths_and_buckets_that_make_no_sense_are_refused() {
    let folder = sample::folder();
    for (flags, says) in [
        ("--subwords 6-3", "the shorter first"),
        ("--subwords 0-3", "from 1 to 255"),
        ("--subwords 3,6", "such as 3-6"),
        ("--subwords 3-6 --buckets 0", "--buckets is 0"),
        ("--buckets 100", "give --subwords"),
    ] {
        assert_says(folder.run(&format!("train sample.txt {flags}"), 2).1, &[says]);
    }
}
