//! `similar`, `analogy` and `vector`, and the searches behind them.

use std::process::Stdio;

use serde_json::json;
use w2v::{Embeddings, ErrorKind, Method, Metric, Query, SearchOptions};

use crate::folder::{Folder, assert_says, fixture};

const ROYALS: &str =
    "man 4 0 0\nwoman 0 4 0\nking 4 0 3\nqueen 0 4 3\nemperor 16 0 12\nboy 3 0 -1\n<pad> 0 0 0\n";

fn royals() -> Folder {
    let folder = Folder::new();
    folder.write("model", ROYALS);
    folder
}

/// The first column.
fn found(folder: &Folder, arguments: &str) -> String {
    folder
        .run(arguments, 0)
        .0
        .lines()
        .map(|line| line.split('\t').next().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_metric_has_its_own_order_and_leaves_the_query_out() {
    let folder = royals();
    for (metric, lines) in [
        ("cosine", "king\t0.800000\nemperor\t0.800000\n"),
        ("dot", "emperor\t64.000000\nking\t16.000000\n"),
        ("euclidean", "king\t3.000000\n<pad>\t4.000000\n"),
        ("manhattan", "king\t3.000000\n<pad>\t4.000000\n"),
    ] {
        assert_eq!(
            folder.run(&format!("similar model man -k 2 --exclude boy --metric {metric}"), 0).0,
            lines
        );
    }
    assert_eq!(
        folder.json("similar model man -k 1 --metric manhattan"),
        json!([{"word": "boy", "score": 2.0}])
    );
}

#[test]
fn words_add_and_subtract() {
    let folder = royals();
    for query in ["analogy model man king woman", "similar model king woman --minus man"] {
        for flags in ["--method add", "--method 3cosmul", "--metric euclidean"] {
            assert_eq!(found(&folder, &format!("{query} -k 1 {flags}")), "queen");
        }
    }
    assert_eq!(found(&folder, "similar model --vector [0,4,3] -k 2"), "queen woman");
    assert_eq!(found(&folder, "similar model --text woman! -k 1"), "queen");
}

#[test]
fn the_scope_can_be_narrowed() {
    let folder = royals();
    folder.write("list", "queen\r\nnobody\r\n\"emperor\"\r\nking\r\n");
    assert_eq!(found(&folder, "similar model boy --top-words 2"), "man woman");
    assert_eq!(found(&folder, "similar model man --candidates list"), "king emperor queen");
    assert_eq!(found(&folder, "similar model man --candidates list --top-words 4 --exclude king"), "queen");
    assert_eq!(found(&folder, "similar model man --exclude-from list"), "boy woman <pad>");
    assert_says(folder.run("similar model man --candidates list", 0).1, &["skipped 1 of 4", "nobody"]);
}

#[test]
fn a_list_of_queries_skips_and_counts_unknown_words() {
    let folder = royals();
    let list = "\u{feff}king\r\n\r\nnobody\r\n king - man + woman \r\nking -man woman";
    folder.write("list", list);
    let (out, err) = folder.run("similar model --queries list -k 1", 0);
    let pairs: Vec<_> = out.lines().map(|line| line.rsplit_once('\t').unwrap().0).collect();
    assert_eq!(pairs, ["king\temperor", "king - man + woman\tqueen", "king -man woman\tqueen"]);
    assert_says(err, &["skipped 1 of 4", "nobody"]);
    assert_eq!(
        folder.json("similar model --queries list -k 1")[0],
        json!({"query": "king", "word": "emperor", "score": 1.0})
    );
    folder.command("similar model -k 1").write_stdin(list).assert().success().stdout(out);
}

#[test]
fn an_unknown_word_gets_the_nearest_spellings() {
    let folder = royals();
    for (command, suggestion) in [("similar model quene", "\"queen\""), ("vector model man KING", "\"king\"")]
    {
        let (out, err) = folder.run(command, 1);
        assert_says(err, &["did you mean", suggestion]);
        assert_eq!(out, "");
    }
}

#[test]
fn a_trained_model_normalises_the_query_and_still_leaves_it_out() {
    let folder = Folder::new();
    folder.write("model", fixture("version-1.w2v"));
    assert_eq!(found(&folder, "similar model CAFE\u{301}"), "東京 the");
    assert_eq!(found(&folder, "similar model unheard-of").split(' ').count(), 3);
}

#[test]
fn vectors_are_printed_for_words_and_texts() {
    let folder = royals();
    assert_eq!(folder.run("vector model king boy", 0).0, "king\t4\t0\t3\nboy\t3\t0\t-1\n");
    assert_eq!(folder.json("vector model --text man,nobody,queen")[0]["vector"], json!([2.0, 2.0, 1.5]));
    assert_says(folder.run("vector model --text nobody", 1).1, &["no word of"]);
    let piped = folder.command("vector - boy").write_stdin(ROYALS).assert();
    piped.success().stdout("boy\t3\t0\t-1\n");
}

#[test]
fn a_query_with_no_direction_finds_nothing_and_says_so() {
    for query in ["<pad>", "king --minus emperor"] {
        let (out, err) = royals().run(&format!("similar model {query}"), 0);
        assert_eq!(out, "");
        assert_says(err, &["all zeros"]);
    }
}

#[test]
fn a_wrong_call_exits_with_2() {
    let folder = royals();
    for flags in [
        "",
        " man -k 0",
        " man --metric l3",
        " man --method mul --metric dot",
        " --vector 1,2",
        " man --threads 0",
    ] {
        folder.run(&format!("similar model{flags}"), 2);
    }
    folder.run("similar - --queries -", 2);
}

#[test]
fn a_missing_gpu_or_instruction_set_is_an_error() {
    let folder = royals();
    assert_eq!(folder.run("similar model man --device cuda:99", 1).0, "");
    folder.command("info model").env("W2V_SIMD", "mmx").assert().code(1);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = royals();
    for arguments in
        ["similar model man", "info model --json", "export model -o - --format glove", "completions bash"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_w2v"));
        let output = command
            .current_dir(folder.path(""))
            .args(arguments.split(' '))
            .stdin(Stdio::null())
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{arguments}");
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_says(Folder::new().run(&format!("completions {shell}"), 0).0, &["similar", "top-words"]);
    }
}

#[test]
fn a_batch_gives_what_its_queries_give_alone() {
    let values = (0..600 * 5).map(|i| ((i * i) as f32).sin()).collect();
    let model = Embeddings::new((0..600).map(|id| id.to_string()), values, 5).unwrap();
    let query = |id: usize| {
        (0..id % 3)
            .fold(Query::new().plus(id.to_string()), |query, more| query.minus((id + more + 1).to_string()))
    };
    let queries: Vec<_> = (0..40).map(query).collect();
    // A batch meets so many exclusions with a copy of the rest, and a single query does not.
    let many = SearchOptions::new().exclude((0..300).map(|id| (2 * id).to_string()));
    for options in
        [many, SearchOptions::new().method(Method::Mul), SearchOptions::new().metric(Metric::Manhattan)]
    {
        let alone: Vec<_> = queries.iter().map(|query| model.search(query, &options).unwrap()).collect();
        assert!(alone.iter().all(|hits| hits.len() == 10));
        assert_eq!(model.search_batch(&queries, &options).unwrap(), alone);
    }
    assert_eq!(model.similar("7", usize::MAX).unwrap().len(), 599);
    assert_eq!(model.similar_ids(600, 1).unwrap_err().kind(), ErrorKind::UnknownWord);
}

#[test]
fn a_threshold_leaves_out_what_scores_worse() {
    let folder = royals();
    assert_eq!(found(&folder, "similar model man --threshold 0.8"), "boy king emperor");
    assert_eq!(found(&folder, "similar model man --threshold 0.8 -k 2 --exact"), "boy king");
    assert_eq!(found(&folder, "similar model man --threshold 3 --metric euclidean"), "boy king");
    assert_eq!(found(&folder, "analogy model man king woman --threshold 0.9"), "queen");
    assert_eq!(found(&folder, "similar model boy --threshold -0.1").split(' ').count(), 5);
    assert_says(
        folder.run("similar model man --threshold 0.99", 0).1,
        &["nothing is within --threshold 0.99"],
    );
    assert_says(folder.run("similar model man --threshold nan", 2).1, &["--threshold is not a number"]);

    let pairs = "king\temperor\t1.000000\nemperor\tking\t1.000000\n";
    assert_eq!(folder.run("similar model --all --threshold 0.99", 0).0, pairs);
    assert_says(
        folder.run("similar model --all --threshold 0.99 -k 1", 0).1,
        &["2 of the queries", "raise -k"],
    );
}

#[test]
fn all_documents_get_what_each_gets_alone() {
    let folder = Folder::new();
    folder.write("docs.tsv", "a\tred red green\nb\tgreen blue blue\nc\tred blue green\nd\tpurple\n");
    folder.run("docs train docs.tsv -o docs.w2v --min-count 2 --sample 0 --dim 8 --epochs 2 --threads 1", 0);
    let alone = |id, flags| {
        let lines = folder.run(&format!("docs similar docs.w2v --id {id} {flags}"), 0).0;
        String::from_iter(lines.lines().map(|line| format!("{id}\t{line}\n")))
    };
    for flags in ["-k 2", "--threshold 0"] {
        let (all, notes) = folder.run(&format!("docs similar docs.w2v --all {flags}"), 0);
        assert!(all.lines().count() >= 3);
        assert_eq!(all, ["a", "b", "c"].map(|id| alone(id, flags)).concat());
        assert_says(notes, &["answered 3 of 4 documents"]);
    }
    assert_eq!(folder.json("docs similar docs.w2v --all -k 1")[2]["query"], "c");
}

#[test]
fn a_batch_goes_on_past_an_unknown_word_if_it_is_asked_to() {
    let model = Folder::new().open(ROYALS).unwrap();
    let queries =
        [Query::new().plus("kinng"), Query::new().plus("king"), Query::new().plus("man").minus("boy")];
    let error = model.search_batch(&queries, &SearchOptions::new()).unwrap_err();
    for method in [Method::Add, Method::Mul] {
        let options = SearchOptions::new().skip_unknown(true).method(method);
        let alone = |number: usize| model.search(&queries[number], &options).unwrap();
        assert_eq!(model.search_batch(&queries, &options).unwrap(), [vec![], alone(1), alone(2)]);
        let table = model.scores_batch(&queries, &options).unwrap();
        assert!(table[..7].iter().all(|score| score.is_nan()));
        assert_eq!(
            table[7..],
            [1, 2].map(|number| model.scores(&queries[number], &options).unwrap()).concat()
        );
    }
    // The message is composed only now.
    drop(model);
    assert_says(error, &["did you mean \"king\"?"]);
}
