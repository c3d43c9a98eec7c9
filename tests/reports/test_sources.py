"""Rows that are read in parts give the reports that they give in memory."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import cutwise
from cutwise._sources import memory
from cutwise._sources import polars as lazy
from support.pairs import applicants, card_with_pairs

TRAINING = applicants()
PART_ROWS = 100


def new_rows():
    """The first parts lack a class, and one part has no weight."""
    rng = np.random.default_rng(1)
    table = TRAINING.sort_values("bad", ignore_index=True)
    table["w"] = np.where(table.index // PART_ROWS == 4, 0, rng.uniform(0.5, 2, len(table)))
    table["region"] = np.where(table.index < 150, "west", rng.choice(["east", "north"], len(table)))
    table["applied"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(table.index // 3, "D")
    table["tier"] = pd.Categorical.from_codes(table.index // 250, ["low", "mid", "high"], True)
    table["week"] = 9.0 + table.index // 250
    # One part has no period at all.
    table.loc[200:299, ["region", "applied", "tier", "week"]] = None
    return table


NEW = new_rows()


def as_dask(table):
    parts = [table[start : start + PART_ROWS] for start in range(0, len(table), PART_ROWS)]
    return dd.from_map(lambda part: part, [table[:0], *parts[:2], table[:0], *parts[2:]])


def as_lazy_frame(table):
    frame = pl.from_pandas(table)
    return frame.with_columns(pl.col("tier").cast(pl.Enum(["low", "mid", "high"]))).lazy()


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(lazy, "rows_per_part", lambda n_columns: PART_ROWS)
    monkeypatch.setattr(memory, "_BLOCK_VALUES", 1)


@pytest.fixture(scope="module", params=["bins", "amounts", "card", "pairs"])
def fitted(request):
    if request.param == "pairs":
        return card_with_pairs()
    if request.param == "card":
        return cutwise.Scorecard(pos_label="yes", integer_points=False).fit(TRAINING, "bad")
    if request.param == "amounts":
        table = TRAINING.assign(noise=TRAINING["noise"].fillna(0) + 0.5)
        return cutwise.TableDiscretizer("variance", kinds="all").fit(table, "noise")
    return cutwise.TableDiscretizer("mdlp", kinds="all", missing="merge").fit(TRAINING, "bad")


def rows_for(fitted):
    is_target = fitted.binning_.schema.target == "noise"
    return NEW.assign(noise=NEW["noise"].fillna(0) + 0.5) if is_target else NEW


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas(), rtol=1e-9, atol=1e-9)
    assert (found.title, found.notes) == (expected.title, expected.notes)
    for name in ("bins", "performance", "bands"):
        if getattr(expected, name, None) is not None:
            assert_same(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("in_parts", [as_lazy_frame, as_dask])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sample_weight": "w", "by": "region"},
        {"sample_weight": "w", "by": "applied", "every": "month"},
        {"by": "tier"},
        {"by": "week"},
        {"by": "job"},
    ],
    ids=lambda options: "-".join(options.values()),
)
def test_a_lazy_table_gives_the_same_reports(fitted, in_parts, options):
    table = rows_for(fitted)
    parts = in_parts(table)
    assert_same(fitted.validate(parts, **options), fitted.validate(table, **options))
    assert_same(fitted.stability(parts, **options), fitted.stability(table, **options))
    assert_same(
        fitted.stability(parts, "age", **options), fitted.stability(table, "age", **options)
    )


def page_of(fitted, path, *data, **options):
    """Without the images, whose last digits follow the order of the sums."""
    fitted.report(path / "page.html", *data, **options)
    return re.sub(r'src="[^"]*"', "", (path / "page.html").read_text(encoding="utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("fitted", ["bins", "pairs"], indirect=True)
def test_a_lazy_table_gives_the_same_page(fitted, tmp_path):
    options = {"sample_weight": "w", "by": "applied", "every": "quarter"}
    expected = page_of(fitted, tmp_path, NEW, **options)
    assert "2026-Q2" in expected
    for in_parts in (as_lazy_frame, as_dask):
        assert page_of(fitted, tmp_path, in_parts(NEW), **options) == expected


@pytest.mark.parametrize("in_parts", [as_lazy_frame, as_dask])
def test_a_lazy_table_without_rows_is_refused(fitted, in_parts):
    with pytest.raises(ValueError, match="no rows"):
        fitted.validate(in_parts(rows_for(fitted)[:0]))


@pytest.mark.slow
@pytest.mark.parametrize("model", [cutwise.MDLPDiscretizer(), cutwise.Scorecard()], ids=repr)
def test_a_sparse_matrix_gives_the_same_reports(model, tmp_path):
    rng = np.random.default_rng(2)
    X = rng.exponential(size=(3500, 2)) * (rng.random((3500, 2)) < 0.3)
    X[::50, 0] = np.nan
    y = np.nansum(X, axis=1) + rng.logistic(size=3500) > 1
    model.fit(X, y)
    # The first blocks of rows lack a class, and the second has no weight.
    order = y.argsort()
    X, y, weights = 1.5 * X[order], y[order], rng.uniform(0.5, 2, 3500)
    weights[1000:2000] = 0
    matrix = sparse.csr_array(X)
    for given in (None, weights):
        assert_same(model.validate(matrix, y, given), model.validate(X, y, given))
        for column in (None, 1):
            assert_same(model.stability(matrix, column, given), model.stability(X, column, given))
    assert page_of(model, tmp_path, matrix, y, weights) == page_of(model, tmp_path, X, y, weights)


def test_rounding_does_not_rank_columns_that_have_not_moved():
    weighted = TRAINING.assign(w=np.random.default_rng(0).uniform(0.2, 3, len(TRAINING)))
    fitted = cutwise.TableDiscretizer("frequency", kinds="all").fit(weighted, "bad", "w")
    for rows in weighted, as_dask(weighted):
        found = fitted.stability(rows).to_pandas()
        assert found["column"].tolist() == list(fitted.partitions_)
