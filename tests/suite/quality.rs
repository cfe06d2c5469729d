//! Quality on real text. These need `W2V_DATA`, a folder with `wiki8.xz` and `eval/`.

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
