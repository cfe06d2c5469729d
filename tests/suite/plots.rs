//! `w2v plot`. What the page does in a browser is tested in `tests/python`.

use std::collections::HashSet;

use w2v::nn::Random;
use w2v::{Embeddings, MapLayout, MapOptions, Metric, SearchOptions, WordMap};

use crate::folder::{Folder, assert_says};

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("model", "cat 1 0 0\ndog 0.9 0.1 0\n</script><b> 0 1 0\nR&D\u{1} 0 0 1\n");
    folder
}

/// 600 words in 30 groups of 20, which need more than two dimensions. Word `n` is in group `n % 30`.
fn groups() -> Embeddings {
    let random = &mut Random::new(1);
    let (centres, noise) = (random.uniform(30 * 24, 1.0), random.uniform(600 * 24, 0.6));
    let vectors = noise.iter().zip(centres.iter().cycle()).map(|(noise, centre)| noise + centre).collect();
    Embeddings::new((0..600).map(|word| format!("w{word}")), vectors, 24).unwrap()
}

/// The share of the words' 10 nearest by cosine that are among their 10 nearest dots.
fn neighbours_kept(model: &Embeddings, options: &MapOptions) -> f64 {
    let map = WordMap::with_options(model, model.words(), options).unwrap();
    let places: Vec<_> = map.coordinates().collect();
    let kept = |&(word, [x, y]): &(&str, [f64; 2])| {
        let mut dots: Vec<_> =
            places.iter().map(|(other, at)| ((at[0] - x).hypot(at[1] - y), *other)).collect();
        dots.select_nth_unstable_by(10, |a, b| a.0.total_cmp(&b.0));
        let hits = model.similar(word, 10).unwrap();
        hits.iter().filter(|hit| dots[..=10].iter().any(|dot| dot.1 == hit.word)).count()
    };
    places.iter().map(kept).sum::<usize>() as f64 / (10 * places.len()) as f64
}

/// The colour of a word's dot in a picture.
fn colour<'a>(picture: &'a str, word: &str) -> &'a str {
    let before = picture.split_once(&format!("\"><title>{word}</title></circle>")).unwrap().0;
    before.rsplit_once('"').unwrap().1
}

#[test]
fn the_default_layout_keeps_neighbours_that_pca_loses() {
    let model = groups();
    let tsne = neighbours_kept(&model, &MapOptions::new());
    let pca = neighbours_kept(&model, &MapOptions::new().layout(MapLayout::Pca));
    assert!(tsne > 0.65 && pca < 0.4, "{tsne} and {pca}");
}

#[test]
fn a_seed_gives_the_same_places_on_any_number_of_threads() {
    let folder = Folder::new();
    groups().save(folder.path("model")).unwrap();
    let places = |flags: &str| {
        let (_, notes) =
            folder.run(&format!("plot model --top-words 600 -o map.svg --coordinates places {flags}"), 0);
        assert_says(notes, &["t-SNE"]);
        folder.read("places")
    };
    let first = places("--threads 1");
    assert_eq!(first, places("--threads 3"));
    assert_ne!(first, places("--seed 2"));
    assert_eq!(first.lines().count(), 600);
    for (line, number) in first.lines().zip(0..) {
        let [word, x, y] = Vec::from_iter(line.split('\t'))[..] else { panic!("{line}") };
        assert_eq!(word, format!("w{number}"));
        assert!([x, y].iter().all(|value| value.parse::<f64>().unwrap().abs() <= 0.5), "{line}");
    }
}

#[test]
fn equal_and_zero_vectors_get_places() {
    let vectors = [[0.0, 0.0], [1.0, 2.0]].map(|vector| vector.repeat(60)).concat();
    let model = Embeddings::new((0..120).map(|word| word.to_string()), vectors, 2).unwrap();
    for count in [1, 2, 4, 60, 120] {
        let map = WordMap::new(&model, model.words().take(count)).unwrap();
        assert_eq!(
            map.coordinates().filter(|(_, at)| at.iter().all(|value| value.abs() < 0.51)).count(),
            count
        );
    }
}

#[test]
fn without_labels_the_colours_are_clusters_or_the_given_words_groups() {
    let folder = Folder::new();
    groups().save(folder.path("model")).unwrap();
    folder.run("plot model -o map.svg", 0);
    let picture = folder.read("map.svg");
    let colours: Vec<_> = (0..300).map(|word| colour(&picture, &format!("w{word}"))).collect();
    assert_eq!(HashSet::<&&str>::from_iter(&colours).len(), 10);
    assert!((30..300).filter(|&word| colours[word] == colours[word % 30]).count() > 220);

    folder.run("plot model w0 w1 --neighbours 19 -o map.svg", 0);
    let picture = folder.read("map.svg");
    assert_eq!(
        [colour(&picture, "w30"), colour(&picture, "w31")],
        [colour(&picture, "w0"), colour(&picture, "w1")]
    );
    assert_ne!(colour(&picture, "w0"), colour(&picture, "w1"));
    assert_eq!(picture.matches("r=\"7\"").count(), 2);
}

#[test]
fn every_form_of_a_label_file_gives_the_same_picture() {
    let folder = Folder::new();
    folder.write("model", "cat 1 0\ndog 0.9 0.1\noak 0 1\nnode 1 1\n");
    let picture = |labels: &str, flags: &str| {
        folder.write("labels", labels);
        let (_, warnings) = folder.run(&format!("plot model --quiet -o map.svg --labels labels{flags}"), 0);
        assert_eq!(warnings, "", "{labels}");
        folder.read("map.svg")
    };
    let first = picture("cat pet wild\ndog pet\noak <tree>\n", "");
    assert_eq!(colour(&first, "cat"), colour(&first, "dog"));
    assert_eq!(HashSet::from(["cat", "oak", "node"].map(|word| colour(&first, word))).len(), 3);
    assert_says(&first, &["coloured by label", ">wild<", ">&lt;tree&gt;<", ">no label<"]);

    let rows = [("cat", "pet"), ("cat", "wild"), ("dog", "pet"), ("oak", "<tree>")];
    for (header, row, flags) in [
        ("# a note, with a comma\r\nnode label\r\n", "WORD  LABEL\r\n", ""),
        ("", "WORD\tLABEL\n", ""),
        ("", "WORD\tLABEL\tthe text of a document\n", ""),
        ("label node\n", "LABEL WORD\n", ""),
        ("Label,Item\n", "LABEL,WORD\n", ""),
        ("", "{\"id\": \"WORD\", \"label\": [\"LABEL\"]}\n", ""),
        ("sku;kind\n", "WORD;LABEL\n", " --id-column sku --label-column kind"),
        ("", "LABEL,WORD\n", " --id-column 2 --label-column 1"),
    ] {
        let rows = rows.map(|(word, label)| row.replace("WORD", word).replace("LABEL", label));
        assert_eq!(picture(&(header.to_owned() + &rows.concat()), flags), first, "{row}");
    }
}

#[test]
fn labels_that_do_not_fit_the_model_are_reported() {
    let folder = folder();
    let run = |labels: &str, code| {
        folder.write("labels", labels);
        folder.run("plot model -o map.svg --labels labels", code).1
    };
    assert_says(run("pet cat\npet dog\n", 1), &["no label to anything", "\"pet\" in line 1"]);
    assert_says(run("cat,pet,wild\n", 1), &["line 1", "--label-column"]);
    assert_says(run("sku,label\ncat,pet\n", 1), &["--id-column"]);
    assert!(!folder.path("map.svg").exists());
    assert_says(run("cat pet\ncow farm\n", 0), &["lacks 1 of", "\"cow\" in line 2"]);
}

#[test]
fn a_word_with_a_space_is_not_cut_into_a_word_and_a_label() {
    let folder = Folder::new();
    let model = Embeddings::new(["red", "red mug", "oak"], vec![1.0, 0.0, 0.0, 1.0, 1.0, 1.0], 2).unwrap();
    model.save(folder.path("model")).unwrap();
    let plot = "plot model -o map.svg --labels labels";
    folder.write("labels", "oak tree\nred mug kitchen\n");
    assert_says(folder.run(plot, 1).1, &["line 2", "\"red mug\"", "put a tab"]);
    folder.write("labels", "oak\ttree\nred mug\tkitchen\n");
    folder.run(plot, 0);
    let picture = folder.read("map.svg");
    assert_eq!(HashSet::from(["red", "red mug", "oak"].map(|word| colour(&picture, word))).len(), 3);
}

#[test]
fn documents_ids_are_not_taken_for_words() {
    let folder = Folder::new();
    // The id 1 is a word too.
    let row = |id| format!("{id}\tpets\t{}\n", "1 cat and dog ".repeat(10));
    folder.write("texts.tsv", (1..=8).map(row).collect::<String>());
    folder.run("docs train texts.tsv --dim 8 --epochs 1 --threads 1 --train-words -o both", 0);
    for plot in ["plot both -o map.svg --labels texts.tsv", "plot both 1 2 -o map.svg"] {
        assert_says(folder.run(plot, 1).1, &["give --documents to draw"]);
        folder.run(&format!("{plot} --documents"), 0);
        assert_says(folder.read("map.svg"), &["8 documents"]);
    }
}

#[test]
fn the_commonest_words_are_drawn_wherever_their_rows_are() {
    let folder = Folder::new();
    folder.write("old.txt", "cat dog hen\n".repeat(20));
    folder.write("new.txt", "oak elm\n".repeat(200));
    folder.run("train old.txt --dim 8 --epochs 1 --sample 0 -o old.w2v", 0);
    folder.run("train new.txt --init old.w2v --epochs 1 --sample 0 -o new.w2v", 0);
    folder.run("plot new.w2v --top-words 2 -o map.svg", 0);
    assert_says(folder.read("map.svg"), &[">oak<", ">elm<"]);
}

#[test]
fn the_page_says_how_its_neighbours_were_found() {
    let model = groups();
    let map = WordMap::new(&model, ["w0", "w1"]).unwrap();
    for (search, caption) in [
        (SearchOptions::new(), "By cosine, in the whole model"),
        (SearchOptions::new().candidates(["w0", "w1"]), "By cosine, among the drawn words"),
        (SearchOptions::new().metric(Metric::Dot).top_words(9), "By dot product, in part of the model"),
    ] {
        assert_says(map.html("", &search).unwrap(), &[caption]);
    }
}

#[test]
fn documents_are_sampled_evenly_and_coloured_by_their_labels() {
    let folder = Folder::new();
    let row = |id: usize| {
        let (label, text) = [("pets", "cat dog hen cow "), ("trees", "oak elm ash fir ")][id / 20];
        format!("d{id}\t{label}\t{}\n", text.repeat(10))
    };
    folder.write("texts.tsv", (0..40).map(row).collect::<String>());
    let train = "docs train texts.tsv --dim 8 --sample 0 --threads 1 --train-labels";
    folder.run(&format!("{train} -o model"), 0);
    for (flags, kind) in [("", "by nearest label"), (" --labels texts.tsv", "by label")] {
        folder.run(&format!("plot model --top-words 4 -o map.svg{flags}"), 0);
        let picture = folder.read("map.svg");
        assert_says(&picture, &["4 of 40 documents", kind, ">pets<", ">trees<"]);
        let [a, b, c, d] = ["d0", "d10", "d20", "d30"].map(|id| colour(&picture, id));
        assert!(a == b && c == d && a != c);
    }

    folder.run(&format!("{train} --train-words -o both"), 0);
    assert_says(folder.run("plot both -o map.svg", 0).1, &["--documents"]);
    assert_says(folder.read("map.svg"), &["8 words"]);
    folder.run("plot both --documents -o map.svg", 0);
    assert_says(folder.read("map.svg"), &["40 documents"]);
}

#[test]
fn words_and_titles_stay_text() {
    let folder = folder();
    for name in ["map.svg", "map.html"] {
        folder.run(&format!("plot model -o {name} --title <b>"), 0);
        let picture = folder.read(name);
        assert!(!picture.contains("<b>") && !picture.contains('\u{1}'));
    }
    assert_says(folder.read("map.svg"), &[">&lt;/script&gt;&lt;b&gt;</text>", ">R&amp;D"]);
    assert_eq!(folder.read("map.html").matches("</script>").count(), 2);
}

#[test]
fn the_chosen_words_and_their_neighbours_are_drawn_once_each() {
    let folder = folder();
    for (choice, dots) in [("cat dog cat", 2), ("cat --neighbours 0", 1), ("cat", 4), ("--top-words 3", 3)] {
        folder.run(&format!("plot model {choice} -o map.svg"), 0);
        let picture = folder.read("map.svg");
        assert_eq!(picture.matches("<circle").count(), dots, "{choice}");
        assert!(!picture.contains("NaN") && !picture.contains("inf"));
    }
}

#[test]
fn a_few_words_all_get_labels_even_where_they_coincide() {
    let folder = Folder::new();
    folder.write("model", (0..20).map(|row| format!("w{row} 1 2\n")).collect::<String>());
    folder.run("plot model -o map.svg", 0);
    assert!((0..20).all(|row| folder.read("map.svg").contains(&format!(">w{row}</text>"))));
}

#[test]
fn a_report_gives_a_point_for_each_loss() {
    let folder = folder();
    folder.write(
        "run.json",
        r#"{"epochs": [{"loss": 2.5, "holdout_loss": 2.75}, {"loss": 2.25, "holdout_loss": null}]}"#,
    );
    for input in ["--report run.json", "run.json"] {
        folder.run(&format!("plot {input} -o loss.svg"), 0);
        assert_eq!(folder.read("loss.svg").matches("<circle").count(), 3);
        assert_says(folder.read("loss.svg"), &["epoch 2: 2.2500", "held out"]);
    }
}

#[test]
fn every_loss_is_written_out_however_many_epochs_there_are() {
    let folder = Folder::new();
    for count in [1, 5, 60] {
        let epochs =
            (0..count).map(|epoch| serde_json::json!({"loss": 100 - epoch, "holdout_loss": 200 - epoch}));
        folder.write("run.json", serde_json::json!({"epochs": Vec::from_iter(epochs)}).to_string());
        folder.run("plot run.json -o loss.svg", 0);
        let picture = folder.read("loss.svg");
        let mut losses = (0..count).flat_map(|epoch| [100 - epoch, 200 - epoch]);
        assert!(losses.all(|loss| picture.contains(&format!(">{loss}.0000</text>"))), "{count}");
    }
}

#[test]
fn bad_input_draws_nothing() {
    let folder = folder();
    assert_says(folder.run("plot model -o map.png", 2).1, &[".html or .svg"]);
    assert_says(folder.run("plot model cat dgo -o map.svg", 1).1, &["did you mean \"dog\""]);
    assert_says(folder.run("plot model -o map.svg --layout umap", 2).1, &["tsne or pca"]);
    assert_says(folder.run("plot model -o map.svg --perplexity 0", 2).1, &["2 to 100"]);
    assert_says(folder.run("plot model -o map.svg --coordinates model", 2).1, &["is an input too"]);
    assert_says(folder.run("plot model -o map.svg --coordinates map.svg", 2).1, &["two outputs"]);
    assert_says(folder.run("plot model -o map.svg --id-column sku", 2).1, &["--labels"]);
    assert_says(folder.run("plot model -o map.svg --documents", 1).1, &["holds no documents"]);
    assert_says(folder.run("plot run.json -o map.svg --coordinates places", 2).1, &["a loss curve"]);
    assert_says(folder.run("plot --report model -o map.svg", 1).1, &["not a training report"]);
    assert!(!folder.path("map.svg").exists());
}
