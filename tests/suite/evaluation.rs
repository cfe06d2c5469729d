//! `w2v eval`, and the files that it reads.

use serde_json::json;

use crate::folder::{Folder, assert_says, fixture};

const MODEL: &str = "man 4 0 0\nWoman 0 4 0\nking 4 0 3\nqueen 0 4 3\nwoman -1 4 3\nboy 3 0 -1\n";
const ANALOGIES: &str = ": royal\nMAN king woman queen\nman king woman boy\n: rare\nman king dog wolf\n";
const PAIRS: &str = "man\tboy\t9.5\nMan\tking\t3.25\nking\tqueen\t7.5\nman\twoman\t1.5\nman\tdog\t2.5\n";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("model", MODEL);
    folder.write("analogies", ANALOGIES);
    folder.write("pairs", PAIRS);
    folder
}

#[test]
fn case_is_ignored_and_a_question_s_own_word_in_another_case_is_no_answer() {
    let folder = folder();
    assert_says(folder.run("analogy model man king Woman -k 1", 0).0, &["woman"]);
    let score = &folder.json("eval model --analogies analogies")["analogies"][0];
    assert_eq!(
        json!([score["file"], score["accuracy"], score["answered"], score["skipped"]]),
        json!(["analogies", 0.5, 2, 1])
    );
}

#[test]
fn top_words_limits_analogies_alone() {
    let scores = folder().json("eval model --analogies analogies --pairs pairs --top-words 4");
    assert_eq!(
        json!([scores["analogies"][0]["accuracy"], scores["analogies"][0]["answered"]]),
        json!([1.0, 1])
    );
    // Two of four ranks are swapped: 1 - 6 × 2 / (4 × 15).
    assert_eq!(json!([scores["pairs"][0]["spearman"], scores["pairs"][0]["answered"]]), json!([0.8, 4]));
}

#[test]
fn models_stand_side_by_side_with_their_coverage() {
    let folder = folder();
    folder.write("other", "man 1 0\nking 1 1\ndog 0 1\nwolf -1 2\n");
    let expected = "analogies\troyal\t2\t0.5000\t1.0000\t-\t0.0000\n\
                    analogies\trare\t1\t-\t0.0000\t1.0000\t1.0000\n\
                    analogies\ttotal\t3\t0.5000\t0.6667\t1.0000\t0.3333\n";
    assert_eq!(folder.run("eval model other --analogies analogies", 0).0, expected);
}

#[test]
fn subwords_answer_for_unseen_pairs_and_other_models_say_that_they_cannot() {
    let folder = folder();
    folder.write("subwords", fixture("fasttext.bin"));
    folder.write("pairs", "cats mats 1\nкошки cats 2\n");
    assert_eq!(folder.json("eval subwords --pairs pairs")["pairs"][0]["answered"], 2);
    assert_says(folder.run("eval model --pairs pairs", 0).1, &["too few"]);
}

#[test]
fn sets_are_read_in_the_forms_that_they_come_in() {
    let folder = folder();
    let each_line = |change: &dyn Fn(usize, &str) -> String| {
        PAIRS.lines().enumerate().map(|(n, line)| change(n, line) + "\n").collect::<String>()
    };
    let pairs = [
        PAIRS.replace('\t', " "),
        PAIRS.replace('\n', "\r"),
        format!("\u{feff}# a comment\r\n\r\n{}", PAIRS.replace('\n', "\r\n")),
        format!("Word 1,Word 2,Human (mean)\n{},,\n", PAIRS.replace('\t', ",")),
        PAIRS.replace('\t', ";").replace('.', ","),
        each_line(&|_, line| format!("\"{}\"", line.replace('\t', "\",\""))),
        each_line(&|n, line| format!("{n}\t{line}")),
        each_line(&|n, line| {
            line.rsplit_once('\t').map(|(words, score)| format!("{words}\tN\t{score}\t{n}")).unwrap()
        }),
        "a\tb\tid\tScore\n".to_owned()
            + &each_line(&|n, line| {
                line.rsplit_once('\t').map(|(words, score)| format!("{words}\t{n}\t{score}")).unwrap()
            }),
    ];
    let analogies = [
        ANALOGIES.replace(' ', "\t"),
        ANALOGIES.replace(' ', ",").replace('\n', ",\r\n"),
        format!("# a comment\n\n{}", ANALOGIES.replace(": ", ":").trim_end()),
    ];
    for (name, forms) in [("pairs", &pairs[..]), ("analogies", &analogies)] {
        let command = format!("eval model --{name} {name}");
        let clean = folder.json(&command);
        for form in forms {
            folder.write(name, form);
            assert_eq!(folder.json(&command), clean, "{form}");
        }
    }
}

#[test]
fn a_line_that_makes_no_sense_is_an_error_with_its_number() {
    let folder = folder();
    for (flag, text, parts) in [
        ("analogies", &b": a\nman king woman queen\n\nman king woman\n"[..], &["set, line 4", "has 3"][..]),
        ("analogies", b": a\n", &["no analogy"]),
        ("pairs", b"man king 1\nman boy high\n", &["set, line 2", "high"]),
        ("pairs", b"man,king,1\nman,boy,7,5\n", &["set, line 2", "4 fields"]),
        ("pairs", b"man king 1\nman caf\xe9 2\n", &["set, line 2", "--encoding"]),
        ("pairs", b"a b 1 7.5\na c 2 3.5\nb c 3 9.5\n", &["column 3", "`score`"]),
        ("pairs", b"", &["no pair"]),
    ] {
        folder.write("set", text);
        assert_says(folder.run(&format!("eval model --{flag} set"), 1).1, parts);
    }
    folder.run("eval model", 2);
}

#[test]
fn a_test_set_s_decomposed_accents_find_the_model_s_words() {
    let folder = Folder::new();
    folder.write("model", "café 1 0\ntea 1 1\n");
    folder.write("pairs", "cafe\u{301} tea 7\n");
    assert_eq!(folder.json("eval model --pairs pairs")["pairs"][0]["answered"], 1);
}
