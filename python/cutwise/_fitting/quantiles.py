"""Further passes that make the starting cells of Hartemink's and the joint method exact.

Both choose among near ties, so a starting cut that is off by a few rows can move a final
cut by a whole bin.
"""

from collections.abc import Mapping

import numpy as np

from cutwise._data.weights import RowWeights
from cutwise._fitting.basis import Basis
from cutwise._fitting.jobs import fit_summary
from cutwise._fitting.passes import MIN_ZONE_CELLS, Read, with_zones_read
from cutwise._fitting.plan import Plan
from cutwise._fitting.tally import Survey, Tally, Zone
from cutwise._types import Spec


def with_exact_quantiles(
    plan: Plan, basis: Basis, tally: Tally, read: Read, survey: Survey
) -> Tally:
    specs = {
        name: (recipe.spec, basis.seen_by(recipe)[0])
        for names, recipe in plan.given(tally.outcome).groups
        if (recipe.together or recipe.setup.joint) and recipe.spec["method"] == "frequency"
        for name in names
    }
    while zones := _beside_cuts(specs, tally, survey.max_cells):
        tally = with_zones_read(tally, zones, read, survey)
    return tally


def _beside_cuts(
    specs: Mapping[str, tuple[Spec, RowWeights]], tally: Tally, max_cells: int
) -> dict[str, dict[int, Zone]]:
    """A cut takes the gap nearest to its quantile, which so lies in one of the cells beside it."""
    zones = {}
    for name, (spec, divisors) in specs.items():
        summary = tally.columns[name].effective(divisors)
        if not summary.coarseness:
            continue
        above = summary.lows.searchsorted(fit_summary(summary, spec)["cuts"])
        beside = np.union1d(above - 1, above)
        if cells := beside[summary.lows[beside] < summary.highs[beside]].tolist():
            room = max(MIN_ZONE_CELLS, max_cells // len(cells))
            zones[name] = {at: Zone(summary.lows[at], summary.highs[at], room) for at in cells}
    return zones
