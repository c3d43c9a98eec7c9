"""Applies a saved fit to later files, which are read as its own were and with the same roles."""

import json
import shlex
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, cast, get_args

import numpy as np
import pyarrow as pa

from cutwise import _parameters as check
from cutwise._additive.card import Card, card_of
from cutwise._additive.model import Cells
from cutwise._additive.predictor import Predictor, predictor_of
from cutwise._binning.binning import Binning
from cutwise._binning.frames import refuse_repeats
from cutwise._bins.codes import code_type
from cutwise._bins.groups import Groups
from cutwise._cli.fitting import rows_for
from cutwise._cli.flags import STDOUT, NewRowOptions, SurvivalOptions, flag
from cutwise._cli.parquet_output import with_codes_kept
from cutwise._cli.terminal import note, open_files
from cutwise._cli.writing import cell_for, write_table
from cutwise._data.kinds import Values, missing_rows
from cutwise._data.levels import Levels
from cutwise._discretizers.base import Discretizer, inherited
from cutwise._messages import counted
from cutwise._models.joint.base import JointModel
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._reports import quality, stability
from cutwise._reports.counting import Census
from cutwise._reports.report import Report
from cutwise._reports.validation import validation
from cutwise._saving.files import keep_reading, reading_of
from cutwise._sources.files.dataset import Batch, Files, Notation
from cutwise._sources.files.dates import MONTH_NUMBER
from cutwise._sources.files.forms import Form, prepare
from cutwise._sources.files.numbers import is_text, matching
from cutwise._sources.files.options import ColumnOptions, ReadOptions, quoted
from cutwise._sources.files.parquet import CODED_TEXT
from cutwise._sources.files.source import FileRows, Span
from cutwise._types import Every, Unseen, WeightType
from cutwise.export._outputs import points_name

_LAYOUT = ("sep", "skip", "header", "header_rows", "names", "sheet")

Saved = Discretizer | Scorecard | JointModel


def discretizer_of(fitted: Discretizer | Scorecard) -> Discretizer:
    return fitted.discretizer_ if isinstance(fitted, Scorecard) else fitted


def remember_reading(fitted: Saved, files: Files) -> None:
    binning = fitted.binning_
    schema = binning.schema
    used = files.locate(binning.partitions, schema)
    used |= {role: role for role in schema.roles if isinstance(role, str)}
    columns = {}
    for name, notation in files.notations.items():
        found = {key: value for key, value in notation._asdict().items() if value}
        if found and name in used:
            columns[used[name]] = found
    flags = files.options.given()
    keep_reading(fitted, {"flags": flags, "columns": columns} if flags or columns else None)


def files_for(fitted: Saved, arguments: Sequence[str], given: ReadOptions) -> Files:
    """A flag that is given now replaces the saved one."""
    reading = reading_of(fitted) or {"flags": {}, "columns": {}}
    saved = {key: value for key, value in reading["flags"].items() if key not in given.given()}
    # These are saved by column too, where they yield to a file that plainly has others.
    saved.pop("decimal", None)
    saved.pop("date_order", None)
    if saved.get("thousands") in (".", ","):
        del saved["thousands"]
    if saved.keys() & _LAYOUT:
        of_values = {key: value for key, value in saved.items() if key not in _LAYOUT}
        if _names_the_columns(fitted, arguments, replace(given, **of_values), saved):
            saved = of_values
    files = open_files(arguments, replace(given, **saved))
    notations = {name: Notation(**found) for name, found in reading["columns"].items()}
    in_any_case = {name.casefold(): found for name, found in notations.items()}
    files.fitted_notations = in_any_case | notations
    if saved:
        note(f"Read as in the fit, with {shlex.join(_as_typed(saved))}.")
    return files


def _names_the_columns(
    fitted: Saved, arguments: Sequence[str], options: ReadOptions, saved: Collection[str]
) -> bool:
    """Whether the files' header has the binned columns, so that no saved layout may hide it."""
    with suppress(ValueError):
        files = Files(arguments, options)
        files.locate(fitted.binning_.partitions, fitted.binning_.schema)
        has_sheets = "sheet" in saved and files.has_sheets
        return files.has_header and not has_sheets
    return False


def _as_typed(flags: dict[str, Any]) -> list[str]:
    words = []
    for key, value in flags.items():
        if isinstance(value, bool):
            words.append(flag(key if value else f"no_{key}"))
        else:
            for entry in check.one_or_many(value):
                words += [flag(key), str(entry)]
    return words


def new_rows(
    fitted: Saved, files: Files, options: NewRowOptions, *, with_target: bool
) -> tuple[FileRows, str | None]:
    """With the column of periods. Columns keep the roles of the fit, where the files have them."""
    binning = fitted.binning_
    roles = binning.schema.target, binning.schema.weight
    target, weight = (str(label) if label in files.names else None for label in roles)
    predictor = predictor_of(fitted)
    given, span = _target_and_span(fitted, files, options)
    lacks_spans = predictor is not None and predictor.has_spans and span is None
    # Times are read only to judge the model, and so only beside their events.
    if lacks_spans or not (with_target or options.time):
        target = None
    if span is not None and span.role == "time" and not (given or target):
        if options.time is not None:
            raise ValueError("--time needs --event, the column that is 0 where a time is censored")
        span = None
    by = files.finder.one(options.by, "--by") if options.by else None
    if options.weight_type is not None:
        weight_type = check.choice("--weight-type", options.weight_type, get_args(WeightType))
        fitted.set_params(weight_type=weight_type)
    columns = ColumnOptions(
        # An empty name keeps a KEEL file's output from becoming the target.
        target=given or target or "",
        columns=[by] if by else None,
        kinds="all",
        categorical=[by] if by and options.every is None and _holds_months(files, by) else None,
        skip_unlabelled=options.skip_unlabelled,
    )
    target_type = "continuous" if next(iter(binning.partitions.values())).continuous else None
    kept = binning.schema, binning.partitions
    if binning.schema.has_times and columns.target:
        # The target is the event, and by default the time has the name that it had in the fit.
        if options.time or binning.schema.time in files.names:
            survival = SurvivalOptions(options.time or binning.schema.time, columns.target)
            columns = replace(columns, target=None)
            return rows_for(
                survival, files, columns, weight=options.weight or weight, fitted=kept
            ), by
        if given:
            raise ValueError(
                "the bins were fitted on survival times, so --target is the event, and the files "
                "need the column of times that the fit named, or another in --time"
            )
        columns = replace(columns, target="")
    return FileRows(
        files, columns, options.weight or weight, target_type, fitted=kept, span=span
    ), by


def _target_and_span(
    fitted: Saved, files: Files, options: NewRowOptions
) -> tuple[str | None, Span | None]:
    """The target that a flag names, and the column of the exposures or the times."""
    predictor = predictor_of(fitted)
    has_times = predictor is not None and predictor.model.family.has_times
    if options.exposure is not None and not (predictor is not None and predictor.has_exposure):
        raise ValueError("--exposure is for a model that was fitted with one")
    if (options.time or options.event) and not (has_times or fitted.binning_.schema.has_times):
        raise ValueError("--time and --event are for a fit on survival times. Pass --target.")
    if options.target and options.event:
        raise ValueError("--time and --event are the target together, so drop --target")
    target = options.target or options.event
    if predictor is None or not predictor.has_spans:
        return target, None
    role: Literal["time", "exposure"] = "time" if has_times else "exposure"
    name = options.time or options.exposure
    if name is None and predictor.span in files.names:
        name = str(predictor.span)
    if name is None and target:
        raise ValueError(f"to judge this model, the rows need their {role}. Name it with --{role}.")
    return target, None if name is None else Span(role, name)


def _time_for(fitted: Saved, source: FileRows) -> str | None:
    """A model reads the times beside its target. Bins read them as a part of it."""
    if isinstance(fitted, JointModel) and source.span is not None and source.span.role == "time":
        return source.span.name
    return None


def write_report_on(fitted: Saved, files: Files, options: NewRowOptions, path: Path) -> None:
    source, by = new_rows(fitted, files, options, with_target=True)
    of_model: dict[str, Any] = {"exposure": source.exposure} if source.exposure else {}
    if time := _time_for(fitted, source):
        of_model["y"] = time, source.y
    fitted.report(path, source, by=by, every=cast(Every | None, options.every), **of_model)
    note(*source.remarks())


def drift_reports(fitted: Saved, files: Files, options: NewRowOptions) -> list[Report]:
    """The stability and, with a target, the validation. The methods would take a pass each."""
    source, by = new_rows(fitted, files, options, with_target=False)
    weight_type = fitted.weight_type
    if options.weight_type is None and weight_type == "auto" and not isinstance(fitted, JointModel):
        weight_type = inherited(discretizer_of(fitted), "weight_type")
    every = cast(Every | None, options.every)
    of_model = predictor_of(fitted), source.exposure, _time_for(fitted, source)
    census = Census(fitted.binning_, card_of(fitted), by, every, weight_type, *of_model)
    source.schema = fitted.binning_.schema
    periods = census.take(source, with_target=source.y is not None)
    note(*source.remarks())
    drift = stability.by_column(census, periods)
    judge = validation if census.predictor is None else quality.validation
    return [drift] if source.y is None else [drift, judge(census, periods)]


def _holds_months(files: Files, name: str) -> bool:
    """As periods, texts such as 2024-01 keep their spelling, and are not a month's first day."""
    top = files.top([name], 100) if files.types(name) == {pa.string()} else None
    return top is not None and bool(matching(top[name].cast("string"), f"^{MONTH_NUMBER}$").any())


def with_unseen(binning: Binning, unseen: str | None) -> Binning:
    """None keeps the fit's own."""
    if unseen is None:
        return binning
    policy = check.choice("--unseen", unseen, get_args(Unseen))
    setups = {name: setup._replace(unseen=policy) for name, setup in binning.setups.items()}
    return replace(binning, setups=setups)


@dataclass
class _Rewriter(ABC):
    """Reads whole rows batch by batch, with the binned columns in the form that their bins need."""

    # Whether the output has something else in place of the binned columns.
    replaces: ClassVar[bool]
    _binning: Binning
    _files: Files
    _output: Path

    def __post_init__(self) -> None:
        binning, files = self._binning, self._files
        self._as_cell = cell_for(self._output)
        # From a column's name in the files to its name in the fit.
        self._binned = files.locate(binning.partitions, binning.schema)
        self._bins = {name: binning.partitions[known] for name, known in self._binned.items()}
        self._forms = {name: Form.of(bins) for name, bins in self._bins.items()}
        prepare(files, self._forms)
        self._replaced = set(self._binned) if self.replaces else set()
        self._copied = set(self._kept_names()) - self._replaced
        self._n_rows = 0
        self._n_unseen: Counter[str] = Counter()
        self._first_unseen: dict[str, str] = {}

    def _kept_names(self) -> list[str]:
        return self._files.names

    @abstractmethod
    def _rewritten(self, table: pa.Table, values: dict[str, Values]) -> pa.Table:
        """``table`` has nulls in a column that is not copied. ``values`` has the fit's names."""

    def write(self) -> None:
        files = self._files
        schemas = [pa.schema(map(self._as_written, stored)) for stored in files.schemas]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        no_values = {self._binned[name]: form.no_rows() for name, form in self._forms.items()}
        no_rows = self._rewritten(schema.empty_table(), no_values)
        batches = (self._rewritten_batch(batch, schema) for batch in self._batches())
        spellings = dict(zip(files.names, files.header, strict=True))
        write_table(
            batches, no_rows.schema.with_metadata(self._metadata()), self._output, spellings
        )
        for name, count in self._n_unseen.items():
            note(
                f"Unseen: {name!r} has a level that training lacked in {counted(count, 'row')}, "
                f"such as {self._first_unseen[name]}."
            )
        if self._output != STDOUT:
            note(f"Wrote {counted(self._n_rows, 'row')} to {self._output}.")

    def _as_written(self, field: pa.Field) -> pa.Field:
        if field.name not in self._copied:
            return pa.field(field.name, pa.null())
        if pa.types.is_dictionary(field.type):
            # Arrow joins a dictionary only with other dictionaries.
            in_files = {schema.field(field.name).type for schema in self._files.schemas}
            if not all(map(pa.types.is_dictionary, in_files - {pa.null()})):
                return field.with_type(field.type.value_type)
        return field

    def _metadata(self) -> dict[bytes, bytes]:
        """What is still true of the output."""
        metadata = dict(self._files.schemas[0].metadata or {})
        # Spark trusts its own copy of the schema over the file's.
        metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
        # pandas would restore a binned column to the type that its notes give.
        if b"pandas" in metadata:
            notes = json.loads(metadata[b"pandas"])
            kept = [column for column in notes["columns"] if column["name"] not in self._replaced]
            metadata[b"pandas"] = json.dumps(notes | {"columns": kept}).encode()
        return metadata

    def _batches(self) -> Iterator[Batch]:
        """Bins keep every row in its place, but an empty row is nobody to score."""
        files, n_empty = self._files, 0
        used = self._copied | self._binned.keys()
        # A row of a CSV file is empty only if all its fields are.
        needed = [name for name in files.names if name in used or not files.is_typed]
        for batch in files.read(needed, "Binning" if self.replaces else "Scoring"):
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
            if self._is_strict(name) and (is_missing := missing_rows(column)).any():
                fault = f"is missing, which these bins refuse. {self._remedy('--missing bin')}"
                raise batch.refusal(int(is_missing.argmax()), f"column {name!r} {fault}")
            if isinstance(bins := self._bins[name], Groups):
                assert isinstance(column, Levels)
                self._watch_unseen(batch, name, bins, column)
        self._n_rows += len(batch.table)
        nulls = pa.nulls(len(batch.table))
        columns = [batch.table[name] if name in self._copied else nulls for name in schema.names]
        as_fitted = {self._binned[name]: column for name, column in values.items()}
        return self._rewritten(
            pa.table(columns, schema=with_codes_kept(schema, columns)), as_fitted
        )

    def _remedy(self, setting: str) -> str:
        """Only `apply` can overrule the fit."""
        return f"To allow it, {'pass' if self.replaces else 'fit again with'} {setting}."

    def _is_strict(self, name: str) -> bool:
        return self._binning.setups[self._binned[name]].encoding.missing == "error"

    def _watch_unseen(self, batch: Batch, name: str, bins: Groups, levels: Levels) -> None:
        """A new level often means that the file is read otherwise than the training rows were."""
        is_new = bins.new_levels(bins.checked_column(name, levels))
        if not is_new.any():
            return
        row = int(is_new.argmax())
        level = levels.values[levels.codes[row]]
        shown = quoted(level) if isinstance(level, str) else str(level)
        if bins.unseen == "error" or (bins.unseen == "missing" and self._is_strict(name)):
            fault = f"has the level {shown}, which training lacked and these bins refuse."
            raise batch.refusal(row, f"column {name!r} {fault} {self._remedy('--unseen bin')}")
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
        if is_text(array.type):
            array = self._as_cells(array)
        encoding = self._binning.setups[name].encoding
        bins = self._binning.partitions[name]
        dtype = encoding.integer_type(code_type([bins], encoding.missing))
        return array if dtype is None else array.cast(pa.from_numpy_dtype(dtype))


@dataclass
class _Extender(_Rewriter):
    """Writes the kept columns as they came, and then its own."""

    replaces = False
    _keep: Sequence[str] | None

    @abstractmethod
    def _added(self, values: dict[str, Values]) -> dict[str, Any]:
        """The new columns, by their names."""

    def _kept_names(self) -> list[str]:
        return self._files.finder.all(self._keep, "--keep") or self._files.names

    def _rewritten(self, table: pa.Table, values: dict[str, Values]) -> pa.Table:
        kept = self._kept_names()
        added = self._added(values)
        names = list(map(self._as_cell, added))
        if taken := [name for name in kept if name in names]:
            fault = f"the files have a column {taken[0]!r} already."
            raise ValueError(f"{fault} Name the columns to keep, without it, in --keep.")
        table = table.select(list(dict.fromkeys(kept)))
        return pa.table([*table.columns, *added.values()], [*table.column_names, *names])


@dataclass
class ScoredFiles(_Extender):
    _card: Card
    _n_reasons: int
    _has_points: bool

    def _added(self, values: dict[str, Values]) -> dict[str, Any]:
        card = self._card
        cells = card.cells(values)
        scores = card.scores(cells).astype(card.score_type)
        added = {"score": scores, "probability": card.scale.probability(scores)}
        if card.grades is not None:
            added |= card.grades.outputs(scores)
        if self._has_points:
            for name, points in card.points_by_column(cells).items():
                added[points_name(name)] = points
        return added | self._reasons(cells) if self._n_reasons else added

    def _reasons(self, cells: Sequence[Cells]) -> dict[str, pa.ChunkedArray]:
        names = pa.array(map(self._as_cell, self._card.points), pa.string())
        chunks: list[list[pa.Array]] = [[] for _ in range(self._n_reasons)]
        for worst, sizes in self._card.worst_terms(cells, self._n_reasons):
            for at, column in enumerate(chunks):
                # A reason beyond the last term is null in every row.
                places = worst[:, min(at, len(names) - 1)].astype(np.int32)
                column.append(pa.DictionaryArray.from_arrays(places, names, mask=sizes <= at))
        # The table without rows gives the file its types.
        dtype = CODED_TEXT if len(cells[0]) else pa.string()
        return {
            f"reason_{at}": pa.chunked_array(column, dtype) for at, column in enumerate(chunks, 1)
        }


@dataclass
class PredictedFiles(_Extender):
    _predictor: Predictor
    _times: Sequence[float]
    _explains: bool

    def _added(self, values: dict[str, Values]) -> dict[str, Any]:
        predictor = self._predictor
        names = predictor.output_names(self._times, self._explains)
        refuse_repeats(names)
        outputs: list[Any] = predictor.outputs(values, self._times, self._explains)
        if predictor.labels:
            labels = [self._as_cell(c) if isinstance(c, str) else c for c in predictor.labels]
            outputs[0] = pa.array(labels).take(outputs[0])
        return dict(zip(names, outputs, strict=True))


def given_times(entries: Sequence[str] | None) -> list[float] | None:
    if not entries:
        return None
    try:
        return [float(text) for entry in entries for text in entry.split(",")]
    except ValueError:
        raise ValueError(
            f"--times takes numbers with commas between, such as 365,730, got {','.join(entries)!r}"
        ) from None
