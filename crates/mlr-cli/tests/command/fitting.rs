//! `fit`, `inspect`, `compare` and `crosscheck`.

use crate::{FILES, Scratch, assert_near, command};
use mlr_bench::Family;

const INPUT: &str = "a.csv b.csv c.csv --labels y.csv";

#[test]
fn the_bundled_example_fits() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/digits");
    let fit = crate::json(
        &folder,
        "fit models/bayes.csv models/forest.csv models/logistic.csv models/neighbours.csv --labels labels.csv",
    );
    assert_eq!(fit["status"], "optimal");
    assert!(fit["training_loss"].as_f64() < fit["best_single"]["loss"].as_f64());
}

#[test]
fn a_fit_reports_its_certificate_and_inspect_repeats_it() {
    let scratch = Scratch::new();
    let fit = scratch.json(&format!("fit {INPUT} --method pool -o m.json"));
    assert_near(&fit["objective"], -0.65f64.ln(), 1e-12);
    assert_near(&fit["gap"], 0.0, 1e-9);
    assert!(fit["status"] == "optimal" && fit["iterations"].is_u64() && fit["seconds"].is_f64());
    assert_eq!(fit["needed"], serde_json::json!(["a", "c"]));
    assert_eq!(scratch.json("inspect m.json")["weights"], fit["weights"]);
    assert!(scratch.succeed("inspect m.json").contains("No weight: b"));
    assert!(scratch.succeed(&format!("fit {INPUT} --loss quadratic --uniqueness")).contains("Uniqueness: "));
}

#[test]
fn a_fit_that_ends_short_warns_and_still_writes_its_model() {
    let scratch = Scratch::new();
    for (limit, status) in [
        ("--max-iterations 0", "iteration-limit"),
        ("--time-limit 0", "time-limit"),
        ("--time-limit 0 --loss quadratic", "time-limit"),
    ] {
        let output = command(scratch.0.path(), &format!("fit {INPUT} {limit} -o m.json")).output().unwrap();
        assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("with a gap of"));
        assert_eq!(scratch.json("inspect m.json")["status"], status);
    }
}

#[test]
fn every_method_fits_saves_and_predicts() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Confused.generate(300, 3, 3, 0).unwrap());
    for method in mlr::stack::Method::NAMES {
        scratch.succeed(&format!("fit p.npy --labels y.txt --method {method} -o m.json"));
        assert_eq!(scratch.succeed("predict m.json p.npy").lines().count(), 301);
    }
    let comparison = scratch.json("compare p.npy --labels y.txt --folds 3");
    assert_eq!(comparison["methods"].as_array().unwrap().len(), mlr::stack::Method::NAMES.len());
    assert!(scratch.succeed("compare p.npy --labels y.txt --methods mean,mlr").contains("Use mlr:"));
}

#[test]
fn backends_are_listed_chosen_and_cross_checked() {
    let scratch = Scratch::new();
    let listed = scratch.succeed("solvers");
    for solver in ["gp", "clarabel", "osqp"] {
        let fit = format!("fit {INPUT} --method pool --loss quadratic --solver {solver}");
        match listed.contains(solver) {
            true => assert_near(&scratch.json(&fit)["objective"], 0.35 * 0.35, 1e-9),
            false => assert!(scratch.fail(&fit).contains(&format!("--features {solver}"))),
        }
    }
    let check = scratch.json(&format!("crosscheck {INPUT} --loss quadratic"));
    assert_eq!(
        (check["runs"].as_array().unwrap().len(), &check["disagreements"]),
        (listed.lines().count(), &serde_json::json!([]))
    );
    assert_eq!(check["verdict"], "agree");
}

#[test]
fn a_cross_check_in_which_nothing_converges_is_inconclusive() {
    let scratch = Scratch::new();
    let run = |flags| {
        let arguments = format!("crosscheck {INPUT} --max-iterations 0 {flags}");
        let output = crate::command(scratch.0.path(), &arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(3));
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(run("").contains("inconclusive") && !run("").contains("agree"));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&run("--json")).unwrap()["verdict"], "inconclusive");
}

#[test]
fn a_cross_check_names_the_slow_backend_that_it_leaves_out() {
    let scratch = Scratch::new();
    scratch.generate(&mlr_bench::Family::Strong.generate(60_000, 2, 2, 0).unwrap());
    let text = scratch.succeed("crosscheck p.npy --labels y.txt");
    assert!(text.contains("Left out: clarabel-direct") && text.contains("The backends agree."), "{text}");
    let all = scratch.json("crosscheck p.npy --labels y.txt --all-backends --tolerance 1");
    assert_eq!(all["left_out"], serde_json::json!([]));
}

#[test]
fn no_command_overwrites_an_input_and_a_failure_keeps_earlier_output() {
    let scratch = Scratch::new();
    scratch.succeed(&format!("fit {INPUT} -o m.json"));
    let model = scratch.read("m.json");
    std::fs::hard_link(scratch.0.path().join("a.csv"), scratch.0.path().join("link.csv")).unwrap();
    let fits = ["-o ./y.csv", "-o link.csv"].map(|output| format!("fit {INPUT} {output}"));
    let others = [
        format!("compare {INPUT} --report b.csv"),
        "predict m.json a.csv c.csv -o m.json".into(),
        "inspect m.json --report m.json".into(),
    ];
    for arguments in fits.iter().chain(&others) {
        assert!(scratch.fail(arguments).contains("one of the inputs"));
    }
    scratch.fail(&format!("fit {INPUT} --smoothing 2 -o m.json"));
    assert!(
        scratch.read("m.json") == model
            && FILES.iter().all(|(name, text)| scratch.read(name) == text.as_bytes())
    );
}

#[test]
fn wildcards_that_the_shell_left_alone_name_the_inputs() {
    let scratch = Scratch::new();
    for name in ["a.csv", "c.csv"] {
        scratch.write(&format!("out[1]/{name}"), scratch.read(name));
    }
    let fitted = scratch.json("fit out[1]/*.csv --labels y.csv -o m.json");
    assert_eq!(fitted["classifiers"], serde_json::json!(["a", "c"]));
    assert_eq!(scratch.succeed("predict m.json out[1]/?.csv"), scratch.succeed("predict m.json a.csv c.csv"));
    assert!(scratch.fail("predict m.json out[1]/*.csv -o out[1]/a.csv").contains("one of the inputs"));
    assert!(scratch.fail("fit none*.csv --labels y.csv").contains("none*.csv"));
}

#[test]
fn completions_name_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Scratch::new().succeed(&format!("completions {shell}"));
        assert!(["mlr-combine", "export", "time-limit"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
fn the_default_comparison_leaves_out_slow_rivals_and_says_so() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Confused.generate(3_000, 4, 40, 0).unwrap());
    let comparison = scratch.json("compare p.npy --labels y.txt --folds 2");
    assert_eq!(comparison["methods"].as_array().unwrap().len(), 9);
    assert_eq!(comparison["notices"][0]["methods"], serde_json::json!(["logistic", "mlp"]));
    let asked = scratch.json("compare p.npy --labels y.txt --folds 2 --methods logistic");
    assert_eq!(asked["methods"][0]["name"], "logistic");
}
