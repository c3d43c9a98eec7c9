"""Categories, times and continuous targets, through the command."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutwise import Scorecard, TableDiscretizer, load, save

JOBS = ['a "b"', "50%", "c:\\d", "日本", "e ", "e", "x,y", "<=5"]


@pytest.fixture
def people(shell):
    """A table with every kind of column, which is also saved as people.csv."""
    rng = np.random.default_rng(0)
    job, day, member = rng.integers(0, 8, 400), rng.integers(0, 90, 400), rng.random(400) < 0.5
    risk = job % 2 + (day > 40) + member + rng.normal(0, 0.3, 400)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 400),
            "job": pd.Series(np.take(JOBS, job)).mask(np.arange(400) % 17 == 0),
            "zip": np.take(["007", "010", "100"], day // 30),
            "member": member,
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "seen": pd.Timestamp("2024-01-01", tz="Etc/GMT-2") + pd.to_timedelta(day * 7, "h"),
            "spent": risk.round(2),
            "bad": (risk > 1.5).astype(int),
        }
    )
    table.loc[3, ["opened", "seen"]] = pd.NaT
    table.to_csv("people.csv", index=False)
    return table


def fitted(shell, flags):
    shell.run(f"fit {flags} -o bins.json")
    return load("bins.json")


def write(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    Path("data.csv").write_text("".join(f"{','.join(row)}\n" for row in rows), encoding="utf-8")


def labels(shell, flags=""):
    shell.run(f"apply bins.json data.csv --encode label -o out.parquet {flags}")
    return pq.read_table("out.parquet")[0].to_pylist()


@pytest.mark.parametrize(
    ("suffix", "target", "flags", "parameters"),
    [
        ("csv", "bad", "--encode woe", {"encode": "woe"}),
        ("csv", "spent", "--encode mean --missing merge", {"encode": "mean", "missing": "merge"}),
        ("csv", "age", "--target-type continuous", {"target_type": "continuous"}),
        ("parquet", "spent", "--min-level-size 0.12", {"min_level_size": 0.12}),
        ("csv", "bad", "-m joint --encode effect", {"method": "joint", "encode": "effect"}),
        ("parquet", "bad", "--categorical age", {"categorical": ["age"]}),
    ],
)
def test_fit_and_apply_agree_with_python(
    suffix, target, flags, parameters, shell, people, batch_rows
):
    if suffix == "parquet":
        people["wait"] = people.opened - people.opened.min()
        people["grade"] = pd.cut(people.spent, 4, labels=["low", "fair", "good", "best"])
        people.to_parquet("people.parquet", row_group_size=150)
    batch_rows(128)
    found = fitted(shell, f"people.{suffix} -t {target} --kinds all {flags}")
    expected = TableDiscretizer(kinds="all", **parameters).fit(people, target)
    assert list(found.partitions_) == list(expected.partitions_)
    assert found.groups_ == expected.groups_
    assert all(map(np.array_equal, found.cuts_, expected.cuts_))
    shell.run(f"apply bins.json people.{suffix} -o out.parquet")
    names = list(found.partitions_)
    np.testing.assert_allclose(
        pd.read_parquet("out.parquet")[names], expected.transform(people)[names]
    )


@pytest.mark.slow
def test_which_columns_are_binned_as_what(shell, people):
    def kinds(flags):
        found = fitted(shell, f"people.csv -t bad -x age,spent {flags}").partitions_
        return {name: bins.kind for name, bins in found.items()}

    assert kinds("--kinds time") == {"opened": "time", "seen": "time"}
    assert kinds("-c job,zip,seen") == {"job": "category", "zip": "number", "seen": "time"}
    assert kinds("--categorical zip,opened") == {"zip": "category", "opened": "category"}
    assert kinds("--kinds category,number") == dict.fromkeys(["job", "zip", "member"], "category")
    assert "pass --kinds all" in shell.refuse("fit people.csv -t bad -x age,spent")


def test_what_is_missing_among_levels(shell):
    write(x=["NA", "nan", "", '""', " ", " ?", "a"], y=["1"] * 7)
    said = shell.run("fit data.csv -c x --na ? -o bins.json").stderr
    assert load("bins.json").groups_ == {"x": [[" ", "NA", "a", "nan"]]}
    assert "'NA' was taken as a level of 'x'. If it marks a missing value, pass --na NA" in said
    assert [at for at, own in enumerate(labels(shell, "--na ?")) if own == "missing"] == [2, 3, 5]
    said = shell.run("apply bins.json data.csv --na -").stderr
    assert "'x' has a level that training lacked in 1 row, such as ' ?'" in said
    assert labels(shell, "--unseen missing --na -")[5] == "missing"
    assert "row 6: column 'x' has the level ' ?'" in shell.refuse(
        "apply bins.json data.csv --unseen error --na -"
    )


@pytest.mark.parametrize(
    ("levels", "texts", "expected"),
    [
        ([True, False], ["TRUE", "f", "1", "NA"], ["{True}", "{False}", "{True}", "missing"]),
        ([7, 2.5], ["007", "7.0", " 2.50", "8"], ["{7}", "{7}", "{2.5}", "unseen"]),
        ([2**53 + 1, 2**53], [str(2**53 + 1)], [f"{{{2**53 + 1}}}"]),
        (["", "7"], ['""', "", "7", "07"], ['{""}', "missing", "{7}", "unseen"]),
    ],
)
def test_text_is_read_as_the_levels_that_python_fitted(levels, texts, expected, shell):
    table = pd.DataFrame({"x": pd.Series(levels, dtype=object)})
    save(TableDiscretizer(categorical=["x"], min_level_size=0).fit(table), "bins.json")
    write(x=texts, y=["a"] * len(texts))
    assert labels(shell) == expected


def test_booleans_that_python_fitted_as_numbers(shell):
    save(TableDiscretizer(columns=["x"]).fit(pd.DataFrame({"x": [True, False]})), "bins.json")
    write(x=["True", "false"])
    assert shell.run("apply bins.json data.csv").stdout == "x\n1\n0\n"
    write(x=["True", "y"])
    assert shell.refuse("apply bins.json data.csv").endswith("pass --na y.")


@pytest.mark.parametrize(
    ("texts", "flags", "low", "high"),
    [
        (["2024-02-01", " 9999-12-31", "NA"], "", "2024-02-01", "9999-12-31"),
        (
            ["2024-02-01T03:00+01", "2024-02-01 02:30:00 UTC"],
            "",
            "2024-02-01T02",
            "2024-02-01T02:30",
        ),
        (
            ["2024-02-01 00:00:00.000000001", "2024-02-02"],
            "",
            "2024-02-01T00:00:00.000000001",
            "2024-02-02",
        ),
        (
            ["2024-02-01", "9999-12-31 00:00:00.9999999"],
            "",
            "2024-02-01",
            "9999-12-31T00:00:00.999999",
        ),
        (["01/02/2024", "2/1/2024"], "--time-format %d/%m/%Y", "2024-01-02", "2024-02-01"),
        (["2024-02", "Dec-2023"], "", "2023-12-01", "2024-02-01"),
        (["20240201", "20240102"], "--time-format %Y%m%d", "2024-01-02", "2024-02-01"),
        (["?", "?", "2024-02-01"], "--na ?", "2024-02-01", "2024-02-01"),
    ],
)
def test_spellings_of_times(texts, flags, low, high, shell):
    write(x=texts)
    bins = fitted(shell, f"data.csv --kinds time {flags}").partitions_["x"]
    assert bins.value_range == (np.datetime64(low), np.datetime64(high))


@pytest.mark.parametrize(
    ("texts", "flags", "message"),
    [
        (["01/02/2024", "03/04/2024"], "", "comes first, pass --date-order dmy"),
        (["1 Feb 2024", "Dec-15"], "", "--time-format"),
        (["01/02/2024", "01/13/2024"], "--time-format %d/%m/%Y", "'01/13/2024' cannot be read"),
        (["01/02/2024"], "--time-format %d/%m/%Y --time-format %m/%d/%Y", "as different times"),
        (["2024-02-01", "2024-02-30"], "", "pass --na 2024-02-30"),
        (["?", "?", "2024-02-01"], "", "pass --na '?'"),
        (["2024-02-01", "2024-02-01T10:00Z"], "", "row 2: column 'x' mixes times with and without"),
        (["1", "2", "3+"], "", "pass --categorical 'x'"),
        (["$5", "12%", "7"], "", "mixes units, as in '$5' and '12%'"),
        (["a"], "--time-format dd/mm/yyyy", "--time-format must have a year"),
    ],
)
def test_doubtful_columns_do_not_become_levels(texts, flags, message, shell):
    write(x=texts, y=["a"] * len(texts))
    assert message in shell.refuse(f"fit data.csv --header --kinds all {flags}")


def test_special_values_and_cuts_of_each_kind(shell, people):
    special = "--special 18,e,2024-01-05 --special 'job=<=5,\"x,y\"' --special zip=007"
    found = fitted(shell, f"people.csv -c age,job,zip,opened --kinds all {special}").partitions_
    assert {name: bins.special for name, bins in found.items()} == {
        "age": (18,),
        "job": ("e", "<=5", "x,y"),
        "zip": ("e", "007"),
        "opened": (np.datetime64("2024-01-05"),),
    }
    people.assign(wait=people.opened - people.opened.min()).to_parquet("people.parquet")
    cuts = "--cuts 30,2024-02-01 --cuts 'wait=7d,8d 12h' --cuts job=e,50% --cuts job=日本"
    found = fitted(shell, f"people.parquet -c age,job,opened,wait {cuts}")
    assert found.groups_["job"][:2] == [["e", "50%"], ["日本"]]
    assert found.partitions_["opened"].labels[0] == "[-inf, 2024-02-01)"
    assert found.partitions_["wait"].labels[1] == "[7d, 8d 12h)"


def test_a_common_sentinel_spares_booleans(shell, people):
    found = fitted(shell, "people.csv -c age,member --special 0").partitions_
    assert (found["age"].special, found["member"].special) == ((0,), ())


def test_a_rare_spelling_goes_with_its_twin(shell):
    write(x=["own"] * 50 + ["rent"] * 50 + ["RENT "], y=["0"] * 50 + ["1"] * 50 + ["0"])
    shell.run("fit data.csv -c x -t y -o bins.json")
    write(x=["rent", "RENT ", "Rent", "own"])
    assert shell.run("apply bins.json data.csv").stdout.split() == ["x", "1", "1", "1", "0"]


def test_identifiers_are_binned_only_if_named(shell, people):
    people.assign(mail=[f"u{row}@a.org" for row in range(400)], id=range(400)).to_csv(
        "people.csv", index=False
    )
    for command in "fit --kinds all", "scorecard":
        said = shell.run(f"{command} people.csv -t bad -x spent -o bins.json").stderr
        assert "'mail', as it is an identifier" in said
        assert "@a.org" not in Path("bins.json").read_text(encoding="utf-8")
    assert "'id', as it is an identifier" in said
    assert list(fitted(shell, "people.csv -c mail").partitions_) == ["mail"]


@pytest.mark.slow
def test_the_target_decides_the_method(shell, people, batch_rows):
    batch_rows(16)
    assert "'age' is continuous" in shell.run("fit people.csv -t age -o bins.json").stderr
    assert {line.split()[1] for line in str(load("bins.json").overview()).splitlines()[2:]} == {
        "variance"
    }
    assert "'spent' is continuous" in shell.run("fit people.csv -t spent -m fuzzy-cut").stderr
    found = fitted(shell, "people.csv -t spent --target-type classes -c bad")
    assert len(found.partitions_["bad"].classes) == people.spent.nunique()
    people.assign(age=np.arange(400) % 30).to_csv("people.csv", index=False)
    assert "Pass --target-type classes or" in shell.refuse("fit people.csv -t age")
    people.assign(spent=people.spent.astype(object).mask(people.age == 30, "?")).to_csv(
        "people.csv"
    )
    assert "pass --na '?'" in shell.refuse("fit people.csv -t spent")


@pytest.mark.parametrize("command", ["fit", "scorecard"])
def test_weights_mean_what_they_do_in_python(command, shell, people):
    people = people[["age", "member", "bad"]].assign(w=np.arange(400) % 7 * 100)
    people.assign(bad=people.bad.mask(people.w == 0)).to_csv("people.csv", index=False)
    line = f"{command} people.csv -t bad -w w -o bins.json"
    assert "pass --weight-type frequency" in shell.refuse(line)
    for weight_type in "sampling", "frequency":
        shell.run(f"{line} --weight-type {weight_type}")
        expected = (TableDiscretizer if command == "fit" else Scorecard)(weight_type=weight_type)
        assert str(load("bins.json").table()) == str(expected.fit(people, "bad", "w").table())


def test_times_of_day_are_refused_in_flags(shell):
    write(x=["09:30", "10:15"] * 9, y=["1"] * 18)
    message = shell.refuse("fit data.csv --kinds all")
    assert message.endswith("name it in --exclude. If they are levels, name it in --categorical.")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--kinds text", "--kinds must be all, or"),
        ("--unseen no", "--unseen must be"),
        ("-t bad --target-type no", "--target-type must be"),
        ("--min-level-size 1.5", "--min-level-size"),
        ("-t spent -m mdlp", "pass --target-type continuous, with --method variance"),
        (
            "-t age -m mdlp --target-type continuous",
            "method 'mdlp' needs class labels, but --target-type continuous",
        ),
        ("-t job --target-type continuous", "column 'job' has 35 numbers"),
        ("--encode mean", "Name their column with --target"),
        ("-c opened --cuts 01/02/2024", "--cuts takes times"),
        ("-c job --cuts e", "--cuts needs a column's name for levels"),
        ("-t spent --pos-label 1", "--pos-label needs a --target of classes"),
        ("-c job --missing error", "column 'job' has missing values"),
    ],
)
def test_messages_name_flags(flags, message, shell, people):
    assert message in shell.refuse(f"fit people.csv {flags}")


def test_show_and_compare(shell, people):
    shell.run("fit people.csv -t bad -x spent --kinds all -o bins.json")
    assert "日本" in shell.run("show bins.json -c job").stdout
    flags = "-t bad -x spent --kinds all -m mdlp,mufcm --n-bins 2 --n-bins 3 --cv 2"
    rows = [line.split() for line in shell.run(f"compare people.csv {flags}").stdout.splitlines()]
    assert sum("mufcm" in row for row in rows) == 2
    assert sum("mdlp" in row for row in rows) == 1


def test_the_exported_query_agrees_with_apply(shell, people):
    shell.run("fit people.csv -t spent --kinds all --categorical age --encode label -o bins.json")
    shell.run("apply bins.json people.csv -o out.parquet")
    with duckdb.connect() as database:
        database.execute("CREATE TABLE people AS FROM 'people.csv'")
        found = database.execute(shell.run("export bins.json --table people").stdout).df()
    assert found.to_dict("list") == pq.read_table("out.parquet", columns=[*found]).to_pydict()


def test_a_type_that_cannot_be_binned(shell):
    pq.write_table(pa.table({"x": [[1], [2]], "n": [1, 2]}), "data.parquet")
    assert "'x' (of type list" in shell.run("fit data.parquet --kinds all").stderr
    assert "is of type list" in shell.refuse("fit data.parquet --categorical x")
