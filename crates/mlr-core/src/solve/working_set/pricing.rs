//! Chooses the working set from a full gradient, as column generation does.

use super::tuning::pricing as tuning;
use crate::{Coefficients, Entry, FeasibleSet, Shape};
use mlr_kernels::parallel;

/// The support of `v` with the most promising other entries, sorted.
pub fn choose(feasible: &FeasibleSet, v: &Coefficients, gradient: &Coefficients) -> Vec<Entry> {
    let shape = feasible.shape();
    let support = v.non_zeros();
    let mut columns = vec![ColumnUse::default(); shape.columns()];
    for &(entry, value) in &support {
        let column = &mut columns[shape.column(entry.classifier, entry.output)];
        column.mass += value;
        column.weighted_slope += value * gradient[entry];
        column.entries += 1;
    }
    let prices = feasible.prices(gradient);
    let current_price: f64 = columns.iter().map(|column| column.weighted_slope).sum();
    let is_used = |classifier| columns[shape.column(classifier, 0)].mass > 0.0;
    let classifiers = choose_classifiers(&prices, current_price, is_used);

    // Slopes will still move by about the root of the gap. Entries that are that close to lowering the
    // cost come in now, which spares a round later.
    let gap = prices.iter().map(|price| current_price - price).fold(0.0, f64::max);
    let margin = gap.sqrt().min(tuning::MAX_MARGIN) / shape.classes() as f64;
    let pricer = Pricer { feasible, v, gradient, columns: &columns, margin };
    // Each classifier's part of both the gradient and v may be read.
    let work = 2 * classifiers.len() * shape.classes().pow(2);
    let mut added =
        parallel::map(classifiers.clone(), work, |classifier| pricer.new_entries(classifier)).concat();
    let room = room_of_classes(shape, &support, added.len());
    if count_by_class(shape, added.iter().copied()).iter().zip(&room).any(|(count, room)| count > room) {
        added = pricer.spread_entries(&classifiers, &room);
        // Those alone might not close the gap.
        added.extend(best_vertex(feasible, gradient));
    }

    let mut entries: Vec<Entry> = support.iter().map(|&(entry, _)| entry).collect();
    entries.extend(added);
    entries.sort_unstable();
    entries.dedup();
    entries
}

/// The entries of the vertex that the gradient prices lowest.
pub(super) fn best_vertex(feasible: &FeasibleSet, gradient: &Coefficients) -> Vec<Entry> {
    let classes = feasible.shape().classes();
    let prices = feasible.prices(gradient);
    let classifier = (0..prices.len()).min_by(|&a, &b| prices[a].total_cmp(&prices[b])).unwrap_or_default();
    let best_of_column = |output| {
        let column = (0..classes).map(|class| Entry { class, classifier, output });
        column.filter(|&entry| feasible.allows(entry)).min_by(|&a, &b| gradient[a].total_cmp(&gradient[b]))
    };
    (0..classes).filter_map(best_of_column).collect()
}

fn count_by_class(shape: Shape, entries: impl Iterator<Item = Entry>) -> Vec<usize> {
    let mut counts = vec![0; shape.classes()];
    entries.for_each(|entry| counts[entry.class] += 1);
    counts
}

/// How many of the new entries each class may take. Its block of the Hessian grows as their square.
fn room_of_classes(shape: Shape, support: &[(Entry, f64)], added: usize) -> Vec<usize> {
    let least = tuning::CLASS_ROOM.max(tuning::CROWDING * added / shape.classes());
    let in_use = count_by_class(shape, support.iter().map(|&(entry, _)| entry));
    in_use.into_iter().map(|count| least.max(tuning::NEW_PER_USED_ENTRY * count)).collect()
}

/// Sums over the support in one column.
#[derive(Clone, Copy, Default)]
struct ColumnUse {
    mass: f64,
    weighted_slope: f64,
    entries: usize,
}

impl ColumnUse {
    /// How many entries may come in.
    fn room(&self) -> usize {
        tuning::NEW_ENTRIES.max(tuning::NEW_PER_USED_ENTRY * self.entries)
    }
}

/// The classifiers in use, and the cheapest of those that would lower the cost.
fn choose_classifiers(prices: &[f64], current_price: f64, is_used: impl Fn(usize) -> bool) -> Vec<usize> {
    let (mut chosen, mut unused): (Vec<_>, Vec<_>) = (0..prices.len()).partition(|&l| is_used(l));
    unused.retain(|&l| prices[l] < current_price);
    unused.sort_by(|&a, &b| prices[a].total_cmp(&prices[b]));
    unused.truncate(tuning::NEW_CLASSIFIERS.max(chosen.len() / tuning::USED_PER_NEW_CLASSIFIER));
    chosen.extend(unused);
    chosen
}

/// Finds the entries at zero that are worth a place.
struct Pricer<'a> {
    feasible: &'a FeasibleSet,
    v: &'a Coefficients,
    gradient: &'a Coefficients,
    columns: &'a [ColumnUse],
    margin: f64,
}

impl Pricer<'_> {
    /// In each of a classifier's columns, the entries whose slopes are furthest below its cutoff.
    fn new_entries(&self, classifier: usize) -> Vec<Entry> {
        let shape = self.feasible.shape();
        let columns = &self.columns[shape.columns_of(classifier)];
        let mut cutoffs: Vec<f64> = (0..shape.classes()).map(|m| self.cutoff(classifier, m)).collect();
        // Each column's best slopes so far, in increasing order, with their classes.
        let mut shortlists: Vec<Vec<(f64, usize)>> = vec![Vec::new(); shape.classes()];
        for class in 0..shape.classes() {
            let slopes = self.gradient.outputs(class, classifier).chunks(tuning::SCAN_WIDTH);
            for (part, (slopes, cutoffs)) in slopes.zip(cutoffs.chunks_mut(tuning::SCAN_WIDTH)).enumerate() {
                if !is_any_below(slopes, cutoffs) {
                    continue;
                }
                for (at, (&slope, cutoff)) in slopes.iter().zip(cutoffs).enumerate() {
                    let output = part * tuning::SCAN_WIDTH + at;
                    if slope < *cutoff && self.v[Entry { class, classifier, output }] == 0.0 {
                        let room = columns[output].room();
                        let shortlist = &mut shortlists[output];
                        let place = shortlist.partition_point(|&(other, _)| other <= slope);
                        shortlist.insert(place, (slope, class));
                        shortlist.truncate(room);
                        if let Some(&(worst, _)) = shortlist.get(room - 1) {
                            *cutoff = worst;
                        }
                    }
                }
            }
        }

        let mut entries = Vec::new();
        for (output, shortlist) in shortlists.iter().enumerate() {
            // An unused classifier brings its diagonal, so that none of its columns is empty.
            if columns[output].mass == 0.0 {
                entries.push(Entry { class: output, classifier, output });
            }
            entries.extend(shortlist.iter().map(|&(_, class)| Entry { class, classifier, output }));
        }
        entries
    }

    /// New entries for when every column prefers the same few classes, as nearly uniform outputs do.
    ///
    /// Those classes would fill up at once, so each class in turn, the cheapest first, takes its best columns.
    fn spread_entries(&self, classifiers: &[usize], room: &[usize]) -> Vec<Entry> {
        let shape = self.feasible.shape();
        let columns: Vec<(usize, usize)> =
            classifiers.iter().flat_map(|&l| (0..shape.classes()).map(move |m| (l, m))).collect();
        let use_of = |&(l, m): &(usize, usize)| self.columns[shape.column(l, m)];
        let entry = |class, (classifier, output)| Entry { class, classifier, output };
        let unused = columns.iter().filter(|column| use_of(column).mass == 0.0);
        let mut entries: Vec<Entry> = unused.map(|&column| entry(column.1, column)).collect();

        let mut cutoffs: Vec<f64> = columns.iter().map(|&(l, m)| self.cutoff(l, m)).collect();
        let mut places: Vec<usize> = columns.iter().map(|column| use_of(column).room()).collect();
        let share = places.iter().sum::<usize>().div_ceil(shape.classes());
        let mut classes: Vec<(f64, usize)> = self.gradient.rows().map(mlr_kernels::sum).zip(0..).collect();
        classes.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, class) in classes {
            let slopes = classifiers.iter().flat_map(|&l| self.gradient.outputs(class, l));
            let excesses = slopes.zip(&cutoffs).map(|(slope, cutoff)| slope - cutoff);
            let mut shortlist: Vec<(f64, usize)> =
                excesses.zip(0..).filter(|&(excess, _)| excess < 0.0).collect();
            let most = room[class].min(tuning::SHARES * share);
            if shortlist.len() > most {
                shortlist.select_nth_unstable_by(most, |a, b| a.0.total_cmp(&b.0));
                shortlist.truncate(most);
            }
            for (_, at) in shortlist {
                entries.push(entry(class, columns[at]));
                places[at] -= 1;
                if places[at] == 0 {
                    cutoffs[at] = f64::NEG_INFINITY;
                }
            }
        }
        entries
    }

    /// The slope that an entry must be below to come into a column.
    fn cutoff(&self, classifier: usize, output: usize) -> f64 {
        let column = self.columns[self.feasible.shape().column(classifier, output)];
        if self.feasible.is_pinned(classifier, output) {
            f64::NEG_INFINITY
        } else if column.mass == 0.0 {
            self.gradient[Entry { class: output, classifier, output }]
        } else {
            column.weighted_slope / column.mass + self.margin
        }
    }
}

/// Few entries pass, and with no early exit this test is vectorised.
#[inline]
fn is_any_below(slopes: &[f64], cutoffs: &[f64]) -> bool {
    slopes.iter().zip(cutoffs).fold(false, |any, (slope, cutoff)| any | (slope < cutoff))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shape;

    #[test]
    fn a_cheaper_classifier_comes_in_whole_and_a_dearer_one_stays_out() {
        let shape = Shape::new(3, 2).unwrap();
        let v = Coefficients::pool(shape, |classifier| f64::from(classifier == 0));
        // The point costs 1 + 1. Classifier 1's best vertex costs 0 + 1, and classifier 2's 2 + 2.
        let slopes = vec![1., 0., 3., 5., 2., 2., 2., 1., 0., 1., 2., 2.];
        let gradient = Coefficients::from_vec(shape, slopes).unwrap();
        let chosen = |feasible: FeasibleSet| -> Vec<_> {
            choose(&feasible, &v, &gradient).iter().map(|e| (e.class, e.classifier, e.output)).collect()
        };
        assert_eq!(
            chosen(FeasibleSet::full(shape)),
            [(0, 0, 0), (0, 0, 1), (0, 1, 0), (1, 0, 1), (1, 1, 0), (1, 1, 1)]
        );
        // Held to its diagonal, classifier 1 costs 3 + 1.
        assert_eq!(chosen(FeasibleSet::pool(shape)), [(0, 0, 0), (1, 0, 1)]);
    }

    #[test]
    fn a_column_takes_only_its_best_few_entries() {
        let shape = Shape::new(1, 20).unwrap();
        let v = Coefficients::pool(shape, |_| 1.0);
        let gradient = Coefficients::from_fn(shape, |entry| match entry {
            _ if entry.is_diagonal() => 0.0,
            Entry { class, output: 18, .. } => -(class as f64),
            _ => 1.0,
        });
        let mut added = choose(&FeasibleSet::full(shape), &v, &gradient);
        added.retain(|entry| !entry.is_diagonal());
        assert_eq!(added, [16, 17, 19].map(|class| Entry { class, classifier: 0, output: 18 }));
    }
}
