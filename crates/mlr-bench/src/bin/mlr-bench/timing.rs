//! One way to time things, for every table.

use anyhow::Result;
use mlr_bench::Generated;
use mlr_core::{Combiner, Loss, Problem, Settings, Solver};
use mlr_qp::{Clarabel, Factorisation};
use std::time::{Duration, Instant};

/// How close to the optimum a run must end to count.
pub const ACCURACY: f64 = 1e-6;

/// The last result and the best time in seconds, of up to seven runs within about a second.
pub fn fastest<T>(mut work: impl FnMut() -> Result<T>) -> Result<(T, f64)> {
    let (mut best, first) = (f64::INFINITY, Instant::now());
    for run in 1.. {
        let started = Instant::now();
        let result = work()?;
        best = best.min(started.elapsed().as_secs_f64());
        if run == 7 || first.elapsed() > Duration::from_secs(1) {
            return Ok((result, best));
        }
    }
    unreachable!("the seventh run returns")
}

/// A whole fit from raw arrays, validation included.
pub fn fit(arrays: &Generated, loss: Loss, solver: &dyn Solver, settings: &Settings<'_>) -> Result<Combiner> {
    Ok(Combiner::fit(&Problem::new(&arrays.dataset()?, loss)?, solver, settings)?)
}

/// Each rival backend with the settings among which it may choose its best.
pub fn rivals() -> Vec<(&'static str, Vec<Box<dyn Solver>>)> {
    let clarabel = |factorisation| Box::new(Clarabel { factorisation }) as Box<dyn Solver>;
    vec![
        ("clarabel", vec![clarabel(Factorisation::Faer), clarabel(Factorisation::Qdldl)]),
        #[cfg(feature = "osqp")]
        ("osqp", vec![Box::new(mlr_qp::Osqp)]),
    ]
}

/// The time of gp to a gap of 1e-9, and the optimum.
pub fn time_gp(arrays: &Generated, loss: Loss) -> Result<(f64, f64)> {
    let (model, seconds) =
        fastest(|| fit(arrays, loss, &mlr_gp::GradientProjection::default(), &Settings::default()))?;
    match model.record() {
        Some(record) if record.status == mlr_core::Status::Optimal => Ok((seconds, record.objective)),
        record => anyhow::bail!("gp ended as {record:?}"),
    }
}

/// A rival's best time among its runs that count. It need only aim at [`ACCURACY`].
pub fn time_rival(
    arrays: &Generated,
    loss: Loss,
    variants: &[Box<dyn Solver>],
    optimum: f64,
    limit: f64,
) -> Option<f64> {
    variants.iter().fold(None, |best: Option<f64>, solver| {
        let limit = best.unwrap_or(limit);
        let settings = Settings {
            tolerance: ACCURACY,
            time_limit: Some(Duration::from_secs_f64(limit)),
            ..Settings::default()
        };
        let Ok((model, seconds)) = fastest(|| fit(arrays, loss, &**solver, &settings)) else { return best };
        let counts =
            seconds < limit && model.record().is_some_and(|record| record.objective <= optimum + ACCURACY);
        if counts { Some(seconds) } else { best }
    })
}
