import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import cutwise
from cutwise.__main__ import main
from support.catalogue import EVERY


@pytest.fixture
def fitted(shell, loans):
    shell.run("fit loans.csv -t class -o bins.json")
    return cutwise.load("bins.json")


def test_show(shell, fitted):
    tables = [str(fitted.table(name)) for name in fitted.partitions_]
    assert shell.run("show bins.json").stdout == "\n\n".join([str(fitted), *tables]) + "\n"
    assert shell.run("show bins.json -c AGE --plot age.png").stdout == tables[0] + "\n"
    assert Path("age.png").read_bytes().startswith(b"\x89PNG")
    assert "must end in .png" in shell.refuse("show bins.json --plot age.doc")


def test_export(shell, fitted, loans):
    query = shell.run("export bins.json --table loans --encode woe --keep id").stdout
    with duckdb.connect() as connection:
        connection.read_csv("loans.csv").create("loans")
        found = connection.sql(query).df()
    assert list(found) == ["id", "age", "income", "visits"]
    assert found.age.tolist() == fitted.set_params(encode="woe").transform(loans).age.tolist()
    shell.run("export bins.json --table loans --dialect postgres -o bins.sql")
    assert "DOUBLE PRECISION" in Path("bins.sql").read_text()
    assert "dialect must be one of" in shell.refuse("export bins.json --table t --dialect oracle")


def test_compare(shell, loans):
    result = shell.run("compare loans.csv -t class -m mdlp,width --bins 2 --bins 4 --cv 3 --seed 1")
    data = loans[["age", "income", "visits"]], loans["class"]
    expected = cutwise.study.compare(data, ["mdlp", "width"], n_bins=[2, 4], cv=3, random_state=1)
    rows = [line.split() for line in result.stdout.splitlines()[2:]]
    assert [(row[1], row[3]) for row in rows] == [
        (result.method, f"{100 * result.accuracy:.2f}") for result in expected
    ]
    assert "Left alone: 'name'" in result.stderr
    assert "--target" in shell.refuse("compare loans.csv")
    assert "has fractions" in shell.refuse("compare loans.csv -t age")


def test_methods(shell):
    rows = shell.run("methods").stdout.splitlines()[2:]
    assert [row.split()[0] for row in rows] == EVERY
    assert rows[0].endswith("--n-bins --trim")


@pytest.mark.parametrize(
    "name", ["", "fit", "apply", "show", "export", "compare", "methods", "model", "predict"]
)
def test_help_has_examples(name, shell):
    text = re.sub("\x1b\\[[0-9;]*m", "", shell.run(f"{name} --help").stdout)
    assert f"cutwise {name}" in text.partition("Examples:")[2]


def test_version(shell):
    assert shell.run("--version").stdout == f"cutwise {cutwise.__version__}\n"


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "typer", None)
    with pytest.raises(SystemExit, match="needs typer, which comes with cutwise's 'cli' extra"):
        main()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_while_the_libraries_load(tmp_path):
    """A stand-in for scikit-learn is interrupted as soon as it is imported."""
    (tmp_path / "sklearn.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    line = [sys.executable, "-c", "from _cutwise_launcher import main; main()", "methods"]
    ended = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "cutwise: interrupted\n")


@pytest.mark.slow
def test_importing_installs_no_signal_handler():
    """Not even in a program that has the command's name."""
    code = (
        "import signal, sys; sys.argv[0] = 'cutwise'; before = signal.getsignal(signal.SIGINT)\n"
        "import _cutwise_launcher, cutwise.__main__\n"
        "assert signal.getsignal(signal.SIGINT) is before"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
