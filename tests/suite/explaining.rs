//! Why a classifier gave a label, and where it went wrong.

use w2v::classify::{Encoder, Examples, PredictOptions, Text, Trainer};

use crate::folder::{Folder, assert_says};

/// One word decides each text's label.
fn rows(labels: usize) -> Vec<(String, String)> {
    let row = |number: usize| {
        let label = number % labels;
        (format!("l{label}"), format!("a{} key{label} b{} .", number / labels % 3, number / labels % 4))
    };
    (0..12 * labels).map(row).collect()
}

fn folder_with_classifier(labels: usize) -> Folder {
    let folder = Folder::new();
    folder.write(
        "train",
        String::from_iter(rows(labels).iter().map(|(label, text)| format!("{label}\t{text}\n"))),
    );
    folder.run("classify train train -o model", 0);
    folder
}

#[test]
fn the_deciding_word_comes_first_under_every_encoder() {
    let network =
        |encoder| (3, Trainer::new().encoder(encoder).dim(16).units(16).lr(0.02).epochs(12).validation(0.0));
    let linear = [(3, Trainer::new()), (210, Trainer::new())];
    for (labels, trainer) in
        [Encoder::Cnn, Encoder::Lstm, Encoder::Attention].map(network).into_iter().chain(linear)
    {
        let mut examples = Examples::new();
        rows(labels).into_iter().for_each(|(label, text)| examples.push(&label, text).unwrap());
        let classifier = trainer.train_from_scratch(&examples).unwrap();
        let tokens = Text::from(["a0", "key2", "b1"].map(String::from).to_vec());
        let texts = ["a1 Key1, b2 key1".into(), tokens, "key0".into(), "".into()];
        let found = classifier.explain(&texts, 2, &PredictOptions::new()).unwrap();
        let firsts =
            Vec::from_iter(found[..3].iter().map(|of| (of[0].prediction.label, &*of[0].words[0].word)));
        assert_eq!(firsts, [("l1", "Key1"), ("l2", "key2"), ("l0", "key0")], "{}", classifier.encoder());
        assert!(found[3].is_empty());
    }
}

#[test]
fn explain_prints_the_words_after_each_label_even_in_a_long_text() {
    let folder = folder_with_classifier(3);
    let long = String::from_iter(
        (0..900).map(|number| if number == 700 { "key2 ".into() } else { format!("{number} ") }),
    );
    folder.write("texts", format!("a1 key1 b2\n{long}\n"));
    let printed = folder.run("classify predict model texts --explain 1", 0).0;
    let cells = Vec::from_iter(printed.lines().map(|line| Vec::from_iter(line.split('\t').step_by(2))));
    assert_eq!(cells, [["l1", "key1"], ["l2", "key2"]]);

    let json = folder.json("classify predict model texts --explain 1");
    folder.write("less", "a1 b2\n");
    let less = folder.json("classify predict model less -k 3");
    let log_odds =
        |found: &serde_json::Value| found["probability"].as_f64().map(|p| (p / (1.0 - p)).ln()).unwrap();
    let without = less[0].as_array().unwrap().iter().find(|found| found["label"] == "l1").unwrap();
    let weight = json[0][0]["words"][0]["weight"].as_f64().unwrap();
    assert!((weight - log_odds(&json[0][0]) + log_odds(without)).abs() < 0.02, "{json} {less}");
}

#[test]
fn mistakes_are_listed_surest_first_and_many_labels_get_no_grid() {
    let folder = folder_with_classifier(14);
    let right = String::from_iter((0..14).map(|label| format!("l{label}\tkey{label}\n")));
    folder.write("test", right + "l0\tzzzz\nl1\tkey2 key2 key3 key4\nl5\tkey6 \\\nl5\tkey6 key7\nl5\tkey6\n");
    let printed = folder.run("classify test model test --errors wrong", 0).0;
    let pairs = printed.rsplit("\n\n").next().unwrap();
    assert!(
        pairs.starts_with("l5\tl6\t") && pairs.lines().all(|line| line.split('\t').count() == 3),
        "{printed}"
    );

    let written = folder.read("wrong");
    let lines = Vec::from_iter(written.lines().map(|line| Vec::from_iter(line.split('\t'))));
    assert!(lines.len() == 5 && lines.is_sorted_by(|a, b| a[2] >= b[2]), "{written}");
    assert!(lines.iter().any(|line| [line[0], line[1], line[3]] == ["l5", "l6", "key6 \\\\"]), "{written}");
    assert_eq!(lines[4], ["l0", "", "0.0000", "zzzz"]);
    assert_eq!(folder.run("classify test model test --errors -", 0).0, written);
    assert_says(folder.run("classify test model test --errors test", 2).1, &["is an input too"]);
}
