//! Section 5: when the truth is a convex mix of two classifiers, logistic regression finds the wrong mix.

use crate::plot::{self, Panel};
use crate::{head, row};
use anyhow::{Context, Result};
use mlr_core::theory::CanonicalForm;
use mlr_core::{Dataset, Layout, Predictions};
use mlr_stack::{Method, Model, Recipe, Structure};
use rand::{RngExt, SeedableRng};
use std::path::PathBuf;

const THETAS: [f64; 7] = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99];
/// The nodes of the quadrature along each of t and u.
const NODES: usize = 120;
/// The steps that refine each node. Each about doubles the correct digits of a close first guess.
const NEWTON_STEPS: usize = 8;

#[derive(clap::Args)]
pub struct LogisticBias {
    /// The samples in each simulation
    #[arg(long, default_value_t = 1_000_000)]
    samples: usize,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where to write Figure 1
    #[arg(long, value_name = "FILE.svg")]
    figure: Option<PathBuf>,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct BiasEstimate {
    theta: f64,
    /// Equation 5's parameters at the minimum of equation 4, by quadrature.
    theta_hat: f64,
    k: f64,
    simulated_theta_hat: f64,
    simulated_mlr_theta: f64,
    /// The first integral of equation 11 minus the second, at that k. They would have to be equal.
    equation_11_difference: f64,
    /// Whether inequality 12 holds on a grid of k and z. It claims nothing at θ = 1/2.
    inequality_12_holds: Option<bool>,
}

impl LogisticBias {
    pub fn run(self) -> Result<()> {
        let outcomes = THETAS.iter().map(|&theta| self.measure(theta)).collect::<Result<Vec<_>>>()?;
        if let Some(path) = &self.figure {
            let names = ["logistic, by quadrature", "logistic, simulated", "MLR, simulated", "no bias"];
            let mut panel = Panel::new("Figure 1: the estimate of θ", "θ", "estimate", &names);
            for outcome in &outcomes {
                let estimates = [outcome.theta_hat, outcome.simulated_theta_hat, outcome.simulated_mlr_theta];
                panel
                    .series
                    .iter_mut()
                    .zip(estimates)
                    .for_each(|((_, points), estimate)| points.push((outcome.theta, estimate)));
            }
            panel.series[3].1 = vec![(0.5, 0.5), (1.0, 1.0)];
            plot::square(path, &panel, 0.48..1.02)?;
        }
        if self.json {
            println!("{}", serde_json::to_string_pretty(&outcomes)?);
            return Ok(());
        }
        head(&["θ", "θ̂", "k", "θ̂, simulated", "MLR's θ, simulated", "difference in (11)", "(12) holds"]);
        for o in &outcomes {
            let cells = format!(
                "{:.6} | {:.6} | {:.4} | {:.4} | {:.5}",
                o.theta_hat, o.k, o.simulated_theta_hat, o.simulated_mlr_theta, o.equation_11_difference
            );
            row(&[
                &o.theta,
                &cells,
                &o.inequality_12_holds.map_or("–", |holds| if holds { "yes" } else { "no" }),
            ]);
        }
        Ok(())
    }

    fn measure(&self, theta: f64) -> Result<BiasEstimate> {
        let rule = gauss_legendre(NODES);
        let truth = |(t, u): (f64, f64)| theta * t + (1.0 - theta) * u;
        // Equation 4 is the cross-entropy of a data set with one weighted, soft-labelled row a node.
        let (nodes, weights): (Vec<_>, Vec<_>) =
            rule.iter().flat_map(|&(t, a)| rule.iter().map(move |&(u, b)| ((t, u), a * b))).unzip();
        let targets: Vec<f64> = nodes.iter().flat_map(|&node| [truth(node), 1.0 - truth(node)]).collect();
        let population = Dataset::with_soft_targets(classifiers(&nodes)?, &targets)?.weighted(weights)?;
        let (theta_hat, k) = equation_5(&fit(Method::Logistic, &population)?)?;

        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(self.seed);
        let points: Vec<(f64, f64)> = (0..self.samples).map(|_| (random.random(), random.random())).collect();
        let labels: Vec<u32> =
            points.iter().map(|&point| u32::from(random.random::<f64>() >= truth(point))).collect();
        let sample = Dataset::new(classifiers(&points)?, &labels)?;
        let weights =
            CanonicalForm::of(fit(Method::Mlr, &sample)?.mixture().context("mlr is linear")?).weights;

        let h = |share: f64, k: f64, z: f64| (1.0 - 2.0 * z) * (0.5 * k * (share * z - 0.5)).cosh().ln();
        let excess = |k, z| h(theta, k, z) - h(1.0 - theta, k, z);
        let mut grid =
            (1..=100).flat_map(|k| (51..100).map(move |z| (f64::from(k) / 2.0, f64::from(z) / 100.0)));
        Ok(BiasEstimate {
            theta,
            theta_hat,
            k,
            simulated_theta_hat: equation_5(&fit(Method::Logistic, &sample)?)?.0,
            simulated_mlr_theta: weights[0] / (weights[0] + weights[1]),
            equation_11_difference: rule.iter().map(|&(z, weight)| weight * excess(k, z)).sum(),
            inequality_12_holds: (theta > 0.5)
                .then(|| grid.all(|(k, z)| excess(k, z) + excess(k, 1.0 - z) > 0.0)),
        })
    }
}

fn classifiers(points: &[(f64, f64)]) -> Result<Predictions<'static>> {
    let block =
        |pick: fn(&(f64, f64)) -> f64| points.iter().map(pick).flat_map(|p| [p, 1.0 - p]).collect::<Vec<_>>();
    Ok(Predictions::from_blocks(&Layout::new(2, 2)?, [block(|point| point.0), block(|point| point.1)])?)
}

fn fit(method: Method, data: &Dataset<'_>) -> Result<Model> {
    let solver = mlr_gp::GradientProjection::default();
    let recipe = Recipe { penalty: Some(0.0), ..Recipe::new(method, &solver) }.for_method(method);
    Ok(recipe.fit(data, &Structure::default())?.model)
}

/// θ̂ and k of a logistic model, from its slopes in t and u.
fn equation_5(model: &Model) -> Result<(f64, f64)> {
    let outputs = model.predict(&classifiers(&[(0.0, 0.0), (1.0, 0.0), (0.0, 1.0)])?)?;
    let logit = |row: usize| (outputs[2 * row] / outputs[2 * row + 1]).ln();
    let along_t = logit(1) - logit(0);
    let along_u = logit(2) - logit(0);
    Ok((along_t / (along_t + along_u), along_t + along_u))
}

/// Nodes and weights on [0, 1], by Newton's method on the Legendre polynomial.
fn gauss_legendre(count: usize) -> Vec<(f64, f64)> {
    let n = count as f64;
    let node = |index: usize| {
        let mut x = (std::f64::consts::PI * (index as f64 + 0.75) / (n + 0.5)).cos();
        let mut slope = 1.0;
        for _ in 0..NEWTON_STEPS {
            let recur = |(before, value): (f64, f64), j: f64| {
                (value, ((2.0 * j + 1.0) * x * value - j * before) / (j + 1.0))
            };
            let (before, value) = (1..count).map(|j| j as f64).fold((1.0, x), recur);
            slope = n * (x * value - before) / (x * x - 1.0);
            x -= value / slope;
        }
        (0.5 * (x + 1.0), 1.0 / ((1.0 - x * x) * slope * slope))
    };
    (0..count).map(node).collect()
}
