"""Results of R's discretization 1.0-1.1 and bnlearn 5.1, and of Weka 3.6.14.

tests/discretizers/outside.py records them.
"""

import json

import numpy as np
import pytest

from discretizers.outside import LABELLED, RECORD, UNLABELLED
from support.catalogue import make

FOUND = json.loads(RECORD.read_text())


def matches(key, discretizer):
    """For each column, whether it has the other program's cuts."""
    fitted = discretizer.fit(*LABELLED[key.partition("/")[2]])
    pairs = zip(fitted.cuts_, FOUND[key], strict=True)
    return [ours.tolist() == pytest.approx(theirs, rel=1e-11) for ours, theirs in pairs]


@pytest.mark.parametrize("data", ["iris", "wine"])
def test_mdlp_equals_r_and_weka(data):
    assert all(matches(f"mdlp/{data}", make("mdlp")))
    assert all(matches(f"weka mdlp/{data}", make("mdlp")))
    assert all(matches(f"weka kononenko/{data}", make("mdlp", criterion="kononenko")))


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("data", ["iris", "wine"])
def test_caim_cacc_and_ameva_equal_r(data):
    assert all(matches(f"caim/{data}", make("caim")))
    assert all(matches(f"cacc/{data}", make("cacc")))
    assert all(matches(f"ameva/{data}", make("ameva", bin_per_class=True)))


@pytest.mark.parametrize("data", ["iris", "wine"])
def test_chimerge_without_a_floor_equals_r(data):
    assert all(matches(f"chimerge/{data}", make("chimerge", min_expected=0)))


@pytest.mark.parametrize(("data", "n_equal"), [("iris", 4), ("wine", 4)])
def test_chimerge_with_its_floor_equals_r_in_some_columns(data, n_equal):
    assert sum(matches(f"chimerge/{data}", make("chimerge"))) == n_equal


@pytest.mark.parametrize("data", ["iris", "wine"])
def test_chi2_needs_no_more_bins_than_r_in_any_column(data):
    """R's schedule stops at a significance of 0.05, and ours goes on."""
    assert (make("chi2").fit(*LABELLED[data]).n_bins_ <= np.ravel(FOUND[f"chi2/{data}"])).all()


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("data", LABELLED)
def test_1r_equals_weka(data):
    assert all(matches(f"1r/{data}", make("1r")))


@pytest.mark.parametrize("n_bins", [3, 5])
@pytest.mark.parametrize("data", UNLABELLED)
def test_hartemink_equals_bnlearn(data, n_bins):
    fitted = make("hartemink", n_bins=n_bins).fit(UNLABELLED[data])
    sizes = [own.counts[:n_bins, 0].tolist() for own in fitted.partitions_.values()]
    assert sizes == FOUND[f"hartemink {n_bins}/{data}"]


def test_wekas_rule_for_ties_makes_1r_depend_on_the_names_of_the_classes():
    X, y = LABELLED["iris"]
    cuts = [make("1r").fit(X[:, 1:2], labels).cuts_[0].tolist() for labels in (y, -y)]
    assert cuts[0] != cuts[1]
