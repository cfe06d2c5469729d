//! Classifiers with no word vectors, with subwords, and within a size.

use w2v::ErrorKind;
use w2v::classify::{ClassWeights, Classifier, Encoder, Examples, Text, Trainer};
use w2v::nn::Random;

use crate::folder::{Folder, assert_says, fixture};
use crate::quality::data;

/// Each text has a few words of its label's among many that say nothing. `words` is the number of either kind.
fn examples(count: usize, words: usize, seed: u64) -> Examples {
    let (random, mut examples) = (&mut Random::new(seed), Examples::new());
    for label in ["cat", "dog", "owl"].into_iter().cycle().take(count) {
        let mut text: Vec<_> = (0..12).map(|_| format!("the{}", random.below(words))).collect();
        text.extend((0..3).map(|_| format!("{label}{}", random.below(words / 50))));
        random.shuffle(&mut text);
        examples.push(label, text.join(" ")).unwrap();
    }
    examples
}

#[test]
fn with_subwords_every_encoder_knows_unseen_words() {
    let (folder, training) = (Folder::new(), examples(150, 200, 1));
    let mut unseen = Examples::new();
    (0..30).for_each(|number| {
        unseen
            .push(
                ["cat", "dog", "owl"][number % 3],
                format!("the1 {}s the2", ["cat", "dog", "owl"][number % 3]),
            )
            .unwrap()
    });
    for encoder in [Encoder::Mean, Encoder::Cnn, Encoder::Lstm, Encoder::Attention] {
        let trainer = Trainer::new().encoder(encoder).dim(16).lr(0.02).epochs(6).batch(8).validation(0.0);
        let trainer = if encoder == Encoder::Mean { trainer } else { trainer.units(16) };
        let trained = trainer.subwords(3..=4).train_from_scratch(&training).unwrap();
        trained.save(folder.path("model")).unwrap();
        let opened = Classifier::open(folder.path("model")).unwrap();
        assert_eq!(opened.test(&unseen).unwrap().accuracy, 1.0, "{encoder}");
        assert_eq!(opened.predict("owls", 3).unwrap(), trained.predict("owls", 3).unwrap());
    }
    let default = Trainer::new().train_from_scratch(&training).unwrap();
    assert_eq!(default.test(&unseen).unwrap().accuracy, 1.0);
    let plain = Trainer::new().subwords(None).train_from_scratch(&training).unwrap();
    assert!(
        plain.test(&unseen).unwrap().accuracy < 0.4
            && plain.test(&examples(90, 200, 2)).unwrap().accuracy > 0.95
    );
}

#[test]
fn the_linear_classifier_repeats_on_any_number_of_threads_and_gives_no_label_to_gibberish() {
    let folder = Folder::new();
    let bytes = |threads| {
        let trained = Trainer::new().threads(threads).train_from_scratch(&examples(1200, 200, 1)).unwrap();
        trained.save(folder.path("model")).unwrap();
        std::fs::read(folder.path("model")).unwrap()
    };
    assert!(bytes(1) == bytes(3));
    assert_eq!(folder.json("info model")["format_version"], 5);
    let classifier = Classifier::open(folder.path("model")).unwrap();
    assert_eq!(classifier.predict("dogs", 1).unwrap()[0].label, "dog");
    assert_eq!(classifier.predict("gwlt hgcw", 1).unwrap(), []);
}

#[test]
fn the_linear_classifier_s_probabilities_follow_the_labels_shares_and_weights() {
    let mut examples = Examples::new();
    for number in 0..1200 {
        let (label, text) = [
            ("a", "one"),
            ("a", "one"),
            ("a", "one"),
            ("b", "one"),
            ("b", "two"),
            ("b", "two"),
            ("b", "two"),
            ("a", "two"),
        ][number % 8];
        examples.push(label, text).unwrap();
    }
    let chance_of_a = |weights: &str| {
        let trainer = Trainer::new().class_weights(weights.parse::<ClassWeights>().unwrap());
        let classifier = trainer.train_from_scratch(&examples).unwrap();
        classifier.predict("one", 2).unwrap().iter().find(|one| one.label == "a").unwrap().probability
    };
    assert!((chance_of_a("none") - 0.75).abs() < 0.1);
    assert!(chance_of_a("b=9") < 0.5);
}

#[test]
fn a_word_that_its_n_grams_stand_in_for_gets_as_sure_a_label() {
    let classifier = Trainer::new().train_from_scratch(&examples(1200, 200, 1)).unwrap();
    let log_odds = |text: &str| {
        let given = classifier.predict(text, 2).unwrap();
        assert_eq!(given[0].label, "dog");
        (given[0].probability / given[1].probability).ln()
    };
    let [known, unknown] = ["dog1", "dog1111"].map(log_odds);
    assert!(unknown > 0.5 * known, "{known} {unknown}");
}

#[test]
fn a_flag_that_asks_for_a_network_is_named_unless_a_rare_label_keeps_the_linear_classifier() {
    let folder = Folder::new();
    for (every, flags, is_linear) in [
        (2, "--patience 2", false),
        (2, "--dim 8", false),
        (10, "--patience 2 --dim 8", true),
        (10, "--dim 1", false),
    ] {
        let line = |number| if number % every == 0 { "few\tone word\n" } else { "many\tanother word\n" };
        folder.write("train", String::from_iter((0..60).map(line)));
        let said = folder.run(&format!("classify train train -o model --epochs 2 {flags}"), 0).1;
        let flag = flags.split(' ').next().unwrap();
        assert_eq!(said.contains(&format!("{flag} trains a network")), !is_linear, "{said}");
        assert_eq!(folder.json("info model")["format_version"] == 5, is_linear, "{flags}");
    }
}

/// One text in 40 has the label `rare`. Most of those have one of three words, among words that say nothing.
fn with_rare_label(count: usize, seed: u64) -> Examples {
    let random = &mut Random::new(seed);
    let mut examples = Examples::new();
    for number in 0..count {
        let mut text: Vec<_> = (0..8).map(|_| format!("the{}", random.below(3000))).collect();
        let is_rare = number % 40 == 0;
        if is_rare && random.below(5) > 0 {
            text[0] = format!("sign{}", random.below(3));
        }
        examples.push(if is_rare { "rare" } else { "other" }, text.join(" ")).unwrap();
    }
    examples
}

#[test]
fn a_rare_label_is_learned_by_default() {
    let training = with_rare_label(1600, 1);
    let test = with_rare_label(2000, 2);
    for (trainer, floor) in [
        (Trainer::new(), 0.8),
        (Trainer::new().hidden(8), 0.65),
        (Trainer::new().encoder(Encoder::Cnn).units(8).dim(8), 0.65),
    ] {
        let scores = trainer.train_from_scratch(&training).unwrap().test(&test).unwrap();
        assert!(scores.macro_f1 > floor, "{scores:?}");
    }
}

#[test]
#[ignore = "needs real data"]
fn fear_is_told_from_the_other_emotions() {
    let fear_or_other = |part: &str, most: usize| {
        let all = Examples::open(data(&format!("classify/emotions.{part}.tsv.gz"))).unwrap();
        let mut examples = Examples::new();
        for (labels, text) in all.iter().take(most) {
            let has_fear = labels.split(',').any(|label| label == "fear");
            examples.push(if has_fear { "fear" } else { "other" }, text.clone()).unwrap();
        }
        examples
    };
    let classifier = Trainer::new().train_from_scratch(&fear_or_other("train", 8000)).unwrap();
    let test = fear_or_other("test", usize::MAX);
    let chances = |label: &str| {
        let chance = |(_, text): (&str, &Text)| {
            let given = classifier.predict(text.clone(), 2).unwrap();
            given.iter().find(|one| one.label == "fear").map_or(0.0, |one| one.probability)
        };
        Vec::from_iter(test.iter().filter(|example| example.0 == label).map(chance))
    };
    let [fears, others] = ["fear", "other"].map(chances);
    let in_order: usize = fears.iter().map(|fear| others.iter().filter(|&other| other < fear).count()).sum();
    let auc = in_order as f64 / (fears.len() * others.len()) as f64;
    let macro_f1 = classifier.test(&test).unwrap().macro_f1;
    assert!(auc >= 0.87 && macro_f1 >= 0.65, "{auc} {macro_f1}");
}

#[test]
fn a_small_set_s_held_out_examples_are_trained_on_in_the_end() {
    let mut examples = Examples::new();
    (0..200).for_each(|number| examples.push(["even", "odd"][number % 2], format!("w{number}")).unwrap());
    let (folder, classifier) = (Folder::new(), Trainer::new().train_from_scratch(&examples).unwrap());
    classifier.save(folder.path("model")).unwrap();
    assert_eq!((classifier.report().unwrap().examples, classifier.report().unwrap().held_out), (180, 20));
    assert_eq!(folder.json("info model")["words"], 200);
}

#[test]
fn a_classifier_is_pruned_by_default_and_fits_any_size_that_its_layers_do() {
    let (folder, training, test) = (Folder::new(), examples(2400, 20_000, 1), examples(600, 20_000, 2));
    let train = |trainer: Trainer| {
        let trained = trainer.epochs(3).validation(0.0).train_from_scratch(&training)?;
        trained.save(folder.path("model"))?;
        let opened = Classifier::open(folder.path("model"))?;
        assert_eq!(opened.predict("the1 cat1", 3)?, trained.predict("the1 cat1", 3)?);
        opened.save(folder.path("again"))?;
        assert!(std::fs::read(folder.path("again")).unwrap() == std::fs::read(folder.path("model")).unwrap());
        Ok::<_, w2v::Error>((
            folder.path("model").metadata().unwrap().len(),
            opened.test(&test)?.accuracy,
            trained.report().unwrap().new_words,
        ))
    };
    let (whole, accuracy, words) = train(Trainer::new()).unwrap();
    assert!(accuracy > 0.95, "{accuracy}");
    assert!(folder.json("info model")["words"].as_u64().unwrap() < words as u64);
    assert_eq!(train(Trainer::new().max_size(whole)).unwrap().0, whole);
    for most in [whole - 1, 40_001] {
        let (size, small, _) = train(Trainer::new().max_size(most)).unwrap();
        assert!(size <= most && size > most - 1000 && small > accuracy - 0.02, "{size} {small} {accuracy}");
    }
    assert_says(train(Trainer::new().max_size(4000)).unwrap_err(), &["--max-size is 4.0 kB", "--dim"]);
}

#[test]
fn flags_that_do_not_go_together_are_refused_before_any_input_is_read() {
    let folder = Folder::new();
    for (flags, says) in [
        ("--freeze", "give --vectors"),
        ("--keep-words 5", "give --vectors"),
        ("--dim 8 --vectors vectors", "--dim is set by --vectors"),
        ("--subwords 4-2", "--subwords is 4-2"),
        ("--max-size 5parsecs", "such as 500kB"),
    ] {
        assert_says(folder.run(&format!("classify train train.tsv -o model {flags}"), 2).1, &[says]);
    }
}

#[test]
fn files_of_format_versions_2_and_5_give_the_same_answers_and_no_damage_to_them_crashes() {
    let folder = Folder::new();
    for (name, expected) in [("2-quantised", 0.5023), ("2-multi-label", 0.5806), ("5-linear", 0.8360)] {
        let (whole, random) = (fixture(&format!("classifier-{name}.w2v")), &mut Random::new(1));
        let classifier = Classifier::open(folder.write("model", &whole)).unwrap();
        let answers = classifier.predict("The dogs, new cat", 2).unwrap();
        let cat = answers.iter().find(|answer| answer.label == "cat").unwrap();
        assert!((cat.probability - expected).abs() < 1e-4, "{name}: {cat:?}");
        for _ in 0..400 {
            let mut bytes = whole.clone();
            bytes[random.below(whole.len())] ^= 1 << random.below(8);
            let answer = Classifier::open(folder.write("model", bytes))
                .and_then(|one| one.predict("the cat dog", 2).map(drop));
            assert!(answer.is_ok() || answer.is_err_and(|error| error.kind() == ErrorKind::Input));
        }
    }
}

#[test]
#[ignore = "needs real data"]
fn real_texts_are_classified_well_with_no_vectors() {
    let folder = Folder::new();
    for (set, flags, floors) in [
        ("classify/trec6.{}.tsv", "--max-size 500kB", [0.89, 0.85]),
        ("classify/sst2.{}.tsv", "", [0.83, 0.83]),
        ("classify/banking77.{}.tsv.gz", "", [0.91, 0.91]),
        ("classify/languages.{}.tsv.gz", "", [0.96, 0.95]),
        ("classify/emotions.{}.tsv.gz", "--multi-label --epochs 4", [0.55, 0.43]),
    ] {
        let path = |part| data(&set.replace("{}", part));
        folder
            .command(format!("classify train -o model {flags}").trim_end())
            .arg(path("train"))
            .assert()
            .success();
        std::fs::copy(path("test"), folder.path("test")).unwrap();
        let scores = folder.json("classify test model test");
        let scores = ["micro_f1", "macro_f1"].map(|key| scores[key].as_f64().unwrap());
        println!("{set}: {scores:?}");
        assert!(scores[0] >= floors[0] && scores[1] >= floors[1], "{set}: {scores:?}");
    }
}
