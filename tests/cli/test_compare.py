"""The compare command's classifiers, data sets and folds."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit

from cutwise.study import compare

NUMBERS = ["age", "income", "visits"]
QUICK = "-t class -m mdlp,width --classifier tree"


def figures(text):
    """The printed table without its times."""
    return [line.split()[1:-2] for line in text.partition("\n\n")[0].splitlines()[2:]]


@pytest.mark.slow
def test_classifiers_encodings_and_scoring(shell, loans):
    flags = "--classifiers tree,logistic --encode woe --encode tree=ramp --scoring roc_auc --cv 3"
    result = shell.run(f"compare loans.csv -t class -m mdlp,raw {flags}")
    expected = compare(
        (loans[NUMBERS], loans["class"]),
        ["mdlp", None],
        classifier=["tree", "logistic"],
        encode={"tree": "ramp", "logistic": "woe"},
        scoring="roc_auc",
        cv=3,
    )
    assert figures(result.stdout) == figures(str(expected))


@pytest.mark.slow
def test_folds_from_a_column_or_from_files(shell, loans):
    folds = np.arange(90) // 30
    loans.assign(part=folds).to_csv("all.csv", index=False)
    for fold in range(3):
        loans[folds == fold].to_csv(f"test-{fold}.csv", index=False)
    data = loans[NUMBERS], loans["class"]
    expected = compare(data, ["mdlp", "width"], classifier="tree", cv=PredefinedSplit(folds))
    for flags in "all.csv --fold-column part", "test-*.csv --fold-files":
        assert figures(shell.run(f"compare {flags} {QUICK}").stdout) == figures(str(expected))
    both = shell.run(f"compare test-*.csv test-[01].csv --fold-files --separate {QUICK}").stdout
    assert figures(both)[:2] == figures(str(expected))
    assert "Mean ranks over 2 data sets" in both


def test_separate_files_are_ranked_past_a_failure(shell, loans):
    for name, levels in ("two", "ab"), ("three", "abc"):
        rows = "".join(f"{x},{levels[x * len(levels) // 60]}\n" for x in range(60))
        header = f"@relation r\n@attribute x real\n@attribute {name} {{a,b,c}}\n@data\n"
        Path(f"{name}.arff").write_text(header + rows)
    flags = "-m mdlp,monotonic --classifier naive-bayes --cv 2 --control monotonic --plot ranks.svg"
    result = shell.run(f"compare *.arff --separate {flags}")
    assert "Failed: three.arff, monotonic: ValueError" in result.stdout
    assert "naive-bayes: Mean ranks over 2 data sets" in result.stdout
    assert "against monotonic" in result.stdout
    assert "the target is the last attribute, 'three'" in result.stderr
    assert "critical difference" in Path("ranks.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--plot ranks.png", "two data sets or more with --separate"),
        ("--cv 3 --fold-files", "Pass one"),
        ("--fold-files", "gives one fold"),
        ("--fold-column income", "'income' has missing values"),
        ("--fold-column part", "--fold-column 'part' is not among the columns"),
        ("--fold-column visits -x visits", "must not be excluded"),
        ("--scoring auc", "--scoring must be 'kappa'"),
        ("--classifier svm", "--classifier must be one of"),
        ("--encode codes", "--encode must be one of"),
        ("--encode logistic=woe", "the name in --encode must be one of 'tree'"),
    ],
)
def test_bad_flags_are_named(flags, message, shell, loans):
    assert message in shell.refuse(f"compare loans.csv {QUICK} {flags}")


def test_a_wrong_seed_is_refused_by_its_flag(shell, loans):
    assert "--seed must be" in shell.refuse(f"compare loans.csv -t class -m width --seed {2**32}")
