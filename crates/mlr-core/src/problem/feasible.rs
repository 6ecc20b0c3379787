//! The feasible set of the paper's Problem 2, and the certificate that its vertices give.
//!
//! ```text
//! v ≥ 0,    Σ_k v[k][l][m] = α_l for every m,    Σ_l α_l = 1.        (Ct2)
//! ```
//!
//! A *column* (l, m) is the Q entries that multiply output m of classifier l. The paper equates each
//! column's sum with that of the classifier's last column, and α_l is that sum.
//!
//! A *vertex* gives all the weight to one classifier, and sends each of its outputs to one class. So
//! with G = ∇J(v), the least of ⟨G, u⟩ over the set is the least *price*, `Σ_m min_k G[k][l][m]`.
//! Since J is convex, `J(v) − J* ≤ ⟨G, v⟩ − min_l price_l`. That bound is the Frank–Wolfe *gap*.

use crate::{Coefficients, Entry, Error, Result, Shape};
use mlr_kernels::{keep_least, parallel};
use std::ops::Range;

/// The values that a repair keeps. Rescaling any others could overflow.
const REPAIRABLE: Range<f64> = 1e-290..1e290;
/// The most stripes in a search for minima. It is bound by memory, and each has a row of its own.
const MINIMA_STRIPES: usize = 4;

/// Non-negativity and Ct2, with some columns pinned to the identity.
///
/// In a pinned column (l, m), all of α_l goes to class m.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FeasibleSet {
    shape: Shape,
    pinned: Vec<bool>,
}

impl FeasibleSet {
    /// How far from Ct2 rounding may leave a point that counts as feasible.
    pub const TOLERANCE: f64 = 1e-11;

    /// The paper's full model, with no column pinned.
    pub fn full(shape: Shape) -> Self {
        Self { shape, pinned: vec![false; shape.columns()] }
    }

    /// The linear opinion pool, with every column pinned.
    pub fn pool(shape: Shape) -> Self {
        Self { shape, pinned: vec![true; shape.columns()] }
    }

    /// Also pins each column for which `pin(classifier, output)` holds.
    #[must_use]
    pub fn pinning(mut self, pin: impl Fn(usize, usize) -> bool) -> Self {
        for (classifier, pinned) in self.pinned.chunks_mut(self.shape.classes()).enumerate() {
            for (output, pinned) in pinned.iter_mut().enumerate() {
                *pinned |= pin(classifier, output);
            }
        }
        self
    }

    /// P and Q.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Whether a column is pinned.
    #[inline]
    pub fn is_pinned(&self, classifier: usize, output: usize) -> bool {
        self.pinned[self.shape.column(classifier, output)]
    }

    /// Whether every column is pinned.
    pub fn is_pool(&self) -> bool {
        !self.pinned.contains(&false)
    }

    /// Whether any column is pinned.
    pub fn has_pins(&self) -> bool {
        self.pinned.contains(&true)
    }

    /// Whether an entry may be above zero.
    #[inline]
    pub fn allows(&self, entry: Entry) -> bool {
        entry.is_diagonal() || !self.is_pinned(entry.classifier, entry.output)
    }

    /// The entries that may be above zero, in sorted order.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + '_ {
        self.shape.entries().filter(|&entry| self.allows(entry))
    }

    /// The number of entries that may be above zero.
    pub fn entry_count(&self) -> usize {
        self.pinned.iter().map(|&pinned| if pinned { 1 } else { self.shape.classes() }).sum()
    }

    /// Fails with the first constraint that `v` breaks.
    pub fn check(&self, v: &Coefficients) -> Result<()> {
        self.shape.check_same(v.shape())?;
        self.check_non_zeros(&v.non_zeros())
    }

    pub(crate) fn check_non_zeros(&self, non_zeros: &[(Entry, f64)]) -> Result<()> {
        let mut sums = vec![0.0; self.shape.columns()];
        for &(entry, value) in non_zeros {
            let is_allowed = self.shape.contains(entry) && self.allows(entry) && value > 0.0;
            if !is_allowed {
                let Entry { class, classifier, output } = entry;
                return Err(Error::Infeasible(format!(
                    "v[{class}][{classifier}][{output}] cannot be {value}"
                )));
            }
            sums[self.shape.column(entry.classifier, entry.output)] += value;
        }
        check_column_sums(self.shape, &sums)
    }

    /// Moves any values into the set. A point that was nearly feasible moves little.
    ///
    /// Values that are negative, forbidden or not finite become zero, each column is rescaled to
    /// its classifier's mean sum, and an empty column becomes the identity.
    pub fn repair(&self, v: &mut Coefficients) -> Result<()> {
        self.shape.check_same(v.shape())?;
        let mut kept = v.non_zeros();
        let mut sums = vec![0.0; self.shape.columns()];
        kept.retain(|&(entry, value)| {
            v[entry] = 0.0;
            self.allows(entry) && REPAIRABLE.contains(&value)
        });
        for &(entry, value) in &kept {
            sums[self.shape.column(entry.classifier, entry.output)] += value;
        }
        let mut weights: Vec<f64> = sums.chunks(self.shape.classes()).map(|sums| sums.iter().sum()).collect();
        if kept.is_empty() {
            weights.fill(1.0);
        }
        let total: f64 = weights.iter().sum();
        for (entry, value) in kept {
            let sum = sums[self.shape.column(entry.classifier, entry.output)];
            v[entry] = value / sum * (weights[entry.classifier] / total);
        }
        for (classifier, sums) in sums.chunks(self.shape.classes()).enumerate() {
            for output in (0..sums.len()).filter(|&output| sums[output] == 0.0) {
                v[Entry { class: output, classifier, output }] = weights[classifier] / total;
            }
        }
        Ok(())
    }

    /// The least gradient over the allowed entries of each column of F(X).
    pub fn column_minima(&self, gradient: &Coefficients) -> Vec<f64> {
        let work = self.shape.coefficients();
        let unset = || vec![f64::INFINITY; self.shape.columns()];
        let stripes = parallel::stripes(self.shape.classes(), work, MINIMA_STRIPES);
        let parts = parallel::map(stripes, work, |classes| {
            let mut minima = unset();
            for row in gradient.rows().take(classes.end).skip(classes.start) {
                keep_least(&mut minima, row);
            }
            minima
        });
        let mut minima = unset();
        for part in parts.iter() {
            keep_least(&mut minima, part);
        }
        for (classifier, minima) in minima.chunks_mut(self.shape.classes()).enumerate() {
            for output in (0..minima.len()).filter(|&output| self.is_pinned(classifier, output)) {
                minima[output] = gradient[Entry { class: output, classifier, output }];
            }
        }
        minima
    }

    /// Each classifier's price: the least of ⟨gradient, u⟩ over the vertices u that use it.
    pub fn prices(&self, gradient: &Coefficients) -> Vec<f64> {
        self.column_minima(gradient).chunks(self.shape.classes()).map(|minima| minima.iter().sum()).collect()
    }
}

/// Checks Ct2, given the sum over the classes of each column.
pub(crate) fn check_column_sums(shape: Shape, sums: &[f64]) -> Result<()> {
    let close = |a: f64, b: f64| (a - b).abs() <= FeasibleSet::TOLERANCE;
    let mut total = 0.0;
    for (classifier, sums) in sums.chunks(shape.classes()).enumerate() {
        if let Some(sum) = sums.iter().find(|&&sum| !close(sum, sums[0])) {
            let first = sums[0];
            return Err(Error::Infeasible(format!(
                "Ct2 fails: columns of classifier {classifier} sum to {first} and to {sum}"
            )));
        }
        total += sums[0];
    }
    if !close(total, 1.0) {
        return Err(Error::Infeasible(format!("Ct2 fails: the classifiers' weights sum to {total}")));
    }
    Ok(())
}
