//! `predict` holds new input against what the model remembers.

use crate::{Scratch, command};
use std::fmt::Write;

const ROWS: usize = 400;

/// One row in five is of the rare class.
fn is_rare(row: usize) -> bool {
    row.is_multiple_of(5)
}

/// A classifier's probability of the rare class. The sharp one errs on other rows than the soft one.
fn output(is_sharp: bool, row: usize) -> f64 {
    let noise = (row * 7 % 11) as f64 / 200.0;
    match (is_sharp, is_rare(row) != row.is_multiple_of(if is_sharp { 7 } else { 13 })) {
        (true, true) => 0.94 + noise,
        (true, false) => 0.005 + noise,
        (false, true) => 0.55 + noise,
        (false, false) => 0.3 + noise,
    }
}

fn table(header: &str, rows: impl Iterator<Item = usize>, line: impl Fn(usize) -> String) -> String {
    rows.fold(header.to_owned(), |mut text, row| {
        writeln!(text, "{}", line(row)).unwrap();
        text
    })
}

fn pairs(is_sharp: bool, rows: impl Iterator<Item = usize>) -> String {
    table("", rows, |row| format!("{},{}", 1.0 - output(is_sharp, row), output(is_sharp, row)))
}

/// Two files with no headers, and labels from one.
fn fitted() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("oof_sharp.csv", pairs(true, 0..ROWS));
    scratch.write("oof_soft.csv", pairs(false, 0..ROWS));
    scratch.write("y.txt", table("", 0..ROWS, |row| (1 + usize::from(is_rare(row))).to_string()));
    scratch.succeed("fit oof_sharp.csv oof_soft.csv --labels y.txt --method greedy -o m.json");
    scratch
}

#[test]
fn stages_of_one_classifier_pair_up_and_labels_come_back_as_written() {
    let scratch = fitted();
    scratch.write("test_sharp.csv", pairs(true, 5..7));
    scratch.write("test_soft.csv", pairs(false, 5..7));
    let output = command(scratch.0.path(), "predict m.json test_soft.csv test_sharp.csv --with-class")
        .output()
        .unwrap();
    let csv = String::from_utf8(output.stdout).unwrap();
    let last_cells: Vec<&str> = csv.lines().filter_map(|line| line.rsplit(',').next()).collect();
    assert_eq!(last_cells, ["predicted", "2", "1"]);
    assert!(String::from_utf8(output.stderr).unwrap().contains(r#""test_soft" for "oof_soft""#));
}

#[test]
fn exchanged_classifiers_are_refused_and_drift_is_not() {
    let scratch = fitted();
    scratch.write("first.csv", pairs(true, 0..ROWS));
    scratch.write("second.csv", pairs(false, 0..ROWS));
    let swapped = "predict m.json second.csv first.csv --names oof_sharp,oof_soft";
    assert!(scratch.fail(swapped).contains("another order"));
    scratch.succeed(&format!("{swapped} --trust-input"));
    let mostly_rare = || (0..ROWS).filter(|&row| is_rare(row) || row % 20 == 1);
    scratch.write("first.csv", pairs(true, mostly_rare()));
    scratch.write("second.csv", pairs(false, mostly_rare()));
    scratch.succeed("predict m.json first.csv second.csv --names oof_sharp,oof_soft");
}

#[test]
fn a_lone_column_of_the_other_class_is_refused_by_name() {
    let scratch = Scratch::new();
    let lone = |flip: fn(f64) -> f64| {
        let label = |row| if is_rare(row) { "spam" } else { "ham" };
        table("score,y\n", 0..ROWS, |row| format!("{},{}", flip(output(true, row)), label(row)))
    };
    scratch.write("p.csv", lone(|p| p));
    scratch.write("new/p.csv", lone(|p| 1.0 - p));
    assert!(scratch.fail("fit p.csv --labels y --positive ham").contains("--positive \"spam\""));
    scratch.succeed("fit p.csv --labels y --positive spam -o m.json");
    assert!(scratch.fail("predict m.json new/p.csv").contains("that of \"ham\""));
    scratch.succeed("predict m.json new/p.csv --positive ham");
}

#[test]
fn columns_are_chosen_and_the_summary_says_which() {
    let scratch = Scratch::new();
    let line = |row| {
        format!("{},{},0.{},{}", output(true, row), output(false, row), row % 9, u8::from(is_rare(row)))
    };
    scratch.write("wide.csv", table("m_sharp,m_soft,age,y\n", 0..ROWS, line));
    for choice in ["--columns m_*", "--ignore age"] {
        let summary = scratch.succeed(&format!("fit wide.csv --labels y --method mean {choice} -o m.json"));
        assert!(summary.contains(r#"blended "m_sharp", "m_soft"; skipped "age""#), "{summary}");
        assert_eq!(scratch.succeed("predict m.json wide.csv").lines().count(), ROWS + 1);
    }
}

#[test]
fn a_setting_that_would_be_dropped_is_refused() {
    let scratch = Scratch::new();
    for (job, settings) in [
        ("fit", "--method log-pool --smoothing 0.1"),
        ("fit", "--method auto --loss quadratic"),
        ("fit", "--method logistic --tolerance 1e-3"),
        ("fit", "--method mean --solver gp-euclidean"),
        ("compare", "--methods mean,pool --penalty 1"),
    ] {
        assert!(
            scratch.fail(&format!("{job} a.csv c.csv --labels y.csv {settings}")).contains("does not apply")
        );
    }
}

#[test]
fn a_bad_output_path_is_found_before_the_input_is_read() {
    assert!(
        Scratch::new().fail("fit absent.csv --labels y.csv -o no/folder/m.json").contains("cannot write")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn standard_output_by_name_is_appended_to() {
    let scratch = fitted();
    scratch.write("log", "earlier\n");
    let log = std::fs::File::options().append(true).open(scratch.0.path().join("log")).unwrap();
    let mut predict = command(scratch.0.path(), "predict m.json oof_sharp.csv oof_soft.csv -o /dev/stdout");
    assert!(predict.stdout(log).output().unwrap().status.success());
    let log = String::from_utf8(scratch.read("log")).unwrap();
    assert!(log.starts_with("earlier\n1,2\n") && log.lines().count() == ROWS + 2);
}
