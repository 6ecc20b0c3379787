//! How the time of every operation grows with the rows, the classifiers and the classes.

use crate::folder::{Size, write_folder};
use crate::timing::{backends, fastest};
use crate::{digits, head, row};
use anyhow::Result;
use mlr_bench::{Family, Generated};
use mlr_core::{Conventions, Loss, Solver};
use mlr_gp::{GradientProjection, Metric};
use mlr_io::{OutputFormat, OutputTable, ReadOptions, Training, TrainingFiles};
use mlr_report::Report;
use mlr_stack::workflow::{self, Folds, Job, Lineup};
use mlr_stack::{Aim, Measure, Method, Model, Recipe, Shrinkage, Structure};
use std::io::{BufWriter, Write};
use std::path::Path;

/// The factor by which each size grows in turn.
const FACTOR: usize = 10;
/// The methods whose predictions differ in kind.
const PREDICTORS: [Method; 6] =
    [Method::Mlr, Method::Auto, Method::LogPool, Method::TwoStep, Method::Logistic, Method::Mlp];

static SOLVER: GradientProjection = GradientProjection { metric: Metric::Hessian };
static F1: Aim = Aim::Metric(Measure::F1);
static AUC: Aim = Aim::Metric(Measure::Auc);

#[derive(clap::Args)]
pub struct Growth {
    /// The usual size
    #[arg(value_name = "NxPxQ", default_value = "20000x8x6")]
    size: Size,
    /// The generator
    #[arg(long, default_value = "confused")]
    family: Family,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Only the operations whose names contain one of these
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
}

/// Prepares what an operation needs, and returns the seconds that the operation itself takes.
type Timer = Box<dyn Fn(&Generated) -> Result<f64>>;

impl Growth {
    pub fn run(self) -> Result<()> {
        let Size(samples, classifiers, classes) = self.size;
        let sizes = [
            self.size,
            Size(FACTOR * samples, classifiers, classes),
            Size(samples, FACTOR * classifiers, classes),
            Size(samples, classifiers, FACTOR * classes),
        ];
        let generate = |Size(n, p, q)| self.family.generate(n, p, q, self.seed);
        let problems = sizes.into_iter().map(generate).collect::<Result<Vec<_>, _>>()?;
        let usual = format!("{} (ms)", self.size);
        head(&["operation", &usual, "10 × the rows", "10 × the classifiers", "10 × the classes"]);
        let is_wanted = |name: &str| self.only.is_empty() || self.only.iter().any(|part| name.contains(part));
        for (name, timer) in operations().into_iter().filter(|(name, _)| is_wanted(name)) {
            let seconds = problems.iter().map(&timer).collect::<Result<Vec<_>>>()?;
            let growth: Vec<String> = seconds[1..].iter().map(|time| digits(time / seconds[0])).collect();
            row(&[&name, &digits(1e3 * seconds[0]), &growth.join(" | ")]);
        }
        Ok(())
    }
}

fn recipe(method: Method) -> Recipe<'static> {
    Recipe::new(method, &SOLVER)
}

fn operations() -> Vec<(String, Timer)> {
    let plain = recipe(Method::Mlr);
    let auto = recipe(Method::Auto);
    let options = [
        ("--loss quadratic", Recipe { loss: Loss::Quadratic, ..plain }),
        ("--shrinkage cv", Recipe { shrinkage: Shrinkage::Validated, ..plain }),
        ("--early-stopping", Recipe { early_stopping: true, ..plain }),
        ("--max-classifiers 2", Recipe { max_classifiers: Some(2), ..plain }),
        ("--calibrate", Recipe { calibrate: true, ..plain }),
        ("--metric f1", Recipe { aim: &F1, ..plain }),
        ("--solver clarabel", Recipe { solver: &mlr_qp::Clarabel, ..plain }),
        ("--method auto --max-classifiers 2", Recipe { max_classifiers: Some(2), ..auto }),
        ("--method auto --metric f1", Recipe { aim: &F1, ..auto }),
    ];
    let methods = Method::ALL.iter().map(|&method| (format!("--method {method}"), recipe(method)));
    let fits = methods.chain(options.map(|(flags, recipe)| (flags.into(), recipe)));

    let mut all: Vec<(String, Timer)> = Vec::new();
    let mut add = |name: &str, timer: Timer| all.push((name.into(), timer));
    for (flags, recipe) in fits {
        let fit = move |job: Job<'_>| Ok(workflow::fit(&recipe, job)?);
        add(&format!("fit {flags}"), Box::new(move |arrays| time_job(arrays, fit)));
    }
    for (name, aim) in [("compare", plain.aim), ("compare --metric f1", &F1), ("compare --metric auc", &AUC)]
    {
        let compare =
            move |job: Job<'_>| Ok(workflow::compare(&Recipe { aim, ..plain }, job, None, Folds::Count(5))?);
        add(name, Box::new(move |arrays| time_job(arrays, compare)));
    }
    add("crosscheck", Box::new(|arrays| time_job(arrays, crosscheck)));
    for method in PREDICTORS {
        add(&format!("predict, {method}"), Box::new(move |arrays| time_prediction(arrays, method)));
    }
    add("save and load, auto", time_use(|model| Ok(Model::from_json(model.to_json()?)?)));
    add("export, auto", time_use(|model| Ok(model.to_onnx()?)));
    add("report, auto", time_use(|model| Ok(Report::of_model(model).to_html()?)));
    add("read .npy", Box::new(time_arrays));
    add("read CSV", Box::new(time_text));
    add("write CSV", Box::new(time_writing));
    all
}

/// From raw arrays, with their validation.
fn time_job<T>(arrays: &Generated, work: impl Fn(Job<'_>) -> Result<T>) -> Result<f64> {
    let structure = &Structure::default();
    let conventions = &Conventions::default();
    Ok(fastest(|| work(Job { data: &arrays.dataset()?, structure, conventions }))?.1)
}

fn crosscheck(job: Job<'_>) -> Result<impl Sized + use<>> {
    let backends = backends();
    let solvers: Vec<&dyn Solver> = backends.iter().map(AsRef::as_ref).collect();
    Ok(workflow::crosscheck(&recipe(Method::Mlr), job.data, &solvers, Lineup::WithoutSlow)?)
}

fn model(arrays: &Generated, method: Method) -> Result<Model> {
    let mut recipe = recipe(method);
    // The time of a dense rule does not depend on how well it was fitted.
    recipe.settings.max_iterations = matches!(method, Method::Logistic | Method::Mlp).then_some(1);
    Ok(recipe.fit(&arrays.dataset()?, &Structure::default())?.model)
}

fn time_prediction(arrays: &Generated, method: Method) -> Result<f64> {
    let model = model(arrays, method)?;
    Ok(fastest(|| Ok(model.predict(arrays.dataset()?.predictions())?))?.1)
}

/// Times something that is done with a model of `auto`.
fn time_use<T: 'static>(work: fn(&Model) -> Result<T>) -> Timer {
    Box::new(move |arrays| {
        let model = model(arrays, Method::Auto)?;
        Ok(fastest(|| work(&model))?.1)
    })
}

/// Writes the arrays as a data folder, and names its files.
fn files_in(folder: &Path, arrays: &Generated) -> Result<TrainingFiles> {
    write_folder(folder, arrays)?;
    let labels = folder.join("labels.npy").to_string_lossy().into();
    Ok(TrainingFiles { inputs: vec![folder.join("probs.npy")], labels, ..TrainingFiles::default() })
}

fn time_reading(files: &TrainingFiles) -> Result<f64> {
    Ok(fastest(|| Ok(Training::read(files, &ReadOptions::default())?.dataset()?.samples()))?.1)
}

fn time_arrays(arrays: &Generated) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    time_reading(&files_in(folder.path(), arrays)?)
}

/// A file for each classifier.
fn time_text(arrays: &Generated) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let classes = arrays.layout.shape().classes();
    let mut inputs = Vec::new();
    for (classifier, block) in arrays.probabilities.chunks(arrays.labels.len() * classes).enumerate() {
        let path = folder.path().join(format!("{classifier}.csv"));
        let mut file = BufWriter::new(std::fs::File::create(&path)?);
        for row in block.chunks(classes) {
            writeln!(file, "{}", row.iter().map(|p| format!("{p:.6}")).collect::<Vec<_>>().join(","))?;
        }
        file.flush()?;
        inputs.push(path);
    }
    time_reading(&TrainingFiles { inputs, ..files_in(folder.path(), arrays)? })
}

fn time_writing(arrays: &Generated) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let files = files_in(folder.path(), arrays)?;
    let training = Training::read(&files, &ReadOptions::default())?;
    let outputs = model(arrays, Method::Mean)?.predict(arrays.dataset()?.predictions())?;
    let classes = arrays.layout.shape().classes();
    let rows: Vec<usize> = (0..arrays.labels.len()).collect();
    let table = OutputTable::for_training(&training, &rows, OutputFormat::Csv);
    let write = || {
        table.write(&mut std::io::sink(), &mut |rows, probabilities| {
            probabilities.copy_from_slice(&outputs[rows.start * classes..rows.end * classes]);
            Ok(vec![0; rows.len()])
        })
    };
    Ok(fastest(write)?.1)
}
