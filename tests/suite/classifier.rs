//! `w2v classify` and its library.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use w2v::classify::{ClassWeights, Classifier, Examples, Text, Trainer};
use w2v::nn::Random;
use w2v::{Embeddings, ErrorKind};

use crate::folder::{Folder, assert_says, fixture};
use crate::quality::data;

pub const TRAIN: &str = "classify train train.tsv --vectors vectors.w2v -o model --lr 0.01";

/// Each encoder, small enough to be quick.
const ENCODERS: [&str; 4] = ["mean --hidden 8", "cnn --units 8", "lstm --units 8", "attention --units 16"];

/// Vectors for `cat0` to `cat4`, which lie close together, and the same for `dog` and `the`.
fn vectors() -> Embeddings {
    let (random, mut words, mut values) = (&mut Random::new(1), Vec::new(), Vec::new());
    for kind in ["cat", "dog", "the"] {
        let centre = random.uniform(8, 1.0);
        for number in 0..5 {
            words.push(format!("{kind}{number}"));
            values.extend(centre.iter().map(|value| value + 0.1 * random.fraction()));
        }
    }
    Embeddings::new(words, values, 8).unwrap()
}

/// Texts whose label is the animal that comes first, so that only word order tells. None has `cat4` or `dog4`.
fn lines(count: usize, seed: u64) -> String {
    let random = &mut Random::new(seed);
    let line = |number: usize| {
        let [first, second] = if number.is_multiple_of(2) { ["cat", "dog"] } else { ["dog", "cat"] };
        let mut words: Vec<_> = (0..random.below(4)).map(|_| format!("the{}", random.below(5))).collect();
        words.insert(
            random.below(words.len() + 1),
            format!("{first}{} {second}{}", random.below(4), random.below(4)),
        );
        format!("{first}\t{}\n", words.join(" "))
    };
    (0..count).map(line).collect()
}

pub fn animals() -> Folder {
    let folder = Folder::new();
    vectors().save(folder.path("vectors.w2v")).unwrap();
    folder.write("train.tsv", lines(300, 1));
    folder.write("test.tsv", lines(100, 2));
    folder
}

fn accuracy(folder: &Folder, flags: &str) -> f64 {
    folder.run(&format!("{TRAIN} {flags}"), 0);
    folder.json("classify test model test.tsv")["accuracy"].as_f64().unwrap()
}

fn model_bytes(folder: &Folder, flags: &str) -> Vec<u8> {
    folder.run(&format!("{TRAIN} {flags}"), 0);
    std::fs::read(folder.path("model")).unwrap()
}

#[test]
fn every_encoder_learns_word_order_and_scores_a_text_the_same_alone_and_among_others() {
    let folder = animals();
    for encoder in ENCODERS {
        assert!(accuracy(&folder, &format!("--encoder {encoder} --epochs 10")) >= 0.95, "{encoder}");
        let classifier = Classifier::open(folder.path("model")).unwrap();
        let texts =
            ["dog1 cat2", "", "never seen", &"the1 cat0 dog3 ".repeat(150), "the0 cat1 dog1"].map(Text::from);
        let together = classifier.predict_batch(&texts, 2).unwrap();
        for (text, among_others) in texts.into_iter().zip(together.texts) {
            assert_eq!(classifier.predict(text, 2).unwrap(), among_others, "{encoder}");
        }
    }
    assert!(accuracy(&folder, "--no-bigrams --hidden 0 --epochs 3") < 0.7);
}

#[test]
fn every_flag_changes_the_weights_and_its_file_opens() {
    let folder = animals();
    folder.write("train.tsv", lines(21, 1));
    let shared = "--freeze|--hidden 0|--activation relu|--activation sigmoid|--activation leaky-relu|--norm layer|\
        --norm batch|--optimizer sgd|--momentum 0.5|--l1 0.01|--l2 0.01|--clip 0.01|--average 0|--dropout 0|\
        --word-dropout 0|--vector-rate 1|--batch 5|--seed 2|--class-weights cat=3|--class-weights|--no-bigrams";
    let attention = "--attention causal|--attention sparse:2|--attention cross-covariance|--positions absolute|\
        --positions none|--blocks 2|--heads 2|--pooling mean|--pooling attention";
    let own = [
        shared,
        "--windows 2,7|--pooling mean|--pooling attention|--vector-dropout 0",
        "--one-way",
        attention,
    ];
    for (encoder, flags) in ENCODERS.into_iter().zip(own) {
        let mut seen = Vec::new();
        for flag in ["--quiet"].into_iter().chain(flags.split('|')) {
            let encoder = encoder.trim_end_matches(" --hidden 8");
            folder.run(&format!("{TRAIN} --epochs 2 --encoder {encoder} {flag}"), 0);
            let classifier = Classifier::open(folder.path("model")).unwrap();
            let probability = classifier.predict("the1 cat1 dog2 the0", 1).unwrap()[0].probability;
            assert!(!seen.contains(&probability), "{encoder} {flag}");
            seen.push(probability);
        }
    }
}

#[test]
fn a_seed_gives_the_same_file_on_any_number_of_threads() {
    let folder = animals();
    for encoder in ["mean", "cnn", "lstm", "attention"] {
        let flags = |threads| format!("--encoder {encoder} --epochs 1 --batch 64 --threads {threads}");
        assert!(model_bytes(&folder, &flags(1)) == model_bytes(&folder, &flags(3)), "{encoder}");
    }
}

#[test]
fn training_stops_early_and_saves_the_best_epoch() {
    let folder = animals();
    // These labels are the wrong way round, so every epoch after the first is worse.
    folder.write(
        "swapped.tsv",
        lines(100, 2).replace("cat\t", "x\t").replace("dog\t", "cat\t").replace("x\t", "dog\t"),
    );
    let report = folder.json(&format!("{TRAIN} --holdout swapped.tsv --patience 2"));
    assert_eq!([&report["best_epoch"], &report["examples"], &report["held_out"]], [1, 300, 100]);
    assert_eq!(report["epochs"].as_array().unwrap().len(), 3);
    assert!(
        std::fs::read(folder.path("model")).unwrap()
            == model_bytes(&folder, "--holdout swapped.tsv --epochs 1")
    );
    assert_eq!(folder.json(&format!("{TRAIN} --validation 0.2 --epochs 1"))["held_out"], 60);
}

#[test]
fn the_file_knows_new_words_and_the_vectors_other_words() {
    let mut examples = Examples::new();
    for number in 0..40 {
        for (label, text) in [("cat", "Cat"), ("dog", "dog"), ("x", "Xylo"), ("y", "yam")] {
            let suffix = if label.len() > 1 { (number % 4).to_string() } else { String::new() };
            examples.push(label, format!("{text}{suffix}")).unwrap();
        }
    }
    let folder = Folder::new();
    for freeze in [false, true] {
        let trained = Trainer::new().freeze(freeze).lr(0.01).epochs(8).train(&examples, &vectors()).unwrap();
        assert_eq!(trained.report().unwrap().new_words, 2);
        trained.save(folder.path("model")).unwrap();
        let opened = Classifier::open(folder.path("model")).unwrap();
        for (text, label) in [("cat4", "cat"), ("DOG4", "dog"), ("xylo", "x"), ("Yam", "y")] {
            assert_eq!(opened.predict(text, 1).unwrap()[0].label, label);
            assert_eq!(opened.predict(text, 9).unwrap(), trained.predict(vec![text.to_owned()], 4).unwrap());
        }
    }
}

#[test]
fn class_weights_move_the_answer_to_an_ambiguous_text() {
    let mut examples = Examples::new();
    (0..80).for_each(|number| examples.push(if number < 20 { "rare" } else { "usual" }, "the1").unwrap());
    let chance_of_rare = |weights: &str| {
        let trainer = Trainer::new().hidden(0).lr(0.01).validation(0.0).epochs(10).batch(8);
        let classifier = trainer
            .class_weights(weights.parse::<ClassWeights>().unwrap())
            .train(&examples, &vectors())
            .unwrap();
        classifier.predict("the1", 2).unwrap().iter().find(|one| one.label == "rare").unwrap().probability
    };
    for (weights, expected) in [("none", 0.25), ("balanced", 0.5), ("rare=9", 0.75)] {
        assert!((chance_of_rare(weights) - expected).abs() < 0.08, "{weights}");
    }
}

#[test]
fn probabilities_are_softened_to_suit_the_held_out_examples() {
    let folder = animals();
    let mean_chance = |wrong: usize| {
        folder.write("held.tsv", lines(100, 2).replacen("dog\t", "cat\t", wrong));
        folder.run(&format!("{TRAIN} --holdout held.tsv --epochs 1 --batch 2 --average 0"), 0);
        let texts = folder.json("classify predict model test.tsv --text-column 2");
        texts.as_array().unwrap().iter().map(|best| best[0]["probability"].as_f64().unwrap()).sum::<f64>()
            / 100.0
    };
    assert!(mean_chance(30) < mean_chance(0) - 0.05);
}

#[test]
fn every_form_of_table_gives_the_same_classifier() {
    let folder = animals();
    let clean = model_bytes(&folder, "--epochs 1");
    let rows = |row: fn(&str, &str) -> String| {
        lines(300, 1)
            .lines()
            .map(|line| line.split_once('\t').unwrap())
            .map(|(label, text)| row(label, text))
            .collect::<String>()
    };
    for (header, rows, flags) in [
        ("\u{feff}", rows(|label, text| format!(" {label} \t{text}\t\r\n\r\n")), ""),
        ("", rows(|label, text| format!("__label__{label} {text}\n")), ""),
        ("Text;id;LABEL\n", rows(|label, text| format!("\"{text}\";1;{label}\n")), ""),
        (
            "kind,body\n",
            rows(|label, text| format!("{label},{text}\n")),
            " --label-column kind --text-column body",
        ),
        ("", rows(|label, text| format!("{text}\t1\t{label}\n")), " --label-column 3 --text-column 1"),
        (
            "",
            rows(|label, text| {
                format!("{{\"text\": {:?}, \"label\": {label:?}}}\n", Vec::from_iter(text.split(' ')))
            }),
            "",
        ),
    ] {
        folder.write("train.tsv", header.to_owned() + &rows);
        assert!(model_bytes(&folder, &format!("--epochs 1{flags}")) == clean, "{}", &rows[..40]);
    }
}

#[test]
fn bad_examples_are_refused_with_the_line() {
    let folder = animals();
    let swapped: String = (0..30).map(|number| format!("text {number}\t{}\n", number % 2)).collect();
    for (table, says) in [
        ("a\tone\na\ttwo\n", &["train.tsv, line 2", "one label \"a\""][..]),
        ("a\tone\n \ttwo\nb\tthree\n", &["train.tsv, line 2", "label is empty"]),
        ("{\"label\": null, \"text\": \"one\"}\n", &["line 1", "label is empty"]),
        ("class,text\na,one\n", &["line 1", "\"label\"", "\"class\", \"text\"", "--label-column"]),
        ("a\tone\nb two\n", &["line 2", "tab"]),
        (
            "{\"label\": \"a\", \"text\": \"x\"}\n{\"label\": [], \"text\": \"y\"}\n",
            &["line 2", "--multi-label"],
        ),
        ("label,text\n", &["no examples"]),
        ("a\t \nb\t\n", &["no text holds a word"]),
        (&swapped, &["swapped", "--label-column 2"]),
    ] {
        folder.write("train.tsv", table);
        assert_says(folder.run(TRAIN, 1).1, says);
    }
    assert!(!folder.path("model").exists());
}

#[test]
fn doubtful_examples_get_warnings() {
    let folder = animals();
    folder.write("train.tsv", format!("kind\tbody\n{}CAT\t\nCAT\tcat1\n", lines(30, 1)));
    let numbers = "--label-column 1 --text-column 2";
    assert_says(folder.run(TRAIN, 1).1, &["header", numbers]);
    let told = folder.run(&format!("{TRAIN} {numbers} --epochs 1 --quiet"), 0).1;
    assert_says(
        &told,
        &["line 1: no other row", "\"cat\" and \"CAT\"", "too few to hold", "1 of the 33 texts"],
    );
    assert!(told.lines().all(|line| line.starts_with("warning: ")), "{told}");
}

#[test]
fn wrong_flags_are_refused_before_any_input_is_read() {
    let folder = Folder::new();
    for (flags, says) in [
        ("--encoder gru", "mean, cnn, lstm or attention"),
        ("--one-way", "--one-way does nothing for the mean encoder"),
        ("--encoder attention --heads 5", "5 heads"),
        ("--encoder attention --attention sparse:0", "sparse:N is 0"),
        ("--encoder attention --attention cross-covariance --positions relative", "--positions absolute"),
        ("--encoder cnn --windows 3,0", "--windows is 0"),
        ("--hidden 1000000000", "0 to 8192"),
        ("--dropout 1", "--dropout is 1"),
        ("--validation nan", "--validation is NaN"),
        ("--batch 0", "--batch is 0"),
        ("--average 1", "--average is 1"),
    ] {
        assert_says(folder.run(&format!("{TRAIN} {flags}"), 2).1, &[says]);
    }
    let folder = animals();
    assert_says(folder.run(&format!("{TRAIN} --class-weights cow=2"), 2).1, &["\"cow\"", "\"cat\""]);
    assert_says(folder.run(&TRAIN.replace("-o model", "-o train.tsv"), 2).1, &["is an input too"]);
    assert_says(folder.run(&TRAIN.replace("0.01", "1000"), 1).1, &["diverged", "--lr"]);
}

#[test]
fn predict_gives_a_line_for_each_line() {
    let folder = animals();
    folder.run(&format!("{TRAIN} --encoder cnn --units 8 --epochs 5 --max-words 6"), 0);
    folder.write(
        "texts",
        "cat1 dog1\r\n\r\n__label__cat dog1\rcat1\ncat1 dog1 a b c d\ncat1 dog1 a b c d dog1 cat1",
    );
    let (out, told) = folder.run("classify predict model texts -k 5", 0);
    let rows: Vec<Vec<_>> = out.lines().map(|line| line.split('\t').collect()).collect();
    assert_eq!([rows[0][0], rows[0][2], rows[2][0]], ["cat", "dog", "dog"]);
    assert!(rows.iter().map(Vec::len).eq([4, 1, 4, 4, 4]) && rows[3] == rows[4]);
    assert_says(told, &["warning: 1 text was cut at 6 words"]);

    let json = folder.json("classify predict model texts");
    assert_eq!([json.as_array().unwrap().len(), json[0].as_array().unwrap().len()], [5, 1]);
    assert_eq!(format!("{:.4}", json[0][0]["probability"].as_f64().unwrap()), rows[0][1]);
    assert_eq!(folder.json("classify predict model"), serde_json::json!([]));

    let (out, told) = folder.run("classify predict model test.tsv --text-column 2", 0);
    assert!(out.lines().count() == 100 && told == "predicting on cpu\n");
    assert_eq!(folder.run("classify predict model test.tsv", 0), (out, told));
}

#[test]
fn a_text_with_nothing_known_gets_no_label() {
    let folder = animals();
    folder.write("texts", "\nzzxq qqwv\n今天天气很好\nzzxq cat1 dog1\n");
    folder.write("test.tsv", "cat\tcat1 dog1\ncat\tzzxq\ndog\tzzxq\ndog\tdog1 cat1\n");
    for flags in
        ["--vectors vectors.w2v", "--subwords 1-3", "--encoder cnn --units 8", "--multi-label --units 8"]
    {
        folder.run(&format!("classify train train.tsv -o model --lr 0.02 --epochs 4 {flags}"), 0);
        for choice in ["", " -k 2", " --threshold 0"] {
            let out = folder.run(&format!("classify predict model texts{choice}"), 0).0;
            assert!(out.starts_with("\n\n\ncat\t") && out.lines().count() == 4, "{flags}{choice}: {out}");
        }
        let scores = folder.json("classify test model test.tsv");
        assert_eq!([&scores["accuracy"], &scores["unknown"]], [0.5, 2.0], "{flags}");
    }
    assert_says(folder.run("classify test model test.tsv", 0).0, &["unknown\t2\n"]);
}

#[test]
fn predict_answers_a_line_before_the_next_is_sent() {
    let folder = animals();
    folder.run(&format!("{TRAIN} --epochs 5"), 0);
    let mut command = Command::new(folder.command("").get_program());
    command
        .args(["classify", "predict"])
        .arg(folder.path("model"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    for (text, label) in [("cat1 dog1\n", "cat"), ("dog1 cat1\r\n", "dog"), ("cat2 dog0\n", "cat")] {
        input.write_all(text.as_bytes()).unwrap();
        assert!(answers.recv_timeout(Duration::from_secs(600)).unwrap().starts_with(label));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn test_counts_an_unseen_label_as_wrong_with_a_warning() {
    let folder = animals();
    folder.run(&format!("{TRAIN} --epochs 5"), 0);
    folder.write("test.tsv", "cat\tcat1 dog1\ndog\tdog1 cat1\ncow\tcat1 dog1\ncat\tdog1 cat1\n");
    let (out, told) = folder.run("classify test model test.tsv", 0);
    assert_says(told, &["warning: test.tsv, line 3", "\"cow\"", "1 of 4"]);
    assert_says(
        out,
        &["accuracy\t0.5000\n", "dog\t0.5000\t1.0000\t0.6667\t1\n", "\ncat\t1\t0\t1\ncow\t1\t0\t0\n"],
    );
    let json = folder.json("classify test model test.tsv");
    assert_eq!([&json["accuracy"], &json["examples"], &json["labels"]["cow"]["recall"]], [0.5, 4.0, 0.0]);
    assert_eq!(json["confusion"], serde_json::json!([[1, 0, 1], [1, 0, 0], [0, 0, 1]]));
}

#[test]
fn the_first_release_s_files_give_the_same_answers() {
    let folder = Folder::new();
    for (encoder, expected) in [("mean", 0.4579), ("cnn", 0.7116), ("lstm", 0.5243), ("attention", 0.2739)] {
        let path = folder.write("model", fixture(&format!("classifier-1-{encoder}.w2v")));
        let classifier = Classifier::open(path).unwrap();
        let answers = classifier.predict("The dog, new cat", 2).unwrap();
        let cat = answers.iter().find(|answer| answer.label == "cat").unwrap();
        assert!((cat.probability - expected).abs() < 1e-4, "{encoder}: {cat:?}");
    }
}

#[test]
fn a_damaged_or_wrong_file_is_an_error_and_never_a_crash() {
    let folder = animals();
    assert_says(folder.run("classify predict vectors.w2v test.tsv", 1).1, &["\"words\", not a classifier"]);
    assert_says(folder.run("classify predict test.tsv test.tsv", 1).1, &["is not a classifier"]);
    for encoder in ["mean", "cnn", "lstm", "attention"] {
        let (whole, random) = (fixture(&format!("classifier-1-{encoder}.w2v")), &mut Random::new(1));
        let cut = Classifier::open(folder.write("model", &whole[..whole.len() - 1])).unwrap_err();
        assert_says(cut, &["cut short"]);
        for _ in 0..400 {
            let mut bytes = whole.clone();
            bytes[random.below(whole.len())] ^= 1 << random.below(8);
            let answer = Classifier::open(folder.write("model", bytes))
                .and_then(|one| one.predict("the cat dog", 2).map(drop));
            assert!(answer.is_ok() || answer.is_err_and(|error| error.kind() == ErrorKind::Input));
        }
    }
    let mut bytes = fixture("classifier-1-mean.w2v");
    folder.write("model", &bytes);
    assert_says(folder.run("info model --verify", 0).0, &["kind\tclassifier", "checksum\tok"]);
    *bytes.last_mut().unwrap() ^= 1;
    folder.write("model", bytes);
    assert_says(folder.run("info model --verify", 1).1, &["checksum does not match"]);
}

/// The vectors come from a short training, to save time, so the floors are below what the defaults reach.
#[test]
#[ignore = "needs real data"]
fn trec_questions_are_classified_well_by_every_encoder() {
    let folder = Folder::new();
    folder
        .command("train -o vectors.w2v --arch cbow --epochs 2 --device cpu")
        .arg(data("wiki8.xz"))
        .assert()
        .success();
    for set in ["train", "test"] {
        std::fs::copy(data(&format!("classify/trec6.{set}.tsv")), folder.path(&format!("{set}.tsv")))
            .unwrap();
    }
    for (encoder, floor) in [("mean", 0.85), ("cnn", 0.87), ("lstm", 0.85), ("attention", 0.84)] {
        let epochs = if encoder == "mean" { 30 } else { 5 };
        folder.run(&format!("classify train train.tsv --vectors vectors.w2v -o model --encoder {encoder} --epochs {epochs}"), 0);
        let accuracy = folder.json("classify test model test.tsv")["accuracy"].as_f64().unwrap();
        println!("{encoder}: {accuracy}");
        assert!(accuracy >= floor, "{encoder}: {accuracy}");
    }
}
