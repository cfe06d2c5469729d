//! Tables that documents, the classifier or the matcher could take for something else without a word.

use crate::folder::{Folder, assert_says, fixture};

fn with_matcher() -> Folder {
    let folder = Folder::new();
    folder.write("pairs", "red fox\ta fox runs\nowl\tthe owl sleeps\nsea\tblue sea\n");
    folder.run("match train pairs -o model --epochs 1 --buckets 64 --units 8 --dim 8", 0);
    folder
}

fn with_classifier() -> Folder {
    let folder = Folder::new();
    folder.write("vectors", "good 1 0.1\nbad -1 0.1\nfilm 0 1\n");
    folder.write("examples", "liked\tgood film\ndisliked\tbad film\n".repeat(4));
    folder.run("classify train examples --vectors vectors -o model --epochs 1", 0);
    folder
}

#[test]
fn rows_marked_wrong_never_pass_for_right() {
    let folder = with_matcher();
    folder.write("swapped", "a fox\tfox\t1\nan owl\tfox\t0\nan owl\towl\t0\n");
    let numbered = "match test model swapped --query-column 2 --document-column 1";
    assert_says(folder.run(numbered, 1).1, &["line 1", "--relevance-column 3"]);
    assert_eq!(folder.json(&format!("{numbered} --relevance-column 3"))["queries"], 1);
    folder.write("named", "query\tdocument\trelevant\nfox\ta fox\t1\nfox\tan owl\t0\nowl\tan owl\t0\n");
    assert_eq!(folder.json("match test model named")["queries"], 1);
    for (name, [right, wrong]) in
        [("rating", ["1", "0"]), ("ok", ["True", "False"]), ("sim", ["0,8", "0,0"]), ("fits", ["yes", "No"])]
    {
        let rows = format!("fox;a fox;{right}\nfox;an owl;{wrong}\nowl;an owl;{wrong}\n");
        folder.write("other", format!("query;document;{name}\n{rows}"));
        let flag = format!("--relevance-column \"{name}\"");
        assert_says(folder.run("match test model other", 1).1, &[&flag, "--no-relevance"]);
        assert_eq!(folder.json("match test model other --no-relevance")["queries"], 2);
        assert_eq!(folder.json(&format!("match test model other --relevance-column {name}"))["queries"], 1);
    }
    folder.write("other", "query,document,rating\nfox,a fox,1\nowl,the sea,0\n");
    assert_says(folder.run("match train other -o new --epochs 1 --buckets 64", 1).1, &["--relevance-column"]);
    folder.write("other", ",query,document,year\n0,fox,a fox,2020\n1,owl,an owl,2020\n");
    assert!(!folder.run("match test model other", 0).1.contains("warning"));
}

#[test]
fn a_flag_whose_value_is_optional_leaves_the_file_after_it_alone() {
    let folder = with_matcher();
    assert_eq!(folder.json("match test model --blend pairs"), folder.json("match test model pairs"));
    assert_eq!(folder.json("match test model --blend 0.25 pairs")["blend_weight"], 0.25);
    folder.run("match rank --blend model --documents pairs --query fox", 0);

    let folder = with_classifier();
    folder.write("examples", "liked\tgood film\nliked\tgood\ndisliked\tbad film\n".repeat(3));
    let train = |arguments: &str| {
        folder.run(&format!("classify train --vectors vectors -o model --epochs 1 {arguments}"), 0);
        std::fs::read(folder.path("model")).unwrap()
    };
    let balanced = train("examples --class-weights balanced");
    assert!(train("--class-weights examples") == balanced && train("examples") != balanced);
}

#[test]
fn neither_a_header_nor_the_other_side_s_column_is_encoded() {
    let folder = with_matcher();
    folder.write("documents", "docid\ttext\nd1\tpay by card\n");
    assert_says(
        folder.run("match rank model --documents documents --query card", 1).1,
        &["line 1", "header"],
    );
    assert_says(folder.run("match encode model pairs -o a.npy --query-column 1", 2).1, &["--side query"]);
    assert_says(
        folder.run("match encode model pairs -o a.npy --side query --document-column 1", 2).1,
        &["--query-column"],
    );
}

#[test]
fn predict_answers_empty_rows_and_notices_tables() {
    let folder = with_classifier();
    for table in ["text\ngood\n\"\"\nbad\n", "id,text\n1,good\n,\n3,bad\n", "id\ttext\n1\tgood\n\t\n3\tbad\n"]
    {
        folder.write("table.csv", table);
        assert_eq!(folder.run("classify predict model table.csv --text-column text", 0).0.lines().count(), 3);
    }
    for table in ["{\"text\": \"good\"}\n", "id,text\n1,good\n"] {
        folder.write("table", table);
        assert_eq!(folder.run("classify predict model table", 0).0.lines().count(), 1);
    }
}

#[test]
fn empty_test_texts_and_a_holdout_of_strange_labels_are_pointed_out() {
    let folder = with_classifier();
    folder.write("blank.csv", "label,text\nliked,\ndisliked,bad\n");
    assert_says(folder.run("classify test model blank.csv", 0).1, &["1 of the 2 texts are empty"]);
    folder.write("swapped", "good film\tliked\nbad film\tdisliked\n");
    let train = "classify train examples --vectors vectors -o other --holdout swapped";
    assert_says(folder.run(train, 1).1, &["swapped, line 1", "--holdout"]);
}

fn with_document_model() -> Folder {
    let folder = Folder::new();
    folder.write("model", fixture("documents-1.w2v"));
    folder
}

#[test]
fn every_document_gets_a_row_though_it_is_empty_or_reads_like_a_header() {
    let folder = with_document_model();
    for (name, text, rows) in [
        ("a.txt", "It is good\nWell, text, or the film\nthe movie, is, bad\n", 3),
        ("a.txt", "Call, text, or email me\nthe movie is bad\n", 2),
        ("a.txt", "name, text\nfirst, the film\n", 1),
        ("a.csv", "text\nthe film\n\"\"\nthe movie\n", 3),
    ] {
        folder.write(name, text);
        assert_eq!(folder.run(&format!("docs infer model {name}"), 0).0.lines().count(), rows, "{text}");
    }
}

#[test]
fn documents_are_not_renumbered_and_a_header_is_no_document() {
    let folder = with_document_model();
    folder.write("some", "{\"id\": \"q\", \"text\": \"the\"}\n{\"text\": \"the film\"}\n");
    assert_says(folder.run("docs infer model some", 1).1, &["line 2", "some have none"]);
    folder.write("other", "doc_id\treview\n1\tthe film\n");
    assert_says(folder.run("docs infer model other", 1).1, &["doc_id", "review"]);
    for table in ["doc_id,text\nd1,the film\n", "{\"postId\": \"d1\", \"text\": \"the film\"}"] {
        folder.write("named", table);
        assert!(folder.run("docs infer model named", 0).0.starts_with("d1\t"));
    }
    folder.write("named", "doc_id,post_id,text\nd1,p1,the film\n");
    for command in ["docs infer model named", "docs train named --min-count 1"] {
        assert_says(folder.run(command, 1).1, &["--id-column", "post_id", "--no-ids"]);
    }
    assert!(folder.run("docs infer model named --id-column post_id", 0).0.starts_with("p1\t"));
    assert!(folder.run("docs infer model named --no-ids", 0).0.starts_with("1\t"));
}

#[test]
fn lines_with_columns_are_read_whole_only_when_that_is_said() {
    let folder = with_document_model();
    let lines = "a,the film\nb,the movie\nc,it is\nd,is good\n";
    folder.write("lines", lines);
    assert_says(folder.run("docs infer model lines", 1).1, &["--text-column", "a line with \"text\""]);
    folder.write("headed", format!("text\n{lines}"));
    for arguments in ["lines --text-column 2", "lines --token-separator ,", "headed"] {
        assert_eq!(folder.run(&format!("docs infer model {arguments}"), 0).0.lines().count(), 4);
    }
}

#[test]
fn spellings_of_one_label_are_one_label() {
    let folder = with_classifier();
    folder.write("numbers", "1\tgood film\n0.0\tbad film\n1.0\tgood\n0\tbad\n".repeat(9));
    folder.run("classify train numbers --vectors vectors -o model", 0);
    folder.write("test", "1.0\tgood\n0\tbad\n");
    let scores = folder.json("classify test model test");
    assert_eq!(scores["confusion_cells"], serde_json::json!([["0.0", "0.0", 1], ["1", "1", 1]]));

    let labels = ["café", "cafe\u{301}", "2", "2.0", "2.10", "2.1"];
    folder.write("documents", (0..6).map(|id| format!("{id}\t{}\ta b\n", labels[id])).collect::<String>());
    folder.run("docs train documents --train-labels --dim 2", 0);
    let model = w2v::DocumentModel::open(folder.path("documents.w2v")).unwrap();
    assert_eq!(Vec::from_iter(model.labels().unwrap().words()), ["café", "2", "2.10", "2.1"]);
    assert_eq!(w2v::Document::new("a", "b").with_label(labels[1]).labels(), [labels[0]]);
}

#[test]
fn a_lone_carriage_return_does_not_shift_the_answers() {
    let folder = with_classifier();
    folder.write("texts", "good\nbad\rfilm\ngood\n");
    let answers = folder.run("classify predict model texts", 0).0;
    folder.write("texts", "good\nbad film\ngood\n");
    assert_eq!(answers, folder.run("classify predict model texts", 0).0);
}
