"""What the bins of any column share, whether they are intervals or groups of levels."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutwise import _parameters as check
from cutwise._bins.sets import Sets
from cutwise._data.summaries import pooled
from cutwise._data.survival import relative_rates
from cutwise._data.target import Outcome
from cutwise._data.weights import RowWeights
from cutwise._pickling import pickled_as
from cutwise._types import Floats, Kind, Label, Trend

MAX_BINS = 100_000
MAX_SPECIAL = 1000
_MAX_PARTS_IN_LABEL = 5


def pool(stats: Floats, groups: ArrayLike, n_groups: int, continuous: bool) -> Floats:
    """A row of stats for each group, where row ``i`` belongs to ``groups[i]``."""
    if continuous:
        return pooled(stats, np.asarray(groups), n_groups)
    sums = np.zeros((n_groups, stats.shape[1]))
    np.add.at(sums, np.asarray(groups, np.intp), stats)
    return sums


def stats_fields(stats: Floats | None, continuous: bool) -> dict[str, Any]:
    """The fields that hold these rows of stats."""
    if stats is None or not continuous:
        return {"counts": stats, "moments": None}
    weights, means, squares = stats.T
    deviations = np.sqrt(squares / np.where(weights > 0, weights, 1))
    return {"counts": weights[:, None], "moments": np.column_stack([means, deviations])}


@pickled_as("Bins")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bins(ABC):
    """The bins of one column: an immutable value, made by a discretizer.

    Codes 0 to ``n_bins - 1`` are the bins, ``n_bins`` is the code of a missing value, and the
    special values follow in their order.

    Attributes
    ----------
    cuts
        The inner cuts, finite and increasing. Groups of levels have none.
    sets
        The parameters of one fuzzy set per bin, or None if the bins are crisp.
    special
        The sentinel values.
    classes
        The sorted class labels, or None if the fit had none. With survival times they are pairs
        ``(time, event)``: for each distinct time, one with 0 and one with 1.
    event
        With two classes, the position of the event among them.
    continuous
        Whether the fit had a continuous target.
    counts
        The training weight, with a row per code and a column per class (one column without
        classes). None if it is not known for these bins.
    row_weights
        After a fit with sampling weights, the weight that counts as one row in each column of
        ``counts``, or with survival times in all of them. Otherwise None.
    moments
        For a continuous target, its mean and standard deviation for each code, or zeros for
        a code without rows.
    terms
        After a joint fit, the model's term for each code, in a column for each of more than two
        classes. None after an edit without the whole table.
    has_missing
        Whether the training column had missing values.
    merges_missing
        Whether a missing value joins a bin, as with ``missing="merge"``.
    names
        Each bin's name or None, or None if no bin has a name.
    other_names
        The same for the codes after the bins: missing, each special value, and unseen levels.
    merged
        For each code after the bins, the code that it was merged into, or else itself. None if
        there was no such edit. ``counts`` and ``moments`` still keep these codes apart.
    trend
        What `set_trend` has asked of the terms, in place of the method's own trend: a trend, or
        ``"none"``. None if there was no such edit.
    edits
        The name and the description of each edit, oldest first. Equality ignores them.
    coarseness
        0 if the fit saw every distinct value. If a fit in parts had to group neighbouring
        values, the largest share of the weight in one such group.

    Examples
    --------
    >>> from cutwise import Bins, FixedDiscretizer
    >>> fitted = FixedDiscretizer([40]).fit([[20], [30], [50], [None]], [0, 1, 1, 0])
    >>> bins = fitted.partitions_["x0"]
    >>> isinstance(bins, Bins), bins.n_bins, bins.labels
    (True, 2, ['[-inf, 40)', '[40, inf)', 'missing'])
    >>> bins.counts.tolist(), bins.means.tolist()
    ([[1.0, 1.0], [0.0, 1.0], [1.0, 0.0]], [0.5, 1.0, 0.0])
    """

    cuts: NDArray[Any]
    sets: Sets | None = None
    special: tuple[Any, ...] = ()
    classes: tuple[Label, ...] | None = None
    event: int | None = None
    continuous: bool = False
    counts: Floats | None = None
    moments: Floats | None = None
    terms: Floats | None = None
    has_missing: bool = False
    merges_missing: bool = False
    names: tuple[str | None, ...] | None = None
    coarseness: float = 0.0
    other_names: tuple[str | None, ...] | None = None
    merged: tuple[int, ...] | None = None
    edits: tuple[tuple[str, str], ...] = ()
    row_weights: RowWeights = None
    trend: Trend | Literal["none"] | None = None

    kind: ClassVar[Kind]
    # The labels of the codes that follow the special values.
    last_codes: ClassVar[tuple[str, ...]] = ()

    @property
    @abstractmethod
    def n_bins(self) -> int:
        """The number of bins or sets, without those of missing and special values."""

    @property
    def labels(self) -> list[str]:
        """The text of every code: each bin's name or interval, then missing and special.

        A code without a name also lists what was merged into it, as in ``[1, 5) + missing``.
        """
        return self.code_names_or(self.descriptions)

    @property
    def woe(self) -> Floats:
        """The weight of evidence of every code: ln(share of non-events / share of events).

        A count of 0 is taken as half a row, but that never puts a code on the wrong side of 0:
        one without events gets at least 0, one without non-events at most 0, and an empty one 0.
        """
        if self.event is None:
            found = "no class labels" if self.classes is None else f"{len(self.classes)} classes"
            found = self.outcome.noun if self.outcome.has_times else found
            raise ValueError(f"weight of evidence needs two classes, but the fit had {found}")
        counts = self.effective_counts("weight of evidence")
        if not counts.any(axis=0).all():
            return np.zeros(len(counts))
        event, non_event = self.event, 1 - self.event
        shares = np.where(counts > 0, counts, 0.5) / counts.sum(axis=0)
        woe = np.log(shares[:, non_event] / shares[:, event])
        woe = np.where(counts[:, event] > 0, woe, np.maximum(woe, 0.0))
        return np.where(counts[:, non_event] > 0, woe, np.minimum(woe, 0.0))

    @property
    def means(self) -> Floats:
        """The mean target of every code, or of all rows for a code without any.

        With two classes that are not numbers, it is the event rate.
        """
        is_numeric = self.classes is not None and not isinstance(self.classes[0], str | tuple)
        if not (self.continuous or is_numeric or self.event is not None):
            found = "no target" if self.classes is None else f"{len(self.classes)} classes of text"
            found = self.outcome.noun if self.outcome.has_times else found
            raise ValueError(
                f"a mean needs a numeric target or two classes, but the fit had {found}"
            )
        counts = self.known_counts("a mean")
        weights = counts.sum(axis=1)
        if self.continuous:
            assert self.applied_stats is not None
            means = self.applied_stats[:, 1]
        else:
            values = np.array(self.classes, float) if is_numeric else np.arange(2) == self.event
            means = counts @ values / np.where(weights > 0, weights, 1)
        return np.where(weights > 0, means, np.average(means, weights=weights))

    # The rest is for the package's own use. docs/api.md lists the members for users.

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.classes, self.continuous)

    @property
    def event_label(self) -> Label | None:
        return None if self.classes is None or self.event is None else self.classes[self.event]

    @property
    @abstractmethod
    def representatives(self) -> NDArray[Any]:
        """A value that stands for each code."""

    @abstractmethod
    def checked_column(self, name: str, values: Any) -> Any:
        """A new column of this kind, in the form that its codes are computed from."""

    # Codes, and which of them are merged.

    @property
    def n_codes(self) -> int:
        return self.n_bins + 1 + len(self.special) + len(self.last_codes)

    @property
    def has_merges(self) -> bool:
        """Whether an edit or ``missing="merge"`` gives some values another's code."""
        return self.merges_missing or self.merged is not None

    @property
    def merged_codes(self) -> list[int]:
        """For every code, the one that edits have merged it into, or else itself."""
        if not self.merged:
            return list(range(self.n_codes))
        return [*range(self.n_bins), *self.merged]

    @property
    def merged_into(self) -> dict[int, list[int]]:
        """The codes that edits have merged others into, with those others."""
        members: dict[int, list[int]] = {}
        for code, host in enumerate(self.merged or (), self.n_bins):
            if host != code:
                members.setdefault(host, []).append(code)
        return members

    @cached_property
    def applied_codes(self) -> NDArray[np.intp]:
        """For every code, the one that its values get. An edit stands above a policy."""
        codes = np.array(self._codes_before_missing(), dtype=np.intp)
        if self.merges_missing and codes[self.n_bins] == self.n_bins:
            codes[codes == self.n_bins] = self._most_like_missing(codes)
        codes.flags.writeable = False
        return codes

    @property
    def missing_code(self) -> int:
        return int(self.applied_codes[self.n_bins]) if self.has_merges else self.n_bins

    @property
    def _special_codes(self) -> Sequence[int]:
        """The applied code of each special value."""
        first = self.n_bins + 1
        end = first + len(self.special)
        return self.applied_codes[first:end].tolist() if self.merged else range(first, end)

    def _codes_before_missing(self) -> list[int]:
        """The applied codes, except that ``missing="merge"`` has not chosen a bin yet."""
        return self.merged_codes

    def _most_like_missing(self, codes: NDArray[np.intp]) -> int:
        """The bin whose rows are most like those with the missing code."""
        if (stats := self._raw_stats) is None:
            raise _no_counts('missing="merge"')
        if self.merged is not None:
            stats = pool(stats, codes, self.n_codes, self.continuous)
        n_bins = self.n_bins
        if self.continuous:
            weights, profiles = stats[:, 0], stats[:, 1:2]
        elif self.outcome.has_times:
            weights, profiles = (
                stats.sum(axis=1),
                np.nan_to_num(relative_rates(stats), nan=1)[:, None],
            )
        else:
            weights = stats.sum(axis=1)
            profiles = stats / np.where(weights > 0, weights, 1)[:, None]
        if weights[n_bins] > 0:
            gaps = np.linalg.norm(profiles[:n_bins] - profiles[n_bins], axis=1)
        else:
            gaps = np.zeros(n_bins)
        gaps[weights[:n_bins] == 0] = np.inf
        # Of bins that are equally near but for rounding, the heaviest.
        is_nearest = gaps <= gaps.min() * (1 + 1e-9)
        return int(np.where(is_nearest, weights[:n_bins], -1).argmax())

    def unmerged(self) -> Self:
        """The same bins, where missing and special values get their own codes, as in `counts`."""
        return self._apart if self.has_merges else self

    @cached_property
    def _apart(self) -> Self:
        return replace(self, merged=None, merges_missing=False)

    def with_policies(self, missing: str, unseen: str) -> Self:
        """The same bins, under these policies."""
        merges = missing == "merge"
        return self if merges == self.merges_missing else replace(self, merges_missing=merges)

    # Texts and names.

    @abstractmethod
    def text_of(self, value: Any) -> str:
        """The text of a cut, a level or a special value."""

    @abstractmethod
    def listing(self, limit: int) -> str:
        """The cuts or groups as text, without those beyond ``limit``."""

    @property
    @abstractmethod
    def bin_texts(self) -> Sequence[str]:
        """The text of each bin that has no name."""

    @property
    def plain_texts(self) -> list[str]:
        """The text of every code before any naming or merging."""
        special = [f"special {self.text_of(value)}" for value in self.special]
        return [*self.bin_texts, "missing", *special, *self.last_codes]

    @property
    def descriptions(self) -> list[str]:
        """The labels as they would be without names."""
        return self.texts_with_merged(self.plain_texts)

    def texts_with_merged(self, texts: Sequence[str], plus: str = " + ") -> list[str]:
        """The text of every code, followed by those of the codes that were merged into it."""
        joined = list(texts)
        for code, others in self.merged_into.items():
            parts = [texts[member] for member in (code, *others)]
            if len(parts) > _MAX_PARTS_IN_LABEL:
                n_shown = _MAX_PARTS_IN_LABEL - 1
                parts = [*parts[:n_shown], f"{len(parts) - n_shown} more"]
            joined[code] = plus.join(parts)
        return joined

    @property
    def code_names(self) -> list[str | None]:
        """The name of every code, or None."""
        others = self.other_names or [None] * (self.n_codes - self.n_bins)
        return [*(self.names or [None] * self.n_bins), *others]

    def code_names_or(self, defaults: list[str]) -> list[str]:
        """The name of every code, or else its default."""
        if self.names is None and self.other_names is None:
            return defaults
        return [name or default for name, default in zip(self.code_names, defaults, strict=True)]

    def names_or(self, defaults: Sequence[str]) -> Sequence[str]:
        """As `code_names_or`, for the bins alone."""
        if self.names is None:
            return defaults
        return [name or default for name, default in zip(self.names, defaults, strict=True)]

    @property
    def suffixes(self) -> list[str]:
        """What ends the name of each code's output column."""
        # Intervals would read better, but XGBoost and LightGBM refuse brackets in names.
        special = [f"special_{self.text_of(value)}" for value in self.special]
        numbers = map(str, range(self.n_bins))
        return self.code_names_or([*numbers, "missing", *special, *self.last_codes])

    @property
    def repeated_name(self) -> str | None:
        """A text that two codes share, as a label or as the end of an output column's name."""
        for texts in (self.labels, self.suffixes):
            text, count = Counter(texts).most_common(1)[0]
            if count > 1:
                return text
        return None

    @property
    def merge_notes(self) -> list[str]:
        """Sentences that explain the empty rows of a table of these bins."""
        notes = []
        if self.merges_missing and self.merged_codes[self.n_bins] == self.n_bins:
            notes.append(f"Missing values join bin {self.missing_code}, and are counted there.")
        for host, others in sorted(self.merged_into.items()):
            noun = "codes" if len(others) > 1 else "code"
            notes.append(f"Code {host} includes {noun} {', '.join(map(str, others))}.")
        return notes

    # What the training rows were like.

    @property
    def _raw_stats(self) -> Floats | None:
        """For each code, its class weights, or its weight, mean and sum of squares."""
        if self.counts is None or self.moments is None:
            return self.counts
        weights = self.counts[:, 0]
        means, deviations = self.moments.T
        return np.column_stack([weights, means, weights * deviations**2])

    @cached_property
    def applied_stats(self) -> Floats | None:
        """The stats of each code as it is applied, so with merged rows in the code they join."""
        stats = self._raw_stats
        if stats is None or not self.has_merges:
            return stats
        return pool(stats, self.applied_codes, self.n_codes, self.continuous)

    @property
    def applied_counts(self) -> Floats | None:
        stats = self.applied_stats
        return stats[:, :1] if self.continuous and stats is not None else stats

    def known_counts(self, purpose: str) -> Floats:
        if self.applied_counts is None:
            raise _no_counts(purpose)
        return self.applied_counts

    def effective_counts(self, purpose: str) -> Floats:
        """The counts in rows, which say how much is known. Rates come from `known_counts`."""
        counts = self.known_counts(purpose)
        return counts if self.row_weights is None else counts / self.row_weights

    def joined_stats(self, new_codes: Sequence[int], n_bins: int) -> dict[str, Any]:
        """The fields of stats after each bin has become part of the new bin ``new_codes[code]``."""
        stats = self._raw_stats
        if stats is not None:
            n_codes = n_bins + self.n_codes - self.n_bins
            stats = pool(stats, [*new_codes, *range(n_bins, n_codes)], n_codes, self.continuous)
        return stats_fields(stats, self.continuous)

    # What makes it a checked, immutable value.

    def __post_init__(self) -> None:
        self._freeze()
        self._check_bins()
        n_codes = self.n_codes
        n_classes = len(self.classes) if self.classes else 1
        events = (None, 0, 1) if n_classes == 2 else (None,)
        self._require("event", self.event in events, "None, or a position among two classes")
        self._require("classes", not (self.continuous and self.classes), "None if continuous")
        if self.counts is not None:
            holds: object = self.counts.shape == (n_codes, n_classes) and (self.counts >= 0).all()
            self._require("counts", holds, f"{n_codes} rows of {n_classes} weights")
        if self.row_weights is not None:
            n_units = 1 if self.outcome.has_times else n_classes
            holds = len(self.row_weights) == n_units and all(
                1e-101 < weight < 1e101 for weight in self.row_weights
            )
            self._require("row_weights", holds, f"{n_units} weights above 0")
        if self.continuous and self.counts is not None:
            holds = self.moments is not None and self.moments.shape == (n_codes, 2)
            self._require("moments", holds, f"{n_codes} rows of a mean and a deviation")
        else:
            self._require("moments", self.moments is None, "None without amounts and counts")
        if self.terms is not None:
            width = n_classes if n_classes > 2 else 1
            holds = self.terms.shape == (n_codes, width) and np.isfinite(self.terms).all()
            self._require("terms", holds, f"{n_codes} rows of {width} numbers")
        if self.names is not None:
            wanted = f"one for each of the {self.n_bins} bins"
            self._require("names", len(self.names) == self.n_bins, wanted)
        if self.other_names is not None:
            wanted = f"one for each of the {n_codes - self.n_bins} codes after the bins"
            self._require("other_names", len(self.other_names) == n_codes - self.n_bins, wanted)
        if self.merged is not None:
            hosts = self.merged_codes
            holds = len(hosts) == n_codes and all(
                0 <= host <= code and hosts[host] == host for code, host in enumerate(hosts)
            )
            wanted = "for each code after the bins, itself or an earlier code that is not merged"
            self._require("merged", holds and self.merged_into, wanted)

    @abstractmethod
    def _check_bins(self) -> None: ...

    def _require(self, field: str, holds: object, wanted: str) -> None:
        if not holds:
            value = getattr(self, field)
            shown = value.tolist() if isinstance(value, np.ndarray) else value
            raise ValueError(check.refusal(field, wanted, shown))

    def with_derived(self, **changed: Any) -> Self:
        """As `replace` without its checks, for fields that follow from checked ones."""
        bins = object.__new__(type(self))
        bins.__setstate__(self.__getstate__() | changed)
        return bins

    def _freeze(self) -> None:
        for name in ("cuts", "counts", "moments", "terms"):
            if (value := getattr(self, name)) is not None:
                is_time = name == "cuts" and self.kind == "time"
                frozen = np.array(value, dtype=None if is_time else np.float64)
                frozen.setflags(write=False)
                object.__setattr__(self, name, frozen)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _field_names(type(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickling forgets that an array was read-only.
        self.__dict__.update(state)
        self._freeze()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bins) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[object, ...]:
        values = (value for name, value in self.__getstate__().items() if name != "edits")
        return tuple(
            tuple(value.flat) if isinstance(value, np.ndarray) else value for value in values
        )


@cache
def _field_names(cls: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(cls))


def _no_counts(purpose: str) -> ValueError:
    return ValueError(
        f"{purpose} needs counts, but the bins were edited without data. "
        "Pass X and y to the edit, or call recount(X, y)."
    )


def kinds_of(partitions: Mapping[str, Bins]) -> dict[str, Kind]:
    """How each of these columns is read."""
    return {name: bins.kind for name, bins in partitions.items()}
