//! Weight decay, position weights, and how a model's vectors are made from its rows.

use w2v::{Arch, Embeddings, Trained, Trainer};

use crate::folder::{Folder, assert_says, fixture};
use crate::sample::{self, QUICK};

fn train(trainer: Trainer, text: &str) -> Trained {
    let trainer = trainer.dim(16).sample(0.0).epochs(2).threads(1);
    trainer.train_tokens(text.lines().map(|line| line.split(' '))).unwrap()
}

fn length(values: &[f32]) -> f32 {
    values.iter().map(|value| value * value).sum::<f32>().sqrt()
}

#[test]
fn a_vector_is_the_input_row_and_a_share_of_the_output_row_less_their_mean() {
    let (folder, text) = (Folder::new(), sample::lines(1000));
    for (arch, share, centring) in [(Arch::SkipGram, 0.0, 0.6), (Arch::Cbow, 1.0, 1.0)] {
        train(Trainer::new().arch(arch), &text).save(folder.path("model")).unwrap();
        let model = Embeddings::open(folder.path("model")).unwrap();
        let raw = train(Trainer::new().arch(arch).raw_vectors(true), &text);
        assert!(model.input_vectors() == raw.vectors() && raw.input_vectors() == raw.vectors());
        assert_eq!(model.output_vectors(), raw.output_vectors());
        let sums = Vec::from_iter(
            raw.vectors().iter().zip(raw.output_vectors().unwrap()).map(|(a, b)| a + share * b),
        );
        for (at, found) in model.vectors().iter().enumerate() {
            let mean = sums[at % 16..].iter().step_by(16).sum::<f32>() / model.len() as f32;
            assert!((found - (sums[at] - centring * mean)).abs() < 1e-5);
        }
    }
}

#[test]
fn decay_shrinks_the_rows_by_e_to_its_power_and_its_default_follows_the_rate() {
    // At this rate nothing is learnt.
    let [whole, decayed] =
        [0.0, 1.5].map(|decay| train(Trainer::new().lr(1e-12).decay(decay), &sample::lines(100)));
    assert!((length(whole.input_vectors()) / length(decayed.input_vectors()) - 1.5f32.exp()).abs() < 1e-3);

    let folder = Folder::new();
    folder.write("text", sample::lines(100));
    for (flags, lr, decay) in [
        ("", 0.035, 0.3),
        (" --lr 0.0175", 0.0175, 0.15),
        (" --lr 0.1", 0.1, 0.3),
        (" --init text.w2v -o next", 0.025, 0.0),
    ] {
        folder.run(&format!("train text --dim 4 --epochs 5{flags}"), 0);
        let info = folder.json(if flags.contains("next") { "info next" } else { "info text.w2v" });
        assert_eq!([&info["training"]["lr"], &info["training"]["decay"]], [lr, decay], "{flags}");
    }
}

#[test]
fn under_init_an_absent_or_frozen_word_keeps_its_bits() {
    let folder = Folder::new();
    folder.write("text", sample::lines(1000));
    folder.write("more", sample::lines(1000).replace("violin", "viola"));
    let open = |name| Embeddings::open(folder.path(name)).unwrap();
    for mode in ["--raw-vectors", "--arch cbow", "--position-weights", "--subwords 3-4"] {
        folder.run(&format!("train text {QUICK} {mode}"), 0);
        let more = format!("train more {QUICK} {mode} --init text.w2v");
        assert_says(folder.run(&format!("{more} --decay 2"), 2).1, &["--decay", "leave it out"]);
        folder.write("state", "");
        folder.run(&format!("{more} --checkpoint state"), 0);
        let old = open("text.w2v");
        for new in [open("more.w2v"), open("state")] {
            assert!(old.get("violin") == new.get("violin") && old.get("king") != new.get("king"), "{mode}");
        }
        folder.run(&format!("{more} --freeze"), 0);
        let frozen = open("more.w2v");
        assert!(old.words().all(|word| old.get(word) == frozen.get(word)), "{mode}");
        assert!(frozen.similarity("viola", "violin").unwrap() > 0.7, "{mode}");
    }
    assert_says(folder.run("train more --init text.w2v --freeze --raw-vectors", 2).1, &["not raw"]);
}

#[test]
fn a_run_does_not_resume_with_other_vectors_of_the_same_words() {
    let folder = Folder::new();
    folder.write("text", sample::lines(200));
    folder.run("train text --dim 4 -o first", 0);
    folder.run("train text --dim 4 -o second --seed 2", 0);
    folder.run("train text --init first --checkpoint state", 0);
    folder.run("train text --init first --resume state", 0);
    assert_says(folder.run("train text --init second --resume state", 1).1, &["other vectors as --init"]);
}

#[test]
fn position_weights_tell_apart_words_that_differ_only_in_their_order() {
    // Every word of a to d has the same neighbours. But a and b follow the x, and c and d come before it.
    let line = |n: usize| {
        let (x, y, word) = (n / 4 % 3, n / 12 % 3, ["a", "b", "c", "d"][n % 4]);
        if n % 4 < 2 { format!("x{x} {word} y{y}\n") } else { format!("y{y} {word} x{x}\n") }
    };
    let text = String::from_iter((0..20_000).map(line));
    let gap = |trainer: Trainer| {
        let model = train(trainer.arch(Arch::Cbow).window(1), &text);
        model.similarity("a", "b").unwrap() - model.similarity("a", "c").unwrap()
    };
    let (plain, weighted) = (gap(Trainer::new()), gap(Trainer::new().position_weights(true)));
    assert!(plain.abs() < 0.05 && weighted > 0.3, "{plain} and {weighted}");
}

/// The fixture was stopped after the first of these three epochs.
#[test]
fn a_checkpoint_with_decay_and_position_weights_resumes() {
    let folder = Folder::new();
    folder.write("text", "one two three\nthree two four\n".repeat(200));
    folder.write("state", fixture("checkpoint-1-position-weights.w2v"));
    let report =
        folder.json("train text --dim 4 --epochs 3 --sample 0 --position-weights --window 2 --resume state");
    let losses = [0, 1, 2].map(|epoch| report["epochs"][epoch]["loss"].as_f64().unwrap());
    assert!(losses[1] < losses[0] && losses[2] < losses[1], "{losses:?}");
}
