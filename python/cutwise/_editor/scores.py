"""How good a model is on some rows, and how that is set beside an earlier figure."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax

from cutwise._additive.card import model_of
from cutwise._additive.family import Binomial, Multinomial, Normal
from cutwise._editor.rows import Rows
from cutwise._editor.subject import Fitted, sums_of
from cutwise._reports.concordance import concordance
from cutwise._reports.counting import ScoreCounts

Json = dict[str, Any]
_DIGITS = 4


class Score(NamedTuple):
    """Greater is better. The value is None where the rows cannot tell, as without any event."""

    name: str
    value: float | None


def score_of(fitted: Fitted, rows: Rows) -> Score | None:
    model, sums = model_of(fitted), sums_of(fitted, rows.columns)
    if model is None or sums is None:
        return None
    family, target = model.family, rows.target
    if isinstance(family, Binomial):
        return Score("Gini", ScoreCounts.of(-sums, target).ranking(family.event)[0])
    weights = np.ones(len(sums)) if target.weights is None else target.weights
    has_weight = weights > 0
    sums, weights, values = sums[has_weight], weights[has_weight], target.amounts[has_weight]
    if family.has_times:
        assert rows.spans is not None
        return Score("Concordance", concordance(rows.spans[has_weight], values, sums, weights))
    with np.errstate(all="ignore"):
        if isinstance(family, Multinomial):
            logs = log_softmax(sums.reshape(len(sums), -1), axis=1)
            losses = -logs[np.arange(len(values)), values]
            plain = -np.log(np.bincount(values, weights) / weights.sum())[values]
        else:
            losses = family.deviances(values, family.mean(sums))
            plain = family.deviances(values, np.full(len(sums), weights @ values / weights.sum()))
        explained = float(1 - (weights @ losses) / (weights @ plain))
    return Score("R²" if isinstance(family, Normal) else "Deviance explained", explained)


def tiles(now: list[Score], before: list[Score], at_first: list[Score]) -> list[Json]:
    """Each list has the figure for the training rows, and then any for the held-out rows."""
    found = []
    for at, (name, value) in enumerate(now):
        earlier = (figures[at].value if figures else None for figures in (before, at_first))
        change, total = (_change(value, old) for old in earlier)
        rows = "held out" if at else "training"
        found.append(
            {"name": name, "rows": rows, "text": text_of(value), "change": change, "total": total}
        )
    return found


def text_of(value: float | None) -> str:
    return f"{value:z.{_DIGITS}f}" if value is not None and np.isfinite(value) else "–"


def _change(value: float | None, old: float | None) -> Json | None:
    if value is None or old is None or not np.isfinite(value - old):
        return None
    step = round(value - old, _DIGITS)
    text = f"{step:+.{_DIGITS}f}".replace("-", "−") if step else "±0"
    return {"text": text, "sign": int(np.sign(step))}
