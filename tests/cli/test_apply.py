import contextlib
import io
import os
import signal
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cutwise

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits or links")


@pytest.mark.parametrize(
    "flags",
    [
        *(f"--encode {kind}" for kind in ["ordinal", "label", "onehot", "woe"]),
        *(f"--encode {kind} --missing propagate" for kind in ["ordinal", "label", "onehot"]),
        "-m mufcm",
        "-m mufcm --encode mu --special visits=0",
    ],
)
def test_the_output_is_that_of_transform(flags, shell, loans):
    shell.run(f"fit loans.csv -t class {flags} -o bins.json")
    expected = cutwise.load("bins.json").transform(loans)
    shell.run("apply bins.json loans.csv -o out.parquet")
    printed = io.StringIO(shell.run("apply bins.json loans.csv").stdout)
    from_text = pd.read_csv(printed, dtype={"id": str})
    for found in pd.read_parquet("out.parquet"), from_text:
        pd.testing.assert_frame_equal(found.astype(object), expected.astype(object), rtol=1e-12)


def test_other_columns_stay_as_they_were(shell):
    cutwise.save(cutwise.FixedDiscretizer([5]).fit(pd.DataFrame({"x": [1]})), "bins.json")
    rows = ["007,1.50,1e3,TRUE,01/02/2024", '?,NA,"",,=1+1', ' a ,"b,c","d""e","f\ng",\'h\'']
    Path("data.csv").write_text("a,b,c,d,e, X\n" + "".join(map("{},{}\n".format, rows, "19?")))
    printed = shell.run("apply bins.json data.csv --na ?").stdout
    assert printed == "a,b,c,d,e, X\n" + "".join(map("{},{}\n".format, rows, "012"))
    assert shell.run("apply bins.json data.csv --na ? --encode label").stdout.endswith(",missing\n")


def test_parquet_columns_keep_their_types(shell):
    table = pd.DataFrame(
        {
            "x": pd.array([1, None, 9], "Int64"),
            "text": ["1", "NA", "9"],
            "when": pd.date_range("2024-01-01", periods=3, tz="Europe/Oslo", unit="ns"),
            "size": pd.Categorical(["S", "L", "S"], ["S", "M", "L"], ordered=True),
            "price": [Decimal("1.10"), None, Decimal("3.00")],
            "count": pd.array([2**62 + 1, None, 0], "Int64"),
        },
        index=pd.Index([7, 3, 5], name="key"),
    )
    table.to_parquet("data.parquet")
    shell.run("fit data.parquet -c x,text --cuts 5 --encode label -o bins.json")
    shell.run("apply bins.json data.parquet -o out.parquet")
    found = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(found.iloc[:, 2:], table.iloc[:, 2:])
    assert found.x.tolist() == found.text.tolist() == ["[-inf, 5)", "missing", "[5, inf)"]


def test_fit_and_apply_read_parquet_alike(shell):
    numbers = {
        "half": np.array([0.5, 1.5], "f2"),
        "wide": pa.array([Decimal("0.1"), Decimal("6582.60")], pa.decimal256(50, 18)),
        "huge": pa.array([0, 2**64 - 1], pa.uint64()),
        "": [1, 2],
        "K": [1, 2],
        "k": [1, 2],
        "a.b": [1, 2],
    }
    others = {"wait": pa.array([1, 9], pa.duration("s")), "a": [{"b": 1}, {"b": 2}]}
    pq.write_table(pa.table(numbers | others), "data.parquet")
    assert "'wait' (of type duration[s])" in shell.run("fit data.parquet -o bins.json").stderr
    shell.run("apply bins.json data.parquet -o out.parquet")
    assert pq.read_table("out.parquet").equals(
        pa.table(dict.fromkeys(numbers, pa.array([0, 1], pa.uint8())) | others)
    )
    shell.run("fit data.parquet -c wide --cuts 0.1,6582.6 -o bins.json")
    shell.run("apply bins.json data.parquet -o out.parquet")
    assert pq.read_table("out.parquet")["wide"].to_pylist() == [1, 2]
    cutwise.save(cutwise.FixedDiscretizer([5]).fit(pd.DataFrame({"wait": [1]})), "bins.json")
    assert "duration[s], but must hold numbers" in shell.refuse("apply bins.json data.parquet")


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (pa.array(np.array([1.5], "f2")), "1.5"),
        (pa.array([Decimal("1" * 40 + ".50")], pa.decimal256(50, 2)), "1" * 40 + ".50"),
        (pa.array([[Decimal("1.50")]], pa.list_(pa.decimal256(50, 2))), "[1.50]"),
        (pa.array([[1, 2]]), '"[1, 2]"'),
        (pa.array([1.0]), "1.0"),
        (pa.array([1500], pa.timestamp("ms")), "1970-01-01 00:00:01.5"),
        (pa.array([90], pa.duration("s")), "00:01:30"),
        (pa.array(["a,b"]).dictionary_encode(), '"a,b"'),
        (pa.nulls(1), ""),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_any_parquet_type_is_passed_through(column, text, shell):
    pq.write_table(pa.table({"x": [1], "other": column}), "data.parquet")
    shell.run("fit data.parquet -c x -o bins.json")
    assert shell.run("apply bins.json data.parquet").stdout == f"x,other\n0,{text}\n"
    shell.run("apply bins.json data.parquet -o out.parquet")
    assert pq.read_table("out.parquet")["other"] == pq.read_table("data.parquet")["other"]


@pytest.mark.parametrize("output", ["out.csv", "out.tsv.gz", "out.parquet"])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_rows_keep_their_order_across_batches_and_files(kind, output, shell, batch_rows):
    batch_rows(2048)
    table = pd.DataFrame({"row": np.arange(9000), "x": np.arange(9000) * 7 % 10})
    for name, part in ("b", table[:5000]), ("a", table[5000:].iloc[:, ::-1]):
        getattr(part, f"to_{kind}")(f"{name}.{kind}", index=False)
    shell.run(f"fit a.{kind} -c x --cuts 5 -o bins.json")
    assert "Wrote 9,000 rows" in shell.run(f"apply bins.json b.{kind} a.{kind} -o {output}").stderr
    sep = "\t" if "tsv" in output else ","
    found = pd.read_parquet(output) if "parquet" in output else pd.read_csv(output, sep=sep)
    assert found.astype(int).equals(table.assign(x=table.x // 5))


def test_text_is_read_at_the_precision_of_the_fit(shell):
    pq.write_table(pa.table({"x": np.array([0.1, 0.2], "f4")}), "data.parquet")
    shell.run("fit data.parquet --bins 2 --encode label -o bins.json")
    Path("data.csv").write_text("x\n0.15\n")
    assert shell.run("apply bins.json data.csv").stdout == 'x\n"[0.15, inf)"\n'


def test_a_header_alone_gives_a_header(shell, loans):
    shell.run("fit loans.csv -c age --cuts 40 --encode onehot -o bins.json")
    Path("none.csv").write_text("age,city\n")
    assert shell.run("apply bins.json none.csv").stdout == "age_0,age_1,city\n"


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("city\nOslo\n", "", "the binned column 'age' is not among the columns ['city']"),
        ("age,z\n1,1\n?,1\n", "", "row 2: column 'age' holds '?', not a number. If it marks"),
        ("age,z\n1,1\n,1\n", "--missing error", "row 2: column 'age' is missing"),
        ("age,age_0\n1,1\n", "--encode onehot", "two columns called 'age_0'"),
        ("age\n1\n", "--encode mu", "must be one of 'ordinal'"),
        ("age\n1\n", "-o out.xlsx", "must end in .csv"),
        ("age\n1\n", "-o data.csv", "is also an input"),
    ],
)
def test_refusals(content, flags, message, shell, loans):
    shell.run("fit loans.csv -c age -o bins.json")
    Path("data.csv").write_text(content)
    assert message in shell.refuse(f"apply bins.json data.csv {flags}")


def test_bins_that_cannot_be_read(shell, loans):
    assert "absent.json: No such file" in shell.refuse("apply absent.json loans.csv")
    assert "not valid JSON" in shell.refuse("apply loans.csv loans.csv")


@posix
@pytest.mark.parametrize(
    "line",
    [
        "apply bins.json loans.csv -o old.csv",
        "apply bins.json loans.csv -o old.csv.gz",
        "apply bins.json loans.csv -o old.parquet",
        "fit loans.csv -o old.json",
    ],
)
def test_a_write_that_fails_midway_leaves_the_old_output(line, shell, loans):
    """A limit on the size of files fails a write as a full disk does."""
    import resource

    shell.run("fit loans.csv -o bins.json")
    output = line.split()[-1]
    Path(output).write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        message = shell.refuse(line)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message == f"cutwise: cannot write {output}: File too large"


@posix
def test_a_link_and_permissions_survive(shell, loans):
    Path("real.json").touch(0o640)
    Path("bins.json").symlink_to("real.json")
    shell.run("fit loans.csv -o bins.json")
    assert Path("bins.json").is_symlink()
    assert Path("real.json").stat().st_mode & 0o777 == 0o640
    assert len(cutwise.load("real.json").cuts_) == 3


@pytest.mark.slow
@posix
def test_ctrl_c_leaves_the_old_output(shell):
    pq.write_table(pa.table({"x": np.arange(1_000_000) % 7}), "data.parquet")
    shell.run("fit data.parquet -o bins.json")
    Path("out.csv").write_text("old")
    before = shell.files()
    line = ["-m", "cutwise", "apply", "bins.json", *["data.parquet"] * 200, "-o", "out.csv"]
    with subprocess.Popen([sys.executable, *line], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(Path().glob(".cutwise-*")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == "cutwise: interrupted\n"
    assert process.returncode == 130
    assert shell.files() == before


def test_a_ctrl_c_that_a_library_swallows_still_stops_the_command(shell, loans, monkeypatch):
    shell.run("fit loans.csv -o bins.json")
    Path("out.csv").write_text("old")
    table = pa.table

    def swallowing(*arguments, **options):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return table(*arguments, **options)

    monkeypatch.setattr(pa, "table", swallowing)
    message = shell.refuse("apply bins.json loans.csv -o out.csv", status=130)
    assert message == "cutwise: interrupted"
    assert Path("out.csv").read_text() == "old"
