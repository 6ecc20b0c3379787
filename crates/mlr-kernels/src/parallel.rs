//! Threads that never change a result.
//!
//! Work is split by its size alone, and partial results are combined in order. The threads are
//! as many as the current rayon pool has, or as [`with_threads`] asks for. Small jobs start none.

use super::pool::Threads;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use super::pool::with_threads;

/// The least work worth sharing, in values read from memory. It trades the time to wake threads
/// against the time that they save.
const THRESHOLD: usize = 300_000;
/// The same within a pool, whose threads are mostly awake. See [`enter`].
const AWAKE_THRESHOLD: usize = 30_000;

/// The most stripes worth making: enough to keep a large machine's threads evenly busy.
pub const MAX_STRIPES: usize = 64;

/// The `work` of items that are each large, such as whole fits, and so are always shared.
pub const ALWAYS: usize = usize::MAX;
/// The `work` of a job that must stay on its thread, because it is already a part of a shared one.
pub const NEVER: usize = 0;

/// The number of threads that large jobs use. No result may depend on it.
pub fn threads() -> usize {
    Threads::count()
}

/// Maps the items in order, on several threads if the total `work` is large.
pub fn map<T: Send, R: Send>(items: Vec<T>, work: usize, task: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
    let threshold = if Threads::is_inside() { AWAKE_THRESHOLD } else { THRESHOLD };
    if work < threshold || items.len() < 2 {
        return items.into_iter().map(task).collect();
    }
    // Only this part is compiled for each caller. Rayon's generic code would add much to the time of a build.
    let slots: Vec<Mutex<(Option<T>, Option<R>)>> =
        items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    for_each_index(slots.len(), &|index| {
        let mut slot = slots[index].lock().unwrap_or_else(PoisonError::into_inner);
        slot.1 = slot.0.take().map(&task);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

fn for_each_index(count: usize, task: &(dyn Fn(usize) + Sync)) {
    let longest_task = count.div_ceil(MAX_STRIPES);
    match Threads::get() {
        Threads::Caller => (0..count).for_each(task),
        threads => threads.run(|| (0..count).into_par_iter().with_max_len(longest_task).for_each(task)),
    }
}

/// Runs a task that will call [`map`] many times, each with about this much `work`.
///
/// From outside the pool, each call would wake the threads and put the caller to sleep, which takes as long
/// as a small job. So the task moves into the pool, and the other threads stay awake through short pauses.
pub fn enter<R: Send>(work: usize, task: impl FnOnce() -> R + Send) -> R {
    if work < AWAKE_THRESHOLD { task() } else { Threads::run_awake(task) }
}

/// [`enter`] for a whole job on this many values. It may share only a pass or two, so it must be larger to gain.
pub fn enter_job<R: Send>(values: usize, task: impl FnOnce() -> R + Send) -> R {
    const VALUES_PER_WORK: usize = 4;
    enter(values / VALUES_PER_WORK, task)
}

/// Splits `0..count` into at most `most` even ranges: one if the `work` is small, more as it grows.
pub fn stripes(count: usize, work: usize, most: usize) -> Vec<Range<usize>> {
    // A job up to the higher threshold gets two stripes, the fewest that can be shared.
    let shared = (work.saturating_mul(2) / THRESHOLD).next_power_of_two().max(2);
    let wanted = if work < AWAKE_THRESHOLD { 1 } else { shared };
    let stripes = wanted.min(most).min(count).max(1);
    (0..stripes).map(|stripe| stripe * count / stripes..(stripe + 1) * count / stripes).collect()
}

/// Splits a slice into consecutive pieces of the given lengths.
pub fn split_mut<T>(mut slice: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.into_iter().map(|length| slice.split_off_mut(..length).unwrap_or_default()).collect()
}
