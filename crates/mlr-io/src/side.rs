//! Finds the labels, weights, groups and folds.

use crate::error::{list, quote};
use crate::format::{self, Sheet};
use crate::labels::multi_label;
use crate::layout::words::{is_id_name, words};
use crate::layout::{Nearness, are_near_one, ids};
use crate::source::Source;
use crate::table::Table;
use crate::{Place, ReadOptions, Result, SideData};
use mlr_core::{Reading, ValueKind};
use std::path::Path;

/// What a side holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Labels,
    Weights,
    Groups,
    Folds,
}

impl Role {
    /// What one of its values is called.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Labels => "label",
            Self::Weights => "weight",
            Self::Groups => "group",
            Self::Folds => "fold",
        }
    }

    fn is_named_by(self, header: &str) -> bool {
        let is_synonym = |word: &String| {
            word.strip_suffix('s').unwrap_or(word) == self.noun()
                || (self == Self::Labels
                    && ["target", "y", "truth", "class", "actual"].contains(&word.as_str()))
        };
        words(header).iter().any(is_synonym) && !header.ends_with(char::is_numeric)
    }
}

/// Where one value for each row is found.
pub struct Side {
    pub role: Role,
    /// Each source that has it, with its column. All of them must agree.
    pub columns: Vec<(usize, usize)>,
    /// Whether it is a table of class columns.
    pub is_soft: bool,
}

/// A side whose file, if it has one, is open. The inputs' headers need not be settled yet.
pub struct Request<'a> {
    role: Role,
    /// What the user typed.
    given: &'a str,
    column: Option<&'a str>,
    location: Location<'a>,
}

enum Location<'a> {
    /// Any of the inputs.
    Inputs,
    /// The input at this path.
    Input(&'a Path),
    Own(Sheet<'a>),
}

/// Splits `FILE:COLUMN` at the colon that leaves a file. Either part may have colons of its own.
pub fn split_file_and_column(given: &str) -> Option<(&Path, Option<&str>)> {
    let whole = (Path::new(given), None);
    let splits = given.rmatch_indices(':').map(|(at, _)| (Path::new(&given[..at]), Some(&given[at + 1..])));
    [whole].into_iter().chain(splits).find(|(path, _)| path.exists())
}

impl<'a> Request<'a> {
    pub fn open(
        data: SideData<'a>,
        role: Role,
        inputs: &[Source<'_>],
        options: &ReadOptions,
    ) -> Result<Self> {
        let own = |given, sheet| Self { role, given, column: None, location: Location::Own(sheet) };
        let given = match data {
            SideData::Coded(name, coded) => return Ok(own(name, Sheet::Coded(name.into(), coded))),
            SideData::Frame(frame) => return Ok(own(frame.place, as_table(frame.to_sheet()?)?)),
            SideData::Named(given) => given,
        };
        // A folder is a Parquet table, unless it only happens to share a column's name.
        let is_table = |(path, _): &(&Path, _)| {
            !path.is_dir() || !inputs.iter().any(|input| may_have_column(input, given))
        };
        let Some((path, column)) = split_file_and_column(given).filter(is_table) else {
            return Ok(Self { role, given, column: Some(given), location: Location::Inputs });
        };
        if column.is_some() && inputs.iter().any(|input| is_at(input, path)) {
            return Ok(Self { role, given, column, location: Location::Input(path) });
        }
        let mut sheets = format::open(path, options, &Reading::default())?;
        sheets.retain(|(name, sheet)| match (sheet, column) {
            (Sheet::Unreadable(_), _) => false,
            (Sheet::Table(table), Some(column)) => table.header.is_none() || table.find(column).is_some(),
            _ => column.is_none() || name.is_none() || name.as_deref() == column,
        });
        let absent =
            || Place::file(given).invalid(format!("there is no such column or array of {}s", role.noun()));
        let (name, sheet) = sheets.pop().ok_or_else(absent)?;
        Ok(Self { column: column.filter(|_| name.is_none()), ..own(given, as_table(sheet)?) })
    }

    /// Its table, if it has one of its own.
    pub fn table(&self) -> Option<&Table> {
        match &self.location {
            Location::Own(Sheet::Table(table)) => Some(table),
            _ => None,
        }
    }

    /// Claims the column in the inputs, or adds a source for it.
    pub fn resolve(self, sources: &mut Vec<Source<'a>>, options: &ReadOptions) -> Result<Side> {
        let Self { role, given, column, location } = self;
        let mut table = match location {
            Location::Inputs => return claim(sources, role, given, given, |_| true),
            Location::Input(path) => {
                return claim(sources, role, given, column.unwrap_or(given), |input| is_at(input, path));
            }
            Location::Own(Sheet::Table(table)) => table,
            Location::Own(sheet) => {
                sources.push(Source::beside(sheet));
                return Ok(Side { role, columns: vec![(sources.len() - 1, 0)], is_soft: false });
            }
        };
        let expected_rows = sources.iter().find(|source| source.has_predictions).map_or(0, Source::rows);
        settle_header(&mut table, expected_rows, column);
        let named = column.map(|name| find_column(&table, name)).transpose()?;
        let is_role = |column: usize| match named {
            Some(named) => column == named,
            None => table.name(column).is_some_and(|name| role.is_named_by(name)),
        };
        let all = 0..table.columns.len();
        // Unless a name marks the column, distinct whole numbers could be the weights or groups themselves.
        let is_marked = role == Role::Labels || all.clone().any(is_role);
        let values = if is_marked { ValueKind::Probabilities } else { ValueKind::Scores };
        let ids = ids::id_columns(&table, options.id.as_deref(), values, |column| !is_role(column));
        let is_id_like = |&column: &usize| {
            let is_named_so = table.index.contains(&column) || table.name(column).is_some_and(is_id_name);
            all.len() > 1 && (ids.contains(&column) || (is_named_so && !is_role(column)))
        };
        let (excluded, rest): (Vec<usize>, Vec<usize>) = all.clone().partition(is_id_like);
        let by_role: Vec<usize> = rest.iter().copied().filter(|&column| is_role(column)).collect();
        let (column, is_soft) = match named {
            Some(column) => (column, false),
            None => choose_column(&mut table, role, &rest, &by_role)?,
        };
        let claimed = if is_soft { Vec::new() } else { vec![column] };
        sources.push(Source { ids, claimed, excluded, ..Source::beside(Sheet::Table(table)) });
        Ok(Side { role, columns: vec![(sources.len() - 1, column)], is_soft })
    }
}

fn as_table(sheet: Sheet<'_>) -> Result<Sheet<'_>> {
    match sheet {
        Sheet::Array(array) => array.to_table().map(Sheet::Table),
        other => Ok(other),
    }
}

fn is_at(input: &Source<'_>, path: &Path) -> bool {
    // Comparing opens both files, which would block on a pipe.
    let is_same = |own: &Path| {
        own == path
            || (own.is_file() && path.is_file() && same_file::is_same_file(own, path).unwrap_or(false))
    };
    input.path.as_deref().is_some_and(is_same)
}

fn may_have_column(input: &Source<'_>, name: &str) -> bool {
    input.table().is_some_and(|table| table.find(name).is_some() || table.first_row_has(name))
}

/// A column by its name or, with no header, by its number from 1.
fn find_column(table: &Table, name: &str) -> Result<usize> {
    let by_number = || {
        name.parse::<usize>()
            .ok()?
            .checked_sub(1)
            .filter(|&at| table.header.is_none() && at < table.columns.len())
    };
    table.find(name).or_else(by_number).ok_or_else(|| {
        let first_row =
            (0..table.columns.len()).filter(|_| table.rows() > 0).map(|column| table.text(column, 0));
        let known = table.header.as_ref().map_or_else(|| list(first_row), list);
        table
            .place(None, None)
            .invalid(format!("no one column is named {}; it begins with {known}", quote(name)))
    })
}

/// Takes the column or array of this name from the inputs that are `wanted`.
fn claim(
    sources: &mut [Source<'_>],
    role: Role,
    given: &str,
    name: &str,
    wanted: impl Fn(&Source<'_>) -> bool,
) -> Result<Side> {
    let mut side = Side { role, columns: Vec::new(), is_soft: false };
    for (index, source) in sources
        .iter_mut()
        .enumerate()
        .filter(|(_, source)| (source.path.is_some() || source.has_predictions) && wanted(source))
    {
        if let (Sheet::Array(array), true) = (&source.sheet, source.array_name.as_deref() == Some(name)) {
            let mut table = array.to_table()?;
            let all: Vec<usize> = (0..table.columns.len()).collect();
            side.is_soft = choose_column(&mut table, role, &all, &[])?.1;
            *source = Source::beside(Sheet::Table(table));
            side.columns.push((index, 0));
        } else if let Some(column) =
            source.table().and_then(|table| table.find(name).or_else(|| table.first_item_of(name)))
        {
            if source.table().is_some_and(|table| table.find(name).is_none()) {
                let place = source.place(None, Some(column));
                return Err(if role == Role::Labels {
                    multi_label(place)
                } else {
                    place.invalid("this is a list, not one value a row")
                });
            }
            source.claimed.push(column);
            side.columns.push((index, column));
        }
    }
    if side.columns.is_empty() {
        let header =
            sources.iter().filter(|source| wanted(source)).find_map(|source| source.table()?.header.as_ref());
        let known = header.map_or_default(|header| format!(", whose columns are {}", list(header)));
        let problem =
            format!("no file or column of the input has this name, for the {}s{known}", role.noun());
        return Err(Place::file(given).invalid(problem));
    }
    Ok(side)
}

/// The side's column among the `rest`, and whether all of them are soft targets.
fn choose_column(table: &mut Table, role: Role, rest: &[usize], by_role: &[usize]) -> Result<(usize, bool)> {
    if let [only] = rest {
        return Ok((*only, false));
    }
    if role == Role::Labels && rest.len() > 1 {
        if rest.iter().all(|&column| table.is_truth(column)) {
            rest.iter().for_each(|&column| table.count_truths(column));
        }
        let sum = |row: usize| rest.iter().map(|&column| table.numbers(column)[row]).sum::<f64>();
        let are_shares = rest
            .iter()
            .all(|&column| table.sample().all(|row| (0.0..=1.0).contains(&table.numbers(column)[row])));
        let are_flags = are_shares && !rest.iter().any(|&column| table.has_fractions(column));
        if are_flags
            && by_role.len() != 1
            && let Some(row) = (0..table.rows()).find(|&row| sum(row) > 1.0)
        {
            return Err(multi_label(table.place(Some(row), None)));
        }
        if are_shares && are_near_one(table.sample().map(sum), Nearness::Rough) {
            return Ok((rest[0], true));
        }
    }
    if let [only] = by_role {
        return Ok((*only, false));
    }
    let names = rest.iter().map(|&column| table.name(column).map_or((column + 1).to_string(), str::to_owned));
    let question = format!("any of the columns {} could hold the {}s", list(names), role.noun());
    Err(table.place(None, None).ambiguous(question, "FILE:COLUMN, or --decimal comma"))
}

/// A file of labels may hold words alone, so its header shows mostly by being one row too many.
fn settle_header(table: &mut Table, expected_rows: usize, wanted: Option<&str>) {
    if !table.is_undecided() {
        return;
    }
    let last = table.columns.len() - 1;
    let is_name = |table: &Table| {
        let first = table.text(last, 0);
        let comes_again = |row| table.text(last, row).trim().eq_ignore_ascii_case(first.trim());
        table.is_word(last, 0) && !(1..table.rows()).any(comes_again)
    };
    if last > 0 {
        let has_id_name = (0..=last).any(|column| is_id_name(&table.text(column, 0)));
        let has_wanted = wanted.is_some_and(|name| name.parse::<f64>().is_err() && table.first_row_has(name));
        let is_count = (0..=last).all(|column| table.text(column, 0) == column.to_string());
        let is_spare_row = (table.rows() != expected_rows && is_name(table))
            || (table.rows() == expected_rows + 1 && is_count);
        if has_id_name || has_wanted || is_spare_row {
            table.take_header();
        }
        return;
    }
    // A name that the role goes by, or any word above numbers, is no label whatever the count.
    let is_plainly_a_name = |table: &Table| {
        let is_role_name = [Role::Labels, Role::Weights, Role::Groups, Role::Folds]
            .iter()
            .any(|role| words(&table.text(0, 0)) == [role.noun()]);
        let is_above_numbers = table.rows() > 1 && table.sample().skip(1).all(|row| !table.is_word(0, row));
        table.header.is_none()
            && (is_role_name || is_above_numbers || wanted.is_some_and(|name| table.first_row_has(name)))
    };
    // pandas calls an unnamed series `0`. Lines above a header are its title.
    let is_series_name = |table: &Table| table.rows() == expected_rows + 1 && table.text(0, 0) == "0";
    while table.rows() > 0
        && (is_series_name(table)
            || (is_name(table) && (table.rows() > expected_rows || is_plainly_a_name(table))))
    {
        table.take_header();
    }
}
