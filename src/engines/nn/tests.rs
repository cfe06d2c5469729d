use std::sync::Arc;

use super::differences::{check_gradient, check_layer, check_parameters, probe};
use super::*;
use crate::base::error::ErrorKind;

pub(super) fn sequences(lengths: &[usize], width: usize) -> Batch {
    let values = Random::new(5).uniform(lengths.iter().sum::<usize>() * width, 1.5);
    Batch::new(values, width).with_lengths(lengths.iter().copied())
}

pub(super) fn every_layer(width: usize) -> Vec<(&'static str, Box<dyn Layer>)> {
    let random = &mut Random::new(2);
    let attention = |pattern, random: &mut Random| Attention::new(width, 2, pattern, random);
    vec![
        ("dense", Box::new(Dense::new(width, width + 1, random))),
        ("tanh", Box::new(Activation::Tanh)),
        ("sigmoid", Box::new(Activation::Sigmoid)),
        ("relu", Box::new(Activation::Relu)),
        ("leaky relu", Box::new(Activation::LeakyRelu)),
        ("dropout", Box::new(Dropout::new(0.3))),
        ("concat", Box::new(Concat::new(Dense::new(width, 3, random)).and(Dropout::new(0.5)))),
        ("residual", Box::new(Residual::new(Dense::new(width, width, random)))),
        ("convolution", Box::new(Convolution::new(width, width - 1, 4, random))),
        (
            "pooled convolution",
            Box::new(Sequential::new().then(Convolution::new(width, 5, 3, random)).then(MaxPool)),
        ),
        ("max pool", Box::new(MaxPool)),
        ("mean pool", Box::new(MeanPool)),
        ("lstm", Box::new(Lstm::new(width, width - 1, random))),
        ("lstm both ways", Box::new(Lstm::both_ways(width, 3, random))),
        ("full attention", Box::new(attention(Pattern::Full, random))),
        ("causal attention", Box::new(attention(Pattern::Causal, random))),
        ("sparse attention", Box::new(attention(Pattern::Sparse(20), random).relative_positions())),
        ("cross-covariance", Box::new(attention(Pattern::CrossCovariance, random))),
        ("relative positions", Box::new(attention(Pattern::Full, random).relative_positions())),
        ("attention pooling", Box::new(Attention::pooling(width, 2, random))),
        ("positions", Box::new(Positions::new(width, 5))),
        ("layer norm", Box::new(LayerNorm::new(width))),
        ("batch norm", Box::new(BatchNorm::new(width))),
        ("softmax", Box::new(Softmax)),
    ]
}

/// Moves gains and biases off their starting values, at which some faults would not show.
pub(super) fn disturb(network: &mut dyn Weights) {
    let random = &mut Random::new(4);
    for parameter in network.parameters_mut() {
        parameter.values_mut().iter_mut().for_each(|value| *value += 0.4 * random.fraction() - 0.2);
    }
}

pub(super) fn infer(layer: &dyn Layer, input: &Batch) -> Batch {
    layer.forward(input.clone(), &mut Pass::inference())
}

#[test]
fn every_layer_s_gradients_are_those_of_finite_differences() {
    for (name, mut layer) in every_layer(4) {
        disturb(&mut layer);
        check_layer(name, &mut *layer, &sequences(&[3, 0, 21, 1], 4));
    }
}

#[test]
#[should_panic(expected = "differences give")]
fn the_check_finds_a_gradient_that_is_slightly_wrong() {
    check_gradient("square", &[1.0], &[2.04], &mut |x| f64::from(x[0]).powi(2));
}

#[test]
fn an_embedding_s_gradients_add_up_over_two_runs_in_one_pass() {
    let first: Ids = [vec![1, 3, 1], vec![], vec![0]].into_iter().collect();
    let second: Ids = [[3, 4]].into_iter().collect();
    for lookup in [Lookup::Each, Lookup::Sum, Lookup::Mean, Lookup::SqrtN] {
        let mut table = Embedding::new(Random::new(1).uniform(18, 1.0), 3, lookup);
        let mut pass = Pass::training(1);
        let gradients = [&first, &second].map(|ids| probe(&table.forward(ids, &mut pass)).1);
        gradients.into_iter().rev().for_each(|gradient| table.backward(gradient, &mut pass));
        assert_eq!(table.table.gradient_rows().count(), 4);
        check_parameters("embedding", &mut table, &|table| {
            [&first, &second].map(|ids| probe(&table.forward(ids, &mut Pass::inference())).0).iter().sum()
        });
    }
}

#[test]
fn cross_entropy_has_its_gradient_and_is_finite_for_any_logits() {
    let loss =
        |values: &[f32]| cross_entropy(Batch::new(values.to_vec(), 3), &[2, 0], Some(&[0.5, 1.0, 3.0]));
    let logits = Random::new(1).uniform(6, 2.0);
    check_gradient("loss", &logits, loss(&logits).1.values(), &mut |values| loss(values).0);
    assert!((loss(&[7.0; 6]).0 - 1.75 * 3f64.ln()).abs() < 1e-6);

    let (value, gradient) = loss(&[f32::INFINITY, 1e30, f32::MIN, 1e4, -1e4, f32::NEG_INFINITY]);
    assert!(value.is_finite());
    assert_eq!(gradient.values(), [1.5, 0.0, -1.5, 0.0, 0.0, 0.0]);
}

#[test]
fn a_sequence_gives_the_same_bits_alone_and_in_any_batch() {
    let batch = sequences(&[7, 0, 40, 1, 19], 18);
    for (name, mut layer) in every_layer(18) {
        disturb(&mut layer);
        let together = infer(&*layer, &batch);
        for (index, span) in batch.spans().enumerate() {
            let alone = Batch::new(batch.sequence(index).to_vec(), 18).with_lengths([span.len()]);
            assert_eq!(infer(&*layer, &alone).values(), together.sequence(index), "{name}, sequence {index}");
        }
    }
}

#[test]
fn a_step_gives_the_same_bits_on_any_number_of_threads() {
    let ids: Ids = (0..30).map(|n| (0..n + 9).map(move |place| (n * 31 + place * 17) % 1000)).collect();
    let step = |threads| {
        let run = || {
            let mut table = Embedding::new(Random::new(1).uniform(64_000, 1.0), 64, Lookup::Each);
            let mut layers = every_layer(64);
            let mut pass = Pass::training(1);
            for (_, layer) in &mut layers {
                let output = layer.forward(table.forward(&ids, &mut pass), &mut pass);
                table.backward(layer.backward(output, &mut pass), &mut pass);
            }
            let mut layers: Vec<_> = layers.into_iter().map(|(_, layer)| layer).collect();
            let options = OptimizerOptions { rule: Rule::Sgd, clip: 1.0, lr: 1.0, ..Default::default() };
            let networks: [&mut dyn Weights; 2] = [&mut table, &mut layers];
            networks.map(|network| {
                Optimizer::new(options).unwrap().step(network);
                network.parameters().iter().map(|parameter| parameter.values().to_vec()).collect::<Vec<_>>()
            })
        };
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(run)
    };
    assert!(step(1) == step(3));
}

#[test]
fn a_row_s_output_depends_on_the_rows_that_its_layer_may_see() {
    let random = &mut Random::new(1);
    let cases: [(&dyn Layer, &[usize]); 5] = [
        (&Convolution::new(4, 4, 3, random), &[1, 2, 3]),
        (&Lstm::new(4, 4, random), &[2, 3, 4]),
        (&Lstm::new(4, 4, random).reversed(), &[0, 1, 2]),
        (&Attention::new(4, 2, Pattern::Causal, random), &[2, 3, 4]),
        (&Attention::new(4, 2, Pattern::Full, random), &[0, 1, 2, 3, 4]),
    ];
    let (input, mut changed) = (sequences(&[5], 4), sequences(&[5], 4));
    changed.values_mut()[8] += 1.0;
    for (layer, expected) in cases {
        let (before, after) = (infer(layer, &input), infer(layer, &changed));
        assert_eq!((0..5).filter(|&row| before.row(row) != after.row(row)).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn dropout_drops_its_share_and_keeps_the_mean() {
    let ones = Batch::new(vec![1.0; 10_000], 100);
    let output = Dropout::new(0.2).forward(ones.clone(), &mut Pass::training(1));
    let kept: Vec<_> = output.values().iter().filter(|&&value| value != 0.0).collect();
    assert!((7850..8150).contains(&kept.len()) && *kept[0] == 1.25);
    assert_eq!(infer(&Dropout::new(0.2), &ones), ones);
}

/// The value after each step on one weight that starts at 1, with these gradients.
fn steps(options: OptimizerOptions, gradients: &[f32]) -> Vec<f32> {
    let mut weight = Parameter::new("", Role::Weight, vec![1.0], 1);
    let mut optimizer = Optimizer::new(options).unwrap();
    let step = |&gradient| {
        weight.gradient_mut()[0] += gradient;
        optimizer.step(&mut weight);
        (weight.values()[0] * 1e4).round() / 1e4
    };
    gradients.iter().map(step).collect()
}

#[test]
fn optimisers_take_the_steps_of_their_formulas() {
    let adam = OptimizerOptions { lr: 0.1, ..Default::default() };
    let sgd = OptimizerOptions { rule: Rule::Sgd, momentum: 0.5, ..adam };
    assert_eq!(steps(adam, &[3.0, -1.0]), [0.9, 0.86]);
    assert_eq!(steps(sgd, &[2.0, 2.0]), [0.8, 0.5]);
    assert_eq!(steps(OptimizerOptions { clip: 1.0, ..sgd }, &[-50.0, 0.5]), [1.1, 1.1]);
    assert_eq!(steps(OptimizerOptions { l1: 1.0, l2: 2.0, ..sgd }, &[0.0, 0.0]), [0.7, 0.31]);
}

#[test]
fn rows_that_steps_skip_get_the_exact_moving_average_and_frozen_ones_stay() {
    let mut table = Embedding::new(vec![1.0, 2.0, 3.0, 4.0], 1, Lookup::Sum).frozen_from(3);
    let mut optimizer =
        Optimizer::new(OptimizerOptions { lr: 0.5, average: 0.5, ..Default::default() }).unwrap();
    let mut sums = [0.0; 4];
    for id in [0, 1, 3, 1, 0, 3] {
        let mut pass = Pass::training(1);
        let output = table.forward(&[[id]].into_iter().collect(), &mut pass);
        table.backward(output, &mut pass);
        optimizer.step(&mut table);
        sums.iter_mut().zip(table.table.values()).for_each(|(sum, value)| *sum = (*sum + value) / 2.0);
    }
    optimizer.use_average(&mut table);
    assert_eq!(table.table.values()[2..], [3.0, 4.0]);
    for (value, sum) in table.table.values().iter().zip(sums) {
        assert!((value - sum * 64.0 / 63.0).abs() < 1e-5);
    }
}

/// A weight that gains 1 in each epoch, and validates best at 3.
struct RisingWeight(Parameter, f64);

weights!(RisingWeight: 0);

impl Task for RisingWeight {
    fn examples(&self) -> usize {
        5
    }

    fn gradients(&mut self, examples: &[usize], _: &mut Pass) -> f64 {
        self.0.gradient_mut()[0] -= examples.iter().sum::<usize>() as f32;
        self.1
    }

    fn validate(&self) -> Option<Validation> {
        let distance = f64::from(self.0.values()[0] - 3.0).abs();
        Some(Validation::new(-distance, distance))
    }
}

/// Batches and parameters can hold a GPU's memory, which must not cost their users any trait.
#[test]
fn batches_and_parameters_keep_their_auto_traits() {
    fn is_shared<T: Send + Sync + Unpin>() {}
    fn survives_a_panic<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    is_shared::<(Batch, Parameter, Embedding, Sequential, Optimizer)>();
    survives_a_panic::<(Batch, Optimizer)>();
}

#[test]
fn fitting_stops_early_and_keeps_the_best_epoch() {
    let options = OptimizerOptions { rule: Rule::Sgd, lr: 0.1, momentum: 0.0, ..Default::default() };
    let fit = Fit::new().optimizer(options).batch(2).patience(2);
    let task = |loss| RisingWeight(Parameter::new("", Role::Bias, vec![0.0], 1), loss);
    let mut climb = task(1.0);
    let history = fit.run(&mut climb).unwrap();
    assert_eq!([history.best_epoch, history.epochs.len()], [3, 5]);
    assert!((climb.0.values()[0] - 3.0).abs() < 1e-5);

    assert_eq!(fit.run(&mut task(f64::NAN)).unwrap_err().kind(), ErrorKind::Diverged);
    let cancelled = fit.cancel_flag(Arc::new(true.into()));
    assert_eq!(cancelled.run(&mut task(1.0)).unwrap_err().kind(), ErrorKind::Cancelled);
}
