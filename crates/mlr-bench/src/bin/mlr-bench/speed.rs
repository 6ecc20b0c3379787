//! The backends and outside peers side by side, on data folders.

use crate::folder::Folder;
use crate::timing::{Race, backends};
use crate::{digits, geometric_mean, head, row};
use anyhow::Result;
use mlr_core::Loss;
use std::path::PathBuf;
use std::time::Duration;

/// How close to the optimum a peer must end to count.
const ACCURACY: f64 = 1e-6;

#[derive(clap::Args)]
pub struct Speed {
    /// Folders with probs.npy and labels.npy. Without any, generated problems are swept over N, P and Q
    folders: Vec<PathBuf>,
    /// A command that times outside solvers. It is run as `COMMAND solvers FOLDER`
    #[arg(long, value_name = "COMMAND")]
    peers: Option<String>,
    /// The same for a command that is run as `COMMAND FOLDER`
    #[arg(long, value_name = "COMMAND")]
    peer: Option<String>,
    /// The seconds allowed to each backend other than gp; 0 leaves them out
    #[arg(long, default_value_t = 10.0)]
    limit: f64,
    /// The folder in which the sweep writes its plots
    #[arg(long, value_name = "FOLDER", conflicts_with = "folders")]
    plots: Option<PathBuf>,
}

impl Speed {
    pub fn run(self) -> Result<()> {
        anyhow::ensure!((0.0..1e6).contains(&self.limit), "--limit must be from 0 to a million seconds");
        let limit = Duration::from_secs_f64(self.limit);
        if self.folders.is_empty() {
            return crate::sweep::run(limit, self.plots.as_deref());
        }
        let names: Vec<String> = backends().iter().map(|solver| solver.name().to_owned()).collect();
        let mut columns = vec!["set", "cost"];
        columns.extend(names.iter().map(String::as_str));
        if self.peers.is_some() || self.peer.is_some() {
            columns.extend(["fastest peer", "its time"]);
        }
        println!("Times are in milliseconds.");
        head(&columns);

        // For each cost and backend, the peer's time over the backend's on each set.
        let mut leads = vec![vec![Vec::new(); names.len()]; Loss::ALL.len()];
        for path in &self.folders {
            let folder = Folder::open(path)?;
            let peers = self.run_peers(&folder)?;
            for (&loss, leads) in Loss::ALL.iter().zip(&mut leads) {
                let race = Race::run(&folder.arrays, loss, limit)?;
                let mut cells = race.cells();
                if let Some((name, theirs)) = fastest_peer(&peers, loss, race.optimum) {
                    cells.extend([name, digits(1e3 * theirs)]);
                    for (leads, ours) in leads.iter_mut().zip(&race.seconds) {
                        leads.extend(ours.map(|ours| theirs / ours));
                    }
                }
                row(&[&folder.name, &loss, &cells.join(" | ")]);
            }
        }
        print_leads(&names, &leads);
        Ok(())
    }

    fn run_peers(&self, folder: &Folder) -> Result<Vec<serde_json::Value>> {
        let mut lines = Vec::new();
        if let Some(command) = &self.peers {
            lines.extend(folder.run_peers(command, "solvers")?);
        }
        if let Some(command) = &self.peer {
            lines.extend(folder.run_command(command)?);
        }
        Ok(lines)
    }
}

fn print_leads(names: &[String], leads: &[Vec<Vec<f64>>]) {
    if leads.iter().flatten().all(Vec::is_empty) {
        return;
    }
    head(&["backend", "cost", "sets", "lead over the peer, geometric mean", "least lead"]);
    for (loss, leads) in Loss::ALL.iter().zip(leads) {
        for (name, leads) in names.iter().zip(leads).filter(|(_, leads)| !leads.is_empty()) {
            let least = leads.iter().copied().fold(f64::INFINITY, f64::min);
            row(&[name, loss, &leads.len(), &digits(geometric_mean(leads)), &digits(least)]);
        }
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
