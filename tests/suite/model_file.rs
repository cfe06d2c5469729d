//! The `.w2v` file.

use std::borrow::Cow;

use w2v::{Embeddings, Tokenizer};

use crate::folder::{Folder, assert_says, fixture};

fn replaced(mut file: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
    let at = memchr::memmem::find(&file, old.as_bytes()).unwrap();
    file[at..at + new.len()].copy_from_slice(new.as_bytes());
    file
}

#[test]
fn format_version_1_is_read() {
    let model = Folder::new().open(fixture("version-1.w2v")).unwrap();
    model.verify().unwrap();
    assert_eq!(model.words().collect::<Vec<_>>(), ["the", "café", "東京"]);
    assert_eq!((model.index("東京"), model.index("Café"), model.find("Café")), (Some(2), None, Some(1)));
    assert_eq!(model.vectors(), [1.0, 0.0, 1.0, 1.0, 1.0, 2.0]);
    assert_eq!(model.output_vectors().unwrap(), [2.0, 0.0, 2.0, 1.0, 2.0, 2.0]);
    assert_eq!((model.counts().unwrap(), model.tokenizer()), (&[9, 5, 1][..], Some(Tokenizer::Unicode)));
    assert_eq!(model.get("unheard-of").unwrap()[0], 4.0);
}

#[test]
fn a_large_file_is_used_where_it_lies_and_outlives_its_replacement() {
    let (folder, words) = (Folder::new(), (0..10_000).map(|id| id.to_string()));
    let path = folder.path("model");
    Embeddings::new(words, (0..40_000).map(|value| value as f32).collect(), 4).unwrap().save(&path).unwrap();
    let model = Embeddings::open(&path).unwrap();
    Embeddings::new(["other"], vec![1.0], 1).unwrap().save(&path).unwrap();

    assert!((0..10_000).all(|row| model.index(&row.to_string()) == Some(row)));
    assert!(
        matches!(model.get("9999"), Some(Cow::Borrowed(row)) if std::ptr::eq(row, &model.vectors()[39_996..]))
    );
    assert_eq!(model.vectors().as_ptr().addr() % 64, 0);
    assert_eq!(
        std::thread::scope(|scope| scope.spawn(|| model.get_id(1)).join()).unwrap().unwrap(),
        [4.0, 5.0, 6.0, 7.0]
    );
}

#[test]
fn a_file_that_is_cut_anywhere_is_said_to_be_cut_short() {
    let (folder, file) = (Folder::new(), fixture("version-1.w2v"));
    for length in 8..file.len() {
        assert_says(folder.open(&file[..length]).unwrap_err(), &["cut short"]);
    }
}

#[test]
fn a_later_version_and_another_kind_are_named() {
    let (folder, file) = (Folder::new(), fixture("version-1.w2v"));
    assert_says(
        folder.open(replaced(file.clone(), r#"version\":1"#, r#"version\":9"#)).unwrap_err(),
        &["version 9", "newer"],
    );
    assert_says(
        folder.open(replaced(file, r#"\"words\""#, r#"\"tower\""#)).unwrap_err(),
        &["tower", "not word vectors"],
    );
}

#[test]
fn every_flipped_bit_is_found_and_none_crashes() {
    let (folder, file) = (Folder::new(), fixture("version-1.w2v"));
    for bit in 0..8 * file.len() {
        let mut damaged = file.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        if let Ok(model) = folder.open(damaged) {
            model.words().chain(["unheard-of"]).for_each(|word| drop(model.similar(word, 3)));
            assert!(model.verify().is_err(), "bit {bit}");
        }
    }
}

#[test]
fn damage_fails_the_check_and_is_not_passed_on() {
    let folder = Folder::new();
    folder.write("whole", fixture("version-1.w2v"));
    folder.write("damaged", replaced(fixture("version-1.w2v"), "thecaf", "shecaf"));
    let info = folder.json("info whole --verify");
    assert_eq!(
        format!("{} {} {} {}", info["words"], info["dim"], info["format"], info["checksum"]),
        r#"3 2 "w2v" "ok""#
    );
    for command in ["info damaged --verify", "export damaged -o copy.w2v", "export damaged -o copy.txt"] {
        assert_says(folder.run(command, 1).1, &["damaged", "checksum"]);
    }
}

#[test]
fn a_caller_s_matrix_is_checked() {
    assert_says(Embeddings::new(["a", "b"], vec![1.0; 3], 2).unwrap_err(), &["2 words", "3 values"]);
    assert_says(Embeddings::new(["a", "a"], vec![1.0; 2], 1).unwrap_err(), &["\"a\"", "once"]);
    assert_says(Embeddings::new(["a", "b"], vec![1.0, f32::NAN], 1).unwrap_err(), &["\"b\"", "finite"]);
    assert_says(Embeddings::new(["a"], vec![], 0).unwrap_err(), &["not 0"]);
}
