//! Splits, and the two-stage procedure.

use crate::recipe;
use mlr::stack::{Candidate, Learner, LearnerError, Method, Predictor, Structure, TwoStage};
use mlr::{Dataset, Names};
use mlr_bench::Family;
use std::collections::HashSet;

#[test]
fn stratified_folds_partition_the_rows_and_balance_each_class() {
    let arrays = Family::Imbalanced.generate(503, 1, 4, 0).unwrap();
    let splits = Structure::default().splits(&arrays.dataset().unwrap(), 5, 0).unwrap();
    let mut tested: Vec<usize> = splits.iter().flat_map(|split| split.test.clone()).collect();
    tested.sort_unstable();
    assert_eq!(tested, (0..503).collect::<Vec<_>>());
    for class in 0..4 {
        let counts =
            splits.iter().map(|split| split.test.iter().filter(|&&row| arrays.labels[row] == class).count());
        assert!(counts.clone().max().unwrap() - counts.min().unwrap() <= 1);
    }
    assert!(splits.iter().all(|split| split.train.len() + split.test.len() == 503
        && split.test.iter().all(|row| !split.train.contains(row))));
}

#[test]
fn groups_stay_whole_and_time_runs_forward() {
    let arrays = Family::Strong.generate(300, 1, 2, 0).unwrap();
    let groups: Vec<u32> = (0..300).map(|row| if row % 50 == 7 { 0 } else { row / 7 }).collect();
    for (grouped, ordered) in [(true, false), (false, true), (true, true)] {
        let splits = Structure { groups: grouped.then(|| groups.clone()), ordered }
            .splits(&arrays.dataset().unwrap(), 4, 0)
            .unwrap();
        assert_eq!(splits.len(), 4);
        for split in splits {
            let trained: HashSet<u32> = split.train.iter().map(|&row| groups[row]).collect();
            assert!(!grouped || split.test.iter().all(|&row| !trained.contains(&groups[row])));
            assert!(!ordered || split.train.last() < split.test.first());
        }
    }
}

#[test]
fn folds_that_break_the_structure_are_refused() {
    assert_eq!(Structure::default().splits_from(&[7, 3, 7]).unwrap()[0].test, [0, 2]);
    assert!(Structure::default().splits_from(&[1, 1]).is_err());
    assert!(Structure { groups: Some(vec![0, 0, 1]), ordered: false }.splits_from(&[0, 1, 1]).is_err());
    assert!(Structure { groups: None, ordered: true }.splits_from(&[0, 1, 0]).is_err());
}

/// Its every output depends on every training label.
struct Hashing;

impl Learner<u32> for Hashing {
    fn name(&self) -> &str {
        "hashing"
    }

    fn fit(&self, samples: &[&u32], labels: &[u32]) -> Result<Predictor<'_, u32>, LearnerError> {
        let state = samples
            .iter()
            .zip(labels)
            .fold(0u32, |state, (&&x, &y)| (state ^ x ^ (y << 9)).wrapping_mul(2_654_435_761));
        Ok(Box::new(move |samples| {
            Ok(samples
                .iter()
                .map(|&&x| f64::from((state ^ x) % 9_973) / 9_973.0)
                .flat_map(|p| [p, 1.0 - p])
                .collect())
        }))
    }
}

#[test]
fn no_test_row_influences_what_predicts_it() {
    let (samples, folds): (Vec<u32>, Vec<u32>) = (0..120).map(|row| (row, row % 4)).unzip();
    let outputs = |data: &Dataset<'_>| {
        (0..data.samples()).flat_map(|row| data.predictions().row(0, row)).collect::<Vec<_>>()
    };
    let run = |labels: Vec<u32>| {
        TwoStage::run(&[&Hashing], (&samples, &labels), Names::Positions(2), &folds, &Structure::default())
            .unwrap()
    };
    let original = run(samples.iter().map(|row| row / 4 % 2).collect());
    for changed in 0..4 {
        let flipped = run(samples.iter().map(|row| (row / 4 + u32::from(row % 4 == changed)) % 2).collect());
        for (fold, (a, b)) in (0..).zip(original.stages().zip(flipped.stages())) {
            let ((train_a, test_a), (train_b, test_b)) = (a.unwrap(), b.unwrap());
            assert_eq!((train_a.samples(), test_a.samples()), (90, 30));
            let same = [
                outputs(train_a) == outputs(train_b),
                train_a.labels() == train_b.labels(),
                outputs(&test_a) == outputs(&test_b),
            ];
            assert_eq!(same, [fold == changed; 3]);
        }
    }
    assert_eq!(
        original.compare(&Candidate::each(&[Method::Mlr], recipe(Method::Mlr)), &|_| ()).unwrap().rows,
        120
    );
}
