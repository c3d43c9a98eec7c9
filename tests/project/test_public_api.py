"""What `import cutwise` offers, and what it needs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import cutwise

API = Path(__file__).parents[2] / "docs" / "api.md"


def test_the_api_page_shows_every_public_name_and_no_private_path():
    shown = re.findall(r"^::: cutwise\.(\S+)", API.read_text(), re.MULTILINE)
    assert {path.partition(".")[0] for path in shown} == set(cutwise.__all__)


@pytest.mark.slow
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
