//! Each way in which a cross-check can fail, shown by a backend that is wrong in just that way.

use mlr::crosscheck::{CrossCheck, Verdict, crosscheck, crosscheck_all, determined_distance};
use mlr::{
    Coefficients, Dataset, FeasibleSet, Layout, Loss, Monitor, Predictions, Problem, Settings, Solution,
    Solver, Statistics, Status,
};
use mlr_bench::{Conformance, differential};
use std::time::Duration;

/// The optimum of both costs on [`voter`] is its confusion matrix.
const OPTIMUM: [f64; 4] = [0.75, 0.0, 0.25, 1.0];
/// The quadratic cost is 1/6 here, against 1/8 at the optimum, and the gap is 1/3.
const IDENTITY: [f64; 4] = [1.0, 0.0, 0.0, 1.0];

/// One voter. It says 0 four times and is right in three, and says 1 twice and is right in both.
fn voter() -> Dataset<'static> {
    let votes = vec![1., 0., 1., 0., 1., 0., 1., 0., 0., 1., 0., 1.];
    let predictions = Predictions::from_blocks(&Layout::new(1, 2).unwrap(), [votes]).unwrap();
    Dataset::new(predictions, &[0, 0, 0, 1, 1, 1]).unwrap()
}

/// Certifies a fixed point, or the equal pool if that has another shape, and then tampers with the result.
#[derive(Clone, Copy)]
struct Fixed {
    name: &'static str,
    point: [f64; 4],
    tamper: fn(&mut Solution),
    seconds: u64,
}

const RIGHT: Fixed = Fixed { name: "right", point: OPTIMUM, tamper: |_| (), seconds: 0 };
const SHORT: Fixed = Fixed { name: "short", point: IDENTITY, ..RIGHT };

impl Solver for Fixed {
    fn name(&self) -> &str {
        self.name
    }

    fn rough_time(&self, _: &Problem<'_>) -> Duration {
        Duration::from_secs(self.seconds)
    }

    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> mlr::Result<Solution> {
        let shape = problem.shape();
        let v =
            Coefficients::from_vec(shape, self.point.into()).unwrap_or_else(|_| Coefficients::zeros(shape));
        let mut solution =
            Monitor::start(problem, settings)?.repair_and_finish(problem, v, 0, Status::Inexact)?;
        (self.tamper)(&mut solution);
        Ok(solution)
    }
}

fn check(solvers: &[&dyn Solver]) -> CrossCheck {
    crosscheck(&Problem::new(&voter(), Loss::Quadratic).unwrap(), solvers, &Settings::default()).unwrap()
}

#[track_caller]
fn assert_finds(report: &CrossCheck, fault: &str) {
    assert_eq!(report.verdict, Verdict::Disagree);
    assert!(report.disagreements.iter().any(|line| line.contains(fault)), "{:?}", report.disagreements);
}

#[test]
fn agreement_needs_two_backends_that_converged() {
    assert_eq!(check(&[&RIGHT, &RIGHT]).verdict, Verdict::Agree);
    assert_eq!(check(&[&RIGHT, &SHORT, &RIGHT]).verdict, Verdict::Agree);
    for solvers in [&[][..], &[&RIGHT as &dyn Solver], &[&RIGHT, &SHORT], &[&SHORT, &SHORT]] {
        assert_eq!(check(solvers).verdict, Verdict::Inconclusive);
    }
}

#[test]
fn each_false_claim_is_a_disagreement_even_beside_two_that_agree() {
    type Lie = (fn(&mut Solution), &'static str);
    let lies: [Lie; 5] = [
        (|solution| solution.objective += 1e-9, "reports the objective"),
        (|solution| solution.objective -= 1e-9, "reports the objective"),
        (|solution| solution.gap -= 1e-6, "reports a gap"),
        (|solution| solution.gap = f64::NAN, "reports a gap"),
        (|solution| solution.status = Status::Optimal, "claims optimality"),
    ];
    for (tamper, fault) in lies {
        assert_finds(&check(&[&RIGHT, &RIGHT, &Fixed { tamper, ..SHORT }]), fault);
    }
}

#[test]
fn each_broken_constraint_is_a_disagreement() {
    fn set(solution: &mut Solution, values: [f64; 4]) {
        solution.coefficients.as_mut_slice().copy_from_slice(&values);
    }
    type Breach = (fn(&mut Solution), &'static str);
    let breaches: [Breach; 3] = [
        (|solution| set(solution, [1.0, -0.1, 0.0, 1.1]), "not feasible: v[0][0][1] cannot be -0.1"),
        (|solution| set(solution, [1.0, 0.0, 0.0, 0.9]), "not feasible: columns of classifier 0"),
        (|solution| set(solution, [0.9, 0.0, 0.0, 0.9]), "not feasible: the classifiers' weights"),
    ];
    for (tamper, fault) in breaches {
        assert_finds(&check(&[&Fixed { tamper, ..RIGHT }]), fault);
    }
    let data = voter();
    let pool = Problem::pool(&data, Loss::Quadratic).unwrap();
    let unpinned = Fixed { tamper: |solution| set(solution, OPTIMUM), ..RIGHT };
    assert_finds(&crosscheck(&pool, &[&unpinned], &Settings::default()).unwrap(), "not feasible: v[1][0][0]");
}

#[test]
fn a_false_optimum_contradicts_the_true_one_in_bound_and_distance() {
    let report = check(&[&RIGHT, &Fixed { tamper: |solution| solution.gap = 1e-12, ..SHORT }]);
    assert_finds(&report, "short's lower bound is above right's objective");
    assert_finds(&report, "short's fitted probabilities are 2.9e-1 from right's");
}

#[test]
fn the_distance_is_in_the_outputs_that_the_optimum_determines() {
    let data = voter();
    let [a, b] = [OPTIMUM, IDENTITY].map(|point| Coefficients::from_vec(data.shape(), point.into()).unwrap());
    let statistics = Statistics::of(&data).unwrap();
    // Both outputs differ by 1/4 on four rows of six. Cross-entropy looks at one output a row.
    let expected_squares = [
        (Problem::new(&data, Loss::Quadratic).unwrap(), 1.0 / 12.0),
        (Problem::from_statistics(statistics, FeasibleSet::full(data.shape())).unwrap(), 1.0 / 12.0),
        (Problem::new(&data, Loss::CrossEntropy).unwrap(), 1.0 / 24.0),
    ];
    for (problem, square) in expected_squares {
        assert!((determined_distance(&problem, &a, &b).unwrap().powi(2) - square).abs() < 1e-15);
    }
}

#[test]
fn the_report_says_when_there_were_no_rows_to_audit_from() {
    let data = voter();
    let problem =
        Problem::from_statistics(Statistics::of(&data).unwrap(), FeasibleSet::full(data.shape())).unwrap();
    let report = crosscheck(&problem, &[&RIGHT, &RIGHT], &Settings::default()).unwrap();
    assert!(report.verdict == Verdict::Agree && !report.audited_from_rows);
    assert!(check(&[&RIGHT]).audited_from_rows);
}

#[test]
fn a_far_slower_backend_is_left_out_unless_the_verdict_needs_it() {
    let taking = |seconds| Fixed { name: "slow", seconds, ..RIGHT };
    let report = check(&[&RIGHT, &taking(60), &RIGHT]);
    assert_eq!(report.left_out, ["slow"]);
    assert_eq!(report.runs.len(), 2);
    assert_eq!(check(&[&RIGHT, &taking(60)]).runs.len(), 2);
    assert_eq!(check(&[&RIGHT, &taking(60), &taking(120)]).runs.len(), 3);
    assert_eq!(check(&[&RIGHT, &taking(1), &RIGHT]).runs.len(), 3);

    let data = voter();
    let problem = Problem::new(&data, Loss::Quadratic).unwrap();
    let all = crosscheck_all(&problem, &[&RIGHT, &taking(60), &RIGHT], &Settings::default()).unwrap();
    assert_eq!(all.runs.len(), 3);
}

#[test]
fn the_suites_reject_a_backend_that_lies_or_gives_up() {
    let suite = Conformance { cases: 10, ..Conformance::default() };
    let has = |lines: &[String], fault| lines.iter().any(|line| line.contains(fault));
    let liar = Fixed { tamper: |solution| solution.objective -= 1e-6, ..SHORT };
    assert!(has(&suite.run(&liar).unwrap().failures, "reports the objective"));
    assert!(has(&differential(&[&liar], 0..10).unwrap().disagreements, "reports the objective"));

    let failures = suite.run(&SHORT).unwrap().failures;
    assert!(failures.iter().any(|line| line.starts_with("seed") && line.contains("did not converge")));
    assert!(has(&failures, "from the optimum"));
    let report = differential(&[&SHORT], 0..10).unwrap();
    assert!(report.disagreements.is_empty() && !report.solvers[0].uncertified.is_empty());
}

#[test]
fn an_interrupt_leaves_the_check_inconclusive_and_names_what_was_not_audited() {
    let data = voter();
    let problem = Problem::new(&data, Loss::CrossEntropy).unwrap();
    let backend = Fixed { name: "exact", point: OPTIMUM, tamper: |_| (), seconds: 0 };
    let flag = true.into();
    let settings = Settings { interrupt: Some(&flag), ..Settings::default() };
    let report = crosscheck_all(&problem, &[&backend, &backend], &settings).unwrap();
    assert_eq!(report.verdict, Verdict::Inconclusive);
    assert!(report.runs.is_empty() && report.disagreements.is_empty());
    assert_eq!(report.unfinished, ["exact", "exact"]);
}
