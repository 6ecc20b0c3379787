//! What the model says of each variable alone, once Ct2's multipliers are taken out of its slope.
//!
//! Adding a multiple of an equation to the cost changes no step. It is chosen so that each slope and
//! curvature describe a feasible move: for an entry, within its column, and for a weight, with all its
//! columns following. Only then do they foretell the size of the step.

use super::StepModel;
use crate::variables::{SharedColumn, Variables};

#[derive(Clone, Copy, Default)]
pub struct Coordinate {
    pub value: f64,
    pub slope: f64,
    pub curvature: f64,
}

pub fn coordinates(variables: &Variables, model: StepModel<'_>) -> Vec<Coordinate> {
    let mut coordinates = with_others_held(variables, model);
    let cheapest = |column: &SharedColumn| {
        let parts = column.parts.iter().map(|&part| coordinates[part]);
        parts.min_by(|a, b| a.slope.total_cmp(&b.slope)).unwrap_or_default()
    };
    let cheapest: Vec<Coordinate> = variables.columns.iter().map(cheapest).collect();
    let mut best_vertices = coordinates.clone();
    for (column, part) in variables.columns.iter().zip(&cheapest) {
        best_vertices[column.weight].slope += part.slope;
        best_vertices[column.weight].curvature += part.curvature;
    }

    for (column, &cheapest) in variables.columns.iter().zip(&cheapest) {
        // A classifier that will more than double grows at its best vertex, and any other as it is.
        let vertex = best_vertices[column.weight];
        let is_new = vertex.value == 0.0 || -vertex.slope > vertex.curvature * vertex.value;
        let follower = if is_new { cheapest } else { in_proportion(column, &coordinates) };
        for &part in &column.parts {
            coordinates[part].slope -= follower.slope;
        }
        coordinates[column.weight].slope += follower.slope;
        coordinates[column.weight].curvature += follower.curvature;
    }
    coordinates
}

fn with_others_held(variables: &Variables, model: StepModel<'_>) -> Vec<Coordinate> {
    let slopes = variables.gradient(model.gradient.iter().copied());
    let mut coordinates: Vec<_> =
        slopes.into_iter().map(|slope| Coordinate { slope, ..Coordinate::default() }).collect();
    for (&variable, &value) in variables.of_entry.iter().zip(model.x) {
        coordinates[variable].value = value;
    }
    let masses = model.set.column_sums(model.x);
    for (weight, &mass) in variables.weights.clone().zip(masses.iter().step_by(model.set.classes)) {
        coordinates[weight].value = mass;
    }
    variables.for_each_curvature(model.hessian, |row, column, curvature| {
        if row == column {
            coordinates[row].curvature += curvature;
        }
    });
    coordinates
}

/// The slope and curvature as a column's entries grow in proportion. Each is in a class of its own.
fn in_proportion(column: &SharedColumn, coordinates: &[Coordinate]) -> Coordinate {
    let mut sum = Coordinate::default();
    for &part in &column.parts {
        let share = coordinates[part].value / coordinates[column.weight].value;
        sum.slope += share * coordinates[part].slope;
        sum.curvature += share * share * coordinates[part].curvature;
    }
    sum
}
