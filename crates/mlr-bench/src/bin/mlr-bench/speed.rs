//! The backends and outside peers side by side, on data folders.

use crate::folder::Folder;
use crate::timing::{ACCURACY, rivals, time_gp, time_rival};
use crate::{digits, geometric_mean, head, row};
use anyhow::Result;
use mlr_core::Loss;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Speed {
    /// Folders with probs.npy and labels.npy. Without any, generated problems are swept over N, P and Q
    folders: Vec<PathBuf>,
    /// A command that times outside solvers. It is run as `COMMAND solvers FOLDER`
    #[arg(long, value_name = "COMMAND")]
    peers: Option<String>,
    /// The seconds allowed to each rival backend; 0 leaves them out
    #[arg(long, default_value_t = 10.0)]
    limit: f64,
    /// The folder in which the sweep writes its plots
    #[arg(long, value_name = "FOLDER", conflicts_with = "folders")]
    plots: Option<PathBuf>,
}

impl Speed {
    pub fn run(self) -> Result<()> {
        anyhow::ensure!((0.0..1e6).contains(&self.limit), "--limit must be from 0 to a million seconds");
        if self.folders.is_empty() {
            return crate::sweep::run(self.limit, self.plots.as_deref());
        }
        let rivals = if self.limit > 0.0 { rivals() } else { Vec::new() };
        let names: Vec<String> = rivals.iter().map(|(name, _)| format!("{name} (ms)")).collect();
        let peer_columns =
            ["fastest peer", "peer (ms)", "ratio"].into_iter().filter(|_| self.peers.is_some());
        head(
            &["set", "cost", "gp (ms)"]
                .into_iter()
                .chain(names.iter().map(String::as_str))
                .chain(peer_columns)
                .collect::<Vec<_>>(),
        );
        let mut ratios = [Vec::new(), Vec::new()];
        for path in &self.folders {
            let folder = Folder::open(path)?;
            let peers =
                self.peers.as_ref().map(|command| folder.run_peers(command, "solvers")).transpose()?;
            for (&loss, ratios) in Loss::ALL.iter().zip(&mut ratios) {
                let (ours, optimum) = time_gp(&folder.arrays, loss)?;
                let mut cells = vec![digits(1e3 * ours)];
                for (_, variants) in &rivals {
                    cells.push(
                        time_rival(&folder.arrays, loss, variants, optimum, self.limit)
                            .map_or("–".into(), |time| digits(1e3 * time)),
                    );
                }
                if let Some((name, theirs)) =
                    peers.as_ref().and_then(|peers| fastest_peer(peers, loss, optimum))
                {
                    cells.extend([name, digits(1e3 * theirs), digits(theirs / ours)]);
                    ratios.push(theirs / ours);
                }
                row(&[&folder.name, &loss, &cells.join(" | ")]);
            }
        }
        for (loss, ratios) in Loss::ALL.iter().zip(&ratios).filter(|(_, ratios)| !ratios.is_empty()) {
            println!("\nGeometric mean ratio, {loss}: {}", digits(geometric_mean(ratios)));
        }
        Ok(())
    }
}

/// A peer that was stopped counts as its limit, and one that ended far from the optimum does not count.
fn fastest_peer(peers: &[serde_json::Value], loss: Loss, optimum: f64) -> Option<(String, f64)> {
    let time = |peer: &serde_json::Value| match peer["stopped_after_seconds"].as_f64() {
        Some(limit) => Some(("all stopped".to_owned(), limit)),
        None if peer["objective"].as_f64()? <= optimum + ACCURACY => {
            Some((peer["solver"].as_str()?.to_owned(), peer["seconds"].as_f64()?))
        }
        None => None,
    };
    peers
        .iter()
        .filter(|peer| peer["loss"] == loss.name())
        .filter_map(time)
        .min_by(|a, b| a.1.total_cmp(&b.1))
}
