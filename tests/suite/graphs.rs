//! `w2v graph`, on four cliques of six nodes in a ring.

use w2v::graph::GraphTrainer;
use w2v::{Embeddings, Trainer};

use crate::folder::{Folder, assert_says};

pub const TRAIN: &str = "graph train edges --dim 16 --length 30 -o nodes.w2v";

fn edges() -> Vec<(u32, u32)> {
    let pairs = (0..24).flat_map(|a| (0..a).map(move |b| (a, b)));
    pairs.filter(|(a, b)| a / 6 == b / 6).chain([(5, 6), (11, 12), (17, 18), (23, 0)]).collect()
}

fn lines(line: impl Fn(u32, u32) -> String) -> String {
    edges().into_iter().map(|(a, b)| line(a, b) + "\n").collect()
}

/// A folder with the file `edges`.
pub fn cliques() -> Folder {
    let folder = Folder::new();
    folder.write("edges", lines(|a, b| format!("{a} {b}")));
    folder
}

#[track_caller]
pub fn assert_knows_the_cliques(folder: &Folder) {
    let model = Embeddings::open(folder.path("nodes.w2v")).unwrap();
    for node in [2, 8, 14, 20] {
        let hits = model.similar(&node.to_string(), 3).unwrap();
        assert!(hits.iter().all(|hit| hit.word.parse::<u32>().unwrap() / 6 == node / 6), "{node}: {hits:?}");
    }
}

/// The model and the warnings of a repeatable run on `text`.
fn train(folder: &Folder, text: &str, flags: &str) -> (Embeddings, String) {
    folder.write("edges", text);
    let warnings = folder.run(&format!("{TRAIN} --deterministic -q{flags}"), 0).1;
    (folder.open(std::fs::read(folder.path("nodes.w2v")).unwrap()).unwrap(), warnings)
}

#[test]
fn the_nodes_of_a_clique_are_neighbours() {
    let folder = cliques();
    for flags in ["", " --p 0.5 --q 2", " --arch cbow --epochs 3"] {
        folder.run(&format!("{TRAIN}{flags}"), 0);
        assert_knows_the_cliques(&folder);
    }
}

#[test]
fn walks_that_repeat_one_node_do_not_make_training_diverge() {
    let folder = Folder::new();
    folder.write("edges", (0..300).map(|node| format!("{node} {}\n", node / 20 * 20)).collect::<String>());
    let report = folder.json("graph train edges --directed --dim 16 --threads 1 -o nodes.w2v");
    assert!(report["epochs"][1]["loss"].as_f64().unwrap() < 0.1);
}

#[test]
fn every_form_of_a_graph_gives_the_same_model() {
    let (folder, plain) = (Folder::new(), lines(|a, b| format!("{a} {b}")));
    let expected = train(&folder, &plain, "").0.vectors().to_vec();
    let neighbours =
        |node| edges().into_iter().filter(move |edge| edge.0 == node).map(|edge| format!(" {}", edge.1));
    for (text, flags) in [
        (format!("# FromNodeId\tToNodeId\n{}", lines(|a, b| format!("{a}\t{b}\r"))), ""),
        (format!("Source,Target\n{}", lines(|a, b| format!("\"{a}\", {b}"))), ""),
        (format!("citing cited\n\n{}", lines(|a, b| format!(" {a}  {b} # note"))), ""),
        (format!("%%MatrixMarket matrix coordinate pattern general\n24 24 64\n{plain}"), ""),
        (lines(|a, b| format!("{b} {a} {{}}")) + &plain, " --threads 3"),
        (lines(|a, b| format!("{{\"source\": {a}, \"target\": {b}}}")), ""),
        (format!("n;b;a\n{}", lines(|a, b| format!("x;{b};{a}"))), " --source-column a --target-column b"),
        (
            (0..24).map(|node| format!("{node}{}\n", String::from_iter(neighbours(node)))).collect(),
            " --adjacency",
        ),
    ] {
        let (model, warnings) = train(&folder, &text, flags);
        assert!(model.vectors() == expected && warnings.is_empty(), "{warnings}{text}");
    }
}

#[test]
fn the_columns_of_exported_tables_are_found() {
    let folder = Folder::new();
    let train = |text: &str| {
        let trainer = GraphTrainer::new(Trainer::new().dim(2).window(1).deterministic(true).threads(1));
        trainer.weighted(true).length(9).train(folder.write("edges", text)).unwrap()
    };
    let expected = train("a,b c,9\na,d,1\n");
    for (text, warning) in [
        ("a;b c;9\n;;\na;d;1\n", ""),
        ("\"from\"\t\"to\"\t\"n\"\n\"a\"\t\"b c\"\t9\n\"a\"\t\"d\"\t1\n", ""),
        ("from,to,n\na,b c,9\nfrom,to,n\na,d,1\n", ""),
        (",source,target,n\n0,a,b c,9\n1,a,d,1\n", ""),
        (",u,v,n\n0,a,b c,9\n1,a,d,1\n", ""),
        ("id,source,target,n\n1,a,b c,9\n2,a,d,1\n", "\"source\", \"target\", \"n\" are read"),
        ("start,end,src,dst,weight\n1,2,a,b c,9\n3,4,a,d,1\n", "\"src\", \"dst\", \"weight\" are read"),
        (
            "\u{feff}\n{ \"source\":\"a\",\"target\":\"b c\",\"weight\":9}\n{\"source\":\"a\",\"target\":\"d\",\"weight\":1}",
            "",
        ),
    ] {
        let model = train(text);
        let warnings = model.report().warnings.concat();
        assert!(model.words().eq(expected.words()) && model.vectors() == expected.vectors(), "{text}");
        assert!(warnings.contains(warning) && warnings.is_empty() == warning.is_empty(), "{text}{warnings}");
    }
}

#[test]
fn a_callback_stops_a_run_and_its_checkpoint_keeps_the_rate() {
    let (folder, trainer) = (Folder::new(), Trainer::new().dim(2).deterministic(true).threads(1));
    let run = |trainer| GraphTrainer::new(trainer).walks(1).length(9).train_edges(edges()).unwrap();
    let stopping = trainer.clone().lr(0.01).checkpoint(folder.path("state"));
    assert_eq!(run(stopping.on_epoch(|_| std::ops::ControlFlow::Break(()))).report().epochs.len(), 1);
    assert_eq!(run(trainer.clone().resume(folder.path("state"))).vectors(), run(trainer.lr(0.01)).vectors());
}

#[test]
fn weights_steer_the_walks_and_unread_ones_get_a_warning() {
    let (folder, star) = (Folder::new(), "from,to,weight\nhub,New York,9\nhub,Oslo,1\nhub,nowhere,0\n");
    let visits = |model: &Embeddings, node| model.counts().unwrap()[model.index(node).unwrap()];
    let (model, warnings) = train(&folder, star, " --weighted");
    assert!(visits(&model, "New York") > 4 * visits(&model, "Oslo") && visits(&model, "nowhere") == 10);
    assert_says(warnings, &["1 of 4 nodes have no edge"]);
    let (model, warnings) = train(&folder, star, "");
    assert!(visits(&model, "New York") < 2 * visits(&model, "Oslo"));
    assert_says(warnings, &["--weighted"]);
}

#[test]
fn every_node_gets_a_vector_though_no_walk_leads_to_it_or_from_it() {
    let (model, _) =
        train(&Folder::new(), "lonely\nfirst second\nsecond last\n", " --adjacency --directed --walks 1");
    assert!(model.words().eq(["last", "second", "first", "lonely"]));
    assert_eq!(model.counts().unwrap(), [3, 2, 1, 1]);
}

#[test]
fn a_file_that_could_be_misread_is_refused_or_gets_a_warning() {
    let (folder, named) = (Folder::new(), lines(|a, b| format!("n{a},n{b}")));
    for (text, flags, code, parts) in [
        ("1 2\n2 3 4 5\n", "", 1, &["line 2", "--adjacency"][..]),
        ("1 2\n3\n", "", 1, &["line 2", "--adjacency"]),
        ("a,b\n,b\n", "", 1, &["line 2", "empty"]),
        ("1 2 1\n2 3\n", " --weighted", 1, &["line 2", "no number"]),
        ("1 2 1\n2 3 -1\n", " --weighted", 1, &["line 2", "-1"]),
        ("1 2 1\n2 3 nan\n", " --weighted", 1, &["line 2", "NaN"]),
        ("1;2;0,5\n", " --weighted", 1, &["line 1", "0,5"]),
        ("{\"source\": 1, \"target\": [2, 3]}\n", "", 1, &["line 1", "list"]),
        ("[{\"source\": 1, \"target\": 2}]\n", "", 1, &["JSON Lines"]),
        ("1 2\t5\n", "", 0, &["\"1 2\"", "one node"]),
        ("1: 2 3\n", " --adjacency", 0, &["\"1:\"", "one node"]),
        ("# nothing\n", "", 1, &["no edges"]),
        ("1 2\n", " --q 0", 2, &["--q"]),
        ("1 2\n", " --adjacency --weighted", 2, &["--adjacency"]),
        (&format!("person,friend\n{named}"), "", 0, &["\"person\"", "header"]),
        (&format!("{named}#rust,n1\n"), "", 0, &["comments"]),
    ] {
        folder.write("edges", text);
        assert_says(folder.run(&format!("{TRAIN}{flags}"), code).1, parts);
    }
}
