//! `w2v match rank` and `test` with models that are no matchers.

use w2v::Embeddings;
use w2v::matching::{Hit, RankOptions, Ranker};

use crate::alignment::noise;
use crate::folder::{Folder, assert_says};

#[test]
fn word_vectors_find_what_bm25_misses_and_bm25_what_they_do_not_know() {
    let folder = Folder::new();
    folder.write("words.txt", "shark 1 0.1 0\nfish 1 0 0\npiano 0 1 0\nmusic 0 1 0.1\nroad 0 0 1\n");
    folder.write("documents.txt", "a piano\nthe road\nsome fish\nXK9000\n");
    let best = |call: &str| {
        folder.json(&format!("match rank words.txt --documents documents.txt {call}"))[0].clone()
    };
    assert_eq!(best("--query shark")["document"], "some fish");
    assert_eq!(best("--query xk9000")["document"], "XK9000");
    assert_eq!(best("--query shark --blend 0")["score"], 0.0);
    assert!((best("--query fish --blend 1")["score"].as_f64().unwrap() - 1.0).abs() < 1e-6);
    let (_, warning) = folder.run("match rank words.txt --documents documents.txt --query zebra", 0);
    assert_says(warning, &["no document has anything in common"]);
    assert_says(
        folder.run("match rank words.txt --documents documents.txt --query a --blend 2", 2).1,
        &["--blend is 2"],
    );

    folder.write("pairs.tsv", "shark\tsome fish\nmusic\ta piano\nxk9000\tthe XK9000\n");
    let scores = folder.json("match test words.txt pairs.tsv");
    assert_eq!(scores["blend"]["mrr"], 1.0);
    assert!(scores["mrr"].as_f64() < Some(0.8) && scores["bm25"]["mrr"].as_f64() < Some(0.6), "{scores}");
}

#[test]
fn a_document_model_and_a_classifier_rank_too() {
    let folder = Folder::new();
    folder.write("text.txt", "the piano and the violin\nthe dog and the horse\n".repeat(20));
    folder.write("labelled.tsv", "music\tpiano violin\nanimals\tdog horse\n".repeat(20));
    folder.write("documents.txt", "the dog\nthe piano\n");
    folder.run("docs train text.txt -o docs.w2v --dim 8 --epochs 1 --sample 0", 0);
    folder.run("classify train labelled.tsv -o classifier.w2v", 0);
    for model in ["docs", "classifier"] {
        let hits = folder.json(&format!("match rank {model}.w2v --documents documents.txt --query piano"));
        assert!(hits[0]["document"] == "the piano" && hits[1]["score"] != 0.0, "{hits}");
    }
}

#[test]
fn one_query_and_a_batch_both_give_the_best_of_all_blends() {
    let dim = 40;
    let words = Embeddings::new((0..300).map(|row| format!("w{row}")), noise(300 * dim, 1), dim).unwrap();
    // A few words are common, and some are unknown to the model.
    let texts = |count: usize, length: usize, seed| {
        let words = Vec::from_iter(
            noise(count * length, seed).iter().map(|value| format!("w{:.0}", value * value * 330.0)),
        );
        Vec::from_iter(words.chunks(length).map(|words| words.join(" ")))
    };
    let documents = [texts(500, 5, 2), texts(203, 1, 3)].concat();
    let queries =
        [texts(6, 1, 4), texts(6, 3, 5), texts(2, 30, 6), vec!["w320".into(), "nothing".into()]].concat();
    let index = Ranker::new(words).index(&documents).unwrap();
    for weight in [None, Some(0.0), Some(0.02), Some(0.6), Some(1.0)] {
        let rank = |queries: &[String], k| {
            index.rank(queries, &RankOptions::new().k(k).blend_weight(weight)).unwrap().hits
        };
        let all: Vec<Vec<Hit>> = rank(&queries, usize::MAX);
        assert!(all.iter().all(|hits| hits.len() == 703 && hits.is_sorted_by(|a, b| a.score >= b.score)));
        for k in [0, 1, 10, 100] {
            for ((query, in_batch), all) in queries.chunks(1).zip(rank(&queries, k)).zip(&all) {
                assert_eq!(in_batch, all[..k], "{query:?}, {weight:?}");
                assert_eq!(rank(query, k)[0], all[..k], "{query:?}, {weight:?}");
            }
        }
    }
}
