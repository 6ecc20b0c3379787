//! Opens the files, and finds the columns of labels, weights, groups and folds.

use crate::error::{list, quote};
use crate::format::{self, Sheet};
use crate::layout::roles::id_column;
use crate::layout::settle_header;
use crate::layout::words::{is_id_name, words};
use crate::member::{Source, is_plain_block};
use crate::table::Table;
use crate::{Place, ReadOptions, Result};
use mlr_core::ValueKind;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Each file's name: its stem or, where stems are shared, the nearest part of its path that differs.
fn file_names(paths: &[PathBuf]) -> Vec<String> {
    let absolute: Vec<PathBuf> =
        paths.iter().map(|path| std::path::absolute(path).unwrap_or(path.clone())).collect();
    let text = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let stems: Vec<String> = paths.iter().map(|path| text(path.file_stem())).collect();
    let name = |at: usize| {
        let twins: Vec<&PathBuf> = absolute
            .iter()
            .zip(&stems)
            .filter(|(_, stem)| **stem == stems[at])
            .map(|(path, _)| path)
            .collect();
        let part = |path: &Path, depth: usize| text(path.iter().rev().nth(depth));
        let tells_apart = |&depth: &usize| {
            twins.iter().map(|path| part(path, depth)).collect::<HashSet<_>>().len() == twins.len()
        };
        let depth = (1..absolute[at].iter().count()).chain([0]).find(tells_apart).filter(|_| twins.len() > 1);
        depth.map_or(stems[at].clone(), |depth| part(&absolute[at], depth))
    };
    let distinct = stems.iter().collect::<HashSet<_>>().len() == stems.len();
    if distinct { stems.clone() } else { (0..paths.len()).map(name).collect() }
}

/// Opens the files of predictions. Their id columns are not chosen yet.
pub fn open_inputs(
    paths: &[PathBuf],
    options: &ReadOptions,
    values: ValueKind,
    classes: &[String],
) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for (path, file_name) in paths.iter().zip(file_names(paths)) {
        let sheets = format::open(path, options)?;
        let arrays = sheets.iter().filter(|(_, sheet)| matches!(sheet, Sheet::Array(_))).count();
        for (own_name, sheet) in sheets {
            // Beside arrays of predictions, an archive's plain lists are labels and the like.
            let has_predictions = arrays == 0 || matches!(sheet, Sheet::Array(_));
            let sheet = match sheet {
                Sheet::Array(array) if is_plain_block(&array, values) => Sheet::Array(array),
                Sheet::Array(array) => Sheet::Table(array.to_table()?),
                Sheet::Table(mut table) => settle_header(&mut table, options.header, values, classes)
                    .map(|()| Sheet::Table(table))?,
            };
            let name = own_name.filter(|_| arrays > 1).unwrap_or(file_name.clone());
            sources.push(Source { sheet, name, id: None, claimed: Vec::new(), has_predictions });
        }
    }
    if sources.is_empty() {
        return Err(Place::file("the input").invalid("it holds no predictions"));
    }
    Ok(sources)
}

/// Chooses the inputs' id columns, once the other roles are known.
pub fn choose_ids(sources: &mut [Source], options: &ReadOptions, values: ValueKind) -> Result<()> {
    for source in sources.iter_mut().filter(|source| source.has_predictions) {
        source.id = source.table().and_then(|table| {
            id_column(table, options.id.as_deref(), values, |column| !source.claimed.contains(&column))
        });
    }
    match options
        .id
        .as_deref()
        .filter(|&name| name != "none" && sources.iter().all(|source| source.id.is_none()))
    {
        Some(name) => Err(sources[0]
            .place(None, None)
            .invalid(format!("no column is named {}, as --id says", quote(name)))),
        None => Ok(()),
    }
}

/// Where one value for each row is found.
pub struct Side {
    /// Each source that has it, with its column. All of them must agree.
    pub columns: Vec<(usize, usize)>,
    /// Whether it is a table of class columns.
    pub is_soft: bool,
}

/// Finds `given`, a file or the name of a column of the inputs. `role` is the flag's name.
pub fn find(sources: &mut Vec<Source>, given: &str, role: &str, options: &ReadOptions) -> Result<Side> {
    let named = |(index, source): (usize, &Source)| Some((index, source.table()?.find(given)?));
    let columns: Vec<_> = sources.iter().enumerate().filter_map(named).collect();
    let path = Path::new(given);
    if !path.exists() || (path.is_dir() && !columns.is_empty()) {
        columns.iter().for_each(|&(source, column)| sources[source].claimed.push(column));
        if columns.is_empty() {
            let header = sources.iter().find_map(|source| source.table()?.header.as_ref());
            let known =
                header.map_or(String::new(), |header| format!(", whose columns are {}", list(header)));
            return Err(Place::file(given)
                .invalid(format!("--{role} is neither a file nor a column of the input{known}")));
        }
        return Ok(Side { columns, is_soft: false });
    }
    let mut table = match format::open(path, options)?.pop() {
        Some((_, Sheet::Table(table))) => table,
        Some((_, Sheet::Array(array))) => array.to_table()?,
        None => return Err(Place::file(given).invalid("the archive is empty")),
    };
    settle_side_header(&mut table, sources[0].rows());
    let is_role = |column: usize| {
        let is_synonym = |word: &String| {
            role.starts_with(word.as_str()) && word.len() + 1 >= role.len()
                || (role == "labels" && ["target", "y", "truth", "class", "actual"].contains(&word.as_str()))
        };
        table
            .name(column)
            .is_some_and(|name| words(name).iter().any(is_synonym) && !name.ends_with(char::is_numeric))
    };
    // Unless a name marks the column, distinct whole numbers could be the weights or groups themselves.
    let is_marked = role == "labels" || (0..table.columns.len()).any(is_role);
    let (asked, values) =
        (options.id.as_deref(), if is_marked { ValueKind::Probabilities } else { ValueKind::Scores });
    let id = id_column(&table, asked, values, |column| !is_role(column));
    let is_id_like = |column: usize| {
        Some(column) == id || (table.name(column).is_some_and(is_id_name) && !is_role(column))
    };
    let all = 0..table.columns.len();
    let rest: Vec<usize> = all.clone().filter(|&column| all.len() == 1 || !is_id_like(column)).collect();
    let by_role: Vec<usize> = rest.iter().copied().filter(|&column| is_role(column)).collect();
    let is_share =
        |&column: &usize| table.sample().all(|row| (0.0..=1.0).contains(&table.numbers(column)[row]));
    let (column, is_soft) = match (&rest[..], &by_role[..]) {
        ([only], _) => (*only, false),
        ([first, _, ..], _)
            if role == "labels" && rest.iter().all(is_share) && sums_to_one(&table, &rest) =>
        {
            (*first, true)
        }
        (_, [only]) => (*only, false),
        _ => {
            let names =
                rest.iter().map(|&column| table.name(column).map_or((column + 1).to_string(), str::to_owned));
            let question = format!("any of the columns {} could hold the {role}", list(names));
            return Err(table
                .place(None, None)
                .ambiguous(question, "a header that names the column, or --decimal comma"));
        }
    };
    let claimed = all.filter(|column| !rest.contains(column)).collect();
    sources.push(Source {
        sheet: Sheet::Table(table),
        name: role.into(),
        id,
        claimed,
        has_predictions: false,
    });
    Ok(Side { columns: vec![(sources.len() - 1, column)], is_soft })
}

fn sums_to_one(table: &Table, columns: &[usize]) -> bool {
    let is_near = |&row: &usize| {
        (columns.iter().map(|&column| table.numbers(column)[row]).sum::<f64>() - 1.0).abs() <= 0.051
    };
    4 * table.sample().filter(is_near).count() > 3 * table.sample().count()
}

/// A file of labels may hold words alone, so its header shows mostly by being one row too many.
fn settle_side_header(table: &mut Table, expected: usize) {
    let last = table.columns.len() - 1;
    let is_name = |table: &Table| {
        let first = table.text(last, 0);
        table.is_word(last, 0)
            && (1..table.rows()).all(|row| !table.text(last, row).trim().eq_ignore_ascii_case(first.trim()))
    };
    if !table.is_undecided() {
        return;
    }
    if last > 0 {
        let has_id_name = (0..=last).any(|column| is_id_name(&table.text(column, 0)));
        let is_count = (0..=last).all(|column| table.text(column, 0) == column.to_string());
        if has_id_name
            || (table.rows() != expected && is_name(table))
            || (table.rows() == expected + 1 && is_count)
        {
            table.take_header();
        }
        return;
    }
    // Pandas calls an unnamed series `0`. Lines above a header are its title.
    while table.rows() > expected
        && (is_name(table) || (table.rows() == expected + 1 && table.text(0, 0) == "0"))
    {
        table.take_header();
    }
}
