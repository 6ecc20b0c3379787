//! The same small problem in many layouts, and the faults that must be refused.

mod arrays;
mod faults;
mod robustness;
mod text;

use mlr_io::{ReadOptions, Training, TrainingFiles};

/// Two classifiers' probabilities of the classes ant, bee and cow, on four rows.
const A: [[f64; 3]; 4] = [[0.5, 0.25, 0.25], [0.125, 0.75, 0.125], [0.25, 0.125, 0.625], [0.375, 0.5, 0.125]];
const B: [[f64; 3]; 4] = [[0.75, 0.125, 0.125], [0.25, 0.5, 0.25], [0.125, 0.375, 0.5], [0.625, 0.25, 0.125]];
const LABELS: [u32; 4] = [0, 1, 2, 0];
const NAMED_LABELS: &str = "id,label\nr0,ant\nr1,bee\nr2,cow\nr3,ant\n";

/// Fills a line for each row: `#` is its position, `{a0}` to `{b2}` the probabilities, `{y}` the
/// label's position and `{name}` its name.
fn table(header: &str, line: &str) -> String {
    let fill = |row: usize| {
        let label = LABELS[row] as usize;
        let line = line
            .replace('#', &row.to_string())
            .replace("{y}", &label.to_string())
            .replace("{name}", ["ant", "bee", "cow"][label]);
        (0..3).fold(line, |line, k| {
            line.replace(&format!("{{a{k}}}"), &A[row][k].to_string())
                .replace(&format!("{{b{k}}}"), &B[row][k].to_string())
        }) + "\n"
    };
    header.to_owned() + &(0..4).map(fill).collect::<String>()
}

fn plain(classifier: char) -> String {
    table("id,ant,bee,cow\n", &"r#,{x0},{x1},{x2}".replace('x', &classifier.to_string()))
}

/// What was read.
#[derive(Debug)]
struct Read {
    classifiers: Vec<String>,
    classes: Vec<String>,
    /// Classifier by classifier, row by row.
    probabilities: Vec<f64>,
    /// Row by row.
    targets: Vec<f64>,
    weights: Option<Vec<f64>>,
}

/// Writes the files and reads them. `labels` and `weights` are files with those names, or columns.
fn read_with(
    files: &[(&str, &dyn AsRef<[u8]>)],
    labels: &str,
    options: &ReadOptions,
) -> Result<Read, String> {
    let folder = tempfile::tempdir().unwrap();
    let mut wanted = TrainingFiles { labels: labels.into(), ..TrainingFiles::default() };
    for (name, contents) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        match *name {
            name if name == labels => wanted.labels = path.display().to_string(),
            "weights" => wanted.weights = Some(path.display().to_string()),
            _ => wanted.inputs.push(path),
        }
    }
    let training = Training::read(&wanted, options).map_err(|error| error.to_string())?;
    let data = &training.dataset().map_err(|error| error.to_string())?;
    let layout = data.predictions().layout();
    let rows = 0..data.samples();
    Ok(Read {
        classifiers: layout.classifiers().iter().map(Into::into).collect(),
        classes: layout.classes().iter().map(Into::into).collect(),
        probabilities: (0..data.shape().classifiers())
            .flat_map(|l| rows.clone().flat_map(move |row| data.predictions().row(l, row)))
            .collect(),
        targets: rows
            .flat_map(|row| (0..data.shape().classes()).map(move |class| data.target(row).of(class)))
            .collect(),
        weights: data.weights().map(<[f64]>::to_vec),
    })
}

fn read(files: &[(&str, &dyn AsRef<[u8]>)], labels: &str) -> Result<Read, String> {
    read_with(files, labels, &ReadOptions::default())
}

/// Checks that the problem was read, with its first `classifiers` classifiers.
#[track_caller]
fn assert_clean(outcome: Result<Read, String>, classifiers: usize, what: &str) -> Read {
    let found = outcome.unwrap_or_else(|error| panic!("{what}: {error}"));
    let expected = [A, B][..classifiers].as_flattened().as_flattened().to_vec();
    assert_eq!(found.probabilities.len(), expected.len(), "{what}");
    assert!(
        found.probabilities.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12),
        "{what}: {found:?}"
    );
    assert_eq!(
        found.targets,
        LABELS.map(|label| [0, 1, 2].map(|class| f64::from(class == label))).as_flattened(),
        "{what}"
    );
    found
}
