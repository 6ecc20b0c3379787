//! The automatic blend's held-out scores and time, beside outside blenders'.

use crate::folder::Folder;
use crate::{digits, geometric_mean, head, row};
use anyhow::{Context, Result};
use mlr_stack::{Candidate, Method, Recipe, Structure, compare};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Blend {
    /// Folders with probs.npy, labels.npy and folds.npy
    #[arg(required = true)]
    folders: Vec<PathBuf>,
    /// A command that scores outside blenders, run as `COMMAND blenders FOLDER`. Without it, their
    /// scores come from each folder's reference.json
    #[arg(long, value_name = "COMMAND")]
    peers: Option<String>,
}

/// How `auto` stands to one peer, set by set.
#[derive(Default)]
struct Standing {
    loss_ratios: Vec<f64>,
    speed_ups: Vec<f64>,
}

impl Standing {
    fn print(&mut self, peer: &str) {
        self.loss_ratios.sort_by(f64::total_cmp);
        let ratios = &self.loss_ratios;
        let Some(worst) = ratios.last() else { return };
        let median = ratios[(ratios.len() - 1) / 2].midpoint(ratios[ratios.len() / 2]);
        let speed_up =
            if self.speed_ups.is_empty() { "–".into() } else { digits(geometric_mean(&self.speed_ups)) };
        row(&[
            &peer,
            &ratios.len(),
            &format!("{:.3}", geometric_mean(ratios)),
            &format!("{median:.3}"),
            &format!("{worst:.3}"),
            &speed_up,
        ]);
    }
}

impl Blend {
    pub fn run(self) -> Result<()> {
        head(&["set", "auto", "mlr", "best peer", "its log-loss", "auto ÷ peer", "auto's fit (ms)"]);
        let solver = mlr_gp::GradientProjection::default();
        let candidates = Candidate::each(&[Method::Auto, Method::Mlr], Recipe::new(Method::Auto, &solver));
        let mut standings = BTreeMap::<String, Standing>::new();
        let mut against_best = Standing::default();
        for path in &self.folders {
            let folder = Folder::open(path)?;
            let peers = self.peers_of(&folder)?;
            let structure = Structure { groups: folder.integers("groups.npy")?, ordered: false };
            let splits =
                structure.splits_from(&folder.integers("folds.npy")?.context("folds.npy is missing")?)?;
            let mut methods =
                compare(&folder.arrays.dataset()?, &structure, &splits, &candidates, &|_| ())?.methods;
            methods.sort_by(|a, b| a.name.cmp(&b.name));
            let auto = methods[0].scores.log_loss;
            let seconds = methods[0].fit_seconds.unwrap_or(f64::NAN);
            let losses = peers.iter().filter_map(|(name, peer)| Some((name, peer["log_loss"].as_f64()?)));
            let (best, least) = losses.min_by(|a, b| a.1.total_cmp(&b.1)).context("no peer has a score")?;
            row(&[
                &folder.name,
                &format!("{auto:.4}"),
                &format!("{:.4}", methods[1].scores.log_loss),
                best,
                &format!("{least:.4}"),
                &format!("{:.3}", auto / least),
                &digits(1e3 * seconds),
            ]);
            against_best.loss_ratios.push(auto / least);
            for (name, peer) in &peers {
                let standing = standings.entry(name.clone()).or_default();
                standing.loss_ratios.extend(peer["log_loss"].as_f64().map(|theirs| auto / theirs));
                standing.speed_ups.extend(peer["fit_seconds"].as_f64().map(|theirs| theirs / seconds));
            }
        }
        head(&["auto's log-loss ÷", "sets", "geometric mean", "median", "worst", "its fit time ÷ auto's"]);
        standings.iter_mut().for_each(|(peer, standing)| standing.print(peer));
        against_best.print("the best of these on each set");
        Ok(())
    }

    fn peers_of(&self, folder: &Folder) -> Result<BTreeMap<String, Value>> {
        let Some(command) = &self.peers else {
            let text = std::fs::read(folder.path.join("reference.json"))
                .context("no reference.json; pass --peers")?;
            return Ok(serde_json::from_value(serde_json::from_slice::<Value>(&text)?["held_out"].take())?);
        };
        let named = |peer: Value| (peer["blender"].as_str().unwrap_or_default().to_owned(), peer);
        Ok(folder.run_peers(command, "blenders")?.into_iter().map(named).collect())
    }
}
