//! The AUC and the average precision.
//!
//! Both depend only on where the other rows fall among a class's own, so only those are sorted.

use super::Outputs;
use super::counts::ratio;
use crate::aim::{Goal, Measure};
use mlr_core::Dataset;
use mlr_kernels::{axpy, parallel};
use std::hint::select_unpredictable;

/// Placing a value takes about as long as reading this many.
const PLACING_WORK: usize = 30;
/// The rows that are placed side by side, so that no search waits for its last step.
const SEARCHES: usize = 8;
/// The most classes whose probabilities are copied out together. They fill a cache line.
const COPIED_CLASSES: usize = 8;
/// The rows that are copied at once. Their lines stay in the first cache.
const COPIED_ROWS: usize = 128;
/// With fewer classes than this many times that, the threads would lack tasks.
const LEAST_TASKS: usize = 4;

/// The parts of the rows whose influences are wanted.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub count: usize,
    /// The part of each of the data's rows.
    pub of_row: &'a [u16],
}

/// The area of the positive class, or the mean over the classes that have one. It is NaN if none has.
///
/// Also returns each part's first-order share of its error.
pub fn area(
    outputs: &Outputs,
    goal: &Goal,
    measure: Measure,
    data: &Dataset<'_>,
    parts: Option<Parts<'_>>,
) -> (f64, Vec<f64>) {
    let width = goal.ranks.len();
    let cases = Cases::new(&outputs.rows, data, parts);
    let classes = goal.positive().map_or_else(|| (0..width).collect(), |positive| vec![positive]);
    let tasks = classes.chunks((classes.len() / LEAST_TASKS).clamp(1, COPIED_CLASSES)).collect();
    let areas = parallel::map(tasks, PLACING_WORK * outputs.probabilities.len(), |classes| {
        let mut columns: Vec<Vec<u64>> =
            classes.iter().map(|_| Vec::with_capacity(outputs.rows.len())).collect();
        for rows in outputs.probabilities.chunks(COPIED_ROWS * width) {
            for (column, &class) in columns.iter_mut().zip(classes) {
                // The bits of numbers that are not negative are in the same order as they are.
                column.extend(rows.chunks_exact(width).map(|row| row[class].abs().to_bits()));
            }
        }
        let area = |(&class, column): (&usize, Vec<u64>)| cases.area(class, &column, measure);
        classes.iter().zip(columns).filter_map(area).collect::<Vec<_>>()
    })
    .concat();
    let count = areas.len() as f64;
    let mut influences = vec![0.0; cases.part_count];
    areas.iter().for_each(|(_, own)| axpy(&mut influences, count.recip(), own));
    (areas.iter().map(|(area, _)| area).sum::<f64>() / count, influences)
}

/// What is known of the rows, by their positions among the outputs.
struct Cases {
    weights: Vec<f64>,
    /// For each class, the rows that have a share of it, with that share of their weights.
    positives: Vec<Vec<(usize, f64)>>,
    /// Empty if no influences are wanted.
    parts: Vec<u16>,
    part_count: usize,
}

/// The weights of the rows at one place.
#[derive(Clone, Copy, Default)]
struct Weights {
    all: f64,
    positive: f64,
}

impl Weights {
    fn negative(self) -> f64 {
        (self.all - self.positive).max(0.0)
    }
}

/// The change of the area with the weight of a row at one place.
#[derive(Clone, Copy, Default)]
struct Slopes {
    as_positive: f64,
    as_negative: f64,
}

impl Cases {
    fn new(rows: &[usize], data: &Dataset<'_>, parts: Option<Parts<'_>>) -> Self {
        let weights: Vec<f64> = rows.iter().map(|&row| data.weight(row)).collect();
        let mut positives = vec![Vec::new(); data.shape().classes()];
        for (at, (&row, weight)) in rows.iter().zip(&weights).enumerate() {
            data.target(row).for_each(|class, share| positives[class].push((at, share * weight)));
        }
        Self {
            weights,
            positives,
            parts: parts.map_or_default(|parts| rows.iter().map(|&row| parts.of_row[row]).collect()),
            part_count: parts.map_or(0, |parts| parts.count),
        }
    }

    /// One class's area and the parts' influences, if there are rows of the class and of others.
    fn area(&self, class: usize, keys: &[u64], measure: Measure) -> Option<(f64, Vec<f64>)> {
        let positives = &self.positives[class];
        let mut levels: Vec<u64> = positives.iter().map(|&(at, _)| keys[at]).collect();
        levels.sort_unstable_by(|a, b| b.cmp(a));
        levels.dedup();
        let places = places(keys, &levels)?;
        let mut weights = vec![Weights::default(); 2 * levels.len() + 1];
        places.iter().zip(&self.weights).for_each(|(&place, weight)| weights[place].all += weight);
        positives.iter().for_each(|&(at, weight)| weights[places[at]].positive += weight);

        let (area, slopes) = area_with_slopes(&weights, measure)?;
        let mut influences = vec![0.0; self.part_count];
        for ((&part, &place), weight) in self.parts.iter().zip(&places).zip(&self.weights) {
            influences[usize::from(part)] += weight * slopes[place].as_negative;
        }
        for &(at, weight) in positives.iter().filter(|_| !self.parts.is_empty()) {
            let Slopes { as_positive, as_negative } = slopes[places[at]];
            influences[usize::from(self.parts[at])] += weight * (as_positive - as_negative);
        }
        Some((area, influences))
    }
}

/// Each key's place among the falling levels, if there are any: 2k + 1 at level k, and 2k just above it.
fn places(keys: &[u64], levels: &[u64]) -> Option<Vec<usize>> {
    levels.first()?;
    let mut places = Vec::with_capacity(keys.len());
    for keys in keys.chunks(SEARCHES) {
        let mut own = [0; SEARCHES];
        own[..keys.len()].copy_from_slice(keys);
        // Each search ends on the last level that is not below its key, or else on the first.
        let mut starts = [0; SEARCHES];
        let mut length = levels.len();
        while length > 1 {
            let half = length / 2;
            for (start, &key) in starts.iter_mut().zip(&own) {
                *start = select_unpredictable(levels[*start + half] >= key, *start + half, *start);
            }
            length -= half;
        }
        let place = |(&start, &key): (&usize, &u64)| {
            2 * start + usize::from(levels[start] >= key) + usize::from(levels[start] > key)
        };
        places.extend(starts.iter().zip(keys).map(place));
    }
    Some(places)
}

/// Takes the places from the highest probability down.
fn area_with_slopes(places: &[Weights], measure: Measure) -> Option<(f64, Vec<Slopes>)> {
    let positives: f64 = places.iter().map(|place| place.positive).sum();
    let negatives: f64 = places.iter().map(|place| place.negative()).sum();
    if positives <= 0.0 || negatives <= 0.0 {
        return None;
    }
    // The positive and the negative weight at or above each place.
    let add = |called: &mut (f64, f64), place: &Weights| {
        *called = (called.0 + place.positive, called.1 + place.negative());
        Some(*called)
    };
    let called: Vec<(f64, f64)> = places.iter().scan((0.0, 0.0), add).collect();
    // A positive row's own score: the share of the others below it, or the precision at it.
    let own_score = |place: &Weights, &(hits, false_alarms): &(f64, f64)| match measure {
        Measure::Auc => 1.0 - (false_alarms - 0.5 * place.negative()) / negatives,
        _ => ratio(hits, hits + false_alarms),
    };
    let pairs = || places.iter().zip(&called);
    let area =
        pairs().map(|(place, called)| place.positive * own_score(place, called)).sum::<f64>() / positives;

    // A row also moves the precision at every positive row at or below it.
    let mut by_positive = 0.0;
    let mut as_negative = 0.0;
    let mut slopes = vec![Slopes::default(); places.len()];
    for (slopes, (place, called @ &(hits, false_alarms))) in slopes.iter_mut().zip(pairs()).rev() {
        let score = own_score(place, called);
        if measure == Measure::Auc {
            as_negative = ((hits - 0.5 * place.positive) / positives - area) / negatives;
        } else {
            let leverage = ratio(place.positive / positives, hits + false_alarms);
            by_positive += leverage * (1.0 - score);
            as_negative -= leverage * score;
        }
        *slopes = Slopes { as_positive: (score - area) / positives + by_positive, as_negative };
    }
    Some((area, slopes))
}
