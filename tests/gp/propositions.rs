//! The paper's propositions.

use crate::{assert_close, dataset, outputs, solve};
use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, SupportedConeT};
use mlr::theory::{self, CanonicalForm, Multipliers, Uniqueness};
use mlr::{Coefficients, Dataset, Entry, Loss, Mixture, Problem};
use mlr_bench::Family;

/// Problem 1 as first stated: free signs, Ct2, and all Q^(P+1) inequalities of Ct1.
fn solve_with_ct1(data: &Dataset<'_>) -> (Coefficients, f64) {
    let shape = data.shape();
    let count = data.samples() as f64;
    let classes = shape.classes();
    let entries = shape.entries().collect::<Vec<_>>();
    let input =
        |entry: Entry, sample| data.predictions().row(entry.classifier, sample).nth(entry.output).unwrap();
    let mean = |term: &dyn Fn(usize) -> f64| (0..data.samples()).map(term).sum::<f64>() / count;
    let row = |value: &dyn Fn(Entry) -> f64| entries.iter().map(|&entry| value(entry)).collect::<Vec<f64>>();
    let hessian: Vec<_> = entries
        .iter()
        .map(|&a| row(&|b| f64::from(a.class == b.class && a <= b) * mean(&|i| input(a, i) * input(b, i))))
        .collect();
    let linear = row(&|entry| -mean(&|i| input(entry, i) * data.target(i).of(entry.class)));

    let mut rows = vec![row(&|entry| f64::from(entry.output == classes - 1))];
    for (l, m) in (0..shape.classifiers()).flat_map(|l| (0..classes - 1).map(move |m| (l, m))) {
        rows.push(row(&|e| {
            f64::from(e.classifier == l) * (f64::from(e.output == m) - f64::from(e.output == classes - 1))
        }));
    }
    // Equation 7 changes neither the cost nor the constraints, so each line of optima is cut once.
    for (class, direction) in (0..classes).flat_map(|k| theory::kernel_basis(shape).map(move |w| (k, w))) {
        rows.push(row(&|e| f64::from(e.class == class) * direction[shape.column(e.classifier, e.output)]));
    }
    let equalities = rows.len();
    for choice in 0..classes.pow(shape.classifiers() as u32 + 1) {
        let digit = |place: usize| choice / classes.pow(place as u32) % classes;
        rows.push(row(&|entry| {
            -f64::from(entry.class == digit(0) && entry.output == digit(entry.classifier + 1))
        }));
    }
    let bounds: Vec<f64> = (0..rows.len()).map(|at| f64::from(at == 0)).collect();
    let cones =
        [SupportedConeT::ZeroConeT(equalities), SupportedConeT::NonnegativeConeT(rows.len() - equalities)];
    let settings = DefaultSettings {
        verbose: false,
        tol_feas: 1e-12,
        tol_gap_abs: 1e-11,
        tol_gap_rel: 1e-11,
        ..DefaultSettings::default()
    };
    let mut solver = DefaultSolver::new(
        &CscMatrix::from(&hessian),
        &linear,
        &CscMatrix::from(&rows),
        &bounds,
        &cones,
        settings,
    )
    .unwrap();
    solver.solve();
    assert_eq!(solver.solution.status, clarabel::solver::SolverStatus::Solved);
    (Coefficients::from_vec(shape, solver.solution.x).unwrap(), solver.solution.obj_val + 0.5)
}

#[test]
fn proposition_1_non_negativity_loses_nothing() {
    for (seed, (classifiers, classes)) in (0..).zip([(2, 2), (3, 2), (2, 3), (3, 3), (4, 3)]) {
        let arrays = Family::Confused.generate(60, classifiers, classes, seed).unwrap();
        let data = arrays.dataset().unwrap();
        let ((signed, objective), problem) =
            (solve_with_ct1(&data), Problem::new(&data, Loss::Quadratic).unwrap());
        assert_close(&[solve(&problem).objective], &[objective], 1e-8);
        let twin = theory::non_negative_twin(&signed).unwrap();
        assert_close(&outputs(&data, &twin), &outputs(&data, &signed), 1e-10);
        assert!(twin.as_slice().iter().all(|&value| value >= 0.0));
    }
}

#[test]
fn ct1_allows_negative_coefficients_but_no_negative_output() {
    let shape = mlr::Shape::new(2, 2).unwrap();
    let shifted = Coefficients::from_vec(shape, vec![-0.5, -1.0, 1.5, 1.0, 0.0, 0.5, 0.0, 0.5]).unwrap();
    assert_eq!(theory::non_negative_twin(&shifted).unwrap(), Coefficients::pool(shape, |_| 0.5));
    let extrapolating = Coefficients::pool(shape, |l| [1.5, -0.5][l]);
    assert!(theory::check_ct2(&extrapolating).is_ok() && theory::check_ct1(&extrapolating).is_err());
}

#[test]
fn equation_7_moves_neither_the_outputs_nor_the_canonical_form() {
    let arrays = Family::Weak.generate(20, 3, 3, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let v = Coefficients::from_fn(data.shape(), |entry| (0.1 + 0.7 * f64::from(entry.is_diagonal())) / 3.0);
    assert_eq!(theory::kernel_basis(data.shape()).count(), 2);
    for direction in theory::kernel_basis(data.shape()) {
        let mut moved = v.clone();
        moved
            .rows_mut()
            .next()
            .unwrap()
            .iter_mut()
            .zip(direction)
            .for_each(|(value, step)| *value += 0.02 * step);
        assert_close(&outputs(&data, &moved), &outputs(&data, &v), 1e-15);
        let form = CanonicalForm::of(&Mixture::new(&moved).unwrap());
        assert_close(&[form.prior, form.weights].concat(), &[[0.1; 3], [0.7 / 3.0; 3]].concat(), 1e-15);
    }
}

#[test]
fn the_multipliers_satisfy_the_kuhn_tucker_conditions() {
    let arrays = Family::Confused.generate(300, 5, 3, 0).unwrap();
    let data = arrays.dataset().unwrap();
    let problem = Problem::new(&data, Loss::Quadratic).unwrap();
    let v = solve(&problem).coefficients;
    let mut gradient = Coefficients::zeros(data.shape());
    let Multipliers { total, columns, bounds, .. } = Multipliers::at(&problem, &v).unwrap();
    problem.evaluate(&v, &mut gradient).unwrap();
    for entry in data.shape().entries() {
        assert_close(
            &[gradient[entry]],
            &[columns[data.shape().column(entry.classifier, entry.output)] + bounds[entry]],
            1e-15,
        );
        assert!(bounds[entry] >= 0.0 && bounds[entry] * v[entry] < 1e-9);
    }
    columns.chunks(3).for_each(|columns| assert_close(&[columns.iter().sum()], &[total], 1e-15));
}

/// The paper's test and our verdict. A witness is checked here against the definition.
fn verdicts(data: &Dataset<'_>, v: Option<Coefficients>) -> (bool, &'static str) {
    let problem = Problem::new(data, Loss::Quadratic).unwrap();
    let v = v.unwrap_or_else(|| solve(&problem).coefficients);
    let verdict = match theory::uniqueness(&problem, &v).unwrap() {
        Uniqueness::Unique => "unique",
        Uniqueness::Undetermined(_) => "undetermined",
        Uniqueness::NotUnique(other) => {
            problem.feasible().check(&other).unwrap();
            assert_close(&outputs(data, &other), &outputs(data, &v), 1e-7);
            assert!(other.as_slice().iter().zip(v.as_slice()).any(|(a, b)| (a - b).abs() > 1e-4));
            "not unique"
        }
    };
    (theory::paper_uniqueness_test(&v), verdict)
}

#[test]
fn proposition_2_holds_at_full_rank() {
    let mut seen = std::collections::HashSet::new();
    for seed in 0..20 {
        let arrays = [Family::Strong, Family::Dense][seed % 2].generate(2_000, 3, 3, seed as u64).unwrap();
        let (paper, verdict) = verdicts(&arrays.dataset().unwrap(), None);
        assert_eq!(verdict, if paper { "unique" } else { "not unique" });
        seen.insert(verdict);
    }
    assert_eq!(seen.len(), 2);
}

#[test]
fn one_classifier_can_be_unique_with_every_coefficient_positive() {
    let data = dataset(2, &[&[1., 0., 1., 0., 1., 0., 0., 1., 0., 1., 0., 1.]], &[0, 0, 1, 1, 1, 0]);
    assert_eq!(verdicts(&data, None), (false, "unique"));
}

#[test]
fn a_duplicated_classifier_is_not_unique_even_when_it_has_no_weight() {
    let block = [0.9, 0.1, 0.8, 0.2, 0.3, 0.7, 0.1, 0.9];
    let data = dataset(2, &[&block, &block], &[0, 0, 1, 1]);
    for weights in [[0.5, 0.5], [1.0, 0.0]] {
        assert_eq!(
            verdicts(&data, Some(Coefficients::pool(data.shape(), |l| weights[l]))),
            (true, "not unique")
        );
    }
}

#[test]
fn a_perfect_fit_is_unique_although_every_multiplier_is_zero() {
    let data = dataset(
        2,
        &[&[1., 0., 1., 0., 0., 1., 0., 1.], &[0.6, 0.4, 0.3, 0.7, 0.5, 0.5, 0.2, 0.8]],
        &[0, 0, 1, 1],
    );
    assert_eq!(verdicts(&data, Some(Coefficients::pool(data.shape(), |l| [1.0, 0.0][l]))), (true, "unique"));
}

#[test]
fn near_copies_and_unfinished_fits_are_undetermined() {
    let near = dataset(
        2,
        &[&[1., 0., 1., 0., 0., 1., 0., 1.], &[1., 0., 1.0 - 4e-6, 4e-6, 0., 1., 0., 1.]],
        &[0, 0, 1, 1],
    );
    assert_eq!(verdicts(&near, Some(Coefficients::pool(near.shape(), |l| [1.0, 0.0][l]))).1, "undetermined");
    let wrong = dataset(2, &[&[0.9, 0.1, 0.2, 0.8]], &[1, 0]);
    assert_eq!(verdicts(&wrong, Some(Coefficients::pool(wrong.shape(), |_| 1.0))).1, "undetermined");
}
