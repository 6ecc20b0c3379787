//! Weights, soft targets, layouts, and samples or classes that carry no information.

use crate::{assert_close, dataset, solve};
use mlr::{Dataset, Entry, Error, Loss, Predictions, Problem};
use mlr_bench::Family;

#[test]
fn an_integer_weight_repeats_a_row_and_zero_deletes_it() {
    for classes in [3, 20] {
        let arrays = Family::Confused.generate(90, 3, classes, 5).unwrap();
        let data = arrays.dataset().unwrap();
        let repeated = data
            .take(&(0..90).flat_map(|row| std::iter::repeat_n(row, row % 4)).collect::<Vec<_>>())
            .unwrap();
        let weighted = data.weighted((0..90).map(|row| f64::from(row % 4)).collect::<Vec<_>>()).unwrap();
        for &loss in Loss::ALL {
            let a = Problem::new(&repeated, loss).unwrap();
            let b = Problem::new(&weighted, loss).unwrap();
            assert_eq!((a.feasible(), a.effective_samples()), (b.feasible(), b.effective_samples()));
            assert_close(&[solve(&a).objective], &[solve(&b).objective], 1e-9);
        }
    }
}

#[test]
fn one_hot_soft_targets_equal_labels() {
    for (classifiers, classes) in [(3, 3), (2, 20), (30, 20)] {
        let arrays = Family::Weak.generate(150, classifiers, classes, 2).unwrap();
        let hard = arrays.dataset().unwrap();
        let table: Vec<f64> = arrays
            .labels
            .iter()
            .flat_map(|&label| (0..classes as u32).map(move |class| f64::from(class == label)))
            .collect();
        let soft = Dataset::with_soft_targets(hard.predictions().clone(), &table).unwrap();
        for &loss in Loss::ALL {
            assert_close(
                &[solve(&Problem::new(&soft, loss).unwrap()).objective],
                &[solve(&Problem::new(&hard, loss).unwrap()).objective],
                1e-9,
            );
        }
    }
}

#[test]
fn layout_precision_and_row_scale_do_not_matter() {
    for classes in [2, 3, 5, 17] {
        let arrays = Family::Strong.generate(101, 3, classes, 4).unwrap();
        let row = |sample: usize, classifier: usize| {
            &arrays.probabilities[(classifier * 101 + sample) * classes..][..classes]
        };
        let scaled = |(sample, classifier)| {
            row(sample, classifier)
                .iter()
                .map(move |&p| f64::from(p) * (0.96 + 0.02 * ((sample + classifier) % 5) as f64))
        };
        let matrix: Vec<f64> = (0..101)
            .flat_map(|sample| (0..3).map(move |classifier| (sample, classifier)))
            .flat_map(scaled)
            .collect();
        let stack = arrays.dataset().unwrap();
        let wide =
            Dataset::new(Predictions::from_matrix(&arrays.layout, &matrix).unwrap(), &arrays.labels).unwrap();
        for &loss in Loss::ALL {
            assert_close(
                &[solve(&Problem::new(&wide, loss).unwrap()).objective],
                &[solve(&Problem::new(&stack, loss).unwrap()).objective],
                1e-9,
            );
        }
    }
}

#[test]
fn absent_classes_and_unused_outputs_pass_through() {
    // Class 2 has no samples, and the second classifier never says class 1.
    let data = dataset(
        3,
        &[&[0.6, 0.2, 0.2, 0.5, 0.4, 0.1, 0.1, 0.1, 0.8], &[0.9, 0.0, 0.1, 0.2, 0.0, 0.8, 0.7, 0.0, 0.3]],
        &[0, 1, 1],
    );
    for &loss in Loss::ALL {
        let problem = Problem::new(&data, loss).unwrap();
        assert_eq!(problem.absent_classes(), [2]);
        let v = solve(&problem).coefficients;
        for (classifier, output) in [(0, 2), (1, 2), (1, 1)] {
            assert!(problem.feasible().is_pinned(classifier, output));
            assert_close(
                &[v[Entry { class: output, classifier, output }]],
                &[v.weights()[classifier]],
                1e-14,
            );
        }
        assert!(!problem.feasible().is_pinned(0, 1));
    }
}

#[test]
fn a_pool_leaves_out_rows_that_every_classifier_misses() {
    let data =
        dataset(2, &[&[1., 0., 1., 0., 1., 0., 1., 0.], &[0., 1., 0., 1., 0., 1., 1., 0.]], &[0, 0, 1, 1]);
    let problem = Problem::pool(&data, Loss::CrossEntropy).unwrap();
    assert_eq!(problem.omitted_samples(), 1);
    assert_close(
        &[solve(&problem).objective],
        &[-(2.0 * (2.0f64 / 3.0).ln() + (1.0f64 / 3.0).ln()) / 3.0],
        1e-12,
    );
    assert!(matches!(Problem::pool(&data.slice(3..4), Loss::CrossEntropy), Err(Error::NothingReachable)));
}

#[test]
fn strong_shrinkage_gives_the_pool() {
    let arrays = Family::Weak.generate(200, 4, 4, 9).unwrap();
    let data = arrays.dataset().unwrap();
    for &loss in Loss::ALL {
        let shrunk = solve(&Problem::new(&data, loss).unwrap().with_shrinkage(100.0).unwrap());
        assert!(shrunk.coefficients.non_zeros().iter().all(|(entry, _)| entry.is_diagonal()));
        assert_close(&[shrunk.objective], &[solve(&Problem::pool(&data, loss).unwrap()).objective], 1e-9);
    }
}
