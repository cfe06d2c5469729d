//! `--device cuda` from end to end, on whatever driver is found: the simulator, or a real GPU.
//!
//! These tests read no file of the repository, since the machine with the GPU may have only their binary.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use w2v::matching::{Matcher, Side};
use w2v::nn::Random;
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
    let corpus = Corpus::open(folder.path("topics.txt")).unwrap();
    let trainer = |device| Trainer::new().arch(Arch::Cbow).dim(24).sample(0.0).epochs(2).device(device);
    for (first, second) in [(Device::Cuda(0), Device::Cpu), (Device::Cpu, Device::Cuda(0))] {
        let checkpoint = folder.path(&format!("from-{first}"));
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

/// All the numbers in `value`, except times.
fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(all) => all.iter().flat_map(numbers).collect(),
        Value::Object(all) => {
            all.iter().filter(|(key, _)| *key != "seconds").flat_map(|(_, one)| numbers(one)).collect()
        }
        _ => Vec::from_iter(value.as_f64()),
    }
}

/// Asserts that the command prints the same numbers on both devices, within rounding. The GPU runs it last.
#[track_caller]
fn assert_devices_agree(folder: &Folder, command: &str) {
    let [on_cpu, on_gpu] = ["cpu", "cuda"].map(|device| folder.json(&format!("{command} --device {device}")));
    assert!(on_gpu.get("device").is_none_or(|device| device == "cuda"));
    let (expected, found) = (numbers(&on_cpu), numbers(&on_gpu));
    let is_close =
        |(found, expected): (&f64, &f64)| (found - expected).abs() <= 1e-4 * expected.abs().max(1.0);
    assert!(
        found.len() > 1 && found.len() == expected.len() && found.iter().zip(&expected).all(is_close),
        "{command}\n{on_gpu}\n{on_cpu}"
    );
}

/// Asserts that `train` on a GPU writes the `model` again that it has just written there.
#[track_caller]
fn assert_repeats(folder: &Folder, train: &str) {
    let model = || std::fs::read(folder.path("model")).unwrap();
    let first = model();
    folder.run(&format!("{train} --device cuda --threads 3"), 0);
    assert!(model() == first, "{train}");
}

/// Keeps the first lines of a file.
fn shorten(folder: &Folder, file: &str, lines: usize) {
    folder.write(file, folder.read(file).split_inclusive('\n').take(lines).collect::<String>());
}

#[test]
fn every_encoder_trains_and_predicts_as_on_the_cpu_and_repeats_exactly() {
    let folder = crate::classifier::animals();
    shorten(&folder, "train.tsv", 20);
    shorten(&folder, "test.tsv", 6);
    folder.write("texts.txt", "cat1 dog2\n\nthe0 dog4 unknown cat0 the3\n");
    for flags in [
        "--hidden 8 --norm batch --class-weights cat=2",
        "--multi-label --optimizer sgd",
        "--encoder cnn --units 3 --windows 2,3 --subwords 2-3",
        "--encoder lstm --units 3 --pooling attention --heads 2 --freeze",
        "--encoder attention --units 4 --heads 2 --attention sparse:2 --norm layer",
        "--encoder attention --units 4 --heads 1 --attention cross-covariance --pooling mean",
    ] {
        let train = format!("{} --epochs 2 --batch 10 --holdout test.tsv {flags}", crate::classifier::TRAIN);
        assert_devices_agree(&folder, &train);
        assert_repeats(&folder, &train);
        assert_devices_agree(&folder, "classify predict model texts.txt -k 2");
    }
    assert_devices_agree(&folder, "classify test model test.tsv");
    assert_devices_agree(&folder, "classify train train.tsv -o model --epochs 2 --batch 10");
    folder.write("texts.txt", "cat dog\n\nthe dog unknown cat the\n");
    for old in [
        &include_bytes!("../fixtures/classifier-1-mean.w2v")[..],
        include_bytes!("../fixtures/classifier-1-cnn.w2v"),
        include_bytes!("../fixtures/classifier-1-lstm.w2v"),
        include_bytes!("../fixtures/classifier-1-attention.w2v"),
    ] {
        folder.write("old", old);
        assert_devices_agree(&folder, "classify predict old texts.txt -k 2");
    }
}

/// A supervised model in fastText's format, with random weights and the loss of this number.
fn fasttext_classifier(loss: i32) -> Vec<u8> {
    let (dim, buckets, words, labels) =
        (5, 11, ["</s>", "red", "fox"], ["__label__a", "__label__b", "__label__c"]);
    // The magic number, the version, the settings with word pairs and n-grams of 2 to 3, and the dictionary's sizes.
    let header = [793_712_314, 12, dim, 5, 5, 1, 5, 2, loss, 3, buckets, 2, 3, 100, 0, 0, 6, 3, 3];
    let mut file = [header.map(i32::to_le_bytes).concat(), [60, -1].map(i64::to_le_bytes).concat()].concat();
    for (place, name) in (0..).zip(words.into_iter().chain(labels)) {
        file.extend([name.as_bytes(), &[0], &(9i64 - place).to_le_bytes(), &[u8::from(place >= 3)]].concat());
    }
    for rows in [3 + buckets, 3] {
        file.push(0);
        file.extend([rows, dim].map(|size| i64::from(size).to_le_bytes()).concat());
        file.extend(
            Random::new(rows as u64)
                .uniform((rows * dim) as usize, 2.0)
                .into_iter()
                .flat_map(f32::to_le_bytes),
        );
    }
    file
}

#[test]
fn fasttext_s_classifiers_predict_as_on_the_cpu() {
    let folder = Folder::new();
    folder.write("texts.txt", format!("red fox\n\n{}\n", "a fox runs ".repeat(20)));
    for loss in 1..=4 {
        folder.write("model.bin", fasttext_classifier(loss));
        assert_devices_agree(&folder, "classify predict model.bin texts.txt -k 3");
    }
}

/// A folder with 16 pairs in `train.tsv`, and 58 others in `test.tsv`.
fn pairs() -> Folder {
    let word = |number: u64| format!("{:x}", xxh3_64(&number.to_le_bytes()) >> 40);
    let pair = |n: u64| {
        let [a, b, c, d] = [n % 9, 10 + n / 9, 20 + n % 9, 30 + n / 9].map(word);
        format!("{a} {b}\t{c} {b} {d}\n")
    };
    let folder = Folder::new();
    folder.write("train.tsv", (0..16).map(pair).collect::<String>());
    folder.write("test.tsv", (16..74).map(pair).collect::<String>());
    folder
}

#[test]
fn every_tower_and_loss_trains_and_scores_as_on_the_cpu_and_repeats_exactly() {
    let folder = pairs();
    shorten(&folder, "test.tsv", 5);
    let words = folder.read("train.tsv");
    let words = (0..).zip(BTreeSet::from_iter(words.split_whitespace()));
    folder.write(
        "vectors.txt",
        words.map(|(number, word)| format!("{word} {} 1\n", number % 5)).collect::<String>(),
    );
    for flags in [
        "--separate --hidden 5",
        "--loss pair-rank --negatives 3",
        "--tower conv --filters 3 --loss nce --vectors vectors.txt",
    ] {
        let train = format!(
            "match train train.tsv -o model --buckets 64 --units 6 --dim 7 --epochs 2 --holdout test.tsv {flags}"
        );
        assert_devices_agree(&folder, &train);
        assert_repeats(&folder, &train);
        assert_devices_agree(&folder, "match test model test.tsv");
    }

    let texts = ["red fox", "an owl sleeps in the barn"];
    let on_cpu = Matcher::open(folder.path("model")).unwrap();
    let on_gpu = on_cpu.clone().on(Device::Cuda(0)).unwrap();
    let [expected, found, back] = [on_cpu, on_gpu.clone(), on_gpu.on(Device::Cpu).unwrap()]
        .map(|matcher| matcher.encode(Side::Query, &texts).unwrap().vectors);
    assert!(
        back == expected
            && found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-5)
    );
}

#[test]
fn match_rank_finds_what_it_finds_on_the_cpu() {
    let folder = pairs();
    folder.write("tiny", include_bytes!("../fixtures/matcher-1.w2v"));
    folder.write("queries.txt", "red fox\nan owl\nwaves\n");
    let rank = "match rank tiny --documents test.tsv --queries queries.txt -k 7";
    assert_devices_agree(&folder, rank);
    assert_devices_agree(&folder, &format!("{rank} --blend"));
    assert_says(folder.run(&format!("{rank} --device cuda"), 0).1, &["58 documents for 3 queries on cuda"]);
}

#[test]
fn inferred_vectors_are_the_cpu_s() {
    let folder = crate::documents::folder();
    shorten(&folder, "new.tsv", 2);
    // Subsampling leaves nothing of the second, and the third is longer than one aggregate.
    let more = format!("none\tx\tqqq\nthe\tx\tthe\nlong\tx\t{}\n", "the furry juicy ".repeat(200));
    folder.write("new.tsv", folder.read("new.tsv") + &more);
    for mode in ["--arch dbow --dim 20", "--arch dm --loss both --dim 70", "--arch dm --dim 520"] {
        folder.run(&format!("docs train train.tsv --epochs 20 --sample 0.0001 --device cpu {mode}"), 0);
        assert_devices_agree(&folder, "docs infer train.w2v new.tsv --epochs 3");
    }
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
