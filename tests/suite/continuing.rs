//! Checkpoints, and going on with a model.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use w2v::{Corpus, Embeddings, ErrorKind, Event, Trainer};

use crate::folder::{Folder, assert_says, fixture};
use crate::sample::{self, QUICK};

fn open(folder: &Folder, name: &str) -> Embeddings {
    Embeddings::open(folder.path(name)).unwrap()
}

/// Stops `train` after every batch and resumes it on another number of threads, until it is done.
pub fn stopped_again_and_again<T>(trainer: &Trainer, train: impl Fn(Trainer) -> w2v::Result<T>) -> T {
    let checkpoints = Folder::new();
    let checkpoint = checkpoints.path("checkpoint");
    for stops in 0.. {
        let stop = Arc::new(AtomicBool::new(false));
        let run = trainer.clone().threads(1 + stops % 3).checkpoint(&checkpoint).cancel_flag(stop.clone());
        let run = run.on_event(move |event| {
            stop.fetch_or(matches!(event, Event::Progress { .. }), Ordering::Relaxed);
        });
        match train(if stops > 0 { run.resume(&checkpoint) } else { run }) {
            Ok(model) if stops > 2 => return model,
            Ok(_) => break,
            Err(error) => assert_eq!(error.kind(), ErrorKind::Cancelled, "{error}"),
        }
    }
    panic!("the run was too short to be stopped three times");
}

#[test]
fn a_deterministic_run_that_is_stopped_again_and_again_ends_with_the_same_bytes() {
    let folder = Folder::new();
    let trainer = Trainer::new().loss(w2v::Loss::Both).deterministic(true);
    for (text, trainer) in [
        // Some of these stops fall inside an epoch.
        (sample::text().repeat(2), trainer.clone().dim(100).epochs(2)),
        (sample::lines(500), trainer.clone().dim(20).position_weights(true).subwords(3..=4)),
        (sample::lines(500), trainer.dim(20).subwords(3..=6)),
    ] {
        let corpus = Corpus::open(folder.write("text", text)).unwrap();
        let alone = trainer.train(&corpus).unwrap();
        let resumed = stopped_again_and_again(&trainer, |trainer| trainer.train(&corpus));
        alone.save(folder.path("alone")).unwrap();
        resumed.save(folder.path("resumed")).unwrap();
        assert!(
            std::fs::read(folder.path("alone")).unwrap() == std::fs::read(folder.path("resumed")).unwrap()
        );
        assert_eq!(alone.report().epochs, resumed.report().epochs);
    }
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_a_checkpoint_and_no_model() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    for (signal, code) in [("-INT", 130), ("-TERM", 143)] {
        let folder = sample::folder();
        let mut command = Command::new(env!("CARGO_BIN_EXE_w2v"));
        // An epoch takes long enough that the signal comes before its end.
        command.args("train sample.txt --dim 2000 --sample 0 --epochs 1000 --checkpoint state".split(' '));
        let mut child = command.current_dir(folder.path("")).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert_says(said.next().unwrap(), &["training on"]);
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_says(said.last().unwrap(), &["--resume state"]);
        assert_eq!(child.wait().unwrap().code(), Some(code));
        open(&folder, "state").verify().unwrap();
        assert!(!folder.path("sample.w2v").exists());
    }
}

#[test]
fn resuming_with_another_corpus_or_other_settings_names_the_difference() {
    let (folder, text) = (Folder::new(), sample::lines(500));
    folder.write("text", &text);
    folder.write("shorter", sample::lines(499));
    folder.write("reversed", text.split_inclusive('\n').rev().collect::<String>());
    folder.run("train text --checkpoint state", 0);
    for (arguments, code, says) in [
        ("text --dim 64 --window 3", 2, "--dim was 128 and is now 64, --window was 4 and is now 3"),
        ("text --deterministic", 2, "--deterministic was off and is now on"),
        ("text --keep-case", 2, "--tokenizer was unicode"),
        ("shorter", 1, "it had 8000 words and this one has 7984"),
        ("reversed", 1, "their order"),
    ] {
        assert_says(folder.run(&format!("train {arguments} --resume state"), code).1, &[says]);
    }
    assert_says(folder.run("train text -o new --resume text.w2v", 1).1, &["not a checkpoint", "--init"]);
    folder.run("train text -o new --resume state --checkpoint state --threads 1", 0);
    assert_eq!(open(&folder, "new").vectors(), open(&folder, "text.w2v").vectors());
}

/// The fixture was stopped after the first of these three epochs.
#[test]
fn a_checkpoint_of_format_version_1_resumes() {
    let folder = Folder::new();
    folder.write("text", "one two three\nthree two four\n".repeat(50));
    folder.write("state", fixture("checkpoint-1.w2v"));
    let report = folder.json("train text --dim 4 --epochs 3 --sample 0 --loss both --resume state");
    let losses = [0, 1, 2].map(|epoch| report["epochs"][epoch]["loss"].as_f64().unwrap());
    assert!(losses[1] < losses[0] && losses[2] < losses[1], "{losses:?}");
    // It goes on under the defaults that it was started with.
    let training = &folder.json("info text.w2v")["training"];
    assert!(training["lr"] == 0.025 && training["decay"] == 0.0 && training["raw-vectors"] == true);
}

#[test]
fn a_restarted_job_goes_on_from_its_checkpoint() {
    let folder = Folder::new();
    let corpus = Corpus::open(folder.write("text", sample::lines(300))).unwrap();
    let trainer = Trainer::new().dim(8).deterministic(true);
    let alone = trainer.train(&corpus).unwrap();
    let trainer = trainer.checkpoint(folder.path("state"));
    let stop_at = |end: usize| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let record = seen.clone();
        let run = trainer.clone().on_epoch(move |model| {
            let done = model.report().epochs.len();
            record.lock().unwrap().push(done);
            if done == end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        run.train(&corpus).unwrap();
        seen.lock().unwrap().clone()
    };
    assert_eq!(stop_at(3), [1, 2, 3]);
    std::fs::copy(folder.path("state"), folder.path("early")).unwrap();
    assert_eq!(stop_at(5), [4, 5]);
    // A job that first resumed another file has come further in its own.
    let (_, said) = folder.run("train text --dim 8 --deterministic --resume early --checkpoint state", 0);
    assert_says(said, &["going on from the checkpoint after epoch 5"]);
    assert_eq!(open(&folder, "text.w2v").vectors(), alone.vectors());
}

#[test]
fn a_checkpoint_replaces_nothing_but_its_own_run() {
    let folder = Folder::new();
    folder.write("text", "one two three\nthree two four\n".repeat(50));
    folder.write("other", "one two three\n".repeat(50));
    folder.write("notes", "to keep");
    folder.write("old", fixture("checkpoint-1.w2v"));
    folder.run("train text --dim 4 -o model --checkpoint state", 0);
    for (input, file, code) in [
        ("other --dim 4", "state", 1),
        ("text --dim 4 --epochs 7", "state", 2),
        ("text --dim 4 --loss both", "old", 2),
        ("text --dim 4", "model", 2),
    ] {
        let before = std::fs::read(folder.path(file)).unwrap();
        let (_, said) = folder.run(&format!("train {input} -o next --checkpoint {file}"), code);
        assert_says(said, &["--resume", "remove the file"]);
        assert_eq!(std::fs::read(folder.path(file)).unwrap(), before);
    }
    folder.run("train text -o next --checkpoint notes", 2);
    assert_eq!(folder.read("notes"), "to keep");
    folder.run("train text --dim 4 -o next --checkpoint old --resume old", 0);
}

#[test]
fn init_brings_the_settings_that_are_not_given() {
    let folder = Folder::new();
    folder.write("text", sample::lines(100));
    folder.run(
        "train text -o old --dim 4 --epochs 1 --keep-case --position-weights --window 3 --negative 2",
        0,
    );
    let settings = |flags: &str| {
        folder.run(&format!("train text -o new --init old --epochs 1{flags}"), 0);
        let info = folder.json("info new");
        assert_eq!(info["tokenizer"], "unicode-keep-case");
        let training = &info["training"];
        ["arch", "position-weights", "window", "negative"].map(|key| training[key].to_string()).join(" ")
    };
    assert_eq!(settings(""), "\"cbow\" true 3 2");
    assert_eq!(settings(" --negative 9"), "\"cbow\" true 3 9");
    assert_eq!(settings(" --arch skipgram"), "\"skipgram\" null 4 2");

    let more = Trainer::new().init(open(&folder, "old")).epochs(1).train_tokens([["a", "king", "New"]; 9]);
    assert_eq!(more.unwrap().tokenizer(), Some(w2v::Tokenizer::UnicodeKeepCase));

    folder.run("docs train text -o docs --dim 4 --epochs 1 --arch dm --window 2", 0);
    folder.run("docs train text -o more --init docs --epochs 1", 0);
    let training = &folder.json("info more")["training"];
    assert!(training["arch"] == "dm" && training["window"] == 2, "{training}");
}

#[test]
fn imported_vectors_that_have_capitals_keep_their_case() {
    let folder = Folder::new();
    folder.write("text", "Hund und Katze\n".repeat(20));
    for (old, words) in [
        ("Hund 1 2\nKatze 3 4\n", "Hund Katze und"),
        ("<UNK> 0 1\nhund 1 2\nkatze 3 4\n", "<UNK> hund katze und"),
    ] {
        folder.write("old", old);
        folder.run("train text --init old -o new", 0);
        let new = open(&folder, "new");
        assert_eq!(Vec::from_iter(new.words()).join(" "), words);
        assert_ne!(*new.get(new.word(new.len() - 3).unwrap()).unwrap(), [1.0, 2.0]);
    }
}

#[test]
fn the_format_of_init_can_be_given_as_its_refusal_says() {
    let folder = Folder::new();
    folder.write("text", "king queen\n".repeat(9));
    folder.write("old", "7 3\nking 0.5\nqueen 0.25\n");
    assert_says(folder.run("train text --init old --epochs 1", 1).1, &["--from glove"]);
    folder.run("train text --init old --epochs 1 --from glove", 0);
    assert!(open(&folder, "text.w2v").get("7").is_some());
}

#[test]
fn a_run_says_when_it_will_gain_little_from_init() {
    let folder = Folder::new();
    folder.write("text", sample::lines(200));
    folder.write("foreign", "roi 1 2\nreine 3 4\n");
    assert_says(folder.run("train text --init foreign", 0).1, &["100% of the corpus"]);
    assert_says(folder.run("train text --init text.w2v --freeze -o next", 0).1, &["no new word"]);
}

#[test]
fn init_keeps_every_old_word_adds_the_new_ones_and_adds_up_the_counts() {
    let folder = sample::folder();
    folder.run(&format!("train sample.txt {QUICK}"), 0);
    folder.write("more", sample::text().replace("king", "monarch").replace("dog", "cat") + "the king rules");
    for freeze in [false, true] {
        folder.run(
            &format!(
                "train more --init sample.w2v --sample 0 --epochs 2{}",
                if freeze { " --freeze" } else { "" }
            ),
            0,
        );
        let (old, new) = (open(&folder, "sample.w2v"), open(&folder, "more.w2v"));
        let count = |model: &Embeddings, word| model.counts().unwrap()[model.index(word).unwrap()];
        assert_eq!([count(&new, "king"), count(&new, "dog")], [count(&old, "king") + 1, count(&old, "dog")]);
        assert!(new.words().take(old.len()).eq(old.words()) && new.index("monarch") >= Some(old.len()));
        assert_eq!((new.dim(), new.get("dog")), (24, old.get("dog")));
        assert_eq!(old.words().all(|word| new.get(word) == old.get(word)), freeze);
        assert!(new.similarity("monarch", "king").unwrap() > 0.9);
    }
    assert_says(folder.run("train more --init sample.w2v --dim 50", 2).1, &["--dim is 50", "24"]);
    assert_says(folder.run("train more --init sample.w2v --max-vocab 50", 2).1, &["--max-vocab", "--init"]);
    assert_says(folder.run("train more --init sample.w2v -o sample.w2v", 2).1, &["is an input too"]);
}

#[test]
fn output_vectors_carry_over_where_they_still_apply() {
    let folder = sample::folder();
    folder.write("more", sample::text() + &"brand new words\n".repeat(9));
    // At this rate nothing is learnt, so the loss shows what training started from.
    let start = |input: &str, flags: &str| {
        let report = folder.json(&format!("train {input} -o next --sample 0 --epochs 1 --lr 1e-9 {flags}"));
        report["epochs"][0]["loss"].as_f64().unwrap()
    };
    for (loss, survives_new_words) in [("ns", true), ("hs", false)] {
        folder.run(&format!("train sample.txt {QUICK} --loss {loss}"), 0);
        folder.run("export sample.w2v -o foreign --format word2vec-text", 0);
        let from_nothing = start("sample.txt", &format!("--loss {loss}"));
        let carried =
            |input, init| start(input, &format!("--loss {loss} --init {init}")) < 0.95 * from_nothing;
        assert!(carried("sample.txt", "sample.w2v") && !carried("sample.txt", "foreign"));
        assert_eq!(carried("more", "sample.w2v"), survives_new_words);
    }
}

#[test]
fn held_out_text_is_scored_and_never_trained_on() {
    let folder = sample::folder();
    folder.write("held", sample::lines(300) + &"unheard of\n".repeat(20));
    folder.write("foreign", "nothing known here");
    folder.run(&format!("train sample.txt {QUICK} --deterministic -o without"), 0);
    let report = folder.json(&format!("train sample.txt {QUICK} --deterministic --holdout held"));
    let last = |loss: &str| report["epochs"][1][loss].as_f64().unwrap();
    assert!((last("holdout_loss") - last("loss")).abs() < 0.1 && report["corpus_words"] == 144_000);
    assert!(
        std::fs::read(folder.path("without")).unwrap() == std::fs::read(folder.path("sample.w2v")).unwrap()
    );
    assert_says(folder.run("train sample.txt --holdout foreign", 1).1, &["--holdout"]);
}

#[test]
fn init_takes_over_a_sample_that_was_given_and_none_that_was_chosen() {
    let folder = Folder::new();
    folder.write("few", sample::lines(300));
    folder.write("many", String::from_iter((0..60_000).map(|n| format!("w{} ", n % 6000))));
    let sample_after = |first: &str, second: &str| {
        folder.run(&format!("train {first} -o old --dim 4 --epochs 1"), 0);
        folder.run(&format!("train {second} -o new --init old --epochs 1"), 0);
        folder.json("info new")["training"]["sample"].as_f64().unwrap()
    };
    assert_eq!(sample_after("few", "many"), 1e-4);
    assert_eq!(sample_after("many --sample 1e-4", "few"), 1e-2);
    assert_eq!(sample_after("few --sample 0.01", "many"), 1e-2);
}

#[test]
fn a_full_vocabulary_is_not_trained_further_unasked() {
    let folder = Folder::new();
    folder.write("text", sample::lines(100));
    folder.run("train text -o old --dim 4 --epochs 1 --max-vocab 4", 0);
    assert_says(folder.run("train text -o new --init old", 2).1, &["--max-vocab 4", "a higher one"]);
    folder.run("train text -o new --init old --epochs 1 --max-vocab 9", 0);
    assert_eq!(open(&folder, "new").len(), 9);
}

#[test]
fn a_graph_s_checkpoint_brings_its_walks_or_names_the_flag_that_differs() {
    let folder = Folder::new();
    folder.write("edges", "a b\nb c\nc a\nc d\n");
    folder.run("graph train edges -o first --dim 4 --directed --q 2 --checkpoint state", 0);
    folder.run("graph train edges -o second --resume state", 0);
    assert_eq!(open(&folder, "first").vectors(), open(&folder, "second").vectors());
    let (_, said) = folder.run("graph train edges -o second --resume state --length 9", 2);
    assert_says(said, &["--length was 80 and is now 9"]);
}

#[test]
fn a_model_replaces_no_table_of_fractions() {
    let folder = Folder::new();
    let flowers = "setosa\t5.1\t3.5\nvirginica\t6.3\t3.3\n";
    folder.write("text", sample::lines(100));
    folder.write("flowers.txt", flowers);
    assert_says(folder.run("train text -o flowers.txt", 2).1, &["rows of numbers"]);
    assert_eq!(folder.read("flowers.txt"), flowers);
}
