//! The main loop.

use crate::descent::Descent;
use crate::start::start;
use crate::{Metric, pricing};
use mlr_core::{
    Certificate, Coefficients, Entry, Error, Monitor, Problem, Result, Settings, Solution, Status,
};

/// Rounds without progress after which rounding is taken to have won.
const IDLE_ROUNDS: usize = 5;

pub fn solve(problem: &Problem<'_>, settings: &Settings<'_>, metric: Metric) -> Result<Solution> {
    let limit =
        settings.max_iterations.or(Some(if metric == Metric::Euclidean { 1_000_000 } else { 20_000 }));
    let mut monitor = Monitor::start(problem, &Settings { max_iterations: limit, ..*settings })?;
    let rough = settings.warm_start.is_none().then(|| solve_coarsely(problem, settings, metric)).flatten();
    let mut v = start(problem, settings.warm_start.or(rough.as_ref()))?;
    let mut gradient = Coefficients::zeros(problem.shape());
    let mut descent = Descent::new(problem, metric);
    let everything = pricing::everything(problem);
    let (mut iterations, mut progress) = (0, Progress::default());

    let (certificate, ending) = loop {
        let certificate = problem.evaluate(&v, &mut gradient)?;
        if let Some(ending) =
            monitor.report(iterations, certificate.objective, Some(certificate.gap), Some(&v))
        {
            break (certificate, ending);
        }
        if progress.has_stalled(certificate) {
            break (certificate, Status::Inexact);
        }

        // There is no use in solving a working set much better than it stands for the whole.
        let least = 0.3 * settings.tolerance;
        let (entries, goal) = match &everything {
            Some(entries) => (entries.clone(), least),
            None => {
                let goal = certificate.gap * certificate.gap.min(0.3) * 0.1;
                (pricing::working_set(problem.feasible(), &v, &gradient), goal.max(least))
            }
        };
        if let Err(error) = check_memory(&entries) {
            let solution = monitor.finish(v, certificate, iterations, Status::Inexact);
            return Ok(Solution { detail: Some(error.to_string()), ..solution });
        }
        descent.focus(entries, &v);
        for _ in 0..descent.patience() {
            if !descent.step(goal, &monitor) {
                break;
            }
            iterations += 1;
            descent.store(&mut v);
            if let Some(ending) = monitor.report(iterations, descent.value(), None, Some(&v)) {
                let certificate = problem.evaluate(&v, &mut gradient)?;
                return Ok(monitor.finish(v, certificate, iterations, ending));
            }
        }
    };
    Ok(monitor.finish(v, certificate, iterations, ending))
}

/// Fails unless there is room for the few copies of the Hessian that a working set needs.
fn check_memory(entries: &[Entry]) -> Result<()> {
    match entries.chunk_by(|a, b| a.class == b.class).map(|own| own.len().pow(2)).sum::<usize>() {
        ..=0xF_FFFF => Ok(()),
        values => Error::check_memory("the working set's Hessian", 4 * values),
    }
}

/// The optimum of a much cheaper version of the problem, if there is one.
fn solve_coarsely(problem: &Problem<'_>, settings: &Settings<'_>, metric: Metric) -> Option<Coefficients> {
    let coarse = problem.coarse().filter(|_| metric == Metric::Hessian)?;
    let settings = Settings { tolerance: 1e-3, max_iterations: Some(30), observer: None, ..*settings };
    Some(solve(&coarse, &settings, metric).ok()?.coefficients)
}

/// The best objective and gap so far, and the rounds since either improved.
#[derive(Default)]
struct Progress {
    best: Option<Certificate>,
    idle: usize,
}

impl Progress {
    fn has_stalled(&mut self, now: Certificate) -> bool {
        let best = self.best.get_or_insert(now);
        let improved =
            now.gap < 0.99 * best.gap || now.objective < best.objective - 1e-14 * best.objective.abs();
        *best = Certificate { objective: best.objective.min(now.objective), gap: best.gap.min(now.gap) };
        self.idle = if improved { 0 } else { self.idle + 1 };
        self.idle > IDLE_ROUNDS || !now.gap.is_finite()
    }
}
