//! Scores and comparisons.

use crate::{largest_difference, recipe};
use mlr::stack::{Candidate, Comparison, Method, Notice, Scores, Structure, compare};
use mlr::{Dataset, Layout, Predictions};
use mlr_bench::Family;

fn run(data: &Dataset<'_>, structure: &Structure, methods: &[Method]) -> Comparison {
    let splits = structure.splits(data, 4, 0).unwrap();
    compare(data, structure, &splits, &Candidate::each(methods, recipe(Method::Mlr)), &|_| ()).unwrap()
}

#[test]
fn weighted_scores_match_a_calculation_by_hand() {
    let outputs = [0.9, 0.1, 0.3, 0.7];
    let data = Dataset::new(Predictions::from_stack(&Layout::new(1, 2).unwrap(), &outputs).unwrap(), &[0, 0])
        .unwrap();
    let scores = Scores::of(&outputs, &data.weighted(vec![3.0, 1.0]).unwrap()).unwrap();
    let expected =
        [-(3.0 * 0.9f64.ln() + 0.3f64.ln()) / 4.0, 0.75, (3.0 * 0.02 + 0.98) / 4.0, (3.0 * 0.1 + 0.7) / 4.0];
    assert!(
        largest_difference(
            &[scores.log_loss, scores.accuracy, scores.brier, scores.calibration_error],
            &expected
        ) < 1e-15
    );
}

#[test]
fn a_real_gain_is_found_even_with_a_class_missing_from_folds() {
    let mut arrays = Family::Confused.generate(800, 4, 4, 0).unwrap();
    let rare = arrays.labels.iter().position(|&label| label == 3).unwrap();
    arrays.labels[rare + 1..].iter_mut().for_each(|label| *label %= 3);
    let comparison = run(&arrays.dataset().unwrap(), &Structure::default(), Method::ALL);
    assert!(comparison.methods.iter().all(|method| method.scores.log_loss < 1.5));
    assert_eq!(comparison.methods[0].vs_best_classifier.log_loss.verdict_on_loss(), "better");
    assert!(comparison.advice.starts_with(&format!("Use {}:", comparison.methods[0].name)));
}

#[test]
fn shuffled_labels_show_no_gain_over_the_prior() {
    let mut arrays = Family::Strong.generate(1_000, 4, 3, 0).unwrap();
    arrays.labels.rotate_left(1);
    let comparison = run(&arrays.dataset().unwrap(), &Structure::default(), Method::ALL);
    assert!(
        comparison
            .methods
            .iter()
            .all(|method| method.vs_prior.unwrap().log_loss.verdict_on_loss() != "better")
    );
    assert_eq!(comparison.notices, [Notice::NoBetterThanPrior]);
}

#[test]
fn copies_within_a_group_do_not_narrow_the_interval() {
    let arrays = Family::Strong.generate(100, 2, 3, 0).unwrap();
    let copies = arrays.dataset().unwrap().take(&(0..900).map(|row| row / 9).collect::<Vec<_>>()).unwrap();
    let width = |groups| {
        let interval = run(&copies, &Structure { groups, ordered: false }, &[Method::Mean]).methods[0]
            .intervals
            .log_loss;
        interval.high - interval.low
    };
    assert!((width(Some((0..900).map(|row| row / 9).collect())) / width(None) - 3.0).abs() < 0.4);
}
