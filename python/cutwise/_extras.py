"""Optional dependencies, imported when a feature needs them."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import ``module``, or name the extra that provides it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}, which comes with cutwise's '{extra}' extra. "
            f"In a clone of cutwise, run: pip install '.[{extra}]'",
            name=error.name,
        ) from error
