//! The product with a sparse matrix, from standard operators.

use super::graph::Value;

/// Up to this many values (256 kB), a matrix is stored whole, which is the quickest to apply.
const DENSE_VALUES: usize = 1 << 15;

/// Takes each result's terms: a position among the `width` columns, and its factor.
pub fn product<'g>(columns: &Value<'g>, width: usize, terms: &[Vec<(usize, f64)>]) -> Value<'g> {
    let graph = columns.graph;
    let results = terms.len();
    let count: usize = terms.iter().map(Vec::len).sum();
    if width * results <= DENSE_VALUES.max(2 * count) {
        let mut matrix = vec![0.0; width * results];
        for (result, terms) in terms.iter().enumerate() {
            terms.iter().for_each(|&(column, factor)| matrix[column * results + result] += factor);
        }
        return columns.with("MatMul", &graph.numbers(&[width, results], matrix));
    }

    // Results with about as many terms are padded to one length, and are gathered and summed together.
    let length = |result: usize| terms[result].len().next_power_of_two();
    let mut order: Vec<usize> = (0..results).collect();
    order.sort_by_key(|&result| length(result));
    let sum_of = |alike: &[usize]| {
        let dims = [alike.len(), length(alike[0])];
        let padded =
            |&result: &usize| terms[result].iter().copied().chain(std::iter::repeat((0, 0.0))).take(dims[1]);
        let (positions, factors): (Vec<usize>, Vec<f64>) = alike.iter().flat_map(padded).unzip();
        columns.columns(&graph.positions(&dims, positions)).with("Mul", &graph.numbers(&dims, factors)).sum(2)
    };
    let sums: Vec<Value<'g>> = order.chunk_by(|&a, &b| length(a) == length(b)).map(sum_of).collect();
    let mut places = vec![0; results];
    order.iter().enumerate().for_each(|(place, &result)| places[result] = place);
    graph.join(&sums).columns(&graph.positions(&[results], places))
}
