//! Chooses the working set from a full gradient.

use mlr_core::kernels::parallel;
use mlr_core::{Coefficients, Entry, FeasibleSet, Loss, Problem};

/// Up to this many columns of F(X), working on every entry is cheaper than pricing them.
const SMALL_COLUMNS: usize = 24;
/// The same for cross-entropy, whose every step reads the working set's columns.
const SMALL_ENTROPY_COLUMNS: usize = 12;
/// The fewest unused classifiers that may come in at once.
const NEW_CLASSIFIERS: usize = 8;
/// The fewest entries that may come into a column at once.
const NEW_ENTRIES: usize = 3;
/// The most by which a classifier's entries together may fall short of paying, and still come in.
const MAX_MARGIN: f64 = 0.01;

/// Every entry, if the problem is so small that they should all be in the working set.
pub fn everything(problem: &Problem<'_>) -> Option<Vec<Entry>> {
    let (feasible, is_entropy) = (problem.feasible(), problem.form().loss() == Some(Loss::CrossEntropy));
    let columns = if is_entropy { SMALL_ENTROPY_COLUMNS } else { SMALL_COLUMNS };
    (feasible.entry_count() <= columns * problem.shape().classes()).then(|| feasible.entries().collect())
}

/// The support of `v` with the most promising other entries, sorted.
///
/// The classifiers and each column's entries may grow by a factor, so a dense optimum takes few rounds.
pub fn working_set(feasible: &FeasibleSet, v: &Coefficients, gradient: &Coefficients) -> Vec<Entry> {
    let (shape, support) = (feasible.shape(), v.non_zeros());
    let (mut masses, mut levels) = (vec![0.0; shape.columns()], vec![0.0; shape.columns()]);
    let mut counts = vec![0; shape.columns()];
    for &(entry, value) in &support {
        let column = shape.column(entry.classifier, entry.output);
        masses[column] += value;
        levels[column] += value * gradient[entry];
        counts[column] += 1;
    }
    let (mut classifiers, mut unused): (Vec<_>, Vec<_>) =
        (0..shape.classifiers()).partition(|&l| masses[shape.column(l, 0)] > 0.0);
    let (prices, level) = (feasible.prices(gradient), levels.iter().sum::<f64>());
    // Slopes will still move by about the root of the gap. Entries that are that close to paying
    // come in now, which spares a round later.
    let gap = prices.iter().map(|price| level - price).fold(0.0, f64::max);
    let margin = gap.sqrt().min(MAX_MARGIN) / shape.classes() as f64;
    unused.retain(|&l| prices[l] < level);
    unused.sort_by(|&a, &b| prices[a].total_cmp(&prices[b]));
    unused.truncate(NEW_CLASSIFIERS.max(classifiers.len() / 2));
    classifiers.extend(&unused);

    let work = classifiers.len() * shape.classes().pow(2);
    let added = parallel::map(classifiers, 2 * work, |classifier| {
        let mut entries = Vec::new();
        // An unused classifier is measured against its own diagonal, which always comes with it.
        let mut bar = |output: usize| {
            let (column, diagonal) =
                (shape.column(classifier, output), Entry { class: output, classifier, output });
            if masses[column] == 0.0 {
                entries.push(diagonal);
            }
            match masses[column] {
                _ if feasible.is_pinned(classifier, output) => f64::NEG_INFINITY,
                0.0 => gradient[diagonal],
                mass => levels[column] / mass + margin,
            }
        };
        let bars = (0..shape.classes()).map(&mut bar).collect();
        let room = |output| NEW_ENTRIES.max(2 * counts[shape.column(classifier, output)]);
        add_best(classifier, bars, room, v, gradient, &mut entries);
        entries
    });
    let mut entries: Vec<Entry> =
        support.iter().map(|&(entry, _)| entry).chain(added.into_iter().flatten()).collect();
    entries.sort_unstable();
    entries
}

/// Adds the entries at zero whose gradient is furthest below their column's bar, as room allows.
fn add_best(
    classifier: usize,
    mut bars: Vec<f64>,
    room: impl Fn(usize) -> usize,
    v: &Coefficients,
    gradient: &Coefficients,
    entries: &mut Vec<Entry>,
) {
    const SPAN: usize = 16;
    let classes = bars.len();
    let mut best: Vec<Vec<(f64, usize)>> = vec![Vec::new(); classes];
    for class in 0..classes {
        let spans = gradient.outputs(class, classifier).chunks(SPAN).zip(bars.chunks_mut(SPAN));
        for (span, (slopes, bars)) in spans.enumerate() {
            // Few entries pass, and this test is vectorised.
            if !slopes.iter().zip(&*bars).fold(false, |any, (slope, bar)| any | (slope < bar)) {
                continue;
            }
            for (output, (&slope, bar)) in (span * SPAN..).zip(slopes.iter().zip(bars)) {
                if slope < *bar && v[Entry { class, classifier, output }] == 0.0 {
                    let (best, room) = (&mut best[output], room(output));
                    best.insert(best.partition_point(|&(other, _)| other <= slope), (slope, class));
                    best.truncate(room);
                    *bar = best.get(room - 1).map_or(*bar, |&(worst, _)| worst);
                }
            }
        }
    }
    for (output, best) in best.iter().enumerate() {
        entries.extend(best.iter().map(|&(_, class)| Entry { class, classifier, output }));
    }
}
