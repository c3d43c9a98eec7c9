"""Plots of a fitted discretizer. They need the ``plot`` extra.

Each draws on the axes that it is given, or on a new figure, and returns the axes.
"""

from cutwise._plots.bins import effect, event_rate, mean, woe
from cutwise._plots.values import histogram, memberships
from cutwise._plots.whole_table import grid

__all__ = ["effect", "event_rate", "grid", "histogram", "mean", "memberships", "woe"]
