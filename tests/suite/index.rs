//! Approximate search with an index.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, Mutex};

use w2v::nn::Random;
use w2v::{
    CompressOptions, DocumentModel, Embeddings, ErrorKind, Event, IndexOptions, Metric, Precision, Query,
    SearchOptions,
};

use crate::folder::{Folder, assert_says, fixture};

/// Rows of many lengths around 300 topics, named by their numbers.
fn topics(rows: usize, dim: usize, noise: f32) -> Embeddings {
    let mut random = Random::new(1);
    let centres = random.uniform(300 * dim, 1.0);
    let mut values = Vec::new();
    for _ in 0..rows {
        let centre = &centres[random.below(300) * dim..][..dim];
        let length = 0.1 + random.fraction();
        values.extend(
            random.uniform(dim, noise).iter().zip(centre).map(|(noise, centre)| length * (centre + noise)),
        );
    }
    Embeddings::new((0..rows).map(|row| row.to_string()), values, dim).unwrap()
}

static INDEXED: LazyLock<Embeddings> =
    LazyLock::new(|| topics(12_000, 40, 1.0).with_index(&IndexOptions::new()).unwrap());

fn words(model: &Embeddings, count: usize) -> Vec<Query> {
    model.words().step_by(model.len() / count).map(|word| Query::new().plus(word)).collect()
}

/// The share of the exact results that the index finds, or finds the equal of.
fn recall(model: &Embeddings, queries: &[Query], options: &SearchOptions) -> f64 {
    let found = model.search_batch(queries, options).unwrap();
    let truth = model.search_batch(queries, &options.clone().exact(true)).unwrap();
    let hits = found.iter().zip(&truth).map(|(found, truth)| {
        assert!(found.is_sorted_by(|a, b| a.score >= b.score));
        let last = truth.last().map_or(f32::MAX, |last| last.score);
        assert!(found.iter().all(|hit| hit.score <= last || truth.contains(hit)));
        found.iter().filter(|hit| hit.score >= last - 1e-6).count()
    });
    hits.sum::<usize>() as f64 / truth.iter().map(Vec::len).sum::<usize>() as f64
}

#[test]
fn fresh_queries_reach_the_recall_that_was_asked_for() {
    let queries = words(&INDEXED, 1000);
    let mut lower = 0.0;
    for target in [0.7, 0.95, 0.9999] {
        let model = INDEXED.with_index(&IndexOptions::new().recall(target)).unwrap();
        let reached = recall(&model, &queries, &SearchOptions::new());
        assert!(reached >= target && reached > lower, "{reached} for {target}");
        assert!(model.index_recall().unwrap() >= target);
        lower = reached;
    }
}

#[test]
fn analogies_and_every_option_of_a_search_keep_the_recall() {
    let queries = words(&INDEXED, 500);
    let search = SearchOptions::new;
    let excluded = Vec::from_iter((0..20).map(|row| row.to_string()));
    for options in [
        search().k(1),
        search().k(100),
        search().top_words(3000),
        search().exclude(&excluded),
        search().k(usize::MAX).threshold(0.6),
    ] {
        let reached = recall(&INDEXED, &queries, &options);
        assert!(reached >= 0.95, "{reached} with {options:?}");
    }
    let analogy =
        |row: usize| Query::analogy(&row.to_string(), &(row + 500).to_string(), &(row + 1000).to_string());
    let reached = recall(&INDEXED, &Vec::from_iter((0..500).map(analogy)), &search());
    assert!(reached >= 0.95, "{reached} for analogies");

    let hits = INDEXED.search_batch(&queries, &search().top_words(3000).exclude(&excluded)).unwrap();
    assert!(
        hits.iter().all(|hits| hits.len() == 10 && hits.iter().all(|hit| (20..3000).contains(&hit.index)))
    );
    assert_eq!(hits[7], INDEXED.search(&queries[7], &search().top_words(3000).exclude(&excluded)).unwrap());
}

#[test]
fn what_the_index_does_not_serve_is_searched_exactly() {
    let model = INDEXED.with_index(&IndexOptions::new().recall(0.3)).unwrap();
    let plain = topics(12_000, 40, 1.0);
    let queries = words(&model, 50);
    let search = SearchOptions::new;
    let agree = |options| {
        model.search_batch(&queries, &options).unwrap() == plain.search_batch(&queries, &options).unwrap()
    };
    assert!(!agree(search()));
    let exact =
        [search().exact(true), search().metric(Metric::Dot), search().rows(0..9000), search().k(5000)];
    assert!(exact.into_iter().all(agree));
}

#[test]
fn a_compressed_model_is_indexed_and_compressing_builds_an_index_again() {
    let queries = words(&INDEXED, 500);
    for precision in [Precision::F16, Precision::Int8, Precision::Int4] {
        let small = INDEXED.compress(&CompressOptions::new().precision(precision).top_words(11_000)).unwrap();
        let folder = Folder::new();
        small.save(folder.path("small.w2v")).unwrap();
        let small = Embeddings::open(folder.path("small.w2v")).unwrap();
        let reached = recall(&small, &queries[..450], &SearchOptions::new());
        assert!((0.95..1.0).contains(&reached), "{reached} at {precision}");
    }
    assert_eq!(INDEXED.compress(&CompressOptions::new().max_size(400_000)).unwrap().index_recall(), None);
}

#[test]
fn tiny_flat_and_tightly_packed_models_are_indexed() {
    let named = |values: Vec<f32>, dim| {
        Embeddings::new((0..values.len() / dim).map(|row| row.to_string()), values, dim)
    };
    let one = named(vec![1.0, 2.0], 2).unwrap().with_index(&IndexOptions::new()).unwrap();
    assert_eq!((one.index_recall(), one.similar("0", 3).unwrap().len()), (Some(1.0), 0));
    named(vec![0.0; 2000], 2).unwrap().with_index(&IndexOptions::new()).unwrap();

    let mut with_zeros = topics(3000, 8, 1.0).vectors().to_vec();
    with_zeros[8 * 1500..].fill(0.0);
    let far_from_the_origin = topics(3000, 20, 1.0).vectors().iter().map(|value| value + 30.0).collect();
    let models = [named(with_zeros, 8), named(far_from_the_origin, 20), named([1.0, 2.0].repeat(3000), 2)];
    for model in models.map(Result::unwrap).into_iter().chain([topics(3000, 1, 1.0), topics(6000, 30, 0.01)])
    {
        let model = model.with_index(&IndexOptions::new()).unwrap();
        for options in [SearchOptions::new(), SearchOptions::new().top_words(1500)] {
            let reached = recall(&model, &words(&model, 600), &options);
            assert!(reached >= 0.95, "{reached} with {model:?} and {options:?}");
        }
    }
}

#[test]
fn building_shows_progress_and_can_be_stopped() {
    let shown = Arc::new(Mutex::new(Vec::new()));
    let shares = shown.clone();
    let options = IndexOptions::new().on_event(move |event| {
        if let Event::Progress { words, total, .. } = event {
            shares.lock().unwrap().push(words as f64 / total as f64);
        }
    });
    let model = topics(1000, 8, 1.0);
    model.with_index(&options).unwrap();
    let shares = shown.lock().unwrap().clone();
    assert!(shares.is_sorted() && shares[0] < 0.1 && shares.last() == Some(&1.0), "{shares:?}");

    let stopped = model.with_index(&options.cancel_flag(Arc::new(AtomicBool::new(true))));
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn the_command_says_what_it_reached_and_a_seed_gives_the_same_bytes() {
    let folder = Folder::new();
    topics(3000, 16, 1.0).save(folder.path("plain.w2v")).unwrap();
    let report = folder.json("index plain.w2v -o a.w2v --threads 1");
    assert!(report["words"] == 3000 && report["recall"].as_f64() >= Some(0.95), "{report}");
    assert_says(folder.run("index plain.w2v -o b.w2v --threads 3", 0).1, &["3000 words", "recall of 0.9"]);
    folder.run("index a.w2v -o c.w2v --seed 2", 0);
    let [a, b, c] = ["a.w2v", "b.w2v", "c.w2v"].map(|name| std::fs::read(folder.path(name)).unwrap());
    assert!(a == b && a != c);

    let info = folder.json("info a.w2v --verify");
    assert_eq!([&info["format_version"], &info["index"]["reached"]], [&4.into(), &report["recall"]]);
    assert_eq!(folder.run("similar a.w2v 7 --exact", 0), folder.run("similar plain.w2v 7", 0));
    folder.run("export a.w2v -o first.w2v --top-words 2000", 0);
    assert!(folder.json("info first.w2v")["index"].is_null());

    assert_says(folder.run("index plain.w2v -o d.w2v --recall 95", 2).1, &["--recall is 95", "0.95"]);
    assert_says(folder.run("index plain.w2v -o d.txt", 2).1, &[".w2v"]);
}

#[test]
fn a_document_model_keeps_its_index_and_still_infers() {
    let folder = Folder::new();
    let mut random = Random::new(1);
    let mut line = |_| Vec::from_iter((0..8).map(|_| format!("w{}", random.below(200)))).join(" ") + "\n";
    folder.write("texts", String::from_iter((0..2000).map(&mut line)));
    folder.run("docs train texts -o plain.w2v --dim 12 --epochs 10 --sample 0", 0);
    assert_eq!(folder.json("index plain.w2v -o indexed.w2v --recall 0.8")["documents"], 2000);

    let [plain, indexed] =
        ["plain.w2v", "indexed.w2v"].map(|name| DocumentModel::open(folder.path(name)).unwrap());
    let reached = recall(indexed.documents(), &words(indexed.documents(), 500), &SearchOptions::new());
    assert!((0.8..1.0).contains(&reached), "{reached}");
    assert_eq!(indexed.infer("w1 w2").unwrap(), plain.infer("w1 w2").unwrap());
    assert_eq!(indexed.similar_to_text("w1 w2", 3).unwrap().len(), 3);
}

#[test]
fn an_index_of_format_version_4_is_read_and_no_damage_to_it_crashes() {
    let folder = Folder::new();
    let whole = fixture("indexed-4.w2v");
    let model = folder.open(&whole).unwrap();
    model.verify().unwrap();
    let queries =
        Vec::from_iter(model.vectors().chunks(model.dim()).map(|row| Query::new().plus_vector(row.to_vec())));
    let reached = recall(&model, &queries, &SearchOptions::new());
    assert!((0.9..1.0).contains(&reached), "{reached}");
    drop(model);

    let mut random = Random::new(1);
    let mut opened = 0;
    for round in 0..600 {
        let mut file = whole.clone();
        let first = random.below(if round % 3 == 0 { 1200 } else { file.len() });
        file.iter_mut().skip(first).take([1, 4, 600][round % 3]).for_each(|byte| *byte = random.bits() as u8);
        if let Ok(model) = folder.open(&file) {
            opened += 1;
            for options in [SearchOptions::new(), SearchOptions::new().top_words(690).threshold(0.5)] {
                let found = model.search_batch(&queries[..20], &options).unwrap_or_default();
                assert!(found.iter().flatten().all(|hit| hit.index < model.len() && hit.score.is_finite()));
            }
        }
    }
    assert!(opened > 200);
}
