//! Other programs' vector files, as people really have them.

use std::collections::BTreeMap;
use std::io::Write;

use w2v::{Decoding, Embeddings, ErrorKind, Format, OpenOptions};

use crate::folder::{Folder, assert_says, fixture};

const VALUES: [f32; 6] = [0.5, -0.25, 1.0, 0.125, 2.0, -3.0];

fn words(model: &Embeddings) -> Vec<&str> {
    model.words().collect()
}

fn binary(header: &str, words: &[&[u8]], values: &[f32], end: &[u8]) -> Vec<u8> {
    let rows = words.iter().zip(values.chunks(values.len() / words.len()));
    let rows = rows.flat_map(|(word, row)| [word, &b" "[..], bytemuck::cast_slice(row), end].concat());
    header.bytes().chain(rows).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_ordinary_form_gives_the_same_model() {
    let clean = "2 3\ncat 0.5 -0.25 1\né 0.125 2 -3\n";
    let texts = [
        clean.into(),
        clean.replace('\n', " \n"),
        clean.replace(' ', "\t"),
        clean.replace(' ', "   "),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\n"),
        clean.replace('\n', "\n  "),
        clean.trim_end().into(),
        format!("\u{feff}{clean}\n\n"),
        clean.replace("0.5", "+5E-1").replace("0.125", ".0125e+01"),
    ];
    let mut files: Vec<_> = texts.into_iter().map(|text| (Format::Word2vecText, text.into_bytes())).collect();
    let marked = format!("\u{feff}{clean}");
    files.push((Format::Word2vecText, marked.encode_utf16().flat_map(u16::to_le_bytes).collect()));
    files.push((Format::Word2vecText, marked.encode_utf16().flat_map(u16::to_be_bytes).collect()));
    files.push((Format::Glove, clean[4..].into()));
    files.push((Format::Glove, format!("\u{feff}{}", &clean[4..]).into()));
    for end in [&b""[..], b"\n", b"\r\n"] {
        files.push((Format::Word2vecBinary, binary("2 3\n", &[b"cat", "é".as_bytes()], &VALUES, end)));
    }

    let folder = Folder::new();
    for (format, bytes) in files {
        for file in [gzip(&bytes), bytes.clone()] {
            let (model, shown) = (folder.open(file).unwrap(), bytes.escape_ascii());
            assert_eq!((words(&model), model.vectors()), (vec!["cat", "é"], &VALUES[..]), "{shown}");
            assert_eq!((model.format(), model.warnings()), (Some(format), &[][..]), "{shown}");
        }
    }
}

#[test]
fn a_word_is_all_that_comes_before_the_values() {
    let odd = [
        "2010",
        ". . .",
        "at name@domain.com",
        "a\u{a0}b",
        "\u{85}",
        "#",
        "nan",
        " the",
        " ",
        "",
        "a\rb",
        "0.5",
    ];
    let rows: String = odd.iter().map(|word| format!("{word} 0.5 0.25\n")).collect();
    for header in ["", "12 2\n"] {
        let model = Folder::new().open(format!("{header}{rows}")).unwrap();
        assert_eq!((words(&model), model.dim(), model.warnings()), (odd.to_vec(), 2, &[][..]));
    }
}

#[test]
fn a_phrase_may_end_in_a_number_that_is_not_written_like_a_value() {
    let folder = Folder::new();
    let model = folder
        .open("route 66 0.51234 0.25678\nweb 2.0 0.12345 0.54321\na 0.5 0.5\nb 0.5 0.5\nc 1 2\n")
        .unwrap();
    assert_eq!(words(&model)[..2], ["route 66", "web 2.0"]);
    assert_says(&model.warnings()[0], &["route 66", "1 more"]);

    let model = folder.open("route 66\t1 2\nweb 2.0\t3 4\n").unwrap();
    assert_eq!((words(&model), model.warnings()), (vec!["route 66", "web 2.0"], &[][..]));
}

#[test]
fn a_first_line_of_two_whole_numbers_is_a_header_unless_the_caller_knows_better() {
    let folder = Folder::new();
    assert_says(folder.open("7 2\n8 3\n").unwrap_err(), &["row 1", "--from glove"]);
    let model = OpenOptions::new().format(Format::Glove).open(folder.path("vectors")).unwrap();
    assert_eq!((words(&model), model.vectors()), (vec!["7", "8"], &[2.0, 3.0][..]));
}

#[test]
fn text_and_binary_are_told_apart_where_each_looks_like_the_other() {
    let folder = Folder::new();
    assert_eq!(folder.open("1 1\n\u{1} 0.5\n").unwrap().vectors(), [0.5]);
    assert_eq!(folder.open(b"1 1\na 7\n\x80?\n").unwrap().vectors(), [f32::from_le_bytes(*b"7\n\x80?")]);
}

#[test]
fn a_cut_character_is_replaced_and_a_duplicate_is_dropped_each_with_a_warning() {
    let text = b"3 2\nzee\xc3 0.5 -0.25\nb 1 0.125\nb 2 -3\n".to_vec();
    for file in [text, binary("3 2\n", &[b"zee\xc3", b"b", b"b"], &VALUES, b"\n")] {
        let model = Folder::new().open(file).unwrap();
        assert_eq!((words(&model), model.vectors()), (vec!["zee\u{fffd}", "b"], &VALUES[..4]));
        assert_says(&model.warnings()[0], &["row 1", "--encoding"]);
        assert_says(&model.warnings()[1], &["\"b\" in row 3", "duplicate"]);
    }
}

#[test]
fn words_are_decoded_as_the_caller_says() {
    let (folder, latin1) =
        (Folder::new(), OpenOptions::new().decoding(Decoding::from_label("latin1").unwrap()));
    for file in
        [b"1 6\ncaf\xe9 0.5 -0.25 1 0.125 2 -3\n".to_vec(), binary("1 6\n", &[b"caf\xe9"], &VALUES, b"")]
    {
        let model = latin1.open(folder.write("vectors", file)).unwrap();
        assert_eq!((&*model.get("café").unwrap(), model.warnings()), (&VALUES[..], &[][..]));
    }
}

#[test]
fn damage_is_refused_with_the_file_and_the_row() {
    let whole = binary("2 3\n", &[b"a", b"b"], &VALUES, b"\n");
    let archive = gzip(&whole);
    let cases: [(&[u8], &[&str]); 16] = [
        (b"3 2\na 1 2\nb 3 4\n", &["row 3", "promises 3"]),
        (b"1 2\na 1 2\nb 3 4\n", &["row 2", "line 3", "past the 1 rows"]),
        (b"2 3\na 1 2 3\n\nb 3 4\n", &["row 2", "line 4", "2 values"]),
        (b"2 3\na 1 2\nb 3 4 5\n", &["row 1", "2 values"]),
        (b"a 1 2 3\n2010 3 4\n", &["row 2", "2 values"]),
        (b"2 2\na 0.1 0.2\nb 0.3 0.4 0.5\n", &["row 2", "3 values"]),
        (b"a 1 2\nb nan 4\n", &["row 2", "nan"]),
        (b"a 1 2\nb 1e39 4\n", &["row 2", "1e39"]),
        (b"a 1 2\nb 3 4x\n", &["row 2", "4x"]),
        (b"1 2\na 0,5 0,25\n", &["row 1", "point"]),
        (b"a 1 2 3\nb 1 2", &["row 2", "cut off"]),
        (&whole[..whole.len() - 3], &["row 2", "cut off"]),
        (&binary("1 3\n", &[b"a", b"b"], &VALUES, b""), &["row 2", "past the 1 rows"]),
        (&binary("2 1\n", &[b"a", b"b"], &[1.0, f32::NAN], b""), &["row 2", "NaN"]),
        (&binary("2 3\n", &[b"new york", b"b"], &VALUES, b""), &["row 2", "holds a space"]),
        (&archive[..archive.len() - 4], &["cut-off", "gzip"]),
    ];
    for (file, parts) in cases {
        let error = Folder::new().open(file).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert_says(&error, &[parts, &["vectors"]].concat());
    }
}

#[test]
fn a_cut_in_the_last_value_is_an_error_and_a_newline_removes_the_doubt() {
    let (folder, row) = (Folder::new(), " 0.1234".repeat(20));
    assert_says(folder.open(format!("a{row}\nb{row}\nc{}", &row[..138])).unwrap_err(), &["row 3", "cut off"]);
    assert_says(folder.open("a 0.70853 0.57088 -0.4716").unwrap_err(), &["cut off", "newline"]);
    assert!(folder.open("a 0.70853 0.57088 -0.4716\n").unwrap().warnings().is_empty());
    assert!(folder.open("a 0.418 0.24968 1\nb 0.70853 0.57088 -0.4716").unwrap().warnings().is_empty());
}

#[test]
fn a_header_that_claims_too_much_is_not_believed() {
    let folder = Folder::new();
    // A small file is streamed, and a large one is mapped.
    for rows in [1, 10_000] {
        let body: String = (0..rows).map(|row| format!("w{row} 0.5 0.25\n")).collect();
        for claim in ["4000000000000", "99999999999999999999999"] {
            assert_says(
                folder.open(format!("{claim} 2\n{body}")).unwrap_err(),
                &[&format!("row {}", rows + 1), "header"],
            );
        }
        assert_says(folder.open(format!("{rows} 4000000000\n{body}")).unwrap_err(), &["line 1", "65536"]);
    }
}

#[test]
fn rows_and_line_numbers_carry_across_blocks() {
    let (folder, padding) = (Folder::new(), "x".repeat(2000));
    let mut text: String = (0..5000).map(|row| format!("{padding}{row} {row} 0.5\r\n")).collect();
    let model = folder.open(&text).unwrap();
    assert!(model.vectors().chunks(2).eq((0..5000).map(|row| [row as f32, 0.5])));
    assert_eq!(model.index(&format!("{padding}4999")), Some(4999));
    text.push_str("\r\nshort 1\r\n");
    assert_says(folder.open(text).unwrap_err(), &["row 5001 (line 5002)"]);
}

#[test]
fn what_is_not_a_vector_file_is_named_for_what_it_is() {
    let cases: [(&[u8], &[&str]); 7] = [
        (
            b"\x80\x04\x95\x10\0\0\0\0\0\0\0\x8c\x1agensim.models.keyedvectors",
            &["pickle", "save_word2vec_format"],
        ),
        (b"PK\x03\x04\x14\0\0\0", &["zip", "unpack"]),
        (b"\x93NUMPY\x01\0v\0{'descr'", &["NumPy"]),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n", &["git lfs pull"]),
        (b"<!DOCTYPE html>\n<html>", &["web page"]),
        (b"the cat sat on the mat\n", &["line 1", "w2v train"]),
        (b"", &["empty"]),
    ];
    for (file, parts) in cases {
        assert_says(Folder::new().open(file).unwrap_err(), parts);
    }
    assert_eq!(words(&Folder::new().open("<html> 1 2\n").unwrap()), ["<html>"]);
}

#[test]
fn a_fasttext_model_gives_fasttext_s_vectors_for_known_and_unseen_words_also_once_saved() {
    let folder = Folder::new();
    let imported = folder.open(fixture("fasttext.bin")).unwrap();
    imported.save(folder.path("saved")).unwrap();
    let expected: BTreeMap<String, Vec<f32>> = serde_json::from_slice(&fixture("fasttext.json")).unwrap();
    assert!(imported.index("кошка").is_some() && imported.index("кошки").is_none());
    for model in [imported, Embeddings::open(folder.path("saved")).unwrap()] {
        for (word, vector) in &expected {
            assert!(model.get(word).unwrap().iter().zip(vector).all(|(a, b)| (a - b).abs() < 1e-6), "{word}");
        }
    }
}

#[test]
fn a_fasttext_model_that_is_cut_anywhere_is_refused() {
    let (folder, file) = (Folder::new(), fixture("fasttext.bin"));
    for length in 4..file.len() {
        assert_says(folder.open(&file[..length]).unwrap_err(), &["cut off"]);
    }
}

#[test]
#[ignore = "needs the data sets' folder in W2V_DATA"]
fn real_files_give_their_known_values() {
    let data = std::path::PathBuf::from(std::env::var_os("W2V_DATA").expect("W2V_DATA")).join("vectors");
    let expected = std::fs::read_to_string(data.join("expected.tsv")).unwrap();
    assert!(expected.lines().count() > 1);
    for line in expected.lines().skip(1) {
        let fields: Vec<_> = line.split('\t').collect();
        let model = Embeddings::open(data.join(fields[0])).unwrap();
        let found =
            format!("{} {} {} {}", model.format().unwrap(), model.len(), model.dim(), model.word(0).unwrap());
        assert_eq!(found, fields[1..5].join(" "));
        assert!(
            model
                .vectors()
                .iter()
                .zip(&fields[5..])
                .all(|(a, b)| (a - b.parse::<f32>().unwrap()).abs() < 1e-6),
            "{line}"
        );
    }
}

#[test]
fn glove_s_uncounted_last_row_loads_and_no_other_does() {
    let (folder, rows) = (Folder::new(), "2 2\ndog 0.9 0.1\ncat 0.8 0.2\n");
    assert_eq!(words(&folder.open(format!("{rows}<unk> 0.6 0.4\n")).unwrap()), ["dog", "cat", "<unk>"]);
    for more in ["owl 1 2\n", "<unk> 1 2\nowl 1 2\n", "<unk> 1 2\n<unk> 1 2\n"] {
        assert_says(folder.open(format!("{rows}{more}")).unwrap_err(), &["past the 2 rows"]);
    }
}

#[test]
fn a_row_of_column_names_is_not_a_word() {
    let (folder, rows) = (Folder::new(), "cat\t0.5\t-0.25\t1\né\t0.125\t2\t-3\n");
    for header in
        ["\t0\t1\t2", "word 0 1 2", "\"\" 0 1 2", "0\t1\t2\t3", "\"V1\"\t\"V2\"\t\"V3\"", "term x y z"]
    {
        let model = folder.open(format!("{header}\n{rows}")).unwrap();
        assert_eq!((words(&model), model.vectors()), (vec!["cat", "é"], &VALUES[..]), "{header}");
        assert_says(model.warnings().concat(), &["line 1", "--from glove"]);
    }
    let from_r = "\"V1\" \"V2\"\n\"a\" 0.5 1\n\"b c\" 2 3.5\n";
    assert_eq!(words(&folder.open(from_r).unwrap()), ["a", "b c"]);
    assert_says(folder.open("\tword\t0\t1\n0\tcat\t0.5\t0.2\n").unwrap_err(), &["line 1", "index"]);
    assert_eq!(words(&folder.open("up 0 1\nslant 0.5 0.5\n").unwrap()), ["up", "slant"]);
}

#[test]
fn a_projector_file_gets_its_words_from_the_second_file() {
    let folder = Folder::new();
    let path = folder.write("out.tsv", "0.5\t-0.25\t1\n0.125\t2\t-3\n");
    assert_says(Embeddings::open(&path).unwrap_err(), &["projector", "out.metadata.tsv", "--from glove"]);
    for (name, text) in
        [("metadata.tsv", "word\tcount\r\na b\t9\r\né\t8\r\n"), ("out.metadata.tsv", "a b\né")]
    {
        folder.write(name, text);
        let model = Embeddings::open(&path).unwrap();
        assert_eq!((words(&model), model.vectors()), (vec!["a b", "é"], &VALUES[..]));
    }
    folder.write("out.metadata.tsv", "cat\n");
    assert_says(Embeddings::open(&path).unwrap_err(), &["row 2", "fewer words"]);
    assert_eq!(words(&folder.open("401.9 0.5 1\n250.01 2 3\n").unwrap()), ["401.9", "250.01"]);
}

#[test]
fn a_limit_stops_reading_before_the_rest_of_the_file() {
    let folder = Folder::new();
    let cut_off = binary("9000000000 3\n", &[b"cat", "é".as_bytes()], &VALUES, b"\n");
    for bytes in [&cut_off[..], "4 3\ncat 0.5 -0.25 1\né 0.125 2 -3\nowl nan\n".as_bytes()] {
        let model = OpenOptions::new().limit(2).open(folder.write("model", bytes)).unwrap();
        assert_eq!((words(&model), model.vectors()), (vec!["cat", "é"], &VALUES[..]));
    }
    assert_eq!(folder.run("export model --top-words 1 --format glove -o -", 0).0, "cat 0.5 -0.25 1.0\n");
    folder.write("text", "cat é cat é");
    assert_eq!(folder.json("train text --init model --limit 2")["vocabulary"], 2);
    assert_says(folder.open(cut_off).unwrap_err(), &["--limit 2"]);

    let path = folder.write("model", fixture("fasttext.bin"));
    let (whole, first) = (Embeddings::open(&path).unwrap(), OpenOptions::new().limit(2).open(&path).unwrap());
    assert_eq!(first.vectors(), &whole.vectors()[..2 * whole.dim()]);
    assert_eq!(first.get("unseen").unwrap(), whole.get("unseen").unwrap());
}

#[test]
fn floret_s_files_are_read_in_fasttext_mode_and_otherwise_named() {
    let (folder, plain) = (Folder::new(), fixture("fasttext.bin"));
    // Its mode and its number of hashes follow the n-gram lengths.
    let floret = |mode: i32| [&plain[..52], bytemuck::cast_slice(&[mode, 1]), &plain[52..]].concat();
    assert_eq!(folder.open(floret(1)).unwrap().vectors(), folder.open(&plain).unwrap().vectors());
    assert_says(folder.open(floret(2)).unwrap_err(), &["is a floret model", ".vec"]);
}

#[test]
fn pandas_names_of_two_columns_are_no_count_of_rows() {
    let model = Folder::new().open("\t0\t1\ndog\t0.9\t0.1\ncat\t0.8\t0.2\n").unwrap();
    assert_eq!((model.len(), model.vectors()), (2, &[0.9, 0.1, 0.8, 0.2][..]));
}
