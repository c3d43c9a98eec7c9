"""Replaces the binned columns of files, batch by batch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from cutwise._binning.binning import Binning
from cutwise._binning.frames import refuse_repeats
from cutwise._cli.files import Files
from cutwise._cli.names import NoSuchColumnError, find_name
from cutwise._cli.rows import RowReader, Rows
from cutwise._partition.codes import code_type
from cutwise._types import Column


class BinnedFiles:
    """Iterating gives the output in batches that all have its ``schema``."""

    def __init__(self, binning: Binning, files: Files) -> None:
        self._binning, self._partitions = binning, binning.partitions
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
            encoding = self._binning.setups[self._binned[name]].encoding
            if encoding.missing == "error" and np.isnan(values).any():
                raise ValueError(
                    f"{rows.path}, row {rows.first_row + np.isnan(values).argmax():,}: column "
                    f"{name!r} is missing, which these bins refuse. To allow it, pass "
                    "--missing bin."
                )

    def _encode(self, table: pa.Table, numbers: dict[str, Column]) -> pa.Table:
        binning, fields, columns = self._binning, [], []
        encoded = binning.encode_columns({self._binned[n]: numbers[n] for n in numbers}, "pyarrow")
        for field, column in zip(self._reader.schema, table.columns, strict=True):
            if (name := self._binned.get(field.name)) is None:
                fields.append(field)
                columns.append(column)
                continue
            outputs = [self._for_file(name, output) for output in encoded[name]]
            labels = binning.output_names(name, field.name)
            fields += map(pa.field, labels, [output.type for output in outputs])
            columns += outputs
        refuse_repeats([field.name for field in fields])
        return pa.table(columns, schema=pa.schema(fields))

    def _for_file(self, name: str, output: Any) -> pa.Array:
        """A file has nulls, so codes and indicators can stay integers beside missing values."""
        array = output if isinstance(output, pa.Array) else pa.array(output, from_pandas=True)
        encoding, partition = self._binning.setups[name].encoding, self._partitions[name]
        dtype = encoding.integer_type(code_type([partition], encoding.missing))
        return array if dtype is None else array.cast(pa.from_numpy_dtype(dtype))
