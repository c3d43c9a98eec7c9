"""Runs a function in a forked child, so that a hang, a crash or a cap ends only the child."""

import gc
import multiprocessing
import sys
import traceback
import warnings
from pathlib import Path

import pytest

# Only a deadlock takes this long. Work is capped by CPU time, which other jobs do not change.
DEADLOCK_SECONDS = 60

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and Linux's caps")


def in_child(function, *, cpu_seconds=30, megabytes=None):
    """What ``function`` returns or raises. ``megabytes`` caps the memory that it may add."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_report, args=(function, sender, cpu_seconds, megabytes))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fork")
        # The child must not finalise other tests' garbage, whose threads it does not have.
        gc.freeze()
        child.start()
        gc.unfreeze()
    sender.close()
    try:
        if not receiver.poll(DEADLOCK_SECONDS):
            pytest.fail("the child hangs")
        value, error = receiver.recv()
    except EOFError:
        child.join()
        pytest.fail(f"the child crashed or passed its cap on time (exit code {child.exitcode})")
    finally:
        child.kill()
        child.join()
        receiver.close()
    if error is not None:
        raise error
    return value


def _report(function, sender, cpu_seconds, megabytes):
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
    if megabytes is not None:
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        cap = pages * resource.getpagesize() + megabytes * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    try:
        sender.send((function(), None))
    except Exception as error:
        error.add_note(traceback.format_exc())
        sender.send((None, error))
