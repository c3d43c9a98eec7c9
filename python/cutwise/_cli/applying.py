"""The commands that write a row for each row that they read: `apply` and `score`."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa

from cutwise import _parameters as check
from cutwise._additive.card import Card
from cutwise._binning.binning import Binning
from cutwise._binning.frames import refuse_repeats
from cutwise._bins.codes import code_type
from cutwise._bins.groups import Groups
from cutwise._cli.terminal import note
from cutwise._cli.writing import STANDARD_OUTPUT, cell_for, write_table
from cutwise._data.kinds import Values, missing_rows
from cutwise._data.levels import Levels
from cutwise._messages import counted
from cutwise._sources.files.dataset import Batch, Files
from cutwise._sources.files.forms import Form, prepare
from cutwise._sources.files.numbers import is_text, plain_type
from cutwise._sources.files.options import find_names, quoted
from cutwise._types import Unseen
from cutwise.export._scores import points_name


def with_unseen(binning: Binning, unseen: str | None) -> Binning:
    """None keeps the fit's own."""
    if unseen is None:
        return binning
    policy = check.choice("--unseen", unseen, get_args(Unseen))
    setups = {name: setup._replace(unseen=policy) for name, setup in binning.setups.items()}
    return replace(binning, setups=setups)


class _Rewriter(ABC):
    """Reads whole rows batch by batch, with the binned columns in the form that their bins need."""

    # Whether the output has something else in place of the binned columns.
    replaces: bool

    def __init__(self, binning: Binning, files: Files, output: Path) -> None:
        self._binning, self._files, self._output = binning, files, output
        self._as_cell = cell_for(output)
        # From a column's name in the files to its name in the fit.
        self._binned = files.locate(binning.partitions, binning.schema)
        self._forms = {
            name: Form.of(binning.partitions[known]) for name, known in self._binned.items()
        }
        prepare(files, self._forms)
        self._replaced = set(self._binned) if self.replaces else set()
        self._n_rows = 0
        self._n_unseen: Counter[str] = Counter()
        self._first_unseen: dict[str, str] = {}

    @abstractmethod
    def _rewritten(self, table: pa.Table, values: dict[str, Values]) -> pa.Table:
        """``table`` has nulls in a replaced column. ``values`` goes by the names of the fit."""

    def write(self) -> None:
        files, schema = self._files, self._input_schema()
        no_values = {self._binned[name]: form.no_rows() for name, form in self._forms.items()}
        no_rows = self._rewritten(schema.empty_table(), no_values)
        write_table(
            (self._rewritten_batch(batch, schema) for batch in self._batches()),
            no_rows.schema.with_metadata(self._metadata()),
            self._output,
            spellings=dict(zip(files.names, files.header, strict=True)),
        )
        for name, count in self._n_unseen.items():
            note(
                f"Unseen: {name!r} has a level that training lacked in {counted(count, 'row')}, "
                f"such as {self._first_unseen[name]}."
            )
        if self._output != STANDARD_OUTPUT:
            note(f"Wrote {counted(self._n_rows, 'row')} to {self._output}.")

    def _input_schema(self) -> pa.Schema:
        nulls = {name: pa.field(name, pa.null()) for name in self._replaced}
        schemas = [
            pa.schema(nulls.get(field.name, field) for field in schema)
            for schema in self._files.schemas
        ]
        return pa.unify_schemas(schemas, promote_options="permissive")

    def _metadata(self) -> dict[bytes, bytes]:
        """What is still true of the output."""
        metadata = dict(self._files.schemas[0].metadata or {})
        # Spark trusts its own copy of the schema over the file's.
        metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
        # pandas would restore a binned column to the type that its notes give.
        if b"pandas" in metadata:
            notes = json.loads(metadata[b"pandas"])
            notes["columns"] = [
                column for column in notes["columns"] if column["name"] not in self._replaced
            ]
            metadata[b"pandas"] = json.dumps(notes).encode()
        return metadata

    def _batches(self) -> Iterator[Batch]:
        """Bins keep every row in its place, but an empty row is nobody to score."""
        n_empty = 0
        for batch in self._files.read(self._files.names, "Binning"):
            if not self.replaces and (is_empty := batch.empty_rows()).any():
                n_empty += int(is_empty.sum())
                kept = np.flatnonzero(~is_empty)
                batch = batch._replace(table=batch.table.filter(~is_empty), kept=kept)
            yield batch
        if n_empty:
            note(f"Left out {counted(n_empty, 'empty row')}.")

    def _rewritten_batch(self, batch: Batch, schema: pa.Schema) -> pa.Table:
        values = {name: form.read(batch, name) for name, form in self._forms.items()}
        for name, column in values.items():
            self._refuse_missing(batch, name, column)
            if isinstance(bins := self._binning.partitions[self._binned[name]], Groups):
                assert isinstance(column, Levels)
                self._watch_unseen(batch, name, bins, column)
        self._n_rows += len(batch.table)
        nulls = pa.nulls(len(batch.table))
        columns = [nulls if name in self._replaced else batch.table[name] for name in schema.names]
        as_fitted = {self._binned[name]: column for name, column in values.items()}
        return self._rewritten(pa.table(columns, schema=schema), as_fitted)

    def _is_strict(self, name: str) -> bool:
        return self._binning.setups[self._binned[name]].encoding.missing == "error"

    def _refuse_missing(self, batch: Batch, name: str, values: Values) -> None:
        if self._is_strict(name) and (is_missing := missing_rows(values)).any():
            raise batch.refusal(
                int(is_missing.argmax()),
                f"column {name!r} is missing, which these bins refuse. To allow it, pass "
                "--missing bin.",
            )

    def _watch_unseen(self, batch: Batch, name: str, bins: Groups, levels: Levels) -> None:
        """A new level often means that the file is read otherwise than the training rows were."""
        is_new = bins.new_levels(bins.checked_column(name, levels))
        if not is_new.any():
            return
        row = int(is_new.argmax())
        level = levels.values[levels.codes[row]]
        shown = quoted(level) if isinstance(level, str) else str(level)
        if bins.unseen == "error" or (bins.unseen == "missing" and self._is_strict(name)):
            raise batch.refusal(
                row,
                f"column {name!r} has the level {shown}, which training lacked and these bins "
                "refuse. To allow it, pass --unseen bin.",
            )
        self._n_unseen[name] += int(is_new.sum())
        self._first_unseen.setdefault(name, shown)


class BinnedFiles(_Rewriter):
    replaces = True

    def _rewritten(self, table: pa.Table, values: dict[str, Values]) -> pa.Table:
        binning = self._binning
        fields, columns = [], []
        encoded = binning.encode_columns(values, "pyarrow")
        for field, column in zip(table.schema, table.columns, strict=True):
            if (name := self._binned.get(field.name)) is None:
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
        cells = [self._as_cell(text) if text else text for text in texts]
        if cells == texts:
            return array
        return pa.array(cells, coded.dictionary.type).take(coded.indices).cast(array.type)

    def _for_file(self, name: str, output: object) -> pa.Array:
        """A file has nulls, so codes and indicators can stay integers beside missing values."""
        array = output if isinstance(output, pa.Array) else pa.array(output, from_pandas=True)
        if is_text(plain_type(array.type)):
            array = self._as_cells(array)
        encoding = self._binning.setups[name].encoding
        bins = self._binning.partitions[name]
        dtype = encoding.integer_type(code_type([bins], encoding.missing))
        return array if dtype is None else array.cast(pa.from_numpy_dtype(dtype))


class ScoredFiles(_Rewriter):
    replaces = False

    def __init__(
        self,
        card: Card,
        files: Files,
        output: Path,
        keep: Sequence[str] | None,
        n_reasons: int,
        has_points: bool,
    ) -> None:
        super().__init__(card.binning, files, output)
        self._card, self._n_reasons, self._has_points = card, n_reasons, has_points
        self._kept = find_names(keep, files.names, "--keep", files.aliases) or files.names
        self._shown = {name: self._as_cell(name) for name in card.points}

    def _rewritten(self, table: pa.Table, values: dict[str, Values]) -> pa.Table:
        card = self._card
        cells = card.cells(values)
        scores = card.scores(cells).astype(card.score_type)
        added = {"score": scores, "probability": card.scale.probability(scores)}
        if self._has_points:
            for name, points in card.points_by_column(cells).items():
                added[self._as_cell(points_name(name))] = points
        found = card.reasons(cells, self._n_reasons) if self._n_reasons else []
        for at in range(self._n_reasons):
            names = [self._shown[row[at]] if at < len(row) else None for row in found]
            added[f"reason_{at + 1}"] = pa.array(names, pa.string())
        if taken := [name for name in self._kept if name in added]:
            raise ValueError(
                f"the files have a column {taken[0]!r} already. Name the columns to keep, without "
                "it, in --keep."
            )
        table = table.select(list(dict.fromkeys(self._kept)))
        return pa.table([*table.columns, *added.values()], [*table.column_names, *added])
