//! Every method and transform on one column of a million rows.

use std::f64::consts::TAU;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use cutwise_core::data::amounts::{AmountSample, Target};
use cutwise_core::data::{Column, Rows, Sample, Summary, labels};
use cutwise_core::encode::Coder;
use cutwise_core::fit::Partition;
use cutwise_core::methods::Method;
use cutwise_core::mufcm_clusters::Clusters;
use cutwise_core::sets::Output;
use cutwise_core::table::{self, Values};
use cutwise_core::{Context, fit_amounts, grouping};
use ndarray::{Array1, Array2, Array3, ArrayView1, ArrayView2, ShapeBuilder, array};
use serde_json::{Value, json};

const N_ROWS: usize = 1_000_000;

/// Standard normal values, shifted by their class.
fn column(n_classes: u16) -> (Vec<f64>, Vec<u16>) {
    let mut random = fastrand::Rng::with_seed(0);
    let row = |_| {
        let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
        let class = random.u16(..n_classes);
        (normal + f64::from(class), class)
    };
    (0..N_ROWS).map(row).unzip()
}

fn specs() -> Vec<Value> {
    let mdlp = json!({"method": "mdlp", "criterion": "fayyad-irani"});
    vec![
        json!({"method": "width", "n_bins": 10, "trim": 0}),
        json!({"method": "frequency", "n_bins": 10, "count": "rows"}),
        json!({"method": "kmeans", "n_bins": 10}),
        json!({"method": "fixed", "cuts": [0, 1, 2], "closed": "left"}),
        mdlp.clone(),
        json!({"method": "gini", "p": 5}),
        json!({"method": "caim"}),
        json!({"method": "cacc"}),
        json!({"method": "ameva", "bin_per_class": false}),
        json!({"method": "1r", "min_majority": 6, "ties": "label"}),
        json!({"method": "chisplit", "alpha": 0.05}),
        json!({"method": "correlation"}),
        json!({"method": "chimerge", "alpha": 0.05, "min_expected": 0.5}),
        json!({"method": "khiops"}),
        json!({"method": "modl"}),
        json!({"method": "monotonic", "trend": "auto", "event": 1, "limits": {"min_share": 0.05}}),
        json!({"method": "youden", "trend": "auto", "event": 1}),
        json!({"method": "logrank", "alpha": 0.05, "limits": {"min_share": 0.1}}),
        json!({"method": "mufcm", "n_bins": 3, "shoulders": false, "tol": 1e-6, "max_iter": 1000}),
        json!({"method": "fcm", "n_bins": 5, "shoulders": false, "tol": 1e-6, "max_iter": 1000, "m": 2}),
        json!({"method": "mixture", "n_bins": 3, "shoulders": false, "tol": 1e-5, "max_iter": 1000}),
        json!({"method": "fuzzy-cut", "crisp": mdlp, "overlap": "entropy"}),
    ]
}

fn methods(criterion: &mut Criterion) {
    let context = Context::default();
    for spec in specs() {
        let name = spec["method"].as_str().unwrap();
        let n_classes = if ["monotonic", "youden", "logrank"].contains(&name) { 2 } else { 3 };
        let (values, labels) = column(n_classes);
        let rows = Rows::new(Some(&labels), n_classes.into(), None).unwrap();
        let column = Column::new(&values, rows).unwrap();
        let method = Method::parse(&spec.to_string()).unwrap();
        let fit = || Partition::fit(&method, Sample::of_column(column, &context)).unwrap();
        criterion.bench_function(&format!("fit/{name}"), |bencher| bencher.iter(fit));

        if !["mufcm", "fcm", "mixture", "fuzzy-cut"].contains(&name) {
            continue;
        }
        // Fitting inside the closure keeps this method out of another's profile.
        criterion.bench_function(&format!("memberships/{name}"), |bencher| {
            let bins = fit().bins;
            let mut out = Array2::zeros((N_ROWS, bins.cuts.len() + 1).f());
            let (columns, sets) =
                ([Values::Double(ArrayView1::from(&values))], [bins.sets.unwrap()]);
            bencher.iter(|| {
                table::memberships(&columns, &sets, Output::Membership, out.view_mut(), &context)
            });
        });
    }
}

fn amounts_and_levels(criterion: &mut Criterion) {
    let (context, (values, labels)) = (Context::default(), column(10));
    let mut random = fastrand::Rng::with_seed(1);
    let amounts: Vec<f64> = labels.iter().map(|&label| f64::from(label) + random.f64()).collect();
    let target = Target::new(&amounts, None).unwrap();
    let column = Column::new(&values, Rows::default()).unwrap();
    for name in ["variance", "monotonic"] {
        let spec = json!({"method": name, "trend": "auto", "limits": {"min_share": 0.05}});
        let method = Method::parse(&spec.to_string()).unwrap();
        let sample = || AmountSample::of_column(column, target, &context).unwrap();
        criterion.bench_function(&format!("amounts/{name}"), |bencher| {
            bencher.iter(|| fit_amounts::fit_sample(&method, sample()));
        });
    }

    let count = |_| f64::from(random.u8(1..20));
    let counts: Vec<f64> = (0..10_000 * 10).map(count).collect();
    for n_classes in [2, 10] {
        criterion.bench_function(&format!("grouping/{n_classes}"), |bencher| {
            let counts = &counts[..10_000 * n_classes];
            bencher.iter(|| grouping::group_levels(counts, n_classes, "{}", &context));
        });
    }
}

fn shared_kernels(criterion: &mut Criterion) {
    let (context, (values, labels)) = (Context::default(), column(3));
    let column = Column::new(&values, Rows::new(Some(&labels), 3, None).unwrap()).unwrap();
    criterion.bench_function("summary", |bencher| bencher.iter(|| Summary::of(column, &context)));

    let integers: Vec<i64> = labels.iter().map(|&label| label.into()).collect();
    criterion.bench_function("labels", |bencher| {
        bencher.iter(|| labels::factorize_integers(&integers, 100));
    });

    let mut codes = vec![0u8; N_ROWS];
    for n_cuts in [9, 200] {
        let thresholds = (0..n_cuts).map(|cut| 4.0 * f64::from(cut) / f64::from(n_cuts)).collect();
        let coder = Coder { thresholds, missing: 255, exact: Vec::new() };
        criterion.bench_function(&format!("encode/{n_cuts}"), |bencher| {
            bencher.iter(|| coder.encode(&values, &mut codes));
        });
    }

    let points = ArrayView2::from_shape((10_000, 2), &values[..20_000]).unwrap();
    let covariances = Array3::from_shape_fn((2, 2, 2), |(_, i, j)| f64::from(i == j));
    let start = Clusters { centers: array![[0.0, 0.0], [2.0, 2.0]], covariances };
    let weights = Array1::ones(points.nrows());
    criterion.bench_function("clusters", |bencher| {
        bencher.iter(|| start.clone().fit(points, weights.view(), 0.0, 10, &context));
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = methods, amounts_and_levels, shared_kernels
}
criterion_main!(benches);
