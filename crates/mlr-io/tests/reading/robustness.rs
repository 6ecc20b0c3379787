//! No input causes a panic, and whatever is accepted is a probability.

use crate::{NAMED_LABELS, arrays, plain, read_with, table};
use mlr_core::ValueKind;
use mlr_io::{Missing, ReadOptions};
use proptest::prelude::*;
use proptest::sample::{Index, select};

fn samples() -> Vec<Vec<u8>> {
    let wide = table("a_0;a_1;a_2;b_0;b_1;b_2\n", "{a0};{a1};{a2};{b0};{b1};{b2}");
    let texts = [
        plain('a'),
        wide,
        table("", "{a0} {a1} {a2}"),
        table(",p\n", "#,{a0}"),
        NAMED_LABELS.into(),
        table("", "{y}"),
    ];
    texts.into_iter().map(String::into_bytes).chain([arrays::stack(), arrays::archive()]).collect()
}

fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let edit = (any::<Index>(), 0..12usize, "[,;\t \n\"#_.é01-]{0,3}|id|NA|1e999|\\x00");
    (select(samples()), proptest::collection::vec(edit, 0..4)).prop_map(|(mut bytes, edits)| {
        for (place, length, text) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + length), text.bytes());
        }
        bytes
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3_000, rng_seed: proptest::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_files_never_panic(input in damaged(), labels in damaged(), values in select(ValueKind::ALL), missing in select(Missing::ALL)) {
        let options = ReadOptions { values: Some(values), missing, ..ReadOptions::default() };
        if let Ok(found) = read_with(&[("a", &input), ("y", &labels)], "y", &options) {
            prop_assert!(found.probabilities.chunks(found.classes.len()).all(|row| (row.iter().sum::<f64>() - 1.0).abs() < 1e-12));
        }
    }
}
