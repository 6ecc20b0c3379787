//! `predict`.

use crate::{Scratch, command};

fn fitted() -> Scratch {
    let scratch = Scratch::new();
    scratch.succeed("fit a.csv b.csv c.csv --labels y.csv --method pool --smoothing 0 -o m.json");
    scratch
}

/// The first probability of each row of CSV with ids.
fn first_column(csv: &str) -> Vec<f64> {
    csv.lines()
        .skip(1)
        .map(|line| (line.split(',').nth(1).unwrap().parse::<f64>().unwrap() * 1e6).round() / 1e6)
        .collect()
}

#[test]
fn files_classes_and_rows_may_come_in_any_order() {
    let scratch = fitted();
    scratch.write("new/c.csv", "dog,id,cat\n0.9,r4,0.1\n0.1,r2,0.9\n0.6,r1,0.4\n0.4,r3,0.6\n");
    scratch.write("new/a.csv", "id,Dog,Cat\nr3,0.9,0.1\nr1,0.1,0.9\nr4,0.4,0.6\nr2,0.6,0.4\n");
    let expected = scratch.succeed("predict m.json a.csv b.csv c.csv --with-class");
    assert_eq!(first_column(&expected), [0.65, 0.65, 0.35, 0.35]);
    let lines: Vec<&str> = expected.lines().collect();
    assert!(lines[0] == "id,cat,dog,predicted" && lines[3].starts_with("r3,") && lines[3].ends_with(",dog"));
    for inputs in ["new/c.csv new/a.csv", "new/c.csv b.csv new/a.csv"] {
        let found = scratch.succeed(&format!("predict m.json {inputs} --with-class"));
        assert_eq!(found.lines().collect::<Vec<_>>(), [0, 4, 2, 1, 3].map(|at| lines[at]));
    }
    assert!(scratch.fail("predict m.json a.csv b.csv").contains("classifier \"c\" is missing"));
}

#[test]
fn npy_output_is_float64() {
    let scratch = fitted();
    scratch.succeed("predict m.json a.csv c.csv -o out.npy");
    let (shape, values) = mlr_io::read_array(&scratch.0.path().join("out.npy")).unwrap();
    assert!(
        shape == [4, 2] && (values[0] - 0.65).abs() < 1e-9 && scratch.read("out.npy").len() == 128 + 8 * 8
    );
}

#[test]
fn a_missing_prediction_takes_the_training_mean_on_request() {
    let scratch = fitted();
    scratch.write("new/a.csv", "id,cat,dog\nx,,\ny,1,0\n");
    scratch.write("new/c.csv", "id,cat,dog\nx,1,0\ny,1,0\n");
    scratch.fail("predict m.json new/a.csv new/c.csv");
    assert_eq!(
        first_column(&scratch.succeed("predict m.json new/a.csv new/c.csv --missing mean")),
        [0.75, 1.0]
    );
    assert_eq!(first_column(&scratch.succeed("predict m.json new/a.csv new/c.csv --missing drop")), [1.0]);
}

#[test]
fn the_model_remembers_how_its_input_was_read() {
    let scratch = Scratch::new();
    scratch.write("z.csv", format!("id,score\nr1,{0}\nr2,0\nr3,-{0}\nr4,0\n", 3f64.ln()));
    scratch.succeed(
        "fit z.csv --labels y.csv --values logits --positive cat --method mean --smoothing 0 -o m.json",
    );
    assert_eq!(first_column(&scratch.succeed("predict m.json z.csv")), [0.75, 0.5, 0.25, 0.5]);
}

#[test]
fn names_stay_text() {
    let scratch = Scratch::new();
    scratch.write("n.csv", "id,=1+1,\u{1b}[31m,y\n@SUM(x),0.9,0.1,0\n-a3Fx_9,0.2,0.8,1\n");
    scratch.succeed("fit n.csv --labels y -o m.json");
    let csv = scratch.succeed("predict m.json n.csv --with-class");
    assert!(
        csv.starts_with("id,'=1+1,\\u{1b}[31m,predicted\n'@SUM(x),") && csv.contains(",0\n-a3Fx_9,"),
        "{csv}"
    );
    assert!(!scratch.succeed("inspect m.json").contains('\u{1b}'));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (scratch, (reader, writer)) = (fitted(), std::io::pipe().unwrap());
    drop(reader);
    let output = command(scratch.0.path(), "predict m.json a.csv c.csv").stdout(writer).output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[test]
fn a_row_of_empty_cells_keeps_its_place() {
    let scratch = fitted();
    scratch.write("new/a.csv", "cat,dog\n0.9,0.1\n,\n0.5,0.5\n0.2,0.8\n");
    scratch.write("new/c.csv", "cat,dog\n0.9,0.1\n0.7,0.3\n,\n0.2,0.8\n");
    assert!(scratch.fail("predict m.json new/a.csv new/c.csv").contains("prediction 2 is missing"));
    assert_eq!(
        first_column(&scratch.succeed("predict m.json new/a.csv new/c.csv --missing mean")),
        [0.1, 0.4, 0.5, 0.8]
    );
    assert_eq!(
        first_column(&scratch.succeed("predict m.json new/a.csv new/c.csv --missing drop")),
        [0.1, 0.8]
    );
}

#[test]
fn the_model_settles_what_a_short_file_cannot() {
    let scratch = Scratch::new();
    scratch.write("wide.csv", "a,b,y\n0.9,0.7,1\n0.2,0.1,0\n");
    scratch.write("one.csv", "a,b\n0.3,0.7\n");
    scratch.succeed("fit wide.csv --labels y --method mean --smoothing 0 -o m.json");
    assert_eq!(first_column(&scratch.succeed("predict m.json one.csv")), [0.5]);
    scratch.write("calls.csv", "cat\ncat\ndog\ndog\n");
    scratch.write("new/calls.csv", "dog\ncat\n");
    scratch.succeed("fit calls.csv --labels y.csv --values votes --smoothing 0 -o m.json");
    assert_eq!(first_column(&scratch.succeed("predict m.json new/calls.csv")), [1.0, 0.0]);
}
