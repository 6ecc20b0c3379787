use crate::arguments::Reading;
use crate::terminal;
use anyhow::{Context, Result, ensure};
use mlr_io::{Input, ModelNeeds, OutputFormat, PredictionWriter};
use std::io::Write;
use std::path::PathBuf;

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
    reading: Reading,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let extension = self
            .output
            .as_ref()
            .and_then(|path| path.extension())
            .map(|extension| extension.to_ascii_lowercase());
        let is = |name: &str| extension.as_ref().is_some_and(|extension| extension == name);
        ensure!(
            !["npz", "parquet", "xlsx", "tsv"].into_iter().any(is),
            "predictions are written as .csv or .npy"
        );
        ensure!(!(is("npy") && self.with_class), "--with-class needs CSV output");
        let format =
            if is("npy") { OutputFormat::Npy } else { OutputFormat::Csv { with_class: self.with_class } };
        if let Some(output) = &self.output {
            mlr_io::check_not_an_input(
                output,
                self.inputs.iter().chain([&self.model]).map(PathBuf::as_path),
            )?;
        }
        let model = super::load_model(&self.model)?;
        let needs =
            ModelNeeds { layout: model.layout(), needed: &model.needed(), conventions: model.conventions() };
        let input = Input::for_model(&self.inputs, needs, &self.reading.options())?;
        let predictions = input.predictions()?;
        input.gaps().into_iter().for_each(|gaps| terminal::complain("note", gaps));

        let write = |sink: &mut dyn Write| -> Result<()> {
            let classes = model.layout().classes();
            let mut writer = PredictionWriter::start(sink, &input, classes, format)?;
            let (height, mut outputs) = ((CHUNK_VALUES / classes.count()).max(64), Vec::new());
            let bar = (self.output.is_some() && predictions.samples() > 8 * height)
                .then(|| terminal::progress(Some(predictions.samples())));
            for first in (0..predictions.samples()).step_by(height) {
                let chunk = predictions.slice(first..first + height);
                outputs.resize(chunk.samples() * classes.count(), 0.0);
                model.predict_into(&chunk, &mut outputs)?;
                writer.write(&outputs)?;
                bar.iter().for_each(|bar| bar.inc(chunk.samples() as u64));
            }
            Ok(sink.flush()?)
        };
        match &self.output {
            Some(path) => {
                mlr::write_atomically(path, write).with_context(|| format!("cannot write {}", path.display()))
            }
            None => write(&mut std::io::stdout().lock()),
        }
    }
}
