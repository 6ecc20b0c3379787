//! 95% intervals from leaving out one row, group or stretch of time at a time.
//!
//! The jackknife's variance with Student's t keeps its level with as few as two groups, where a
//! bootstrap's interval is far too short.

use crate::score::area::Parts;
use crate::split::{Structure, members};
use serde::Serialize;

/// Rows or groups are left out in at most this many bundles, which changes little but the time.
const MAX_UNITS: usize = 1_000;
/// With fewer rows, one mistake decides a comparison, and no interval keeps its level.
pub const LEAST_ROWS: usize = 30;
/// A difference that is zero to four decimals is of no interest, however sure it is.
const NEGLIGIBLE: f64 = 5e-5;
/// The normal distribution's 97.5% point.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// A score, or a difference of two, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The value on the held-out rows.
    pub mean: f64,
    /// The interval's lower end. It is infinite if there is too little to judge.
    pub low: f64,
    /// The interval's upper end.
    pub high: f64,
    /// Whether the interval holds zero, to four decimals.
    pub is_noise: bool,
}

impl Interval {
    /// `better`, `worse` or `noise`, for a difference in which lower is better.
    pub fn verdict_on_loss(self) -> &'static str {
        match self.mean {
            _ if self.is_noise => "noise",
            ..0.0 => "better",
            _ => "worse",
        }
    }
}

/// The parts of the rows that are independent of each other.
pub struct Units {
    of_row: Vec<u16>,
    pub count: usize,
    /// What they are, in the plural.
    pub kind: &'static str,
    are_rows: bool,
    pub are_enough: bool,
}

/// A score, and for each unit how much it exceeds the score without that unit.
#[derive(Clone)]
pub struct Estimate {
    pub value: f64,
    pub deviations: Vec<f64>,
}

impl Units {
    /// Takes the rows that are scored, in increasing order, of `samples` in all.
    pub fn new(rows: &[usize], structure: &Structure, samples: usize) -> Self {
        let (parts, kind) = match &structure.groups {
            Some(groups) => (members(rows.iter().copied(), |row| groups[row]), "groups"),
            None if structure.ordered => {
                (rows.chunks(rows.len().isqrt()).map(<[usize]>::to_vec).collect(), "stretches of time")
            }
            None => (members(rows.iter().copied(), |row| (row % MAX_UNITS) as u32), "rows"),
        };
        let mut of_row = vec![0; samples];
        for (part, rows) in parts.iter().enumerate() {
            rows.iter().for_each(|&row| of_row[row] = (part % MAX_UNITS) as u16);
        }
        let are_enough = parts.len() > 1 && rows.len() >= LEAST_ROWS;
        Self {
            of_row,
            count: parts.len().min(MAX_UNITS),
            kind,
            are_rows: structure.groups.is_none() && !structure.ordered,
            are_enough,
        }
    }

    pub fn parts(&self) -> Parts<'_> {
        Parts { count: self.count, of_row: &self.of_row }
    }

    pub fn of(&self, row: usize) -> usize {
        self.of_row[row].into()
    }

    /// The interval of `ours`, or of its paired difference from `theirs`.
    pub fn interval(&self, ours: &Estimate, theirs: Option<&Estimate>) -> Interval {
        let mean = ours.value - theirs.map_or(0.0, |theirs| theirs.value);
        let deviation =
            |unit: usize| ours.deviations[unit] - theirs.map_or(0.0, |theirs| theirs.deviations[unit]);
        let count = self.count as f64;
        let centre = (0..self.count).map(deviation).sum::<f64>() / count;
        let squares = || (0..self.count).map(|unit| (deviation(unit) - centre).powi(2));
        // A few rows can carry a whole difference, and their mirror image may only have been missed.
        let unseen = if self.are_rows { squares().fold(0.0, f64::max) } else { 0.0 };
        let variance = (count - 1.0) / count * (squares().sum::<f64>() + unseen);
        let margin = match self.are_enough && variance.is_finite() {
            true => student_quantile(self.count - 1) * variance.sqrt(),
            false => f64::INFINITY,
        };
        let low = mean - margin;
        let high = mean + margin;
        Interval { mean, low, high, is_noise: !(low >= NEGLIGIBLE || high <= -NEGLIGIBLE) }
    }
}

/// The 97.5% point of Student's t: exact up to two degrees of freedom, and then by Fisher's expansion.
fn student_quantile(degrees: usize) -> f64 {
    const LEVEL: f64 = 0.95;
    let z = NORMAL_QUANTILE;
    let terms = [
        z,
        (z.powi(3) + z) / 4.0,
        (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / 96.0,
        (3.0 * z.powi(7) + 19.0 * z.powi(5) + 17.0 * z.powi(3) - 15.0 * z) / 384.0,
        (79.0 * z.powi(9) + 776.0 * z.powi(7) + 1_482.0 * z.powi(5) - 1_920.0 * z.powi(3) - 945.0 * z)
            / 92_160.0,
    ];
    match degrees {
        1 => (LEVEL * std::f64::consts::FRAC_PI_2).tan(),
        2 => LEVEL * (2.0 / (1.0 - LEVEL * LEVEL)).sqrt(),
        _ => terms.iter().rev().fold(0.0, |sum, term| sum / degrees as f64 + term),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn quantiles_match_the_tables() {
        for (degrees, expected) in [(1, 12.706), (2, 4.303), (3, 3.182), (10, 2.228), (999, 1.962)] {
            assert!((super::student_quantile(degrees) - expected).abs() < 5e-3, "{degrees}");
        }
    }
}
