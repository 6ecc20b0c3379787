//! One step of the method as the paper used it.

use crate::face::{Face, Pricing, advance, gather, longest_step};
use crate::projection::Projector;

/// Follows the projected gradient for `length`, or to the first bound if that is nearer.
pub fn step(set: &Face, x: &[f64], gradient: &[f64], pricing: &Pricing, length: f64) -> Vec<f64> {
    let project = |free: &mut Vec<usize>| {
        let face = set.select(free);
        let direction = Projector::new(&face, vec![1.0; free.len()]).descend(&gather(gradient, free));
        (face, direction)
    };
    // Rosen's rule against zigzags: release a bound only if that gains more than staying does.
    let (_, staying) = project(&mut set.release(x, gradient, pricing, f64::INFINITY));
    let threshold = staying.iter().fold(0.0, |most, step| step.abs().max(most));
    let mut free = set.release(x, gradient, pricing, threshold);
    loop {
        let (face, direction) = project(&mut free);
        let start = gather(x, &free);
        let longest = longest_step(&start, &direction);
        if longest > 0.0 {
            let mut end = advance(&start, &direction, length.min(longest));
            face.clip(&mut end);
            let mut target = vec![0.0; x.len()];
            free.iter().zip(end).for_each(|(&j, value)| target[j] = value);
            return target;
        }
        let mut moves = direction.iter().zip(&start);
        free.retain(|_| moves.next().is_some_and(|(&step, &value)| step >= 0.0 || value / -step > 0.0));
    }
}
