"""The edits of a model's bins, after which its terms are fitted again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from cutwise._additive.model import AdditiveModel, Term
from cutwise._binning import edits
from cutwise._binning.binning import Binning
from cutwise._binning.edits import Changed, Edit
from cutwise._fitting.joint import Pair
from cutwise._types import ColumnKey, Cut, Label, Trend

Change = Callable[[Binning], Changed]


class Editable:
    """Each edit returns a copy. It is that of a `Discretizer`, but always needs the training rows.

    After the edit's own arguments come those of ``fit``. A ``y`` or a ``sample_weight`` that was
    the name of a column need not be given again.

    The other columns keep their bins. A pair keeps its grid, but along the edited column it may
    only join that column's new bins.
    """

    def _edited(self, change: Change, *data: Any, **named: Any) -> Self:
        """With the changed bins, and terms that are fitted to the data."""
        raise NotImplementedError

    def _without(self, column: ColumnKey) -> Self:
        """Without a column and its pairs. The other terms are stale, so `_edited` must follow."""
        raise NotImplementedError

    def _has_terms(self) -> bool:
        """Whether each bin has a value of its own, and not one that follows from its evidence."""
        return True

    def _renamed(self, change: Change) -> Self:
        """With bins whose names alone have changed."""
        raise NotImplementedError

    @property
    def edits_(self) -> tuple[Edit, ...]:
        """The edits of its bins: column by column, and within a column oldest first."""
        raise NotImplementedError

    def add_cut(self, column: ColumnKey, cut: Cut, *data: Any, **named: Any) -> Self:
        """A copy with one more cut. The training rows follow, as in `fit`."""
        return self._edited(lambda bins: edits.add_cut(bins, column, cut), *data, **named)

    def move_cut(self, column: ColumnKey, cut: Cut, to: Cut, *data: Any, **named: Any) -> Self:
        """A copy with a cut moved between its neighbours. The training rows follow."""
        return self._edited(lambda bins: edits.move_cut(bins, column, cut, to), *data, **named)

    def remove_cut(self, column: ColumnKey, cut: Cut, *data: Any, **named: Any) -> Self:
        """A copy without a cut. The training rows follow."""
        return self._edited(lambda bins: edits.remove_cut(bins, column, cut), *data, **named)

    def set_cuts(self, column: ColumnKey, cuts: Sequence[Cut], *data: Any, **named: Any) -> Self:
        """A copy with these increasing cuts in one column. The training rows follow."""
        return self._edited(lambda bins: edits.set_cuts(bins, column, cuts), *data, **named)

    def round_cuts(
        self,
        column: ColumnKey | None = None,
        decimals: int | None = None,
        *data: Any,
        significant: int | None = None,
        **named: Any,
    ) -> Self:
        """As `Discretizer.round_cuts`. The training rows follow."""
        return self._edited(
            lambda bins: edits.round_cuts(bins, column, decimals, significant), *data, **named
        )

    def merge_bins(
        self, column: ColumnKey, bins: Sequence[int | str], *data: Any, **named: Any
    ) -> Self:
        """As `Discretizer.merge_bins`. The training rows follow."""
        return self._edited(lambda old: edits.merge_bins(old, column, bins), *data, **named)

    def unmerge(
        self, column: ColumnKey, values: str | Sequence[str], *data: Any, **named: Any
    ) -> Self:
        """As `Discretizer.unmerge`. The training rows follow."""
        return self._edited(lambda bins: edits.unmerge(bins, column, values), *data, **named)

    def move_level(
        self,
        column: ColumnKey,
        level: Label | Sequence[Label],
        to: int | str | None,
        *data: Any,
        **named: Any,
    ) -> Self:
        """As `Discretizer.move_level`. The training rows follow."""
        return self._edited(lambda bins: edits.move_level(bins, column, level, to), *data, **named)

    def set_groups(
        self, column: ColumnKey, groups: Sequence[Sequence[Label]], *data: Any, **named: Any
    ) -> Self:
        """As `Discretizer.set_groups`. The training rows follow."""
        return self._edited(lambda bins: edits.set_groups(bins, column, groups), *data, **named)

    def set_trend(self, column: ColumnKey, trend: Trend | None, *data: Any, **named: Any) -> Self:
        """A copy whose risk or mean follows a trend in a column. None lifts the trend.

        The bins stay, and neighbours that would break the trend share their term. Only a card that
        is a regression merges them. The training rows follow.
        """
        has_terms = self._has_terms()
        return self._edited(
            lambda bins: edits.set_trend(bins, column, trend, has_terms=has_terms), *data, **named
        )

    def drop_column(self, column: ColumnKey, *data: Any, **named: Any) -> Self:
        """A copy without a column and its pairs. The training rows follow."""
        return self._without(column).recount(*data, **named)

    def recount(self, *data: Any, **named: Any) -> Self:
        """A copy with the same bins and pairs, whose terms are fitted to these rows."""
        return self._edited(lambda bins: {}, *data, **named)

    def name_bins(
        self, column: ColumnKey, names: Sequence[str | None] | Mapping[Any, str | None] | None
    ) -> Self:
        """As `Discretizer.name_bins`. It needs no rows, and changes no term."""
        return self._renamed(lambda bins: edits.name_bins(bins, column, names))

    def name_in_words(self, columns: Sequence[ColumnKey] | None = None) -> Self:
        """As `Discretizer.name_in_words`. It needs no rows, and changes no term."""
        return self._renamed(lambda bins: edits.name_in_words(bins, columns))


def require_rows(X: Any) -> None:
    if X is None:
        raise ValueError(
            "an edit of a model fits its terms again, and so needs the training rows. Pass X and "
            "y after the edit's own arguments."
        )


def really_changed(binning: Binning, changed: Changed) -> Changed:
    """An edit other than of names leaves a column crisp, since its cuts are now the user's."""
    differing = {name: bins for name, bins in changed.items() if bins != binning.partitions[name]}
    return {name: replace(bins, sets=None) for name, bins in differing.items()}


def pairs_after(model: AdditiveModel, changed: Changed) -> tuple[Pair, ...]:
    """A pair keeps its grid, but along an edited column it may only join that column's new bins."""
    pairs = []
    for term in model.terms:
        if not term.is_main:
            axes = zip(term.columns, term.bins, strict=True)
            kept = [
                None if name in changed else replace(bins, counts=None, moments=None)
                for name, bins in axes
            ]
            pairs.append(Pair(term.columns, tuple(kept)))
    return tuple(pairs)


def without_column(model: AdditiveModel, name: str) -> AdditiveModel:
    return replace(model, terms=tuple(term for term in model.terms if name not in term.columns))


def with_bins_of(model: AdditiveModel, binning: Binning) -> AdditiveModel:
    """The same values, over bins that differ only in their names."""

    def renamed(term: Term) -> Term:
        mains = [binning.partitions[name] for name in term.columns]
        both = zip(term.bins, mains, strict=True)
        axes = mains if term.is_main else [replace(b, other_names=m.other_names) for b, m in both]
        return replace(term, bins=tuple(axes))

    return replace(model, terms=tuple(map(renamed, model.terms)))
