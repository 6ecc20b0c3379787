//! Scores and comparisons.

use crate::{largest_difference, recipe};
use mlr::stack::{Aim, Candidate, Comparison, Measure, Method, Notice, Recipe, Scores, Structure, compare};
use mlr::{Dataset, Layout, Predictions};
use mlr_bench::Family;
use rand::{RngExt, SeedableRng};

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

/// How often two classifiers that are equally good are called different, on rows in this many groups.
fn false_alarm_rate(measure: Measure, samples: usize, groups: Option<usize>) -> f64 {
    const TRIALS: u32 = 600;
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(0);
    let labels: Vec<usize> = (0..samples).map(|row| row / 3 % 2).collect();
    let group_of = |row: usize| groups.map_or(row, |groups| row * groups / samples);
    let structure = Structure {
        groups: groups.map(|_| (0..samples).map(|row| group_of(row) as u32).collect()),
        ordered: false,
    };
    let aim = Aim::Metric(measure);
    let is_false_alarm = |_: &u32| {
        let blocks = [(); 2].map(|()| {
            // Each classifier is better on some groups than on others.
            let skills: Vec<f64> = (0..samples).map(|_| random.random_range(0.2..1.2)).collect();
            let row = |row: usize| {
                let logit =
                    skills[group_of(row)] * (2.0 * labels[row] as f64 - 1.0) + random.random_range(-2.0..2.0);
                [1.0 / (1.0 + logit.exp()), 1.0 / (1.0 + (-logit).exp())]
            };
            (0..samples).flat_map(row).collect::<Vec<f64>>()
        });
        let data =
            Dataset::new(Predictions::from_blocks(&Layout::new(2, 2).unwrap(), blocks).unwrap(), &labels)
                .unwrap();
        // A pool that may take no step from its start is one fixed classifier.
        let starts = [0, 1].map(|only| mlr::Coefficients::pool(data.shape(), |l| f64::from(l == only)));
        let candidates = starts.each_ref().map(|start| {
            let settings =
                mlr::Settings { warm_start: Some(start), max_iterations: Some(0), ..Default::default() };
            Candidate { name: String::new(), recipe: Recipe { settings, aim: &aim, ..recipe(Method::Pool) } }
        });
        let splits = structure.splits(&data, 2, 0).unwrap();
        !compare(&data, &structure, &splits, &candidates, &|_| ()).unwrap().methods[1].vs_best.score.is_noise
    };
    (0..TRIALS).filter(is_false_alarm).count() as f64 / f64::from(TRIALS)
}

#[test]
fn about_one_null_difference_in_twenty_is_called_real() {
    for measure in [Measure::LogLoss, Measure::Auc, Measure::AveragePrecision, Measure::F1] {
        for (samples, groups) in [(120, Some(2)), (120, Some(4)), (240, Some(20)), (36, None), (240, None)] {
            let rate = false_alarm_rate(measure, samples, groups);
            println!("{measure} on {samples} rows in {groups:?} groups: {rate:.3}");
            // Three standard errors above 5%.
            assert!(
                (0.005..0.077).contains(&rate),
                "{measure} on {samples} rows in {groups:?} groups: {rate}"
            );
        }
    }
}

#[test]
fn five_rows_are_too_little_to_judge() {
    let arrays = Family::Strong.generate(5, 2, 2, 0).unwrap();
    let comparison = run(&arrays.dataset().unwrap(), &Structure::default(), Method::ALL);
    assert!(comparison.advice.contains("too little to judge"));
    assert!(comparison.methods.iter().all(|method| method.vs_best_classifier.verdict == "noise"));
}

#[test]
fn the_baseline_is_chosen_without_hindsight_and_recalibration_is_named() {
    let arrays = Family::Collinear.generate(2_000, 1, 3, 0).unwrap();
    let flattened: Vec<f32> = arrays.probabilities.iter().map(|p| 0.5 * p + 0.5 / 3.0).collect();
    let data =
        Dataset::new(Predictions::from_stack(&arrays.layout, &flattened).unwrap(), &arrays.labels).unwrap();
    assert!(run(&data, &Structure::default(), &[Method::Auto]).advice.contains("only recalibration"));

    let arrays = Family::Weak.generate(100, 60, 2, 0).unwrap();
    let comparison = run(&arrays.dataset().unwrap(), &Structure::default(), &[Method::Mean]);
    assert!(comparison.baseline.score > comparison.classifiers[0].score);
    let method = &comparison.methods[0];
    assert_eq!(method.vs_best_classifier.score.mean, method.score - comparison.baseline.score);
}

#[test]
fn two_class_calibration_is_that_of_one_class() {
    let outputs = [0.7, 0.3, 0.3, 0.7].repeat(50);
    let predictions = Predictions::from_stack(&Layout::new(1, 2).unwrap(), &outputs).unwrap();
    // The likeliest class is right on 70% of the rows, but the second is true on 10% and 50% of them.
    let labels: Vec<u32> =
        (0..100).map(|row| u32::from(row / 2 < if row % 2 == 0 { 5 } else { 25 })).collect();
    let scores = Scores::of(&outputs, &Dataset::new(predictions, &labels).unwrap()).unwrap();
    assert!((scores.calibration_error - 0.2).abs() < 1e-12);
}

#[test]
fn an_interrupt_leaves_the_methods_that_finished() {
    let arrays = Family::Strong.generate(200, 3, 3, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let flag = std::sync::atomic::AtomicBool::new(false);
    let mut base = recipe(Method::Mlr);
    base.settings.interrupt = Some(&flag);
    let stop = |name: &str| flag.store(name == "auto", std::sync::atomic::Ordering::Relaxed);
    let splits = Structure::default().splits(&data, 3, 0).unwrap();
    let comparison =
        compare(&data, &Structure::default(), &splits, &Candidate::each(Method::ALL, base), &stop).unwrap();
    assert_eq!((comparison.methods.len(), comparison.ending), (3, Some(mlr::Status::Stopped)));
    assert!(comparison.recalibrated.is_none(), "no optional work follows an interrupt");
}

#[test]
fn with_no_time_only_the_baseline_is_scored() {
    let arrays = Family::Strong.generate(600, 3, 3, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let structure = Structure::default();
    for aim in [Measure::LogLoss, Measure::F1, Measure::Auc].map(Aim::Metric) {
        let mut base = Recipe { aim: &aim, ..recipe(Method::Mlr) };
        base.settings.time_limit = Some(std::time::Duration::ZERO);
        let candidates = Candidate::each(&[Method::Mean, Method::BestSingle], base);
        let splits = structure.splits(&data, 3, 0).unwrap();
        let comparison = compare(&data, &structure, &splits, &candidates, &|_| ()).unwrap();
        let names: Vec<&str> = comparison.methods.iter().map(|method| &*method.name).collect();
        assert_eq!((names, comparison.ending), (vec!["best-single"], Some(mlr::Status::TimeLimit)));
        assert!(comparison.classifiers.is_empty() && comparison.baseline.score.is_finite());
        assert!(
            comparison
                .notices
                .contains(&Notice::NotScored { classifiers: ["0", "1", "2"].map(Into::into).into() })
        );
        let notice = comparison.notices.last().unwrap().to_string();
        assert!(
            notice.starts_with("Left out mean:") && comparison.advice.contains("allow more time"),
            "{notice}"
        );
    }
}

#[test]
fn a_hurried_baseline_on_many_rows_is_still_the_best_classifier() {
    // The second classifier is right with probability 0.8 and says so, and the first knows nothing.
    let labels: Vec<u32> = (0..150_000).map(|row| row % 2).collect();
    let call =
        |(row, &label): (usize, &u32)| if (label == 1) == (row % 5 > 0) { [0.2, 0.8] } else { [0.8, 0.2] };
    let blocks = [vec![0.5; 2 * labels.len()], labels.iter().enumerate().flat_map(call).collect()];
    let predictions = mlr::Predictions::from_blocks(&mlr::Layout::new(2, 2).unwrap(), blocks).unwrap();
    let data = mlr::Dataset::new(predictions, &labels).unwrap();
    let structure = Structure { groups: Some((0..150_000).map(|row| row / 10).collect()), ordered: false };
    let splits = structure.splits(&data, 2, 0).unwrap();
    for aim in [Measure::LogLoss, Measure::Auc].map(Aim::Metric) {
        let mut base = Recipe { aim: &aim, ..recipe(Method::Mlr) };
        base.settings.time_limit = Some(std::time::Duration::ZERO);
        let candidates = Candidate::each(&[Method::BestSingle], base);
        let comparison = compare(&data, &structure, &splits, &candidates, &|_| ()).unwrap();
        assert!((comparison.baseline.scores.accuracy - 0.8).abs() < 1e-9);
    }
}

#[test]
fn a_classifiers_card_is_its_score_on_all_the_rows() {
    // Enough rows for several stripes.
    let arrays = Family::Weak.generate(30_000, 2, 5, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let comparison = run(&data, &Structure::default(), &[Method::Mean]);
    for (classifier, block) in arrays.probabilities.chunks(30_000 * 5).enumerate() {
        let rows = block.chunks(5).zip(&arrays.labels);
        let share =
            |row: &[f32], label| f64::from(row[label]) / row.iter().map(|&p| f64::from(p)).sum::<f64>();
        let loss = rows.map(|(row, &label)| -share(row, label as usize).ln()).sum::<f64>() / 30_000.0;
        let card = comparison.classifiers.iter().find(|card| card.name == classifier.to_string()).unwrap();
        assert!((card.score - loss).abs() < 1e-12 && (card.scores.log_loss - loss).abs() < 1e-12);
        assert!((card.scores.reliability.iter().map(|bin| bin.weight).sum::<f64>() - 1.0).abs() < 1e-12);
    }
}

#[test]
fn with_no_blend_to_compare_none_is_said_to_lose() {
    let arrays = Family::Strong.generate(600, 3, 3, 0).unwrap();
    let comparison = run(&arrays.dataset().unwrap(), &Structure::default(), &[Method::Prior]);
    assert!(comparison.advice.starts_with("No blend was compared"), "{}", comparison.advice);
    assert_eq!(comparison.notices, []);
}
