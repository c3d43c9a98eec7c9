"""What the documents of several models share: parameters, columns, classes and arrays."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._discretizers.base import Discretizer
from cutwise._saving import discretizers, parameters
from cutwise._saving.fields import Node
from cutwise._sklearn import input_names, record_columns
from cutwise._types import Floats

_T = TypeVar("_T")

# No fit gives more, and products of a few such numbers stay finite.
LARGEST = 1e100
BINS_KEYS = ("frozen", "bins")


def write_parameters(fitted: Any) -> dict[str, Any]:
    """A generator has moved on since the fit, and frozen bins are written as the fitted ones."""
    check_is_fitted(fitted)
    left_out = np.random.RandomState | FrozenEstimator
    return {
        name: None if isinstance(value, left_out) else parameters.write_value(name, value)
        for name, value in fitted.get_params(deep=False).items()
    }


def read_parameters(node: Node, kind: type[_T]) -> _T:
    """Only ``n_jobs`` is read by a prediction. A new fit checks the others."""
    fitted = parameters.from_parameters(node, kind)
    node.build(check.job_count, n_jobs=getattr(fitted, "n_jobs", None))
    return fitted


def write_discretizer(fitted: Any) -> dict[str, Any]:
    is_frozen = isinstance(fitted.discretizer, FrozenEstimator)
    return {"frozen": is_frozen, "bins": discretizers.write_discretizer(fitted.discretizer_)}


def read_discretizer(fields: dict[str, Node], fitted: Any) -> Discretizer:
    if fields["frozen"].flag():
        fitted.discretizer = FrozenEstimator(discretizers.read_discretizer(fields["bins"]))
    return discretizers.read_discretizer(fields["bins"])


def write_input(fitted: Any) -> dict[str, Any]:
    return {"columns": input_names(fitted, None), "named": hasattr(fitted, "feature_names_in_")}


def read_input(node: Node, fitted: Any) -> list[str]:
    """Gives the estimator its columns, and returns their names."""
    fields = node.members(["columns", "named"])
    names = [item.text() for item in fields["columns"].items()]
    fields["columns"].require(0 < len(set(names)) == len(names), "distinct names, at least one")
    record_columns(fitted, names, fields["named"].flag())
    return names


def write_classes(classes: NDArray[Any]) -> list[Any]:
    return [{"bytes": own.hex()} if isinstance(own, bytes) else own for own in classes.tolist()]


def read_classes(node: Node) -> NDArray[Any]:
    labels = list(map(_read_label, node.items()))
    kinds = {float if type(label) is int else type(label) for label in labels}
    is_usable = len(kinds) == 1 and len(set(labels)) == len(labels) >= 2
    node.require(is_usable, "two or more distinct labels of one type")
    return np.array(labels)


def _read_label(node: Node) -> Any:
    if not isinstance(node.value, dict):
        return node.value if type(node.value) in (str, bool, int) else node.number()
    digits = node.members(["bytes"])["bytes"]
    is_hexadecimal = len(digits.text()) % 2 == 0 and set(digits.text()) <= set("0123456789abcdef")
    digits.require(is_hexadecimal, "pairs of hexadecimal digits")
    return bytes.fromhex(digits.text())


def read_vector(
    node: Node, length: int | None, low: float = -LARGEST, high: float = LARGEST
) -> Floats:
    vector = np.array(node.numbers(length))
    node.require(((low <= vector) & (vector <= high)).all(), f"numbers from {low:g} to {high:g}")
    return vector


def read_matrix(node: Node, n_rows: int, n_columns: int) -> Floats:
    rows = [read_vector(row, n_columns) for row in node.items(n_rows)]
    return np.array(rows).reshape(n_rows, n_columns)


def read_share(node: Node) -> float:
    node.require(0 <= node.number() <= 1, "a number from 0 to 1")
    return node.number()
