//! These run on whatever driver is found: the simulator, or a real GPU.

use super::DeviceModel;
use super::kernels::{VARIANTS, Variant};
use super::plan::{GpuPlan, GpuTuning};
use crate::base::device::Gpu;
use crate::base::error::{ErrorKind, Result};
use crate::base::matrix::Matrix;
use crate::engines::aggregate::cases;
use crate::engines::aggregate::cases::{Case, CaseResult};
use crate::engines::aggregate::reference::Reference;
use crate::engines::aggregate::savings::Savings;
use crate::engines::aggregate::{Aggregate, Engine, Job, Negatives, RowNumbers, VectorWeights, draws};
use crate::text::vocab::sampler::Sampler;
use crate::text::vocab::{BREAK, huffman};

/// Every aggregate runs at once, and every update counts in full.
fn undamped() -> GpuTuning {
    GpuTuning { damping: false, ids_per_block: 1, ..GpuTuning::default() }
}

/// Aggregates run in order, and each write is made at once.
fn serial() -> GpuTuning {
    GpuTuning { max_blocks: 1, ring: false, ..undamped() }
}

struct Prepared {
    gpu: Gpu,
    dim: usize,
    tuning: GpuTuning,
}

impl Prepared {
    fn plan(&self, job: &Job, input_rows: usize) -> Result<GpuPlan> {
        GpuPlan::new(&self.gpu, self.tuning, job, input_rows, self.dim)
    }

    fn engine<'a>(self, job: Job<'a>, weights: VectorWeights) -> Result<Box<dyn Engine + 'a>> {
        Ok(DeviceModel::with_tuning(&self.gpu, self.tuning, job, &weights)?.into_engine(weights))
    }
}

/// The common cases, with and without a thinned tree.
fn for_each(per_mode: u32, check: impl Fn(Case)) {
    cases::for_each(per_mode, |case| {
        check(Case { thinned_levels: [0, 2, 6][(case.seed >> 8) as usize % 3], ..case })
    });
}

fn prepare(dim: usize, tuning: GpuTuning) -> Prepared {
    Prepared { gpu: Gpu::open(0).unwrap(), dim, tuning }
}

fn run(case: &Case, rate: f32, tuning: GpuTuning) -> CaseResult {
    case.run(rate, |job, weights| prepare(case.dim, tuning).engine(job, weights).unwrap())
}

/// Where writes come late or blocks overlap, the difference is of the second order in the rate.
fn assert_agrees_to_first_order(case: &Case, found: impl FnOnce(f32) -> CaseResult) {
    // At lower rates the reference's single updates are a few units in the last place, and mostly rounding.
    // A mean moves less than its inputs do, so CBOW stays linear for longer.
    let rate = case.rate_for(0.01).max(if case.cbow { 3e-5 } else { 5e-6 });
    case.assert_agrees(&case.reference(rate), &found(rate), 0.025);
}

/// Makes a case one that the ring takes.
fn plain(case: Case) -> Case {
    Case { window: case.window.clamp(1, 5), subwords: false, tags: 0, frozen: false, ..case }
}

/// Runs the case on the given variant, which is checked.
fn run_on(variant: &Variant, case: &Case, rate: f32, tuning: GpuTuning) -> CaseResult {
    case.run(rate, |mut job, weights| {
        job.tags = if case.tags == 0 { &[] } else { job.tags };
        let prepared = prepare(case.dim, GpuTuning { ring: variant.ring, ..tuning });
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
        group: 1,
        thinned_levels: 0,
        sample: 0.001,
        subwords: false,
        tags: 0,
        position_period: 0,
        score_scale: 1.0,
        frozen: false,
        frozen_output: false,
        span: 512,
        seed: 7,
    }
}

#[test]
fn any_job_agrees_with_the_reference_to_first_order() {
    for_each(30, |case| assert_agrees_to_first_order(&case, |rate| run(&case, rate, undamped())));
}

#[test]
fn every_entry_point_agrees_with_the_reference_to_first_order() {
    for variant in &VARIANTS {
        for_each(if variant.ring { 24 } else { 8 }, |case| {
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
        for_each(6, |case| {
            let case = Case { dim: dim_for(variant, case.seed), negatives: case.negatives.min(5), ..case };
            let case = if case.cbow { case } else { case.without_repeats() };
            let rate = case.rate_for(1.0).max(1e-3);
            case.assert_agrees(&case.reference(rate), &run_on(variant, &case, rate, serial()), 1e-4);
        });
    }
}

#[test]
fn position_weights_agree_with_the_reference() {
    for variant in VARIANTS.iter().filter(|variant| !variant.ring) {
        for_each(2, |case| {
            let case = Case { dim: dim_for(variant, case.seed), ..case }.with_positions();
            assert_agrees_to_first_order(&case, |rate| run_on(variant, &case, rate, undamped()));
            let case = case.without_repeats();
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
            let mut engine =
                prepare(case.dim, undamped()).engine(job, VectorWeights { input, output }).unwrap();
            let all = |rows: &Matrix| (0..rows.rows() as u32).collect();
            let rows = RowNumbers { input: all(&weights.input), output: all(&weights.output) };
            *engine.weights().unwrap() = weights;
            engine.upload(&rows).unwrap();
            engine
        })
    });
}

#[test]
fn the_widest_vectors_agree() {
    let case = Case { dim: crate::base::matrix::MAX_DIM, span: 2, sample: 0.0, ..example(5, 5) };
    assert_agrees_to_first_order(&case, |rate| run(&case, rate, undamped()));
}

#[test]
fn the_sigmoid_saturates_as_the_reference_s_does() {
    // Every score is 6.5. Without saturation a right answer would still earn 0.0015 of a wrong one's update.
    let saturated = |mut weights: VectorWeights| {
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
    assert!((expected.loss_sum.loss - found.loss_sum.loss).abs() < 1e-4);
}

#[test]
fn scoring_leaves_the_weights_as_they_are() {
    for_each(4, |case| {
        let (variant, case) = match case.seed % 2 {
            0 => (&VARIANTS[0], plain(Case { dim: 7, ..case })),
            _ => (&VARIANTS[2], Case { dim: 7, ..case }),
        };
        let found = run_on(variant, &case, 0.0, GpuTuning { ids_per_block: 1, ..GpuTuning::default() });
        case.assert_agrees(&case.reference(0.0), &found, 0.0);
        assert!(found.weights.input.padded() == case.start().input.padded());
        assert!(found.weights.output.padded() == case.start().output.padded());
    });
}

#[test]
fn frozen_rows_stay_exactly_as_they_are() {
    let case =
        Case { frozen: true, frozen_output: true, subwords: true, tags: 3, tree: true, ..example(100, 40) };
    let start = case.start();
    let found = run(&case, 0.05, GpuTuning::default()).weights;
    assert!(found.output.padded() == start.output.padded());
    let has_moved = |row: &usize| found.input.row(*row) != start.input.row(*row);
    let moved: Vec<usize> = (0..start.input.rows()).filter(has_moved).collect();
    assert!(moved.len() > 10 && moved.iter().all(|row| row % 3 != 1), "{moved:?}");
}

/// Leaves room beside the model for `ids` ids in each of the two slots, and checks that they are streamed.
fn streaming(job: &Job, weights: &VectorWeights, ids: usize, tuning: GpuTuning) -> Prepared {
    let (dim, rows) = (weights.input.dim(), weights.input.rows());
    let model = prepare(dim, tuning).plan(job, rows).unwrap().model_bytes(job, rows, dim) as usize;
    let prepared = prepare(dim, GpuTuning { max_memory: model + 2 * 4 * ids, ..tuning });
    assert_eq!(prepared.plan(job, rows).unwrap().streamed_ids, Some(ids));
    prepared
}

#[test]
fn a_corpus_that_does_not_fit_is_streamed_with_the_same_result() {
    for (ring, tags) in [(true, 0), (false, 3)] {
        let case = Case { cbow: true, span: 100, tags, sample: 1e-4, ..example(6000, 400) };
        // One block, so that only the way of the ids differs.
        let tuning = GpuTuning { ring, ..serial() };
        let streamed = case.run(0.05, |mut job, weights| {
            job.tags = if ring { &[] } else { job.tags };
            streaming(&job, &weights, 1024, tuning).engine(job, weights).unwrap()
        });
        let resident = run_on(Variant::choose(case.dim, ring), &case, 0.05, tuning);
        case.assert_agrees(&resident, &streamed, 1e-6);
    }
}

/// Skip-gram with a tree or with five negatives, over words of the given counts, none of them dropped.
struct SkipGramTables {
    counts: Vec<u64>,
    keep: Vec<u32>,
    sampler: Sampler,
    paths: crate::text::vocab::lists::Lists,
}

impl SkipGramTables {
    fn new(counts: Vec<u64>) -> Self {
        let sampler = Sampler::new(&counts, 0.75);
        let paths = huffman::paths(&counts);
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
            negatives: (!tree).then_some(Negatives { sampler: &self.sampler, count: 5 }),
            paths: tree.then_some(&self.paths),
            savings: Savings::NONE,
            subwords: None,
            positions: None,
            tags: &[],
            frozen: &[],
            frozen_output: false,
            drawn_ids: None,
        }
    }
}

fn aggregate(span: std::ops::Range<usize>, rate: f32) -> Aggregate {
    Aggregate { span, seed: 3, rate, score_scale: 1.0, tags: 0..0 }
}

fn outcome(mut engine: Box<dyn Engine + '_>, batch: &[Aggregate]) -> CaseResult {
    let loss_sum = engine.run(batch).unwrap();
    CaseResult { weights: engine.finish().unwrap(), loss_sum }
}

#[test]
fn positions_past_32_bits_draw_what_the_reference_draws() {
    // Pages that are never touched take no memory.
    let start = (1 << 32) - 30;
    let mut map = memmap2::MmapOptions::new().len(4 * (start + 200)).no_reserve_swap().map_anon().unwrap();
    let ids: &mut [u32] = bytemuck::cast_slice_mut(&mut map);
    let case = example(200, 40);
    ids[start..].copy_from_slice(&case.ids);
    let tables = SkipGramTables { keep: vec![u32::MAX / 2; 40], ..SkipGramTables::new(vec![100; 40]) };
    let job = tables.job(ids, false);
    let rate = case.rate_for(0.01);
    let batch = [aggregate(start..start + 80, rate), aggregate(start + 80..start + 200, rate)];
    let expected = outcome(Box::new(Reference { job, weights: case.start() }), &batch);
    for ring in [true, false] {
        let prepared = streaming(&job, &case.start(), 1024, GpuTuning { ring, ..undamped() });
        let found = outcome(prepared.engine(job, case.start()).unwrap(), &batch);
        case.assert_agrees(&expected, &found, 0.02);
    }
}

#[test]
fn a_window_wider_than_the_streamed_pieces_is_refused() {
    let tables = SkipGramTables::new(vec![100; 40]);
    let ids = vec![0; 5000];
    let weights = example(0, 40).start();
    let job = Job { window: u32::MAX, ..tables.job(&ids, false) };
    let engine = streaming(&job, &weights, 1024, serial()).engine(job, weights);
    let error = engine.and_then(|mut engine| engine.run(&[aggregate(0..10, 0.01)])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().contains("one window covers 20.0 kB"), "{error}");
}

#[test]
fn a_model_larger_than_the_gpu_is_refused_with_its_size() {
    let tables = SkipGramTables::new(vec![100; 40]);
    let job = tables.job(&[0, 1], false);
    let prepared = prepare(300, GpuTuning::default());
    prepared.plan(&job, 1000).unwrap();
    let error = prepared.plan(&job, 4_000_000_000).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Limit);
    let message = error.to_string();
    assert!(
        message.contains("4000000000 × 300 needs 5.2 TB") && message.contains("--device cpu"),
        "{message}"
    );
}

#[test]
fn the_rows_that_changed_are_all_that_the_host_lacks() {
    let case = Case { tree: true, ..example(60, 400) };
    let tables = SkipGramTables::new(vec![4; 400]);
    let job = Job { paths: Some(&tables.paths), ..tables.job(&case.ids, false) };
    let mut engine = prepare(case.dim, serial()).engine(job, case.start()).unwrap();
    let mut undisturbed = prepare(case.dim, serial()).engine(job, case.start()).unwrap();
    for span in [0..20, 20..21, 21..60] {
        engine.run(&[aggregate(span.clone(), 0.05)]).unwrap();
        engine.weights().unwrap();
        undisturbed.run(&[aggregate(span, 0.05)]).unwrap();
    }
    let by_rows = engine.weights().unwrap();
    let whole = undisturbed.finish().unwrap();
    assert!(
        by_rows.input.padded() == whole.input.padded() && by_rows.output.padded() == whole.output.padded()
    );
    assert!(whole.input.padded() != case.start().input.padded());
}

#[test]
fn a_launch_is_cut_short_where_its_tags_do_not_fit() {
    let case = example(64, 40);
    let tables = SkipGramTables::new(vec![100; 40]);
    let job = Job { cbow: true, tags: &[40, 41, 42, 43, 44, 45, 46, 47], ..tables.job(&case.ids, false) };
    let batch: Vec<_> =
        (0..16).map(|at| Aggregate { tags: 0..8, ..aggregate(4 * at..4 * at + 4, 0.01) }).collect();
    let expected = outcome(Box::new(Reference { job, weights: case.start() }), &batch);
    let found = outcome(prepare(case.dim, serial()).engine(job, case.start()).unwrap(), &batch);
    case.assert_agrees(&expected, &found, 1e-4);
}

#[test]
fn damping_follows_the_blocks_that_a_launch_really_has() {
    // Word 0 is half of the text, so a ring of 11 holds it 5.5 times. Word 39 is next to never held.
    let tables = SkipGramTables::new([39_000].into_iter().chain([1026; 38]).chain([12]).collect());
    let case = Case { ids: [0, 39, 0, 5].repeat(50), ..example(0, 40) };
    let job = Job { frozen_output: true, ..tables.job(&case.ids, false) };
    let start = case.start().input;
    for (blocks, factor) in [(1, 1.0), (3, 1.0), (9, 16.0 / (8.0 * 5.5)), (17, 16.0 / (16.0 * 5.5))] {
        let batch: Vec<_> = (0..blocks).map(|at| aggregate(8 * at..8 * at + 8, 1e-4)).collect();
        let distances = |damping| {
            let mut engine =
                prepare(case.dim, GpuTuning { damping, ..undamped() }).engine(job, case.start()).unwrap();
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
    let tables = SkipGramTables::new(vec![100; 40]);
    let ids = vec![1; 64];
    // Row 41 is the tag of one aggregate, and row 40 that of all 32, of which 31 are the others.
    let job = Job { window: 0, tags: &[40, 41], frozen_output: true, ..tables.job(&ids, false) };
    let tagged =
        |at: usize| Aggregate { tags: 0..if at == 0 { 2 } else { 1 }, ..aggregate(2 * at..2 * at + 2, 1e-4) };
    let batch: Vec<_> = (0..32).map(tagged).collect();
    let start = case.start().input;
    let distances = |damping| {
        let mut engine =
            prepare(case.dim, GpuTuning { damping, ..undamped() }).engine(job, case.start()).unwrap();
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
    let tables = SkipGramTables::new(vec![100; 40]);
    let ids = vec![0; 50_000];
    let blocks =
        |length| prepare(8, GpuTuning::default()).plan(&tables.job(&ids[..length], true), 40).unwrap().blocks;
    assert_eq!([10, 5_000, 50_000].map(blocks), [1, 1, 12]);
}

#[test]
fn an_engine_can_be_made_run_and_dropped_on_different_threads() {
    fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| scope.spawn(work).join().unwrap())
    }
    let case = example(100, 40);
    let tables = SkipGramTables::new(vec![100; 40]);
    let job = tables.job(&case.ids, false);
    let batch = [aggregate(0..100, 0.05)];
    let prepared = elsewhere(|| prepare(case.dim, GpuTuning::default()));
    let mut engine = elsewhere(|| prepared.engine(job, case.start()).unwrap());
    let first = elsewhere(|| engine.run(&batch).unwrap());
    let between = elsewhere(|| engine.weights().unwrap().input.padded().to_vec());
    let second = elsewhere(|| engine.run(&batch).unwrap());
    let last: Matrix = elsewhere(|| engine.finish().unwrap().input);
    assert!(second.loss < first.loss && second.predictions == first.predictions);
    assert!(between != case.start().input.padded() && between != last.padded());
}
