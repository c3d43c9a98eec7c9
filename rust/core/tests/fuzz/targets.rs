//! The core's entry points. None may panic, and what the estimators can ask for must be sound.

use cutwise_core::data::amounts::{AmountSample, AmountSummary, Target};
use cutwise_core::data::{Column, Rows, Sample, Summary, labels};
use cutwise_core::encode::Coder;
use cutwise_core::fit::Partition;
use cutwise_core::methods::{Method, chi2, hartemink};
use cutwise_core::mufcm_clusters::Clusters;
use cutwise_core::networks::{Layer, elm, opelm};
use cutwise_core::precision::Precision;
use cutwise_core::sets::{Output, Sets, Shoulders};
use cutwise_core::table::{self, Input, Values};
use cutwise_core::{Context, compat, fit_amounts, grouping, special_functions};
use ndarray::{Array2, Array3, ArrayView1, ShapeBuilder};
use serde_json::{Value, json};

use super::source::Source;

pub fn run(bytes: &[u8]) {
    let mut source = Source(bytes);
    let targets = [
        fit_column,
        fit_column,
        fit_column,
        fit_column,
        merge_summaries,
        damaged_summary,
        fit_amounts,
        group_levels,
        join_cells,
        transform,
        networks,
        clusters,
        compat_kernels,
        small_functions,
    ];
    source.pick(&targets)(&mut source);
}

/// The methods' names, from the message that lists them, so that a new method joins in.
fn method_names() -> Vec<String> {
    let message = Method::parse(r#"{"method": ""}"#).unwrap_err().to_string();
    message.split('`').skip(3).step_by(2).map(String::from).collect()
}

/// Every method's parameters at once, within what the estimators allow.
fn method_spec(source: &mut Source, may_nest: bool) -> Value {
    let mut names = method_names();
    let fuzzy = ["fcm", "mufcm", "mixture", "fuzzy-cut", "fixed-sets"];
    names.retain(|name| may_nest || !fuzzy.contains(&name.as_str()));
    let name = &names[source.below(names.len())];
    let trends = ["auto", "ascending", "descending", "peak", "valley"];
    json!({
        "method": name,
        "n_bins": source.pick(&[2, 1, 3, 4, 7, 40]),
        "trim": source.pick(&[0.0, 0.1, 0.4999999]),
        "count": source.pick(&["rows", "distinct"]),
        "cuts": source.increasing(if name == "fixed" { 5 } else { 0 }),
        "closed": source.pick(&["left", "right"]),
        "criterion": source.pick(&["fayyad-irani", "kononenko"]),
        "p": source.pick(&[5, 1, 1_000_000_000]),
        "alpha": source.pick(&[0.05, 5e-324, 0.5, 1.0 - f64::EPSILON]),
        "min_expected": source.pick(&[0.5, 0.0, 1e300]),
        "bin_per_class": source.one_in(2),
        "min_majority": source.pick(&[6, 1, 1u64 << 53]),
        "ties": source.pick(&["label", "column"]),
        "trend": trends[source.below(if name == "youden" { 3 } else { 5 })],
        "event": source.below(2),
        "tails": source.pick(&[0, 4, 255]),
        "round": source.one_in(2),
        "m": source.pick(&[2.0, 1.0 + f64::EPSILON, 1.5, 100.0]),
        "shoulders": source.one_in(2),
        "tol": source.pick(&[1e-6, 0.0, 1e300]),
        "max_iter": source.pick(&[8, 1]),
        "overlap": source.pick(&["width", "deviation", "coverage", "entropy", "triangle"]),
        "by_bic": source.one_in(4),
        "sets": {"kind": "triangles", "centers": [-1e300, 0.0, 5e-324, 1.0]},
        "crisp": (name == "fuzzy-cut").then(|| method_spec(source, false)),
        "limits": {
            "max_bins": source.pick(&[None, None, Some(1), Some(3), Some(1u64 << 32)]),
            "min_weight": source.pick(&[0.0, 0.0, 0.0, 3.0, 9e15]),
            "min_share": source.pick(&[0.0, 0.0, 0.0, 0.2, 1.0]),
            "yields": source.one_in(2),
        },
    })
}

#[derive(Debug)]
struct Data {
    values: Vec<f64>,
    labels: Vec<u16>,
    n_classes: usize,
    weights: Option<Vec<f64>>,
    special: Vec<f64>,
    precision: Precision,
}

impl Data {
    fn draw(source: &mut Source) -> Self {
        let precision = source.pick(&[Precision::Double, Precision::Double, Precision::Single]);
        let narrow = |x: f64| if precision == Precision::Single { (x as f32).into() } else { x };
        let n_classes = source.pick(&[2, 2, 1, 3, 7, 9, 40]);
        let special = source.increasing(2).into_iter().map(narrow).collect();
        let values: Vec<f64> = source.column().into_iter().map(narrow).collect();
        let labels = source.per_row(values.len(), |source| source.below(n_classes) as u16);
        let weights: [&[f64]; 3] = [&[1.0, 0.0, 30.0], &[0.1, 0.3, 7.7], &[1e-100, 1.0, 1e100]];
        let weights = source.one_in(2).then(|| {
            let options = source.pick(&weights);
            source.per_row(values.len(), |source| source.pick(options))
        });
        Self { values, labels, n_classes, weights, special, precision }
    }

    fn column(&self, rows: std::ops::Range<usize>) -> Column<'_> {
        let weights = self.weights.as_ref().map(|weights| &weights[rows.clone()]);
        let shared = Rows::new(Some(&self.labels[rows.clone()]), self.n_classes, weights).unwrap();
        let column = Column::new(&self.values[rows], shared).unwrap();
        let mut column = column.with_special(&self.special).unwrap();
        column.precision = self.precision;
        column
    }

    fn has_exact_sums(&self) -> bool {
        self.weights.iter().flatten().all(|weight| weight.fract() == 0.0 && *weight < 1e3)
    }

    fn assert_sound(&self, partition: &Partition, spec: &Value) {
        self.assert_sound_with(partition, spec, self.n_classes);
    }

    fn assert_sound_with(&self, partition: &Partition, spec: &Value, n_classes: usize) {
        let Partition { bins, aside, .. } = partition;
        let case = || format!("{spec}\n{partition:?}\n{:.3000}", format!("{self:?}"));
        let finite = bins.cuts.iter().all(|cut| cut.is_finite());
        assert!(finite && bins.cuts.is_sorted_by(|a, b| a < b), "bad cuts: {}", case());
        let counts = bins.counts.as_ref().unwrap();
        assert_eq!(counts.len(), (bins.cuts.len() + 1) * n_classes, "{}", case());
        let total = self.weights.as_ref().map_or(self.values.len() as f64, |w| w.iter().sum());
        let counted: f64 = counts.iter().chain(aside).sum();
        let complete = (counted - total).abs() <= 1e-9 * total;
        assert!(complete && counts.iter().all(|&count| count >= 0.0), "bad counts: {}", case());
        if let Some(sets) = &bins.sets {
            let probes: Vec<f64> = (self.values.iter().take(40).chain(&bins.cuts).copied())
                .chain([f64::MIN, 0.0, f64::INFINITY])
                .filter(|x| !x.is_nan())
                .collect();
            let degrees = memberships(&probes, sets, bins.cuts.len() + 1, Output::Membership);
            let sums_to_one = |row: ArrayView1<f64>| (row.sum() - 1.0).abs() < 1e-9;
            assert!(degrees.unwrap().rows().into_iter().all(sums_to_one), "bad sets: {}", case());
        }
    }
}

fn memberships(x: &[f64], sets: &Sets, width: usize, output: Output) -> Option<Array2<f64>> {
    let (columns, mut out) = ([Values::Double(x.into())], Array2::zeros((x.len(), width).f()));
    let sets = std::slice::from_ref(sets);
    table::memberships(&columns, sets, output, out.view_mut(), &Context::default()).ok()?;
    Some(out)
}

fn fit_column(source: &mut Source) {
    let (spec, data) = (method_spec(source, true), Data::draw(source));
    let method = Method::parse(&spec.to_string()).unwrap();
    let fit = |plain| {
        let mut context = Context::default();
        context.plain = plain;
        Partition::fit(&method, Sample::of_column(data.column(0..data.values.len()), &context))
    };
    let Ok(partition) = fit(false) else { return };
    data.assert_sound(&partition, &spec);
    if data.has_exact_sums() && partition.bins.sets.is_none() {
        assert_eq!(Ok(partition), fit(true), "the shortcuts change the result: {spec}");
    }
}

fn join_cells(source: &mut Source) {
    let (data, context) = (Data::draw(source), Context::default());
    let rows = Rows::new(Some(&data.labels), data.n_classes, data.weights.as_deref()).unwrap();
    let sizes = source.some(4, |source| 1 + source.below(9));
    let codes =
        source.many(sizes.len(), |s| s.per_row(data.labels.len(), |source| source.below(9) as u8));
    let assert_runs = |found: &[Vec<u32>]| {
        for (bins, &size) in found.iter().zip(&sizes) {
            let are_runs = bins.is_sorted_by(|a, b| a == b || a + 1 == *b);
            assert!(bins.len() == size && bins[0] == 0 && are_runs, "bad bins: {bins:?}");
        }
    };

    let narrow: Vec<&[u8]> = codes.iter().map(|column| &column[..]).collect();
    if let Ok(tables) = hartemink::pair_tables(&narrow, &sizes, rows, &context) {
        let found = hartemink::join_cells(tables, &sizes, &vec![3; sizes.len()], &context);
        assert_runs(&found.unwrap());
    }
    let wide: Vec<Vec<u32>> =
        codes.iter().map(|column| column.iter().map(|&code| code.into()).collect()).collect();
    let columns: Vec<_> =
        wide.iter().zip(&sizes).map(|(codes, &n_cells)| chi2::Cells { codes, n_cells }).collect();
    let (limit, min_expected) = (source.pick(&[0.05, 0.0, 1.0]), source.pick(&[0.5, 0.0, 1e300]));
    if let Ok(found) = chi2::join_cells(&columns, rows, limit, min_expected, &context) {
        assert_runs(&found);
    }
}

fn merge_summaries(source: &mut Source) {
    let (spec, max_cells) = (method_spec(source, true), source.pick(&[65_536, 2, 3, 9]));
    let (data, context) = (Data::draw(source), Context::default());
    let (n_rows, summarize) = (data.values.len(), |rows| {
        Summary::merge(&[Summary::of(data.column(rows), &context).unwrap()], 0, max_cells).unwrap()
    });
    let middle = n_rows * source.below(9) / 8;
    let ((first, first_bits), (second, second_bits)) =
        (summarize(0..middle), summarize(middle..n_rows));
    let merged = Summary::merge(&[second, first], first_bits.max(second_bits), max_cells).unwrap();
    if data.has_exact_sums() {
        assert_eq!(merged, summarize(0..n_rows), "the parts change the summary");
    }
    let sample = Sample::of_summary(merged.0.checked().unwrap(), data.precision, &context);
    if let Ok(partition) = Partition::fit(&Method::parse(&spec.to_string()).unwrap(), sample) {
        data.assert_sound(&partition, &spec);
    }
}

fn damaged_summary(source: &mut Source) {
    let method = Method::parse(&method_spec(source, true).to_string()).unwrap();
    let (data, context) = (Data::draw(source), Context::default());
    let mut summary = Summary::of(data.column(0..data.values.len().min(40)), &context).unwrap();
    let (at, x, small) = (source.below(8), source.float(), source.below(50));
    match source.below(8) {
        0 => summary.n_classes = small,
        1 => summary.lows.iter_mut().skip(at).take(1).for_each(|low| *low = x),
        2 => summary.highs = Some(summary.lows.iter().skip(at / 7).map(|low| low + x).collect()),
        3 => summary.starts.iter_mut().skip(at).take(1).for_each(|start| *start = small as u32),
        4 => summary.classes.iter_mut().skip(at).take(1).for_each(|class| *class = small as u16),
        5 => summary.weights.iter_mut().skip(at).take(1).for_each(|weight| *weight = x),
        6 => summary.aside.resize(small, x),
        _ => summary.starts.truncate(at),
    }
    if let Ok(summary) = summary.checked() {
        let _ = Summary::merge(&[summary.clone(), summary.clone()], source.below(70) as u32, small);
        let _ = Partition::fit(&method, Sample::of_summary(summary, Precision::Double, &context));
    }
}

fn fit_amounts(source: &mut Source) {
    let (spec, max_cells) = (method_spec(source, true), source.pick(&[65_536, 2, 9]));
    let (data, context) = (Data::draw(source), Context::default());
    let method = Method::parse(&spec.to_string()).unwrap();
    let amounts = source.per_row(data.values.len(), Source::finite);
    let target = Target::new(&amounts, data.weights.as_deref()).unwrap();
    let column = data.column(0..amounts.len());
    let summary = AmountSummary::of(column, target, &context).unwrap();
    let merged = AmountSummary::merge(vec![summary], 0, max_cells).ok();
    let summarized = merged.map(|(summary, _)| {
        AmountSample::of_summary(summary.checked().unwrap(), data.precision, &context)
    });
    for sample in
        summarized.into_iter().chain([AmountSample::of_column(column, target, &context).unwrap()])
    {
        let Ok(mut partition) = fit_amounts::fit_sample(&method, sample) else { continue };
        // The weights alone are checked as the counts of one class.
        for moments in [partition.bins.counts.as_mut().unwrap(), &mut partition.aside] {
            assert!(!moments.iter().any(|x| x.is_nan()), "bad moments: {spec}");
            *moments = moments.iter().copied().step_by(3).collect();
        }
        data.assert_sound_with(&partition, &spec, 1);
    }
}

fn group_levels(source: &mut Source) {
    let (limits, n_classes) = (method_spec(source, false)["limits"].to_string(), source.below(5));
    let sizes: [&[f64]; 3] = [&[1.0, 0.0, 30.0, 7.0], &[0.1, 0.3, 77.7], &[1e-100, 1.0, 1e100]];
    let (sizes, n_levels) = (source.pick(&sizes), source.below(30));
    let n_counts = source.size(n_levels * n_classes);
    let counts = source.many(n_counts, |source| source.pick(sizes));
    if let Ok(groups) = grouping::group_levels(&counts, n_classes, &limits, &Context::default()) {
        assert_eq!(groups.len() * n_classes, counts.len());
        assert!(groups.iter().all(|&group| group == 0 || groups.contains(&(group - 1))));
    }
}

fn transform(source: &mut Source) {
    let (values, thresholds) = (source.column(), source.increasing(70));
    let coder = Coder { thresholds: thresholds.clone(), missing: 99, exact: Vec::new() };
    let mut codes = Array2::<u8>::zeros((source.size(values.len()), source.size(1)).f());
    let columns = [Values::Double(values.as_slice().into())];
    if table::encode(&columns, &[coder], codes.view_mut(), &Context::default()).is_ok() {
        let code = |x: &f64| if x.is_nan() { 99 } else { thresholds.partition_point(|t| t <= x) };
        assert!(codes.iter().map(|&code| usize::from(code)).eq(values.iter().map(code)));
    }
    let centers = source.some(5, Source::float);
    let shoulders =
        source.pick(&[Shoulders::Auto, Shoulders::Given(true), Shoulders::Given(false)]);
    let (width, n_scales) = (centers.len(), source.size(centers.len()));
    let scales = source.many(n_scales, Source::float);
    let (sets, width) = match source.below(3) {
        0 => (Sets::Cauchy { centers, scales, shoulders }, width),
        1 => (Sets::InverseDistance { centers, m: source.float(), shoulders }, width),
        _ => (Sets::Ramps { thresholds: centers, half_widths: scales }, width + 1),
    };
    memberships(&values, &sets, source.size(width), source.pick(&[Output::Membership, Output::Mu]));
}

fn networks(source: &mut Source) {
    let [n_rows, n_inputs, n_targets, n_tanh, n_gaussian] =
        [14, 4, 3, 7, 7].map(|n| source.below(n));
    let sizes = [n_rows, n_inputs, n_inputs, n_tanh].map(|size| source.size(size));
    let alphas = source.some(2, |source| source.pick(&[0.0, 0.0, 1e-6, 1e3, 1e308, -1.0]));
    let layer = Layer {
        linear: (0..source.size(n_inputs)).collect(),
        weights: source.matrix(n_tanh, sizes[1]),
        biases: source.many(sizes[3], Source::small).into(),
        centers: source.matrix(n_gaussian, sizes[2]),
        widths: source.many(n_gaussian, Source::float).into(),
    };
    let (inputs, targets) = (source.matrix(n_rows, n_inputs), source.matrix(sizes[0], n_targets));
    let (inputs, targets, context) = (inputs.view(), targets.view(), &Context::default());
    if let Ok(fit) = elm::fit(&layer, inputs, targets, &alphas, context) {
        assert_eq!(layer.outputs(inputs, &fit.readout, context).unwrap().dim(), targets.dim());
    }
    if let Ok(fit) = opelm::fit(&layer, inputs, targets, &alphas, context) {
        assert!(fit.readout.weights.nrows() <= fit.ranking.len());
        assert!(fit.ranking.iter().all(|&neuron| neuron < layer.neurons()));
        let _ = layer.outputs(inputs, &fit.readout, context);
    }
}

fn clusters(source: &mut Source) {
    let [n_points, n_features, n_clusters] = [12, 4, 4].map(|n| source.below(n));
    let (shape, spread) = ((source.size(n_clusters), n_features, n_features), source.float());
    let covariances = Array3::from_shape_fn(shape, |(_, i, j)| if i == j { spread } else { 0.1 });
    let mut clusters = Clusters { centers: source.matrix(n_clusters, n_features), covariances };
    let (width, n_weights) = (source.size(n_features), source.size(n_points));
    let (points, weights) = (source.matrix(n_points, width), source.many(n_weights, Source::float));
    let _ = clusters.fit(points.view(), weights.as_slice().into(), 1e-6, 4, &Context::default());
}

fn compat_kernels(source: &mut Source) {
    let (values, context) = (source.column(), &Context::default());
    let inputs =
        [Input { name: "", values: Values::Double(values.as_slice().into()), special: &[] }];
    let ranks = [source.some(4, |source| values.len() * source.below(256) / 250)];
    if let Ok(found) = compat::order_statistics(&inputs, &ranks, context) {
        let mut sorted: Vec<f64> = values.iter().copied().filter(|x| x.is_finite()).collect();
        sorted.sort_by(f64::total_cmp);
        assert!(found[0].iter().eq(ranks[0].iter().map(|&rank| &sorted[rank])));
    }
    let ties = compat::Ties { closeness: source.pick(&[1e-11, 1e-6]), tolerated: 0.0 };
    let _ = compat::lloyd_centers(&inputs, &[source.some(4, Source::float)], ties, context);
    let edges = source.some(3, |source| source.increasing(40));
    let _ = compat::column_ends(&values, edges.len(), context);
    let mut numbers = vec![0.0; source.size(values.len())];
    if compat::bin_numbers(&values, &edges, &mut numbers, context).is_ok() {
        let number =
            |(x, edges): (&f64, &Vec<f64>)| edges.partition_point(|e| x.is_nan() || e <= x);
        let expected = values.iter().zip(edges.iter().cycle()).map(number);
        assert!(numbers.iter().map(|&number| number as usize).eq(expected));
    }
}

fn small_functions(source: &mut Source) {
    let tail =
        special_functions::ln_chi2_tail(source.finite().abs(), 1.0 + source.below(99) as f64);
    assert!(tail <= 0.0, "a probability's logarithm is {tail}");
    let names = source.some(40, |source| source.float() as i64);
    if let Some(factors) = labels::factorize_integers(&names, source.below(50) as u16) {
        let restored = factors.codes.iter().map(|&code| names[factors.examples[usize::from(code)]]);
        assert!(restored.eq(names.iter().copied()));
    }
    let _ = Method::parse(&String::from_utf8_lossy(source.0));
}
