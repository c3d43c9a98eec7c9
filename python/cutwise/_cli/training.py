"""The columns that a fit uses, and their values batch by batch."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutwise._cli import sql
from cutwise._cli.contents import Contents, is_numeric_type, read_contents, remedy, why_left_alone
from cutwise._cli.files import File, Files
from cutwise._cli.names import NoSuchColumnError, find_name, find_names
from cutwise._cli.options import ColumnOptions
from cutwise._cli.terminal import counted, note, progress_bar, quoted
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
            named = find_names(options.columns, names, "--columns")
            excluded = find_names(options.exclude, names, "--exclude")
        except NoSuchColumnError as error:
            raise files.lacking(error) from None
        roles = [name for name in (self.target, self.weight) if name]
        if clash := [name for name in roles if name in named or roles.count(name) > 1]:
            raise ValueError(
                f"column {clash[0]!r} is named by two of --target, --weight and --columns"
            )
        self.features = [name for name in names if name not in roles]
        candidates = [n for n in self.features if n not in excluded and (not named or n in named)]

        # Parquet says what a column holds, so its text is read only if the user asks for numbers.
        parsed = [*named, *roles[bool(self.target) :]] if files.is_parquet else candidates + roles
        parsed = [name for name in dict.fromkeys(parsed) if "VARCHAR" in self._types(name)]
        with progress_bar("Checking", None):
            self.n_rows, self._contents = read_contents(files, parsed)
        if not self.n_rows:
            raise ValueError(f"there are no rows in {files}")
        if self.weight:
            self._why_left_alone(self.weight, required=True)
        reasons = {name: self._why_left_alone(name, required=bool(named)) for name in candidates}
        self.binned = [name for name in candidates if reasons[name] is None]
        self.left_alone = {name: reason for name, reason in reasons.items() if reason}
        if not self.binned:
            examples = "; ".join(f"{quoted(n)}: {r}" for n, r in [*self.left_alone.items()][:3])
            raise ValueError(
                f"{files}: there is no numeric column to bin"
                f"{f' ({examples})' if examples else ''}.{files.hint}"
            )
        for name in self.features:
            if name not in candidates:
                self.left_alone[name] = "excluded" if name in excluded else "not in --columns"

    def _types(self, name: str) -> set[str]:
        return {file.types[name] for file in self.files.files}

    def _why_left_alone(self, name: str, *, required: bool) -> str | None:
        """Refuses a column that should be numbers but is not."""
        if name.startswith("__index_level_") and not required:
            return "the index of a pandas table"
        contents = self._contents.get(name)
        if contents is None:
            # A file in which a column is all null may give it any type.
            others = sorted(t for t in self._types(name) - {'"NULL"'} if not is_numeric_type(t))
            if others and required and others != ["BOOLEAN"]:
                raise ValueError(f"column {name!r} is of type {others[0]}, but must hold numbers")
            if others == ["VARCHAR"]:
                return "stored as text; if it holds numbers, name it in --columns"
            return f"of type {others[0]}" if others and not required else None
        if contents.n_texts and (
            required or (contents.is_spoilt_numbers and not contents.is_codes)
        ):
            raise self._not_numbers(name, contents, required)
        return None if required else why_left_alone(contents)

    def _not_numbers(self, name: str, contents: Contents, required: bool) -> ValueError:
        text = contents.marked or contents.first_text or ""
        advice = self.files.hint or f" {remedy(text, self.files.options)}"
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
        with progress_bar(title, self.n_rows) as advance:
            for file in self.files.files:
                first_row = 1
                columns = [self._number(file, name) for name in names]
                weight = self._number(file, self.weight) if self.weight else "NULL"
                shared = [self._is_empty_row(), self._label(file), weight]
                for batch in self.files.batches(file, [*shared, *columns]):
                    kept = self._kept_rows(batch, file, first_row)
                    first_row += len(batch)
                    advance(len(batch))
                    _, y, weights, *values = (batch if kept.all() else batch.filter(kept)).columns
                    yield Batch(
                        Table(names, [column.to_numpy() for column in values]),
                        y if self.target else None,
                        weights.to_numpy() if self.weight else None,
                    )

    def _kept_rows(self, batch: pa.Table, file: File, first_row: int) -> Any:
        def refuse(rows: Any, fault: str) -> None:
            if rows.any():
                raise ValueError(f"{file.path}, row {first_row + rows.argmax():,}: {fault}")

        kept = ~batch[0].to_numpy()
        self._left_out["empty row"] += len(kept) - int(np.count_nonzero(kept))
        if self.target and batch[1].null_count:
            unlabelled = kept & pc.is_null(batch[1]).to_numpy()
            if not self._skip_unlabelled:
                fault = f"the target {self.target!r} is missing. To leave such rows out, pass"
                refuse(unlabelled, f"{fault} --skip-unlabelled.")
            self._left_out["unlabelled row"] += int(np.count_nonzero(unlabelled))
            kept &= ~unlabelled
        if self.weight:
            weights = batch[2].to_numpy()
            fault = f"the weight {self.weight!r} is missing, negative or infinite"
            refuse(kept & ~((weights >= 0) & (weights < np.inf)), fault)
        return kept

    def _is_empty_row(self) -> str:
        """Spreadsheets save an empty row as separators alone."""
        if self.files.is_parquet or len(self.files.names) == 1:
            return "false"
        return " AND ".join(
            f"coalesce(trim({sql.identifier(n)}), '') = ''" for n in self.files.names
        )

    def _number(self, file: File, name: str) -> str:
        if file.types[name] == "VARCHAR":
            return sql.number(sql.identifier(name), self.files.options)
        kind = "FLOAT" if self._types(name) == {"FLOAT"} else "DOUBLE"
        return f"CAST({sql.identifier(name)} AS {kind})"

    def _label(self, file: File) -> str:
        """Labels are numbers if all of them are, so that 1 and 1.0 are one class."""
        if not self.target:
            return "NULL"
        column, types = sql.identifier(self.target), self._types(self.target)
        if not self.files.is_parquet:
            contents, options = self._contents[self.target], self.files.options
            if contents.n_texts or contents.is_codes:
                missing = sql.is_marked_missing(column, options)
                return f"CASE WHEN NOT {missing} THEN trim({column}) END"
            kind = "BIGINT" if contents.n_whole == contents.n_numbers else "DOUBLE"
            return f"CAST({sql.number(column, options)} AS {kind})"
        if types == {"BOOLEAN"} or all(is_numeric_type(t) and "INT" in t for t in types):
            return column
        if all(map(is_numeric_type, types)):
            return f"nullif(CAST({column} AS DOUBLE), 'NaN')"
        return f"CAST({column} AS VARCHAR)"
