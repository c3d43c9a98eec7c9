"""Which kernels run, the compiled ones or their numpy twins, and on how many threads."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from joblib import cpu_count

import cutwise._core as _core
from cutwise._parameters import job_count
from cutwise._types import Effort

# Below this many values, starting a thread costs more than it saves.
_MIN_THREADED_SIZE = 20_000

_T = TypeVar("_T")
COMPILED = _core
backend: ContextVar[ModuleType] = ContextVar("backend", default=_core)
_plain = ContextVar("plain", default=False)
_n_cores = cache(cpu_count)

if TYPE_CHECKING:
    kernels = _core
else:

    class _Kernels:
        def __getattr__(self, name: str) -> Any:
            return getattr(backend.get(), name)

    kernels = _Kernels()


@contextmanager
def setting(variable: ContextVar[_T], value: _T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def plain_path() -> AbstractContextManager[None]:
    """Make the core sort every column in full, so that its shortcuts can be checked."""
    return setting(_plain, True)


def effort(n_jobs: int | None, size: int) -> Effort:
    """The last argument of every kernel, for a job that touches about ``size`` values."""
    threads = job_count(n_jobs)
    if size < _MIN_THREADED_SIZE:
        threads = 1
    elif threads < 0:
        threads = max(1, _n_cores() + 1 + threads)
    return threads, _plain.get()
