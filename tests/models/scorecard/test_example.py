import runpy
import sys
from pathlib import Path

import pytest

import cutwise

EXAMPLE = Path(__file__).parents[3] / "examples" / "scorecard.py"


@pytest.mark.slow
@pytest.mark.parametrize("own_file", [False, True])
def test_it_runs_as_a_script(own_file, tmp_path, monkeypatch, capsys):
    example = runpy.run_path(str(EXAMPLE))
    monkeypatch.chdir(tmp_path)
    loans = example["made_up_loans"]()
    loans.assign(default=loans["default"].map(["good", "bad"].__getitem__)).to_csv(
        "a.csv", index=False
    )
    monkeypatch.setattr(sys, "argv", ["", "a.csv", "--event", "bad"] if own_file else [""])
    example["main"]()
    assert capsys.readouterr().out.endswith("the same score to 1,800 of 1,800 rows.\n")
    young, old = cutwise.load("card.json").points(loans.iloc[[0, 0]].assign(age=[20, 70]))
    assert young < old
    assert "Validation" in Path("report.html").read_text(encoding="utf-8")
