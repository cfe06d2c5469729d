//! Texts with several labels.

use w2v::classify::{Classifier, Examples, PredictOptions, Text};
use w2v::nn::Random;

use crate::folder::{Folder, assert_says};

/// A text has the label of each animal that it names. `row` writes its labels and its text.
fn animals(count: usize, seed: u64, row: fn(&[&str], &str) -> String) -> String {
    let random = &mut Random::new(seed);
    let line = |_| {
        let labels: Vec<_> = ["cat", "dog", "owl"].into_iter().filter(|_| random.below(3) == 0).collect();
        let mut words: Vec<_> = labels.iter().map(|label| format!("{label}{}", random.below(3))).collect();
        words.extend((0..3).map(|_| format!("the{}", random.below(9))));
        random.shuffle(&mut words);
        row(&labels, &words.join(" "))
    };
    (0..count).map(line).collect()
}

fn with_commas(labels: &[&str], text: &str) -> String {
    format!("{}\t{text}\n", labels.join(","))
}

#[test]
fn a_multi_label_classifier_gives_each_text_its_labels_or_none() {
    let folder = Folder::new();
    folder.write("train.tsv", animals(400, 1, with_commas));
    folder.write("test.tsv", animals(100, 2, with_commas));
    folder.write("texts", "the1 owl0 cat2\nthe1 the2\n");
    for flags in ["--units 16", "--encoder mean"] {
        folder.run(&format!("classify train train.tsv -o model --multi-label --epochs 8 {flags}"), 0);
        let scores = folder.json("classify test model test.tsv");
        assert!(
            ["accuracy", "micro_f1", "macro_f1"].iter().all(|key| scores[key].as_f64().unwrap() > 0.9),
            "{scores}"
        );
        let counts = |flags: &str| {
            let lines = folder.run(format!("classify predict model texts {flags}").trim(), 0).0;
            Vec::from_iter(lines.lines().map(|line| line.split_terminator('\t').count() / 2))
        };
        assert_eq!(
            [counts(""), counts("-k 3"), counts("--threshold 0"), counts("-k 1 --threshold 0.5")],
            [[2, 0], [3, 3], [3, 3], [1, 0]]
        );
    }
    let kept = |flags: &str| folder.run(format!("classify filter model texts -o - {flags}").trim(), 0).0;
    assert_eq!([kept(""), kept("--keep cat")], [&*folder.read("texts"), "the1 owl0 cat2\n"]);
    assert_says(folder.run("classify test model test.tsv", 0).0, &["micro_f1\t"]);
    assert!(folder.json("classify test model test.tsv -k 3")["labels"]["cat"]["recall"] == 1.0);

    let classifier = Classifier::open(folder.path("model")).unwrap();
    let given =
        classifier.predict_with(&[Text::from("dog1 the3")], &PredictOptions::new()).unwrap().texts.remove(0);
    assert!(
        given.len() == 1
            && given[0].label == "dog"
            && given[0].probability >= classifier.thresholds().unwrap()[1]
    );
}

#[test]
fn every_way_to_list_labels_gives_the_same_classifier() {
    let folder = Folder::new();
    let model = |header: &str, row: fn(&[&str], &str) -> String, flags: &str| {
        // fastText's lines cannot say that a text has no label.
        let rows = animals(60, 1, row);
        let rows = rows.lines().filter(|row| ["cat", "dog", "owl"].iter().any(|label| row.contains(label)));
        folder.write("train", header.to_owned() + &Vec::from_iter(rows).join("\n"));
        folder.run(&format!("classify train train -o model --multi-label --epochs 1 --units 4{flags}"), 0);
        std::fs::read(folder.path("model")).unwrap()
    };
    let clean = model("", with_commas, "");
    assert!(
        clean
            == model("", |labels, text| format!("{}\t{text}\n", labels.join(" | ")), " --label-separator |")
    );
    assert!(
        clean == model("", |labels, text| format!("__label__{} {text}\n", labels.join(" __label__")), "")
    );
    assert!(clean == model("", |labels, text| format!("__label__{} {text}\n", labels.join(",")), ""));
    assert!(
        clean == model("", |labels, text| format!("{{\"label\": {labels:?}, \"text\": {text:?}}}\n"), "")
    );
    assert!(
        clean
            == model("label,text\n", |labels, text| format!("\"['{}']\",{text}\n", labels.join("', '")), "")
    );
}

fn read(folder: &Folder, lines: &str) -> Vec<String> {
    let examples = Examples::open(folder.write("train", lines)).unwrap();
    let line = |(at, (_, text)): (usize, (&str, &Text))| {
        format!("{} {text:?}", Vec::from_iter(examples.labels_of(at)).join("+"))
    };
    examples.iter().enumerate().map(line).collect()
}

#[test]
fn without_multi_label_a_text_is_an_example_of_each_of_its_labels() {
    let folder = Folder::new();
    let lines = "__label__animal dog barks\n__label__music __label__music piano\n__label__animal __label__music cat plays\n";
    assert_eq!(read(&folder, lines)[1..], ["music Plain(\"piano\")", "animal+music Plain(\"cat plays\")"]);
    let report = folder.json("classify train train -o model");
    assert_eq!(report["examples"], 4);
    assert_says(&report["warnings"], &["train, line 3", "--multi-label"]);
    let scores = folder.json("classify test model train");
    assert_eq!([&scores["accuracy"], &scores["micro_f1"], &scores["examples"]], [1.0, 6.0 / 7.0, 3.0]);
}

#[test]
fn a_comma_makes_no_new_label_in_silence() {
    let folder = Folder::new();
    let lines = "__label__1 , dog\n__label__2, flute\n__label__1,cat purrs\n__label__1,__label__2 both\n";
    assert_eq!(
        read(&folder, lines)[1..],
        ["2 Plain(\"flute\")", "1 Plain(\"cat purrs\")", "1+2 Plain(\"both\")"]
    );
    assert_says(folder.run("classify train train -o model", 0).1, &["line 3", "\"__label__1,cat\""]);
    assert_eq!(
        read(&folder, "__label__Paris,TX a\n__label__Rome b\n__label__Paris,TX c\n")[0],
        "Paris,TX Plain(\"a\")"
    );

    folder.write("train", "label\ttext\n0\tdog\n1\tpiano\n11\tcat\n0,1\tdog piano\n0,1,11\tall\n");
    assert_says(
        folder.run("classify train train -o model", 1).1,
        &["line 5", "\"0,1\"", "--label-separator"],
    );
    folder.run("classify train train -o model --label-separator ,", 0);
    assert_eq!(Classifier::open(folder.path("model")).unwrap().labels(), ["0", "1", "11"]);
}

#[test]
fn label_cells_that_are_in_doubt_are_named() {
    let folder = Folder::new();
    let train = |[first, second, third]: [&str; 3], flags: &[&str], status| {
        folder.write("train", format!("{first}\tdog\n{second}\tpiano\n{third}\tdog piano\n"));
        let flags = flags.iter().map(|flag| format!(" {flag}")).collect::<String>();
        folder.run(&format!("classify train train -o model --epochs 1 --encoder mean{flags}"), status).1
    };
    let multi = &["--multi-label"];
    for cells in [["[1, 0]", "[0, 1]", "[1, 0]"], ["1,0,0", "0,1,0", "1.0,1.0,0.0"]] {
        assert_says(train(cells, multi, 1), &["line 1", "zeros and ones"]);
    }
    assert_says(train(["[a]", "[b]", "[a, b]"], multi, 1), &["line 3", "\"[a\""]);
    assert_says(train(["a", "b", "a b"], multi, 1), &["line 3", "--label-separator \" \""]);
    assert_says(train(["__label__a", "__label__b", "__label__a,the"], multi, 0), &["line 3", "\"the\""]);
    assert!(!train(["__label__a", "__label__b", "__label__a,b,"], multi, 0).contains("line 3"));

    let labels = || Classifier::open(folder.path("model")).unwrap().labels().join("+");
    assert_says(train(["[3]", "[7]", "[3, 7]"], &[], 1), &["line 3", "--multi-label"]);
    train(["[3]", "[7]", "[3, 7]"], &["--label-separator="], 0);
    assert_eq!(labels(), "[3, 7]+[3]+[7]");
    train(["[0]", "[1]", "[0, 1]"], multi, 0);
    assert_eq!(labels(), "0+1");
}

#[test]
fn a_long_text_is_read_to_its_end_unless_max_words_is_given() {
    let folder = Folder::new();
    let filler = "the1 the2 the3 ".repeat(400);
    // One long text also takes training through the pieces.
    folder.write("train.tsv", animals(120, 1, with_commas) + &format!("owl\t{filler}owl1\n"));
    folder.write("texts", format!("{filler}cat1\n{filler}dog1 {filler}\n"));
    let labels = |flags: &str| {
        let quick = "--units 8 --dim 8 --lr 0.02 --batch 8 --epochs 12 --validation 0";
        folder.run(&format!("classify train train.tsv -o model --multi-label {quick} {flags}"), 0);
        let (out, told) = folder.run("classify predict model texts", 0);
        (Vec::from_iter(out.lines().map(|line| line.split('\t').next().unwrap().to_owned())), told)
    };
    for flags in ["--encoder cnn", "--subwords 4", "--encoder lstm", "--encoder attention --heads 1"] {
        let (labels, told) = labels(flags);
        assert!(labels == ["cat", "dog"] && !told.contains("warning"), "{flags}: {labels:?} {told}");
    }
    let (labels, told) = labels("--max-words 1000");
    assert_eq!(labels[0], labels[1]);
    assert_says(told, &["2 texts were cut at 1000 words"]);
}

#[test]
fn lists_of_labels_are_refused_until_a_flag_says_what_they_are() {
    let folder = Folder::new();
    for (cells, to_cut, whole) in [
        (["a\t", "b\t", "a,b\t"], "--multi-label", "a+a,b+b"),
        (["a\t", "a\t", "b, a\t"], "--multi-label", "a+b, a"),
        (["b,a\t", "a,b\t", "a,b\t"], "--multi-label", "a,b+b,a"),
        (["a\t", "b\t", "a;b\t"], "--multi-label --label-separator \";\"", "a+a;b+b"),
        (["__label__a ", "__label__b ", "__label__a,b "], "--multi-label", "a+a,b+b"),
    ] {
        folder.write("train", cells.map(|cell| format!("{cell}some text\n")).concat());
        assert_says(folder.run("classify train train -o model", 1).1, &[to_cut, "--label-separator \"\""]);
        for (flags, labels) in [(&*to_cut.replace('"', ""), "a+b"), ("--label-separator=", whole)] {
            folder.run(&format!("classify train train -o model --epochs 1 {flags}"), 0);
            assert_eq!(Classifier::open(folder.path("model")).unwrap().labels().join("+"), labels);
            assert_eq!(
                folder.json(&format!(
                    "classify test model train{}",
                    if flags.contains(';') { " --label-separator ;" } else { "" }
                ))["warnings"],
                serde_json::json!([])
            );
        }
    }
    folder.write("train", "Paris, TX\tone\nAustin, TX\ttwo\nParis, FR\tthree\n");
    folder.run("classify train train -o model --epochs 1", 0);
}

#[test]
fn a_test_file_of_lists_or_of_other_labels_is_refused() {
    let folder = Folder::new();
    folder.write("train", "a\tone\nb\ttwo\n");
    folder.run("classify train train -o model", 0);
    folder.write("test", "__label__a\tone\n");
    assert_eq!(folder.json("classify test model test")["accuracy"], 1.0);
    folder.write("test", "a\tone\na,b\ttwo\n");
    assert_says(folder.run("classify test model test", 1).1, &["line 2", "--label-separator \",\""]);
    assert_eq!(folder.json("classify test model test --label-separator ,")["accuracy"], 1.0);
    folder.write("test", "one\ta\ntwo\tb\n");
    assert_says(folder.run("classify test model test", 1).1, &["--label-column"]);
    assert_eq!(folder.json("classify test model test --label-column 2 --text-column 1")["accuracy"], 1.0);
}
