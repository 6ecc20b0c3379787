use crate::arguments::{Aiming, Data, ReadFlags, Solving, Tuning, one_of};
use crate::signals::Signals;
use crate::summary;
use crate::terminal::{self, Bar};
use anyhow::Result;
use mlr::solver::Progress;
use mlr::stack::workflow::{self, Job, Losses, Trained, UniquenessReport};
use mlr::stack::{Method, Notice, Recipe, Scores, Stage};
use mlr::{Dataset, Loss};
use mlr_io::Account;
use serde_json::{Value, json};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Fit {
    #[command(flatten)]
    data: Data,
    /// How to combine. `auto` gives the best held-out log-loss
    #[arg(long, default_value_t, value_parser = one_of::<Method>(Method::NAMES))]
    method: Method,
    /// Where to write the model
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    /// Test whether the optimum is unique (quadratic loss only)
    #[arg(long)]
    uniqueness: bool,
    #[command(flatten)]
    aiming: Aiming,
    #[command(flatten)]
    solving: Solving,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    reading: ReadFlags,
}

/// Everything that is shown of a fit.
struct Findings<'a> {
    trained: Trained,
    account: &'a Account,
    destination: Option<PathBuf>,
    losses: Option<Losses>,
    uniqueness: Option<UniquenessReport>,
}

impl Fit {
    pub fn run(self) -> Result<ExitCode> {
        let solver = mlr::backend(&self.tuning.solver)?;
        let mut recipe = self.tuning.recipe(self.method, &*solver, &self.solving);
        workflow::check_settings(&recipe, &[self.method])?;
        if self.uniqueness {
            workflow::check_uniqueness_applies(&recipe)?;
        }
        let files = self.data.files();
        if let Some(output) = &self.output {
            mlr_io::check_output(output, files.paths().chain(self.aiming.costs.as_deref()))?;
        }
        let (training, structure) = self.data.read(&files, &self.reading)?;
        let data = training.dataset()?;
        let aim = self.aiming.aim(&training, &data)?;
        recipe.aim = &aim;

        let signals = Signals::catch()?;
        let bar = Bar::start();
        let show_stage = |stage: Stage<'_>| bar.show(stage);
        let show_gap = |progress: &Progress<'_>| {
            if let Some(gap) = progress.gap {
                let name = format!("iteration {}, gap {gap:.1e}", progress.iteration);
                bar.show(Stage { name: &name, done: gap.ln() / self.solving.settings().tolerance.ln() });
            }
            ControlFlow::Continue(())
        };
        recipe.settings.interrupt = Some(&signals.interrupt);
        if bar.is_shown() {
            recipe.settings.observer = Some(&show_gap);
            recipe.progress = Some(&show_stage);
        }
        let job = Job { data: &data, structure: &structure, conventions: training.conventions() };
        let trained = workflow::fit(&recipe, job)?;

        let destination = self.destination(&signals);
        if let Some(path) = &destination {
            signals.write_text(path, &trained.model.to_json()?)?;
        }
        let account = training.account();
        let mut findings = Findings { trained, account, destination, losses: None, uniqueness: None };
        if !findings.trained.was_cut_short() {
            let model = &findings.trained.model;
            findings.losses = Some(workflow::training_losses(model, &data, recipe.loss)?);
            findings.uniqueness =
                self.uniqueness.then(|| workflow::test_uniqueness(&recipe, model, &data)).transpose()?;
        }
        bar.clear();

        for notice in findings.trained.notices.iter().filter(|notice| notice.is_unconverged()) {
            terminal::complain("warning", notice);
        }
        match self.json {
            true => terminal::say_json(&findings.to_json(&recipe, &data)?)?,
            false => terminal::say(findings.describe(recipe.loss))?,
        }
        Ok(signals.exit_code())
    }

    /// Where the model goes. An interrupted fit never replaces a file, so it takes a free name beside it.
    fn destination(&self, signals: &Signals) -> Option<PathBuf> {
        let path = self.output.clone()?;
        let others = (1..).map(|count| path.with_extension(format!("interrupted-{count}.json")));
        [path.clone()].into_iter().chain(others).find(|path| !(signals.is_interrupted() && path.is_file()))
    }
}

impl Findings<'_> {
    fn describe(&self, loss: Loss) -> String {
        let Trained { model, notices, elapsed, .. } = &self.trained;
        let mut lines = vec![
            self.account.to_string(),
            format!("Fitted {} in {elapsed:.1?}.\n", model.method()),
            summary::describe(&model.overview()),
        ];
        if let Some(Losses { model, best_name, best }) = &self.losses {
            let name = if loss == Loss::Quadratic { "quadratic loss" } else { "log-loss" };
            lines.push(format!(
                "Training {name}: {model:.6}, against {best:.6} for the best classifier, {best_name:?}."
            ));
        }
        if let Some(UniquenessReport { verdict, detail, paper_test, .. }) = &self.uniqueness {
            let outcome = if *paper_test { "holds" } else { "fails" };
            lines.push(format!(
                "Uniqueness: {}. {detail} The paper's test {outcome}.",
                verdict.replace('-', " ")
            ));
        }
        lines.push(match &self.destination {
            Some(path) => format!("Wrote {path:?}."),
            None => "Add -o MODEL to save it.".into(),
        });
        let notes: Vec<Notice> = notices.iter().filter(|notice| !notice.is_unconverged()).cloned().collect();
        lines.join("\n") + &summary::notices(&notes)
    }

    fn to_json(&self, recipe: &Recipe<'_>, data: &Dataset<'_>) -> Result<Value> {
        let Trained { model, notices, elapsed, ending, .. } = &self.trained;
        let mut fields = json!(model.overview());
        if let Some(status) = ending {
            fields["status"] = json!(status);
        }
        if model.record().is_none() && self.losses.is_some() {
            let bare = model.clone().without_smoothing()?;
            let scores = Scores::streamed(data, |chunk, outputs| bare.predict_into(chunk, outputs))?;
            fields["loss"] = json!(recipe.loss);
            fields["objective"] = json!(scores.loss(recipe.loss));
        }
        let best_single = |losses: &Losses| json!({"name": losses.best_name, "loss": losses.best});
        fields["solver"] = json!(model.record().map(|_| recipe.solver.name()));
        fields["seconds"] = json!(elapsed.as_secs_f64());
        fields["model"] = json!(self.destination.as_ref().map(|path| path.to_string_lossy()));
        fields["samples"] = json!(data.samples());
        fields["read"] = json!(self.account.summary);
        fields["input"] = json!(self.account);
        fields["training_loss"] = json!(self.losses.as_ref().map(|losses| losses.model));
        fields["best_single"] = json!(self.losses.as_ref().map(best_single));
        fields["uniqueness"] = json!(self.uniqueness);
        fields["notices"] = notices.iter().map(Notice::to_json).collect();
        Ok(fields)
    }
}
