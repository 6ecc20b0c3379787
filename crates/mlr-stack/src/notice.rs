//! What a user should know about a fit, and the checks for the usual mistakes.

use crate::{Result, Scores};
use mlr_core::kernels::{Lanes, group_rows, grown, parallel, store_rows};
use mlr_core::{Dataset, likeliest};
use serde::Serialize;
use std::fmt;

/// Something worth knowing. `Display` gives a sentence, and each variant holds its facts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each sentence documents its fields")]
pub enum Notice {
    AbsentClasses { classes: Vec<String> },
    OmittedRows { rows: usize },
    Subset { classifiers: usize },
    Shrinkage { strength: f64 },
    StoppedEarly { iteration: f64 },
    Penalty { penalty: f64 },
    Simplified { reason: &'static str },
    Uncertified { method: String, gap: f64 },
    LooksLeaked { classifier: String, accuracy: f64, others: f64 },
    LooksPermuted { classifier: String, accuracy: f64, relabelled: f64 },
    Constant { classifier: String },
    Duplicate { classifier: String, of: String },
    NoGain { best: String },
    NoBetterThanPrior,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |share: &f64| format!("{:.1}%", 100.0 * share);
        match self {
            Self::AbsentClasses { classes } => {
                let more = if classes.len() > 8 {
                    format!(" and {} more", classes.len() - 8)
                } else {
                    String::new()
                };
                write!(
                    f,
                    "No training samples have the classes {:?}{more}, so their outputs are passed on unchanged.",
                    &classes[..classes.len().min(8)]
                )
            }
            Self::OmittedRows { rows } => write!(
                f,
                "On {rows} rows every classifier gives the true class zero. They are left out of the objective."
            ),
            Self::Subset { classifiers } => write!(
                f,
                "A heuristic chose the {classifiers} classifiers. The gap certifies that subset only."
            ),
            Self::Shrinkage { strength } => write!(f, "Cross-validation chose a shrinkage of {strength}."),
            Self::StoppedEarly { iteration } => {
                write!(f, "Cross-validation stopped the fit at iteration {iteration}.")
            }
            Self::Penalty { penalty } => write!(f, "The ridge penalty is {penalty}."),
            Self::Simplified { reason } => write!(f, "A simpler model was used, because {reason}."),
            Self::Uncertified { method, gap } => {
                write!(f, "A fit of {method} ended short of the tolerance, with a gap of {gap:.1e}.")
            }
            Self::LooksLeaked { classifier, accuracy, others } => write!(
                f,
                "{classifier:?} is right on {} of the rows, against {} for a typical classifier here. If it was scored on its own training data, use out-of-fold predictions.",
                percent(accuracy),
                percent(others)
            ),
            Self::LooksPermuted { classifier, accuracy, relabelled } => write!(
                f,
                "The class columns of {classifier:?} look permuted: it is right on {} of the rows, and would be on {} with them swapped.",
                percent(accuracy),
                percent(relabelled)
            ),
            Self::Constant { classifier } => write!(f, "{classifier:?} gives the same output on every row."),
            Self::Duplicate { classifier, of } => write!(f, "{classifier:?} is a copy of {of:?}."),
            Self::NoGain { best } => write!(f, "The blend is no better than {best:?} alone."),
            Self::NoBetterThanPrior => write!(f, "Nothing does better than the class frequencies."),
        }
    }
}

impl Notice {
    /// A notice if a blend's loss is not at least 0.1% below that of the best of the classifiers.
    pub fn unless_gain(blend: f64, best: (&str, f64)) -> Option<Self> {
        (blend > 0.999 * best.1).then(|| Self::NoGain { best: best.0.into() })
    }
}

/// The most rows on which the confusions are counted.
const SAMPLE: usize = 20_000;

/// Looks for leaked, permuted, constant and duplicated classifiers.
///
/// `scores` are the data's [`classifier_scores`](crate::classifier_scores).
pub fn diagnose(data: &Dataset<'_>, scores: &[Scores]) -> Result<Vec<Notice>> {
    mlr_core::Error::check_length("scores", data.shape().classifiers(), scores.len())?;
    let predictions = data.predictions();
    let name = |classifier| predictions.layout().classifiers().get(classifier).into_owned();
    let is_same = |a, a_row, b, b_row| {
        predictions.row(a, a_row).zip(predictions.row(b, b_row)).all(|(a, b)| (a - b).abs() <= 1e-6)
    };
    let work = 8 * data.samples().min(SAMPLE) * data.shape().columns();
    let permutations =
        parallel::map((0..scores.len()).collect(), work, |classifier| permutation(data, classifier));
    // Copies have equal scores, so they are neighbours in this order.
    let mut ranked: Vec<usize> = (0..scores.len()).collect();
    ranked.sort_by(|&a, &b| scores[a].brier.total_cmp(&scores[b].brier));
    let (mut notices, mut distinct) = (Vec::new(), Vec::<usize>::new());
    for classifier in ranked {
        let near = distinct
            .iter()
            .rev()
            .take_while(|&&other| scores[classifier].brier - scores[other].brier <= 1e-6);
        if data.samples() > 1 && (1..data.samples()).all(|row| is_same(classifier, 0, classifier, row)) {
            notices.push(Notice::Constant { classifier: name(classifier) });
        } else if let Some(&other) =
            near.clone().find(|&&other| (0..data.samples()).all(|row| is_same(classifier, row, other, row)))
        {
            notices.push(Notice::Duplicate {
                classifier: name(classifier.max(other)),
                of: name(classifier.min(other)),
            });
        } else if let Some((accuracy, relabelled)) = permutations[classifier] {
            notices.push(Notice::LooksPermuted { classifier: name(classifier), accuracy, relabelled });
        } else {
            distinct.push(classifier);
        }
    }
    // Honest classifiers on one task differ far less in their errors than a memorised one does.
    let mut errors: Vec<f64> = distinct.iter().map(|&classifier| 1.0 - scores[classifier].accuracy).collect();
    errors.sort_by(f64::total_cmp);
    let samples = data.totals().effective_samples();
    let is_jump = |pair: &[f64]| {
        pair[1] * samples >= 10.0
            && pair[0] < 0.25 * pair[1]
            && (pair[1] - pair[0]) * samples > 3.0 * (pair[1] * samples).sqrt()
    };
    if let Some(jump) = errors.windows(2).take(errors.len().div_ceil(2)).position(is_jump) {
        let others = 1.0 - errors[(jump + 1 + errors.len()) / 2];
        let suspects =
            distinct.iter().filter(|&&classifier| 1.0 - scores[classifier].accuracy <= errors[jump]);
        notices.extend(suspects.map(|&at| Notice::LooksLeaked {
            classifier: name(at),
            accuracy: scores[at].accuracy,
            others,
        }));
    }
    Ok(notices)
}

/// A classifier's accuracy as it is and under a better one-to-one relabelling, if that is far higher.
fn permutation(data: &Dataset<'_>, classifier: usize) -> Option<(f64, f64)> {
    let rows = (0..data.samples()).step_by(data.samples().div_ceil(SAMPLE).max(1));
    let (mut groups, classes) = (Vec::new(), data.shape().classes());
    let count = group_rows(rows.filter(|&row| data.weight(row) > 0.0), &mut groups);
    let (mut tile, mut outputs, mut calls) = (Vec::new(), Vec::new(), Vec::new());
    for groups in groups.chunks(7) {
        let tile = grown(&mut tile, classes * groups.len());
        mlr_core::internal::load_predictions(data.predictions(), classifier, groups, tile);
        outputs.resize(tile.len() * Lanes::COUNT, 0.0);
        store_rows(tile, classes, &mut outputs);
        let call = |(output, &row)| (likeliest(output), data.target(row as usize).likeliest());
        calls.extend(outputs.chunks(classes).zip(groups.as_flattened()).map(call));
    }
    calls.truncate(count);
    calls.sort_unstable();
    let mut cells: Vec<_> = calls.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f64)).collect();
    let (right, total) = (calls.iter().filter(|(said, truth)| said == truth).count() as f64, count as f64);
    let mut frequencies = vec![0.0; data.shape().classes()];
    cells.iter().for_each(|&((_, truth), count)| frequencies[truth] += count);
    cells.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (mut said, mut meant, mut best) =
        (vec![false; frequencies.len()], vec![false; frequencies.len()], 0.0);
    for ((output, truth), count) in cells {
        if !said[output] && !meant[truth] {
            (said[output], meant[truth], best) = (true, true, best + count);
        }
    }
    // Chance alone lets a relabelling gain about one row a class, and the square root of the rest.
    let chance = frequencies.len() as f64 + 2.0 * (best * frequencies.len() as f64).sqrt();
    let majority = frequencies.iter().copied().fold(0.0, f64::max);
    (best - right > chance.min(0.5 * best).max(0.03 * total).max(8.0) && best > majority + chance)
        .then(|| (right / total, best / total))
}
