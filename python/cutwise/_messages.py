"""What refusals and warnings share."""

import inspect
import reprlib
import warnings
from collections.abc import Iterable, Mapping
from contextvars import ContextVar

# While the command runs, what it calls each parameter, the target and each method's class.
flags: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)


def name_of(parameter: str) -> str:
    """As the user wrote it: in Python, or as a flag. A message names parameters only so."""
    return (flags.get() or {}).get(parameter, parameter)


class _Called:
    """``called.max_bins`` is `name_of` for use inside an f-string."""

    def __getattr__(self, parameter: str) -> str:
        if parameter.startswith("_"):
            raise AttributeError(parameter)
        return name_of(parameter)


called = _Called()


def setting(parameter: str, value: str) -> str:
    flag = name_of(parameter)
    return f'{parameter}="{value}"' if flag == parameter else f"{flag} {value}"


def switched_on(parameter: str) -> str:
    flag = name_of(parameter)
    return f"{parameter}=True" if flag == parameter else flag


def advice(parameter: str, value: str) -> str:
    """What to do, as a clause."""
    return f"{'set' if flags.get() is None else 'pass'} {setting(parameter, value)}"


def in_python(text: str) -> str:
    """Advice that the command's user could not follow."""
    return text if flags.get() is None else ""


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
