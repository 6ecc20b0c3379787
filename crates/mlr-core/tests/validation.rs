//! Bad input gets an error that says where it is.

use mlr_core::{Axis, Dataset, Error, Layout, Names, Predictions, Shape, ValueKind, write_atomically};
use std::assert_matches;

#[test]
fn a_bad_value_is_found_wherever_it_is() {
    for classes in [2, 3, 4, 7, 16, 17, 40] {
        let layout = Layout::named(["a", "b"], (0..classes).map(|class| format!("c{class}"))).unwrap();
        for (at, bad) in
            (0..19 * classes).zip([f32::NAN, -0.01, f32::INFINITY, f32::NEG_INFINITY].into_iter().cycle())
        {
            let mut values = vec![1.0 / classes as f32; 2 * 19 * classes];
            values[19 * classes + at] = bad;
            let Err(Error::NotAProbability { classifier, row, class, .. }) =
                Predictions::from_stack(&layout, &values)
            else {
                panic!("{bad} at {at} of {classes} classes was not found")
            };
            assert_eq!((classifier, row, class), ("b".into(), at / classes, format!("c{}", at % classes)));
        }
    }
}

#[test]
fn rows_within_a_twentieth_of_one_are_rescaled() {
    let layout = Layout::new(1, 2).unwrap();
    let near = Predictions::from_matrix(&layout, &[0.475f32, 0.475, 0.525, 0.525]).unwrap();
    assert!((0..2).flat_map(|row| near.row(0, row)).all(|p| (p - 0.5).abs() < 1e-15));
    for value in [0.47, 0.53, 0.0] {
        let error = Predictions::from_matrix(&layout, &[0.5, 0.5, value, value]).unwrap_err();
        assert_matches!(error, Error::RowSum { row: 1, sum, .. } if sum == 2.0 * value);
    }
}

#[test]
fn shapes_labels_and_weights_are_checked() {
    let layout = Layout::new(2, 2).unwrap();
    let good = || Predictions::from_matrix(&layout, &[0.5; 8]).unwrap();
    assert_matches!(Predictions::from_matrix(&layout, &[0.5; 6]), Err(Error::Ragged { .. }));
    assert_matches!(Predictions::from_blocks(&layout, [&[0.5; 4][..], &[0.5; 2]]), Err(Error::Length { .. }));
    assert_matches!(Dataset::new(good(), &[0]), Err(Error::Length { .. }));
    assert_matches!(Dataset::new(good(), &[0, -1]), Err(Error::UnknownLabel { row: 1, .. }));
    assert_matches!(Dataset::new(good(), &[2usize, 0]), Err(Error::UnknownLabel { row: 0, .. }));
    assert_matches!(
        Dataset::with_soft_targets(good(), &[0.5, 0.5, 0.2, 0.2]),
        Err(Error::BadTarget { row: 1, .. })
    );
    assert_matches!(
        Dataset::new(good(), &[0, 1]).unwrap().weighted(vec![1.0, f64::NAN]),
        Err(Error::BadWeight { row: 1, .. })
    );
    assert_matches!(Layout::named(["a", "a"], ["x", "y"]), Err(Error::RepeatedName { .. }));
    assert_matches!(Shape::new(1, 1), Err(Error::TooFew { .. }));
    assert_matches!(Shape::new(2, usize::MAX), Err(Error::TooMany { .. }));
}

#[test]
fn a_loose_match_must_be_the_only_one() {
    let names = Names::given(["cat", "Cat", "dog"]);
    assert_eq!(["Cat", " DOG ", "CAT"].map(|name| names.index().find(name)), [Some(1), Some(2), None]);
    assert!(names.locate(Axis::Class, &[0, 1], &Names::given(["cat", "dog"])).is_err());
}

#[test]
fn other_kinds_of_value_become_probabilities() {
    let convert = |kind: ValueKind, mut row: [f64; 2]| {
        kind.convert(&mut row);
        row
    };
    assert_eq!(convert(ValueKind::Logits, [1_000.0, f64::NEG_INFINITY]), [1.0, 0.0]);
    assert!((convert(ValueKind::Logits, [3f64.ln(), 0.0])[0] - 0.75).abs() < 1e-15);
    assert_eq!(convert(ValueKind::Scores, [1.0, 4.0]), [0.2, 0.8]);
    assert_eq!(convert(ValueKind::Scores, [-1.0, 2.0]), [-1.0, 2.0]);
    assert_eq!(convert(ValueKind::Votes, [0.0, 0.0]), [0.5, 0.5]);
}

#[test]
fn a_failed_write_leaves_the_earlier_file_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    std::fs::write(&path, "earlier").unwrap();
    let full = |file: &mut dyn std::io::Write| {
        file.write_all(&[0; 1 << 20]).and(Err(std::io::ErrorKind::StorageFull.into()))
    };
    assert!(write_atomically::<std::io::Error>(&path, full).is_err());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
#[should_panic(expected = "out of range")]
fn a_view_does_not_read_its_parents_later_rows() {
    let predictions = Predictions::from_matrix(&Layout::new(1, 2).unwrap(), &[0.5; 40]).unwrap();
    predictions.slice(0..10).row(0, 15).for_each(drop);
}

#[test]
fn a_cost_of_another_shape_is_refused() {
    let data = |classifiers| {
        let predictions = Predictions::from_matrix(&Layout::new(classifiers, 2).unwrap(), &[0.5; 8]).unwrap();
        Dataset::new(predictions, &[0, 1, 0, 1][..4 / classifiers]).unwrap()
    };
    let one = data(1);
    let two = data(2);
    let cost = mlr_core::PointwiseCost::new(&two, |_: &[f64], _: mlr_core::Target<'_>, _: &mut [f64]| 0.0);
    let problem = mlr_core::Problem::with_cost(&one, cost.unwrap(), mlr_core::FeasibleSet::full(one.shape()));
    assert_matches!(problem.err(), Some(Error::Length { expected: 1, found: 2, .. }));
}

#[test]
fn accents_match_however_they_are_encoded() {
    assert_eq!(Names::given(["cat", "\u{e9}meu"]).index().find("e\u{301}meu"), Some(1));
}

#[test]
fn spread_rows_follow_no_period() {
    for count in [1_024, 1_536, 370_766] {
        let rows = mlr_core::spread_rows(count, 512);
        let odd = rows.iter().filter(|&row| row % 2 == 1).count();
        assert!(rows.is_sorted_by(|a, b| a < b) && rows[511] < count && (216..296).contains(&odd));
    }
}
