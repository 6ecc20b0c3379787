//! Turns a tile back into the caller's rows.

use super::{Lanes, dispatch};

dispatch! {
    /// Writes a tile of probabilities as row-major rows, as many as `output` holds.
    ///
    /// Rounding can leave a sum just above one, so values are capped there.
    pub fn store_rows[simd: S](tile: &[Lanes], width: usize, output: &mut [f64]) {
        assert!(width >= 2);
        let height = tile.len() / width;
        let one = Lanes::splat(1.0);
        let mut groups = output.chunks_exact_mut(Lanes::COUNT * width);
        let whole = groups.len();
        for (g, mut output) in groups.by_ref().enumerate() {
            let mut rows: [&mut [f64]; 8] = Default::default();
            for row in &mut rows {
                (*row, output) = output.split_at_mut(width);
            }
            // Wider writes would straddle cache lines, which costs more than they save.
            for pair in 0..width.div_ceil(2) {
                let first = (2 * pair).min(width - 2);
                let left = tile[first * height + g].least(simd, one);
                let right = tile[(first + 1) * height + g].least(simd, one);
                for (lane, row) in rows.iter_mut().enumerate() {
                    row[first..first + 2].copy_from_slice(&[left.0[lane], right.0[lane]]);
                }
            }
        }
        for (lane, row) in groups.into_remainder().chunks_mut(width).enumerate() {
            for (column, slot) in row.iter_mut().enumerate() {
                *slot = tile[column * height + whole].0[lane].min(1.0);
            }
        }
    }
}
