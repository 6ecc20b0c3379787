//! From out-of-fold files to a submission.

use crate::Scratch;
use mlr_bench::Family;

const TRAINED: usize = 6_000;
const ROWS: usize = 12_000;

/// The files that the docs' walk-through names. Returns the test rows' labels, in the sample's order.
fn competition(scratch: &Scratch) -> Vec<u32> {
    let arrays = Family::Imbalanced.generate(ROWS, 2, 2, 1).unwrap();
    let table = |header: &str, rows: &mut dyn Iterator<Item = usize>, cell: &dyn Fn(usize) -> String| {
        rows.fold(format!("id,{header}\n"), |text, row| text + &format!("r{row},{}\n", cell(row)))
    };
    for (classifier, name) in ["forest", "network"].into_iter().enumerate() {
        let output = |row: usize| arrays.probabilities[2 * (classifier * ROWS + row) + 1].to_string();
        scratch.write(&format!("oof/{name}.csv"), table("target", &mut (0..TRAINED), &output));
        scratch.write(&format!("test/{name}.csv"), table("target", &mut (TRAINED..ROWS), &output));
    }
    scratch.write("train.csv", table("target", &mut (0..TRAINED), &|row| arrays.labels[row].to_string()));
    for (name, header, cell) in
        [("sample_submission", "target", "0"), ("one", "p", "0.5"), ("every", "Class_1,Class_0", "0,1")]
    {
        scratch.write(&format!("{name}.csv"), table(header, &mut (TRAINED..ROWS).rev(), &|_| cell.into()));
    }
    arrays.labels[TRAINED..].iter().rev().copied().collect()
}

fn run(scratch: &Scratch, arguments: &str) -> String {
    scratch.succeed(
        &arguments
            .replace("oof/*.csv", "oof/forest.csv oof/network.csv")
            .replace("test/*.csv", "test/forest.csv test/network.csv"),
    )
}

fn column(csv: &str, at: usize) -> Vec<f64> {
    csv.lines().skip(1).map(|line| line.split(',').nth(at).unwrap().parse().unwrap()).collect()
}

#[test]
fn the_three_commands_in_the_docs_give_a_better_f1() {
    let scratch = Scratch::new();
    let labels = competition(&scratch);
    let page = include_str!("../../../../docs/metrics.md");
    let commands =
        page.split("```").nth(1).unwrap().lines().filter_map(|line| line.strip_prefix("mlr-combine "));
    let printed: Vec<String> = commands.map(|arguments| run(&scratch, arguments)).collect();
    assert!(
        printed.len() == 3
            && printed[0].contains("AUC")
            && printed[1].contains("Predict \"1\" if its probability is above")
    );

    let submission = String::from_utf8(scratch.read("submission.csv")).unwrap();
    assert!(submission.starts_with(&format!("id,target\nr{},", ROWS - 1)));
    let f1 = |calls: Vec<f64>| {
        let hits: f64 = calls.iter().zip(&labels).map(|(call, &label)| call * f64::from(label)).sum();
        2.0 * hits / (calls.iter().sum::<f64>() + f64::from(labels.iter().sum::<u32>()))
    };
    let probabilities = column(&run(&scratch, "predict model.json test/*.csv --like one.csv"), 1);
    assert!(f1(column(&submission, 1)) > f1(probabilities.iter().map(|p| p.round()).collect()));
    assert_eq!(column(&run(&scratch, "predict model.json test/*.csv --like every.csv"), 1), probabilities);
}

#[test]
fn a_sample_that_is_unclear_or_has_other_rows_is_refused() {
    let scratch = Scratch::new();
    competition(&scratch);
    run(&scratch, "fit oof/*.csv --labels train.csv -o m.json");
    let predict = "predict m.json test/forest.csv test/network.csv --like";
    assert!(scratch.fail(&format!("{predict} sample_submission.csv")).contains("--wants"));
    scratch.succeed(&format!("{predict} sample_submission.csv --wants probability"));
    assert!(scratch.fail(&format!("{predict} train.csv --with-class")).contains("is not in the input"));
}

#[test]
fn costs_and_a_prior_are_matched_by_name() {
    let scratch = Scratch::new();
    scratch.write("costs.csv", "true,dog,cat\ncat,1,0\ndog,0,4\n");
    scratch.write("new/a.csv", "id,cat,dog\nx,0.75,0.25\ny,0.85,0.15\n");
    scratch.succeed("fit a.csv --labels y.csv --method mean --smoothing 0 --costs costs.csv -o m.json");
    let calls = |flags: &str| {
        let csv = scratch.succeed(&format!("predict m.json new/a.csv --with-class {flags}"));
        (column(&csv, 2), csv.lines().skip(1).map(|line| line.ends_with("dog")).collect::<Vec<_>>())
    };
    assert_eq!(calls("").1, [true, false]);
    // The training rows were balanced, so the odds on dog are tripled.
    let (shifted, are_dogs) = calls("--prior dog=0.75");
    assert!((shifted[0] - 0.5).abs() < 1e-12 && are_dogs == [true, true]);
    assert!(scratch.fail("predict m.json new/a.csv --prior cow=0.5,dog=0.5").contains("\"cow\""));
}

#[test]
fn what_cannot_be_served_is_refused() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Weak.generate(3_000, 2, 2, 0).unwrap());
    scratch.write("y.txt", "0\n1\n".repeat(1_500));
    assert!(scratch.fail("fit p.npy --labels y.txt --min-precision 0.99").contains("No threshold reaches"));
    assert!(scratch.fail("fit p.npy --labels y.txt --min-recall 0.9 --metric f1").contains("only one"));
    scratch.write("s.csv", "high,low,medium,y\n0.8,0.1,0.1,high\n0.1,0.8,0.1,low\n0.1,0.1,0.8,medium\n");
    assert!(scratch.fail("fit s.csv --labels y --metric quadratic-kappa").contains("--classes"));
    scratch.succeed("fit s.csv --labels y --metric quadratic-kappa --classes low,medium,high");
}

#[test]
fn held_out_probabilities_keep_their_ids_and_give_the_winners_score() {
    let scratch = Scratch::new();
    competition(&scratch);
    let compare =
        "compare oof/forest.csv oof/network.csv --labels train.csv --methods mean,auto --held-out oof.csv";
    let winner = scratch.json(compare)["methods"][0]["log_loss"].as_f64().unwrap();
    let refit = scratch.json("fit oof.csv --labels train.csv --method mean --smoothing 0");
    crate::assert_near(&refit["training_loss"], winner, 1e-12);
}

#[test]
fn an_under_confident_mlr_names_auto() {
    let scratch = Scratch::new();
    for (family, is_named) in [(Family::UnderConfident, true), (Family::Dense, false)] {
        scratch.generate(&family.generate(3_000, 3, 3, 0).unwrap());
        assert_eq!(
            scratch.succeed("fit p.npy --labels y.txt").contains("--method auto"),
            is_named,
            "{family}"
        );
    }
}
