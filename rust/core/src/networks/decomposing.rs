//! Running a matrix decomposition, which may fail or take long.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::{Context, Error, Result, memory};

pub fn failure(decomposition: &str) -> Error {
    Error::Invalid(format!(
        "the {decomposition} decomposition of the hidden layer failed; \
         try fewer neurons or another random_state"
    ))
}

/// Runs `work`, of about `operations` multiplications, and still answers a request to stop.
///
/// faer cannot be stopped halfway. Long work therefore gets a thread of its own, which after a
/// stop is left to finish unobserved.
pub fn stoppable<T: Send + 'static>(
    context: &Context,
    operations: f64,
    work: impl Fn() -> Result<T> + Send + Sync + 'static,
) -> Result<T> {
    const BRIEF: f64 = 5e8;
    context.check()?;
    if operations < BRIEF || !memory::has_room_for_threads(1) {
        return work();
    }
    let work = Arc::new(work);
    let (sender, receiver) = mpsc::channel();
    let handed_over = work.clone();
    if thread::Builder::new()
        .spawn(move || drop(sender.send(memory::catch(&*handed_over))))
        .is_err()
    {
        return work();
    }
    loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => context.check()?,
            Err(RecvTimeoutError::Disconnected) => return Err(failure("matrix")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_work_gives_its_result() {
        assert_eq!(stoppable(&Context::default(), f64::MAX, || Ok(7)), Ok(7));
    }

    #[test]
    fn a_stop_does_not_wait_for_long_work() {
        let endless = || -> Result<()> {
            loop {
                thread::park();
            }
        };
        assert_eq!(
            stoppable(&Context::new(1, || true), f64::MAX, endless),
            Err(Error::Interrupted)
        );
    }
}
