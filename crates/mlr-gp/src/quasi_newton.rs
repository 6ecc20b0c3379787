//! Support for a cost that offers only its value and gradient.

use mlr_core::cost::{BlockDiagonal, Curvature, Restriction};
use mlr_core::kernels::{axpy, dot};
use mlr_core::{Coefficients, Entry, Problem};

/// The largest working set with a dense estimate. Larger ones get one block a class.
const MAX_DENSE: usize = 2_000;
/// The least factor of one self-scaling. A step too short to change the gradient suggests zero.
const LEAST_SELF_SCALING: f64 = 1e-3;

/// The cost on a working set, by way of its full gradient.
pub struct Embedded<'a> {
    problem: &'a Problem<'a>,
    entries: Vec<Entry>,
    v: Coefficients,
    gradient: Coefficients,
}

impl<'a> Embedded<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let zeros = Coefficients::zeros(problem.shape());
        Self { problem, entries: Vec::new(), v: zeros.clone(), gradient: zeros }
    }
}

impl Restriction for Embedded<'_> {
    fn focus(&mut self, entries: &[Entry]) {
        self.entries.iter().for_each(|&entry| self.v[entry] = 0.0);
        self.entries = entries.to_vec();
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64], _: Option<Curvature<'_>>) -> f64 {
        self.entries.iter().zip(x).for_each(|(&entry, &value)| self.v[entry] = value);
        let certificate = self.problem.evaluate(&self.v, &mut self.gradient).ok();
        gradient.iter_mut().zip(&self.entries).for_each(|(slope, &entry)| *slope = self.gradient[entry]);
        certificate
            .filter(|certificate| certificate.gap.is_finite())
            .map_or(f64::INFINITY, |finite| finite.objective)
    }
}

/// A BFGS estimate of the Hessian, which survives changes of the working set.
pub struct Bfgs {
    entries: Vec<Entry>,
    matrix: BlockDiagonal,
    /// The curvature given to an entry about which nothing is known. Set by the first step.
    scale: Option<f64>,
}

impl Bfgs {
    pub fn new() -> Self {
        Self { entries: Vec::new(), matrix: BlockDiagonal::zeros([]), scale: None }
    }

    pub fn matrix(&self) -> &BlockDiagonal {
        &self.matrix
    }

    pub fn focus(&mut self, entries: &[Entry], classes: usize) {
        let mut matrix = match entries.len() {
            size @ ..=MAX_DENSE => BlockDiagonal::zeros([size]),
            _ => BlockDiagonal::by_class(entries, classes),
        };
        let old: Vec<_> = self.matrix.columns().collect();
        let places: Vec<_> = entries.iter().map(|entry| self.entries.binary_search(entry).ok()).collect();
        for (rows, block) in matrix.blocks_mut() {
            let places = &places[rows];
            for (index, column) in block.chunks_mut(places.len().max(1)).enumerate() {
                let Some((start, values)) = places[index].map(|place| old[place]) else {
                    column[index] = self.scale.unwrap_or(1.0);
                    continue;
                };
                for (value, place) in column.iter_mut().zip(places) {
                    *value =
                        place.and_then(|row| values.get(row.checked_sub(start)?)).copied().unwrap_or(0.0);
                }
            }
        }
        (self.entries, self.matrix) = (entries.to_vec(), matrix);
    }

    /// Goes back to the identity, and says whether there was anything to forget.
    pub fn restart(&mut self) -> bool {
        for (rows, block) in self.matrix.blocks_mut() {
            block.fill(0.0);
            block.iter_mut().step_by(rows.len() + 1).for_each(|value| *value = 1.0);
        }
        self.scale.take().is_some()
    }

    /// Shrinks the whole estimate if it foretold more curvature than the step met.
    ///
    /// BFGS quickly corrects too little curvature, but too much only slowly, a direction at a time.
    /// One step away from the edge of a logarithm's domain can leave 1e13 times too much.
    fn self_scale(&mut self, step: &[f64], change: &[f64]) {
        let mut predicted = vec![0.0; step.len()];
        self.matrix.add_product(step, &mut predicted);
        let ratio = dot(step, change) / dot(step, &predicted);
        if ratio < 1.0 {
            let factor = ratio.max(LEAST_SELF_SCALING);
            self.matrix.blocks_mut().flat_map(|(_, block)| block).for_each(|value| *value *= factor);
        }
    }

    /// Learns from a step and the change in the gradient over it.
    pub fn update(&mut self, step: &[f64], change: &[f64]) {
        if self.scale.is_some() {
            self.self_scale(step, change);
        }
        let observed = dot(step, change) / dot(step, step);
        if !(observed.is_finite() && observed > 0.0) {
            return;
        }
        if self.scale.replace(observed).is_none() {
            self.matrix.blocks_mut().flat_map(|(_, block)| block).for_each(|value| *value *= observed);
        }
        let mut predicted = vec![0.0; step.len()];
        self.matrix.add_product(step, &mut predicted);
        for (rows, block) in self.matrix.blocks_mut() {
            let (step, change, predicted) = (&step[rows.clone()], &change[rows.clone()], &predicted[rows]);
            let (expected, actual) = (dot(step, predicted), dot(step, change));
            if !(expected > 0.0 && actual > 1e-8 * expected) {
                continue;
            }
            for (index, column) in block.chunks_mut(step.len()).enumerate() {
                axpy(column, -predicted[index] / expected, predicted);
                axpy(column, change[index] / actual, change);
            }
        }
    }
}
