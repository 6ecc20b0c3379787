//! Aligned predictions, ready for `mlr-core`.

use crate::account::Account;
use crate::buffer::{Buffer, CONVERSION_WORK};
use crate::error::quote;
use crate::labels::ClassFinder;
use crate::member::{Cells, Member};
use crate::rows::RowOrder;
use crate::source::Source;
use crate::{Error, Missing, Place, ReadOptions, Result};
use mlr_core::{Layout, Predictions, ValueKind, Values, spread_rows};
use mlr_kernels::{axpy, parallel};
use std::borrow::Cow;

/// The most values in an input whose arrays are converted on the heap.
const HEAP_VALUES: usize = 1 << 22;

/// The values that one task searches for gaps: enough to outweigh its start.
const SEARCHED_VALUES: usize = 1 << 18;

/// The classifiers of some files or arrays, in one order of classes and of rows.
pub(crate) struct Input<'a> {
    pub(crate) sources: Vec<Source<'a>>,
    pub(crate) members: Vec<Member>,
    /// The sources whose rows are matched.
    pub(crate) used: Vec<usize>,
    pub(crate) rows: RowOrder,
    pub(crate) layout: Layout,
    pub(crate) values: ValueKind,
    /// Each member's probabilities, unless they are borrowed from its source.
    copies: Vec<Option<Buffer>>,
    pub(crate) account: Account,
}

/// What stands in for a missing prediction under [`Missing::Mean`].
pub(crate) enum Means<'a> {
    /// The mean of the rows that are there.
    Own,
    /// Each member's mean in a model's training input, if the model has it.
    Remembered(Vec<Option<&'a [f64]>>),
}

impl<'a> Input<'a> {
    /// Matches the rows of the members' sources and of the `sides`.
    pub(crate) fn new(
        sources: Vec<Source<'a>>,
        members: Vec<Member>,
        sides: &[usize],
        layout: Layout,
        values: ValueKind,
        options: &ReadOptions,
    ) -> Result<Self> {
        let mut used: Vec<usize> =
            members.iter().map(|member| member.source).chain(sides.iter().copied()).collect();
        used.sort_unstable();
        used.dedup();
        let rows = RowOrder::align(&sources, &used, options.custom, options.missing)?;
        let input = Self {
            sources,
            members,
            used,
            rows,
            layout,
            values,
            copies: Vec::new(),
            account: Account::default(),
        };
        if options.id.is_none() {
            let spare: Vec<_> =
                input.used.iter().map(|&source| (source, input.spare_columns(source))).collect();
            input.rows.check_spare_columns(&input.sources, &spare)?;
        }
        Ok(input)
    }

    /// A source's columns that are neither predictions, ids nor claimed, and that the user did not ignore.
    pub(crate) fn spare_columns(&self, source: usize) -> Vec<usize> {
        let own = &self.sources[source];
        let mut is_spare = vec![true; own.table().map_or(0, |table| table.columns.len())];
        if is_spare.is_empty() {
            return Vec::new();
        }
        let predictions =
            self.members.iter().filter(|member| member.source == source).flat_map(Member::columns);
        for &column in predictions.chain(&own.ids).chain(&own.claimed).chain(&own.ignored) {
            is_spare[column] = false;
        }
        (0..is_spare.len()).filter(|&column| is_spare[column]).collect()
    }

    /// Copies what cannot be borrowed, and settles missing predictions. Returns how many rows had any.
    pub(crate) fn fill(&mut self, missing: Missing, means: &Means<'_>) -> Result<usize> {
        let can_borrow = |member: &Member| {
            self.values == ValueKind::Probabilities
                && missing == Missing::Error
                && self.rows.is_in_order(member.source)
                && member.borrowed(&self.sources[member.source]).is_some()
        };
        self.copies = self.members.iter().map(|_| None).collect();
        let copied: Vec<usize> =
            (0..self.members.len()).filter(|&at| !can_borrow(&self.members[at])).collect();
        if copied.is_empty() {
            return Ok(0);
        }
        let work = CONVERSION_WORK * self.samples() * copied.len() * self.layout.shape().classes();
        let copies = parallel::map(copied.clone(), work, |at| self.read(&self.members[at]));
        let mut is_complete = vec![true; self.samples()];
        for (at, copy) in copied.into_iter().zip(copies) {
            let mut copy = copy?;
            for row in self.settle_gaps(at, &mut copy, missing, means)? {
                is_complete[row] = false;
            }
            self.copies[at] = Some(copy);
        }
        let incomplete = is_complete.iter().filter(|&&is_complete| !is_complete).count();
        if missing == Missing::Drop && incomplete > 0 {
            self.rows.retain(&is_complete);
            self.copies.iter_mut().flatten().for_each(|copy| copy.retain_rows(&is_complete));
        }
        Ok(incomplete)
    }

    /// The rows that a member lacks. They are filled in if that was asked for.
    fn settle_gaps(
        &self,
        member: usize,
        copy: &mut [f64],
        missing: Missing,
        means: &Means<'_>,
    ) -> Result<Vec<usize>> {
        let classes = self.layout.shape().classes();
        // With no early exit, the test is vectorised.
        let has_gap = |values: &[f64]| values.iter().fold(false, |any, value| any | value.is_nan());
        if !parallel::map(copy.chunks(SEARCHED_VALUES).collect(), copy.len(), has_gap).contains(&true) {
            return Ok(Vec::new());
        }
        let gaps: Vec<usize> =
            (0..self.samples()).filter(|row| has_gap(&copy[row * classes..][..classes])).collect();
        let present = self.samples() - gaps.len();
        let mean = match (missing, means) {
            (Missing::Drop, _) => return Ok(gaps),
            (Missing::Error, _) => None,
            (Missing::Mean, Means::Remembered(means)) => means[member].map(<[f64]>::to_vec),
            (Missing::Mean, Means::Own) => {
                let mut mean = vec![0.0; classes];
                for row in copy.chunks(classes).filter(|row| !has_gap(row)) {
                    axpy(&mut mean, 1.0 / present as f64, row);
                }
                (present > 0).then_some(mean)
            }
        };
        let class = copy[gaps[0] * classes..].iter().position(|value| value.is_nan()).unwrap_or(0);
        let mean = mean.ok_or_else(|| self.missing_error(member, gaps[0], class, missing))?;
        for row in &gaps {
            copy[row * classes..][..classes].copy_from_slice(&mean);
        }
        Ok(gaps)
    }

    /// A member's probabilities in our order of rows, with NaN where it has none.
    pub(crate) fn read(&self, member: &Member) -> Result<Buffer> {
        let shape = self.layout.shape();
        let source = &self.sources[member.source];
        let are_calls = matches!(member.cells, Cells::Calls { .. });
        let names: Vec<String> = self.layout.classes().iter().filter(|_| are_calls).map(Into::into).collect();
        let finder = ClassFinder::new(&names);
        let values = if source.has_predictions { self.values } else { ValueKind::Probabilities };
        let in_place = member.borrowed(source);
        let fill = |row: usize, output: &mut [f64]| {
            match (self.rows.get(member.source, row), &in_place) {
                (Some(own), Some((numbers, stride))) => {
                    numbers.copy_to(own * stride, output);
                    values.convert(output);
                }
                (Some(own), None) => member.read(source, own, values, &finder, output)?,
                (None, _) => output.fill(f64::NAN),
            }
            Ok(())
        };
        // Any other input is on the heap already, so only copies of mapped arrays gain from a file.
        let is_mapped = source.path.is_some() && source.table().is_none();
        if is_mapped && self.samples() * shape.columns() > HEAP_VALUES {
            Buffer::in_file(self.samples(), shape.classes(), fill)
        } else {
            Buffer::on_heap(self.samples(), shape.classes(), fill)
        }
    }

    /// The probabilities of a member that was copied, row by row.
    pub(crate) fn copy_of(&self, member: usize) -> Option<&[f64]> {
        self.copies[member].as_deref()
    }

    /// Some rows of a member as the input has them, before any conversion. Missing rows are left out.
    pub(crate) fn raw_sample(&self, member: &Member, most: usize) -> Vec<Vec<f64>> {
        let source = &self.sources[member.source];
        let raw =
            |row| member.columns().iter().map(|&column| member.raw(source, row, column)).collect::<Vec<_>>();
        let rows = spread_rows(source.rows(), most).into_iter().map(raw);
        rows.filter(|row| !row.iter().any(|value| value.is_nan())).collect()
    }

    /// Where one of our rows is in a source.
    pub(crate) fn place(&self, source: usize, row: usize, column: Option<usize>) -> Place {
        self.sources[source].place(self.rows.get(source, row), column)
    }

    fn missing_error(&self, member: usize, row: usize, class: usize, missing: Missing) -> Error {
        let advice = match missing {
            Missing::Mean => "there is no mean training output to put in; pass --missing drop",
            Missing::Drop | Missing::Error => "pass --missing drop or --missing mean",
        };
        let member = &self.members[member];
        if self.rows.get(member.source, row).is_some() {
            let place = self.place(member.source, row, member.column(class));
            return place.invalid(format!("the prediction is missing (empty or NaN); {advice}"));
        }
        let source = &self.sources[member.source];
        source.whole().invalid(match source.ids[..] {
            [] => format!(
                "prediction {} is missing, as an empty line or a row of empty cells; {advice}",
                row + 1
            ),
            _ => format!("no row has the id {}; {advice}", quote(&self.id(row).join(", "))),
        })
    }

    /// The checked predictions. Float arrays are borrowed from their sources.
    pub(crate) fn checked(&self) -> Result<Predictions<'_>> {
        let classes = self.layout.shape().classes();
        let blocks = self.members.iter().zip(&self.copies).filter_map(|(member, copy)| match copy {
            Some(copy) => Some((Values::from(&copy[..]), classes)),
            None => member.borrowed(&self.sources[member.source]),
        });
        Predictions::from_strided(&self.layout, self.samples(), blocks.collect())
            .map_err(|error| self.locate(error))
    }

    /// Restates one of the core's errors in terms of the user's input.
    fn locate(&self, error: mlr_core::Error) -> Error {
        use mlr_core::Error::{NotAProbability, RowSum};
        let (NotAProbability { classifier, row, .. } | RowSum { classifier, row, .. }) = &error else {
            return error.into();
        };
        let at = self.layout.classifiers().index().find(classifier).unwrap_or(0);
        let member = &self.members[at];
        let (column, problem) = match &error {
            NotAProbability { class, value, .. } => {
                let class = self.layout.classes().index().find(class).unwrap_or(0);
                if value.is_nan() {
                    return self.missing_error(at, *row, class, Missing::Error);
                }
                let cell = self.rows.get(member.source, *row).zip(member.column(class));
                let value = cell
                    .map_or(*value, |(row, column)| member.raw(&self.sources[member.source], row, column));
                (member.column(class), format!("{value} is not a probability"))
            }
            RowSum { sum, .. } => (None, format!("the probabilities sum to {}, not to 1", *sum as f32)),
            _ => return error.into(),
        };
        let advice = match self.values {
            ValueKind::Probabilities => {
                "if these are logits, scores or votes, say so with --values".to_owned()
            }
            values => format!("these cannot be {values}"),
        };
        self.place(member.source, *row, column)
            .invalid(format!("classifier {}: {problem}; {advice}", quote(classifier)))
    }

    /// The number of rows.
    pub fn samples(&self) -> usize {
        self.rows.count()
    }

    /// How the input was read.
    pub fn account(&self) -> &Account {
        &self.account
    }

    fn keyed_sources(&self) -> impl Iterator<Item = usize> {
        self.used.iter().copied().filter(|&source| !self.sources[source].ids.is_empty())
    }

    /// The names of the id columns. There are none if the rows have no ids.
    pub fn id_names(&self) -> Vec<&str> {
        let Some(source) = self.keyed_sources().next().map(|source| &self.sources[source]) else {
            return Vec::new();
        };
        source.ids.iter().map(|&column| source.header(column).unwrap_or("id")).collect()
    }

    /// A row's id as it was spelled, in the order of [`id_names`](Self::id_names).
    pub fn id(&self, row: usize) -> Vec<Cow<'_, str>> {
        let spell = |source: usize| {
            let own = &self.sources[source];
            let (table, row) = own.table().zip(self.rows.get(source, row))?;
            Some(own.ids.iter().map(|&column| table.text(column, row)).collect())
        };
        self.keyed_sources().find_map(spell).unwrap_or_default()
    }
}
