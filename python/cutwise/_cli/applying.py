"""Replaces the binned columns of files, batch by batch."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np
import pyarrow as pa

from cutwise._analysis.fitted import FittedColumns
from cutwise._cli.files import Files
from cutwise._cli.names import NoSuchColumnError, find_name
from cutwise._cli.rows import RowReader, Rows
from cutwise._config import effort
from cutwise._output.arrays import checked_codes, encode_array
from cutwise._output.categories import ordered_categories
from cutwise._table.frames import refuse_repeats
from cutwise._types import Column


class Binning:
    """Iterating gives the output in batches that all have its ``schema``."""

    def __init__(
        self, fitted: FittedColumns, files: Files, encode: str | None, missing: str | None
    ) -> None:
        self._partitions = fitted.partitions_
        given = {key: value for key, value in [("encode", encode), ("missing", missing)] if value}
        self._encodings = {
            name: copy(discretizer).set_params(**given)._encoding()
            for name, discretizer in fitted._column_discretizers().items()
        }
        try:
            # From a column's name in the files to its name in the fit.
            self._binned = {
                find_name(name, files.names, "the binned column"): name for name in self._partitions
            }
        except NoSuchColumnError as error:
            raise files.lacking(error) from None
        if len(self._binned) < len(self._partitions):
            raise ValueError(f"{files}: two binned columns differ only in case, and one is absent")
        float32 = [name for name, own in self._binned.items() if self._partitions[own].float32]
        self._reader = RowReader(files, list(self._binned), float32)
        no_values: dict[str, Column] = {name: np.empty(0) for name in self._binned}
        self.schema = self._encode(self._reader.schema.empty_table(), no_values).schema
        self.schema = self.schema.with_metadata(self._reader.schema.metadata or {})
        self.n_rows = 0

    def __iter__(self) -> Iterator[pa.Table]:
        for rows in self._reader:
            self._refuse_missing(rows)
            yield self._encode(rows.table, rows.numbers)
            self.n_rows += len(rows.table)

    def _refuse_missing(self, rows: Rows) -> None:
        for name, values in rows.numbers.items():
            if self._encodings[self._binned[name]].missing == "error" and np.isnan(values).any():
                raise ValueError(
                    f"{rows.path}, row {rows.first_row + np.isnan(values).argmax():,}: column "
                    f"{name!r} is missing, which these bins refuse. To allow it, pass "
                    "--missing bin."
                )

    def _encode(self, table: pa.Table, numbers: dict[str, Column]) -> pa.Table:
        fields, columns = [], []
        for field, column in zip(self._reader.schema, table.columns, strict=True):
            if field.name not in numbers:
                fields.append(field)
                columns.append(column)
                continue
            for name, encoded in self._encode_column(field.name, numbers[field.name]):
                fields.append(pa.field(name, encoded.type))
                columns.append(encoded)
        refuse_repeats([field.name for field in fields])
        return pa.table(columns, schema=pa.schema(fields))

    def _encode_column(self, name: str, values: Column) -> list[tuple[str, Any]]:
        partition, encoding = (
            self._partitions[self._binned[name]],
            self._encodings[self._binned[name]],
        )
        work = effort(1, len(values))
        if encoding.kind == "label":
            codes = checked_codes({name: partition}, [values], encoding.missing, work)[:, 0]
            return [(name, ordered_categories(partition, codes, encoding.missing, "pyarrow"))]
        dense = encoding._replace(kind="onehot-dense") if encoding.kind == "onehot" else encoding
        block = encode_array({name: partition}, [values], dense, work)
        # A file has nulls, so codes and indicators can stay integers beside missing values.
        arrays = [pa.array(column, from_pandas=True) for column in block.T]
        if dense.kind == "onehot-dense":
            arrays = [array.cast(pa.uint8()) for array in arrays]
        elif dense.kind == "ordinal" and block.dtype.kind == "f":
            kind = pa.from_numpy_dtype(np.min_scalar_type(len(partition.labels)))
            arrays = [array.cast(kind) for array in arrays]
        return list(zip(encoding.feature_names(name, partition), arrays, strict=True))
