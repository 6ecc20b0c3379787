//! Protein chains, and what a predictor may see of them.

use anyhow::{Context, Result, ensure};
use mlr_stack::Predictor;
use std::path::Path;

/// Helix, strand and coil.
pub const STATES: [char; 3] = ['H', 'E', 'C'];
const ACIDS: &str = "ARNDCQEGHILKMFPSTWYV";
/// The twenty amino acids, an unknown one, and a place beyond the chain's end.
pub const SYMBOLS: usize = 22;
const UNKNOWN_ACID: usize = SYMBOLS - 2;
const BEYOND_END: usize = SYMBOLS - 1;

pub struct Chain {
    pub fold: u32,
    pub sequence: Vec<u8>,
    pub states: Vec<u32>,
}

/// One sample. It carries no labels, so a predictor cannot see those of a test chain.
pub struct Residue<'a> {
    pub sequence: &'a [u8],
    pub position: usize,
}

#[derive(serde::Deserialize)]
struct ChainRecord {
    id: String,
    fold: u32,
    sequence: String,
    ss3: String,
}

pub fn read(path: &Path) -> Result<Vec<Chain>> {
    let chain = |record: csv::Result<ChainRecord>| {
        let ChainRecord { id, fold, sequence, ss3 } = record?;
        let state = |letter| STATES.iter().position(|&state| state == letter).map(|state| state as u32);
        let states: Vec<u32> = ss3
            .chars()
            .map(state)
            .collect::<Option<_>>()
            .with_context(|| format!("chain {id:?} has a state that is not H, E or C"))?;
        let sequence: Vec<u8> = sequence
            .chars()
            .map(|acid| ACIDS.find(acid.to_ascii_uppercase()).unwrap_or(UNKNOWN_ACID) as u8)
            .collect();
        ensure!(
            sequence.len() == states.len(),
            "chain {id:?} has {} residues but {} states",
            sequence.len(),
            states.len()
        );
        Ok(Chain { fold, sequence, states })
    };
    csv::ReaderBuilder::new().delimiter(b'\t').from_path(path)?.deserialize().map(chain).collect()
}

/// The symbols within `reach` of a position.
pub fn window(sequence: &[u8], position: usize, reach: usize) -> impl Iterator<Item = usize> + '_ {
    (position..=position + 2 * reach)
        .map(move |at| sequence.get(at.wrapping_sub(reach)).map_or(BEYOND_END, |&symbol| symbol.into()))
}

/// The training chains. Splits keep chains whole and in order.
pub fn labelled<'a>(residues: &[&Residue<'a>], labels: &'a [u32]) -> Vec<(&'a [u8], &'a [u32])> {
    let starts = residues.iter().enumerate().filter(|(_, residue)| residue.position == 0);
    starts.map(|(at, residue)| (residue.sequence, &labels[at..][..residue.sequence.len()])).collect()
}

/// A predictor of residues, from one of whole chains.
pub fn by_chain<'a, 'r>(predict: impl Fn(&[u8]) -> Vec<[f32; 3]> + 'a) -> Predictor<'a, Residue<'r>> {
    Box::new(move |residues| {
        let chains = residues.iter().filter(|residue| residue.position == 0);
        Ok(chains.flat_map(|residue| predict(residue.sequence)).flatten().map(f64::from).collect())
    })
}
