use crate::{summary, terminal};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Inspect {
    /// A model that `fit` wrote
    model: PathBuf,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    /// Also write a page with the weights, the mixing matrices and the solver's convergence
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let model = super::load_model(&self.model)?;
        if let Some(path) = &self.report {
            mlr_io::check_not_an_input(path, [self.model.as_path()])?;
            super::write_report(path, &mlr_report::Report::of_model(&model))?;
        }
        if self.json {
            return terminal::say_json(&summary::as_json(&model));
        }
        let (layout, needed) = (model.layout(), model.needed().len());
        let (classifiers, classes) = (layout.shape().classifiers(), layout.shape().classes());
        let names: Vec<String> =
            layout.classes().iter().take(30).map(|name| mlr_io::printable(&name).into()).collect();
        let (method, values, more) =
            (model.method(), model.conventions().values, if classes > names.len() { ", …" } else { "" });
        terminal::say(format_args!(
            "Method {method}, on {values}. It needs {needed} of its {classifiers} classifiers."
        ))?;
        Ok(terminal::say(format_args!(
            "Classes: {}{more}\n\n{}",
            names.join(", "),
            summary::describe(&model)
        ))?)
    }
}
