//! Reads predictions with their labels, weights, groups and folds.

mod plausibility;
mod sides;

use crate::classes::{Aligner, Classes};
use crate::evidence::look_like_probabilities;
use crate::format::Sheet;
use crate::input::{Input, Means};
use crate::labels::numeric_value;
use crate::layout::header::{self, Clues};
use crate::layout::{Hints, ids, selection};
use crate::member::{self, Cells, Member};
use crate::side::{Request, Role, split_file_and_column};
use crate::source::{self, Source};
use crate::table::SAMPLE_ROWS;
use crate::{Account, Frame, ReadOptions, Result, SideData};
use mlr_core::{ClassifierInput, Conventions, Dataset, Layout, Names, Reading, ValueKind};
use sides::codes_of;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Where the training data is. Each of the last four is a file, a column of the inputs, or `FILE:COLUMN`.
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

impl TrainingFiles {
    /// Every file that will be read.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let sides = [&self.weights, &self.groups, &self.folds].into_iter().flatten().chain([&self.labels]);
        let side_files = sides.filter_map(|given| Some(split_file_and_column(given)?.0));
        self.inputs.iter().map(PathBuf::as_path).chain(side_files)
    }
}

/// What goes with the predictions.
#[derive(Clone, Debug)]
pub struct TrainingData<'a> {
    /// The labels, or soft targets.
    pub labels: SideData<'a>,
    /// The sample weights.
    pub weights: Option<SideData<'a>>,
    /// The groups that splits keep whole.
    pub groups: Option<SideData<'a>>,
    /// Each row's fold.
    pub folds: Option<SideData<'a>>,
}

enum Targets {
    Labels(Vec<u32>),
    Soft(Vec<f64>),
}

/// Aligned training data.
pub struct Training<'a> {
    pub(crate) input: Input<'a>,
    targets: Targets,
    target_source: usize,
    weights: Option<Vec<f64>>,
    conventions: Conventions,
    /// A number for each row's group.
    pub groups: Option<Vec<u32>>,
    /// A number for each row's fold.
    pub folds: Option<Vec<u32>>,
}

impl<'a> Training<'a> {
    /// Reads and aligns files.
    pub fn read(files: &'a TrainingFiles, options: &ReadOptions) -> Result<Self> {
        let named = |given: &'a Option<String>| given.as_deref().map(SideData::Named);
        let data = TrainingData {
            labels: SideData::Named(&files.labels),
            weights: named(&files.weights),
            groups: named(&files.groups),
            folds: named(&files.folds),
        };
        Self::align(source::open_files(&files.inputs, options, &Reading::default())?, data, options)
    }

    /// Aligns arrays and data frames, by the same rules.
    pub fn from_memory(frames: &[Frame<'a>], data: TrainingData<'a>, options: &ReadOptions) -> Result<Self> {
        Self::align(source::open_frames(frames)?, data, options)
    }

    fn align(mut sources: Vec<Source<'a>>, data: TrainingData<'a>, options: &ReadOptions) -> Result<Self> {
        source::check_not_empty(&sources)?;
        let values = options.values.unwrap_or_default();

        // Find the headers, and the columns that are not predictions.
        let labels = Request::open(data.labels, Role::Labels, &sources, options)?;
        let given_classes = options.classes.as_deref().unwrap_or_default();
        let remembered = &Conventions::default();
        let clues = Clues {
            forced: options.header,
            values,
            classes: given_classes,
            labels: labels.table(),
            remembered,
        };
        let header = header::settle(&mut sources, &clues)?;
        let labels = labels.resolve(&mut sources, options)?;
        let mut find = |data: Option<SideData<'a>>, role| {
            data.map(|data| Request::open(data, role, &sources, options)?.resolve(&mut sources, options))
                .transpose()
        };
        let weights = find(data.weights, Role::Weights)?;
        let groups = find(data.groups, Role::Groups)?;
        let folds = find(data.folds, Role::Folds)?;

        // Group the rest into classifiers. Soft targets are aligned as one more.
        let target_source = labels.columns[0].0;
        let coded = (!labels.is_soft).then(|| codes_of(&sources, &labels));
        let distinct = coded.as_ref().map_or(&[][..], |coded| &coded.values);
        let soft = labels.is_soft.then(|| soft_member(target_source, &sources[target_source])).transpose()?;
        let hints = Hints {
            classes: options.classes.clone().unwrap_or_else(|| seen_classes(distinct, soft.as_ref())),
            is_complete: options.classes.is_some() || soft.is_some(),
            values,
            custom: options.custom,
            is_only_input: member::is_only_input(&sources),
            ..Hints::default()
        };
        member::tabulate_arrays(&mut sources, &hints, options)?;
        selection::apply(&mut sources, options)?;
        ids::choose(&mut sources, options, values, &[])?;
        let mut members = Vec::new();
        for (index, source) in sources.iter().enumerate().filter(|(_, source)| source.has_predictions) {
            members.extend(member::members_of(index, source, &hints, options)?);
        }
        let names = member::names_of(&members, &sources, options)?;
        members.extend(soft);
        let aligner = Aligner { sources: &sources, options, labels: distinct, remembered_positive: None };
        let classes = aligner.align(&mut members, options.classes.as_ref().map(Names::given))?;
        let soft = members.drain(names.count()..).next();

        // Line up the rows, and read each side for them.
        let sides = [Some(&labels), weights.as_ref(), groups.as_ref(), folds.as_ref()];
        let side_sources: Vec<usize> = sides.iter().flatten().map(|side| side.columns[0].0).collect();
        let layout = Layout::from_names(names, classes.names.clone())?;
        let mut input = Input::new(sources, members, &side_sources, layout, values, options)?;
        let incomplete = input.fill(options.missing, &Means::Own)?;
        sides.iter().flatten().try_for_each(|side| input.check_side(side))?;
        let mut conventions = input.conventions(&classes, header, options);
        let (targets, how) = match (coded, soft) {
            (Some(coded), _) => {
                let (matching, written) = input.match_labels(&labels, &coded, &classes, options)?;
                conventions.labels = Some(written);
                let how = matching.base.map_or("by name".into(), |base| format!("as positions from {base}"));
                let mut positions = input.in_our_rows(&labels, coded.codes);
                positions.iter_mut().for_each(|code| *code = matching.class_of[*code as usize]);
                input.check_ranks(&labels, &positions, &matching)?;
                (Targets::Labels(positions), how)
            }
            (None, soft) => {
                let table = soft.map(|member| input.read(&member)).transpose()?;
                (Targets::Soft(table.map_or_default(|table| table.into_vec())), "as soft targets".into())
            }
        };
        input.draw_up_account(incomplete, options.missing, &format!("labels {how}"), &[]);
        let training = Self {
            weights: weights.map(|side| input.weights(&side)).transpose()?,
            groups: groups.map(|side| input.codes(&side)).transpose()?,
            folds: folds.map(|side| input.codes(&side)).transpose()?,
            input,
            targets,
            target_source,
            conventions,
        };
        if !options.trust_input {
            training.check_lone_columns()?;
        }
        Ok(training)
    }

    /// The checked data set.
    pub fn dataset(&self) -> Result<Dataset<'_>> {
        let predictions = self.input.checked()?;
        let locate = |error| match error {
            mlr_core::Error::BadTarget { row, value } => {
                let problem = format!("soft targets must be non-negative and sum to 1, found {value}");
                self.input.place(self.target_source, row, None).invalid(problem)
            }
            other => other.into(),
        };
        let data = match &self.targets {
            Targets::Labels(labels) => Dataset::new(predictions, labels)?,
            Targets::Soft(table) => Dataset::with_soft_targets(predictions, table).map_err(locate)?,
        };
        Ok(match &self.weights {
            Some(weights) => data.weighted(weights)?,
            None => data,
        })
    }

    /// How the input was read.
    pub fn account(&self) -> &Account {
        self.input.account()
    }

    /// What a model should remember in order to read new input alike. The fit adds the summaries.
    pub fn conventions(&self) -> &Conventions {
        &self.conventions
    }
}

fn soft_member(index: usize, source: &Source<'_>) -> Result<Member> {
    let members = member::members_of(index, source, &Hints::default(), &ReadOptions::default())?;
    match <[Member; 1]>::try_from(members) {
        Ok([only]) if matches!(only.cells, Cells::Classes { .. }) => Ok(only),
        _ => Err(source.whole().invalid("soft targets must be one column for each class")),
    }
}

/// The classes that the targets show. Labels that differ only in spelling count once.
fn seen_classes(labels: &[String], soft: Option<&Member>) -> Vec<String> {
    if let Some(soft) = soft {
        let numbers = || (0..soft.columns().len()).map(|class| class.to_string()).collect();
        return soft.classes.clone().unwrap_or_else(numbers);
    }
    let key =
        |label: &String| numeric_value(label).map_or_else(|| Names::loosen(label), |value| value.to_string());
    let mut seen = HashSet::new();
    labels.iter().filter(|label| !label.trim().is_empty() && seen.insert(key(label))).cloned().collect()
}

impl Input<'_> {
    fn conventions(&self, classes: &Classes, header: Option<bool>, options: &ReadOptions) -> Conventions {
        let describe = |member: &Member| ClassifierInput {
            columns: member.columns().to_vec(),
            headers: member.headers(&self.sources[member.source]),
            lone_class: match member.cells {
                Cells::Lone { class, .. } => Some(class),
                _ => None,
            },
            summary: None,
        };
        let first = &self.sources[self.members[0].source];
        let is_stack = matches!(&first.sheet, Sheet::Array(array) if array.shape.len() == 3);
        let is_unlike = |member: &Member| !look_like_probabilities(&self.raw_sample(member, SAMPLE_ROWS));
        let reading = Reading {
            header,
            delimiter: options.delimiter,
            decimal: options.decimal,
            ids: first.table().map_or_default(|table| ids::names_of(table, &first.ids)),
            has_given_classes: options.classes.is_some(),
            is_wide: member::is_only_input(&self.sources) && !is_stack && self.members.len() > 1,
            is_unlike_probabilities: self.values == ValueKind::Logits && self.members.iter().all(is_unlike),
        };
        let classifiers = self.members.iter().map(describe).collect();
        Conventions {
            values: self.values,
            positive: classes.positive,
            reading,
            classifiers,
            ..Conventions::default()
        }
    }
}
