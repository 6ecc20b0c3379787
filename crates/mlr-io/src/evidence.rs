//! Whether the numbers plainly contradict the way that they were read.
//!
//! Each test asks for a contradiction that is both large and far beyond chance, and for another
//! reading that removes it. A mere difference from the training input is drift, and is let through.

use mlr_core::Summary;

/// A difference of this many standard errors arises by chance less than once in 4,000 times.
const SIGNIFICANT_ERRORS: f64 = 3.5;
/// A column that is this many standard deviations lower on its own class has an AUC of about 0.36.
const PLAIN_SEPARATION: f64 = 0.5;

/// A better reading must lower the distance by this many times what sampling gives.
const SIGNIFICANT_NOISES: f64 = 5.0;
/// The least distance of a classifier from its summary that counts, which is a third of a standard deviation.
const LEAST_MISFIT: f64 = 0.1;
/// The share of the distance that exchanging classifiers may leave.
const LEFT_BY_EXCHANGE: f64 = 0.25;

/// A change of class balance looks much like the other class's column, so the mirror image must be
/// nearly exact: it may leave this share of the distance.
const LEFT_BY_MIRROR: f64 = 0.02;
/// Nearer to one half than this, the mean of a lone column can drift to its mirror image.
const LEAST_IMBALANCE: f64 = 0.2;
/// A few rows can all be of the rare class.
const LEAST_MIRRORED_ROWS: usize = 30;

/// How a column of probabilities of one class goes with the labels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaning {
    /// It is plainly higher on that class.
    Toward,
    /// It is plainly lower.
    Away,
    Unclear,
}

/// Takes each row's probability of a class, and its target for that class.
pub fn leaning(rows: impl Iterator<Item = (f64, f64)>) -> Leaning {
    let mut count = 0.0;
    let mut sum = 0.0;
    let mut squares = 0.0;
    let mut inside = 0.0;
    let mut sum_inside = 0.0;
    for (probability, target) in rows {
        count += 1.0;
        sum += probability;
        squares += probability * probability;
        inside += target;
        sum_inside += target * probability;
    }
    let outside = count - inside;
    let deviation = (squares / count - (sum / count).powi(2)).sqrt();
    let separation = (sum_inside / inside - (sum - sum_inside) / outside) / deviation;
    let standard_error = (inside.recip() + outside.recip()).sqrt();
    // A constant column has no deviation, but rounding could leave it one.
    let is_plain =
        separation.abs() >= PLAIN_SEPARATION.max(SIGNIFICANT_ERRORS * standard_error) && deviation > 1e-6;
    match separation {
        _ if !is_plain => Leaning::Unclear,
        0.0.. => Leaning::Toward,
        _ => Leaning::Away,
    }
}

/// A classifier's summary in training, and that of the new input that was taken for it.
pub struct Pair<'a> {
    pub trained: &'a Summary,
    pub offered: Summary,
}

impl Pair<'_> {
    fn distance(&self) -> f64 {
        self.trained.distance(&self.offered)
    }

    fn noise(&self) -> f64 {
        self.trained.sampling_noise(&self.offered)
    }
}

/// Positions of pairs such that each one's new input is plainly the next one's classifier.
///
/// Drift moves all classifiers alike, so it cannot make an exchange fit better.
pub fn exchanged(pairs: &[Pair<'_>]) -> Option<Vec<usize>> {
    let is_misfit = |&at: &usize| pairs[at].distance() > LEAST_MISFIT.max(2.0 * pairs[at].noise());
    let misfits: Vec<usize> = (0..pairs.len()).filter(is_misfit).collect();
    let distance = |offered: usize, trained: usize| pairs[trained].trained.distance(&pairs[offered].offered);
    let mut is_visited = vec![false; pairs.len()];
    for &first in &misfits {
        // Each input points to the classifier that it is most like, until the path meets itself.
        let mut path = Vec::new();
        let mut at = first;
        while !std::mem::replace(&mut is_visited[at], true) {
            path.push(at);
            at = misfits.iter().copied().min_by(|&a, &b| distance(at, a).total_cmp(&distance(at, b)))?;
        }
        let cycle = &path[path.iter().position(|&own| own == at).unwrap_or(path.len())..];
        let next = |step: usize| cycle[(step + 1) % cycle.len()];
        let as_given: f64 = cycle.iter().map(|&at| pairs[at].distance()).sum();
        let as_exchanged: f64 = (0..cycle.len()).map(|step| distance(cycle[step], next(step))).sum();
        let noise: f64 = cycle.iter().map(|&at| pairs[at].noise()).sum();
        if as_exchanged < LEFT_BY_EXCHANGE * as_given && as_given - as_exchanged > SIGNIFICANT_NOISES * noise
        {
            return Some(cycle.to_vec());
        }
    }
    None
}

/// Whether a lone column is plainly the mirror image of what it was in training.
pub fn is_mirrored(pair: &Pair<'_>) -> bool {
    let mut mirror = pair.offered.clone();
    mirror.mean.reverse();
    let left = pair.trained.distance(&mirror);
    pair.offered.rows >= LEAST_MIRRORED_ROWS
        && (pair.trained.mean[0] - 0.5).abs() >= LEAST_IMBALANCE
        && left < LEFT_BY_MIRROR * pair.distance() + pair.noise()
        && pair.distance() - left > SIGNIFICANT_NOISES * pair.noise()
}

/// Whether rows of raw numbers are all shares that sum to one, or all lone shares.
pub fn look_like_probabilities(rows: &[Vec<f64>]) -> bool {
    /// Logits or scores would not sum to one so nearly.
    const ROUNDING: f64 = 0.011;
    let is_probability = |row: &Vec<f64>| {
        let sums_to_one = row.len() == 1 || (row.iter().sum::<f64>() - 1.0).abs() <= ROUNDING;
        sums_to_one && row.iter().all(|value| (0.0..=1.0).contains(value))
    };
    !rows.is_empty() && rows.iter().all(is_probability)
}
