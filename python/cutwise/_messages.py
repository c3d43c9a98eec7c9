"""What refusals and warnings share."""

import inspect
import reprlib
import warnings
from collections.abc import Iterable


def list_names(names: Iterable[object]) -> str:
    shortener = reprlib.Repr()
    shortener.maxlist = 30
    shortener.maxstring = 80
    return shortener.repr(list(names))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Points at the user's own line, however deep in cutwise or scikit-learn the cause lies."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith(("cutwise.", "sklearn.")):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)
