"""The quality benchmark, on generated tables and without the peers."""

import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benches")
    quality = importlib.import_module("quality")
    few = [model for model in quality.MODELS if "," not in model.name]
    monkeypatch.setattr(quality, "MODELS", few)

    def run(*flags):
        argv = ["quality.py", str(tmp_path), "--no-peers", "--out", str(tmp_path / "out"), *flags]
        monkeypatch.setattr(sys, "argv", argv)
        quality.main()
        return (tmp_path / "out" / "quality.md").read_text(encoding="utf-8")

    return run


@pytest.mark.slow
def test_finds_known_bins_and_measures_only_what_changed(run, tmp_path, capsys):
    rng = np.random.default_rng(0)
    x, job = rng.integers(0, 3, 200), rng.choice(["cook", "nurse"], 200)
    gaps = pd.DataFrame({"x": np.where(x == 0, "?", x), "late": np.where(x == 1, "no", "yes")})
    gaps.to_csv(tmp_path / "gaps.csv", index=False)
    pd.DataFrame({"x": x, "kind": x}).to_csv(tmp_path / "kinds.csv.gz", index=False)
    pay = pd.DataFrame({"pay": 10 * (job == "cook"), "job": job})
    pay.to_csv(tmp_path / "pay.csv", index=False)
    flags = ["--target", "pay=pay", "--continuous", "pay"]

    report = run(*flags)
    assert re.findall(r"Each table's (\S+),", report) == ["AUC", "R²", "accuracy"]
    for name, bins in ("gaps", 2), ("pay", 2), ("kinds", 3):
        assert f"| {name} | 200 × 1 | 100.0 ({bins}.0) | 100.0 ({bins}.0) |" in report
    assert (tmp_path / "out" / "quality.png").read_bytes().startswith(b"\x89PNG")

    capsys.readouterr()
    gaps.assign(x=rng.normal(size=200)).to_csv(tmp_path / "gaps.csv", index=False)
    noise_scores = re.search(r"gaps \| 200 × 1 \| (\S+) \S+ \| (\S+)", run(*flags)).groups()
    assert all(35 < float(score) < 62 for score in noise_scores)
    assert re.findall(r"^(\w+),", capsys.readouterr().err, re.M) == ["gaps", "gaps"]


def test_names_what_is_wrong(run, tmp_path):
    with pytest.raises(SystemExit, match=r"no \.csv"):
        run()
    (tmp_path / "few.csv").write_text("x,y\n1,0\n2,1\n")
    with pytest.raises(SystemExit, match=r"few\.csv: it has no column 'z'"):
        run("--target", "z")
    with pytest.raises(SystemExit, match="no table named 'many'"):
        run("--classes", "many")
