use crate::signals::Signals;
use crate::{summary, terminal};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

/// About two lines of names.
const MAX_CLASSES_SHOWN: usize = 30;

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
    pub fn run(self) -> Result<ExitCode> {
        let model = super::load_model(&self.model)?;
        if let Some(path) = &self.report {
            mlr_io::check_output(path, [self.model.as_path()])?;
            let page = mlr_report::Report::of_model(&model).to_html()?;
            Signals::catch()?.write_text(path, &page)?;
        }
        let overview = model.overview();
        if self.json {
            terminal::say_json(&overview)?;
            return Ok(ExitCode::SUCCESS);
        }
        terminal::say(format_args!(
            "Method {}, on {}. It needs {} of its {} classifiers.\nClasses: {}\n\n{}",
            overview.method,
            model.conventions().values,
            overview.needed.len(),
            overview.classifiers.len(),
            summary::listed(&overview.labels.values, MAX_CLASSES_SHOWN),
            summary::describe(&overview)
        ))?;
        Ok(ExitCode::SUCCESS)
    }
}
