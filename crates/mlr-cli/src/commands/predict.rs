use crate::arguments::ReadFlags;
use crate::signals::Signals;
use crate::terminal::{self, Bar};
use anyhow::Result;
use mlr::stack::Stage;
use mlr_io::{ModelNeeds, NewInput, OutputFormat, PredictionWriter};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

/// How many probabilities are held in memory at a time.
const CHUNK_VALUES: usize = 1 << 19;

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
    /// Add the likeliest class, as the column `predicted`
    #[arg(long)]
    with_class: bool,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Predict {
    pub fn run(self) -> Result<ExitCode> {
        let format = OutputFormat::for_path(self.output.as_deref(), self.with_class)?;
        if let Some(output) = &self.output {
            mlr_io::check_output(output, self.inputs.iter().chain([&self.model]).map(PathBuf::as_path))?;
        }
        let model = super::load_model(&self.model)?;
        let needs =
            ModelNeeds { layout: model.layout(), needed: &model.needed(), conventions: model.conventions() };
        let input = NewInput::read(&self.inputs, needs, &self.reading.options())?;
        let predictions = input.predictions()?;
        terminal::remark(input.account());

        let write = |sink: &mut dyn Write, at_chunk: &dyn Fn(f64) -> std::io::Result<()>| -> Result<()> {
            let classes = model.layout().shape().classes();
            let height = CHUNK_VALUES.div_ceil(classes);
            let mut writer =
                PredictionWriter::start(sink, &input, model.layout(), model.conventions(), format)?;
            let mut outputs = Vec::new();
            for first in (0..predictions.samples()).step_by(height) {
                at_chunk(first as f64 / predictions.samples() as f64)?;
                let chunk = predictions.slice(first..first + height);
                outputs.resize(chunk.samples() * classes, 0.0);
                model.predict_into(&chunk, &mut outputs)?;
                writer.write(&outputs)?;
            }
            if let Some(warning) = writer.finish()? {
                terminal::complain("warning", warning);
            }
            Ok(())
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
