"""A user's own method, written as a function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any, Literal, NoReturn

from cutwise import _parameters as check
from cutwise._discretizers.base import CrispDiscretizer
from cutwise._fitting.function import takes_weights
from cutwise._pickling import pickled_as
from cutwise._types import Kind, Spec


@pickled_as("unsaved function")
@dataclass(frozen=True)
class UnsavedFunction:
    """What a loaded discretizer has in place of its function, since a file holds no code."""

    name: str

    def __call__(self, *arguments: Any) -> NoReturn:
        raise ValueError(
            f"this discretizer was loaded from a file, which holds its bins but not the code of "
            f"{self.name!r}. To fit it again, pass the function to set_params."
        )


def name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, UnsavedFunction):
        return function.name
    return str(getattr(function, "__name__", type(function).__name__))


@pickled_as("FunctionDiscretizer")
@dataclass(repr=False, eq=False)
class FunctionDiscretizer(CrispDiscretizer):
    """Bins at the cuts that your own function finds in each column.

    The result has all that other discretizers have: tables, edits, encodings, plots and exports.
    A saved file holds the bins and the function's name, but never its code.

    A pickle refers to the function by its name, so it cannot hold a ``lambda``. The function gets
    copies, which it may change. Times arrive as seconds since the column's earliest, and categories
    are refused. A single number is one cut, and a repeated cut counts once.

    Sampling weights arrive scaled to their effective size. For a function without ``sample_weight``
    they are rounded, so that their running sum stays within half a row, and frequency weights must
    be whole.

    Parameters
    ----------
    function
        ``function(x, y)`` returns a column's inner cuts, in increasing order. ``x`` holds the
        column's values, sorted, as float64, without the missing, infinite and special ones. ``y``
        holds those rows' labels or amounts, or is None if the fit has no target. A function with
        a parameter ``sample_weight`` gets the weights there. Any other gets each row as often as
        its weight says. It is not called on a column with fewer than two distinct values.
    closed
        ``"left"`` sends a value on a cut to the upper bin, ``"right"`` to the lower.

    Examples
    --------
    >>> def between_class_means(x, y):
    ...     return [(x[y == "low"].mean() + x[y == "high"].mean()) / 2]
    >>> X, y = [[1], [3], [None], [8], [12]], ["low", "low", "low", "high", "high"]
    >>> FunctionDiscretizer(between_class_means).fit(X, y).cuts_
    [array([6.])]
    """

    _method = "function"

    function: Callable[..., Any]
    closed: Literal["left", "right"] = "left"

    def _reads_size(self) -> bool:
        return True

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        if categories := [name for name, kind in kinds.items() if kind == "category"]:
            raise ValueError(
                f"function finds cuts in numbers and times, but column {categories[0]!r} holds "
                "categories. Give that column another method in per_column."
            )
        return super()._specs(kinds)

    def _parameters(self) -> Spec:
        wanted = "a function of x and y that returns the cuts"
        if not callable(self.function):
            raise TypeError(check.refusal("function", wanted, self.function))
        weights = {"sample_weight": None} if takes_weights(self.function) else {}
        try:
            signature(self.function).bind(None, None, **weights)
        except TypeError as error:
            raise TypeError(f"function must be {wanted}, but cannot take them: {error}") from None
        except ValueError:
            # A compiled function may not tell its signature.
            pass
        closed = check.choice("closed", self.closed, ["left", "right"])
        return {"function": self.function, "closed": closed}
