"""Labels that Arrow holds are read from its buffers, wherever they lie in them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cutwise
from cutwise._data.labels import read_labels


@st.composite
def text_labels(draw):
    """Labels that share a stem, so that they differ on either side of a word's end."""
    stem = "x" * draw(st.integers(0, 36))
    endings = st.lists(st.text("a\0ÿ€", max_size=3), min_size=1, max_size=6)
    classes = [*draw(st.sampled_from([[], [""]])), *(stem + own for own in draw(endings))]
    return draw(st.lists(st.sampled_from(classes), min_size=1, max_size=40))


@pytest.mark.slow
@pytest.mark.parametrize("kernels", ["rust", "numpy"])
@given(
    text_labels(),
    st.sampled_from([pa.string(), pa.large_string(), pa.string_view()]),
    st.lists(st.integers(0, 40), max_size=3),
    st.booleans(),
)
def test_each_row_keeps_its_label(kernels, labels, text_type, splits, in_pandas):
    whole = pa.array([None, "before", *labels, "after"], text_type)[2:-1]
    ends = [0, *sorted(splits), len(labels)]
    y = pa.chunked_array([whole[ends[at] : ends[at + 1]] for at in range(len(ends) - 1)])
    if in_pandas:
        y = pd.Series(pd.arrays.ArrowStringArray(y.cast(pa.large_string())))
    with cutwise.config_context(backend=kernels):
        codes, classes = read_labels(y, len(labels))
    assert classes == tuple(sorted(set(labels)))
    assert [classes[code] for code in codes] == labels


@pytest.mark.parametrize("dtype", ["string[pyarrow]", pd.ArrowDtype(pa.string())])
def test_missing_and_countless_labels_are_refused(backend, dtype):
    X, fit = np.arange(10_001.0).reshape(-1, 1), cutwise.MDLPDiscretizer().fit
    with pytest.raises(ValueError, match="y has missing labels"):
        fit(X[:2], pd.Series(["a", None], dtype=dtype))
    names = pd.Series(map(str, range(len(X))), dtype=dtype)
    with pytest.raises(ValueError, match="more than 10,000 distinct values in 10,001 rows"):
        fit(X, names)
    assert len(read_labels(names[1:], 10_000).classes) == 10_000
