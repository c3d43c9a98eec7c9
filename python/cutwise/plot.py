"""Plots of a fitted discretizer or model. They need the ``plot`` extra.

Each draws on the axes that it is given, or on a new figure, and returns the axes.
"""

from cutwise._plots.along_values import histogram, memberships
from cutwise._plots.decisions import cutoffs
from cutwise._plots.models import explain, importance, survival
from cutwise._plots.panels import effect, grid
from cutwise._plots.per_bin import event_rate, mean, woe
from cutwise._plots.survival import kaplan_meier
from cutwise._plots.uncertainty import cut_intervals

__all__ = [
    "cut_intervals",
    "cutoffs",
    "effect",
    "event_rate",
    "explain",
    "grid",
    "histogram",
    "importance",
    "kaplan_meier",
    "mean",
    "memberships",
    "survival",
    "woe",
]
