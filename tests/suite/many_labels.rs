//! Classifiers with hundreds of labels, whose weights are sparse.

use w2v::classify::{Classifier, Examples, PredictOptions, Text, Trainer};
use w2v::nn::Random;

use crate::folder::{Folder, assert_says, fixture};

/// A label is one of 20 brands with one of 15 kinds, so no one word tells it. A text names both, among words that say nothing.
fn products(count: usize, seed: u64) -> Examples {
    let random = &mut Random::new(seed);
    let mut examples = Examples::new();
    for number in 0..count {
        let brand = number % 20;
        let kind = number / 20 % 15;
        let mut text = Vec::from_iter((0..5).map(|_| format!("the{}", random.below(2000))));
        text.extend([format!("brand{brand}"), format!("kind{kind}")]);
        random.shuffle(&mut text);
        examples.push(&format!("{brand}-{kind}"), text.join(" ")).unwrap();
    }
    examples
}

/// Each of a text's labels adds one of its two keywords. `noise` is the chance that the keyword is another label's.
fn keywords(count: usize, most_labels: usize, noise: f32, seed: u64) -> Examples {
    let random = &mut Random::new(seed);
    let mut examples = Examples::new();
    for _ in 0..count {
        let labels = Vec::from_iter((0..=random.below(most_labels)).map(|_| random.below(250)));
        let mut text = Vec::from_iter((0..4).map(|_| format!("the{}", random.below(300))));
        for &label in &labels {
            let label = if random.fraction() < noise { random.below(250) } else { label };
            text.push(format!("key{label}x{}", random.below(2)));
        }
        random.shuffle(&mut text);
        examples.push_labels(labels.iter().map(|label| format!("l{label}")), text.join(" ")).unwrap();
    }
    examples
}

fn texts(examples: &Examples) -> Vec<Text> {
    examples.iter().map(|(_, text)| text.clone()).collect()
}

#[test]
fn labels_that_share_all_their_words_are_told_apart_on_any_number_of_threads() {
    let folder = Folder::new();
    let training = products(9000, 1);
    let [trained, other] =
        [1, 3].map(|threads| Trainer::new().threads(threads).train_from_scratch(&training).unwrap());
    trained.save(folder.path("one")).unwrap();
    other.save(folder.path("three")).unwrap();
    let [one, three] = ["one", "three"].map(|name| std::fs::read(folder.path(name)).unwrap());
    assert!(one == three);
    assert_eq!(folder.json("info one")["format_version"], 5);

    let test = products(600, 2);
    let opened = Classifier::open(folder.path("one")).unwrap();
    assert!(opened.test(&test).unwrap().accuracy > 0.98);
    assert_eq!(
        opened.predict_batch(&texts(&test), 3).unwrap().texts,
        trained.predict_batch(&texts(&test), 3).unwrap().texts
    );
    assert!(opened.predict("never seen", 3).unwrap().is_empty());
}

#[test]
fn two_examples_of_each_label_are_enough() {
    let classifier = Trainer::new().train_from_scratch(&products(600, 1)).unwrap();
    assert!(classifier.test(&products(600, 2)).unwrap().accuracy > 0.9);
}

#[test]
fn probabilities_add_up_and_are_as_often_right_as_they_say() {
    let classifier = Trainer::new().train_from_scratch(&keywords(6000, 1, 0.3, 1)).unwrap();
    let test = keywords(1500, 1, 0.3, 2);
    let texts = texts(&test);
    let likeliest = classifier.predict_batch(&texts, 1).unwrap().texts;
    let sureness = likeliest.iter().map(|found| f64::from(found[0].probability)).sum::<f64>() / 1500.0;
    let accuracy = classifier.test(&test).unwrap().accuracy;
    assert!(accuracy > 0.65 && (sureness - accuracy).abs() < 0.06, "{sureness} {accuracy}");

    for text in &texts[..50] {
        let all = classifier.predict(text.clone(), usize::MAX).unwrap();
        assert_eq!(all.len(), 250);
        assert!((all.iter().map(|found| found.probability).sum::<f32>() - 1.0).abs() < 1e-4);
        for k in [1, 2, 7, 100] {
            assert_eq!(classifier.predict(text.clone(), k).unwrap(), all[..k]);
        }
        for least in [0.001, 0.01, 0.9] {
            let options = PredictOptions::new().k(250).threshold(least);
            let reaching = all.partition_point(|found| found.probability >= least);
            assert_eq!(
                classifier.predict_with(std::slice::from_ref(text), &options).unwrap().texts[0],
                all[..reaching]
            );
        }
    }
}

#[test]
fn a_text_gets_each_of_its_labels() {
    let classifier = Trainer::new().multi_label(true).train_from_scratch(&keywords(3000, 4, 0.0, 1)).unwrap();
    assert!(classifier.test(&keywords(500, 4, 0.0, 2)).unwrap().micro_f1 > 0.95);
}

#[test]
fn a_word_s_weight_is_the_fall_in_log_odds_over_all_labels() {
    for most_labels in [1, 3] {
        let trainer = Trainer::new().multi_label(most_labels > 1);
        let classifier = trainer.train_from_scratch(&keywords(2000, most_labels, 0.3, 1)).unwrap();
        let found = classifier.explain(&["the1 key7x0".into()], 1, &PredictOptions::new().k(1)).unwrap();
        let label = found[0][0].prediction.label;
        let log_odds = |text: &str| {
            let all = classifier.predict(text, usize::MAX).unwrap();
            let own = all.iter().find(|one| one.label == label).unwrap().probability;
            (own / (1.0 - own)).ln()
        };
        let word = &found[0][0].words[0];
        assert_eq!((label, &*word.word), ("l7", "key7x0"));
        assert!((word.weight - (log_odds("the1 key7x0") - log_odds("the1"))).abs() < 0.01, "{word:?}");
    }
}

#[test]
fn class_weights_multiply_a_label_s_odds() {
    let training = products(900, 1);
    let odds = |trainer: Trainer| {
        let classifier = trainer.train_from_scratch(&training).unwrap();
        let all = classifier.predict("brand3", 300).unwrap();
        let own = all.iter().find(|found| found.label == "3-7").unwrap().probability;
        own / (1.0 - own)
    };
    let ratio = odds(Trainer::new().class_weights("3-7=5".parse().unwrap())) / odds(Trainer::new());
    assert!((ratio - 5.0).abs() < 0.01, "{ratio}");
}

#[test]
fn a_small_file_keeps_the_words_that_matter() {
    let folder = Folder::new();
    let training = products(1500, 1);
    Trainer::new()
        .max_size(12_000)
        .train_from_scratch(&training)
        .unwrap()
        .save(folder.path("small"))
        .unwrap();
    assert!((11_000..=12_000).contains(&folder.path("small").metadata().unwrap().len()));
    assert!(Classifier::open(folder.path("small")).unwrap().test(&products(600, 2)).unwrap().accuracy > 0.95);
    assert_says(
        Trainer::new().max_size(2000).train_from_scratch(&training).unwrap_err(),
        &["labels take", "allow more"],
    );
}

#[test]
fn a_stored_sparse_classifier_gives_the_same_answer_and_survives_damage() {
    let folder = Folder::new();
    let bytes = fixture("classifier-5-sparse.w2v");
    let classifier = Classifier::open(folder.write("stored", &bytes)).unwrap();
    let found = classifier.predict("brand3 kind7", 1).unwrap()[0];
    assert!(found.label == "3-7" && (found.probability - 0.9877).abs() < 1e-3, "{found:?}");
    let opens = |&at: &usize| {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x81;
        let opened = Classifier::open(folder.write("damaged", damaged));
        opened.is_ok_and(|classifier| classifier.predict("brand3 kind7", 300).is_ok())
    };
    let places = Vec::from_iter((0..bytes.len()).step_by(29));
    assert!((1..places.len()).contains(&places.iter().filter(|at| opens(at)).count()));
}
