//! What a model has learnt, for people.

use crate::terminal::table;
use mlr::Status;
use mlr::solver::Scope;
use mlr::stack::{Correction, Notice, Overview};
use mlr_io::printable;

/// The most lines of each kind, so that the summary fits on a screen. `--json` has them all.
const MAX_WEIGHTS: usize = 20;
const MAX_CORRECTIONS: usize = 8;
const MAX_NOTICES: usize = 12;

/// The weights, the main corrections and the certificate.
pub fn describe(overview: &Overview) -> String {
    let smoothing = overview.smoothing.map(|smoothing| format!("Smoothing: {smoothing:.2e}"));
    let temperature = overview.temperature.map(|temperature| format!("Temperature: {temperature:.3}"));
    let facts: Vec<String> = [smoothing, temperature, certificate(overview)].into_iter().flatten().collect();
    let parts = [weights(overview), corrections(&overview.corrections), Some(facts.join("\n"))];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn certificate(overview: &Overview) -> Option<String> {
    let status = match overview.status? {
        Status::Optimal => Status::Optimal.to_string(),
        status => format!("{status}, not certified optimal"),
    };
    let scope = match overview.certifies? {
        Scope::Whole => "",
        Scope::Subset => " for the chosen classifiers",
        Scope::FinalBlend => " for the final blend",
    };
    Some(format!(
        "Status: {status}{scope}. The objective {:.9} is within {:.1e} of the optimum, after {} iterations.",
        overview.objective?, overview.gap?, overview.iterations?
    ))
}

/// Some names, and the number of the rest.
pub fn listed(names: &[String], most: usize) -> String {
    let (shown, rest) = names.split_at(most.min(names.len()));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    format!("{}{more}", printable(&shown.join(", ")))
}

fn weights(overview: &Overview) -> Option<String> {
    let members = overview.weights.clone()?.into_iter();
    let (mut used, unused): (Vec<_>, Vec<_>) = members.partition(|(_, weight)| *weight > 0.0);
    used.sort_by(|a, b| b.1.total_cmp(&a.1));
    if used.len() > MAX_WEIGHTS {
        let rest = used.split_off(MAX_WEIGHTS - 1);
        used.push((format!("({} others)", rest.len()), rest.iter().map(|(_, weight)| weight).sum()));
    }
    let prior: f64 = overview.prior.iter().flatten().sum();
    if prior > 0.0 {
        used.push(("(class prior)".into(), prior));
    }
    let rows = used.into_iter().map(|(name, weight)| vec![name, format!("{weight:.4}")]);
    let mut text = table(&["classifier", "weight"], 1, rows);
    if !unused.is_empty() {
        let names: Vec<String> = unused.into_iter().map(|(name, _)| name).collect();
        text += &format!("\n  No weight: {}", listed(&names, MAX_WEIGHTS));
    }
    Some(text)
}

fn corrections(corrections: &[Correction]) -> Option<String> {
    let row = |Correction { classifier, says, moved_to, share }| {
        vec![classifier, says, moved_to, format!("{:.1}%", 100.0 * share)]
    };
    let rows = corrections.iter().take(MAX_CORRECTIONS).cloned().map(row);
    let header = ["classifier", "says", "moved to", "share"];
    (!corrections.is_empty()).then(|| format!("Main corrections:\n{}", table(&header, 3, rows)))
}

pub fn notices(notices: &[Notice]) -> String {
    let (shown, rest) = notices.split_at(MAX_NOTICES.min(notices.len()));
    let lines = shown.iter().map(|notice| format!("\nNote: {}", printable(&notice.to_string())));
    lines.chain((!rest.is_empty()).then(|| format!("\n--json lists {} more notes.", rest.len()))).collect()
}
