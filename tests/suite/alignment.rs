//! `w2v align`.

use w2v::{AlignOptions, Alignment, AnchorPairs, Embeddings, Precision};

use crate::folder::{Folder, assert_says};
use crate::sample;

/// Values from -1 to 1 that a seed repeats.
pub fn noise(count: usize, seed: u64) -> Vec<f32> {
    let value = |at: u64| {
        xxhash_rust::xxh3::xxh3_64_with_seed(&at.to_le_bytes(), seed) as i64 as f32 / i64::MAX as f32
    };
    (0..count as u64).map(value).collect()
}

fn model(prefix: &str, vectors: Vec<f32>, dim: usize) -> Embeddings {
    Embeddings::new((0..vectors.len() / dim).map(|row| format!("{prefix}{row}")), vectors, dim).unwrap()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The rows after several reflections.
fn turned(rows: &[f32], dim: usize) -> Vec<f32> {
    let mut rows = rows.to_vec();
    for mirror in noise(5 * dim, 99).chunks(dim) {
        for row in rows.chunks_mut(dim) {
            let factor = 2.0 * dot(row, mirror) / dot(mirror, mirror);
            row.iter_mut().zip(mirror).for_each(|(value, mirror)| *value -= factor * mirror);
        }
    }
    rows
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    let far = found
        .iter()
        .zip(expected)
        .find(|(a, b)| (*a - *b).abs().partial_cmp(&tolerance).is_none_or(|by| by.is_gt()));
    assert_eq!(far, None);
}

#[test]
fn a_rotation_is_undone_at_any_rank_and_keeps_every_length() {
    let dim = 12;
    for (rank, is_turned) in [(12, true), (11, true), (5, true), (5, false), (1, true), (1, false)] {
        let mut shared = noise(40 * dim, 1);
        shared.chunks_mut(dim).for_each(|row| row[rank..].fill(0.0));
        let old = model("w", shared.clone(), dim);
        // The last words are the new model's own, and have all dimensions.
        let all = [shared, noise(dim * dim, 2)].concat();
        let new = model("w", if is_turned { turned(&all, dim) } else { all }, dim);
        let aligned = new.align_to(&old).unwrap();
        assert_close(&aligned.vectors()[..40 * dim], old.vectors(), 1e-5);
        let products = |model: &Embeddings| {
            let rows = || model.vectors().chunks(dim);
            Vec::from_iter(rows().flat_map(|a| rows().map(|b| dot(a, b))))
        };
        assert_close(&products(&aligned), &products(&new), 1e-4);
    }
}

#[test]
fn fewer_dimensions_fit_into_more_and_the_refusals_name_a_remedy_that_works() {
    let folder = Folder::new();
    let small = noise(30 * 4, 1);
    let padded = Vec::from_iter(small.chunks(4).flat_map(|row| [row, &[0.0; 2]].concat()));
    let large = model("w", turned(&padded, 6), 6);
    large.save(folder.path("large.w2v")).unwrap();
    model("w", small.clone(), 4).save(folder.path("small.w2v")).unwrap();
    model("x", small, 4).save(folder.path("other.txt")).unwrap();
    let assert_is_aligned =
        || assert_close(Embeddings::open(folder.path("out.w2v")).unwrap().vectors(), large.vectors(), 1e-5);

    assert_says(folder.run("align small.w2v large.w2v -o out.w2v", 1).1, &["6 dimensions", "swap"]);
    assert_says(folder.run("align large.w2v other.txt -o out.w2v", 1).1, &["share 0 words", "--pairs"]);
    assert_says(folder.run("align large.w2v small.w2v -o out.w2v --top-words 3", 2).1, &["at least 4"]);
    assert_says(folder.run("align large.w2v small.w2v -o small.w2v", 2).1, &["is an input"]);
    assert_says(folder.run("align large.w2v small.w2v -o out.txt --changes out.txt", 2).1, &["two outputs"]);
    assert!(!folder.path("out.w2v").exists());
    assert_eq!(folder.json("align large.w2v small.w2v -o out.w2v")["anchors"], 30);
    assert_is_aligned();

    let forms = [
        ("", "w# x#\n"),
        ("", "x#\tw#\r\n"),
        ("", "w#,x#,\n"),
        ("# a dictionary\n", "w#\tx#\t0.5\n"),
        (",english,german\n", "#,\"w#\",\"x#\"\n"),
        ("note,new,old\n", "fine,x#,w#\n"),
        ("", "{\"old\": \"w#\", \"new\": \"x#\"}\n"),
    ];
    for (header, line) in forms {
        folder.write(
            "pairs",
            header.to_owned() + &String::from_iter((22..32).map(|row| line.replace('#', &row.to_string()))),
        );
        assert_eq!(folder.json("align large.w2v other.txt -o out.w2v --pairs pairs")["anchors"], 8, "{line}");
        assert_is_aligned();
    }
    for (pairs, fault) in [
        ("w1 x1\nw2 x2\n", "2 of the 2 pairs"),
        ("w1 x1\nw2 x2\nw3 x3 x4\n", "line 3"),
        ("w1\nw2\n", "line 1"),
    ] {
        folder.write("pairs", pairs);
        assert_says(folder.run("align large.w2v other.txt -o out.w2v --pairs pairs", 1).1, &[fault]);
    }
    let pairs = AnchorPairs::from_iter((0..9).map(|row| (format!("w{row}"), format!("x{row}"))));
    let other = Embeddings::open(folder.path("other.txt")).unwrap();
    assert!(Alignment::new(&large, &other, &AlignOptions::new().pairs(pairs)).unwrap().cosine() > 0.9999);
}

#[test]
fn all_that_a_model_holds_is_rotated_with_its_words() {
    let folder = Folder::new();
    folder.write("text.txt", sample::lines(400));
    let flags = "--dim 16 --epochs 1 --sample 0";
    folder.run(&format!("train text.txt -o new.w2v --subwords 3-4 --buckets 2000 {flags}"), 0);
    folder.run(&format!("docs train text.txt -o docs.w2v --train-words {flags}"), 0);
    folder.run("compress new.w2v -o small.w2v", 0);
    folder.run("index small.w2v -o indexed.w2v", 0);
    let open = |name: &str| Embeddings::open(folder.path(name)).unwrap();
    let align = |name: &str| {
        let new = open(name);
        Embeddings::new(new.words(), turned(new.vectors(), 16), 16)
            .unwrap()
            .save(folder.path("old.w2v"))
            .unwrap();
        folder.run(&format!("align old.w2v {name} -o aligned.w2v"), 0);
        (new, open("aligned.w2v"))
    };

    let (new, aligned) = align("new.w2v");
    assert_close(&aligned.get("Kingly").unwrap(), &turned(&new.get("kingly").unwrap(), 16), 1e-3);
    assert_close(aligned.input_vectors(), &turned(new.input_vectors(), 16), 1e-3);
    assert_close(aligned.output_vectors().unwrap(), &turned(new.output_vectors().unwrap(), 16), 1e-3);
    assert_eq!(aligned.counts(), new.counts());
    folder.run("train text.txt --init aligned.w2v --epochs 1 -o further.w2v", 0);

    let (new, aligned) = align("indexed.w2v");
    assert_eq!(aligned.precision(), Some(Precision::Int8));
    assert!(aligned.index_recall().is_some());
    assert_close(&aligned.get("kingly").unwrap(), &turned(&new.get("kingly").unwrap(), 16), 0.03);

    align("docs.w2v");
    let documents =
        |name: &str| w2v::DocumentModel::open(folder.path(name)).unwrap().documents().vectors().to_vec();
    assert_close(&documents("aligned.w2v"), &turned(&documents("docs.w2v"), 16), 1e-3);
}

#[test]
fn words_whose_uses_were_swapped_moved_most() {
    let swaps =
        [("king", "violin"), ("dog", "train"), ("apple", "father"), ("piano", "horse"), ("street", "timber")];
    let swap = |word| {
        swaps
            .iter()
            .flat_map(|&(a, b)| [(a, b), (b, a)])
            .find(|pair| pair.0 == word)
            .map_or(word, |pair| pair.1)
    };
    let folder = sample::folder();
    let text = sample::text();
    folder.write(
        "swapped.txt",
        String::from_iter(
            text.lines().map(|line| Vec::from_iter(line.split(' ').map(swap)).join(" ") + "\n"),
        ),
    );
    for (name, seed) in [("sample", 1), ("swapped", 2)] {
        folder.run(
            &format!("train {name}.txt -o {name}.w2v {} --deterministic --seed {seed}", sample::QUICK),
            0,
        );
    }
    let lines = folder.run("align sample.w2v swapped.w2v --changes -", 0).0;
    let changes = Vec::from_iter(lines.lines().map(|line| line.split_once('\t').unwrap()));
    assert!(changes.len() > 150 && changes.iter().map(|change| change.1.parse::<f32>().unwrap()).is_sorted());
    assert!(changes[..20].iter().filter(|change| swap(change.0) != change.0).count() >= 9, "{lines}");
}

#[test]
fn the_noise_of_rare_words_does_not_hide_a_common_word_that_moved() {
    let dim = 16;
    let old = noise(3000 * dim, 1);
    let moved = [7, 150, 420];
    let size = |row: usize| if moved.contains(&row) { 1.0 } else { 0.1 + row as f32 / 2500.0 };
    let noisy = old
        .iter()
        .zip(noise(old.len(), 2))
        .enumerate()
        .map(|(at, (value, noise))| value + size(at / dim) * noise);
    let new = model("w", turned(&Vec::from_iter(noisy), dim), dim);
    let old = model("w", old, dim);
    let changes = Alignment::new(&old, &new, &AlignOptions::new()).unwrap().changes();
    let mut first = Vec::from_iter(changes[..3].iter().map(|change| change.word));
    first.sort_unstable();
    assert_eq!(first, ["w150", "w420", "w7"]);
    assert!(changes.iter().filter(|change| change.plain_cosine < changes[0].plain_cosine).count() > 20);
}
