//! Problem 2 as a sparse conic program:
//!
//! ```text
//! minimise ½ xᵀHx + cᵀx    subject to    b − Ax ∈ {0}ᵉ × R₊ⁿ × (exponential cones).
//! ```
//!
//! The variables are the entries of free columns, then each classifier's weight α, then one bound
//! on each logarithm. A pinned column needs neither a variable nor a constraint, because its one
//! entry is α itself. So a pool has only P variables.

use crate::sparse::{Compressed, Triplets};
use mlr_core::cost::{CrossEntropy, Form, Quadratic};
use mlr_core::{Coefficients, Entry, Error, Problem, Result};
use std::collections::HashMap;

/// The most non-zeros in a program. The libraries need about a hundred bytes for each.
const MAX_NON_ZEROS: usize = 50_000_000;
/// What a logarithm's cone and variable add to the factored matrix, in non-zeros.
const CONE_NON_ZEROS: usize = 8;
/// Each entry is in its column's equation and in its own bound.
const CONSTRAINTS_PER_ENTRY: usize = 2;

pub struct Program {
    /// The upper triangle of H.
    pub hessian: Compressed,
    pub linear: Vec<f64>,
    pub constraints: Compressed,
    pub bounds: Vec<f64>,
    pub equalities: usize,
    /// How many of the variables stand for coefficients. Each has a bound at zero.
    pub non_negatives: usize,
    /// The allowed entries in order, each with its variable.
    variables: Vec<(Entry, usize)>,
    /// The problem's objective minus the program's.
    #[cfg_attr(not(feature = "clarabel"), expect(dead_code, reason = "OSQP reports certified objectives"))]
    pub offset: f64,
}

/// Refuses a cost that has no algebraic form, or a program that would be too large.
pub fn check(solver: &str, problem: &Problem<'_>) -> Result<()> {
    let refuse = |reason: String| {
        Err(Error::Unsupported { solver: solver.into(), reason: format!("{reason}; use gp") })
    };
    let per_class = problem.feasible().entry_count().div_ceil(problem.shape().classes());
    let size = match problem.form() {
        Form::Quadratic(_) => per_class.saturating_mul(problem.feasible().entry_count()) / 2,
        Form::CrossEntropy(cost) => cost.term_count().saturating_mul(per_class + CONE_NON_ZEROS),
        Form::Other => return refuse("it needs the quadratic or the cross-entropy cost".into()),
    };
    match size.saturating_add(CONSTRAINTS_PER_ENTRY * problem.feasible().entry_count()) {
        ..=MAX_NON_ZEROS => Ok(()),
        size => refuse(format!("its matrices would hold {size} numbers, over the limit of {MAX_NON_ZEROS}")),
    }
}

struct ProgramBuilder<'a> {
    problem: &'a Problem<'a>,
    variables: Vec<(Entry, usize)>,
    hessian: Triplets,
    linear: Vec<f64>,
    constraints: Triplets,
    bounds: Vec<f64>,
}

impl Program {
    pub fn new(problem: &Problem<'_>) -> Self {
        let mut builder = ProgramBuilder::new(problem);
        let non_negatives = builder.linear.len();
        builder.add_ct2();
        let equalities = builder.bounds.len();
        for variable in 0..non_negatives {
            builder.add_row([(variable, -1.0)], 0.0);
        }
        let offset = match problem.form() {
            Form::Quadratic(cost) => builder.add_quadratic(cost),
            Form::CrossEntropy(cost) => builder.add_logarithms(cost),
            Form::Other => 0.0,
        };
        let ProgramBuilder { variables, hessian, linear, constraints, bounds, .. } = builder;
        let hessian = hessian.compress(linear.len());
        let constraints = constraints.compress(linear.len());
        Self { hessian, linear, constraints, bounds, equalities, non_negatives, variables, offset }
    }

    /// The coefficients that a vector of variables stands for, not yet repaired.
    pub fn coefficients(&self, problem: &Problem<'_>, x: &[f64]) -> Coefficients {
        let mut v = Coefficients::zeros(problem.shape());
        for &(entry, variable) in self.variables.iter() {
            v[entry] = x[variable];
        }
        v
    }

    /// The variables of a feasible point.
    #[cfg(feature = "osqp")]
    pub fn point(&self, v: &Coefficients) -> Vec<f64> {
        let mut x = vec![0.0; self.linear.len()];
        let weights = v.weights();
        for &(entry, variable) in self.variables.iter() {
            x[variable] = v[entry];
        }
        x[self.non_negatives - weights.len()..self.non_negatives].copy_from_slice(&weights);
        x
    }
}

impl<'a> ProgramBuilder<'a> {
    fn new(problem: &'a Problem<'a>) -> Self {
        let feasible = problem.feasible();
        let is_free = |entry: Entry| !feasible.is_pinned(entry.classifier, entry.output);
        let free = feasible.entries().filter(|&entry| is_free(entry)).count();
        let mut variables = Vec::new();
        let mut next_free = 0;
        for entry in feasible.entries() {
            if is_free(entry) {
                variables.push((entry, next_free));
                next_free += 1;
            } else {
                variables.push((entry, free + entry.classifier));
            }
        }
        let mut linear = vec![0.0; free + problem.shape().classifiers()];
        for &(entry, variable) in variables.iter() {
            linear[variable] += problem.penalty(entry);
        }
        Self {
            problem,
            variables,
            hessian: Triplets::default(),
            linear,
            constraints: Triplets::default(),
            bounds: Vec::new(),
        }
    }

    fn add_row(&mut self, terms: impl IntoIterator<Item = (usize, f64)>, bound: f64) {
        for (variable, value) in terms {
            self.constraints.add(self.bounds.len(), variable, value);
        }
        self.bounds.push(bound);
    }

    fn add_ct2(&mut self) {
        let shape = self.problem.shape();
        let weights = self.linear.len() - shape.classifiers()..self.linear.len();
        let mut columns = vec![Vec::new(); shape.columns()];
        for &(entry, variable) in self.variables.iter().filter(|(_, variable)| *variable < weights.start) {
            columns[shape.column(entry.classifier, entry.output)].push((variable, 1.0));
        }
        for (classifier, weight) in weights.clone().enumerate() {
            for column in columns[shape.columns_of(classifier)].iter().filter(|column| !column.is_empty()) {
                self.add_row(column.iter().copied().chain([(weight, -1.0)]), 0.0);
            }
        }
        self.add_row(weights.map(|weight| (weight, 1.0)), 1.0);
    }

    /// Each class's columns of F(X) with their variables.
    fn by_class(&self) -> Vec<Vec<(usize, usize)>> {
        let shape = self.problem.shape();
        let locate =
            |&(entry, variable): &(Entry, usize)| (shape.column(entry.classifier, entry.output), variable);
        self.variables
            .chunk_by(|a, b| a.0.class == b.0.class)
            .map(|own| own.iter().map(locate).collect())
            .collect()
    }

    fn add_quadratic(&mut self, cost: &Quadratic<'_>) -> f64 {
        for &(entry, variable) in self.variables.iter() {
            self.linear[variable] -= cost.linear()[entry];
        }
        let entries: Vec<Entry> = self.variables.iter().map(|&(entry, _)| entry).collect();
        for ((first, curvatures), &(_, right)) in cost.hessian(&entries).columns().zip(&self.variables) {
            for (&curvature, &(_, left)) in curvatures.iter().zip(&self.variables[first..]) {
                if left <= right {
                    self.hessian.add(left, right, curvature);
                }
            }
        }
        cost.constant()
    }

    /// Each distinct term gets a variable t and the cone `exp(t) ≤ output`. Hard votes repeat a lot.
    fn add_logarithms(&mut self, cost: &CrossEntropy<'_>) -> f64 {
        let by_class = self.by_class();
        let mut features = vec![0.0; self.problem.shape().columns()];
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
            let next = self.linear.len();
            let bound = *known.entry(key).or_insert(next);
            if bound == next {
                self.linear.push(0.0);
                // The cone holds (t, 1, output).
                self.add_row([(bound, -1.0)], 0.0);
                self.add_row([], 1.0);
                self.add_row(inputs, 0.0);
            }
            self.linear[bound] -= weight;
        });
        offset
    }
}
