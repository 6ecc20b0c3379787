//! The core and the gradient projection solver, through the public interface.

mod combiner;
mod hard_problems;
mod kernels;
mod properties;
mod propositions;
mod samples;
mod statistics;

use mlr::{Dataset, GradientProjection, Layout, Predictions, Problem, Settings, Solution, Solver, Status};

/// Solves with the default settings, and insists on a certificate.
fn solve(problem: &Problem<'_>) -> Solution {
    let solution = GradientProjection::default().solve(problem, &Settings::default()).unwrap();
    assert_eq!(solution.status, Status::Optimal, "the gap is {}", solution.gap);
    solution
}

/// A data set from one row-major block a classifier.
fn dataset(classes: usize, blocks: &[&[f64]], labels: &[u32]) -> Dataset<'static> {
    let layout = Layout::new(blocks.len(), classes).unwrap();
    Dataset::new(
        Predictions::from_blocks(&layout, blocks.iter().map(|block| block.to_vec())).unwrap(),
        labels,
    )
    .unwrap()
}

/// `g(x)` for every sample, by the definition.
fn outputs(data: &Dataset<'_>, v: &mlr::Coefficients) -> Vec<f64> {
    let classes = data.shape().classes();
    let mut outputs = vec![0.0; data.samples() * classes];
    for (sample, output) in outputs.chunks_mut(classes).enumerate() {
        for entry in data.shape().entries() {
            output[entry.class] +=
                v[entry] * data.predictions().row(entry.classifier, sample).nth(entry.output).unwrap();
        }
    }
    outputs
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "item {at}: {found} is not {expected}");
    }
}
