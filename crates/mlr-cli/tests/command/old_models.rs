//! Model files of format version 1. Release 0.1.0 wrote each one, and the predictions beside it.

use crate::succeed;
use std::path::Path;

/// Instruction sets round differently, by far less than this.
const ROUNDING: f64 = 1e-12;

#[test]
fn version_1_files_of_every_method_predict_as_they_did() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/version-1");
    for name in mlr::stack::Method::NAMES.iter().chain(&["calibrated", "logits"]) {
        let input = if *name == "logits" { "new-logits.csv" } else { "new.csv" };
        let model = std::fs::read_to_string(folder.join(format!("{name}.json"))).unwrap();
        assert!(model.contains("\"version\": 1"));
        let expected = std::fs::read_to_string(folder.join(format!("{name}.csv"))).unwrap();
        let found = succeed(&folder, &format!("predict {name}.json {input} --missing mean --with-class"));
        assert_eq!(found.split([',', '\n']).count(), expected.split([',', '\n']).count(), "{name}");
        for (found, expected) in found.split([',', '\n']).zip(expected.split([',', '\n'])) {
            match (found.parse::<f64>(), expected.parse::<f64>()) {
                (Ok(found), Ok(expected)) => assert!((found - expected).abs() < ROUNDING, "{name}"),
                _ => assert_eq!(found, expected, "{name}"),
            }
        }
    }
}
