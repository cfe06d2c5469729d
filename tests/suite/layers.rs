//! The source's folders import one way, as `src/README.md` says.

use std::path::Path;

const LAYERS: [&str; 7] = ["base", "text", "engines", "models", "train", "tasks", "frontends"];

/// The first two names of each path from `crate` in a folder's code, with the file that has it.
fn imports(folder: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder);
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(root).into_iter().map(Result::unwrap) {
        let path = entry.path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let source = std::fs::read_to_string(path).unwrap();
        let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
        for rest in code.flat_map(|line| line.split("crate::").skip(1)) {
            let names = rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let names = Vec::from_iter(names.filter(|name| !name.is_empty()).take(2));
            found.push((path.display().to_string(), names.join("/")));
        }
    }
    assert!(!found.is_empty(), "{folder} has no imports");
    found
}

#[track_caller]
fn assert_avoids(folder: &str, is_forbidden: impl Fn(&str) -> bool) {
    let wrong = Vec::from_iter(imports(folder).into_iter().filter(|(_, import)| is_forbidden(import)));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_layer_uses_only_those_below_it() {
    for (at, layer) in LAYERS.iter().enumerate() {
        assert_avoids(layer, |import| {
            LAYERS[at + 1..].iter().any(|above| import.split('/').next() == Some(above))
        });
    }
}

#[test]
fn no_task_uses_another_and_only_those_with_a_network_use_its_layers() {
    for task in ["align", "classify", "documents", "eval", "graph", "items", "matching", "plot", "recommend"]
    {
        let own = format!("tasks/{task}");
        let has_network = ["classify", "matching"].contains(&task);
        assert_avoids(&own, |import| {
            if ["engines/nn", "tasks/parameters"].contains(&import) {
                !has_network
            } else if import == "tasks/recommend" {
                !["graph", "items"].contains(&task)
            } else {
                import.starts_with("tasks/") && import != own
            }
        });
    }
    assert_avoids("models", |import| import == "engines/nn");
}
