//! The parts of the page that show a model.

use crate::charts::{self, Axes, Line, Row};
use crate::{Error, SHOWN};
use maud::{Html, html};
use mlr_core::theory::CanonicalForm;
use mlr_stack::{Importance, Model, Overview};

/// The most bars in a chart, and the most heat maps in the page.
const MOST: usize = 80;
/// With more classes a heat map fills the page's width, and only two are shown unfolded.
const MANY_CLASSES: usize = 30;
/// The range of gaps that is drawn. Below it is rounding.
const GAPS: (f64, f64) = (1e-16, 1e8);

pub fn advice(overview: &Overview) -> String {
    let Overview { method, needed, classifiers, .. } = overview;
    let (listed, rest) = needed.split_at(SHOWN.min(needed.len()));
    let more = if rest.is_empty() { "" } else { " and others" };
    match needed.len() {
        0 => format!("This {method} model uses none of its classifiers."),
        count => format!(
            "To use this {method} model, give it {count} of its {} classifiers: {}{more}.",
            classifiers.len(),
            listed.join(", ")
        ),
    }
}

fn bar(name: &str, value: f64) -> Row {
    Row { name: name.into(), value, interval: None, is_muted: false }
}

fn bars(mut rows: Vec<Row>, axis: &str) -> Result<Html, Error> {
    rows.sort_by(|a, b| b.value.total_cmp(&a.value));
    rows.truncate(MOST);
    charts::rows(&rows, axis, charts::NARROW, f64::INFINITY)
}

/// What the model makes of its classifiers.
pub fn parts(model: &Model, overview: &Overview, drop_costs: &[Importance]) -> Result<Html, Error> {
    if let Some((worth, losses)) = overview.worth.as_ref().zip(overview.loss_by_count.as_ref()) {
        return worth_of_classifiers(overview, worth, losses);
    }
    let Some(form) = model.mixture().map(CanonicalForm::of) else {
        return Ok(html! { p.hint { "This method has no weights or mixing matrices to show." } });
    };
    let names = model.members();
    let mut used: Vec<usize> = (0..names.len()).filter(|&member| form.weights[member] > 0.0).collect();
    used.sort_by(|&a, &b| form.weights[b].total_cmp(&form.weights[a]));
    let mut weights: Vec<Row> =
        used.iter().map(|&member| bar(&names[member], form.weights[member])).collect();
    let prior: f64 = form.prior.iter().sum();
    weights.extend((prior > 0.0).then(|| Row { is_muted: true, ..bar("(class prior)", prior) }));
    let costs: Vec<Row> = drop_costs.iter().map(|drop| bar(&names[drop.classifier], drop.cost)).collect();

    let labels = &overview.labels.values;
    let matrices = |members: &[usize]| -> Result<Html, Error> {
        Ok(html! { div.row { @for &member in members {
            @let own = form.mixing.iter().filter(|(entry, _)| entry.classifier == member);
            figure {
                figcaption { (names[member]) (format!(" ({:.3})", form.weights[member])) }
                (charts::heat_map(labels, &own.map(|&(entry, share)| (entry.class, entry.output, share)).collect::<Vec<_>>())?)
            }
        } } })
    };
    let unfolded = if labels.len() > MANY_CLASSES { 2 } else { SHOWN };
    let (shown, rest) = used[..used.len().min(MOST)].split_at(used.len().min(unfolded));
    let corrects = form.mixing.iter().any(|(entry, _)| !entry.is_diagonal());
    Ok(html! {
        h2 { "Weights" }
        p.hint { "Members with a weight: " (used.len()) " of " (names.len()) "." }
        (bars(weights, "weight")?)
        @if !costs.is_empty() {
            h2 { "Cost of dropping a classifier" }
            p.hint { "The rise in training loss when the blend is refitted without it. A heavy classifier can be cheap to drop, if others can stand in." }
            (bars(costs, "rise in loss")?)
        }
        @if corrects {
            h2 { "Mixing matrices" }
            p.hint { "Each column is a class that the classifier says. It shows, in percent, the classes that this probability goes to. A plain diagonal means no correction." }
            (matrices(shown)?)
            @if !rest.is_empty() { details { summary { "Lighter members: " (rest.len()) } (matrices(rest)?) } }
        }
    })
}

fn worth_of_classifiers(overview: &Overview, worth: &[(String, f64)], losses: &[f64]) -> Result<Html, Error> {
    let needed = worth.iter().filter(|(name, _)| overview.needed.contains(name));
    let points: Vec<(f64, f64)> = (1..).map(f64::from).zip(losses.iter().copied()).collect();
    let line = Line { marked: points.get(overview.needed.len().saturating_sub(1)).copied(), points };
    Ok(html! {
        h2 { "What each classifier is worth" }
        p.hint {
            "The rise in held-out log-loss when the model does without it, and the others take over what they can. "
            "It needs " (overview.needed.len()) " of " (worth.len()) "."
        }
        (bars(needed.map(|(name, worth)| bar(name, *worth)).collect(), "rise in held-out log-loss")?)
        @if losses.len() > 1 {
            h2 { "Fewer classifiers" }
            p.hint { "The least useful classifier is dropped again and again. The dot is this model, and --max-classifiers fits a smaller one." }
            (charts::line(&line, &Axes::around(&line, "classifiers kept", "held-out log-loss"))?)
        }
    })
}

pub fn convergence(model: &Model) -> Result<Html, Error> {
    let Some(record) = model.record() else { return Ok(Html::default()) };
    let exponent = |&(iteration, gap): &(usize, f64)| (iteration as f64, gap.clamp(GAPS.0, GAPS.1).log10());
    let points: Vec<_> = record.trace.iter().map(exponent).collect();
    let line = Line { marked: points.last().copied(), points };
    let subject = if model.method().is_certified() {
        "The training objective"
    } else {
        "The objective of its final blend"
    };
    Ok(html! {
        h2 { "Convergence" }
        p.hint { (format!("Status: {}. {subject}, {:.9}, is proven to be within {:.1e} of the optimum.", record.status, record.objective, record.gap)) }
        @if line.points.len() > 1 { (charts::line(&line, &Axes::around(&line, "iteration", "log₁₀ of the gap"))?) }
    })
}
