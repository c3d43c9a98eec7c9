"""The monotonic search, where pure bins have a weight of evidence that depends on their size."""

import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwise import _core
from cutwise.reference import _kernels as twins

pytestmark = pytest.mark.parametrize("kernels", [_core, twins], ids=["rust", "numpy"])

COUNTS = st.sampled_from([0, 0, 1, 2, 5, 40])
PAIRS = st.tuples(COUNTS, COUNTS)


def cuts(kernels, counts, trend, missing=(0, 0)):
    """For the values 0, 1, … with these numbers of non-events and events."""
    x = np.append(np.arange(len(counts)), np.nan).repeat(2)
    rows = (np.resize(np.uint16([0, 1]), len(x)), 2, np.append(counts, missing).astype(float))
    method = json.dumps({"method": "monotonic", "trend": trend, "event": 1, "limits": {}})
    return list(kernels.fit_columns([("x", x, [])], [method], rows, (1, False))["cuts"])


def woe_and_iv(table, totals):
    p, q = (np.where(table > 0, table, 0.5) / totals).T
    woe = np.log(p / q)
    woe[(table[:, 1] == 0) & (woe < 0) | (table[:, 0] == 0) & (woe > 0)] = 0
    return woe, (p - q) @ woe


def follows(table, trend, missing):
    steps = np.sign(np.diff(table[:, 1] / table.sum(axis=1)))
    for totals in (table.sum(axis=0), table.sum(axis=0) + missing):
        if (steps * np.diff(woe_and_iv(table, totals)[0]) > -1e-9).any():
            return False
    return {
        "ascending": (steps > 0).all(),
        "auto": len(set(steps)) < 2,
        "valley": (np.diff(steps) >= 0).all(),
    }[trend]


@given(
    st.lists(PAIRS.filter(any), max_size=6), PAIRS, st.sampled_from(["ascending", "auto", "valley"])
)
def test_the_bins_are_the_best_whose_rates_and_evidence_follow(kernels, rows, missing, trend):
    counts = np.array([*rows[:3], (2, 1), *rows[3:]], float)
    inner = [
        starts for k in range(len(counts)) for starts in combinations(range(1, len(counts)), k)
    ]
    tables = [np.add.reduceat(counts, [0, *starts]) for starts in inner]
    values = [
        woe_and_iv(table, counts.sum(axis=0))[1]
        for table in tables
        if follows(table, trend, missing)
    ]
    found = np.add.reduceat(
        counts, np.ceil([0, *cuts(kernels, counts, trend, missing)]).astype(int)
    )
    assert follows(found, trend, missing)
    assert woe_and_iv(found, counts.sum(axis=0))[1] == pytest.approx(max(values), abs=1e-9)


def test_a_bin_without_events_is_kept_only_while_it_scores_as_the_safer(kernels):
    counts = [(50, 0), (945, 5)]
    assert cuts(kernels, counts, "auto") == [0.5]
    # Risky missing rows would lift the second bin's weight of evidence above the first's 0.
    assert cuts(kernels, counts, "auto", missing=(5, 5)) == []
