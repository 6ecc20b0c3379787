//! Opens the inputs, and names each of their tables and arrays.

use crate::format::{self, Sheet};
use crate::table::Table;
use crate::{Frame, Place, ReadOptions, Result};
use mlr_core::Reading;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// A table or an array, with the roles of its columns.
pub struct Source<'a> {
    pub sheet: Sheet<'a>,
    /// The name that its classifier takes, if it holds one.
    pub name: Option<String>,
    /// Other names that it could go by: its file's, its folder's, and its own in an archive.
    pub aliases: Vec<String>,
    pub path: Option<PathBuf>,
    /// Its name within an archive.
    pub array_name: Option<String>,
    /// Whether it is known to hold one classifier and no more.
    pub is_item: bool,
    /// Whether it may hold predictions, and not only labels or the like.
    pub has_predictions: bool,
    /// The columns that tell its rows apart.
    pub ids: Vec<usize>,
    /// Columns that hold labels, weights and the like.
    pub claimed: Vec<usize>,
    /// Columns that are not predictions, since `--columns` left them out. They may be ids.
    pub excluded: Vec<usize>,
    /// Columns that `--ignore` keeps from any role.
    pub ignored: Vec<usize>,
}

impl<'a> Source<'a> {
    /// A source of labels, weights or the like.
    pub fn beside(sheet: Sheet<'a>) -> Self {
        Self {
            sheet,
            name: None,
            aliases: Vec::new(),
            path: None,
            array_name: None,
            is_item: false,
            has_predictions: false,
            ids: Vec::new(),
            claimed: Vec::new(),
            excluded: Vec::new(),
            ignored: Vec::new(),
        }
    }

    pub fn table(&self) -> Option<&Table> {
        match &self.sheet {
            Sheet::Table(table) => Some(table),
            _ => None,
        }
    }

    pub fn rows(&self) -> usize {
        match &self.sheet {
            Sheet::Table(table) => table.rows(),
            Sheet::Array(array) => array.rows(),
            Sheet::Coded(_, coded) => coded.codes.len(),
            Sheet::Unreadable(_) => 0,
        }
    }

    pub fn place(&self, row: Option<usize>, column: Option<usize>) -> Place {
        let (file, column) = match &self.sheet {
            Sheet::Table(table) => return table.place(row, column),
            Sheet::Array(array) => (&array.file, column),
            Sheet::Coded(file, _) | Sheet::Unreadable(file) => (file, None),
        };
        Place {
            file: file.clone(),
            row: row.map(|row| format!("row {row}")),
            column: column.map(|column| column.to_string()),
        }
    }

    /// The source as a whole, for a message.
    pub fn whole(&self) -> Place {
        self.place(None, None)
    }

    /// A column's header, if it has one.
    pub fn header(&self, column: usize) -> Option<&str> {
        self.table()?.name(column)
    }

    /// The columns that have no other role, and so may be predictions.
    pub fn free_columns(&self) -> Vec<usize> {
        let Some(table) = self.table() else { return Vec::new() };
        let taken: HashSet<&usize> = [&self.ids, &self.claimed, &self.excluded, &self.ignored, &table.index]
            .into_iter()
            .flatten()
            .collect();
        (0..table.columns.len()).filter(|column| !taken.contains(column)).collect()
    }
}

/// Opens files of predictions. `remembered` says how a model's training files were read.
pub fn open_files(
    paths: &[PathBuf],
    options: &ReadOptions,
    remembered: &Reading,
) -> Result<Vec<Source<'static>>> {
    let mut sources = Vec::new();
    for (path, file_name) in paths.iter().zip(file_names(paths)) {
        let sheets = format::open(path, options, remembered)?;
        let arrays = sheets.iter().filter(|(_, sheet)| matches!(sheet, Sheet::Array(_))).count();
        let folder = part_from_end(&std::path::absolute(path).unwrap_or_default(), 1);
        for (array_name, sheet) in sheets {
            let has_predictions = match sheet {
                Sheet::Array(_) => true,
                // Beside arrays of predictions, an archive's plain lists are labels and the like.
                Sheet::Table(_) => arrays == 0,
                Sheet::Coded(..) | Sheet::Unreadable(_) => false,
            };
            let own_name = array_name.clone().filter(|_| arrays > 1);
            let aliases = match own_name {
                Some(_) => Vec::new(),
                None => array_name.iter().cloned().chain([text(path.file_stem()), folder.clone()]).collect(),
            };
            let name = own_name.or(Some(file_name.clone()));
            let path = Some(path.clone());
            sources.push(Source {
                name,
                aliases,
                path,
                array_name,
                has_predictions,
                ..Source::beside(sheet)
            });
        }
    }
    Ok(sources)
}

pub fn open_frames<'a>(frames: &[Frame<'a>]) -> Result<Vec<Source<'a>>> {
    let open = |frame: &Frame<'a>| {
        let name = frame.name.map(str::to_owned);
        Ok(Source {
            name,
            is_item: frame.is_item,
            has_predictions: true,
            ..Source::beside(frame.to_sheet()?)
        })
    };
    frames.iter().map(open).collect()
}

pub fn check_not_empty(sources: &[Source<'_>]) -> Result<()> {
    if !sources.iter().any(|source| source.has_predictions) {
        return Err(Place::file("the input").invalid("it holds no predictions"));
    }
    Ok(())
}

fn text(part: Option<&OsStr>) -> String {
    part.unwrap_or_default().to_string_lossy().into_owned()
}

fn part_from_end(path: &Path, depth: usize) -> String {
    text(path.iter().rev().nth(depth))
}

/// Each file's name: its stem or, where stems are shared, the nearest part of its path that differs.
fn file_names(paths: &[PathBuf]) -> Vec<String> {
    let mut names: Vec<String> = paths.iter().map(|path| text(path.file_stem())).collect();
    let mut by_stem = HashMap::<String, Vec<usize>>::new();
    for (position, stem) in names.iter().enumerate() {
        by_stem.entry(stem.clone()).or_default().push(position);
    }
    for twins in by_stem.values().filter(|twins| twins.len() > 1) {
        let absolute: Vec<PathBuf> =
            twins.iter().map(|&twin| std::path::absolute(&paths[twin]).unwrap_or_default()).collect();
        let parts_at = |depth| absolute.iter().map(|path| part_from_end(path, depth)).collect::<Vec<_>>();
        let are_distinct = |parts: &Vec<String>| parts.iter().collect::<HashSet<_>>().len() == parts.len();
        // The file's own name comes last, since it then differs only in its extension.
        let depths = (1..absolute[0].iter().count()).chain([0]);
        for (&twin, part) in twins.iter().zip(depths.map(parts_at).find(are_distinct).unwrap_or_default()) {
            names[twin] = part;
        }
    }
    names
}
