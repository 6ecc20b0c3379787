//! What every method shares, and each one's own definition.

use crate::{fit, held_out, largest_difference, recipe};
use mlr::stack::{Aim, Measure, Method, Model, Notice, Recipe, Scores, Shrinkage, workflow};
use mlr::{Combiner, Dataset, Layout, Loss, Predictions, Settings, Status};
use mlr_bench::{Case, Family};
use proptest::prelude::*;

#[test]
fn every_method_predicts_probabilities_and_round_trips() {
    for seed in 0..40 {
        let case = Case::draw(seed).unwrap();
        let data = case.dataset().unwrap();
        for &method in Method::ALL {
            let recipe = Recipe {
                calibrate: seed % 3 == 0,
                loss: if method == Method::Pool { Loss::Quadratic } else { case.loss },
                ..recipe(method)
            }
            .for_method(method);
            let model = fit(recipe, &data).model;
            assert_eq!(Model::from_json(model.to_json().unwrap()).unwrap(), model, "{method} on {case}");
            for row in model.predict(data.predictions()).unwrap().chunks(data.shape().classes()) {
                assert!(
                    row.iter().all(|&p| p > 0.0 && p <= 1.0) && (row.iter().sum::<f64>() - 1.0).abs() < 1e-12,
                    "{method} on {case}"
                );
            }
        }
    }
}

#[test]
fn linear_models_share_their_file_with_the_core() {
    let arrays = Family::Confused.generate(100, 3, 3, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let text = fit(recipe(Method::Mlr), &data).model.to_json().unwrap();
    assert_eq!(Combiner::from_json(&text).unwrap(), mlr::fit(&data, Loss::CrossEntropy).unwrap());
    assert!(
        Combiner::from_json(
            &fit(Recipe { calibrate: true, ..recipe(Method::Mlr) }, &data).model.to_json().unwrap()
        )
        .is_err()
    );
}

#[test]
fn every_method_honours_weights() {
    let arrays = Family::Confused.generate(240, 3, 3, 1).unwrap();
    let data = arrays.dataset().unwrap();
    let weighted = |weight: fn(usize) -> usize| {
        let copies = data
            .take(&(0..240).flat_map(|row| std::iter::repeat_n(row, weight(row))).collect::<Vec<_>>())
            .unwrap();
        (copies, data.clone().weighted((0..240).map(|row| weight(row) as f64).collect::<Vec<_>>()).unwrap())
    };
    for &method in Method::ALL {
        // Copies of a row would fall into different inner folds, so `auto` is given zeros only.
        let (copies, weights) = weighted(if method == Method::Auto { |row| row % 2 } else { |row| row % 4 });
        let recipe = Recipe { penalty: Some(3.0), ..recipe(method) }.for_method(method);
        let [a, b] =
            [copies, weights].map(|train| fit(recipe, &train).model.predict(data.predictions()).unwrap());
        assert!(largest_difference(&a, &b) < if method == Method::Mlp { 2e-2 } else { 1e-5 }, "{method}");
    }
}

#[test]
fn validated_methods_do_not_depend_on_the_unit_of_the_weights() {
    let arrays = Family::Confused.generate(300, 3, 3, 1).unwrap();
    let data = arrays.dataset().unwrap();
    let bare = Recipe { smoothing: Some(1e-3), ..recipe(Method::Mlr) };
    let controls =
        [Recipe { shrinkage: Shrinkage::Validated, ..bare }, Recipe { early_stopping: true, ..bare }];
    for recipe in [Method::Auto, Method::Logistic, Method::Mlp].map(recipe).into_iter().chain(controls) {
        // Powers of two scale without rounding.
        let [small, large] = [0.5f64.powi(13), 2.0f64.powi(13)].map(|unit| {
            let weights: Vec<f64> = (0..300).map(|row| unit * f64::from(1 + row % 3)).collect();
            fit(recipe, &data.clone().weighted(weights).unwrap()).model.predict(data.predictions()).unwrap()
        });
        assert!(largest_difference(&small, &large) < 1e-9, "{}", recipe.method);
    }
}

#[test]
fn every_long_method_ends_on_a_limit_with_a_model_and_says_so() {
    let arrays = Family::Confused.generate(400, 4, 3, 1).unwrap();
    let data = arrays.dataset().unwrap();
    let flag = std::sync::atomic::AtomicBool::new(true);
    let plain = recipe(Method::Mlr);
    let controls = [
        Recipe { shrinkage: Shrinkage::Validated, ..plain },
        Recipe { early_stopping: true, ..plain },
        Recipe { max_classifiers: Some(2), ..plain },
        Recipe { calibrate: true, ..recipe(Method::Mean) },
    ];
    let is_long = |method: &Method| ![Method::Mean, Method::BestSingle, Method::Prior].contains(method);
    for recipe in Method::ALL.iter().copied().filter(is_long).map(recipe).chain(controls) {
        for (settings, status) in [
            (Settings { interrupt: Some(&flag), ..Settings::default() }, Status::Stopped),
            (
                Settings { time_limit: Some(std::time::Duration::ZERO), ..Settings::default() },
                Status::TimeLimit,
            ),
        ] {
            let fitted = fit(Recipe { settings, ..recipe }, &data);
            assert_eq!(fitted.ending, Some(status), "{}", recipe.method);
            assert!(fitted.notices.iter().any(Notice::is_unconverged));
            assert!(Scores::of(&fitted.model.predict(data.predictions()).unwrap(), &data).is_ok());
        }
    }
}

/// With so many classes, the Gram matrix, a softmax's sums and the choice of a rule are each broken off.
#[test]
fn a_limit_breaks_off_the_passes_of_a_wide_problem() {
    let arrays = Family::Confused.generate(5_000, 2, 600, 1).unwrap();
    let data = arrays.dataset().unwrap();
    let quadratic = Recipe { loss: Loss::Quadratic, ..recipe(Method::Mlr) };
    let f1 = Aim::Metric(Measure::F1);
    for mut recipe in [
        quadratic,
        Recipe { shrinkage: Shrinkage::Validated, ..quadratic },
        Recipe { early_stopping: true, ..quadratic },
        Recipe { max_classifiers: Some(1), ..quadratic },
        Recipe { aim: &f1, ..recipe(Method::BestSingle) },
        Recipe { aim: &f1, ..recipe(Method::Auto) },
        recipe(Method::LogPool),
    ] {
        recipe.settings.time_limit = Some(std::time::Duration::ZERO);
        let fitted = fit(recipe, &data);
        assert_eq!(fitted.ending, Some(Status::TimeLimit), "{}", recipe.method);
        let outputs = fitted.model.predict(data.predictions()).unwrap();
        let scores = Scores::of(&outputs, &data).unwrap();
        assert!(scores.accuracy > 0.3, "{}: {}", recipe.method, scores.accuracy);
        // A gap from a part of the rows would be false, so only the trivial one is claimed.
        if recipe.loss == Loss::Quadratic && recipe.max_classifiers.is_none() {
            let record = fitted.model.record().unwrap();
            assert_eq!(record.gap, record.objective);
        }
        let likeliest: Vec<usize> = outputs.chunks(600).map(mlr::likeliest).collect();
        assert_eq!(fitted.model.decide(&mut outputs.clone(), None).unwrap(), likeliest);
    }
}

#[test]
fn a_limit_that_is_not_reached_changes_nothing_but_rounding() {
    // Enough columns and rows for several chunks of the Gram matrix.
    let arrays = Family::Confused.generate(6_000, 2, 600, 1).unwrap();
    let data = arrays.dataset().unwrap();
    let objective = |time_limit| {
        let settings = Settings { time_limit, ..Settings::default() };
        let fitted = fit(Recipe { loss: Loss::Quadratic, settings, ..recipe(Method::Pool) }, &data);
        assert_eq!(fitted.ending, None);
        fitted.model.record().unwrap().objective
    };
    assert!((objective(None) - objective(Some(std::time::Duration::from_secs(3_600)))).abs() < 1e-9);
}

/// The reference adds up the outputs themselves, and has more classifiers than one pass multiplies.
#[test]
fn greedy_selection_by_the_quadratic_cost_matches_a_plain_search() {
    let (samples, classifiers, classes) = (90, 60, 3);
    let arrays = Family::Weak.generate(samples, classifiers, classes, 3).unwrap();
    let weights: Vec<f64> = (0..samples).map(|row| (row % 4) as f64).collect();
    let data = arrays.dataset().unwrap().weighted(&weights).unwrap();
    let own = |classifier| (0..samples).flat_map(|row| data.predictions().row(classifier, row)).collect();
    let members: Vec<Vec<f64>> = (0..classifiers).map(own).collect();
    let loss = |outputs: &[f64]| -> f64 {
        let target = |at: usize| f64::from(arrays.labels[at / classes] as usize == at % classes);
        outputs.iter().enumerate().map(|(at, p)| weights[at / classes] * (p - target(at)).powi(2)).sum()
    };
    let mut averages = vec![vec![0.0; samples * classes]];
    for size in (1..=100).map(f64::from) {
        let last = averages.last().unwrap();
        let with = |member: &Vec<f64>| -> Vec<f64> {
            last.iter().zip(member).map(|(mean, own)| mean + (own - mean) / size).collect()
        };
        averages.push(members.iter().map(with).min_by(|a, b| loss(a).total_cmp(&loss(b))).unwrap());
    }
    let best = averages[1..].iter().min_by(|a, b| loss(a).total_cmp(&loss(b))).unwrap();

    for (method, expected) in [(Method::Greedy, best), (Method::BestSingle, &averages[1])] {
        let model =
            fit(Recipe { loss: Loss::Quadratic, smoothing: Some(0.0), ..recipe(method) }, &data).model;
        assert!(
            largest_difference(&model.predict(data.predictions()).unwrap(), expected) < 1e-12,
            "{method}"
        );
        let losses = workflow::training_losses(&model, &data, Loss::Quadratic).unwrap();
        let mean = |outputs| 0.5 * loss(outputs) / weights.iter().sum::<f64>();
        assert!(
            largest_difference(&[losses.model, losses.best], &[mean(expected), mean(&averages[1])]) < 1e-12
        );
    }
}

#[test]
fn every_method_has_the_same_bits_on_any_number_of_threads() {
    let arrays = Family::Confused.generate(6_000, 8, 6, 1).unwrap();
    let data = arrays.dataset().unwrap();
    for &method in Method::ALL {
        let run = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| fit(recipe(method), &data).model)
        };
        assert!(run(1) == run(3), "{method}");
    }
}

#[test]
fn the_simple_methods_match_their_definitions() {
    let a = [0.9, 0.1, 0.9, 0.1, 0.9, 0.1, 0.9, 0.1];
    let b = [0.3, 0.7, 0.3, 0.7, 0.3, 0.7, 0.3, 0.7];
    let data =
        Dataset::new(Predictions::from_blocks(&Layout::new(2, 2).unwrap(), [&a, &b]).unwrap(), &[0, 0, 0, 1])
            .unwrap();
    for &loss in Loss::ALL {
        for (method, expected) in [
            (Method::Prior, 0.75),
            (Method::Mean, 0.6),
            (Method::BestSingle, 0.9),
            (Method::Greedy, 0.75),
            (Method::TwoStep, 0.75),
        ] {
            let model = fit(Recipe { smoothing: Some(0.0), loss, ..recipe(method) }, &data).model;
            assert!((model.predict(data.predictions()).unwrap()[0] - expected).abs() < 1e-12, "{method}");
        }
    }
}

#[test]
fn logistic_regression_matches_scikit_learn() {
    // LogisticRegression(C=2, tol=1e-12) on these inputs, at the first row.
    for (classes, expected) in
        [(2, &[0.2363465, 0.7636535][..]), (3, &[0.29638367, 0.62773388, 0.07588245][..])]
    {
        let scores: Vec<f64> = (0..40 * 2 * classes).map(|at| (1 + at * at % 11) as f64).collect();
        let rescale =
            |row: &[f64]| row.iter().map(|score| score / row.iter().sum::<f64>()).collect::<Vec<_>>();
        let matrix: Vec<f64> = scores.chunks(classes).flat_map(rescale).collect();
        let labels: Vec<usize> = (0..40).map(|row| row * row % 11 % classes).collect();
        let data = Dataset::new(
            Predictions::from_matrix(&Layout::new(2, classes).unwrap(), &matrix).unwrap(),
            &labels,
        )
        .unwrap();
        let outputs = fit(Recipe { penalty: Some(0.5), ..recipe(Method::Logistic) }, &data)
            .model
            .predict(data.predictions())
            .unwrap();
        assert!(largest_difference(&outputs[..classes], expected) < 1e-6, "{:?}", &outputs[..classes]);
    }
}

/// A limit on the iterations makes the fit start from the prior instead.
#[test]
fn a_log_pool_that_starts_from_a_part_of_the_rows_reaches_the_same_optimum() {
    let arrays = Family::Imbalanced.generate(60_000, 3, 4, 2).unwrap();
    let data = arrays.dataset().unwrap();
    let outputs = |max_iterations| {
        let settings = Settings { max_iterations, ..Settings::default() };
        let fitted = fit(Recipe { settings, ..recipe(Method::LogPool) }, &data);
        assert_eq!(fitted.ending, None);
        fitted.model.predict(data.predictions()).unwrap()
    };
    assert!(largest_difference(&outputs(None), &outputs(Some(400))) < 1e-5);
}

#[test]
fn a_temperature_undoes_flattening() {
    // The truth is 0.9, and the classifier says its square root, rescaled.
    let outputs = [0.75, 0.25].repeat(10_000);
    let labels = (0..10_000).map(|row| u32::from(row % 10 == 0)).collect::<Vec<_>>();
    let data =
        Dataset::new(Predictions::from_blocks(&Layout::new(1, 2).unwrap(), [outputs]).unwrap(), &labels)
            .unwrap();
    let model = fit(Recipe { calibrate: true, ..recipe(Method::Mean) }, &data).model;
    assert!((model.temperature().unwrap() - 0.5).abs() < 1e-3);
}

#[test]
fn auto_is_never_far_behind_its_rivals() {
    for (seed, &family) in (0..).zip(Family::ALL) {
        let arrays = family.generate(12_000, 4, 4, seed).unwrap();
        let data = arrays.dataset().unwrap();
        let rivals = [
            recipe(Method::Mlr),
            recipe(Method::Logistic),
            Recipe { calibrate: true, ..recipe(Method::Greedy) },
        ];
        let best =
            rivals.map(|rival| held_out(rival, &data, 3_000)).into_iter().fold(f64::INFINITY, f64::min);
        let auto = held_out(recipe(Method::Auto), &data, 3_000);
        assert!(auto < 1.02 * best + 1e-3, "{family}: {auto} against {best}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_model_is_refused_or_still_gives_probabilities(
        method in proptest::sample::select(Method::ALL),
        edits in proptest::collection::vec((any::<proptest::sample::Index>(), "[0-9]|-1|1e308|99999999999|null|\\[\\]"), 1..3),
    ) {
        let arrays = Family::Confused.generate(60, 2, 2, 0).unwrap();
        let data = arrays.dataset().unwrap();
        let mut text = fit(recipe(method), &data).model.to_json().unwrap();
        for (place, replacement) in edits {
            let is_numeric = |c: char| c.is_ascii_digit() || ".e-".contains(c);
            let starts: Vec<usize> = text.match_indices([' ', '[', ',']).map(|(at, _)| at + 1).filter(|&at| text[at..].starts_with(is_numeric)).collect();
            let start = *place.get(&starts);
            text.replace_range(start..start + text[start..].find(|c| !is_numeric(c)).unwrap(), &replacement);
        }
        if let Ok(outputs) = Model::from_json(&text).and_then(|model| model.predict(data.predictions())) {
            prop_assert!(outputs.chunks(2).all(|row| row[0] >= 0.0 && row[1] >= 0.0 && (row[0] + row[1] - 1.0).abs() < 1e-9));
        }
    }
}

#[test]
fn a_large_logistic_fit_is_stationary_in_single_precision() {
    let (classes, rows) = (24, 5_000);
    let arrays = Family::Confused.generate(rows, 6, classes, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let fitted = fit(Recipe { penalty: Some(1.0), ..recipe(Method::Logistic) }, &data);
    assert_eq!(fitted.ending, None);
    // The constants have no penalty, so at the optimum each class's probabilities add up to its count.
    let outputs = fitted.model.predict(data.predictions()).unwrap();
    for (class, count) in data.class_weights().into_iter().enumerate() {
        let total: f64 = outputs[class..].iter().step_by(classes).sum();
        assert!((total - count).abs() < 0.02, "{total} is not {count}");
    }
}
