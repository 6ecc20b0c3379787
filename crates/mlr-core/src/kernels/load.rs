//! The kernels that read checked rows, each rescaled to sum to one.
#![allow(unsafe_code, reason = "bounds are checked once a tile, not once a row")]

use super::ahead::prefetch;
use super::rows::{NARROW, Rows};
use super::transpose::{Transpose, Transposer, widen_all};
use super::{Ahead, Lanes, RowGroup, dispatch, flat_mut};
use pulp::Simd;

/// How many cache lines are on their way while scattered rows are read.
const LEAD_LINES: usize = 64;

/// Writes the chosen outputs (or all) of `groups` as a tile. They must be in increasing order.
pub fn load<T: Transpose>(
    rows: Rows<'_, T>,
    scales: &[f64],
    groups: &[RowGroup],
    outputs: Option<&[usize]>,
    tile: &mut [Lanes],
    ahead: &mut Ahead,
) {
    let scales = Rows { values: scales, width: 1, stride: 1 };
    match outputs {
        _ if groups.is_empty() => {}
        Some(outputs) if rows.width > NARROW => gather(rows, scales, groups, outputs, tile),
        _ => transpose(rows, scales, groups, outputs, tile, ahead),
    }
}

dispatch! {
    fn gather<T: Transpose>[simd: S](
        rows: Rows<'_, T>,
        scales: Rows<'_, f64>,
        groups: &[RowGroup],
        outputs: &[usize],
        tile: &mut [Lanes],
    ) {
        // One output for each cache line that may hold any.
        let mut lines = outputs.to_vec();
        lines.dedup_by(|next, kept| (*next - *kept) * size_of::<T>() < 32);
        let lead = LEAD_LINES.div_ceil(Lanes::COUNT * (lines.len() + 1));
        let fetch = |group: &RowGroup| {
            for &row in group {
                prefetch(scales.address(row, 0));
                lines.iter().for_each(|&output| prefetch(rows.address(row, output)));
            }
        };
        groups.iter().take(lead).for_each(fetch);
        for (g, group) in groups.iter().enumerate() {
            groups.get(g + lead).into_iter().for_each(fetch);
            let (scale, own) = (scales.gather(group, 0), group.map(|row| rows.row(row as usize)));
            for (slot, &output) in outputs.iter().enumerate() {
                tile[slot * groups.len() + g] = widen_all(own.map(|row| row[output])).times(simd, scale);
            }
        }
    }
}

dispatch! {
    fn transpose<T: Transpose>[simd: S](
        rows: Rows<'_, T>,
        scales: Rows<'_, f64>,
        groups: &[RowGroup],
        outputs: Option<&[usize]>,
        tile: &mut [Lanes],
        ahead: &mut Ahead,
    ) {
        let (transposer, height, padded) = (Transposer::<S>::new(), groups.len(), rows.padded_rows());
        let is_padded = |groups: &[RowGroup]| {
            (groups.as_flattened().iter().fold(0, |last, &row| row.max(last)) as usize) < padded
        };
        let (all, first) = (groups.as_flattened(), groups[0][0]);
        let packed = rows.packed(first as usize, height).filter(|_| {
            all[all.len() - 1].wrapping_sub(first) as usize == all.len() - 1
                && all.iter().zip(&all[1..]).fold(true, |rises, (row, next)| rises & (row < next))
        });
        // The few rows that cannot be read in fours are nearly always in the last group.
        let safe = match groups {
            _ if packed.is_some() || is_padded(groups) => groups,
            _ => &groups[..groups.iter().take_while(|&group| is_padded(std::slice::from_ref(group))).count()],
        };
        if rows.width > NARROW {
            for (g, group) in safe.iter().enumerate() {
                let scale = scales.gather(group, 0);
                // SAFETY: every row was compared with `padded_rows` above.
                unsafe {
                    rows.visit(transposer, positions(group), ahead, #[inline(always)] |output, lanes| {
                        tile[output * height + g] = lanes.times(simd, scale);
                    });
                }
            }
        } else {
            let mut columns: [&mut [Lanes]; NARROW] = Default::default();
            for (slot, column) in tile.chunks_mut(height).take(outputs.map_or(rows.width, <[usize]>::len)).enumerate() {
                columns[outputs.map_or(slot, |outputs| outputs[slot])] = column;
            }
            macro_rules! scattered {
                ($width:expr) => {
                    // SAFETY: as above, and each constant has as many quads as the width.
                    narrow::<S, { $width }>(simd, rows.width, safe.len(), columns, ahead, #[inline(always)] |g, quad| unsafe {
                        rows.quad(transposer, positions(&safe[g]), quad)
                    })
                };
            }
            macro_rules! packed {
                ($width:literal, $values:ident) => {
                    narrow::<S, $width>(simd, $width, height, columns, ahead, #[inline(always)] |g, _| {
                        transposer.apply_packed($width, &$values[g * Lanes::COUNT * $width..].as_chunks().0[0])
                    })
                };
            }
            match (rows.width, packed) {
                (2, Some(values)) => packed!(2, values),
                (3, Some(values)) => packed!(3, values),
                (4, Some(values)) => packed!(4, values),
                (..=2, _) => scattered!(2),
                (3, _) => scattered!(3),
                (4, _) => scattered!(4),
                (5..=6, _) => scattered!(6),
                (7..=8, _) => scattered!(8),
                (9..=10, _) => scattered!(10),
                (11..=12, _) => scattered!(12),
                _ => scattered!(NARROW),
            }
        }
        if safe.len() < height {
            one_by_one(rows, groups, safe.len(), outputs, flat_mut(tile));
        }
    }
}

dispatch! {
    /// Writes single-precision rows as a tile of the same precision, not yet rescaled.
    pub fn load_single[_simd: S](rows: Rows<'_, f32>, groups: &[RowGroup], tile: &mut [[f32; 8]], ahead: Ahead) {
        let (transposer, height, padded, mut ahead) = (Transposer::<S>::new(), groups.len(), rows.padded_rows(), ahead);
        for (g, group) in groups.iter().enumerate() {
            let mut write = |output: usize, lanes: Lanes| {
                tile[output * height + g] = std::array::from_fn(|lane| lanes.0[lane] as f32);
            };
            if group.iter().all(|&row| (row as usize) < padded) {
                // SAFETY: every row was just compared with `padded_rows`.
                unsafe { rows.visit(transposer, positions(group), &mut ahead, write) };
            } else {
                (0..rows.width).for_each(|output| write(output, rows.gather(group, output)));
            }
        }
    }
}

/// Writes each output whose column is not empty. A constant `WIDTH` keeps a whole group in registers.
#[inline(always)]
fn narrow<S: Simd, const WIDTH: usize>(
    simd: S,
    width: usize,
    groups: usize,
    columns: [&mut [Lanes]; NARROW],
    pending: &mut Ahead,
    read: impl Fn(usize, usize) -> [Lanes; 4],
) {
    let mut ahead = *pending;
    const BATCH: usize = 8;
    // Values past the width belong to other checked rows, so they are finite and a zero removes them.
    let counted: [f64; WIDTH] = std::array::from_fn(|output| f64::from(output < width));
    for first in (0..groups).step_by(BATCH) {
        let last = groups.min(first + BATCH);
        ahead.fetch((last - first) * WIDTH.div_ceil(4));
        for g in first..last {
            let mut raw = [[Lanes::ZERO; 4]; NARROW / 4];
            for quad in 0..WIDTH.div_ceil(4) {
                raw[quad] = read(g, quad);
            }
            let raw = raw.as_flattened();
            let mut sum = raw[0];
            for output in 1..WIDTH {
                sum = match WIDTH <= 4 || output + 3 < WIDTH {
                    true => sum.plus(simd, raw[output]),
                    false => raw[output].times_plus(simd, Lanes::splat(counted[output]), sum),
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

#[inline(always)]
fn positions(group: &RowGroup) -> [usize; 8] {
    std::array::from_fn(|lane| group[lane] as usize)
}

/// [`load`] for the groups from `first` on, with no read past a row's end. It gives the same bits.
#[inline(never)]
fn one_by_one<T: Transpose>(
    rows: Rows<'_, T>,
    groups: &[RowGroup],
    first: usize,
    outputs: Option<&[usize]>,
    tile: &mut [f64],
) {
    let chosen = groups.as_flattened();
    for (at, &row) in chosen.iter().enumerate().skip(first * Lanes::COUNT) {
        let values = rows.row(row as usize);
        let scale = values.iter().map(|value| value.widen()).sum::<f64>().recip();
        for slot in 0..outputs.map_or(rows.width, <[usize]>::len) {
            tile[slot * chosen.len() + at] =
                values[outputs.map_or(slot, |outputs| outputs[slot])].widen() * scale;
        }
    }
}

dispatch! {
    /// Adds `factor × scale × row` to `sums` for each chosen row. Both slices have a multiple of four items.
    pub fn add_rows<T: Transpose>[simd: S](
        rows: Rows<'_, T>,
        scales: &[f64],
        chosen: &[u32],
        factors: &[f64],
        sums: &mut [f64],
    ) {
        let (sums, tail) = sums[..rows.width].as_chunks_mut::<8>();
        let fours = chosen.as_chunks::<4>().0;
        let lead = (16 * LEAD_LINES / size_of::<T>()).div_ceil(rows.width);
        let scale_rows = Rows { values: scales, width: 1, stride: 1 };
        for (index, (chosen, factors)) in fours.iter().zip(factors.as_chunks::<4>().0).enumerate() {
            let later = fours[(index + lead).min(fours.len() - 1)];
            for row in later {
                prefetch(rows.address(row, rows.width - 1));
                prefetch(scale_rows.address(row, 0));
            }
            let factors: [f64; 4] = std::array::from_fn(|i| factors[i] * scales[chosen[i] as usize]);
            let parts: [_; 4] = std::array::from_fn(|i| rows.row(chosen[i] as usize).as_chunks::<8>());
            for (at, sum) in sums.iter_mut().enumerate() {
                let mut total = Lanes(*sum);
                for i in 0..4 {
                    prefetch(rows.address(later[i], 8 * at));
                    total = widen_all(parts[i].0[at]).times_plus(simd, Lanes::splat(factors[i]), total);
                }
                *sum = total.0;
            }
            for (at, sum) in tail.iter_mut().enumerate() {
                for i in 0..4 {
                    *sum += factors[i] * parts[i].1[at].widen();
                }
            }
        }
    }
}
