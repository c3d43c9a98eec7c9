"""Rows that can be read again and again, and the one kind of question that they answer."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Generic, Literal, NamedTuple, Protocol, Self, TypeVar

from cutwise._config import config_context, current_backend
from cutwise._data.kinds import KINDS
from cutwise._data.schema import Schema, role_labels
from cutwise._data.survival import Survival, as_survival, check_types
from cutwise._data.table import Input, Table
from cutwise._data.target import OtherClassesError, Reading, Target, read_target
from cutwise._defaults import DEFAULT_MAX_CELLS
from cutwise._messages import in_python
from cutwise._sources.spool import Spool
from cutwise._types import ColumnKey, Kind

# A fit that needs pass after pass stops at this many in all.
MAX_PASSES = 20
RESULTS_PER_MERGE = 8
# A part of this many values costs far more to summarize than to merge.
_PART_VALUES = 2**22
_MIN_PART_ROWS, _MAX_PART_ROWS = 10_000, 500_000

_T = TypeVar("_T")
_Coded = TypeVar("_Coded")


class Measure(ABC, Generic[_T]):
    """Something that adds up across the parts of a table. It is pickled for the workers."""

    # The columns to read and how, and how to read the target.
    kinds: Mapping[str, Kind]
    reading: Reading

    @abstractmethod
    def of_rows(self, table: Table, target: Target) -> _T:
        """``table`` has the columns of `kinds`, in that order. Some row has a weight."""

    @abstractmethod
    def merge(self, parts: Sequence[_T]) -> _T:
        """The measure of the rows of two or more parts, which it must not change."""


class ColumnMeasure(Measure[_T]):
    """A measure of each column on its own, so that a source may take a few at a time."""

    @abstractmethod
    def only(self, names: Sequence[str]) -> Self: ...

    @abstractmethod
    def of_columns(self, table: Table, target: Target) -> dict[str, Any]: ...

    @abstractmethod
    def whole(self, columns: dict[str, Any], target: Target) -> _T:
        """The measure of the rows that have this target, from those of their columns."""

    @abstractmethod
    def side_by_side(self, parts: Sequence[_T]) -> _T:
        """One measure from those of different columns of the same rows."""

    def of_rows(self, table: Table, target: Target) -> _T:
        return self.whole(self.of_columns(table, target), target)


@dataclass(frozen=True)
class Total(Measure[_T]):
    """The simplest measure: a picklable function of each part, whose results are added up.

    Numbers and arrays are summed, lists are joined, and anything else has a method ``merged``.
    """

    kinds: Mapping[str, Kind]
    reading: Reading
    function: Callable[[Table, Target], _T]

    def of_rows(self, table: Table, target: Target) -> _T:
        return self.function(table, target)

    def merge(self, parts: Sequence[Any]) -> Any:
        return reduce(_added, parts)


def _added(whole: Any, part: Any) -> Any:
    return whole.merged(part) if hasattr(whole, "merged") else whole + part


class Part(NamedTuple):
    """Some rows: the columns that were asked for, and the target and weights as they were given."""

    table: Table
    y: Any
    weights: Any


class Measured(NamedTuple):
    """The result of a pass, or of one part of it."""

    value: Any
    # The number of rows whose weight is not zero.
    n_rows: int


class Pass:
    """What is done with each part, here or on a worker. None stands for no rows."""

    def __init__(self, measure: Measure[Any], reading: Reading) -> None:
        self.measure, self.reading, self.backend = measure, reading, current_backend()

    def of_part(self, part: Part) -> Measured | None:
        with config_context(backend=self.backend):
            target = read_target(part.y, part.weights, part.table.n_rows, self.reading)
            return self.of_rows(part.table, target)

    def of_rows(self, table: Table, target: Target) -> Measured | None:
        if not target.n_weighted:
            return None
        return Measured(self.measure.of_rows(table, target), target.n_weighted)

    def merge(self, *results: Measured | None) -> Measured | None:
        parts = [part for part in results if part is not None]
        if len(parts) < 2:
            return parts[0] if parts else None
        with config_context(backend=self.backend):
            value = self.measure.merge([part.value for part in parts])
        return Measured(value, sum(part.n_rows for part in parts))

    def in_turn(self, parts: Iterable[Part]) -> Measured | None:
        """It holds only two results at a time."""
        whole = None
        for part in parts:
            whole = self.merge(whole, self.of_part(part))
        return whole


class Columns(NamedTuple):
    """Reads a `Part` from a piece of the user's table. It is pickled for the workers."""

    kinds: Mapping[str, Kind]
    # The label of each of those columns, and of the target and the weights if they are columns.
    labels: Sequence[Any]
    target: ColumnKey | None
    weight: ColumnKey | None
    time: str | None = None

    @property
    def needed(self) -> list[Any]:
        roles = [label for label in (self.target, self.weight, self.time) if label is not None]
        return list(dict.fromkeys([*self.labels, *roles]))

    def read(self, piece: Any, y: Any = None, weights: Any = None) -> Part:
        given = Input(piece)
        position_of = {label: position for position, label in enumerate(given.labels)}
        table = given.table([position_of[label] for label in self.labels], self.kinds)
        if self.target is not None:
            y = given.series(self.target).to_native()
        if self.weight is not None:
            weights = given.series(self.weight).to_native()
        if self.time is not None:
            y = Survival(given.series(self.time).to_native(), y)
        return Part(table, y, weights)


class PartTransform(Protocol):
    def __call__(self, part: Any, output: str) -> Any:
        """``output`` is as in scikit-learn's ``set_output``."""


class NoRowsError(ValueError):
    def __init__(self) -> None:
        why = in_python(": X is empty, or sample_weight is zero in every row")
        super().__init__(
            f"there are no rows with a weight above zero{why}. So there is nothing to fit, and "
            "nothing to count."
        )


def changed_rows() -> ValueError:
    return ValueError(
        "the rows changed between two passes over them. Fit on data that stays the same: "
        "finish writing the files, or persist the collection."
    )


class Source(ABC):
    """A table with its target and weights. Every fit and every report reads rows through one.

    A subclass passes its `head` up and defines `parts`. An engine that spreads the work over
    other machines defines `measured` instead.
    """

    # Whether `parts` gives all rows as one part, at little cost. Fits then need no summaries.
    is_whole = False
    has_rows_in_head = False
    # Whether the user passed the values of one column, and no table.
    is_one_column = False
    # Whether `mapped` is defined.
    is_mappable = False
    # Whether the engine runs parts side by side, so that each should have one thread.
    is_parallel = False
    # Whether `repeatedly` keeps the codes of its first pass, as reading costs more than that.
    keeps_codes = False
    # When a code for each value may be brought into this process, in place of sums.
    gathers: Literal["never", "if smaller", "always"] = "if smaller"
    # The most cells in a column's summary.
    max_cells = DEFAULT_MAX_CELLS
    # The texts that the reader takes for missing values. The bins must do so too, in every export.
    missing_texts: tuple[str, ...] = ()

    # By which names the columns are asked for: those of this fit, or of an earlier one.
    schema: Schema

    def __init__(self, head: Input) -> None:
        """``head`` has the table's columns and their types. It need not have any rows."""
        self.head = head
        # Each is None, a column's label, or values that have as many rows as the head.
        self.y: Any = None
        self.weights: Any = None
        # With survival times, `y` is the event.
        self.time: Any = None
        self.n_passes = 0
        # How many of `MAX_PASSES` the caller will need after the fit of the bins.
        self.n_reserved = 0
        # The number of rows whose weight is not zero, once they have been read.
        self.n_rows: int | None = None
        self._aliases: dict[str, int] = {}
        self._targets: dict[Reading, Target] = {}

    @staticmethod
    def accepts(X: Any) -> bool:
        """Whether `source_of` should make one of these from what a user passed."""
        return False

    def mapped(self, transform: PartTransform) -> Any:
        """Another lazy table of the same engine, which computes nothing yet."""
        raise NotImplementedError

    # Which columns are what.

    def take_roles(self, y: Any, weights: Any) -> None:
        """`set_roles`, for a target that may also be survival times."""
        if (survival := as_survival(y, self.head)) is None:
            self.set_roles(y, weights)
            return
        time, event = survival
        if not self.has_rows_in_head:
            self.require_column("the time", time)
        elif isinstance(time, str):
            self.head.series(time)
        if isinstance(time, str) and any(time == r for r in (event, weights) if isinstance(r, str)):
            raise ValueError(f"column {time!r} cannot be the time, and the event or weight too")
        self.set_roles(event, weights)
        check_types(survival, self.head)
        self.time = time

    def set_roles(self, y: Any, weights: Any) -> None:
        """Takes the target and the weights as the user gave them, or refuses them."""
        for role, given in ("target", y), ("weight", weights):
            self.require_column(role, given)
        self.y, self.weights = y, weights

    def require_column(self, role: str, given: Any, otherwise: str = "") -> None:
        if given is not None and not (isinstance(given, str) and given in self.head.labels):
            raise ValueError(
                f"{role} must be {otherwise}one of the columns "
                f"{reprlib.repr(list(self.head.labels))}, got {reprlib.repr(given)}"
            )

    def numeric_schema(self) -> Schema:
        """For a method that bins every column as numbers."""
        return Schema.of_numbers(self.head, self.y, self.weights, self.time)

    def mixed_schema(self) -> Schema:
        """With what each column holds, and which are copies of the target or the weights."""
        return Schema.of_mixed(self.head, self.y, self.weights, self.time)

    def extra_column(
        self, parameter: str, given: Any, kind: Kind | None = None
    ) -> tuple[str, Kind]:
        """The name and kind by which a measure gets a column that is no feature.

        Without a ``kind``, it holds times or levels.
        """
        self.require_column(parameter, given)
        name = self.free_name(parameter)
        self._aliases[name] = self.head.labels.index(given)
        return name, kind or kind_of_extra(self.head, self._aliases[name])

    def free_name(self, name: str) -> str:
        while name in self.schema.positions:
            name += "_"
        return name

    def positions(self, names: Sequence[str]) -> Sequence[int]:
        """Where these columns are in the head."""
        if not self._aliases:
            return self.schema.locate(self.head, names)
        found = dict(self._aliases)
        if features := [name for name in names if name not in found]:
            found.update(zip(features, self.schema.locate(self.head, features), strict=True))
        return [found[name] for name in names]

    def columns(self, kinds: Mapping[str, Kind]) -> Columns:
        labels = [self.head.labels[position] for position in self.positions(list(kinds))]
        return Columns(kinds, labels, *role_labels(self.head, self.y, self.weights), self.time)

    # Passes.

    def parts(self, kinds: Mapping[str, Kind], reading: Reading) -> Iterator[Part]:
        """All rows, with these columns. ``reading`` says how the target will be read."""
        raise NotImplementedError

    def measured(self, task: Pass) -> Measured | None:
        if self.is_whole:
            return task.of_rows(*self.rows(task.measure.kinds, task.reading))
        return task.in_turn(self.parts(task.measure.kinds, task.reading))

    def settled(self, reading: Reading) -> Reading:
        """With the schema's pooled labels. A source that knows more than a part may narrow it."""
        # Files find their own columns, and so can be read before any fit has a schema.
        return reading._replace(pooling=self.schema.pooling) if hasattr(self, "schema") else reading

    def run(self, measure: Measure[_T]) -> _T:
        """One pass over all rows."""
        self.n_passes += 1
        try:
            found = self.measured(Pass(measure, self.settled(measure.reading)))
        except OtherClassesError:
            if self.is_whole or self.n_rows is None:
                raise
            raise changed_rows() from None
        if found is None:
            raise changed_rows() if self.n_rows else NoRowsError()
        if self.n_rows not in (None, found.n_rows):
            raise changed_rows()
        self.n_rows = found.n_rows
        return found.value

    def once(
        self,
        kinds: Mapping[str, Kind],
        reading: Reading,
        code: Callable[[Table, Target], _Coded],
        function: Callable[[_Coded], _T],
    ) -> _T:
        """The `Total` of a function of what ``code`` makes of each part."""
        return self.run(Total(kinds, reading, partial(_composed, code, function)))

    def repeatedly(
        self,
        kinds: Mapping[str, Kind],
        reading: Reading,
        code: Callable[[Table, Target], _Coded],
    ) -> Callable[[Callable[[_Coded], Any]], Any]:
        """As `once`, for one function after another. Rows are coded once if the codes are kept."""
        if self.is_whole:
            coded = code(*self.rows(kinds, reading))
            return lambda function: function(coded)
        read = partial(self.once, kinds, reading)
        return _KeptCodes(self, read, code) if self.keeps_codes else partial(read, code)

    def progress(self) -> AbstractContextManager[Callable[[int], None]]:
        """Shows a pass over kept codes. It gives a function to take each part's number of rows."""
        return nullcontext(lambda n_rows: None)

    def remembered(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """What depends only on the rows and the key. A source for many fits computes it once."""
        return compute()

    def threads(self, n_jobs: int | None) -> int | None:
        """For the work on one part."""
        return 1 if self.is_parallel else n_jobs

    @property
    def passes_left(self) -> int:
        return MAX_PASSES if self.is_whole else MAX_PASSES - self.n_passes

    def rows(self, kinds: Mapping[str, Kind], reading: Reading) -> tuple[Table, Target]:
        """All rows at once, for the work that cannot be done in parts."""
        if not self.is_whole:
            raise TypeError("X is read in parts, but must be in memory here. Collect it first.")
        reading = self.settled(reading)
        (part,) = self.parts(kinds, reading)
        if reading not in self._targets:
            self._targets[reading] = self._read_target(part, reading)
        self.n_rows = self._targets[reading].n_weighted
        if not self.n_rows:
            raise NoRowsError
        return part.table, self._targets[reading]

    def _read_target(self, part: Part, reading: Reading) -> Target:
        for earlier, target in self._targets.items():
            is_alike = (target.outcome, earlier.pooling) == (reading.known, reading.pooling)
            if is_alike and earlier.limits is None:
                return target.clipped(reading.limits)
        return read_target(part.y, part.weights, part.table.n_rows, reading)


class _KeptCodes(Generic[_Coded]):
    """The first pass reads the rows, and the others take its codes if there was room for them."""

    def __init__(
        self, source: Source, read: Callable[..., Any], code: Callable[[Table, Target], _Coded]
    ) -> None:
        self._source, self._read, self._code = source, read, code
        self._kept: Spool[tuple[int, _Coded]] | None = None

    def __call__(self, function: Callable[[_Coded], Any]) -> Any:
        if self._kept is None:
            return self._first_pass(function)
        if not self._kept.has_all:
            return self._read(self._code, function)
        # It counts, so that no result depends on the room in the temporary folder.
        self._source.n_passes += 1
        return reduce(_added, map(function, self._parts(self._kept)))

    def _first_pass(self, function: Callable[[_Coded], Any]) -> Any:
        kept: Spool[tuple[int, _Coded]] = Spool()

        def code_and_keep(table: Table, target: Target) -> _Coded:
            coded = self._code(table, target)
            kept.append((table.n_rows, coded))
            return coded

        found = self._read(code_and_keep, function)
        self._kept = kept
        return found

    def _parts(self, kept: Spool[tuple[int, _Coded]]) -> Iterator[_Coded]:
        with self._source.progress() as advance:
            for n_rows, coded in kept:
                yield coded
                advance(n_rows)


def _composed(
    code: Callable[[Table, Target], _Coded],
    function: Callable[[_Coded], _T],
    table: Table,
    target: Target,
) -> _T:
    return function(code(table, target))


def kind_of_extra(given: Input, position: int) -> Kind:
    return "time" if KINDS[given.contents(position) or "category"] == "time" else "category"


def rows_per_part(n_columns: int) -> int:
    return min(max(_PART_VALUES // n_columns, _MIN_PART_ROWS), _MAX_PART_ROWS)
