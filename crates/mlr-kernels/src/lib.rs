//! Vector instructions, tiles and threads for the other `mlr` crates. It is internal, and its
//! interface may change in any release.
//!
//! The kernels know nothing of classifiers or costs. They read the caller's row-major `f32` or
//! `f64` rows in place, a few hundred at a time, and turn them on their side so that one
//! instruction works on eight samples. Speed then does not depend on the number of classes.
//!
//! [`dense`] serves the softmax models. Its matrices are owned, column-major and in either precision.
//!
//! # Words
//!
//! ```text
//!      rows, as given                       a tile of 2 groups and 3 columns
//!    0  a0  b0  c0
//!    1  a1  b1  c1                          column a      column b      column c
//!    ⋮                     ──▶   group 0    [a0 … a7 ]    [b0 … b7 ]    [c0 … c7 ]
//!   15  a15 b15 c15              group 1    [a8 … a15]    [b8 … b15]    [c8 … c15]
//! ```
//!
//! | word | meaning |
//! | --- | --- |
//! | group | Eight rows, given by their positions ([`RowGroup`]). They need not be consecutive. The last group is padded with repeats of a real row, which get no weight. |
//! | lane | One row's place in a group. [`Lanes`] holds one value for each. |
//! | quad | Four neighbouring values of each row of a group: what one transposition turns. |
//! | tile | A column-major `f64` matrix that fits in cache, as a slice of [`Lanes`]. Its *height* is its number of groups. Column `c` of group `g` is at `c × height + g`. |
//! | narrow, wide | Rows of up to [`NARROW`](rows::NARROW) values, and longer ones. A narrow row's sum is recomputed on each read, and a wide one's is stored. |
//! | run | Groups whose rows all belong to one class, and make one tile. Cross-entropy works run by run, since a sample touches only its own class's coefficients. |
//! | chunk | Runs whose rows lie in the same stretch of memory. They are read together, so that each cache line is fetched once. |
//! | stripe | One task's range of rows, chunks or classes ([`parallel::stripes`]). |
//! | band | Four rows of a sparse matrix that are multiplied together, so that their sums overlap in the processor ([`SparseMatrix`]). |
//! | work | About how many values a job reads. It decides whether threads are worth waking. |
//!
//! # The same bits on any number of threads
//!
//! Stripes depend only on a job's size, and their results are combined in order. The instruction set
//! is chosen once, at run time ([`instructions`]). Another set may round differently.
//!
//! # Unsafe code
//!
//! There are three operations: a prefetch, a request for huge pages, and the read of a quad in
//! [`rows`], whose bounds are checked once for many rows. Every public function is safe.
//!
//! A check for each row would take from 1.5 to 2.4 times as many instructions in each of the three
//! kernels that read quads (AVX2, counted by Callgrind). Valgrind watches those reads with
//!
//! ```sh
//! CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="valgrind -q --error-exitcode=1 --partial-loads-ok=no" \
//!     cargo test -p mlr-kernels --test reads
//! ```

mod ahead;
pub mod check;
pub mod dense;
mod gram;
pub mod instructions;
mod lanes;
mod log_loss;
pub mod memory;
pub mod narrow;
pub mod outer;
pub mod parallel;
mod pool;
pub mod rows;
mod sparse;
mod store;
mod symmetric;
mod transpose;
mod vector;
pub mod wide;

pub use ahead::Ahead;
pub use gram::{add_gram, add_tile_product, as_matrix, mirror_lower};
pub use lanes::{Lanes, RowGroup, flat, flat_mut, group_range, group_rows, grown, tile_groups};
pub use log_loss::{log_loss, log_loss_of_sums, unweighted_log_loss_of_sums};
pub use sparse::SparseMatrix;
pub use store::store_rows;
pub use symmetric::add_block_products;
pub use transpose::Float;
pub use vector::{
    add, add_row_squares, axpy, column_dots, combine_columns, dot, exp, keep_least, largest, ln,
    scale_columns, sum, vectorised,
};

pub(crate) use lanes::dispatch;
