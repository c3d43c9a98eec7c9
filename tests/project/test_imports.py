"""Names are imported on first use, and all works in a process that has imported nothing."""

import ast
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import cutwise
from cutwise._cli.app import app
from releases import program

TESTS = Path(__file__).parents[1]
COMMANDS = [command.callback.__name__ for command in app.registered_commands]


def fresh(script, *arguments):
    # The oldest typer imports what the newest click has deprecated.
    filters = ["-W", "error::DeprecationWarning", "-W", "ignore::DeprecationWarning:typer"]
    line = [sys.executable, *filters, "-c", script, *map(str, arguments)]
    ended = subprocess.run(line, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.splitlines()[-1]


def modules_after(*lines):
    script = """
import json, sys
from cutwise.__main__ import main
for line in sys.argv[1:]:
    sys.argv[1:] = json.loads(line)
    try:
        main()
    except SystemExit as end:
        assert not end.code, line
print(*sys.modules)
"""
    return set(fresh(script, *(json.dumps(list(map(str, line))) for line in lines)).split())


@pytest.mark.slow
def test_help_and_the_version_need_no_numerical_library():
    found = modules_after(["--help"], ["--version"], *([name, "--help"] for name in COMMANDS))
    assert "typer" in found
    assert not found & {"cutwise._core", "narwhals", "numpy", "pyarrow", "scipy", "sklearn"}


@pytest.mark.slow
def test_commands_on_files_leave_out_what_others_need(tmp_path):
    data, card = tmp_path / "loans.csv", tmp_path / "card.json"
    data.write_text("age,bad\n" + "".join(f"{n % 50},{int(n % 50 < n % 31)}\n" for n in range(300)))
    found = modules_after(["scorecard", data, "-t", "bad", "-o", card], ["score", card, data])
    unused = {"cutwise._editor", "cutwise.reference", "cutwise.study", "sklearn.cluster"}
    assert not found & {"dask", "matplotlib", "onnx", "polars", "sqlglot", *unused}


def test_type_checkers_see_the_names_that_python_finds():
    tree = ast.parse(Path(cutwise.__file__).read_text())
    imports = next(node for node in tree.body if isinstance(node, ast.If)).body
    seen = {(node.module, alias.name) for node in imports for alias in node.names}
    found = {("cutwise", name) for name in cutwise._SUBMODULES}
    for module, names in cutwise._NAMES_BY_MODULE.items():
        found |= {(f"cutwise.{module}", name) for name in names.split()}
    assert seen == found
    assert {name for _, name in found} == set(cutwise.__all__)


def test_an_unknown_name_or_module_is_refused():
    with pytest.raises(AttributeError, match="module 'cutwise' has no attribute 'MDLP'"):
        _ = cutwise.MDLP
    with pytest.raises(ModuleNotFoundError):
        __import__("cutwise._methods.spline")


@pytest.mark.slow
def test_names_are_listed_before_use_and_found_by_many_threads_at_once():
    script = """
import sys, cutwise
from concurrent.futures import ThreadPoolExecutor
assert {*cutwise.__all__} <= {*dir(cutwise)} and "numpy" not in sys.modules
names = [name for name in cutwise.__all__ if name[0].isupper()]
with ThreadPoolExecutor(len(names)) as pool:
    assert [cls.__name__ for cls in pool.map(lambda name: getattr(cutwise, name), names)] == names
from cutwise import *
print(export.to_sql.__name__, cutwise.study.compare.__name__, editor.__name__)
"""
    assert fresh(script) == "to_sql compare editor"


@pytest.mark.slow
def test_threads_may_each_begin_with_another_public_module():
    script = """
import cutwise
from concurrent.futures import ThreadPoolExecutor
names = ["compat", "distributed", "export", "plot", "study", "Scorecard"]
with ThreadPoolExecutor(len(names)) as pool:
    print(len(list(pool.map(lambda name: getattr(cutwise, name), names))))
"""
    assert fresh(script) == "6"


def test_a_shared_package_imports_none_of_its_own_modules():
    """Python locks a module before its package, so two threads would wait for each other."""
    entered_by_name = {"compat", "export", "study", "_editor"}
    for path in Path(cutwise.__file__).parent.glob("*/**/__init__.py"):
        if path.parent.name not in entered_by_name:
            assert "from cutwise" not in path.read_text(), path


@pytest.mark.slow
def test_a_crisp_method_can_be_named_before_its_class_is_used():
    script = """
from cutwise import FuzzyCutDiscretizer
print(FuzzyCutDiscretizer("youden").fit([[0], [2]] * 20, [0, 1] * 20).cuts_)
"""
    assert fresh(script) == "[array([1.])]"


OPEN_AND_PICKLE = """
import pickle, sys
from pathlib import Path
path = Path(sys.argv[1])
if path.suffix == ".json":
    import cutwise
    opened = cutwise.load(path)
else:
    opened = pickle.loads(path.read_bytes())
print(pickle.dumps(opened).hex())
"""


def through_a_fresh_process(path):
    data = bytes.fromhex(fresh(OPEN_AND_PICKLE, path))
    assert b"cutwise." not in data
    return pickle.loads(data)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table.pickle", "table.json"])
def test_what_the_first_release_stored_opens_in_a_fresh_process(name):
    opened = through_a_fresh_process(TESTS / "releases" / "0.1.0" / name)
    expected = cutwise.load(TESTS / "releases" / "0.1.0" / "table.json")
    assert opened.transform(program.TABLE).equals(expected.transform(program.TABLE))


@pytest.mark.slow
@pytest.mark.parametrize("part", [lambda card: card, lambda card: card.card_], ids=["all", "part"])
def test_a_new_pickle_opens_in_a_fresh_process(part, tmp_path):
    card = cutwise.Scorecard().fit(
        [[n % 50] for n in range(300)], [n % 50 < n % 31 for n in range(300)]
    )
    (tmp_path / "card.pickle").write_bytes(pickle.dumps(part(card)))
    opened = through_a_fresh_process(tmp_path / "card.pickle")
    assert type(opened) is type(part(card))
    assert getattr(opened, "card_", opened).scale == card.card_.scale
