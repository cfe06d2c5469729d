//! The tokenizer, the vocabulary and each kernel, and the machine's limits to hold them against.
//!
//! `W2V_SIMD` chooses the kernels' instruction set. All run on one thread, on generated text.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use tempfile::NamedTempFile;
use w2v::{Corpus, Device, Seconds, Tokenizer, Trainer};

const WORDS: u64 = 1_000_000;

/// One line of words that follow Zipf's law over a vocabulary of 60,000, spelt with `letters`.
fn text(letters: &str, between: &str) -> NamedTempFile {
    let (mut rng, letters) = (Xoshiro256PlusPlus::seed_from_u64(1), letters.chars().collect::<Vec<_>>());
    let mut text = String::new();
    for _ in 0..WORDS {
        let mut spelling = 60_000f64.powf(f64::from(rng.next_u32()) / f64::from(u32::MAX)) as usize * 997;
        while spelling > 0 {
            text.push(letters[spelling % letters.len()]);
            spelling /= letters.len();
        }
        text.push_str(between);
    }
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn size(file: &NamedTempFile) -> Throughput {
    Throughput::BytesDecimal(file.path().metadata().unwrap().len())
}

fn tokenizer(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("tokenizer");
    for (name, file, tokenizer) in [
        ("whitespace", text("etaoinshrdlu", " "), Tokenizer::Whitespace),
        ("lower-case", text("etaoinshrdlu", " "), Tokenizer::Unicode),
        ("punctuated", text("etaoinshrdLU", ", "), Tokenizer::Unicode),
        ("cyrillic", text("оеаинтсрвлкМ", " "), Tokenizer::Unicode),
    ] {
        let text = std::fs::read_to_string(&file).unwrap();
        let scan = || tokenizer.for_each(&text, |token| _ = black_box(token));
        group.throughput(size(&file)).bench_function(name, |bencher| bencher.iter(scan));
    }
}

/// The time that `runs` runs spend in one stage.
fn stage(trainer: &Trainer, file: &NamedTempFile, runs: u64, stage: fn(Seconds) -> f64) -> Duration {
    let (trainer, corpus) =
        (trainer.clone().epochs(1).threads(1).device(Device::Cpu), Corpus::open(file).unwrap());
    Duration::from_secs_f64((0..runs).map(|_| stage(trainer.train(&corpus).unwrap().report().seconds)).sum())
}

fn vocabulary(criterion: &mut Criterion) {
    let (file, trainer) = (text("etaoinshrdlu", " "), Trainer::new().dim(1).sample(1e-9));
    criterion.benchmark_group("vocabulary").throughput(size(&file)).bench_function(
        "text-to-ids",
        |bencher| {
            bencher.iter_custom(|runs| stage(&trainer, &file, runs, |seconds| seconds.read));
        },
    );
}

fn kernels(criterion: &mut Criterion) {
    let file = text("etaoinshrdlu", " ");
    let mut group = criterion.benchmark_group("kernel");
    group.throughput(Throughput::Elements(WORDS));
    for arch in ["skipgram", "cbow"] {
        for (loss, dim) in [("ns", 100), ("ns", 128), ("ns", 300), ("hs", 128), ("both", 128)] {
            let trainer =
                Trainer::new().arch(arch.parse().unwrap()).loss(loss.parse().unwrap()).dim(dim).min_count(1);
            group.bench_function(format!("{arch}-{loss}-{dim}"), |bencher| {
                bencher.iter_custom(|runs| stage(&trainer, &file, runs, |seconds| seconds.train));
            });
        }
    }
}

fn limits(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("limit");
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        use std::arch::x86_64::{__m256, _mm256_fmadd_ps, _mm256_set1_ps};
        #[target_feature(enable = "fma")]
        fn multiply_and_add() -> [__m256; 12] {
            let (mut sums, factor) = black_box(([_mm256_set1_ps(1.0); 12], _mm256_set1_ps(0.5)));
            for _ in 0..1_000_000 {
                for sum in &mut sums {
                    *sum = _mm256_fmadd_ps(*sum, factor, factor);
                }
            }
            sums
        }
        group.throughput(Throughput::Elements(1_000_000 * 12 * 16));
        // SAFETY: the CPU has FMA.
        group.bench_function("avx2-flops", |bencher| bencher.iter(|| unsafe { multiply_and_add() }));
    }

    // Rows of 128 values, read and written back in random order, from as much memory as a model takes.
    let (mut rng, mut rows) = (Xoshiro256PlusPlus::seed_from_u64(1), vec![[1f32; 128]; 136_000]);
    let order: Vec<_> = (0..100_000).map(|_| rng.next_u32() as usize % rows.len()).collect();
    group.throughput(Throughput::Elements(order.len() as u64)).bench_function("random-rows", |bencher| {
        bencher.iter(|| {
            order
                .iter()
                .for_each(|&row| black_box(&mut rows[row]).iter_mut().for_each(|value| *value = -*value))
        });
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
    targets = tokenizer, vocabulary, kernels, limits
}
criterion_main!(benches);
