//! A set of entries with the structure of Ct2: each classifier in it has an entry in every column.

use mlr_core::Entry;
use mlr_core::kernels::sum;

/// Entries grouped into columns, and columns into classifiers, all numbered locally.
#[derive(Clone, Debug)]
pub struct Face {
    pub classes: usize,
    pub classifiers: usize,
    /// Each entry's column. Classifier l has the columns from `l × classes`.
    pub column: Vec<usize>,
}

/// The first-order picture at a feasible point.
pub struct Pricing {
    /// What to subtract from the gradient in each column. That changes no slope along a feasible
    /// direction, but leaves small numbers whose products do not drown in rounding.
    pub shifts: Vec<f64>,
    /// The gradient's mean in each column, weighted by the point, or its minimum if that is empty.
    levels: Vec<f64>,
    minima: Vec<f64>,
    weights: Vec<f64>,
    /// How much a move to each classifier's best vertex would gain, to first order.
    gains: Vec<f64>,
}

impl Pricing {
    /// The certificate's gap, for the problem restricted to these entries.
    pub fn gap(&self) -> f64 {
        self.gains.iter().copied().fold(0.0, f64::max)
    }
}

impl Face {
    pub fn new(entries: &[Entry], classes: usize) -> Self {
        let mut used: Vec<usize> =
            entries.iter().filter(|entry| entry.output == 0).map(|entry| entry.classifier).collect();
        used.sort_unstable();
        used.dedup();
        let column = |entry: &Entry| used.partition_point(|&l| l < entry.classifier) * classes + entry.output;
        Self { classes, classifiers: used.len(), column: entries.iter().map(column).collect() }
    }

    pub fn size(&self) -> usize {
        self.column.len()
    }

    pub fn columns(&self) -> usize {
        self.classifiers * self.classes
    }

    /// The number of directions that keep Ct2.
    pub fn dimension(&self) -> usize {
        self.size() - self.columns() + self.classifiers - 1
    }

    /// The face of the chosen entries. Classifiers left with an empty column are removed from `chosen`.
    pub fn select(&self, chosen: &mut Vec<usize>) -> Self {
        let mut filled = vec![false; self.columns()];
        chosen.iter().for_each(|&j| filled[self.column[j]] = true);
        let (mut renumbered, mut classifiers) = (Vec::with_capacity(filled.len()), 0);
        for filled in filled.chunks(self.classes) {
            let whole = !filled.contains(&false);
            renumbered
                .extend((0..self.classes).map(|output| whole.then_some(classifiers * self.classes + output)));
            classifiers += usize::from(whole);
        }
        chosen.retain(|&j| renumbered[self.column[j]].is_some());
        let column = chosen.iter().filter_map(|&j| renumbered[self.column[j]]).collect();
        Self { classes: self.classes, classifiers, column }
    }

    pub fn column_sums(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.columns()];
        self.column.iter().zip(values).for_each(|(&column, value)| sums[column] += value);
        sums
    }

    /// Adds up a value for each column, by classifier.
    pub fn totals(&self, by_column: &[f64]) -> Vec<f64> {
        by_column.chunks(self.classes).map(sum).collect()
    }

    /// Makes a point that satisfies Ct2 feasible: negative values go to zero, and the rest is rescaled.
    pub fn clip(&self, x: &mut [f64]) {
        let mut weights = self.totals(&self.column_sums(x.iter().copied()));
        x.iter_mut().for_each(|value| *value = value.max(0.0));
        let mut scales = self.column_sums(x.iter().copied());
        for (weight, sums) in weights.iter_mut().zip(scales.chunks(self.classes)) {
            *weight = if sums.iter().all(|&sum| sum > 1e-290) { weight.max(0.0) } else { 0.0 };
        }
        let total: f64 = weights.iter().sum();
        for (&weight, sums) in weights.iter().zip(scales.chunks_mut(self.classes)) {
            sums.iter_mut().for_each(|sum| *sum = if weight > 0.0 { weight / total / *sum } else { 0.0 });
        }
        x.iter_mut().zip(&self.column).for_each(|(value, &column)| *value *= scales[column]);
    }

    pub fn price(&self, x: &[f64], gradient: &[f64]) -> Pricing {
        let mut minima = vec![f64::INFINITY; self.columns()];
        for (&column, &slope) in self.column.iter().zip(gradient) {
            minima[column] = minima[column].min(slope);
        }
        let masses = self.column_sums(x.iter().copied());
        let excess = x
            .iter()
            .zip(gradient)
            .zip(&self.column)
            .map(|((x, slope), &column)| x * (slope - minima[column]));
        let mut levels = self.column_sums(excess);
        for ((level, &mass), least) in levels.iter_mut().zip(&masses).zip(&minima) {
            *level = least + if mass > 0.0 { *level / mass } else { 0.0 };
        }
        let weights: Vec<f64> = masses.iter().copied().step_by(self.classes).collect();
        let costs = self.totals(&levels);
        let mean: f64 = costs.iter().zip(&weights).map(|(cost, weight)| cost * weight).sum();
        let mut shifts = levels.clone();
        for (shifts, cost) in shifts.chunks_mut(self.classes).zip(&costs) {
            shifts.iter_mut().for_each(|shift| *shift -= (cost - mean) / self.classes as f64);
        }
        let gains = self.totals(&minima).iter().map(|price| mean - price).collect();
        Pricing { shifts, levels, minima, weights, gains }
    }

    /// The gradient less the shifts of its columns.
    pub fn reduce(&self, gradient: &[f64], shifts: &[f64]) -> Vec<f64> {
        gradient.iter().zip(&self.column).map(|(slope, &column)| slope - shifts[column]).collect()
    }

    /// The support, and the entries at zero whose multiplier is below `−threshold`.
    ///
    /// All bounds of an unused classifier are active and dependent, so releasing one moves nothing.
    /// It comes back with the best entry of each column at once.
    pub fn release(&self, x: &[f64], gradient: &[f64], pricing: &Pricing, threshold: f64) -> Vec<usize> {
        let mut taken = vec![false; self.columns()];
        let mut is_free = |j: usize| {
            let (column, classifier) = (self.column[j], self.column[j] / self.classes);
            if pricing.weights[classifier] > 0.0 {
                return x[j] > 0.0 || gradient[j] < pricing.levels[column] - threshold;
            }
            let is_best = pricing.gains[classifier] > threshold && gradient[j] == pricing.minima[column];
            is_best && !std::mem::replace(&mut taken[column], true)
        };
        (0..self.size()).filter(|&j| is_free(j)).collect()
    }
}

/// The values at the chosen positions.
pub fn gather(values: &[f64], chosen: &[usize]) -> Vec<f64> {
    chosen.iter().map(|&j| values[j]).collect()
}

/// Rosen's ratio test: the longest step along `direction` that keeps `x` non-negative.
pub fn longest_step(x: &[f64], direction: &[f64]) -> f64 {
    x.iter().zip(direction).filter(|(_, d)| **d < 0.0).map(|(x, d)| x / -d).fold(f64::INFINITY, f64::min)
}

/// `x + length × direction`, with exact zeros where the step ends on a bound.
pub fn advance(x: &[f64], direction: &[f64], length: f64) -> Vec<f64> {
    let snap =
        |(&x, &d): (&f64, &f64)| if (x + length * d).abs() <= 1e-14 * x { 0.0 } else { x + length * d };
    x.iter().zip(direction).map(snap).collect()
}
