//! `w2v embed`, and the weightings of a text's words.

use w2v::classify::Classifier;
use w2v::matching::{Matcher, Side};
use w2v::{DocumentModel, Embeddings, TextEncoder, Weighting};

use crate::folder::{Folder, assert_says, fixture};

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("words", "the 1 0 0 0\ncat 0 2 0 0\ndog 0 0 2 0\n");
    folder
}

#[test]
fn idf_favours_rare_words_and_matches_unknown_numbers() {
    let words = Embeddings::open(folder().path("words")).unwrap();
    let vectors = words.text_vectors(&["the dog", "cat 17", "cat 17", "cat 18", "17 bird"], Weighting::Idf);
    let vectors = vectors.unwrap();
    let [mixed, first, again, other, unknown] = vectors.as_chunks::<4>().0 else { panic!("five rows") };
    // By Zipf's law the shares are 6/11 and 2/11.
    let weight = |share: f32| (1.0 + 0.01 / (share + 1e-6)).ln();
    assert!((mixed[2] / mixed[0] - 2.0 * weight(2.0 / 11.0) / weight(6.0 / 11.0)).abs() < 1e-3);
    assert!((mixed[0].hypot(mixed[2]) - 1.0).abs() < 1e-6);
    assert_eq!((first, unknown), (again, &[0.0; 4]));
    assert_ne!(first, other);
    assert_eq!(words.embed(&["the dog".into()]).unwrap(), mixed);
}

#[test]
fn idf_adds_common_and_rare_words_alike() {
    let words = Vec::from_iter((0..33_000).map(|row| format!("w{row}")));
    let values = Vec::from_iter((0..66_000).map(|at| (at as f32).sin()));
    let model = Embeddings::new(&words, values.clone(), 2).unwrap();
    let rows = (0..33_000).step_by(47);
    let text = Vec::from_iter(rows.clone().map(|row| &*words[row])).join(" ");
    let total: f64 = (1..=33_000).map(|rank| 1.0 / f64::from(rank)).sum();
    let weight = |row: usize| (1.0 + 0.01 / (1.0 / (row + 1) as f64 / total + 1e-6)).ln();
    let [x, y] =
        [0, 1].map(|at| rows.clone().map(|row| weight(row) * f64::from(values[2 * row + at])).sum::<f64>());
    for (value, sum) in model.text_vectors(&[text], Weighting::Idf).unwrap().into_iter().zip([x, y]) {
        assert!((f64::from(value) - sum / x.hypot(y)).abs() < 1e-5);
    }
}

#[test]
fn every_line_gets_a_row_in_order_across_batches_and_files() {
    let folder = folder();
    folder.write("a", "cat\n\nthe dog\n".repeat(2000));
    folder.write("b", "bird\n\n");
    let (_, notes) = folder.run("embed words a b -o out.vec --weighting mean --threads 2", 0);
    assert_says(notes, &["2002 of 6002", "\"2\", \"5\"", "wrote 6002 texts"]);
    let rows = [[0.0, 2.0, 0.0, 0.0], [0.0; 4], [0.5, 0.0, 1.0, 0.0]].as_flattened().repeat(2000);
    let expected = [rows, vec![0.0; 8]].concat();
    for name in ["out.w2v", "out.bin", "out.tsv", "out.vec.gz"] {
        folder.run(&format!("embed words a b -o {name} --weighting mean"), 0);
        let written = Embeddings::open(folder.path(name)).unwrap();
        assert!(written.words().eq((1..=6002).map(|row| row.to_string())), "{name}");
        assert_eq!(written.vectors(), expected, "{name}");
    }
    folder.run("embed words a b -o out.npy --weighting mean", 0);
    folder.run("export out.w2v -o same.npy", 0);
    assert_eq!(
        std::fs::read(folder.path("out.npy")).unwrap(),
        std::fs::read(folder.path("same.npy")).unwrap()
    );
}

#[test]
fn a_blank_line_in_a_table_of_one_column_is_a_row() {
    let folder = folder();
    folder.write("rows.csv", "text\ncat\n\ndog\n");
    folder.run("embed words rows.csv -o out.w2v --weighting mean", 0);
    let rows = [[0.0, 2.0, 0.0, 0.0], [0.0; 4], [0.0, 0.0, 2.0, 0.0]];
    assert_eq!(Embeddings::open(folder.path("out.w2v")).unwrap().vectors(), rows.as_flattened());
}

#[test]
fn rank_takes_the_table_that_embed_takes() {
    let folder = folder();
    folder.write("rows.csv", "id,text\nx,cat\ny,dog\n");
    assert!(folder.run("match rank words --documents rows.csv --query dog", 0).0.starts_with("y\tdog"));
}

#[test]
fn ids_may_repeat_where_the_format_can_hold_that() {
    let folder = folder();
    folder.write("rows.csv", "id,text\na b,cat\na b,dog\nc,\n");
    folder.run("embed words rows.csv -o out.npy", 0);
    assert_eq!(folder.read("out.words.txt"), "a b\na b\nc\n");
    assert_says(folder.run("embed words rows.csv -o out.w2v", 1).1, &["\"a b\" twice", "--no-ids"]);
    assert_says(folder.run("embed words rows.csv -o out.vec", 1).1, &["--replace-spaces"]);
    folder.run("embed words rows.csv -o out.w2v --no-ids", 0);
    folder.run("compress out.w2v -o small.w2v", 0);
    for name in ["out.w2v", "small.w2v"] {
        assert_says(folder.run(&format!("similar {name} --text 2"), 2).1, &["--text-model"]);
        assert_says(folder.run(&format!("embed {name} rows.csv -o again.npy"), 2).1, &["vectors of texts"]);
    }
    assert!(folder.run("similar out.w2v --text dog --text-model words -k 1", 0).0.starts_with("2\t"));
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_has_the_ids_and_replaces_only_vectors() {
    let folder = folder();
    folder.write("rows.csv", "id,text\nx,cat\ny,dog\n");
    for _ in 0..2 {
        folder.run("embed words rows.csv -o out.parquet", 0);
    }
    assert_eq!(folder.run("tokenize out.parquet --text-column id", 0).0, "x\ny\n");
    folder.run("export words -o out.parquet", 0);
    assert_eq!(folder.run("tokenize out.parquet --text-column word", 0).0, "the\ncat\ndog\n");
    folder.write("data.parquet", b"PAR1\x15".repeat(100));
    assert_says(folder.run("embed words rows.csv -o data.parquet", 2).1, &["would replace it"]);
}

#[test]
fn every_kind_of_model_embeds_as_the_library_does() {
    let folder = folder();
    let texts = ["a good film about the king", "", "a cat and a dog"];
    folder.write("texts", texts.join("\n"));
    let stored = |name| folder.write(name, fixture(name));
    let encoders: [(_, Box<dyn TextEncoder>); 4] = [
        ("documents-3.w2v", Box::new(DocumentModel::open(stored("documents-3.w2v")).unwrap())),
        ("matcher-1.w2v", Box::new(Matcher::open(stored("matcher-1.w2v")).unwrap().tower(Side::Document))),
        ("classifier-1-cnn.w2v", Box::new(Classifier::open(stored("classifier-1-cnn.w2v")).unwrap())),
        ("fasttext.bin", Box::new(Embeddings::open(stored("fasttext.bin")).unwrap())),
    ];
    for (name, encoder) in encoders {
        folder.run(&format!("embed {name} texts -o out.w2v"), 0);
        let written = Embeddings::open(folder.path("out.w2v")).unwrap();
        assert_eq!(written.vectors(), encoder.embed(&texts.map(Into::into)).unwrap(), "{name}");
        assert!(written.get("2").unwrap().iter().all(|&value| value == 0.0), "{name}");
    }
    assert_says(
        folder.run("embed matcher-1.w2v texts -o out.w2v --weighting sif", 2).1,
        &["leave out --weighting"],
    );
    assert_says(folder.run("embed words texts -o out.w2v --side query", 2).1, &["leave out --side"]);

    folder.run("export documents-3.w2v --documents -o out.w2v", 0);
    let model = DocumentModel::open(folder.path("documents-3.w2v")).unwrap();
    assert_eq!(Embeddings::open(folder.path("out.w2v")).unwrap().vectors(), model.documents().vectors());
}
