"""How a discretizer shows in a terminal and in a notebook."""

import html
from typing import Any

from cutwise import _sklearn
from cutwise._binning.binning import Binning
from cutwise._discretizers.reports import Reports
from cutwise._reports import tables


class Printing(Reports):
    def _binning_if_any(self) -> Binning | None:
        # Printing must work before a fit, and with parameters that were set wrongly after it.
        try:
            return self._binning()
        except (TypeError, ValueError):
            return None

    # `repr` stays scikit-learn's, so that pipelines and searches print as usual.
    def __str__(self) -> str:
        return repr(self.overview() if self._binning_if_any() else self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        binning = self._binning_if_any()
        return tables.as_html(binning) if binning else f"<pre>{html.escape(repr(self))}</pre>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if self._binning_if_any() is None:
            return _sklearn.diagram(self, **options)
        return {"text/plain": str(self), "text/html": self._repr_html_()}
