//! Collocations, alone and in training.

use w2v::{Embeddings, ErrorKind, PhraseOptions, Trainer};

use crate::folder::{Folder, assert_says};
use crate::quality::data;
use crate::sample;

/// The sample, with a few names and a word that occurs once in every tenth line.
fn folder() -> Folder {
    let names = ["New York City", "Lord of the Rings", "Hong Kong", "New York"];
    let line = |(number, line): (usize, &str)| match number % 10 {
        0 => {
            line.replace(" near ", &format!(" near {}, by ", names[number / 10 % 4]))
                + &format!(" rare{number}\n")
        }
        _ => format!("{line}\n"),
    };
    let folder = Folder::new();
    folder.write("text", sample::lines(800).lines().enumerate().map(line).collect::<String>());
    folder
}

fn listed(folder: &Folder, flags: &str) -> Vec<String> {
    let printed = folder.run(&format!("phrases text{flags}"), 0).0;
    let mut phrases: Vec<_> =
        printed.lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect();
    // A few of the sample's own pairs are phrases by chance.
    phrases.retain(|phrase| {
        ["new", "york", "lord", "Lord", "hong", "of_", "the_"].iter().any(|word| phrase.starts_with(word))
    });
    phrases.sort();
    phrases
}

#[test]
fn connectors_stand_only_inside_phrases_and_later_passes_make_longer_ones() {
    let folder = folder();
    let once = ["hong_kong", "lord_of_the_rings", "new_york", "york_city"];
    assert_eq!(listed(&folder, ""), once);
    assert_eq!(listed(&folder, " --scoring npmi --threshold 0.7"), once);
    assert_eq!(
        listed(&folder, " --passes 2"),
        ["hong_kong", "lord_of_the_rings", "new_york", "new_york_city", "york_city"]
    );
    assert_eq!(listed(&folder, " --min-count 21"), ["new_york"]);
    assert!(listed(&folder, " --keep-case").contains(&"Lord_of_the_Rings".into()));
    assert!(listed(&folder, " --no-connectors").contains(&"lord_of".into()));
    folder.write("connectors", "York\r\nof\r\nthe\r\n");
    assert_eq!(
        listed(&folder, " --connectors connectors"),
        ["hong_kong", "lord_of_the_rings", "new_york_city"]
    );

    let tokens = folder.run("tokenize text", 0).0.split_whitespace().count() as f64;
    let found = folder.json("phrases text");
    let new_york = found.as_array().unwrap().iter().find(|phrase| phrase["phrase"] == "new_york").unwrap();
    assert!(
        new_york["count"] == 40
            && (new_york["score"].as_f64().unwrap() - 35.0 * tokens / 1600.0).abs() < 1e-9
    );
}

#[test]
fn a_phrase_crosses_neither_a_line_nor_a_rare_word() {
    let folder = Folder::new();
    folder.write("text", (0..50).map(|n| format!("left rare{n} right\nover\nunder\n")).collect::<String>());
    let (printed, said) = folder.run("phrases text --threshold 0 -o -", 0);
    assert_eq!(printed, folder.read("text"));
    assert_says(said, &["no phrase was found", "--threshold"]);
    folder.run("train text --phrases --phrase-threshold 0 --dim 4", 0);
    assert_eq!(folder.json("info text.w2v")["phrases"], 0);
}

#[test]
fn the_joined_text_keeps_every_token_and_trains_as_the_flag_does() {
    let folder = folder();
    folder.write("text", folder.read("text") + &"北京 naïve café's 3.5\n".repeat(9));
    folder.run("phrases text -o joined --passes 2 --threads 3", 0);
    let joined = folder.read("joined");
    assert!(joined.contains(" new_york_city by ") && joined.contains("北京_naïve_café's_3.5\n"));
    assert_eq!(joined.replace('_', " "), folder.run("tokenize text", 0).0);
    assert_eq!(joined, folder.run("tokenize joined", 0).0);

    let flags = "--dim 8 --epochs 1 --sample 0 --deterministic";
    folder.run(&format!("train joined {flags}"), 0);
    folder.run(&format!("train text {flags} --phrases --phrase-passes 2 --holdout joined"), 0);
    let [after, within] = ["joined.w2v", "text.w2v"].map(|name| Embeddings::open(folder.path(name)).unwrap());
    assert!(
        after.words().eq(within.words())
            && after.counts() == within.counts()
            && after.vectors() == within.vectors()
    );
}

#[test]
fn a_model_joins_its_phrases_in_queries_and_texts_and_hands_them_on() {
    let folder = folder();
    folder.run("train text --dim 8 --epochs 1 --sample 0 --phrases --phrase-passes 2 --checkpoint state", 0);
    folder.run("export text.w2v -o top --format w2v --top-words 200", 0);
    folder.write("more", "she left new york city for hong kong\n".repeat(3));
    folder.run("train more --init text.w2v", 0);
    for name in ["text.w2v", "state", "top", "more.w2v"] {
        let model = Embeddings::open(folder.path(name)).unwrap();
        assert_eq!(model.tokenize("New York City, or York?"), ["new_york_city", "or", "york"]);
        assert_eq!(model.text_vector("Hong Kong").unwrap(), *model.get("hong_kong").unwrap());
        let count = model.counts().unwrap()[model.find("Hong  Kong").unwrap()];
        assert_eq!(count, if name == "more.w2v" { 23 } else { 20 });
    }
    let spaced = folder.command("similar text.w2v").arg("new york").output().unwrap().stdout;
    assert_eq!(String::from_utf8(spaced).unwrap(), folder.run("similar text.w2v new_york", 0).0);
}

#[test]
fn settings_of_phrases_that_make_no_sense_are_refused() {
    let folder = folder();
    for (arguments, says) in [
        ("phrases text --passes 0", "1 to 8"),
        ("phrases text --scoring npmi --threshold 10", "from -1 to 1"),
        ("phrases text --threshold nan", "from 0 up"),
        ("phrases text -o text", "is an input too"),
        ("phrases text -o - --list", "standard output"),
        ("train text --phrase-passes 2", "add --phrases"),
    ] {
        assert_says(folder.run(arguments, 2).1, &[says]);
    }
    let ids = Trainer::new().phrases(PhraseOptions::new()).train_ids([[1, 2]]);
    assert_eq!(ids.unwrap_err().kind(), ErrorKind::Setting);
}

#[test]
#[ignore = "needs real data"]
fn wiki8_has_names_for_phrases_and_no_connectors_at_their_ends() {
    let printed = Folder::new().command("phrases").arg(data("wiki8.xz")).output().unwrap().stdout;
    let printed = String::from_utf8(printed).unwrap();
    let phrases: Vec<_> = printed.lines().map(|line| line.split('\t').next().unwrap()).collect();
    assert!(["los_angeles", "hong_kong", "new_york"].iter().all(|name| phrases.contains(name)));
    assert!(!phrases.iter().any(|phrase| phrase.starts_with("of_") || phrase.ends_with("_the")));
}

#[test]
fn saved_phrases_are_listed_and_joined_as_when_they_were_found() {
    let folder = folder();
    let list = folder.run("phrases text --keep-case --passes 2 --list --save saved -o joined", 0).0;
    assert_eq!(folder.run("phrases --load saved", 0).0, list);
    assert_eq!(folder.run("phrases text --load saved -o -", 0).0, folder.read("joined"));
    folder.write("other", "To New York City, not new york\n");
    assert_eq!(folder.run("phrases other --load saved -o -", 0).0, "To New_York_City not new york\n");
    folder.write("none", "quite unlike\n");
    assert_eq!(folder.run("phrases none --load saved -o -", 0).0, "quite unlike\n");

    let opened = w2v::Phrases::open(folder.path("saved")).unwrap();
    assert_eq!(opened.apply(["Hong", "Kong"]), ["Hong_Kong"]);
    assert_says(opened.write_corpus(Vec::new()).unwrap_err(), &["no corpus"]);
    assert_says(folder.run("phrases other --load text -o -", 1).1, &["is not a phrase list", "--save"]);
    assert_says(folder.run("phrases other --load saved --passes 2 -o -", 2).1, &["--passes"]);
    assert_says(folder.run("phrases other --load saved", 2).1, &["-o"]);
    assert_says(folder.run("phrases other --load saved -o saved", 2).1, &["overwritten"]);
}

#[test]
fn a_label_of_fasttext_s_is_joined_to_nothing() {
    let folder = Folder::new();
    let line = |number| format!("__label__a hong kong w{number}\nx{number} y{number} z{number}\n");
    folder.write("text", (0..50).map(line).collect::<String>());
    let joined = folder.run("phrases text --tokenizer whitespace --scoring npmi -o -", 0).0;
    assert!(joined.starts_with("__label__a hong_kong w0\n"), "{joined}");
}

#[test]
fn phrases_of_chinese_words_read_back_as_one_token() {
    let folder = Folder::new();
    folder.write("zh", "北京大学\n我们\n".repeat(9));
    folder.run("phrases zh --scoring npmi -o joined", 0);
    assert_eq!(folder.run("tokenize joined", 0).0, "北京_大学\n我们\n".repeat(9));
}
