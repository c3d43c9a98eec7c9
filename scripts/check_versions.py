"""Runs the tests of tables and of scikit-learn's contract on old and new libraries together.

usage: check_versions.py [old-sklearn] [old-tables]

`old-sklearn` has the oldest dependencies that pyproject.toml allows, with the newest pandas, Polars
and pyarrow. `old-tables` is the reverse. Both use the extension that `make build` made.
`check_install.py lowest` runs all tests with everything old, so these are only the tests in which a
table's library meets numpy, narwhals or scikit-learn.
"""

import sys
import tempfile
import tomllib
from pathlib import Path

from check_install import OLDEST_FRAMES, ROOT, TOLERATED, Environment

TESTS = [
    "bins/test_categories.py",
    "bins/test_times.py",
    "data/test_input.py",
    "data/test_library_types.py",
    "data/test_text_labels.py",
    "compat/test_kbins.py::test_frames_keep_their_names_and_index",
    "compat/test_kbins.py::test_it_passes_the_estimator_checks_that_its_parent_passes",
    "discretizers/test_combinations.py",
    "discretizers/test_errors.py",
    "discretizers/test_estimator_checks.py",
    "discretizers/test_everywhere.py",
    "discretizers/test_table.py",
    "encodings",
    "export/test_exports.py",
    "export/test_skl2onnx.py",
    "models/scorecard/test_card.py",
]
# Three estimators stand for the rest. SQL depends on none of these libraries.
CHOSEN = "(not scikit_learn_contract or MDLP or JointDisc or MuFCM) and not (duckdb or sqlite)"
SHOW_VERSIONS = """
from importlib.metadata import version
for name in "numpy scipy scikit-learn narwhals pandas polars pyarrow onnx skl2onnx".split():
    print(name, version(name))
"""


def mixes() -> dict[str, list[str]]:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    project, tools = settings["project"], settings["dependency-groups"]["test"]
    arrow = [need for need in project["optional-dependencies"]["cli"] if need.startswith("pyarrow")]
    return {
        "old-sklearn": [*tools, *oldest(project["dependencies"])],
        "old-tables": [*tools, *project["dependencies"], *OLDEST_FRAMES, *oldest(arrow)],
    }


def oldest(requirements: list[str]) -> list[str]:
    """With the last patch of each, since the newest pandas refuses numpy 2.0.0."""
    return [requirement.replace(">=", "==") + ".*" for requirement in requirements]


def main(names: list[str]) -> None:
    known = mixes()
    if not set(names) <= set(known):
        sys.exit(__doc__)
    for name in names or known:
        with tempfile.TemporaryDirectory(prefix="cutwise-") as folder:
            environment = Environment(Path(folder), with_rust=False)
            environment.variables["PYTHONPATH"] = str(ROOT / "python")
            environment.install("--only-binary", ":all:", *known[name])
            environment.run("python", "-c", SHOW_VERSIONS)
            paths = [ROOT / "tests" / path for path in TESTS]
            options = ["--quiet", "-k", CHOSEN, "-W", TOLERATED]
            environment.run("pytest", *options, *paths)
        print(f"{name}: passed", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
