//! Compressed models.

use w2v::{CompressOptions, DocumentModel, Embeddings, Method, Metric, Precision, Query, SearchOptions};

use crate::folder::{Folder, assert_says, fixture};

const PRECISIONS: [(Precision, f32); 3] =
    [(Precision::F16, 0.001), (Precision::Int8, 0.015), (Precision::Int4, 0.15)];

fn random_model(words: usize, dim: usize) -> Embeddings {
    let mut state = 1u32;
    let values = (0..words * dim).map(|_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / (1 << 23) as f32 - 1.0
    });
    Embeddings::new((0..words).map(|word| format!("w{word}")), values.collect(), dim).unwrap()
}

/// A folder with a text of 300 words, of which the first are the commonest.
fn with_text() -> Folder {
    let folder = Folder::new();
    let line =
        |line: usize| Vec::from_iter((1..9).map(|i| format!("word{}x", line * i * 7 % 300 / i))).join(" ");
    folder.write("text.txt", Vec::from_iter((0..300).map(line)).join("\n"));
    folder
}

/// The distance between two vectors, as a share of the length of the second.
fn error(ours: &[f32], whole: &[f32]) -> f32 {
    let squares = ours.iter().zip(whole).map(|(ours, whole)| (ours - whole).powi(2)).sum::<f32>();
    (squares / whole.iter().map(|value| value * value).sum::<f32>()).sqrt()
}

#[test]
fn a_compressed_model_answers_as_its_exported_vectors_do() {
    let folder = Folder::new();
    let whole = random_model(500, 37);
    whole.save(folder.path("whole.w2v")).unwrap();
    for (precision, allowed) in PRECISIONS {
        folder.run(&format!("compress whole.w2v -o small.w2v --precision {precision}"), 0);
        let info = folder.json("info small.w2v --verify");
        assert!(info["precision"] == precision.to_string() && info["format_version"] == 4, "{info}");
        folder.run("export small.w2v -o decoded.txt", 0);
        let [small, decoded] =
            ["small.w2v", "decoded.txt"].map(|name| Embeddings::open(folder.path(name)).unwrap());
        assert!(error(decoded.vectors(), whole.vectors()) < allowed);
        assert_eq!(small.get("w499"), decoded.get("w499"));

        let queries = [Query::new().plus("w3"), Query::analogy("w1", "w2", "w499")];
        for options in [
            SearchOptions::new(),
            SearchOptions::new().k(1000).threshold(0.2),
            SearchOptions::new().metric(Metric::Dot).top_words(130).exclude(["w7"]),
            SearchOptions::new().metric(Metric::Manhattan).rows([499, 4, 77]),
            SearchOptions::new().method(Method::Mul),
        ] {
            let expected = decoded.search_batch(&queries, &options).unwrap();
            assert_eq!(small.search_batch(&queries, &options).unwrap(), expected, "{precision}: {options:?}");
        }
        let scores =
            [&small, &decoded].map(|model| model.scores(&queries[1], &SearchOptions::new()).unwrap());
        assert!(error(&scores[0], &scores[1]) < 1e-5);
        assert_eq!(small.vectors(), decoded.vectors());
    }
}

#[test]
fn unseen_words_keep_their_vectors_and_what_needs_the_training_rows_says_so() {
    let folder = with_text();
    folder.run("train text.txt -o whole.w2v --dim 16 --subwords 3-4 --min-count 1 --epochs 1 --sample 0", 0);
    let report = folder.json("compress whole.w2v -o small.w2v --top-words 100");
    assert!(report["words"]["kept"] == 100 && report["ngrams"]["left_out"] == 0, "{report}");
    let [whole, small] = ["whole.w2v", "small.w2v"].map(|name| Embeddings::open(folder.path(name)).unwrap());
    assert!(error(&small.get("Word12y").unwrap(), &whole.get("word12y").unwrap()) < 0.05);
    assert_eq!(small.counts().unwrap(), &whole.counts().unwrap()[..100]);
    assert_eq!(small.output_vectors(), None);

    let remedy = ["compressed", "the model that it was made from"];
    assert_says(folder.run("export small.w2v -o rows.txt --output-vectors", 1).1, &remedy);
    assert_says(w2v::items::Recommender::new(&small).err().unwrap(), &remedy);
    assert_says(folder.run("train text.txt -o more.w2v --init small.w2v --epochs 1", 0).1, &remedy);
}

#[test]
fn a_size_is_met_by_giving_up_ngrams_then_bits_then_words() {
    let folder = with_text();
    folder.run("train text.txt -o whole.w2v --dim 64 --subwords 3-5 --min-count 1 --epochs 1 --sample 0", 0);
    let size = folder.json("compress whole.w2v -o small.w2v")["bytes"].as_u64().unwrap();
    let mut stages = Vec::new();
    for most in (2..=21).rev().map(|twentieths| size * twentieths / 20) {
        let report = folder.json(&format!("compress whole.w2v -o small.w2v --max-size {most}"));
        assert!(report["bytes"].as_u64().unwrap() <= most, "{most}: {report}");
        let [words, ngrams] = [&report["words"], &report["ngrams"]];
        assert_ne!(ngrams["kept"], 0);
        stages.push([ngrams["precision"] == "int4", words["precision"] == "int4", words["left_out"] != 0]);
    }
    stages.dedup();
    assert_eq!(stages, [[false; 3], [true, false, false], [true, true, false], [true; 3]]);

    let report =
        folder.json(&format!("compress whole.w2v -o small.w2v --max-size {} --precision f16", size / 2));
    assert!(
        report["words"]["precision"] == "f16" && report["bytes"].as_u64().unwrap() <= size / 2,
        "{report}"
    );
    let whole = Embeddings::open(folder.path("whole.w2v")).unwrap();
    let refusal = whole.compress(&CompressOptions::new().max_size(100)).unwrap_err().to_string();
    let enough = refusal.split("allow ").nth(1).and_then(|remedy| remedy.split(' ').next()).unwrap();
    folder.run(&format!("compress whole.w2v -o small.w2v --max-size {enough}"), 0);
}

#[test]
fn other_programs_files_are_compressed_as_they_are_read() {
    let folder = Folder::new();
    random_model(50, 9).save(folder.path("vectors.bin")).unwrap();
    folder.write("fasttext.bin", fixture("fasttext.bin"));
    for name in ["vectors.bin", "fasttext.bin"] {
        let whole = Embeddings::open(folder.path(name)).unwrap();
        for (precision, allowed) in PRECISIONS {
            folder.run(&format!("compress {name} -o small.w2v --precision {precision}"), 0);
            let small = Embeddings::open(folder.path("small.w2v")).unwrap();
            assert!(small.words().eq(whole.words()) && small.counts() == whole.counts());
            assert!(error(small.vectors(), whole.vectors()) < allowed, "{name} at {precision}");
            let unseen = small.get("unseen").zip(whole.get("unseen"));
            assert_eq!(
                unseen.is_some_and(|(ours, whole)| error(&ours, &whole) < 2.0 * allowed),
                name == "fasttext.bin"
            );
        }
    }
}

#[test]
fn a_compressed_model_of_documents_still_infers() {
    let folder = with_text();
    for arch in ["dbow", "dm"] {
        folder.run(
            &format!("docs train text.txt -o whole.w2v --arch {arch} --dim 16 --epochs 3 --sample 0"),
            0,
        );
        folder.run("compress whole.w2v -o small.w2v", 0);
        let [whole, small] =
            ["whole.w2v", "small.w2v"].map(|name| DocumentModel::open(folder.path(name)).unwrap());
        let id = whole.documents().word(299).unwrap();
        assert!(error(small.vector(id).unwrap(), whole.vector(id).unwrap()) < 0.015);
        let [ours, theirs] =
            [&small, &whole].map(|model| model.infer("word7x word1x word4x word0x").unwrap());
        assert!(error(&ours, &theirs) < 0.05, "{arch}");
        assert_eq!(small.similar(id, 3).unwrap().len(), 3);
        assert_says(
            whole.compress(&CompressOptions::new().top_words(2)).unwrap_err(),
            &["leave out --top-words"],
        );
        assert_says(
            whole.compress(&CompressOptions::new().max_size(2000)).unwrap_err(),
            &["all its documents"],
        );
    }
}

#[test]
fn a_compressed_model_of_items_still_recommends() {
    let folder = Folder::new();
    let rows = (0..600).map(|row| format!("{},item{}\n", row / 3, row / 3 % 10 * 3 + row % 3));
    folder.write("log.csv", format!("basket,item\n{}", String::from_iter(rows)));
    folder.run(
        "items train log.csv -o whole.w2v --group-column basket --item-column item --dim 16 --epochs 30",
        0,
    );
    folder.run("compress whole.w2v -o small.w2v", 0);
    let [whole, small] = ["whole.w2v", "small.w2v"].map(|name| {
        let model = Embeddings::open(folder.path(name)).unwrap();
        let found = w2v::items::Recommender::new(&model).unwrap().recommend(&["item3", "item4"], 30).unwrap();
        Vec::from_iter(found.hits.iter().map(|hit| hit.score))
    });
    assert!(whole.len() == 28 && error(&small, &whole) < 0.05);
}

#[test]
fn damage_is_never_passed_on_and_never_crashes() {
    let folder = Folder::new();
    let whole = folder.open(fixture("version-1.w2v")).unwrap();
    for (precision, _) in PRECISIONS {
        let small = whole.compress(&CompressOptions::new().precision(precision)).unwrap();
        small.save(folder.path("small.w2v")).unwrap();
        let file = std::fs::read(folder.path("small.w2v")).unwrap();
        for (at, flipped) in (0..file.len()).flat_map(|at| [(at, 0x01), (at, 0x7f)]) {
            let mut damaged = file.clone();
            damaged[at] ^= flipped;
            let Ok(model) = folder.open(damaged) else { continue };
            for word in model.words().chain(["unseen"]) {
                assert!(model.similar(word, 2).iter().flatten().all(|hit| hit.score.is_finite()));
            }
            assert!(model.compress(&CompressOptions::new()).is_err(), "byte {at}");
        }
    }
}

#[test]
fn format_version_4_is_read() {
    let folder = Folder::new();
    let whole = folder.open(fixture("version-1.w2v")).unwrap();
    for (precision, allowed) in PRECISIONS {
        let small = folder.open(fixture(&format!("words-4-{precision}.w2v"))).unwrap();
        small.verify().unwrap();
        assert_eq!(small.precision(), Some(precision));
        for word in ["the", "Café", "東京", "unheard-of"] {
            assert!(
                error(&small.get(word).unwrap(), &whole.get(word).unwrap()) < allowed,
                "{word} at {precision}"
            );
        }
    }
    let [whole, small] = ["documents-1.w2v", "documents-4-int8.w2v"]
        .map(|name| DocumentModel::open(folder.write(name, fixture(name))).unwrap());
    assert!(error(small.documents().vectors(), whole.documents().vectors()) < 0.015);
    assert!(error(small.labels().unwrap().vectors(), whole.labels().unwrap().vectors()) < 0.015);
}
