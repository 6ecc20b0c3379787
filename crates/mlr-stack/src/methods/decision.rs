//! Finds the decision rule that is best for a goal.
//!
//! The best rule for a metric of the confusion matrix maximises a linear gain, which is the metric's
//! gradient at the best confusion matrix (Narasimhan and others, 2015). That matrix is counted in
//! expectation under calibrated probabilities, which has far less variance than the labels have.

use super::calibration;
use crate::aim::{Aim, Goal, Measure};
use crate::error::Result;
use crate::fitting::Fitting;
use crate::notice::Notice;
use crate::rule::{Choice, Decision};
use crate::score::Outputs;
use crate::score::counts::{Counts, ratio};
use crate::score::ranking::Step;
use mlr_core::{Dataset, Shape, Target, likeliest, spread_rows};
use mlr_kernels::{axpy, parallel};

/// Each round moves the confusion matrix halfway to that of the last rule, so these leave a thousandth.
const ROUNDS: usize = 10;
/// The most probabilities on which a rule is chosen. More would not move it.
const MAX_VALUES: usize = 1 << 19;
/// With many classes, each needs about this many rows.
const ROWS_A_CLASS: usize = 50;
/// After a limit, only about this many inputs are still predicted from. That takes a tenth of a second.
const HURRIED_INPUTS: usize = 1 << 24;
/// The values that one thread counts at a time.
const CHUNK_VALUES: usize = 1 << 15;
/// A precision that rests on fewer calls, or on fewer than half the positive rows, is luck.
const LEAST_CALLS: usize = 10;

/// Outputs to choose a rule on.
#[derive(Clone)]
pub struct Evidence {
    pub outputs: Outputs,
    /// How many of them, from the first, come from fits that had not seen their rows.
    pub unseen: usize,
    /// Whether they are known to be calibrated.
    pub is_calibrated: bool,
}

fn sample_size(classes: usize) -> usize {
    (MAX_VALUES / classes).max(ROWS_A_CLASS * classes)
}

/// The limits that apply to choosing a rule. With few classes that is brief, and is done even after a limit.
pub fn limits(fitting: Fitting<'_>, classes: usize) -> Fitting<'_> {
    if sample_size(classes) * classes <= MAX_VALUES { fitting.without_limits() } else { fitting }
}

/// The most rows whose outputs the choice of a rule can use.
pub fn rows_wanted(fitting: Fitting<'_>, shape: Shape) -> usize {
    let classes = shape.classes();
    match fitting.recipe.aim {
        Aim::MinPrecision(_) | Aim::MinRecall(_) => usize::MAX,
        _ if limits(fitting, classes).must_end() => 0,
        _ if fitting.must_end() => {
            (HURRIED_INPUTS / shape.columns()).clamp(ROWS_A_CLASS * classes, sample_size(classes))
        }
        _ => sample_size(classes),
    }
}

/// The rule, and a notice if it cannot reach the goal.
pub fn fit(
    fitting: Fitting<'_>,
    goal: &Goal,
    evidence: &Evidence,
    data: &Dataset<'_>,
) -> Result<(Decision, Option<Notice>)> {
    let outputs = &evidence.outputs;
    let classes = goal.ranks.len();
    let mut decision = Decision {
        goal: goal.clone(),
        calibration: None,
        choice: Choice::Likeliest,
        held_out: None,
        held_out_likeliest: None,
    };
    let mut notice = None;
    match goal.aim {
        Aim::MinPrecision(_) | Aim::MinRecall(_) => {
            (decision.choice, notice) = operating_point(goal, outputs, data)
        }
        _ if goal.aim.judges_calls() => {
            let mut sample = outputs.take(&spread_rows(outputs.rows.len(), sample_size(classes)));
            if !evidence.is_calibrated && !fitting.must_end() {
                let fitted = calibration::fit(fitting, &sample, data)?;
                decision.calibration = fitted.is_gain.then_some(fitted.calibration);
            }
            decision.calibration.iter().for_each(|calibration| calibration.apply(&mut sample.probabilities));
            decision.choice = best_in_expectation(fitting, goal, &sample, data);
        }
        _ => {}
    }
    if evidence.unseen > 0 {
        let unseen = match evidence.unseen < outputs.rows.len() {
            true => &outputs.take(&(0..evidence.unseen).collect::<Vec<_>>()),
            false => outputs,
        };
        let score = |calls: Vec<usize>| {
            Ok::<_, crate::Error>(Some(goal.score(unseen, &calls, data)?).filter(|score| score.is_finite()))
        };
        decision.held_out = score(decision.calls(&unseen.probabilities, None))?;
        if goal.aim.judges_calls() {
            decision.held_out_likeliest =
                score(unseen.probabilities.chunks(classes).map(likeliest).collect())?;
        }
    }
    Ok((decision, notice))
}

fn best_in_expectation(fitting: Fitting<'_>, goal: &Goal, outputs: &Outputs, data: &Dataset<'_>) -> Choice {
    let measure = match goal.aim {
        Aim::Metric(Measure::Accuracy) => return Choice::Likeliest,
        Aim::Metric(_) if fitting.must_end() => return Choice::Likeliest,
        Aim::Metric(measure) => measure,
        _ => return Choice::Cheapest,
    };
    let likeliest = expected_counts(goal, &Choice::Likeliest, outputs, data);
    // A class that is never called has no gradient, so the start is mixed with calls at random.
    let mut counts = likeliest.clone();
    counts.add(1.0, &at_random(goal, &likeliest));
    let mut best = (likeliest.score(goal), Choice::Likeliest);
    let is_present: Vec<bool> = outputs
        .counts(goal, data, &vec![0; outputs.rows.len()])
        .truths
        .iter()
        .map(|&weight| weight > 0.0)
        .collect();
    for round in (0..ROUNDS).take_while(|_| !fitting.must_end()) {
        let choice = steepest_choice(goal, measure, &counts, &is_present);
        let reached = expected_counts(goal, &choice, outputs, data);
        // Balanced accuracy is linear in the confusion matrix, so its first rule is its best.
        if measure == Measure::BalancedAccuracy {
            return choice;
        }
        if reached.score(goal) > best.0 {
            best = (reached.score(goal), choice);
        }
        // Every score is a ratio, so doubling the new part is the same as halving the old.
        counts.add(f64::from(2 << round), &reached);
    }
    best.1
}

/// The counts if the classes were called at random, as often as they are true.
fn at_random(goal: &Goal, counts: &Counts) -> Counts {
    let hits = counts.truths.iter().map(|truth| truth * truth / counts.total()).collect();
    let counts = Counts { hits, calls: counts.truths.clone(), ..counts.clone() };
    Counts { penalty: counts.penalty_by_chance(goal), ..counts }
}

/// The counts if each row's class were drawn from its own probabilities.
fn expected_counts(goal: &Goal, choice: &Choice, outputs: &Outputs, data: &Dataset<'_>) -> Counts {
    let classes = goal.ranks.len();
    let height = CHUNK_VALUES.div_ceil(classes);
    let chunks = outputs.probabilities.chunks(height * classes).zip(outputs.rows.chunks(height)).collect();
    let parts = parallel::map(
        chunks,
        16 * outputs.probabilities.len(),
        |(probabilities, rows): (&[f64], &[usize])| {
            let mut counts = Counts::new(classes);
            for (own, &row) in probabilities.chunks_exact(classes).zip(rows) {
                counts.add_row(goal, Target::Soft(own), choice.call(goal, own), data.weight(row));
            }
            counts
        },
    );
    let mut total = Counts::new(classes);
    parts.iter().for_each(|part| total.add(1.0, part));
    total
}

/// The rule that maximises the metric's gradient at `counts`.
fn steepest_choice(goal: &Goal, measure: Measure, counts: &Counts, is_present: &[bool]) -> Choice {
    let classes = goal.ranks.len();
    // The derivatives with respect to each class's hits, and to its calls.
    let mut scales = vec![0.0; classes];
    let mut offsets = vec![0.0; classes];
    let judged = (0..classes).filter(|&class| is_present[class]);
    match measure {
        Measure::QuadraticKappa => {
            // A call c gains t (c − mean)² − (c − expected)², where t is one less kappa.
            let kappa = counts.score(goal).max(f64::EPSILON);
            let mean = counts.moment(goal, &counts.truths, 1);
            return Choice::Nearest { intercept: -(1.0 - kappa) * mean / kappa, slope: kappa.recip() };
        }
        Measure::Mcc => {
            let [truths, calls] = [&counts.truths, &counts.calls].map(|margin| counts.spread(margin));
            scales.fill(1.0);
            axpy(&mut offsets, -counts.total().recip(), &counts.truths);
            axpy(
                &mut offsets,
                counts.score(goal) * ratio(truths, calls).sqrt() / counts.total(),
                &counts.calls,
            );
        }
        Measure::F1 => {
            for class in judged.filter(|&class| goal.positive().is_none_or(|positive| class == positive)) {
                let size = counts.truths[class] + counts.calls[class];
                scales[class] = ratio(counts.total(), size);
                offsets[class] = -scales[class] * ratio(counts.hits[class], size);
            }
        }
        _ => judged.for_each(|class| scales[class] = ratio(counts.total(), counts.truths[class])),
    }
    let Some(positive) = goal.positive() else {
        // To call a class that has no rows is always wrong, and costs less than calling none would.
        let never = offsets.iter().copied().fold(0.0, f64::min) - 1.0;
        (0..classes).filter(|&class| !is_present[class]).for_each(|class| offsets[class] = never);
        return Choice::Weighted { scales, offsets };
    };
    let negative = 1 - positive;
    let sum = scales[negative] + scales[positive];
    Choice::Threshold(if sum > 0.0 {
        (scales[negative] + offsets[negative] - offsets[positive]) / sum
    } else {
        1.0
    })
}

/// The threshold with the most recall at a least precision, or the most precision at a least recall.
///
/// It is read off the labels, since the promise is about them and a calibration may be wrong in the tail.
fn operating_point(goal: &Goal, outputs: &Outputs, data: &Dataset<'_>) -> (Choice, Option<Notice>) {
    let ranking = outputs.ranking(data, goal.class_at(1));
    let steps = &ranking.steps;
    let point = |at: usize| ranking.point(&steps[at]);
    let has_support = |&at: &usize| steps[at].rows >= LEAST_CALLS || point(at).recall >= 0.5;
    let supported = || (1..steps.len()).rev().filter(has_support);
    let most_precise = |candidates: &mut dyn Iterator<Item = usize>| {
        candidates.max_by(|&a, &b| point(a).precision.total_cmp(&point(b).precision))
    };
    let found = match goal.aim {
        Aim::MinRecall(least) => most_precise(&mut (1..steps.len()).filter(|&at| point(at).recall >= least)),
        Aim::MinPrecision(least) => supported()
            .filter(|&at| point(at).precision >= least)
            .max_by(|&a, &b| point(a).recall.total_cmp(&point(b).recall)),
        _ => None,
    };
    let best = found.or_else(|| most_precise(&mut supported())).unwrap_or(steps.len() - 1);
    let below = |next: &Step| 0.5 * (steps[best].probability + next.probability);
    let threshold = steps.get(best + 1).map_or(-1.0, below);
    (
        Choice::Threshold(threshold),
        found.is_none().then(|| Notice::OutOfReach { precision: point(best).precision }),
    )
}
