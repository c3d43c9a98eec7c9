"""What a fitted discretizer offers for choosing among its columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._binning.samples import Data
from cutwise._data.schema import Schema
from cutwise._discretizers.columns import Narrowing, selected_names
from cutwise._discretizers.reports import Reports
from cutwise._fitting.folds import held_out_information
from cutwise._fitting.plan import Plan
from cutwise._reports import measures, tables
from cutwise._reports.report import Report
from cutwise._types import ColumnKey


class Choosing(Reports):
    _file_reading: dict[str, Any] | None

    def _plan(self, schema: Schema) -> Plan:
        raise NotImplementedError

    def _holding(self, binning: Binning) -> Self:
        raise NotImplementedError

    def overview(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        cv: Any = 5,
        groups: Any = None,
    ) -> Report:
        """A row per binned column, with the one that tells most about the target first.

        Two classes rank by information value (``iv``), more by mutual information in bits
        (``gain``), and a continuous target by its variance explained (``r2``). Without a target
        the columns keep their order.

        Parameters
        ----------
        X, y, sample_weight
            The training rows, as in `recount`. They add ``cv_iv``, the information value held
            out, and the columns rank by it. Each fold fits its own bins, without any edits.
        cv, groups
            A number of folds or a splitter, and the groups of rows as in `fit_transform`.
        """
        binning, data = self._binning(), Data(X, y, sample_weight)
        if X is None:
            return tables.overview(binning)
        plan = self._plan(binning.schema_for_refit)
        return tables.overview(binning, held_out_information(plan, binning, cv, data, groups))

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """A flag for each input column that has more than one bin, or their ``indices``.

        Training rows that were missing or special count as a bin.
        """
        binning = self._binning()
        found = (binning.partitions.get(name) for name in binning.schema.names)
        flags = np.array([bins is not None and measures.is_informative(bins) for bins in found])
        return np.flatnonzero(flags) if indices else flags

    def select(self, columns: Sequence[ColumnKey] | NDArray[Any]) -> Self:
        """A copy with only these columns, in their table order. It also takes the whole table.

        ``columns`` has names, positions, or the flags of `get_support`.
        """
        binning = self._binning()
        kept = selected_names(binning.schema, columns)
        if not (binned := [name for name in kept if name in binning.partitions]):
            raise ValueError(check.refusal("columns", "a list with a binned column", columns))
        copy = Narrowing(binning.schema, list(binning.partitions), kept).of(self)
        own = replace(binning.of_columns(binned), schema=binning.schema.selecting(kept))
        copy._file_reading = self._file_reading
        return copy._holding(own)
