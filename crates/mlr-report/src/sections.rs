//! The parts of the page.

use crate::Error;
use crate::charts::{self, Row};
use maud::{Markup, html};
use mlr_core::theory::CanonicalForm;
use mlr_stack::{Comparison, Entrant, Importance, Model, Notice};

/// How many classifiers are shown before the rest are folded away.
const SHOWN: usize = 6;
/// The most bars in a chart, and the most heat maps in the page.
const MOST: usize = 80;

pub fn model_advice(model: &Model) -> String {
    let (needed, names) = (model.needed(), model.layout().classifiers());
    let listed: Vec<_> = needed.iter().take(8).map(|&classifier| names.get(classifier)).collect();
    let (method, more) = (model.method(), if needed.len() > listed.len() { " and others" } else { "" });
    match needed.len() {
        0 => format!("This {method} model uses none of its classifiers."),
        count => format!(
            "To use this {method} model, give it {count} of its {} classifiers: {}{more}.",
            names.count(),
            listed.join(", ")
        ),
    }
}

pub fn notices(notices: &[Notice]) -> Markup {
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

pub fn scores(comparison: &Comparison) -> Result<Markup, Error> {
    let (shown, rest) = comparison.classifiers.split_at(SHOWN.min(comparison.classifiers.len()));
    let row = |entrant: &Entrant| {
        let interval = entrant.vs_best_classifier.log_loss;
        Row {
            name: entrant.name.clone(),
            value: interval.mean,
            interval: Some(interval),
            is_muted: entrant.fit_seconds.is_none(),
        }
    };
    let rows: Vec<Row> = comparison.methods.iter().chain(shown).map(row).collect();
    let best = comparison.methods[0].vs_best_classifier.log_loss;
    let limit = 1.5 * best.low.abs().max(best.high.abs());
    Ok(html! {
        h2 { "Held-out scores" }
        p.hint {
            (comparison.rows) " rows in " (comparison.folds) " folds. Lines are 95% intervals from resampling "
            (comparison.resampled) ", and one that crosses zero is noise. Blends are blue and single classifiers grey. "
            "A triangle is off the scale."
        }
        (charts::rows(&rows, "log-loss minus the best classifier's (lower is better)", 820, limit)?)
        (score_table("method", &comparison.methods))
        (score_table("classifier", shown))
        @if !rest.is_empty() {
            details { summary { "Weaker classifiers: " (rest.len()) } (score_table("classifier", rest)) }
        }
    })
}

fn score_table(kind: &str, entrants: &[Entrant]) -> Markup {
    html! {
        div.wide { table {
            tr { th { (kind) } th { "log-loss" } th { "accuracy" } th { "Brier" } th { "calibration error" } th colspan="2" { "against the best classifier" } }
            @for Entrant { name, scores, vs_best_classifier, .. } in entrants {
                @let against = vs_best_classifier.log_loss;
                tr {
                    td { (name) }
                    td { (format!("{:.4}", scores.log_loss)) }
                    td { (format!("{:.2}%", 100.0 * scores.accuracy)) }
                    td { (format!("{:.4}", scores.brier)) }
                    td { (format!("{:.4}", scores.calibration_error)) }
                    td { (format!("{:+.4} [{:+.4}, {:+.4}]", against.mean, against.low, against.high)) }
                    td { (if against.low == against.high && against.is_noise { "same" } else { against.verdict_on_loss() }) }
                }
            }
        } }
    }
}

pub fn reliability(comparison: &Comparison) -> Result<Markup, Error> {
    Ok(html! {
        h2 { "Reliability" }
        p.hint { "Dots on the line are calibrated, and dots above it are under-confident. A larger dot holds more rows." }
        div.row {
            @for (when, entrant) in [("Before: ", &comparison.classifiers[0]), ("After: ", &comparison.methods[0])] {
                figure { figcaption { (when) (entrant.name) } (charts::reliability(&entrant.scores.reliability)?) }
            }
        }
    })
}

pub fn blend(model: &Model, drop_costs: &[Importance], is_refit: bool) -> Result<Markup, Error> {
    let Some(form) = model.mixture().map(CanonicalForm::of) else {
        return Ok(html! { p.hint { "This method has no weights or mixing matrices to show." } });
    };
    let (names, classes) =
        (model.members(), model.layout().classes().iter().map(String::from).collect::<Vec<_>>());
    let mut used: Vec<usize> = (0..names.len()).filter(|&member| form.weights[member] > 0.0).collect();
    used.sort_by(|&a, &b| form.weights[b].total_cmp(&form.weights[a]));
    let unused = names.len() - used.len();
    used.truncate(MOST);
    let bar = |name: &str, value, is_muted| Row { name: name.into(), value, interval: None, is_muted };
    let mut weights: Vec<Row> =
        used.iter().map(|&member| bar(&names[member], form.weights[member], false)).collect();
    weights.extend(
        Some(form.prior.iter().sum::<f64>())
            .filter(|&prior| prior > 0.0)
            .map(|prior| bar("(class prior)", prior, true)),
    );
    let costs: Vec<Row> =
        drop_costs.iter().take(MOST).map(|drop| bar(&names[drop.classifier], drop.cost, false)).collect();
    let matrices = |members: &[usize]| -> Result<Markup, Error> {
        Ok(html! { div.row { @for &member in members {
            @let own = form.mixing.iter().filter(|(entry, _)| entry.classifier == member);
            figure {
                figcaption { (names[member]) (format!(" ({:.3})", form.weights[member])) }
                (charts::heat_map(&classes, &own.map(|&(entry, share)| (entry.class, entry.output, share)).collect::<Vec<_>>())?)
            }
        } } })
    };
    let (shown, rest) = used.split_at(used.len().min(if classes.len() > 30 { 2 } else { SHOWN }));
    Ok(html! {
        h2 { "Weights" }
        p.hint {
            @if is_refit { "From here on, the page describes mlr fitted on all rows, since its parts can be read. " }
            "Members with a weight of their own: " (names.len() - unused) " of " (names.len()) "."
        }
        (charts::rows(&weights, "weight", 640, f64::INFINITY)?)
        @if !costs.is_empty() {
            h2 { "Cost of dropping a classifier" }
            p.hint { "The rise in training loss when the blend is refitted without it. A heavy classifier can be cheap to drop, if others can stand in." }
            (charts::rows(&costs, "rise in loss", 640, f64::INFINITY)?)
        }
        h2 { "Mixing matrices" }
        p.hint { "Each column is a class that the classifier says. It shows, in percent, the classes that this probability goes to. A plain diagonal means no correction." }
        (matrices(shown)?)
        @if !rest.is_empty() { details { summary { "Lighter members: " (rest.len()) } (matrices(rest)?) } }
    })
}

pub fn convergence(model: &Model) -> Result<Markup, Error> {
    let Some(record) = model.record() else { return Ok(Markup::default()) };
    Ok(html! {
        h2 { "Convergence" }
        p.hint { (format!("Status: {}. The training objective {:.9} is proven to be within {:.1e} of the optimum.", record.status, record.objective, record.gap)) }
        (charts::convergence(&record.trace)?)
    })
}
