//! What the commands print and write, as other programs will read it.

use crate::folder::{Folder, assert_says, fixture};

const AWKWARD: [&str; 6] = ["\"open", "a\\tb", "a\tb", "two\r\nlines", "shut\", =1+1", "nan"];

fn ranking(flags: &str) -> String {
    let folder = Folder::new();
    folder.write("model", fixture("matcher-1.w2v"));
    folder
        .write("texts", AWKWARD.map(|text| format!("{}\n", serde_json::json!({"document": text}))).concat());
    folder.run(format!("match rank model --documents texts --query a {flags}").trim(), 0).0
}

/// The first cell of each row, as a CSV reader with its default quoting takes it.
fn first_cells(table: &str, delimiter: u8) -> Vec<String> {
    let mut builder = csv::ReaderBuilder::new();
    let rows = builder.has_headers(false).delimiter(delimiter).from_reader(table.as_bytes()).into_records();
    let mut cells: Vec<_> = rows.map(|row| row.unwrap()[0].to_owned()).collect();
    cells.sort();
    cells
}

#[test]
fn tsv_escapes_keep_every_row_apart_and_csv_keeps_every_text() {
    let escaped = [r#"\"open"#, r"a\\tb", r"a\tb", "nan", "shut\", =1+1", r"two\r\nlines"];
    assert_eq!(first_cells(&ranking(""), b'\t'), escaped);
    let mut texts = AWKWARD;
    texts.sort();
    assert_eq!(first_cells(&ranking("--csv"), b','), texts);
}

#[test]
fn messages_escape_the_control_characters_of_names_and_arguments() {
    let folder = Folder::new();
    for (arguments, code) in [("info a\x1b]0;b\u{202e}\n", 1), ("info a --a\x1b[2Jb\u{202e}", 2)] {
        let said = folder.run(arguments, code).1;
        assert!(said.contains("\\u202e") && !said.contains(['\x1b', '\u{202e}']), "{said:?}");
    }
    folder.write("a\u{9b}.csv", "__label__x a b\n");
    assert_says(folder.run("tokenize a\u{9b}.csv", 0).1, &["warning: a\\u009b.csv"]);
}

#[test]
fn every_output_is_compressed_as_its_name_says() {
    let folder = Folder::new();
    folder.write("text", "dog barks\npiano plays\n");
    folder.write("model", "dog 1.5 2\n");
    for (command, name) in [
        ("phrases text", "joined.txt.gz"),
        ("export model --format npy", "out.npy.gz"),
        ("export model --format glove", "out.txt.GZ"),
        ("export model", "out.tsv.gz"),
        ("export model", "out.w2v.gz"),
        ("train text --min-count 1 --dim 2", "new.gz"),
    ] {
        folder.run(&format!("{command} -o {name}"), 0);
        let mut unpacked = flate2::read::GzDecoder::new(std::fs::File::open(folder.path(name)).unwrap());
        assert!(std::io::copy(&mut unpacked, &mut std::io::sink()).unwrap() > 0, "{name}");
    }
    for name in ["out.tsv.gz", "out.w2v.gz"] {
        assert_eq!(folder.run(&format!("vector {name} dog"), 0).0, "dog\t1.5\t2\n");
    }
    assert_says(folder.run("phrases text -o joined.zip", 2).1, &["joined.zip", ".gz"]);
}

#[test]
fn a_changed_byte_in_our_zstd_is_found() {
    let folder = Folder::new();
    folder.write("model", "dog 1.5 2\n");
    folder.run("export model -o out.txt.zst", 0);
    let mut bytes = std::fs::read(folder.path("out.txt.zst")).unwrap();
    // So short a text is stored as it is.
    let at = bytes.windows(3).position(|three| three == b"1.5").unwrap();
    bytes[at] = b'7';
    assert_says(folder.open(bytes).unwrap_err(), &["damaged zstd"]);
}

/// A fixture with NaN all over one tensor.
fn with_nan(name: &str, tensor: &str) -> Vec<u8> {
    let mut bytes = fixture(name);
    let (length, header) = safetensors::SafeTensors::read_metadata(&bytes).unwrap();
    let (start, end) = header.info(tensor).unwrap().data_offsets;
    bytes[8 + length..][start..end].fill(0xff);
    bytes
}

#[test]
fn a_damaged_tensor_is_an_error_and_never_printed() {
    let folder = Folder::new();
    folder.write("text", "a\tthe film\nb\tthe cat\n");
    for (name, tensor, commands) in [
        ("documents-1.w2v", "output", &["docs infer model text", "docs similar model --text the"][..]),
        ("documents-1.w2v", "documents", &["docs vectors model"]),
        ("version-1.w2v", "input", &["vector model the", "vector model --text the", "similar model the"]),
        (
            "matcher-1.w2v",
            "0.table",
            &["match test model text", "match rank model --documents text --query a"],
        ),
    ] {
        folder.write("model", with_nan(name, tensor));
        for command in commands {
            let (printed, said) = folder.run(command, 1);
            assert!(printed.is_empty() && said.contains("is damaged"), "{command}: {printed} {said}");
        }
    }
}

#[test]
fn with_many_labels_the_confusion_is_a_list_as_long_as_the_examples() {
    let folder = Folder::new();
    folder.write("model", fixture("classifier-1-mean.w2v"));
    let known =
        format!("{}\tcat\n", w2v::classify::Classifier::open(folder.path("model")).unwrap().labels()[0]);
    folder.write("test", (1..5000).map(|label| format!("l{label}\tcat\n")).collect::<String>() + &known);
    let (printed, scores) =
        (folder.run("classify test model test", 0).0, folder.json("classify test model test"));
    let given = scores["confusion_cells"][0][1].as_str().unwrap();
    assert!(printed.len() < 300_000 && printed.ends_with(&format!("\t{given}\t1\n")));
    assert_eq!(printed.rsplit("\n\n").next().unwrap().lines().count(), 20);
    assert_eq!(
        [&scores["confusion"], &scores["confusion_cells"]].map(|all| all.as_array().unwrap().len()),
        [0, 5000]
    );
}

#[test]
fn no_csv_cell_is_a_formula_and_other_forms_keep_the_texts() {
    let folder = Folder::new();
    folder.write("model", "=1+1 -1.5\n@SUM(1) 1.5\n+1 1.5\n-a 1.5\n");
    let words = "-- =1+1 @SUM(1) +1 -a";
    let csv = folder.run(&format!("vector model --csv {words}"), 0).0;
    assert_eq!(csv, "\"'=1+1\",-1.5\n\"'@SUM(1)\",1.5\n\"'+1\",1.5\n\"'-a\",1.5\n");
    assert!(folder.run(&format!("vector model {words}"), 0).0.starts_with("=1+1\t-1.5\n@SUM(1)\t"));
    folder.write("text", "=1+1 a\n");
    assert_eq!(folder.run("tokenize text --tokenizer whitespace --csv", 0).0, "\"'=1+1\",\"a\"\n");

    folder.write("rows", "=a\tb a\n=b\ta b b\n");
    folder.write("in.csv", "id,text\n=1,a b\n");
    folder.run("classify train rows --epochs 1 -o labels", 0);
    assert_says(folder.run("classify filter labels in.csv -o - --add-columns", 0).0, &["\n=1,a b,'="]);
}

const QUICK: &str = "--min-count 1 --dim 2 --epochs 1";
const TEXT: &str = "dog barks\npiano plays\n";
const TRAININGS: [&str; 6] = [
    "train a.txt --min-count 1 --dim 2 --epochs 1",
    "graph train a.txt --dim 2 --epochs 1",
    "docs train a.txt --min-count 1 --dim 2 --epochs 1",
    "classify train rows --epochs 1",
    "match train rows --buckets 9 --units 4 --dim 4 --epochs 1",
    "phrases a.txt",
];

/// The training with its model's path.
fn saving(training: &str, path: &str) -> String {
    format!("{training} {} {path}", if training.starts_with("phrases") { "--save" } else { "-o" })
}

fn texts() -> Folder {
    let folder = Folder::new();
    folder.write("a.txt", TEXT);
    folder.write("b.txt", TEXT);
    folder.write("rows", "a\tb a\nb\ta b b\n");
    folder
}

#[test]
#[cfg(target_os = "linux")]
fn a_default_name_replaces_only_a_model_of_the_same_command_and_input() {
    let folder = texts();
    std::fs::create_dir(folder.path("de")).unwrap();
    folder.write("de/a.txt", "hund bellt\n");
    folder.run(&format!("train a.txt {QUICK}"), 0);
    folder.write("a.txt", TEXT.repeat(2));
    folder.run(&format!("train ./a.txt {QUICK} --window 2"), 0);
    let model = std::fs::read(folder.path("a.w2v")).unwrap();
    for other in ["train de/a.txt", "train a.txt b.txt", "docs train a.txt", "graph train a.txt"] {
        assert_says(folder.run(&format!("{other} {QUICK}"), 2).1, &["-o a.w2v"]);
    }
    assert_eq!(std::fs::read(folder.path("a.w2v")).unwrap(), model);
    folder.run(&format!("train de/a.txt {QUICK} -o a.w2v"), 0);
    folder.run(&format!("train a.txt {QUICK}"), 2);

    folder.write("both.csv", "en,de\ndog barks,hund bellt\n");
    for (column, code) in [("en", 0), ("de", 2), ("en", 0)] {
        folder.run(&format!("train both.csv --text-column {column} {QUICK}"), code);
    }
    folder.run("classify train rows --epochs 1 -o rows.w2v", 0);
    assert_says(folder.run(&format!("train rows --text-column 2 {QUICK}"), 2).1, &["-o"]);
}

#[test]
fn no_output_replaces_a_file_of_another_sort() {
    let folder = texts();
    folder.write("vectors", "2 2\na 1.5 2.5\nb 2.5 1.5\n");
    folder.write("notes", TEXT);
    folder.write("v.words.txt", TEXT);
    let others = [
        "train -o a.txt b.txt",
        "train --report a.txt b.txt",
        "train --checkpoint a.txt b.txt",
        "items train -o a.txt b.txt",
        "phrases -o a.txt b.txt",
        "phrases a.txt -o vectors",
        "export vectors -o a.txt",
        "export vectors -o v.npy",
        "plot vectors -o map.svg --coordinates a.txt",
    ];
    for command in
        TRAININGS.map(|training| saving(training, "notes")).iter().map(String::as_str).chain(others)
    {
        let said = folder.run(command, 2).1;
        assert!(said.starts_with("error:") && said.contains("replace"), "{command}: {said}");
    }
    let model = w2v::Embeddings::open(folder.path("vectors")).unwrap();
    assert_says(model.save(folder.path("notes")).unwrap_err(), &["another sort of file"]);
    assert_eq!(["a.txt", "notes", "v.words.txt"].map(|name| folder.read(name)), [TEXT; 3]);
    folder.run("phrases --output=a.txt b.txt", 0);
}

#[test]
fn a_command_replaces_what_it_wrote_before() {
    let folder = texts();
    folder.write("vectors", "2 2\nnew york 1.5 2.5\nb 2.5 1.5\n");
    let others = [
        &format!("train a.txt {QUICK} -o m.gz --report run.json"),
        "export vectors --replace-spaces -o g --format glove",
        "export vectors -o v --format fasttext",
        "export vectors -o v.npy",
        "export vectors -o v.tsv",
        "plot vectors -o map.svg --coordinates places.tsv",
    ];
    for command in
        TRAININGS.map(|training| saving(training, "model")).iter().map(String::as_str).chain(others)
    {
        folder.run(command, 0);
        folder.run(command, 0);
    }
}

#[test]
fn a_name_gets_the_format_that_it_promises_or_is_refused_before_training() {
    let folder = texts();
    for (name, format) in
        [("v.bin", "word2vec-binary"), ("v.txt", "word2vec-text"), ("v.vec.gz", "word2vec-text")]
    {
        for training in &TRAININGS[..2] {
            folder.run(&saving(training, name), 0);
            assert_eq!(folder.json(&format!("info {name}"))["format"], format);
        }
    }
    let others = [
        "train a.txt -o v.json",
        "train a.txt --subwords 3-6 -o new.bin",
        "train a.txt --checkpoint new.bin",
    ];
    for command in
        TRAININGS[2..].iter().map(|training| saving(training, "new.bin")).chain(others.map(String::from))
    {
        let said = folder.run(&command, 2).1;
        assert!(said.starts_with("error:") && said.contains("in .w2v"), "{command}: {said}");
    }
    w2v::Embeddings::open(folder.path("v.txt")).unwrap().save(folder.path("saved.bin")).unwrap();
    assert_eq!(folder.json("info saved.bin")["format"], "word2vec-binary");
}
