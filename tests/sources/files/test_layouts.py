"""Files as people save them give the cuts of the clean file, or a refusal that names the flag."""

import csv
import gzip
import re
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest

from cutwise import load

FIT = "fit data.csv --target class -m frequency -o bins.json"


def saved(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def with_line(table, position, line):
    lines = saved(table).splitlines(keepends=True)
    return "".join([*lines[:position], line, *lines[position:]])


def formatted(table, **marks):
    income = table.income.map(lambda x: "" if x != x else f"{x:,}".translate(str.maketrans(marks)))
    return table.assign(income=income)


def write(content):
    Path("data.csv").write_bytes(content.encode() if isinstance(content, str) else content)


def assert_like_clean(shell, flags=""):
    shell.run(f"{FIT} {flags}")
    shell.run("fit loans.csv --target class -m frequency -o clean.json")
    assert list(load("bins.json").partitions_.values()) == [
        *load("clean.json").partitions_.values()
    ]


SAME = {
    "semicolons": lambda t: saved(t, sep=";"),
    "tabs": lambda t: saved(t, sep="\t"),
    "pipes": lambda t: saved(t, sep="|"),
    "BOM": lambda t: "\ufeff" + saved(t),
    "BOM before a quoted header": lambda t: "\ufeff" + saved(t.iloc[:, [5, 2, 3, 4]], quoting=1),
    "CRLF": lambda t: saved(t).replace("\n", "\r\n"),
    "CR": lambda t: saved(t).replace("\n", "\r"),
    "mixed line ends": lambda t: saved(t).replace("\n", "\r\n", 30).replace("d\n", "d\r", 9),
    "lines of blanks": lambda t: " \n" + with_line(t, 9, "  \n\t\r\n") + " ",
    "a separator after each row": lambda t: saved(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "no final line end": lambda t: saved(t).rstrip(),
    "all quoted": lambda t: saved(t, quoting=csv.QUOTE_ALL),
    "blank lines": lambda t: "\n\n" + with_line(t, 9, "\n\n") + "\n\n",
    "blank CRLF lines": lambda t: ("\n\n" + with_line(t, 9, "\n\n")).replace("\n", "\r\n"),
    "empty rows": lambda t: ",,,,,\n" + with_line(t, 9, ",,,,,\n") + ",,,,,\n",
    "empty last column": lambda t: saved(t).replace("\n", ",\n"),
    "upper case header": lambda t: saved(t.rename(columns=str.upper)),
    "blanks around fields": lambda t: saved(t.iloc[:, 2:]).replace(",", " , "),
    "NA": lambda t: saved(t, na_rep="NA"),
    "#N/A at the start of a row": lambda t: saved(t.iloc[:, 2:], na_rep="#N/A"),
    "exponents": lambda t: saved(t, float_format="%.8E"),
    "line ends in a field": lambda t: saved(t.assign(name="two\nlines")),
    "long texts": lambda t: saved(t.assign(name="Dear Sir, or Madam\n" * 900), sep=";"),
    "dates with dots": lambda t: saved(t.assign(name="01.02.2024")),
    "decimal commas": lambda t: saved(t, sep=";", decimal=","),
    "thousands": lambda t: saved(formatted(t)),
    "points between thousands": lambda t: saved(
        formatted(t, **{",": ".", ".": ","}), sep=";", decimal=","
    ),
    "blanks": lambda t: saved(t.iloc[:, 2:], sep=" ", na_rep="NA"),
    "aligned": lambda t: t.iloc[:, 2:].to_string(index=False),
    "padded title": lambda t: "Loans,,,,,\n,,,,,\n" + saved(t),
    "title": lambda t: "Loans of 2024\n\n" + saved(t),
    "Excel's separator line": lambda t: "sep=;\n" + saved(t, sep=";"),
}


@pytest.mark.parametrize("variant", SAME)
def test_the_same_cuts(variant, shell, loans):
    write(SAME[variant](loans))
    assert_like_clean(shell)


NAMES = "id,name,age,income,visits,class"
AMBIGUOUS = {
    "--na '?'": lambda t: saved(t, na_rep="?"),
    "--header-rows 2": lambda t: with_line(t, 1, ",,years,EUR,count,\n"),
    "--encoding latin-1": lambda t: saved(t).encode("latin-1"),
}


@pytest.mark.parametrize("flags", AMBIGUOUS)
def test_a_refusal_names_the_flag_that_settles_it(flags, shell, loans):
    write(AMBIGUOUS[flags](loans))
    assert flags in shell.refuse(FIT)
    assert_like_clean(shell, flags)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (lambda t: saved(t).encode("utf-16"), "--encoding utf-16"),
        (lambda t: saved(t, header=False), f"--names {NAMES}"),
        (lambda t: saved(t).removeprefix("id,"), f"--skip 1 --names {NAMES}"),
        (lambda t: with_line(t.iloc[:, 2:], 9, "% checked\n"), "--comment %"),
        (lambda t: saved(t, doublequote=False, escapechar="\\", quoting=1), "--escape '\\'"),
    ],
)
def test_other_flags(content, flags, shell, loans):
    write(content(loans))
    assert flags.split()[0] in shell.refuse(FIT)
    assert_like_clean(shell, flags)


@pytest.mark.parametrize(
    "encoding", ["cp1252", "mac_roman", "utf-16-be", "utf-16-le", "utf-32", "gb18030"]
)
def test_any_encoding(encoding, shell, loans):
    write(saved(loans.assign(name="5 € o’clock")).encode(encoding))
    assert "--encoding cp1252" in shell.refuse(FIT)
    assert_like_clean(shell, f"--encoding {encoding}")
    printed = shell.run(f"apply bins.json data.csv --encoding {encoding}").stdout
    assert printed.count(",5 € o’clock,") == 90


@pytest.mark.parametrize(
    ("mark", "encoding"), [("\ufeff", "utf-16-be"), ("\ufeff", "utf-16-le"), ("", "utf-16-le")]
)
def test_utf_16_in_either_order(mark, encoding, shell, loans):
    write((mark + saved(loans)).encode(encoding))
    assert_like_clean(shell, "--encoding utf-16")


def test_a_marker_in_the_first_row_does_not_make_it_a_header(shell):
    write("a,c,7,?\n" + "a,c,2,1\n" * 9)
    assert "could be names or data" in shell.refuse("fit data.csv")
    assert "on 10 rows" in shell.run("fit data.csv --na ?").stderr


def test_a_name_may_look_like_a_missing_marker(shell):
    write("EU,NA\n1,NA\n2,3\n")
    shell.run("fit data.csv -o bins.json")
    assert list(load("bins.json").partitions_) == ["EU", "NA"]


def test_decimal_commas_are_not_taken_for_separators(shell):
    write("".join(f"{n},5;{n},25\n" for n in range(9)))
    shell.refuse("fit data.csv")
    shell.run("fit data.csv --sep ';' --decimal , -m width --bins 2 -o bins.json")
    assert [cuts.tolist() for cuts in load("bins.json").cuts_] == [[4.5], [4.25]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "flags", "example"),
    [
        (["1"] * 30_000 + ["oops"], "", "oops"),
        ([""] * 30_000 + ["1", "2", "oops"], "", "oops"),
        (["?"] * 9 + ["1"], "", "?"),
        (["1", "2", "2024_01"], "", "2024_01"),
        (["1,000", "1,5"], "--thousands ,", "1,5"),
        (["1,5", "1.5"], "--decimal ,", "1.5"),
    ],
)
def test_stray_text_is_found_on_any_row(values, flags, example, shell):
    write("x;z\n" + "".join(f"{value};1\n" for value in values))
    assert re.search(
        f"column 'x' .* such as '{re.escape(example)}'", shell.refuse(f"fit data.csv {flags}")
    )
    assert "'x' (excluded)" in shell.run(f"fit data.csv {flags} --exclude x").stderr


def workbook(_):
    with zipfile.ZipFile("book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr(zipfile.ZipInfo("sheet.xml"), bytes(range(256)) * 20)
    return Path("book.xlsx").read_bytes()


def changed_gzip(table):
    """Without compression, only the checksum shows the change."""
    return gzip.compress(saved(table).encode(), compresslevel=0).replace(b",good", b",gold", 1)


DAMAGED = [
    ("data.csv", lambda t: "", "is empty"),
    ("data.csv", lambda t: "\n\n", "is empty"),
    ("data.csv", lambda t: saved(t[:0]), "there are no rows"),
    ("data.csv", lambda t: saved(t)[:-9], "line 91: .* too few fields"),
    ("data.csv", lambda t: saved(t) + '090,"Smi', "line 92: a quotation mark is not closed"),
    ("data.csv", lambda t: with_line(t, 9, "1,2,3,4,5,good,7\n"), "line 10: .* too many fields"),
    ("data.csv", lambda t: with_line(t, 9, "1,UTF-16,z\n"), "line 10: '1,UTF-16,z' has too few"),
    ("data.csv", lambda t: saved(t) + '1,2,3,4,5,"a\n1,2,3,4,5,b\n', "line 92: a quotation"),
    ("data.csv", lambda t: saved(t) + '1,2,3,4,5,"a\n1,2,3,4,5,"b"\n', "line 92: a quotation"),
    ("data.csv", lambda t: saved(t) + "Total: 90\n", "line 92: 'Total: 90' has too few"),
    ("data.csv", lambda t: saved(t) + saved(t), "column 'age' .* such as 'age'"),
    ("data.csv", lambda t: t.to_parquet(), "must be saved as CSV or Parquet"),
    ("data.csv", workbook, "CSV or Parquet"),
    ("data.csv", lambda t: t.to_json(), "data.csv"),
    ("data.csv.gz", lambda t: gzip.compress(saved(t).encode())[:-20], "gzip file is cut short"),
    ("data.csv.gz", saved, "gzip file is cut short or damaged, or is not one"),
    ("data.parquet", lambda t: t.to_parquet()[:-20], "cut short, damaged or not Parquet"),
    ("data.parquet", lambda t: t.to_parquet()[:9] + t.to_parquet()[900:], "damaged"),
    ("data.csv.gz", changed_gzip, "gzip file is cut short or damaged"),
    ("data.csv.zst", lambda t: pa.compress(saved(t).encode(), "zstd")[:-9], "zstd file is cut"),
    ("gzip_log.parquet", lambda t: t.to_parquet()[:-20], "^[^:]*: gzip_log.parquet is cut short"),
    ("data.parquet", saved, "cut short, damaged or not Parquet"),
]


@pytest.mark.parametrize(("name", "content", "message"), DAMAGED)
def test_a_damaged_file_leaves_the_output_whole(name, content, message, shell, loans):
    shell.run("fit loans.csv -o bins.json")
    data = content(loans)
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    assert re.search(message, shell.refuse(f"fit {name} -t class -o bins.json"))
    if message != "there are no rows":
        assert name in shell.refuse(f"apply bins.json {name} -o loans.csv")


def test_files_that_are_not_one_table(shell, loans):
    loans.drop(columns="age").to_csv("other.csv", index=False)
    loans.to_parquet("loans.parquet")
    assert "only one has ['age']" in shell.refuse("fit loans.csv other.csv")
    assert "all CSV or all Parquet" in shell.refuse("fit loans.csv loans.parquet")
    assert "absent.csv: no such file" in shell.refuse("fit absent.csv")
    assert "is a folder" in shell.refuse("fit .")
    assert "must be a regular file" in shell.refuse("fit -")
