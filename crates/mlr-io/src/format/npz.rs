//! NumPy's .npz archives.

use super::{Array, Bytes, MAX_BYTES, Sheet};
use crate::table::Table;
use crate::{Place, Result};
use std::io::{Cursor, Read};

/// Each array of two or more dimensions is a sheet. Those of one become the columns of tables,
/// as does a single column of whole numbers or words.
pub fn read(file: &str, bytes: &[u8]) -> Result<Vec<(Option<String>, Sheet<'static>)>> {
    let damaged = |error: &dyn ToString| {
        Place::file(file).invalid(format!("the archive is damaged: {:?}", error.to_string()))
    };
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(&error))?;
    if archive.decompressed_size().is_some_and(|size| size > MAX_BYTES.into()) {
        return Err(
            Place::file(file).invalid("the archive unpacks to over 16 GiB; save the arrays as .npy files")
        );
    }
    let mut sheets = Vec::new();
    let mut tables = Vec::<Table>::new();
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| damaged(&error))?;
        let path = entry.name().map_err(|error| damaged(&error))?;
        let Some(name) = path.strip_suffix(".npy").map(str::to_owned) else {
            return Err(
                Place::file(file).invalid("this is a zip archive but not an .npz; save a spreadsheet as CSV")
            );
        };
        let size = entry.size();
        let mut unpacked = Vec::new();
        entry.take(size.saturating_add(1)).read_to_end(&mut unpacked).map_err(|error| damaged(&error))?;
        let place = format!("{file}[{name}]");
        // Its checksum held, so it is whole, and only of a type such as dates or objects.
        let Ok(array) = Array::parse(place.clone(), Bytes::Owned(unpacked)) else {
            sheets.push((Some(name), Sheet::Unreadable(place)));
            continue;
        };
        let has_fractions = || (0..array.rows()).any(|row| array.number(row).fract().abs() > 0.0);
        match array.shape[..] {
            [] => {}
            [rows] | [rows, 1] if array.shape.len() == 1 || !has_fractions() => {
                let at = tables.iter().position(|table| table.rows() == rows).unwrap_or(tables.len());
                tables.resize(tables.len().max(at + 1), Table { file: file.to_owned(), ..Table::default() });
                tables[at].columns.append(&mut array.to_table()?.columns);
                tables[at].header.get_or_insert_default().push(name);
            }
            _ => sheets.push((Some(name), Sheet::Array(array))),
        }
    }
    sheets.extend(tables.into_iter().map(|table| (None, Sheet::Table(table))));
    Ok(sheets)
}
