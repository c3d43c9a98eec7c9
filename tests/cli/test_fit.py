import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cutwise import TableDiscretizer, load
from cutwise._cli.flags import MethodOptions
from support.catalogue import EVERY, make

NUMERIC = ["age", "income", "visits"]


def partitions(shell, flags):
    shell.run(f"fit {flags} -o bins.json")
    return load("bins.json").partitions_


@pytest.mark.parametrize("method", [name for name in EVERY if name != "logrank"])
def test_every_method_gives_the_fit_in_memory(method, shell, loans):
    cuts = "--cuts 0.5,2.5" if method == "fixed" else ""
    weights = "--weight id --weight-type frequency"
    target = "visits" if method == "variance" else "class"
    found = partitions(shell, f"loans.csv -t {target} {weights} -c age,income -m {method} {cuts}")
    expected = make(method, weight_type="frequency")
    expected.fit(loans[NUMERIC[:2]], loans[target], loans["id"].astype(int))
    assert found == expected.partitions_


def test_every_parameter_has_a_flag():
    parameters = {key for method in EVERY for key in make(method).get_params(deep=False)}
    assert parameters - {field.name for field in fields(MethodOptions)} == {"n_jobs", "cv"}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", make("mdlp")),
        ("-m width --bins 3 --trim 0.1", make("width", n_bins=3, trim=0.1)),
        ("-m chimerge --alpha 0.5 --min-bin-size 12", make("chimerge", alpha=0.5, min_bin_size=12)),
        ("-m gini --p 3 --min-bin-size 0.3", make("gini", p=3, min_bin_size=0.3)),
        ("-m fcm --m 1.5 --shoulders", make("fcm", m=1.5, shoulders=True)),
        ("-m monotonic --pos-label BAD", make("monotonic", pos_label="bad")),
        ("--special 0 --special VISITS=3", make("mdlp", special=[[0], [0], [0, 3]])),
        ("--cuts 1 --cuts age=30,60", make("fixed", cuts=[[30, 60], [1], [1]])),
        (
            "-m fuzzy-cut --discretizer width --bins 3 --overlap coverage",
            make("fuzzy-cut", discretizer=make("width", n_bins=3), overlap="coverage"),
        ),
    ],
)
def test_flags_reach_the_method(flags, expected, shell, loans):
    found = partitions(shell, f"loans.csv -t class {flags}")
    assert found == expected.fit(loans[NUMERIC], loans["class"]).partitions_


def test_the_saved_file_serves_python(shell, loans):
    printed = shell.run("fit loans.csv -t class --encode label -o -").stdout
    assert json.loads(printed)["format"]
    Path("bins.json").write_text(printed, encoding="utf-8")
    expected = TableDiscretizer(encode="label").fit_transform(loans, "class")
    pd.testing.assert_frame_equal(load("bins.json").transform(loans), expected)


def test_results_and_messages_are_kept_apart(shell, loans):
    result = shell.run("fit loans.csv -t class -x visits")
    assert [line.split()[0] for line in result.stdout.splitlines()[2:]] == ["age", "income"]
    assert result.stderr.splitlines() == [
        "Fitted 2 columns on 90 rows.",
        "Classes of 'class': 'bad', 'good'",
        "Left alone: 'id' (codes such as '000'; to bin it, name it in --columns)",
        "Left alone: 'name' (text, such as '#1')",
        "Left alone: 'visits' (excluded)",
        "To bin categories and times too, pass --kinds all, or name them in --columns.",
        "The bins were not saved. To keep them, pass -o bins.json.",
    ]


def test_columns_are_chosen_by_name(shell, loans):
    loans.rename(columns={"age": "a,ge", "visits": 'it\'s "v"'}).to_csv("odd.csv", index=False)
    assert list(partitions(shell, "odd.csv -c a,ge -c Income,id")) == ["id", "a,ge", "income"]
    assert list(partitions(shell, "odd.csv")) == ["a,ge", "income", 'it\'s "v"']


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
def test_several_files_are_one_table(suffix, shell, loans):
    expected = partitions(shell, "loans.csv -t class")
    ordered = loans.sort_values("class")
    for number, part in enumerate([ordered[:10], ordered[10:].iloc[:, ::-1], ordered[:0]]):
        write = part.to_parquet if suffix == "parquet" else part.to_csv
        write(f"part[{number}].{suffix}", index=False)
    # As a wildcard, the first name would match this file.
    Path(f"part0.{suffix}").touch()
    names = " ".join(f"part[{number}].{suffix}" for number in range(3))
    assert partitions(shell, f"{names} -t class") == expected
    assert partitions(shell, f"'part?[0-2]?.{suffix}' -t class") == expected


def test_parquet_types(shell):
    x = np.arange(40)
    table = pd.DataFrame({"f": (x / 10).astype("f4"), "n": pd.array([None, *x[1:]], "Int64")})
    others = {"text": x.astype(str), "when": pd.Timestamp(0), "flag": x > 3, "y": x >= 15}
    table.assign(**others).to_parquet("data.parquet")
    said = shell.run("fit data.parquet -t y --pos-label false -o bins.json").stderr
    assert (
        load("bins.json").partitions_
        == make("mdlp", pos_label=False).fit(table, x >= 15).partitions_
    )
    assert "'text' (stored as text" in said
    assert "'flag' (of type bool)" in said
    assert partitions(shell, "data.parquet -t y -c text")["text"].cuts.tolist() == [14.5]
    assert partitions(shell, "data.parquet -c flag")["flag"].cuts.tolist() == [0.5]


def test_heavy_cells_are_read_again_in_any_batches(shell, batch_rows):
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.lognormal(0, 9, 9000), 1e9 + rng.random(9000) * 1e-2])
    table = pd.DataFrame({"x": x, "few": np.arange(18_000) % 5, "y": x > 1e9 + 0.005})
    table.to_parquet("sorted.parquet")
    table.sample(frac=1, random_state=0).to_parquet("shuffled.parquet")
    expected = partitions(shell, "sorted.parquet -t y --max-cells 3000")
    batch_rows(4096)
    said = shell.run("fit shuffled.parquet -t y --max-cells 3000 -o bins.json").stderr
    assert load("bins.json").partitions_ == expected
    assert "Coarsened: 'x' has over 3,000 distinct values" in said
    assert 0 == expected["few"].coarseness < expected["x"].coarseness <= 0.001
    assert expected["x"].cuts[0] == pytest.approx(1e9 + 0.005, abs=1e-5, rel=0)
    counts = partitions(shell, "sorted.parquet -c x --cuts 0.7 --max-cells 50")["x"].counts
    assert counts[:2, 0].tolist() == [(x < 0.7).sum(), (x >= 0.7).sum()]


def test_numeric_labels_and_unlabelled_rows(shell):
    Path("data.csv").write_text("x,y\n1,1\n2,1.0\n3,NA\n4,10\n5,2\n6,\n")
    assert "row 3: the target 'y' is missing" in shell.refuse("fit data.csv -t y")
    said = shell.run("fit data.csv -t y --skip-unlabelled").stderr
    assert "on 4 rows.\nClasses of 'y': 1, 2, 10\nLeft out 2 unlabelled rows." in said


def test_a_warning_is_one_line(shell, loans):
    said = shell.run("fit loans.csv -m fcm --max-iter 1 -c age").stderr
    assert said.startswith(
        "Warning: method 'fcm' reached --max-iter on 'age'. Raise --max-iter or --tol.\n"
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-t nope", "--target 'nope' is not among the columns ['id', 'name', 'age',"),
        ("-t age -m mdlp", "the target 'age' has fractions"),
        ("-t class -c class", "named by two of"),
        ("-m mdlp", "needs class labels. Name their column with --target"),
        ("--encode woe", "--encode woe needs class labels"),
        ("-m magic", "--method must be one of width, frequency"),
        ("-t class --bins 3", "method 'mdlp' has no --n-bins. It takes"),
        ("--bins 0", "--n-bins must be an integer from 1"),
        ("-m fixed", "needs --cuts"),
        ("--cuts age=1", "--cuts has none for column 'income'"),
        ("--special x", "--special takes numbers"),
        ("--special name=1", "--special column 'name' is not among"),
        ("-t class --pos-label fine", "'fine' is not among the classes ['bad', 'good']"),
        ("-w income", "row 6: the weight 'income' is missing"),
        ("-w name", "column 'name' has 0 numbers"),
        ("-x age,income,visits", "no numeric column to bin"),
        ("--missing error", "column 'income' has missing values"),
        ("--encoding base64", "--encoding must be one of Python's"),
        ("--quote ab", "--quote must be one ASCII character"),
        ("--thousands . --decimal .", "must differ"),
        ("-o loans.csv", "is also an input"),
        ("-o nowhere/bins.json", "there is no folder nowhere"),
        ("-o .", "is a folder"),
    ],
)
def test_bad_flags(flags, message, shell, loans):
    assert message in shell.refuse(f"fit loans.csv {flags}")
