//! Expands wildcards in the names of input files, which the shells of Windows leave alone.
//!
//! Other arguments are never expanded, since `--columns` has wildcards of its own.

use glob::MatchOptions;
use std::path::{Path, PathBuf};

/// Each path that exists or matches nothing, and each other's matches in alphabetical order.
pub fn expand(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().flat_map(|path| matches(path).unwrap_or_else(|| vec![path.clone()])).collect()
}

fn matches(path: &Path) -> Option<Vec<PathBuf>> {
    let pattern = path.to_str().filter(|text| text.contains(['*', '?']) && !path.exists())?;
    let options = MatchOptions {
        case_sensitive: !cfg!(windows),
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    // Only `*` and `?` are wildcards.
    let found: Vec<PathBuf> =
        glob::glob_with(&pattern.replace('[', "[[]"), options).ok()?.flatten().collect();
    (!found.is_empty()).then_some(found)
}
