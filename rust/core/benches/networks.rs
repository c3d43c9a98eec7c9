//! The networks on 5,000 rows of 20 inputs, with 3 classes.

use criterion::{Criterion, criterion_group, criterion_main};
use cutwise_core::Context;
use cutwise_core::networks::{Layer, elm, opelm};
use ndarray::{Array1, Array2, s};

const ROWS: usize = 5000;
const INPUTS: usize = 20;
const CLASSES: usize = 3;

fn networks(criterion: &mut Criterion) {
    let mut random = fastrand::Rng::with_seed(0);
    let mut noise = || 12f64.sqrt() * (random.f64() - 0.5);
    let inputs = Array2::from_shape_fn((ROWS, INPUTS), |(row, _)| {
        0.8 * (noise() + (row % CLASSES) as f64 - 1.0)
    });
    let targets =
        Array2::from_shape_fn(
            (ROWS, CLASSES),
            |(row, class)| {
                if row % CLASSES == class { 1.0 } else { -1.0 }
            },
        );
    let (inputs, targets, context) = (inputs.view(), targets.view(), Context::default());
    for neurons in [100, 500] {
        let half = neurons / 2;
        let layer = Layer {
            weights: Array2::from_shape_fn((half, INPUTS), |_| noise() / (INPUTS as f64).sqrt()),
            biases: Array1::from_shape_fn(half, |_| noise()),
            centers: inputs.slice(s![..half, ..]).to_owned(),
            widths: Array1::linspace(4.5, 6.0, half),
            ..Layer::linear(INPUTS)
        };
        criterion.bench_function(&format!("opelm/{neurons}"), |bencher| {
            bencher.iter(|| opelm::fit(&layer, inputs, targets, &[0.0], &context).unwrap());
        });
        criterion.bench_function(&format!("elm/{neurons}"), |bencher| {
            bencher.iter(|| elm::fit(&layer, inputs, targets, &[0.0], &context).unwrap());
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = networks
}
criterion_main!(benches);
