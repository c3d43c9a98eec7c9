"""The columns of a training table, and how a later table is checked against them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from cutwise._data.copies import copies_of, may_be_copy
from cutwise._data.kinds import Holding
from cutwise._data.table import Input, Table, are_names
from cutwise._messages import list_names, warn
from cutwise._parameters import is_integer
from cutwise._pickling import pickled_as
from cutwise._types import ColumnKey, Kind

_I = TypeVar("_I", bound=Input)
# Files hold these, and tell by them which role a withheld column had.
ROLE_REASONS = {"target": "it is the target", "weight": "it is the weight"}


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
    # Whether the bins are for a model, which must not use row numbers or its own target.
    in_model: bool = False
    # The features that the fit found it must not bin, each with a reason that can follow "as".
    left_out: tuple[tuple[str, str], ...] = ()
    # Those of them that are the target or the weights, and so are no part of the output.
    withheld: tuple[str, ...] = ()
    # Whether the target's type says that it holds labels, even if they are many numbers.
    has_labels: bool = False
    # How the command read the training files, which is its default for later ones.
    file_reading: Mapping[str, Any] | None = None

    @classmethod
    def of_numbers(cls, given: Input, y: Any, sample_weight: Any) -> Self:
        """For a method that bins every column but those that are the target or the weights."""
        schema, positions = cls._of_features(given, y, sample_weight, index=[])
        if not schema.named or (y is None and sample_weight is None):
            return schema
        roles = {given.position_of(y), given.position_of(sample_weight)}
        features = zip(schema.names, positions, strict=True)
        return schema.keeping([name for name, at in features if at not in roles])

    @classmethod
    def of_mixed(cls, given: Input, y: Any, sample_weight: Any) -> Self:
        schema, positions = cls._of_features(given, y, sample_weight, given.stored_index())
        itself = {"weight": given.position_of(sample_weight), "target": given.position_of(y)}
        kinds = _contents(given, positions, itself["target"])
        left_out = tuple(
            (name, f"it is empty, or its type, {given.type_name(at)}, cannot be binned")
            for name, at, held in zip(schema.names, positions, kinds, strict=True)
            if held is None
        )
        schema = replace(schema, mixed=True, kinds=tuple(kinds), left_out=left_out)
        name_at = dict(zip(positions, schema.names, strict=True))
        for role, values in (("weight", sample_weight), ("target", y)):
            for at in copies_of(given, values, itself[role], are_weights=role == "weight"):
                if at in name_at:
                    schema = schema.withholding(name_at[at], role)
        return schema

    @classmethod
    def _of_features(
        cls, given: Input, y: Any, sample_weight: Any, index: list[Any]
    ) -> tuple[Self, Sequence[int]]:
        """A numbered column is called by its number, and one with any other label by its place."""
        target, weight = role_labels(given, y, sample_weight)
        positions = _without_labels(given, [target, weight, *index])
        is_all = isinstance(positions, range)
        labels = given.labels if is_all else [given.labels[at] for at in positions]
        if named := are_names(labels):
            names = tuple(map(str, labels))
        else:
            is_numbered = given.library is not None and all(map(is_integer, labels))
            names = tuple(f"x{n}" for n in (labels if is_numbered else range(len(labels))))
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
        )
        return schema, positions

    def all_binned(self) -> Self:
        """A mixed table, for a method whose output has no room for a column as it is."""
        schema = self.keeping([name for name in self.names if name not in self.withheld])
        return replace(schema, mixed=False, left_out=(), withheld=())

    def keeping(self, names: Sequence[str]) -> Self:
        """`selecting`, unless nothing is left: then the user must have meant them all."""
        return self.selecting(names) if 0 < len(names) < len(self.names) else self

    def withholding(self, name: str, role: str) -> Self:
        """For a feature whose values were also passed as the ``"target"`` or the ``"weight"``."""
        left_out = dict(self.left_out) | {name: ROLE_REASONS[role]}
        withheld = tuple(dict.fromkeys([*self.withheld, name]))
        return replace(self, left_out=tuple(left_out.items()), withheld=withheld)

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
        return _without_labels(given, [self.target, self.weight, *index])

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
            dropped = set(features).difference(self._selected(features))
        return given.without(dropped) if dropped else given

    def match(self, given: Input, owner: str) -> Sequence[int]:
        """Where each feature is in a table that must have them all, in order, and no others."""
        positions = self.features_in(given)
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
        positions = self._selected(self.features_in(given))
        if len(positions) != len(self.names):
            if (present := self.as_in(given)) is not self:
                return present.locate(given, names)
            raise ValueError(f"X has {len(positions)} columns, but the fit had {len(self.names)}")
        self._refuse_reordered(given, positions)
        if tuple(names) == self.names:
            return positions
        return [positions[self.positions[name]] for name in names]

    def _selected(self, positions: Sequence[int]) -> Sequence[int]:
        """If a table without names has all features of the fit, those that `select` kept."""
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
        # Such names may as well be those of an array's columns, which have only places.
        if self.mixed or self.names != tuple(f"x{at}" for at in range(len(numbered))):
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
