//! The vectorised paths against the definitions, for every width, layout and precision.

use crate::{assert_close, outputs};
use mlr::{
    Coefficients, Dataset, FeasibleSet, Loss, Mixture, PointwiseCost, Predictions, Problem, Shape, Target,
};
use mlr_bench::Family;

const CLASSIFIERS: usize = 3;

fn widths() -> impl Iterator<Item = usize> {
    (2..=19).chain([33, 70])
}

/// A feasible point whose rows have anything from one non-zero to several.
fn uneven(shape: Shape) -> Coefficients {
    let mut v = Coefficients::from_fn(shape, |entry| {
        let is_used = entry.is_diagonal() || (7 * entry.output + entry.classifier) % 11 < entry.class % 5;
        f64::from(is_used) * (1 + (entry.class + 2 * entry.output) % 3) as f64
    });
    FeasibleSet::full(shape).repair(&mut v).unwrap();
    v
}

/// Calls `check` on the same rows as a stack and as a matrix, in each precision.
fn in_every_layout(samples: usize, classes: usize, check: impl Fn(&Dataset<'_>)) {
    let arrays = Family::Weak.generate(samples, CLASSIFIERS, classes, classes as u64).unwrap();
    let rows: Vec<&[f32]> = arrays.probabilities.chunks(classes).collect();
    let matrix: Vec<f32> = (0..rows.len())
        .flat_map(|at| rows[at % CLASSIFIERS * samples + at / CLASSIFIERS].iter().map(|p| 1.03 * p))
        .collect();
    let widen = |values: &[f32]| values.iter().map(|&p| f64::from(p)).collect::<Vec<_>>();
    for predictions in [
        Predictions::from_stack(&arrays.layout, &arrays.probabilities),
        Predictions::from_stack(&arrays.layout, &widen(&arrays.probabilities)),
        Predictions::from_matrix(&arrays.layout, &matrix),
        Predictions::from_matrix(&arrays.layout, &widen(&matrix)),
    ] {
        check(&Dataset::new(predictions.unwrap(), &arrays.labels).unwrap());
    }
}

#[test]
fn prediction_is_the_definition_and_does_not_depend_on_the_batch() {
    for classes in widths() {
        in_every_layout(3 + 2_000 / classes, classes, |data| {
            let v = uneven(data.shape());
            let mixture = Mixture::new(&v).unwrap().with_smoothing(0.25).unwrap();
            let predict = |rows: std::ops::Range<usize>| {
                let mut output = vec![f64::NAN; rows.len() * classes];
                mixture.predict_into(&data.predictions().slice(rows), &mut output).unwrap();
                output
            };
            let smooth = |output: &f64| 0.75 * output + 0.25 / classes as f64;
            let whole = predict(0..data.samples());
            assert_close(&whole, &outputs(data, &v).iter().map(smooth).collect::<Vec<_>>(), 1e-15);
            assert_eq!(whole, (0..data.samples()).flat_map(|row| predict(row..row + 1)).collect::<Vec<_>>());
        });
    }
}

#[test]
fn both_gradients_are_the_definition() {
    for classes in widths() {
        // Enough rows for several chunks of narrow ones.
        in_every_layout(if classes <= 16 { 1 + 1_000 * classes } else { 2_001 }, classes, |data| {
            let v = uneven(data.shape());
            let evaluate = |problem: Problem<'_>| {
                let mut gradient = Coefficients::zeros(data.shape());
                let objective = problem.evaluate(&v, &mut gradient).unwrap().objective;
                [gradient.as_slice(), &[objective]].concat()
            };
            for &loss in Loss::ALL {
                let by_sample = |outputs: &[f64], target: Target<'_>, slopes: &mut [f64]| {
                    let term = |(class, (&output, slope)): (usize, (&f64, &mut f64))| {
                        let value;
                        let y = target.of(class);
                        (value, *slope) = match loss {
                            Loss::Quadratic => (0.5 * (output - y).powi(2), output - y),
                            Loss::CrossEntropy => (-y * output.ln(), -y / output),
                        };
                        value
                    };
                    outputs.iter().zip(slopes).enumerate().map(term).sum()
                };
                let plain = PointwiseCost::new(data, by_sample).unwrap();
                assert_close(
                    &evaluate(Problem::new(data, loss).unwrap()),
                    &evaluate(Problem::with_cost(data, plain, FeasibleSet::full(data.shape())).unwrap()),
                    1e-12,
                );
            }
        });
    }
}
