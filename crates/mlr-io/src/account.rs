//! Says how the input was read, so that no column is blended or skipped unseen.

use crate::error::{list, quote};
use crate::format::Sheet;
use crate::input::Input;
use crate::member::{Cells, Member};
use crate::{Missing, printable};
use serde::Serialize;
use std::fmt;

/// The most lines about single inputs in the text. The fields hold them all.
const MAX_LINES: usize = 12;

/// How the input was read. `Display` gives a few lines for people.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Account {
    /// The sizes, and how classes, rows and labels were matched, in one line.
    pub summary: String,
    /// What became of each input's columns.
    pub inputs: Vec<SourceAccount>,
    /// Anything else, in sentences.
    pub remarks: Vec<String>,
}

/// What became of one table's columns, or of an array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SourceAccount {
    /// The file, or the array within it.
    pub input: String,
    /// The columns that were blended, by their headers or their numbers from 1.
    pub blended: Vec<String>,
    /// The columns that have no role. For an array that has none, its own name.
    pub skipped: Vec<String>,
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Read {}.", self.summary)?;
        let alike: Vec<_> =
            self.inputs.chunk_by(|a, b| (&a.blended, &a.skipped) == (&b.blended, &b.skipped)).collect();
        for inputs in alike.iter().take(MAX_LINES) {
            let more =
                if inputs.len() > 1 { format!(" and {} more", inputs.len() - 1) } else { String::new() };
            let parts = [("blended", &inputs[0].blended), ("skipped", &inputs[0].skipped)];
            let parts = parts.iter().filter(|(_, names)| !names.is_empty());
            let parts: Vec<String> =
                parts.map(|(verb, names)| format!("{verb} {}", counted(names))).collect();
            write!(f, "\n  {}{more}: {}.", printable(&inputs[0].input), parts.join("; "))?;
        }
        if alike.len() > MAX_LINES {
            write!(f, "\n  And {} more kinds of input.", alike.len() - MAX_LINES)?;
        }
        self.remarks.iter().try_for_each(|remark| write!(f, "\n  {}", printable(remark)))
    }
}

/// Every name of a short list, and both ends and the length of a long one.
fn counted(names: &[String]) -> String {
    const SHOWN: usize = 30;
    let quoted = |names: &[String]| names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ");
    if names.len() <= SHOWN {
        return quoted(names);
    }
    let first = &names[..SHOWN / 3];
    let last = &names[names.len() - SHOWN / 3..];
    format!("{} columns: {}, …, {}", names.len(), quoted(first), quoted(last))
}

impl Input<'_> {
    /// Draws up the account. `matched` adds to its first line. `unneeded` are members that a model left out.
    pub(crate) fn draw_up_account(
        &mut self,
        incomplete: usize,
        missing: Missing,
        matched: &str,
        unneeded: &[Member],
    ) {
        let shape = self.layout.shape();
        let rows = match &self.id_names()[..] {
            _ if !self.rows.is_by_id => "rows by position".into(),
            [""] => "rows by index".into(),
            names => format!("rows by {}", list(names)),
        };
        let gaps = match (incomplete, missing) {
            (0, _) => String::new(),
            (count, Missing::Drop) => format!(", {count} incomplete rows dropped"),
            (count, _) => format!(", {count} incomplete rows filled with means"),
        };
        self.account.summary = format!(
            "{} rows × {} classifiers × {} classes of {}, {}, {rows}{gaps}, {matched}",
            self.samples(),
            shape.classifiers(),
            shape.classes(),
            self.values,
            self.how_classes_matched(),
        );
        self.account.inputs =
            (0..self.sources.len()).filter_map(|source| self.account_for(source, unneeded)).collect();
        for table in self
            .used
            .iter()
            .filter_map(|&source| self.sources[source].table())
            .filter(|table| table.titles > 0)
        {
            self.account
                .remarks
                .push(format!("{}: skipped {} lines above the table.", table.file, table.titles));
        }
    }

    fn how_classes_matched(&self) -> String {
        let mut ways = Vec::new();
        for member in &self.members {
            let way = match member.cells {
                Cells::Lone { class, .. } => {
                    format!("one column for {}", quote(&self.layout.classes().get(class)))
                }
                Cells::Classes { .. } if member.classes.is_none() => "classes by position".into(),
                _ => "classes by name".into(),
            };
            if !ways.contains(&way) {
                ways.push(way);
            }
        }
        ways.join(" or ")
    }

    fn account_for(&self, index: usize, unneeded: &[Member]) -> Option<SourceAccount> {
        let source = &self.sources[index];
        let own = |member: &&Member| member.source == index;
        let is_unneeded = !self.used.contains(&index) && unneeded.iter().any(|member| member.source == index);
        let is_side_file = !source.has_predictions && source.path.is_none();
        if is_unneeded || is_side_file {
            return None;
        }
        let name = |column: usize| source.header(column).map_or((column + 1).to_string(), str::to_owned);
        let (blended, skipped) = match &source.sheet {
            Sheet::Table(_) => {
                let mut blended: Vec<usize> =
                    self.members.iter().filter(own).flat_map(Member::columns).copied().collect();
                blended.sort_unstable();
                let mut skipped = [self.spare_columns(index), source.ignored.clone()].concat();
                let left_out: std::collections::HashSet<&usize> =
                    unneeded.iter().filter(own).flat_map(Member::columns).collect();
                skipped.retain(|column| !left_out.contains(column) && source.header(*column) != Some(""));
                (blended.into_iter().map(name).collect(), skipped.into_iter().map(name).collect())
            }
            _ if source.has_predictions => return None,
            _ => (Vec::new(), source.array_name.iter().cloned().collect::<Vec<_>>()),
        };
        let account = SourceAccount { input: source.whole().file, blended, skipped };
        (!account.blended.is_empty() || !account.skipped.is_empty()).then_some(account)
    }
}
