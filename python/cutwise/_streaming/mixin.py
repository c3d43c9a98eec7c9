"""Fitting in parts, and transforming collections that are held in parts."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, Self

from cutwise._data.table import read_table
from cutwise._streaming.fitting import fit_groups, plan_survey
from cutwise._streaming.layouts import AllColumns, Layout
from cutwise._streaming.lazy import is_dask, transform_lazily
from cutwise._streaming.passes import MAX_COARSENESS
from cutwise._streaming.tally import DEFAULT_MAX_CELLS, Survey, Tally, checked_max_cells


class _Stream(NamedTuple):
    layout: Layout
    survey: Survey
    has_target: bool
    tally: Tally


class StreamingMixin:
    n_jobs: int | None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # scikit-learn has just wrapped `transform` for `set_output`, and its wrapper would
        # collect a lazy result. So Dask is told apart outside it.
        if "transform" in vars(cls):
            cls.transform = _lazy_for_dask(vars(cls)["transform"])  # type: ignore[attr-defined]

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, max_cells: int | None = None
    ) -> Self:
        """Add a part of the rows, and fit on all parts so far.

        The result does not depend on the order of the rows or on how they were split. A part
        may be empty or lack a class, and a part that is refused changes nothing.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        max_cells
            Up to this many distinct values per column, the result is that of `fit` on all
            rows. Above it, neighbouring values share a cell, and the partition's
            ``coarseness`` is the largest share of rows in such a cell. The first part sets
            it, by default to 65,536.

        Examples
        --------
        >>> from cutwise import EqualFrequencyDiscretizer
        >>> halves = EqualFrequencyDiscretizer(n_bins=2)
        >>> halves.partial_fit([[1], [9]]).partial_fit([[2], [3]]).cuts_
        [array([2.5])]
        """
        stream: _Stream | None = vars(self).get("_stream")
        if stream is None:
            layout = self._stream_layout(X, y, sample_weight)
        else:
            layout = stream.layout
            layout.check(self, X)
        if max_cells is None:
            max_cells = DEFAULT_MAX_CELLS if stream is None else stream.survey.max_cells
        groups, has_target = layout.groups(self), y is not None
        survey = plan_survey(
            groups,
            has_target=has_target,
            max_cells=checked_max_cells(max_cells),
            n_jobs=self.n_jobs,
        )
        if stream is not None:
            _check_continues(stream, survey, has_target)
        earlier = None if stream is None else stream.tally
        tally = survey.merge(earlier, survey.tally(*layout.read(X, y, sample_weight)))
        if tally is None:
            return self
        fitted = fit_groups(groups, tally, more_may_follow=True)
        if stream is None and "partitions_" in vars(self):
            warnings.warn(
                "partial_fit starts afresh: only partial_fit keeps the summaries that more rows "
                "can be added to. To build on all rows, pass every part to partial_fit.",
                UserWarning,
                stacklevel=2,
            )
        _warn_of_heavy_cells(earlier, tally)
        layout.store(self, X if stream is None else None, fitted)
        self._stream = _Stream(layout, survey, has_target, tally)
        return self

    def _stream_layout(self, X: Any, y: Any, sample_weight: Any) -> Layout:
        return AllColumns(read_table(X).names)

    def _forget_stream(self) -> None:
        """A fit on a whole table starts afresh."""
        vars(self).pop("_stream", None)


def _lazy_for_dask(transform: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(transform)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        return transform_lazily(self, X) if is_dask(X) else transform(self, X, *args, **kwargs)

    return dispatch


def _check_continues(stream: _Stream, survey: Survey, has_target: bool) -> None:
    if has_target != stream.has_target:
        raise ValueError(
            f"y was {'given' if stream.has_target else 'None'} for the earlier parts, but not for "
            "this one. Pass it with every part, or with none."
        )
    if survey.max_cells != stream.survey.max_cells:
        raise ValueError(
            f"max_cells is {survey.max_cells:,}, but was {stream.survey.max_cells:,} for the "
            "earlier parts. Leave it out, or start again on a clone."
        )
    if survey.tasks != stream.survey.tasks:
        raise ValueError(
            "the columns, special values, missing policy or need for labels differ from those "
            "of the earlier parts. Set them back, or start again on a clone."
        )


def _heavy_columns(tally: Tally | None) -> dict[str, float]:
    columns = {} if tally is None else tally.columns
    shares = {name: column.summaries[0].coarseness for name, column in columns.items()}
    return {name: share for name, share in shares.items() if share > MAX_COARSENESS}


def _warn_of_heavy_cells(earlier: Tally | None, tally: Tally) -> None:
    """Warns when a column passes the limit, and not again with every later part."""
    known = _heavy_columns(earlier)
    for name, share in _heavy_columns(tally).items():
        if name not in known:
            warnings.warn(
                f"{share:.2%} of the rows of column {name!r} now share a cell, and no cut can "
                "part them. Raise max_cells, list far-off sentinels in special, or use "
                "cutwise.distributed.fit or the command line, which read such cells again.",
                UserWarning,
                stacklevel=3,
            )
