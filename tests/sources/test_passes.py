"""What reads several columns at once takes at most 20 passes, counted where the rows are read."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from typer.testing import CliRunner

import cutwise
from cutwise import Scorecard, TableDiscretizer
from cutwise._cli.app import app
from cutwise._fitting import joint
from cutwise._sources.files.dataset import Files
from discretizers.test_joint import predicted

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(3000, 3)) + RNG.normal(size=(3000, 1)), columns=[*"abc"]).round(4)
# Strong effects make the model slow to settle.
TABLE = X.assign(y=(RNG.logistic(size=3000) < 3 * X["a"] - X["b"] ** 2).astype(int))
# There are fewer cells than values, as in a large table.
MAX_CELLS = 2000


@pytest.fixture(autouse=True)
def too_large_to_gather(monkeypatch):
    monkeypatch.setattr(joint, "gathers", lambda *_: False)


def from_files(_, command, folder, monkeypatch):
    passes, read = [], Files.read
    monkeypatch.setattr(Files, "read", lambda *a, **k: passes.append(1) or read(*a, **k))
    TABLE.to_csv(data := folder / "table.csv", index=False)
    flags = [str(data), "-t", "y", "--max-cells", str(MAX_CELLS), "-o", str(folder / "fit.json")]
    assert CliRunner().invoke(app, command.split() + flags).exit_code == 0
    return cutwise.load(folder / "fit.json"), len(passes)


def from_dask(estimator, *_):
    starts = []

    def part(start):
        starts.append(start)
        return TABLE[start : start + 1500]

    frame = dd.from_map(part, [0, 1500], meta=TABLE[:0])
    with dask.config.set(scheduler="synchronous"):
        fitted = cutwise.distributed.fit(clone(estimator), frame, "y", max_cells=MAX_CELLS)
    return fitted, starts.count(0)


def output(fitted):
    if isinstance(fitted, Scorecard):
        return fitted.predict_proba(X)[:, 1]
    if fitted.encode == "effect":
        return 1 / (1 + np.exp(-predicted(fitted, X)))
    return fitted.transform(X).to_numpy(float)


@pytest.mark.filterwarnings("ignore:The coefficients of")
@pytest.mark.parametrize("source", [from_files, from_dask])
@pytest.mark.parametrize(
    ("estimator", "command", "tolerance"),
    [
        (TableDiscretizer("hartemink"), "fit -m hartemink", 0),
        (TableDiscretizer("joint", encode="effect"), "fit -m joint --encode effect", 0.02),
        (Scorecard(), "scorecard", 0.02),
        (Scorecard(min_iv=0.02), "scorecard --min-iv 0.02", 0.03),
        (Scorecard(drop_wrong_signs=True), "scorecard --drop-wrong-signs", 0.03),
        (Scorecard("monotonic", min_iv=0.02), "scorecard -m monotonic --min-iv 0.02", 0.01),
    ],
)
def test_few_passes_come_near_the_fit_in_memory(
    source, estimator, command, tolerance, tmp_path, monkeypatch
):
    found, n_passes = source(estimator, command, tmp_path, monkeypatch)
    assert 2 < n_passes <= 20
    assert np.abs(output(found) - output(clone(estimator).fit(TABLE, "y"))).mean() <= tolerance
