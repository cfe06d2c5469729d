//! `w2v match` and its library, on made-up pairs, and on real ones where there are any.

use std::fmt::Write;

use serde_json::Value;
use w2v::matching::{Matcher, Pairs, RankOptions, Side};
use w2v::{Embeddings, ErrorKind};
use xxhash_rust::xxh3::xxh3_64;

use crate::folder::{Folder, assert_says, fixture};
use crate::quality::data;

const SMALL: &str = "--buckets 1024 --units 24 --dim 24 --lr 0.01 --epochs 4";

fn word(number: u64) -> String {
    xxh3_64(&number.to_le_bytes()).to_le_bytes()[..6]
        .iter()
        .map(|byte| char::from(b'a' + byte % 26))
        .collect()
}

/// A query is two words, and its document has their translations and a filler. They share no word.
fn translations(keep: impl Fn(u64) -> bool) -> String {
    let mut lines = String::new();
    for (a, b) in (0..400).filter(|&pair| keep(pair)).map(|pair| (pair / 20, 20 + pair % 20)) {
        let filler = word(200 + (a + b) % 7);
        writeln!(lines, "{} {}\t{} {filler} {}", word(a), word(b), word(100 + a), word(100 + b)).unwrap();
    }
    lines
}

/// With `train.tsv`, `test.tsv`, and the fixture as `tiny`.
pub fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("train.tsv", translations(|pair| pair % 7 != 0));
    folder.write("test.tsv", translations(|pair| pair % 7 == 0));
    folder.write("tiny", fixture("matcher-1.w2v"));
    folder
}

fn figure(scores: &Value, path: &str) -> f64 {
    scores.pointer(path).and_then(Value::as_f64).unwrap()
}

#[test]
fn every_tower_and_loss_learns_what_bm25_cannot_know() {
    let folder = folder();
    folder.write("vectors.txt", (0..40).map(|n| format!("{} {} 1\n", word(n), n % 5)).collect::<String>());
    for flags in [
        "--tower bag",
        "--tower conv --filters 48",
        "--loss nce",
        "--loss pair-rank --negatives 4",
        "--separate --hidden 32 --vectors vectors.txt",
    ] {
        folder.run(&format!("match train train.tsv -o model {SMALL} {flags}"), 0);
        let scores = folder.json("match test model test.tsv");
        assert!(figure(&scores, "/mrr") > 0.7 && figure(&scores, "/blend/mrr") > 0.7, "{flags}: {scores}");
        assert!((figure(&scores, "/bm25/mrr") - 1.0 / 58.0).abs() < 1e-9 && scores["queries"] == 58);
    }
}

#[test]
fn the_table_s_form_and_the_threads_do_not_change_the_matcher() {
    let folder = folder();
    let rows = folder.read("train.tsv");
    folder
        .write("train.csv", format!("\u{feff}Q;Answer\r\n{}", rows.replace('\t', ";").replace('\n', "\r\n")));
    let train = |flags: &str| {
        folder.run(&format!("match train {flags} -o model {SMALL} --tower conv --filters 8"), 0);
        std::fs::read(folder.path("model")).unwrap()
    };
    assert!(
        train("train.tsv --threads 1")
            == train("train.csv --query-column q --document-column answer --threads 3")
    );
}

#[test]
fn training_stops_early_and_keeps_the_best_epoch() {
    let folder = folder();
    // Each held-out query has another's document, so learning makes them worse.
    let rows: Vec<_> = folder.read("test.tsv").lines().map(String::from).collect();
    let crossed = rows.iter().zip(rows.iter().rev()).map(|(a, b)| format!("{}{}\n", &a[..13], &b[13..]));
    folder.write("crossed.tsv", crossed.collect::<String>());
    let flags = SMALL.replace("--epochs 4", "--epochs 50 --patience 1");
    let report = folder.json(&format!("match train train.tsv -o model --holdout crossed.tsv {flags}"));
    let (epochs, best) = (report["epochs"].as_array().unwrap(), figure(&report, "/best_epoch") as usize);
    assert!(best < epochs.len() && epochs.len() < 10, "{report}");
    let scores = folder.json("match test model crossed.tsv");
    assert_eq!(scores["mrr"], epochs[best - 1]["validation"]["score"]);
    assert_eq!(scores, report["held_out"]);
}

#[test]
fn judged_queries_are_ranked_against_their_own_rows() {
    let folder = folder();
    // Neither the towers nor BM25 can tell the first two apart, and the last query has no answer.
    let rows = "fox\ta fox\t1\nfox\tA fox!\t0\nowl\towl\t1\nowl\tfox\t0\nsea\towl\t0\n";
    folder.write("judged.tsv", rows);
    folder.write("judged.csv", format!("query,document,label\n{}", rows.replace('\t', ",")));
    let scores = folder.json("match test tiny judged.tsv");
    assert_eq!(scores, folder.json("match test tiny judged.csv"));
    for path in ["/mrr", "/map", "/bm25/mrr", "/blend/map"] {
        assert_eq!(figure(&scores, path), 0.75, "{scores}");
    }
    assert!(scores["queries"] == 2 && scores["skipped"] == 1);
    assert!(
        folder
            .run("match test tiny judged.tsv", 0)
            .0
            .starts_with("towers\t0.7500\t0.7500\t0.8155\t2\nbm25\t")
    );

    folder.write("clicks.tsv", "fox\ta fox\t3\nowl\towl\t1\n");
    assert_says(
        folder.run("match test tiny clicks.tsv", 0).1,
        &["2 of the 2 queries have no wrong document"],
    );
}

#[test]
fn rank_finds_misspelt_words_and_agrees_with_the_encoded_vectors() {
    let folder = folder();
    folder.write("few.tsv", "red fox\ta fox runs\nowl\tthe owl sleeps\n");
    let log = folder.run("match train few.tsv -o model --buckets 512 --separate --epochs 2", 0).1;
    assert_says(log, &["too few queries to hold any out"]);
    folder.write("documents.txt", "Glaciers carve valleys\n\nVolcanoes, and their lava\n:-)\n");
    folder.write("queries.txt", "vulcanoes\n:-)\n");
    let rank = "match rank model --documents documents.txt";
    let hits = folder.json(&format!("{rank} --queries queries.txt -k 1 --blend 1"));
    assert!(
        hits[0]["id"] == "3" && hits[0]["query"] == "vulcanoes" && hits[1]["document"] == ":-)",
        "{hits}"
    );

    folder.run("match encode model documents.txt -o documents.vec", 0);
    folder.run("match encode model queries.txt --side query -o queries.bin", 0);
    let [documents, queries] =
        ["documents.vec", "queries.bin"].map(|name| Embeddings::open(folder.path(name)).unwrap());
    let (document, query) = (documents.get("3").unwrap(), queries.get("1").unwrap());
    let cosine: f32 = document.iter().zip(&*query).map(|(a, b)| a * b).sum();
    assert!((f64::from(cosine) - figure(&hits, "/0/score")).abs() < 1e-5);

    folder.write("documents.txt", "d1\tlava lava\nd2\tice ice\n");
    let by_bm25 = folder.run(&format!("{rank} --query lava --blend 0"), 0).0;
    assert_eq!(by_bm25, "d1\tlava lava\t0.625000\nd2\tice ice\t0.000000\n");
    let [towers, blend] = [" --blend 1", ""]
        .map(|flag| figure(&folder.json(&format!("{rank} --query lava{flag}")), "/0/score"));
    assert!((blend - (towers + 0.625) / 2.0).abs() < 1e-6);
}

#[test]
fn the_towers_read_long_texts_whole_and_the_library_blends_by_default() {
    let mut pairs = Pairs::new();
    ["red fox", "owl"].into_iter().for_each(|text| pairs.push(text, text).unwrap());
    let matcher =
        w2v::matching::Trainer::new().buckets(256).units(16).dim(16).epochs(1).train(&pairs).unwrap();
    let documents = ["lava ", "glacier "].map(|end| "a ".repeat(1000) + &end.repeat(1000));
    let index = matcher.index(&documents).unwrap();
    let best = |options| index.rank(&["glacier"], &options).unwrap().hits[0][0];
    assert!(index.warnings().is_empty() && best(RankOptions::new().blend(false)).document == 1);
    assert_eq!(best(RankOptions::new()), best(RankOptions::new().blend(true)));
    assert_ne!(best(RankOptions::new()), best(RankOptions::new().blend(false)));
}

#[test]
fn columns_named_like_ids_name_the_queries_and_the_documents() {
    let folder = folder();
    folder.write("documents.csv", "doc_id,document\n9,lava\n2,ice\n");
    folder.write("queries.csv", "query_id,query,doc_id\nq7,lava,9\n");
    let rank = "match rank tiny --documents documents.csv --queries queries.csv -k 1 --blend 0";
    let hit = &folder.json(rank)[0];
    assert!(hit["id"] == "9" && hit["query_id"] == "q7", "{hit}");
    assert_eq!(folder.json(&format!("{rank} --no-ids"))[0]["id"], "2");
}

#[test]
fn bad_pairs_and_flags_get_a_message_with_the_cause_and_the_line() {
    let folder = folder();
    for (rows, parts) in [
        ("a\tb\n \tc\n", &["bad, line 2", "the query is empty"][..]),
        ("a\tb\t1\n\nc\t\t1\n", &["bad, line 3", "the document is empty"]),
        ("a\tb\t1\nc\td\tmaybe\n", &["bad, line 2", "\"maybe\" is not a number"]),
        ("a\tb\t1\nc\td\tnan\n", &["bad, line 2", "is not a number"]),
        ("a\tb\t1\nc\td\t\n", &["bad, line 2", "is not a number"]),
        (
            "{\"query\":\"a\",\"document\":\"b\"}\n{\"query\":\"a\",\"document\":\"c\",\"relevance\":0}",
            &["line 2", "some have none"],
        ),
        ("a\tsame\nb\tSame.\n", &["bad: too few distinct documents", "of the 1 to train on"]),
        ("a\tb\na\tc\n", &["too few distinct documents", "the query \"a\""]),
        ("a\tb\t0\nc\td\t0\n", &["no pair has a relevance above 0"]),
        ("Question\tAnswer\na\tb\nc\td\n", &["bad, line 1", "--query-column"]),
        ("query,document\n", &["there are no pairs"]),
    ] {
        folder.write("bad", rows);
        assert_says(folder.run("match train bad -o model", 1).1, parts);
    }
    for (flags, code, part) in [
        ("--negatives 400", 1, "lower --negatives"),
        ("--negatives 0", 2, "--negatives is 0"),
        ("--dim 1000000000", 2, "--dim is 1000000000"),
        ("--buckets 16000000 --units 4096", 1, "TB"),
        ("--window 5", 2, "--tower conv"),
        ("--gamma nan", 2, "--gamma"),
        ("--validation 1", 2, "--validation"),
        ("--buckets 64 --lr 1000", 2, "--lr"),
    ] {
        assert_says(folder.run(&format!("match train train.tsv -o model {flags}"), code).1, &[part]);
    }
    assert!(!folder.path("model").exists());
    assert_says(folder.run("match train train.tsv -o train.tsv", 2).1, &["is an input too"]);
    assert_says(folder.run("match test tiny test.tsv --blend 2", 2).1, &["--blend is 2"]);
    assert_says(folder.run("match encode tiny bad -o out.npy", 1).1, &["bad has no document"]);
    folder.write("twice.tsv", "d1\ta\nd1\tb\n");
    assert_says(folder.run("match encode tiny twice.tsv -o out.vec", 1).1, &["the id \"d1\" twice"]);
    assert_says(Pairs::new().push("a", " ").unwrap_err(), &["pair 1", "the document is empty"]);
}

#[test]
fn the_first_format_s_matcher_gives_the_vectors_that_it_always_gave() {
    let matcher = Matcher::open(folder().path("tiny")).unwrap();
    let vectors =
        [Side::Query, Side::Document].map(|side| matcher.encode(side, &["The red föx"]).unwrap().vectors);
    let expected = [-0.5716, -0.2618, 0.7667, -0.1301, 0.8145, 0.1039, -0.5629, 0.0950];
    assert!(vectors.concat().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{vectors:?}");
}

#[test]
fn a_damaged_file_or_one_of_another_kind_never_crashes() {
    let (folder, whole) = (folder(), fixture("matcher-1.w2v"));
    folder.write("words", fixture("version-1.w2v"));
    assert_says(
        Matcher::open(folder.path("words")).unwrap_err(),
        &["\"words\", not a matcher", "w2v match train"],
    );
    assert_says(Matcher::open(folder.path("test.tsv")).unwrap_err(), &["is not a matcher"]);
    assert_says(folder.run("match test test.tsv test.tsv", 1).1, &["test.tsv"]);
    assert_says(folder.run("similar tiny fox", 1).1, &["matcher"]);
    let cut = Matcher::open(folder.write("cut", &whole[..whole.len() - 1])).unwrap_err();
    assert!(cut.kind() == ErrorKind::Input && cut.to_string().contains("cut short"));

    let mut pairs = Pairs::new();
    ["red fox", "owl"].into_iter().for_each(|text| pairs.push(text, text).unwrap());
    let mut opened = 0;
    for place in (0..whole.len()).step_by(5) {
        let mut bytes = whole.clone();
        bytes[place] = if bytes[place].is_ascii_digit() { bytes[place] ^ 1 } else { 0x7f };
        if let Ok(matcher) = Matcher::open(folder.write("damaged", bytes)) {
            opened += 1;
            let options = RankOptions::new().blend(true);
            let ranked = matcher.index(&["red fox", "owl"]).and_then(|index| index.rank(&["fox"], &options));
            for error in [matcher.test(&pairs).err(), ranked.err()].into_iter().flatten() {
                assert_says(error, &["damaged", "not finite"]);
            }
        }
    }
    assert!(opened > 100);
}

#[test]
#[ignore = "needs real data"]
fn real_pairs_reach_the_quality_floors() {
    let folder = Folder::new();
    let scores = |name: &str, flags: &str| -> Value {
        let [train, test] = ["train", "test"].map(|part| data(&format!("pairs/{name}.{part}.tsv.gz")));
        folder.command(&format!("match train -o model {flags}")).arg(train).assert().success();
        let run = folder.command("match test model --json").arg(test).assert().success();
        let scores = serde_json::from_slice(&run.get_output().stdout).unwrap();
        println!("{name} {flags}: {scores}");
        scores
    };
    for flags in ["--tower bag --epochs 1", "--tower conv --epochs 1"] {
        let scores = scores("wiki-title-lead", flags);
        let [towers, bm25, blend] = ["/mrr", "/bm25/mrr", "/blend/mrr"].map(|path| figure(&scores, path));
        assert!(towers >= 0.8 && bm25 >= 0.935 && blend >= bm25, "{flags}");
    }
    for flags in ["--loss nce --epochs 1", "--loss pair-rank --epochs 1"] {
        assert!(figure(&scores("wiki-title-lead", flags), "/mrr") >= 0.7, "{flags}");
    }
    assert!(figure(&scores("wikiqa", "--epochs 3"), "/map") >= 0.55);
}
