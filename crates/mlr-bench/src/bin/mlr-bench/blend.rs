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

impl Blend {
    pub fn run(self) -> Result<()> {
        head(&[
            "set",
            "auto",
            "mlr",
            "best peer",
            "its log-loss",
            "auto ÷ peer",
            "auto's accuracy",
            "auto's fit (ms)",
        ]);
        let solver = mlr_gp::GradientProjection::default();
        let candidates = Candidate::each(&[Method::Auto, Method::Mlr], Recipe::new(Method::Auto, &solver));
        let (mut ratios, mut accuracy, mut by_peer) =
            (Vec::new(), 0.0, BTreeMap::<String, (f64, Vec<f64>)>::new());
        let share = 100.0 / self.folders.len() as f64;
        for path in &self.folders {
            let folder = Folder::open(path)?;
            let peers = self.peers_of(&folder)?;
            let structure = Structure { groups: folder.integers("groups.npy")?, ordered: false };
            let splits =
                structure.splits_from(&folder.integers("folds.npy")?.context("folds.npy is missing")?)?;
            let mut methods =
                compare(&folder.arrays.dataset()?, &structure, &splits, &candidates, &|_| ())?.methods;
            methods.sort_by(|a, b| a.name.cmp(&b.name));
            let (auto, seconds) = (&methods[0].scores, methods[0].fit_seconds.unwrap_or(f64::NAN));
            let losses = peers.iter().filter_map(|(name, peer)| Some((name, peer["log_loss"].as_f64()?)));
            let (best, least) = losses.min_by(|a, b| a.1.total_cmp(&b.1)).context("no peer has a score")?;
            let [ours, plain, theirs, ratio] =
                [auto.log_loss, methods[1].scores.log_loss, least, auto.log_loss / least]
                    .map(|x| format!("{x:.4}"));
            row(&[
                &folder.name,
                &ours,
                &plain,
                best,
                &theirs,
                &ratio,
                &format!("{:.2}%", 100.0 * auto.accuracy),
                &digits(1e3 * seconds),
            ]);
            ratios.push(auto.log_loss / least);
            accuracy += share * auto.accuracy;
            for (name, peer) in &peers {
                let (accuracy, speed_ups) = by_peer.entry(name.clone()).or_default();
                *accuracy += share * peer["accuracy"].as_f64().unwrap_or(f64::NAN);
                speed_ups.extend(peer["fit_seconds"].as_f64().map(|theirs| theirs / seconds));
            }
        }
        println!(
            "\nGeometric mean ratio: {:.4}. Mean accuracy of auto: {accuracy:.2}%.",
            geometric_mean(&ratios)
        );
        head(&["peer", "mean accuracy", "its fit time ÷ auto's, geometric mean"]);
        for (name, (accuracy, speed_ups)) in by_peer {
            row(&[
                &name,
                &format!("{accuracy:.2}%"),
                &if speed_ups.is_empty() { "–".into() } else { digits(geometric_mean(&speed_ups)) },
            ]);
        }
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
