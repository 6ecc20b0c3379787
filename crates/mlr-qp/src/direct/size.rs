//! How large the conic program would be, known before it is built.

use mlr_core::cost::Form;
use mlr_core::{Dataset, FeasibleSet, Loss, Problem};
use std::time::Duration;

/// What a logarithm's cone and variable add to the factored matrix, in non-zeros.
const CONE_NON_ZEROS: usize = 8;
/// Each entry is in its column's equation and in its own bound.
const CONSTRAINTS_PER_ENTRY: usize = 2;

// Measured times of a whole solve, with the simple factorisation.
/// For each class, times the cube of its number of entries.
const SECONDS_PER_CUBE: f64 = 1e-7;
/// For each logarithm, times the square of that number.
const SECONDS_PER_SQUARE: f64 = 5e-8;
/// For each logarithm's cone.
const SECONDS_PER_CONE: f64 = 5e-5;

#[derive(Clone, Copy)]
pub struct ProgramSize {
    pub loss: Loss,
    classes: usize,
    /// The allowed entries of one class, on average.
    pub per_class: usize,
    logarithms: usize,
}

impl ProgramSize {
    /// There is none for a cost that has no algebraic form.
    pub fn of_problem(problem: &Problem<'_>) -> Option<Self> {
        let logarithms = match problem.form() {
            Form::CrossEntropy(cost) => cost.term_count(),
            _ => 0,
        };
        Some(Self::new(problem.form().loss()?, problem.feasible(), logarithms))
    }

    /// At most that of the problem on these rows.
    pub fn of_data(data: &Dataset<'_>, loss: Loss, feasible: &FeasibleSet) -> Self {
        let per_sample = match loss {
            Loss::Quadratic => 0,
            Loss::CrossEntropy if data.labels().is_some() => 1,
            Loss::CrossEntropy => data.shape().classes(),
        };
        Self::new(loss, feasible, per_sample * data.samples())
    }

    fn new(loss: Loss, feasible: &FeasibleSet, logarithms: usize) -> Self {
        let classes = feasible.shape().classes();
        Self { loss, classes, per_class: feasible.entry_count().div_ceil(classes), logarithms }
    }

    pub fn non_zeros(self) -> usize {
        let entries = self.classes * self.per_class;
        let of_cost = match self.loss {
            Loss::Quadratic => entries.saturating_mul(self.per_class) / 2,
            Loss::CrossEntropy => self.logarithms.saturating_mul(self.per_class + CONE_NON_ZEROS),
        };
        of_cost.saturating_add(CONSTRAINTS_PER_ENTRY * entries)
    }

    pub fn rough_time(self) -> Duration {
        let per_class = self.per_class as f64;
        let per_logarithm = SECONDS_PER_CONE + SECONDS_PER_SQUARE * per_class.powi(2);
        let for_classes = SECONDS_PER_CUBE * self.classes as f64 * per_class.powi(3);
        Duration::try_from_secs_f64(for_classes + per_logarithm * self.logarithms as f64)
            .unwrap_or(Duration::MAX)
    }
}
