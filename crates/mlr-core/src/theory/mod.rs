//! The paper's propositions, as functions.
//!
//! | in the paper | here |
//! | --- | --- |
//! | Ct1 and Ct2 | [`check_ct1`], [`check_ct2`] |
//! | Proposition 1 | [`non_negative_twin`] |
//! | equation 7 | [`kernel_basis`], [`CanonicalForm`] |
//! | Proposition 2 and Lemma 1 | [`paper_uniqueness_test`], [`uniqueness`] |
//! | the Kuhn–Tucker conditions | [`Multipliers`] |

mod canonical;
mod constraints;
mod multipliers;
mod unique;

pub use canonical::{CanonicalForm, kernel_basis};
pub use constraints::{check_ct1, check_ct2, non_negative_twin, row_minima};
pub use multipliers::Multipliers;
pub use unique::{Uniqueness, paper_uniqueness_test, uniqueness};
