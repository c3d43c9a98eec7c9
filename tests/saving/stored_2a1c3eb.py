"""An object of every kind that a user can hold, and what each of them says.

A build of 2a1c3eb, which wrote format version 3 without setups, ran this program once to fill the
folder ``without_setups``. That is never made again.
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import cutwise
from cutwise import study
from releases.program import plain

ROWS = np.arange(240)
X = pd.DataFrame({"age": ROWS * 7 % 40 + 20.0, "debt": ROWS % 11 / 2})
Y = ((X["age"] > 45) ^ (ROWS % 7 == 0) | (ROWS % 3 == 0) & (ROWS % 2 == 0)).to_numpy(int)
TABLE = X.assign(
    home=np.resize(["rent", "own", "boat"], 240),
    day=pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS % 30, "D"),
)
WEIGHTS, AMOUNTS = 1 + ROWS % 4 / 3, np.where(ROWS == 5, 1e9, X["age"] * 1.5 + ROWS % 5 / 7)
SMALL = {"n_neurons": 3, "random_state": 0}
SAVED = ("table", "card", "joint card", "rules", "committee")


def discretizers():
    table = cutwise.TableDiscretizer("gini", kinds="all", encode="woe", drop_one_bin=True)
    table = table.fit(TABLE, Y, WEIGHTS).set_cuts("age", [30, 46], TABLE, Y, WEIGHTS)
    stream = cutwise.TableDiscretizer("gini", kinds="all").partial_fit(TABLE, Y, WEIGHTS)
    return {
        "table": table,
        "stream": stream,
        "stream of amounts": cutwise.VarianceDiscretizer().partial_fit(X, AMOUNTS),
        "unfitted": cutwise.TableDiscretizer(cutwise.FuzzyCutDiscretizer("gini")),
        "groups": table.partitions_["home"],
        "times": table.partitions_["day"],
        "edit": table.edits_[0],
        "validation": table.validate(TABLE, Y, WEIGHTS),
        "method": cutwise.methods()["mdlp"],
    }


def models():
    rules = cutwise.FuzzyRuleClassifier(max_rules=2).fit(X, Y)
    return {
        "card": cutwise.Scorecard("gini", min_iv=0.05).fit(TABLE, Y, WEIGHTS),
        "joint card": cutwise.Scorecard().fit(TABLE, Y),
        "rules": rules,
        "rule": rules.rules_[0],
        "committee": cutwise.CommitteeClassifier("frequency", **SMALL).fit(X, Y),
        "opelm": cutwise.OPELMClassifier(**SMALL).fit(X, Y),
        "regressor": cutwise.OPELMRegressor(**SMALL).fit(X, X["age"]),
        "clusters": cutwise.MuFCM(2, random_state=0).fit(X),
    }


def studies():
    datasets = {f"from {start}": (X[start::2], Y[start::2]) for start in (0, 1)}
    comparison = study.compare(datasets, ["width", "gini"], cv=2)
    scores = np.array([[0.1, 0.5, 0.6], [0.2, 0.3, 0.9], [0.1, 0.6, 0.4], [0.3, 0.5, 0.8]])
    return {
        "comparison": comparison,
        "ranking": study.friedman(dict(zip("abc", scores.T, strict=True))),
        "signed ranks": study.wilcoxon(scores[:, 0], scores[:, 1]),
    }


def objects():
    return discretizers() | models() | studies()


READINGS = {
    "unfitted": lambda table: table.method.discretizer,
    "groups": lambda groups: [groups.labels, groups.matches_twins],
    "times": lambda times: [times.labels, times.counts],
    "edit": lambda edit: [edit.column, edit.name, edit.description],
    "validation": lambda validation: validation.bins["weight"],
    "method": lambda method: [method.name, method.supervised, method.stop],
    "rule": lambda rule: [rule.text, rule.points],
    "comparison": lambda comparison: [result.scores for result in comparison.results],
    "ranking": lambda ranking: ranking.pvalue,
    "signed ranks": lambda ranks: ranks.pvalue,
}


def use(name, value):
    """What it says, in JSON's types."""
    if name in READINGS:
        return plain(READINGS[name](value))
    rows = TABLE[list(value.feature_names_in_)][:12]
    methods = ("transform", "predict", "predict_proba", "reasons")
    return plain([getattr(value, method)(rows) for method in methods if hasattr(value, method)])


def record(folder):
    made = objects()
    (folder / "objects.pickle").write_bytes(pickle.dumps(made | {"function": cutwise.discretize}))
    for name in SAVED:
        cutwise.save(made[name], folder / f"{name.replace(' ', '-')}.json")
    lines = [f"{json.dumps(name)}: {json.dumps(use(name, made[name]))}" for name in made]
    (folder / "results.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    record(Path(sys.argv[1]))
