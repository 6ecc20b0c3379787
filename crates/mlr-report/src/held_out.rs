//! The parts of the page that show a comparison.

use crate::charts::{self, Axes, Line, Row};
use crate::{Error, SHOWN};
use maud::{Html, html};
use mlr_stack::{Comparison, Entrant, Interval, Notice, OperatingPoint};

/// The chart's scale ends at this multiple of the best method's interval, so that a poor method does not squeeze the rest.
const SCALE: f64 = 1.5;

pub fn notices(notices: &[Notice]) -> Html {
    html! {
        @if !notices.is_empty() {
            ul.notices { @for notice in notices.iter().take(SHOWN) { li { (notice) } } }
        }
        @if notices.len() > SHOWN {
            details {
                summary { "More notices: " (notices.len() - SHOWN) }
                ul.notices { @for notice in &notices[SHOWN..] { li { (notice) } } }
            }
        }
    }
}

pub fn scores(comparison: &Comparison) -> Result<Html, Error> {
    let (shown, rest) = comparison.classifiers.split_at(SHOWN.min(comparison.classifiers.len()));
    let is_loss = comparison.goal.aim.is_loss();
    let row = |entrant: &Entrant| {
        let Interval { mean, low, high, is_noise } = entrant.vs_best_classifier.score;
        let interval = if is_loss {
            Interval { mean: -mean, low: -high, high: -low, is_noise }
        } else {
            entrant.vs_best_classifier.score
        };
        Row {
            name: entrant.name.clone(),
            value: interval.mean,
            interval: Some(interval),
            is_muted: entrant.fit_seconds.is_none(),
        }
    };
    let rows: Vec<Row> = comparison.methods.iter().chain(shown).map(row).collect();
    let best = comparison.methods[0].vs_best_classifier.score;
    let axis = format!("gain in {} over best-single (right is better)", comparison.metric);
    Ok(html! {
        h2 { "Held-out scores" }
        p.hint {
            (comparison.rows) " rows in " (comparison.folds) " folds. Lines are 95% intervals that take the "
            (comparison.resampled) " to be independent, and one that crosses zero is noise. "
            "Blends are blue and single classifiers grey. A triangle is off the scale."
        }
        (charts::rows(&rows, &axis, charts::WIDE, SCALE * best.low.abs().max(best.high.abs()))?)
        (score_table("method", &comparison.methods, comparison))
        @if !shown.is_empty() { (score_table("classifier", shown, comparison)) }
        @if !rest.is_empty() {
            details { summary { "Weaker classifiers: " (rest.len()) } (score_table("classifier", rest, comparison)) }
        }
    })
}

fn score_table(kind: &str, entrants: &[Entrant], comparison: &Comparison) -> Html {
    let columns = comparison.columns();
    html! {
        div.wide { table {
            tr { th { (kind) } @for (name, _) in &columns { th { (name) } } th colspan="2" { "against best-single" } }
            @for entrant in entrants {
                @let Interval { mean, low, high, .. } = entrant.vs_best_classifier.score;
                tr {
                    td { (entrant.name) }
                    @for (_, show) in &columns { td { (show(entrant)) } }
                    td { (format!("{mean:+.4} [{low:+.4}, {high:+.4}]")) }
                    td { (if low == high { "same" } else { entrant.vs_best_classifier.verdict }) }
                }
            }
        } }
    }
}

/// The curves of two classes, or else the confusion matrix, unless the metric judges probabilities.
pub fn decisions(comparison: &Comparison, labels: &[String]) -> Result<Html, Error> {
    let Comparison { winner, goal, methods, .. } = comparison;
    let Some((positive, point)) = goal.positive().zip(winner.point) else {
        let mut order: Vec<usize> = (0..labels.len()).collect();
        order.sort_by_key(|&class| goal.ranks[class]);
        let names: Vec<String> = order.into_iter().map(|class| labels[class].clone()).collect();
        let ranked =
            |&(class, call, share): &(usize, usize, f64)| (goal.ranks[class], goal.ranks[call], share);
        return Ok(html! { @if goal.aim.judges_calls() {
            h2 { "Confusion matrix" }
            p.hint { "Each row is a true class. It shows, in percent, what " (methods[0].name) " called its held-out rows." }
            (charts::heat_map(&names, &winner.confusion.iter().map(ranked).collect::<Vec<_>>())?)
        } });
    };
    let curve = |x, y, place: fn(&OperatingPoint) -> (f64, f64)| {
        let line = Line { points: winner.curve.iter().map(place).collect(), marked: Some(place(&point)) };
        charts::line(&line, &Axes::unit(x, y))
    };
    Ok(html! {
        h2 { "Operating point" }
        p.hint {
            (format!("How {} finds {:?} on held-out rows, at every threshold. ", methods[0].name, labels[positive]))
            (format!("The dot is its decision rule: a recall of {:.3} at a precision of {:.3}.", point.recall, point.precision))
        }
        div.row {
            figure { figcaption { "ROC" } (curve("false positive rate", "recall", |point| (point.false_positive_rate, point.recall))?) }
            figure { figcaption { "Precision and recall" } (curve("recall", "precision", |point| (point.recall, point.precision))?) }
        }
    })
}

pub fn reliability(comparison: &Comparison, labels: &[String]) -> Result<Html, Error> {
    let probability =
        comparison.goal.positive().map(|positive| format!("probability of {}", labels[positive]));
    let axes = match &probability {
        Some(probability) => Axes::unit(probability, "how often it is true"),
        None => Axes::unit("confidence", "accuracy"),
    };
    Ok(html! {
        h2 { "Reliability" }
        p.hint { "Dots on the line are calibrated, and dots above it were right more often than predicted. A larger dot holds more rows." }
        div.row {
            @for (when, entrant) in [("Before: ", &comparison.baseline), ("After: ", &comparison.methods[0])] {
                figure { figcaption { (when) (entrant.name) } (charts::reliability(&entrant.scores.reliability, &axes)?) }
            }
        }
    })
}
