use super::kernels::*;
use super::{Learner, Predictor};
use crate::device::Gpu;
use crate::device::cuda::{Buffer, Parameters};
use crate::nn::stage::Stage;
use crate::nn::*;

#[test]
fn every_entry_point_takes_what_its_wrapper_passes() {
    let source = include_str!("../../../ptx/layers.cu");
    type Check = fn(&str, &str, &str, &str);
    let entries: [(&str, Check); 7] = [
        ("gather", Gather::assert_matches),
        ("product", Product::assert_matches),
        ("activate", Activate::assert_matches),
        ("drop", Mask::assert_matches),
        ("softmax", Normalise::assert_matches),
        ("square", Square::assert_matches),
        ("update", Update::assert_matches),
    ];
    for (entry, assert_matches) in entries {
        assert_matches(PTX, entry, source, &format!("KERNEL {entry}("));
    }
    assert_eq!(PTX.matches(".entry ").count(), entries.len());
}

struct Network(Embedding, Sequential);

weights!(Network: 0, 1);

/// Unlike a comparison of differences with a bound, this fails on NaN.
#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= 2e-5, "{found} is not {expected}");
    }
}

#[test]
fn steps_and_predictions_are_the_cpu_s() {
    let adam = OptimizerOptions { lr: 0.01, ..Default::default() };
    let sgd = OptimizerOptions { rule: Rule::Sgd, lr: 0.3, ..adam };
    for (activation, options, frozen_from) in [
        (Activation::Tanh, adam, 50),
        (Activation::Sigmoid, OptimizerOptions { clip: 0.05, average: 0.7, ..sgd }, 20),
        (Activation::Relu, OptimizerOptions { l1: 1e-3, l2: 0.1, ..sgd }, 0),
        (Activation::LeakyRelu, OptimizerOptions { clip: 0.01, average: 0.5, l2: 0.01, ..adam }, 50),
    ] {
        let (dim, hidden, classes, dropout) = (37, 45, 35, Stage::Dropout(Dropout::new(0.3)));
        let stages = vec![
            dropout,
            Stage::Dense(dim, hidden),
            Stage::Activation(activation),
            dropout,
            Stage::Dense(hidden, classes),
        ];
        let [mut cpu, mut fetched] = [(); 2].map(|()| {
            let random = &mut Random::new(1);
            let table = Embedding::new(random.uniform(50 * dim, 1.0), dim, Lookup::Mean)
                .frozen_from(frozen_from)
                .rate(2.0);
            Network(
                table,
                stages.iter().fold(Sequential::new(), |layers, stage| stage.append_to(layers, random)),
            )
        });
        let (gpu, random) = (Gpu::open(0).unwrap(), &mut Random::new(2));
        let class_weights: Vec<f32> = (0..classes).map(|class| 0.5 + class as f32 / 30.0).collect();
        let mut learner = Learner::new(&gpu, &cpu.0, &cpu, stages.clone(), &class_weights, options).unwrap();
        let (mut optimizer, mut texts) = (Optimizer::new(options).unwrap(), Ids::default());
        for (step, count) in (0..).zip([3, 41, 1, 9, 2]) {
            texts = (1..=count)
                .map(|text| (0..text % 7).map(|_| random.below(50) as u32).collect::<Vec<_>>())
                .collect();
            let labels: Vec<u32> = (0..count).map(|_| random.below(classes) as u32).collect();
            let pass = &mut Pass::training(step);
            let (loss, gradient) = cross_entropy(
                cpu.1.forward(cpu.0.forward(&texts, pass), pass),
                &labels,
                Some(&class_weights),
            );
            cpu.0.backward(cpu.1.backward(gradient, pass), pass);
            optimizer.step(&mut cpu);
            assert_close(
                &[learner.learn(&texts, &labels, &mut Pass::training(step)).unwrap() as f32],
                &[loss as f32],
            );
        }
        optimizer.use_average(&mut cpu);
        learner.download(&mut fetched).unwrap();
        for (found, expected) in fetched.parameters().into_iter().zip(cpu.parameters()) {
            assert_close(found.values(), expected.values());
        }

        let pass = &mut Pass::inference();
        let expected = Softmax.forward(cpu.1.forward(cpu.0.forward(&texts, pass), pass), pass);
        assert_close(
            Predictor::new(&gpu, &cpu, Lookup::Mean, stages).unwrap().probabilities(&texts).unwrap().values(),
            expected.values(),
        );
    }
}

#[test]
fn cross_entropy_is_finite_for_any_logits() {
    let (logits, labels) = ([f32::INFINITY, 1e30, f32::MIN, 1e4, -1e4, f32::NEG_INFINITY], [2, 0]);
    let mut kernels = Kernels::new(&Gpu::open(0).unwrap()).unwrap();
    let [values, weights, losses, to] = [&logits[..], &[1.0; 3], &[0.0; 2], &[0.0; 6]]
        .map(|values| Buffer::from_slice(&kernels.stream, values).unwrap());
    kernels.softmax(Matrix::new(&values, 2, 3), Some((&labels, &weights, &losses)), &to).unwrap();
    let (mut gradient, mut found) = ([0.0; 6], [0.0; 2]);
    to.read(&kernels.stream, &mut gradient).unwrap();
    losses.read(&kernels.stream, &mut found).unwrap();
    assert_close(&gradient, cross_entropy(Batch::new(logits.to_vec(), 3), &labels, None).1.values());
    assert_eq!(found, [f32::MAX, 0.0]);
}
