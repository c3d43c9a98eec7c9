"""Taking a pandas, Polars or Arrow table apart, and making one of the same type."""

import json
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw

from cutwise import _parameters as check
from cutwise._analysis.fitted import FittedColumns, list_names
from cutwise._data.columns import is_decimal, read_array, read_series
from cutwise._data.table import as_matrix
from cutwise._sklearn import check_columns
from cutwise._types import Column


class Input:
    """A frame or an array, whose feature columns are found by label or by position."""

    def __init__(self, X: Any, frame: nw.DataFrame[Any] | None, roles: Sequence[Any]) -> None:
        self.frame = frame
        if frame is None:
            self.array = as_matrix(X)
            self.labels: list[Any] = list(range(self.array.shape[1]))
        else:
            others = [*roles, *_stored_index(frame)]
            self.labels = [label for label in frame.columns if label not in others]
        self.shape = (len(self.array if frame is None else frame), len(self.labels))

    def numeric(self) -> list[bool]:
        if self.frame is None:
            return [True] * len(self.labels)
        return [_is_numeric(self.frame.get_column(label)) for label in self.labels]

    def read(self, label: Any, name: str) -> Column:
        if self.frame is None:
            return read_array(self.array[:, label], f"column {name!r}")
        return read_series(self.frame.get_column(label), f"column {name!r}")

    def unchanged(self, label: Any) -> Any:
        return (
            self.array[:, label] if self.frame is None else self.frame.get_column(label).to_native()
        )

    def check_against(self, fitted: FittedColumns) -> None:
        check_columns(fitted, self._features(), reset=False)
        if self.frame is not None:
            fitted._check_order(self.labels)

    def _features(self) -> Any:
        if self.frame is None:
            return self.array
        if len(self.labels) == self.frame.shape[1]:
            return self.frame.to_native()
        first = self.frame.head(1)
        columns = [(label, first.get_column(label).to_native()) for label in self.labels]
        return assemble(library_of(first), columns)


def _is_numeric(series: nw.Series[Any]) -> bool:
    if is_decimal(series):
        return True
    # narwhals does not know pandas' sparse types, but they have a numpy kind.
    if series.dtype == nw.Unknown and series.implementation.is_pandas_like():
        return series.to_native().dtype.kind in ("i", "u", "f")
    return series.dtype.is_numeric()


def _stored_index(frame: nw.DataFrame[Any]) -> list[Any]:
    """The columns in which an Arrow table keeps the index of the pandas frame that it was."""
    if not frame.implementation.is_pyarrow():
        return []
    return (frame.to_native().schema.pandas_metadata or {}).get("index_columns", [])


def library_of(frame: nw.DataFrame[Any]) -> str:
    return frame.implementation.to_native_namespace().__name__


def names_of(labels: Sequence[Any]) -> list[str]:
    """Numbered columns are called x0, x1, and so on, like those of an array."""
    if all(isinstance(label, str) for label in labels):
        return [str(label) for label in labels]
    if all(map(check.is_integer, labels)):
        return [f"x{label}" for label in labels]
    raise TypeError(
        f"column names must be all text or all integers, got {list_names(list(labels))}. "
        "Convert them, as with X.columns = X.columns.map(str)."
    )


def refuse_reordered(labels: Sequence[Any], names: Sequence[str]) -> None:
    """scikit-learn checks the order of columns only where their names are text."""
    given = [f"x{label}" for label in labels if check.is_integer(label)]
    if given != list(names) and sorted(given) == sorted(names):
        order = [int(name[1:]) for name in names]
        raise ValueError(
            f"X has the columns {list_names(list(labels))}, but they must be in the order of the "
            f"fit: {list_names(order)}"
        )


def refuse_repeats(labels: Sequence[Any]) -> None:
    repeated = [label for label, count in Counter(labels).items() if count > 1]
    if repeated:
        raise ValueError(
            f"the output would have two columns called {repeated[0]!r}. "
            "Rename the input column or the bin that causes it."
        )


def assemble(library: str, columns: Sequence[tuple[Any, Any]], like: Any = None) -> Any:
    """A table of these (label, values) pairs, with the index and metadata of ``like``."""
    refuse_repeats([label for label, _ in columns])
    module = import_module(library)
    if library == "pyarrow":
        table = module.table(dict(columns))
        if like is None:
            return table
        # A column that passes through is still chunked, and a new one is not.
        kept = {label for label, values in columns if isinstance(values, module.ChunkedArray)}
        fields = [like.field(f.name) if f.name in kept else f for f in table.schema]
        schema = module.schema(fields, _arrow_metadata(like.schema, kept))
        return module.table(table.columns, schema=schema)
    if library == "polars" or like is None:
        return module.DataFrame(dict(columns))
    table = module.DataFrame(dict(columns), index=like.index)
    table.columns.name, table.attrs = like.columns.name, dict(like.attrs)
    return table


def _arrow_metadata(schema: Any, kept: set[str]) -> dict[bytes, Any] | None:
    """Without the pandas types of the binned columns, which `to_pandas` would restore."""
    described = schema.pandas_metadata
    if described is None:
        return schema.metadata
    described["columns"] = [c for c in described["columns"] if c.get("field_name") in kept]
    return {**schema.metadata, b"pandas": json.dumps(described)}
