//! Steers the order in which a library factors a step's system.
//!
//! Both libraries order by minimum degree, and take no order from the caller. An equation of Ct2 has
//! few terms, so they eliminate the equations first, which joins all the Hessian's blocks into one dense
//! matrix as large as the face. Eliminating the blocks first leaves a dense matrix only as large as Ct2.
//!
//! That order fills each equation with the blocks that it touches. Storing this fill beforehand, as
//! zeros, costs the factor little, and raises the equations' degree so that the libraries choose it.

use crate::variables::Variables;
use mlr_core::cost::BlockDiagonal;
use std::ops::Range;

/// Eliminating a block, with as many equations as it has rows, takes this many times the work of the
/// block alone: (2n)³ − n³.
const BLOCK_WORK: f64 = 7.0;
/// The zeros also slow each product with the matrix, so they must save this factor in the factorisation.
const LEAST_GAIN: f64 = 2.0;

/// For each shared column, the variables to store in its equation. There are none if the libraries'
/// own order is about as good.
pub fn fill(variables: &Variables, hessian: &BlockDiagonal) -> Vec<Vec<usize>> {
    // The variables that are not weights follow the entries' order, so each class has a range of them.
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for (entries, _) in hessian.blocks() {
        let count =
            variables.of_entry[entries].iter().filter(|&&variable| variable < variables.weights.start);
        let start = blocks.last().map_or(0, |block| block.end);
        blocks.push(start..start + count.count());
    }

    let cube = |size: usize| (size as f64).powi(3);
    let equations_first = cube(variables.count() - variables.equations());
    let blocks_first =
        cube(variables.equations()) + BLOCK_WORK * blocks.iter().map(|block| cube(block.len())).sum::<f64>();
    if equations_first < LEAST_GAIN * blocks_first {
        return Vec::new();
    }
    let block_of = |&part: &usize| blocks[blocks.partition_point(|block| block.end <= part)].clone();
    variables.columns.iter().map(|column| column.parts.iter().flat_map(block_of).collect()).collect()
}
