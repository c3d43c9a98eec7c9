"""The study of the μFCM paper, on the two of its data sets that scikit-learn ships."""

import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.datasets import load_iris, load_wine

from cutwise import MuFCMDiscretizer
from cutwise.study import compare

SCRIPT = Path(__file__).parents[3] / "examples" / "paper" / "run.py"


def run(*arguments):
    command = [sys.executable, "-X", "utf8", SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize(("load", "printed"), [(load_iris, 0.9562), (load_wine, 0.9551)])
def test_table_3_is_reached_within_a_point(load, printed):
    data, mu = load(return_X_y=True), MuFCMDiscretizer(encode="mu")
    (row,) = compare(data, mu, protocol="optimistic-loo", repeats=30, progress=False)
    assert row.accuracy >= printed - 0.01


@pytest.mark.slow
def test_the_script_uses_what_is_there_and_says_what_is_not(tmp_path):
    wine = load_wine(as_frame=True).frame.iloc[::3]
    wine.rename(columns={"target": "class"}).to_csv(tmp_path / "wine.csv", index=False)
    finished = run("--data", tmp_path, "--out", tmp_path / "out", "--seeds=2", "--folds=2")
    assert finished.returncode == 0, finished.stderr
    report = (tmp_path / "out" / "tables.md").read_text(encoding="utf-8")
    assert "Iris is scikit-learn's copy" in report
    assert "Wine is" not in report
    assert "Vertebral is absent" in report
    assert "| (-2, 0) | 0.9551, 0.0071 | 0.9551, 0.0071 | 1 |" in report
    assert "| 6 | 0 | 0 | -2.201 | 0.028 | 0.031 |" in report
    drawn = sorted(int(path.stem[-2:]) for path in (tmp_path / "out").glob("figure-*.png"))
    assert drawn == [1, 2, 3, 4, 5, 6, 9, 10, 11, 13]
