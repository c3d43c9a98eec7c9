"""Every row of a CSV file, and every character of its other columns, comes through apply."""

import csv
import io
import os
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cutwise
from cutwise._sources.files.csv import CsvFile
from cutwise._sources.files.options import ReadOptions
from cutwise._sources.files.text import TextFile


@pytest.fixture
def apply(shell):
    """Bins the column x of this text at 2."""
    cutwise.save(cutwise.FixedDiscretizer([2]).fit(pd.DataFrame({"x": [1]})), "bins.json")

    def run(text, flags=""):
        Path("data.csv").write_bytes(text.encode())
        return shell.run(f"apply bins.json data.csv {flags}")

    return run


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ('x,"k\nunit"\r\n1,a\r\n3,c\r\n', "", 'x,"k\nunit"\n0,a\n1,c\n'),
        ('x,"k\r\nunit"\n1,a\n3,c\n', "", 'x,"k\r\nunit"\n0,a\n1,c\n'),
        ('x,k\r1,"a\r\nb"\n3,"c\r"\r\n', "", 'x,k\n0,"a\r\nb"\n1,"c\r"\n'),
        (",x, k ,K,k\n1,3,b,c,d\n", "", ",x, k ,K,k\n1,1,b,c,d\n"),
        ("k,x,k,k_1,,column4\n1,3,b,c,d,e\n", "", "k,x,k,k_1,,column4\n1,1,b,c,d,e\n"),
        ("X,x\n7,1\n", "", "X,x\n7,0\n"),
        ('x,k\n1, "a,b"\n3,"c" \n3,5" d \n', "", 'x,k\n0,"a,b"\n1,c\n1,"5"" d "\n'),
        ('x,k\n1,c:\\d\n3,"a\\"b\\\\"\n', "--escape '\\'", 'x,k\n0,c:\\d\n1,"a""b\\"\n'),
        ('x,k\n1,"a\n \n3,b"\n', "--quote ''", 'x,k\n0,"""a"\n1,"b"""\n'),
        ('x::k\n1::a:b\n3::"c::d"\n', "--sep ::", "x,k\n0,a:b\n1,c::d\n"),
        ("x§k\n1§a\n", "--sep §", "x,k\n0,a\n"),
        ('x,k\n1,"a\n\n#b\n \n"\n', "--comment '#'", 'x,k\n0,"a\n\n#b\n \n"\n'),
        ("#c\nTitle,a\n#d\nx,k\n1,a\n", "--comment '#' --skip 1", "x,k\n0,a\n"),
        ("A title\nof three\nlines\nx,k\n1,a\n", "", "x,k\n0,a\n"),
        ("@attribute x real\n@data\n1,a\n3,b\n", "--names x,k", "x,k\n0,a\n1,b\n"),
        ("x\n1\n\n3\n", "", "x\n0\n2\n1\n"),
    ],
)
@pytest.mark.parametrize("rows", [1, 1000])
def test_the_text_is_kept(text, flags, expected, rows, apply, batch_rows):
    batch_rows(rows)
    assert apply(text, flags).stdout_bytes.decode() == expected


def test_only_whole_lines_are_comments(apply):
    result = apply('# "top\nx,k\n3,#ff0000\n#N/A,a\n # "b,c\n1,a # b\n', "--comment '#'")
    assert result.stdout == 'x,k\n1,"#ff0000"\n0,"a # b"\n'
    assert result.stderr == "data.csv: skipped 3 comment lines.\n"


@pytest.mark.slow
@pytest.mark.parametrize("n_good", [0, 2, 30_000])
def test_one_rule_for_a_ragged_row_however_far_down(n_good, apply, shell, batch_rows):
    batch_rows(1000)
    good = "x,k\r\n" + '1,"a\r\nb"\r\n' * n_good
    assert apply(good + "3,c,\r\n").stdout.endswith("\n1,c\n")
    Path("data.csv").write_bytes(f"{good}3,UTF-16,z\r\n".encode())
    message = shell.refuse("apply bins.json data.csv")
    assert f"line {2 * n_good + 2:,}: '3,UTF-16,z' has too many fields" in message


def test_a_long_preamble_hides_no_rows(apply):
    assert apply("# about\n" * 20_000 + "x,k\n1,a\n", "--comment '#'").stdout == "x,k\n0,a\n"


def test_each_of_several_files_gives_its_rows(apply, shell):
    Path("first.csv").write_bytes(b'"k\nunit",x\nb,3\n')
    assert apply('x,"k\nunit"\r\n1,a\r\n', "first.csv").stdout == 'x,"k\nunit"\n0,a\n1,b\n'


def test_names_that_the_header_repeats_or_lacks(apply, shell):
    apply(",x, k ,K,k\n1,3,4,5,6\n", "-o out.parquet")
    assert pq.read_schema("out.parquet").names == ["", "x", " k ", "K", "k"]
    assert b"cutwise.spellings" not in (pq.read_schema("out.parquet").metadata or {})
    apply(",x,k,K,k\n1,3,4,5,6\n", "-o out.parquet")
    assert pq.read_schema("out.parquet").names == ["column0", "x", "k", "K", "k_2"]
    shell.run("fit data.csv -c column0,K,k_2 -o bins.json")
    assert shell.run("apply bins.json data.csv").stdout == ",x,k,K,k\n0,3,4,0,0\n"


@pytest.mark.parametrize(
    ("saved", "name", "row"),
    [
        (["column0", "x", "k", "K_1", "k_2"], "k", "1,3,0,5,6"),
        (["column0", "x", "k", "K_1", "k_2"], "K_1", "1,3,4,0,6"),
        (["column0", "x", "k", "K_1", "k_2"], "k_2", "1,3,4,5,0"),
        (["x", " k ", "K", "k"], "k", "1,3,4,5,0"),
    ],
)
def test_saved_bins_find_their_column_among_like_names(saved, name, row, shell):
    """Release 0.1.0 saved the numbered names, and pandas keeps the header's own."""
    Path("data.csv").write_text(",x, k ,K,k\n1,3,4,5,6\n")
    table = pd.DataFrame(dict.fromkeys(saved, (1,)))
    cutwise.save(cutwise.TableDiscretizer(columns=[name]).fit(table), "bins.json")
    assert shell.run("apply bins.json data.csv").stdout.splitlines()[1] == row


def test_flags_take_numbered_names(shell):
    Path("data.csv").write_text(",x, k ,K,k\n1,3,4,5,6\n")
    shell.run("fit data.csv -t k_2 -c k,K_1 --cuts k=0 --cuts K_1=0,1 -o bins.json")
    assert shell.run("apply bins.json data.csv").stdout.splitlines()[1] == "1,3,1,2,6"
    assert "[0, 1)" in shell.run("show bins.json -c K_1").stdout


@pytest.mark.skipif(os.name != "posix", reason="needs a file system that takes these names")
@pytest.mark.parametrize("stem", ["a\\b[1]", "what?*", "~", "it's", "x=1"])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_path_is_only_a_path(stem, kind, apply, shell):
    with Path(f"{stem}.{kind}").open("wb") as file:
        getattr(pd.DataFrame({"x": [1, 3]}), f"to_{kind}")(file, index=False)
    assert shell.run(f'apply bins.json "{stem}.{kind}"').stdout == "x\n0\n1\n"


TEXT = st.text(' a1é,;"\\#\r\n', max_size=5)


@pytest.mark.slow
@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.tuples(TEXT, TEXT, TEXT), max_size=8),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    sep=st.sampled_from([",", ";", "\t", "§"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    n_rows=st.sampled_from([1, 100]),
)
def test_what_python_writes_is_read_back(rows, end, sep, quoting, n_rows, tmp_path):
    lines = []
    for row in [("a", "b", "c"), *rows]:
        csv.writer(line := io.StringIO(), delimiter=sep, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + end)
    (path := tmp_path / "data.csv").write_bytes("".join(lines).encode())
    file = CsvFile(TextFile(path, "utf-8"), ReadOptions(sep=sep, header=True), print)
    found = [row for table in file.batches(["a", "b", "c"], n_rows) for row in table.to_pylist()]
    assert [tuple(text or "" for text in row.values()) for row in found] == rows
