"""Far values belong to the outer sets by default, while μ keeps the paper's form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cutwise
from cutwise import FixedSetsDiscretizer, MuFCMDiscretizer, TableDiscretizer
from support.catalogue import make

pytestmark = pytest.mark.usefixtures("backend")

SKEWED = np.random.default_rng(0).lognormal(size=(500, 1)) + 10
FAR = [[-np.inf], [9], [1e6], [np.inf]]


@pytest.mark.parametrize(
    "sets",
    [
        *map(make, ["mufcm", "fcm", "mixture", "fuzzy-cut"]),
        TableDiscretizer("mufcm"),
        FixedSetsDiscretizer([11, 20], [1, 30], "cauchy"),
        FixedSetsDiscretizer([11, 20], [1, 30], "gaussian"),
    ],
    ids=str,
)
def test_far_values_belong_most_to_the_outer_sets(sets):
    degrees = sets.fit(SKEWED, SKEWED[:, 0] > 11).transform(FAR)
    last = degrees.shape[1] - 1
    assert degrees.argmax(axis=1).tolist() == [0, 0, last, last]


def test_without_shoulders_they_belong_to_the_widest_set():
    assert MuFCMDiscretizer(shoulders=False).fit(SKEWED).transform([[9]]).argmax() == 2


@pytest.mark.parametrize("fitted_as", ["membership", "mu"])
def test_the_output_decides_whatever_the_fit_was_for(fitted_as, tmp_path):
    cutwise.save(MuFCMDiscretizer(encode=fitted_as).fit(SKEWED), tmp_path / "sets.json")
    sets = cutwise.load(tmp_path / "sets.json")
    for encode, shoulders in [("membership", True), ("mu", False)]:
        expected = MuFCMDiscretizer(shoulders=shoulders, encode=encode).fit(SKEWED).transform(FAR)
        assert_array_equal(sets.set_params(encode=encode).transform(FAR), expected)


@pytest.mark.parametrize("encode", ["membership", "mu"])
def test_an_export_agrees_in_the_tails(encode):
    pl = pytest.importorskip("polars")
    sets = MuFCMDiscretizer(encode=encode).fit(pl.DataFrame({"x": SKEWED[:, 0]}))
    far = pl.DataFrame({"x": [9.0, 100.0]})
    assert_allclose(far.select(cutwise.export.to_polars(sets)), sets.transform(far))


def test_mu_has_shoulders_if_asked():
    sets = MuFCMDiscretizer(shoulders=True, encode="mu").fit(SKEWED)
    assert_array_equal(sets.transform([[9]]), sets.transform([sets.centers_[0][:1]]))


def test_another_word_is_refused():
    with pytest.raises(TypeError, match='shoulders must be True, False or "auto"'):
        MuFCMDiscretizer(shoulders="yes").fit(SKEWED)
