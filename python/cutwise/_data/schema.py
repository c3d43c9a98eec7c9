"""The columns of a training table and their roles, and how a later table is checked."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from cutwise._data.columns import WIDE_INTEGERS, Vector
from cutwise._data.kinds import Holding
from cutwise._data.labels import as_vector
from cutwise._data.pooling import Pooling
from cutwise._data.table import Input, Table, are_names
from cutwise._messages import list_names, warn
from cutwise._parameters import is_integer
from cutwise._pickling import pickled_as
from cutwise._types import ColumnKey, Kind

_I = TypeVar("_I", bound=Input)
# Files hold these, and tell by them which role a withheld column had.
ROLE_REASONS = {"target": "it is the target", "weight": "it is the weight"}
SPAN_REASONS = {"exposure": "it is the exposure", "time": "it is the time to the event"}
DROPPED = "it was dropped by an edit"
# With fewer rows, a column may equal the target by chance, or in an example.
MIN_ROWS_OF_COPY = 20
# The first rows rule out most columns, and text costs an object for each row that is read.
FIRST_THEN_ALL = slice(40), slice(None)
# That of float32.
ROUNDING = 1e-6
_NUMBERS = int | float | np.integer | np.floating


class NumberedColumn(int):
    """The label of a column of weights. A plain number would be the weight of every row."""


@pickled_as("schema")
@dataclass(frozen=True)
class Schema:
    # The feature columns, binned or not.
    names: tuple[str, ...]
    # Whether the names are the table's own, rather than x0, x1, and so on.
    named: bool
    # Whether columns may pass through, as in a TableDiscretizer.
    mixed: bool = False
    has_target: bool = False
    # The labels of the columns that held the target and the weights, which are no features.
    target: ColumnKey | None = None
    weight: ColumnKey | None = None
    # What each feature of a mixed table held. A saved file does not say.
    kinds: tuple[Holding | None, ...] = ()
    # Whether the fit had weights.
    weighted: bool = False
    # The features of the fit, if `select` has kept only some. A table may have those or these.
    selected_from: tuple[str, ...] = ()
    # Whether the bins are for a model, which must not use row numbers or its own target,
    # and whose joint bins have round cuts.
    in_model: bool = False
    # The features that the fit found it must not bin, each with a reason that can follow "as".
    left_out: tuple[tuple[str, str], ...] = ()
    # Those of them that are the target or the weights, and so are no part of the output.
    withheld: tuple[str, ...] = ()
    # Whether the target's type says that it holds labels, even if they are many numbers.
    has_labels: bool = False
    # How the command read the training files, which is its default for later ones.
    file_reading: Mapping[str, Any] | None = None
    # With a list in `pos_label`, the labels that every pass reads as true and as false.
    pooling: Pooling | None = None
    # Whether the target is survival times. `target` is then the event, beside this column.
    has_times: bool = False
    time: str | None = None
    # The columns that `drop_column` has taken out, oldest first. They need not be features now.
    dropped: tuple[str, ...] = ()

    @classmethod
    def of_numbers(cls, given: Input, y: Any, sample_weight: Any, time: Any = None) -> Self:
        """For a method that bins every column but those that are the target or the weights."""
        schema, positions = cls._of_features(given, y, sample_weight, time, index=[])
        if time is None and (not schema.named or (y is None and sample_weight is None)):
            return schema
        roles = {given.position_of(y), given.position_of(sample_weight)}
        if time is not None:
            roles |= {*copies_of(given, y, None), *copies_of(given, time, given.position_of(time))}
        features = zip(schema.names, positions, strict=True)
        return schema.keeping([name for name, at in features if at not in roles])

    @classmethod
    def of_mixed(cls, given: Input, y: Any, sample_weight: Any, time: Any = None) -> Self:
        schema, positions = cls._of_features(given, y, sample_weight, time, given.stored_index())
        itself = {"weight": given.position_of(sample_weight), "target": given.position_of(y)}
        itself["time"] = given.position_of(time)
        kinds = _contents(given, positions, itself["target"])
        left_out = tuple(
            (name, f"it is empty, or its type, {given.type_name(at)}, cannot be binned")
            for name, at, held in zip(schema.names, positions, kinds, strict=True)
            if held is None
        )
        schema = replace(schema, mixed=True, kinds=tuple(kinds), left_out=left_out)
        name_at = dict(zip(positions, schema.names, strict=True))
        for role, values in (("weight", sample_weight), ("target", y), ("time", time)):
            for at in copies_of(given, values, itself[role], are_weights=role == "weight"):
                if at in name_at:
                    schema = schema.withholding(name_at[at], role)
        return schema

    @classmethod
    def _of_features(
        cls, given: Input, y: Any, sample_weight: Any, time: Any, index: list[Any]
    ) -> tuple[Self, Sequence[int]]:
        """A numbered column is called by its number, and one with any other label by its place."""
        target, weight = role_labels(given, y, sample_weight)
        time_label = time if isinstance(time, str) else None
        positions = _without_labels(given, [target, weight, time_label, *index])
        is_all = isinstance(positions, range)
        labels = given.labels if is_all else [given.labels[at] for at in positions]
        if named := given.library is not None and are_names(labels):
            names = tuple(map(str, labels))
        else:
            is_numbered = given.library is not None and all(map(is_integer, labels))
            numbers = labels if is_numbered else range(len(labels))
            names = tuple([f"x{number}" for number in numbers])
        # Only pandas has categories that are numbers.
        dtype = getattr(role_values(given, y, None)[0], "dtype", None)
        schema = cls(
            names,
            named,
            has_target=y is not None,
            target=target,
            weight=weight,
            weighted=sample_weight is not None,
            has_labels=type(dtype).__name__ == "CategoricalDtype",
            has_times=time is not None,
            time=time_label,
        )
        return schema, positions

    @property
    def roles(self) -> list[ColumnKey]:
        """The labels of the columns that the fit was told are no features."""
        return [label for label in (self.target, self.weight, self.time) if label is not None]

    def all_binned(self) -> Self:
        """A mixed table, for a method whose output has no room for a column as it is."""
        schema = self.keeping([name for name in self.names if name not in self.withheld])
        return replace(schema, mixed=False, left_out=(), withheld=())

    def keeping(self, names: Sequence[str]) -> Self:
        """`selecting`, unless nothing is left: then the user must have meant them all."""
        return self.selecting(names) if 0 < len(names) < len(self.names) else self

    def withholding(self, name: str, role: str) -> Self:
        """For a feature whose values were also passed in a role, such as the ``"target"``."""
        left_out = dict(self.left_out) | {name: (ROLE_REASONS | SPAN_REASONS)[role]}
        withheld = tuple(dict.fromkeys([*self.withheld, name]))
        return replace(self, left_out=tuple(left_out.items()), withheld=withheld)

    def with_roles_of(self, table: "Schema") -> Self:
        """For a table that also has a target or weights, which these features did not come with."""
        labels = {"target": table.target, "weight": table.weight}
        for role, reason in ROLE_REASONS.items():
            copies = [name for name, why in table.left_out if why == reason and table.named]
            labels[role] = next(iter(copies), None) if labels[role] is None else labels[role]
        features = self.selected_from or self.names
        further: dict[str, Any] = {
            role: label
            for role, label in labels.items()
            if label is not None and (f"x{label}" if is_integer(label) else label) not in features
        }
        return replace(self, **further)

    def after_fit(self, binned: Collection[str], left_out: Sequence[tuple[str, str]]) -> Self:
        """With the columns that the fit left out, and without reasons that it has overruled."""
        if not (left_out or self.left_out):
            return self
        reasons = {name: why for name, why in self.left_out if name not in binned} | dict(left_out)
        return replace(
            self,
            left_out=tuple((name, reasons[name]) for name in self.names if name in reasons),
            withheld=tuple(n for n in self.names if n in self.withheld and n not in binned),
        )

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @property
    def is_by_place(self) -> bool:
        """Whether the names may as well be those of an array's columns, which have only places."""
        places = tuple(f"x{at}" for at in range(len(self.names)))
        return not (self.named or self.mixed) and self.names == places

    def find(self, key: Any) -> str | None:
        """An integer is a position or, where columns are numbered, the column's number."""
        if is_integer(key) and self.named:
            return self.names[key] if 0 <= key < len(self.names) else None
        name = f"x{key}" if is_integer(key) else key
        return str(name) if isinstance(name, str) and name in self.positions else None

    def selecting(self, names: Sequence[str]) -> Self:
        kinds = tuple(self.kinds[self.positions[name]] for name in names) if self.kinds else ()
        whole = self.selected_from or self.names
        left_out = tuple(entry for entry in self.left_out if entry[0] in names)
        withheld = tuple(name for name in self.withheld if name in names)
        narrowed = replace(self, names=tuple(names), kinds=kinds, selected_from=whole)
        return replace(narrowed, left_out=left_out, withheld=withheld)

    def continued(
        self, given: Input, y: Any, sample_weight: Any, undecided: Collection[str], owner: str
    ) -> Self:
        """The schema after a later part. The first part that has values decides a column's kind."""
        positions = self.match(given, owner)
        found = _contents(given, positions, given.position_of(y)) if self.kinds else ()
        for name in self.withheld:
            is_target = dict(self.left_out)[name] == ROLE_REASONS["target"]
            if is_target and not may_be_copy(given, positions[self.positions[name]], y):
                raise ValueError(
                    f"column {name!r} was the target in the first part, and was left out, but "
                    "differs from it now. Start again on a clone, and name it in columns."
                )
        kinds = tuple(
            (now or first) if name in undecided else (first or now)
            for name, first, now in zip(self.names, self.kinds, found, strict=False)
        )
        return replace(self, kinds=kinds, weighted=self.weighted or sample_weight is not None)

    # Finding the features in a later table. To transform it, take the schema `as_in` the table,
    # then the table `narrowed` to that schema, and `match` the two. A report only has to `locate`
    # the features that it reads. Columns go by name if both sides have names, and else by place.

    def features_in(self, given: Input) -> Sequence[int]:
        """Where the columns are that are neither the target, the weights nor an index."""
        index = [label for label in given.stored_index() if label not in self.names]
        return _without_labels(given, [*self.roles, *index])

    def as_in(self, given: Input) -> Self:
        """The schema without the withheld columns that a table lacks, as rows to predict for do."""
        if not self.withheld:
            return self
        if self.named and given.library:
            absent = set(self.withheld).difference(given.labels)
        else:
            is_short = len(self.features_in(given)) == len(self.names) - len(self.withheld)
            absent = set(self.withheld if is_short else ())
        if not absent:
            return self
        names = [name for name in self.names if name not in absent]
        whole = tuple(name for name in self.selected_from if name not in absent)
        return replace(self.selecting(names), selected_from=whole)

    def narrowed(self, given: _I) -> _I:
        """The table without the features that `select` left out."""
        if not self.selected_from:
            return given
        features = self.features_in(given)
        if self.named and given.library:
            left_out = set(self.selected_from) - set(self.names)
            dropped = {at for at in features if given.labels[at] in left_out}
        else:
            dropped = set(features).difference(self.selected_in(given))
        return given.without(dropped) if dropped else given

    def match(self, given: Input, owner: str) -> Sequence[int]:
        """Where each feature is in a table that must have them all, in order, and no others."""
        positions = self.features_in(given)
        if given.library is None and not self.named and len(positions) == len(self.names):
            return positions
        labels = [given.labels[at] for at in positions]
        if not (self.named and tuple(labels) == self.names):
            check_labels(labels, self.names if self.named else len(self.names), owner)
            self._refuse_reordered(given, positions)
        return positions

    def read(self, given: Input, kinds: Mapping[str, Kind], positions: Sequence[int]) -> Table:
        """These features of a table. ``positions`` is what `match` gave."""
        if tuple(kinds) != self.names:
            positions = [positions[self.positions[name]] for name in kinds]
        return given.table(positions, kinds)

    def locate(self, given: Input, names: Sequence[str]) -> Sequence[int]:
        """Where these features are in a table that, if it has names, may have any others."""
        if self.named and given.library:
            found = {label: at for at, label in enumerate(given.labels)}
            if absent := [name for name in names if name not in found]:
                given.series(absent[0])
            return [found[name] for name in names]
        positions = self.selected_in(given)
        if len(positions) != len(self.names):
            if (present := self.as_in(given)) is not self:
                return present.locate(given, names)
            raise ValueError(f"X has {len(positions)} columns, but the fit had {len(self.names)}")
        self._refuse_reordered(given, positions)
        if tuple(names) == self.names:
            return positions
        return [positions[self.positions[name]] for name in names]

    def selected_in(self, given: Input) -> Sequence[int]:
        """`features_in` or, if the table has all those of the fit, the ones that `select` kept."""
        positions = self.features_in(given)
        if len(positions) != len(self.selected_from):
            return positions
        whole = zip(positions, self.selected_from, strict=True)
        return [position for position, name in whole if name in self.positions]

    def _refuse_reordered(self, given: Input, positions: Sequence[int]) -> None:
        if given.library is None or self.named:
            return
        labels = [given.labels[at] for at in positions]
        numbered = tuple(f"x{label}" for label in labels if is_integer(label))
        if numbered == self.names or sorted(numbered) != sorted(self.names):
            return
        if not self.is_by_place:
            raise ValueError(
                f"X has the columns {list_names(labels)}, but they must be in the order of the "
                f"fit: {list_names(int(name[1:]) for name in self.names)}"
            )


def role_labels(
    given: Input, y: Any, sample_weight: Any
) -> tuple[ColumnKey | None, ColumnKey | None]:
    """The labels of the columns that ``y`` and ``sample_weight`` name."""
    target = _label(given, y, is_integer(y) and given.library is not None)
    return target, _label(given, sample_weight, isinstance(sample_weight, NumberedColumn))


def _label(given: Input, role: Any, is_numbered: bool) -> ColumnKey | None:
    if not (is_numbered or isinstance(role, str)):
        return None
    label = int(role) if is_numbered else str(role)
    if given.library is None or label not in given.labels:
        # It refuses, and names the cause.
        given.series(label)
    return label


def role_values(given: Input, y: Any, sample_weight: Any) -> tuple[Any, Any]:
    """The values of the target and the weights, whether they are passed or named."""
    target, weight = role_labels(given, y, sample_weight)
    return (
        y if target is None else given.series(target).to_native(),
        sample_weight if weight is None else given.series(weight).to_native(),
    )


def _contents(given: Input, positions: Sequence[int], target: int | None) -> list[Holding | None]:
    """A column that was also passed as the target is not one to bin."""
    return [None if at == target else given.contents(at) for at in positions]


def _without_labels(given: Input, labels: Sequence[Any]) -> Sequence[int]:
    """The positions of the other columns."""
    if given.library is None or not (labels := [label for label in labels if label is not None]):
        return range(len(given.labels))
    return [at for at, label in enumerate(given.labels) if label not in labels]


def check_labels(labels: Sequence[Any], fitted: Sequence[str] | int, owner: str) -> None:
    """``fitted`` is the fit's names or, without any, its width.

    These are scikit-learn's rules, in the words that its estimator checks look for. Its own
    check is of no use, since older releases cannot see the names of newer dataframes.
    """
    named = are_names(labels)
    width = fitted if isinstance(fitted, int) else len(fitted)
    if isinstance(fitted, int):
        if named:
            warn(f"X has feature names, but {owner} was fitted without feature names")
    elif not named:
        warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
    elif list(labels) != list(fitted):
        faults = {
            "unseen at fit time": sorted({*labels} - {*fitted}),
            "seen at fit time, yet now missing": sorted({*fitted} - {*labels}),
        }
        lines = ["The feature names should match those that were passed during fit."]
        for fault, names in faults.items():
            shown = [*names[:5], "..."] if len(names) > 5 else names
            if names:
                lines += [f"Feature names {fault}:", *(f"- {name}" for name in shown)]
        if not any(faults.values()):
            lines.append("Feature names must be in the same order as they were in fit.")
        raise ValueError("\n".join([*lines, ""]))
    if len(labels) != width:
        raise ValueError(
            f"X has {len(labels)} features, but {owner} is expecting {width} features as input."
        )


def copies_of(
    given: Input, values: Any, itself: int | None, *, are_weights: bool = False
) -> list[int]:
    """``itself``, the column that ``values`` is, and those that equal it in every row."""
    if isinstance(values, str) or not np.iterable(values):
        return []
    found = [] if itself is None else [itself]
    if given.n_rows < MIN_ROWS_OF_COPY or issparse(given.native):
        return found
    vector = _as_vector(values, given.n_rows)
    if vector is None or (probes := _two_that_differ(vector)) is None:
        return found
    if itself is None:
        found = _recoded_namesake(given, getattr(values, "name", None), vector)
    if are_weights and probes[0].dtype.kind in "iuf":
        return sorted({*found, *_multiples(given, _as_array(vector))})
    # Two rows rule out nearly all columns, without reading them.
    suspects = np.arange(len(given.labels))
    for row, value in probes.items():
        suspects = suspects[~_differs(given.row(row, suspects.tolist()), value)]
    equal = (at for at in suspects.tolist() if at not in found and _is_equal(given, at, vector))
    return [*found, *equal]


def _two_that_differ(vector: Vector) -> dict[int, NDArray[Any]] | None:
    """The first row and the first unlike it, each with an array of its value."""
    for rows in FIRST_THEN_ALL:
        values = _as_array(vector[rows])
        if (differs := _differs(values, values[:1])).any():
            return {row: values[row : row + 1] for row in (0, int(differs.argmax()))}
    return None


def may_be_copy(given: Input, position: int, y: Any) -> bool:
    """Whether a later part has nothing against the column being the target."""
    if (vector := _as_vector(y, given.n_rows)) is None:
        return True
    return getattr(y, "name", None) == given.labels[position] or _is_equal(given, position, vector)


def _recoded_namesake(given: Input, name: Any, vector: Vector) -> list[int]:
    """A series keeps its name through ``df.y.map(...)`` or ``df.y == "yes"``."""
    if given.library is None or not isinstance(name, str) or name not in given.labels:
        return []
    column = given.series(name)
    try:
        for rows in FIRST_THEN_ALL:
            originals, recoded = _as_array(column[rows]).tolist(), _as_array(vector[rows]).tolist()
            pairs = set(zip(originals, recoded, strict=True))
            if not len(pairs) == len({old for old, _ in pairs}) == len({new for _, new in pairs}):
                return []
    except TypeError:
        return []
    # Any rising function of a column of distinct values is one to one too.
    return [given.labels.index(name)] if len(pairs) <= given.n_rows / MIN_ROWS_OF_COPY else []


def _multiples(given: Input, weights: NDArray[Any]) -> list[int]:
    """The scale of weights means nothing, so they may be any multiple of a column."""
    heaviest, lightest = int(weights.argmax()), int(weights.argmin())
    if not 0 < weights[heaviest] < np.inf:
        return []
    shares = weights / weights[heaviest]
    positions = list(range(len(given.labels)))
    highs, lows = given.row(heaviest, positions), given.row(lightest, positions)
    found = []
    for position, high, low in zip(positions, highs, lows, strict=True):
        is_real = isinstance(high, _NUMBERS) and isinstance(low, _NUMBERS) and 0 < high < np.inf
        if is_real and math.isclose(low / high, shares[lightest], rel_tol=ROUNDING):
            with suppress(TypeError, ValueError):
                (column,) = given.numbers([position], [""])
                if np.allclose(column / high, shares, rtol=ROUNDING, atol=0):
                    found.append(position)
    return found


def _as_vector(values: Any, n_rows: int) -> Vector | None:
    """None for what the fit will refuse anyway."""
    try:
        return as_vector(values, n_rows)
    except (TypeError, ValueError):
        return None


def _as_array(vector: Vector) -> NDArray[Any]:
    if not isinstance(vector, nw.Series):
        return np.asarray(vector)
    if vector.dtype in WIDE_INTEGERS:
        return np.array(vector.to_list(), dtype=object)
    return vector.to_numpy()


def _is_equal(given: Input, position: int, vector: Vector) -> bool:
    is_array = given.library is None
    column = given.native[:, position] if is_array else given.series(given.labels[position])
    return not any(
        _differs(_as_array(column[rows]), _as_array(vector[rows])).any() for rows in FIRST_THEN_ALL
    )


def _differs(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    """Two missing values are alike. So that nothing can fail, objects are compared one by one."""
    if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
        return (first != second) & ((first == first) | (second == second))
    pairs = zip(*(side.tolist() for side in np.broadcast_arrays(first, second)), strict=True)
    plain = (str, int, float, np.number, np.bool_)
    are_equal = [
        isinstance(left, plain) and isinstance(right, plain) and left == right
        for left, right in pairs
    ]
    return ~np.array(are_equal, bool)
