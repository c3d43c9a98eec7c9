"""Fitting on a Dask collection, a Spark DataFrame or a Polars LazyFrame."""

import reprlib
from typing import Any, TypeVar

from cutwise._defaults import DEFAULT_MAX_CELLS
from cutwise._discretizers.base import Discretizer, refuse_subclass
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._sources.choice import source_of, source_type
from cutwise._sources.memory import RowsInMemory

__all__ = ["fit"]

_D = TypeVar("_D", bound=Discretizer | Scorecard)


def fit(
    discretizer: _D,
    frame: Any,
    target: Any = None,
    weight: Any = None,
    *,
    max_cells: int = DEFAULT_MAX_CELLS,
) -> _D:
    """Fit a discretizer on a table that is read in parts, and return it.

    An estimator's own ``fit`` takes these tables too. This function also sets ``max_cells``.

    Workers summarize their partitions and merge the summaries in a tree, so the client or driver
    receives one summary for each pass. It runs on Dask's current scheduler, or in the frame's
    Spark session. The fitted discretizer's ``transform`` turns a Dask collection or a LazyFrame
    into another without computing it. For Spark, use `cutwise.export.to_spark`.

    Parameters
    ----------
    discretizer
        Any of cutwise's discretizers, or a `Scorecard`. It is fitted in place.
    frame
        A Dask dataframe, a 2-D Dask array, a Spark DataFrame or a Polars LazyFrame. A partition
        may be empty or lack a class.
    target, weight
        The name of a column, which is then no feature. A Dask dataframe also takes a Dask series,
        and a LazyFrame values in memory if its query keeps the order of the rows. An array takes
        a Dask or numpy array.
    max_cells
        Up to this many distinct values per column, the result is that of ``fit`` on all rows.
        Above it, neighbouring values share a cell, and the rows are read again until no such
        cell holds over 0.1% of them.

    Notes
    -----
    Dask keeps no order of rows through a merge, shuffle or sort, so a target or weight that is
    paired by position must have gone through the very same one as the frame. A persisted collection
    no longer shows its shuffles, so persist the frame with its target in it. A LazyFrame keeps its
    order if its query only reads, selects, filters, slices or concatenates, or has
    ``maintain_order=True``.

    On Spark, a pass is split into jobs of 100 columns, or of proportionally fewer if ``max_cells``
    is above its default. With two classes, a job then sends the driver about 260 MB at most. The
    tables of pairs that ``joint``, ``hartemink`` and `Scorecard` add up come in one job.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from cutwise import MDLPDiscretizer
    >>> frame = dd.from_dict({"age": range(40), "sick": [0] * 25 + [1] * 15}, npartitions=4)
    >>> fit(MDLPDiscretizer(), frame, target="sick").cuts_
    [array([24.5])]
    """
    if not isinstance(discretizer, Discretizer | Scorecard):
        raise TypeError(
            "discretizer must be one of cutwise's discretizers, such as MDLPDiscretizer(), or a "
            f"Scorecard, got {reprlib.repr(discretizer)}"
        )
    if issubclass(source_type(frame), RowsInMemory):
        raise TypeError(
            "frame must be a Dask dataframe or array, a Spark DataFrame or a Polars LazyFrame, got "
            f"a {type(frame).__name__}. Call fit on a table in memory, to_frame() on a Dask "
            "series, and to_spark() on a pandas-on-Spark frame."
        )
    if isinstance(discretizer, Discretizer):
        refuse_subclass(discretizer, "fit")
    source = source_of(frame, target, weight)
    source.max_cells = max_cells
    discretizer.fit(source, None)
    return discretizer
