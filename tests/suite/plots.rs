//! `w2v plot`. What the page does in a browser is tested in `tests/python`.

use crate::folder::{Folder, assert_says};

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("model", "cat 1 0 0\ndog 0.9 0.1 0\n</script><b> 0 1 0\nR&D\u{1} 0 0 1\n");
    folder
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
fn bad_input_draws_nothing() {
    let folder = folder();
    assert_says(folder.run("plot model -o map.png", 2).1, &[".html or .svg"]);
    assert_says(folder.run("plot model cat dgo -o map.svg", 1).1, &["did you mean \"dog\""]);
    assert_says(folder.run("plot --report model -o map.svg", 1).1, &["not a training report"]);
    assert!(!folder.path("map.svg").exists());
}
