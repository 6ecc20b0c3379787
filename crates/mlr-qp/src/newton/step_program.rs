//! The Newton step on a working set, as a quadratic program in [scaled](super::scales) variables:
//!
//! ```text
//! minimise ⟨g, d⟩ + ½ dᵀHd    subject to    d keeps Ct2,    x + d ≥ 0.
//! ```
//!
//! The unknown is the step and not the new point, so each program adds its digits to those before.

use super::coordinates::coordinates;
use super::scales::Scales;
use super::{Answer, StepModel, ordering};
use crate::program::{ConstraintRows, Program};
use crate::sparse::Triplets;
use crate::variables::Variables;

pub struct StepProgram {
    pub program: Program,
    variables: Variables,
    /// Each variable before the step.
    values: Vec<f64>,
    /// Each variable's unit.
    moves: Vec<f64>,
}

/// What to do with a variable that the library leaves near its bound.
#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    /// Make it zero if its bound's multiplier is larger than its slack.
    ToActiveBounds,
    /// Leave it.
    None,
}

impl StepProgram {
    /// There is none if the model promises nothing, or is not finite.
    pub fn new(model: StepModel<'_>) -> Option<Self> {
        let variables = Variables::new(model.set);
        let coordinates = coordinates(&variables, model);
        let Scales { fall, moves } = Scales::new(&variables, &coordinates)?;

        let linear = coordinates.iter().zip(&moves).map(|(at, size)| at.slope * size / fall).collect();
        let mut hessian = Triplets::default();
        variables.for_each_curvature(model.hessian, |row, column, curvature| {
            hessian.add(row, column, curvature * moves[row] * (moves[column] / fall));
        });

        let mut rows = ConstraintRows::default();
        for (terms, _) in variables.ct2() {
            let largest = terms.iter().map(|&(variable, _)| moves[variable]).fold(0.0, f64::max);
            rows.add(terms.iter().map(|&(variable, sign)| (variable, sign * moves[variable] / largest)), 0.0);
        }
        for (equation, fill) in ordering::fill(&variables, model.hessian).into_iter().enumerate() {
            for variable in fill {
                rows.keep(equation, variable);
            }
        }
        // A distant bound is measured in its distance, as in affine scaling, so that it hardly pulls.
        let values: Vec<f64> = coordinates.iter().map(|at| at.value).collect();
        for (variable, (&value, &size)) in values.iter().zip(&moves).enumerate() {
            let unit = value.max(size);
            rows.add([(variable, -size / unit)], value / unit);
        }

        let program = Program::new(hessian, linear, rows, variables.equations());
        let is_finite = program.hessian.values.iter().chain(&program.linear).all(|value| value.is_finite());
        is_finite.then_some(Self { program, variables, values, moves })
    }

    /// The entries after the library's step. They are only nearly feasible.
    pub fn entries_after(&self, answer: Answer<'_>, rounding: Rounding) -> Vec<f64> {
        let bound_multipliers = &answer.multipliers[self.program.equalities..];
        let after = |variable: usize| {
            let moved = self.values[variable] + self.moves[variable] * answer.x[variable];
            let slack = moved / self.values[variable].max(self.moves[variable]);
            let is_active = rounding == Rounding::ToActiveBounds && slack < bound_multipliers[variable];
            if is_active { 0.0 } else { moved }
        };
        self.variables.entries(&(0..self.variables.count()).map(after).collect::<Vec<_>>())
    }
}
