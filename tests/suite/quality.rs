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

#[test]
#[ignore = "needs real data"]
fn wiki8_reaches_the_quality_floors() {
    let mut misses = Vec::new();
    // The two slowest modes run fewer epochs, against floors a few points under what they score then.
    for (flags, floor) in [
        ("--arch skipgram", 37.5),
        ("--arch cbow", 37.5),
        ("--loss hs", 36.5),
        ("--arch cbow --loss hs --threads 64", 28.5),
        ("--loss both --epochs 2", 32.0),
        ("--subwords 3-6 --epochs 2", 54.0),
        ("--deterministic", 37.5),
    ] {
        let (mut analogies, mut pairs) = scores(flags);
        // The floors are for the mean of two seeds. To save time, the second runs only where it matters.
        let least_pairs = if flags.contains("--epochs") { 0.55 } else { 0.63 };
        if analogies < floor || pairs < least_pairs {
            let second = scores(&format!("{flags} --seed 2"));
            (analogies, pairs) = (f64::midpoint(analogies, second.0), f64::midpoint(pairs, second.1));
        }
        println!("{flags}: analogies {analogies:.1}, WordSim-353 {pairs:.3}");
        if !(analogies >= floor && pairs >= least_pairs) {
            misses.push(flags);
        }
    }
    assert!(misses.is_empty(), "under their floors: {misses:?}");
}
