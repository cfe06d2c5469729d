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
    folder.write("a\u{9b}.csv", "text\na b\n");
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
    folder.write("test", (0..5000).map(|label| format!("l{label}\tcat\n")).collect::<String>());
    let (printed, scores) =
        (folder.run("classify test model test", 0).0, folder.json("classify test model test"));
    let given = scores["confusion_cells"][0][1].as_str().unwrap();
    assert!(printed.len() < 300_000 && printed.ends_with(&format!("\nl999\t{given}\t1\n")));
    assert_eq!(
        [&scores["confusion"], &scores["confusion_cells"]].map(|all| all.as_array().unwrap().len()),
        [0, 5000]
    );
}
