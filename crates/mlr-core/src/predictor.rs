//! Applies a mixture to rows, a tile at a time.

use crate::kernels::transpose::{Transpose, widen_all};
use crate::kernels::{Ahead, Lanes, dispatch, flat_mut, group_range, grown, parallel, store_rows};
use crate::{Entry, Predictions};
use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

/// How many groups of rows are kept in registers.
const PAIR: usize = 2;

/// A mixture's non-zeros, in the order in which prediction reads them.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictor {
    members: Vec<Member>,
}

/// One classifier's matrix `α_l T_l`.
#[derive(Clone, Debug, PartialEq)]
struct Member {
    classifier: usize,
    /// The class, output and value of each non-zero that is in no band.
    singles: Vec<(usize, usize, f64)>,
    /// Rows of several non-zeros, four at a time so that their sums overlap: their classes and length.
    bands: Vec<([u32; 4], u32)>,
    /// Each band's outputs and values, padded with zeros.
    terms: Vec<([u32; 4], [f64; 4])>,
}

impl Member {
    fn new(non_zeros: &[(Entry, f64)]) -> Self {
        let mut rows: Vec<_> = non_zeros.chunk_by(|a, b| a.0.class == b.0.class).collect();
        rows.sort_by_key(|row| row.len());
        let longer = rows.iter().filter(|row| row.len() > 1).count();
        let (singles, banded) = rows.split_at(rows.len() - longer / 4 * 4);
        let (mut bands, mut terms) = (Vec::new(), Vec::new());
        for band in banded.as_chunks::<4>().0 {
            bands.push((band.map(|row| row[0].0.class as u32), band[3].len() as u32));
            terms.extend((0..band[3].len()).map(|place| {
                let terms =
                    band.map(|row| row.get(place).map_or((0, 0.0), |&(entry, value)| (entry.output, value)));
                (terms.map(|(output, _)| output as u32), terms.map(|(_, value)| value))
            }));
        }
        let singles =
            singles.concat().iter().map(|&(entry, value)| (entry.class, entry.output, value)).collect();
        Self { classifier: non_zeros[0].0.classifier, singles, bands, terms }
    }
}

impl Predictor {
    /// Takes non-zeros that are sorted by classifier and then by class.
    pub fn new(non_zeros: &[(Entry, f64)]) -> Self {
        Self {
            members: non_zeros.chunk_by(|a, b| a.0.classifier == b.0.classifier).map(Member::new).collect(),
        }
    }

    /// Writes row-major probabilities, with this much uniform mass in each.
    pub fn predict(&self, predictions: &Predictions<'_>, smoothing: f64, output: &mut [f64]) {
        let (samples, classes) = (predictions.samples(), predictions.shape().classes());
        let work = samples * (self.members.len() + 2) * classes;
        let stripes = parallel::stripes(samples, work, 64);
        let outputs = parallel::split_mut(output, stripes.iter().map(|rows| rows.len() * classes));
        parallel::map(stripes.into_iter().zip(outputs).collect(), work, |(rows, output)| {
            self.predict_rows(predictions, smoothing, rows.start, output);
        });
    }

    fn predict_rows(&self, predictions: &Predictions<'_>, smoothing: f64, first: usize, output: &mut [f64]) {
        let classes = predictions.shape().classes();
        let height = PAIR * ((100 / classes).clamp(1, 31) | 1);
        let (mut groups, mut tile, mut sums, mut scales) = Default::default();
        for (index, output) in output.chunks_mut(height * Lanes::COUNT * classes).enumerate() {
            let start = first + index * height * Lanes::COUNT;
            group_range(start..start + output.len() / classes, &mut groups);
            let size = classes * groups.len();
            let (tile, sums, scales) =
                (grown(&mut tile, size), grown(&mut sums, size), grown(&mut scales, groups.len()));
            sums.fill(Lanes::splat(smoothing / classes as f64));
            let mut ahead = Ahead::new(output, 1, 1, 0..output.len());
            for member in &self.members {
                let block = &predictions.blocks()[member.classifier];
                // With many classes, the time goes into reading the tile back from the second cache.
                if block.load_single(&groups, cast_slice_mut(tile), scales) {
                    flat_mut(scales).iter_mut().for_each(|scale| *scale *= 1.0 - smoothing);
                    add_member::<f32>(member, cast_slice(tile), scales, sums, &mut ahead);
                } else {
                    block.load(&groups, None, tile);
                    scales.fill(Lanes::splat(1.0 - smoothing));
                    add_member::<f64>(member, cast_slice(tile), scales, sums, &mut ahead);
                }
            }
            store_rows(sums, classes, output);
        }
    }
}

dispatch! {
    /// Adds a member's share to `sums`, with a factor for each row. Meanwhile it fetches the output.
    fn add_member<T: Transpose>[simd: S](
        member: &Member,
        tile: &[[T; 8]],
        scales: &[Lanes],
        sums: &mut [Lanes],
        pending: &mut Ahead,
    ) {
        let (mut ahead, height) = (*pending, scales.len());
        for &(class, output, value) in &member.singles {
            ahead.fetch_lines(height.div_ceil(2));
            let inputs = tile[output * height..][..height].iter().zip(scales);
            for (sum, (&input, &scale)) in sums[class * height..][..height].iter_mut().zip(inputs) {
                *sum = widen_all(input).times(simd, Lanes::splat(value)).times_plus(simd, scale, *sum);
            }
        }
        // The first arm repeats the second with a known height, which many classes always have.
        match scales.as_chunks::<PAIR>() {
            (scales @ [_], []) => add_bands(simd, member, tile, scales, sums, &mut ahead),
            (scales, []) => add_bands(simd, member, tile, scales, sums, &mut ahead),
            _ => add_bands(simd, member, tile, scales.as_chunks::<1>().0, sums, &mut ahead),
        }
        *pending = ahead;
    }
}

#[inline(always)]
fn add_bands<S: Simd, T: Transpose, const GROUPS: usize>(
    simd: S,
    member: &Member,
    tile: &[[T; 8]],
    scales: &[[Lanes; GROUPS]],
    sums: &mut [Lanes],
    ahead: &mut Ahead,
) {
    let (tile, sums) = (tile.as_chunks::<GROUPS>().0, sums.as_chunks_mut::<GROUPS>().0);
    let (mut rest, height) = (member.terms.as_slice(), scales.len());
    for &(classes, length) in &member.bands {
        let terms;
        (terms, rest) = rest.split_at(length as usize);
        for (at, scales) in scales.iter().enumerate() {
            ahead.fetch_lines(4 * GROUPS);
            let mut own = [[Lanes::ZERO; GROUPS]; 4];
            for (outputs, values) in terms {
                for row in 0..4 {
                    let inputs = &tile[outputs[row] as usize * height + at];
                    for g in 0..GROUPS {
                        own[row][g] =
                            widen_all(inputs[g]).times_plus(simd, Lanes::splat(values[row]), own[row][g]);
                    }
                }
            }
            for row in 0..4 {
                let sums = &mut sums[classes[row] as usize * height + at];
                for g in 0..GROUPS {
                    sums[g] = own[row][g].times_plus(simd, scales[g], sums[g]);
                }
            }
        }
    }
}
