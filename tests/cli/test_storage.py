"""Parquet as Spark and Hive store it, files that change, and what is written."""

import datetime as dt
import errno
import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import cutwise
from cutwise._cli import applying
from cutwise._drafts import draft_of
from cutwise._sources.files import source
from cutwise._sources.files.dataset import Files

END = dt.datetime(9999, 12, 31)


@pytest.fixture
def bins(shell):
    cutwise.save(cutwise.FixedDiscretizer([2]).fit(pd.DataFrame({"x": [1]})), "bins.json")


def write_int96(table, **metadata):
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    with pq.ParquetWriter("data.parquet", table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(metadata)


@pytest.mark.parametrize("zone", [None, dt.UTC])
def test_int96_times_are_kept(zone, shell, bins):
    def row(time):
        return {"x": 0, "end": time, "all": [time], "in": {"n": 1, "at": time}}

    write_int96(
        pa.Table.from_pylist([row(END)]), **{"org.apache.spark.version": "4"} if zone else {}
    )
    shell.run("apply bins.json data.parquet -o out.parquet")
    written = pq.read_table("out.parquet")
    assert written.to_pylist() == [row(END.replace(tzinfo=zone))]
    assert written["end"].type.unit == "us"


def test_a_column_may_be_categorical_in_only_some_files(shell, bins):
    for name, dtype in {"a": "category", "b": object}.items():
        frame = pd.DataFrame({"x": [1, 3], "town": pd.Series([name, None], dtype=dtype)})
        frame.to_parquet(f"{name}.parquet")
    shell.run("apply bins.json a.parquet b.parquet -o out.parquet")
    assert pq.read_table("out.parquet")["town"].to_pylist() == ["a", None, "b", None]
    assert pd.read_parquet("out.parquet")["town"].dropna().tolist() == ["a", "b"]


def test_int96_nanoseconds_are_kept(shell, bins):
    write_int96(table := pa.table({"x": [0], "at": pa.array([1001], pa.timestamp("ns"))}))
    shell.run("apply bins.json data.parquet -o out.parquet")
    assert pq.read_table("out.parquet")["at"] == table["at"]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_folders_are_columns(kind, shell):
    for folders in "x=1/k=a%2Fb", "x=3/k=007", "x=__HIVE_DEFAULT_PARTITION__/k=c":
        (folder := Path("hive", folders)).mkdir(parents=True)
        getattr(pd.DataFrame({"n": [5]}), f"to_{kind}")(folder / f"part.{kind}", index=False)
    shell.run(f"fit 'hive/**/*.{kind}' -c x --cuts 2 -o bins.json")
    printed = shell.run(f"apply bins.json 'hive/**/*.{kind}'").stdout
    assert printed == "n,x,k\n5,0,a/b\n5,1,007\n5,2,c\n"


def test_a_file_that_is_replaced_between_passes(shell, monkeypatch):
    (path := Path("data.csv")).write_text("x,y\n1,0\n2,1\n")
    survey = source.survey

    def survey_and_replace(*arguments):
        found, before = survey(*arguments), path.stat()
        Path("new.csv").write_text("x,y\n1,1\n2,0\n")
        os.utime("new.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
        Path("new.csv").replace(path)
        return found

    monkeypatch.setattr(source, "survey", survey_and_replace)
    monkeypatch.setattr(shell, "files", dict)
    assert "changed" in shell.refuse("fit data.csv -t y")


def test_names_of_our_making_are_no_formulas(shell):
    Path("data.csv").write_text("=1+1,y\n" + "1,0\n3,1\n" * 40 + "1,1\n3,0\n" * 5)
    shell.run("scorecard data.csv -t y -o card.json")
    header = shell.run("score card.json data.csv --points").stdout.splitlines()[0]
    assert header == "=1+1,y,score,probability,'=1+1_points"
    assert shell.run("apply card.json data.csv --encode onehot").stdout.startswith("'=1+1_0,")
    bins = cutwise.load("card.json").discretizer_.name_bins("=1+1", ["=low", "-1"])
    cutwise.save(bins, "bins.json")
    printed = shell.run("apply bins.json data.csv --encode label").stdout
    assert printed.startswith("=1+1,y\n'=low,0\n-1,1\n")
    shell.run("score card.json data.csv --points -o out.parquet")
    assert pq.read_schema("out.parquet").names[-1] == "=1+1_points"


def test_an_empty_row_gets_no_score(shell):
    Path("data.csv").write_text("x,y\n" + "1,0\n3,1\n" * 40 + "1,1\n3,0\n" * 5)
    shell.run("scorecard data.csv -t y -o card.json")
    Path("new.csv").write_text("x,k\n1,a\n,\n,b\n,\n")
    result = shell.run("score card.json new.csv --keep k")
    assert [line[0] for line in result.stdout.splitlines()] == ["k", "a", "b"]
    assert "Left out 2 empty rows" in result.stderr
    Path("new.csv").write_text("x,k\n1,a\n,\n2,b\noops,b\n")
    assert "row 4:" in shell.refuse("score card.json new.csv")


@pytest.mark.parametrize("code", ["\x1b", "\u202e"])
def test_control_codes_are_shown_and_not_obeyed(code, shell, monkeypatch):
    text = f"k{code},y\n" + f"a{code},{code}0\nb,1\n" * 40 + f"a{code},1\nb,{code}0\n"
    Path("data.csv").write_text(text, encoding="utf-8")
    # Older releases of typer take their runner from click.
    runner = sys.modules[CliRunner.isolation.__module__]
    monkeypatch.setattr(runner._NamedTextIOWrapper, "isatty", lambda s: s.name == "<stdout>")
    for line in (
        "fit data.csv -t y --kinds all -o bins.json",
        "show bins.json",
        "scorecard data.csv -t y --pos-label 1",
        "monitor bins.json data.csv",
        "apply bins.json data.csv --encode label",
    ):
        output = shell.run(line).output
        assert code not in output
        assert ascii(code)[1:-1] in output


@pytest.mark.skipif(os.name != "posix", reason="Windows has no hang-up")
def test_a_hang_up_leaves_no_draft(shell, bins, monkeypatch):
    Path("data.csv").write_text("x\n1\n")
    monkeypatch.setattr(
        applying.BinnedFiles, "_rewritten_batch", lambda *_: signal.raise_signal(signal.SIGHUP)
    )
    before = signal.signal(signal.SIGHUP, lambda *_: None)
    try:
        assert "interrupted" in shell.refuse("apply bins.json data.csv -o out.csv", 129)
    finally:
        signal.signal(signal.SIGHUP, before)


def test_a_draft_lies_beside_its_target_and_is_as_private(tmp_path):
    (target := tmp_path / "bins.json").touch(0o600)
    with draft_of(target) as draft:
        assert (draft.parent, draft.stat().st_mode) == (tmp_path, target.stat().st_mode)
    assert list(tmp_path.iterdir()) == [target]


def test_a_large_file_of_another_format_is_not_parsed(tmp_path, monkeypatch):
    (path := tmp_path / "other.json").write_text(json.dumps([{"format": "x"}] * 100_000))
    monkeypatch.delattr(json, "loads")
    with pytest.raises(ValueError, match="was not written by cutwise"):
        cutwise.load(path)


def test_only_columns_that_repeat_get_a_dictionary(shell, bins):
    rows = np.arange(20_000)
    table = pa.table({"x": rows, "amount": rows / 7, "key": rows.astype(str), "few": rows % 9})
    table = table.append_column("list", pa.array([[row % 3] for row in range(len(rows))]))
    pq.write_table(table, "data.parquet")
    shell.run("apply bins.json data.parquet -o out.parquet")
    assert pq.read_table("out.parquet").drop_columns("x").equals(table.drop_columns("x"))
    chunks = map(pq.read_metadata("out.parquet").row_group(0).column, range(5))
    assert [chunk.has_dictionary_page for chunk in chunks] == [True, False, False, True, True]


@pytest.mark.parametrize("failing", [1, 3])
def test_a_failure_to_write_any_batch_leaves_no_file(failing, shell, bins, batch_rows, monkeypatch):
    pq.write_table(pa.table({"x": [1, 2, 3]}), "data.parquet")
    batch_rows(1)
    written = []

    def write(_, table):
        written.append(table)
        if len(written) == failing:
            raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(pq.ParquetWriter, "write_table", write)
    assert "No space left" in shell.refuse("apply bins.json data.parquet -o out.parquet")


def test_columns_that_are_neither_kept_nor_scored_are_not_read(shell, monkeypatch):
    table = pd.DataFrame({"id": range(100), "x": [1, 2] * 50, "y": [0, 1, 0, 1, 1] * 20})
    cutwise.save(cutwise.Scorecard("width").fit(table[["x"]], table["y"]), "card.json")
    table.set_index(table["id"].astype(str).rename("key")).to_parquet("data.parquet")
    asked, read = [], Files.read
    monkeypatch.setattr(Files, "read", lambda *a: asked.append(a[1]) or read(*a))
    shell.run("score card.json data.parquet --keep id -o out.parquet")
    assert asked == [["id", "x"]]
    assert list(pd.read_parquet("out.parquet")) == ["id", "score", "probability"]
