//! The threads that help one call, from its first parallel step to its end.
//!
//! A joint fit has hundreds of steps of a fraction of a millisecond, which is less than it takes to
//! start a thread. A global pool would do too, but it would have no workers after `fork`.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use crate::memory;

/// Waking a thread is slow too, so one that waits first spins, then yields, and only then sleeps.
const SPINNING: Duration = Duration::from_micros(50);
const YIELDING: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_millis(50);

type Work<'a> = &'a (dyn Fn() + Sync);

#[derive(Default)]
pub struct Crew {
    board: Arc<Board>,
    helpers: Vec<Helper>,
}

/// What the leader and its helpers share.
#[derive(Default)]
struct Board {
    /// The present work and its leader, for as long as a helper may still join.
    posted: Mutex<Option<(Work<'static>, Thread)>>,
    n_working: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    is_dismissed: AtomicBool,
}

struct Helper {
    /// The helper clears it as it answers.
    is_called: Arc<AtomicBool>,
    handle: JoinHandle<()>,
}

impl Crew {
    /// Runs `work` here, and on those of `n_helpers` threads that come before it ends here.
    /// While the others finish, this thread calls `meanwhile` now and then.
    pub fn run(&mut self, n_helpers: usize, work: Work, meanwhile: impl Fn()) {
        self.hire(n_helpers);
        // SAFETY: only the lifetime changes. A helper takes the work under the lock, and counts
        // itself before it lets go. `Posting` takes the work down, and then waits until that count
        // is 0, on every way out of this function.
        let unbounded = unsafe { std::mem::transmute::<Work, Work<'static>>(work) };
        let posting = Posting(&self.board);
        *locked(&self.board.posted) = Some((unbounded, thread::current()));
        self.helpers.iter().take(n_helpers).for_each(Helper::call);
        work();
        posting.close(meanwhile);
        let panic = locked(&self.board.panic).take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }

    /// If the system refuses a thread, the others take its share.
    fn hire(&mut self, n_helpers: usize) {
        let n_new = n_helpers.saturating_sub(self.helpers.len());
        if n_new == 0 || !memory::has_room_for_threads(n_new) {
            return;
        }
        self.helpers.extend((0..n_new).filter_map(|_| Helper::start(self.board.clone())));
        // glibc aborts if it has no memory to register a thread's destructor. So no work begins
        // until every helper has started, and waiting uses no channel, which would register one.
        wait_until(|| self.helpers.iter().all(|helper| !helper.is_called.load(SeqCst)), || ());
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.board.is_dismissed.store(true, SeqCst);
        self.helpers.iter().for_each(Helper::call);
        self.helpers.drain(..).for_each(|helper| drop(helper.handle.join()));
    }
}

impl Helper {
    fn start(board: Arc<Board>) -> Option<Self> {
        let (is_called, leader) = (Arc::new(AtomicBool::new(true)), thread::current());
        let call = is_called.clone();
        let serve = move || {
            call.store(false, SeqCst);
            leader.unpark();
            while !board.is_dismissed.load(SeqCst) {
                wait_until(|| call.load(SeqCst), || ());
                call.store(false, SeqCst);
                board.join();
            }
        };
        Some(Self { is_called, handle: thread::Builder::new().spawn(serve).ok()? })
    }

    fn call(&self) {
        self.is_called.store(true, SeqCst);
        self.handle.thread().unpark();
    }
}

impl Board {
    /// Takes part in the posted work, if there still is any.
    fn join(&self) {
        let posted = locked(&self.posted);
        let Some((work, leader)) = posted.clone() else { return };
        self.n_working.fetch_add(1, SeqCst);
        drop(posted);
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
            *locked(&self.panic) = Some(panic);
        }
        self.n_working.fetch_sub(1, SeqCst);
        leader.unpark();
    }
}

/// Work on the board. No helper is left in it once this is dropped, even by a panic.
struct Posting<'a>(&'a Board);

impl Posting<'_> {
    fn close(&self, meanwhile: impl Fn()) {
        *locked(&self.0.posted) = None;
        wait_until(|| self.0.n_working.load(SeqCst) == 0, meanwhile);
    }
}

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        self.close(|| ());
    }
}

/// Whoever makes `is_ready` true must then unpark this thread.
fn wait_until(is_ready: impl Fn() -> bool, between_naps: impl Fn()) {
    let start = Instant::now();
    while !is_ready() {
        match start.elapsed() {
            waited if waited < SPINNING => std::hint::spin_loop(),
            waited if waited < YIELDING => thread::yield_now(),
            _ => {
                thread::park_timeout(NAP);
                between_naps();
            }
        }
    }
}

/// Nothing panics while it holds one of these locks.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn the_same_threads_serve_every_step() {
        let (mut crew, seen, all) = (Crew::default(), Mutex::new(HashSet::new()), Barrier::new(3));
        for _ in 0..20 {
            let work = || {
                locked(&seen).insert(thread::current().id());
                all.wait();
            };
            crew.run(2, &work, || ());
        }
        assert_eq!(locked(&seen).len(), 3);
    }

    #[test]
    fn a_panic_on_either_side_reaches_the_leader_after_all_have_left() {
        for leader_panics in [true, false] {
            let (leader, both, n_left) = (thread::current(), Barrier::new(2), AtomicUsize::new(0));
            let work = || {
                both.wait();
                if (thread::current().id() == leader.id()) == leader_panics {
                    resume_unwind(Box::new(()));
                }
                thread::sleep(Duration::from_millis(20));
                n_left.fetch_add(1, SeqCst);
            };
            let mut crew = Crew::default();
            assert!(catch_unwind(AssertUnwindSafe(|| crew.run(1, &work, || ()))).is_err());
            assert_eq!(n_left.load(SeqCst), 1);
        }
    }
}
