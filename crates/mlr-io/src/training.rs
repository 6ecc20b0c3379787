//! Reads predictions with their labels, weights, groups and folds.

use crate::classes::{Aligner, Classes};
use crate::error::quote;
use crate::evidence::{Leaning, leaning, look_like_probabilities};
use crate::format::Sheet;
use crate::input::{Input, Means};
use crate::labels::{Coded, Matcher, Matching, numeric_value};
use crate::layout::header::{self, Clues};
use crate::layout::{Hints, ids, selection};
use crate::member::{self, Cells, Member};
use crate::side::{Request, Role, Side, split_file_and_column};
use crate::source::{self, Source};
use crate::table::SAMPLE_ROWS;
use crate::{Account, Frame, ReadOptions, Result, SideData};
use mlr_core::{ClassifierInput, Conventions, Dataset, Layout, Names, Reading, ValueKind};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// In fewer rows, a classifier's hard calls can all be right by chance.
const LEAST_ROWS_TO_TELL_A_COPY: usize = 30;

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
                (Targets::Soft(table.map_or(Vec::new(), |table| table.into_vec())), "as soft targets".into())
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

    /// Refuses lone columns that are the other class's, or that are the labels themselves.
    fn check_lone_columns(&self) -> Result<()> {
        let input = &self.input;
        let target = |row: usize, class: usize| match &self.targets {
            Targets::Labels(labels) => f64::from(labels[row] as usize == class),
            Targets::Soft(table) => table[2 * row + class],
        };
        let mut reversed = None;
        let mut is_any_right = false;
        for (at, member) in input.members.iter().enumerate() {
            let (&Cells::Lone { column, class, .. }, Some(copy)) = (&member.cells, input.copy_of(at)) else {
                continue;
            };
            let source = &input.sources[member.source];
            let rows = || copy.chunks(2).enumerate().map(|(row, pair)| (pair[class], target(row, class)));
            let is_among_others = source.table().is_some()
                && input.members.iter().filter(|other| other.source == member.source).nth(1).is_some();
            if is_among_others
                && input.samples() >= LEAST_ROWS_TO_TELL_A_COPY
                && rows().all(|(own, target)| own == target)
            {
                let problem = "this column is the labels themselves; leave it out with --ignore or, if it is a classifier, pass --trust-input";
                return Err(source.place(None, Some(column)).invalid(problem));
            }
            match leaning(rows()) {
                Leaning::Toward => is_any_right = true,
                Leaning::Away => reversed = reversed.or(Some((source.place(None, Some(column)), class))),
                Leaning::Unclear => {}
            }
        }
        // One reversed classifier among sound ones is a fault of its own, which a notice points out.
        let Some((place, class)) = reversed.filter(|_| !is_any_right) else { return Ok(()) };
        let label = |class: usize| match &self.conventions.labels {
            Some(labels) => quote(&labels.values[class]),
            None => quote(&input.layout.classes().get(class)),
        };
        let taken = label(class);
        let other = label(1 - class);
        Err(place.invalid(format!(
            "this was taken for the probability of {taken}, but it is plainly that of {other}; pass --positive {other} or, to keep it, --trust-input"
        )))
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

/// A side's column as codes, in its own order of rows.
fn codes_of(sources: &[Source<'_>], side: &Side) -> Coded {
    let (source, column) = side.columns[0];
    match &sources[source].sheet {
        Sheet::Table(table) => Coded::of_column(table, column),
        Sheet::Coded(_, coded) => coded.clone(),
        Sheet::Array(_) | Sheet::Unreadable(_) => Coded { values: Vec::new(), kind: None, codes: Vec::new() },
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
            ids: first.table().map_or(Vec::new(), |table| ids::names_of(table, &first.ids)),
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

    fn match_labels(
        &self,
        side: &Side,
        labels: &Coded,
        classes: &Classes,
        options: &ReadOptions,
    ) -> Result<(Matching, mlr_core::Labels)> {
        let (source, column) = side.columns[0];
        let place = &|row| self.sources[source].place(row, Some(column));
        let matcher =
            Matcher { labels, place, classes: &classes.names, has_one_order: classes.has_one_order, options };
        let matching = matcher.run()?;
        let written = matcher.as_written(&matching);
        Ok((matching, written))
    }

    /// Labels that were taken for ranks among unsorted classes could also be column positions.
    fn check_ranks(&self, side: &Side, labels: &[u32], matching: &Matching) -> Result<()> {
        if matching.order.is_sorted() {
            return Ok(());
        }
        let mut rank_of = vec![0; matching.order.len()];
        matching.order.iter().enumerate().for_each(|(rank, &class)| rank_of[class] = rank);
        let predictions = self.checked()?;
        let rows: Vec<usize> = (0..self.samples()).collect();
        let mut lead_of_ranks = 0.0;
        for classifier in 0..self.members.len() {
            predictions.for_each_row(classifier, &rows, |row, outputs| {
                let class = labels[row] as usize;
                lead_of_ranks += outputs[class] - outputs[rank_of[class]];
            });
        }
        if lead_of_ranks < 0.0 {
            let problem = "these numbers stand for the classes in sorted order, but they fit the columns' own order better; pass the classes themselves";
            return Err(self.sources[side.columns[0].0].whole().invalid(problem));
        }
        Ok(())
    }

    /// Fails unless each row has a value, on which all the inputs that hold the column agree.
    fn check_side(&self, side: &Side) -> Result<()> {
        let noun = side.role.noun();
        let (source, column) = side.columns[0];
        if !self.rows.is_in_order(source)
            && let Some(row) = (0..self.samples()).find(|&row| self.rows.get(source, row).is_none())
        {
            return Err(self.sources[source].whole().invalid(match &self.id(row)[..] {
                [] => format!("{noun} {} is missing, as an empty line", row + 1),
                id => format!(
                    "the id {} has no {noun}; to match rows by position, pass --id none",
                    quote(&id.join(", "))
                ),
            }));
        }
        let cell = |source: usize, row| self.sources[source].table().zip(self.rows.get(source, row));
        for &(other_source, other_column) in &side.columns[1..] {
            for row in 0..self.samples() {
                let Some(((table, own), (other, at))) = cell(source, row).zip(cell(other_source, row)) else {
                    continue;
                };
                let ours = table.text(column, own);
                let theirs = other.text(other_column, at);
                let are_equal = table.numbers(column)[own] == other.numbers(other_column)[at];
                if !are_equal && ours != theirs && Names::loosen(&ours) != Names::loosen(&theirs) {
                    return Err(other.place(Some(at), Some(other_column)).invalid(format!(
                        "the {noun} is {}, but {} in {}; are the rows in another order?",
                        quote(&theirs),
                        quote(&ours),
                        table.place(Some(own), None)
                    )));
                }
            }
        }
        Ok(())
    }

    /// A checked side's values, from its own order of rows into ours.
    fn in_our_rows<T: Copy>(&self, side: &Side, values: Vec<T>) -> Vec<T> {
        let source = side.columns[0].0;
        if self.rows.is_in_order(source) {
            return values;
        }
        (0..self.samples()).filter_map(|row| Some(values[self.rows.get(source, row)?])).collect()
    }

    fn weights(&self, side: &Side) -> Result<Vec<f64>> {
        let (source, column) = side.columns[0];
        let own = self.sources[source].table().map_or(Vec::new(), |table| table.numbers(column).to_vec());
        let weights = self.in_our_rows(side, own);
        let Some(row) = weights.iter().position(|weight| !(0.0..=1e100).contains(weight)) else {
            return Ok(weights);
        };
        let cell = self.sources[source].table().zip(self.rows.get(source, row));
        let text = cell.map(|(table, row)| quote(&table.text(column, row))).unwrap_or_default();
        Err(self
            .place(source, row, Some(column))
            .invalid(format!("the weight {text} is not a number from 0 to 1e100")))
    }

    fn codes(&self, side: &Side) -> Result<Vec<u32>> {
        let (source, column) = side.columns[0];
        let coded = codes_of(&self.sources, side);
        let codes = self.in_our_rows(side, coded.codes);
        let is_blank: Vec<bool> = coded.values.iter().map(|value| value.trim().is_empty()).collect();
        match codes.iter().position(|&code| is_blank[code as usize]) {
            Some(row) => Err(self
                .place(source, row, Some(column))
                .invalid(format!("the {} is missing", side.role.noun()))),
            None => Ok(codes),
        }
    }
}
