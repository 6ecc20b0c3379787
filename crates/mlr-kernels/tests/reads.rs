//! The kernels that read without a check for each row, against plain loops.
//!
//! Each allocation ends with the last row, so under Valgrind a read past that row is an error.

use mlr_kernels::check::check;
use mlr_kernels::rows::{NARROW, StridedRows};
use mlr_kernels::{Ahead, Float, Lanes, flat, group_rows, narrow, wide};

/// Row `row` holds these numbers over their sum.
fn numerator(row: usize, output: usize) -> f64 {
    (1 + (3 * row + 5 * output) % 7) as f64
}

fn probability(row: usize, output: usize, width: usize) -> f64 {
    numerator(row, output) / (0..width).map(|output| numerator(row, output)).sum::<f64>()
}

fn read_every_row<T: Float>(count: usize, width: usize, stride: usize, convert: fn(f64) -> T) {
    let length = (count - 1) * stride + width;
    let values: Box<[T]> =
        (0..length).map(|at| convert(probability(at / stride, at % stride, width))).collect();
    let rows = StridedRows { values: &values, width, stride };
    let mut scales = vec![0.0; if width > NARROW { count } else { 0 }];
    assert!(check(rows, 0..count, &mut scales));
    let scales = StridedRows { values: &scales, width: 1, stride: 1 };

    let forward: Vec<usize> = (0..count).collect();
    let backward: Vec<usize> = (0..count).rev().collect();
    for order in [forward, backward] {
        let mut groups = Vec::new();
        group_rows(order.iter().copied(), &mut groups);
        let mut tile = vec![Lanes::ZERO; width * groups.len()];
        if width > NARROW {
            wide::load(rows, scales, &groups, &mut tile, &mut Ahead::default());
        } else {
            narrow::load(rows, &groups, None, &mut tile, &mut Ahead::default());
        }
        for (output, column) in tile.chunks(groups.len()).enumerate() {
            for (&row, found) in order.iter().zip(flat(column)) {
                let error = (found - probability(row, output, width)).abs();
                assert!(error < 1e-7, "row {row} of {count}, output {output} of {width}, stride {stride}");
            }
        }
    }
}

#[test]
fn every_width_is_read_up_to_the_last_row_and_no_further() {
    for width in (2..=21).chain([67]) {
        for stride in [width, 2 * width] {
            for count in 1..=33 {
                read_every_row(count, width, stride, |value| value);
                read_every_row(count, width, stride, |value| value as f32);
            }
        }
    }
}
