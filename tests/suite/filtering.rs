//! `w2v classify filter` on the formats that are made of lines. Parquet is tested against pyarrow, in `tests/python`.

use std::io::Read;

use w2v::classify::{Classifier, Examples, Filter, Trainer};

use crate::folder::{Folder, assert_says, fixture};

/// A folder with a `model` that tells `cat` from `dog`.
fn with_model() -> Folder {
    let (folder, mut examples) = (Folder::new(), Examples::new());
    (0..40)
        .for_each(|number| examples.push(["cat", "dog"][number % 2], ["purr", "bark"][number % 2]).unwrap());
    Trainer::new().lr(0.05).train_from_scratch(&examples).unwrap().save(folder.path("model")).unwrap();
    folder
}

fn filtered(folder: &Folder, name: &str, input: impl AsRef<[u8]>, flags: &str) -> Vec<u8> {
    folder.write(name, input);
    folder.run(format!("classify filter model {name} -o out-{name} --keep cat {flags}").trim(), 0);
    std::fs::read(folder.path(&format!("out-{name}"))).unwrap()
}

#[test]
fn kept_rows_are_copied_byte_for_byte() {
    let folder = with_model();
    // Each has what stands above the rows, a row to keep, one to drop, and a last one with no line end.
    for (name, [head, kept, dropped, last], flags) in [
        ("a.txt", ["\u{feff}", "  purr\té \r\n", "bark\r\n", "purr\rpurr"], ""),
        ("b.txt", ["", "purr\r", "bark\r", "purr"], ""),
        (
            "c.csv",
            ["Title\n\nid;Text\r\n", "1; \"purr;\n\"\"purr\"\"\"\r\n", "2;\"bark\n\nbark\"\n\n", "3;purr"],
            "",
        ),
        ("d.tsv", ["", "dog\t\"purr\n", "cat\tbark\n", "x\tpurr"], ""),
        ("e", ["", "purr\tbark\n", "bark\tpurr\n", "purr\t"], "--text-column 1"),
        (
            "f.jsonl",
            [
                "",
                "{ \"n\":1.50, \"text\":\"purr \\u00e9\" } \n",
                "# note\n{\"text\": [\"bark\"]}\n",
                "{\"text\":\"purr\",\"x\":NaN}",
            ],
            "",
        ),
    ] {
        let (input, expected) = (
            [head, &[dropped, kept].concat().repeat(9000), last].concat(),
            [head, &kept.repeat(9000), last].concat(),
        );
        assert!(filtered(&folder, name, &input, flags) == expected.as_bytes(), "{name}");
        for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            // The bytes of U+0A0D are those of line ends.
            let utf16 = |text: &str| {
                Vec::from_iter(
                    format!("\u{feff}{}", text.trim_start_matches('\u{feff}').replace('é', "\u{a0d}"))
                        .encode_utf16()
                        .flat_map(bytes),
                )
            };
            let [input, expected] =
                [[head, dropped, kept, last].concat(), [head, kept, last].concat()].map(|text| utf16(&text));
            assert_eq!(filtered(&folder, name, input, flags), expected, "{name}");
        }
    }
    for flags in ["--encoding latin1", "--lossy"] {
        assert_eq!(filtered(&folder, "g", b"bark \xe9\npurr \xe9\n", flags), b"purr \xe9\n");
    }
    assert_eq!(
        [filtered(&folder, "h.csv", "text\n", ""), filtered(&folder, "i.csv", "", "")],
        [&b"text\n"[..], b""]
    );
}

#[test]
fn columns_are_added_in_the_file_s_own_syntax() {
    let folder = with_model();
    let score = Classifier::open(folder.path("model")).unwrap().predict("purr", 1).unwrap()[0].probability;
    for (name, input, expected) in [
        ("a.txt", "purr\r\nbark\r\n", "purr\tcat\tP\r\n"),
        ("b.csv", "id;text\r\n1;\"purr\"", "id;text;label;score\r\n1;\"purr\";cat;P"),
        ("c.tsv", "x\tpurr\t\n", "x\tpurr\t\tcat\tP\n"),
        ("c.csv", "text\npurr\n", "text,label,score\npurr,cat,P\n"),
        (
            "d.jsonl",
            "{\"text\":\"purr\",\"m\":{}} \n",
            "{\"text\":\"purr\",\"m\":{}, \"label\": \"cat\", \"score\": P} \n",
        ),
    ] {
        assert_eq!(
            String::from_utf8(filtered(&folder, name, input, "--add-columns")).unwrap(),
            expected.replace('P', &format!("{score:.6}"))
        );
    }
    folder.write("e.csv", "label,text\na,purr\n");
    folder.write("e.jsonl", "{\"text\": \"purr\"}\n{\"text\": \"purr\", \"score\": 1}\n");
    for (name, place) in [("e.csv", "e.csv:"), ("e.jsonl", "line 2")] {
        assert_says(
            folder.run(&format!("classify filter model {name} -o - --add-columns"), 1).1,
            &[place, "--column-prefix"],
        );
    }
    assert_says(
        folder.run("classify filter model e.csv -o - --add-columns --column-prefix p_", 0).0,
        &["text,p_label,p_score\n"],
    );
}

#[test]
fn a_row_is_kept_if_its_label_reaches_the_threshold() {
    let (folder, row) = (Folder::new(), "The dogs, new cat\n");
    // It gives the row the label cat, with a probability of 0.5023.
    folder.write("model", fixture("classifier-2-quantised.w2v"));
    assert_eq!(filtered(&folder, "a", row, "--threshold 0.502"), row.as_bytes());
    assert_eq!(filtered(&folder, "a", row, "--threshold 0.503"), b"");
}

#[test]
fn a_folder_keeps_its_names_and_a_stopped_run_goes_on() {
    let folder = with_model();
    std::fs::create_dir_all(folder.path("in/deep")).unwrap();
    folder.write("plain", "purr\nbark\nbark bark\n");
    folder.run("classify filter model plain -o in/a.txt.gz", 0);
    folder.write("in/deep/b.jsonl", "{\"text\": \"purr\"}\n{\"text\": \"purr\n");
    let filter = "classify filter model in -o out --keep __label__cat --threshold 0.9 --skip-existing";
    assert_says(folder.run(filter, 1).1, &["b.jsonl, line 2", "--skip-existing"]);
    assert_eq!(std::fs::read_dir(folder.path("out/deep")).unwrap().count(), 0);

    folder.write("in/deep/b.jsonl", "{\"text\": \"purr\"}\n{\"text\": \"bark\"}\n");
    let summary = folder.json(filter);
    assert_eq!(
        [
            &summary["files"],
            &summary["skipped_files"],
            &summary["rows"],
            &summary["kept"],
            &summary["labels"]["dog"]["rows"]
        ],
        [1, 1, 2, 1, 1]
    );
    let mut text = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(folder.path("out/a.txt.gz")).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    assert_eq!([text, folder.read("out/deep/b.jsonl")], ["purr\n", "{\"text\": \"purr\"}\n"]);

    let classifier = Classifier::open(folder.path("model")).unwrap();
    let summary = Filter::new()
        .keep(["cat,dog"])
        .run(&classifier, &[folder.path("in"), folder.path("plain")], folder.path("all"))
        .unwrap();
    assert_eq!((summary.files, summary.kept, folder.read("all/plain")), (3, 8, folder.read("plain")));
}

#[test]
fn a_call_that_would_lose_or_mislabel_data_is_refused() {
    let folder = with_model();
    std::fs::create_dir(folder.path("in")).unwrap();
    for name in ["in/a.csv", "a.csv"] {
        folder.write(name, "text\npurr\n");
    }
    for (arguments, says) in [
        ("a.csv -o ./a.csv", "is an input too"),
        ("a.csv -o .", "is an input too"),
        ("a.csv -o model", "is an input too"),
        ("in -o in/out", "is in the folder"),
        ("in a.csv -o out", "would both be written"),
        ("in -o out.csv", "name a folder, as in out.csv/"),
        ("a.csv -o out.parquet", "promises parquet"),
        ("a.csv -o out --keep cow", "\"cat\", \"dog\""),
        ("a.csv -o out --threshold 65", "--threshold is 65"),
    ] {
        assert_says(folder.run(&format!("classify filter model {arguments}"), 2).1, &[says]);
    }
    folder.write("b.tsv", "a cat can purr\tx\nso can a lion\ty\nbut no dog can\tx\n");
    assert_says(folder.run("classify filter model b.tsv -o out", 1).1, &["give --text-column 1."]);
    assert!(!folder.path("out").exists() && folder.read("a.csv") == "text\npurr\n");
}

#[test]
fn the_library_writes_no_rows_over_a_model() {
    let folder = with_model();
    folder.write("texts", "purr\n");
    std::fs::create_dir(folder.path("out")).unwrap();
    std::fs::copy(folder.path("model"), folder.path("out/texts")).unwrap();
    let classifier = Classifier::open(folder.path("model")).unwrap();
    for (output, model) in [("model", "model"), ("out", "out/texts")] {
        let error = Filter::new().run(&classifier, &[folder.path("texts")], folder.path(output)).unwrap_err();
        assert_says(error.to_string(), &["is a model"]);
        Classifier::open(folder.path(model)).unwrap();
    }
}

#[test]
fn a_file_whose_texts_are_all_empty_is_named() {
    let folder = with_model();
    folder.write("empty.csv", "text,body\n,purr\n");
    assert_says(
        folder.run("classify filter model empty.csv -o out", 0).1,
        &["empty.csv: every text is empty"],
    );
}

#[test]
fn a_threshold_applies_to_the_kept_label_s_own_probability() {
    let (folder, mut examples) = (Folder::new(), Examples::new());
    let words = [("cat", "purr"), ("dog", "bark"), ("cow", "moo")];
    words.iter().cycle().take(60).for_each(|&(label, word)| examples.push(label, word).unwrap());
    let texts = ["purr", "bark", "moo", "purr bark bark", "moo moo bark purr", "purr purr moo"];
    let input = folder.write("in", texts.join("\n") + "\n");
    for is_multi_label in [false, true] {
        let classifier = Trainer::new().multi_label(is_multi_label).train_from_scratch(&examples).unwrap();
        let chances = texts.map(|text| {
            classifier
                .predict(text, 3)
                .unwrap()
                .iter()
                .find(|found| found.label == "cat")
                .unwrap()
                .probability
        });
        for threshold in chances.into_iter().chain([0.0]) {
            let filter = Filter::new().keep(["cat"]).threshold(threshold).add_columns(true);
            filter.run(&classifier, &[&input], folder.path("out")).unwrap();
            let kept = texts.iter().zip(chances).filter(|(_, chance)| *chance >= threshold);
            let rows = kept.map(|(text, chance)| format!("{text}\tcat\t{chance:.6}\n"));
            assert_eq!(folder.read("out"), String::from_iter(rows), "{threshold}");
        }
    }
}

#[test]
fn a_text_with_no_known_word_is_counted_and_kept_only_with_every_row() {
    let folder = with_model();
    folder.write("texts", "purr\n\nzzxq qqwv\n你好\nbark\n");
    assert_eq!(labels(&folder, "texts"), ["cat", "", "", "", "dog"]);
    for flags in ["--keep cat,dog", "--keep cat,dog --threshold 0", "--threshold 0"] {
        let summary = folder.json(&format!("classify filter model texts -o out {flags}"));
        assert_eq!([&summary["rows"], &summary["kept"], &summary["unjudged"]], [5, 2, 3]);
        assert_eq!(folder.read("out"), "purr\nbark\n");
    }
    for (input, expected) in [
        ("zzxq\n", "zzxq\t\t\n"),
        ("id,text\n1,zzxq\n", "id,text,label,score\n1,zzxq,,\n"),
        ("{\"text\": \"zzxq\"}\n", "{\"text\": \"zzxq\", \"label\": null, \"score\": null}\n"),
    ] {
        folder.write("in", input);
        let (out, told) = folder.run("classify filter model in -o - --add-columns", 0);
        assert_eq!(out, expected);
        assert_says(told, &["could not judge 1"]);
    }
}

/// What `predict` gives each text.
fn labels(folder: &Folder, arguments: &str) -> Vec<String> {
    let (out, told) = folder.run(&format!("classify predict model {arguments}"), 0);
    assert!(!told.contains("table"), "{told}");
    out.lines().map(|line| line.split('\t').next().unwrap().into()).collect()
}

#[test]
fn predict_and_filter_read_a_table_s_texts_unasked() {
    let folder = with_model();
    for (name, input) in [
        ("a.csv", "id,text\n1,purr\n2,\"bark\nbark\"\n"),
        ("b", "note;Text\nbark bark;purr\npurr purr;bark\n"),
        ("c", "{\"text\": \"purr\", \"x\": \"bark bark\"}\n{\"text\": \"bark\"}\n"),
        ("d.tsv", "bark bark\tpurr\npurr purr\tbark\n"),
        ("e.txt", "dog\tpurr\ncat\tbark\n"),
        ("f.csv", "text\npurr\nbark\n"),
        ("g.csv", "__label__dog purr, purr\n__label__cat bark\n"),
    ] {
        folder.write(name, input);
        assert_eq!(labels(&folder, name), ["cat", "dog"], "{name}");
        let summary = folder.json(&format!("classify filter model {name} -o out --keep cat"));
        assert_eq!([&summary["rows"], &summary["kept"]], [2, 1], "{name}");
    }
    folder.write("lines.tsv", "purr\n\nbark\n");
    assert_eq!(labels(&folder, "lines.tsv"), ["cat", "", "dog"]);
}

#[test]
fn a_table_whose_texts_are_in_doubt_is_refused_with_remedies_that_work() {
    let folder = with_model();
    for (name, input, says, column) in [
        ("a.csv", "id,body\n1,purr\n2,bark\n", "\"id\", \"body\"", "body"),
        ("b", "{\"body\": \"purr\"}\n{\"body\": \"bark\"}\n", "\"body\"", "body"),
        ("c.txt", "purr\tcat\nbark\tdog\n", "labels in column 2", "1"),
        ("d.txt", "purr\tcat\t0.9\nbark\tdog\t0.8\n", "labels in column 2", "1"),
        ("e.txt", "text\npurr\nbark\n", "header", "text"),
    ] {
        folder.write(name, input);
        let (out, told) = folder.run(&format!("classify predict model {name}"), 1);
        assert!(out.is_empty());
        assert_says(told, &[says, "--text-column", "--plain-text"]);
        assert_eq!(labels(&folder, &format!("{name} --text-column {column}")), ["cat", "dog"]);
        assert_eq!(labels(&folder, &format!("{name} --plain-text")).len(), input.lines().count());
        let summary = folder.json(&format!("classify filter model {name} -o out --plain-text"));
        assert_eq!(summary["rows"], input.lines().count());
    }
    folder.write(
        "f",
        format!("shop,remark,stars\n{}", "x,purr and purr again,5\ny,bark and bark again,1\n".repeat(2)),
    );
    assert_says(
        folder.run("classify predict model f", 1).1,
        &["\"shop\", \"remark\", \"stars\"", "--plain-text"],
    );
    assert_eq!(labels(&folder, "f --text-column remark"), ["cat", "dog", "cat", "dog"]);
    folder.write("prose", "well, a cat can purr\nyes, a dog can bark\n".repeat(20));
    assert_eq!(labels(&folder, "prose").len(), 40);
    assert_says(folder.run("classify filter model c.txt -o out", 1).1, &["--text-column", "--plain-text"]);
}

/// A folder with a model, and two files in `in`.
fn with_inputs() -> Folder {
    let folder = with_model();
    std::fs::create_dir(folder.path("in")).unwrap();
    folder.write("in/a", "purr\nbark\n");
    folder.write("in/b", "purr\nbark\n");
    folder
}

#[test]
fn outputs_that_other_settings_made_are_not_skipped() {
    let folder = with_inputs();
    folder.write("other", fixture("classifier-2-quantised.w2v"));
    folder.write("copy", std::fs::read(folder.path("model")).unwrap());
    folder.run("classify filter model in -o out --keep cat", 0);
    for (arguments, says) in [
        ("model --keep dog", "--keep was cat, and is now dog"),
        ("model --keep cat --threshold 0.5", "--threshold was not given, and is now 0.5"),
        ("model --keep cat --add-columns", "--add-columns"),
        ("model --keep cat --text-column a/b", "--text-column differs"),
        ("model --keep cat --encoding latin1", "--encoding"),
        ("other --keep cat", "the classifier was another"),
    ] {
        assert_says(
            folder.run(&format!("classify filter {arguments} in -o out --skip-existing"), 2).1,
            &[says],
        );
    }
    let skipped = |arguments: &str| {
        folder.json(&format!("classify filter {arguments} --skip-existing"))["skipped_files"].clone()
    };
    assert_eq!(skipped("copy in -o out/ --keep __label__cat"), 2);
    assert_eq!(skipped("model in/a -o out/a --keep cat"), 1);

    // A run on one file takes away the record of the output that it replaces.
    folder.run("classify filter model in/a -o out/a --keep dog", 0);
    assert_says(
        folder.run("classify filter model in -o out --keep cat --skip-existing", 2).1,
        &["no record"],
    );
    std::fs::remove_file(folder.path("out/a")).unwrap();
    assert_eq!(skipped("model in -o out --keep cat"), 1);

    // Another input of the same name is older than the output too.
    let other = std::fs::File::options().write(true).open(folder.write("a", "bark\npurr purr\n")).unwrap();
    other.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(skipped("model a -o out/ --keep cat"), 0);
    assert_eq!(folder.read("out/a"), "purr purr\n");
}

#[test]
fn a_stopped_run_with_new_flags_leaves_no_old_output_that_seems_done() {
    let folder = with_inputs();
    folder.run("classify filter model in -o out --keep cat", 0);
    folder.write("in/a2.csv", "id,body\n1,purr\n");
    folder.run("classify filter model in -o out --keep dog --threads 1", 1);
    assert_eq!([folder.read("out/a"), folder.read("out/b")], ["bark\n", "purr\n"]);
    std::fs::remove_file(folder.path("in/a2.csv")).unwrap();
    let summary = folder.json("classify filter model in -o out --keep dog --skip-existing");
    assert_eq!([&summary["files"], &summary["skipped_files"]], [1, 1]);
    assert_eq!(folder.read("out/b"), "bark\n");
    assert_eq!(std::fs::read_dir(folder.path("out")).unwrap().count(), 4);
}
