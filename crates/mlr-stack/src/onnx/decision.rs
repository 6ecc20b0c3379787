//! A decision rule as a graph.

use super::graph::Value;
use super::proto;
use crate::aim::Aim;
use crate::rule::{Calibration, Choice, Decision};

/// The position of each row's class.
pub fn class<'g>(probabilities: &Value<'g>, decision: Option<&Decision>) -> Value<'g> {
    let Some(Decision { goal, calibration, choice, .. }) = decision else { return probabilities.largest() };
    let graph = probabilities.graph;
    let classes = goal.ranks.len();
    let probabilities = match calibration {
        Some(Calibration { floor, power, bias }) => {
            probabilities.logarithm(*floor).with_number("Mul", *power).with_vector("Add", bias).softmax()
        }
        None => probabilities.clone(),
    };
    let class_at = |rank: Value<'g>| {
        let in_order = graph.positions(&[classes], (0..classes).map(|rank| goal.class_at(rank)));
        in_order.with("Gather", &graph.apply("Cast", &[&rank], &[("to", proto::INT64.into())]))
    };
    match (choice, &goal.aim) {
        (Choice::Threshold(threshold), _) => {
            let positive = probabilities.columns(&graph.positions(&[], [goal.class_at(1)]));
            class_at(positive.with_number("Greater", *threshold))
        }
        (Choice::Weighted { scales, offsets }, _) => {
            probabilities.with_vector("Mul", scales).with_vector("Add", offsets).largest()
        }
        (Choice::Nearest { intercept, slope }, _) => {
            let line: Vec<f64> = goal.ranks.iter().map(|&rank| slope * rank as f64).collect();
            // The cast drops the fraction, so a half is added first.
            let rank = probabilities.with_vector("Mul", &line).sum(1).with_number("Add", intercept + 0.5);
            class_at(rank.with_number("Max", 0.0).with_number("Min", (classes - 1) as f64))
        }
        (Choice::Cheapest, Aim::Costs(costs)) => {
            probabilities.with("MatMul", &graph.numbers(&[classes, classes], &costs[..])).map("Neg").largest()
        }
        (Choice::Likeliest | Choice::Cheapest, _) => probabilities.largest(),
    }
}
