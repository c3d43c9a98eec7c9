"""What the user sees on standard error: notes, progress, and one line for a failure."""

import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from inspect import signature

import pyarrow as pa
import typer
from rich import progress
from rich.console import Console

from cutwise._cli.flags import flag
from cutwise._discretizers.registry import methods
from cutwise._discretizers.table import TableDiscretizer
from cutwise._kernels import setting
from cutwise._messages import flags
from cutwise._models.joint.estimators import JointRegressor
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._reports.report import printable
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.options import ReadOptions

_REFUSALS = (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError)

_notes: list[str] = []
_signals: list[int] = []


def note(*messages: str) -> None:
    """Notes wait until the command succeeds, so that a failure is one line."""
    _notes.extend(messages)


def say_notes() -> None:
    """For a command that has got past its refusals, and will now run for long."""
    for message in dict.fromkeys(_notes):
        _say(message)
    _notes.clear()


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def _progress_bar(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function that adds to the count. Only a terminal shows the bar."""
    columns = (
        progress.TextColumn(title, markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task(title, total=total)

    def advance(done: int) -> None:
        # The first exception is lost if it lands in a finaliser, or in a library that catches all.
        if _signals:
            raise KeyboardInterrupt
        bar.advance(task, done)

    with bar if sys.stderr.isatty() else nullcontext():
        yield advance


def open_files(arguments: Sequence[str], options: ReadOptions) -> Files:
    return Files(arguments, options, note, _progress_bar)


@cache
def _flags() -> dict[str, str]:
    classes = [Scorecard, TableDiscretizer, *(method.discretizer for method in methods().values())]
    classes.append(JointRegressor)
    parameters = {name for cls in classes for name in signature(cls).parameters}
    parameters |= {
        "by",
        "every",
        "max_cells",
        "scoring",
        "classifier",
    }
    parameters |= {"exposure", "times", "points", "explain"}
    titles = {method.discretizer.__name__: f"method {n!r}" for n, method in methods().items()}
    renamed = {"y": "the target", "random_state": "--seed", "per_column": "--cuts"}
    return {name: flag(name) for name in parameters} | titles | renamed


@contextmanager
def reporting() -> Iterator[None]:
    """Turns each warning, and a refusal or a signal, into one line that names flags."""

    def stop(number: int, _: object) -> None:
        _signals.append(number)
        raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    # Windows has no hang-up, and nohup has it ignored.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    handlers = {number: signal.signal(number, stop) for number in numbers}
    try:
        with warnings.catch_warnings(), setting(flags, _flags()):
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_: note(f"Warning: {message}")
            yield
            sys.stdout.flush()
        say_notes()
    except BaseException as error:
        # Arrow wraps an interrupt in an error of its own.
        if _signals:
            # After a hang-up there is no terminal to write to.
            with suppress(OSError):
                _say("cutwise: interrupted")
            raise typer.Exit(128 + _signals[0]) from None
        if not isinstance(error, (*_REFUSALS, pa.ArrowException)):
            raise
        # A reader such as `head` closes the pipe when it has seen enough.
        if not isinstance(error, BrokenPipeError):
            _say(f"cutwise: {_one_line(error)}")
        _discard_unwritable_output()
        raise typer.Exit(1) from None
    finally:
        _notes.clear()
        _signals.clear()
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _one_line(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory. Choose fewer --columns, or lower --max-cells."
    return str(error).partition("\n")[0]


def _discard_unwritable_output() -> None:
    """Otherwise Python tries again on exit, and prints a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
