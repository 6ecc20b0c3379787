//! Every backend must reach the optimum, and the same one.

use crate::{borrowed, compiled};
use mlr::Loss;
use mlr_bench::{Case, Conformance, Differential, Family, differential};

const NEWTON: [&str; 3] = ["gp", "clarabel", "osqp"];

#[track_caller]
fn assert_all_converge_and_agree(report: &Differential) {
    assert_eq!(report.disagreements, [""; 0]);
    for tally in &report.solvers {
        assert_eq!(tally.solved as u64, report.problems, "{}", tally.solver);
        assert_eq!(tally.uncertified, [0; 0], "{}", tally.solver);
    }
}

#[test]
fn the_newton_backends_conform() {
    for solver in compiled(&NEWTON) {
        assert_eq!(Conformance::default().run(&*solver).unwrap().failures, [""; 0], "{}", solver.name());
    }
}

/// An interior-point method gets about half of the digits of a degenerate optimum, and cannot resolve
/// the logarithms of tiny soft targets.
#[test]
fn the_conic_form_conforms_to_six_digits() {
    let can_finish = |case: &Case| case.loss == Loss::Quadratic || case.dataset().unwrap().labels().is_some();
    let suite = Conformance { cases: 40, accuracy: 1e-6 };
    for solver in compiled(&["clarabel-direct"]) {
        assert_eq!(suite.run_where(&*solver, can_finish).unwrap().failures, [""; 0]);
    }
}

/// Its rate is set by the Hessian's condition, which these kinds of case keep moderate.
#[test]
fn the_papers_metric_conforms_on_well_conditioned_problems() {
    let can_finish = |case: &Case| {
        let data = case.dataset().unwrap();
        let is_tame = ![Family::Collinear, Family::Tiny, Family::NearPerfect].contains(&case.family);
        is_tame && data.weights().is_none() && data.labels().is_some()
    };
    for solver in compiled(&["gp-euclidean"]) {
        assert_eq!(Conformance::default().run_where(&*solver, can_finish).unwrap().failures, [""; 0]);
    }
}

#[test]
fn the_newton_backends_converge_and_agree_on_500_problems() {
    assert_all_converge_and_agree(&differential(&borrowed(&compiled(&NEWTON)), 0..500).unwrap());
}

#[test]
fn the_conic_form_agrees_with_gp() {
    let report = differential(&borrowed(&compiled(&["gp", "clarabel-direct"])), 500..560).unwrap();
    assert_eq!(report.disagreements, [""; 0]);
    // About one problem in 25 defeats it.
    assert!(report.solvers.iter().all(|tally| tally.uncertified.len() <= 10), "{report:?}");
}

#[test]
fn flat_directions_and_poles_stop_no_newton_backend() {
    // The Newton step is millions of times longer than any one variable's curvature foretells.
    let flat = [72, 101, 1_292, 9_598, 11_277];
    // Soft targets span over fifteen orders of magnitude, and an output collapses on the way.
    let poles = [52, 986, 1_163, 192_124, 562_901, 666_967];
    let mut report = Differential::default();
    report.extend(&borrowed(&compiled(&NEWTON)), flat.into_iter().chain(poles)).unwrap();
    assert_all_converge_and_agree(&report);
}

#[test]
fn a_hessian_that_has_stopped_helping_is_not_kept() {
    let seeds = [7_082_458, 7_092_581, 7_275_390, 7_881_100, 7_974_870];
    let mut report = Differential::default();
    report.extend(&borrowed(&compiled(&["gp"])), seeds).unwrap();
    assert_all_converge_and_agree(&report);
}
