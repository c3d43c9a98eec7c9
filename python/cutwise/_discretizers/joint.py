"""Bins that are chosen for all columns together."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Literal, Unpack, get_args

from cutwise import _parameters as check
from cutwise._binning.binning import Setup
from cutwise._data.kinds import KINDS
from cutwise._data.schema import Schema
from cutwise._discretizers.columns import shared_out
from cutwise._discretizers.options import Options, extends
from cutwise._discretizers.supervised import BinSize, SupervisedDiscretizer
from cutwise._fitting.joint import cell_spec
from cutwise._fitting.plan import Plan, Takes
from cutwise._sources.base import Source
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
    _is_multivariate = True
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

    def _read_schema(self, source: Source) -> Schema:
        return source.mixed_schema().all_binned()

    def _plan(self, schema: Schema) -> Plan:
        listed = zip(schema.names, schema.kinds, strict=True)
        held = {name: holding or "number" for name, holding in listed}
        kinds, method = {name: KINDS[holding] for name, holding in held.items()}, copy(self)
        special = self.special
        if special is not None and check.per_column("special", special, schema.names)[0] is special:
            types = {name: "number" if kinds[name] == "number" else held[name] for name in held}
            method.special = shared_out(special, types)
        return Plan(type(self).__name__, schema, method._recipes(kinds), self.n_jobs)

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        cells = cell_spec(self._limits())
        return [_LEVELS if kind == "category" else cells for kind in kinds.values()]

    def _setups_of(self, names: Sequence[str]) -> list[Setup]:
        shared = {
            "penalty": check.real("penalty", self.penalty, 0, 1e100),
            "limits": self._limits(),
        }
        trends = [self.trend] * len(names)
        if isinstance(self.trend, Mapping):
            trends = check.per_column("trend", self.trend, names)
        for trend in trends:
            if trend is not None:
                check.choice("trend", trend, get_args(Trend))
        setups = {t: self._setup()._replace(joint=shared | {"trend": t}) for t in set(trends)}
        return [setups[trend] for trend in trends]
