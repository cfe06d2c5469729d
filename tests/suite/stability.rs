//! Corpora on which the default settings must neither diverge nor learn too slowly.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use w2v::{Arch, Loss, Trainer};

/// Lines in which `pad` is this percentage of the tokens, and so many `words` share the rest.
fn padded(lines: usize, length: usize, percent: u32, words: u32) -> Vec<Vec<String>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut token = || match rng.next_u32() % 100 < percent {
        true => "pad".into(),
        false => format!("w{}", rng.next_u32() % words),
    };
    (0..lines).map(|_| (0..length).map(|_| token()).collect()).collect()
}

/// No epoch's loss may be above that of a model that learns nothing.
fn assert_stable(trainer: Trainer, corpus: &[Vec<String>]) {
    let trainer = trainer.sample(0.0).min_count(1).epochs(2).threads(1);
    let untrained = trainer.clone().epochs(1).lr(1e-9).train_tokens(corpus).unwrap().report().epochs[0].loss;
    for epoch in &trainer.train_tokens(corpus).unwrap().report().epochs {
        assert!(epoch.loss < 1.1 * untrained, "a loss of {} from {untrained}", epoch.loss);
    }
}

#[test]
fn a_corpus_of_padding_or_of_four_words_does_not_diverge() {
    let (trainer, padding) = (Trainer::new().dim(32), padded(6000, 30, 90, 200));
    assert_stable(trainer.clone().window(10), &padding);
    assert_stable(trainer.clone().negative(10), &padding);
    assert_stable(trainer.clone().negative(50), &padded(1000, 30, 0, 4));
    let wide = trainer.clone().window(40).loss(Loss::HierarchicalSoftmax);
    assert_stable(wide.clone(), &padded(80, 300, 60, 50));
    assert_stable(wide.subwords(2..=3), &padded(80, 300, 0, 500));
    let model = trainer.sample(0.0).epochs(1).window(10).train_tokens(&padding).unwrap();
    assert!(model.report().warnings.iter().any(|warning| warning.contains("one word is 90% of them")));
}

#[test]
fn no_skew_window_or_number_of_negatives_diverges_at_the_default_rate() {
    let corpus = (select(vec![5, 30, 300]), select(vec![0, 30, 60, 90, 99]), select(vec![2, 4, 10, 500]));
    let losses = vec![Loss::NegativeSampling, Loss::NegativeSampling, Loss::HierarchicalSoftmax, Loss::Both];
    let settings =
        (select(vec![1, 5, 10, 40]), select(vec![1, 5, 10, 50]), select(losses), 0..4, any::<bool>());
    let config =
        Config { cases: 80, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&(corpus, settings), |((length, percent, words), settings)| {
        let (window, negative, loss, mode, fixed) = settings;
        let trainer = Trainer::new().dim(16).window(window).negative(negative).loss(loss).fixed_window(fixed);
        let trainer =
            trainer.arch(if mode < 2 { Arch::SkipGram } else { Arch::Cbow }).position_weights(mode == 3);
        assert_stable(trainer, &padded(6000 / length, length, percent, words));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn one_epoch_on_a_small_corpus_finds_clear_clusters() {
    // 60,000 tokens, of which subsampling keeps one in fifteen. Each line is from one of four clusters.
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let line = |number| Vec::from_iter((0..12).map(|_| format!("{}-{}", number % 4, rng.next_u32() % 10)));
    let corpus = Vec::from_iter((0..5000).map(line));
    for (arch, floor) in [(Arch::SkipGram, 0.6), (Arch::Cbow, 0.85)] {
        let right_share = |seed| {
            let model =
                Trainer::new().arch(arch).epochs(1).seed(seed).threads(1).train_tokens(&corpus).unwrap();
            let is_right = |word: &&str| model.similar(word, 1).unwrap()[0].word[..1] == word[..1];
            model.words().filter(is_right).count() as f64 / model.len() as f64
        };
        let mean = (1..=5).map(right_share).sum::<f64>() / 5.0;
        assert!(mean >= floor, "{arch:?}: {mean}");
    }
}
