"""ARFF and KEEL files."""

import datetime as dt
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import arff

import cutwise
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.options import ReadOptions

HEADER = "@relation r\n@attribute x numeric\n@attribute k {a,b}\n@data\n"
ROWS = {"x": [1.5, None, 0.0], "k": ["b", "a", None]}


def read(text, path=Path("data.arff"), **options):
    path.write_bytes(text.encode())
    files = Files([str(path)], ReadOptions(**options))
    return pa.concat_tables(part.table for part in files.read(files.names, "")).to_pydict()


@pytest.mark.parametrize("n_rows", [1, 100])
@pytest.mark.parametrize(
    "text",
    [
        HEADER + "1.5,b\n?,a\n0,?\n",
        HEADER + "1.5,b\n?,a\n0,?",
        "\ufeff" + (HEADER + "1.5,b\n?,a\n0,?\n").replace("\n", "\r\n"),
        (HEADER + "1.5,b\n?,a\n0,?\n").replace("\n", "\r"),
        HEADER + "\n '1.5' , \"b\" \n  \n?,'a',\n0.0E0,\n\n",
        HEADER + "1.5 b\n?\t'a'\n0   ?\n",
        HEADER + "{0 1.5, 1 'b'}\n{ 0 ? }\n{1 ?}\n",
        HEADER + "% it's, a comment\n1.5,'b'% one, two\n{0 ?} % sparse\n0,? %\n%\n",
        "% It's\n\n@RELATION 'a b'\n@ATTRIBUTE\t'x'\tREAL % it's\n  @Attribute \"k\" { 'a', b }\n"
        "@DATA % rows\n1.5,b\n?,a\n0,?\n",
        "@relation r\n@attribute x real[0.0,1.5]\n@attribute k{a, b}\n@inputs x\n@outputs k\n"
        "@data\n1.5, b\n<null>, a\n0, <null>\n",
        "@relation r\n@attribute x integer [0, 1]\n@attribute k {a b}\n@input x\n@output k\n"
        "@data\n1.5, b\n?, a\n0, ?\n",
    ],
)
def test_every_spelling_gives_the_same_rows(text, n_rows, shell, batch_rows):
    batch_rows(n_rows)
    assert read(text) == ROWS


def test_marks_inside_values_are_text(shell):
    levels = r"""'?', 'a, b', 'it\'s', "5% {x}", 10%, 5', no checking, 'l\n\u00e9\\', ''"""
    rows = "\n".join(
        f"{n}, {level}" for n, level in enumerate(levels.replace("a, b", "a;b").split(", "))
    )
    text = f"@relation r\n@attribute Chest pain real\n@attribute 'k {{1}}' {{{levels}}}\n@data\n"
    assert read(text + rows.replace(";", ", ")) == {
        "Chest pain": list(range(9)),
        "k {1}": ["?", "a, b", "it's", "5% {x}", "10%", "5'", "no checking", "l\né\\", ""],
    }


@given(st.lists(st.text("ab ,'\"\\%{}?\né", max_size=4), min_size=1, max_size=4), st.booleans())
def test_any_quoted_level_comes_back(tmp_path_factory, levels, is_sparse):
    escapes = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n"})
    spelt = [f"'{level.translate(escapes)}'" for level in levels]
    rows = [f"{{1 {own},2 {own}}}" if is_sparse else f"0,{own},{own}" for own in spelt]
    header = HEADER.replace("a,b", ",".join(spelt)).replace("@data", "@attribute s string\n@data")
    found = read(header + "\n".join(rows), tmp_path_factory.getbasetemp() / "levels.arff")
    assert found == {"x": [0] * len(levels), "k": levels, "s": levels}


def test_dates_and_markers(shell):
    text = (
        "@relation r\n@attribute a date\n@attribute b DATE \"dd/MM/yyyy 'at' HH:mm\"\n"
        "@attribute x real\n@attribute k {u}\n@data\n"
        "2024-01-31T09:30:00,'01/02/2024 at 10:15',-999,NA\n?,?,1,u\n"
    )
    assert read(text, na=["-999", "NA"]) == {
        "a": [dt.datetime(2024, 1, 31, 9, 30), None],
        "b": [dt.datetime(2024, 2, 1, 10, 15), None],
        "x": [None, 1],
        "k": [None, "u"],
    }


@pytest.mark.parametrize(
    ("pattern", "text", "years_ahead", "milliseconds"),
    [
        ("yy-MM-dd ss.SSS", "{short:02}-01-02 00.5", -70, 5),
        ("yy-MM-dd ss.S", "{short:02}-01-02 00.050", 19, 50),
        ("yy-MM-dd", "{year}-01-02", 30, 0),
        ("yyyyMMddssSSS", "{year}010200500", 0, 500),
    ],
)
def test_dates_are_read_as_in_java(pattern, text, years_ahead, milliseconds, shell):
    year = dt.date.today().year + years_ahead
    value = text.format(year=year, short=year % 100)
    found = read(f"@attribute t date '{pattern}'\n@data\n'{value}'\n")
    assert found == {"t": [dt.datetime(year, 1, 2, microsecond=1000 * milliseconds)]}


@pytest.fixture
def people(shell):
    """Saved as people.arff, and with KEEL's header as people.dat."""
    rng = np.random.default_rng(0)
    age, zone = rng.normal(45, 12, 120).round(1), rng.choice(["1", "2", "3"], 120)
    table = pd.DataFrame({"id": np.arange(120.0), "age": age, "zone": zone})
    table["class"] = np.where((age < 35) | (zone == "2"), "bad", "good")
    table.loc[::17, "age"] = np.nan
    header = (
        "@relation people\n@attribute id integer\n@attribute age real\n@attribute zone {1,2,3}\n"
        "@attribute class {good,bad}\n"
    )
    rows = "@data\n" + table.to_csv(header=False, index=False, na_rep="?")
    Path("people.arff").write_text(header + rows)
    Path("people.dat").write_text(header + "@inputs age, zone\n@outputs class\n" + rows)
    return table


def test_the_rows_are_scipys(people):
    expected, _ = arff.loadarff("people.arff")
    found = read(Path("people.arff").read_text())
    np.testing.assert_array_equal(np.array(found["age"], float), expected["age"])
    assert found["zone"] == expected["zone"].astype(str).tolist()


def test_fit_and_apply_take_nominal_digits_for_categories(shell, people):
    assert "Left alone: 'zone' (nominal)" in shell.run("fit people.arff -t class").stderr
    Path("people.arff.gz").write_bytes(gzip.compress(Path("people.arff").read_bytes()))
    expected = cutwise.discretize(people, "class", kinds="all", exclude=["id"])
    for flags in "people.arff.gz -t class -c age,zone", "people.dat --kinds all":
        shell.run(f"fit {flags} -o bins.json")
        assert cutwise.load("bins.json").groups_["zone"] in (
            [["1", "3"], ["2"]],
            [["2"], ["1", "3"]],
        )
        shell.run("apply bins.json people.arff -o out.parquet")
        assert pd.read_parquet("out.parquet").to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize(
    ("kind", "n_values", "command", "said"),
    [
        ("numeric", 4, "fit", "is continuous"),
        ("numeric", 30, "fit", "is continuous"),
        ("numeric", 4, "fit -m mdlp", "Classes of"),
        ("numeric", 2, "fit", "Classes of"),
        ("numeric", 2, "scorecard", "Classes of"),
        ("{0,1}", 2, "scorecard", "Classes of"),
        (f"{{{','.join(map(str, range(30)))}}}", 30, "fit", "Classes of"),
    ],
)
def test_the_header_says_what_the_target_holds(kind, n_values, command, said, shell):
    rows = "".join(f"{x},{x % 2}.5,{x * n_values // 120}\n" for x in [*range(120)] * 2)
    header = f"@attribute x real\n@attribute k {{0.5,1.5}}\n@attribute y {kind}\n@data\n"
    Path("data.arff").write_text(header + rows)
    assert said in shell.run(f"{command} data.arff -t y --kinds all").stderr


def test_keel_names_the_roles(shell, people):
    notes = shell.run("fit people.dat").stderr
    assert "Classes of 'class'" in notes
    assert "'id' (not in @inputs)" in notes
    assert "frequency" in shell.run("fit people.dat -t ''").stdout
    assert "Classes of 'zone'" in shell.run("fit people.dat -t zone -c id").stderr


def test_bins_of_a_file_that_was_read_as_csv_still_apply(shell, people):
    shell.run("fit people.arff --no-header --na ? -t column3 -c column1 -o old.json")
    shell.run("fit people.arff -t column3 -c column1 -o new.json")
    assert len({shell.run(f"apply {n}.json people.arff").stdout for n in ("old", "new")}) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,a\n2\n", "line 6: '2' has too few values for 2 attributes"),
        (HEADER + "1,a,3\n", "line 5: '1,a,3' has too many values"),
        (HEADER + "1,a\n2,c\n", "row 2: column 'k' holds 'c', which is not among its declared"),
        (HEADER + "1,a\n% c\n 2x,a\n", "row 2: column 'x' holds '2x', not a number"),
        (HEADER + "1,'a\n2,b'\n", "quotation mark is not closed"),
        (HEADER + "1,'a\n% c\n", 'line 5: "1,\'a" has a quotation mark that is not closed'),
        (HEADER + "1,a,{5}\n", "ends in a weight"),
        (HEADER + "{2 1}\n", "from 0 to 1, once each"),
        (HEADER + "{0 1, 0 2}\n", "once each"),
        (HEADER + "{0 12\n", "is not a sparse row"),
        (HEADER, "there are no rows"),
        (HEADER[:-6], "has no @data line"),
        (HEADER[:-6] + "1,a\n", "line 4: '1,a' is not expected"),
        (HEADER.replace(" k ", " x "), "line 3: the attribute 'x' is declared twice"),
        (HEADER.replace("numeric", "float"), "line 2: the attribute 'x float' needs a name"),
        (HEADER.replace("numeric", "relational"), "is relational"),
        (HEADER.replace("{a,b}", "{'a,b}"), "is not closed"),
        (HEADER.replace("@data", "@outputs y\n@data"), "@outputs names 'y', which is no attribute"),
        (HEADER.replace("numeric", "date") + "31/01/2024,a\n", "not a date of the form"),
        (HEADER.replace("numeric", "date yyyy-ww") + "2024-05,a\n", "'ww' in its date format"),
    ],
)
def test_a_fault_is_named(text, message, shell):
    Path("data.arff").write_text(text)
    assert message in shell.refuse("fit data.arff --kinds all")
