//! `--device cuda` from end to end, on whatever driver is found: the simulator, or a real GPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use w2v::{Arch, Corpus, Device, Embeddings, ErrorKind, Event, Trainer};
use xxhash_rust::xxh3::xxh3_64;

use crate::folder::{Folder, assert_says};

const TOPICS: [char; 4] = ['a', 'b', 'c', 'd'];
pub const TRAIN: &str = "train topics.txt --sample 0 --epochs 2";

/// A folder with `topics.txt`: 13,500 words, enough for three blocks. A line has words of one topic, such
/// as `b0` to `b5`.
pub fn topics() -> Folder {
    let pick = |choices: u64, at: u64| xxh3_64(&at.to_le_bytes()) % choices;
    let line = |line: u64| {
        let word = |at| format!("{}{}", TOPICS[pick(4, 10 * line) as usize], pick(6, 10 * line + at));
        (1..10).map(word).collect::<Vec<_>>().join(" ") + "\n"
    };
    let folder = Folder::new();
    folder.write("topics.txt", (0..1500).map(line).collect::<String>());
    folder
}

#[track_caller]
pub fn assert_knows_the_topics(model: &Embeddings) {
    for topic in TOPICS {
        let hits = model.similar(format!("{topic}0").as_str(), 5).unwrap();
        assert!(hits.len() == 5 && hits.iter().all(|hit| hit.word.starts_with(topic)), "{hits:?}");
    }
}

fn losses(folder: &Folder, flags: &str, key: &str) -> Vec<f64> {
    folder.run(&format!("{TRAIN} {flags} --report report.json"), 0);
    let report: serde_json::Value = serde_json::from_str(&folder.read("report.json")).unwrap();
    assert!(flags.contains(&format!("--device {}", report["device"].as_str().unwrap())));
    report["epochs"].as_array().unwrap().iter().map(|epoch| epoch[key].as_f64().unwrap()).collect()
}

#[test]
fn training_finds_the_right_neighbours_at_the_cpu_s_loss() {
    let folder = topics();
    for mode in [
        "--dim 24",
        "--dim 24 --loss hs --window 7",
        "--dim 130 --arch cbow --loss both",
        "--dim 24 --position-weights --window 3",
        "--dim 24 --subwords 3-4",
    ] {
        let on_cpu = losses(&folder, &format!("{mode} --device cpu"), "loss");
        let on_gpu = losses(&folder, &format!("{mode} --device cuda"), "loss");
        assert_knows_the_topics(&Embeddings::open(folder.path("topics.w2v")).unwrap());
        assert!(on_gpu[1] < on_gpu[0] && (on_gpu[1] / on_cpu[1] - 1.0).abs() < 0.05, "{on_gpu:?} {on_cpu:?}");
    }
}

#[test]
fn held_out_text_gets_the_cpu_s_loss() {
    let folder = topics();
    folder.write("held.txt", "a0 a1 a2 a3 a4 a5\nc5 c3 c1 c0 c2 c4\n".repeat(40));
    let flags = |device| format!("--dim 8 --arch cbow --loss hs --holdout held.txt --device {device}");
    let [on_cpu, on_gpu] = ["cpu", "cuda"].map(|device| losses(&folder, &flags(device), "holdout_loss")[1]);
    assert!((on_gpu / on_cpu - 1.0).abs() < 0.05, "{on_gpu} {on_cpu}");
}

#[test]
fn documents_find_their_topics_at_the_cpu_s_loss() {
    let folder = crate::documents::folder();
    for mode in ["--arch dbow --train-labels", "--arch dm --loss both --lr 0.1"] {
        let [on_cpu, on_gpu] = ["cpu", "cuda"].map(|device| {
            let report = folder.json(&format!(
                "docs train train.tsv --dim 20 --sample 0 --epochs 20 {mode} --device {device}"
            ));
            assert_eq!(report["device"], device);
            report["epochs"][19]["loss"].as_f64().unwrap()
        });
        crate::documents::assert_knows_the_topics(&folder, "train.w2v");
        assert!((on_gpu / on_cpu - 1.0).abs() < 0.05, "{mode}: {on_gpu} {on_cpu}");
    }
}

#[test]
fn a_checkpoint_of_one_device_resumes_on_the_other() {
    let folder = topics();
    let (corpus, checkpoint) = (Corpus::open(folder.path("topics.txt")).unwrap(), folder.path("checkpoint"));
    let trainer = |device| Trainer::new().arch(Arch::Cbow).dim(24).sample(0.0).epochs(2).device(device);
    for (first, second) in [(Device::Cuda(0), Device::Cpu), (Device::Cpu, Device::Cuda(0))] {
        let stop = Arc::new(AtomicBool::new(false));
        let stopping =
            trainer(first).checkpoint(&checkpoint).cancel_flag(stop.clone()).on_event(move |event| {
                stop.fetch_or(matches!(event, Event::Epoch { .. }), Ordering::Relaxed);
            });
        assert_eq!(stopping.train(&corpus).err().map(|error| error.kind()), Some(ErrorKind::Cancelled));

        let resumed = trainer(second).resume(&checkpoint).train(&corpus).unwrap();
        assert_knows_the_topics(&resumed);
        assert_eq!(resumed.report().device, second.to_string());
        // A second epoch that had started afresh would, at its lower rate, have more than the first one's loss.
        let epochs = &resumed.report().epochs;
        assert!(epochs.len() == 2 && epochs[1].loss < epochs[0].loss, "{epochs:?}");
    }
}

#[test]
fn similar_prints_what_it_prints_on_the_cpu() {
    let folder = topics();
    folder.run(&format!("{TRAIN} --dim 50 --device cpu"), 0);
    folder.write("queries.txt", "a0\nb3\nd5\n");
    for metric in ["cosine", "dot", "euclidean", "manhattan"] {
        let similar = format!("similar topics.w2v --queries queries.txt -k 7 --metric {metric} --device");
        let [on_cpu, on_gpu] = ["cpu", "cuda"].map(|device| folder.run(&format!("{similar} {device}"), 0).0);
        assert_eq!(on_gpu.lines().count(), 21);
        assert_eq!(on_gpu, on_cpu);
    }
}

/// The message of a training that must fail under `environment`, and write no model.
fn refusal(folder: &Folder, device: &str, environment: (&str, &str)) -> String {
    let mut command = folder.command(&format!("{TRAIN} --device {device}"));
    let output = command.env(environment.0, environment.1).assert().code(1).get_output().clone();
    assert!(!folder.path("topics.w2v").exists());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_gpu_that_is_not_there_is_an_error() {
    let folder = topics();
    let message = refusal(&folder, "cuda:7", ("CUDA_VISIBLE_DEVICES", "0"));
    assert_says(message, &["no GPU cuda:7", "choose cuda:0", "--device cpu"]);
    assert_says(refusal(&folder, "cuda", ("CUDA_VISIBLE_DEVICES", "")), &["finds no GPU", "--device cpu"]);

    folder.write("vectors.txt", "a 1 0\nb 0 1\n");
    assert_says(folder.run("similar vectors.txt a --device cuda:999", 1).1, &["no GPU cuda:999"]);
}

#[test]
fn a_classifier_trains_and_predicts_as_on_the_cpu() {
    use crate::classifier::{TRAIN, animals};

    let folder = animals();
    // Each text's probability of "cat", from a classifier that was trained on one device and run on another.
    let chances = |trained_on: &str, run_on: &str| {
        let report = folder.json(&format!("{TRAIN} --epochs 2 --hidden 8 --batch 30 --device {trained_on}"));
        assert_eq!(report["device"], trained_on);
        let texts =
            folder.json(&format!("classify predict model test.tsv --text-column 2 --device {run_on}"));
        let of_cat = |best: &serde_json::Value| {
            (best[0]["probability"].as_f64().unwrap() - f64::from(best[0]["label"] != "cat")).abs()
        };
        texts.as_array().unwrap().iter().map(of_cat).collect::<Vec<_>>()
    };
    let expected = chances("cpu", "cpu");
    for found in [chances("cuda", "cpu"), chances("cpu", "cuda")] {
        assert!(found.len() == 100 && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4));
    }

    let cnn = format!("{TRAIN} --epochs 1 --encoder cnn --units 4");
    assert_says(folder.run(&cnn, 0).1, &["on cpu", "; the cnn encoder runs on the CPU alone"]);
    for arguments in [&cnn, "classify test model test.tsv"] {
        assert_says(folder.run(&format!("{arguments} --device cuda"), 2).1, &["cnn encoder", "--device cpu"]);
    }
}

#[test]
fn match_rank_prints_what_it_prints_on_the_cpu() {
    let folder = crate::matching::folder();
    folder.write("queries.txt", "red fox\nan owl\nwaves\n");
    for blend in ["", " --blend"] {
        let rank = format!("match rank tiny --documents test.tsv --queries queries.txt -k 7{blend} --device");
        let [on_cpu, on_gpu] = ["cpu", "cuda"].map(|device| folder.run(&format!("{rank} {device}"), 0));
        assert_eq!(on_gpu.0.lines().count(), 21);
        assert_eq!(on_gpu.0, on_cpu.0);
        assert_says(on_gpu.1, &["58 documents for 3 queries on cuda"]);
    }
    assert_says(folder.run("match train train.tsv -o model --device cuda", 2).1, &["CPU alone"]);
}

#[test]
fn baskets_and_walks_are_trained_at_the_cpu_s_loss() {
    let (shop, cliques) = (crate::items::shop(), crate::graphs::cliques());
    let items = format!("{} --epochs 3 --negative 5 --holdout log.csv", crate::items::TRAIN);
    for (folder, command, key) in [(&shop, &*items, "holdout_loss"), (&cliques, crate::graphs::TRAIN, "loss")]
    {
        let [on_cpu, on_gpu] = ["cpu", "cuda"].map(|device| {
            let report = folder.json(&format!("{command} --device {device}"));
            assert_eq!(report["device"], device);
            report["epochs"].as_array().unwrap().last().unwrap()[key].as_f64().unwrap()
        });
        assert!((on_gpu / on_cpu - 1.0).abs() < 0.05, "{on_gpu} {on_cpu}");
    }
    crate::graphs::assert_knows_the_cliques(&cliques);
}
