//! The first stage of each round: one full gradient, and what it says of the run.

use super::lift::lift;
use super::tuning::{ROUNDING, stall as tuning};
use crate::{Certificate, Coefficients, Monitor, Problem, Result};

/// Certifies the point of each round, and keeps its gradient for pricing.
pub struct Certifier<'a> {
    problem: &'a Problem<'a>,
    gradient: Coefficients,
    stall: StallDetector,
    has_stalled: bool,
}

impl<'a> Certifier<'a> {
    /// One that has seen no round.
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let gradient = Coefficients::zeros(problem.shape());
        Self { problem, gradient, stall: StallDetector::default(), has_stalled: false }
    }

    /// The certificate of `v`. If poles alone hold the gap open, `v` is first moved off them by small
    /// Frank–Wolfe steps.
    pub fn certify(&mut self, v: &mut Coefficients, monitor: &Monitor<'_>) -> Result<Certificate> {
        let mut now = self.problem.evaluate(v, &mut self.gradient)?;
        let is_stagnant = self.stall.best.is_some_and(|best| {
            let gap_fell_little = now.gap > tuning::STAGNANT_RATE * best.gap;
            let objective_fell_little = best.objective - now.objective < monitor.tolerance();
            gap_fell_little && objective_fell_little
        });
        if is_stagnant
            && now.gap > monitor.tolerance()
            && let Some(lifted) = lift(self.problem, v, monitor)?
        {
            *v = lifted;
            now = self.problem.evaluate(v, &mut self.gradient)?;
        }
        self.has_stalled = self.stall.has_stalled(now);
        Ok(now)
    }

    /// The gradient at the point that was last certified.
    pub fn gradient(&self) -> &Coefficients {
        &self.gradient
    }

    /// Whether rounding has won: for several rounds, neither the gap nor the objective fell.
    pub fn has_stalled(&self) -> bool {
        self.has_stalled
    }
}

/// The best objective and gap so far, and the rounds since either improved.
#[derive(Default)]
struct StallDetector {
    best: Option<Certificate>,
    idle_rounds: usize,
}

impl StallDetector {
    fn has_stalled(&mut self, now: Certificate) -> bool {
        let best = self.best.get_or_insert(now);
        let gap_fell = now.gap < tuning::GAP_PROGRESS * best.gap;
        let objective_fell = now.objective < best.objective - ROUNDING * best.objective.abs();
        best.objective = best.objective.min(now.objective);
        best.gap = best.gap.min(now.gap);
        self.idle_rounds = if gap_fell || objective_fell { 0 } else { self.idle_rounds + 1 };
        self.idle_rounds > tuning::IDLE_ROUNDS || !now.gap.is_finite()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_stall(certificate: impl Fn(f64) -> Certificate) -> Option<u32> {
        let mut detector = StallDetector::default();
        (0..100).find(|&round| detector.has_stalled(certificate(round.into())))
    }

    #[test]
    fn a_run_stalls_only_when_neither_the_gap_nor_the_objective_falls() {
        assert_eq!(first_stall(|round| Certificate { objective: 1.0, gap: 0.5f64.powf(round) }), None);
        assert_eq!(first_stall(|round| Certificate { objective: 1.0 - 1e-9 * round, gap: 1.0 }), None);
        assert_eq!(first_stall(|round| Certificate { objective: 1.0, gap: 1.0 + round % 2.0 }), Some(5));
        assert_eq!(first_stall(|_| Certificate { objective: 1.0, gap: f64::INFINITY }), Some(0));
    }
}
