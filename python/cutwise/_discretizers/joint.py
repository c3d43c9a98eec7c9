"""Bins that are chosen for all columns together."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Literal, Unpack, get_args

from cutwise import _parameters as check
from cutwise._binning.binning import Setup
from cutwise._binning.joint import cell_spec
from cutwise._data.kinds import KINDS
from cutwise._data.schema import Schema
from cutwise._data.table import Input
from cutwise._discretizers.options import Options, extends
from cutwise._discretizers.special import shared_out
from cutwise._discretizers.supervised import BinSize, SupervisedDiscretizer
from cutwise._fitting.plan import Plan, Takes
from cutwise._types import CrispEncode, Kind, Spec

Trend = Literal["auto", "ascending", "descending", "peak", "valley", "unimodal"]
_LEVELS: Spec = {"method": "levels"}


class JointDiscretizer(SupervisedDiscretizer):
    """Chooses the bins of all columns together, for one additive model of the target.

    It takes numbers, categories and times, and two classes, more classes or a continuous
    target. A column gets no bins for what other columns already say. ``encode="effect"`` gives
    each bin's term, and with `intercept_` the terms sum to the model's prediction: the
    log-odds of the event, a logit for each of more classes, or the mean.

    Parameters
    ----------
    penalty
        The log-likelihood that one more bin must gain. A larger one gives fewer bins. On a large
        table, a bin must also gain 0.02% of what all the columns explain.
    trend
        How a column's terms move as its value grows: ``"ascending"``, ``"descending"``,
        ``"auto"`` (the better of those), ``"peak"``, ``"valley"`` or ``"unimodal"`` (at most
        one turn). One for all columns, or a dict by column. Unordered categories have none.

    Examples
    --------
    The second column only blurs the first, and the third is noise.

    >>> import numpy as np
    >>> x, blur, noise = np.random.default_rng(0).integers(0, 10, (3, 2000))
    >>> X, y = np.column_stack([x, x + blur, noise]), 10.5 * (x >= 4)
    >>> joint = JointDiscretizer(encode="effect").fit(X, y)
    >>> [cuts.tolist() for cuts in joint.cuts_]
    [[3.5], [], []]
    >>> (joint.intercept_ + joint.transform([[0, 0, 0], [9, 9, 0]]).sum(axis=1)).round(1).tolist()
    [0.0, 10.5]
    """

    _method = "joint"
    _is_joint = True
    _has_auto_size = True

    @extends(SupervisedDiscretizer)
    def __init__(
        self,
        penalty: float = 0.1,
        trend: Trend | Mapping[Any, Trend | None] | None = None,
        *,
        max_bins: int | None = None,
        min_bin_size: BinSize = None,
        encode: CrispEncode | Literal["effect"] = "ordinal",
        **options: Unpack[Options],
    ) -> None:
        super().__init__(max_bins=max_bins, min_bin_size=min_bin_size, **options)
        self.encode = encode
        self.penalty = penalty
        self.trend = trend

    @property
    def partial_fit(self) -> Any:
        """Absent, since the model needs two passes over the rows."""
        raise AttributeError(
            "JointDiscretizer has no partial_fit, as it reads the rows twice. Use "
            "cutwise.distributed.fit or the command line."
        )

    def _takes(self) -> Takes:
        return "either"

    def _read_schema(self, given: Input, y: Any, sample_weight: Any) -> Schema:
        schema = super()._read_schema(given, y, sample_weight)
        return replace(schema, kinds=tuple(map(given.contents, range(len(schema.names)))))

    def _plan(self, schema: Schema) -> Plan:
        contents = {
            name: own or "number" for name, own in zip(schema.names, schema.kinds, strict=True)
        }
        kinds = {name: KINDS[own] for name, own in contents.items()}
        own = copy(self)
        if (
            self.special is not None
            and check.per_column("special", self.special, schema.names)[0] is self.special
        ):
            own.special = shared_out(
                self.special,
                {n: "number" if kinds[n] == "number" else held for n, held in contents.items()},
            )
        return Plan(schema, own._groups(kinds), self.n_jobs)

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        cells = cell_spec(self._limits())
        return [_LEVELS if kind == "category" else cells for kind in kinds.values()]

    def _setups_of(self, names: Sequence[str]) -> list[Setup]:
        shared = {
            "penalty": check.real("penalty", self.penalty, 0, 1e100),
            "limits": self._limits(),
        }
        by_column = isinstance(self.trend, Mapping)
        trends = (
            check.per_column("trend", self.trend, names) if by_column else [self.trend] * len(names)
        )
        trends = [
            own if own is None else check.choice("trend", own, get_args(Trend)) for own in trends
        ]
        setups = {own: self._setup()._replace(joint=shared | {"trend": own}) for own in set(trends)}
        return [setups[trend] for trend in trends]
