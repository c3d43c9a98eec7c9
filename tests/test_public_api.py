"""The public names change only on purpose. Run public_api.py to pin additions."""

import subprocess
import sys

from sklearn.preprocessing import KBinsDiscretizer

import cutwise
from public_api import PINNED, describe, signature


def test_the_public_names_and_signatures_are_pinned():
    # This one signature is that of the installed scikit-learn.
    def own(lines):
        return [line for line in lines if not line.startswith("cutwise.compat.KBinsDiscretizer(")]

    assert own(describe("cutwise", cutwise)) == own(PINNED.read_text().splitlines())
    assert signature(cutwise.compat.KBinsDiscretizer) == signature(KBinsDiscretizer)


def test_importing_needs_no_extra():
    extras = ["dask", "duckdb", "matplotlib", "pandas", "polars", "pyarrow", "sqlglot", "typer"]
    script = f"""
import sys
class Absent:
    def find_spec(name, *_):
        if name in {extras}:
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent)
import cutwise
fitted = cutwise.EqualWidthDiscretizer(2).fit([[0], [10]])
print(fitted.cuts_)
cutwise.plot.grid(fitted)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "[array([5.])]\n"
    assert "cutwise's 'plot' extra" in run.stderr
