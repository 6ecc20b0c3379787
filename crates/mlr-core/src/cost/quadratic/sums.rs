//! The sums behind A and b, from one pass over the rows.

use super::pass::GramPass;
use super::sparse::{Division, TIME_PER_NON_ZERO};
use crate::data::Seen;
use crate::{Coefficients, Dataset, Error, Result};
use mlr_kernels::rows::NARROW;
use mlr_kernels::{add, axpy, memory, mirror_lower, parallel};

/// Whether the pass multiplies the targets in place of each classifier's last output. With many
/// classes, hard labels are mostly zeros, which that dense product would multiply.
fn drops_last_outputs(data: &Dataset<'_>) -> bool {
    data.shape().classes() <= NARROW || data.labels().is_none()
}

/// About the time that a row's sums take, in products of two values.
pub fn time_per_row(data: &Dataset<'_>) -> f64 {
    let shape = data.shape();
    if drops_last_outputs(data) {
        return ((shape.columns() - shape.classifiers()) as f64).powi(2);
    }
    let Division { dense, sparse, non_zeros } = Division::of(data);
    let [dense, sparse] = [dense, sparse].map(|classifiers| (classifiers.len() * shape.classes()) as f64);
    dense * dense + TIME_PER_NON_ZERO * non_zeros * (2.0 * dense + sparse)
}

/// About how many values [`add_sums`] holds beside the sums themselves.
pub fn memory(data: &Dataset<'_>) -> u64 {
    let shape = data.shape();
    if drops_last_outputs(data) {
        return ((shape.columns() - shape.classifiers()) as u64).pow(2);
    }
    let division = Division::of(data);
    let copied = if division.sparse.is_empty() { 0 } else { division.dense.len() * shape.classes() };
    division.memory(shape.classes()).max(copied.pow(2)) as u64
}

/// Adds `Σ w F(x)ᵀF(x)` to the lower triangle of `gram`, and `Σ w y_k F(x)` to `cross`.
pub fn add_sums(data: &Dataset<'_>, gram: &mut [f64], cross: &mut Coefficients) -> Result<()> {
    if !drops_last_outputs(data) {
        let division = Division::of(data);
        Error::check_memory("the Gram matrix", division.memory(data.shape().classes()))?;
        division.add_sums(data, gram, cross);
        return add_dense_products(data, &division.dense, gram);
    }
    // Each classifier's last output is one minus the others, so its products follow from theirs.
    let pass = GramPass::with_targets_for_last_outputs(data);
    Error::check_memory("the Gram matrix", pass.width().pow(2))?;
    let mut products = memory::zeros(pass.width().pow(2));
    pass.add_products(&mut products);
    mirror_lower(&mut products, pass.width());
    restore_last_outputs(data, &products, gram, cross);
    Ok(())
}

/// Adds the products of some classifiers with each other.
fn add_dense_products(data: &Dataset<'_>, classifiers: &[usize], gram: &mut [f64]) -> Result<()> {
    let shape = data.shape();
    if classifiers.is_empty() {
        return Ok(());
    }
    if classifiers.len() == shape.classifiers() {
        GramPass::of_all_outputs(data).add_products(gram);
        return Ok(());
    }
    let chosen = data.with_predictions(data.predictions().select(classifiers)?)?;
    let width = chosen.shape().columns();
    Error::check_memory("the Gram matrix", width * width)?;
    let mut products = memory::zeros(width * width);
    GramPass::of_all_outputs(&chosen).add_products(&mut products);
    let columns = classifiers.iter().flat_map(|&classifier| shape.columns_of(classifier));
    for (own_column, (column, products)) in columns.zip(products.chunks(width)).enumerate() {
        let totals = &mut gram[column * shape.columns()..];
        let blocks = classifiers.iter().zip(products.chunks(shape.classes()));
        for (&classifier, products) in blocks.skip(own_column / shape.classes()) {
            add(&mut totals[shape.columns_of(classifier)], products);
        }
    }
    Ok(())
}

/// Adds the full sums, given the symmetric products of all outputs but the last and of the targets.
fn restore_last_outputs(data: &Dataset<'_>, products: &[f64], gram: &mut [f64], cross: &mut Coefficients) {
    let shape = data.shape();
    let seen = Seen::in_rows(data).columns;
    let kept_outputs = shape.classes() - 1;
    let kept_columns = shape.classifiers() * kept_outputs;
    let width = kept_columns + shape.classes();
    let (of_outputs, of_targets) = products.split_at(kept_columns * width);
    // The targets sum to one, so the products with them sum to the product with a constant.
    let restore = |column: &[f64]| {
        let total: f64 = column[kept_columns..].iter().sum();
        let mut full = Vec::with_capacity(shape.columns());
        for kept in column[..kept_columns].chunks(kept_outputs) {
            full.extend_from_slice(kept);
            full.push(total - kept.iter().sum::<f64>());
        }
        full
    };

    let mut of_constant = vec![0.0; shape.columns()];
    for (row, column) in cross.rows_mut().zip(of_targets.chunks(width).map(restore)) {
        add_where_seen(row, &column, &seen);
        add(&mut of_constant, &column);
    }
    let sums = gram.chunks_mut(shape.classes() * shape.columns());
    let classifiers = of_outputs.chunks(kept_outputs * width).zip(sums).enumerate().collect();
    parallel::map(classifiers, products.len(), |(classifier, (kept, sums))| {
        let mut columns: Vec<_> = kept.chunks(width).map(restore).collect();
        let mut last = of_constant.clone();
        for column in &columns {
            axpy(&mut last, -1.0, column);
        }
        columns.push(last);
        let places = shape.columns_of(classifier).zip(sums.chunks_mut(shape.columns()));
        for (values, (at, sums)) in columns.iter().zip(places) {
            if seen[at] {
                add_where_seen(&mut sums[at..], &values[at..], &seen[at..]);
            }
        }
    });
}

/// The rounding of a subtraction must leave no sum negative, and no trace in a column of zeros.
fn add_where_seen(sums: &mut [f64], values: &[f64], seen: &[bool]) {
    for ((sum, value), &is_seen) in sums.iter_mut().zip(values).zip(seen) {
        *sum += if is_seen { value.max(0.0) } else { 0.0 };
    }
}
