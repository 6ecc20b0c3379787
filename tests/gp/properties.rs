//! What must hold on every problem.

use crate::{assert_close, outputs, solve};
use mlr::cost::{BlockDiagonal, Curvature};
use mlr::solver::Progress;
use mlr::{Coefficients, Combiner, Entry, GradientProjection, Loss, Metric, Problem, Settings, Solver};
use mlr_bench::{Case, Family};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::ops::ControlFlow;
use std::sync::Mutex;

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A feasible point with every allowed entry above zero.
fn interior(problem: &Problem<'_>, seed: u64) -> Coefficients {
    let mut draws = (1..).map(|step: u64| 0.2 + (step.wrapping_mul(seed | 1) % 101) as f64 / 100.0);
    let mut v = Coefficients::from_fn(problem.shape(), |_| draws.next().unwrap());
    problem.feasible().repair(&mut v).unwrap();
    v
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_iterate_is_feasible_and_none_rises(seed: u64, is_euclidean: bool) {
        let case = Case::draw(seed).unwrap();
        let data = case.dataset().unwrap();
        let problem = case.problem(&data).unwrap();
        let iterates = Mutex::new(Vec::new());
        let observer = |progress: &Progress<'_>| {
            iterates.lock().unwrap().push((progress.objective, progress.iterate.unwrap().clone()));
            ControlFlow::Continue(())
        };
        let solver = GradientProjection { metric: if is_euclidean { Metric::Euclidean } else { Metric::Hessian } };
        solver.solve(&problem, &Settings { observer: Some(&observer), max_iterations: Some(60), ..Settings::default() }).unwrap();
        let mut last = f64::INFINITY;
        for (reported, v) in iterates.into_inner().unwrap() {
            prop_assert!(v.as_slice().iter().all(|&value| value >= 0.0));
            mlr::theory::check_ct2(&v).unwrap();
            let objective = problem.certify(&v).unwrap().objective;
            prop_assert!((objective - reported).abs() <= 1e-12 * objective.max(1.0));
            prop_assert!(objective <= last + 1e-13 * objective.max(1.0), "{case}: {last} rose to {objective}");
            last = objective;
        }
    }

    #[test]
    fn outputs_are_probabilities_on_new_data(seed: u64, family in proptest::sample::select(Family::ALL)) {
        let case = Case::draw(seed).unwrap();
        let data = case.dataset().unwrap();
        let problem = case.problem(&data).unwrap();
        let shape = data.shape();
        let combiner = Combiner::from_solution(&problem, &solve(&problem)).unwrap();
        let unseen = family.generate(37, shape.classifiers(), shape.classes(), !seed).unwrap();
        let unseen = unseen.dataset().unwrap();
        for row in combiner.predict(unseen.predictions()).unwrap().chunks(shape.classes()) {
            prop_assert!(row.iter().all(|&p| p > 0.0 && p <= 1.0) && (row.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        }
        let bare = combiner.with_smoothing(0.0).unwrap();
        assert_close(&bare.predict(unseen.predictions()).unwrap(), &outputs(&unseen, &bare.mixture().coefficients()), 1e-14);
    }

    #[test]
    fn objectives_match_their_definitions(seed: u64) {
        let case = Case::draw(seed).unwrap();
        let data = case.dataset().unwrap();
        for &loss in Loss::ALL {
            let Some(problem) = Problem::new(&data, loss).ok().filter(|problem| problem.omitted_samples() == 0) else { continue };
            let v = interior(&problem, seed);
            let classes = data.shape().classes();
            let term = |(at, output): (usize, &f64)| match (loss, data.weight(at / classes), data.target(at / classes).of(at % classes)) {
                (Loss::Quadratic, weight, target) => 0.5 * weight * (output - target).powi(2),
                (_, weight, target) => if weight * target > 0.0 { -weight * target * output.ln() } else { 0.0 },
            };
            let expected = outputs(&data, &v).iter().enumerate().map(term).sum::<f64>() / data.totals().sum;
            assert_close(&[problem.certify(&v).unwrap().objective], &[expected], 1e-12 * expected.max(1.0));
        }
    }

    #[test]
    fn derivatives_match_finite_differences(seed: u64) {
        const STEP: f64 = 1e-5;
        let case = Case::draw(seed).unwrap();
        let data = case.dataset().unwrap();
        let problem = case.problem(&data).unwrap();
        let shape = data.shape();
        let v = interior(&problem, seed);
        let other = interior(&problem, seed / 7);
        let entries: Vec<Entry> = problem.feasible().entries().collect();
        let direction: Vec<f64> = entries.iter().map(|&entry| other[entry] - v[entry]).collect();
        let at = |length: f64| {
            let point = Coefficients::from_fn(shape, |entry| v[entry] + length * (other[entry] - v[entry]));
            let mut gradient = v.clone();
            let objective = problem.evaluate(&point, &mut gradient).unwrap().objective;
            (objective, entries.iter().map(|&entry| gradient[entry]).collect::<Vec<_>>())
        };
        let ((value, gradient), ahead, behind) = (at(0.0), at(STEP), at(-STEP));
        let slope: f64 = gradient.iter().zip(&direction).map(|(slope, step)| slope * step).sum();
        assert_close(&[slope], &[(ahead.0 - behind.0) / (2.0 * STEP)], 1e-7 * value.max(1.0));

        let mut restriction = problem.restriction().unwrap();
        let x = entries.iter().map(|&entry| v[entry]).collect::<Vec<_>>();
        let mut hessian = BlockDiagonal::by_class(&entries, shape.classes());
        let mut restricted = x.clone();
        restriction.focus(&entries);
        assert_close(&[restriction.evaluate(&x, &mut restricted, Some(Curvature { previous: &x, hessian: &mut hessian }))], &[value], 1e-11);
        assert_close(&restricted, &gradient, 1e-10);
        let mut product = vec![0.0; x.len()];
        hessian.add_product(&direction, &mut product);
        assert_close(&product, &ahead.1.iter().zip(&behind.1).map(|(a, b)| (a - b) / (2.0 * STEP)).collect::<Vec<_>>(), 1e-5);
    }

    #[test]
    fn the_gap_bounds_the_distance_to_the_optimum(seed: u64) {
        let case = Case::draw(seed).unwrap();
        let data = case.dataset().unwrap();
        let problem = case.problem(&data).unwrap();
        let certificate = problem.certify(&interior(&problem, seed)).unwrap();
        prop_assert!(certificate.objective - certificate.gap <= solve(&problem).objective + 1e-12);
    }
}

#[test]
fn results_have_the_same_bits_on_any_number_of_threads() {
    for (samples, classifiers, classes) in [(150_000, 4, 3), (4_000, 60, 10), (5_000, 4, 40)] {
        let run = |threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let arrays = Family::Confused.generate(samples, classifiers, classes, 3).unwrap();
                let data = arrays.dataset().unwrap();
                let fit = |&loss| {
                    mlr::fit(&data, loss)
                        .map(|model| (model.predict(data.predictions()).unwrap(), model))
                        .unwrap()
                };
                Loss::ALL.iter().map(fit).collect::<Vec<_>>()
            })
        };
        assert!(run(1) == run(3), "{samples}×{classifiers}×{classes}");
    }
}
