//! The extension module `mlr_combine._core`. The Python package around it is the public interface.
#![cfg(feature = "python")]

mod codes;
mod failure;
mod input;
mod model;
mod notices;
mod options;
mod partitions;
mod running;

use input::PyRows;
use mlr::stack::workflow::{self, Folds, Trained};
use mlr::stack::{Method, Recipe, Split};
use mlr_io::Training;
use mlr_kernels::parallel;
use mlr_report::Report;
use model::PyModel;
use notices::Notices;
use numpy::PyArray2;
use options::Options;
use pyo3::prelude::*;
use running::{Controls, briefly, interruptibly};
use serde_json::json;

type Fallible<T> = Result<T, failure::Failure>;

/// One solve by `gp` on up to this many values and columns is over before Ctrl-C could matter,
/// and starting a thread to watch for it would show in its time.
const QUICK_VALUES: usize = 20_000_000;
const QUICK_COLUMNS: usize = 2_000;

#[derive(IntoPyObject)]
struct FitResult {
    model: PyModel,
    /// Why the fit ended early, if it did.
    ending: Option<&'static str>,
    notices: Notices,
    /// The notices that say so.
    unconverged: Vec<String>,
    read: String,
    /// Numeric columns that were not blended, although the user had not said so.
    skipped: Vec<String>,
    /// How often every partition was read, if the rows were in partitions.
    rounds: Option<usize>,
}

impl FitResult {
    fn new(trained: Trained, notices: Notices, training: &Training<'_>) -> Self {
        let unconverged = trained.notices.iter().filter(|notice| notice.is_unconverged());
        Self {
            ending: trained.ending.map(mlr::Status::name),
            notices,
            unconverged: unconverged.map(ToString::to_string).collect(),
            read: training.account().to_string(),
            skipped: training.account().inputs.iter().flat_map(|input| input.skipped.clone()).collect(),
            rounds: None,
            model: PyModel(trained.model),
        }
    }
}

#[pyfunction]
fn fit(py: Python<'_>, rows: PyRows<'_>, options: Options) -> Fallible<FitResult> {
    let rows = rows.view()?;
    let solver = options.solver()?;
    let recipe = options.recipe(&*solver, Controls::default())?;
    let (values, columns) = rows.size();
    let is_small = values <= QUICK_VALUES && columns <= QUICK_COLUMNS;
    let is_quick =
        is_small && options.is_aimless() && recipe.is_one_problem() && solver.name() == mlr::DEFAULT_BACKEND;
    let work = |recipe: &Recipe<'_>| {
        rows.with_job(&options, recipe, |recipe, job, training| {
            let trained = workflow::train(recipe, job)?;
            let notices = Notices::of(&trained, job.data)?;
            Ok(FitResult::new(trained, notices, training))
        })
    };
    if is_quick {
        briefly(py, options.n_jobs, || parallel::enter_job(values, || work(&recipe)))
    } else {
        interruptibly(py, &options, work)
    }
}

#[derive(FromPyObject)]
enum FoldChoice {
    Count(usize),
    /// Each split's training rows and test rows.
    Splits(Vec<(Vec<usize>, Vec<usize>)>),
}

/// The comparison as JSON, its report, and the best method's held-out probabilities. Folds among the rows come before `folds`.
#[pyfunction]
fn compare<'py>(
    py: Python<'py>,
    rows: PyRows<'_>,
    options: Options,
    methods: Option<Vec<String>>,
    folds: FoldChoice,
) -> Fallible<(String, String, Bound<'py, PyArray2<f64>>)> {
    let rows = rows.view()?;
    let parse =
        |names: Vec<String>| names.iter().map(|name| name.parse()).collect::<Result<Vec<Method>, _>>();
    let methods = methods.map(parse).transpose()?;
    let splits: Vec<Split>;
    let folds = match folds {
        FoldChoice::Count(count) => Folds::Count(count),
        FoldChoice::Splits(pairs) => {
            splits = pairs.into_iter().map(|(train, test)| Split { train, test }).collect();
            Folds::Splits(&splits)
        }
    };
    let (text, page, held_out, classes) = interruptibly(py, &options, |recipe| {
        rows.with_job(&options, recipe, |recipe, job, training| {
            let folds = training.folds.as_deref().map_or(folds, Folds::Given);
            let comparison = workflow::compare(recipe, job, methods.as_deref(), folds)?;
            let explanation = workflow::explain(recipe, job, &comparison)?;
            let mut fields = json!(comparison);
            for notice in fields["notices"].as_array_mut().into_iter().flatten() {
                notice["message"] =
                    failure::in_python_terms(&notice["message"].as_str().unwrap_or_default()).into();
            }
            fields["read"] = training.account().to_string().into();
            fields["labels"] = json!(explanation.model.overview().labels);
            fields["samples"] = json!(job.data.samples());
            fields["tested"] = json!(comparison.winner.predicted.outputs.rows);
            let page = Report::of_comparison(&comparison, &explanation).to_html()?;
            Ok((
                fields.to_string(),
                page,
                comparison.winner.predicted.outputs.probabilities,
                job.data.shape().classes(),
            ))
        })
    })?;
    Ok((text, page, model::as_matrix(py, held_out, classes)?))
}

/// The cross-check as JSON.
#[pyfunction]
fn crosscheck(py: Python<'_>, rows: PyRows<'_>, options: Options, all_backends: bool) -> Fallible<String> {
    let lineup = if all_backends { workflow::Lineup::All } else { workflow::Lineup::WithoutSlow };
    let rows = rows.view()?;
    interruptibly(py, &options, |recipe| {
        let backends = mlr::backends();
        let solvers: Vec<&dyn mlr::Solver> = backends.iter().map(AsRef::as_ref).collect();
        rows.with_job(&options, recipe, |recipe, job, _| {
            Ok(json!(workflow::crosscheck(recipe, job.data, &solvers, lineup)?).to_string())
        })
    })
}

#[pyfunction]
fn solvers() -> Vec<String> {
    mlr::backends().iter().map(|solver| solver.name().to_owned()).collect()
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::codes::code_integers;
    #[pymodule_export]
    use super::model::{PyModel, load, model_from_json};
    #[pymodule_export]
    use super::partitions::{answer, check_partitioned, fit_partitioned, sample_rows, template};
    #[pymodule_export]
    use super::{compare, crosscheck, fit, solvers};
}
