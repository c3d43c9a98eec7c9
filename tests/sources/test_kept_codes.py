"""A fit of many passes reads the rows once for all of them, and gives the same result."""

import errno
import gc
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cutwise
from cutwise._fitting import joint_rows
from cutwise._sources import spool
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.source import FileRows
from cutwise._sources.polars import LazyFrameRows
from cutwise._sources.spool import Spool
from support.shell import batch_rows, shell

__all__ = ["batch_rows", "shell"]

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(3000, 2)).round(1), columns=[*"ab"])
X["job"] = RNG.choice(["cook", "clerk", None], 3000)
TABLE = X.assign(
    y=(RNG.logistic(size=3000) < 2 * X["a"] - X["b"] + (X["job"] == "cook")).astype(int),
    w=RNG.integers(0, 4, 3000) / 2,
)


@pytest.fixture
def too_large_to_gather(monkeypatch):
    monkeypatch.setattr("cutwise._fitting.joint.gathers", lambda *_: False)


@pytest.fixture
def fit(shell, batch_rows, monkeypatch):
    """Gives the saved file, and the number of passes over the data."""
    TABLE.to_parquet("table.parquet")
    batch_rows(1000)
    passes, read = [], Files.read
    monkeypatch.setattr(Files, "read", lambda *a, **k: passes.append(1) or read(*a, **k))

    def run(command):
        passes.clear()
        shell.run(f"{command} table.parquet -t y -w w -o fit.json")
        return Path("fit.json").read_text(), len(passes)

    return run


@pytest.mark.slow
@pytest.mark.usefixtures("too_large_to_gather")
@pytest.mark.parametrize(
    ("command", "n_passes"),
    [
        # The check of the text, the summaries, the codes and, for a card or a model, the scores.
        ("fit -m joint --kinds all --missing merge", 3),
        ("scorecard", 4),
        ("model --pairs none --target-type classes", 4),
        # A regression takes one more for its tests.
        ("scorecard -m monotonic", 5),
    ],
)
def test_a_file_is_read_once_for_its_codes(command, n_passes, fit, monkeypatch):
    saved, found = fit(command)
    assert found == n_passes
    monkeypatch.setattr(FileRows, "keeps_codes", False)
    expected, without = fit(command)
    assert saved == expected
    assert without > n_passes


@pytest.mark.usefixtures("too_large_to_gather")
@pytest.mark.parametrize(("limit", "n_bytes"), [("MAX_BYTES_IN_MEMORY", 1), ("MAX_BYTES", 15_000)])
def test_the_room_for_codes_changes_no_result(limit, n_bytes, fit, monkeypatch):
    expected, n_passes = fit("scorecard")
    monkeypatch.setattr(spool, limit, n_bytes)
    saved, found = fit("scorecard")
    assert saved == expected
    assert (found > n_passes) == (limit == "MAX_BYTES")


@pytest.mark.usefixtures("too_large_to_gather")
def test_a_lazy_frame_runs_its_query_once_for_its_codes(monkeypatch):
    passes, parts = [], LazyFrameRows.parts
    monkeypatch.setattr(LazyFrameRows, "parts", lambda *a: passes.append(1) or parts(*a))
    cutwise.Scorecard().fit(pl.from_pandas(TABLE).lazy(), "y", "w")
    assert len(passes) == 3


def test_five_million_rows_of_fourteen_columns_are_gathered():
    cells = cutwise.FixedDiscretizer([0]).fit(np.eye(14), np.arange(14) % 2).partitions_
    source = LazyFrameRows(pl.LazyFrame({"a": [0]}))
    for source.n_rows, is_gathered in (5 * 10**6, True), (10**7, False):
        assert joint_rows.gathers(cells, source, needs_rows=False) == is_gathered


@pytest.mark.skipif(os.name != "posix", reason="Windows shows the name until the file is closed")
def test_the_file_has_no_name_and_goes_with_its_spool(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(spool, "MAX_BYTES_IN_MEMORY", 1)
    kept = Spool()
    kept.append("a"), kept.append("b")
    assert list(kept) == list(kept) == ["a", "b"]
    file = kept._file
    status = os.fstat(file.fileno())
    assert (status.st_nlink, status.st_mode & 0o077, [*tmp_path.iterdir()]) == (0, 0, [])
    del kept
    gc.collect()
    assert file.closed


def test_a_full_disk_only_ends_the_keeping(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    kept = Spool()
    kept.append("a")
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", refuse)
    kept.append("b"), kept.append("c")
    assert not kept.has_all
