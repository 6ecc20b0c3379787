//! One self-contained HTML page that explains a blend. It has no scripts and works offline.
//!
//! Plotters draws the charts as inline SVG, and maud escapes every name in the page around them.

mod charts;
mod held_out;
mod model;

use maud::{DOCTYPE, Html, html};
use mlr_core::printable;
use mlr_stack::workflow::Explanation;
use mlr_stack::{Comparison, Importance, Model};

/// How many classifiers, notices or matrices are shown before the rest are folded away.
const SHOWN: usize = 6;

/// A chart could not be drawn.
#[derive(Debug, thiserror::Error)]
#[error("cannot draw a chart: {0}")]
pub struct Error(String);

/// The contents of a page.
pub struct Report<'a> {
    comparison: Option<&'a Comparison>,
    model: &'a Model,
    drop_costs: &'a [Importance],
}

impl<'a> Report<'a> {
    /// A model alone: its weights, mixing matrices and convergence.
    pub fn of_model(model: &'a Model) -> Self {
        Self { comparison: None, model, drop_costs: &[] }
    }

    /// Held-out scores, reliability and notices, followed by the explanation.
    pub fn of_comparison(comparison: &'a Comparison, explanation: &'a Explanation) -> Self {
        Self { comparison: Some(comparison), model: &explanation.model, drop_costs: &explanation.drop_costs }
    }

    /// The whole page.
    pub fn to_html(&self) -> Result<String, Error> {
        let overview = self.model.overview();
        let labels = &overview.labels.values;
        let opening =
            self.comparison.map_or_else(|| model::advice(&overview), |comparison| comparison.advice.clone());
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { "Blend report" }
                    style { (Html::from_already_escaped(include_str!("style.css").into())) }
                }
                body {
                    p.advice { (opening) }
                    @if let Some(comparison) = self.comparison {
                        (held_out::notices(&comparison.notices))
                        (held_out::scores(comparison)?)
                        (held_out::decisions(comparison, labels)?)
                        (held_out::reliability(comparison, labels)?)
                        h2 { "The model: " (overview.method) " on all rows" }
                    }
                    @if let Some(decision) = &overview.decision { p { (decision) } }
                    (model::parts(self.model, &overview, self.drop_costs)?)
                    (model::convergence(self.model)?)
                }
            }
        };
        // Names can hold control and direction characters, which HTML's own escapes let through.
        Ok(page.into_string().lines().map(printable).collect::<Vec<_>>().join("\n"))
    }
}
