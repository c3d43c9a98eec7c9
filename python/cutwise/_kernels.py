"""The compiled kernels, or their numpy twins of the same names."""

from typing import TYPE_CHECKING, Any

from cutwise import _core
from cutwise._config import use_reference

if TYPE_CHECKING:
    from cutwise import _core as kernels
else:

    class _Kernels:
        def __getattr__(self, name: str) -> Any:
            if not use_reference():
                return getattr(_core, name)
            from cutwise.reference import _kernels

            return getattr(_kernels, name)

    kernels = _Kernels()

__all__ = ["kernels"]
