//! Complexity control.

use crate::{SOLVER, fit, held_out, recipe};
use mlr::solver::Scope;
use mlr::stack::{Error, Method, Notice, Recipe, Scores, Shrinkage, Split, Structure, shrinkage_path};
use mlr::{Loss, Problem, Settings, Status};
use mlr_bench::Family;
use std::assert_matches;

#[test]
fn shrinkage_and_early_stopping_beat_the_plain_fit_on_few_rows() {
    let plain = recipe(Method::Mlr);
    let recipes = [
        plain,
        Recipe { shrinkage: Shrinkage::Validated, ..plain },
        Recipe { early_stopping: true, ..plain },
    ];
    let mut totals = [0.0; 3];
    for seed in 0..4 {
        let arrays = Family::Weak.generate(3_000, 6, 8, seed).unwrap();
        totals
            .iter_mut()
            .zip(recipes)
            .for_each(|(total, recipe)| *total += held_out(recipe, &arrays.dataset().unwrap(), 150));
    }
    assert!(totals[1] < totals[0] && totals[2] < totals[0], "{totals:?}");
}

/// So many rows need no shrinkage, and the pool is far from this dense optimum.
#[test]
fn one_fold_of_a_million_rows_chooses_as_well_as_the_plain_fit() {
    let arrays = Family::Dense.generate(1_100_000, 2, 3, 1).unwrap();
    let data = arrays.dataset().unwrap();
    let loss = |recipe| held_out(recipe, &data, 1_050_000);
    let plain = recipe(Method::Mlr);
    let best = loss(plain);
    let gain = loss(recipe(Method::Pool)) - best;
    assert!(gain > 0.01, "{gain}");
    for validated in
        [Recipe { shrinkage: Shrinkage::Validated, ..plain }, Recipe { early_stopping: true, ..plain }]
    {
        assert!(loss(validated) < best + 0.02 * gain);
    }
}

#[test]
fn the_path_is_certified_and_leaves_the_diagonal_gradually() {
    let arrays = Family::Weak.generate(100, 4, 4, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let problem = Problem::new(&data, Loss::CrossEntropy).unwrap();
    let mut last = 0.0;
    for solution in
        shrinkage_path(&problem, &[3.0, 1.0, 0.3, 0.1, 0.0], &SOLVER, Settings::default()).map(Result::unwrap)
    {
        let moved: f64 = solution
            .coefficients
            .non_zeros()
            .iter()
            .filter(|(entry, _)| !entry.is_diagonal())
            .map(|(_, value)| value)
            .sum();
        assert!(solution.status == Status::Optimal && moved >= last - 1e-9);
        last = moved;
    }
    assert!(last > 0.0);
}

#[test]
fn a_cap_is_kept_and_its_certificate_says_what_it_covers() {
    let arrays = Family::Strong.generate(2_000, 25, 4, 0).unwrap();
    let data = arrays.dataset().unwrap();
    assert!(fit(recipe(Method::Mlr), &data).model.needed().len() > 3);
    let capped = fit(Recipe { max_classifiers: Some(3), ..recipe(Method::Mlr) }, &data);
    let needed = capped.model.needed();
    let record = capped.model.record().unwrap();
    assert_eq!((needed.len(), record.scope, record.status), (3, Scope::Subset, Status::Optimal));
    assert_eq!(capped.notices, [Notice::Subset { classifiers: 3 }]);
    let subset = data.with_predictions(data.predictions().select(&needed).unwrap()).unwrap();
    assert!(
        (fit(recipe(Method::Mlr), &subset).model.record().unwrap().objective - record.objective).abs() < 1e-9
    );
}

#[test]
fn a_cap_chooses_under_the_validated_shrinkage() {
    let arrays = Family::Weak.generate(200, 12, 5, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let capped =
        |shrinkage| fit(Recipe { max_classifiers: Some(3), shrinkage, ..recipe(Method::Mlr) }, &data).model;
    let validated = capped(Shrinkage::Validated);
    let strength = validated.record().unwrap().shrinkage;
    assert!(strength > 0.0 && validated == capped(Shrinkage::Fixed(strength)));
}

#[test]
fn a_setting_that_would_do_nothing_is_an_error() {
    let arrays = Family::Strong.generate(20, 2, 2, 0).unwrap();
    let outcome = Recipe { early_stopping: true, ..recipe(Method::Mean) }
        .fit(&arrays.dataset().unwrap(), &Structure::default());
    assert_matches!(outcome, Err(Error::NotApplicable { .. }));
}

#[test]
fn an_interrupt_during_the_gram_matrix_still_gives_a_true_bound() {
    let arrays = Family::Confused.generate(32_000, 90, 17, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let flag = std::sync::atomic::AtomicBool::new(true);
    let plain = Recipe { loss: Loss::Quadratic, smoothing: Some(0.0), ..recipe(Method::Mlr) };
    let model =
        fit(Recipe { settings: Settings { interrupt: Some(&flag), ..plain.settings }, ..plain }, &data).model;
    let truth = Problem::new(&data, Loss::Quadratic)
        .unwrap()
        .certify(&model.mixture().unwrap().coefficients())
        .unwrap();
    let record = model.record().unwrap();
    assert!(
        record.status == Status::Stopped
            && (record.objective - truth.objective).abs() < 1e-12
            && record.gap == record.objective
    );
}

#[test]
fn folds_from_merged_statistics_choose_what_separate_fits_choose() {
    let fixed = |strength| Recipe {
        loss: Loss::Quadratic,
        shrinkage: Shrinkage::Fixed(strength),
        ..Recipe::new(Method::Mlr, &SOLVER)
    };
    for (seed, ordered) in [(0, false), (1, true), (2, false)] {
        let arrays = Family::Confused.generate(200, 4, 6, seed).unwrap();
        let data = arrays.dataset().unwrap();
        let structure = Structure { groups: None, ordered };
        let validated_loss = |strength| -> f64 {
            let loss = |split: &Split| {
                let train = data.take(&split.train).unwrap();
                let test = data.take(&split.test).unwrap();
                let outputs = fit(fixed(strength), &train).model.predict(test.predictions()).unwrap();
                Scores::of(&outputs, &test).unwrap().brier * test.samples() as f64
            };
            structure.splits(&data, 5, 0).unwrap().iter().map(loss).sum()
        };
        let least = (0..13)
            .map(|step| validated_loss(8.0 / f64::from(1 << step)))
            .fold(validated_loss(0.0), f64::min);
        let fitted = Recipe { shrinkage: Shrinkage::Validated, ..fixed(0.0) }.fit(&data, &structure).unwrap();
        let [Notice::Shrinkage { strength }] = fitted.notices[..] else { panic!("{:?}", fitted.notices) };
        assert!(validated_loss(strength) <= least * (1.0 + 1e-6));
    }
}
