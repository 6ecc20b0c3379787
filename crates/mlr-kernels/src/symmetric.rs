//! The product of a block-diagonal symmetric matrix with a vector.

use super::{Lanes, dispatch, flat_mut};

/// The columns that are multiplied together, so that their sums overlap in the processor.
const COLUMNS: usize = 4;

dispatch! {
    /// `product += matrix × x`, for consecutive dense blocks.
    ///
    /// Block `b` has the rows `starts[b]..starts[b + 1]` of x, and its values begin at `offsets[b]`.
    /// `product` begins at the first block's row. Columns are read in whole vectors, so the last
    /// block must be followed by [`Lanes::COUNT`] finite values.
    pub fn add_block_products[simd: S](
        starts: &[usize],
        offsets: &[usize],
        values: &[f64],
        x: &[f64],
        product: &mut [f64],
    ) {
        let mut rest = product;
        let mut padded = Vec::new();
        for (ends, &offset) in starts.windows(2).zip(offsets) {
            let size = ends[1] - ends[0];
            let values = &values[offset..];
            let product = rest.split_off_mut(..size).unwrap_or_default();
            // A read past a column's end meets these zeros.
            padded.clear();
            padded.resize(size.div_ceil(Lanes::COUNT), Lanes::ZERO);
            flat_mut(&mut padded)[..size].copy_from_slice(&x[ends[0]..][..size]);
            // By symmetry, each result is a column's product with x.
            for (at, product) in product.chunks_mut(COLUMNS).enumerate() {
                let mut columns: [&[[f64; Lanes::COUNT]]; COLUMNS] = [&[]; COLUMNS];
                for (i, column) in columns.iter_mut().enumerate() {
                    let index = (COLUMNS * at + i).min(size - 1);
                    *column = &values[index * size..].as_chunks().0[..padded.len()];
                }
                let mut sums = [Lanes::ZERO; COLUMNS];
                for (g, &x) in padded.iter().enumerate() {
                    for i in 0..COLUMNS {
                        sums[i] = Lanes(columns[i][g]).times_plus(simd, x, sums[i]);
                    }
                }
                for (slot, sum) in product.iter_mut().zip(sums) {
                    *slot += sum.sum(simd);
                }
            }
        }
    }
}
