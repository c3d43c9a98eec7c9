"""The user's choice between the compiled kernels and their numpy twins."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Literal

from cutwise import _kernels
from cutwise._parameters import choice

Backend = Literal["rust", "numpy"]


@contextmanager
def config_context(*, backend: Backend = "rust") -> Iterator[None]:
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
    module: ModuleType = _kernels.COMPILED
    if choice("backend", backend, ["rust", "numpy"]) == "numpy":
        from cutwise.reference import _kernels as module
    with _kernels.setting(_kernels.backend, module):
        yield


def current_backend() -> Backend:
    """A worker does not inherit the caller's `config_context`, and must be told."""
    return "rust" if _kernels.backend.get() is _kernels.COMPILED else "numpy"
