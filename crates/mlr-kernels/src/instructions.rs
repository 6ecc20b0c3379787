//! Chooses the vector instructions, once for the process.

use pulp::Arch;
use std::sync::LazyLock;

/// The environment variable that names a narrower set than the processor's widest.
pub const VARIABLE: &str = "MLR_INSTRUCTIONS";

/// Each set that this processor has, with its name. The widest is last.
fn available() -> Vec<(&'static str, Arch)> {
    let sets = [
        Some(("portable", Arch::Scalar)),
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V3::try_new().map(|simd| ("avx2", Arch::V3(simd))),
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V4::try_new().map(|simd| ("avx512", Arch::V4(simd))),
        #[cfg(target_arch = "aarch64")]
        pulp::aarch64::Neon::try_new().map(|simd| ("neon", Arch::Neon(simd))),
    ];
    sets.into_iter().flatten().collect()
}

static CHOSEN: LazyLock<(&str, Arch)> = LazyLock::new(|| {
    let sets = available();
    let wanted = std::env::var(VARIABLE).unwrap_or_default();
    let forced = sets.iter().find(|(name, _)| *name == wanted);
    *forced.unwrap_or(&sets[sets.len() - 1])
});

/// The set that the kernels use.
#[inline]
pub fn arch() -> Arch {
    CHOSEN.1
}

/// The name of the set that the kernels use.
pub fn name() -> &'static str {
    CHOSEN.0
}

/// The names of the sets that this processor has.
pub fn names() -> Vec<&'static str> {
    available().into_iter().map(|(name, _)| name).collect()
}

/// Whether [`VARIABLE`] is unset or was followed. A test or benchmark should not go on otherwise.
pub fn is_as_asked() -> bool {
    std::env::var(VARIABLE).ok().is_none_or(|wanted| wanted.is_empty() || wanted == name())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dispatch;

    dispatch! {
        fn lanes[_simd: S]() -> usize {
            S::F64_LANES
        }
    }

    #[test]
    fn the_kernels_run_on_the_set_that_was_asked_for() {
        assert!(is_as_asked(), "{VARIABLE} must be one of {:?}", names());
        let widths = [("portable", 1), ("neon", 2), ("avx2", 4), ("avx512", 8)];
        assert!(widths.contains(&(name(), lanes())));
    }
}
