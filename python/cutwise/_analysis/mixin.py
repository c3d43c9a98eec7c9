"""The methods that inspect a fitted discretizer."""

import html
from typing import Any

from sklearn.utils.validation import check_is_fitted

from cutwise._analysis import samples, tables
from cutwise._analysis.editing import EditingMixin
from cutwise._analysis.fitted import ColumnKey
from cutwise._analysis.report import Report, printable

# A notebook shows the bins of this many columns, folded, under the overview.
_MAX_FOLDED_TABLES = 50


class AnalysisMixin(EditingMixin):
    def table(self, column: ColumnKey | None = None) -> Report:
        """One column's bins, with a row per code: the bins, missing, and each special value.

        It has the training ``weight``, ``share`` and a count per class; with two classes
        also the ``event_rate``, weight of evidence (``woe``) and information value (``iv``).
        Fuzzy sets are counted by their crisp cuts.

        Parameters
        ----------
        column
            A name or position. It may be left out if only one column is binned.
        """
        return tables.bin_table(*self._column(column))

    def overview(self) -> Report:
        """A row per binned column, with the one that tells most about the class first.

        Two classes rank by information value (``iv``), and more by mutual information in
        bits (``gain``). Without classes the columns keep their order.
        """
        check_is_fitted(self)
        methods = {name: own._method for name, own in self._column_discretizers().items()}
        return tables.overview(type(self).__name__, self.partitions_, methods)

    def stability(
        self, X: Any, column: ColumnKey | None = None, sample_weight: Any = None
    ) -> Report:
        """The population stability index (``psi``) of new data against the training shares.

        Parameters
        ----------
        X
            A table with the binned columns.
        column
            If given, the report has a row per bin of this column. Otherwise it has a row
            per column, with the least stable first.
        sample_weight
            A frequency per row, or the name of their column.
        """
        check_is_fitted(self)
        names = list(self.partitions_) if column is None else [self._column_name(column)]
        columns = samples.read_columns(self, X, names)
        rows = samples.read_sample_rows(
            self, X, None, sample_weight, len(columns[0]), labelled=False
        )
        weights = {}
        for name, values in zip(names, columns, strict=True):
            partition = self.partitions_[name]
            weights[name] = samples.count(partition, samples.codes_of(partition, values), rows)[
                :, 0
            ]
        if column is None:
            return tables.stability(self.partitions_, weights)
        return tables.bin_stability(names[0], self.partitions_[names[0]], weights[names[0]])

    def _overview_if_any(self) -> Report | None:
        # Printing must work before a fit, and with parameters that were set wrongly after it.
        try:
            return self.overview()
        except (TypeError, ValueError):
            return None

    # `repr` stays scikit-learn's, so that pipelines and searches print as usual.
    def __str__(self) -> str:
        overview = self._overview_if_any()
        return repr(self if overview is None else overview)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        overview = self._overview_if_any()
        if overview is None:
            return f"<pre>{html.escape(repr(self))}</pre>"
        folded = [
            f'<details class="tex2jax_ignore mathjax_ignore"><summary>'
            f"{html.escape(printable(name))}</summary>{self.table(name)._repr_html_()}</details>"
            for name in overview["column"][:_MAX_FOLDED_TABLES]
        ]
        return overview._repr_html_() + "".join(folded)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if self._overview_if_any() is None:
            return super()._repr_mimebundle_(**options)  # type: ignore[misc]
        return {"text/plain": str(self), "text/html": self._repr_html_()}
