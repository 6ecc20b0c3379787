//! The command, as a user runs it.

mod deciding;
mod fitting;
#[cfg(target_os = "linux")]
mod limits;
mod matching;
mod old_models;
mod predicting;
mod real_data;
mod report;

use serde_json::Value;
use std::path::Path;
use std::process::{Command, Output};

/// A scratch folder in which the command runs.
struct Scratch(tempfile::TempDir);

/// Three classifiers. `b` is noise, and gets no weight in a pool.
const FILES: [(&str, &str); 4] = [
    ("a.csv", "id,cat,dog\nr1,0.9,0.1\nr2,0.4,0.6\nr3,0.1,0.9\nr4,0.6,0.4\n"),
    ("b.csv", "id,cat,dog\nr1,0.2,0.8\nr2,0.3,0.7\nr3,0.8,0.2\nr4,0.7,0.3\n"),
    ("c.csv", "id,cat,dog\nr1,0.4,0.6\nr2,0.9,0.1\nr3,0.6,0.4\nr4,0.1,0.9\n"),
    ("y.csv", "id,label\nr1,cat\nr2,cat\nr3,dog\nr4,dog\n"),
];

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        FILES.iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    /// Writes generated classifiers as `p.npy` and their labels as `y.txt`.
    fn generate(&self, arrays: &mlr_bench::Generated) {
        let shape = arrays.layout.shape();
        let samples = arrays.labels.len();
        let header = format!(
            "{{'descr': '<f4', 'fortran_order': False, 'shape': {:?}}}",
            (shape.classifiers(), samples, shape.classes())
        );
        let start =
            b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(format!("{header:117}\n").into_bytes());
        self.write(
            "p.npy",
            start.chain(arrays.probabilities.iter().flat_map(|p| p.to_le_bytes())).collect::<Vec<_>>(),
        );
        self.write("y.txt", arrays.labels.iter().map(|label| format!("{label}\n")).collect::<String>());
    }

    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        succeed(self.0.path(), arguments)
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        json(self.0.path(), arguments)
    }

    #[track_caller]
    fn fail(&self, arguments: &str) -> String {
        let Output { status, stderr, .. } = command(self.0.path(), arguments).output().unwrap();
        assert!(matches!(status.code(), Some(1 | 2)), "{arguments}: {status}");
        String::from_utf8(stderr).unwrap()
    }
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mlr-combine"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

#[track_caller]
fn succeed(folder: &Path, arguments: &str) -> String {
    let Output { status, stdout, stderr } = command(folder, arguments).output().unwrap();
    assert!(status.success(), "{arguments}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[track_caller]
fn json(folder: &Path, arguments: &str) -> Value {
    serde_json::from_str(&succeed(folder, &format!("{arguments} --json"))).unwrap()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= tolerance, "{found} is not {expected}");
}
