"""What a comparison runs, from the several forms that its arguments may take."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from cutwise import _parameters as check
from cutwise._binning.binning import binning_of
from cutwise._data.columns import dtype_of
from cutwise._data.schema import Schema
from cutwise._data.table import Input, as_frame, as_matrix
from cutwise._discretizers.base import fit_for_model, is_method, traits_of
from cutwise._discretizers.registry import make_discretizer
from cutwise._discretizers.table import TableDiscretizer
from cutwise._models.base import ClassCodes, read_classes_to_bin_by
from cutwise._models.discretizing import positions_in, with_column_per_bin


class DataSet(NamedTuple):
    name: str
    X: Any
    y: NDArray[Any]
    codes: ClassCodes
    # The columns of numbers that no model may use, by position: each one's name and the reason.
    left_out: dict[int, tuple[str, str]]


class Candidate(NamedTuple):
    name: str
    n_bins: int | None
    discretizer: Any  # None passes the columns on as they are
    is_by_name: bool

    def for_data(self, data: DataSet) -> Any:
        """A method's name bins every kind of column."""
        frame = as_frame(data.X)
        if self.is_by_name and frame is not None and any(map(_is_other_kind, frame.iter_columns())):
            return TableDiscretizer(self.discretizer, kinds="all")
        return self.discretizer

    def blanks(self, data: DataSet) -> list[int]:
        """The columns that it must not see. The user's own table may name them on purpose."""
        return [] if isinstance(self.discretizer, TableDiscretizer) else list(data.left_out)


def _is_other_kind(column: Any) -> bool:
    dtype = dtype_of(column)
    return bool(dtype.is_temporal() or dtype in (nw.String, nw.Categorical, nw.Enum))


def read_data_sets(data: Any) -> list[DataSet]:
    named = data if isinstance(data, Mapping) else {"data": data}
    if not named or not all(isinstance(p, tuple | list) and len(p) == 2 for p in named.values()):
        raise TypeError(check.refusal("data", "a pair (X, y), or a dict of such pairs", data))
    data_sets = []
    for name, (X, y) in named.items():
        try:
            X = as_matrix(X) if as_frame(X) is None else X
            given = Input(X)
            y = given.series(y).to_native() if isinstance(y, str) else y
            schema = Schema.of_mixed(given, y, None)
            classes, target = read_classes_to_bin_by(given, schema, y)
            codes: Any = target.codes
            left_out = _unusable_numbers(given, schema, y)
        except (TypeError, ValueError) as error:
            error.add_note(f"In the data set {name!r}.")
            raise
        data_sets.append(DataSet(str(name), X, classes[codes], codes, left_out))
    return data_sets


def _unusable_numbers(given: Input, schema: Schema, y: Any) -> dict[int, tuple[str, str]]:
    """Identifiers and the target. A fold may have too few of the row numbers to show them."""
    contents = zip(schema.names, schema.kinds, strict=True)
    numbers = {name for name, held in contents if held == "number"}
    if numbers:
        trial = fit_for_model(TableDiscretizer("width", target_type="classes"), given.native, y)
        schema = binning_of(trial).schema
    positions, unusable = positions_in(given, schema), numbers.union(schema.withheld)
    return {positions[name]: (name, why) for name, why in schema.left_out if name in unusable}


def read_candidates(methods: Any, n_bins: Any) -> list[Candidate]:
    counts = _bin_counts(n_bins)
    candidates = []
    for name, method in named_entries("methods", methods, _name, "mufcm").items():
        discretizer = _estimator(method)
        candidate = Candidate(name, None, discretizer, isinstance(method, str))
        if discretizer is None or "n_bins" not in discretizer.get_params(deep=False):
            candidates.append(candidate)
        elif not counts:
            own = discretizer.n_bins
            candidates.append(candidate._replace(n_bins=own if np.ndim(own) == 0 else None))
        else:
            candidates += [
                candidate._replace(n_bins=n, discretizer=clone(discretizer).set_params(n_bins=n))
                for n in counts
            ]
    return candidates


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)


def _bin_counts(n_bins: Any) -> list[int]:
    if n_bins is None:
        return []
    counts = [check.integer("n_bins", count, 1, 2**31) for count in _listed(n_bins)]
    if not counts:
        raise ValueError(check.refusal("n_bins", "None, or at least one number of bins", n_bins))
    return list(dict.fromkeys(counts))


def named_entries(
    parameter: str, given: Any, name_of: Callable[[Any], str], example: str
) -> dict[str, Any]:
    """From one entry, a list or a dict."""
    if not isinstance(given, Mapping):
        listed = _listed(given)
        given = {name_of(entry): entry for entry in listed}
        if len(given) < len(listed):
            raise ValueError(
                f"{parameter} has two entries of one name among {[*map(name_of, listed)]}. "
                "Pass a dict that names each."
            )
    if not given:
        raise ValueError(f"{parameter} is empty, but must name at least one, such as {example!r}")
    return {str(name): entry for name, entry in given.items()}


def _name(method: Any) -> str:
    if is_method(method):
        return str(traits_of(method).name)
    return "raw" if method is None else method if isinstance(method, str) else type(method).__name__


def _estimator(method: Any) -> Any:
    if isinstance(method, str):
        return with_column_per_bin(make_discretizer(method))
    is_transformer = hasattr(method, "transform") and hasattr(method, "get_params")
    if method is not None and (isinstance(method, type) or not is_transformer):
        wanted = "a method's name, a transformer such as MDLPDiscretizer(), or None"
        raise TypeError(check.refusal("each of methods", wanted, method))
    return method
