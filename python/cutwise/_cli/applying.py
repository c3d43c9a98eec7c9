"""Replaces the binned columns of files, batch by batch."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, get_args

import pyarrow as pa

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._binning.frames import refuse_repeats
from cutwise._bins.codes import code_type
from cutwise._bins.groups import Groups
from cutwise._cli.files import Files
from cutwise._cli.forms import Form, locate_binned
from cutwise._cli.rows import RowReader, Rows
from cutwise._cli.terminal import note, quoted
from cutwise._cli.values import is_text, plain_type
from cutwise._data.kinds import Values, missing_rows
from cutwise._data.levels import Levels
from cutwise._messages import counted
from cutwise._types import Unseen


def with_unseen(binning: Binning, unseen: str | None) -> Binning:
    """None keeps the fit's own."""
    if unseen is None:
        return binning
    policy = check.choice("--unseen", unseen, get_args(Unseen))
    setups = {name: setup._replace(unseen=policy) for name, setup in binning.setups.items()}
    return replace(binning, setups=setups)


class CheckedRows:
    """Iterating gives batches of whole rows, and the binned columns by their names in the fit."""

    def __init__(self, binning: Binning, files: Files, *, replaces: bool) -> None:
        self._binning = binning
        # From a column's name in the files to its name in the fit.
        self.binned = locate_binned(binning, files)
        self._forms = {name: Form.of(binning.partitions[own]) for name, own in self.binned.items()}
        self._reader = RowReader(files, self._forms, replaces=replaces)
        self.metadata = self._reader.schema.metadata or {}
        self.n_rows = 0
        self._n_unseen: Counter[str] = Counter()
        self._first_unseen: dict[str, str] = {}

    def nothing(self) -> tuple[pa.Table, dict[str, Values]]:
        """A batch without rows."""
        values = {self.binned[name]: form.no_rows() for name, form in self._forms.items()}
        return self._reader.schema.empty_table(), values

    def __iter__(self) -> Iterator[tuple[pa.Table, dict[str, Values]]]:
        for rows in self._reader:
            for name, values in rows.values.items():
                self._refuse_missing(rows, name)
                if isinstance(bins := self._binning.partitions[self.binned[name]], Groups):
                    assert isinstance(values, Levels)
                    self._watch_unseen(rows, name, bins, values)
            yield rows.table, {self.binned[name]: own for name, own in rows.values.items()}
            self.n_rows += len(rows.table)
        for name, count in self._n_unseen.items():
            note(
                f"Unseen: {name!r} has a level that training lacked in {counted(count, 'row')}, "
                f"such as {self._first_unseen[name]}."
            )

    def _is_strict(self, name: str) -> bool:
        return self._binning.setups[self.binned[name]].encoding.missing == "error"

    def _refuse_missing(self, rows: Rows, name: str) -> None:
        if self._is_strict(name) and (is_missing := missing_rows(rows.values[name])).any():
            raise rows.part.refusal(
                int(is_missing.argmax()),
                f"column {name!r} is missing, which these bins refuse. To allow it, pass "
                "--missing bin.",
            )

    def _watch_unseen(self, rows: Rows, name: str, bins: Groups, levels: Levels) -> None:
        """A new level often means that the file is read otherwise than the training rows were."""
        is_new = bins.new_levels(bins.checked_column(name, levels))
        if not is_new.any():
            return
        level = levels.values[levels.codes[row := is_new.argmax()]]
        shown = quoted(level) if isinstance(level, str) else str(level)
        if bins.unseen == "error" or (bins.unseen == "missing" and self._is_strict(name)):
            raise rows.part.refusal(
                int(row),
                f"column {name!r} has the level {shown}, which training lacked and these bins "
                "refuse. To allow it, pass --unseen bin.",
            )
        self._n_unseen[name] += int(is_new.sum())
        self._first_unseen.setdefault(name, shown)


class BinnedFiles:
    """Iterating gives the output in batches that all have its ``schema``."""

    def __init__(self, binning: Binning, files: Files, as_cell: Callable[[str], str]) -> None:
        self._as_cell = as_cell
        self._binning, self.rows = binning, CheckedRows(binning, files, replaces=True)
        self.schema = self._encode(*self.rows.nothing()).schema.with_metadata(self.rows.metadata)

    def __iter__(self) -> Iterator[pa.Table]:
        return (self._encode(*own) for own in self.rows)

    def _encode(self, table: pa.Table, values: dict[str, Values]) -> pa.Table:
        binning, fields, columns = self._binning, [], []
        encoded = binning.encode_columns(values, "pyarrow")
        for field, column in zip(table.schema, table.columns, strict=True):
            if (name := self.rows.binned.get(field.name)) is None:
                fields.append(field)
                columns.append(column)
                continue
            outputs = [self._for_file(name, output) for output in encoded[name]]
            # A name that the input has is written as it came.
            labels = [
                label if label == field.name else self._as_cell(label)
                for label in binning.output_names(name, field.name)
            ]
            fields += map(pa.field, labels, [output.type for output in outputs])
            columns += outputs
        refuse_repeats([field.name for field in fields])
        return pa.table(columns, schema=pa.schema(fields))

    def _as_cells(self, array: pa.Array) -> pa.Array:
        """A bin that the user has named may have any text."""
        coded = array.dictionary_encode()
        texts = coded.dictionary.to_pylist()
        cells = [text and self._as_cell(text) for text in texts]
        if cells == texts:
            return array
        return pa.array(cells, coded.dictionary.type).take(coded.indices).cast(array.type)

    def _for_file(self, name: str, output: Any) -> pa.Array:
        """A file has nulls, so codes and indicators can stay integers beside missing values."""
        array = output if isinstance(output, pa.Array) else pa.array(output, from_pandas=True)
        if is_text(plain_type(array.type)):
            array = self._as_cells(array)
        encoding, partition = self._binning.setups[name].encoding, self._binning.partitions[name]
        dtype = encoding.integer_type(code_type([partition], encoding.missing))
        return array if dtype is None else array.cast(pa.from_numpy_dtype(dtype))
