//! One way to time things, for every table.

use crate::digits;
use anyhow::Result;
use mlr_bench::Generated;
use mlr_core::{Combiner, Loss, Problem, Settings, Solver, Status};
use std::time::{Duration, Instant};

/// A backend is not tried if it should take this many times its limit.
const HOPELESS: u32 = 4;
/// The most runs of which the best is taken.
const MAX_RUNS: usize = 7;

/// The last result and the best time in seconds, of up to [`MAX_RUNS`] runs within about a second.
pub fn fastest<T>(mut work: impl FnMut() -> Result<T>) -> Result<(T, f64)> {
    let mut best = f64::INFINITY;
    let first = Instant::now();
    for run in 1.. {
        let started = Instant::now();
        let result = work()?;
        best = best.min(started.elapsed().as_secs_f64());
        if run == MAX_RUNS || first.elapsed() > Duration::from_secs(1) {
            return Ok((result, best));
        }
    }
    unreachable!("the last run returns")
}

/// A whole fit from raw arrays, validation included.
pub fn fit(arrays: &Generated, loss: Loss, solver: &dyn Solver, settings: &Settings<'_>) -> Result<Combiner> {
    Ok(Combiner::fit(&Problem::new(&arrays.dataset()?, loss)?, solver, settings)?)
}

/// The backends that are compiled in. The first is gp.
pub fn backends() -> Vec<Box<dyn Solver>> {
    vec![
        Box::new(mlr_gp::GradientProjection::default()),
        Box::new(mlr_qp::Clarabel),
        #[cfg(feature = "osqp")]
        Box::new(mlr_qp::Osqp),
        Box::new(mlr_qp::ClarabelDirect::default()),
    ]
}

/// The optimum of one problem, and how long each of the [`backends`] takes to certify it.
pub struct Race {
    pub optimum: f64,
    /// There is no time for a backend that does not get there within the limit. gp has no limit.
    pub seconds: Vec<Option<f64>>,
}

impl Race {
    pub fn run(arrays: &Generated, loss: Loss, limit: Duration) -> Result<Self> {
        let backends = backends();
        let (optimum, gp_seconds) = time_to_optimum(arrays, loss, &*backends[0], &Settings::default())?;
        let data = arrays.dataset()?;
        let problem = Problem::new(&data, loss)?;
        let settings = Settings { time_limit: Some(limit), ..Settings::default() };
        let mut seconds = vec![Some(gp_seconds)];
        for solver in &backends[1..] {
            // One factorisation cannot be interrupted, and could take far longer than the limit.
            let has_a_chance = solver.rough_time(&problem) < HOPELESS * limit;
            let outcome = has_a_chance.then(|| time_to_optimum(arrays, loss, &**solver, &settings));
            seconds.push(outcome.and_then(Result::ok).map(|(_, seconds)| seconds));
        }
        Ok(Self { optimum, seconds })
    }

    /// Each time in milliseconds, or a dash.
    pub fn cells(&self) -> Vec<String> {
        self.seconds.iter().map(|time| time.map_or("–".into(), |time| digits(1e3 * time))).collect()
    }
}

/// The optimum, and the seconds that it takes to certify it.
fn time_to_optimum(
    arrays: &Generated,
    loss: Loss,
    solver: &dyn Solver,
    settings: &Settings<'_>,
) -> Result<(f64, f64)> {
    fastest(|| match fit(arrays, loss, solver, settings)?.record() {
        Some(record) if record.status == Status::Optimal => Ok(record.objective),
        record => anyhow::bail!("{} ended as {record:?}", solver.name()),
    })
}
