"""The examples of the README and the manual. A block fenced as ``py`` is not run."""

import doctest
import re
import runpy
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[2]


def python_blocks(page):
    return re.findall(
        r"^```(?:python|pycon)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )


PAGES = [page for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")] if python_blocks(page)]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    if page.name == "large-data.md" and not hasattr(pl.LazyFrame, "collect_batches"):
        pytest.skip("fitting a LazyFrame needs Polars 1.34")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for block in python_blocks(page):
        if ">>>" not in block:
            exec(compile(block, page.name, "exec"), names)
            continue
        session = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
        runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
        assert runner.run(session, clear_globs=False).failed == 0
        names = session.globs


def test_the_method_table_is_the_registry():
    table = runpy.run_path(ROOT / "docs/tools/generate.py")["method_table"]()
    assert table in (ROOT / "docs/choosing.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_demo_prints_a_model_sets_cuts_and_times(capsys):
    runpy.run_path(ROOT / "examples/demo.py")
    printed = capsys.readouterr().out
    assert re.search(r"Left out, as it is an identifier.*loan_id", printed)
    assert re.search(r"clerk, nurse +-0\.\d\d", printed)
    assert re.search(r"petal length \(cm\) +1\.461 ± 0\.17 .* 2\.45, 4\.75", printed)
    assert re.search(r"MDLP fit +[\d.]+ ms", printed)


def test_only_examples_that_need_spark_are_not_run():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for block in re.findall(
            r"^```py\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
        ):
            assert "spark" in block, page.name
