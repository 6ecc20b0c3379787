//! The whole of Problem 2 as one conic program.
//!
//! After the [`Variables`] of all allowed entries comes one more for each logarithm, which bounds it.

use crate::program::{ConstraintRows, Program};
use crate::sparse::Triplets;
use crate::variables::Variables;
use mlr_core::cost::{CrossEntropy, Form, Quadratic};
use mlr_core::working_set::Face;
use mlr_core::{Coefficients, Entry, Problem};
use std::collections::HashMap;

/// What leads back from the program to the problem.
pub struct ConicForm {
    /// The allowed entries, sorted.
    entries: Vec<Entry>,
    variables: Variables,
    /// The problem's objective minus the program's.
    pub offset: f64,
}

impl ConicForm {
    pub fn new(problem: &Problem<'_>) -> (Self, Program) {
        let entries: Vec<Entry> = problem.feasible().entries().collect();
        let variables = Variables::new(&Face::new(&entries, problem.shape().classes()));
        let mut form = Self { entries, variables, offset: 0.0 };

        let mut rows = ConstraintRows::default();
        for (terms, sum) in form.variables.ct2() {
            rows.add(terms, sum);
        }
        for variable in 0..form.variables.count() {
            rows.add([(variable, -1.0)], 0.0);
        }
        let mut hessian = Triplets::default();
        let mut linear = form.variables.gradient(form.entries.iter().map(|&entry| problem.penalty(entry)));
        form.offset = match problem.form() {
            Form::Quadratic(cost) => form.add_quadratic(cost, &mut hessian, &mut linear),
            Form::CrossEntropy(cost) => form.add_logarithms(cost, &mut rows, &mut linear),
            Form::Other => 0.0,
        };
        let program = Program::new(hessian, linear, rows, form.variables.equations());
        (form, program)
    }

    /// The number of the program's exponential cones.
    pub fn logarithms(&self, program: &Program) -> usize {
        program.linear.len() - self.variables.count()
    }

    /// The coefficients that the program's variables stand for, not yet repaired.
    pub fn coefficients(&self, problem: &Problem<'_>, x: &[f64]) -> Coefficients {
        let mut v = Coefficients::zeros(problem.shape());
        for (&entry, value) in self.entries.iter().zip(self.variables.entries(x)) {
            v[entry] = value;
        }
        v
    }

    /// Returns the offset.
    fn add_quadratic(&self, cost: &Quadratic<'_>, hessian: &mut Triplets, linear: &mut [f64]) -> f64 {
        let slopes = self.entries.iter().map(|&entry| -cost.linear()[entry]);
        mlr_kernels::add(linear, &self.variables.gradient(slopes));
        self.variables.for_each_curvature(&cost.hessian(&self.entries), |row, column, curvature| {
            hessian.add(row, column, curvature);
        });
        cost.constant()
    }

    /// Each distinct term gets a variable t and the cone `exp(t) ≤ output`, since hard votes repeat a
    /// lot. Returns the offset.
    fn add_logarithms(
        &self,
        cost: &CrossEntropy<'_>,
        rows: &mut ConstraintRows,
        linear: &mut Vec<f64>,
    ) -> f64 {
        let shape = cost.predictions().shape();
        let mut by_class = vec![Vec::new(); shape.classes()];
        for (entry, &variable) in self.entries.iter().zip(&self.variables.of_entry) {
            by_class[entry.class].push((shape.column(entry.classifier, entry.output), variable));
        }
        let mut features = vec![0.0; shape.columns()];
        let mut known = HashMap::new();
        let mut offset = 0.0;
        cost.for_each_term(|sample, class, weight| {
            cost.predictions().features(sample, &mut features);
            let inputs = by_class[class].iter().map(|&(column, variable)| (variable, features[column]));
            // Dividing a term by its largest input only shifts the objective.
            let largest = inputs.clone().fold(0.0, |largest, (_, input)| input.max(largest));
            let inputs = inputs
                .filter(|(_, input)| *input > 0.0)
                .map(|(variable, input)| (variable, -input / largest));
            offset -= weight * largest.ln();
            let key: Vec<_> = inputs.clone().map(|(variable, input)| (variable, input.to_bits())).collect();
            let next = linear.len();
            let bound = *known.entry(key).or_insert(next);
            if bound == next {
                linear.push(0.0);
                // The cone holds (t, 1, output).
                rows.add([(bound, -1.0)], 0.0);
                rows.add([], 1.0);
                rows.add(inputs, 0.0);
            }
            linear[bound] -= weight;
        });
        offset
    }
}
