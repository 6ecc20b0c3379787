//! Damps the model after a step that failed, as Marquardt does.
//!
//! Along a nearly flat direction, the Newton step is millions of units long. A library that solves it
//! to a few digits returns a step that is spoilt in the other directions. Damping shortens it.

use mlr_core::cost::BlockDiagonal;

/// The least damping in use, as a share of each diagonal value. The libraries add about as much.
const LEAST: f64 = 1e-8;
/// The most. The step is then nearly a scaled gradient step.
const MOST: f64 = 1.0;
/// Its growth after a failure. A run stalls within a few, so it must cross its range in as many.
const GROWTH: f64 = 100.0;
/// Its decay after a success.
const DECAY: f64 = 0.1;
/// A step has failed if the line search keeps less than this share of it.
const SHORT_STEP: f64 = 1e-2;

#[derive(Default)]
pub struct Marquardt {
    damping: f64,
}

impl Marquardt {
    pub fn damp(&self, hessian: &mut BlockDiagonal) {
        for (rows, block) in hessian.blocks_mut() {
            for value in block.iter_mut().step_by(rows.len() + 1) {
                *value *= 1.0 + self.damping;
            }
        }
    }

    /// Learns from the share of a step that was taken.
    pub fn adapt(&mut self, length: f64) {
        if length < SHORT_STEP {
            self.damping = (GROWTH * self.damping).clamp(LEAST, MOST);
        } else if self.damping > LEAST {
            self.damping *= DECAY;
        } else {
            self.damping = 0.0;
        }
    }
}
