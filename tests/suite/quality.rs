//! Quality on real text. These need `W2V_DATA`, a folder with `wiki8.xz` and `eval/`.

use std::io::Read;
use std::path::PathBuf;

use crate::folder::Folder;

pub fn data(name: &str) -> PathBuf {
    let folder = std::env::var_os("W2V_DATA").expect("W2V_DATA names the folder of real data");
    PathBuf::from(folder).join(name).canonicalize().unwrap()
}

/// Analogy accuracy in percent, and Spearman's correlation on WordSim-353.
fn scores(flags: &str) -> (f64, f64) {
    let folder = Folder::new();
    folder.command(&format!("train -o model --device cpu {flags}")).arg(data("wiki8.xz")).assert().success();
    let mut eval = folder.command("eval model --json --analogies");
    let run = eval
        .arg(data("eval/questions-words.txt"))
        .arg("--pairs")
        .arg(data("eval/wordsim353.tsv"))
        .assert()
        .success();
    let scores: serde_json::Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    (
        100.0 * scores["analogies"][0]["accuracy"].as_f64().unwrap(),
        scores["pairs"][0]["spearman"].as_f64().unwrap(),
    )
}

/// Each mode runs once, with the default seed, and must reach both its floors. They leave room for the noise between runs, which is
/// about a point on analogies. The two slowest modes run two epochs.
#[test]
#[ignore = "needs real data"]
fn wiki8_reaches_the_quality_floors() {
    let mut misses = Vec::new();
    for (flags, floors) in [
        ("--arch skipgram", (39.0, 0.67)),
        ("--arch cbow", (41.0, 0.67)),
        ("--position-weights", (46.0, 0.66)),
        ("--loss hs", (36.5, 0.65)),
        ("--arch cbow --loss hs --threads 64", (33.0, 0.63)),
        ("--loss both --epochs 2", (32.0, 0.63)),
        ("--subwords 3-6 --epochs 2", (54.0, 0.6)),
        ("--deterministic", (39.0, 0.67)),
    ] {
        let (analogies, pairs) = scores(flags);
        println!("{flags}: analogies {analogies:.1}, WordSim-353 {pairs:.3}");
        if !(analogies >= floors.0 && pairs >= floors.1) {
            misses.push(flags);
        }
    }
    assert!(misses.is_empty(), "under their floors: {misses:?}");
}

/// A corpus of 160,000 words, and one of a million.
#[test]
#[ignore = "needs real data"]
fn small_corpora_reach_their_floors_with_no_flags() {
    let folder = Folder::new();
    let wiki8 = std::fs::File::open(data("wiki8.xz")).unwrap();
    let start = std::io::read_to_string(liblzma::read::XzDecoder::new(wiki8).take(7_000_000)).unwrap();
    let million = Vec::from_iter(start.split_whitespace().take(1_000_000)).join(" ");
    for (corpus, floor) in [(data("raw/en.txt"), 0.50), (folder.write("million", million), 0.62)] {
        folder.command("train -o model --device cpu --threads 1").arg(&corpus).assert().success();
        let model = w2v::Embeddings::open(folder.path("model")).unwrap();
        let pairs = w2v::WordPairs::open(data("eval/wordsim353.tsv"), w2v::Decoding::default()).unwrap();
        let found = pairs.evaluate(&model).spearman.unwrap();
        println!("{}: WordSim-353 {found:.3}", corpus.display());
        assert!(found >= floor);
    }
}

/// A short run at a low rate has the least to spare, so it shows any learning that threads lose.
#[test]
#[ignore = "needs real data"]
fn threads_cost_a_short_run_no_quality() {
    let folder = Folder::new();
    let wiki8 = std::fs::File::open(data("wiki8.xz")).unwrap();
    folder.write(
        "start",
        std::io::read_to_string(liblzma::read::XzDecoder::new(wiki8).take(24_000_000)).unwrap(),
    );
    let questions = data("eval/questions-words.txt");
    let [one, two, many] = [1, 2, 16].map(|threads| {
        let flags = "--arch cbow --epochs 5 --lr 0.05 --decay 0 --raw-vectors --device cpu";
        folder.run(&format!("train start -o model {flags} --threads {threads}"), 0);
        let run = folder.command("eval model --json --analogies").arg(&questions).assert().success();
        let scores: serde_json::Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
        100.0 * scores["analogies"][0]["accuracy"].as_f64().unwrap()
    });
    println!("analogies on 1, 2 and 16 threads: {one:.1}, {two:.1}, {many:.1}");
    assert!(two.min(many) > one - 1.5);
}
