//! How a step meets the bounds `x ≥ 0`.

use mlr_core::working_set::ROUNDING;

/// Rosen's ratio test: the longest step along `direction` that keeps `x` non-negative.
pub fn longest_step(x: &[f64], direction: &[f64]) -> f64 {
    let falling = x.iter().zip(direction).filter(|(_, step)| **step < 0.0);
    falling.map(|(value, step)| value / -step).fold(f64::INFINITY, f64::min)
}

/// Whether an entry allows some step, however short, with this move.
pub fn can_move(value: f64, step: f64) -> bool {
    step >= 0.0 || value / -step > 0.0
}

/// `x + length × direction`, with exact zeros where the step ends on a bound.
pub fn advance(x: &[f64], direction: &[f64], length: f64) -> Vec<f64> {
    let advance_one = |(&value, &step): (&f64, &f64)| {
        let moved = value + length * step;
        if moved.abs() <= ROUNDING * value { 0.0 } else { moved }
    };
    x.iter().zip(direction).map(advance_one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_step_ends_exactly_on_the_nearest_bound() {
        let x = [0.9, 0.7, 0.0];
        let direction = [-0.3, -0.1, 0.4];
        assert_eq!(longest_step(&x, &direction), 3.0);
        assert_ne!(x[0] + 3.0 * direction[0], 0.0);
        assert_eq!(advance(&x, &direction, 3.0)[0], 0.0);
        assert_eq!(longest_step(&x, &[0.0, 1.0, 1.0]), f64::INFINITY);
    }
}
