//! Parquet files with flat columns.

use crate::table::{Column, MAX_CELLS, Table};
use crate::{Place, Result};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use std::path::Path;

pub fn read(file: String, path: &Path) -> Result<Table> {
    // The record reader panics on some damaged files and on types that it does not know.
    let outcome = std::panic::catch_unwind(|| read_columns(path));
    match outcome
        .unwrap_or_else(|_| Err(ParquetError::General("it is damaged or has an unusual column".into())))
    {
        Ok((header, columns)) => Ok(Table { file, header: Some(header), columns, ..Table::default() }),
        Err(error) => {
            Err(Place::file(&file).invalid(format!("cannot read this Parquet file: {:?}", error.to_string())))
        }
    }
}

fn read_columns(path: &Path) -> Result<(Vec<String>, Vec<Column>), ParquetError> {
    let reader = SerializedFileReader::new(std::fs::File::open(path)?)?;
    let metadata = reader.metadata().file_metadata();
    let mut header: Vec<String> =
        metadata.schema().get_fields().iter().map(|field| field.name().to_owned()).collect();
    let most_rows = MAX_CELLS / header.len().max(1);
    if metadata.num_rows() as u64 > most_rows as u64 {
        return Err(ParquetError::General(format!("it has more than {MAX_CELLS} cells")));
    }
    let mut columns = vec![Column::default(); header.len()];
    for row in reader.get_row_iter(None)?.take(metadata.num_rows() as usize) {
        for (column, (_, field)) in columns.iter_mut().zip(row?.get_column_iter()) {
            match *field {
                Field::Null => column.push(f64::NAN, None),
                Field::Float16(value) => column.push(value.into(), None),
                Field::Float(value) => column.push(value.into(), None),
                Field::Double(value) => column.push(value, None),
                Field::Int(value) => column.push(value.into(), None),
                Field::Long(value) => column.push_integer(value.into()),
                Field::Str(ref text) => column.push(text.parse().unwrap_or(f64::NAN), Some(text)),
                _ => {
                    let text = field.to_string();
                    column.push(text.parse().unwrap_or(f64::NAN), Some(&text));
                }
            }
        }
    }
    // Pandas keeps an evenly spaced index in the metadata, and any other as a column.
    let pandas = metadata.key_value_metadata().into_iter().flatten().find(|pair| pair.key == "pandas");
    let pandas: serde_json::Value =
        pandas.and_then(|pair| serde_json::from_str(pair.value.as_ref()?).ok()).unwrap_or_default();
    let index = &pandas["index_columns"][0];
    if let (Some(start), Some(step), Some(first)) =
        (index["start"].as_f64(), index["step"].as_f64(), columns.first())
    {
        columns.push(Column::of_numbers(
            (0..first.numbers.len()).map(|row| start + step * row as f64).collect(),
        ));
        header.push(index["name"].as_str().unwrap_or_default().to_owned());
    }
    Ok((header, columns))
}
