"""The methods that edit a fitted discretizer."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._analysis import samples
from cutwise._analysis.fitted import ColumnKey, FittedColumns
from cutwise._analysis.tables import list_cuts
from cutwise._partition import edits
from cutwise._partition.partition import MAX_BINS, Partition
from cutwise._partition.sets import RampSets

_MAX_LISTED_CUTS = 40


class EditingMixin(FittedColumns):
    """Every edit returns a new discretizer. A column is given by its name or position."""

    def add_cut(
        self, column: ColumnKey, cut: float, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A copy with one more cut, which stays even if it leaves a bin empty.

        ``X``, ``y`` and ``sample_weight`` are as in `recount`. Without them the column has no
        counts, and so no weight of evidence, until `recount` is called.
        """
        name, partition = self._column(column)
        cuts, origins = partition.cuts.tolist(), list(range(len(partition.cuts)))
        new = _checked_cut("cut", cut, partition)
        if new in cuts:
            raise ValueError(f"column {name!r} already has the cut {cut}")
        position = int(np.searchsorted(cuts, new))
        cuts.insert(position, new)
        origins.insert(position, -1)
        return self._with_cuts({name: (cuts, origins)}, X, y, sample_weight)

    def move_cut(
        self,
        column: ColumnKey,
        cut: float,
        to: float,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with the cut at the value ``cut`` moved, between its neighbours, to ``to``.

        The bins keep their names. The data is as in `add_cut`.
        """
        name, partition = self._column(column)
        cuts = partition.cuts.tolist()
        position = _position_of(cut, name, partition)
        cuts[position] = _checked_cut("to", to, partition)
        if not _is_increasing(cuts):
            raise ValueError(
                f"the cut {cut} of column {name!r} cannot move to {to}, on or past a neighbour: "
                f"the cuts are {list_cuts(partition, _MAX_LISTED_CUTS)}. Use set_cuts."
            )
        return self._with_cuts({name: (cuts, range(len(cuts)))}, X, y, sample_weight)

    def remove_cut(
        self, column: ColumnKey, cut: float, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A copy without the cut at the value ``cut``. It needs no data: counts add up."""
        name, partition = self._column(column)
        position = _position_of(cut, name, partition)
        return self.merge_bins(column, [position, position + 1], X, y, sample_weight)

    def merge_bins(
        self,
        column: ColumnKey,
        bins: Sequence[int | str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with neighbouring bins, given by code or label, as one. It needs no data."""
        name, partition = self._column(column)
        if isinstance(bins, str) or not hasattr(bins, "__iter__"):
            raise TypeError(check.refusal("bins", "a list of codes or labels", bins))
        codes = sorted({_code_of(key, name, partition) for key in bins})
        if len(codes) < 2 or codes[-1] - codes[0] >= len(codes):
            raise ValueError(check.refusal("bins", "two or more neighbours, with no gap", bins))
        kept = [*range(codes[0]), *range(codes[-1], len(partition.cuts))]
        return self._with_cuts({name: (partition.cuts[kept].tolist(), kept)}, X, y, sample_weight)

    def set_cuts(
        self,
        column: ColumnKey,
        cuts: Sequence[float],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with these increasing cuts in one column. The data is as in `add_cut`."""
        name, partition = self._column(column)
        given = check.numbers("cuts", cuts, MAX_BINS - 1)
        new = [_checked_cut("each cut", cut, partition) for cut in given]
        if not _is_increasing(new):
            raise ValueError(check.refusal("cuts", "increasing in the column's type", cuts))
        positions = {cut: position for position, cut in enumerate(partition.cuts.tolist())}
        origins = [positions.get(cut, -1) for cut in new]
        return self._with_cuts({name: (new, origins)}, X, y, sample_weight)

    def round_cuts(
        self,
        column: ColumnKey | None = None,
        decimals: int | None = None,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        significant: int | None = None,
    ) -> Self:
        """A copy with the cuts of one column, or of all, rounded. Cuts that meet become one.

        Give ``decimals`` (0 by default; -2 rounds to hundreds) or a number of ``significant``
        digits. Halves go the way that keeps round values in their bins, so 24.5 becomes 25
        in left-closed bins. The data is as in `add_cut`.
        """
        check_is_fitted(self)
        if decimals is not None and significant is not None:
            raise ValueError("give decimals or significant, not both")
        places = 0 if decimals is None else check.integer("decimals", decimals, -400, 400)
        digits = None if significant is None else check.integer("significant", significant, 1, 17)
        names = self.partitions_ if column is None else [self._column_name(column)]
        changes = {n: edits.rounded_cuts(self.partitions_[n], places, digits) for n in names}
        return self._with_cuts(changes, X, y, sample_weight)

    def name_bins(
        self, column: ColumnKey, names: Sequence[str | None] | Mapping[Any, str | None] | None
    ) -> Self:
        """A copy whose bins or fuzzy sets have names, as labels and in output columns.

        ``names`` is a list with a name per bin, lowest first, or a dict from code or label
        to name. None removes one name, or all.
        """
        name, partition = self._column(column)
        given = [None] * partition.n_bins if names is None else names
        if isinstance(given, Mapping):
            by_code = {_code_of(key, name, partition): text for key, text in given.items()}
        elif isinstance(given, str | set | frozenset) or not hasattr(given, "__iter__"):
            raise TypeError(check.refusal("names", "a list or a dict", names))
        elif len(by_code := dict(enumerate(given))) != partition.n_bins:
            wanted = f"a name for each of the {partition.n_bins} bins of column {name!r}"
            raise ValueError(check.refusal("names", wanted, names))
        for text in by_code.values():
            if text is not None and not isinstance(text, str):
                raise TypeError(check.refusal("a bin's name", "text or None", text))
            if text == "":
                raise ValueError("a bin's name may not be empty. None removes a name.")
        texts = {code: text and str(text) for code, text in by_code.items()}
        return self._edited({name: edits.with_names(partition, texts)})

    def recount(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """A copy with the same bins, and this data as its training data.

        Parameters
        ----------
        X
            A table with the binned columns. An edit of one column also takes just its values.
        y
            A class label per row, or the name of their column. It is needed if the fit had
            classes, unless the fit named that column.
        sample_weight
            A frequency per row, or the name of their column.
        """
        check_is_fitted(self)
        return self._edited(self._recounted(self.partitions_, X, y, sample_weight))

    def _column(self, column: ColumnKey | None) -> tuple[str, Partition]:
        name = self._column_name(column)
        return name, self.partitions_[name]

    def _with_cuts(
        self,
        changes: Mapping[str, tuple[Sequence[float], Sequence[int]]],
        X: Any,
        y: Any,
        sample_weight: Any,
    ) -> Self:
        encodings, changed = self._column_encodings(), {}
        for name, (cuts, origins) in changes.items():
            changed[name] = partition = self.partitions_[name]
            if np.array_equal(cuts, partition.cuts):
                continue
            if len(cuts) >= MAX_BINS:
                raise ValueError(f"column {name!r} may have at most {MAX_BINS:,} bins")
            has_centers = not isinstance(partition.sets, RampSets | None)
            if has_centers and encodings[name].is_wide:
                raise ValueError(
                    f"the cuts of column {name!r} follow from its sets' centres, so an edit would "
                    'not reach the memberships. Set encode="ordinal" or "label" to edit crisp '
                    "bins, or fit FuzzyCutDiscretizer(FixedDiscretizer(cuts)) for sets that "
                    "cross at your cuts."
                )
            changed[name] = edits.with_cuts(partition, cuts, origins)
        if X is not None:
            return self._edited(self._recounted(changed, X, y, sample_weight))
        if y is not None or sample_weight is not None:
            raise ValueError("y and sample_weight are of no use without X. Pass X too.")
        return self._edited(changed)

    def _recounted(
        self, partitions: Mapping[str, Partition], X: Any, y: Any, sample_weight: Any
    ) -> dict[str, Partition]:
        columns = samples.read_columns(self, X, list(partitions))
        labelled = any(partition.classes for partition in partitions.values())
        n_rows, owners = len(columns[0]), self._column_discretizers()
        rows = samples.read_sample_rows(self, X, y, sample_weight, n_rows, labelled=labelled)
        return {
            name: samples.recounted(name, partition, column, rows, owners[name]._event)
            for (name, partition), column in zip(partitions.items(), columns, strict=True)
        }

    def _edited(self, changed: Mapping[str, Partition]) -> Self:
        for name, partition in changed.items():
            if partition.names and (repeated := edits.repeated_name(partition)) is not None:
                raise ValueError(
                    f"two bins of column {name!r} would be called {repeated!r}. A name must differ "
                    "from the other names, and from the labels and codes of bins without one."
                )
        return self._with_partitions(changed)


def _checked_cut(what: str, cut: Any, partition: Partition) -> float:
    limit = np.finfo(float).max.item()
    if check.is_real(cut) and not abs(cut if check.is_integer(cut) else float(cut)) <= limit:
        raise ValueError(check.refusal(what, "finite, as the outer bins are unbounded", cut))
    if not check.is_real(cut):
        raise TypeError(check.refusal(what, "a number", cut))
    return edits.in_column_type(partition, float(cut) + 0.0)


def _is_increasing(cuts: Sequence[float]) -> bool:
    return all(low < high for low, high in pairwise(cuts))


def _position_of(cut: Any, name: str, partition: Partition) -> int:
    value, cuts = _checked_cut("cut", cut, partition), partition.cuts.tolist()
    if value not in cuts:
        listed = list_cuts(partition, _MAX_LISTED_CUTS) or "none"
        raise ValueError(f"column {name!r} has no cut at {cut}. Its cuts are: {listed}.")
    return cuts.index(value)


def _code_of(key: Any, name: str, partition: Partition) -> int:
    if check.is_integer(key) and 0 <= key < partition.n_bins:
        return int(key)
    for texts in (partition.labels[: partition.n_bins], partition._intervals):
        if isinstance(key, str) and key in texts:
            return texts.index(key)
    wanted = f"a code from 0 to {partition.n_bins - 1} or a label such as {partition.labels[0]!r}"
    raise ValueError(check.refusal(f"a bin of column {name!r}", wanted, key))
