//! Paragraph vectors.

use std::collections::HashMap;

use w2v::{Document, DocumentArch, DocumentModel, DocumentTrainer, Embeddings, Loss, Trainer};

use crate::continuing::stopped_again_and_again;
use crate::folder::{Folder, assert_says, fixture};
use crate::sample;

const QUICK: &str = "--dim 20 --sample 0 --epochs 40";

/// Each topic has a word that only its sentences hold.
const TOPICS: [(&str, &str); 4] =
    [("animals", "furry"), ("fruit", "juicy"), ("music", "tuned"), ("tools", "rusty")];

/// 120 documents of three sentences on one topic, as id, topic and text. An id starts with its topic.
fn rows() -> Vec<[String; 3]> {
    let text = sample::text();
    let row = |number: usize| {
        let (topic, word) = TOPICS[number % 4];
        let sentences: Vec<_> =
            text.lines().filter(|line| line.contains(word)).skip(number / 4 * 3).take(3).collect();
        [format!("{topic}{number}"), topic.into(), sentences.join(". ")]
    };
    (0..120).map(row).collect()
}

fn table(rows: &[[String; 3]], line: impl Fn(&[String; 3]) -> String) -> String {
    rows.iter().map(|row| line(row) + "\n").collect()
}

/// A folder with the first 100 documents in `train.tsv`, and the others in `new.tsv`.
pub fn folder() -> Folder {
    let (folder, rows) = (Folder::new(), rows());
    folder.write("train.tsv", table(&rows[..100], |row| row.join("\t")));
    folder.write("new.tsv", table(&rows[100..], |row| row.join("\t")));
    folder
}

fn open(folder: &Folder, name: &str) -> DocumentModel {
    DocumentModel::open(folder.path(name)).unwrap()
}

#[track_caller]
pub fn assert_knows_the_topics(folder: &Folder, name: &str) {
    let model = open(folder, name);
    for [id, topic, text] in &rows()[96..104] {
        let hits = model.similar(id, 5).or_else(|_| model.similar_to_text(text, 5)).unwrap();
        assert!(
            hits.len() == 5 && hits.iter().all(|hit| hit.word.starts_with(topic) && hit.word != id),
            "{id}: {hits:?}"
        );
    }
}

fn by_id(printed: &str) -> Vec<(&str, &str)> {
    printed.lines().map(|line| line.split_once('\t').unwrap()).collect()
}

#[test]
fn trained_and_inferred_documents_lie_with_their_topic_in_every_mode() {
    let folder = folder();
    for mode in [
        "--loss ns",
        "--loss hs --deterministic",
        "--loss both --train-words",
        "--arch dm --loss ns --subwords 3-4",
        "--arch dm --loss hs",
        "--arch dm --loss both --deterministic --phrases --phrase-threshold 5",
    ] {
        folder.run(&format!("docs train train.tsv {QUICK} {mode}"), 0);
        assert_knows_the_topics(&folder, "train.w2v");
        assert_eq!(
            open(&folder, "train.w2v").words().is_some(),
            mode.contains("dm") || mode.contains("words")
        );
    }
}

#[test]
fn a_text_gets_one_vector_whatever_its_place_the_threads_or_the_interface() {
    let (folder, mut rows) = (folder(), rows());
    folder.write("forwards", table(&rows, |row| row.join("\t")));
    rows.reverse();
    folder.write("backwards", table(&rows, |[id, _, text]| format!("{id}\t{}", text.to_uppercase())));
    for arch in ["dbow", "dm"] {
        folder.run(
            &format!("docs train train.tsv --dim 20 --sample 1e-2 --epochs 3 --loss both --arch {arch}"),
            0,
        );
        let forwards = folder.run("docs infer train.w2v forwards --threads 1", 0).0;
        let backwards = folder.run("docs infer train.w2v backwards --threads 3", 0).0;
        assert!(forwards.lines().count() == 120 && forwards.lines().eq(backwards.lines().rev()));

        let model = open(&folder, "train.w2v");
        let vector: Vec<_> = model.infer(&rows[0][2]).unwrap().iter().map(f32::to_string).collect();
        assert_eq!(by_id(&backwards)[0], (&*rows[0][0], &*vector.join("\t")));
        assert_ne!(folder.run("docs infer train.w2v forwards --epochs 9", 0).0, forwards);
        model.save(folder.path("again")).unwrap();
        assert!(
            std::fs::read(folder.path("again")).unwrap() == std::fs::read(folder.path("train.w2v")).unwrap()
        );
    }
}

#[test]
fn every_form_of_a_file_gives_the_same_vectors() {
    let (folder, rows) = (Folder::new(), &rows()[..12]);
    let vectors = |name: &str, text: String, flags: &str| {
        folder.write(name, text);
        folder.run(&format!("docs train {name} -o model --dim 4 --sample 0 --deterministic{flags}"), 0);
        folder.run("docs vectors model", 0).0
    };
    let clean = vectors("three", table(rows, |row| row.join("\t")), "");
    assert_eq!(vectors("two", table(rows, |[id, _, text]| format!("{id}\t\"{text}\r")), ""), clean);
    let quoted = table(rows, |[id, _, text]| format!("\"{}\",{id}", text.replace(". ", ",\n")));
    assert_eq!(
        vectors("quoted.csv", format!("Body,Key\n{quoted}"), " --text-column body --id-column key"),
        clean
    );
    let json = |[id, _, text]: &[String; 3]| {
        serde_json::json!({"id": id, "text": w2v::Tokenizer::Unicode.tokenize(text)}).to_string()
    };
    assert_eq!(vectors("tokens.jsonl", table(rows, json), ""), clean);
    let numbered = (1..).zip(by_id(&clean)).map(|(number, (_, vector))| format!("{number}\t{vector}\n"));
    assert_eq!(vectors("plain", table(rows, |row| row[2].clone()), ""), numbered.collect::<String>());
}

#[test]
fn a_document_with_no_known_word_gets_zeros_in_its_own_row() {
    let folder = Folder::new();
    folder.write("text", format!("{}\nunheard of\n?!\n{}", sample::lines(20), sample::lines(1)));
    for arch in ["dbow", "dm"] {
        let trained = folder.run(&format!("docs train text --dim 2 --sample 1e-2 --arch {arch}"), 0).1;
        let (inferred, said) = folder.run("docs infer text.w2v text", 0);
        for (printed, said) in [(folder.run("docs vectors text.w2v", 0).0, trained), (inferred, said)] {
            let zeros = by_id(&printed).into_iter().filter(|row| row.1 == "0.0\t0.0").map(|row| row.0);
            assert_eq!((printed.lines().count(), zeros.collect::<Vec<_>>()), (24, vec!["21", "22", "23"]));
            assert_says(said, &["3 of 24 documents had no known word", r#""21", "22", "23""#]);
        }
    }
    assert_says(folder.run("docs similar text.w2v --text unheard", 1).1, &["no word of the query"]);

    // One pass of subsampling leaves nothing of most of these texts.
    folder.run("docs train text --dim 2 --sample 1e-3", 0);
    let model = open(&folder, "text.w2v").inference_epochs(1).unwrap();
    assert!(["the", "by", "and", "near", "or"].iter().all(|text| model.infer(text).unwrap() != [0.0; 2]));
}

#[test]
fn the_end_of_a_document_of_megabytes_counts() {
    let (filler, rows) = (format!("{:<400}", "...").repeat(6000), rows());
    let long = |id: &str, row: usize| {
        Document::new(id, format!("{filler}\n{}", format!("{} ", rows[row][2]).repeat(15)))
    };
    let short = rows.iter().map(|[id, _, text]| Document::new(id, text));
    let trainer = DocumentTrainer::new(Trainer::new().dim(20).sample(0.0));
    let model = trainer.train([long("long", 2)].into_iter().chain(short)).unwrap();
    assert_eq!(model.words().map(Embeddings::len), None);
    assert!(model.similar("long", 1).unwrap()[0].word.starts_with("music"));
    let inferred = model.infer_batch(&[long("", 1), long("", 3)]).unwrap();
    for (vector, topic) in inferred.into_iter().zip(["fruit", "tools"]) {
        let query = w2v::Query::new().plus_vector(vector);
        let hits = model.documents().search(&query, &w2v::SearchOptions::new().exclude(["long"])).unwrap();
        assert!(hits[0].word.starts_with(topic), "{hits:?}");
    }
}

#[test]
fn labels_get_vectors_only_when_asked_and_otherwise_change_nothing() {
    let (folder, rows) = (folder(), rows());
    folder.write("several", table(&rows[..100], |[id, topic, text]| format!("{id}\t{topic}, all\t{text}")));
    folder.run(&format!("docs train several {QUICK} --train-labels --label-separator ,"), 0);
    let labels = folder.run("docs vectors several.w2v --labels", 0).0;
    assert!(by_id(&labels).iter().map(|row| row.0).eq(["animals", "all", "fruit", "music", "tools"]));
    let mut similar = folder.command("docs similar several.w2v --labels -k 1 --text");
    assert!(similar.arg(&rows[102][2]).output().unwrap().stdout.starts_with(b"music\t"));

    for name in ["several", "train.tsv"] {
        folder.run(&format!("docs train {name} {QUICK} --deterministic"), 0);
    }
    assert!(
        std::fs::read(folder.path("several.w2v")).unwrap()
            == std::fs::read(folder.path("train.w2v")).unwrap()
    );
    assert_says(folder.run("docs vectors train.w2v --labels", 1).1, &["--train-labels"]);
    folder.write("bare", sample::lines(20));
    assert_says(folder.run("docs train bare --train-labels", 1).1, &["no document has a label"]);
}

#[test]
fn word_vectors_start_from_init_and_can_be_held_still() {
    let folder = folder();
    folder.write("text", sample::lines(3000));
    folder.run("train text --dim 20 --sample 0 --epochs 2", 0);
    let old = Embeddings::open(folder.path("text.w2v")).unwrap();
    for flags in ["--arch dbow --freeze", "--arch dm --freeze", "--arch dm"] {
        folder.run(&format!("docs train train.tsv {QUICK} --init text.w2v {flags}"), 0);
        assert_knows_the_topics(&folder, "train.w2v");
        let new = Embeddings::open(folder.path("train.w2v")).unwrap();
        assert_eq!(old.words().all(|word| old.get(word) == new.get(word)), flags.contains("freeze"));
    }
}

#[test]
fn a_deterministic_run_resumes_to_the_same_bytes() {
    let (folder, trainer) =
        (Folder::new(), Trainer::new().dim(20).epochs(5).sample(1e-2).loss(Loss::Both).deterministic(true));
    // Enough for two shards.
    let text = sample::lines(600);
    let documents = (0..)
        .zip(text.lines())
        .map(|(n, line)| Document::new(format!("d{n}"), line).with_label(format!("l{}", n % 3)));
    for arch in [DocumentArch::Dbow, DocumentArch::Dm] {
        let train =
            |trainer| DocumentTrainer::new(trainer).arch(arch).train_labels(true).train(documents.clone());
        train(trainer.clone()).unwrap().save(folder.path("alone")).unwrap();
        stopped_again_and_again(&trainer, train).save(folder.path("resumed")).unwrap();
        assert!(
            std::fs::read(folder.path("alone")).unwrap() == std::fs::read(folder.path("resumed")).unwrap()
        );
    }
}

#[test]
fn held_out_documents_are_scored_and_never_trained_on() {
    let folder = folder();
    for arch in ["dbow", "dm --subwords 3"] {
        let train =
            format!("docs train train.tsv --dim 20 --sample 0 --epochs 4 --deterministic --arch {arch}");
        folder.run(&format!("{train} -o without"), 0);
        let report = folder.json(&format!("{train} --holdout new.tsv"));
        let loss = |epoch: usize| report["epochs"][epoch]["holdout_loss"].as_f64().unwrap();
        assert!(0.0 < loss(3) && loss(3) < loss(0) && report["documents"] == 100, "{report}");
        assert!(
            std::fs::read(folder.path("without")).unwrap()
                == std::fs::read(folder.path("train.w2v")).unwrap()
        );
    }
}

#[test]
fn bad_ids_and_the_wrong_kind_of_model_are_named() {
    let folder = folder();
    folder.write("twice", "a\tone\n\nb\ttwo\na\tthree\n");
    folder.write("nameless", "a\tone\n\ttwo\n");
    folder.write("words", fixture("version-1.w2v"));
    folder.run("docs train train.tsv --dim 4 --checkpoint state", 0);
    for (arguments, code, says) in [
        ("docs train twice", 1, &["twice, line 4", "\"a\" is already on line 1"][..]),
        ("docs infer train.w2v twice", 1, &["twice, line 4", "line 1"]),
        ("docs train nameless", 1, &["line 2", "id is empty"]),
        ("docs train train.tsv -o train.tsv", 2, &["is an input too"]),
        ("docs train train.tsv --arch cbow", 2, &["dbow or dm"]),
        ("docs train train.tsv --dim 4 --arch dm --resume state", 2, &["--arch was dbow and is now dm"]),
        ("docs similar train.w2v --id nobody", 1, &["no document has the id \"nobody\""]),
        ("docs similar train.w2v", 2, &["--id", "--text"]),
        ("docs vectors words", 1, &["no documents", "w2v docs train"]),
        ("similar train.w2v dog", 1, &["--train-words"]),
    ] {
        assert_says(folder.run(arguments, code).1, says);
    }
    let twice = ["a", "b", "a"].map(|id| Document::new(id, "text"));
    assert_says(DocumentTrainer::default().train(twice).unwrap_err(), &["documents 1 and 3"]);
    assert_eq!(folder.json("info train.w2v --verify")["documents"], 100);
}

#[test]
fn a_document_model_of_format_version_1_opens_and_no_damage_to_it_crashes() {
    let (folder, bytes) = (Folder::new(), fixture("documents-1.w2v"));
    folder.write("model", &bytes);
    let printed: Vec<HashMap<String, serde_json::Value>> =
        serde_json::from_value(folder.json("docs vectors model")).unwrap();
    assert!(printed.iter().map(|row| &row["id"]).eq(["a", "b", "c"]));
    let model = open(&folder, "model");
    assert!(model.labels().unwrap().words().eq(["city", "pets"]));
    assert_eq!(model.words().unwrap().tokenize("In New York"), ["in", "new_york"]);
    assert_eq!(model.similar_to_text("cats and dogs and cats", 1).unwrap()[0].word, "c");
    drop(model);

    let mut refused = 0;
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 7);
        let model =
            DocumentModel::open(folder.write("damaged", damaged)).and_then(|model| model.inference_epochs(1));
        let used = model
            .and_then(|model| model.similar_to_text("new york cats", 1).and(model.similar("a", 1)).map(drop));
        refused += usize::from(used.is_err());
    }
    assert!(refused > bytes.len() / 4);
}

/// Accuracy by a linear classifier needs scikit-learn, so scripts/benchmark documents measures it.
#[test]
#[ignore = "needs real data"]
fn a_review_that_is_inferred_again_finds_itself_and_its_sentiment() {
    let reviews: Vec<Document> = w2v::DocumentFile::open(crate::quality::data("docs/imdb.train.tsv.gz"))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    let folder = Folder::new();
    for (arch, floor) in [("dbow", 0.8), ("dm", 0.72)] {
        let mut train = folder
            .command(&format!("docs train -o model --device cpu --dim 100 --min-count 2 --arch {arch}"));
        train.arg(crate::quality::data("docs/imdb.train.tsv.gz")).assert().success();
        let model = open(&folder, "model");
        // From the mean of the negative reviews to that of the positive ones, which are as many.
        let (mut direction, mut middle) = (vec![0.0; 100], vec![0.0; 100]);
        let sign = |review: &Document| if review.labels()[0] == "positive" { 1.0 } else { -1.0 };
        for (review, vector) in reviews.iter().zip(model.documents().vectors().chunks(100)) {
            direction.iter_mut().zip(vector).for_each(|(sum, value)| *sum += sign(review) * value);
            middle.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value / reviews.len() as f32);
        }
        let (mut themselves, mut right) = (0, 0);
        for (review, vector) in reviews.iter().zip(model.infer_batch(&reviews[..1000]).unwrap()) {
            let side: f32 = (0..100).map(|k| (vector[k] - middle[k]) * direction[k]).sum();
            let hits = model
                .documents()
                .search(&w2v::Query::new().plus_vector(vector), &w2v::SearchOptions::new().k(1));
            themselves += u32::from(hits.unwrap()[0].word == review.id());
            right += u32::from(side * sign(review) > 0.0);
        }
        println!("{arch}: {themselves} of 1000 find themselves, and {right} their sentiment");
        assert!(themselves >= 990 && f64::from(right) / 1000.0 >= floor, "{arch}: {themselves} and {right}");
    }
}

/// Questions of a dozen words, in 77 classes. Chance is 1.5%.
#[test]
#[ignore = "needs real data"]
fn short_documents_are_nearest_to_their_own_kind_with_no_flags() {
    let folder = Folder::new();
    let mut rows = String::new();
    let packed = std::fs::File::open(crate::quality::data("classify/banking77.train.tsv.gz")).unwrap();
    let lines = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
    let (labels, texts): (Vec<_>, Vec<_>) = lines.lines().map(|line| line.split_once('\t').unwrap()).unzip();
    texts.iter().enumerate().for_each(|(id, text)| rows += &format!("{id}\t{text}\n"));
    folder.write("questions.tsv", rows);
    folder.run("docs train questions.tsv -o model --device cpu", 0);
    let model = open(&folder, "model");
    let agrees = |id: &usize| {
        let nearest = model.similar(&id.to_string(), 1).unwrap();
        labels[nearest[0].word.parse::<usize>().unwrap()] == labels[*id]
    };
    let right = (0..10_000).step_by(10).filter(agrees).count();
    assert!(right >= 600, "{right} of 1000");
}

#[test]
fn a_corpus_that_subsampling_would_leave_nothing_of_is_trained_whole() {
    let folder = Folder::new();
    folder.write("docs.tsv", "a\tThe dog and the cat\nb\tA violin and a piano\n");
    folder.write("new.tsv", "n1\tdog\nn2\tpiano\n");
    let (_, said) = folder.run(
        "docs train docs.tsv --min-count 1 --epochs 5 --sample 1e-4 --dim 2 --deterministic -o model",
        0,
    );
    assert_says(said, &["every word is kept"]);
    let (vectors, said) = folder.run("docs infer model new.tsv", 0);
    let mut values = vectors.lines().flat_map(|line| line.split('\t').skip(1));
    assert!(said.is_empty() && values.all(|value| value.parse::<f32>().unwrap() != 0.0), "{vectors}{said}");
}

#[test]
fn a_document_that_subsampling_always_drops_is_still_trained() {
    let (folder, words) = (Folder::new(), ["cat", "dog", "horse", "piano", "flute"]);
    let row = |n: usize| format!("d{n}\t{} {}\n", words[n % 5], words[n / 5 % 5]);
    folder.write("docs.tsv", String::from_iter((0..200).map(row)));
    for arch in ["dbow", "dm"] {
        let [slow, fast] = [0.025, 0.05].map(|lr| {
            folder.run(
                &format!("docs train docs.tsv --arch {arch} --dim 2 --deterministic --lr {lr} -o model"),
                0,
            );
            folder.run("docs vectors model", 0).0
        });
        assert!(slow.lines().count() == 200 && slow.lines().zip(fast.lines()).all(|(a, b)| a != b), "{arch}");
    }
}

#[test]
fn a_stored_model_whose_counts_are_not_sorted_keeps_its_tree_and_its_version() {
    let folder = Folder::new();
    folder.write("model", fixture("documents-3.w2v"));
    let model = open(&folder, "model");
    assert!(!model.words().unwrap().counts().unwrap().is_sorted_by(|a, b| a >= b));
    let vector = model.infer("tea milk").unwrap();
    assert!((vector[0] - 0.025_522).abs() < 1e-4 && (vector[1] - 0.087_149).abs() < 1e-4, "{vector:?}");
    model.save(folder.path("copy.w2v")).unwrap();
    assert_eq!(folder.json("info copy.w2v")["format_version"], 3);
}
