//! Each method's estimate of its memory, against the heap's peak. It is one test, since the heap is shared.

use mlr::stack::{Aim, Measure, Method, Recipe, Shrinkage, Structure};
use mlr::{GradientProjection, Loss};
use mlr_bench::Family;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Less than this is never refused, and is mostly the threads' buffers.
const SLACK: f64 = 8e6;

#[test]
fn estimates_are_within_a_factor_of_two_of_the_peak() {
    let solver = GradientProjection::default();
    let plain = Recipe::new(Method::Mlr, &solver);
    let f1 = Aim::Metric(Measure::F1);
    let mut recipes: Vec<(&str, Recipe<'_>)> =
        Method::ALL.iter().map(|&method| (method.name(), plain.for_method(method))).collect();
    recipes.extend([
        ("quadratic", Recipe { loss: Loss::Quadratic, ..plain }),
        ("quadratic greedy", Recipe { loss: Loss::Quadratic, ..plain.for_method(Method::Greedy) }),
        ("shrinkage", Recipe { shrinkage: Shrinkage::Validated, ..plain }),
        ("quadratic shrinkage", Recipe { shrinkage: Shrinkage::Validated, loss: Loss::Quadratic, ..plain }),
        ("early stopping", Recipe { early_stopping: true, ..plain }),
        ("cap", Recipe { max_classifiers: Some(2), ..plain }),
        ("calibrate", Recipe { calibrate: true, ..plain }),
        ("f1", Recipe { aim: &f1, ..plain }),
        ("auto, f1", Recipe { aim: &f1, ..plain.for_method(Method::Auto) }),
    ]);

    let mut faults = Vec::new();
    for (samples, classifiers, classes) in
        [(1_000_000, 3, 2), (100_000, 6, 20), (3_000, 3, 400), (5_000, 300, 3)]
    {
        let arrays = Family::Confused.generate(samples, classifiers, classes, 0).unwrap();
        let data = arrays.dataset().unwrap();
        for &(name, mut recipe) in &recipes {
            // These reach their peak once L-BFGS has filled its memory.
            if matches!(recipe.method, Method::Logistic | Method::Mlp) {
                recipe.penalty = Some(1.0);
                recipe.settings.max_iterations = Some(14);
            }
            let before = HEAP.current_usage();
            HEAP.reset_peak_usage();
            let estimate = mlr::with_threads(2.try_into().unwrap(), || {
                recipe.fit(&data, &Structure::default()).unwrap();
                recipe.memory_estimate(&data) as f64
            });
            let peak = (HEAP.peak_usage() - before) as f64;
            if peak > 2.0 * estimate + SLACK || estimate > 2.0 * peak + SLACK {
                let size = format!("{samples} × {classifiers} × {classes}");
                faults.push(format!("{name} at {size}: {:.0} MB, not {:.0}", peak / 1e6, estimate / 1e6));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
