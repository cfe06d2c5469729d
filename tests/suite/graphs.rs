//! `w2v graph`, on four cliques of six nodes in a ring.

use w2v::graph::{GraphTrainer, LinkOptions};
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
    let report = folder.json("graph train edges --directed --walks 10 --dim 16 --threads 1 -o nodes.w2v");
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
    for text in [
        "a;b c;9\n;;\na;d;1\n",
        "\"from\"\t\"to\"\t\"n\"\n\"a\"\t\"b c\"\t9\n\"a\"\t\"d\"\t1\n",
        "from,to,n\na,b c,9\nfrom,to,n\na,d,1\n",
        ",source,target,n\n0,a,b c,9\n1,a,d,1\n",
        ",u,v,n\n0,a,b c,9\n1,a,d,1\n",
        "id,source,target,n\n1,a,b c,9\n2,a,d,1\n",
        "source,target,year,n\na,b c,2001,9\na,d,2002,1\n",
        "start,end,src,dst,weight\n1,2,a,b c,9\n3,4,a,d,1\n",
        "\u{feff}\n{ \"source\":\"a\",\"target\":\"b c\",\"weight\":9}\n{\"source\":\"a\",\"target\":\"d\",\"weight\":1}",
    ] {
        let model = train(text);
        assert!(model.words().eq(expected.words()) && model.vectors() == expected.vectors(), "{text}");
        assert!(model.report().warnings.is_empty(), "{text}");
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
fn weights_steer_the_walks() {
    let (folder, star) = (Folder::new(), "from,to,weight\nhub,New York,9\nhub,Oslo,1\nhub,nowhere,0\n");
    let visits = |model: &Embeddings, node| model.counts().unwrap()[model.index(node).unwrap()];
    let (model, warnings) = train(&folder, star, "");
    assert!(visits(&model, "New York") > 4 * visits(&model, "Oslo") && visits(&model, "nowhere") == 10);
    assert_says(warnings, &["1 of 4 nodes have no edge"]);
    let (model, _) = train(&folder, star, " --unweighted");
    assert!(visits(&model, "New York") < 2 * visits(&model, "Oslo"));
}

#[test]
fn weights_are_read_or_refused_and_never_passed_over() {
    let folder = Folder::new();
    let vectors =
        |text: &str, flags: &str| train(&folder, text, &format!(" --window 1{flags}")).0.vectors().to_vec();
    let weighted = vectors("1 2 9\n1 3 1\n", " --weighted");
    let unweighted = vectors("1 2\n1 3\n", "");
    assert_ne!(weighted, unweighted);
    let json =
        |key| format!("{{\"source\":1,\"target\":2,\"{key}\":9}}\n{{\"source\":1,\"target\":3,\"{key}\":1}}");
    for text in [
        "source,target,Weight\n1,2,9\n1,3,1\n",
        "weight\tfrom\tto\tcost\n9\t1\t2\t4\n1\t1\t3\t4\n",
        "1 2 {'weight': 9}\n1 3 {}\n",
        "1,2,{'weight': 9, 'kind': 'road'}\n1,3,{'kind': 'road', 'weight': 1}\n",
        "1 2 {'weight': np.float64(9.0)}\n1 3 {'weight': np.int64(1)}\n",
        "source;target;weight\n1;2;4,5\n1;3;0,5\n",
        "# source target weight\n1 2 9\n1 3 1\n",
        "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 9\n1 3 1\n",
        &json("weight"),
    ] {
        assert!(vectors(text, "") == weighted && vectors(text, " --unweighted") == unweighted, "{text}");
    }
    for (text, remedy) in [
        ("1 2 9\n1 3 1\n", "--weighted"),
        ("1 2 9 1999\n1 3 1 2001\n", "--weighted --source-column 1 --target-column 2 --weight-column 3"),
        ("from to seats\n1 2 9\n1 3 1\n", "--weight-column \"seats\""),
        ("u v seats km\n1 2 9 5\n1 3 1 7\n", "--weight-column \"seats\""),
        (&json("seats"), "--weight-column \"seats\""),
    ] {
        folder.write("edges", text);
        assert_says(folder.run(TRAIN, 1).1, &[remedy, "--unweighted"]);
        assert!(vectors(text, &format!(" {}", remedy.replace('"', ""))) == weighted, "{text}");
        assert!(vectors(text, " --unweighted") == unweighted, "{text}");
    }
    assert!(vectors("edge_id,source,target,kind,timestamp\n7,1,2,x,50\n8,1,3,y,60\n", "") == unweighted);
}

#[test]
fn a_refresh_keeps_the_direction_and_does_not_drop_the_weights() {
    let folder = Folder::new();
    folder.write("plain", "1 2\n2 3\n");
    folder.write("weighted", "from,to,weight\n1,2,5\n2,3,1\n");
    let run = |arguments: &str, code| {
        folder.run(&format!("graph train {arguments} --dim 2 --walks 1 --length 3"), code).1
    };
    run("weighted --directed -o old", 0);
    assert_says(run("plain --init old -o new", 1), &["has no weights", "--unweighted"]);
    for (flag, directed) in [("--unweighted", true), ("--unweighted --undirected", false)] {
        run(&format!("plain --init old -o {directed} {flag}"), 0);
        assert_eq!(folder.json(&format!("info {directed}"))["training"]["directed"], directed);
    }
    assert_says(run("weighted --init true -o new", 1), &["has weights", "--weighted or --unweighted"]);
}

#[test]
fn a_directed_graph_from_users_to_items_is_learned() {
    // Each of 30 users has three of the six items of one of three kinds.
    let items = |user: u32| [0, 1, 3].map(|step| (user, 30 + user % 3 + 3 * ((user / 3 + step) % 6)));
    let trainer = GraphTrainer::new(Trainer::new().dim(16).deterministic(true)).directed(true);
    for trainer in [trainer.clone(), trainer.walks(10)] {
        let model = trainer.train_edges((0..30).flat_map(items)).unwrap();
        for node in 0..48 {
            let nearest: u32 = model.similar(&node.to_string(), 1).unwrap()[0].word.parse().unwrap();
            assert_eq!(nearest % 3, node % 3, "{node}");
        }
    }
}

#[test]
fn every_node_gets_a_vector_though_no_walk_leads_to_it_or_from_it() {
    let (model, _) =
        train(&Folder::new(), "lonely\nfirst second\nsecond last\n", " --adjacency --directed --walks 1");
    assert!(model.words().eq(["last", "second", "first", "lonely"]));
    assert_eq!(model.counts().unwrap(), [3, 2, 1, 1]);
}

#[test]
fn a_file_that_could_be_misread_is_refused() {
    let folder = Folder::new();
    for (text, flags, code, parts) in [
        ("1 2\n2 3 4 5\n", "", 1, &["line 2", "--adjacency"][..]),
        ("1 2\n3\n", "", 1, &["line 2", "--adjacency"]),
        ("a,b\n,b\n", "", 1, &["line 2", "empty"]),
        ("1 2 1\n2 3\n", " --weighted", 1, &["line 2", "no number"]),
        ("1 2 1\n2 3 -1\n", " --weighted", 1, &["line 2", "-1"]),
        ("1 2 1\n2 3 nan\n", " --weighted", 1, &["line 2", "NaN"]),
        ("{\"source\": 1, \"target\": [2, 3]}\n", "", 1, &["line 1", "list"]),
        ("[{\"source\": 1, \"target\": 2}]\n", "", 1, &["JSON Lines"]),
        ("1 2\t5\n", "", 1, &["\"1 2\"", "one node"]),
        ("1: 2 3\n", " --adjacency", 1, &["\"1:\"", "one node"]),
        ("# nothing\n", "", 1, &["no edges"]),
        ("1 2\n", " --q 0", 2, &["--q"]),
        ("1 2\n", " --adjacency --weighted", 2, &["--adjacency"]),
        ("1 2\n", " --weighted --unweighted", 2, &["give one"]),
        ("a b c d\nb c\n", "", 1, &["line 1", "--adjacency", "--weighted"]),
    ] {
        folder.write("edges", text);
        assert_says(folder.run(&format!("{TRAIN}{flags}"), code).1, parts);
    }
}

#[test]
fn the_flags_that_a_doubtful_row_s_refusal_names_settle_it() {
    let folder = Folder::new();
    let by_number = "--source-column 1 --target-column 2";
    for separator in [",", " "] {
        let edges = lines(|a, b| format!("n{a},n{b}"));
        for (text, remedy, nodes) in [
            (format!("person,friend\n{edges}"), "--header yes", 24),
            (format!("person,friend\n{edges}"), "--header no", 26),
            (format!("{edges}#rust,n1\n"), by_number, 25),
        ] {
            let text = text.replace(',', separator);
            folder.write("edges", &text);
            assert_says(folder.run(TRAIN, 1).1, &[remedy]);
            assert_eq!(
                train(&folder, &text, &format!(" --walks 1 {}", remedy.replace('"', ""))).0.len(),
                nodes
            );
        }
    }
}

/// The sorted nodes of a graph's file, or its refusal.
fn nodes_of(text: &str, flags: &[&str]) -> Result<String, String> {
    let folder = Folder::new();
    folder.write("edges", text);
    let train = "graph train edges --dim 2 --walks 1 --length 3 --epochs 1 --threads 1 -o nodes.w2v";
    let run = folder.command(train).args(flags).output().unwrap();
    if !run.status.success() {
        return Err(String::from_utf8(run.stderr).unwrap());
    }
    let model = Embeddings::open(folder.path("nodes.w2v")).unwrap();
    let mut nodes = Vec::from_iter(model.words());
    nodes.sort_unstable();
    Ok(nodes.join("|"))
}

#[test]
fn the_graphs_that_people_have_give_their_nodes() {
    let both_sides = "source:1|source:2|target:1|target:2";
    for (text, flags, nodes) in [
        ("source,target\n1,2.0\n2,3.000e+00\n007,1.0\n", "", "007|1|2|3"),
        ("source,target\na,2.0\n2,a\n", "", "2|2.0|a"),
        ("% bip unweighted\n% 3 2 2\n1 2 \n2 1 \n1 1 \n", "", both_sides),
        ("1 2\n2 1\n", "--two-sided", both_sides),
        ("user_id,item_id\n1,2\n2,1\n", "", "item:1|item:2|user:1|user:2"),
        ("user_id,item_id\n1,2\n2,1\n", "--one-sided", "1|2"),
        ("user_id,item_id\nu1,i2\nu2,i2\n", "", "i2|u1|u2"),
        ("user_id,friend_id\n1,2\n2,3\n", "", "1|2|3"),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n3 2\n", "", "1|2|3|4"),
        ("%MatrixMarket matrix coordinate pattern symmetric\n% note\n3 3 2\n2 1\n3 2\n", "", "1|2|3"),
        ("%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 .5\n2 1 2\n2 2 1\n", "", both_sides),
        ("1::2\n2::3\n", "", "1|2|3"),
        ("a::b,c::d\nc::d,e::f\n", "", "a::b|c::d|e::f"),
        ("p q n score\nP0 P1 45 400\nP1 P2 0 450\n", "--weight-column score", "P0|P1|P2"),
        ("source,target\n#rust,ann\n# a note\n#go,ann\n", "", "#go|#rust|ann"),
        ("1 2\n2 3\n#\n3 4\n4 1\n", "", "1|2|3|4"),
        ("3 2\n1 2\n2 7\n", "", "1|2|3|7"),
        ("#from to\n1 2\n#a longer note\n2 3\n", "", "1|2|3"),
        ("#run.py\n# GMT today\n#\na b c\nb\n", "--adjacency", "a|b|c"),
        ("1\t2,3\n2\t4\n", "--adjacency", "1|2|3|4"),
        ("0 1 2\n1 0 2\n2 0 1\n", "--adjacency", "0|1|2"),
        ("(0, 0)\t(0, 1)\t{}\n(0, 1)\t(1, 1)\t{}\n", "", "(0, 0)|(0, 1)|(1, 1)"),
    ] {
        assert_eq!(nodes_of(text, &Vec::from_iter(flags.split_whitespace())), Ok(nodes.into()), "{text}");
    }
}

#[test]
fn each_remedy_for_a_doubtful_graph_gives_its_nodes() {
    let relations = "a\tpp\tb\nb\tpp\tc\nc\tpd\td\nd\tpp\ta\n";
    let hashtags = "#rust,ann\n#go,ann\nann,bo\n";
    let shared = "shop_id,brand_id\n1,2\n2,1\n";
    for (text, remedy, nodes) in [
        (relations, "--source-column 1 --target-column 3", "a|b|c|d"),
        (hashtags, "--source-column 1 --target-column 2", "#go|#rust|ann|bo"),
        (hashtags, "--comment \"\"", "#go|#rust|ann|bo"),
        (hashtags, "--comment \"#\"", "ann|bo"),
        ("source,target\n1,2\n# 2,3\n", "--comment \"#\"", "1|2"),
        (shared, "--two-sided", "brand:1|brand:2|shop:1|shop:2"),
        (shared, "--one-sided", "1|2"),
        ("4 3\n0 1\n1 2\n2 3\n", "--header no", "0|1|2|3|4"),
        ("source,target,weight\n1,2,0\n1,2,1\n2,3,0\n", "--unweighted", "1|2|3"),
    ] {
        assert_says(nodes_of(text, &[]).unwrap_err(), &[remedy]);
        let flags = Vec::from_iter(remedy.split(' ').map(|flag| flag.trim_matches('"')));
        assert_eq!(nodes_of(text, &flags), Ok(nodes.into()), "{text}");
    }
    assert_says(nodes_of(relations, &["--adjacency"]).unwrap_err(), &["relation"]);
    assert_says(nodes_of("1~2\n2~3\n", &[]).unwrap_err(), &["--separator"]);
    assert_eq!(nodes_of("1~2\n2~3\n", &["--separator", "~"]), Ok("1|2|3".into()));
    assert_says(nodes_of("1;2;1,500\n", &["--weighted"]).unwrap_err(), &["--decimal-mark"]);
    assert_eq!(nodes_of("1;2;1,500\n", &["--weighted", "--decimal-mark", ","]), Ok("1|2".into()));
}

#[test]
fn a_format_that_is_no_list_of_edges_is_refused_by_name() {
    for (text, says) in [
        ("<?xml version='1.0'?>\n<graphml>\n<node id=\"0\" />\n", "read_graphml"),
        ("<?xml version='1.0'?>\n<gexf version=\"1.2\">\n", "read_gexf"),
        ("graph [\n  node [\n    id 0\n", "read_gml"),
        ("*Vertices 2\n1 \"node 0\"\n", "read_pajek"),
        ("1 Ann\n2 Bo\n3 Cy\n#\n1 2\n2 3\n", "TGF"),
        ("digraph G {\na -> b\n}\n", "DOT"),
        ("a 2\nb {'weight': 2.5}\nc {}\nb 0\n", "multiline"),
        ("Ann Lee Bo Chan {}\n", "put tabs"),
        ("(0, 0) (1, 0) {}\n(0, 0) (0, 1) {}\n", "put tabs"),
        ("0,1,0,1\n1,0,1,0\n0,1,0,1\n1,0,1,0\n", "square matrix"),
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "square matrix"),
        ("%%MatrixMarket matrix array real general\n2 2\n0\n1\n1\n0\n", "square matrix"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "1 of the 2 entries"),
    ] {
        for flags in [&[][..], &["--adjacency"]] {
            assert_says(nodes_of(text, flags).unwrap_err(), &[says]);
        }
    }
}

#[test]
fn a_symmetric_matrix_leads_both_ways() {
    let folder = Folder::new();
    let vectors = |text| train(&folder, text, " --window 1 --directed").0.vectors().to_vec();
    let symmetric = "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n";
    assert_eq!(vectors(symmetric), vectors("1 2\n2 1\n2 3\n3 2\n"));
}

#[test]
fn a_refresh_names_nodes_as_its_model_does() {
    let folder = Folder::new();
    let refresh = |flags: &str, code| {
        folder.run(&format!("graph train edges --init old --walks 1 --length 3 -o new{flags}"), code).1
    };
    let words = || Embeddings::open(folder.path("new")).unwrap().len();
    folder.write("old", "1.0 1 0\n2.0 0 1\n");
    folder.write("edges", "user,item\n1.0,2.0\n2.0,1.0\n");
    assert_says(refresh("", 1), &["--one-sided"]);
    refresh(" --one-sided", 0);
    assert_eq!(words(), 2);
    folder.write("old", "user:1 1 0\nitem:2 0 1\n");
    folder.write("edges", "user,item\n1,2\n");
    refresh("", 0);
    assert_eq!(words(), 2);
}

/// 600 nodes in 20 groups. Each has edges to five of its group, and to one node of any.
fn groups() -> Vec<(u32, u32)> {
    let random = |node: u32, edge: u32| (node * 7 + edge).wrapping_pow(2).wrapping_mul(2_654_435_761) >> 16;
    let ends = |node| {
        (0..6).map(move |edge| {
            (node, if edge < 5 { node / 30 * 30 + random(node, edge) % 30 } else { random(node, edge) % 600 })
        })
    };
    (0..600).flat_map(ends).filter(|(a, b)| a != b).collect()
}

fn text_of(edges: impl IntoIterator<Item = (u32, u32)>) -> String {
    edges.into_iter().map(|(a, b)| format!("{a} {b}\n")).collect()
}

fn nearest(model: &Embeddings, node: u32) -> u32 {
    model.similar(&node.to_string(), 1).unwrap()[0].word.parse().unwrap()
}

#[test]
fn few_walks_and_smoothing_are_the_default_unless_the_walks_are_set() {
    let folder = Folder::new();
    folder.write("edges", text_of(groups()));
    let train = |flags: &str| {
        folder.run(&format!("graph train edges --dim 16 --window 3 --deterministic -o model{flags}"), 0);
        let training = &folder.json("info model")["training"];
        let settings = ["walks", "length", "smoothing"].map(|name| training[name].as_u64().unwrap_or(0));
        (folder.open(std::fs::read(folder.path("model")).unwrap()).unwrap(), settings)
    };
    let (model, settings) = train(" --threads 1 --checkpoint state");
    assert_eq!(settings, [2, 60, 5]);
    assert!((0..600).filter(|&node| nearest(&model, node) / 30 == node / 30).count() > 580);
    assert_eq!(train(" --threads 3").0.vectors(), model.vectors());
    assert_eq!(train(" --resume state").0.vectors(), model.vectors());
    assert_eq!(train(" --length 3").1, [10, 3, 0]);
    assert_eq!(train(" --walks 1 --length 3 --smoothing 1").1, [1, 3, 1]);
    assert_says(folder.run("graph train edges --smoothing 2 --raw-vectors -o raw", 2).1, &["--smoothing 0"]);
}

#[test]
fn a_refresh_of_a_smoothed_model_puts_a_new_node_among_its_neighbours() {
    let trainer = Trainer::new().dim(16).window(3).deterministic(true);
    let old = GraphTrainer::new(trainer.clone()).train_edges(groups()).map(Embeddings::from).unwrap();
    let new = [(600, 31), (600, 32), (600, 33)];
    for (edges, freeze) in
        [(new.to_vec(), false), (new.to_vec(), true), ([&groups()[..], &new].concat(), false)]
    {
        let model = GraphTrainer::new(trainer.clone().init(old.clone()).freeze(freeze))
            .train_edges(edges.iter().copied())
            .unwrap();
        assert_eq!(nearest(&model, 600) / 30, 1);
        for node in ["31", "400"] {
            let [before, after] = [&old, &model].map(|model| model.get(node).unwrap().to_vec());
            let cosine = before.iter().zip(&after).map(|(a, b)| a * b).sum::<f32>() / 2.5f32.powi(2);
            assert!(
                cosine > 0.9 && (before == after) == (freeze || node == "400" && edges.len() == 3),
                "{cosine}"
            );
        }
    }
}

#[test]
fn a_hidden_edge_is_predicted_and_scored() {
    let folder = Folder::new();
    folder.write("edges", text_of(edges().into_iter().filter(|&edge| edge != (3, 2) && edge != (15, 14))));
    folder.write("hidden", "2 3\n14 15\n14 new\n");
    folder.write("nodes", "2\n\nnone\n15\n");
    folder.run(TRAIN, 0);
    folder.run("export nodes.w2v -o nodes.txt", 0);
    for arguments in ["nodes.w2v edges 2 15", "nodes.txt edges 2 15", "nodes.w2v edges --queries nodes"] {
        let (found, _) = folder.run(&format!("graph predict {arguments} -k 1"), 0);
        assert!(
            found.lines().map(|line| line.rsplit_once('\t').unwrap().0).eq(["2\t3", "15\t14"]),
            "{found}"
        );
    }
    assert_eq!(folder.json("graph predict nodes.w2v edges 2 -k 99").as_array().unwrap().len(), 24 - 1 - 4);
    let scores = folder.json("graph test nodes.w2v edges hidden -k 1");
    assert_eq!(
        [&scores["recall"], &scores["nodes"], &scores["popularity"]["recall"]].map(|value| value.as_f64()),
        [Some(0.875), Some(4.0), Some(0.0)]
    );

    assert_says(folder.run("graph predict nodes.w2v edges none", 1).1, &["no node \"none\""]);
    assert_says(folder.run("graph test nodes.w2v edges edges", 1).1, &["hidden edges already"]);
    folder.write("other", "100 101\n101 102\n");
    assert_says(folder.run("graph predict nodes.w2v other 100", 1).1, &["lacks 3 of the graph's 3 nodes"]);
}

#[test]
fn the_candidates_in_a_two_sided_graph_are_on_the_other_side() {
    // Each of 12 users has all but one of the four items of its kind.
    let likes = || {
        (0..12).flat_map(|user| {
            (0..4).filter(move |&item| item != user / 3).map(move |item| (user, user % 3 * 4 + item))
        })
    };
    let folder = Folder::new();
    let mixed =
        likes().map(|(user, item)| if user % 2 == 0 { (user, 100 + item) } else { (100 + item, user) });
    for (text, flags, user, best) in [
        (format!("user item\n{}", text_of(likes())), " --directed", "user:1", "item:4"),
        (text_of(likes()), " --two-sided", "source:1", "target:4"),
        (text_of(mixed), "", "1", "104"),
    ] {
        let (model, _) = train(&folder, &text, flags);
        let links = LinkOptions::new().open(&model, folder.path("edges")).unwrap();
        let hits = links.predict(user, 4).unwrap();
        assert_eq!(hits[0].word, best);
        assert!(
            hits.iter().all(|hit| hit.word.len() >= best.len() && hit.word[..1] == best[..1]),
            "{hits:?}"
        );
    }
}

#[test]
fn a_graph_that_has_two_sides_by_chance_or_is_said_to_have_one_keeps_all_candidates() {
    let folder = Folder::new();
    for (text, flags, node, count) in [
        ("0 1\n0 2\n0 3\n", "", 1, 2),
        ("1 2\n2 3\n3 4\n4 1\n", "", 1, 1),
        ("1 3\n1 4\n2 3\n2 4\n", "", 1, 0),
        ("1 3\n1 4\n2 3\n2 4\n", " --one-sided", 1, 1),
    ] {
        train(&folder, text, "");
        let found = folder.json(&format!("graph predict nodes.w2v edges {node}{flags}"));
        assert_eq!(found.as_array().unwrap().len(), count, "{text}");
    }
}

#[test]
fn hidden_edges_need_not_repeat_the_header_that_names_the_sides() {
    let folder = Folder::new();
    train(&folder, "user,item\n1,1\n1,2\n2,2\n3,1\n", "");
    for hidden in ["user,item\n2,1\n", "item,user\n1,2\n", "2,1\n", "user:2,item:1\n"] {
        folder.write("hidden", hidden);
        let scores = folder.json("graph test nodes.w2v edges hidden");
        assert_eq!([&scores["recall"], &scores["nodes"]].map(|value| value.as_f64()), [Some(1.0), Some(2.0)]);
    }
}

#[test]
fn an_arc_that_leads_only_one_way_leaves_its_reverse_to_predict() {
    let arcs = || edges().into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).filter(|&arc| arc != (2, 3));
    let model =
        GraphTrainer::new(Trainer::new().dim(16)).directed(true).length(9).train_edges(arcs()).unwrap();
    let links = LinkOptions::new().of_edges(&model, arcs()).unwrap();
    assert_eq!(links.predict("2", 1).unwrap()[0].word, "3");
    assert!(links.predict("3", 99).unwrap().iter().all(|hit| hit.word != "2"));
    let scores = links.test_edges([(2, 3)], 1).unwrap();
    assert_eq!((scores.model.recall, scores.nodes), (1.0, 1));
}
