//! The same tests for whichever backends are compiled in.

mod convergence;
mod crosscheck;
mod general;

use mlr::{BackendError, Solver};

/// Those of the named backends that are compiled in.
fn compiled(names: &[&str]) -> Vec<Box<dyn Solver>> {
    names.iter().filter_map(|name| mlr::backend(name).ok()).collect()
}

fn borrowed(backends: &[Box<dyn Solver>]) -> Vec<&dyn Solver> {
    backends.iter().map(AsRef::as_ref).collect()
}

#[test]
fn the_list_of_backends_follows_the_features() {
    let features = [
        ("gp", "gp", cfg!(feature = "gp")),
        ("clarabel", "clarabel", cfg!(feature = "clarabel")),
        ("clarabel-direct", "clarabel", cfg!(feature = "clarabel")),
        ("osqp", "osqp", cfg!(feature = "osqp")),
    ];
    for (name, feature, is_on) in features {
        assert_eq!(mlr::backends().iter().any(|solver| solver.name() == name), is_on);
        match mlr::backend(name) {
            Ok(solver) => assert!(is_on && solver.name() == name),
            Err(error) => assert!(!is_on && error.to_string().contains(&format!("`--features {feature}`"))),
        }
    }
    assert!(matches!(mlr::backend("simplex"), Err(BackendError::Unknown(_))));
}
