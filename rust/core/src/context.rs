//! How a call runs: on how many threads, and how it is told to stop.

use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::{cushion, memory};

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
        }
    }

    /// Fails once the caller wants to stop, or memory is short. It reads the clock, so keep it
    /// out of inner loops.
    pub fn check(&self) -> Result<()> {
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

    /// Runs `work` on every task and returns the results, or the first error, in task order.
    ///
    /// Threads live for one call: a global pool would have no workers after `fork`.
    pub fn map<T: Send, R: Send>(
        &self,
        tasks: Vec<T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let helpers = self.threads.min(tasks.len()).saturating_sub(1);
        let attempt = |task| self.check().and_then(|()| memory::catch(|| work(task)));
        if helpers == 0 || !memory::has_room_for_threads(helpers) {
            return tasks.into_iter().map(attempt).collect();
        }
        let queue = Mutex::new(tasks.into_iter().enumerate());
        // Every task before a failed one has begun, so the first error is the same in each run.
        let failed = AtomicBool::new(false);
        let drain = || -> Vec<_> {
            std::iter::from_fn(|| queue.lock().ok().filter(|_| !failed.load(Relaxed))?.next())
                .map(|(index, task)| (index, attempt(task)))
                .inspect(|(_, result)| _ = failed.fetch_or(result.is_err(), Relaxed))
                .collect()
        };
        // glibc aborts if it has no memory to register a thread's destructor. So no work begins
        // until every helper has started, and waiting uses no channel, which would register one.
        let (caller, started, done) = (thread::current(), AtomicUsize::new(0), AtomicUsize::new(0));
        let tell = |count: &AtomicUsize| {
            count.fetch_add(1, Relaxed);
            caller.unpark();
        };
        let help = || {
            tell(&started);
            let results = drain();
            tell(&done);
            results
        };
        let mut results = thread::scope(|scope| {
            let closed_queue = queue.lock();
            // If the system refuses a thread, the others take its share.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, help).ok();
            let handles: Vec<_> = (0..helpers).filter_map(spawn).collect();
            while started.load(Relaxed) < handles.len() {
                thread::park_timeout(POLL_INTERVAL);
            }
            drop(closed_queue);
            let mut results = drain();
            // A helper that panics finishes without being done.
            while done.load(Relaxed) < handles.len() && !handles.iter().all(|h| h.is_finished()) {
                thread::park_timeout(POLL_INTERVAL);
                drop(self.check());
            }
            for handle in handles {
                results.extend(handle.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
            results
        });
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
