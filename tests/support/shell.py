"""Fixtures for tests that run the command."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cutwise._cli.app import app
from cutwise._sources.files import dataset


class Shell:
    """Runs the command in this process, in an empty folder."""

    def run(self, line):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result

    def refuse(self, line, status=1):
        """The one line that a failure prints. Nothing else may be printed or written."""
        before = self.files()
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert (result.exit_code, result.stdout) == (status, "")
        assert self.files() == before
        (message,) = result.stderr.splitlines()
        return message

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell()


@pytest.fixture
def batch_rows(monkeypatch):
    """Call it with a number, to have files read in batches of about that many rows."""
    monkeypatch.setattr(dataset, "_VALUES_PER_BATCH", 0)
    return lambda count: monkeypatch.setattr(dataset, "_MIN_BATCH_ROWS", count)


@pytest.fixture
def loans(shell):
    """A mixed table, which is also saved as loans.csv."""
    rng = np.random.default_rng(0)
    age, income = rng.normal(45, 12, 90).round(1), rng.lognormal(8, 1, 90).round(2)
    table = pd.DataFrame(
        {
            "id": [f"{row:03}" for row in range(90)],
            "name": rng.choice(["José", 'Ann "Red" Lee', "Smith, J", "#1"], 90),
            "age": age,
            "income": np.where(np.arange(90) % 11 == 5, np.nan, income),
            "visits": rng.integers(0, 4, 90),
            "class": np.where((age < 40) | (income < 1000), "bad", "good"),
        }
    )
    table.to_csv("loans.csv", index=False)
    return table
