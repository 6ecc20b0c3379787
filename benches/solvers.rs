//! Whole fits from raw arrays, for each backend, cost and shape.

use criterion::{BenchmarkId, Criterion};
use mlr::{Combiner, Loss, Problem, Settings};
use mlr_bench::Family;

/// The most coefficients that clarabel-direct is given.
const DIRECT_LIMIT: usize = 500;

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (samples, classifiers, classes) in
        [(1_000, 3, 3), (5_000, 8, 6), (10_000, 20, 10), (20_000, 8, 26), (5_000, 200, 3)]
    {
        let arrays = Family::Confused.generate(samples, classifiers, classes, 0).unwrap();
        let is_small = arrays.layout.shape().coefficients() <= DIRECT_LIMIT;
        for &loss in Loss::ALL {
            let mut group = criterion.benchmark_group(loss.name());
            for solver in
                mlr::backends().iter().filter(|solver| is_small || solver.name() != "clarabel-direct")
            {
                let fit = || {
                    Combiner::fit(&Problem::new(&arrays.dataset()?, loss)?, &**solver, &Settings::default())
                };
                if fit().is_ok() {
                    group.bench_function(
                        BenchmarkId::new(solver.name(), format!("{samples}x{classifiers}x{classes}")),
                        |bencher| bencher.iter(fit),
                    );
                }
            }
        }
    }
    criterion.final_summary();
}
