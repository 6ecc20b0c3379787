//! One Parquet file, whose labels are its column `y`. The marks at either end are added.
#![no_main]

use mlr_io::{Missing, ReadOptions, Training, TrainingFiles};

libfuzzer_sys::fuzz_target!(
    // The reader turns the Parquet library's panics into errors, so only one that escapes is a fault.
    init: std::panic::set_hook(Box::new(|_| ())),
    |bytes: &[u8]| {
        let path = std::env::temp_dir().join(format!("mlr-fuzz-{}.parquet", std::process::id()));
        std::fs::write(&path, [b"PAR1", bytes, b"PAR1"].concat()).unwrap();
        let files = TrainingFiles { inputs: vec![path], labels: "y".into(), ..TrainingFiles::default() };
        let options = ReadOptions { missing: Missing::Drop, ..ReadOptions::default() };
        if let Ok(training) = Training::read(&files, &options) {
            let _ = training.dataset();
        }
    }
);
