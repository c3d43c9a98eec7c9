"""Columns aimed at ties, neighbouring floats, extreme sizes, gaps and zero weights."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from support.catalogue import LIMITED, labels_for, make

HUGE = float(np.finfo(float).max)


def _pool(elements, max_size=30):
    return st.lists(elements, min_size=1, max_size=max_size)


ORDINARY_VALUES = st.one_of(
    _pool(st.integers(-20, 20).map(float)),
    _pool(st.integers(-5000, 5000).map(lambda thousandths: thousandths / 1000)),
    _pool(st.integers(0, 10**6).map(lambda seconds: 1.7e9 + seconds)),
    _pool(st.integers(1, 999).map(lambda steps: steps * 1e-12)),
)
ANY_VALUES = st.one_of(
    ORDINARY_VALUES,
    _pool(st.integers(-4, 8).map(lambda steps: 1 + steps * 2.0**-52)),
    _pool(st.integers(-4, 4).map(lambda steps: steps * 5e-324) | st.just(-0.0)),
    _pool(st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([HUGE, -HUGE])),
)
WHOLE_WEIGHTS = st.sampled_from([0, 1, 1, 1, 2, 3, 12])
ANY_WEIGHTS = st.sampled_from([0, 0.1, 0.25, 1, 1, 2.5, 7, 40])


class Sample(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


@st.composite
def samples(draw, method, values=ANY_VALUES, weights=ANY_WEIGHTS, float32=True):
    """The classes follow the values to a degree, so that supervised methods find cuts."""
    pool = np.sort(draw(values))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_classes = draw(st.integers(1, 120)), draw(st.sampled_from([1, 2, 2, 3, 3, 5]))
    ranks = rng.integers(0, len(pool), n_rows)
    x = pool[ranks]
    y = rng.integers(0, n_classes, len(pool))[ranks // draw(st.integers(1, 6))]
    noisy = rng.random(n_rows) < draw(st.sampled_from([0, 0.1, 0.5, 1]))
    y[noisy] = rng.integers(0, n_classes, noisy.sum())
    odd = rng.random(n_rows) < draw(st.sampled_from([0, 0, 0, 0.1, 0.1, 0.9]))
    x[odd] = rng.choice([np.nan, np.nan, np.inf, -np.inf], odd.sum())
    if float32 and draw(st.sampled_from([False, False, False, True])):
        with np.errstate(over="ignore"):
            x = x.astype(np.float32)
    w = None
    if draw(st.booleans()):
        w = rng.choice(draw(_pool(weights, 4)), n_rows).astype(float)
        w[0] = w[0] or 1
    return Sample(x.reshape(-1, 1), labels_for(method, y), w)


@st.composite
def rich_samples(draw, method):
    """Enough values for the search to bound blocks of 32 of them, and to skip some.

    It bounds them in one way up to 6 classes and in another up to 32. Merging keeps sparse counts
    above 8 classes.
    """
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_values, n_classes = rng.integers(100, 220), rng.choice([2, 3, 6, 7, 9, 14, 40])
    ranks = np.repeat(np.arange(n_values), rng.integers(1, rng.choice([2, 6]), n_values))
    y = rng.integers(0, n_classes, n_values)[ranks // rng.choice([7, 20, 45])]
    noisy = rng.random(len(y)) < rng.choice([0.1, 0.3, 0.7])
    y[noisy] = rng.integers(0, n_classes, noisy.sum())
    x = np.sort(rng.normal(size=n_values))[ranks]
    weights = [None, rng.choice([0.1, 0.25, 1, 2.5, 7], len(y))][rng.integers(2)]
    return Sample(x.reshape(-1, 1), labels_for(method, y), weights)


# A parameter that is not listed here keeps its default.
_PARAMETERS = {
    "n_bins": st.integers(1, 7),
    "trim": st.sampled_from([0, 0, 0.05, 0.3]),
    "count": st.sampled_from(["rows", "distinct"]),
    "closed": st.sampled_from(["left", "right"]),
    "criterion": st.sampled_from(["fayyad-irani", "kononenko"]),
    "p": st.sampled_from([1, 5, 20]),
    "alpha": st.sampled_from([0.5, 0.05, 0.001]),
    "min_expected": st.sampled_from([0, 0.5, 5]),
    "trend": st.sampled_from(["auto", "ascending", "descending", "peak", "valley"]),
    "bin_per_class": st.booleans(),
    "min_majority": st.sampled_from([1, 3, 6]),
    "ties": st.sampled_from(["label", "column"]),
    "shoulders": st.booleans(),
    "m": st.sampled_from([1.3, 2, 2, 2.5]),
    "overlap": st.sampled_from(["width", "deviation", "coverage", "entropy", "triangle"]),
    "discretizer": st.sampled_from([None, make("caim"), make("fixed", closed="right")]),
    "max_bins": st.none() | st.integers(1, 5),
    "min_bin_size": st.sampled_from([None, None, 3, 10, 0.07, 0.25]),
}


def discretizers(method, **fixed):
    fixed = {"weight_type": "frequency"} | fixed
    own = {key: _PARAMETERS[key] for key in make(method).get_params() if key in _PARAMETERS}
    if method == "youden":
        own["trend"] = st.sampled_from(["auto", "ascending", "descending"])
    assert ("max_bins" in own) == (method in LIMITED)
    return st.fixed_dictionaries(own).map(lambda drawn: make(method, **(drawn | fixed)))
