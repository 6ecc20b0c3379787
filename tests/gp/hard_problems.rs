//! Degenerate problems, with optima known in closed form where there are any.

use crate::{assert_close, dataset, solve};
use mlr::{
    Coefficients, Entry, Error, FeasibleSet, GradientProjection, Loss, Metric, PointwiseCost, Problem,
    Settings, Solver, Status, Target,
};
use mlr_bench::{Family, random_vertex};

#[test]
fn one_voter_is_mapped_to_its_confusion_matrix() {
    let data = dataset(2, &[&[1., 0., 1., 0., 1., 0., 1., 0., 0., 1., 0., 1.]], &[0, 0, 0, 1, 1, 1]);
    let entropy = -(3.0 * 0.75f64.ln() + 0.25f64.ln()) / 6.0;
    for (loss, objective) in [(Loss::CrossEntropy, entropy), (Loss::Quadratic, 0.125)] {
        let solution = solve(&Problem::new(&data, loss).unwrap());
        assert_close(solution.coefficients.as_slice(), &[0.75, 0.0, 0.25, 1.0], 1e-8);
        assert_close(&[solution.objective], &[objective], 1e-12);
    }
}

#[test]
fn a_classifier_that_is_always_wrong_is_relabelled() {
    let wrong = [0., 1., 0., 0., 0., 1., 1., 0., 0.];
    let vague = [0.4, 0.3, 0.3, 0.3, 0.4, 0.3, 0.3, 0.3, 0.4];
    for &loss in Loss::ALL {
        let solution = solve(&Problem::new(&dataset(3, &[&vague, &wrong], &[0, 1, 2]), loss).unwrap());
        assert!(solution.objective < 1e-9);
        assert_close(&[solution.coefficients[Entry { class: 0, classifier: 1, output: 1 }]], &[1.0], 1e-4);
    }
}

#[test]
fn every_family_converges_at_awkward_shapes_and_from_a_vertex() {
    for (seed, &family) in (0..).zip(Family::ALL) {
        for (samples, classifiers, classes) in
            [(500, 1, 4), (12, 9, 5), (1, 3, 3), (400, 40, 3), (300, 4, 19)]
        {
            let arrays = family.generate(samples, classifiers, classes, seed).unwrap();
            let data = arrays.dataset().unwrap();
            for &loss in Loss::ALL {
                let problem = Problem::new(&data, loss).unwrap();
                let vertex = random_vertex(data.shape(), seed);
                let warm = GradientProjection::default()
                    .solve(&problem, &Settings { warm_start: Some(&vertex), ..Settings::default() })
                    .unwrap();
                assert_eq!(warm.status, Status::Optimal, "{family} {samples}×{classifiers}×{classes} {loss}");
                assert_close(&[warm.objective], &[solve(&problem).objective], 1e-9);
            }
        }
    }
}

#[test]
fn copies_of_classifiers_change_nothing() {
    let arrays = Family::Duplicated.generate(300, 6, 4, 1).unwrap();
    let data = arrays.dataset().unwrap();
    let distinct = data.with_predictions(data.predictions().select(&[0, 2, 4]).unwrap()).unwrap();
    for &loss in Loss::ALL {
        assert_close(
            &[solve(&Problem::new(&data, loss).unwrap()).objective],
            &[solve(&Problem::new(&distinct, loss).unwrap()).objective],
            1e-9,
        );
    }
}

#[test]
fn both_metrics_reach_the_same_optimum() {
    for (seed, family) in (0..).zip([Family::Strong, Family::OneHot, Family::Confused]) {
        let arrays = family.generate(400, 3, 3, seed).unwrap();
        let data = arrays.dataset().unwrap();
        for &loss in Loss::ALL {
            let problem = Problem::new(&data, loss).unwrap();
            let paper = GradientProjection { metric: Metric::Euclidean }
                .solve(&problem, &Settings::default())
                .unwrap();
            assert_close(&[paper.objective], &[solve(&problem).objective], 1e-9);
        }
    }
}

fn log_loss(output: &[f64], target: Target<'_>, slopes: &mut [f64]) -> f64 {
    slopes[target.likeliest()] = -1.0 / output[target.likeliest()];
    -output[target.likeliest()].ln()
}

#[test]
fn a_cost_with_only_a_gradient_is_certified() {
    for (seed, &family) in (0..).zip(Family::ALL) {
        let arrays = family.generate(300, 7, 4, seed).unwrap();
        let data = arrays.dataset().unwrap();
        let own = Problem::with_cost(
            &data,
            PointwiseCost::new(&data, log_loss).unwrap(),
            FeasibleSet::full(data.shape()),
        )
        .unwrap();
        assert_close(
            &[solve(&own).objective],
            &[solve(&Problem::new(&data, Loss::CrossEntropy).unwrap()).objective],
            1e-9,
        );
    }
}

/// Overconfident classifiers put the start at the edge of the logarithm's domain, where the
/// curvature says nothing about the rest of it.
#[test]
fn a_gradient_is_enough_from_the_edge_of_the_domain() {
    let settings = Settings { tolerance: 1e-10, max_iterations: Some(500), ..Settings::default() };
    // In the last three, the first estimate of the curvature is so large that no step can be taken.
    for seed in (0..40).chain([323, 823, 942]) {
        for (samples, classifiers, classes) in [(300, 7, 4), (60, 4, 5), (20, 5, 8)] {
            let arrays = Family::Tiny.generate(samples, classifiers, classes, seed).unwrap();
            let data = arrays.dataset().unwrap();
            let cost = PointwiseCost::new(&data, log_loss).unwrap();
            let problem = Problem::with_cost(&data, cost, FeasibleSet::full(data.shape())).unwrap();
            let solution = GradientProjection::default().solve(&problem, &settings).unwrap();
            assert_eq!(solution.status, Status::Optimal, "seed {seed}, {samples}×{classifiers}×{classes}");
        }
    }
}

#[test]
fn a_warm_start_may_hold_a_trace_of_an_unused_classifier() {
    let arrays = Family::Confused.generate(200, 30, 4, 0).unwrap();
    let data = arrays.dataset().unwrap();
    for &loss in Loss::ALL {
        let problem = Problem::new(&data, loss).unwrap();
        let optimum = solve(&problem).objective;
        for classifier in 24..30 {
            for output in 0..4 {
                // Ct2 holds within its tolerance, though the classifier's other columns are empty.
                let mut start = Coefficients::pool(data.shape(), |l| f64::from(l == 0));
                start[Entry { class: 2, classifier, output }] = 1e-12;
                let settings = Settings { warm_start: Some(&start), ..Settings::default() };
                let warm = GradientProjection::default().solve(&problem, &settings).unwrap();
                assert_eq!(warm.status, Status::Optimal);
                assert_close(&[warm.objective], &[optimum], 1e-9);
            }
        }
    }
}

#[test]
fn a_cost_that_is_never_finite_is_an_error() {
    let data = dataset(2, &[&[0.5, 0.5, 0.1, 0.9]], &[0, 1]);
    let cost = PointwiseCost::new(&data, |_: &[f64], _: Target<'_>, _: &mut [f64]| f64::NAN).unwrap();
    let problem = Problem::with_cost(&data, cost, FeasibleSet::full(data.shape())).unwrap();
    assert!(matches!(
        GradientProjection::default().solve(&problem, &Settings::default()),
        Err(Error::NotFinite)
    ));
}

#[test]
fn a_tolerance_below_rounding_ends_honestly() {
    let arrays = Family::Weak.generate(500, 8, 5, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let settings = Settings { tolerance: 0.0, ..Settings::default() };
    let solution = GradientProjection::default()
        .solve(&Problem::new(&data, Loss::CrossEntropy).unwrap(), &settings)
        .unwrap();
    assert!(solution.gap < 1e-12);
    assert_eq!(solution.status, if solution.gap == 0.0 { Status::Optimal } else { Status::Inexact });
}

#[test]
fn a_pool_of_thousands_is_certified() {
    let arrays = Family::OneHot.generate(100, 3_000, 3, 0).unwrap();
    let data = arrays.dataset().unwrap();
    for &loss in Loss::ALL {
        let weights = solve(&Problem::pool(&data, loss).unwrap()).coefficients.weights();
        assert!(weights.iter().filter(|&&weight| weight > 0.0).count() < 400);
    }
}

#[test]
fn soft_targets_near_the_least_float_are_certified() {
    for seed in 0..40 {
        let votes = Family::OneHot.generate(30, 3, 12, seed).unwrap();
        let teacher = Family::Tiny.generate(30, 1, 12, !seed).unwrap();
        let targets: Vec<f64> = teacher.probabilities.iter().map(|&p| p.into()).collect();
        let data = mlr::Dataset::with_soft_targets(votes.dataset().unwrap().predictions().clone(), &targets)
            .unwrap();
        assert!(solve(&Problem::new(&data, Loss::CrossEntropy).unwrap()).gap <= 1e-9);
    }
}

#[test]
fn a_dense_warm_start_on_thousands_of_classifiers_is_thinned() {
    let arrays = Family::Weak.generate(40, 6_000, 3, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let start = Coefficients::from_fn(data.shape(), |_| 1.0 / 18_000.0);
    for &loss in Loss::ALL {
        let problem = Problem::new(&data, loss).unwrap();
        let settings = Settings { warm_start: Some(&start), ..Settings::default() };
        let warm = GradientProjection::default().solve(&problem, &settings).unwrap();
        assert_close(&[warm.objective], &[solve(&problem).objective], 1e-9);
    }
}

#[test]
fn near_copies_with_many_classes_are_certified_in_few_steps() {
    for family in [Family::Collinear, Family::Checkpoints] {
        let arrays = family.generate(4_000, 4, 80, 5).unwrap();
        let data = arrays.dataset().unwrap();
        for (loss, most_steps) in [(Loss::Quadratic, 5), (Loss::CrossEntropy, 15)] {
            let problem = Problem::new(&data, loss).unwrap();
            let solution = solve(&problem);
            mlr::crosscheck::audit(&problem, &solution, 1e-9).unwrap();
            assert!(solution.iterations <= most_steps, "{family} {loss}: {}", solution.iterations);
        }
    }
}

#[test]
fn nearly_uniform_outputs_are_certified() {
    let mut arrays = Family::Weak.generate(6_000, 3, 150, 2).unwrap();
    for row in arrays.probabilities.chunks_mut(150) {
        row.iter_mut().for_each(|p| *p = (1.0 + *p) / 151.0);
    }
    let data = arrays.dataset().unwrap();
    for &loss in Loss::ALL {
        let problem = Problem::new(&data, loss).unwrap();
        mlr::crosscheck::audit(&problem, &solve(&problem), 1e-9).unwrap();
    }
}

#[test]
fn copies_of_a_row_share_a_term_and_keep_the_optimum() {
    for classes in [3, 20] {
        let arrays = Family::OneHot.generate(40_000, 2, classes, 0).unwrap();
        let plain = arrays.dataset().unwrap();
        let weights: Vec<f64> = (0..40_000).map(|row| f64::from(row % 3) / 2.0).collect();
        for data in [plain.clone(), plain.weighted(weights).unwrap()] {
            let problem = Problem::new(&data, Loss::CrossEntropy).unwrap();
            let mlr::cost::Form::CrossEntropy(cost) = problem.form() else { panic!() };
            assert!(cost.term_count() <= classes.pow(3));
            // The audit starts again from every row.
            mlr::crosscheck::audit(&problem, &solve(&problem), 1e-9).unwrap();
        }
    }
}

#[test]
fn a_dense_optimum_is_reached_in_few_rounds_from_any_start() {
    let arrays = Family::Dense.generate(14_000, 3, 27, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let problem = Problem::new(&data, Loss::CrossEntropy).unwrap();
    let cold = solve(&problem);
    assert!(2 * cold.coefficients.non_zeros().len() > data.shape().coefficients());
    assert!(cold.trace.len() <= 4, "{:?}", cold.trace);

    let vertex = random_vertex(data.shape(), 1);
    let settings = Settings { warm_start: Some(&vertex), ..Settings::default() };
    let warm = GradientProjection::default().solve(&problem, &settings).unwrap();
    assert_close(&[warm.objective], &[cold.objective], 1e-9);
}
