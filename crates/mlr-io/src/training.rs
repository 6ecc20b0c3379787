//! Reads predictions with their labels, weights, groups and folds.

use crate::error::quote;
use crate::input::{Input, gather};
use crate::labels::{Coded, match_labels, numeric_value};
use crate::layout::Hints;
use crate::member::{Member, members_of};
use crate::side::{self, Side};
use crate::table::Table;
use crate::{Error, ReadOptions, Result, classes};
use mlr_core::{Conventions, Dataset, Layout, Names};
use std::path::PathBuf;

/// Where the training data is. Each of the last four is a file, or a column of the inputs.
#[derive(Clone, Debug, Default)]
pub struct TrainingFiles {
    /// The predictions.
    pub inputs: Vec<PathBuf>,
    /// The labels, or a table of soft targets.
    pub labels: String,
    /// The sample weights.
    pub weights: Option<String>,
    /// The groups that splits keep whole.
    pub groups: Option<String>,
    /// Each row's fold.
    pub folds: Option<String>,
}

enum Targets {
    Labels(Vec<u32>),
    Soft(Vec<f64>),
}

/// Aligned training data.
pub struct Training {
    input: Input,
    targets: Targets,
    target_source: usize,
    weights: Option<Vec<f64>>,
    positive: Option<usize>,
    description: String,
    /// A number for each row's group.
    pub groups: Option<Vec<u32>>,
    /// A number for each row's fold.
    pub folds: Option<Vec<u32>>,
}

impl Training {
    /// Reads and aligns the files.
    pub fn read(files: &TrainingFiles, options: &ReadOptions) -> Result<Self> {
        let values = options.values.unwrap_or_default();
        let mut sources = side::open_inputs(
            &files.inputs,
            options,
            values,
            options.classes.as_deref().unwrap_or_default(),
        )?;
        let labels = side::find(&mut sources, &files.labels, "labels", options)?;
        let mut find = |given: &Option<String>, role| {
            given.as_ref().map(|given| side::find(&mut sources, given, role, options)).transpose()
        };
        let (weights, groups, folds) =
            (find(&files.weights, "weights")?, find(&files.groups, "groups")?, find(&files.folds, "folds")?);
        side::choose_ids(&mut sources, options, values)?;

        let (target_source, label_column) = labels.columns[0];
        let table = sources[target_source].table().filter(|_| !labels.is_soft);
        let coded = table.map(|table| Coded::new(table, label_column));
        let distinct = coded.as_ref().map_or(Vec::new(), |coded| coded.values.clone());
        let mut soft = if labels.is_soft {
            members_of(target_source, &sources[target_source], &Hints::default())?
        } else {
            Vec::new()
        };
        let seen = soft
            .first()
            .and_then(|member| member.classes.clone())
            .unwrap_or_else(|| distinct_classes(&distinct));
        let hints = Hints {
            is_complete: options.classes.is_some(),
            names: options.classes.clone().unwrap_or(seen),
            values,
            ..Hints::default()
        };
        let (mut members, names) = gather(&sources, hints, options)?;

        // Soft targets are aligned as one more classifier.
        let count = members.len();
        members.extend(soft.pop());
        let fixed = options.classes.as_ref().map(Names::given);
        let classes = classes::align(
            &mut members,
            &sources,
            fixed,
            &distinct,
            options.positive.as_deref(),
            options.classes.is_some(),
        )?;
        let soft = members.drain(count..).next();
        let sides = [Some(&labels), weights.as_ref(), groups.as_ref(), folds.as_ref()];
        let side_sources = sides.into_iter().flatten().map(|side| side.columns[0].0);
        let mut used: Vec<usize> = members.iter().map(|member| member.source).chain(side_sources).collect();
        used.sort_unstable();
        let layout = Layout::from_names(names, classes.names.clone())?;
        let mut input = Input::new(sources, members, &used, layout, values)?;
        input.fill(options.missing, &|_| false, None)?;

        let (targets, how) = match (coded, input.sources[target_source].table()) {
            (Some(coded), Some(table)) => {
                let (class_of, how) = match_labels(
                    (table, label_column, &coded),
                    &classes.names,
                    classes.has_one_order,
                    options.labels_from,
                )?;
                (
                    Targets::Labels(input.side_values(&labels, "label", |_, _, row| {
                        Ok(class_of[coded.codes[row] as usize])
                    })?),
                    how,
                )
            }
            _ => (Targets::Soft(input.soft_targets(&labels, soft.as_ref())?), "as soft targets".into()),
        };
        Ok(Self {
            description: format!("{}, labels {how}", input.description()),
            weights: weights.map(|side| input.side_values(&side, "weight", weight)).transpose()?,
            groups: groups.map(|side| input.codes(&side, "group")).transpose()?,
            folds: folds.map(|side| input.codes(&side, "fold")).transpose()?,
            positive: classes.positive,
            input,
            targets,
            target_source,
        })
    }

    /// The checked data set.
    pub fn dataset(&self) -> Result<Dataset<'_>> {
        let predictions = self.input.predictions()?;
        let data = match &self.targets {
            Targets::Labels(labels) => Dataset::new(predictions, labels)?,
            Targets::Soft(table) => {
                Dataset::with_soft_targets(predictions, table).map_err(|error| match error {
                    mlr_core::Error::BadTarget { row, value } => {
                        let problem =
                            format!("soft targets must be non-negative and sum to 1, found {value}");
                        self.input.place(self.target_source, row, None).invalid(problem)
                    }
                    other => other.into(),
                })?
            }
        };
        Ok(match &self.weights {
            Some(weights) => data.weighted(weights)?,
            None => data,
        })
    }

    /// One line on how the input was read.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// What a model that needs these classifiers should remember, in order to read new input.
    pub fn conventions(&self, data: &Dataset<'_>, needed: &[usize]) -> Conventions {
        let describe = |classifier| mlr_core::ClassifierInput {
            summary: needed
                .contains(&classifier)
                .then(|| mlr_core::Summary::from_mean(data.mean_output(classifier))),
            ..Default::default()
        };
        let classifiers = (0..data.shape().classifiers()).map(describe).collect();
        Conventions {
            values: self.input.values,
            positive: self.positive,
            classifiers,
            ..Conventions::default()
        }
    }
}

/// The labels, with those that differ only in spelling counted once.
fn distinct_classes(labels: &[String]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let key =
        |label: &String| numeric_value(label).map_or(label.trim().to_lowercase(), |value| value.to_string());
    labels.iter().filter(|label| seen.insert(key(label))).cloned().collect()
}

fn weight(table: &Table, column: usize, row: usize) -> Result<f64> {
    let (value, text) = (table.numbers(column)[row], || quote(&table.text(column, row)));
    if !(0.0..=1e100).contains(&value) {
        return Err(table
            .place(Some(row), Some(column))
            .invalid(format!("the weight {} is not a number from 0 to 1e100", text())));
    }
    Ok(value)
}

impl Input {
    fn absent(&self, source: usize, row: usize, what: &str) -> Error {
        let id = quote(&self.id(row).unwrap_or_default());
        self.place(source, row, None)
            .invalid(format!("the id {id} has no {what}; to match rows by position, pass --id none"))
    }

    /// A value for each row. Where several files hold the column, they must agree.
    fn side_values<T>(
        &self,
        side: &Side,
        what: &str,
        read: impl Fn(&Table, usize, usize) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (source, column) = side.columns[0];
        let cell = |source: usize, row| self.sources[source].table().zip(self.rows.get(source, row));
        let value = |row: usize| {
            let (table, own) = cell(source, row).ok_or_else(|| self.absent(source, row, what))?;
            for &(other, other_column) in &side.columns[1..] {
                let Some((other, at)) = cell(other, row) else { continue };
                let (ours, theirs) = (table.text(column, own), other.text(other_column, at));
                if !ours.trim().eq_ignore_ascii_case(theirs.trim())
                    && table.numbers(column)[own] != other.numbers(other_column)[at]
                {
                    let (ours, theirs, place) = (quote(&ours), quote(&theirs), table.place(Some(own), None));
                    let problem = format!(
                        "the {what} is {theirs}, but {ours} in {place}; are the rows in another order?"
                    );
                    return Err(other.place(Some(at), Some(other_column)).invalid(problem));
                }
            }
            read(table, column, own)
        };
        (0..self.samples()).map(value).collect()
    }

    fn codes(&self, side: &Side, what: &str) -> Result<Vec<u32>> {
        let (source, column) = side.columns[0];
        let coded = self.sources[source].table().map_or(Vec::new(), |table| Coded::new(table, column).codes);
        self.side_values(side, what, |table, column, row| {
            match table.numbers(column)[row].is_nan() && table.text(column, row).trim().is_empty() {
                true => Err(table.place(Some(row), Some(column)).invalid(format!("the {what} is missing"))),
                false => Ok(coded[row]),
            }
        })
    }

    fn soft_targets(&self, side: &Side, member: Option<&Member>) -> Result<Vec<f64>> {
        self.side_values(side, "target", |_, _, _| Ok(()))?;
        member.map_or(Ok(Vec::new()), |member| Ok(self.read(member)?.into_vec()))
    }
}
