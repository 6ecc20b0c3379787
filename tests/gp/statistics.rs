//! The quadratic cost from statistics that were gathered in pieces.

use crate::{assert_close, solve};
use mlr::{FeasibleSet, Layout, Loss, Problem, Statistics};
use mlr_bench::Family;

#[test]
fn chunks_merge_and_travel_to_the_same_optimum() {
    for (classifiers, classes) in [(4, 3), (3, 20), (150, 4)] {
        let arrays = Family::Confused.generate(1_001, classifiers, classes, 0).unwrap();
        let data = arrays
            .dataset()
            .unwrap()
            .weighted((0..1_001).map(|row| f64::from(row % 7)).collect::<Vec<_>>())
            .unwrap();
        let mut total = Statistics::of(&data.slice(0..1)).unwrap();
        total.add(&data.slice(1..333)).unwrap();
        total
            .merge(
                &Statistics::from_bytes(
                    &Statistics::of(&data.slice(333..5_000)).unwrap().to_bytes().unwrap(),
                )
                .unwrap(),
            )
            .unwrap();
        let merged = Problem::from_statistics(total, FeasibleSet::full(data.shape())).unwrap();
        assert_close(
            &[solve(&merged).objective],
            &[solve(&Problem::new(&data, Loss::Quadratic).unwrap()).objective],
            1e-10,
        );
    }
}

#[test]
fn other_names_and_damaged_bytes_are_refused() {
    let named = |classes: [&str; 2]| Statistics::new(&Layout::named(["a"], classes).unwrap()).unwrap();
    assert!(named(["x", "y"]).merge(&named(["y", "x"])).is_err());
    let bytes = named(["x", "y"]).to_bytes().unwrap();
    assert!((0..bytes.len()).all(|length| Statistics::from_bytes(&bytes[..length]).is_err()));
    assert!(
        Problem::from_statistics(named(["x", "y"]), FeasibleSet::full(named(["x", "y"]).layout().shape()))
            .is_err()
    );
}
