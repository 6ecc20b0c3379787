//! The bookkeeping that every solver shares: limits, the observer and the final certificate.

use crate::{Certificate, Coefficients, Error, Problem, Progress, Result, Settings, Solution, Status};
use std::sync::atomic::Ordering;
use std::time::Instant;

/// The sizes below which a backend's entries may really be zeros, coarsest first. An interior-point
/// method leaves such residues at a size that depends on how far it got.
const ZERO_THRESHOLDS: [f64; 5] = [1e-5, 1e-7, 1e-9, 1e-11, 1e-13];
/// The factor by which removing residues may widen a gap that is above the tolerance anyway.
const GAP_GROWTH: f64 = 4.0;
/// The share of the tolerance by which removing them may raise the objective.
const OBJECTIVE_RISE: f64 = 0.1;

/// Applies the [`Settings`] to one run.
pub struct Monitor<'a> {
    settings: Settings<'a>,
    started: Instant,
    trace: Vec<(usize, f64)>,
}

impl<'a> Monitor<'a> {
    /// Checks the settings and starts the clock.
    pub fn start(problem: &Problem<'_>, settings: &Settings<'a>) -> Result<Self> {
        Error::check_non_negative("the tolerance", settings.tolerance)?;
        if let Some(start) = settings.warm_start {
            problem.shape().check_same(start.shape())?;
        }
        Ok(Self { settings: *settings, started: Instant::now(), trace: Vec::new() })
    }

    /// The gap at which a point counts as optimal.
    pub fn tolerance(&self) -> f64 {
        self.settings.tolerance
    }

    /// Why the run must end now, if time is up or the flag is set. Cheap enough for inner loops.
    pub fn interruption(&self) -> Option<Status> {
        if self.settings.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Some(Status::Stopped);
        }
        self.settings.time_limit.filter(|&limit| self.started.elapsed() >= limit).map(|_| Status::TimeLimit)
    }

    /// Shows an iteration to the observer, and says why the run must end, if it must.
    pub fn report(
        &mut self,
        iteration: usize,
        objective: f64,
        gap: Option<f64>,
        iterate: Option<&Coefficients>,
    ) -> Option<Status> {
        self.trace.extend(gap.map(|gap| (iteration, gap)));
        let observer_stops = self.settings.observer.is_some_and(|observer| {
            observer(&Progress { iteration, elapsed: self.started.elapsed(), objective, gap, iterate })
                .is_break()
        });
        if gap.is_some_and(|gap| gap <= self.settings.tolerance) {
            Some(Status::Optimal)
        } else if observer_stops {
            Some(Status::Stopped)
        } else if self.settings.max_iterations.is_some_and(|limit| iteration >= limit) {
            Some(Status::IterationLimit)
        } else {
            self.interruption()
        }
    }

    /// Ends the run at a point that the problem has certified. The gap decides what is optimal.
    pub fn finish(
        mut self,
        v: Coefficients,
        certificate: Certificate,
        iterations: usize,
        ending: Status,
    ) -> Solution {
        let Certificate { objective, gap } = certificate;
        let status = match ending {
            _ if gap <= self.settings.tolerance => Status::Optimal,
            Status::Optimal => Status::Inexact,
            ending => ending,
        };
        self.trace.pop_if(|(iteration, _)| *iteration == iterations);
        self.trace.push((iterations, gap));
        let elapsed = self.started.elapsed();
        let trace = self.trace;
        Solution { coefficients: v, objective, gap, status, iterations, elapsed, trace, detail: None }
    }

    /// Ends the run at any values: repairs them, zeroes the residues, and certifies the result.
    pub fn repair_and_finish(
        self,
        problem: &Problem<'_>,
        mut v: Coefficients,
        iterations: usize,
        ending: Status,
    ) -> Result<Solution> {
        problem.feasible().repair(&mut v)?;
        let mut repaired = problem.certify(&v)?;
        if !repaired.gap.is_finite() {
            problem.prepare_start(&mut v)?;
            repaired = problem.certify(&v)?;
        }
        let tolerance = self.settings.tolerance;
        let allowed_gap = if repaired.gap <= tolerance { tolerance } else { GAP_GROWTH * repaired.gap };
        let allowed_objective = repaired.objective + OBJECTIVE_RISE * tolerance;
        for threshold in ZERO_THRESHOLDS {
            let mut snapped = v.clone();
            for value in snapped.as_mut_slice().iter_mut().filter(|value| **value < threshold) {
                *value = 0.0;
            }
            problem.feasible().repair(&mut snapped)?;
            let certificate = problem.certify(&snapped)?;
            if certificate.gap <= allowed_gap && certificate.objective <= allowed_objective {
                return Ok(self.finish(snapped, certificate, iterations, ending));
            }
        }
        Ok(self.finish(v, repaired, iterations, ending))
    }
}
