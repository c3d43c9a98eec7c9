"""The plot of what each cut-off accepts."""

from dataclasses import replace
from functools import partial
from typing import Any

from cutwise._additive.card import card_of
from cutwise._plots import canvas, on_axes
from cutwise._plots.chart import (
    ABOVE,
    BELOW,
    Axis,
    Chart,
    Line,
    Side,
    span,
)
from cutwise._reports.report import Report
from cutwise._sklearn import unfrozen

# The best few rows give a rate that jumps about, and would set the scale.
_LEAST_SHARE = 0.01


def cutoffs(
    fitted: Any, X: Any, y: Any = None, sample_weight: Any = None, *, ax: Any = None
) -> Any:
    """For each cut-off of a scorecard, the share of rows accepted and the event rate among them.

    The arguments are those of `Scorecard.cutoffs`. The dashed rate is what the card expects. The
    rates end where less than 1% is accepted.
    """
    if card_of(fitted) is None:
        raise TypeError(f"cutoffs needs a fitted Scorecard, got a {type(fitted).__name__}")
    chart = _chart(unfrozen(fitted).cutoffs(X, y, sample_weight))
    return on_axes.plot(lambda room: chart, ax)


def _chart(table: Report) -> Chart:
    scores, accepted = table["score"], table["accepted"]
    shown = accepted >= _LEAST_SHARE
    # A cut-off between two scores accepts what the higher one does.
    line = partial(Line, steps="pre", marker="o" if len(scores) == 1 else None)
    shares = line(scores, accepted, BELOW)
    rates = {
        key.replace("_", " "): line(scores[shown], table[key][shown], ABOVE, is_dashed=is_dashed)
        for key, is_dashed in (("event_rate", False), ("expected_rate", True))
        if key in table.columns
    }
    left = canvas.axis_of_shares(accepted, title="share accepted")
    heights = (rate.up for rate in rates.values())
    right = canvas.axis_of_shares(0, *heights, title="event rate among the accepted")
    return Chart(
        table.title,
        Axis(span(scores), "least score accepted"),
        replace(left, color=BELOW),
        [shares],
        canvas.legend([shares, *rates.values()], ["accepted", *rates], is_above=True),
        right=Side(replace(right, color=ABOVE), list(rates.values())),
    )
