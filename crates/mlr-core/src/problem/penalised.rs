//! The shrinkage penalty on a working set.

use crate::cost::{Curvature, Restriction};
use crate::{Entry, Problem};
use mlr_kernels::{add, dot};

/// A restricted cost plus the problem's penalty, which is linear and so adds no curvature.
pub struct Penalised<'a> {
    problem: &'a Problem<'a>,
    cost: Box<dyn Restriction + 'a>,
    slopes: Vec<f64>,
}

impl<'a> Penalised<'a> {
    pub fn new(problem: &'a Problem<'a>, cost: Box<dyn Restriction + 'a>) -> Self {
        Self { problem, cost, slopes: Vec::new() }
    }
}

impl Restriction for Penalised<'_> {
    fn focus(&mut self, entries: &[Entry]) {
        self.slopes = entries.iter().map(|&entry| self.problem.penalty(entry)).collect();
        self.cost.focus(entries);
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64], curvature: Option<Curvature<'_>>) -> f64 {
        let value = self.cost.evaluate(x, gradient, curvature);
        add(gradient, &self.slopes);
        value + dot(&self.slopes, x)
    }
}
