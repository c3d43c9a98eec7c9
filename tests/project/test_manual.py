"""The README's first screen, and that the manual's pages can be found."""

import re
import shlex
from pathlib import Path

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
    exec(blocks("python")[0], {})
    assert capsys.readouterr().out == blocks("text")[0]
    for command in blocks("sh")[1].splitlines():
        assert CliRunner().invoke(app, shlex.split(command)[1:]).exit_code == 0
    binned = pq.read_table("binned.parquet").drop_columns("default")
    assert [len(column.unique()) for column in binned.columns] == [2, 2, 2]


def test_the_readme_links_to_files_that_exist():
    assert [path for path in re.findall(r"\]\((.*?)\)", README) if not (ROOT / path).exists()] == []


def test_the_navigation_has_every_page_and_no_other():
    listed = re.findall(r": (\S+\.md)$", (ROOT / "mkdocs.yml").read_text(encoding="utf-8"), re.M)
    pages = (ROOT / "docs").rglob("*.md")
    assert sorted(listed) == sorted(page.relative_to(ROOT / "docs").as_posix() for page in pages)
