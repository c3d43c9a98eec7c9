"""Numbers from the papers and from other programs."""

import json
from pathlib import Path

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2_contingency
from sklearn.datasets import load_iris, load_wine

import cutwise
from cutwise._core import ln_chi2_tail
from cutwise.reference import merging
from cutwise.reference.splitting import cacc_coefficient, pair_chi2, table_chi2
from support.catalogue import make

pytestmark = pytest.mark.usefixtures("backend")

EXPECTED = json.loads(Path(__file__).with_name("expected_cuts.json").read_text())
DATA = {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True)}
IRIS, SPECIES = DATA["iris"]


def class_table(fitted, position=0):
    partition = fitted.partitions_[f"x{position}"]
    return partition.counts[: partition.n_bins]


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("entry", [entry for entry in EXPECTED if entry != "modl_optimum"])
def test_cuts_on_iris_and_wine(entry, data):
    discretizer = make("mdlp", criterion="kononenko") if entry == "mdlp_kononenko" else make(entry)
    assert [cuts.tolist() for cuts in discretizer.fit(*DATA[data]).cuts_] == EXPECTED[entry][data]


def test_modl_finds_the_optimum_on_iris_and_wine():
    iris, wine = (make("modl").fit(*DATA[data]) for data in DATA)
    assert [cuts.tolist() for cuts in iris.cuts_] == EXPECTED["modl_optimum"]["iris"]
    costs = [merging.modl_cost(class_table(iris, position)) for position in range(4)]
    assert_allclose(costs, [121.3306, 150.1782, 56.8986, 54.7118], atol=1e-4)
    assert merging.modl_cost(np.full((1, 3), 50.0)) == pytest.approx(173.9455, abs=1e-4)
    pairs = zip(wine.cuts_, EXPECTED["modl_optimum"]["wine"], strict=True)
    assert sum(cuts.tolist() == optimum for cuts, optimum in pairs) >= 12


@pytest.mark.parametrize(
    ("parameters", "starts"),
    [
        ({"alpha": 0.5}, [4.3, 4.9, 5.0, 5.5, 5.6, 5.7, 5.8, 5.9, 6.3, 6.6, 6.7, 7.0, 7.1]),
        ({"alpha": 0.1}, [4.3, 5.5, 5.8, 6.3, 7.1]),
        ({"alpha": 0.1, "min_expected": 0}, [4.3, 4.9, 5.0, 5.5, 5.8, 6.3, 7.1]),
    ],
)
def test_kerbers_sepal_length_intervals(parameters, starts):
    codes = make("chimerge", **parameters).fit_transform(IRIS[:, :1], SPECIES)[:, 0]
    assert [IRIS[codes == code, 0].min() for code in np.unique(codes)] == starts


def test_kerbers_chi_squares():
    table = class_table(make("chimerge", alpha=0.1).fit(IRIS, SPECIES))
    assert_allclose(pair_chi2(table[:-1], table[1:], 0.5), [30.91, 6.68, 4.89, 5.94], atol=0.005)


def test_chimerge_equals_the_ruby_replication_of_kerbers_paper():
    """The intervals in the README of github.com/DotIN13/ruby-chimerge, by their least values."""
    codes = make("chimerge", alpha=0.1).fit_transform(IRIS, SPECIES)
    starts = [
        [x[own == code].min() for code in np.unique(own)]
        for x, own in zip(IRIS.T, codes.T, strict=True)
    ]
    assert starts == [
        [4.3, 5.5, 5.8, 6.3, 7.1],
        [2.0, 2.5, 3.0, 3.4],
        [1.0, 3.0, 4.8, 5.2],
        [0.1, 1.0, 1.4, 1.8],
    ]


@pytest.mark.parametrize(
    ("method", "cuts"),
    [
        ("ameva", [[5.45], [3.35], [2.45, 4.75], [0.8, 1.75]]),
        ("chi2", [[], [], [], [0.8, 1.75]]),
    ],
)
def test_cuts_on_iris_where_r_differs(method, cuts):
    assert [own.tolist() for own in make(method).fit(IRIS, SPECIES).cuts_] == cuts


def test_the_coefficients_of_caccs_example():
    X, y = np.arange(15.0)[:, None], list("AAABBBCCCBBBAAA")
    tables = [class_table(make("cacc", max_bins=most).fit(X, y)) for most in range(2, 7)]
    found = [cacc_coefficient(table_chi2(table), len(table), 15) for table in tables]
    assert_allclose(found, [0.5045, 0.6473, 0.6612, 0.7263, 0.7263], atol=5e-5)


def test_khiops_significance_on_sepal_width():
    result = chi2_contingency(class_table(make("khiops").fit(IRIS, SPECIES), 1))
    assert result.statistic == pytest.approx(72.6830, abs=1e-4)
    assert ln_chi2_tail(result.statistic, result.dof) == pytest.approx(-32.7214, abs=1e-4)


@pytest.mark.parametrize("degrees", [1, 2, 4, 37, 999, 50_000])
def test_the_chi_square_tail_against_mpmath(backend, degrees):
    tail = ln_chi2_tail if backend == "rust" else merging.ln_chi2_tail
    assert tail(2000, 4) == pytest.approx(-993.091245, abs=1e-6)
    for statistic in [1e-3, degrees * 0.9, degrees + 1.9, degrees + 2.1, degrees * 3, 1500, 1e7]:
        with mpmath.workdps(40):
            exact = mpmath.log(mpmath.gammainc(degrees / 2, statistic / 2, regularized=True))
        assert tail(statistic, degrees) == pytest.approx(float(exact), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    ("overlap", "half_widths"),
    [
        ("width", [0.3625, 0.5375]),
        ("deviation", [0.1719, 0.4195]),
        ("coverage", [0.725, 0.05]),
        ("entropy", [0.725, 0.1075]),
    ],
)
def test_ramps_on_petal_length(overlap, half_widths):
    fitted = make("fuzzy-cut", overlap=overlap).fit(IRIS[:, 2:3], SPECIES)
    assert_allclose(fitted.partitions_["x0"].sets.half_widths, half_widths, atol=1e-4)
    assert_allclose(fitted.transform([[2.45], [4.75]]), [[0.5, 0.5, 0], [0, 0.5, 0.5]])


def test_mufcm_on_iris():
    uci_iris = IRIS.copy()
    uci_iris[[34, 37]] = [4.9, 3.1, 1.5, 0.1]
    fitted = make("mufcm", encode="mu").fit(uci_iris)
    centers = [
        [4.8879, 5.7529, 6.8063],
        [2.5392, 3.0250, 3.6002],
        [1.4627, 4.2576, 5.6836],
        [0.2373, 1.3173, 2.0862],
    ]
    scales = [
        [0.2426, 0.2354, 0.4596],
        [0.2058, 0.0987, 0.2719],
        [0.1695, 0.4518, 0.5080],
        [0.0974, 0.1844, 0.2338],
    ]
    mu = [
        [0.0136, 0.1153, 1.2535],
        [2.7616, 0.0385, 0.0397],
        [0.0017, 1.4510, 0.0475],
        [0.0037, 0.8840, 0.3480],
    ]
    assert_allclose(fitted.centers_, centers, atol=1e-4)
    assert_allclose(fitted.scales_, scales, atol=1e-4)
    assert_allclose(fitted.transform([[6.5, 2.4, 4.0, 1.6]]).reshape(4, 3), mu, atol=1e-4)


def test_mufcm_on_the_butterfly():
    """The paper's Table 1: each point of the left half, and its μ in both clusters."""
    left = np.array(
        [
            [-3, 2, 0.0983, 0.0035],
            [-3, 0, 0.3893, 0.0038],
            [-3, -2, 0.0983, 0.0035],
            [-2, 1, 0.4373, 0.0068],
            [-2, 0, 0.9551, 0.0071],
            [-2, -1, 0.4373, 0.0068],
            [-1, 0, 0.1806, 0.0154],
        ]
    )
    table = np.vstack([left, [0, 0, 0.0428, 0.0428], left[:, [0, 1, 3, 2]] * [-1, 1, 1, 1]])
    fitted = cutwise.MuFCM(2).fit(table[:, :2])
    assert_allclose(fitted.mu(table[:, :2]), table[:, 2:], atol=1e-4)
    assert_allclose(fitted.cluster_centers_, [[-2.2130, 0], [2.2130, 0]], atol=1e-4)
    assert_allclose(fitted.covariances_, [np.diag([0.6553, 1.3685])] * 2, atol=1e-4)
    assert_allclose(fitted.determinants_, 0.6553 * 1.3685, atol=2e-4)
