//! Splits of the rows into training and test sets.

use crate::error::{Error, Result};
use mlr_core::{Dataset, spread_rows};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// Far more than validation gains from. A column of ids that is given as folds would have one a row.
const MAX_FOLDS: usize = 1_000;

/// What ties rows together, which every split must respect. The default is independent rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Structure {
    /// Each row's group. No group is ever on both sides of a split.
    pub groups: Option<Vec<u32>>,
    /// Whether the rows are in time order. Then only earlier rows are used to predict later ones.
    pub ordered: bool,
}

/// The positions of training rows and of test rows, each in increasing order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The rows to fit on.
    pub train: Vec<usize>,
    /// The rows to predict.
    pub test: Vec<usize>,
}

impl Structure {
    pub(crate) fn check(&self, samples: usize) -> Result<()> {
        Ok(mlr_core::Error::check_length("groups", samples, self.groups.as_ref().map_or(samples, Vec::len))?)
    }

    /// The structure of some of the rows.
    pub(crate) fn take(&self, rows: &[usize]) -> Self {
        Self {
            groups: self.groups.as_ref().map(|groups| rows.iter().map(|&row| groups[row]).collect()),
            ordered: self.ordered,
        }
    }

    /// Up to `count` splits of the rows that have weight.
    ///
    /// Ordered rows get forward splits, groups are dealt whole to the smallest fold, and
    /// independent rows are stratified by class. There are fewer splits if there are too few rows
    /// or groups, and an error if there can be none.
    pub fn splits(&self, data: &Dataset<'_>, count: usize, seed: u64) -> Result<Vec<Split>> {
        let rows = weighted_rows(data);
        self.splits_within(&rows, &self.deal(data, &rows, count, seed)?)
    }

    /// The one of the [`splits`](Self::splits) that tests the last row, without the work of the others.
    pub(crate) fn last_split(&self, data: &Dataset<'_>, count: usize, seed: u64) -> Result<Split> {
        let rows = weighted_rows(data);
        let folds = self.deal(data, &rows, count, seed)?;
        let last = rows.last().map_or(0, |&row| folds[row]);
        let test = rows.iter().copied().filter(|&row| folds[row] == last).collect();
        self.split_testing(test, &rows, &folds)?.ok_or_else(too_few_rows)
    }

    /// A fold for each of `rows`.
    fn deal(&self, data: &Dataset<'_>, rows: &[usize], count: usize, seed: u64) -> Result<Vec<u32>> {
        self.check(data.samples())?;
        if count < 2 {
            return Err(Error::Split(format!("at least 2 folds are needed, not {count}")));
        }
        let count = count.min(rows.len()).max(1);
        let mut folds = vec![0; data.samples()];
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        match &self.groups {
            groups if self.ordered => {
                // The first stretch is only trained on, so there is one more than there are splits.
                let mut fold = 0;
                for (at, pair) in rows.windows(2).enumerate() {
                    if groups.as_ref().is_none_or(|groups| groups[pair[0]] != groups[pair[1]]) {
                        fold = (at + 1) * (count + 1) / rows.len();
                    }
                    folds[pair[1]] = fold as u32;
                }
            }
            Some(groups) => {
                // By first appearance, so that the groups' names do not matter.
                let mut members = members(rows.iter().copied(), |row| groups[row]);
                members.shuffle(&mut random);
                members.sort_by_key(|rows| std::cmp::Reverse(rows.len().ilog2()));
                let mut sizes: BTreeSet<(usize, u32)> = (0..count as u32).map(|fold| (0, fold)).collect();
                for rows in members {
                    let (size, fold) = sizes.pop_first().unwrap_or_default();
                    sizes.insert((size + rows.len(), fold));
                    rows.iter().for_each(|&row| folds[row] = fold);
                }
            }
            None => {
                // The classes go along with their rows, which spares a scattered read of the targets.
                let with_class = |&row: &usize| (row as u32, data.target(row).likeliest() as u32);
                let mut shuffled: Vec<(u32, u32)> = rows.iter().map(with_class).collect();
                shuffled.shuffle(&mut random);
                // The folds are dealt in turn, through one class after another.
                let mut turns = vec![0; data.shape().classes() + 1];
                shuffled.iter().for_each(|&(_, class)| turns[class as usize + 1] += 1);
                for class in 1..turns.len() {
                    turns[class] += turns[class - 1];
                }
                for (row, class) in shuffled {
                    folds[row as usize] = (turns[class as usize] % count) as u32;
                    turns[class as usize] += 1;
                }
            }
        }
        Ok(folds)
    }

    /// One split for each of the caller's folds, which must respect this structure.
    pub fn splits_from(&self, folds: &[u32]) -> Result<Vec<Split>> {
        self.check(folds.len())?;
        self.splits_within(&(0..folds.len()).collect::<Vec<_>>(), folds)
    }

    /// Fails unless the caller's own splits hold their test rows out, and respect this structure.
    pub(crate) fn check_splits(&self, splits: &[Split], samples: usize) -> Result<()> {
        self.check(samples)?;
        let refuse = |problem: &str| Err(Error::Split(problem.into()));
        let group = |row: usize| self.groups.as_ref().map_or(row, |groups| groups[row] as usize);
        for Split { train, test } in splits {
            if train.iter().chain(test).any(|&row| row >= samples) {
                return refuse("a split has a row that the data does not");
            }
            let trained: HashSet<usize> = train.iter().map(|&row| group(row)).collect();
            if test.iter().any(|&row| trained.contains(&group(row))) {
                return refuse("a row or a group is on both sides of a split");
            }
            if self.ordered && train.iter().max() > test.iter().min() {
                return refuse("the rows are in time order, but a split trains on later rows than it tests");
            }
        }
        Ok(())
    }

    pub(crate) fn splits_within(&self, rows: &[usize], folds: &[u32]) -> Result<Vec<Split>> {
        let tests = members(rows.iter().copied(), |row| folds[row]);
        if tests.len() > MAX_FOLDS {
            return Err(Error::Split(format!("{} folds is over the limit of {MAX_FOLDS}", tests.len())));
        }
        if self.ordered && rows.chunk_by(|&a, &b| folds[a] == folds[b]).count() != tests.len() {
            return Err(Error::Split(
                "the rows are in time order, so each fold must be consecutive rows".into(),
            ));
        }
        let splits = tests.into_iter().filter_map(|test| self.split_testing(test, rows, folds).transpose());
        Some(splits.collect::<Result<Vec<_>>>()?).filter(|splits| !splits.is_empty()).ok_or_else(too_few_rows)
    }

    /// The split that tests one fold's rows, unless either of its sides would be empty.
    fn split_testing(&self, mut test: Vec<usize>, rows: &[usize], folds: &[u32]) -> Result<Option<Split>> {
        let Some(&first) = test.first() else { return Ok(None) };
        let is_training = |&row: &usize| if self.ordered { row < first } else { folds[row] != folds[first] };
        let train: Vec<usize> = rows.iter().copied().filter(is_training).collect();
        if let Some(groups) = &self.groups {
            let trained: HashSet<u32> = train.iter().map(|&row| groups[row]).collect();
            if let Some(row) = test.iter().find(|&&row| !self.ordered && trained.contains(&groups[row])) {
                return Err(Error::Split(format!("the group of row {row} is in more than one fold")));
            }
            // A group that began in the past cannot be tested.
            test.retain(|&row| !trained.contains(&groups[row]));
        }
        Ok((!train.is_empty() && !test.is_empty()).then_some(Split { train, test }))
    }
}

fn too_few_rows() -> Error {
    Error::Split("at least two rows are needed, in different groups and folds".into())
}

/// The rows whose weight is above zero.
pub(crate) fn weighted_rows(data: &Dataset<'_>) -> Vec<usize> {
    (0..data.samples()).filter(|&row| data.weight(row) > 0.0).collect()
}

/// At most `most` of those rows, from all over the data.
pub(crate) fn spread_weighted_rows(data: &Dataset<'_>, most: usize) -> Vec<usize> {
    if data.weights().is_none() {
        return spread_rows(data.samples(), most);
    }
    let rows = weighted_rows(data);
    spread_rows(rows.len(), most).into_iter().map(|at| rows[at]).collect()
}

/// The rows with each key, in order of first appearance.
pub(crate) fn members(rows: impl Iterator<Item = usize>, key: impl Fn(usize) -> u32) -> Vec<Vec<usize>> {
    let mut by_key = BTreeMap::<u32, Vec<usize>>::new();
    rows.for_each(|row| by_key.entry(key(row)).or_default().push(row));
    let mut members: Vec<_> = by_key.into_values().collect();
    members.sort_by_key(|rows| rows[0]);
    members
}
