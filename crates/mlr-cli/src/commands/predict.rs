use crate::arguments::{ReadFlags, one_of};
use crate::signals::Signals;
use crate::terminal::{self, Bar};
use anyhow::{Result, ensure};
use mlr::stack::Stage;
use mlr_io::{ModelClasses, ModelNeeds, NewInput, OutputFormat, OutputTable, Wants};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Predict {
    /// A model that `fit` wrote
    model: PathBuf,
    /// New predictions. A classifier that the model does not use may be left out
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where to write: CSV, or float64 if the name ends in .npy [default: CSV on standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Add the class that the model decides on, as the column `predicted`
    #[arg(long)]
    with_class: bool,
    /// Correct for a new balance of the classes
    #[arg(long, value_name = "A=0.99,B=0.01", allow_hyphen_values = true)]
    prior: Option<String>,
    /// Write the columns, names and row order of this sample submission
    #[arg(long, value_name = "FILE")]
    like: Option<PathBuf>,
    /// What the sample's one column of predictions holds, if it does not show
    #[arg(long, requires = "like", value_parser = one_of::<Wants>(Wants::NAMES))]
    wants: Option<Wants>,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Predict {
    pub fn run(self) -> Result<ExitCode> {
        let inputs = crate::wildcards::expand(&self.inputs);
        let format = OutputFormat::for_path(self.output.as_deref(), self.with_class)?;
        if let Some(output) = &self.output {
            mlr_io::check_output(
                output,
                inputs.iter().chain([&self.model]).chain(&self.like).map(PathBuf::as_path),
            )?;
        }
        let model = super::load_model(&self.model)?;
        let classes = ModelClasses::new(model.layout(), model.conventions());
        let balance =
            self.prior.as_deref().map(|text| classes.balance(&mlr_io::parse_balance(text)?)).transpose()?;
        let shift = balance.map(|balance| model.shift_to(&balance)).transpose()?;
        let needs =
            ModelNeeds { layout: model.layout(), needed: &model.needed(), conventions: model.conventions() };
        let input = NewInput::read(&inputs, needs, &self.reading.options())?;
        let predictions = input.predictions()?;
        let table = match &self.like {
            Some(sample) => {
                ensure!(format != OutputFormat::Npy, "--like needs CSV output");
                let wants = self.wants.or(self.with_class.then_some(Wants::Class));
                OutputTable::like(sample, &input, wants, model.serves_calls())?
            }
            None => OutputTable::for_input(&input, format),
        };
        terminal::remark(input.account());

        let write = |sink: &mut dyn Write, at_chunk: &dyn Fn(f64) -> std::io::Result<()>| -> Result<()> {
            super::write_table(&table, sink, &mut |rows, probabilities| {
                at_chunk(rows.start as f64 / table.rows() as f64)?;
                model.predict_into(&table.take(&predictions, rows)?, probabilities)?;
                Ok(model.decide(probabilities, shift.as_ref())?)
            })
        };
        let Some(path) = &self.output else {
            write(&mut std::io::stdout().lock(), &|_| Ok(()))?;
            return Ok(ExitCode::SUCCESS);
        };
        let signals = Signals::catch()?;
        let bar = Bar::start();
        let at_chunk = |done| {
            bar.show(Stage { name: "predicting", done });
            signals.check()
        };
        match signals.write_file(path, |file| write(file, &at_chunk)) {
            Err(error) if !signals.is_interrupted() => Err(error),
            _ => Ok(signals.exit_code()),
        }
    }
}
