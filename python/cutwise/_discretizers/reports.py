"""What a fitted discretizer and a scorecard both tell about their bins."""

import os
from typing import Any, get_args

from cutwise import _parameters as check
from cutwise._additive.card import card_of
from cutwise._binning.binning import Binning
from cutwise._binning.samples import Data
from cutwise._data.table import Input
from cutwise._drafts import write_whole
from cutwise._plots.page import Contents, page
from cutwise._reports import stability, tables
from cutwise._reports.counting import Census, Counted
from cutwise._reports.periods import Every, Period
from cutwise._reports.report import Report
from cutwise._reports.validation import Validation, validation
from cutwise._types import ColumnKey, WeightType


class Reports:
    def _binning(self) -> Binning:
        raise NotImplementedError

    def _model_reports(self) -> list[Report]:
        return []

    def _weight_type(self) -> WeightType:
        """What the weights of new rows mean."""
        return self._inherited("weight_type")  # type: ignore[attr-defined]

    def _census(self, with_target: bool, by_period: bool, every: Every | None) -> Census:
        check.choice("weight_type", weight_type := self._weight_type(), get_args(WeightType))
        return Census(self._binning(), card_of(self), with_target, by_period, every, weight_type)

    def table(self, column: ColumnKey | None = None) -> Report:
        """One column's bins, with a row per code: the bins, missing, and each special value.

        It has the training ``weight``, ``share`` and a count per class; with two classes
        also the ``event_rate``, weight of evidence (``woe``) and information value (``iv``);
        with a continuous target its ``mean`` and ``deviation``. Fuzzy sets show their
        ``center`` and ``scale``, and are counted by their crisp cuts.

        Without ``column``, all columns' bins come as one table.
        """
        binning = self._binning()
        if column is None and len(binning.partitions) > 1:
            return tables.all_bins(binning)
        return tables.bin_table(*binning.column(column))

    def overview(self) -> Report:
        return tables.overview(self._binning())

    def stability(
        self,
        X: Any,
        column: ColumnKey | None = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
    ) -> Report:
        """The population stability index (``psi``) of new data against the training shares.

        Few rows give a large PSI by chance, so set limits on ``drift``, which allows for that.
        A column with one bin has neither, and ``beyond_range`` is the share of the new values
        that lie outside those of training.

        A scorecard adds a row for its score, and each column's ``points_shift``: how far the
        column has moved the mean score.

        Parameters
        ----------
        X
            A table with the binned columns.
        column
            If given, the report has a row per bin of this column. Otherwise it has a row
            per column, with the least stable first.
        sample_weight
            A weight per row, or the name of their column. ``weight_type`` says what they mean.
        by
            The name of the column with each row's period, or a value per row. The report then
            has its rows for each ``period``.
        every
            ``"day"``, ``"month"``, ``"quarter"`` or ``"year"``, to group the dates of ``by``.
        """
        census, data = self._census(False, by is not None, every), Data(X, None, sample_weight)
        if column is None:
            return stability.by_column(census, census.of_table(data, by))
        name, _ = census.binning.column(column)
        census = census._replace(binning=census.binning.of_columns([name]), card=None)
        return stability.by_bin(census, census.of_table(data, by), name)

    def validate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
    ) -> Validation:
        """How the frozen bins, and a scorecard's scores, do on new rows with a known target.

        Parameters
        ----------
        X
            A table with the binned columns.
        y
            A target per row, or the name of its column. By default the column that the fit named.
        sample_weight, by, every
            As in `stability`. A period without events is reported with what is defined for it.
        """
        census = self._census(True, by is not None, every)
        return validation(census, census.of_table(Data(X, y, sample_weight), by))

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
    ) -> None:
        """Write one HTML file that needs no network. It needs the ``plot`` extra.

        It has the overview, the edits, and each column's table and plot, with a scorecard's
        points. Given new rows, as for `validate`, it adds their stability and, if they have a
        target, their validation.
        """
        binning, counts = self._binning(), None
        if X is not None:
            has_target = y is not None or _has_column(X, binning.schema.target)
            census = self._census(has_target, by is not None, every)
            counts = census, census.of_table(Data(X, y, sample_weight), by)
        elif any(own is not None for own in (y, sample_weight, by, every)):
            raise ValueError("y, sample_weight, by and every describe new rows, so pass X too")
        write_whole(path, self._page(counts))

    def _page(self, counts: tuple[Census, dict[Period, Counted]] | None) -> bytes:
        binning, overview = self._binning(), self.overview()
        contents = Contents(
            binning,
            card_of(self),
            overview,
            self._model_reports(),
            {name: self.table(name) for name in overview["column"]},
            tables.edits(binning),
            validation(*counts) if counts and counts[0].with_target else None,
            counts and stability.by_column(*counts),
        )
        return page(contents).encode()


def _has_column(X: Any, label: ColumnKey | None) -> bool:
    given = Input(X)
    return given.library is not None and label in given.labels
