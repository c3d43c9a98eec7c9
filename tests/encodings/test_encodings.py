"""Each encoding, with missing and special values, names, frames and its inverse."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from support.catalogue import ALL, column, encodings_of, make

NAN = np.nan
X = pd.DataFrame({"a": [0, 4, 10, NAN, -9, 7]}, index=list("uvwxyz"))
Y = ["no", "no", "yes", "yes", "no", "yes"]


def fixed(**parameters):
    return make("fixed", **{"cuts": [5], "special": [-9], **parameters}).fit(X, Y)


def dense(out):
    return out.toarray() if sparse.issparse(out) else out


def test_ordinal():
    assert_array_equal(fixed().transform(X), column([0, 0, 1, 2, 3, 1], np.uint8), strict=True)
    propagated = fixed(missing="propagate").transform(X)
    assert_array_equal(propagated, column([0, 0, 1, NAN, 3, 1]), strict=True)


@pytest.mark.parametrize(
    ("n_bins", "parameters", "dtype"),
    [
        (255, {}, np.uint8),
        (256, {}, np.uint16),
        (256, {"missing": "error"}, np.uint8),
        (255, {"special": [-9]}, np.uint16),
        (65_536, {}, np.uint32),
    ],
)
def test_codes_take_the_smallest_type_that_holds_them_all(n_bins, parameters, dtype):
    codes = make("width", n_bins=n_bins, **parameters).fit_transform([[0], [1]])
    assert_array_equal(codes, column([0, n_bins - 1], dtype), strict=True)


def test_a_right_closed_bin_keeps_its_cut():
    fitted = fixed(cuts=[4], closed="right", encode="label")
    assert fitted.transform(X)[1:3, 0].tolist() == ["(-inf, 4]", "(4, inf]"]


def test_special_values_and_cuts_per_column():
    for key in ("x1", 1):
        fitted = make("fixed", cuts=[[5], [1, 2]], special={key: [7, np.inf]})
        assert fitted.fit_transform([[7, 7], [np.inf, np.inf]]).tolist() == [[1, 4], [1, 5]]


@pytest.mark.parametrize("missing", ["bin", "propagate"])
def test_labels_are_ordered_categories_in_frames(missing):
    gap = ["missing"] if missing == "bin" else []
    categories = ["[-inf, 5)", "[5, inf)", *gap, "special -9"]
    expected = ["[-inf, 5)", "[-inf, 5)", "[5, inf)", *(gap or [None]), "special -9", "[5, inf)"]
    fitted = fixed(encode="label", missing=missing)
    assert fitted.transform(X)[:, 0].tolist() == expected
    series = pd.Series(pd.Categorical(expected, categories, ordered=True), X.index, name="a")
    pd.testing.assert_series_equal(fitted.set_output(transform="pandas").transform(X)["a"], series)
    out = fitted.set_output(transform="polars").transform(X)["a"]
    assert (out.dtype, out.to_list()) == (pl.Enum(categories), expected)
    assert_array_equal(fitted.inverse_transform(out.to_frame())[2:5, 0], [7.5, NAN, -9])


@pytest.mark.parametrize("encode", ["onehot", "onehot-dense"])
def test_one_hot(encode):
    fitted = fixed(encode=encode)
    assert sparse.issparse(fitted.transform(X)) == (encode == "onehot")
    assert_array_equal(dense(fitted.transform(X)), np.eye(4)[[0, 0, 1, 2, 3, 1]], strict=True)
    assert list(fitted.get_feature_names_out()) == ["a_0", "a_1", "a_missing", "a_special_-9"]


@pytest.mark.parametrize("encode", ["onehot", "onehot-dense"])
@pytest.mark.parametrize(("missing", "gap"), [("bin", 0), ("propagate", NAN)])
def test_one_hot_of_a_gap_that_training_lacked(encode, missing, gap):
    fitted = make("fixed", cuts=[5], special=[-9], encode=encode, missing=missing).fit([[1, 1]])
    expected = [[gap, gap, gap, 0, 1, 0], [0, 0, 1, gap, gap, gap]]
    assert_array_equal(dense(fitted.transform([[NAN, 6], [-9, NAN]])), expected)


def test_memberships_of_missing_and_special_values():
    fitted = make("fuzzy-cut", discretizer=make("fixed", cuts=[5], special=[-9]))
    expected = [[1, 0, 0, 0], [0.9, 0.1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    assert_allclose(fitted.fit_transform(X)[:5], expected)
    assert_array_equal(fitted.set_params(missing="propagate").transform(X)[3], [NAN] * 3)


def test_weight_of_evidence():
    # Each class has 3 rows, and a count of 0 is taken as 0.5.
    expected = np.log([4, 4, 1 / 4, 1 / 2, 2, 1 / 4])
    assert_allclose(fixed(encode="woe").transform(X)[:, 0], expected)
    assert_allclose(fixed(encode="woe", pos_label="no").transform(X)[:, 0], -expected)
    assert np.isnan(fixed(encode="woe", missing="propagate").transform(X)[3, 0])
    unseen = make("fixed", cuts=[5], special=[-9], encode="woe").fit([[1], [2], [6]], [0, 0, 1])
    assert unseen.transform([[NAN], [-9]]).tolist() == [[0], [0]]


@pytest.mark.parametrize("encode", ["ordinal", "label", "onehot", "onehot-dense", "woe"])
@pytest.mark.parametrize("missing", ["bin", "propagate"])
def test_the_inverse_gives_midpoints(encode, missing):
    fitted = fixed(encode=encode, missing=missing)
    expected = column([2.5, 2.5, 7.5, NAN, -9, 7.5])
    assert_array_equal(fitted.inverse_transform(fitted.transform(X)), expected)


@pytest.mark.parametrize("encode", ["membership", "mu"])
def test_the_inverse_of_memberships_is_their_weighted_centre(encode):
    x = column([0, 1, 2, 10, 11, 12])
    fitted = make("mufcm", n_bins=2, shoulders=False).fit(x)
    expected = fitted.transform(x) @ fitted.centers_[0]
    fitted.set_params(encode=encode)
    assert_allclose(fitted.inverse_transform(fitted.transform(x))[:, 0], expected)


@pytest.mark.parametrize(
    ("encode", "given", "cause"),
    [
        ("ordinal", [[9]], "holds 9.0, which transform never gives"),
        ("ordinal", [[0, 1]], "X has 2 columns, but transform gives 1"),
        ("label", [["tall"]], "'tall', which is none of its labels"),
    ],
)
def test_the_inverse_refuses_what_transform_never_gives(encode, given, cause):
    with pytest.raises(ValueError, match=cause):
        fixed(encode=encode).inverse_transform(given)


@pytest.mark.parametrize("method", ALL)
def test_names_match_the_output_of_every_encoding(method):
    for encode in encodings_of(method):
        fitted = make(method, encode=encode, special=[-9])
        out = fitted.fit_transform(X, Y)
        assert out.shape == (len(X), len(set(fitted.get_feature_names_out())))


def test_a_partition_is_an_immutable_value():
    original = fixed().partitions_["a"]
    partition = pickle.loads(pickle.dumps(original))
    assert (partition, hash(partition)) == (original, hash(original))
    assert partition != fixed(cuts=[6]).partitions_["a"]
    with pytest.raises(ValueError, match="read-only"):
        partition.cuts[0] = 1
    with pytest.raises(AttributeError):
        partition.closed = "right"
