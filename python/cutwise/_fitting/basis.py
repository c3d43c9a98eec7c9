"""The target as the methods see it. Bins are chosen by that, and then count the true one."""

from typing import NamedTuple, Self

import numpy as np

from cutwise._data.amounts import Amounts, Limits, are_many_numbers, are_numbered, are_plain
from cutwise._data.labels import FOR_AMOUNTS, ContinuousError
from cutwise._data.target import Outcome, Target
from cutwise._data.weights import RowWeights, WeightSums
from cutwise._fitting.plan import Plan, Recipe
from cutwise._types import Label


class Basis(NamedTuple):
    # The weight that counts as one row in each class, and among all rows.
    by_class: RowWeights = None
    overall: RowWeights = None
    # Amounts beyond these count as these.
    limits: Limits | None = None
    # The least sampling weight, unless that is 1.
    lightest: RowWeights = None

    @classmethod
    def of_rows(cls, plan: Plan, target: Target) -> Self:
        weights, amounts = target.weight_sums(), None
        is_chosen_by = target.outcome.continuous and _choosers(plan)
        if is_chosen_by and not are_plain(target.amounts, target.weights):
            amounts = Amounts.of(target.amounts, target.weights)
        return cls.of(plan, target.outcome, weights, amounts)

    @classmethod
    def of(
        cls,
        plan: Plan,
        outcome: Outcome,
        weights: WeightSums | None,
        amounts: Amounts | None,
        *,
        more_may_follow: bool = False,
    ) -> Self:
        """Refuses a target or weights that the plan cannot tell the meaning of."""
        _check_numbers(plan, outcome, amounts, more_may_follow)
        if weights is None and amounts is None:
            return cls()
        by_class = overall = limits = lightest = None
        recipes = [recipe for _, recipe in plan.given(outcome).groups]
        if weights is not None:
            if asking := [recipe for recipe in recipes if recipe.depends_on_scale]:
                weights.refuse_ambiguous(plan.weight_type, asking[0].title)
            by_class = weights.row_weights(plan.weight_type)
            overall = weights.as_one_class().row_weights(plan.weight_type)
            lightest = weights.lightest(plan.weight_type)
        if amounts is not None and any(recipe.supervised for recipe in recipes):
            limits = amounts.limits(1.0 if overall is None else overall[0])
        # Clipping to one value would leave nothing to find. The rest of a stream may vary yet.
        if limits is not None and limits[0] == limits[1] and not more_may_follow:
            limits = None
        return cls(by_class, overall, limits, lightest)

    def seen_by(self, recipe: Recipe) -> tuple[RowWeights, Limits | None]:
        """What a method divides the weights by, and where it clips the amounts."""
        if recipe.supervised:
            return self.by_class, self.limits
        # A method without a target must find the shares of the population.
        if recipe.reads_size or recipe.kind == "category":
            return self.overall, None
        # Quantiles are interpolated between rows. Most whole weights stay exact under this unit.
        interpolates = recipe.setup.sets is not None or recipe.crisp_spec.get("trim")
        return self.lightest if interpolates else None, None


def _choosers(plan: Plan) -> list[Recipe]:
    """The methods that choose their bins by the target."""
    return [recipe for _, recipe in plan.groups if recipe.supervised or recipe.calls_function]


def _check_numbers(
    plan: Plan, outcome: Outcome, amounts: Amounts | None, more_may_follow: bool
) -> None:
    is_numbered = amounts is not None and amounts.are_numbered
    if not (is_numbered or are_many_numbers(outcome.classes)):
        return
    reading = plan.reading()
    if reading.declared or not reading.required:
        return
    if amounts is None:
        _refuse_amounts(outcome.classes or (), more_may_follow)
    elif reading.kind == "either" and _choosers(plan):
        first, last = amounts.values[[0, -1]]
        raise ValueError(
            f"y holds every whole number from {first:.0f} to {last:.0f}, which could be classes or "
            'amounts. Set target_type="classes" or target_type="continuous".'
        )


def _refuse_amounts(classes: tuple[Label, ...], more_may_follow: bool) -> None:
    values = np.array(classes, dtype=float)
    # The parts so far may lack some of the numbered classes.
    could_fill = more_may_follow and values[0] >= 0 and values[-1] < 2 * len(values)
    if not (could_fill or are_numbered(classes)):
        raise ContinuousError(
            f"y holds {len(classes):,} distinct whole numbers, which are amounts, but must hold "
            f'class labels. If they are labels, set target_type="classes". {FOR_AMOUNTS}'
        )
