//! Keeps a long fit within its memory, and lets the user end it.

use anyhow::{Result, ensure};
use mlr::Dataset;
use mlr::stack::Recipe;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// The exit code of a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// A flag that the first Ctrl-C sets. A second one ends the program at once.
pub fn catch_interrupt() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_shutdown(
        signal_hook::consts::SIGINT,
        INTERRUPTED.into(),
        Arc::clone(&flag),
    )?;
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&flag))?;
    Ok(flag)
}

/// Refuses a fit that needs more memory than the machine, its container or the process has.
pub fn check_memory(recipe: &Recipe<'_>, data: &Dataset<'_>) -> Result<()> {
    let (bytes, uses_gram) = (recipe.memory_estimate(data), recipe.forms_gram_matrix(data));
    if bytes < 1 << 26 {
        return Ok(());
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    let advice = if uses_gram { "; cross-entropy would need no Gram matrix" } else { "" };
    let gigabytes = |bytes: u64| bytes as f64 / 1e9;
    let has_room =
        (total == 0 || bytes <= total) && mlr::Error::check_memory("the fit", (bytes / 8) as usize).is_ok();
    ensure!(
        has_room,
        "this fit needs about {:.2} GB of memory, which is more than it can have{advice}",
        gigabytes(bytes)
    );
    Ok(())
}
