//! The checks for the usual mistakes: leaked, permuted, constant and duplicated classifiers.

use crate::error::Result;
use crate::notice::Notice;
use crate::split::spread_weighted_rows;
use mlr_core::{Dataset, Predictions, likeliest};
use mlr_kernels::parallel;

/// The rows that are surveyed. The mistakes are gross, so more would only cost time.
const SURVEYED_ROWS: usize = 2_048;
/// With many classes, a permutation shows only if each has about this many rows.
const ROWS_A_CLASS: usize = 20;
/// Outputs that are this close are the same, since text files round them.
const SAME_OUTPUT: f64 = 1e-6;

/// A leaked classifier makes under this share of the errors of the next best. Honest ones differ far less.
const LEAKED_ERRORS: f64 = 0.25;
/// The next best must make this many errors for that share to mean anything.
const LEAST_ERRORS: f64 = 10.0;
/// A difference of this many standard errors is not chance.
const STANDARD_ERRORS: f64 = 3.0;

/// A relabelling must put this share of the rows right, and this many of them.
const LEAST_RELABELLED: (f64, f64) = (0.03, 8.0);
/// One of two classes' outputs is reversed if its correlation with that class is below minus this.
const REVERSED_CORRELATION: f64 = 0.15;

/// The rows on which a loss is estimated.
pub fn scored_rows(data: &Dataset<'_>) -> Vec<usize> {
    spread_weighted_rows(data, SURVEYED_ROWS)
}

/// The rows on which the classifiers are checked, which must show every class.
pub fn surveyed_rows(data: &Dataset<'_>) -> Vec<usize> {
    spread_weighted_rows(data, SURVEYED_ROWS.max(ROWS_A_CLASS * data.shape().classes()))
}

/// What one classifier does on the surveyed rows, each of which counts once.
struct Survey {
    accuracy: f64,
    /// The mean output at the true class. Copies have the same.
    mean_at_truth: f64,
    /// Its accuracy under a one-to-one relabelling, if that is plainly the one that was meant.
    relabelled: Option<f64>,
}

impl Survey {
    fn of(data: &Dataset<'_>, classifier: usize, rows: &[usize], truths: &[usize]) -> Self {
        let classes = data.shape().classes();
        let mut calls = Vec::with_capacity(rows.len());
        let mut at_truth = Vec::with_capacity(rows.len());
        data.predictions().for_each_row(classifier, rows, |_, outputs| {
            at_truth.push(outputs[truths[calls.len()]]);
            calls.push(likeliest(outputs));
        });
        let total = rows.len() as f64;
        let right = calls.iter().zip(truths).filter(|(call, truth)| call == truth).count() as f64;
        let is_reversed = classes == 2 && is_reversed(&at_truth, truths);
        let relabelled = match is_reversed {
            true => Some(total - right),
            false => right_when_relabelled(&calls, truths, classes, right),
        };
        Self {
            accuracy: right / total,
            mean_at_truth: at_truth.iter().sum::<f64>() / total,
            relabelled: relabelled.map(|right| right / total),
        }
    }
}

/// Looks for leaked, permuted, constant and duplicated classifiers.
pub fn diagnose(data: &Dataset<'_>) -> Result<Vec<Notice>> {
    data.totals().check()?;
    let predictions = data.predictions();
    let name = |classifier| predictions.layout().classifiers().get(classifier).into_owned();
    let rows = surveyed_rows(data);
    let truths: Vec<usize> = rows.iter().map(|&row| data.target(row).likeliest()).collect();
    let mut ranked: Vec<usize> = (0..data.shape().classifiers()).collect();
    let work = 8 * rows.len() * data.shape().columns();
    let surveys =
        parallel::map(ranked.clone(), work, |classifier| Survey::of(data, classifier, &rows, &truths));
    ranked.sort_by(|&a, &b| surveys[a].mean_at_truth.total_cmp(&surveys[b].mean_at_truth));

    let mut notices = Vec::new();
    let mut distinct: Vec<usize> = Vec::new();
    for classifier in ranked {
        let survey = &surveys[classifier];
        let is_near = |&other: &usize| survey.mean_at_truth - surveys[other].mean_at_truth <= SAME_OUTPUT;
        let mut neighbours = distinct.iter().rev().copied().take_while(is_near);
        if is_constant(predictions, classifier) {
            notices.push(Notice::Constant { classifier: name(classifier) });
        } else if let Some(other) = neighbours.find(|&other| are_copies(predictions, classifier, other)) {
            let of = name(classifier.min(other));
            notices.push(Notice::Duplicate { classifier: name(classifier.max(other)), of });
        } else if let Some(relabelled) = survey.relabelled {
            let accuracy = survey.accuracy;
            notices.push(Notice::LooksPermuted { classifier: name(classifier), accuracy, relabelled });
        } else {
            distinct.push(classifier);
        }
    }

    distinct.sort_by(|&a, &b| surveys[b].accuracy.total_cmp(&surveys[a].accuracy));
    let accuracies: Vec<f64> = distinct.iter().map(|&classifier| surveys[classifier].accuracy).collect();
    let leaked = count_leaked(&accuracies, rows.len() as f64);
    notices.extend(distinct[..leaked].iter().map(|&classifier| Notice::LooksLeaked {
        classifier: name(classifier),
        accuracy: surveys[classifier].accuracy,
        others: accuracies[(leaked + accuracies.len()) / 2],
    }));
    Ok(notices)
}

fn are_same(ours: impl Iterator<Item = f64>, theirs: impl Iterator<Item = f64>) -> bool {
    ours.zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= SAME_OUTPUT)
}

fn is_constant(predictions: &Predictions<'_>, classifier: usize) -> bool {
    let is_as_first = |row| are_same(predictions.row(classifier, 0), predictions.row(classifier, row));
    predictions.samples() > 1 && (1..predictions.samples()).all(is_as_first)
}

fn are_copies(predictions: &Predictions<'_>, first: usize, second: usize) -> bool {
    (0..predictions.samples()).all(|row| are_same(predictions.row(first, row), predictions.row(second, row)))
}

/// How many of the falling accuracies come before a jump in the errors, if one is in the better half.
fn count_leaked(accuracies: &[f64], rows: f64) -> usize {
    let is_jump = |pair: &[f64]| {
        let fewer = (1.0 - pair[0]) * rows;
        let more = (1.0 - pair[1]) * rows;
        let is_beyond_chance = more - fewer > STANDARD_ERRORS * more.sqrt();
        more >= LEAST_ERRORS && fewer < LEAKED_ERRORS * more && is_beyond_chance
    };
    let mut better_half = accuracies.windows(2).take(accuracies.len().div_ceil(2));
    better_half.position(is_jump).map_or(0, |at| at + 1)
}

/// Whether the output for the second of two classes is plainly lower on that class's rows.
///
/// Accuracy cannot tell when one class is rare, since the likeliest class then hardly varies.
fn is_reversed(at_truth: &[f64], truths: &[usize]) -> bool {
    let count = truths.len() as f64;
    let mut sum = 0.0;
    let mut squares = 0.0;
    let mut positives = 0.0;
    let mut product = 0.0;
    for (&output, &truth) in at_truth.iter().zip(truths) {
        let truth = truth as f64;
        let second = 1.0 - output + truth * (2.0 * output - 1.0);
        sum += second;
        squares += second * second;
        positives += truth;
        product += truth * second;
    }
    let spread = ((squares - sum * sum / count) * (positives - positives * positives / count)).sqrt();
    let correlation = (product - sum * positives / count) / spread;
    -correlation > REVERSED_CORRELATION.max(STANDARD_ERRORS / count.sqrt())
}

/// The rows that a greedy one-to-one relabelling gets right, if that is far more than `right`.
fn right_when_relabelled(calls: &[usize], truths: &[usize], classes: usize, right: f64) -> Option<f64> {
    let (least_share, least_rows) = LEAST_RELABELLED;
    let least_gain = (least_share * calls.len() as f64).max(least_rows);
    let mut cells = confusions(calls, truths, classes);
    cells.sort_by_key(|cell| std::cmp::Reverse(cell.rows));
    let mut frequencies = vec![0; classes];
    let mut is_call_taken = vec![false; classes];
    let mut is_truth_taken = vec![false; classes];
    let mut best = 0.0;
    for Confusion { call, truth, rows } in cells {
        frequencies[truth] += rows;
        if !is_call_taken[call] && !is_truth_taken[truth] {
            is_call_taken[call] = true;
            is_truth_taken[truth] = true;
            best += rows as f64;
        }
    }
    // Chance alone lets a relabelling gain about one row a class, and the square root of the rest.
    let chance = classes as f64 + 2.0 * (best * classes as f64).sqrt();
    let majority = frequencies.into_iter().max().unwrap_or(0) as f64;
    let is_large_gain = best - right > chance.min(0.5 * best).max(least_gain);
    (is_large_gain && best > majority + chance).then_some(best)
}

/// One cell of a confusion matrix.
struct Confusion {
    call: usize,
    truth: usize,
    rows: usize,
}

/// The cells that hold any rows.
fn confusions(calls: &[usize], truths: &[usize], classes: usize) -> Vec<Confusion> {
    let cell = |index: usize, rows| Confusion { call: index / classes, truth: index % classes, rows };
    let mut indexes: Vec<usize> =
        calls.iter().zip(truths).map(|(call, truth)| call * classes + truth).collect();
    if classes * classes > indexes.len() {
        indexes.sort_unstable();
        return indexes.chunk_by(|a, b| a == b).map(|same| cell(same[0], same.len())).collect();
    }
    let mut counts = vec![0; classes * classes];
    for index in indexes {
        counts[index] += 1;
    }
    counts
        .into_iter()
        .enumerate()
        .filter(|&(_, rows)| rows > 0)
        .map(|(index, rows)| cell(index, rows))
        .collect()
}
