//! Matches rows by position, where an empty line may be spacing or a missing value.

use super::RowMap;
use crate::source::Source;
use crate::{Missing, Result};

/// The rows before which a source has an empty line that could be a row.
///
/// With ids or labels beside the predictions, a real row would not be wholly empty.
fn doubtful_blanks(source: &Source<'_>) -> Vec<usize> {
    let Some(table) = source.table().filter(|_| source.ids.is_empty()) else { return Vec::new() };
    if source.has_predictions && !source.claimed.is_empty() {
        return Vec::new();
    }
    let blanks: Vec<usize> = table.blanks.iter().filter_map(|row| row.checked_sub(table.skipped)).collect();
    let is_double_spaced =
        table.rows() > 2 && (1..table.rows()).all(|row| blanks.binary_search(&row).is_ok());
    if is_double_spaced { Vec::new() } else { blanks }
}

/// Each source's map, and the number of rows.
///
/// Empty lines are spacing if an input without any has as many rows, or if the labels have them in
/// the same places. Otherwise each keeps its place, as a missing value.
pub fn align_by_position(
    sources: &[Source<'_>],
    used: &[usize],
    missing: Missing,
) -> Result<(Vec<RowMap>, usize)> {
    let blanks: Vec<Vec<usize>> = used.iter().map(|&source| doubtful_blanks(&sources[source])).collect();
    let inner = |at: usize| blanks[at].partition_point(|&row| row < sources[used[at]].rows());
    let has_labels = used.iter().any(|&source| !sources[source].has_predictions);
    let are_spaced_alike =
        has_labels && (0..used.len()).all(|at| blanks[at][..inner(at)] == blanks[0][..inner(0)]);
    let settler = blanks.iter().position(Vec::is_empty).or(are_spaced_alike.then_some(0));
    let settled = settler.map(|at| sources[used[at]].rows());

    let mut maps = vec![None; sources.len()];
    let mut count = settled;
    for (at, &source) in used.iter().enumerate() {
        let own = &sources[source];
        let mut found = own.rows();
        if !blanks[at].is_empty() && settled != Some(found) {
            if settled.is_none()
                && missing == Missing::Error
                && used.iter().enumerate().all(|(at, _)| inner(at) == 0)
            {
                let question = "the empty line at its end could be spacing or a missing prediction";
                return Err(own.whole().ambiguous(question, "--missing, or delete the line"));
            }
            let mut map = vec![None; found + blanks[at].len()];
            for row in 0..found {
                map[row + blanks[at].partition_point(|&blank| blank <= row)] = Some(row as u32);
            }
            // Empty lines past the other inputs' end are spacing.
            map.truncate(count.unwrap_or(map.len()).max(found + inner(at)));
            found = map.len();
            maps[source] = Some(map);
        }
        let expected = *count.get_or_insert(found);
        if found != expected {
            let other = sources[used[settler.unwrap_or(0)]].whole();
            let empty = if blanks.iter().all(Vec::is_empty) {
                ""
            } else {
                ", counting empty lines as missing values"
            };
            return Err(own.whole().invalid(format!("{found} rows, but {other} has {expected}{empty}")));
        }
    }
    Ok((maps, count.unwrap_or(0)))
}
