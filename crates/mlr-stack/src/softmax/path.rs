//! Chooses the strength of a prior by validation.

use crate::fitting::Fitting;

/// The held-out evidence, in nats, that a more flexible model must show. Less is often chance.
pub const MARGIN: f64 = 1.5;

/// Fits at each strength in turn, from the strongest, until the held-out loss stops falling.
///
/// `fit` returns the total held-out loss with its result. A fit that a limit cut short is kept only if it is the first.
pub fn walk_path<T>(
    fitting: Fitting<'_>,
    strongest: f64,
    weaker: &[f64],
    mut fit: impl FnMut(f64) -> (f64, T),
) -> (f64, T) {
    let (mut least_loss, first) = fit(strongest);
    let mut best = (strongest, first);
    for (step, &strength) in weaker.iter().enumerate().take_while(|_| !fitting.must_end()) {
        fitting.announce("validating", (step + 1) as f64 / (weaker.len() + 1) as f64);
        let (loss, result) = fit(strength);
        if loss >= least_loss - MARGIN || fitting.must_end() {
            break;
        }
        least_loss = loss;
        best = (strength, result);
    }
    best
}
