"""The README's first screen, and that the manual's pages can be found."""

import re
import shlex
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from cutwise._cli.app import app

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.M | re.S)


@pytest.mark.slow
def test_the_first_screen_does_what_it_shows(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for block in blocks("python"):
        exec(block, names)
    assert capsys.readouterr().out == "".join(blocks("text"))
    model = names["model"]
    assert [term.columns for term in model.terms_] == [("age",), ("job",), ("opened",)]
    assert Path("model.png").exists()

    for command in re.findall(r"^cutwise (.*)", "".join(blocks("sh")), re.M):
        assert CliRunner().invoke(app, shlex.split(command, comments=True)).exit_code == 0
    from_file = pq.read_table("predictions.parquet")["probability"]
    np.testing.assert_allclose(from_file, model.predict_proba(names["loans"])[:, 1], rtol=1e-6)


def test_the_readme_links_to_files_that_exist():
    assert [path for path in re.findall(r"\]\((.*?)\)", README) if not (ROOT / path).exists()] == []


def test_the_navigation_has_every_page_and_no_other():
    listed = re.findall(r": (\S+\.md)$", (ROOT / "mkdocs.yml").read_text(encoding="utf-8"), re.M)
    pages = (ROOT / "docs").rglob("*.md")
    assert sorted(listed) == sorted(page.relative_to(ROOT / "docs").as_posix() for page in pages)
