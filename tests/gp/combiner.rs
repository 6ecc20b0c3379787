//! The fitted combiner and its file.

use crate::assert_close;
use mlr::{Combiner, Dataset, Error, Layout, Loss, Predictions};

const GOOD: [f64; 8] = [1., 0., 1., 0., 0., 1., 0., 1.];
const USELESS: [f64; 8] = [0.6, 0.4, 0.4, 0.6, 0.6, 0.4, 0.4, 0.6];

/// The second classifier is perfect once its classes are swapped.
fn fitted() -> Combiner {
    let layout = Layout::named(["useless", "swapped"], ["cat", "dog"]).unwrap();
    let predictions = Predictions::from_blocks(&layout, [&USELESS, &GOOD]).unwrap();
    mlr::fit(
        &Dataset::with_named_labels(predictions, &["dog", " Dog", "cat", "cat"]).unwrap(),
        Loss::CrossEntropy,
    )
    .unwrap()
}

#[test]
fn its_parts_can_be_read_and_its_zeros_are_exact() {
    let combiner = fitted();
    assert_eq!(combiner.mixture().weights(), [0.0, 1.0]);
    assert_eq!(combiner.mixture().mixing_matrix(0), None);
    assert_eq!(combiner.mixture().mixing_matrix(1).unwrap(), [[0.0, 1.0], [1.0, 0.0]]);
    assert_eq!(combiner.needed(), ["swapped"]);
}

#[test]
fn smoothing_shrinks_with_the_effective_sample_size() {
    assert_close(&fitted().predict_row(&[0.5f32, 0.5, 1.0, 0.0]).unwrap(), &[0.1, 0.9], 1e-15);
    assert_eq!(fitted().with_smoothing(0.0).unwrap().predict_row(&[0.5, 0.5, 1.0, 0.0]).unwrap(), [0.0, 1.0]);
    assert!(fitted().with_smoothing(f64::NAN).is_err());
    let normalised = crate::dataset(2, &[&GOOD], &[0, 0, 1, 1]).weighted(vec![0.25; 4]).unwrap();
    assert_eq!(mlr::fit(&normalised, Loss::Quadratic).unwrap().mixture().smoothing(), 0.2);
}

#[test]
fn prediction_matches_names_and_needs_only_used_classifiers() {
    let combiner = fitted().with_smoothing(0.0).unwrap();
    let predict = |classifier: &str, classes: [&str; 2]| {
        combiner.predict(&Predictions::from_blocks(&Layout::named([classifier], classes)?, [&[0.25, 0.75]])?)
    };
    assert_eq!(predict("swapped", ["cat", "dog"]).unwrap(), [0.75, 0.25]);
    assert_eq!(predict("Swapped", ["DOG", "cat"]).unwrap(), [0.25, 0.75]);
    assert!(
        matches!(predict("useless", ["cat", "dog"]), Err(Error::MissingName { name, .. }) if name == "swapped")
    );
    assert!(
        matches!(predict("swapped", ["cat", "bird"]), Err(Error::MissingName { name, .. }) if name == "dog")
    );
    assert!(
        combiner
            .predict(&Predictions::from_blocks(&Layout::new(1, 2).unwrap(), [&[0.25, 0.75]]).unwrap())
            .is_err()
    );
}

#[test]
fn the_file_round_trips_exactly() {
    let arrays = mlr_bench::Family::Confused.generate(200, 5, 4, 0).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let combiner = mlr::fit(&arrays.dataset().unwrap(), Loss::Quadratic).unwrap();
    combiner.save(folder.path().join("model.json")).unwrap();
    assert_eq!(Combiner::load(folder.path().join("model.json")).unwrap(), combiner);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn damaged_and_newer_files_are_refused() {
    let text: String = fitted().to_json().unwrap().split_whitespace().collect();
    for (from, to, message) in [
        ("\"version\":2", "\"version\":3", "upgrade"),
        ("[0,1,1,1.0]", "[0,1,1,0.9]", "Ct2"),
        ("[0,1,1,1.0]", "[0,7,1,1.0]", "cannot be"),
        ("[0,1,1,1.0]", "[0,1,1,0.5],[0,1,1,0.5]", "twice"),
        ("\"dog\"", "\"cat\"", "twice"),
        ("\"classes\":2", "\"classes\":99999999999", "limit"),
        ("\"smoothing\":0.2", "\"smoothing\":-1", "smoothing"),
    ] {
        assert!(text.contains(from), "{from}");
        let error = Combiner::from_json(&text.replace(from, to)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_classifier_with_no_weight_of_its_own_is_not_needed() {
    // The first classifier is right on three rows in four, so the optimum halves it and adds ¼ to
    // each class. Here the second carries that constant, and the third has a weight of 5e-13.
    let votes = [1., 0., 1., 0., 1., 0., 1., 0., 0., 1., 0., 1., 0., 1., 0., 1.];
    let noise = [USELESS, USELESS].concat();
    let data = crate::dataset(2, &[&votes, &noise, &noise], &[0, 0, 0, 1, 1, 1, 1, 0]);
    let problem = mlr::Problem::new(&data, Loss::CrossEntropy).unwrap();
    let v = mlr::Coefficients::from_fn(data.shape(), |entry| match entry.classifier {
        1 => 0.25,
        _ if !entry.is_diagonal() => 0.0,
        0 => 0.5 - 5e-13,
        _ => 5e-13,
    });
    let solution = mlr::Solution { coefficients: v, ..crate::solve(&problem) };
    let solution =
        mlr::Solution { objective: problem.certify(&solution.coefficients).unwrap().objective, ..solution };
    let combiner = Combiner::from_solution(&problem, &solution).unwrap().with_smoothing(0.0).unwrap();
    assert_eq!(combiner.needed(), ["0"]);
    assert_close(&combiner.mixture().weights(), &[1.0, 0.0, 0.0], 1e-15);
    assert_close(&combiner.predict_row(&[1., 0., 0., 1., 0., 1.]).unwrap(), &[0.75, 0.25], 1e-12);
}
