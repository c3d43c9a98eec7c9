"""A table in any ordinary spelling gives the result of the clean file."""

import csv
import datetime as dt
import io
import json
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

import cutwise

RNG = np.random.default_rng(0)
N_ROWS = 120
TABLE = pd.DataFrame(
    {
        "income": RNG.normal(900, 1500, N_ROWS).round(2),
        "rate": RNG.uniform(1, 30, N_ROWS).round(2),
        "debt": RNG.integers(1, 40, N_ROWS) * 250,
        "opened": pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(0, 700, N_ROWS), "D"),
        "home": RNG.choice(["own", "rent", "with parents"], N_ROWS),
    }
)
TABLE["y"] = (TABLE.income / 100 + TABLE.rate + 9 * (TABLE.home == "own")).round(2)

MONEY = [
    "{:.2f}".format,
    "{:,.2f}".format,
    "${:,.2f}".format,
    "US$ {:,.2f}".format,
    "{:,.2f} €".format,
    lambda x: f"{x:,.2f}".replace(",", "\u202f").replace("-", "−"),
    lambda x: f"{x:,.2f}".replace(",", "'"),
    lambda x: f"(£{-x:,.2f})" if x < 0 else f"£{x:,.2f}",
    lambda x: f"{-x:.2f}-" if x < 0 else f"{x:.2f}",
]
RATES = ["{:.2f}".format, "{:.2f}%".format, "{:.2f} %".format]
DEBTS = ["{}".format, "{:,}".format, "${:,}".format]
DAYS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%B %d, %Y"),
    *("%d-%b-%y", "%m/%d/%Y %I:%M:%S %p", "%d%b%Y", "%a, %d %b %Y %H:%M"),
]
TITLES = [[], [["Report"]], [["Report", *[""] * 5], [""] * 6], [["Run", "2024-01-31", *[""] * 4]]]


def spell(seed, path="data.csv"):
    rng = np.random.default_rng(seed)

    def any_of(choices):
        return choices[rng.integers(len(choices))]

    sep = any_of([",", ";", "\t", "|", ", ", "  "])
    marks = str.maketrans(",.", ".,") if sep in (";", "\t") and rng.random() < 0.7 else {}
    cells = TABLE.assign(opened=TABLE.opened.dt.strftime(any_of(DAYS)))
    for name, styles in ("income", MONEY), ("rate", RATES), ("debt", DEBTS), ("y", MONEY):
        cells[name] = cells[name].map(any_of(styles)).str.translate(marks)
    rows = [list(cells), *cells.to_numpy().tolist()]
    if len(sep) == 1:
        csv.writer(text := io.StringIO(), delimiter=sep).writerows(any_of(TITLES) + rows)
        lines = text.getvalue()
    else:
        width = 30 if sep.isspace() else 0
        rows = [[f'"{cell}"' if {*cell} & {*" ,"} else cell for cell in row] for row in rows]
        lines = "".join(sep.join(cell.rjust(width) for cell in row) + "\n" for row in rows)
    Path(path).write_bytes(lines.encode(any_of(["utf-8", "utf-8-sig"])))


def fit(shell, name, flags=""):
    shell.run(f"fit {name} -t y --kinds all -m frequency --encode mean {flags} -o bins.json")
    return cutwise.load("bins.json").partitions_


def applied(shell, bins, name):
    shell.run(f"apply {bins} {name} -o out.parquet")
    found = pq.read_table("out.parquet").to_pydict()
    return {
        name.strip(): column for name, column in found.items() if name.strip() in list(TABLE)[:-1]
    }


@pytest.fixture
def clean(shell):
    TABLE.to_csv("clean.csv", index=False)
    partitions = fit(shell, "clean.csv")
    Path("bins.json").rename("clean.json")
    assert list(partitions) == list(TABLE)[:-1]
    return partitions


@pytest.mark.parametrize("seed", range(40))
def test_any_spelling_gives_the_clean_result(seed, shell, clean):
    spell(seed)
    spell(seed + 1000, "later.csv")
    assert fit(shell, "data.csv") == clean
    assert applied(shell, "bins.json", "later.csv") == applied(shell, "clean.json", "clean.csv")


def test_a_workbook_gives_the_clean_result(shell, clean):
    book = openpyxl.Workbook()
    book.active.append(["About these loans"])
    sheet = book.create_sheet("Loans")
    for row in [["Report"], [], list(TABLE), *TABLE.itertuples(index=False)]:
        sheet.append([None, *row])
    book.save("data.xlsx")
    assert "See --sheet" in shell.refuse("fit data.xlsx -t y")
    assert "['Sheet', 'Loans']" in shell.refuse("fit data.xlsx --sheet Loan")
    assert fit(shell, "data.xlsx", "--sheet loans") == clean
    expected = applied(shell, "clean.json", "clean.csv")
    assert applied(shell, "bins.json", "data.xlsx") == expected
    assert applied(shell, "bins.json", "clean.csv") == expected
    Path("data.xlsx").write_bytes(Path("data.xlsx").read_bytes()[:-50])
    assert "cut short" in shell.refuse("fit data.xlsx")


def test_percentages_of_a_workbook_and_of_its_text_are_not_confused(shell):
    book = openpyxl.Workbook()
    for row in [["rate"], [0.089], [0.175]]:
        book.active.append(row)
    book.save("data.xlsx")
    write("rate\n8.90%\n17.50%\n")
    for first, later in ("data.xlsx", "data.csv"), ("data.csv", "data.xlsx"):
        shell.run(f"fit {first} -o bins.json")
        shell.run(f"apply bins.json {first}")
        assert "where 8.9% is 0.089" in shell.refuse(f"apply bins.json {later}")


def test_a_marker_of_the_fit_is_missing_in_python_and_in_sql(shell):
    rows = [("?", 1)] * 30 + [("?", 0)] * 9 + [("own", 0)] * 60 + [("own", 1)] * 9
    write("home,y\n" + "".join(f"{home},{y}\n" for home, y in rows))
    shell.run("scorecard data.csv -t y --na ? -o card.json")
    card = cutwise.load("card.json")
    marked, missing, new = (card.transform_one({"home": v})["score"] for v in ("?", None, "boat"))
    assert marked == missing < new
    query = cutwise.export.to_sql(card, "loans")
    scores = duckdb.sql(f"with loans as (select '?' as home) select score from ({query})")
    assert scores.fetchall() == [(missing,)]


def write(text):
    Path("data.csv").write_text(text, encoding="utf-8")


def value_range(shell, flags=""):
    shell.run(f"fit data.csv -c x {flags} -o bins.json")
    return cutwise.load("bins.json").partitions_["x"].value_range


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("x\n8.90%\n0%\n", "", (0, 8.9)),
        ("x\nUS$ 5\nUS$ -\n(3.50)\n", "", (-3.5, 5)),
        ("x;k\n$1,200;a\n$1,300;a\n", "", (1200, 1300)),
        ("x;k\n1,200;a\n950;a\n", "", (950, 1200)),
        ('x,k\n"1,201",a\n"12,34,567",a\n', "", (1201, 1234567)),
        ("x;k\n1.234;0,5\n2.000;1\n", "", (1234, 2000)),
        ("x;k\n1,234;0,5\n2,000;1\n", "", (1.234, 2)),
        ("x;k\n1.234;a\n2.000;a\n", "", (1.234, 2)),
        ("x;k\n1.234;a\n2.000;a\n", "--thousands .", (1234, 2000)),
        ("x;k\n" + "1.234;a\n" * 5000 + "0,5;a\n", "", (0.5, 1234)),
        (" x   k\n 1   a\n10  bb\n", "", (1, 10)),
        ("k x\n 1\n 2\n", "--sep ' ' --skip 1 --names x", (1, 2)),
    ],
    ids=range(12),
)
def test_numbers_are_read_as_written(text, flags, expected, shell):
    write(text)
    assert value_range(shell, flags) == expected


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("x;k\n1,234;a\n2,345;a\n", "--thousands ','", (1234, 2345)),
        ("x;k\n1,234;a\n2,345;a\n", "--decimal ','", (1.234, 2.345)),
        ("x;k\n1.250;a\n950;a\n", "--thousands '.'", (950, 1250)),
        ("x,k\nkg,m\n1,2\n3,4\n", "--header-rows 2", (1, 3)),
        ("x,k\nkg,\n1,a\n3,b\n", "--header-rows 2", (1, 3)),
        ("x\n01/02/2024\n1/3/2024\n", "--date-order dmy", ("2024-02-01", "2024-03-01")),
        ("x\n01/02/2024\n1/3/2024\n", "--date-order mdy", ("2024-01-02", "2024-01-03")),
        ("x\n24/01/31\n24/02/01\n", "--date-order ymd", ("2024-01-31", "2024-02-01")),
    ],
)
def test_the_advice_for_an_ambiguous_file_works(text, advice, expected, shell):
    write(text)
    assert f"pass {advice}" in shell.refuse("fit data.csv -c x")
    if isinstance(expected[0], str):
        expected = tuple(map(np.datetime64, expected))
    assert value_range(shell, advice) == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["$5", "€5"], "mixes units"),
        (["8.9%", "0.089"], "mixes units"),
        (["1,5", "1.5"], "mixes decimal marks"),
        (["13/01/2024", "01/13/2024"], "cannot be read as one"),
        (["5%", "7%", "<1%"], "Write it as a plain number. If its"),
    ],
)
def test_a_column_in_two_spellings_is_refused(values, message, shell):
    write("x;k\n" + "".join(f"{value};a\n" for value in values))
    assert message in shell.refuse("fit data.csv -c x")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Report,,\n,,\nname,city,job\na,b,c\n", ["name", "city", "job"]),
        ("Report,,\nBy:,Ann,\n,,\nx,y,z\n1,2,3\n", ["x", "y", "z"]),
        ("Report,,\n,a,b\n0,1,2\n", ["column0", "a", "b"]),
        ("x,,\n1,2,3\n4,5,6\n", ["x", "column1", "column2"]),
        ("room name\nRoom 1\nRoom 2\n", ["room name"]),
    ],
)
def test_a_title_is_told_from_a_header(text, names, shell):
    write(text)
    shell.run("fit data.csv --kinds all -o bins.json")
    assert list(cutwise.load("bins.json").partitions_) == names


def test_times_of_day_and_short_years(shell):
    born = dt.date.today().year - 70
    write(f"x\n1/13/{born % 100:02} 12:05 AM\n1/2/24 1:30:15.5 pm\n")
    expected = f"{born}-01-13T00:05", "2024-01-02T13:30:15.5"
    assert value_range(shell) == tuple(map(np.datetime64, expected))


def test_text_in_a_typed_file(shell):
    columns = {"rate": ["8.5%", "1.25%", " "], "code": ["1", "2", "1"], "day": ["31.01.2024"] * 3}
    pd.concat([pd.DataFrame(columns)] * 9).to_parquet("data.parquet", index=False)
    shell.run("fit data.parquet --kinds all -o bins.json")
    found = cutwise.load("bins.json").partitions_
    assert [bins.kind for bins in found.values()] == ["number", "category", "time"]
    assert found["rate"].value_range == (1.25, 8.5)


def test_the_fit_settles_what_a_later_file_leaves_open(shell):
    write("x;day;k\n0,5;31/01/2024;?\n9;01/03/2024;a\n")
    cuts = "--cuts x=5 --cuts day=2024-01-15 --cuts k=a"
    shell.run(f"fit data.csv --kinds all --na ? {cuts} -o bins.json")
    cutwise.save(cutwise.load("bins.json"), "again.json")
    write("x;day;k\n1.200;01/02/2024;?\n")
    expected = "x,day,k\n1,1,\n"
    assert shell.run("apply again.json data.csv --missing propagate").stdout == expected
    assert shell.run("apply again.json data.csv --na '' --missing bin").stdout.endswith(",1\n")
    write("x,day,k\n1.200,2024-02-01,?\n")
    assert shell.run("apply again.json data.csv --missing propagate").stdout == "x,day,k\n0,1,\n"


def test_edits_keep_the_reading_and_a_new_fit_drops_it(shell):
    write("x\n1\n?\n9\n")
    shell.run("fit data.csv --na ? --cuts 5 -o bins.json")
    cutwise.save(edited := cutwise.load("bins.json").remove_cut("x", 5), "edited.json")
    assert shell.run("apply edited.json data.csv").stdout == "x\n0\n1\n0\n"
    cutwise.save(edited.fit(pd.DataFrame({"x": [1, 9]})), "refitted.json")
    assert "--na" in shell.refuse("apply refitted.json data.csv")


def test_a_saved_layout_yields_to_a_header(shell):
    write("1:7\n9:7\n")
    shell.run("fit data.csv --sep : --names x,k -c x --cuts 5 -o bins.json")
    assert shell.run("apply bins.json data.csv").stdout == "x,k\n0,7\n1,7\n"
    write("k,x\n7,1\n")
    assert shell.run("apply bins.json data.csv").stdout == "k,x\n7,0\n"


@pytest.mark.parametrize(
    "reading",
    [
        None,
        {"flags": {}},
        {"flags": {"na": "?"}, "columns": {}},
        {"flags": {"skip": -1}, "columns": {}},
        {"flags": {"output": "x"}, "columns": {}},
        {"flags": {"encoding": "base64"}, "columns": {}},
        {"flags": {"time_format": ["%Q"]}, "columns": {}},
        {"flags": {}, "columns": {"x": {"decimal": ";"}}},
    ],
)
def test_a_damaged_reading_is_refused(reading, shell):
    cutwise.save(cutwise.FixedDiscretizer([2]).fit([[1]]), path := Path("bins.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"reading": reading}))
    with pytest.raises(ValueError, match=r"is damaged: .*reading"):
        cutwise.load(path)
