//! Parquet files and folders of them, read column by column according to their types.

mod folder;
mod leaf;
mod pages;
mod vector;

pub use folder::read_folder;

use super::Bytes;
use crate::table::{Column, MAX_CELLS, MAX_COLUMNS, Table};
use crate::{Place, Result};
use leaf::Leaf;
use mlr_kernels::parallel;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::Value;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Decoding a value takes about as long as reading this many.
const DECODING_WORK: usize = 16;

type Reader = SerializedFileReader<bytes::Bytes>;
type Decoded<T> = Result<T, ParquetError>;

fn fault(problem: impl Into<String>) -> ParquetError {
    ParquetError::General(problem.into())
}

/// The library panics on some damaged files.
fn without_panic<T>(read: impl FnOnce() -> Decoded<T>) -> Decoded<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(fault("it is damaged")))
}

pub fn read(file: String, bytes: Bytes<'static>) -> Result<Table> {
    match without_panic(|| read_table(&Reader::new(bytes::Bytes::from_owner(bytes))?)) {
        Ok(table) => Ok(Table { file, ..table }),
        Err(ParquetError::General(problem)) => Err(unreadable(&file, &problem)),
        Err(error) => Err(unreadable(&file, &error.to_string())),
    }
}

fn unreadable(file: &str, problem: &str) -> crate::Error {
    Place::file(file).invalid(format!("cannot read this Parquet file: {}", crate::printable(problem)))
}

fn read_table(reader: &Reader) -> Decoded<Table> {
    let metadata = reader.metadata().file_metadata();
    let schema = metadata.schema_descr();
    let rows = usize::try_from(metadata.num_rows()).map_err(|_| fault("it is damaged"))?;
    if schema.num_columns() == 0 || rows.saturating_mul(schema.num_columns()) > MAX_CELLS {
        return Err(fault(format!("it has no columns, or more than {MAX_CELLS} cells")));
    }
    let leaves: Vec<usize> = (0..schema.num_columns()).collect();
    let fields = leaves.chunk_by(|&a, &b| schema.get_column_root_idx(a) == schema.get_column_root_idx(b));
    let work = DECODING_WORK * rows * leaves.len();
    let mut header = Vec::new();
    let mut columns = Vec::new();
    for field in
        parallel::map(fields.collect(), work, |leaves| without_panic(|| read_field(reader, leaves, rows)))
    {
        for (name, column) in field? {
            header.push(name);
            columns.push(column);
        }
    }
    if columns.len() > MAX_COLUMNS {
        return Err(fault(format!("it has more than {MAX_COLUMNS} columns")));
    }
    let mut table = Table { header: Some(header), columns, ..Table::default() };
    let pandas = metadata.key_value_metadata().into_iter().flatten().find(|pair| pair.key == "pandas");
    let pandas: Value =
        pandas.and_then(|pair| serde_json::from_str(pair.value.as_ref()?).ok()).unwrap_or_default();
    for level in pandas["index_columns"].as_array().into_iter().flatten() {
        add_index_level(&mut table, level);
    }
    Ok(table)
}

/// The columns of one top-level field: itself, a struct's fields, or the items of a list or a vector.
fn read_field(reader: &Reader, leaves: &[usize], rows: usize) -> Decoded<Vec<(String, Column)>> {
    let schema = reader.metadata().file_metadata().schema_descr();
    let root = schema.get_column_root(leaves[0]).name();
    // Maps, nested lists and lists of any length are no predictions, but they keep their place.
    let items = |name: &str, spread: Option<Vec<Column>>| match spread {
        Some(columns) => {
            columns.into_iter().enumerate().map(|(at, column)| (format!("{name}[{at}]"), column)).collect()
        }
        None => vec![(format!("{name}[]"), Column::of_word("(list)", rows))],
    };
    let read = |&leaf: &usize| Leaf::read(reader, leaf, rows);
    let inner_names: Vec<String> =
        leaves.iter().filter_map(|&leaf| schema.column(leaf).path().parts().get(1).cloned()).collect();
    if inner_names == vector::SPARK_FIELDS {
        return Ok(items(root, vector::from_spark(&leaves.iter().map(read).collect::<Decoded<Vec<_>>>()?)?));
    }
    let mut columns = Vec::new();
    for leaf in leaves {
        let descriptor = schema.column(*leaf);
        let name = descriptor.path().parts().join(".");
        if descriptor.max_rep_level() == 0 {
            columns.push((name, read(leaf)?.cells));
            continue;
        }
        // A list's path ends in two names that the format prescribes.
        let list_name = name.rsplitn(3, '.').last().unwrap_or(root);
        let leaf = read(leaf)?;
        let spread = if descriptor.max_rep_level() == 1 { vector::from_list(&leaf)? } else { None };
        columns.extend(items(list_name, spread));
    }
    Ok(columns)
}

/// pandas stores an index level as a column, and names it. An evenly spaced one it only describes.
fn add_index_level(table: &mut Table, level: &Value) {
    if let Some(name) = level.as_str() {
        table.index.extend(table.find(name));
        return;
    }
    let [Some(start), Some(stop), Some(step)] =
        ["start", "stop", "step"].map(|end| level[end].as_i64().map(i128::from))
    else {
        return;
    };
    // Other tools pass the description on after they filter the rows. pyarrow then ignores it too.
    let length = (stop - start + step - step.signum()).checked_div(step);
    let name = level["name"].as_str().unwrap_or_default();
    if length != Some(table.rows() as i128) || table.find(name).is_some() {
        return;
    }
    let mut column = Column::default();
    (0..table.rows()).for_each(|row| column.push_integer(start + step * row as i128));
    table.index.push(table.columns.len());
    table.columns.push(column);
    table.header.get_or_insert_default().push(name.to_owned());
}
