"""The Gaussian mixture, against scikit-learn and its own definition."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture

import cutwise
from cutwise import MixtureDiscretizer, TableDiscretizer
from support.catalogue import column

pytestmark = pytest.mark.usefixtures("backend")


def humps(n_humps, n_rows=600):
    rng = np.random.default_rng(n_humps)
    hump = rng.integers(0, n_humps, n_rows)
    return column(6 * hump + rng.normal(size=n_rows) * (1 + hump % 2 / 2))


def peer(x, n_sets, **options):
    """From the start that the manual states."""
    spread = np.subtract(*np.quantile(np.unique(x), [0.75, 0.25]))
    return GaussianMixture(
        n_sets,
        reg_covar=0,
        max_iter=1000,
        init_params="random_from_data",
        means_init=column(np.quantile(x, (np.arange(n_sets) + 0.5) / n_sets)),
        precisions_init=np.full((n_sets, 1, 1), (n_sets / spread) ** 2),
        weights_init=np.full(n_sets, 1 / n_sets),
        **options,
    ).fit(x)


@pytest.mark.parametrize("n_sets", [1, 2, 3])
@pytest.mark.parametrize("x", [humps(3), load_wine().data[:, [12]]], ids=["humps", "proline"])
def test_scikit_learn_takes_the_same_steps_from_the_same_start(x, n_sets):
    ours = MixtureDiscretizer(n_sets, shoulders=False).fit(x)
    theirs = peer(x, n_sets, tol=ours.tol)
    order = theirs.means_.ravel().argsort()
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.centers_[0], theirs.means_.ravel()[order], rtol=1e-9)
    assert_allclose(ours.scales_[0] ** 2, theirs.covariances_.ravel()[order], rtol=1e-9)
    assert_allclose(ours.weights_[0], theirs.weights_[order], rtol=1e-9)
    assert_allclose(ours.transform(x), theirs.predict_proba(x)[:, order], atol=1e-9)


@pytest.mark.parametrize("n_humps", [1, 2, 4])
def test_auto_has_the_least_bic(n_humps):
    x = humps(n_humps)
    fits = [MixtureDiscretizer(n_sets).fit(x).partitions_["x0"].sets for n_sets in range(1, 10)]

    def bic(sets):
        likelihood = np.log(norm.pdf(x, sets.centers, sets.scales) @ sets.weights).sum()
        return (3 * len(sets.centers) - 1) * np.log(len(x)) - 2 * likelihood

    chosen = MixtureDiscretizer("auto").fit(x)
    assert chosen.partitions_["x0"].sets == min(fits, key=bic)
    assert chosen.n_bins_ == [n_humps]


def test_auto_reads_only_frequencies_as_rows():
    x, counts = humps(2, 12), np.full(12, 40)
    plain, repeated = (MixtureDiscretizer("auto").fit(x.repeat(n, axis=0)) for n in (1, 40))
    assert repeated.n_bins_ > plain.n_bins_
    counted = MixtureDiscretizer("auto", weight_type="frequency").fit(x, None, counts)
    assert_allclose(counted.cuts_, repeated.cuts_)
    assert_allclose(MixtureDiscretizer("auto").fit(x, None, counts / 4000).cuts_, plain.cuts_)


def test_neighbours_are_equally_probable_at_a_cut():
    fitted = MixtureDiscretizer().fit(humps(3))
    degrees = fitted.transform(column(fitted.cuts_[0]))
    assert_allclose(degrees.diagonal(), degrees.diagonal(1), rtol=1e-9)


def test_a_pile_gets_a_set_at_the_floor():
    fitted = MixtureDiscretizer(3).fit(column([0] * 1000 + [1, 2, 100]))
    assert_allclose(fitted.scales_[0], 12**-0.5)
    assert fitted.weights_[0].sum() == pytest.approx(1)
    assert fitted.centers_[0][[0, -1]] == pytest.approx([0, 100], abs=0.01)


def test_twins_become_one_set_with_both_weights():
    x, weights = column([0, 1, 1000, 1001, 1002, 1003]), [1e6, 1, 1, 1, 1, 1]
    fitted = MixtureDiscretizer(5, tol=1e-12).fit(x, None, weights)
    assert np.diff(fitted.centers_[0]).min() > 0.01
    assert fitted.weights_[0].sum() == pytest.approx(1)


def test_few_values_get_a_set_each_with_their_shares():
    fitted = MixtureDiscretizer(shoulders=False).fit(column([0, 0, 0, 1]))
    assert_array_equal([*fitted.centers_, *fitted.weights_], [[0, 1], [0.75, 0.25]])
    far = column([-np.inf, -1e30, 1e30, np.inf])
    assert_allclose(fitted.transform(far), [[1, 0], [1, 0], [0, 1], [0, 1]])


def test_far_values_belong_to_the_widest_set_unless_there_are_shoulders():
    x, far = column([-1, 0, 1, 90, 100, 110]), column([-np.inf, -1e300, 1e300, np.inf])
    assert_allclose(MixtureDiscretizer(2, shoulders=False).fit(x).transform(far)[:, 1], 1)
    held = MixtureDiscretizer(2).fit(x).transform(far)
    assert_allclose(held[:, 1], [0, 0, 1, 1], atol=1e-12)


def test_a_far_outlier_takes_one_set_and_leaves_the_others():
    x = humps(2)
    fitted = MixtureDiscretizer(3).fit(np.vstack([x, [1e30]]))
    assert fitted.centers_[0][-1] == pytest.approx(1e30)
    assert fitted.weights_[0][-1] == pytest.approx(1 / 601)
    assert_allclose(fitted.centers_[0][:2], MixtureDiscretizer(2).fit(x).centers_[0], atol=0.02)


def test_auto_in_a_table_and_its_file(tmp_path):
    table = pd.DataFrame({"x": humps(2)[:, 0], "kind": list("abc") * 200})
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(table["x"], unit="D")
    fitted = TableDiscretizer("mixture", n_bins="auto", kinds="all").fit(table)
    assert fitted.n_bins_.tolist() == [2, 3, 2]
    cutwise.save(fitted, tmp_path / "sets.json")
    assert cutwise.load(tmp_path / "sets.json").transform(table).equals(fitted.transform(table))
    with pytest.raises(ValueError, match="max_bins=4 cannot limit"):
        TableDiscretizer(MixtureDiscretizer("auto"), max_bins=4).fit(table)


def test_another_word_is_refused():
    with pytest.raises(ValueError, match='n_bins must be an integer or "auto"'):
        MixtureDiscretizer("bic").fit([[1]])
