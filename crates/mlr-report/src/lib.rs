//! One self-contained HTML page that explains a blend. It has no scripts and works offline.
//!
//! Plotters draws the charts as inline SVG, and maud escapes every name in the page around them.

mod charts;
mod sections;

use maud::{DOCTYPE, PreEscaped, html};
use mlr_core::printable;
use mlr_stack::workflow::Explanation;
use mlr_stack::{Comparison, Importance, Model};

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
        let opening = self
            .comparison
            .map_or_else(|| sections::model_advice(self.model), |comparison| comparison.advice.clone());
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { "Blend report" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    p.advice { (opening) }
                    @if let Some(comparison) = self.comparison {
                        (sections::notices(&comparison.notices))
                        (sections::scores(comparison)?)
                        (sections::reliability(comparison)?)
                    }
                    (sections::blend(self.model, self.drop_costs, self.comparison.is_some())?)
                    (sections::convergence(self.model)?)
                }
            }
        };
        // Names can hold control and direction characters, which HTML's own escapes let through.
        Ok(page.into_string().lines().map(printable).collect::<Vec<_>>().join("\n"))
    }
}
