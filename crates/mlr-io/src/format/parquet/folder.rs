//! A table that Spark, Dask or pyarrow wrote as a folder of parts.

use super::Bytes;
use crate::error::list;
use crate::layout::words::words;
use crate::table::{Column, MAX_CELLS, Table};
use crate::{Error, Place, Result};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Far more levels of partitions than any table has. It ends a loop of links.
const MAX_DEPTH: usize = 16;

/// The parts' rows in the order of their names. A folder named `key=value` adds that column.
pub fn read_folder(file: String, folder: &Path) -> Result<Table> {
    if folder.join("_delta_log").exists() {
        return Err(Place::file(&file)
            .invalid("a Delta table keeps parts that it no longer uses; export it as Parquet"));
    }
    let mut parts = Vec::new();
    list_parts(folder, 0, &mut parts).map_err(|error| Error::Io { place: Place::file(&file), error })?;
    let mut whole: Option<Table> = None;
    for path in parts {
        let name = path.display().to_string();
        let bytes = Bytes::open(&path)?;
        if !bytes.starts_with(b"PAR1") {
            return Err(Place::file(&name)
                .invalid("a folder must hold the parts of one Parquet table; name other files one by one"));
        }
        let mut part = super::read(name, bytes)?;
        add_partition_columns(&mut part, path.strip_prefix(folder).unwrap_or(&path));
        match &mut whole {
            _ if part.rows() == 0 => {}
            Some(whole) => append(whole, &part)?,
            None => whole = Some(part),
        }
    }
    let mut whole = whole.ok_or_else(|| Place::file(&file).invalid("the folder holds no rows of Parquet"))?;
    drop_repeating_count(&mut whole);
    Ok(Table { file, ..whole })
}

/// Writers keep their own notes in files that begin with `_` or `.`.
fn list_parts(folder: &Path, depth: usize, parts: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut paths: Vec<PathBuf> =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    paths.retain(|path| !name(path).starts_with(['_', '.']));
    // Dask does not pad its numbers, and part 10 comes after part 9.
    let natural = |word: String| (word.parse::<u64>().ok(), word);
    paths.sort_by_cached_key(|path| {
        (words(&name(path)).into_iter().map(natural).collect::<Vec<_>>(), name(path))
    });
    for path in paths {
        if path.is_dir() && depth < MAX_DEPTH {
            list_parts(&path, depth + 1, parts)?
        } else {
            parts.push(path)
        }
    }
    Ok(())
}

fn add_partition_columns(part: &mut Table, path: &Path) {
    for folder in path.parent().into_iter().flatten() {
        let folder = folder.to_string_lossy();
        if let Some((key, value)) = folder.split_once('=').filter(|(key, _)| part.find(key).is_none()) {
            part.columns.push(Column::of_word(value, part.rows()));
            part.header.get_or_insert_default().push(key.to_owned());
        }
    }
}

fn append(whole: &mut Table, part: &Table) -> Result<()> {
    let refuse = |problem: String| Err(part.place(None, None).invalid(problem));
    if whole.header != part.header {
        let [ours, theirs] = [part, whole].map(|table| list(table.header.iter().flatten()));
        return refuse(format!(
            "its columns are {ours}, but those of {} are {theirs}",
            whole.place(None, None)
        ));
    }
    if (whole.rows() + part.rows()) * whole.columns.len() > MAX_CELLS {
        return refuse(format!("the parts up to this one have more than {MAX_CELLS} cells"));
    }
    whole.columns.iter_mut().zip(&part.columns).for_each(|(column, more)| column.append(more));
    Ok(())
}

/// An unnamed index that starts again in each part tells no rows apart.
fn drop_repeating_count(table: &mut Table) {
    let &[column] = &table.index[..] else { return };
    let is_unnamed = table.name(column).is_some_and(crate::layout::words::is_index_name);
    let mut seen = HashSet::new();
    if is_unnamed && !(0..table.rows()).all(|row| seen.insert(table.text(column, row).into_owned())) {
        table.index.clear();
        table.columns.remove(column);
        table.header.get_or_insert_default().remove(column);
    }
}
