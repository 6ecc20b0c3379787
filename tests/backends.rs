//! The same tests for whichever backends are compiled in.

use mlr::{
    BackendError, Coefficients, FeasibleSet, Loss, PointwiseCost, Problem, Settings, Solution, Solver,
    Status, Target,
};
use mlr_bench::{Conformance, Family, differential};

#[test]
fn the_list_of_backends_follows_the_features() {
    let features = [
        ("gp", cfg!(feature = "gp")),
        ("clarabel", cfg!(feature = "clarabel")),
        ("osqp", cfg!(feature = "osqp")),
    ];
    for (name, is_on) in features {
        assert_eq!(mlr::backends().iter().any(|solver| solver.name() == name), is_on);
        match mlr::backend(name) {
            Ok(solver) => assert!(is_on && solver.name() == name),
            Err(error) => assert!(!is_on && error.to_string().contains(&format!("--features {name}"))),
        }
    }
    assert!(matches!(mlr::backend("simplex"), Err(BackendError::Unknown(_))));
}

#[test]
fn every_backend_conforms() {
    for solver in mlr::backends() {
        assert_eq!(Conformance::default().run(&*solver).unwrap().failures, [""; 0], "{}", solver.name());
    }
}

#[test]
fn the_backends_agree_on_500_problems() {
    let backends = mlr::backends();
    let report = differential(&backends.iter().map(AsRef::as_ref).collect::<Vec<_>>(), 0..500).unwrap();
    assert_eq!(report.disagreements, [""; 0]);
    for tally in report.solvers {
        assert!(tally.solved >= if tally.solver == "osqp" { 200 } else { 500 });
        assert!(tally.solver != "gp" || tally.uncertified.is_empty(), "{:?}", tally.uncertified);
    }
}

#[test]
fn general_backends_return_exact_zeros_and_refuse_what_they_cannot_take() {
    let (small, large) =
        (Family::Strong.generate(300, 5, 3, 0).unwrap(), Family::Strong.generate(4_000, 3, 300, 0).unwrap());
    let (small, large) = (small.dataset().unwrap(), large.dataset().unwrap());
    let own = PointwiseCost::new(&small, |_: &[f64], _: Target<'_>, _: &mut [f64]| 0.0).unwrap();
    let refused = [
        Problem::with_cost(&small, own, FeasibleSet::full(small.shape())).unwrap(),
        Problem::new(&large, Loss::Quadratic).unwrap(),
    ];
    for solver in mlr::backends().iter().filter(|solver| solver.name() != "gp") {
        let v = solver
            .solve(&Problem::new(&small, Loss::Quadratic).unwrap(), &Settings::default())
            .unwrap()
            .coefficients;
        assert!(v.non_zeros().len() < 25 && v.non_zeros().iter().all(|&(_, value)| value > 1e-6));
        for problem in &refused {
            assert!(solver.solve(problem, &Settings::default()).unwrap_err().to_string().contains("use gp"));
        }
    }
}

/// Returns the equal pool, changed by a function.
struct Wrong(fn(&mut Solution));

impl Solver for Wrong {
    fn name(&self) -> &str {
        "wrong"
    }

    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> mlr::Result<Solution> {
        let (monitor, start) =
            (mlr::Monitor::start(problem, settings)?, Coefficients::zeros(problem.shape()));
        let mut solution = monitor.repair_and_finish(problem, start, 0, Status::Inexact)?;
        self.0(&mut solution);
        Ok(solution)
    }
}

#[test]
fn wrong_solvers_are_rejected() {
    let wrong = [
        (Wrong(|solution| solution.status = Status::Optimal), "claims optimality"),
        (Wrong(|solution| (solution.status, solution.gap) = (Status::Optimal, 0.0)), "reports a gap"),
        (Wrong(|solution| solution.objective -= 1e-6), "reports the objective"),
        (Wrong(|solution| solution.coefficients.as_mut_slice()[0] += 1e-6), "not feasible"),
    ];
    for (solver, fault) in &wrong {
        assert!(
            Conformance::default()
                .run(solver)
                .unwrap()
                .failures
                .iter()
                .any(|failure| failure.contains(fault)),
            "{fault}"
        );
        assert!(
            differential(&[solver], 0..20)
                .unwrap()
                .disagreements
                .iter()
                .any(|failure| failure.contains(fault)),
            "{fault}"
        );
    }
    // Giving up honestly is no disagreement, but it does not find the planted optima.
    assert_eq!(differential(&[&Wrong(|_| ())], 0..20).unwrap().disagreements, [""; 0]);
    assert!(
        Conformance::default()
            .run(&Wrong(|_| ()))
            .unwrap()
            .failures
            .iter()
            .any(|failure| failure.contains("planted"))
    );
}
