//! A pool of a chosen size that still works after `fork`.
//!
//! A forked child has its parent's pools but none of their threads, so rayon's global pool would
//! hang there. These pools are kept with the id of the process that made them.
//!
//! A thread that waits within one job takes up any other task of its pool, and cannot return before that
//! ends. So callers on different threads get different pools, and never wait for each other.

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};
use std::cell::Cell;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

/// How long an idle thread is kept awake. Waking takes up to a tenth of this, so a longer pause hides it.
const VIGIL: Duration = Duration::from_millis(2);

/// The most pools of one size. With more callers at once the cores are all busy, and the rest work alone.
const MAX_POOLS: usize = 4;

thread_local! {
    static WANTED: Cell<Option<NonZeroUsize>> = const { Cell::new(None) };
}

/// Each pool with the id of its process. None is dropped, since that would signal absent threads.
static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());

/// Runs `task` on this thread, and any large job within it on `count` threads.
pub fn with_threads<R>(count: NonZeroUsize, task: impl FnOnce() -> R) -> R {
    struct Restore(Option<NonZeroUsize>);

    impl Drop for Restore {
        fn drop(&mut self) {
            WANTED.set(self.0);
        }
    }

    let _restore = Restore(WANTED.replace(Some(count)));
    task()
}

/// Where a large job runs.
pub(super) enum Threads {
    /// The calling thread alone.
    Caller,
    /// The current rayon pool.
    Current,
    Own(Arc<ThreadPool>),
}

impl Threads {
    pub fn count() -> usize {
        WANTED.get().map_or_else(rayon::current_num_threads, NonZeroUsize::get)
    }

    pub fn get() -> Self {
        match WANTED.get().map(NonZeroUsize::get) {
            None => Self::Current,
            Some(1) => Self::Caller,
            Some(count) => own_pool(count).map_or(Self::Caller, Self::Own),
        }
    }

    pub fn run<R: Send>(self, task: impl FnOnce() -> R + Send) -> R {
        match self {
            Self::Caller => task(),
            Self::Current => rayon::scope(|_| task()),
            Self::Own(pool) => pool.install(task),
        }
    }

    /// Runs a whole job on a thread of a pool, whose other threads watch for work meanwhile, rather than sleep.
    ///
    /// That is never rayon's global pool, in which the job would hold up other callers.
    pub fn run_awake<R: Send>(task: impl FnOnce() -> R + Send) -> R {
        let count = Self::count();
        let is_placed = count == 1 || (Self::is_inside() && WANTED.get().is_none());
        if is_placed {
            return task();
        }
        let Some(pool) = own_pool(count) else { return with_threads(NonZeroUsize::MIN, task) };
        pool.install(|| {
            let running = Arc::new(());
            keep_others_awake(Arc::downgrade(&running));
            task()
        })
    }

    /// Whether this thread belongs to a pool.
    pub fn is_inside() -> bool {
        rayon::current_thread_index().is_some()
    }
}

/// Each other thread of the current pool looks for work until `running` is dropped, or has found none for a while.
fn keep_others_awake(running: Weak<()>) {
    let own = rayon::current_thread_index();
    rayon::spawn_broadcast(move |thread| {
        let mut last_busy = Instant::now();
        while Some(thread.index()) != own && running.strong_count() > 0 && last_busy.elapsed() < VIGIL {
            match rayon::yield_now() {
                Some(Yield::Executed) => last_busy = Instant::now(),
                _ => std::thread::yield_now(),
            }
        }
    });
}

/// A pool of that size in this process that nobody is using, unless there are too many or the system refuses the threads.
fn own_pool(count: usize) -> Option<Arc<ThreadPool>> {
    let build = || ThreadPoolBuilder::new().num_threads(count).build().ok().map(Arc::new);
    // A lock that was held at the moment of a fork is never released, so this does not wait.
    let Ok(mut pools) = POOLS.try_lock() else { return build() };
    let process = std::process::id();
    let kept =
        || pools.iter().filter(|(owner, pool)| *owner == process && pool.current_num_threads() == count);
    if let Some((_, pool)) = kept().find(|(_, pool)| Arc::strong_count(pool) == 1) {
        return Some(Arc::clone(pool));
    }
    if kept().count() >= MAX_POOLS {
        return None;
    }
    let pool = build()?;
    pools.push((process, Arc::clone(&pool)));
    Some(pool)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parallel::{ALWAYS, enter, map};
    use std::sync::mpsc;

    /// Each job waits for all the others to have done some work, which they cannot if it holds them up.
    #[test]
    fn no_caller_waits_for_anothers_job() {
        let callers = MAX_POOLS + 3;
        for count in [None, NonZeroUsize::new(2)] {
            let (report, reports) = mpsc::channel();
            let gate = std::sync::RwLock::new(());
            std::thread::scope(|scope| {
                let _shut = gate.write().unwrap();
                let job = || {
                    enter(ALWAYS, || {
                        report.send(map(vec![1, 2], ALWAYS, |item| 2 * item)).unwrap();
                        drop(gate.read());
                    })
                };
                for _ in 0..callers {
                    scope.spawn(move || count.map_or_else(job, |count| with_threads(count, job)));
                }
                for _ in 0..callers {
                    assert_eq!(reports.recv_timeout(Duration::from_secs(60)), Ok(vec![2, 4]));
                }
            });
        }
    }
}
