"""The registry's methods in the groups that tests run over, so a new method joins them all."""

import numpy as np

import cutwise
from cutwise._discretizers.base import traits_of
from cutwise._discretizers.registry import example_of, make_discretizer
from cutwise._encodings.registry import ENCODINGS

METHODS = cutwise.methods()
EVERY = list(METHODS)
# Those that take one column at a time, with classes of any names.
ALL = [
    n
    for n, m in METHODS.items()
    if not m.multivariate and traits_of(example_of(m)).takes in ("classes", "either")
]
CRISP = [name for name in ALL if not METHODS[name].fuzzy]
FUZZY = [name for name in ALL if METHODS[name].fuzzy]
SUPERVISED = [name for name in ALL if METHODS[name].supervised]
UNSUPERVISED = [name for name in ALL if name not in SUPERVISED]
LIMITED = [name for name in ALL if "max_bins" in example_of(METHODS[name]).get_params()]
BINARY_ONLY = [name for name in ALL if example_of(METHODS[name]).__sklearn_tags__().classifier_tags]


def make(name, **parameters):
    """The named discretizer, with some cuts if it needs them."""
    required = {"cuts": [0.5, 2.5]} if name == "fixed" else {}
    return make_discretizer(name, **{**required, **parameters})


def labels_for(name, y):
    """Integer labels, folded into two classes if the method takes no more."""
    return np.asarray(y) % 2 if name in BINARY_ONLY else np.asarray(y)


def target_for(name, y):
    """Two classes or, for a method of survival times, times that are shorter in one of them."""
    if name != "logrank":
        return y
    is_short, rows = np.asarray(y) == np.unique(y)[-1], np.arange(len(y))
    return np.where(is_short, 1.0, 9.0) + rows % 5, rows % 4 > 0


def column(values, dtype=None):
    return np.array(values, dtype=dtype).reshape(-1, 1)


def encodings_of(name):
    method = METHODS[name]
    lacks = {
        "terms": not method.dynamic,
        "events": traits_of(example_of(method)).takes in ("continuous", "survival"),
        "means": traits_of(example_of(method)).takes == "survival",
    }
    suited = (own for own in ENCODINGS.values() if traits_of(example_of(method)).sets in own.sets)
    return [own.name for own in suited if not lacks.get(own.needs)]
