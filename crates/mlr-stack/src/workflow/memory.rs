//! Refuses a fit that could not have its memory, before the system kills it.

use crate::error::{Error, Result};
use crate::recipe::Recipe;
use mlr_core::Dataset;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Any machine has this much to spare, and asking the system takes longer than a small fit.
const SURELY_AVAILABLE: u64 = 1 << 26;

/// Fails if the fit needs more than the machine, the process's cgroup or its address space has.
pub fn check(recipe: &Recipe<'_>, data: &Dataset<'_>) -> Result<()> {
    check_beside(recipe, data, 0)
}

/// The same for a comparison, which also keeps held-out outputs.
pub fn check_comparison(recipe: &Recipe<'_>, data: &Dataset<'_>) -> Result<()> {
    /// Those of the baseline, the leader and the method that is running, with one fold's test rows.
    const OUTPUT_COPIES: usize = 4;
    /// A row's places in the splits and in each of those copies.
    const BYTES_A_ROW: usize = 160;
    let bytes_a_row = OUTPUT_COPIES * data.shape().classes() * size_of::<f64>() + BYTES_A_ROW;
    check_beside(recipe, data, (data.samples() * bytes_a_row) as u64)
}

fn check_beside(recipe: &Recipe<'_>, data: &Dataset<'_>, other_bytes: u64) -> Result<()> {
    let bytes = recipe.memory_estimate(data).saturating_add(other_bytes);
    if bytes < SURELY_AVAILABLE {
        return Ok(());
    }
    let can_be_mapped = mlr_core::Error::check_memory("the fit", bytes as usize / size_of::<f64>()).is_ok();
    if can_be_mapped && limit().is_none_or(|limit| bytes <= limit) {
        return Ok(());
    }
    let with_gp = bytes - recipe.solver_memory(data);
    let advice = if with_gp < bytes / 2 {
        "; the gp solver would need far less"
    } else if recipe.forms_gram_matrix(data) {
        "; cross-entropy would need no Gram matrix"
    } else {
        ""
    };
    Err(Error::Memory { bytes, advice })
}

/// The most memory that this process may have, if the system says.
fn limit() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    // Without /proc there is no total, and the library would panic on the cgroup's.
    let total = Some(system.total_memory()).filter(|&total| total > 0)?;
    let own = Pid::from_u32(std::process::id());
    let remove_dead = false;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        remove_dead,
        ProcessRefreshKind::nothing(),
    );
    let cgroups = [system.cgroup_limits(), system.process(own).and_then(sysinfo::Process::cgroup_limits)];
    Some(cgroups.into_iter().flatten().fold(total, |least, cgroup| least.min(cgroup.total_memory)))
}
