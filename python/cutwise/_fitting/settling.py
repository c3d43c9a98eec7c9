"""What a plan makes of the target: how the methods see it, and what each recipe then runs."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from cutwise._data.amounts import (
    Amounts,
    Limits,
    are_amounts,
    are_many_numbers,
    are_numbered,
)
from cutwise._data.labels import ContinuousError, event_position, who_takes_amounts
from cutwise._data.target import MAX_OPTIONAL_CLASSES, Outcome
from cutwise._data.weights import RowWeights, WeightSums
from cutwise._fitting.function import Call
from cutwise._fitting.plan import Plan, Recipe
from cutwise._messages import advice, called, in_python, name_of, setting
from cutwise._types import Label

MAX_COUNTS = 50_000_000
_MAX_OPTIONAL_COUNTS = 2_000_000


class Basis(NamedTuple):
    """The target as the methods see it. Bins are chosen by that, and then count the true one."""

    # The weight that counts as one row in each class, and among all rows.
    by_class: RowWeights = None
    overall: RowWeights = None
    # Amounts beyond these count as these.
    extremes: Limits | None = None
    # The least sampling weight, unless that is 1.
    lightest: RowWeights = None

    @property
    def limits(self) -> Limits | None:
        """Clipping to one value would leave nothing to find."""
        return (
            None if self.extremes is None or self.extremes[0] == self.extremes[1] else self.extremes
        )

    @classmethod
    def of(
        cls,
        plan: Plan,
        outcome: Outcome,
        weights: WeightSums | None,
        amounts: Amounts | None,
        more_may_follow: bool,
    ) -> Self:
        """Refuses a target or weights that the plan cannot tell the meaning of."""
        _check_numbers(plan, outcome, amounts, more_may_follow)
        if weights is None and amounts is None:
            return cls()
        by_class = overall = extremes = lightest = None
        recipes = plan.given(outcome).recipes
        if weights is not None:
            if asking := [recipe for recipe in recipes if recipe.depends_on_scale]:
                weights.refuse_ambiguous(plan.weight_type, name_of(asking[0].title))
            by_class = weights.row_weights(plan.weight_type)
            overall = weights.as_one_class().row_weights(plan.weight_type)
            lightest = weights.lightest(plan.weight_type)
        if amounts is not None and any(recipe.supervised for recipe in recipes):
            extremes = amounts.limits(1.0 if overall is None else overall[0])
        return cls(by_class, overall, extremes, lightest)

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


def choosers(plan: Plan) -> list[Recipe]:
    """The methods that choose their bins by the target."""
    return [recipe for recipe in plan.recipes if recipe.supervised or recipe.calls_function]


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
    elif reading.kind == "either" and choosers(plan):
        first, last = amounts.values[[0, -1]]
        raise ValueError(
            f"{called.y} holds every whole number from {first:.0f} to {last:.0f}, which could be "
            f"classes or amounts. {advice('target_type', 'classes').capitalize()} or "
            f"{setting('target_type', 'continuous')}."
        )


def _refuse_amounts(classes: tuple[Label, ...], more_may_follow: bool) -> None:
    values = np.array(classes, dtype=float)
    # The parts so far may lack some of the numbered classes.
    could_fill = more_may_follow and values[0] >= 0 and values[-1] < 2 * len(values)
    if not (could_fill or are_numbered(classes)):
        raise ContinuousError(
            f"{called.y} holds {len(classes):,} distinct whole numbers, which are amounts, but "
            f"must hold class labels. If they are labels, {advice('target_type', 'classes')}. "
            f"{who_takes_amounts()}"
        )


def settle(
    plan: Plan, outcome: Outcome, basis: Basis, *, more_may_follow: bool = False
) -> list[Recipe]:
    """The recipes, with all that follows from the target."""
    # A file may be sorted by class, so the event may be yet to come.
    is_early = more_may_follow and len(outcome.classes or ()) == 1
    is_optional = _are_classes_to_ignore(plan, outcome)
    settled: list[Recipe] = []
    for recipe in plan.recipes:
        if plan.schema.in_model:
            recipe = _with_round_cells(recipe)
        if is_optional and not (recipe.needs_target or recipe.calls_function):
            recipe = _settled(recipe, Outcome(), basis._replace(by_class=basis.overall), is_early)
        else:
            recipe = _settled(recipe, outcome, basis, is_early)
        settled += _with_calls(recipe)
    n_codes = sum(len(recipe.names) * _codes_asked(recipe) for recipe in settled)
    n_classes = max(len(recipe.outcome.classes or [None]) for recipe in settled)
    if n_codes * n_classes > MAX_COUNTS:
        raise ValueError(
            f"{n_codes:,} bins in all, by {n_classes:,} classes, are above the limit of "
            f"{MAX_COUNTS:,} counts. Use fewer bins, special values, columns or classes."
        )
    return settled


def _with_round_cells(recipe: Recipe) -> Recipe:
    """People read a model, and the edges of the joint method's cells are ours to choose."""
    if recipe.setup.joint and recipe.spec["method"] == "frequency":
        return recipe._replace(spec=recipe.spec | {"round": True})
    return recipe


def _are_classes_to_ignore(plan: Plan, outcome: Outcome) -> bool:
    """Whether they are too many to count for a method that does not need them, or are amounts."""
    if outcome.has_times:
        n_codes = sum(len(recipe.names) * _codes_asked(recipe) for recipe in plan.recipes)
        return not plan.reading().required and n_codes * outcome.width > _MAX_OPTIONAL_COUNTS
    if outcome.classes is None or len(outcome.classes) > MAX_OPTIONAL_CLASSES:
        return outcome.classes is not None
    if not are_amounts(outcome.classes):
        return False
    reading = plan.reading()
    return not (reading.declared or reading.required)


def _settled(recipe: Recipe, outcome: Outcome, basis: Basis, is_early: bool) -> Recipe:
    classes, encoding = outcome.classes, recipe.setup.encoding
    n_classes = len(classes or ())
    if outcome.continuous and recipe.setup.pos_label is not None:
        raise ValueError(
            f"{called.pos_label} names the event among two classes, but the target is continuous"
        )
    event = None if is_early else event_position(classes, recipe.setup.pos_label)
    if not is_early:
        encoding.check_outcome(outcome)
    if "event" in recipe.crisp_spec:
        if n_classes > 2:
            raise _needs_two_classes(recipe, n_classes)
        recipe = recipe.with_crisp_spec(recipe.crisp_spec | {"event": event or 0})
    if "min_rate_gap" in recipe.crisp_spec and n_classes == 2 and basis.by_class:
        # The gap is between the rates that the tables show.
        recipe = recipe.with_crisp_spec(recipe.crisp_spec | {"row_weights": basis.by_class})
    divisors, limits = basis.seen_by(recipe)
    return recipe._replace(
        outcome=outcome, event=event, row_weights=basis.by_class, divisors=divisors, limits=limits
    )


def _needs_two_classes(recipe: Recipe, n_classes: int) -> ValueError:
    if recipe.takes == "classes" and not recipe.setup.encoding.needs:
        who, remedy = (
            name_of(recipe.title),
            f"{in_python('Pass y == event, or use') or 'Use'} another method",
        )
    else:
        who = "a trend in the event rate"
        remedy = (
            f"{in_python('Pass y == event, use') or 'Use'} another method or, if {called.y} "
            f"holds amounts, {advice('target_type', 'continuous')}"
        )
    return ValueError(
        f"Only binary classification is supported: {who} needs two classes, but {called.y} has "
        f"{n_classes}. {remedy}."
    )


def _with_calls(recipe: Recipe) -> Iterator[Recipe]:
    """A user's function gives each column cuts of its own, and so a recipe of its own."""
    if not recipe.calls_function:
        yield recipe
        return
    spec, weight_type = recipe.crisp_spec, recipe.setup.weight_type
    for name in recipe.names:
        call = Call(
            spec["function"], spec["closed"], name, recipe.kind, recipe.outcome, weight_type
        )
        yield recipe.with_crisp_spec({"method": "function", "call": call})._replace(names=[name])


def _codes_asked(recipe: Recipe) -> int:
    spec = recipe.crisp_spec
    return spec.get("n_bins", len(spec.get("cuts", ())) + 1) + 1 + len(recipe.special)
