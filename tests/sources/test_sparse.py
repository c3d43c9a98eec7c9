"""A sparse matrix gives what its dense form gives."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import cutwise
from cutwise import EqualFrequencyDiscretizer, MDLPDiscretizer, TableDiscretizer
from support.catalogue import make, target_for

RNG = np.random.default_rng(0)
N = 400
# From empty to full, with zeros in the middle of the values.
DENSE = RNG.normal(0.5, 2, (N, 6)).round(1) * (RNG.random((N, 6)) < [0, 0.05, 0.3, 0.45, 0.7, 1])
SIGNAL = DENSE[:, 2] + DENSE[:, 3] + RNG.normal(size=N)
DENSE[:4, 2] = np.nan, np.inf, -np.inf, -99
CLASSES = np.where(SIGNAL > 0.5, "yes", "no")
WEIGHTS = RNG.integers(0, 4, N)


def dense(output):
    return output.toarray() if sparse.issparse(output) else np.asarray(output)


def assert_alike(found, expected):
    for own, other in zip(*(f.partitions_.values() for f in (found, expected)), strict=True):
        assert (own.labels, own.has_missing) == (other.labels, other.has_missing)
        np.testing.assert_allclose(own.counts, other.counts, rtol=1e-10)
        if other.continuous:
            np.testing.assert_allclose(own.moments, other.moments, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("method", cutwise.methods())
def test_every_method_finds_the_bins_of_the_dense_matrix(method, weights):
    y = SIGNAL if method == "variance" else target_for(method, CLASSES)
    found, expected = (make(method).fit(X, y, weights) for X in (sparse.csr_array(DENSE), DENSE))
    assert_alike(found, expected)
    output = dense(found.transform(sparse.csr_array(DENSE)))
    np.testing.assert_allclose(output, expected.transform(DENSE), atol=1e-9)


@pytest.mark.parametrize("weights", [None, RNG.random(N) * 2, 10.0 ** RNG.integers(0, 20, N)])
@pytest.mark.parametrize(
    "y",
    [None, CLASSES, SIGNAL + 1e4, np.full(N, 0.1), DENSE[:, 1] != 0, 0.5 + (DENSE[:, 1] != 0)],
    ids=["none", "classes", "amounts", "constant", "class of entries", "amount of entries"],
)
def test_the_zeros_get_their_own_share_of_the_target(y, weights):
    def fit(X):
        encode = "mean" if y is not None and y.dtype == float else "ordinal"
        return cutwise.FixedDiscretizer([0, 0.01], encode=encode).fit(X, y, weights)

    assert_alike(fit(sparse.coo_matrix(DENSE)), fit(DENSE))


@pytest.mark.parametrize("dtype", ["f4", "i2", "?"])
@pytest.mark.parametrize("options", [{}, {"special": [0]}, {"categorical": [3], "columns": [2, 3]}])
def test_types_special_zeros_and_categories(dtype, options):
    values = DENSE[4:].astype(dtype)
    matrices = sparse.lil_array(values), values
    found, expected = (TableDiscretizer(**options).fit(X, CLASSES[4:]) for X in matrices)
    assert found.partitions_ == expected.partitions_
    np.testing.assert_array_equal(dense(found.transform(matrices[0])), expected.transform(values))


@pytest.mark.parametrize("missing", ["bin", "propagate", "merge"])
@pytest.mark.parametrize("encode", ["ordinal", "onehot", "onehot-dense", "woe", "ramp", "label"])
@pytest.mark.parametrize("container", [sparse.csc_matrix, sparse.csr_array])
def test_the_output_is_sparse_unless_it_must_be_dense(container, encode, missing):
    fitted = MDLPDiscretizer(encode=encode, missing=missing).fit(DENSE, CLASSES)
    found, expected = fitted.transform(container(DENSE)), dense(fitted.transform(DENSE))
    kind = sparse.csr_matrix if container is sparse.csc_matrix else sparse.csr_array
    assert type(found) is (np.ndarray if encode in ("label", "onehot-dense") else kind)
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(dense(found).astype(str), expected.astype(str))
    assert fitted.transform(container(DENSE[:0])).shape == (0, expected.shape[1])


def test_repeated_entries_add_up_and_the_matrix_stays_as_it_was():
    X = sparse.csc_array(([1.0, 0.0, 2.0], [2, 1, 2], [0, 3]), shape=(9, 1))
    assert cutwise.EqualWidthDiscretizer(2).fit(X).cuts_[0].tolist() == [1.5]
    assert (X.data.tolist(), X.indices.tolist()) == ([1, 0, 2], [2, 1, 2])


def test_partial_fit_takes_sparse_parts():
    fitted = MDLPDiscretizer().partial_fit(DENSE[:100], CLASSES[:100])
    fitted.partial_fit(sparse.csr_array(DENSE[100:]), CLASSES[100:])
    assert fitted.partitions_ == MDLPDiscretizer().fit(DENSE, CLASSES).partitions_


def test_a_refusal_names_the_row_of_the_matrix():
    X = sparse.csr_array(([np.nan], ([7], [0])), shape=(9, 1))
    strict = EqualFrequencyDiscretizer(missing="error")
    for call in (strict.fit, EqualFrequencyDiscretizer(missing="error").fit([[1]]).transform):
        with pytest.raises(ValueError, match="in row 7"):
            call(X)


@pytest.mark.slow
def test_memory_follows_the_entries():
    X = sparse.random_array((200_000, 200), density=0.001, random_state=0, format="csr")
    y = X[:, [0]].toarray()[:, 0] > 0
    tracemalloc.start()
    output = MDLPDiscretizer().fit_transform(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.nnz == y.sum()
    # Dense, it would have 320 MB, and 40 MB as codes.
    assert peak < 15e6


@pytest.mark.parametrize("encode", ["label", "token"])
def test_text_comes_out_dense(encode):
    fitted = MDLPDiscretizer(encode=encode).fit(DENSE, CLASSES)
    assert fitted.transform(sparse.csr_array(DENSE)).tolist() == fitted.transform(DENSE).tolist()
