//! These run on whatever driver is linked: the simulator, or a real GPU.

use super::kernels::VARIANTS;
use super::*;
use crate::aggregate::cases::{self, Case, Outcome};
use crate::aggregate::reference::Reference;
use crate::aggregate::{Aggregate, Negatives, draws};
use crate::error::ErrorKind;
use crate::matrix::Matrix;
use crate::vocab::sampler::Sampler;
use crate::vocab::{BREAK, huffman};

/// Every aggregate runs at once, and every update counts in full.
fn undamped() -> Tuning {
    Tuning { damping: false, ids_per_block: 1, blocks_per_copy: 1 << 20, ..Tuning::default() }
}

/// Aggregates run in order, and each write is made at once.
fn serial() -> Tuning {
    Tuning { max_blocks: 1, ring: false, ..undamped() }
}

fn prepare(dim: usize, tuning: Tuning) -> Prepared {
    Prepared { gpu: Gpu::open(0).unwrap(), dim, tuning }
}

fn run(case: &Case, rate: f32, tuning: Tuning) -> Outcome {
    case.run(rate, |job, weights| prepare(case.dim, tuning).engine(job, weights).unwrap())
}

/// Where writes come late or blocks overlap, the difference is of the second order in the rate.
fn assert_agrees_to_first_order(case: &Case, found: impl FnOnce(f32) -> Outcome) {
    // At lower rates the reference's single updates are a few units in the last place, and mostly rounding.
    // A mean moves less than its inputs do, so CBOW stays linear for longer.
    let rate = case.rate_for(0.01).max(if case.cbow { 3e-5 } else { 5e-6 });
    case.assert_agrees(&case.reference(rate), &found(rate), 0.025);
}

/// Makes a case one that the ring takes.
fn plain(case: Case) -> Case {
    Case { window: case.window.clamp(1, 5), pieces: false, tags: 0, frozen: false, ..case }
}

/// Runs the case on the given variant, which is checked.
fn run_on(variant: &Variant, case: &Case, rate: f32, tuning: Tuning) -> Outcome {
    case.run(rate, |mut job, weights| {
        job.tags = if case.tags == 0 { &[] } else { job.tags };
        let prepared = prepare(case.dim, Tuning { ring: variant.ring, ..tuning });
        assert!(std::ptr::eq(prepared.plan(&job, weights.input.rows()).unwrap().variant, variant));
        prepared.engine(job, weights).unwrap()
    })
}

/// A dimension that the variant is chosen for: its whole width, or one that leaves padding.
fn dim_for(variant: &Variant, seed: u64) -> usize {
    variant.width.unwrap_or(576) - [0, 1, 28, 63][seed as usize % 4]
}

/// Skip-gram with negative sampling on random text, for tests to vary.
fn example(length: u64, words: u32) -> Case {
    let id = |at| if at % 97 == 96 { BREAK } else { draws::bits(1, at) as u32 % words };
    Case {
        cbow: false,
        negatives: 5,
        tree: false,
        dim: 20,
        words,
        ids: (0..length).map(id).collect(),
        window: 5,
        fixed_window: false,
        reuse: 1,
        together: 1,
        thinned_levels: 0,
        sample: 0.001,
        pieces: false,
        tags: 0,
        frozen: false,
        frozen_output: false,
        span: 512,
        seed: 7,
    }
}

#[test]
fn any_job_agrees_with_the_reference_to_first_order() {
    cases::for_each(30, |case| assert_agrees_to_first_order(&case, |rate| run(&case, rate, undamped())));
}

#[test]
fn every_entry_point_agrees_with_the_reference_to_first_order() {
    for variant in &VARIANTS {
        cases::for_each(if variant.ring { 24 } else { 8 }, |case| {
            let case = Case { dim: dim_for(variant, case.seed), ..case };
            let case = if variant.ring { plain(case) } else { case };
            assert_agrees_to_first_order(&case, |rate| run_on(variant, &case, rate, undamped()));
        });
    }
}

/// The reference reads all rows of a step before it writes any. So does a kernel without the ring, unless a
/// row comes up again later in the step, which these cases avoid.
#[test]
fn kernels_that_write_at_once_agree_with_the_reference_within_rounding() {
    for variant in VARIANTS.iter().filter(|variant| !variant.ring) {
        cases::for_each(6, |case| {
            let case = Case { dim: dim_for(variant, case.seed), negatives: case.negatives.min(5), ..case };
            let case = if case.cbow { case } else { case.without_repeats() };
            let rate = case.rate_for(1.0).max(1e-3);
            case.assert_agrees(&case.reference(rate), &run_on(variant, &case, rate, serial()), 1e-4);
        });
    }
}

#[test]
fn long_spans_agree_where_subsampling_drops_whole_warps_of_tokens() {
    for (sample, variant) in [(0.001, 0), (1e-6, 0), (1e-6, 2)] {
        let case = Case { sample, ..example(1500, 400) };
        assert_agrees_to_first_order(&case, |rate| run_on(&VARIANTS[variant], &case, rate, undamped()));
    }
}

#[test]
fn weights_that_were_changed_on_the_host_are_those_that_train() {
    let case = Case { tree: true, ..example(300, 40) };
    assert_agrees_to_first_order(&case, |rate| {
        case.run(rate, |job, weights| {
            let [input, output] =
                [&weights.input, &weights.output].map(|rows| Matrix::zeros(rows.rows(), case.dim).unwrap());
            let mut engine = prepare(case.dim, undamped()).engine(job, Weights { input, output }).unwrap();
            *engine.weights_mut().unwrap() = weights;
            engine
        })
    });
}

#[test]
fn the_widest_vectors_agree() {
    let case = Case { dim: crate::matrix::MAX_DIM, span: 2, sample: 0.0, ..example(5, 5) };
    assert_agrees_to_first_order(&case, |rate| run(&case, rate, undamped()));
}

#[test]
fn the_sigmoid_saturates_as_the_reference_s_does() {
    // Every score is 6.5. Without saturation a right answer would still earn 0.0015 of a wrong one's update.
    let saturated = |mut weights: Weights| {
        (0..weights.input.rows()).for_each(|row| weights.input.row_mut(row).fill(6.5));
        (0..weights.output.rows()).for_each(|row| weights.output.row_mut(row).fill(1.0));
        weights
    };
    let case =
        Case { dim: 1, words: 2, ids: vec![0, 1], negatives: 0, tree: true, sample: 0.0, ..example(0, 2) };
    let expected = case.run(0.01, |job, weights| Box::new(Reference { job, weights: saturated(weights) }));
    let found = case.run(0.01, |job, weights| prepare(1, serial()).engine(job, saturated(weights)).unwrap());
    let (expected_rows, found_rows) = (expected.weights.input, found.weights.input);
    assert_eq!([0, 1].iter().filter(|&&row| expected_rows.row(row) == [6.5]).count(), 1);
    assert!((0..2).all(|row| (expected_rows.row(row)[0] - found_rows.row(row)[0]).abs() < 2e-6));
    assert!((expected.tally.loss - found.tally.loss).abs() < 1e-4);
}

#[test]
fn scoring_leaves_the_weights_as_they_are() {
    cases::for_each(4, |case| {
        let (variant, case) = match case.seed % 2 {
            0 => (&VARIANTS[0], plain(Case { dim: 7, ..case })),
            _ => (&VARIANTS[2], Case { dim: 7, ..case }),
        };
        let found =
            run_on(variant, &case, 0.0, Tuning { ids_per_block: 1, blocks_per_copy: 1, ..Tuning::default() });
        case.assert_agrees(&case.reference(0.0), &found, 0.0);
        assert!(found.weights.input.padded() == case.start().input.padded());
        assert!(found.weights.output.padded() == case.start().output.padded());
    });
}

#[test]
fn frozen_rows_stay_exactly_as_they_are() {
    let case =
        Case { frozen: true, frozen_output: true, pieces: true, tags: 3, tree: true, ..example(100, 40) };
    let (start, found) = (case.start(), run(&case, 0.05, Tuning::default()).weights);
    assert!(found.output.padded() == start.output.padded());
    let has_moved = |row: &usize| found.input.row(*row) != start.input.row(*row);
    let moved: Vec<usize> = (0..start.input.rows()).filter(has_moved).collect();
    assert!(moved.len() > 10 && moved.iter().all(|row| row % 3 != 1), "{moved:?}");
}

/// Leaves room beside the model for `ids` ids in each of the two slots, and checks that they are streamed.
fn streaming(job: &Job, weights: &Weights, ids: usize, tuning: Tuning) -> Prepared {
    let (dim, rows) = (weights.input.dim(), weights.input.rows());
    let model = prepare(dim, tuning).plan(job, rows).unwrap().model_bytes(job, rows) as usize;
    let prepared = prepare(dim, Tuning { max_memory: model + 2 * 4 * ids, ..tuning });
    assert_eq!(prepared.plan(job, rows).unwrap().streamed_ids, Some(ids));
    prepared
}

#[test]
fn a_corpus_that_does_not_fit_is_streamed_with_the_same_result() {
    for (ring, tags) in [(true, 0), (false, 3)] {
        let case = Case { cbow: true, span: 100, tags, sample: 1e-4, ..example(6000, 400) };
        // One block, so that only the way of the ids differs.
        let tuning = Tuning { ring, ..serial() };
        let streamed = case.run(0.05, |mut job, weights| {
            job.tags = if ring { &[] } else { job.tags };
            streaming(&job, &weights, 1024, tuning).engine(job, weights).unwrap()
        });
        let resident = run_on(Variant::choose(case.dim, ring), &case, 0.05, tuning);
        case.assert_agrees(&resident, &streamed, 1e-6);
    }
}

/// Skip-gram with a tree or with five negatives, over words of the given counts, none of them dropped.
struct Tables {
    counts: Vec<u64>,
    keep: Vec<u32>,
    sampler: Sampler,
    paths: crate::vocab::lists::Lists,
}

impl Tables {
    fn new(counts: Vec<u64>) -> Self {
        let (sampler, paths) = (Sampler::new(&counts, 0.75), huffman::paths(&counts));
        Self { keep: vec![u32::MAX; counts.len()], counts, sampler, paths }
    }

    fn job<'a>(&'a self, ids: &'a [u32], tree: bool) -> Job<'a> {
        Job {
            ids,
            counts: &self.counts,
            keep: &self.keep,
            cbow: false,
            window: 5,
            fixed_window: false,
            negatives: (!tree).then_some(Negatives {
                sampler: &self.sampler,
                count: 5,
                reuse: 1,
                together: 1,
            }),
            paths: tree.then_some(&self.paths),
            thinned_levels: 0,
            pieces: None,
            tags: &[],
            frozen: &[],
            frozen_output: false,
        }
    }
}

fn aggregate(span: std::ops::Range<usize>, rate: f32) -> Aggregate {
    Aggregate { span, seed: 3, rate, tags: 0..0 }
}

fn outcome(mut engine: Box<dyn Engine + '_>, batch: &[Aggregate]) -> Outcome {
    let tally = engine.run(batch).unwrap();
    Outcome { weights: engine.finish().unwrap(), tally }
}

#[test]
fn positions_past_32_bits_draw_what_the_reference_draws() {
    // Pages that are never touched take no memory.
    let start = (1 << 32) - 30;
    let mut map = memmap2::MmapOptions::new().len(4 * (start + 200)).no_reserve_swap().map_anon().unwrap();
    let ids: &mut [u32] = bytemuck::cast_slice_mut(&mut map);
    let case = example(200, 40);
    ids[start..].copy_from_slice(&case.ids);
    let tables = Tables { keep: vec![u32::MAX / 2; 40], ..Tables::new(vec![100; 40]) };
    let job = tables.job(ids, false);
    let rate = case.rate_for(0.01);
    let batch = [aggregate(start..start + 80, rate), aggregate(start + 80..start + 200, rate)];
    let expected = outcome(Box::new(Reference { job, weights: case.start() }), &batch);
    for ring in [true, false] {
        let prepared = streaming(&job, &case.start(), 1024, Tuning { ring, ..undamped() });
        let found = outcome(prepared.engine(job, case.start()).unwrap(), &batch);
        case.assert_agrees(&expected, &found, 0.02);
    }
}

#[test]
fn a_window_wider_than_the_streamed_pieces_is_refused() {
    let (tables, ids, weights) = (Tables::new(vec![100; 40]), vec![0; 5000], example(0, 40).start());
    let job = Job { window: u32::MAX, ..tables.job(&ids, false) };
    let mut engine = streaming(&job, &weights, 1024, serial()).engine(job, weights).unwrap();
    let error = engine.run(&[aggregate(0..10, 0.01)]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().contains("one window covers 20.0 kB"), "{error}");
}

#[test]
fn a_model_larger_than_the_gpu_is_refused_with_its_size() {
    let tables = Tables::new(vec![100; 40]);
    let (job, prepared) = (tables.job(&[0, 1], false), prepare(300, Tuning::default()));
    prepared.fits(&job, 1000).unwrap();
    let error = prepared.fits(&job, 4_000_000_000).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    let message = error.to_string();
    assert!(
        message.contains("4000000000 × 300 needs 5.1 TB") && message.contains("--device cpu"),
        "{message}"
    );
}

#[test]
fn copies_of_the_tree_s_top_are_averaged() {
    // Of the 399 nodes 256 have copies. The words' rows come before them.
    let case = Case { cbow: true, tree: true, span: 50, sample: 0.0, ..example(400, 400) };
    let (rate, start) = (case.rate_for(0.01), case.start());
    let mut expected = case.reference(rate);
    // Each of four copies gets the updates of two blocks, and the mean has a quarter of all of them.
    for row in 400..400 + 256 {
        let values = expected.weights.output.row_mut(row).iter_mut().zip(start.output.row(row));
        values.for_each(|(value, start)| *value = start + (*value - start) / 4.0);
    }
    case.assert_agrees(&expected, &run(&case, rate, Tuning { blocks_per_copy: 2, ..undamped() }), 0.02);
}

#[test]
fn blocks_with_different_copies_do_not_see_each_other() {
    let case = Case { negatives: 0, tree: true, ..example(160, 40) };
    let tables = Tables::new(vec![4; 40]);
    // Only nodes change, and all of these have copies.
    let job = Job { frozen: &[true; 48], ..tables.job(&case.ids, true) };
    let batch = [aggregate(0..80, 0.05), aggregate(80..160, 0.05)];
    let [mut expected, other] =
        [0, 1].map(|at| outcome(Box::new(Reference { job, weights: case.start() }), &batch[at..=at]));
    let values = expected.weights.output.padded_mut().iter_mut().zip(other.weights.output.padded());
    values.for_each(|(value, other)| *value = (*value + other) / 2.0);
    expected.tally += other.tally;
    let engine = prepare(case.dim, Tuning { blocks_per_copy: 1, ..undamped() }).engine(job, case.start());
    case.assert_agrees(&expected, &outcome(engine.unwrap(), &batch), 1e-4);
}

#[test]
fn every_copy_starts_a_launch_from_the_last_one_s_mean() {
    let case = Case { negatives: 0, tree: true, ..example(160, 40) };
    let tables = Tables::new(vec![4; 40]);
    let job = tables.job(&case.ids, true);
    let batch = |rate| (0..8).map(|at| aggregate(20 * at..20 * at + 20, rate)).collect::<Vec<_>>();
    let tuning = Tuning { blocks_per_copy: 1, ..undamped() };
    let mut engine = prepare(case.dim, tuning).engine(job, case.start()).unwrap();
    // This launch uses three copies, and the next reads eight.
    engine.run(&batch(0.1)[..3]).unwrap();
    let found = engine.run(&batch(0.0)).unwrap().loss;
    let expected = Reference { job, weights: engine.finish().unwrap() }.run(&batch(0.0)).unwrap().loss;
    assert!((found - expected).abs() < 1e-4 * expected, "{found} for {expected}");
}

#[test]
fn damping_follows_the_blocks_that_a_launch_really_has() {
    // Word 0 is half of the text, so a ring of 11 holds it 5.5 times. Word 39 is next to never held.
    let tables = Tables::new([39_000].into_iter().chain([1026; 38]).chain([12]).collect());
    let case = Case { ids: [0, 39, 0, 5].repeat(50), ..example(0, 40) };
    let job = Job { frozen_output: true, ..tables.job(&case.ids, false) };
    let start = case.start().input;
    for (blocks, factor) in [(1, 1.0), (3, 1.0), (9, 16.0 / (8.0 * 5.5)), (17, 16.0 / (16.0 * 5.5))] {
        let batch: Vec<_> = (0..blocks).map(|at| aggregate(8 * at..8 * at + 8, 1e-4)).collect();
        let distances = |damping| {
            let mut engine =
                prepare(case.dim, Tuning { damping, ..undamped() }).engine(job, case.start()).unwrap();
            engine.run(&batch).unwrap();
            let input = &engine.weights().unwrap().input;
            [0, 39]
                .map(|row| input.row(row).iter().zip(start.row(row)).map(|(a, b)| (a - b).abs()).sum::<f32>())
        };
        let (damped, full) = (distances(true), distances(false));
        assert!((damped[0] / full[0] / factor - 1.0).abs() < 0.03, "{blocks} blocks: {damped:?} of {full:?}");
        assert!((damped[1] / full[1] - 1.0).abs() < 0.03, "{blocks} blocks: {damped:?} of {full:?}");
    }
}

#[test]
fn a_tag_is_damped_only_where_many_blocks_share_it() {
    let case = example(0, 40);
    let (tables, ids) = (Tables::new(vec![100; 40]), vec![1; 64]);
    // Row 41 is the tag of one aggregate, and row 40 that of all 32, of which 31 are the others.
    let job = Job { window: 0, tags: &[40, 41], frozen_output: true, ..tables.job(&ids, false) };
    let tagged =
        |at: usize| Aggregate { tags: 0..if at == 0 { 2 } else { 1 }, ..aggregate(2 * at..2 * at + 2, 1e-4) };
    let batch: Vec<_> = (0..32).map(tagged).collect();
    let start = case.start().input;
    let distances = |damping| {
        let mut engine =
            prepare(case.dim, Tuning { damping, ..undamped() }).engine(job, case.start()).unwrap();
        engine.run(&batch).unwrap();
        let input = engine.finish().unwrap().input;
        [40, 41].map(|row| input.row(row).iter().zip(start.row(row)).map(|(a, b)| (a - b).abs()).sum::<f32>())
    };
    let (damped, full) = (distances(true), distances(false));
    assert!((damped[0] / full[0] - 16.0 / 31.0).abs() < 0.02, "{damped:?} of {full:?}");
    assert!((damped[1] / full[1] - 1.0).abs() < 0.02, "{damped:?} of {full:?}");
}

#[test]
fn a_small_corpus_gets_few_blocks() {
    let (tables, ids) = (Tables::new(vec![100; 40]), vec![0; 50_000]);
    let blocks =
        |length| prepare(8, Tuning::default()).plan(&tables.job(&ids[..length], true), 40).unwrap().blocks;
    assert_eq!([10, 5_000, 50_000].map(blocks), [1, 1, 12]);
}

#[test]
fn an_engine_can_be_made_run_and_dropped_on_different_threads() {
    fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| scope.spawn(work).join().unwrap())
    }
    let case = example(100, 40);
    let tables = Tables::new(vec![100; 40]);
    let (job, batch) = (tables.job(&case.ids, false), [aggregate(0..100, 0.05)]);
    let prepared = elsewhere(|| Prepared::new(Gpu::open(0).unwrap(), case.dim).unwrap());
    let mut engine = elsewhere(|| prepared.engine(job, case.start()).unwrap());
    let first = elsewhere(|| engine.run(&batch).unwrap());
    let between = elsewhere(|| engine.weights().unwrap().input.padded().to_vec());
    let second = elsewhere(|| engine.run(&batch).unwrap());
    let last: Matrix = elsewhere(|| engine.finish().unwrap().input);
    assert!(second.loss < first.loss && second.predictions == first.predictions);
    assert!(between != case.start().input.padded() && between != last.padded());
}
