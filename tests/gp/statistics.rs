//! The quadratic cost from statistics that were gathered in pieces.

use crate::{assert_close, outputs, solve};
use mlr::cost::Quadratic;
use mlr::{Coefficients, Dataset, FeasibleSet, Layout, Loss, Problem, Statistics};
use mlr_bench::Family;

#[test]
fn chunks_merge_and_travel_to_the_same_optimum() {
    for (classifiers, classes) in [(4, 3), (3, 20), (150, 4)] {
        let arrays = Family::Confused.generate(1_001, classifiers, classes, 0).unwrap();
        let data = arrays
            .dataset()
            .unwrap()
            .weighted((0..1_001).map(|row| f64::from(row % 7)).collect::<Vec<_>>())
            .unwrap();
        let mut total = Statistics::of(&data.slice(0..1)).unwrap();
        total.add(&data.slice(1..333)).unwrap();
        total
            .merge(
                &Statistics::from_bytes(
                    &Statistics::of(&data.slice(333..5_000)).unwrap().to_bytes().unwrap(),
                )
                .unwrap(),
            )
            .unwrap();
        let merged = Problem::from_statistics(total, FeasibleSet::full(data.shape())).unwrap();
        assert_close(
            &[solve(&merged).objective],
            &[solve(&Problem::new(&data, Loss::Quadratic).unwrap()).objective],
            1e-10,
        );
    }
}

#[test]
fn other_names_and_damaged_bytes_are_refused() {
    let named = |classes: [&str; 2]| Statistics::new(&Layout::named(["a"], classes).unwrap()).unwrap();
    assert!(named(["x", "y"]).merge(&named(["y", "x"])).is_err());
    let bytes = named(["x", "y"]).to_bytes().unwrap();
    assert!((0..bytes.len()).all(|length| Statistics::from_bytes(&bytes[..length]).is_err()));
    assert!(
        Problem::from_statistics(named(["x", "y"]), FeasibleSet::full(named(["x", "y"]).layout().shape()))
            .is_err()
    );
}

#[test]
fn the_rows_give_the_same_cost_as_their_statistics() {
    let shapes = [(1, 2, 2), (100, 700, 3), (777, 9, 7), (300, 4, 70)];
    for (seed, (samples, classifiers, classes)) in (0..).zip(shapes) {
        let arrays = Family::Confused.generate(samples, classifiers, classes, seed).unwrap();
        let teacher = Family::Weak.generate(samples, 1, classes, seed).unwrap().probabilities;
        let targets: Vec<f64> = teacher.into_iter().map(f64::from).collect();
        let hard = arrays.dataset().unwrap();
        let soft = Dataset::with_soft_targets(hard.predictions().clone(), &targets).unwrap();
        let weights: Vec<f64> = (1..=samples).map(|row| (row % 5) as f64).collect();
        for data in [hard, soft.weighted(weights).unwrap()] {
            let costs =
                [Quadratic::from_rows(&data), Statistics::of(&data).and_then(Quadratic::from_statistics)];
            let [rows, gram] = costs.map(|cost| {
                Problem::with_cost(&data, cost.unwrap(), FeasibleSet::full(data.shape())).unwrap()
            });
            let v = solve(&rows).coefficients;
            assert!(gram.certify(&v).unwrap().gap <= 1e-9);

            let mut expected = 0.0;
            for (sample, output) in outputs(&data, &v).chunks(classes).enumerate() {
                let squares = output.iter().enumerate().map(|(k, g)| (g - data.target(sample).of(k)).powi(2));
                expected += 0.5 * squares.sum::<f64>() * data.weight(sample) / data.totals().sum;
            }
            let [first, second] = [rows, gram].map(|problem| {
                let mut gradient = Coefficients::zeros(data.shape());
                assert_close(&[problem.evaluate(&v, &mut gradient).unwrap().objective], &[expected], 1e-13);
                gradient
            });
            assert_close(first.as_slice(), second.as_slice(), 1e-13);
        }
    }
}

/// Sparse and dense classifiers in every order, with zeros that the survey of a few rows does not foresee.
#[test]
fn sparse_classifiers_give_the_sums_of_the_definition() {
    const SAMPLES: usize = 1_203;
    for (kinds, classes) in [("s", 17), ("sds", 24), ("dsdss", 26), ("ssd", 41), ("dd", 33)] {
        let mut arrays = Family::Confused.generate(SAMPLES, kinds.len(), classes, 3).unwrap();
        let blocks = arrays.probabilities.chunks_mut(SAMPLES * classes).zip(kinds.chars());
        for (block, _) in blocks.filter(|&(_, kind)| kind == 's') {
            for (at, row) in block.chunks_mut(classes).enumerate().filter(|(at, _)| at % 97 != 5) {
                let vote = row.iter().map(|&p| f64::from(p)).collect::<Vec<_>>();
                row.fill(0.0);
                row[mlr::likeliest(&vote)] = 0.72;
                row[at % classes] += 0.3;
            }
        }
        let plain = arrays.dataset().unwrap();
        let weighted = plain.clone().weighted((0..SAMPLES).map(|row| (row % 4) as f64).collect::<Vec<_>>());
        for data in [plain, weighted.unwrap()] {
            let columns = data.shape().columns();
            let mut features = vec![0.0; columns];
            let mut gram = vec![vec![0.0; columns]; columns];
            let mut cross = vec![vec![0.0; columns]; classes];
            for sample in 0..SAMPLES {
                data.predictions().features(sample, &mut features);
                let add = |sums: &mut [f64], factor: f64| {
                    sums.iter_mut()
                        .zip(&features)
                        .for_each(|(sum, f)| *sum += data.weight(sample) * factor * f)
                };
                gram.iter_mut().zip(&features).for_each(|(sums, &factor)| add(sums, factor));
                add(&mut cross[arrays.labels[sample] as usize], 1.0);
            }
            let lower = gram.iter().enumerate().flat_map(|(column, sums)| &sums[column..]);
            let expected: Vec<f64> = lower.chain(cross.iter().flatten()).copied().collect();
            let sums = Statistics::of(&data).unwrap().to_sums();
            assert_close(&sums[sums.len() - expected.len()..], &expected, 1e-10);
        }
    }
}
