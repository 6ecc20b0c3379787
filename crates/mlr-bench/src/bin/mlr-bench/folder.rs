//! Data folders: `probs.npy` (P×N×Q), `labels.npy`, and perhaps `folds.npy` and `groups.npy`.

use anyhow::{Context, Result, bail, ensure};
use mlr_bench::{Family, Generated};
use mlr_core::Layout;
use npyz::WriterBuilder;
use std::path::{Path, PathBuf};

pub struct Folder {
    pub name: String,
    pub path: PathBuf,
    pub arrays: Generated,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let (shape, values) = mlr_io::read_array(&path.join("probs.npy"))?;
        let [classifiers, _, classes] = shape[..] else { bail!("probs.npy must have three dimensions") };
        let arrays = Generated {
            layout: Layout::new(classifiers, classes)?,
            probabilities: values.into_iter().map(|value| value as f32).collect(),
            labels: read_integers(&path.join("labels.npy"))?,
        };
        Ok(Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            path: path.into(),
            arrays,
        })
    }

    pub fn integers(&self, file: &str) -> Result<Option<Vec<u32>>> {
        Some(self.path.join(file)).filter(|path| path.exists()).map(|path| read_integers(&path)).transpose()
    }

    /// Runs `COMMAND KIND FOLDER`, which prints one JSON object a line.
    pub fn run_peers(&self, command: &str, kind: &str) -> Result<Vec<serde_json::Value>> {
        self.run_command(&format!("{command} {kind}"))
    }

    /// The same for `COMMAND FOLDER`.
    pub fn run_command(&self, command: &str) -> Result<Vec<serde_json::Value>> {
        let mut words = command.split_whitespace();
        let mut process = std::process::Command::new(words.next().context("the peers' command is empty")?);
        let output = process.args(words).arg(&self.path).output().context("cannot run the peers")?;
        ensure!(output.status.success(), "the peers failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?)
    }
}

fn read_integers(path: &Path) -> Result<Vec<u32>> {
    Ok(mlr_io::read_array(path)?.1.into_iter().map(|value| value as u32).collect())
}

/// N, P and Q.
#[derive(Clone, Copy)]
pub struct Size(pub usize, pub usize, pub usize);

impl std::str::FromStr for Size {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split('x').map(str::parse).collect::<Result<Vec<_>, _>>()?[..] {
            [samples, classifiers, classes] => Ok(Self(samples, classifiers, classes)),
            _ => bail!("expected NxPxQ"),
        }
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} × {} × {}", self.0, self.1, self.2)
    }
}

#[derive(clap::Args)]
pub struct Generate {
    /// strong, weak, collinear, duplicated, one-hot, confused, imbalanced, tiny, near-perfect, under-confident, dense,
    /// checkpoints or flat
    family: Family,
    #[arg(value_name = "NxPxQ")]
    size: Size,
    /// The folder to create
    folder: PathBuf,
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Generate {
    pub fn run(self) -> Result<()> {
        let Size(samples, classifiers, classes) = self.size;
        let arrays = self.family.generate(samples, classifiers, classes, self.seed)?;
        std::fs::create_dir_all(&self.folder)?;
        write_folder(&self.folder, &arrays)
    }
}

/// Writes arrays, with five folds, into a folder that exists.
pub fn write_folder(folder: &Path, arrays: &Generated) -> Result<()> {
    let shape = arrays.layout.shape();
    let samples = arrays.labels.len();
    let dimensions = [shape.classifiers(), samples, shape.classes()];
    write(&folder.join("probs.npy"), &dimensions, arrays.probabilities.iter().copied())?;
    write(&folder.join("labels.npy"), &[samples], arrays.labels.iter().copied().map(i64::from))?;
    write(&folder.join("folds.npy"), &[samples], (0..samples as i64).map(|row| row % 5))
}

fn write<T: npyz::AutoSerialize>(
    path: &Path,
    shape: &[usize],
    values: impl IntoIterator<Item = T>,
) -> Result<()> {
    let file =
        std::fs::File::create_new(path).with_context(|| format!("cannot create {}", path.display()))?;
    let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    let mut writer = npyz::WriteOptions::new()
        .default_dtype()
        .shape(&shape)
        .writer(std::io::BufWriter::new(file))
        .begin_nd()?;
    writer.extend(values)?;
    Ok(writer.finish()?)
}
