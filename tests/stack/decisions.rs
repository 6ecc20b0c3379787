//! Metrics, and the decision rules for them.

use crate::{fit, largest_difference, recipe};
use mlr::stack::{Aim, Goal, Measure, Method, Model, Outputs, Recipe};
use mlr::{Dataset, Layout, Predictions, likeliest};
use mlr_bench::Family;

/// Weighted rows with many ties. The same formulas made the inputs of scikit-learn's figures below.
fn tied(classes: usize) -> (Vec<f64>, Vec<usize>, Vec<f64>) {
    let labels: Vec<usize> = (0..60).map(|row| row * row % 11 % classes).collect();
    let probabilities = (0..60).flat_map(|row| {
        let scores: Vec<f64> = (0..classes)
            .map(|k| (1 + (row * (k + 2) + k) % 5 + usize::from(k == labels[row])) as f64)
            .collect();
        let total: f64 = scores.iter().sum();
        scores.into_iter().map(move |score| score / total)
    });
    (probabilities.collect(), labels.clone(), (0..60).map(|row| f64::from(1 + row % 4) / 2.0).collect())
}

#[test]
fn every_metric_matches_scikit_learn() {
    // In the order of `Measure::ALL`.
    for (classes, expected) in [
        (
            2,
            [
                0.567814651331,
                0.381913580247,
                0.640000000000,
                0.669973544974,
                0.706521739130,
                0.305298868535,
                0.275751072961,
                0.787477954145,
                0.889662919926,
            ],
        ),
        (
            3,
            [
                0.981643471621,
                0.604137704266,
                0.500000000000,
                0.516131501397,
                0.493312053504,
                0.275162496645,
                0.120922055089,
                0.713393817665,
                0.634359034812,
            ],
        ),
    ] {
        let (probabilities, labels, weights) = tied(classes);
        let predictions =
            Predictions::from_matrix(&Layout::new(1, classes).unwrap(), &probabilities).unwrap();
        let data = Dataset::new(predictions, &labels).unwrap().weighted(weights).unwrap();
        let calls: Vec<usize> = probabilities.chunks(classes).map(likeliest).collect();
        let outputs = Outputs { rows: (0..60).collect(), probabilities: probabilities.clone() };
        let score = |&measure| {
            Goal::new(Aim::Metric(measure), classes, None).unwrap().score(&outputs, &calls, &data).unwrap()
        };
        let found: Vec<f64> = Measure::ALL.iter().map(score).collect();
        assert!(largest_difference(&found, &expected) < 1e-11, "{found:?}");
    }
}

fn score_calls(probabilities: &[f64], calls: &[usize], aim: &Aim, test: &Dataset<'_>) -> f64 {
    let outputs = Outputs { rows: (0..test.samples()).collect(), probabilities: probabilities.to_vec() };
    Goal::new(aim.clone(), test.shape().classes(), None).unwrap().score(&outputs, calls, test).unwrap()
}

fn score(model: &Model, aim: &Aim, test: &Dataset<'_>) -> f64 {
    let mut probabilities = model.predict(test.predictions()).unwrap();
    let calls = model.decide(&mut probabilities, None).unwrap();
    score_calls(&probabilities, &calls, aim, test)
}

/// The best score of the likeliest class, once the rarer classes are favoured or not by any factor.
fn best_in_hindsight(probabilities: &[f64], aim: &Aim, test: &Dataset<'_>) -> f64 {
    let score = |step: i32| {
        let tilted =
            |row: &[f64]| (0..).zip(row).map(|(class, p)| p * 1.6f64.powi(step * class)).collect::<Vec<_>>();
        let calls: Vec<usize> =
            probabilities.chunks(test.shape().classes()).map(|row| likeliest(&tilted(row))).collect();
        score_calls(probabilities, &calls, aim, test)
    };
    (-10..=10).map(score).fold(0.0, f64::max)
}

#[test]
fn a_rule_is_about_as_good_as_the_best_bias_in_hindsight_and_leaves_the_probabilities_alone() {
    for (classes, method) in [(2, Method::Auto), (2, Method::Mean), (4, Method::Auto), (4, Method::Mean)] {
        let arrays = Family::Imbalanced.generate(120_000, 2, classes, 0).unwrap();
        let data = arrays.dataset().unwrap();
        let train = data.slice(0..20_000);
        let test = data.slice(20_000..120_000);
        let plain = fit(recipe(method), &train).model.predict(test.predictions()).unwrap();
        for aim in
            [Measure::F1, Measure::Mcc, Measure::BalancedAccuracy, Measure::QuadraticKappa].map(Aim::Metric)
        {
            let model = fit(Recipe { aim: &aim, ..recipe(method) }, &train).model;
            let model = Model::from_json(model.to_json().unwrap()).unwrap();
            assert_eq!(model.predict(test.predictions()).unwrap(), plain);
            let ours = score(&model, &aim, &test);
            let best = best_in_hindsight(&plain, &aim, &test);
            let claimed = model.decision().unwrap().held_out.unwrap();
            assert!(
                ours > best - 0.015 && (ours - claimed).abs() < 0.06,
                "{method} {aim:?}: {ours} {best} {claimed}"
            );
        }
    }
}

#[test]
fn costs_give_the_textbook_threshold_and_operating_points_hold() {
    let arrays = Family::Weak.generate(80_000, 3, 2, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let test = data.slice(20_000..80_000);
    let fitted = |aim: &Aim| fit(Recipe { aim, ..recipe(Method::Auto) }, &data.slice(0..20_000));
    // A miss costs four false alarms, so the threshold is a fifth.
    let model = fitted(&Aim::Costs(vec![0.0, 1.0, 4.0, 0.0])).model;
    assert_eq!(model.decide(&mut [0.81, 0.19, 0.79, 0.21], None).unwrap(), [0, 1]);
    // Each of these two aims is scored by the other's constraint.
    for (aim, constraint) in
        [(Aim::MinPrecision(0.8), Aim::MinRecall(1.0)), (Aim::MinRecall(0.8), Aim::MinPrecision(1.0))]
    {
        let reached = score(&fitted(&aim).model, &constraint, &test);
        assert!((reached - 0.8).abs() < 0.02, "{aim:?}: {reached}");
    }
}
