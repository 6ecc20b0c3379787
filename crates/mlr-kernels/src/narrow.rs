//! Reads checked rows of up to [`NARROW`] values, and rescales each by a sum made on the way.
#![allow(unsafe_code, reason = "bounds are checked once a tile, not once a row")]

use super::ahead::QUAD_WIDTH;
use super::rows::{NARROW, StridedRows, positions};
use super::transpose::{Float, Transposer};
use super::{Ahead, Lanes, RowGroup, dispatch};
use pulp::Simd;

/// A tile's column for each output. Those that are not wanted are empty.
type Columns<'a> = [&'a mut [Lanes]; NARROW];

dispatch! {
    /// Writes the chosen outputs (or all) of `groups` as a tile.
    pub fn load<T: Float>[simd: S](
        rows: StridedRows<'_, T>,
        groups: &[RowGroup],
        outputs: Option<&[usize]>,
        tile: &mut [Lanes],
        ahead: &mut Ahead,
    ) {
        let mut columns = Columns::default();
        let count = outputs.map_or(rows.width, <[usize]>::len);
        for (slot, column) in tile.chunks_mut(groups.len().max(1)).take(count).enumerate() {
            columns[outputs.map_or(slot, |outputs| outputs[slot])] = column;
        }
        // A constant width keeps a whole group in registers.
        match (rows.width, packed(rows, groups)) {
            (2, Some(values)) => load_packed::<S, T, 2>(simd, values, groups.len(), columns, ahead),
            (3, Some(values)) => load_packed::<S, T, 3>(simd, values, groups.len(), columns, ahead),
            (4, Some(values)) => load_packed::<S, T, 4>(simd, values, groups.len(), columns, ahead),
            (2, _) => load_scattered::<S, T, 2>(simd, rows, groups, columns, ahead),
            (3, _) => load_scattered::<S, T, 3>(simd, rows, groups, columns, ahead),
            (4, _) => load_scattered::<S, T, 4>(simd, rows, groups, columns, ahead),
            (5..=6, _) => load_scattered::<S, T, 6>(simd, rows, groups, columns, ahead),
            (7..=8, _) => load_scattered::<S, T, 8>(simd, rows, groups, columns, ahead),
            (9..=10, _) => load_scattered::<S, T, 10>(simd, rows, groups, columns, ahead),
            (11..=12, _) => load_scattered::<S, T, 12>(simd, rows, groups, columns, ahead),
            _ => load_scattered::<S, T, NARROW>(simd, rows, groups, columns, ahead),
        }
    }
}

/// The values of `groups`, if they are consecutive rows that can be read as [`StridedRows::packed`].
#[inline(always)]
fn packed<'a, T: Float>(rows: StridedRows<'a, T>, groups: &[RowGroup]) -> Option<&'a [T]> {
    let all @ &[first, .., last] = groups.as_flattened() else { return None };
    let values = rows.packed(first as usize, groups.len())?;
    let are_consecutive = last.wrapping_sub(first) as usize == all.len() - 1
        && all.iter().zip(&all[1..]).fold(true, |rises, (row, next)| rises & (row < next));
    are_consecutive.then_some(values)
}

#[inline(always)]
fn load_packed<S: Simd, T: Float, const WIDTH: usize>(
    simd: S,
    values: &[T],
    groups: usize,
    mut columns: Columns<'_>,
    ahead: &mut Ahead,
) {
    let transposer = Transposer::<S>::new();
    rescale::<S, WIDTH>(
        simd,
        WIDTH,
        groups,
        &mut columns,
        ahead,
        #[inline(always)]
        |g, _| transposer.apply_packed(WIDTH, &values[g * Lanes::COUNT * WIDTH..].as_chunks().0[0]),
    );
}

#[inline(always)]
fn load_scattered<S: Simd, T: Float, const WIDTH: usize>(
    simd: S,
    rows: StridedRows<'_, T>,
    groups: &[RowGroup],
    mut columns: Columns<'_>,
    ahead: &mut Ahead,
) {
    assert_eq!(WIDTH.div_ceil(QUAD_WIDTH), rows.width.div_ceil(QUAD_WIDTH));
    let transposer = Transposer::<S>::new();
    let padded = &groups[..rows.padded_groups(groups)];
    rescale::<S, WIDTH>(
        simd,
        rows.width,
        padded.len(),
        &mut columns,
        ahead,
        #[inline(always)]
        |g, quad| {
            // SAFETY: the groups were compared with `padded_rows`, and the quads with the width.
            unsafe { rows.quad(transposer, positions(&padded[g]), quad) }
        },
    );
    if padded.len() < groups.len() {
        load_one_by_one(rows, groups, padded.len(), columns);
    }
}

/// Takes each group's quads from `read(group, quad)`, and writes them over their rows' sums.
#[inline(always)]
fn rescale<S: Simd, const WIDTH: usize>(
    simd: S,
    width: usize,
    groups: usize,
    columns: &mut Columns<'_>,
    pending: &mut Ahead,
    read: impl Fn(usize, usize) -> [Lanes; QUAD_WIDTH],
) {
    // The groups between two requests for memory. Longer rows ask for more, and a burst of requests stalls.
    let batch = if WIDTH <= QUAD_WIDTH { 8 } else { 2 };
    // A local copy stays in registers.
    let mut ahead = *pending;
    // Values past the width belong to other checked rows, so they are finite and a zero removes them.
    let counted: [f64; WIDTH] = std::array::from_fn(|output| f64::from(output < width));
    for first in (0..groups).step_by(batch) {
        let last = groups.min(first + batch);
        ahead.fetch((last - first) * WIDTH.div_ceil(QUAD_WIDTH));
        for g in first..last {
            let mut raw = [[Lanes::ZERO; QUAD_WIDTH]; NARROW / QUAD_WIDTH];
            for (quad, lanes) in raw[..WIDTH.div_ceil(QUAD_WIDTH)].iter_mut().enumerate() {
                *lanes = read(g, quad);
            }
            let raw = raw.as_flattened();
            let mut sum = raw[0];
            for output in 1..WIDTH {
                // Only the last three outputs of a `WIDTH` above four can be past the width.
                let is_within_width = WIDTH <= QUAD_WIDTH || output + 3 < WIDTH;
                sum = if is_within_width {
                    sum.plus(simd, raw[output])
                } else {
                    raw[output].times_plus(simd, Lanes::splat(counted[output]), sum)
                };
            }
            let scale = Lanes::splat(1.0).over(simd, sum);
            for output in 0..WIDTH {
                if let Some(slot) = columns[output].get_mut(g) {
                    *slot = raw[output].times(simd, scale);
                }
            }
        }
    }
    *pending = ahead;
}

/// Loads the groups from `first` on with no read past a row's end. It gives the same bits.
#[inline(never)]
fn load_one_by_one<T: Float>(
    rows: StridedRows<'_, T>,
    groups: &[RowGroup],
    first: usize,
    mut columns: Columns<'_>,
) {
    for (g, group) in groups.iter().enumerate().skip(first) {
        for (lane, &row) in group.iter().enumerate() {
            let values = rows.row(row as usize).iter().map(|value| value.widen());
            let scale = values.clone().sum::<f64>().recip();
            for (column, value) in columns.iter_mut().zip(values).filter(|(column, _)| !column.is_empty()) {
                column[g].0[lane] = value * scale;
            }
        }
    }
}
