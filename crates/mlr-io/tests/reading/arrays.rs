//! .npy, .npz and Parquet.

use crate::{A, B, LABELS, NAMED_LABELS, assert_clean, plain, read, read_with};
use mlr_core::ValueKind;
use mlr_io::{Missing, ReadOptions};
use std::io::Write;

pub fn npy(dtype: &str, is_fortran: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!(
        "{{'descr': '{dtype}', 'fortran_order': {}, 'shape': ({shape}), }}",
        if is_fortran { "True" } else { "False" }
    );
    b"\x93NUMPY\x01\x00\x76\x00"
        .iter()
        .copied()
        .chain(format!("{header:117}\n").into_bytes())
        .chain(data)
        .collect()
}

pub fn stack() -> Vec<u8> {
    npy("<f8", false, "2, 4, 3", [A, B].as_flattened().as_flattened().iter().flat_map(|p| p.to_le_bytes()))
}

fn labels() -> Vec<u8> {
    npy("<i8", false, "4,", LABELS.iter().flat_map(|&label| i64::from(label).to_le_bytes()))
}

#[test]
fn any_usual_dtype_and_order_is_read() {
    let values = [A, B].as_flattened().as_flattened().to_vec();
    let fortran = (0..24).map(|at| [A, B][at % 2][at / 2 % 4][at / 8]);
    let side_by_side = (0..24).map(|at| [A, B][at / 3 % 2][at / 6][at % 3]);
    for (what, array) in [
        ("f8", stack()),
        (
            "big-endian f4",
            npy(">f4", false, "2, 4, 3", values.iter().flat_map(|&p| (p as f32).to_be_bytes())),
        ),
        (
            "f2",
            npy("<f2", false, "2, 4, 3", values.iter().flat_map(|&p| half::f16::from_f64(p).to_le_bytes())),
        ),
        ("Fortran", npy("<f8", true, "2, 4, 3", fortran.flat_map(f64::to_le_bytes))),
        ("N×PQ", npy("<f8", false, "4, 6", side_by_side.flat_map(f64::to_le_bytes))),
    ] {
        assert_clean(read(&[("p.npy", &array), ("y", &labels())], "y"), 2, what);
    }
    let strings =
        npy("<U4", false, "4,", "ant\0bee\0cow\0ant\0".chars().flat_map(|c| u32::from(c).to_le_bytes()));
    for labels in [
        strings,
        npy("|u1", false, "4, 1", [0, 1, 2, 0]),
        npy("|b1", false, "4, 3", [1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0]),
    ] {
        assert_clean(read(&[("a.csv", &plain('a')), ("y", &labels)], "y"), 1, "labels");
    }
}

pub fn archive() -> Vec<u8> {
    let block = |rows: [[f64; 3]; 4]| {
        npy("<f8", false, "4, 3", rows.as_flattened().iter().flat_map(|p| p.to_le_bytes()))
    };
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in [("rf.npy", block(A)), ("truth.npy", labels()), ("nn.npy", block(B))] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn an_archive_holds_named_classifiers_and_labels() {
    assert_eq!(assert_clean(read(&[("all.npz", &archive())], "truth"), 2, "").classifiers, ["rf", "nn"]);
}

#[test]
fn damaged_headers_are_refused_without_allocating() {
    let nested = "(".repeat(40);
    let shapes = ["9999999999, 9999999999, 3", "99999999999, 3", "0, 3", "-1, 3", &nested];
    let arrays = shapes.map(|shape| npy("<f8", false, shape, [0; 24]));
    let others = [
        stack()[..200].to_vec(),
        b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(),
        npy("|O", false, "4,", [0; 32]),
    ];
    for array in arrays.iter().chain(&others) {
        assert!(read(&[("p.npy", array), ("y", &NAMED_LABELS)], "y").unwrap_err().contains("p.npy"));
    }
}

/// The first classifier, with a column of ids or else with this metadata from pandas.
#[cfg(feature = "parquet")]
fn parquet(pandas: Option<&str>) -> Vec<u8> {
    use parquet::data_type::{ByteArrayType, DoubleType};
    let id = if pandas.is_none() { "required binary id (STRING);" } else { "" };
    let schema =
        format!("message table {{ required double ant; required double bee; required double cow; {id} }}");
    let schema = parquet::schema::parser::parse_message_type(&schema).unwrap();
    let mut writer =
        parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema.into(), Default::default())
            .unwrap();
    let mut group = writer.next_row_group().unwrap();
    for at in 0..3 + usize::from(pandas.is_none()) {
        let mut column = group.next_column().unwrap().unwrap();
        match at {
            3 => column.typed::<ByteArrayType>().write_batch(
                &["r0", "r1", "r2", "r3"].map(Into::into),
                None,
                None,
            ),
            class => column.typed::<DoubleType>().write_batch(&A.map(|row| row[class]), None, None),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.append_key_value_metadata(parquet::file::metadata::KeyValue::new(
        "pandas".into(),
        pandas.map(String::from),
    ));
    writer.into_inner().unwrap()
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_columns_are_read_by_name() {
    assert_clean(read(&[("a.parquet", &parquet(None)), ("y", &NAMED_LABELS)], "y"), 1, "");
}

#[cfg(feature = "parquet")]
#[test]
fn a_dictionary_with_a_false_count_is_refused_before_it_is_read() {
    /// In Thrift, these open a dictionary page's header and its count.
    const BEFORE_COUNT: [u8; 2] = [0x4c, 0x15];
    let mut file = parquet(None);
    let at = file.windows(2).position(|bytes| bytes == BEFORE_COUNT).unwrap();
    file[at + 2] = 0x7e;
    let message = read(&[("a.parquet", &file), ("y", &NAMED_LABELS)], "y").unwrap_err();
    assert!(message.contains("more values than bytes"), "{message}");
}

#[cfg(feature = "parquet")]
#[test]
fn a_range_index_in_the_metadata_aligns_the_rows() {
    let falling =
        r#"{"index_columns": [{"kind": "range", "name": "id", "start": 3, "stop": -1, "step": -1}]}"#;
    let labels = "id,label\n0,ant\n1,cow\n2,bee\n3,ant\n";
    assert_clean(read(&[("a.parquet", &parquet(Some(falling))), ("y", &labels)], "y"), 1, "");
}

#[test]
fn a_large_array_is_converted_through_temporary_files() {
    const ROWS: usize = 530_000;
    // The logits are 0, ln 2, ln 3 and ln 4, turned by the row's number. One row is missing.
    let logit = |at: usize| if at / 4 == 7 { f32::NAN } else { (((at + at / 4) % 4 + 1) as f32).ln() };
    let array =
        npy("<f4", false, &format!("2, {ROWS}, 4"), (0..8 * ROWS).flat_map(|at| logit(at).to_le_bytes()));
    let labels = npy("|u1", false, &format!("{ROWS},"), (0..ROWS).map(|row| (row % 4) as u8));
    let options =
        ReadOptions { values: Some(ValueKind::Logits), missing: Missing::Drop, ..Default::default() };
    let read = read_with(&[("p.npy", &array), ("y.npy", &labels)], "y.npy", &options).unwrap();
    let rows = (0..2).flat_map(|_| (0..ROWS).filter(|&row| row != 7));
    let expected = rows.flat_map(|row| (0..4).map(move |class| ((row + class) % 4 + 1) as f64 / 10.0));
    assert_eq!(read.probabilities.len(), 8 * (ROWS - 1));
    assert!(read.probabilities.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-7));
}
