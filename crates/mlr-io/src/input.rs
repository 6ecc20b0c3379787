//! Aligned predictions, ready for `mlr-core`.

use crate::buffer::Buffer;
use crate::error::quote;
use crate::labels::ClassFinder;
use crate::layout::Hints;
use crate::member::{Member, Source, members_of};
use crate::rows::Rows;
use crate::{Error, Missing, Place, ReadOptions, Result};
use mlr_core::kernels::{axpy, parallel};
use mlr_core::{Layout, Names, Predictions, ValueKind, Values};
use std::borrow::Cow;

/// The most values in an input whose arrays are converted on the heap.
const HEAP_VALUES: usize = 1 << 22;

/// The classifiers of some files, in one order of classes and of rows.
pub struct Input {
    pub(crate) sources: Vec<Source>,
    pub(crate) members: Vec<Member>,
    pub(crate) rows: Rows,
    pub(crate) layout: Layout,
    pub(crate) values: ValueKind,
    /// Each member's probabilities, unless they are borrowed from its file.
    copies: Vec<Option<Buffer>>,
    /// How many rows had a prediction missing.
    incomplete: (usize, Missing),
}

/// The classifiers of all the inputs, with their names.
pub(crate) fn gather(
    sources: &[Source],
    mut hints: Hints,
    options: &ReadOptions,
) -> Result<(Vec<Member>, Names)> {
    hints.is_only_input = sources.iter().filter(|source| source.has_predictions).count() == 1;
    let mut members = Vec::new();
    for (index, source) in sources.iter().enumerate().filter(|(_, source)| source.has_predictions) {
        members.extend(members_of(index, source, &hints)?);
    }
    let place = || sources[0].place(None, None);
    let name = |(at, member): (usize, &Member)| {
        member.name.clone().unwrap_or(format!("{}{at}", sources[member.source].name))
    };
    let names = match &options.names {
        Some(names) if names.len() != members.len() => {
            return Err(place().invalid(format!(
                "--names lists {} classifiers, but the input has {}",
                names.len(),
                members.len()
            )));
        }
        Some(names) => Names::given(names),
        None if members.iter().all(|member| member.name.is_none()) => Names::Positions(members.len()),
        None => Names::given(members.iter().enumerate().map(name)),
    };
    Layout::from_names(names.clone(), Names::Positions(2))
        .map_err(|error| place().invalid(format!("{error}; name the classifiers with --names")))?;
    Ok((members, names))
}

impl Input {
    pub(crate) fn new(
        sources: Vec<Source>,
        members: Vec<Member>,
        used: &[usize],
        layout: Layout,
        values: ValueKind,
    ) -> Result<Self> {
        let mut used = used.to_vec();
        used.dedup();
        let rows = Rows::align(&sources, &used)?;
        Ok(Self {
            sources,
            members,
            rows,
            layout,
            values,
            copies: Vec::new(),
            incomplete: (0, Missing::Error),
        })
    }

    /// Copies what cannot be borrowed, and settles missing predictions.
    ///
    /// `stored_mean` gives a member's mean training output. Without it, this is the training data.
    pub(crate) fn fill(
        &mut self,
        missing: Missing,
        is_unneeded: &(dyn Fn(usize) -> bool + Sync),
        stored_mean: Option<&dyn Fn(usize) -> Option<Vec<f64>>>,
    ) -> Result<()> {
        let classes = self.layout.shape().classes();
        let copies = parallel::map(
            (0..self.members.len()).collect(),
            8 * self.rows.count() * self.layout.shape().columns(),
            |at| {
                let member = &self.members[at];
                let is_ready = self.values == ValueKind::Probabilities
                    && missing == Missing::Error
                    && self.rows.is_in_order(member.source);
                match member.borrowed(&self.sources[member.source]) {
                    Some(_) if is_ready => Ok(None),
                    _ if is_unneeded(at) => self
                        .buffer(member, |_, output| {
                            output.fill(1.0 / classes as f64);
                            Ok(())
                        })
                        .map(Some),
                    _ => self.read(member).map(Some),
                }
            },
        );
        self.copies = copies.into_iter().collect::<Result<_>>()?;
        let is_whole = |row: &[f64]| !row.iter().fold(false, |any, value| any | value.is_nan());
        let mut keep = vec![true; self.rows.count()];
        for at in 0..self.members.len() {
            let Some(copy) = &self.copies[at] else { continue };
            let gaps: Vec<usize> =
                (0..keep.len()).filter(|row| !is_whole(&copy[row * classes..][..classes])).collect();
            gaps.iter().for_each(|&row| keep[row] = false);
            let Some(&first) = gaps.first().filter(|_| missing != Missing::Drop) else { continue };
            let own_mean = || {
                let (mut mean, count) = (vec![0.0; classes], keep.len() - gaps.len());
                copy.chunks(classes)
                    .filter(|row| is_whole(row))
                    .for_each(|row| axpy(&mut mean, 1.0 / count as f64, row));
                (count > 0).then_some(mean)
            };
            let mean = (missing == Missing::Mean)
                .then(|| stored_mean.map_or_else(own_mean, |stored| stored(at)))
                .flatten();
            let class = copy[first * classes..].iter().position(|value| value.is_nan());
            let mean = mean.ok_or_else(|| self.missing_error(at, first, class, missing))?;
            if let Some(copy) = &mut self.copies[at] {
                gaps.iter().for_each(|row| copy[row * classes..][..classes].copy_from_slice(&mean));
            }
        }
        self.incomplete = (keep.iter().filter(|&&keep| !keep).count(), missing);
        if missing == Missing::Drop && self.incomplete.0 > 0 {
            self.rows.retain(&keep);
            self.copies.iter_mut().flatten().for_each(|copy| copy.retain_rows(&keep));
        }
        Ok(())
    }

    /// A member's probabilities in our order of rows, with NaN where it has none.
    pub(crate) fn read(&self, member: &Member) -> Result<Buffer> {
        let names: Vec<String> = self.layout.classes().iter().map(Into::into).collect();
        let (finder, source) = (ClassFinder::new(&names), &self.sources[member.source]);
        let values = if source.has_predictions { self.values } else { ValueKind::Probabilities };
        self.buffer(member, |row, output| match self.rows.get(member.source, row) {
            Some(own) => member.read(source, own, values, &finder, output),
            None => {
                output.fill(f64::NAN);
                Ok(())
            }
        })
    }

    fn buffer(&self, member: &Member, fill: impl FnMut(usize, &mut [f64]) -> Result<()>) -> Result<Buffer> {
        let (source, shape) = (&self.sources[member.source], self.layout.shape());
        // A table is on the heap already, so only copies of arrays gain from a file.
        let is_array = source.has_predictions && source.table().is_none();
        let is_large = self.rows.count() * shape.columns() > HEAP_VALUES;
        Buffer::from_rows((self.rows.count(), shape.classes()), is_array && is_large, fill)
    }

    /// Where one of our rows is in a source.
    pub(crate) fn place(&self, source: usize, row: usize, column: Option<usize>) -> Place {
        self.sources[source].place(self.rows.get(source, row), column)
    }

    fn missing_error(&self, member: usize, row: usize, class: Option<usize>, missing: Missing) -> Error {
        let advice = match missing {
            Missing::Mean => "there is no mean training output to put in; pass --missing drop",
            _ => "pass --missing drop or --missing mean",
        };
        let member = &self.members[member];
        match self.rows.get(member.source, row) {
            Some(_) => self
                .place(member.source, row, class.map(|class| member.column(class)))
                .invalid(format!("the prediction is missing (empty or NaN); {advice}")),
            None => self.place(member.source, row, None).invalid(
                match self.sources[member.source].id.and(self.id(row)) {
                    Some(id) => format!("no row has the id {}; {advice}", quote(&id)),
                    None => format!("prediction {} is a row of empty cells; {advice}", row + 1),
                },
            ),
        }
    }

    /// The checked predictions. Float arrays are borrowed from their files.
    pub fn predictions(&self) -> Result<Predictions<'_>> {
        let blocks = self.members.iter().zip(&self.copies).filter_map(|(member, copy)| match copy {
            Some(copy) => Some(Values::from(&copy[..])),
            None => member.borrowed(&self.sources[member.source]),
        });
        Predictions::from_blocks(&self.layout, blocks).map_err(|error| self.locate(error))
    }

    /// Restates one of the core's errors in terms of the user's file.
    fn locate(&self, error: mlr_core::Error) -> Error {
        use mlr_core::Error::{NotAProbability, RowSum};
        let (NotAProbability { classifier, row, .. } | RowSum { classifier, row, .. }) = &error else {
            return error.into();
        };
        let at = self.layout.classifiers().index().find(classifier).unwrap_or(0);
        let (member, row) = (&self.members[at], *row);
        let advice = match self.values {
            ValueKind::Probabilities => {
                "if these are logits, scores or votes, say so with --values".to_owned()
            }
            values => format!("these cannot be {values}"),
        };
        let (column, problem) = match &error {
            NotAProbability { class, value, .. } => {
                let class = self.layout.classes().index().find(class).unwrap_or(0);
                if value.is_nan() {
                    return self.missing_error(at, row, Some(class), Missing::Error);
                }
                let own = self.sources[member.source].table().zip(self.rows.get(member.source, row));
                let value = own.map_or(*value, |(table, row)| table.numbers(member.column(class))[row]);
                (Some(member.column(class)), format!("{value} is not a probability"))
            }
            RowSum { sum, .. } => (None, format!("the probabilities sum to {}, not to 1", *sum as f32)),
            _ => return error.into(),
        };
        self.place(member.source, row, column)
            .invalid(format!("classifier {}: {problem}; {advice}", quote(classifier)))
    }

    /// The classifiers and classes.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The number of rows.
    pub fn samples(&self) -> usize {
        self.rows.count()
    }

    fn keyed(&self) -> impl Iterator<Item = (usize, &crate::table::Table, usize)> {
        let is_used = |at: usize| {
            !self.sources[at].has_predictions || self.members.iter().any(|member| member.source == at)
        };
        self.sources
            .iter()
            .enumerate()
            .filter_map(move |(at, source)| Some((at, source.table()?, source.id.filter(|_| is_used(at))?)))
    }

    /// The name of the id column, if the rows have ids.
    pub fn id_name(&self) -> Option<&str> {
        self.keyed().next().map(|(_, table, column)| table.name(column).unwrap_or("id"))
    }

    /// A row's id, as it was spelled.
    pub fn id(&self, row: usize) -> Option<Cow<'_, str>> {
        self.keyed().find_map(|(source, table, column)| Some(table.text(column, self.rows.get(source, row)?)))
    }

    /// What was done about rows with a missing prediction, if there were any.
    pub fn gaps(&self) -> Option<String> {
        match self.incomplete {
            (0, _) => None,
            (count, Missing::Drop) => Some(format!("{count} incomplete rows dropped")),
            (count, _) => Some(format!("{count} incomplete rows filled with means")),
        }
    }

    /// One line on how the input was read.
    pub fn description(&self) -> String {
        let (shape, first) = (self.layout.shape(), &self.members[0]);
        let classes = match (&first.cells, self.layout.classes()) {
            (&crate::member::Cells::Binary { positive, .. }, names) => {
                format!("one column for {}", quote(&names.get(positive)))
            }
            _ if self.members.iter().all(|member| member.classes.is_some()) => "classes by name".into(),
            _ => "classes by position".into(),
        };
        let rows = match self.id_name().filter(|_| self.keyed().count() > 1) {
            Some(name) => format!("rows by {}", if name.is_empty() { "index".into() } else { quote(name) }),
            None => "rows by position".into(),
        };
        let gaps = self.gaps().map_or(String::new(), |gaps| format!(", {gaps}"));
        let (samples, classifiers, count) = (self.samples(), shape.classifiers(), shape.classes());
        format!(
            "{samples} rows × {classifiers} classifiers × {count} classes of {}, {classes}, {rows}{gaps}",
            self.values
        )
    }
}
