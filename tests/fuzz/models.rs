//! Any model file that loads must predict probabilities.
#![no_main]

use mlr_core::Predictions;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = mlr_stack::Model::from_json(bytes) else { return };
    let shape = model.layout().shape();
    if shape.columns() <= 10_000 {
        let uniform = vec![1.0 / shape.classes() as f64; shape.columns()];
        let outputs = model.predict(&Predictions::from_matrix(model.layout(), &uniform).unwrap()).unwrap();
        assert!(
            outputs.iter().all(|p| (0.0..=1.0).contains(p))
                && (outputs.iter().sum::<f64>() - 1.0).abs() < 1e-6
        );
    }
});
