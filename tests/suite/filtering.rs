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
fn a_file_whose_texts_were_not_found_is_named() {
    let folder = with_model();
    folder.write("empty.csv", "text,body\n,purr\n");
    folder.write("table.txt", "cat\tpurr\n");
    assert_says(
        folder.run("classify filter model empty.csv table.txt -o out", 0).1,
        &["empty.csv: every text is empty", "table.txt: this looks like a table"],
    );
}
