//! `w2v train` and `Trainer`: what they learn, report and refuse.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use w2v::{Corpus, Embeddings, ErrorKind, Event, Trainer};

use crate::folder::{Folder, assert_says};
use crate::sample::{self, QUICK, assert_learnt};

pub fn modes() -> impl Iterator<Item = String> {
    ["skipgram", "cbow"]
        .into_iter()
        .flat_map(|arch| ["ns", "hs", "both"].map(|loss| format!("--arch {arch} --loss {loss}")))
        .chain(["--position-weights --window 3".into()])
}

#[test]
fn all_modes_learn_the_sample_at_a_falling_loss() {
    let folder = sample::folder();
    for mode in modes() {
        let report = folder.json(&format!("train sample.txt {QUICK} {mode}"));
        assert!(report["epochs"][1]["loss"].as_f64() < report["epochs"][0]["loss"].as_f64(), "{mode}");
        assert_learnt(&Embeddings::open(folder.path("sample.w2v")).unwrap());
    }
}

#[test]
fn the_readme_s_first_run_answers_an_analogy() {
    let folder = sample::folder();
    let (_, said) = folder.run("train sample.txt --sample 0", 0);
    assert_says(&said, &["144,000 words", "training on cpu", "epoch 5/5", "saved sample.w2v"]);
    assert!(!said.contains("warning"));
    let answer = folder.json("analogy sample.w2v man woman king");
    assert!(["queen", "princess", "empress", "duchess"].contains(&answer[0]["word"].as_str().unwrap()));
}

#[test]
fn the_report_counts_every_token_and_gives_the_speed() {
    let folder = sample::folder();
    let (out, said) = folder
        .run(&format!("train sample.txt {QUICK} --max-vocab 50 --threads 3 --report r.json --quiet"), 0);
    assert_eq!((&*out, &*said), ("", ""));
    let report: serde_json::Value = serde_json::from_str(&folder.read("r.json")).unwrap();
    assert_eq!([&report["corpus_words"], &report["vocabulary"], &report["threads"]], [144_000, 50, 3]);
    let seconds = |part: &str| report["seconds"][part].as_f64().unwrap();
    assert!((report["words_per_second"].as_f64().unwrap() * seconds("train") - 288_000.0).abs() < 1.0);
    assert!(
        seconds("total") >= seconds("read") + seconds("train") + seconds("save") && seconds("save") > 0.0
    );
}

#[test]
fn words_are_ordered_by_count_and_then_by_spelling() {
    let model =
        Trainer::new().min_count(1).max_vocab(4).train_tokens([["d", "b", "z", "z", "c", "a"]]).unwrap();
    assert_eq!(model.words().collect::<Vec<_>>(), ["z", "a", "b", "c"]);
    assert_eq!(model.counts().unwrap(), [2, 1, 1, 1]);
}

#[test]
fn an_instruction_set_can_be_forced_unless_the_cpu_lacks_it() {
    let folder = sample::folder();
    let run = |simd| {
        folder.command(&format!("train sample.txt {QUICK} --json")).env("W2V_SIMD", simd).output().unwrap()
    };
    assert_says(String::from_utf8(run("portable").stdout).unwrap(), &["\"portable\""]);
    let missing = run(if cfg!(target_arch = "x86_64") { "neon" } else { "avx2" });
    assert_eq!(missing.status.code(), Some(1));
    assert_says(String::from_utf8(missing.stderr).unwrap(), &["W2V_SIMD", "portable"]);
}

#[test]
fn a_window_may_be_wider_than_any_line() {
    let folder = sample::folder();
    folder.run(&format!("train sample.txt {QUICK} --window 4000000000 --fixed-window"), 0);
    assert_learnt(&Embeddings::open(folder.path("sample.w2v")).unwrap());
}

#[test]
fn a_wide_window_does_not_overshoot() {
    let line = sample::lines(600).replace('\n', " ");
    for loss in [w2v::Loss::NegativeSampling, w2v::Loss::HierarchicalSoftmax] {
        let trainer = Trainer::new().dim(16).sample(0.0).epochs(1).window(200).loss(loss);
        let loss_at =
            |lr| trainer.clone().lr(lr).train_tokens([line.split(' ')]).unwrap().report().epochs[0].loss;
        assert!(loss_at(0.025) < loss_at(1e-9));
    }
}

#[test]
fn a_senseless_flag_is_a_wrong_call_and_changes_no_file() {
    let folder = sample::folder();
    for (flags, says) in [
        ("--dim 0", "--dim is 0"),
        ("--dim -3", "--dim"),
        ("--dim 1000000000", "8.0 GB for every word"),
        ("--window 0", "--window is 0"),
        ("--negative 0", "--loss hs"),
        ("--negative 1001", "limit is 1000"),
        ("--epochs 0", "--epochs is 0"),
        ("--lr 0", "--lr is 0"),
        ("--lr nan", "--lr is NaN"),
        ("--decay -1", "--decay is -1"),
        ("--position-weights --arch skipgram", "--arch cbow"),
        ("--position-weights --window 1001", "limit is 1000"),
        ("--sample -1e-4", "--sample is -0.0001"),
        ("--ns-exponent inf", "--ns-exponent"),
        ("--max-vocab 1", "--max-vocab is 1"),
        ("--threads 0", "--threads"),
        ("--arch glove", "skipgram or cbow"),
        ("--encoding klingon", "latin1"),
        ("--freeze", "--init"),
        ("-o - --json", "standard output"),
        ("--checkpoint -", "needs a file"),
        ("--holdout - --init -", "only once"),
        ("--deterministic --device cuda", "runs on the CPU"),
        ("--report sample.w2v", "two outputs"),
        ("-o new.w2v --checkpoint ./new.w2v", "two outputs"),
    ] {
        assert_says(folder.run(&format!("train sample.txt {flags}"), 2).1, &[says]);
        assert!(!folder.path("sample.w2v").exists());
    }
}

#[test]
fn a_gpu_that_is_not_there_is_an_error() {
    let folder = sample::folder();
    assert_says(folder.run("train sample.txt --device cuda:99", 1).1, &["--device cpu"]);
    assert!(!folder.path("sample.w2v").exists());
    assert_says(folder.run("tokenize sample.txt --device cuda:99", 1).1, &["--device cpu"]);
}

#[test]
fn the_model_is_named_after_the_first_input() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("news.2024")).unwrap();
    for (file, input, model) in
        [("a.b.txt.gz", "a.b.txt.gz", "a.b.w2v"), ("news.2024/x", "news.2024/", "news.2024.w2v")]
    {
        folder.write(file, sample::lines(50));
        folder.run(&format!("train {input}"), 0);
        assert!(folder.path(model).exists());
    }
    assert_says(folder.run("train -", 2).1, &["-o MODEL"]);
}

#[test]
fn token_lists_give_the_model_of_the_same_text_in_a_file() {
    let (folder, text) = (sample::folder(), sample::text());
    let trainer = Trainer::new().dim(8).epochs(1).deterministic(true);
    let from_file = trainer.train(&Corpus::open(folder.path("sample.txt")).unwrap()).unwrap();
    let from_lists = trainer.train_tokens(text.lines().map(|line| line.split(' '))).unwrap();
    assert_eq!(from_lists.vectors(), from_file.vectors());
}

#[test]
fn sparse_integer_ids_come_back_as_they_were() {
    // Every third of the large ids has the same partner.
    let group = |n: u64| [u64::MAX - n % 9, n % 3];
    let model = Trainer::new().dim(8).sample(0.0).train_ids((0..6000).map(group)).unwrap();
    let folder = Folder::new();
    model.save(folder.path("items.w2v")).unwrap();
    let near = Embeddings::open(folder.path("items.w2v")).unwrap().similar_ids(u64::MAX, 2).unwrap();
    assert!(near.iter().all(|(id, _)| [u64::MAX - 3, u64::MAX - 6].contains(id)), "{near:?}");
}

#[test]
fn a_listener_follows_the_run_and_can_cancel_it() {
    let (stop, seen) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(Vec::new())));
    let (flag, log) = (stop.clone(), seen.clone());
    let trainer = Trainer::new().dim(8).cancel_flag(stop).on_event(move |event| match event {
        Event::Progress { words, total, .. } => log.lock().unwrap().push((words, total)),
        Event::Epoch { number: 2, .. } => flag.store(true, Ordering::Relaxed),
        _ => {}
    });
    let error = trainer.train_tokens(sample::text().lines().map(|line| line.split(' '))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    assert_eq!(seen.lock().unwrap().last(), Some(&(288_000, 720_000)));
}

#[test]
fn deterministic_runs_give_the_same_bytes_for_any_threads_paths_and_line_ends() {
    let folder = Folder::new();
    // Enough for several shards.
    let text = sample::text().repeat(4);
    folder.write("a.txt", &text);
    folder.write("b.txt", "\n".to_owned() + &text.replace('\n', "\r\n\r\n"));
    for mode in modes() {
        let bytes = |input: &str, flags: &str| {
            folder.run(
                &format!(
                    "train {input}.txt --deterministic --dim 24 --epochs 1 --sample 1e-3 {mode} {flags}"
                ),
                0,
            );
            std::fs::read(folder.path(&format!("{input}.w2v"))).unwrap()
        };
        let one = bytes("a", "--threads 1");
        assert!(one == bytes("b", "--threads 2") && one == bytes("a", "--threads 7"), "{mode}");
        assert_learnt(&Embeddings::open(folder.path("a.w2v")).unwrap());
        assert!(one != bytes("a", "--seed 2"));
    }
}

/// A process that forks once that pool exists hangs when the child uses it.
#[test]
fn rayon_s_global_pool_is_never_started() {
    let (folder, text) = (Folder::new(), sample::lines(300));
    let corpus = Corpus::open(folder.write("text", &text)).unwrap();
    let trainer = Trainer::new().dim(8).epochs(1).checkpoint(folder.path("state"));
    trainer.clone().subwords(3..=4).checkpoint(folder.path("other")).train(&corpus).unwrap();
    let model = trainer.train(&corpus).unwrap();
    assert!(model.similar("king", 3).is_ok() && model.similar("kinng", 3).is_err());
    model.export(folder.path("vectors.txt"), &w2v::ExportOptions::new(w2v::Format::Word2vecText)).unwrap();
    Embeddings::open(folder.path("vectors.txt")).unwrap();
    assert!(rayon::ThreadPoolBuilder::new().num_threads(1).build_global().is_ok());
}

#[test]
fn a_small_corpus_is_learnt_with_no_flags_and_the_run_says_what_it_chose() {
    // 40 words in five groups, each named by its first letter.
    let pick = |at: u64| xxhash_rust::xxh3::xxh3_64(&at.to_le_bytes()) % 8;
    let line = |n: u64| {
        (0..8)
            .map(|at| format!("{}{} ", ["a", "b", "c", "d", "e"][n as usize % 5], pick(8 * n + at)))
            .collect::<String>()
    };
    let folder = Folder::new();
    folder.write("text", Vec::from_iter((0..600).map(line)).join("\n"));
    let (_, said) = folder.run("train text", 0);
    assert!(said.contains("--epochs 40 for a corpus of this size") && !said.contains("warning"), "{said}");
    let (found, _) = folder.run("similar text.w2v --all -k 7", 0);
    let pairs = found.lines().map(|line| line.split('\t').map(|word| &word[..1]).collect::<Vec<_>>());
    assert_eq!(pairs.filter(|cells| cells[0] == cells[1]).count(), 280);
}
