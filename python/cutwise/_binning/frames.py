"""Making an array, or a pandas, Polars or Arrow table, of encoded and untouched columns."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

# One column or a 2-D array, and the position in the output of each of its columns.
Piece = tuple[Any, list[int]]
# pandas warns that a frame of more blocks is fragmented.
_MAX_BLOCKS = 99


def native_column(values: NDArray[Any], library: str | None, clock: str | None) -> Any:
    """Decoded levels or times, in the library's own types."""
    if library is None or values.dtype.kind == "f":
        return values
    module = import_module(library)
    if clock is not None and np.datetime_data(values.dtype)[0] in ("D", "s"):
        is_date = values.dtype == "M8[D]" and clock == "local" and library != "pandas"
        if not is_date:
            values = values.astype(f"{values.dtype.kind}8[us]")
    given = values.tolist() if clock is None else values
    if library == "pyarrow":
        array = module.array(given)
        return array.cast(module.timestamp(array.type.unit, "UTC")) if clock == "utc" else array
    series = module.Series(given)
    if library == "polars":
        return series.dt.replace_time_zone("UTC") if clock == "utc" else series
    if clock == "utc":
        series = series.dt.tz_localize("UTC")
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def refuse_repeats(labels: Sequence[Any]) -> None:
    if len(set(labels)) < len(labels):
        repeated, _ = Counter(labels).most_common(1)[0]
        raise ValueError(
            f"the output would have two columns called {repeated!r}. "
            "Rename the input column or the bin that causes it."
        )


def assemble(library: str | None, labels: list[Any], parts: Sequence[Piece], like: Any) -> Any:
    """A table with the index and metadata of ``like``, which may be None."""
    if library is None:
        types = {values.dtype for values, _ in parts}
        # Beside text or times, numpy would turn numbers into those.
        is_alike = len(types) == 1 or all(dtype.kind in "biufc" for dtype in types)
        dtype = np.result_type(*types) if is_alike else np.dtype(object)
        first, _ = parts[0]
        array = np.empty((len(first), len(labels)), dtype)
        for values, positions in parts:
            array[:, positions] = values.reshape(len(array), len(positions))
        return array
    refuse_repeats(labels)
    module = import_module(library)
    if library == "pandas" and like is not None:
        return _pandas(module, labels, parts, like)
    if library == "pyarrow":
        return _arrow(module, _by_label(labels, parts), like)
    return module.DataFrame(_by_label(labels, parts))


def _by_label(labels: list[Any], parts: Sequence[Piece]) -> dict[Any, Any]:
    columns: dict[int, Any] = {}
    for values, positions in parts:
        is_block = isinstance(values, np.ndarray) and values.ndim == 2
        columns.update(zip(positions, values.T if is_block else [values], strict=True))
    return {label: columns[position] for position, label in enumerate(labels)}


def _pandas(pd: Any, labels: list[Any], parts: Sequence[Piece], like: Any) -> Any:
    n_blocks = sum(isinstance(values, np.ndarray) for values, _ in parts)
    if (from_blocks := _block_constructor()) and n_blocks <= _MAX_BLOCKS:
        is_same = labels and isinstance(labels[0], str) and labels == like.columns.tolist()
        columns = like.columns.view() if is_same else pd.Index(labels, name=like.columns.name)
        blocks = [(_block(values), np.array(positions)) for values, positions in parts if positions]
        table = from_blocks(blocks, like.index.view(), columns)
    else:
        # Given the type, pandas does not take objects for text or times.
        series = {
            label: pd.Series(values, dtype=values.dtype)
            for label, values in _by_label(labels, parts).items()
        }
        table = pd.DataFrame(series) if labels else pd.DataFrame(index=range(len(like)))
        table.index = like.index
        table.columns.name = like.columns.name
    if like.attrs:
        table.attrs = dict(like.attrs)
    return table


@cache
def _block_constructor() -> Any:
    """pandas 3 takes whole blocks, ten times as fast as it takes 20 columns."""
    try:
        return import_module("pandas.api.internals").create_dataframe_from_blocks
    except ModuleNotFoundError:
        return None


def _block(values: Any) -> Any:
    return np.atleast_2d(values.T) if isinstance(values, np.ndarray) else values


def _arrow(pa: Any, columns: dict[str, Any], like: Any) -> Any:
    table = pa.table(columns)
    # A column that passes through is still chunked, and a new one is not.
    kept = {label for label, values in columns.items() if isinstance(values, pa.ChunkedArray)}
    fields = [like.field(field.name) if field.name in kept else field for field in table.schema]
    metadata, described = like.schema.metadata, like.schema.pandas_metadata
    if described is not None:
        # Otherwise `to_pandas` would restore the types that the binned columns had.
        described["columns"] = [
            column for column in described["columns"] if column.get("field_name") in kept
        ]
        metadata = {**metadata, b"pandas": json.dumps(described)}
    return pa.table(table.columns, schema=pa.schema(fields, metadata))
