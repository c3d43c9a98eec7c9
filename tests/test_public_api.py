"""Released names and signatures must keep working. Run this file to pin additions."""

import inspect
import subprocess
import sys
from pathlib import Path

from sklearn.preprocessing import KBinsDiscretizer

import cutwise

PINNED = Path(__file__).with_name("public_api.txt")


def signature(function):
    """Without annotations, which may widen freely."""
    own = inspect.signature(function)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in own.parameters.values()]
    return str(own.replace(parameters=bare, return_annotation=own.empty))


def describe(path, value):
    if inspect.ismodule(value):
        for name in sorted(value.__all__):
            yield from describe(f"{path}.{name}", getattr(value, name))
        return
    yield path + signature(value) if callable(value) else path
    if inspect.isclass(value):
        ours = [vars(base) for base in value.__mro__ if base.__module__.startswith("cutwise")]
        for name in sorted({name for members in ours for name in members if name[0] != "_"}):
            # scikit-learn adds these for every estimator with extra fit arguments.
            if not name.endswith("_request"):
                yield from describe(f"{path}.{name}", getattr(value, name))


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


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in describe("cutwise", cutwise)))
