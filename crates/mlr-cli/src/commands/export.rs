use crate::signals::Signals;
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Export {
    /// A model that `fit` wrote
    model: PathBuf,
    /// Where to write the graph
    #[arg(short, long, value_name = "FILE.onnx")]
    output: PathBuf,
}

impl Export {
    pub fn run(self) -> Result<ExitCode> {
        mlr_io::check_output(&self.output, [self.model.as_path()])?;
        let graph = super::load_model(&self.model)?.to_onnx()?;
        Signals::catch()?.write_file(&self.output, |file| Ok(file.write_all(&graph)?))?;
        Ok(ExitCode::SUCCESS)
    }
}
