//! The first byte picks the options. The rest is up to three files split at `~~`, with labels last.
#![no_main]

use mlr_core::ValueKind;
use mlr_io::{Missing, ReadOptions, Training, TrainingFiles};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, mut rest)) = bytes.split_first() else { return };
    let mut files = TrainingFiles { labels: "y".into(), ..TrainingFiles::default() };
    while !rest.is_empty() && files.inputs.len() < 3 {
        let end = rest.windows(2).position(|pair| pair == b"~~").unwrap_or(rest.len());
        let path =
            std::env::temp_dir().join(format!("mlr-fuzz-{}-{}", std::process::id(), files.inputs.len()));
        std::fs::write(&path, &rest[..end]).unwrap();
        files.inputs.push(path);
        rest = rest.get(end + 2..).unwrap_or_default();
    }
    if files.inputs.len() > 1 {
        files.labels = files.inputs.pop().unwrap().display().to_string();
    }
    let values = ValueKind::ALL[usize::from(choice) % 4];
    let missing = Missing::ALL[usize::from(choice) / 4 % 3];
    if let Ok(training) =
        Training::read(&files, &ReadOptions { values: Some(values), missing, ..ReadOptions::default() })
    {
        let _ = training.dataset();
    }
});
