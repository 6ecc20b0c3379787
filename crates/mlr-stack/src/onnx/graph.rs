//! Builds a graph from expressions. Every number in it is a double, and every value has a row for each sample.

use super::proto::{self, Attribute, Dimension, Node, Port, Tensor};
use mlr_kernels::dense::Precision;
use std::cell::{Cell, RefCell};
use std::collections::HashSet;

/// The name of the number of rows.
const ROWS: &str = "rows";
/// The axis of the classes, in a matrix or in a stack of them.
pub const LAST_AXIS: i64 = -1;

pub struct Graph {
    graph: RefCell<proto::Graph>,
    /// The names of the inputs and outputs, which no other value may have.
    reserved: HashSet<String>,
    values: Cell<usize>,
}

/// A tensor in a graph.
#[derive(Clone)]
pub struct Value<'g> {
    pub graph: &'g Graph,
    name: String,
}

fn port(name: &str, elem_type: i32, width: Option<usize>) -> Port {
    let rows = Dimension { dim_value: None, dim_param: Some(ROWS.into()) };
    let columns = width.map(|width| Dimension { dim_value: Some(width as i64), dim_param: None });
    let shape = proto::Shape { dim: [rows].into_iter().chain(columns).collect() };
    Port { name: name.into(), kind: proto::Type { tensor_type: proto::TensorType { elem_type, shape } } }
}

fn integer(name: &str, value: i64) -> Attribute {
    Attribute { name: name.into(), integer: Some(value), integers: Vec::new(), kind: proto::INTEGER }
}

impl Graph {
    pub fn new(reserved: HashSet<String>) -> Self {
        Self { graph: RefCell::default(), reserved, values: Cell::new(0) }
    }

    pub fn finish(self, name: &str) -> proto::Graph {
        proto::Graph { name: name.into(), ..self.graph.into_inner() }
    }

    fn fresh_name(&self) -> String {
        loop {
            let name = format!("v{}", self.values.replace(self.values.get() + 1));
            if !self.reserved.contains(&name) {
                return name;
            }
        }
    }

    fn add_node(
        &self,
        operator: &str,
        inputs: &[&Value<'_>],
        attribute: Vec<Attribute>,
        name: String,
    ) -> Value<'_> {
        let input = inputs.iter().map(|value| value.name.clone()).collect();
        let node = Node { input, output: vec![name.clone()], op_type: operator.into(), attribute };
        self.graph.borrow_mut().node.push(node);
        Value { graph: self, name }
    }

    /// An operator with integer attributes.
    pub fn apply(&self, operator: &str, inputs: &[&Value<'_>], attributes: &[(&str, i64)]) -> Value<'_> {
        let attributes = attributes.iter().map(|&(name, value)| integer(name, value)).collect();
        self.add_node(operator, inputs, attributes, self.fresh_name())
    }

    /// A matrix of single precision, widened.
    pub fn input(&self, name: &str, width: usize) -> Value<'_> {
        self.graph.borrow_mut().input.push(port(name, proto::FLOAT, Some(width)));
        self.apply("Cast", &[&Value { graph: self, name: name.into() }], &[("to", proto::DOUBLE.into())])
    }

    /// A matrix of this width or else a vector, in the given type.
    pub fn output(&self, name: &str, value: &Value<'_>, elem_type: i32, width: Option<usize>) {
        self.add_node("Cast", &[value], vec![integer("to", elem_type.into())], name.into());
        self.graph.borrow_mut().output.push(port(name, elem_type, width));
    }

    fn constant(&self, dims: &[usize], tensor: Tensor) -> Value<'_> {
        let name = self.fresh_name();
        let dims = dims.iter().map(|&length| length as i64).collect();
        self.graph.borrow_mut().initializer.push(Tensor { name: name.clone(), dims, ..tensor });
        Value { graph: self, name }
    }

    /// Row-major numbers.
    pub fn numbers(&self, dims: &[usize], values: impl Into<Vec<f64>>) -> Value<'_> {
        self.constant(
            dims,
            Tensor { data_type: proto::DOUBLE, double_data: values.into(), ..Tensor::default() },
        )
    }

    pub fn number(&self, value: f64) -> Value<'_> {
        self.numbers(&[], [value])
    }

    pub fn vector(&self, values: &[f64]) -> Value<'_> {
        self.numbers(&[values.len()], values)
    }

    /// Row-major positions.
    pub fn positions(&self, dims: &[usize], values: impl IntoIterator<Item = usize>) -> Value<'_> {
        let int64_data = values.into_iter().map(|position| position as i64).collect();
        self.constant(dims, Tensor { data_type: proto::INT64, int64_data, ..Tensor::default() })
    }

    /// Matrices side by side.
    pub fn join(&self, parts: &[Value<'_>]) -> Value<'_> {
        self.apply("Concat", &parts.iter().collect::<Vec<_>>(), &[("axis", 1)])
    }
}

impl<'g> Value<'g> {
    pub fn map(&self, operator: &str) -> Self {
        self.graph.apply(operator, &[self], &[])
    }

    /// An operator of two values, which broadcasts as NumPy does.
    pub fn with(&self, operator: &str, other: &Self) -> Self {
        self.graph.apply(operator, &[self, other], &[])
    }

    pub fn with_number(&self, operator: &str, number: f64) -> Self {
        self.with(operator, &self.graph.number(number))
    }

    pub fn with_vector(&self, operator: &str, values: &[f64]) -> Self {
        self.with(operator, &self.graph.vector(values))
    }

    /// For a truth value: `then` where it holds, and `otherwise` elsewhere.
    pub fn choose(&self, then: &Self, otherwise: &Self) -> Self {
        self.graph.apply("Where", &[self, then, otherwise], &[])
    }

    /// The columns at these positions, in their shape.
    pub fn columns(&self, positions: &Self) -> Self {
        self.graph.apply("Gather", &[self, positions], &[("axis", 1)])
    }

    /// Each row as a matrix.
    pub fn in_blocks(&self, count: usize, width: usize) -> Self {
        // A length of zero keeps the one that is there.
        self.with("Reshape", &self.graph.positions(&[3], [0, count, width]))
    }

    /// The sum over an axis, which is then gone.
    pub fn sum(&self, axis: usize) -> Self {
        self.graph.apply("ReduceSum", &[self, &self.graph.positions(&[1], [axis])], &[("keepdims", 0)])
    }

    /// A matrix's rows divided by their sums. One that sums to zero is `otherwise`, if that is given.
    pub fn normalised(&self, otherwise: Option<f64>) -> Self {
        let sums = self.with("ReduceSum", &self.graph.positions(&[1], [1]));
        let shares = self.with("Div", &sums);
        match otherwise {
            Some(share) => sums.with_number("Equal", 0.0).choose(&self.graph.number(share), &shares),
            None => shares,
        }
    }

    /// `ln(value + floor)`.
    pub fn logarithm(&self, floor: f64) -> Self {
        self.with_number("Add", floor).map("Log")
    }

    pub fn softmax(&self) -> Self {
        self.graph.apply("Softmax", &[self], &[("axis", LAST_AXIS)])
    }

    /// The softmax of a rule, in which no logit is very far below the largest.
    pub fn bounded_softmax(&self) -> Self {
        let axes = Attribute {
            name: "axes".into(),
            integer: None,
            integers: vec![LAST_AXIS],
            kind: proto::INTEGERS,
        };
        let largest = self.graph.add_node("ReduceMax", &[self], vec![axes], self.graph.fresh_name());
        self.with("Sub", &largest).with_number("Max", f64::LEAST_LOGIT).softmax()
    }

    /// The position of each row's largest value, or of the first if several tie.
    pub fn largest(&self) -> Self {
        self.graph.apply("ArgMax", &[self], &[("axis", 1), ("keepdims", 0)])
    }

    /// A column for each run of `1 + width` weights, which is a constant and then one for each of our columns.
    pub fn affine(&self, weights: &[f64], width: usize) -> Self {
        let runs = weights.chunks(1 + width);
        let matrix: Vec<f64> = (1..=width).flat_map(|at| runs.clone().map(move |run| run[at])).collect();
        let constants: Vec<f64> = runs.clone().map(|run| run[0]).collect();
        self.with("MatMul", &self.graph.numbers(&[width, runs.len()], matrix)).with_vector("Add", &constants)
    }
}
