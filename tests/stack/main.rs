//! The rival combiners, validation and the automatic blend.

mod auto;
mod comparison;
mod control;
mod decisions;
mod methods;
mod notices;
mod splits;

use mlr::stack::{Fitted, Method, Recipe, Scores, Structure};
use mlr::{Dataset, GradientProjection, Metric};

static SOLVER: GradientProjection = GradientProjection { metric: Metric::Hessian };

fn recipe(method: Method) -> Recipe<'static> {
    Recipe::new(method, &SOLVER)
}

fn fit(recipe: Recipe<'_>, data: &Dataset<'_>) -> Fitted {
    recipe.fit(data, &Structure::default()).unwrap()
}

/// The log-loss on the rows after the first `training`.
fn held_out(recipe: Recipe<'_>, data: &Dataset<'_>, training: usize) -> f64 {
    let test = data.slice(training..data.samples());
    Scores::of(&fit(recipe, &data.slice(0..training)).model.predict(test.predictions()).unwrap(), &test)
        .unwrap()
        .log_loss
}

fn largest_difference(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}
