"""The edits that every fitted discretizer offers. Each returns a copy."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from cutwise._binning import edits
from cutwise._binning.binning import Binning
from cutwise._binning.edits import Edit
from cutwise._binning.samples import Data, recounted
from cutwise._types import ColumnKey, Cut, Label


class Edits:
    def _binning(self) -> Binning:
        raise NotImplementedError

    def _holding(self, binning: Binning) -> Self:
        """A copy with this binning."""
        raise NotImplementedError

    @property
    def edits_(self) -> tuple[Edit, ...]:
        """The edits of its bins: column by column, and within a column oldest first."""
        return edits.edits_of(self._binning())

    def add_cut(
        self, column: ColumnKey, cut: Cut, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A copy with one more cut, which stays even if it leaves a bin empty.

        ``X``, ``y`` and ``sample_weight`` are as in `recount`. Without them the column has no
        counts, and so no weight of evidence, until `recount` is called.
        """
        data = Data(X, y, sample_weight)
        return self._holding(edits.add_cut(self._binning(), column, cut, data))

    def move_cut(
        self,
        column: ColumnKey,
        cut: Cut,
        to: Cut,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with the cut at the value ``cut`` moved, between its neighbours, to ``to``.

        The bins keep their names. The data is as in `add_cut`.
        """
        data = Data(X, y, sample_weight)
        return self._holding(edits.move_cut(self._binning(), column, cut, to, data))

    def remove_cut(
        self, column: ColumnKey, cut: Cut, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A copy without the cut at the value ``cut``. It needs no data: counts add up."""
        data = Data(X, y, sample_weight)
        return self._holding(edits.remove_cut(self._binning(), column, cut, data))

    def merge_bins(
        self,
        column: ColumnKey,
        bins: Sequence[int | str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with neighbouring bins or any groups, given by code or label, as one.

        The list may also have the labels ``"missing"``, ``"unseen"`` and those of special values.
        These values then join the bin or, if the list has none, share one code. It needs no data.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer
        >>> bins = FixedDiscretizer([18], special=[-1], encode="label").fit([[5], [40]])
        >>> bins.merge_bins(0, [1, "missing"]).transform([[None], [40]]).tolist()
        [['[18, inf) + missing'], ['[18, inf) + missing']]
        >>> bins.merge_bins(0, ["missing", "special -1"]).transform([[-1]]).tolist()
        [['missing + special -1']]
        """
        data = Data(X, y, sample_weight)
        return self._holding(edits.merge_bins(self._binning(), column, bins, data))

    def unmerge(
        self,
        column: ColumnKey,
        values: str | Sequence[str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy in which missing, special or unseen values have their own codes again.

        Parameters
        ----------
        column
            A name or position.
        values
            One label or a list, of values that `merge_bins` put in a bin or pooled.
        X, y, sample_weight
            As in `recount`. Only the terms of a joint model need them.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer
        >>> merged = FixedDiscretizer([18]).fit([[5], [40]]).merge_bins(0, [0, "missing"])
        >>> merged.unmerge(0, "missing").transform([[None]]).tolist()
        [[2]]
        """
        data = Data(X, y, sample_weight)
        return self._holding(edits.unmerge(self._binning(), column, values, data))

    def set_cuts(
        self,
        column: ColumnKey,
        cuts: Sequence[Cut],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with these increasing cuts in one column. The data is as in `add_cut`."""
        data = Data(X, y, sample_weight)
        return self._holding(edits.set_cuts(self._binning(), column, cuts, data))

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
        binning, data = self._binning(), Data(X, y, sample_weight)
        return self._holding(edits.round_cuts(binning, column, decimals, significant, data))

    def move_level(
        self,
        column: ColumnKey,
        level: Label | Sequence[Label],
        to: int | str | None,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with a level, or a list of them, in the group ``to``. The level may be new.

        ``to`` is a group's code or label or, for text, one of its levels. None makes a new
        group. The data is as in `add_cut`.
        """
        data = Data(X, y, sample_weight)
        return self._holding(edits.move_level(self._binning(), column, level, to, data))

    def set_groups(
        self,
        column: ColumnKey,
        groups: Sequence[Sequence[Label]],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with these groups in one column, and one more for any levels they leave out.

        The data is as in `add_cut`, and is not needed if the groups are unions of the old ones.
        """
        data = Data(X, y, sample_weight)
        return self._holding(edits.set_groups(self._binning(), column, groups, data))

    def name_bins(
        self, column: ColumnKey, names: Sequence[str | None] | Mapping[Any, str | None] | None
    ) -> Self:
        """A copy whose bins or fuzzy sets have names, as labels and in output columns.

        ``names`` is a list with a name per bin, lowest first, or a dict from code or label
        to name. A dict can also name missing, special and unseen values, as in
        ``{"missing": "no record"}``. None removes one name, or all.
        """
        return self._holding(edits.name_bins(self._binning(), column, names))

    def name_in_words(self, columns: Sequence[ColumnKey] | None = None) -> Self:
        """A copy whose bins or fuzzy sets are called low, medium, high, and so on.

        Two are low and high, and an odd number has a medium. Four or five add very low and very
        high, six or seven fairly low and fairly high, and eight or nine extremely low and
        extremely high. More are called like ``3 of 12``, and a single one ``any``.

        Parameters
        ----------
        columns
            Names or positions. By default every column of numbers or times whose bins have
            no names yet. Groups of levels must be ordered to be listed.

        Examples
        --------
        >>> from cutwise import FCMDiscretizer
        >>> sets = FCMDiscretizer(3).fit([[1], [2], [5], [6], [9]]).name_in_words()
        >>> sets.get_feature_names_out().tolist()
        ['x0_low', 'x0_medium', 'x0_high']
        """
        return self._holding(edits.name_in_words(self._binning(), columns))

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
            A weight per row, or the name of their column. It is needed if the fit had weights.
        """
        binning, data = self._binning(), Data(X, y, sample_weight)
        return self._holding(recounted(binning, [*binning.partitions], data))
