"""Bins that a fit keeps, because they were edited or frozen.

Such a column is fitted as given cuts or groups, so every source of rows counts it. Its names,
merged values, sets and list of edits are put back afterwards.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cutwise._bins.base import Bins
from cutwise._bins.edits import with_groups
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition, TimePartition
from cutwise._fitting.plan import Plan, Recipe
from cutwise._types import Spec

_NOUNS = {"number": "numbers", "category": "categories", "time": "times"}


def keeping(plan: Plan, bins: Mapping[str, Bins]) -> Plan:
    """The plan in which these columns, if it bins them, are only counted."""
    if not bins:
        return plan
    kept = {name: bins[name] for name in plan.kinds if name in bins}
    counting = plan.with_recipes(kept, lambda name, recipe: _counting(recipe, name, kept[name]))
    return counting._replace(kept=kept)


def _counting(recipe: Recipe, name: str, bins: Bins) -> Recipe:
    remedy = "To start afresh, call forget_edits() first."
    if recipe.kind != bins.kind:
        raise ValueError(
            f"the edited bins of column {name!r} are of {_NOUNS[bins.kind]}, but it now holds "
            f"{_NOUNS[recipe.kind]}. {remedy}"
        )
    recipe = recipe._replace(special=bins.special, together=None)
    # Fuzzy-cut lays its ramps around any cuts.
    if "crisp" in recipe.spec and bins.sets is None:
        return recipe.with_crisp_spec(_given(bins))
    encoding, set_kind = recipe.setup.encoding, None if bins.sets is None else bins.sets.kind
    if isinstance(bins, Partition) and set_kind not in encoding.sets:
        raise ValueError(
            f"the edited bins of column {name!r} do not suit encode={encoding.name!r}. {remedy}"
        )
    return recipe._replace(spec=_given(bins))


def _given(bins: Bins) -> Spec:
    if isinstance(bins, Groups):
        return {"method": "fixed", "given": [list(group) for group in bins.groups]}
    assert isinstance(bins, Partition)
    key = "given" if isinstance(bins, TimePartition) else "cuts"
    return {"method": "fixed", key: given_cuts(bins), "closed": bins.closed}


def given_cuts(bins: Partition) -> list[Any]:
    """As a user would give them. The new column need not be float32 if the old one was."""
    if isinstance(bins, TimePartition):
        return list(bins.cuts)
    return [float(bins.text_of(cut)) for cut in bins.cuts]


def restored(counted: dict[str, Bins], kept: Mapping[str, Bins]) -> dict[str, Bins]:
    """The newly counted bins, with all that edits gave the kept ones."""
    if not kept:
        return counted
    return {n: _restored(bins, kept[n]) if n in kept else bins for n, bins in counted.items()}


def _restored(counted: Bins, kept: Bins) -> Bins:
    fields = ["names", "other_names", "merged", "edits"]
    if isinstance(kept, Groups) and isinstance(counted, Groups):
        # Levels that the kept groups lack have joined a twin, or formed one more group.
        origins = [kept.home_of(group) for group in counted.groups]
        kept = with_groups(kept, counted.groups, origins)
        fields += ["ordered", "missing_texts"] if kept.missing_texts else ["ordered"]
    elif kept.sets is not None:
        fields += ["sets", "origin"] if isinstance(kept, TimePartition) else ["sets"]
    return replace(counted, **{field: getattr(kept, field) for field in fields})
