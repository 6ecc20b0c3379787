//! The automatic blend.

use crate::{fit, held_out, recipe};
use mlr::stack::{Method, Notice, Recipe, Scores, Structure};
use mlr::{Dataset, Layout};
use mlr_bench::{Family, Generated};

/// Enough rows of 40 values that only a sample is held out.
const PLENTY: usize = 110_000;

#[test]
fn labels_that_alternate_or_are_very_rare_all_count() {
    let arrays = Family::Strong.generate(2 * PLENTY, 10, 4, 0).unwrap();
    let of_class = |class| (0..2 * PLENTY).filter(|&row| arrays.labels[row] == class).collect::<Vec<_>>();
    let mut rows: Vec<usize> =
        of_class(0).into_iter().zip(of_class(1)).flat_map(<[usize; 2]>::from).collect();
    rows.extend([of_class(2)[0], of_class(3)[0]]);
    let data = arrays.dataset().unwrap().take(&rows).unwrap();
    let fitted = fit(recipe(Method::Auto), &data);
    assert_eq!(fitted.notices, []);
    let score =
        |model: &mlr::stack::Model| Scores::of(&model.predict(data.predictions()).unwrap(), &data).unwrap();
    assert!(score(&fitted.model).accuracy > score(&fit(recipe(Method::Mean), &data).model).accuracy);
}

#[test]
fn with_plentiful_rows_it_beats_its_rivals() {
    let arrays = Family::Confused.generate(PLENTY + 20_000, 10, 4, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let auto = held_out(recipe(Method::Auto), &data, PLENTY);
    for rival in [Method::LogPool, Method::Mlr] {
        assert!(auto < held_out(recipe(rival), &data, PLENTY), "{rival}");
    }
}

/// Three classifiers, then a copy of the first, and then one that has nothing to do with the labels.
fn with_a_copy_and_noise(samples: usize, seed: u64) -> Generated {
    let mut arrays = Family::Strong.generate(samples, 3, 3, seed).unwrap();
    arrays.probabilities.extend_from_within(..3 * samples);
    arrays.probabilities.extend(Family::Strong.generate(samples, 1, 3, 100 + seed).unwrap().probabilities);
    Generated { layout: Layout::new(5, 3).unwrap(), ..arrays }
}

#[test]
fn noise_and_copies_are_not_needed() {
    for seed in 0..5 {
        let arrays = with_a_copy_and_noise(4_000, seed);
        let data = arrays.dataset().unwrap();
        let model = fit(recipe(Method::Auto), &data).model;
        let needed = model.needed();
        assert!(needed.len() <= 3 && !needed.contains(&4), "{seed}: {needed:?}");
        let without = model.predict(&data.predictions().select(&needed).unwrap()).unwrap();
        assert_eq!(without, model.predict(data.predictions()).unwrap());
    }
}

fn only<'a>(data: &'a Dataset<'_>, classifiers: &[usize]) -> Dataset<'a> {
    data.with_predictions(data.predictions().select(classifiers).unwrap()).unwrap()
}

#[test]
fn worth_is_what_a_fit_without_the_classifier_loses() {
    let arrays = Family::Strong.generate(60_000, 3, 3, 1).unwrap();
    let data = arrays.dataset().unwrap();
    let model = fit(recipe(Method::Auto), &data.slice(0..20_000)).model;
    let whole = held_out(recipe(Method::Auto), &data, 20_000);
    for (absent, others) in [[1, 2], [0, 2], [0, 1]].iter().enumerate() {
        let lost = held_out(recipe(Method::Auto), &only(&data, others), 20_000) - whole;
        let worth = model.held_out().unwrap().worth[absent];
        assert!((worth - lost).abs() < 0.25 * lost + 2e-3, "{absent}: {worth} against {lost}");
    }
}

#[test]
fn a_cap_keeps_the_classifiers_that_matter() {
    let arrays = with_a_copy_and_noise(8_000, 0);
    let data = arrays.dataset().unwrap();
    let capped = Recipe { max_classifiers: Some(2), ..recipe(Method::Auto) };
    let fitted = fit(capped, &data.slice(0..4_000));
    assert_eq!(
        (fitted.model.needed().len(), &fitted.notices[..]),
        (2, &[Notice::Subset { classifiers: 2 }][..])
    );
    assert_eq!(fitted.model.held_out().unwrap().loss_by_count.len(), 5);
    let pairs =
        [[0, 1], [0, 2], [1, 2]].map(|pair| held_out(recipe(Method::Auto), &only(&data, &pair), 4_000));
    assert!(held_out(capped, &data, 4_000) < 1.01 * pairs.into_iter().fold(f64::INFINITY, f64::min));
}

#[test]
fn copies_within_a_group_are_no_more_evidence() {
    let mut with_copies = 0.0;
    let mut without = 0.0;
    for seed in 0..6 {
        let arrays = Family::Weak.generate(3_000, 6, 3, seed).unwrap();
        let data = arrays.dataset().unwrap();
        let test = data.slice(60..3_000);
        let groups: Vec<u32> = (0..60 * 50).map(|row| row / 50).collect();
        let copies = data.take(&groups.iter().map(|&group| group as usize).collect::<Vec<_>>()).unwrap();
        let model = recipe(Method::Auto)
            .fit(&copies, &Structure { groups: Some(groups), ordered: false })
            .unwrap()
            .model;
        with_copies += Scores::of(&model.predict(test.predictions()).unwrap(), &test).unwrap().log_loss;
        without += held_out(recipe(Method::Auto), &data, 60);
    }
    assert!(with_copies < 1.01 * without, "{with_copies} against {without}");
}
