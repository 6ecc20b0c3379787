//! One step of the method as the paper used it.

use super::Projector;
use super::bounds::{advance, can_move, longest_step};
use crate::vector::{gather, scatter};
use mlr_core::working_set::{Face, FaceMultipliers};

/// No multiplier is below minus this threshold, so only the support is free.
const RELEASE_NOTHING: f64 = f64::INFINITY;

/// Follows the projected gradient for `length`, or to the first bound if that is nearer.
pub fn step(set: &Face, x: &[f64], gradient: &[f64], multipliers: &FaceMultipliers, length: f64) -> Vec<f64> {
    let project = |free: &mut Vec<usize>| {
        let face = set.select(free);
        let direction = Projector::new(&face, vec![1.0; free.len()]).descend(&gather(gradient, free));
        (face, direction)
    };
    // Rosen's rule against zigzags: release a bound only if that gains more than staying does.
    let (_, staying) = project(&mut multipliers.free_entries(set, x, gradient, RELEASE_NOTHING));
    let threshold = staying.iter().fold(0.0, |most, step| step.abs().max(most));
    let mut free = multipliers.free_entries(set, x, gradient, threshold);
    loop {
        let (face, direction) = project(&mut free);
        let start = gather(x, &free);
        let longest = longest_step(&start, &direction);
        if longest > 0.0 {
            let mut end = advance(&start, &direction, length.min(longest));
            face.clip(&mut end);
            return scatter(&end, &free, x.len());
        }
        // Bounds were released together, and the direction pushes some of them outward.
        free = (0..free.len()).filter(|&j| can_move(start[j], direction[j])).map(|j| free[j]).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, whole_face};

    #[test]
    fn a_step_ends_at_its_length_or_at_the_first_bound() {
        // With one classifier, the direction is each column's mean slope less the entry's own.
        let face = whole_face(1);
        let x = [0.5; 4];
        let gradient = [2., 0., 0., 1.];
        let multipliers = FaceMultipliers::at(&face, &x, &gradient);
        assert_close(&step(&face, &x, &gradient, &multipliers, 0.1), &[0.4, 0.55, 0.6, 0.45]);
        assert_close(&step(&face, &x, &gradient, &multipliers, 9.0), &[0.0, 0.75, 1.0, 0.25]);
    }
}
