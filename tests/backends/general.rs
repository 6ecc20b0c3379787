//! What the backends that rest on general solvers take, and what they refuse.

use crate::compiled;
use mlr::cost::{Curvature, Restriction, SecondOrder};
use mlr::{Coefficients, Cost, Entry, FeasibleSet, Loss, PointwiseCost, Problem, Settings, Status, Target};
use mlr_bench::Family;

const GENERAL: [&str; 3] = ["clarabel", "osqp", "clarabel-direct"];
const ON_A_WORKING_SET: [&str; 2] = ["clarabel", "osqp"];

#[test]
fn optima_have_exact_zeros() {
    let arrays = Family::Strong.generate(300, 5, 3, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let problem = Problem::new(&data, Loss::Quadratic).unwrap();
    for solver in compiled(&GENERAL) {
        let support = solver.solve(&problem, &Settings::default()).unwrap().coefficients.non_zeros();
        assert!(support.len() < 25 && support.iter().all(|&(_, value)| value > 1e-6), "{}", solver.name());
    }
}

#[test]
fn a_cost_with_only_a_gradient_is_refused() {
    let arrays = Family::Strong.generate(30, 2, 3, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let own = PointwiseCost::new(&data, |_: &[f64], _: Target<'_>, _: &mut [f64]| 0.0).unwrap();
    let problem = Problem::with_cost(&data, own, FeasibleSet::full(data.shape())).unwrap();
    for solver in compiled(&GENERAL) {
        assert!(solver.accepts(&problem).is_err());
        assert!(solver.solve(&problem, &Settings::default()).unwrap_err().to_string().contains("use gp"));
    }
}

#[test]
fn only_the_conic_form_refuses_many_classes() {
    let arrays = Family::Strong.generate(4_000, 3, 300, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let problem = Problem::new(&data, Loss::Quadratic).unwrap();
    for solver in compiled(&GENERAL) {
        let is_conic = solver.name() == "clarabel-direct";
        assert_eq!(solver.accepts(&problem).is_err(), is_conic);
        // The Hessian's triangle alone has 300 × 900² / 2 numbers, of eight bytes each.
        assert_eq!(solver.extra_memory(&data, Loss::Quadratic, problem.feasible()) > 972_000_000, is_conic);
    }
}

#[test]
fn a_warm_start_at_the_optimum_takes_no_step() {
    let arrays = Family::Confused.generate(300, 4, 4, 0).unwrap();
    let data = arrays.dataset().unwrap();
    for solver in compiled(&ON_A_WORKING_SET) {
        for &loss in Loss::ALL {
            let problem = Problem::new(&data, loss).unwrap();
            let cold = solver.solve(&problem, &Settings::default()).unwrap();
            let settings = Settings { warm_start: Some(&cold.coefficients), ..Settings::default() };
            assert!(cold.iterations > 0);
            assert_eq!(solver.solve(&problem, &settings).unwrap().iterations, 0);
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let arrays = Family::Confused.generate(20_000, 4, 5, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let problem = Problem::new(&data, Loss::CrossEntropy).unwrap();
    for solver in compiled(&ON_A_WORKING_SET) {
        let solve_on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| solver.solve(&problem, &Settings::default()).unwrap().coefficients)
        };
        assert_eq!(solve_on(1), solve_on(3));
    }
}

/// `Σ cosh(v − centre)`, which is least at the centre.
struct Catenary {
    centre: Coefficients,
}

struct FocusedCatenary<'a> {
    cost: &'a Catenary,
    entries: Vec<Entry>,
}

impl Cost for Catenary {
    fn evaluate(&self, v: &Coefficients, gradient: &mut Coefficients) -> f64 {
        *gradient = Coefficients::from_fn(v.shape(), |entry| (v[entry] - self.centre[entry]).sinh());
        v.shape().entries().map(|entry| (v[entry] - self.centre[entry]).cosh()).sum()
    }

    fn second_order(&self) -> Option<&dyn SecondOrder> {
        Some(self)
    }
}

impl SecondOrder for Catenary {
    fn restriction(&self) -> Box<dyn Restriction + '_> {
        Box::new(FocusedCatenary { cost: self, entries: Vec::new() })
    }
}

impl Restriction for FocusedCatenary<'_> {
    fn focus(&mut self, entries: &[Entry]) {
        self.entries = entries.to_vec();
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64], curvature: Option<Curvature<'_>>) -> f64 {
        let centre = &self.cost.centre;
        let mut v = Coefficients::zeros(centre.shape());
        for ((&entry, &value), slope) in self.entries.iter().zip(x).zip(gradient) {
            v[entry] = value;
            *slope = (value - centre[entry]).sinh();
        }
        for (rows, block) in curvature.into_iter().flat_map(|curvature| curvature.hessian.blocks_mut()) {
            block.fill(0.0);
            for (value, &entry) in block.iter_mut().step_by(rows.len() + 1).zip(&self.entries[rows]) {
                *value = (v[entry] - centre[entry]).cosh();
            }
        }
        self.cost.evaluate(&v, &mut Coefficients::zeros(centre.shape()))
    }
}

#[test]
fn any_cost_with_a_hessian_is_solved() {
    let arrays = Family::Strong.generate(30, 2, 2, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let centre =
        Coefficients::from_vec(data.shape(), vec![0.1, 0.8, 0.2, 0.05, 0.7, 0.0, 0.0, 0.15]).unwrap();
    let cost = Catenary { centre: centre.clone() };
    let problem = Problem::with_cost(&data, cost, FeasibleSet::full(data.shape())).unwrap();
    for solver in compiled(&ON_A_WORKING_SET) {
        let solution = solver.solve(&problem, &Settings::default()).unwrap();
        assert_eq!(solution.status, Status::Optimal);
        // The curvature is at least one, so a gap of 1e-9 leaves a distance of at most √(2e-9).
        assert!(
            data.shape().entries().all(|entry| (solution.coefficients[entry] - centre[entry]).abs() < 5e-5)
        );
    }
}
