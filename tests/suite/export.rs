//! What is exported reads back the same, or is not written.

use std::io::Read;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use w2v::{Embeddings, ExportOptions, Format};

use crate::folder::{Folder, assert_says, fixture};

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn words_and_bits_survive_or_the_export_is_refused(
        words in prop::collection::btree_set("[a1.#é\u{a0}\u{85}\u{feff}\u{1}]{1,3}|[a1 \t\n\r]{0,2}", 1..4),
        values in prop::collection::vec(prop_oneof![-2.0..2.0f32, -1e8..1e8f32, prop::num::f32::SUBNORMAL, Just(-0.0)], 12),
        dim in 1..=4usize,
    ) {
        let (folder, values) = (Folder::new(), &values[..words.len() * dim]);
        let model = Embeddings::new(&words, values.to_vec(), dim).unwrap();
        for format in [Format::W2v, Format::Word2vecText, Format::Word2vecBinary, Format::Glove] {
            let path = folder.path(&format.to_string());
            if model.export(&path, &ExportOptions::new(format)).is_err() {
                let odd = |word: &String| word.is_empty() || word.contains([' ', '\t', '\n', '\r', '\u{feff}']);
                prop_assert!(format != Format::W2v && words.iter().any(odd) && !path.exists());
                continue;
            }
            let back = Embeddings::open(&path).unwrap();
            prop_assert!(back.words().eq(&words) && back.format() == Some(format));
            prop_assert_eq!(bytemuck::cast_slice::<_, u32>(back.vectors()), bytemuck::cast_slice::<_, u32>(values));
        }
    }
}

#[test]
fn spaces_in_words_are_refused_or_replaced_but_never_merge_two_words() {
    let folder = Folder::new();
    folder.write("phrases", "new york 1.5 2\nparis 3.5 4\n");
    assert_says(folder.run("export phrases -o out.txt", 1).1, &["\"new york\"", "--replace-spaces"]);
    folder.run("export phrases -o out.txt --replace-spaces", 0);
    folder.write("both", "new york 1.5 2\nnew_york 3.5 4\n");
    assert_says(folder.run("export both -o out.txt --replace-spaces", 1).1, &["new_york"]);
    assert_eq!(folder.read("out.txt"), "2 2\nnew_york 1.5 2.0\nparis 3.5 4.0\n");
}

#[test]
fn output_vectors_and_the_commonest_words_can_be_chosen() {
    let folder = Folder::new();
    folder.write("model", fixture("version-1.w2v"));
    let output = folder.run("export model -o - --format glove --output-vectors --top-words 2", 0).0;
    assert_eq!(output, "the 2.0 0.0\ncafé 2.0 1.0\n");
    folder.run("export model -o small.w2v --top-words 2", 0);
    let small = Embeddings::open(folder.path("small.w2v")).unwrap();
    assert_eq!(
        (small.counts().unwrap(), small.find("CAFÉ"), small.index("東京")),
        (&[9, 5][..], Some(1), None)
    );

    folder.write("plain", output);
    assert_says(folder.run("export plain -o out.txt --output-vectors", 1).1, &["no output vectors"]);
}

#[test]
fn the_projector_gets_two_files() {
    let folder = Folder::new();
    folder.write("model", "new york 1.5 2\n=1+1 3.5 4\n");
    folder.run("export model -o out.tsv --format projector", 0);
    assert_eq!(
        [folder.read("out.tsv"), folder.read("out.metadata.tsv")],
        ["1.5\t2.0\n3.5\t4.0\n", "new york\n=1+1\n"]
    );
}

#[test]
fn a_name_that_promises_compression_gets_it() {
    let folder = Folder::new();
    folder.write("model", "a 1 2\n");
    for (name, first_byte) in
        [("out.txt.gz", 0x1f), ("out.bin.xz", 0xfd), ("out.vec.zst", 0x28), ("out.bin.bz2", b'B')]
    {
        folder.run(&format!("export model -o {name}"), 0);
        assert_eq!(std::fs::read(folder.path(name)).unwrap()[0], first_byte);
        assert_eq!(Embeddings::open(folder.path(name)).unwrap().vectors(), [1.0, 2.0]);
    }
}

#[test]
fn gzip_is_one_member_with_the_same_bytes_on_any_number_of_threads() {
    let folder = Folder::new();
    let values = Vec::from_iter((0..300_000).map(|at| (at as f32).sin()));
    let model = Embeddings::new((0..3000).map(|row| format!("w{row}")), values, 100).unwrap();
    model.save(folder.path("model.w2v")).unwrap();
    // npy is flushed before its end, and hardly shrinks.
    for name in ["out.txt", "out.npy"] {
        folder.run(&format!("export model.w2v -o {name}"), 0);
        let [one, three] = [1, 3].map(|threads| {
            folder.run(&format!("export model.w2v -o {name}.gz --threads {threads}"), 0);
            std::fs::read(folder.path(&format!("{name}.gz"))).unwrap()
        });
        assert!(one == three, "{name}");
        let mut unpacked = Vec::new();
        flate2::read::GzDecoder::new(&one[..]).read_to_end(&mut unpacked).unwrap();
        assert!(unpacked == std::fs::read(folder.path(name)).unwrap(), "{name}");
    }
    let back = Embeddings::open(folder.path("out.txt.gz")).unwrap();
    assert!(back.words().eq(model.words()) && back.vectors() == model.vectors());
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::new();
    folder.write("a.words.txt", "a 1 2\n");
    for output in ["./a.words.txt", "a.npy"] {
        assert_says(folder.run(&format!("export a.words.txt -o {output}"), 2).1, &["is an input"]);
    }
    assert_eq!(folder.read("a.words.txt"), "a 1 2\n");
}

#[test]
#[cfg(unix)]
fn a_write_that_runs_out_of_room_leaves_the_old_file() {
    let folder = Folder::new();
    folder.write("model", (0..2000).map(|row| format!("w{row} 0.5 0.25\n")).collect::<String>());
    let old = "1 1\nold 0.5\n";
    folder.write("old.w2v", old);
    let mut limited = assert_cmd::Command::new("sh");
    limited.args(["-c", "ulimit -f 8; exec \"$0\" export model -o old.w2v", env!("CARGO_BIN_EXE_w2v")]);
    let run = limited.current_dir(folder.path("")).assert().code(1);
    assert_says(run.get_output().stderr.escape_ascii(), &["old.w2v", "free some space"]);
    assert_eq!((folder.read("old.w2v").as_str(), folder.path("").read_dir().unwrap().count()), (old, 2));
}
