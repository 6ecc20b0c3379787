//! The paper's experiments, through the command.
#![cfg(feature = "command")]

use serde_json::Value;

fn run(arguments: &[&str]) -> Value {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_mlr-bench"))
        .args(arguments)
        .arg("--json")
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

#[test]
fn section_5_logistic_regression_is_biased_and_mlr_is_not() {
    // From an independent fit by 120×120 Gauss–Legendre quadrature.
    let expected = [
        (0.5, 4.658908),
        (0.593208, 4.675549),
        (0.687943, 4.727407),
        (0.785876, 4.820926),
        (0.889014, 4.969447),
    ];
    let outcomes = run(&["logistic-bias", "--samples", "200000"]);
    for (at, (theta_hat, k)) in expected.into_iter().enumerate() {
        let field = |name: &str| outcomes[at][name].as_f64().unwrap();
        assert!((field("theta_hat") - theta_hat).abs() < 1e-5 && (field("k") - k).abs() < 1e-5);
        assert!(
            (field("simulated_theta_hat") - theta_hat).abs() < 0.008
                && (field("simulated_mlr_theta") - field("theta")).abs() < 0.008
        );
        assert!(
            at == 0 || (outcomes[at]["inequality_12_holds"] == true && field("equation_11_difference") > 0.0)
        );
    }
}

#[test]
fn the_protein_stand_ins_learn_a_planted_rule() {
    let chain = |id: usize| {
        let segments = (0..12).map(|at| {
            [("AELA", "HHHH"), ("VIYV", "EEEE"), ("GPNG", "CCCC")][(id * 12 + at).pow(2) % 101 % 3]
        });
        let (sequence, states): (String, String) = segments.unzip();
        format!("c{id}\t{}\t{sequence}\t{states}\n", id % 3)
    };
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("chains.tsv");
    std::fs::write(&path, format!("id\tfold\tsequence\tss3\n{}", (0..45).map(chain).collect::<String>()))
        .unwrap();
    let report = run(&["protein", path.to_str().unwrap()]);
    let accuracy = report["accuracy"].as_object().unwrap();
    assert!(
        accuracy.len() == 8 && accuracy.values().all(|percent| percent.as_f64() > Some(60.0)),
        "{accuracy:?}"
    );
    assert!(accuracy["MLR cross-entropy"].as_f64() > Some(90.0), "{accuracy:?}");
}
