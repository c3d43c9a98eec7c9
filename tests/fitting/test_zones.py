"""A further pass summarizes just the rows within its zones, as if it had summarized all."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cutwise
from cutwise._data.table import Table
from cutwise._data.target import Reading, read_target
from cutwise._fitting.tallies import UNLIMITED_CELLS, Survey, Zone


@pytest.mark.parametrize("backend", ["rust", "numpy"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ["classes", "continuous"])
@pytest.mark.parametrize(
    "ends",
    [
        [(-1, 0), (0.5, 0.5), (np.nextafter(0.5, 1), 2)],
        [(-1, -0.0), (3, np.finfo(float).max)],
        # No row lies here, and then only one without weight.
        [(1e3, 1e4)],
        [(99, 101)],
        [(at / 100, at / 100 + 0.005) for at in range(300)],
    ],
)
def test_zones_hold_the_cells_of_the_whole_summary(ends, kind, dtype, backend):
    rng = np.random.default_rng(0)
    column = np.append(rng.normal(size=300).round(1) * 2.5, [np.nan, np.inf, -0.0, 100])
    column, weights = column.astype(dtype), np.append(rng.integers(0, 3, 303), 0)
    zones = {"x": tuple(Zone(low, high, 1000) for low, high in ends)}
    survey = Survey({"x": "number"}, Reading(kind), {"x": (1,)}, frozenset(), frozenset(), 9, 1)
    with cutwise.config_context(backend=backend):
        target = read_target(rng.integers(0, 3, 304), weights, 304, survey.reading)
        found = survey.in_zones(zones).of_columns(Table(["x"], [column]), target)["x"].summaries
        (whole,) = target.summarize([("x", column, [1])], UNLIMITED_CELLS, (1, False))
    for summary, (low, high) in zip(found, ends, strict=True):
        is_inside = (whole.lows >= low) & (whole.lows <= high)
        assert_array_equal(summary.lows, whole.lows[is_inside])
        assert_allclose(summary.stats, whole.stats[is_inside], atol=1e-12)
