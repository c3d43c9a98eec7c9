"""The plot of what each cut-off accepts."""

from typing import Any

from cutwise._additive.card import card_of
from cutwise._extras import require
from cutwise._plots import canvas
from cutwise._plots.terms import ABOVE, BELOW, tidy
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
    table = unfrozen(fitted).cutoffs(X, y, sample_weight)
    scores, accepted = table["score"], table["accepted"]
    ax = canvas.axes_or_new(ax)
    rates, shown = ax.twinx(), accepted >= _LEAST_SHARE
    # A cut-off between two scores accepts what the higher one does.
    style = {"drawstyle": "steps-pre", "marker": "o" if len(scores) == 1 else None}
    lines = ax.plot(scores, accepted, color=BELOW, label="accepted", **style)
    for key, dashes in ("event_rate", "-"), ("expected_rate", "--"):
        if key in table.columns:
            label = key.replace("_", " ")
            lines += rates.plot(
                scores[shown], table[key][shown], ls=dashes, color=ABOVE, label=label, **style
            )
    percent = require("matplotlib.ticker", "plot").PercentFormatter
    sides = (ax, "share accepted", BELOW), (rates, "event rate among the accepted", ABOVE)
    for axes, label, color in sides:
        tidy(axes)
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(percent(1))
        axes.set_ylabel(label, fontsize="small", color=color)
    rates.spines["right"].set_visible(True)
    ax.set_xlabel("least score accepted", fontsize="small")
    rates.legend(handles=lines, fontsize="small", loc="upper right", frameon=False)
    canvas.set_title(ax, table.title)
    return ax
