"""The columns whose rows show that they must not be binned. docs/kinds.md describes them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cutwise._data.levels import MAX_LEVELS
from cutwise._data.summaries import Moments, Summary
from cutwise._data.target import Target
from cutwise._data.text_forms import prevailing_form
from cutwise._fitting.plan import Plan, Recipe
from cutwise._fitting.tallies import MIN_FIRST_SHARE, N_EXAMPLES, ColumnTally, Tally, seldom_repeat
from cutwise._messages import called, in_python
from cutwise._types import Column

# In a small table few values repeat, so the unique rows must be this many more than half.
_MARGIN_ROWS = 10
# Fewer rows may number a range by chance, or in an example.
_MIN_NUMBERED_ROWS, _MIN_KEY_ROWS = 50, 10
# A training sample has only some of a table's row numbers.
MIN_FILL = 0.5
MAX_PRIVATE_ROWS, _MIN_PRIVATE_LEVELS, _MIN_PRIVATE_SHARE = 2, 50, 0.75
# A level of this many rows is no one person's.
COMMON_ROWS = 10
# The last word of a key's name, and whole names that would mean something else as last words.
_KEY_WORDS = {"id", "key", "pk", "uid", "uuid", "guid", "no", "nr", "number", "identifier"}
_KEY_NAMES = {"index", "idx", "row", "rowid", "rownames", "unnamed", "account", "ref", "serial"}


def is_mostly_unique(column: ColumnTally, is_frequency: bool) -> bool:
    if column.examples:
        return True
    if column.level_rows is None or not is_text(column.levels):
        return False
    n_rows = column.level_rows
    if is_frequency:
        # In a table of counts, one row may stand for a common level.
        weights = column.summaries[0].cell_weights
        n_rows = np.where(weights >= COMMON_ROWS, weights, n_rows)
    # Blank text is how many files leave a field out.
    n_rows = n_rows[[bool(str(level).strip()) for level in column.levels or ()]]
    return bool((n_rows <= 1).sum() > np.maximum(n_rows, 1).sum() / 2 + _MARGIN_ROWS)


def is_text(levels: Sequence[Any] | None) -> bool:
    return bool(levels) and isinstance(levels[0], str)  # type: ignore[index]


def numbers_rows(name: str, n_rows: int, span: float) -> bool:
    """For whole numbers that hardly ever repeat."""
    if is_key_name(name):
        return n_rows >= _MIN_KEY_ROWS
    return n_rows >= max(_MIN_NUMBERED_ROWS, MIN_FILL * (span + 1))


def is_key_name(name: str) -> bool:
    """Such as ``id``, ``loan_no``, ``customerID`` or ``Unnamed: 0``."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    return bool(words) and (
        words[-1] in _KEY_WORDS or "id" in words or "".join(words) in _KEY_NAMES
    )


def has_private_levels(column: ColumnTally) -> bool:
    """Whether it is an identifier but for a placeholder, or for a second row of each person."""
    if column.level_rows is None or column.order or not is_text(column.levels):
        return False
    others = np.sort(column.level_rows)[:-1]
    rare = others[others <= MAX_PRIVATE_ROWS]
    return len(rare) >= _MIN_PRIVATE_LEVELS and bool(rare.sum() > _MIN_PRIVATE_SHARE * others.sum())


_MIN_CODE_DIGITS = 6
_N_INSPECTED = 200
_CONVERSIONS = {
    "numbers": 'as with pandas.to_numeric(column, errors="coerce") after removing any % or $',
    "dates": "as with pandas.to_datetime(column)",
    "times of day": "as with pandas.to_timedelta(column)",
}


def refuse_unconverted(plan: Plan, name: str, column: ColumnTally, is_frequency: bool) -> None:
    """As levels, numbers and times would lose their order, and with it all that they say."""
    levels: Any = column.examples or column.levels
    if column.order or not is_text(levels):
        return
    sample = levels[:: max(len(levels) // _N_INSPECTED, 1)]
    form, example = prevailing_form(sample)
    if form == "digits":
        if not is_mostly_unique(column, is_frequency) or _are_codes(name, column, sample):
            return
        form = "numbers"
    if form in _CONVERSIONS:
        where = "" if plan.schema.mixed else " of a TableDiscretizer"
        how = in_python(f", {_CONVERSIONS[form]}, or leave it out")
        raise ValueError(
            f"column {name!r} holds {form} as text, such as {example!r}. Convert it"
            f"{how or f', or name it in {called.exclude}'}. If they are levels, name it in "
            f"{called.categorical}{where}."
        )


def _are_codes(name: str, column: ColumnTally, sample: Sequence[str]) -> bool:
    """Whether digits that seldom repeat are written as identifiers are, and not as amounts."""
    digits = [text for text in sample if text.isascii() and text.isdigit() and len(text) < 300]
    if is_key_name(name) or not digits or any(len(d) > 1 and d[0] == "0" for d in digits):
        return True
    if column.level_rows is not None and column.level_rows.max() > 1:
        return False
    numbers = list(map(float, digits))
    n_levels = len(column.levels or ()) or MAX_LEVELS
    lengths = sorted(map(len, digits))
    is_long = (
        lengths[0] == lengths[-1] >= _MIN_CODE_DIGITS
        or lengths[len(lengths) // 2] > _MIN_CODE_DIGITS
    )
    return is_long or n_levels >= MIN_FILL * (max(numbers) - min(numbers))


# Fewer rows may mirror the target by chance, or in an example.
_MIN_MIRRORED_ROWS = 20
IDENTIFIER, _RECODING = "it is an identifier", "it is the target in other words"


def screened(plan: Plan, tally: Tally) -> Plan:
    """The plan without such columns, and with the reason for each. Text for numbers is refused."""
    columns, outcome, n_rows = tally.columns, tally.outcome, tally.n_weighted
    if not columns:
        return plan
    reasons, suspects = {}, plan.suspects
    n_classes = len(outcome.classes or ()) if n_rows >= _MIN_MIRRORED_ROWS else 0
    if outcome.continuous and plan.schema.in_model and n_rows >= _MIN_MIRRORED_ROWS:
        # Amounts may be events, which are two classes.
        n_classes = 2
    for recipe in plan.recipes:
        for name in filter(columns.__contains__, recipe.names):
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
        return plan
    return _leaving_out(plan, reasons)._replace(left_out=(*plan.left_out, *reasons.items()))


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
    if not (rest := plan.without(reasons)).recipes:
        name, reason = next(iter(reasons.items()))
        raise ValueError(
            f"there is no column to bin: {name!r} is left out, as {reason}. To bin it anyway, "
            f"name it in {called.columns}."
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
    if isinstance(summary, Moments):
        if (events := _as_events(summary)) is None:
            return False
        summary, column = events, column._replace(summaries=(events,))
    if n_classes == 2 and _is_status(column):
        return True
    if n_classes < 2 or len(summary.lows) > n_classes or summary.coarseness:
        return False
    weights = np.concatenate([summary.stats, summary.aside])
    has_rows = weights[weights.any(axis=1)] > 0
    if len(summary.lows) == n_classes and summary.stats.sum() > weights.sum() / 2:
        has_rows = summary.stats > 0
    return bool((has_rows.sum(axis=0) == 1).all() and (has_rows.sum(axis=1) == 1).all())


def _as_events(summary: Moments) -> Summary | None:
    """The same cells with two classes, or None unless every amount is 0 or 1."""
    weights, means, squares = np.concatenate([summary.stats, summary.aside]).T
    if not np.all((means >= 0) & (means <= 1)):
        return None
    counts = weights[:, None] * np.column_stack([1 - means, means])
    # Of all amounts from 0 to 1 with this mean, only those have so much spread.
    if not np.allclose(squares, counts[:, 0] * means, rtol=1e-6, atol=0):
        return None
    stats, aside = np.split(counts, [len(summary.lows)])
    return Summary.of_levels(stats, aside)._replace(lows=summary.lows, highs=summary.highs)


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
    n_classes = 2 if target.outcome.continuous else len(target.classes or ())
    if target.values is not None and n_distinct <= n_classes:
        codes = target.values[rows]
        if len(set(zip(first.tolist(), codes[known].tolist(), strict=True))) == n_distinct:
            return True
    if (first % 1).any() or not seldom_repeat(first, MIN_FIRST_SHARE):
        return False
    return len(first) < 2 or numbers_rows(name, len(column), float(np.ptp(first)))
