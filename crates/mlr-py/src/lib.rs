//! The extension module `mlr_combine._core`. The Python package around it is the public interface.
#![cfg(feature = "python")]

mod arrays;
mod model;
mod options;
mod running;

use arrays::{Inputs, Targets};
use mlr::stack::{Candidate, Fitted, Method, classifier_scores, diagnose};
use mlr::{Axis, Names, Statistics};
use model::Model;
use options::Options;
use pyo3::prelude::*;
use running::{Failure, interruptibly};
use serde_json::json;

type Outcome<T> = Result<T, Failure>;

fn unpack(fitted: Fitted) -> (Model, Vec<String>) {
    (Model(fitted.model), fitted.notices.iter().map(ToString::to_string).collect())
}

#[pyfunction]
fn fit(
    py: Python<'_>,
    inputs: Inputs<'_>,
    targets: Targets<'_>,
    options: Options,
) -> Outcome<(Model, Vec<String>)> {
    let (inputs, targets) = (inputs.borrow()?, targets.borrow()?);
    interruptibly(py, options.is_quick() && inputs.is_small(), |interrupt| {
        let (solver, data) = (options.solver()?, targets.dataset(&inputs)?);
        Ok(unpack(options.recipe(&*solver, interrupt)?.fit(&data, &targets.structure(options.time_order))?))
    })
}

/// The comparison as JSON, and its report.
#[pyfunction]
fn compare(
    py: Python<'_>,
    inputs: Inputs<'_>,
    targets: Targets<'_>,
    options: Options,
    methods: Option<Vec<String>>,
    folds: options::Folds,
) -> Outcome<(String, String)> {
    let (inputs, targets) = (inputs.borrow()?, targets.borrow()?);
    let methods =
        methods.map_or(Ok(Method::ALL.to_vec()), |names| names.iter().map(|name| name.parse()).collect())?;
    interruptibly(py, false, |interrupt| {
        let (solver, data, structure) =
            (options.solver()?, targets.dataset(&inputs)?, targets.structure(options.time_order));
        let recipe = options.recipe(&*solver, interrupt)?;
        let splits = match &folds {
            options::Folds::Count(count) => structure.splits(&data, *count, recipe.seed)?,
            options::Folds::Given(folds) => {
                mlr::Error::check_length("folds", data.samples(), folds.len())?;
                structure.splits_from(folds)?
            }
        };
        let mut comparison =
            mlr::stack::compare(&data, &structure, &splits, &Candidate::each(&methods, recipe), &|_| ())?;
        comparison.notices.extend(diagnose(&data, &classifier_scores(&data)?)?);
        let explanation = mlr_report::Explanation::new(recipe, &data, &structure)?;
        let mut fields = json!(comparison);
        fields["notices"] = comparison.notices.iter().map(ToString::to_string).collect();
        Ok((fields.to_string(), mlr_report::Report::of_comparison(&comparison, &explanation).to_html()?))
    })
}

/// The cross-check as JSON.
#[pyfunction]
fn crosscheck(py: Python<'_>, inputs: Inputs<'_>, targets: Targets<'_>, options: Options) -> Outcome<String> {
    let (inputs, targets) = (inputs.borrow()?, targets.borrow()?);
    interruptibly(py, false, |interrupt| {
        let (backends, data) = (mlr::backends(), targets.dataset(&inputs)?);
        let solvers: Vec<&dyn mlr::Solver> = backends.iter().map(AsRef::as_ref).collect();
        let recipe = options.recipe(solvers[0], interrupt)?;
        Ok(json!(mlr::crosscheck::crosscheck(&recipe.problem(&data)?, &solvers, &recipe.settings)?)
            .to_string())
    })
}

#[pyfunction]
fn statistics(py: Python<'_>, inputs: Inputs<'_>, targets: Targets<'_>) -> Outcome<Vec<u8>> {
    let (inputs, targets) = (inputs.borrow()?, targets.borrow()?);
    py.detach(|| Ok(Statistics::of(&targets.dataset(&inputs)?)?.to_bytes()?))
}

#[pyfunction]
fn merge_statistics(py: Python<'_>, first: &[u8], second: &[u8]) -> Outcome<Vec<u8>> {
    py.detach(|| {
        let mut total = Statistics::from_bytes(first)?;
        total.merge(&Statistics::from_bytes(second)?)?;
        Ok(total.to_bytes()?)
    })
}

#[pyfunction]
fn fits_from_statistics(options: Options) -> Outcome<bool> {
    Ok(options.recipe(&*options.solver()?, &Default::default())?.fits_from_statistics())
}

#[pyfunction]
fn fit_statistics(py: Python<'_>, statistics: &[u8], options: Options) -> Outcome<(Model, Vec<String>)> {
    interruptibly(py, false, |interrupt| {
        Ok(unpack(
            options
                .recipe(&*options.solver()?, interrupt)?
                .fit_statistics(Statistics::from_bytes(statistics)?)?,
        ))
    })
}

/// Where each wanted class stands among those offered.
#[pyfunction]
fn locate_classes(wanted: Vec<String>, offered: Vec<String>) -> Outcome<Vec<usize>> {
    let layout = mlr::Layout::from_names(Names::Positions(1), Names::given(offered))?;
    let every: Vec<usize> = (0..wanted.len()).collect();
    Ok(Names::given(wanted).locate(Axis::Class, &every, layout.classes())?)
}

#[pyfunction]
fn solvers() -> Vec<String> {
    mlr::backends().iter().map(|solver| solver.name().to_owned()).collect()
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::arrays::holds_pairs;
    #[pymodule_export]
    use super::model::{Model, load, model_from_json};
    #[pymodule_export]
    use super::{
        compare, crosscheck, fit, fit_statistics, fits_from_statistics, locate_classes, merge_statistics,
        solvers, statistics,
    };
}
