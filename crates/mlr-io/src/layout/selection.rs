//! Applies `--columns` and `--ignore`.

use crate::error::{list, quote};
use crate::source::Source;
use crate::{ReadOptions, Result};
use wildmatch::WildMatch;

/// Names that the user gave, and whether each has been met.
struct Patterns<'a> {
    flag: &'static str,
    given: Vec<(&'a str, WildMatch, bool)>,
}

impl<'a> Patterns<'a> {
    fn new(flag: &'static str, names: &'a [String]) -> Self {
        let pattern = |name: &'a String| (name.as_str(), WildMatch::new_case_insensitive(name), false);
        Self { flag, given: names.iter().map(pattern).collect() }
    }

    /// A list column's name stands for all its items.
    fn matches(&mut self, name: &str) -> bool {
        let list_name = name.strip_suffix(']').and_then(|name| name.rsplit_once('[')).map(|(list, _)| list);
        let mut is_matched = false;
        for (_, pattern, is_met) in &mut self.given {
            let fits = pattern.matches(name) || list_name.is_some_and(|list| pattern.matches(list));
            *is_met |= fits;
            is_matched |= fits;
        }
        is_matched
    }

    /// A misspelt name would otherwise leave a column in, or out, unnoticed.
    fn check_all_met(&self, first: &Source<'_>) -> Result<()> {
        let Some((name, ..)) = self.given.iter().find(|(.., is_met)| !is_met) else { return Ok(()) };
        let header = first.table().and_then(|table| table.header.as_ref());
        let known = header.map_or_default(|header| format!("; the columns are {}", list(header)));
        Err(first.whole().invalid(format!(
            "no column is named {}, as {} says{known}",
            quote(name),
            self.flag
        )))
    }
}

/// Keeps the columns and arrays that the user did not choose from being predictions.
///
/// Columns with no header go by their numbers, counted from 1.
pub fn apply(sources: &mut [Source<'_>], options: &ReadOptions) -> Result<()> {
    if options.columns.is_empty() && options.ignore.is_empty() {
        return Ok(());
    }
    let mut chosen = Patterns::new("--columns", &options.columns);
    let mut ignored = Patterns::new("--ignore", &options.ignore);
    for source in sources.iter_mut().filter(|source| source.path.is_some() || source.has_predictions) {
        if let Some(name) = &source.array_name {
            let is_chosen = options.columns.is_empty() | chosen.matches(name);
            source.has_predictions &= is_chosen & !ignored.matches(name);
            continue;
        }
        let Some(table) = source.table() else { continue };
        let mut excluded = Vec::new();
        let mut left_out = Vec::new();
        for column in 0..table.columns.len() {
            let name = table.name(column).map_or_else(|| (column + 1).to_string(), str::to_owned);
            let is_chosen = options.columns.is_empty() | chosen.matches(&name);
            if ignored.matches(&name) {
                left_out.push(column);
            } else if !is_chosen {
                excluded.push(column);
            }
        }
        source.excluded = excluded;
        source.ignored = left_out;
    }
    chosen.check_all_met(&sources[0])?;
    ignored.check_all_met(&sources[0])
}
