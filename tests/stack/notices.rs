//! The checks for the usual mistakes.

use mlr::stack::{Notice, diagnose};
use mlr_bench::{Family, Generated};
use std::assert_matches;

fn notices(arrays: &Generated) -> Vec<Notice> {
    let data = arrays.dataset().unwrap();
    diagnose(&data).unwrap()
}

/// The notices after changing each row of the last of four classifiers, given its label.
fn spoiled(change: impl Fn(&mut [f32], usize)) -> Vec<Notice> {
    let mut arrays = Family::Strong.generate(600, 4, 4, 0).unwrap();
    arrays.probabilities[3 * 2_400..]
        .chunks_mut(4)
        .zip(&arrays.labels)
        .for_each(|(row, &label)| change(row, label as usize));
    notices(&arrays)
}

#[test]
fn honest_classifiers_raise_none() {
    for family in [Family::Strong, Family::Weak, Family::OneHot, Family::Imbalanced, Family::NearPerfect] {
        for (seed, (samples, classes)) in (0..).zip([(150, 2), (300, 15), (3_000, 4)]) {
            assert_eq!(
                notices(&family.generate(samples, 5, classes, seed).unwrap()),
                [],
                "{family} {samples}"
            );
        }
    }
}

#[test]
fn each_mistake_is_named() {
    let leaked = spoiled(|row, label| {
        row.iter_mut().enumerate().for_each(|(class, p)| *p = 0.4 * *p + 0.6 * f32::from(class == label))
    });
    assert!(
        matches!(&leaked[..], [Notice::LooksLeaked { classifier, .. }] if classifier == "3"),
        "{leaked:?}"
    );
    assert!(
        matches!(&spoiled(|row, _| row.swap(0, 1))[..], [Notice::LooksPermuted { classifier, .. }] if classifier == "3")
    );
    assert_eq!(spoiled(|row, _| row.fill(0.25)), [Notice::Constant { classifier: "3".into() }]);
    assert_eq!(
        notices(&Family::Duplicated.generate(200, 3, 3, 0).unwrap()),
        [Notice::Duplicate { classifier: "1".into(), of: "0".into() }]
    );
}

#[test]
fn a_reversed_classifier_is_named_when_one_class_is_rare() {
    let mut arrays = Family::Imbalanced.generate(3_000, 4, 2, 0).unwrap();
    arrays.probabilities[3 * 6_000..].chunks_mut(2).for_each(|row| row.swap(0, 1));
    assert_matches!(&notices(&arrays)[..], [Notice::LooksPermuted { classifier, .. }] if classifier == "3");
}
