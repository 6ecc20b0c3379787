//! The backends on generated problems: time against N, P and Q, and gap against time.

use crate::folder::Size;
use crate::plot::{self, Panel};
use crate::timing::{Race, backends, fastest, fit};
use crate::{head, row};
use anyhow::Result;
use mlr_bench::Family;
use mlr_core::{Loss, Settings, Solver};
use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;
use std::time::Duration;

const BASE: Size = Size(2_000, 5, 5);

/// A name, the values to try, and the size at each.
type SweepAxis = (&'static str, &'static [usize], fn(usize) -> Size);

pub fn run(limit: Duration, plots: Option<&Path>) -> Result<()> {
    let axes: [SweepAxis; 3] = [
        ("samples N", &[200, 2_000, 20_000, 200_000], |samples| Size(samples, BASE.1, BASE.2)),
        ("classifiers P", &[2, 5, 20, 50], |classifiers| Size(BASE.0, classifiers, BASE.2)),
        ("classes Q", &[2, 5, 10, 20], |classes| Size(BASE.0, BASE.1, classes)),
    ];
    let solvers = backends();
    let names: Vec<&str> = solvers.iter().map(|solver| solver.name()).collect();
    println!("Times are in milliseconds.");
    head(&[&["cost", "N × P × Q"], &names[..]].concat());
    let mut panels = Vec::new();
    for &loss in Loss::ALL {
        let mut known = HashMap::new();
        for (axis, values, size_at) in axes {
            let mut panel = Panel::new(loss.name(), axis, "seconds", &names);
            for &value in values {
                let size = size_at(value);
                // Every axis passes through the base size, which is timed once.
                let times = match known.entry((size.0, size.1, size.2)) {
                    Entry::Occupied(times) => times.into_mut(),
                    Entry::Vacant(slot) => slot.insert(time_all(size, loss, limit)?),
                };
                panel
                    .series
                    .iter_mut()
                    .zip(times)
                    .for_each(|((_, points), time)| points.extend(time.map(|time| (value as f64, time))));
            }
            panels.push(panel);
        }
    }
    let Some(folder) = plots else { return Ok(()) };
    std::fs::create_dir_all(folder)?;
    plot::logarithmic(&folder.join("time.svg"), &panels, 3)?;
    let panels = Loss::ALL
        .iter()
        .map(|&loss| convergence(loss, &solvers, &names, limit))
        .collect::<Result<Vec<_>>>()?;
    plot::logarithmic(&folder.join("gap.svg"), &panels, 2)
}

/// Prints a row of the table, and returns its times.
fn time_all(size: Size, loss: Loss, limit: Duration) -> Result<Vec<Option<f64>>> {
    let race = Race::run(&Family::Confused.generate(size.0, size.1, size.2, 0)?, loss, limit)?;
    row(&[&loss, &size, &race.cells().join(" | ")]);
    Ok(race.seconds)
}

/// clarabel-direct shows no iterates, so every solver is rerun with a growing limit on its iterations.
fn convergence(loss: Loss, solvers: &[Box<dyn Solver>], names: &[&str], limit: Duration) -> Result<Panel> {
    let arrays = Family::Confused.generate(BASE.0, BASE.1, 2 * BASE.2, 0)?;
    let mut panel = Panel::new(loss.name(), "seconds", "gap", names);
    for (solver, (_, points)) in solvers.iter().zip(&mut panel.series) {
        for iterations in (0..24).map(|step| 1.5f64.powi(step).round() as usize) {
            let settings =
                Settings { max_iterations: Some(iterations), time_limit: Some(limit), ..Settings::default() };
            let Ok((model, seconds)) = fastest(|| fit(&arrays, loss, &**solver, &settings)) else { break };
            let Some(record) = model.record() else { break };
            points.push((seconds, record.gap.max(1e-16)));
            if record.status != mlr_core::Status::IterationLimit {
                break;
            }
        }
    }
    Ok(panel)
}
