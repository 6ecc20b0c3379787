//! A working set's view of a cost that offers only its value and its full gradient.

use mlr_core::cost::{Curvature, Restriction};
use mlr_core::{Coefficients, Entry, Problem};

/// Evaluates the working set's values as a whole point, with zeros elsewhere. It has no curvature.
pub struct Embedded<'a> {
    problem: &'a Problem<'a>,
    entries: Vec<Entry>,
    v: Coefficients,
    gradient: Coefficients,
}

impl<'a> Embedded<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let zeros = Coefficients::zeros(problem.shape());
        Self { problem, entries: Vec::new(), v: zeros.clone(), gradient: zeros }
    }
}

impl Restriction for Embedded<'_> {
    fn focus(&mut self, entries: &[Entry]) {
        for &entry in &self.entries {
            self.v[entry] = 0.0;
        }
        self.entries = entries.to_vec();
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64], _: Option<Curvature<'_>>) -> f64 {
        for (&entry, &value) in self.entries.iter().zip(x) {
            self.v[entry] = value;
        }
        let certificate = self.problem.evaluate(&self.v, &mut self.gradient);
        for (slope, &entry) in gradient.iter_mut().zip(&self.entries) {
            *slope = self.gradient[entry];
        }
        // A point that cannot be certified is of no use, even if its cost is finite.
        match certificate {
            Ok(certificate) if certificate.gap.is_finite() => certificate.objective,
            _ => f64::INFINITY,
        }
    }
}
