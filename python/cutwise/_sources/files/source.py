"""Files as a source of rows: which columns are used, and their values batch by batch."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutwise._bins.base import Bins
from cutwise._data.amounts import are_amounts, are_many_numbers, are_numbered
from cutwise._data.kinds import missing_rows, take_rows
from cutwise._data.labels import MAX_CLASSES
from cutwise._data.schema import Schema
from cutwise._data.survival import Survival
from cutwise._data.table import Input, Table
from cutwise._data.target import Reading
from cutwise._data.text_forms import prevailing_form
from cutwise._defaults import DEFAULT_MAX_CELLS
from cutwise._messages import counted
from cutwise._sources.base import Part, Source
from cutwise._sources.files.dataset import Batch, Files
from cutwise._sources.files.findings import survey
from cutwise._sources.files.forms import EMPTY, HOW_TO_BIN, Chooser, Form, prepare, read_columns
from cutwise._sources.files.numbers import is_numeric, is_text, read_numbers, without_markers
from cutwise._sources.files.options import ColumnOptions, quoted
from cutwise._types import Column, Kind, Label

_MIN_WIDE_COLUMNS = 500
_MAX_HELD_VALUES = 2**25


class Span(NamedTuple):
    """The column of each row's exposure or of its time, beside which the target is the event."""

    role: Literal["exposure", "time"]
    name: str


class FileRows(Source):
    """Making one takes a pass over the columns whose type does not tell what they hold.

    The parameters are the command's flags. ``forms`` then has the columns to bin, in the order
    of the files. Given the schema and the bins that were ``fitted``, it has their columns, by
    the fit's names, and any that are named.
    """

    keeps_codes = True
    y: str | None
    weights: str | None

    def __init__(
        self,
        files: Files,
        columns: ColumnOptions,
        weight: str | None = None,
        target_type: str | None = None,
        missing: str | None = None,
        max_cells: int = DEFAULT_MAX_CELLS,
        fitted: tuple[Schema, Mapping[str, Bins]] | None = None,
        span: Span | None = None,
    ) -> None:
        super().__init__(Input(pa.table(dict.fromkeys(files.names, pa.nulls(0)))))
        self.files, self.max_cells = files, max_cells
        self._skip_unlabelled, self._target_type = columns.skip_unlabelled, target_type
        self._refuses_missing = missing == "error"
        self._kinds = columns.wanted_kinds()
        self._gives_booleans = False
        self.missing_texts = tuple(filter(None, files.options.markers))
        # The pass that checks the columns counts too.
        self.n_passes = 1

        target = columns.target
        if target is None and len(files.outputs) == 1:
            (target,) = files.outputs
        self._has_times = span is not None and span.role == "time"
        target_flag = "--event" if self._has_times else "--target"
        self.y = files.finder.one(target, target_flag) if target else None
        self.weights = files.finder.one(weight, "--weight") if weight else None
        roles = {target_flag: self.y, "--weight": self.weights}
        self.span = None
        if span is not None:
            self.span = span._replace(name=files.finder.one(span.name, f"--{span.role}"))
            roles[f"--{span.role}"] = self.span.name
        self._roles = [name for name in roles.values() if name]
        # As in a table in memory, the span is among these, and the model withholds it.
        self._features = [name for name in files.names if name not in (self.y, self.weights)]
        self._named = set(files.finder.all(columns.columns, "--columns"))
        excluded = set(files.finder.all(columns.exclude, "--exclude"))
        self._categorical = set(files.finder.all(columns.categorical, "--categorical"))
        for name in self._roles:
            if name in self._named | self._categorical or self._roles.count(name) > 1:
                flag = "--categorical" if name in self._categorical else "--columns"
                # Beside fitted bins, only the column of periods is named.
                flag = flag if fitted is None else "--by"
                raise ValueError(
                    f"column {name!r} is named by two of {', '.join(roles)} and {flag}"
                )

        wanted = (self._named or files.inputs | self._categorical) - {*excluded, *self._roles}
        # From a binned column's name in the files to its name in the earlier fit.
        self._fit_names: dict[str, str] = {}
        if fitted is None:
            self._choose(wanted)
            self._account_for_others(wanted, excluded)
        else:
            schema, partitions = fitted
            self._fit_names = files.locate(partitions, schema)
            self._choose((wanted & self._named) - self._fit_names.keys())
            self.forms |= {name: Form.of(bins) for name, bins in partitions.items()}
            prepare(files, {name: self.forms[known] for name, known in self._fit_names.items()})
        self._held: Part | None = None

    # Which columns are what.

    def _choose(self, wanted: set[str]) -> None:
        files = self.files
        candidates = [name for name in self._features if name in wanted]
        # A typed file says what a column holds, so its text is read only if it may be binned.
        may_bin_text = not files.is_typed or self._named or self._kinds != ["number"]
        to_check = [*candidates, *self._roles] if may_bin_text else self._roles
        unknown = [name for name in to_check if self._needs_check(name)]
        self._findings = survey(files, unknown, self.y) if unknown or not files.is_parquet else {}
        if not files.n_rows:
            raise ValueError(f"there are no rows in {files}")

        chooser = Chooser(files, self._findings, self._kinds)
        if self.weights:
            chooser.require_numbers(self.weights)
        if self.span:
            chooser.require_numbers(self.span.name)
        if self.y and (self._has_times or self._spells_truths):
            # True and false count as 1 and 0, so its text is judged as it is read.
            Form().check(self.y, files)
        elif self.y and self._target_type == "continuous":
            chooser.require_numbers(self.y)
        elif self.y in self._findings and self._target_type != "classes":
            chooser.check_target(self.y)
        self.forms: dict[str, Form] = {}
        # The reason for each feature that has no form.
        self.left_alone: dict[str, str] = {}
        for name in candidates:
            is_categorical = name in self._categorical
            found = chooser.choose(name, is_named=bool(self._named), is_categorical=is_categorical)
            if isinstance(found, Form):
                self.forms[name] = found
            else:
                self.left_alone[name] = found
        self._has_other_kinds = chooser.has_more

    def _needs_check(self, name: str) -> bool:
        types = self.files.types(name)
        if self.files.is_typed and name == self.y and self._target_type != "continuous":
            may_be_amounts = all(is_numeric(dtype) or is_text(dtype) for dtype in types)
            is_whole = all(map(pa.types.is_integer, types))
            return may_be_amounts and not is_whole and name not in self.files.nominal
        is_declared = name in self.files.nominal and name not in self._roles
        return any(map(is_text, types)) and not is_declared

    def _account_for_others(self, wanted: set[str], excluded: set[str]) -> None:
        if not self.forms:
            examples = [f"{quoted(name)}: {why}" for name, why in self.left_alone.items()][:3]
            what = "numeric column" if self._kinds == ["number"] else "column"
            shown = f" ({'; '.join(examples)})" if examples else ""
            advice = self.files.hint or (f" {HOW_TO_BIN}" if self._has_other_kinds else "")
            raise ValueError(f"{self.files}: there is no {what} to bin{shown}.{advice}")
        unwanted = "not in --columns" if self._named else "not in @inputs"
        for name in self._features:
            if name not in wanted and name not in self._roles:
                self.left_alone[name] = "excluded" if name in excluded else unwanted

    def hold_if_short_and_wide(self) -> None:
        """Exact summaries of such a table cost far more to make than its rows to hold."""
        self.is_whole = (
            self.time is None
            and len(self.forms) >= _MIN_WIDE_COLUMNS
            and self.files.n_rows <= min(self.max_cells, _MAX_HELD_VALUES // len(self.forms))
            and set(self.forms.values()) in ({Form()}, {Form(float32=True)})
        )

    def selection(self) -> dict[str, Any]:
        """A table's parameters. Only what the user named is exempt from its checks."""
        excluded = [name for name, reason in self.left_alone.items() if reason != EMPTY]
        # An ARFF header's word that numbers or dates are levels is as good as the flag.
        as_levels = self._categorical | {
            name
            for name, levels in self.files.nominal.items()
            if prevailing_form(levels)[0] not in ("digits", "other")
        }
        return {
            "columns": list(self.forms) if self._named else None,
            "exclude": None if self._named else excluded or None,
            "kinds": self._kinds,
            "categorical": [name for name in self.forms if name in as_levels] or None,
        }

    def mixed_schema(self) -> Schema:
        forms = self.forms
        empty = [name for name, reason in self.left_alone.items() if reason == EMPTY]
        return Schema(
            tuple(self._features),
            named=True,
            mixed=True,
            has_target=self.y is not None,
            target=self.y,
            weight=self.weights,
            kinds=tuple(forms[name].kind if name in forms else None for name in self._features),
            weighted=self.weights is not None,
            left_out=tuple((name, "it is empty") for name in empty),
            has_labels=self._target_type == "classes",
            has_times=self.time is not None,
            time=self.time,
        )

    def numeric_schema(self) -> Schema:
        numbers = [name for name, form in self.forms.items() if form.kind == "number"]
        return self.mixed_schema().selecting(numbers).all_binned()

    def extra_column(
        self, parameter: str, given: str, kind: Kind | None = None
    ) -> tuple[str, Kind]:
        """Numbers must be the `span`. Any other must be binned, or be among the ``columns``."""
        if kind == "number":
            if self.span is None or self.files.finder.matches(given) != [self.span.name]:
                raise ValueError(f"{self.files}: column {given!r} was not read as {parameter}")
            return self.span.name, kind
        if (name := self._fit_names.get(given, given)) not in self.forms:
            reason = self.left_alone.get(given, "it is the target or the weight")
            raise ValueError(f"{self.files}: column {given!r} cannot be used ({reason})")
        return name, self.forms[name].kind

    def remarks(self, prefix: str = "") -> list[str]:
        """What was passed over, once the rows have been read."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_alone.items():
            by_reason.setdefault(reason, []).append(name)
        lines = [
            f"{prefix}Left alone: {', '.join(map(repr, names))} ({reason})"
            for reason, names in by_reason.items()
        ]
        if self._has_other_kinds:
            lines.append(HOW_TO_BIN)
        left_out = [counted(count, what) for what, count in self._left_out.items() if count]
        return lines + [f"{prefix}Left out {rows}." for rows in left_out]

    # The target.

    @property
    def is_continuous(self) -> bool:
        """Whether the target holds amounts."""
        if self._target_type in ("classes", "continuous"):
            return self._target_type == "continuous"
        findings = self._findings.get(self.y or "")
        return findings is not None and findings.has_fractions and not findings.n_texts

    @property
    def declares_amounts(self) -> bool:
        """Whether an ARFF header calls the target numeric. Two values are a flag all the same."""
        if not (self.files.is_arff and self.y in self._findings):
            return False
        is_float = self.files.types(self.y) == {pa.float64()}
        return is_float and len(self._findings[self.y].distinct) > 2

    @property
    def _spells_truths(self) -> bool:
        findings = self._findings.get(self.y or "")
        if findings is None or findings.n_numbers or self.files.is_typed:
            return False
        return findings.n_booleans == findings.n_texts > 0

    def settle_target_type(self) -> Literal["classes", "continuous"]:
        """For a model, which must know before the fit. It refuses numbers that could be either."""
        # A model gives its classes back, so they must have the type that dataframes give them.
        self._gives_booleans = self._spells_truths
        if self.is_continuous or (self.declares_amounts and self._target_type != "classes"):
            self._target_type = "continuous"
        elif self._target_type != "classes" and are_many_numbers(labels := self._distinct_labels()):
            if len(labels) <= MAX_CLASSES and are_numbered(labels):
                raise ValueError(
                    f"the target {self.y!r} holds every whole number from {labels[0]:.0f} to "
                    f"{labels[-1]:.0f}, which could be classes or amounts. Pass --target-type "
                    "classes or --target-type continuous."
                )
            self._target_type = "continuous"
        return "continuous" if self._target_type == "continuous" else "classes"

    def _distinct_labels(self) -> list[Any]:
        """Those of the rows that have some weight, up to somewhat more than could be classes."""
        if self.y in self._findings and self.weights is None:
            return self._surveyed_labels(self.y)
        found: set[Label] = set()
        for part in self.read([]):
            found.update(_weighted_labels(part).to_pylist())
            if len(found) > MAX_CLASSES:
                break
        return sorted(found)

    def _surveyed_labels(self, name: str) -> list[Any]:
        values = pa.table({name: list(self._findings[name].distinct)})
        labels = self._labels(Batch(values, self.files, self.files.paths[0], 1, False), name)
        return sorted(labels.unique().drop_null().to_pylist())

    def settled(self, reading: Reading) -> Reading:
        """A batch may lack the fractions that others have."""
        if self.is_continuous and reading.kind == "either":
            reading = reading._replace(kind="continuous")
        return super().settled(reading)

    def event_for(self, typed: Sequence[str], *, is_binary: bool = False) -> Label | list[Label]:
        """What --pos-label means. If two classes are needed, one label is against the rest."""
        labels = [self.label_for(text) for text in typed]
        has_more = len(labels) > 1 or (is_binary and len(self._distinct_labels()) > 2)
        return labels if has_more else labels[0]

    def label_for(self, typed: str) -> Label:
        """The class that --pos-label means, as far as that is known before the rows are read."""
        files, name = self.files, self.y
        if name is None or self.is_continuous:
            return find_label(typed, None)
        if files.types(name) == {pa.bool_()}:
            return find_label(typed, [False, True])
        if name in files.nominal:
            return find_label(typed, sorted(files.nominal[name]))
        if name in self._findings:
            classes = self._surveyed_labels(name)
            if self._target_type == "classes" or not are_amounts(classes):
                return find_label(typed, classes)
        # Stored integers need no check, so the fit is the first to see them.
        with suppress(ValueError):
            return int(typed)
        return typed

    def _labels(self, batch: Batch, name: str) -> pa.ChunkedArray:
        """Labels are numbers if all of them are, so that 1 and 1.0 are one class."""
        if self._has_times or (self._spells_truths and self._target_type == "continuous"):
            return _events(batch, name)
        if self._gives_booleans:
            return _events(batch, name).cast(pa.bool_())
        column = batch.table[name]
        types = self.files.types(name)
        findings = self._findings.get(name)
        is_whole = False
        if self._target_type != "continuous" and self.files.is_typed:
            if types == {pa.bool_()} or all(map(pa.types.is_integer, types)):
                return column
            spells_amounts = findings and not (findings.n_texts or findings.is_digits)
            if not (all(map(is_numeric, types)) or spells_amounts):
                return column.cast(pa.string())
        elif self._target_type != "continuous" and findings:
            if findings.n_texts or findings.is_codes:
                return without_markers(column, self.files.options)
            is_whole = findings.is_whole
        numbers = pa.chunked_array([pa.array(batch.numbers(name), from_pandas=True)])
        return numbers.cast(pa.int64()) if is_whole else numbers

    @property
    def exposure(self) -> str | None:
        return self.span.name if self.span and self.span.role == "exposure" else None

    def take_span_as_time(self) -> None:
        """For a discretizer, whose target is the time and the event together."""
        assert self.span is not None
        self.time = self.span.name
        self._features.remove(self.time)

    # Passes.

    def parts(self, kinds: Mapping[str, Kind], reading: Reading) -> Iterator[Part]:
        if self.is_whole:
            self._held = self._held or self._all_rows()
            columns = self._held.table.by_name
            yield self._held._replace(table=Table(list(kinds), [columns[name] for name in kinds]))
            return
        if self.time is not None:
            for (names, values), events, weights in self.read([*kinds, self.time]):
                yield Part(Table(names[:-1], values[:-1]), Survival(values[-1], events), weights)
            return
        classes = reading.known.classes if self._fit_names and reading.known else None
        if classes and reading.pooling:
            classes = reading.pooling.labels
        for part in self.read(list(kinds)):
            yield part._replace(y=_as_fitted(part, classes)) if classes else part

    def progress(self) -> AbstractContextManager[Callable[[int], None]]:
        return self.files.progress(f"Fitting ({self.n_passes - 1})", self.files.n_rows)

    def _all_rows(self) -> Part:
        names = [*self.forms, self.span.name] if self.span else list(self.forms)
        parts = list(self.read(names))
        columns = np.hstack([np.array(part.table.columns) for part in parts])
        weights = np.concatenate([part.weights for part in parts]) if self.weights else None
        return Part(Table(names, list(columns)), all_labels(parts) if self.y else None, weights)

    def read(self, names: list[str]) -> Iterator[Part]:
        """One pass over these columns, each of which has a form or is the span."""
        files = self.files
        title = "Reading" if self.n_passes <= 2 else f"Reading again ({self.n_passes - 1})"
        self._left_out = {"empty row": 0, "unlabelled row": 0}
        self.rows_by_file: Counter[Path] = Counter()
        file_names = {known: name for name, known in self._fit_names.items()}
        stored = [file_names.get(name, name) for name in names]
        # A row of a CSV file is empty only if all its fields are.
        needed = list(dict.fromkeys([*stored, *self._roles])) if files.is_typed else files.names
        forms = [self.forms.get(name, Form()) for name in names]
        for batch in files.read(needed, title, to_fit=True):
            columns = read_columns(batch, stored, forms)
            y = self._labels(batch, self.y) if self.y else None
            weights = batch.numbers(self.weights) if self.weights else None
            kept = self._kept_rows(batch, y, weights)
            if not kept.all():
                columns = [take_rows(column, kept) for column in columns]
                y = None if y is None else y.filter(kept)
                weights = None if weights is None else weights[kept]
            self.rows_by_file[batch.path] += int(np.count_nonzero(kept))
            for name, column in zip(names, columns, strict=True):
                if self._refuses_missing and name in self.forms and missing_rows(column).any():
                    fault = f"column {name!r} has missing values, and --missing is error"
                    raise ValueError(f"{files}: {fault}")
            yield Part(Table(names, columns), y, weights)

    def _kept_rows(
        self, batch: Batch, y: pa.ChunkedArray | None, weights: Column | None
    ) -> NDArray[np.bool_]:
        def refuse(rows: NDArray[np.bool_], fault: str) -> None:
            if rows.any():
                raise batch.refusal(int(rows.argmax()), fault)

        kept = ~batch.empty_rows()
        self._left_out["empty row"] += len(kept) - int(np.count_nonzero(kept))
        spans = batch.numbers(self.span.name) if self.span else np.empty(0)
        gaps = {}
        if y is not None and y.null_count:
            gaps[f"the {'event' if self._has_times else 'target'} {self.y!r}"] = pc.is_null(
                y
            ).to_numpy()
        if self.span and self._has_times:
            gaps[f"the time {self.span.name!r}"] = np.isnan(spans)
        for what, is_missing in gaps.items():
            if weights is not None:
                kept &= (weights != 0) | ~is_missing
            unlabelled = kept & is_missing
            if not self._skip_unlabelled:
                fault = f"{what} is missing. To leave such rows out, pass"
                refuse(unlabelled, f"{fault} --skip-unlabelled.")
            self._left_out["unlabelled row"] += int(np.count_nonzero(unlabelled))
            kept &= ~unlabelled
        if weights is not None:
            fault = f"the weight {self.weights!r} is missing, negative or infinite"
            refuse(kept & ~((weights >= 0) & (weights < np.inf)), fault)
        if self.span:
            counts = kept if weights is None else kept & (weights > 0)
            fault = f"the {self.span.role} {self.span.name!r} is missing, negative or infinite"
            refuse(counts & ~((spans >= 0) & (spans < np.inf)), fault)
        return kept


def _events(batch: Batch, name: str) -> pa.ChunkedArray:
    decimal = batch.notation(name).decimal
    events, strays = read_numbers(batch.table[name], batch.files.options, decimal, truths=True)
    if strays is not None:
        advice = "The event is 1 or true, and 0 or false where the time is censored."
        raise batch.stray(name, strays, "0 or 1", lambda _: advice)
    return pa.chunked_array([pa.array(events.to_numpy(), from_pandas=True)])


def _weighted_labels(part: Part) -> pa.Array:
    return (part.y if part.weights is None else part.y.filter(part.weights > 0)).unique()


def all_labels(parts: Sequence[Part]) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for part in parts for chunk in part.y.chunks], parts[0].y.type)


def find_label(typed: str, classes: Sequence[Label] | None, what: str = "--pos-label") -> Label:
    if classes is None:
        raise ValueError("--pos-label needs a --target of classes")
    for label in classes:
        if typed in (str(label), str(label).removesuffix(".0")):
            return label
    spelt = [label for label in classes if str(label).casefold() == typed.casefold()]
    if len(spelt) != 1:
        raise ValueError(f"{what} {typed!r} is not among the classes {list(classes)[:12]}")
    return spelt[0]


def _as_fitted(part: Part, classes: Sequence[Label]) -> pa.ChunkedArray:
    """A file spells as text what a fit in Python knew as booleans, or the other way round."""
    spelt = _weighted_labels(part).sort()
    known = [find_label(str(label), classes, "the label") for label in spelt.to_pylist()]
    if known == spelt.to_pylist():
        return part.y
    return pa.chunked_array([known]).take(pc.index_in(part.y, spelt))
