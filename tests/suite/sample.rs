//! The synthetic corpus that ships with the project.

use std::path::Path;

use crate::folder::Folder;

/// Flags under which the sample trains quickly and well.
pub const QUICK: &str = "--dim 24 --sample 0 --epochs 2";

pub fn text() -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora/sample.txt")).unwrap()
}

/// The first `count` lines.
pub fn lines(count: usize) -> String {
    text().split_inclusive('\n').take(count).collect()
}

/// A folder that holds the sample as `sample.txt`.
pub fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("sample.txt", text());
    folder
}

/// Asserts that `model` has learnt which of the sample's words belong together.
#[track_caller]
pub fn assert_learnt(model: &w2v::Embeddings) {
    for (word, near, far) in
        [("king", "prince", "father"), ("dog", "horse", "apple"), ("violin", "piano", "train")]
    {
        let (near, far) = (model.similarity(word, near).unwrap(), model.similarity(word, far).unwrap());
        assert!(near > 0.9 && near > far + 0.1, "{word}: {near} to its own kind, and {far} to another");
    }
}
