"""What bins each column, as plain data that knows no estimator."""

import math
from typing import NamedTuple

from cutwise._binning.binning import Setup
from cutwise._data.schema import Schema
from cutwise._messages import warn
from cutwise._partition.partition import Partition
from cutwise._types import Spec

HALF_COUNT_HARM = "the 0.5 that weight of evidence takes for a count of 0 is too large"


class Harm(NamedTuple):
    """What a method gets wrong if weights are far lighter than rows, and up to what total."""

    effect: str
    up_to: float = math.inf


class Recipe(NamedTuple):
    """How a column is binned."""

    # The estimator's class, for messages.
    title: str
    setup: Setup
    spec: Spec
    special: tuple[float, ...]
    supervised: bool
    harm: Harm | None

    @property
    def needs_labels(self) -> bool:
        return self.supervised or self.setup.encoding.needs_events

    @property
    def crisp_spec(self) -> Spec:
        """The spec of the method that finds the cuts."""
        return self.spec.get("crisp", self.spec)


class Group(NamedTuple):
    """Columns that are binned alike, in table order."""

    names: list[str]
    recipe: Recipe


class Plan(NamedTuple):
    schema: Schema
    groups: list[Group]
    n_jobs: int | None

    @property
    def needs_labels(self) -> bool:
        return any(recipe.needs_labels for _, recipe in self.groups)

    @property
    def names(self) -> list[str]:
        """The binned columns, group by group."""
        return [name for names, _ in self.groups for name in names]

    def check_target(self) -> None:
        for _, recipe in self.groups:
            encoding = recipe.setup.encoding
            if recipe.needs_labels and not self.schema.has_target:
                who = recipe.title if recipe.supervised else f'encode="{encoding.name}"'
                raise ValueError(
                    f"{who} requires y to be passed, but the target y is None. "
                    "Call fit(X, y) with a class label per row."
                )

    def check_weights(self, total: float, n_weighted_rows: int) -> None:
        if total >= n_weighted_rows / 10:
            return
        harms = {}
        for _, recipe in self.groups:
            if recipe.harm and total <= recipe.harm.up_to:
                harms[recipe.title] = recipe.harm.effect
            elif recipe.setup.encoding.needs_events:
                harms[recipe.title] = HALF_COUNT_HARM
        for title, effect in harms.items():
            warn(
                f"The weights of {n_weighted_rows:,} rows sum to {total:.4g}, which {title} reads "
                f"as the sample size, so {effect}. "
                "If they are not frequencies, scale them to a mean of 1."
            )


class Fitted(NamedTuple):
    partitions: dict[str, Partition]
    n_iter: int
