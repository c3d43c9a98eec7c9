"""The columns whose rows show that they must not be binned. docs/kinds.md has the rules."""

from collections.abc import Mapping

import numpy as np

from cutwise._data.levels import MAX_LEVELS
from cutwise._data.target import Outcome, Target
from cutwise._fitting.column_tally import MIN_FIRST_SHARE, N_EXAMPLES, ColumnTally, seldom_repeat
from cutwise._fitting.identifiers import (
    COMMON_ROWS,
    has_private_levels,
    is_mostly_unique,
    is_text,
    numbers_rows,
)
from cutwise._fitting.plan import Plan, Recipe
from cutwise._fitting.unconverted import refuse_unconverted
from cutwise._types import Column

# Fewer rows may mirror the target by chance, or in an example.
_MIN_MIRRORED_ROWS = 20
IDENTIFIER, _RECODING = "it is an identifier", "it is the target in other words"


def screened(
    plan: Plan, columns: Mapping[str, ColumnTally], outcome: Outcome, n_rows: int
) -> tuple[Plan, tuple[tuple[str, str], ...]]:
    """The plan without such columns, and the reason for each. Text for numbers is refused."""
    if not columns:
        return plan, ()
    reasons, suspects = {}, plan.suspects
    n_classes = len(outcome.classes or ()) if n_rows >= _MIN_MIRRORED_ROWS else 0
    for names, recipe in plan.groups:
        for name in filter(columns.__contains__, names):
            column, is_frequency = columns[name], recipe.setup.weight_type == "frequency"
            if "given" not in recipe.crisp_spec and name not in plan.as_levels:
                refuse_unconverted(plan, name, column, is_frequency)
            if name in suspects and (
                reason := _why_not(plan, name, column, n_classes, is_frequency)
            ):
                reasons[name] = reason
    if reasons and len(reasons) == len(plan.kinds):
        # With nothing else to go by, the user must have meant the rest.
        reasons = {n: why for n, why in reasons.items() if _is_text_identifier(columns[n], why)}
    # An edit keeps a column, but does not ask for its rarest levels.
    unnamed = columns.keys() if plan.unnamed is None else columns.keys() & plan.unnamed
    binned = unnamed - reasons.keys()
    private = {name for name in binned if has_private_levels(columns[name])}
    plan = plan.with_recipes(private, _forgetting_rare_levels)
    if not reasons:
        return plan, ()
    return _leaving_out(plan, reasons), tuple(reasons.items())


def _is_text_identifier(column: ColumnTally, reason: str) -> bool:
    return column.levels is not None and reason != _RECODING


def _forgetting_rare_levels(name: str, recipe: Recipe) -> Recipe:
    # Under another policy, the training rows would be refused or taken for missing.
    return recipe._replace(forgets_rare=recipe.setup.unseen == "bin")


def _leaving_out(plan: Plan, reasons: Mapping[str, str]) -> Plan:
    if not plan.schema.mixed:
        # Its output has a column for each, so an identifier gets bins that know no level.
        kinds = plan.kinds
        text = {name for name in reasons if kinds[name] == "category"}
        return plan.with_recipes(text, lambda _, recipe: recipe._replace(spec={"method": "none"}))
    if not (rest := plan.without(reasons)).groups:
        name, reason = next(iter(reasons.items()))
        raise ValueError(
            f"there is no column to bin: {name!r} is left out, as {reason}. To bin it anyway, "
            "name it in columns."
        )
    return rest


def _why_not(
    plan: Plan, name: str, column: ColumnTally, n_classes: int, is_frequency: bool
) -> str | None:
    if is_mostly_unique(column, is_frequency):
        if column.examples:
            return f"{IDENTIFIER} or free text, with more than {MAX_LEVELS:,} levels"
        return f"{IDENTIFIER} or free text: most of its rows are unique"
    if not plan.schema.in_model:
        return None
    if column.n_unique:
        (summary,) = column.summaries
        if numbers_rows(name, column.n_unique, summary.highs[-1] - summary.lows[0]):
            return f"{IDENTIFIER}: its whole numbers hardly ever repeat"
    return _RECODING if _mirrors_target(column, n_classes) else None


def _mirrors_target(column: ColumnTally, n_classes: int) -> bool:
    """Whether each class has one value, and no other class has it. A gap may count as one."""
    (summary,) = column.summaries
    if n_classes == 2 and _is_status(column):
        return True
    if n_classes < 2 or len(summary.lows) > n_classes or summary.coarseness:
        return False
    weights = np.concatenate([summary.stats, summary.aside])
    has_rows = weights[weights.any(axis=1)] > 0
    if len(summary.lows) == n_classes and summary.stats.sum() > weights.sum() / 2:
        has_rows = summary.stats > 0
    return bool((has_rows.sum(axis=0) == 1).all() and (has_rows.sum(axis=1) == 1).all())


def _is_status(column: ColumnTally) -> bool:
    """Whether it is text of which each level has one class, as a target is often derived."""
    if column.level_rows is None or not is_text(column.levels):
        return False
    (summary,) = column.summaries
    has_rows = summary.stats > 0
    is_whole = summary.stats.sum() > summary.aside.sum() and has_rows.any(axis=0).all()
    is_pure = (has_rows.sum(axis=1) == 1).all()
    return bool(is_whole and is_pure and column.level_rows.mean() >= COMMON_ROWS)


def may_be_left_out(name: str, column: Column, target: Target) -> bool:
    """Whether numbers in memory need a summary to tell. The first rows clear most columns."""
    rows = slice(N_EXAMPLES // 10)
    known = np.isfinite(column[rows])
    if target.weights is not None:
        known &= target.weights[rows] > 0
    first = column[rows][known]
    n_distinct = len(np.unique(first))
    if target.codes is not None and n_distinct <= len(target.classes or ()):
        codes = target.codes[rows]
        if len(set(zip(first.tolist(), codes[known].tolist(), strict=True))) == n_distinct:
            return True
    if (first % 1).any() or not seldom_repeat(first, MIN_FIRST_SHARE):
        return False
    return len(first) < 2 or numbers_rows(name, len(column), float(np.ptp(first)))
