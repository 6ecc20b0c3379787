//! What a model has learnt, for people and as JSON.

use crate::terminal::table;
use mlr::stack::{Model, Notice};
use mlr::theory::CanonicalForm;
use mlr::{Scope, Status};
use mlr_io::printable;
use serde_json::{Map, Value, json};

const MAX_WEIGHTS: usize = 20;
const MAX_CORRECTIONS: usize = 8;

/// The weights, the main corrections and the certificate.
pub fn describe(model: &Model) -> String {
    let mut parts = Vec::new();
    if let Some(mixture) = model.mixture() {
        let form = CanonicalForm::of(mixture);
        parts.push(weights(model, &form));
        parts.extend(corrections(model, &form));
    }
    let smoothing = model.mixture().map(|mixture| format!("Smoothing: {:.2e}", mixture.smoothing()));
    let temperature = model.temperature().map(|temperature| format!("Temperature: {temperature:.3}"));
    let certificate = model.record().map(|record| {
        let scope = match record.scope {
            Scope::Whole => "",
            Scope::Subset => " for the chosen classifiers",
            Scope::FinalBlend => " for the final blend",
        };
        let (status, objective, gap, iterations) = (record.status, record.objective, record.gap, record.iterations);
        let status = if status == Status::Optimal { status.to_string() } else { format!("{status}, not certified optimal") };
        format!("Status: {status}{scope}. The objective {objective:.9} is within {gap:.1e} of the optimum, after {iterations} iterations.")
    });
    parts.push([smoothing, temperature, certificate].into_iter().flatten().collect::<Vec<_>>().join("\n"));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn weights(model: &Model, form: &CanonicalForm) -> String {
    let (mut used, unused): (Vec<_>, Vec<_>) =
        model.members().into_iter().zip(form.weights.clone()).partition(|(_, weight)| *weight > 0.0);
    used.sort_by(|a, b| b.1.total_cmp(&a.1));
    if used.len() > MAX_WEIGHTS {
        let rest = used.split_off(MAX_WEIGHTS - 1);
        used.push((format!("({} others)", rest.len()), rest.iter().map(|(_, weight)| weight).sum()));
    }
    used.extend(
        Some(form.prior.iter().sum::<f64>())
            .filter(|&prior| prior > 0.0)
            .map(|prior| ("(class prior)".into(), prior)),
    );
    let mut text = table(
        &["classifier", "weight"],
        1,
        used.into_iter().map(|(name, weight)| vec![name, format!("{weight:.4}")]),
    );
    if !unused.is_empty() {
        let names: Vec<_> = unused.iter().take(MAX_WEIGHTS).map(|(name, _)| printable(name)).collect();
        let more = if unused.len() > names.len() {
            format!(" and {} more", unused.len() - names.len())
        } else {
            String::new()
        };
        text += &format!("\n  No weight of their own: {}{more}", names.join(", "));
    }
    text
}

fn corrections(model: &Model, form: &CanonicalForm) -> Option<String> {
    let mass = |&(entry, share): &(mlr::Entry, f64)| share * form.weights[entry.classifier];
    let mut moves: Vec<_> =
        form.mixing.iter().filter(|pair| !pair.0.is_diagonal() && mass(pair) >= 5e-4).collect();
    moves.sort_by(|a, b| mass(b).total_cmp(&mass(a)));
    let (members, classes) = (model.members(), model.layout().classes());
    let rows = moves.iter().take(MAX_CORRECTIONS).map(|(entry, share)| {
        let (from, to) = (classes.get(entry.output).into(), classes.get(entry.class).into());
        vec![members[entry.classifier].clone(), from, to, format!("{:.1}%", 100.0 * share)]
    });
    (!moves.is_empty()).then(|| {
        format!("Main corrections:\n{}", table(&["classifier", "says", "moved to", "share"], 3, rows))
    })
}

pub fn as_json(model: &Model) -> Map<String, Value> {
    let (layout, record) = (model.layout(), model.record());
    let form = model.mixture().map(CanonicalForm::of);
    let weights = |form: &CanonicalForm| {
        model
            .members()
            .into_iter()
            .zip(form.weights.iter().map(|&weight| weight.into()))
            .collect::<Map<_, _>>()
    };
    let fields = [
        ("method", json!(model.method())),
        ("loss", json!(record.and_then(|record| record.loss))),
        ("status", record.map_or(json!("uncertified"), |record| json!(record.status))),
        ("certifies", json!(record.map(|record| record.scope))),
        ("objective", json!(record.map(|record| record.objective))),
        ("gap", json!(record.map(|record| record.gap))),
        ("iterations", json!(record.map(|record| record.iterations))),
        ("shrinkage", json!(record.map(|record| record.shrinkage))),
        ("classifiers", json!(layout.classifiers().iter().collect::<Vec<_>>())),
        ("classes", json!(layout.classes().iter().collect::<Vec<_>>())),
        (
            "needed",
            json!(model.needed().into_iter().map(|at| layout.classifiers().get(at)).collect::<Vec<_>>()),
        ),
        ("weights", json!(form.as_ref().map(weights))),
        ("prior", json!(form.as_ref().map(|form| &form.prior))),
        ("non_zeros", json!(model.mixture().map(|mixture| mixture.non_zeros().len()))),
        ("smoothing", json!(model.mixture().map(mlr::Mixture::smoothing))),
        ("temperature", json!(model.temperature())),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Each notice's facts, with its sentence as `message`.
pub fn notices_as_json(notices: &[Notice]) -> Value {
    let with_message = |notice: &Notice| {
        let mut facts = json!(notice);
        facts["message"] = notice.to_string().into();
        facts
    };
    notices.iter().map(with_message).collect()
}

pub fn notices(notices: &[Notice]) -> String {
    const MOST: usize = 12;
    let lines = notices.iter().take(MOST).map(|notice| format!("\nNote: {}", printable(&notice.to_string())));
    lines
        .chain((notices.len() > MOST).then(|| format!("\n--json lists {} more notes.", notices.len() - MOST)))
        .collect()
}
