use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Hogwild, Shards, logistic};
use crate::base::simd::{Kernel, MAX_LANES, SafeKernel, Simd, Vector};
use crate::engines::aggregate::cases;
use crate::engines::aggregate::cases::Case;
use crate::engines::aggregate::draws;
use crate::engines::aggregate::reference::sigmoid;
use crate::engines::aggregate::savings::MAX_MERGED_RADIUS;

/// Engines borrow their pool for any lifetime that a case chooses.
fn pool(threads: usize) -> &'static ThreadPool {
    Box::leak(Box::new(ThreadPoolBuilder::new().num_threads(threads).build().unwrap()))
}

/// The common cases, with and without the savings that only a CPU makes.
fn for_each(per_mode: u32, check: impl Fn(Case)) {
    cases::for_each(per_mode, |case| {
        let choice = (case.seed >> 8) as usize;
        // The widest window that is merged, and more targets than one step takes.
        let window = if case.window == 8 && choice % 5 < 3 { MAX_MERGED_RADIUS } else { case.window };
        let negatives = if case.negatives == 17 && choice % 7 < 3 { 30 } else { case.negatives };
        let case = Case { window, negatives, ..case };
        let case = Case { group: [1, 2, 2, 2][choice % 4], thinned_levels: [0, 2, 6][choice % 3], ..case };
        if case.cbow {
            check(case.clone().with_positions());
        }
        check(case);
    });
}

/// A rate at which the order of steps shows, if the engine writes in the reference's order. It does so for plain CBOW.
/// Other kernels write some rows early or late, and agree only to the first order in the rate.
fn rate_and_tolerance(case: &Case) -> (f32, f32) {
    let is_in_order = case.cbow && case.group == 1 && !case.subwords && case.position_period == 0;
    if is_in_order { (case.rate_for(2.0), 1e-3) } else { (case.rate_for(0.05), 0.03) }
}

#[test]
fn skip_gram_agrees_within_rounding_where_no_row_comes_up_again_in_a_step() {
    let pool = pool(1);
    cases::for_each(8, |case| {
        let case = Case { cbow: false, ..case }.without_repeats();
        let rate = case.rate_for(2.0);
        let expected = case.reference(rate);
        for simd in Simd::available() {
            let found =
                case.run(rate, |job, weights| Box::new(Hogwild::new(job, weights, simd, pool).unwrap()));
            case.assert_agrees(&expected, &found, 1e-3);
        }
    });
}

#[test]
fn every_instruction_set_does_what_the_reference_does() {
    let pool = pool(1);
    for_each(60, |case| {
        let (rate, tolerance) = rate_and_tolerance(&case);
        let expected = case.reference(rate);
        for simd in Simd::available() {
            let found =
                case.run(rate, |job, weights| Box::new(Hogwild::new(job, weights, simd, pool).unwrap()));
            case.assert_agrees(&expected, &found, tolerance);
        }
    });
}

#[test]
fn private_rows_lose_no_change() {
    let pool = pool(1);
    let simd = Simd::available()[0];
    for_each(15, |case| {
        let (rate, tolerance) = rate_and_tolerance(&case);
        let expected = case.reference(rate);
        for least_visits in [Some(0.0), Some(4.0)] {
            let found = case.run(rate, |job, weights| {
                Box::new(Hogwild::with_copies(least_visits, job, weights, simd, pool).unwrap())
            });
            case.assert_agrees(&expected, &found, tolerance);
        }
    });
}

#[test]
fn one_shard_does_what_the_reference_does() {
    let pool = pool(2);
    let simd = Simd::available()[0];
    for_each(15, |case| {
        let (rate, tolerance) = rate_and_tolerance(&case);
        let found =
            case.run(rate, |job, weights| Box::new(Shards::new(job, weights, 0, simd, pool).unwrap()));
        case.assert_agrees(&case.reference(rate), &found, tolerance);
    });
}

#[test]
fn many_shards_give_the_same_bits_on_any_number_of_threads() {
    let pools = [1, 2, 5].map(pool);
    let simd = Simd::available()[0];
    for_each(10, |case| {
        let case = Case { span: 2, ..case };
        let [one, two, five] = pools.map(|pool| {
            let run = case.run(0.05, |job, weights| {
                Box::new(Shards::new(job, weights, usize::MAX, simd, pool).unwrap())
            });
            let values = run.weights.input.padded().iter().chain(run.weights.output.padded());
            (values.map(|value| value.to_bits()).collect::<Vec<_>>(), run.loss_sum.loss.to_bits())
        });
        assert!(one == two && one == five);
    });
}

#[test]
fn a_rate_of_zero_scores_and_changes_nothing() {
    let pool = pool(2);
    let simd = Simd::available()[0];
    for_each(10, |case| {
        let found = case.run(0.0, |job, weights| Box::new(Hogwild::new(job, weights, simd, pool).unwrap()));
        case.assert_agrees(&case.reference(0.0), &found, 0.0);
        assert_eq!(found.weights.input.padded(), case.start().input.padded());
        assert_eq!(found.weights.output.padded(), case.start().output.padded());
    });
}

#[test]
fn thinning_the_tree_leaves_the_loss_that_of_whole_paths() {
    let pool = pool(1);
    let simd = Simd::available()[0];
    cases::for_each(1, |case| {
        let ids = (0..20_000).map(|at| draws::bits(3, at) as u32 % 64).collect();
        let case = Case { tree: true, words: 64, ids, dim: 4, window: 2, sample: 0.0, span: 512, ..case };
        let [whole, thinned] = [0, 4].map(|thinned_levels| {
            let case = Case { thinned_levels, ..case.clone() };
            case.run(1e-9, |job, weights| Box::new(Hogwild::new(job, weights, simd, pool).unwrap())).loss_sum
        });
        assert!(whole.predictions == thinned.predictions && whole.loss != thinned.loss);
        assert!((thinned.loss / whole.loss - 1.0).abs() < 0.04, "{thinned:?} for {whole:?}");
    });
}

struct Formulas(f32);

// SAFETY: it uses its own arrays alone.
unsafe impl SafeKernel for Formulas {}

impl Kernel for Formulas {
    type Output = [f32; 2];

    #[inline(always)]
    unsafe fn run<V: Vector>(self) -> [f32; 2] {
        let mut lanes = [[0.0; MAX_LANES]; 2];
        // SAFETY: the arrays hold the widest vector, and the caller vouches for the CPU.
        unsafe {
            let sigmoid = logistic::sigmoid(V::splat(self.0));
            sigmoid.store(lanes[0].as_mut_ptr());
            logistic::softplus(V::splat(self.0), sigmoid).store(lanes[1].as_mut_ptr());
        }
        [lanes[0][0], lanes[1][0]]
    }
}

#[test]
fn the_vector_formulas_agree_with_the_table() {
    for simd in Simd::available() {
        for x in (-2000..=2000).map(|step| step as f32 / 200.0) {
            let [fast, softplus] = simd.run(Formulas(x));
            assert!((fast - sigmoid(x)).abs() < 4e-5, "sigmoid({x}) is {fast}");
            assert!((softplus - x.exp().ln_1p()).abs() < 3e-3, "softplus({x}) is {softplus}");
        }
        assert_eq!(simd.run(Formulas(1e30)), [1.0, 1e30]);
        assert_eq!(simd.run(Formulas(-1e30)), [0.0, 0.0]);
        assert!(simd.run(Formulas(f32::NAN))[1].is_nan());
    }
}
