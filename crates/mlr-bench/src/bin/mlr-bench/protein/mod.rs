//! Section 4 and Table 1. The paper does not describe its three predictors, so these are stand-ins
//! of the same kinds, and like the originals they see one sequence with no alignment.

mod chains;
mod neighbours;
mod network;
mod statistical;

use crate::{head, row};
use anyhow::{Context, Result};
use chains::Residue;
use mlr_core::{Loss, Names};
use mlr_stack::{Candidate, Entrant, Interval, Learner, Method, Recipe, Structure, TwoStage};
use serde_json::{Map, json};
use std::path::PathBuf;

/// Table 1's rows: the name, our method and cost, and the paper's recognition rate.
const TABLE_1: [(&str, Method, Loss, f64); 5] = [
    ("MLR cross-entropy", Method::Mlr, Loss::CrossEntropy, 66.5),
    ("MLR quadratic loss", Method::Mlr, Loss::Quadratic, 66.3),
    ("convex average", Method::Pool, Loss::CrossEntropy, 65.7),
    ("MLP", Method::Mlp, Loss::CrossEntropy, 65.8),
    ("Logistic regression", Method::Logistic, Loss::CrossEntropy, 65.7),
];

#[derive(clap::Args)]
pub struct Protein {
    /// A tab-separated file with the columns id, fold, sequence and ss3
    chains: PathBuf,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

impl Protein {
    pub fn run(self) -> Result<()> {
        let chains =
            chains::read(&self.chains).with_context(|| format!("cannot read {}", self.chains.display()))?;
        let mut residues = Vec::new();
        let mut labels = Vec::new();
        let mut folds = Vec::new();
        let mut groups = Vec::new();
        for (group, chain) in (0..).zip(&chains) {
            residues.extend(
                (0..chain.states.len()).map(|position| Residue { sequence: &chain.sequence, position }),
            );
            labels.extend(&chain.states);
            folds.resize(labels.len(), chain.fold);
            groups.resize(labels.len(), group);
        }
        let learners: [&dyn Learner<Residue<'_>>; 3] =
            [&network::Cascade, &statistical::Statistical, &neighbours::Neighbours];
        let structure = Structure { groups: Some(groups), ordered: false };
        let stages = TwoStage::run(
            &learners,
            (&residues, &labels),
            Names::given(chains::STATES.map(String::from)),
            &folds,
            &structure,
        )?;
        let solver = mlr_gp::GradientProjection::default();
        let candidates = TABLE_1.map(|(name, method, loss, _)| Candidate {
            name: name.into(),
            recipe: Recipe { loss, ..Recipe::new(method, &solver) },
        });
        let comparison = stages.compare(&candidates, &|_| ())?;

        let combiners = TABLE_1.iter().filter_map(|&(name, .., paper)| {
            Some((comparison.methods.iter().find(|method| method.name == name)?, Some(paper)))
        });
        let rows: Vec<(&Entrant, Option<f64>)> =
            combiners.chain(comparison.classifiers.iter().map(|single| (single, None))).collect();
        let percent = |Interval { mean, low, high, .. }| [mean, low, high].map(|share| 100.0 * share);
        if self.json {
            let by_name = |value: &dyn Fn(&Entrant, Option<f64>) -> serde_json::Value| {
                rows.iter()
                    .map(|&(entrant, paper)| (entrant.name.clone(), value(entrant, paper)))
                    .collect::<Map<_, _>>()
            };
            let report = json!({
                "accuracy": by_name(&|entrant, _| json!(100.0 * entrant.scores.accuracy)),
                "interval": by_name(&|entrant, _| json!(percent(entrant.intervals.accuracy)[1..])),
                "log_loss": by_name(&|entrant, _| json!(entrant.scores.log_loss)),
                "paper": by_name(&|_, paper| json!(paper)),
            });
            println!("{report:#}");
            return Ok(());
        }
        head(&[
            "",
            "paper (%)",
            "here (%)",
            "95% interval by chain",
            "points over the best predictor",
            "log-loss",
        ]);
        for (entrant, paper) in rows {
            let [mean, low, high] = percent(entrant.intervals.accuracy);
            let [gain, least, most] = percent(entrant.vs_best_classifier.accuracy);
            let cells = format!(
                "{mean:.2} | {low:.1} to {high:.1} | {gain:+.2} ({least:+.2} to {most:+.2}) | {:.4}",
                entrant.scores.log_loss
            );
            row(&[&entrant.name, &paper.map_or("–".into(), |paper| paper.to_string()), &cells]);
        }
        Ok(())
    }
}

/// Turns three scores into probabilities.
fn softmax(scores: [f32; 3]) -> [f32; 3] {
    let largest = scores.into_iter().fold(f32::MIN, f32::max);
    let powers = scores.map(|score| (score - largest).exp());
    powers.map(|power| power / powers.iter().sum::<f32>())
}
