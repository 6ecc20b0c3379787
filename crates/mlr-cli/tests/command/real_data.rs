//! Real classifiers' outputs, which are not part of this repository.
//!
//! Set `MLR_REFERENCE` to the folder that docs/testing.md describes, and pass `--ignored`.

use crate::{Scratch, assert_near, command, json};
use mlr::stack::{Method, Recipe, Scores, Shrinkage, Structure};
use serde_json::Value;
use std::path::{Path, PathBuf};

const INPUT: &str = "probs.npy --labels labels.npy";

fn reference(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("MLR_REFERENCE").expect("MLR_REFERENCE is not set")).join(path)
}

fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn sets() -> Vec<(PathBuf, Value)> {
    let folders = std::fs::read_dir(reference("data")).unwrap().map(|entry| entry.unwrap().path());
    let sets: Vec<_> =
        folders.map(|folder| (folder.clone(), read_json(folder.join("reference.json")))).collect();
    assert!(!sets.is_empty());
    sets
}

#[test]
#[ignore = "needs MLR_REFERENCE"]
fn every_backend_reaches_the_reference_optimum() {
    let blends = std::fs::read_dir(reference("blends")).unwrap().map(|entry| entry.unwrap().path());
    let blends = blends.filter(|path| path.is_dir()).map(|folder| (folder, Value::Null));
    for (folder, expected) in sets().into_iter().chain(blends) {
        for loss in ["quadratic", "cross-entropy"] {
            let check = json(&folder, &format!("crosscheck {INPUT} --loss {loss}"));
            let runs = check["runs"].as_array().unwrap();
            assert_eq!(check["verdict"], "agree");
            assert!(check["left_out"].as_array().unwrap().iter().all(|name| name == "clarabel-direct"));
            // The blends have no optimum on record, so there the audit and the agreement must do.
            let optimum = expected["optimum"][loss]["objective"].as_f64().or(runs[0]["objective"].as_f64());
            for run in runs {
                let is_conic = run["solver"] == "clarabel-direct";
                assert!(is_conic || run["status"] == "optimal", "{folder:?}: {run}");
                assert_near(&run["objective"], optimum.unwrap(), if is_conic { 1e-6 } else { 1e-8 });
            }
            if ["rs126", "rs126_votes", "splice"].iter().any(|name| folder.ends_with(name)) {
                let fit = json(&folder, &format!("fit {INPUT} --loss {loss} --solver gp-euclidean"));
                assert_near(&fit["objective"], optimum.unwrap(), 1e-6);
            }
        }
    }
}

#[test]
#[ignore = "needs MLR_REFERENCE"]
fn compare_runs_everywhere_and_auto_beats_the_peers() {
    let mut logarithms = Vec::new();
    let mut leads = std::collections::BTreeMap::new();
    for (folder, expected) in sets() {
        let groups = if folder.join("groups.npy").exists() { "--groups groups.npy" } else { "" };
        let comparison = json(&folder, &format!("compare {INPUT} --folds folds.npy {groups}"));
        let auto =
            comparison["methods"].as_array().unwrap().iter().find(|method| method["name"] == "auto").unwrap();
        let peers = expected["held_out"].as_object().unwrap();
        let ratio = auto["log_loss"].as_f64().unwrap()
            / peers.values().map(|peer| peer["log_loss"].as_f64().unwrap()).fold(f64::INFINITY, f64::min);
        assert!(ratio <= 1.02, "{folder:?}: {ratio}");
        logarithms.push(ratio.ln());
        for (name, peer) in peers {
            *leads.entry(name.clone()).or_insert(0.0) +=
                auto["accuracy"].as_f64().unwrap() - peer["accuracy"].as_f64().unwrap();
        }
    }
    assert!((logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp() <= 0.94);
    assert!(leads.values().all(|&lead| lead >= 0.0), "{leads:?}");
}

#[test]
#[ignore = "needs MLR_REFERENCE"]
fn under_confidence_is_noticed_with_a_rare_class() {
    for (set, is_named) in [("blends/distress", true), ("blends/mallorn", false)] {
        let notices = json(&reference(set), &format!("fit {INPUT}"))["notices"].to_string();
        assert_eq!(notices.contains("--method auto"), is_named, "{set}: {notices}");
    }
}

#[test]
#[ignore = "needs MLR_REFERENCE"]
fn two_step_has_its_known_training_cost() {
    assert_near(
        &json(&reference("data/splice"), &format!("fit {INPUT} --method two-step --loss quadratic"))["objective"],
        0.026167,
        5e-7,
    );
}

#[test]
#[ignore = "needs MLR_REFERENCE"]
fn complexity_control_helps_on_300_rows() {
    let path = |name: &str| reference("data/marketing").join(name);
    let files = mlr_io::TrainingFiles {
        inputs: vec![path("probs.npy")],
        labels: path("labels.npy").display().to_string(),
        ..Default::default()
    };
    let training = mlr_io::Training::read(&files, &Default::default()).unwrap();
    let solver = mlr::GradientProjection::default();
    let (data, plain, mut means) = (training.dataset().unwrap(), Recipe::new(Method::Mlr, &solver), [0.0; 3]);
    for seed in 0..20u64 {
        let mut rows: Vec<usize> = (0..data.samples()).collect();
        rows.sort_by_key(|&row| {
            std::hash::BuildHasher::hash_one(
                &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(),
                (seed, row),
            )
        });
        let train = data.take(&rows[..300]).unwrap();
        let test = data.take(&rows[300..]).unwrap();
        for (mean, recipe) in means.iter_mut().zip([
            plain,
            Recipe { shrinkage: Shrinkage::Validated, ..plain },
            Recipe { early_stopping: true, ..plain },
        ]) {
            let outputs =
                recipe.fit(&train, &Structure::default()).unwrap().model.predict(test.predictions()).unwrap();
            *mean += Scores::of(&outputs, &test).unwrap().log_loss / 20.0;
        }
    }
    println!("plain, shrinkage, early stopping: {means:?}");
    assert!(means[1] < means[0] && means[2] < means[0]);
}

#[test]
#[ignore = "needs MLR_REFERENCE"]
fn saved_layouts_give_their_expected_results() {
    for (name, case) in read_json(reference("cases/cases.json")).as_object().unwrap() {
        let strings = |field: &str| {
            case[field].as_array().unwrap().iter().map(|value| value.as_str().unwrap()).collect::<Vec<_>>()
        };
        let folder = reference("cases").join(name);
        let arguments = format!("fit {} --method pool --loss quadratic", strings("args").join(" "));
        if let Some(objective) = case["objective"].as_f64() {
            assert_near(&json(&folder, &arguments)["objective"], objective, 1e-7);
            continue;
        }
        let output = command(&folder, &arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1)
                && strings("message_names").iter().all(|part| message.contains(part)),
            "{name}: {message}"
        );
    }
}

/// A CSV file's columns by name. Its cells hold no commas.
fn columns(path: PathBuf) -> std::collections::BTreeMap<String, Vec<String>> {
    let text = std::fs::read_to_string(path).unwrap();
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
    let column = |at: usize| rows[1..].iter().map(|row| row[at].to_owned()).collect();
    rows[0].iter().enumerate().map(|(at, &name)| (name.to_owned(), column(at))).collect()
}

#[test]
#[ignore = "needs MLR_REFERENCE"]
fn round_trips_give_their_expected_rows_or_a_refusal() {
    for (name, case) in read_json(reference("round-trips/cases.json")).as_object().unwrap() {
        let words = |field: &str| -> Vec<&str> {
            case[field].as_array().into_iter().flatten().map(|word| word.as_str().unwrap()).collect()
        };
        let folder = reference("round-trips").join(name);
        let scratch = Scratch::new();
        let model = scratch.0.path().join("model.json");
        let written = scratch.0.path().join("out.csv");
        let mut fit = command(&folder, "fit --method pool --loss quadratic --smoothing 0 -o");
        let mut output = fit.arg(&model).args(words("fit")).output().unwrap();
        if output.status.success() {
            let mut predict = command(&folder, "predict -o");
            output = predict.args([&written, &model]).args(words("predict")).output().unwrap();
        }
        let message = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            let parts = words("or_message_names");
            assert!(
                !parts.is_empty() && parts.iter().all(|part| message.contains(part)),
                "{name}: {message}"
            );
            continue;
        }
        assert_eq!(case["expected"], true, "{name} was not refused");
        let found = columns(written);
        for (header, expected) in columns(folder.join("expected.csv")) {
            let found = found.get(&header).unwrap_or_else(|| panic!("{name} lacks {header}: {found:?}"));
            let is_text = header == "id" || header == "predicted";
            let number = |cell: &String| cell.parse::<f64>().unwrap();
            let is_right = |(a, b)| if is_text { a == b } else { (number(a) - number(b)).abs() <= 1e-6 };
            assert!(
                found.len() == expected.len() && found.iter().zip(&expected).all(is_right),
                "{name}: {header}"
            );
        }
    }
}

#[test]
#[ignore = "needs MLR_REFERENCE"]
fn auto_beats_its_first_release_and_the_peer_on_other_peoples_blends() {
    let mut logarithms = Vec::new();
    let mut leads = std::collections::BTreeMap::<String, Vec<f64>>::new();
    for folder in std::fs::read_dir(reference("blends")).unwrap().map(|entry| entry.unwrap().path()) {
        let expected = read_json(folder.join("reference.json"));
        let groups = if folder.join("groups.npy").exists() { "--groups groups.npy" } else { "" };
        let score = |metric: &str| {
            let arguments =
                format!("compare {INPUT} --folds folds.npy {groups} --methods auto --metric {metric}");
            json(&folder, &arguments)["methods"][0]["score"].as_f64().unwrap()
        };
        let ratio = score("log-loss") / expected["auto_0.1.0"]["log_loss"].as_f64().unwrap();
        assert!(ratio <= 1.02, "{folder:?}: {ratio}");
        logarithms.push(ratio.ln());
        for (metric, peers) in expected["decisions"].as_object().unwrap() {
            leads
                .entry(metric.clone())
                .or_default()
                .push(score(metric) - peers["autogluon"].as_f64().unwrap());
        }
    }
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    assert!(mean(&logarithms).exp() <= 0.98);
    for (metric, leads) in leads {
        println!("{metric}: {:.4} {leads:.3?}", mean(&leads));
        assert!(mean(&leads) >= if metric == "quadratic-kappa" { 0.0 } else { 0.01 }, "{metric}: {leads:?}");
    }
}
