"""Each limit of docs/limits.md is refused by name, under a cap on memory and on CPU time."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import cutwise as cw
from hardening.isolation import in_child, needs_fork

pytestmark = needs_fork

CAPS = {"cpu_seconds": 2, "megabytes": 400}
PAGE = Path(__file__).parents[2] / "docs" / "limits.md"


def steps(n_rows, n_columns=1):
    return np.broadcast_to(np.arange(float(n_rows))[:, None], (n_rows, n_columns))


def zeros(n_rows):
    """It takes no memory, however long it is."""
    return np.broadcast_to(0.0, (n_rows, 1))


X, y = steps(20), np.arange(20) % 2


def load(size=None, edit=None):
    cw.save(cw.EqualWidthDiscretizer().fit(X), "bins.json")
    document = json.loads(Path("bins.json").read_text())
    with Path("bins.json").open("w") as file:
        if edit:
            edit(document)
        json.dump(document, file)
        file.truncate(size)
    cw.load("bins.json")


def nest(document):
    document["discretizer"]["parameters"]["special"] = json.loads("[" * 30 + "]" * 30)


def predict_many_classes():
    network = cw.ELMClassifier(2, n_jobs=1).fit(steps(1000), np.arange(1000))
    network.predict(zeros(2_000_000))


# The limit as the page and the message give it, and a call that is beyond it.
BEYOND = {
    "rows": ("4,294,967,295", lambda: cw.EqualWidthDiscretizer().fit(zeros(2**32))),
    "width bins": ("100,000", lambda: cw.EqualWidthDiscretizer(10**12).fit(X)),
    "frequency bins": ("100,000", lambda: cw.EqualFrequencyDiscretizer(100_001).fit(X)),
    "table bins": ("100,000", lambda: cw.TableDiscretizer(n_bins=10**12).fit(X)),
    "fixed cuts": ("99,999", lambda: cw.FixedDiscretizer(range(10**12)).fit(X)),
    "k-means bins": ("1,000", lambda: cw.KMeansDiscretizer(1001).fit(X)),
    "FCM sets": ("1,000", lambda: cw.FCMDiscretizer(10**12).fit(X)),
    "μFCM sets": ("1,000", lambda: cw.MuFCMDiscretizer(1001).fit(X)),
    "special": ("1,000", lambda: cw.EqualWidthDiscretizer(special=range(10**12)).fit(X)),
    "classes": ("10,000", lambda: cw.MDLPDiscretizer().fit(zeros(10**6), np.arange(10**6))),
    "network classes": ("10,000", lambda: cw.ELMClassifier().fit(zeros(10**5), np.arange(10**5))),
    "counts of a column": (
        "50,000,000",
        lambda: cw.FuzzyCutDiscretizer(
            cw.EqualWidthDiscretizer(6000), overlap="entropy", target_type="classes"
        ).fit(steps(10**4), np.arange(10**4)),
    ),
    "counts of a table": (
        "50,000,000",
        lambda: cw.EqualWidthDiscretizer(100_000).fit(steps(500, 50), np.arange(500)),
    ),
    "counts of special values": (
        "50,000,000",
        lambda: cw.MDLPDiscretizer(special=range(1000), target_type="classes").fit(
            steps(10**4, 60), np.arange(10**4)
        ),
    ),
    "dense output": (
        "10,000,000,000",
        lambda: cw.EqualWidthDiscretizer(10**5, encode="onehot-dense").fit_transform(steps(10**6)),
    ),
    "weight": ("1e+100", lambda: cw.EqualWidthDiscretizer().fit(X, sample_weight=1e101)),
    "threads": ("1,024", lambda: cw.EqualWidthDiscretizer(n_jobs=10**6).fit(X)),
    "cells": ("100,000,000", lambda: cw.MDLPDiscretizer().partial_fit(X, y, max_cells=10**12)),
    "clusters": ("1,000", lambda: cw.MuFCM(10**12).fit(X)),
    "covariances": ("100,000,000", lambda: cw.MuFCM().fit(steps(3, 6000))),
    "rows by clusters": ("250,000,000", lambda: cw.MuFCM(1000).fit(steps(10**6))),
    "ELM neurons": ("8 GiB", lambda: cw.ELMClassifier(10**12).fit(X, y)),
    "OP-ELM neurons": ("8 GiB", lambda: cw.OPELMClassifier(10**5).fit(X, y)),
    "regressor rows": ("8 GiB", lambda: cw.OPELMRegressor(2000).fit(zeros(10**6), zeros(10**6))),
    "committee neurons": ("8 GiB", lambda: cw.CommitteeClassifier(n_neurons=10**12).fit(X, y)),
    "network outputs": ("8 GiB", predict_many_classes),
    "file size": ("268,435,456", lambda: load(size=2**36)),
    "file nesting": ("16", lambda: load(edit=nest)),
    "file cuts": (
        "100,000",
        lambda: load(edit=lambda file: file["partitions"][0].update(cuts=[*range(100_000)])),
    ),
    "exported sets": (
        "100",
        lambda: cw.export.to_sql(cw.FCMDiscretizer(101, tol=1).fit(steps(101)), "readings"),
    ),
}


@pytest.mark.parametrize("case", BEYOND)
def test_the_refusal_is_quick_and_names_the_limit(case, tmp_path, monkeypatch):
    limit, call = BEYOND[case]
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError) as refusal:  # noqa: PT011
        in_child(call, **CAPS)
    # The core writes its numbers without separators.
    assert re.search(
        rf"\b{re.escape(limit.replace(',', ''))}\b", str(refusal.value).replace(",", "")
    )
    assert limit in PAGE.read_text(encoding="utf-8")


AT_THE_LIMIT = {
    "width bins": (100_000, lambda: cw.EqualWidthDiscretizer(100_000).fit(X)),
    "frequency bins": (100_000, lambda: cw.EqualFrequencyDiscretizer(100_000).fit(steps(200_000))),
    "fixed cuts": (100_000, lambda: cw.FixedDiscretizer(range(99_999)).fit(X)),
    "k-means bins": (1000, lambda: cw.KMeansDiscretizer(1000).fit(steps(2000))),
    "special": (5, lambda: cw.EqualWidthDiscretizer(special=range(-1000, 0)).fit(X)),
    "classes": (
        2,
        lambda: cw.GiniDiscretizer(10**9, max_bins=2, target_type="classes").fit(
            steps(10**4), range(10**4)
        ),
    ),
    "threads": (5, lambda: cw.EqualWidthDiscretizer(n_jobs=1024).fit(steps(100, 1024))),
}


@pytest.mark.parametrize("case", AT_THE_LIMIT)
def test_the_limit_itself_works(case):
    n_bins, fit = AT_THE_LIMIT[case]
    assert in_child(lambda: fit().n_bins_[0], cpu_seconds=10, megabytes=2000) == n_bins


def test_a_small_file_loads_in_little_memory(tmp_path):
    cw.save(cw.EqualWidthDiscretizer().fit(X), tmp_path / "bins.json")
    assert in_child(lambda: cw.load(tmp_path / "bins.json").n_bins_[0], megabytes=50) == 5
