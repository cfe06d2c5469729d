//! Every layer, loss and optimiser does on a GPU what it does on the CPU.

use super::GpuOptimizer;
use crate::base::device::{Gpu, Queue};
use crate::engines::nn::differences::probe;
use crate::engines::nn::kinds::RankingLoss;
use crate::engines::nn::ops::{MeanLoss, RankingOptions};
use crate::engines::nn::placement::move_to;
use crate::engines::nn::stepper::Stepper;
use crate::engines::nn::tests::{disturb, every_layer, infer, sequences};
use crate::engines::nn::*;

/// All that a computation has given, each part with its name.
type Results = Vec<(String, Vec<f32>)>;

/// With a real card's multiprocessors, no product here would be given the large tiles.
fn gpu() -> Queue {
    super::queue(&Gpu::open(0).unwrap()).unwrap().with_multiprocessors(2)
}

/// Unlike a search for a difference above a bound, this fails on NaN.
#[track_caller]
fn assert_close(what: &str, found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let tolerance = 2e-5 * expected.iter().fold(1.0, |most, value| value.abs().max(most));
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "{what}, value {at}: {found} is not {expected}");
    }
}

/// Runs `body` with no queue, which is the CPU, and then with one.
#[track_caller]
fn assert_devices_agree(body: impl Fn(Option<&Queue>) -> Results) {
    let queue = gpu().without_pool();
    let expected = body(None);
    let found = body(Some(&queue));
    queue.check().unwrap();
    assert!(!found.is_empty() && found.len() == expected.len());
    found
        .iter()
        .zip(&expected)
        .for_each(|((what, found), (_, expected))| assert_close(what, found, expected));
}

/// Fetches a batch to be compared, and asserts that it has stayed on its device.
fn of_batch(what: &str, batch: Batch, queue: Option<&Queue>) -> [(String, Vec<f32>); 2] {
    assert_eq!(batch.array().is_some(), queue.is_some(), "{what}");
    let lengths = batch.spans().map(|span| span.len() as f32).collect();
    [(format!("{what}, lengths"), lengths), (what.into(), batch.fetched().values().to_vec())]
}

/// The values and the gradient of each parameter.
fn of_parameters(what: &str, network: &mut dyn Weights) -> Results {
    let of_one = |parameter: &mut Parameter| {
        let mut gradient = vec![0.0; parameter.values().len()];
        for (row, values) in parameter.gradient_rows() {
            gradient[row * values.len()..][..values.len()].copy_from_slice(values);
        }
        if parameter.array().is_some() {
            gradient = parameter.gpu_gradient().to_vec();
        }
        [
            (format!("{what}, {parameter:?}"), parameter.fetched()),
            (format!("{what}, gradient of {parameter:?}"), gradient),
        ]
    };
    network.parameters_mut().into_iter().flat_map(of_one).collect()
}

/// Trains the layer on each input in turn, so that its gradients add up, and then infers on the first.
fn run_layer(name: &str, layer: &mut dyn Layer, inputs: &[Batch], queue: Option<&Queue>) -> Results {
    disturb(layer);
    move_to(layer, queue).unwrap();
    let mut results = Vec::new();
    for input in inputs {
        let pass = &mut Pass::training(3);
        let output = layer.forward(input.clone().sent(queue), pass);
        let gradient = layer.backward(probe(&output.clone().fetched()).1.sent(queue), pass);
        results.extend(of_batch(&format!("{name}, output"), output, queue));
        results.extend(of_batch(&format!("{name}, gradient of the input"), gradient, queue));
    }
    results.extend(of_batch(
        &format!("{name}, inference"),
        infer(layer, &inputs[0].clone().sent(queue)),
        queue,
    ));
    results.into_iter().chain(of_parameters(name, layer)).collect()
}

#[test]
#[should_panic(expected = "NaN is not")]
fn the_comparison_fails_on_nan() {
    assert_close("", &[f32::NAN], &[0.0]);
}

#[test]
fn every_layer_gives_the_cpu_s_outputs_and_gradients() {
    let inputs = [&[3, 0, 35, 1, 6][..], &[1], &[0, 0]].map(|lengths| sequences(lengths, 10));
    assert_devices_agree(|queue| {
        let run = |(name, mut layer): (_, Box<dyn Layer>)| run_layer(name, &mut *layer, &inputs, queue);
        every_layer(10).into_iter().flat_map(run).collect()
    });
}

#[test]
fn layers_that_take_several_tiles_strips_and_parts_do_so_too() {
    assert_devices_agree(|queue| {
        let random = &mut Random::new(1);
        let cases: [(&str, &mut dyn Layer, &[usize], usize); 10] = [
            ("dense", &mut Dense::new(67, 139, random), &[141], 67),
            ("convolution", &mut Convolution::new(53, 3, 5, random), &[2, 7], 53),
            ("attention", &mut Attention::new(34, 1, Pattern::Full, random), &[35, 0, 2, 5], 34),
            (
                "cross-covariance",
                &mut Attention::new(34, 1, Pattern::CrossCovariance, random),
                &[3, 0, 4, 2],
                34,
            ),
            ("layer norm", &mut LayerNorm::new(261), &[2], 261),
            ("batch norm", &mut BatchNorm::new(3), &[261], 3),
            ("pooling", &mut Concat::new(MaxPool).and(MeanPool), &[2, 3], 261),
            ("softmax", &mut Softmax, &[2], 70),
            ("long lstm", &mut Lstm::both_ways(2, 35, random), &[259, 3], 2),
            ("wide lstm", &mut Lstm::both_ways(2, 131, random), &[2, 0, 3, 1, 2], 2),
        ];
        let run = |(name, layer, lengths, width)| run_layer(name, layer, &[sequences(lengths, width)], queue);
        cases.into_iter().flat_map(run).collect()
    });
}

#[test]
fn an_embedding_gives_the_cpu_s_rows_and_sparse_gradients() {
    let texts = [vec![vec![1, 3, 1], vec![], vec![0, 5, 3, 3]], vec![vec![]], vec![vec![3, 4, 2]]]
        .map(Ids::from_iter);
    assert_devices_agree(|queue| {
        let mut results = Vec::new();
        for lookup in [Lookup::Each, Lookup::Sum, Lookup::Mean, Lookup::SqrtN] {
            let mut table = Embedding::new(Random::new(1).uniform(7 * 37, 1.0), 37, lookup).frozen_from(4);
            move_to(&mut table, queue).unwrap();
            for ids in &texts {
                let pass = &mut Pass::training(1);
                let output = table.forward(ids, pass);
                table.backward(probe(&output.clone().fetched()).1.sent(queue), pass);
                results.extend(of_batch(&format!("{lookup:?}"), output, queue));
            }
            results.extend(of_parameters(&format!("{lookup:?}"), &mut table));
        }
        results
    });
}

#[test]
fn every_loss_gives_the_cpu_s_value_and_gradients() {
    let weights = Vec::from_iter((0..37).map(|label| 0.5 + label as f32 / 30.0));
    let labels = Ids::from_iter([vec![36, 2], vec![], Vec::from_iter(1..36)]);
    let candidates = Ids::from_iter([vec![36, 2], vec![0, 7, 1], Vec::from_iter(1..36)]);
    assert_devices_agree(|queue| {
        let mut results = Vec::new();
        let mut add = |what: &str, (loss, gradient): (MeanLoss, Batch)| {
            results.push((format!("{what}, loss"), vec![loss.read() as f32]));
            results.extend(of_batch(what, gradient, queue));
        };
        for size in [3.0, 1e4] {
            let logits = Batch::new(Random::new(1).uniform(3 * 37, size), 37).sent(queue);
            add("cross-entropy", logits.ops().cross_entropy(logits.clone(), &[36, 0, 5], Some(&weights)));
            add("multi-label", logits.ops().binary_cross_entropy(logits, &labels, &weights));
        }
        let mut offsets = Vec::new();
        for loss in [RankingLoss::Softmax, RankingLoss::Nce, RankingLoss::PairRank] {
            let mut queries = sequences(&[3], 35);
            let documents = Batch::new(Random::new(2).uniform(37 * 35, 1.0), 35);
            queries.values_mut()[35..70].fill(0.0);
            let mut offset = Parameter::filled("offset", Role::Bias, 1, 0.1);
            let pass = &mut Pass::training(1);
            move_to(&mut offset, queue).unwrap();
            let cosines = layers::cosine::forward(queries.sent(queue), documents.sent(queue), pass);
            let (mean, gradient) =
                cosines.ops().rank(cosines, &candidates, RankingOptions { loss, gamma: 9.0 }, &mut offset);
            for side in layers::cosine::backward(&gradient, pass) {
                offsets.extend(of_batch(&format!("{loss:?}, a side of the cosines"), side, queue));
            }
            add(&format!("{loss:?}"), (mean, gradient));
            offsets.extend(of_parameters(&format!("{loss:?}"), &mut offset));
        }
        [results, offsets].concat()
    });
}

#[test]
fn cross_entropy_is_finite_for_any_logits() {
    let logits = Batch::new(vec![f32::INFINITY, 1e30, f32::MIN, 1e4, -1e4, f32::NEG_INFINITY], 3);
    let (loss, gradient) = cross_entropy(logits.clone().sent(Some(&gpu())), &[2, 0], None);
    assert_close("gradient", gradient.fetched().values(), cross_entropy(logits, &[2, 0], None).1.values());
    assert!(loss.is_finite() && loss > 1e38);
}

struct TestNetwork(Embedding, Sequential);

weights!(TestNetwork: 0, 1);

/// The losses of a few steps, and then the weights that would be kept.
fn take_steps(network: &mut TestNetwork, mut stepper: impl Stepper) -> Results {
    let random = &mut Random::new(2);
    let mut losses = Vec::new();
    for (step, count) in (0..).zip([3, 12, 1, 9, 2]) {
        let texts: Ids =
            (1..=count).map(|text| Vec::from_iter((0..text % 7).map(|_| random.below(50) as u32))).collect();
        let labels = Vec::from_iter((0..count).map(|_| random.below(5) as u32));
        let pass = &mut Pass::training(step);
        let (loss, gradient) =
            cross_entropy(network.1.forward(network.0.forward(&texts, pass), pass), &labels, None);
        network.0.backward(network.1.backward(gradient, pass), pass);
        stepper.step(network);
        losses.push(loss as f32);
    }
    assert!(stepper.publish(network));
    [vec![("losses".into(), losses)], of_parameters("after the steps", network)].concat()
}

#[test]
fn both_optimisers_take_the_cpu_s_steps() {
    let adam = OptimizerOptions { lr: 0.01, ..Default::default() };
    let sgd = OptimizerOptions { rule: Rule::Sgd, lr: 0.3, ..adam };
    for (options, frozen_from) in [
        (adam, 50),
        (OptimizerOptions { clip: 0.05, average: 0.7, ..sgd }, 20),
        (OptimizerOptions { l1: 1e-3, l2: 0.1, ..sgd }, 0),
        (OptimizerOptions { clip: 0.01, average: 0.5, l2: 0.01, ..adam }, 50),
    ] {
        assert_devices_agree(|queue| {
            let random = &mut Random::new(1);
            let table = Embedding::new(random.uniform(50 * 37, 1.0), 37, Lookup::Mean)
                .frozen_from(frozen_from)
                .rate(2.0);
            let layers = Sequential::new().then(BatchNorm::new(37)).then(Dense::new(37, 5, random));
            let network = &mut TestNetwork(table, layers);
            move_to(network, queue).unwrap();
            match queue.map(|queue| GpuOptimizer::new(queue.clone(), options, network).unwrap()) {
                Some(optimizer) => take_steps(network, optimizer),
                None => take_steps(network, Optimizer::new(options).unwrap()),
            }
        });
    }
}

#[test]
fn weights_that_are_not_finite_are_found() {
    for (value, is_finite) in [(f32::MAX, true), (f32::NAN, false), (f32::NEG_INFINITY, false)] {
        let queue = gpu();
        let mut weight = Parameter::filled("", Role::Weight, 200, 1.0);
        weight.values_mut()[199] = value;
        move_to(&mut weight, Some(&queue)).unwrap();
        let optimizer = GpuOptimizer::new(queue, OptimizerOptions::default(), &mut weight).unwrap();
        assert_eq!(optimizer.publish(&mut weight), is_finite);
    }
}

#[test]
fn a_sequence_gives_the_same_bits_alone_and_in_any_batch() {
    let queue = gpu();
    let batch = sequences(&[2, 0, 18], 6);
    for (name, mut layer) in every_layer(6) {
        move_to(&mut layer, Some(&queue)).unwrap();
        let run = |batch: Batch| infer(&*layer, &batch.sent(Some(&queue))).fetched();
        let alone = run(Batch::new(batch.sequence(2).to_vec(), 6).with_lengths([18]));
        assert_eq!(alone.values(), run(batch.clone()).sequence(2), "{name}");
    }
    queue.check().unwrap();
}
