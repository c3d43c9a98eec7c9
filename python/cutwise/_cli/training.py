"""The columns that a fit uses, and their values batch by batch."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutwise._cli.contents import Contents
from cutwise._cli.files import Files, Part
from cutwise._cli.names import NoSuchColumnError, find_name, find_names
from cutwise._cli.options import ColumnOptions
from cutwise._cli.terminal import counted, note, quoted
from cutwise._cli.values import check_numbers, is_numeric, is_text, remedy, without_markers
from cutwise._data.table import Table
from cutwise._types import Column


class Batch(NamedTuple):
    table: Table
    y: Any
    weights: Column | None


class Training:
    def __init__(self, files: Files, options: ColumnOptions, weight: str | None = None) -> None:
        self.files, self._skip_unlabelled, self._n_passes = files, options.skip_unlabelled, 0
        names = files.names
        try:
            self.target = options.target and find_name(options.target, names, "--target")
            self.weight = weight and find_name(weight, names, "--weight")
            named = set(find_names(options.columns, names, "--columns"))
            excluded = set(find_names(options.exclude, names, "--exclude"))
        except NoSuchColumnError as error:
            raise files.lacking(error) from None
        roles = self._roles = [name for name in (self.target, self.weight) if name]
        if clash := [name for name in roles if name in named or roles.count(name) > 1]:
            raise ValueError(
                f"column {clash[0]!r} is named by two of --target, --weight and --columns"
            )
        self.features = [name for name in names if name not in roles]
        candidates = [n for n in self.features if n not in excluded and (not named or n in named)]

        # Parquet says what a column holds, so its text is read only if the user asks for numbers.
        parsed = [*named, *roles[bool(self.target) :]] if files.is_parquet else candidates + roles
        self._contents = {n: Contents() for n in parsed if any(map(is_text, files.types(n)))}
        if self._contents or not files.is_parquet:
            for part in files.read(list(self._contents) or names[:1], "Checking"):
                for name, contents in self._contents.items():
                    contents.add(part.table[name], files.options)
        self.n_rows = files.n_rows
        if not self.n_rows:
            raise ValueError(f"there are no rows in {files}")
        if self.weight:
            self._why_left_alone(self.weight, required=True)
        reasons = {name: self._why_left_alone(name, required=bool(named)) for name in candidates}
        self.binned = [name for name in candidates if reasons[name] is None]
        if not self.binned:
            examples = "; ".join(f"{quoted(n)}: {r}" for n, r in [*reasons.items()][:3])
            raise ValueError(
                f"{files}: there is no numeric column to bin"
                f"{f' ({examples})' if examples else ''}.{files.hint}"
            )
        for name in self.features:
            reasons.setdefault(name, "excluded" if name in excluded else "not in --columns")
        self.left_alone = {name: reason for name, reason in reasons.items() if reason}

    def _why_left_alone(self, name: str, *, required: bool) -> str | None:
        """Refuses a column that should be numbers but is not."""
        if name.startswith("__index_level_") and not required:
            return "the index of a pandas table"
        contents, kinds = self._contents.get(name), self.files.types(name)
        if required:
            check_numbers(name, kinds)
        if contents is not None:
            if contents.n_texts and (required or contents.is_spoilt_numbers):
                raise self._not_numbers(name, contents, required)
            return None if required else contents.why_left_alone()
        others = [kind for kind in kinds if not is_numeric(kind)]
        if required or not others:
            return None
        if all(map(is_text, others)):
            return "stored as text; if it holds numbers, name it in --columns"
        return f"of type {min(map(str, others))}"

    def _not_numbers(self, name: str, contents: Contents, required: bool) -> ValueError:
        text = (contents.marked or contents.texts)[0]
        advice = self.files.hint or f" {remedy(text)}"
        leave = "" if required else f" To leave the column alone, pass --exclude {name!r}."
        return ValueError(
            f"{self.files}: column {name!r} has {counted(contents.n_numbers, 'number')} and "
            f"{counted(contents.n_texts, 'other value')}, such as {quoted(text)}.{advice}{leave}"
        )

    def report(self) -> None:
        """Says what was passed over."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_alone.items():
            by_reason.setdefault(reason, []).append(name)
        for reason, names in by_reason.items():
            note(f"Left alone: {', '.join(map(repr, names))} ({reason})")
        for what, count in self._left_out.items():
            if count:
                note(f"Left out {counted(count, what)}.")

    def batches(self, names: list[str]) -> Iterator[Batch]:
        """One pass over these columns."""
        self._n_passes += 1
        title = "Reading" if self._n_passes == 1 else f"Reading again ({self._n_passes})"
        self._left_out = {"empty row": 0, "unlabelled row": 0}
        files, narrow = self.files, {pa.float16(), pa.float32()}
        float32 = {name for name in names if (kinds := files.types(name)) and kinds <= narrow}
        # A row of a CSV file is empty only if all its fields are.
        for part in files.read([*names, *self._roles] if files.is_parquet else files.names, title):
            columns = [part.numbers(name, float32=name in float32) for name in names]
            y = self._labels(part, self.target) if self.target else None
            weights = part.numbers(self.weight) if self.weight else None
            kept = self._kept_rows(part, y, weights)
            if not kept.all():
                columns = [column[kept] for column in columns]
                y = None if y is None else y.filter(kept)
                weights = None if weights is None else weights[kept]
            yield Batch(Table(names, columns), y, weights)

    def _kept_rows(self, part: Part, y: Any, weights: Column | None) -> Any:
        def refuse(rows: Any, fault: str) -> None:
            if rows.any():
                raise part.refusal(rows.argmax(), fault)

        kept = ~self._empty_rows(part.table)
        self._left_out["empty row"] += len(kept) - int(np.count_nonzero(kept))
        if y is not None and y.null_count:
            unlabelled = kept & pc.is_null(y).to_numpy()
            if not self._skip_unlabelled:
                fault = f"the target {self.target!r} is missing. To leave such rows out, pass"
                refuse(unlabelled, f"{fault} --skip-unlabelled.")
            self._left_out["unlabelled row"] += int(np.count_nonzero(unlabelled))
            kept &= ~unlabelled
        if weights is not None:
            fault = f"the weight {self.weight!r} is missing, negative or infinite"
            refuse(kept & ~((weights >= 0) & (weights < np.inf)), fault)
        return kept

    def _empty_rows(self, table: pa.Table) -> Any:
        """Spreadsheets save an empty row as separators alone."""
        empty = np.full(len(table), not self.files.is_parquet and table.num_columns > 1)
        for column in table.itercolumns():
            if not empty.any():
                break
            empty &= pc.binary_length(pc.ascii_trim_whitespace(column)).fill_null(0).to_numpy() == 0
        return empty

    def _labels(self, part: Part, name: str) -> pa.ChunkedArray:
        """Labels are numbers if all of them are, so that 1 and 1.0 are one class."""
        column, kinds = part.table[name], self.files.types(name)
        if self.files.is_parquet:
            if kinds == {pa.bool_()} or all(map(pa.types.is_integer, kinds)):
                return column
            if not all(map(is_numeric, kinds)):
                return column.cast(pa.string())
        elif (contents := self._contents[name]).n_texts or contents.is_codes:
            return without_markers(column, self.files.options)
        labels = pa.chunked_array([pa.array(part.numbers(name), from_pandas=True)])
        return labels if self.files.is_parquet or not contents.is_whole else labels.cast(pa.int64())
