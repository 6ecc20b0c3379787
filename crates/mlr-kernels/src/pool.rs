//! A pool of a chosen size that still works after `fork`.
//!
//! A forked child has its parent's pools but none of their threads, so rayon's global pool would
//! hang there. These pools are kept with the id of the process that made them.

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};
use std::cell::Cell;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

/// How long an idle thread is kept awake. Waking takes up to a tenth of this, so a longer pause hides it.
const VIGIL: Duration = Duration::from_millis(2);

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

    /// Like [`run`](Self::run). Meanwhile the other threads watch for work, rather than sleep.
    pub fn run_awake<R: Send>(self, task: impl FnOnce() -> R + Send) -> R {
        if Self::is_inside() || matches!(self, Self::Caller) {
            return self.run(task);
        }
        self.run(|| {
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

/// This process's pool of that size, unless the system refuses the threads.
fn own_pool(count: usize) -> Option<Arc<ThreadPool>> {
    let build = || ThreadPoolBuilder::new().num_threads(count).build().ok().map(Arc::new);
    // A lock that was held at the moment of a fork is never released, so this does not wait.
    let Ok(mut pools) = POOLS.try_lock() else { return build() };
    let process = std::process::id();
    let kept = pools.iter().find(|(owner, pool)| *owner == process && pool.current_num_threads() == count);
    if let Some((_, pool)) = kept {
        return Some(Arc::clone(pool));
    }
    let pool = build()?;
    pools.push((process, Arc::clone(&pool)));
    Some(pool)
}
