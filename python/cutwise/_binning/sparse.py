"""Encodes a sparse matrix, in time that grows with its entries and with those of the output."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cutwise._binning.binning import Binning
from cutwise._data.schema import Schema
from cutwise._data.table import SparseInput


def transform_sparse(binning: Binning, X: Any, library: str | None) -> Any:
    """A CSR matrix or array, as X is, unless the output must be dense."""
    given = SparseInput(X)
    used = {setup.encoding for setup in binning.setups.values()}
    is_dense = any(encoding.is_categorical or encoding.name == "onehot-dense" for encoding in used)
    if library or is_dense:
        return binning.transform(given.native.toarray(), library)
    schema = binning.schema.as_in(given)
    given = schema.narrowed(given)
    columns = []
    for position, name in zip(schema.match(given, binning.title), schema.names, strict=True):
        if name in schema.withheld:
            continue
        rows, entries = given.stored(position)
        # The last row stands for the zeros.
        encoded: Any = np.append(entries, np.zeros(1, entries.dtype))[:, None]
        if name in binning.partitions:
            bins, setups = {name: binning.partitions[name]}, {name: binning.setups[name]}
            alone = Binning(binning.title, Schema((name,), False), bins, setups, binning.n_jobs)
            try:
                encoded = alone.transform(encoded[: given.n_rows])
            except ValueError:
                # A refusal names the row, which only the dense column knows.
                alone.transform(given.unchanged(position)[:, None])
                raise
        if sparse.issparse(encoded):
            encoded = encoded.toarray()
        columns += [_entries(rows, output, given.n_rows) for output in encoded.T]
    all_rows, values = zip(*columns, strict=True)
    starts = np.cumsum([0, *map(len, values)])
    shape = given.n_rows, len(columns)
    index_type = np.int32 if max(starts[-1], *shape) < 2**31 else np.int64
    indices = np.concatenate(all_rows, dtype=index_type)
    container = sparse.csc_matrix if isinstance(X, sparse.spmatrix) else sparse.csc_array
    return container((np.concatenate(values), indices, starts.astype(index_type)), shape).tocsr()


def _entries(
    rows: NDArray[Any], encoded: NDArray[Any], n_rows: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows in which one output is not 0, and its values there."""
    if len(encoded) > len(rows) and encoded[-1] != 0:
        column = np.full(n_rows, encoded[-1])
        column[rows] = encoded[:-1]
        rows, encoded = np.arange(n_rows, dtype=rows.dtype), column
    kept = np.flatnonzero(encoded)
    return rows[kept], encoded[kept]
