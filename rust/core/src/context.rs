//! How a call runs: on how many threads, and how it is told to stop.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::crew::Crew;
use crate::error::{Error, Result};
use crate::{cushion, memory, simd};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

type Poll = Box<dyn Fn() -> bool + Send + Sync>;

pub struct Context {
    pub threads: usize,
    /// Skips the shortcuts for large columns, so that tests can compare the two paths.
    pub plain: bool,
    wants_stop: Poll,
    /// Python runs signal handlers on one thread, so only the caller's thread polls.
    caller: ThreadId,
    last_poll: Mutex<Instant>,
    stopped: AtomicBool,
    crew: Mutex<Crew>,
}

impl Default for Context {
    fn default() -> Self {
        Self::new(1, || false)
    }
}

impl Context {
    pub fn new(threads: usize, wants_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self {
            threads: threads.max(1),
            plain: false,
            wants_stop: Box::new(wants_stop),
            caller: thread::current().id(),
            last_poll: Mutex::new(Instant::now()),
            stopped: AtomicBool::new(false),
            crew: Mutex::default(),
        }
    }

    /// Fails once the caller wants to stop, or memory is short. It reads the clock, so keep it
    /// out of inner loops.
    pub fn check(&self) -> Result<()> {
        // Whatever ran on this thread before may have left them in use.
        simd::release_wide_registers();
        if !cushion::restore() {
            return Err(Error::OutOfMemory);
        }
        if thread::current().id() == self.caller
            && !self.stopped.load(Relaxed)
            && let Ok(mut last_poll) = self.last_poll.lock()
            && last_poll.elapsed() >= POLL_INTERVAL
        {
            self.stopped.store((self.wants_stop)(), Relaxed);
            *last_poll = Instant::now();
        }
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// The number of tasks for `n_items`, with at most `most` in each, that keeps the threads
    /// busy for equally long.
    pub(crate) fn n_tasks(&self, n_items: usize, most: usize) -> usize {
        let fewest = n_items.div_ceil(most).max(1);
        fewest.next_multiple_of(self.threads.min(fewest)).min(n_items.max(1))
    }

    /// Runs `work` on every task and returns the results, or the first error, in task order.
    pub fn map<T: Send, R: Send>(
        &self,
        tasks: Vec<T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let n_helpers = self.threads.min(tasks.len()).saturating_sub(1);
        let attempt = |task| self.check().and_then(|()| memory::catch(|| work(task)));
        // Within another map's task, the crew is busy.
        let Some(mut crew) = (n_helpers > 0).then(|| self.crew.try_lock().ok()).flatten() else {
            return tasks.into_iter().map(attempt).collect();
        };
        let results = Mutex::new(memory::with_capacity(tasks.len()));
        let queue = Mutex::new(tasks.into_iter().enumerate());
        // Every task before a failed one has begun, so the first error is the same in each run.
        let failed = AtomicBool::new(false);
        let next = || queue.lock().ok().filter(|_| !failed.load(Relaxed))?.next();
        let drain = || {
            while let Some((index, task)) = next() {
                let result = attempt(task);
                failed.fetch_or(result.is_err(), Relaxed);
                results.lock().unwrap_or_else(PoisonError::into_inner).push((index, result));
            }
        };
        crew.run(n_helpers, &drain, || drop(self.check()));
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.check()?;
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_task_order() {
        let doubled = Context::new(4, || false).map((0..100).collect(), |task| Ok(2 * task));
        assert_eq!(doubled, Ok((0..200).step_by(2).collect()));
    }

    #[test]
    fn threads_get_equally_many_tasks() {
        let context = Context::new(2, || false);
        assert_eq!([0, 4, 5, 20].map(|n_items| context.n_tasks(n_items, 4)), [1, 1, 2, 6]);
    }

    #[test]
    fn a_task_may_map_tasks_of_its_own() {
        let context = Context::new(3, || false);
        let table = context.map(vec![1, 10], |a| context.map(vec![2, 3], |b| Ok(a * b)));
        assert_eq!(table, Ok(vec![vec![2, 3], vec![20, 30]]));
    }

    #[test]
    fn memory_that_any_thread_is_refused_is_an_error() {
        let greedy = |task| Ok(memory::filled(0u8, if task == 70 { usize::MAX } else { 1 }));
        assert_eq!(
            Context::new(4, || false).map((0..100).collect(), greedy),
            Err(Error::OutOfMemory)
        );
    }

    #[test]
    fn a_stop_reaches_every_thread() {
        let context = Context::new(3, || true);
        let endless = |_| -> Result<()> {
            loop {
                context.check()?;
            }
        };
        assert_eq!(context.map(vec![(); 3], endless), Err(Error::Interrupted));
    }
}
