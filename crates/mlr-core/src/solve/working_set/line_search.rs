//! A backtracking search along a feasible segment.

use super::tuning::{ROUNDING, line_search as tuning};
use super::{Face, FaceMultipliers};
use mlr_kernels::dot;

/// A point on a working set.
#[derive(Default)]
pub struct Iterate {
    /// The value of each entry.
    pub x: Vec<f64>,
    /// The cost there.
    pub value: f64,
    /// Its gradient.
    pub gradient: Vec<f64>,
}

/// Searches the segment to a feasible `target` for a lower point, and returns the step's length, from
/// 0 to 1, with that point. The multipliers are those at `from`.
pub fn toward(
    target: &[f64],
    from: &Iterate,
    set: &Face,
    multipliers: &FaceMultipliers,
    mut evaluate: impl FnMut(Vec<f64>) -> Iterate,
) -> Option<(f64, Iterate)> {
    let direction: Vec<f64> = target.iter().zip(&from.x).map(|(to, from)| to - from).collect();
    let probe = |point: &Iterate| Probe {
        value: point.value,
        slope: dot(&multipliers.reduce(set, &point.gradient), &direction),
    };
    search(probe(from), rounding(from.value, set.classes), |length| {
        // Unlike `from + length × direction`, this is never negative, and keeps the target's zeros.
        let x = from.x.iter().zip(target).map(|(from, to)| (1.0 - length) * from + length * to);
        let trial = evaluate(x.collect());
        (probe(&trial), (length, trial))
    })
}

/// The cost at one length along the segment, and its derivative with respect to the length.
#[derive(Clone, Copy)]
struct Probe {
    value: f64,
    slope: f64,
}

/// How far rounding may move a cost of this size.
pub fn rounding(value: f64, classes: usize) -> f64 {
    ROUNDING * value.abs().max(classes as f64 * tuning::LEAST_COST_PER_CLASS)
}

/// Tries lengths from 1 down, and returns what `probe` made at the first that is acceptable.
///
/// `start` is the probe at length 0. There is no result if the segment does not lead down.
fn search<T>(start: Probe, rounding: f64, mut probe: impl FnMut(f64) -> (Probe, T)) -> Option<T> {
    let leads_down = start.slope < 0.0;
    if !leads_down {
        return None;
    }
    let mut length = 1.0;
    for _ in 0..tuning::MAX_TRIALS {
        let (Probe { value, slope }, trial) = probe(length);
        let fall = start.value - value;
        let is_in_domain = slope.is_finite() && fall.is_finite();
        if !is_in_domain {
            length *= if length == 1.0 { tuning::MILD_CUT } else { tuning::BLIND_CUT };
            continue;
        }

        let meets_armijo = fall > rounding - tuning::ARMIJO * length * start.slope;
        let is_clear_of_pole = slope < -tuning::POLE_SLOPE * start.slope;
        // Near the optimum the fall is below rounding, and only the slope can be trusted.
        let meets_approximate_wolfe = slope <= -tuning::APPROXIMATE_WOLFE * start.slope && fall >= -rounding;
        if (meets_armijo && is_clear_of_pole) || meets_approximate_wolfe {
            return Some(trial);
        }

        // The secant through the two slopes estimates where the minimum is.
        let secant = start.slope / (start.slope - slope);
        // A step that lowered the cost went only a little too far, so it gets the mild cut.
        let harshest = if fall > 0.0 { tuning::MILD_CUT } else { tuning::HARSH_CUT };
        length *= secant.clamp(harshest, tuning::MILD_CUT);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn length_for(cost: impl Fn(f64) -> Probe) -> Option<f64> {
        search(cost(0.0), 1e-14, |length| (cost(length), length))
    }

    fn parabola(minimum: f64, scale: f64) -> impl Fn(f64) -> Probe {
        move |t| Probe { value: 1.0 + scale * (t - minimum).powi(2), slope: 2.0 * scale * (t - minimum) }
    }

    #[test]
    fn a_newton_step_is_taken_whole_and_an_overshoot_is_cut_to_the_minimum() {
        assert_eq!(length_for(parabola(1.0, 1.0)), Some(1.0));
        assert_eq!(length_for(parabola(0.375, 1.0)), Some(0.375));
    }

    #[test]
    fn the_slope_decides_when_the_fall_is_lost_in_rounding() {
        assert_eq!(length_for(parabola(0.375, 0.5f64.powi(70))), Some(0.375));
    }

    #[test]
    fn a_segment_that_leads_up_is_refused() {
        assert_eq!(length_for(parabola(-1.0, 1.0)), None);
    }

    #[test]
    fn the_search_stops_short_of_a_pole() {
        // The cost at the full step is infinite, or finite and lower but beside the pole.
        for pole in [1.0, 1.0 + 1e-12] {
            let cost = |t: f64| Probe { value: -t - 0.01 * (pole - t).ln(), slope: -1.0 + 0.01 / (pole - t) };
            assert_eq!(length_for(cost), Some(0.9));
        }
    }
}
