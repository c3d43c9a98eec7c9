"""Run where only the required dependencies are installed: what works, and what names its extra."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import cutwise

optional = [
    "anywidget",
    "dask",
    "duckdb",
    "matplotlib",
    "onnx",
    "pandas",
    "polars",
    "pyarrow",
    "sqlglot",
    "typer",
]
assert not any(map(find_spec, optional)), "this environment has optional packages"
assert Path(cutwise.__file__).is_relative_to(sys.prefix), "cutwise is not the installed one"

X, y = np.arange(40.0).reshape(-1, 1), np.arange(40) >= 25
cutwise.save(cutwise.TableDiscretizer().fit(X, y), "saved.json")
fitted = cutwise.load("saved.json")
assert "24.5" in str(fitted.table("x0"))
assert cutwise.OPELMClassifier(random_state=0).fit(X, y).score(X, y) > 0.9
assert cutwise.compat.KBinsDiscretizer(4, strategy="uniform").fit_transform(X).shape == (40, 4)
assert "<Scorecard" in cutwise.export.to_pmml(cutwise.Scorecard().fit(X, y))
assert cutwise.FuzzyRuleClassifier().fit(X, y).score(X, y) > 0.9

features = {
    "plot": lambda: cutwise.plot.grid(fitted),
    "editor": lambda: cutwise.editor(fitted, X, y),
    "sql": lambda: cutwise.export.to_sql(fitted, "readings"),
    "onnx": lambda: cutwise.export.to_onnx(fitted),
}
for extra, feature in features.items():
    try:
        feature()
    except ImportError as error:
        if f"[{extra}]" not in str(error):
            raise
    else:
        sys.exit(f"the feature of the extra {extra!r} ran without it")

command = subprocess.run(["cutwise", "--help"], capture_output=True, text=True)
assert command.returncode == 1, command
assert "[cli]" in command.stderr, command
assert "Traceback" not in command.stderr, command
