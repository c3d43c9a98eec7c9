"""Which kernels run, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Literal, TypeVar

from joblib import cpu_count

from cutwise._parameters import choice, job_count

# Below this many values, starting a thread costs more than it saves.
_MIN_THREADED_SIZE = 20_000

_T = TypeVar("_T")
_backend = ContextVar("backend", default="rust")
_plain = ContextVar("plain", default=False)
_n_cores = cache(cpu_count)


@contextmanager
def _setting(variable: ContextVar[_T], value: _T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def config_context(*, backend: Literal["rust", "numpy"] = "rust") -> Iterator[None]:
    """Choose the kernels that the current thread uses inside a ``with`` block.

    Parameters
    ----------
    backend
        ``"numpy"`` runs the slow, readable reference in `cutwise.reference`.

    Examples
    --------
    >>> import cutwise
    >>> with cutwise.config_context(backend="numpy"):
    ...     cutwise.EqualWidthDiscretizer(2).fit([[0], [10]]).cuts_
    [array([5.])]
    """
    with _setting(_backend, choice("backend", backend, ["rust", "numpy"])):
        yield


@contextmanager
def plain_path() -> Iterator[None]:
    """Make the core sort every column in full, so that its shortcuts can be checked."""
    with _setting(_plain, True):
        yield


def use_reference() -> bool:
    return _backend.get() == "numpy"


def effort(n_jobs: int | None, size: int) -> tuple[int, bool]:
    """The last argument of every kernel, for a job that touches about ``size`` values."""
    threads = job_count(n_jobs)
    if size < _MIN_THREADED_SIZE:
        threads = 1
    elif threads < 0:
        threads = max(1, _n_cores() + 1 + threads)
    return threads, _plain.get()
