"""What users stored with release 0b5ad7c, the first to write format version 2.

A build of that release ran ``python stored_0b5ad7c.py`` once, and the folder is never made again.
Later releases only open the objects, and must get the recorded results from them.
"""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold

import cutwise
from releases.program import plain

FOLDER = Path(__file__).with_name("0b5ad7c")
TABLE = pd.read_csv(FOLDER / "input.csv", parse_dates=["opened"])
TABLE["grade"] = pd.Categorical(TABLE["grade"], list("ABCD"), ordered=True)
TABLE["waited"] = pd.to_timedelta(TABLE["waited"], "D")
TABLE["zoned"] = TABLE["opened"].dt.tz_localize("UTC")
X = TABLE.drop(columns=["bad", "tier", "spend", "weight"])
LOANS = TABLE.drop(columns=["tier", "spend", "zoned"])
NUMBERS = TABLE[["age", "debt", "noise"]]
COMPLETE = NUMBERS.fillna(1.0)
MIXED = X[["age", "debt", "home"]]
TABLES = {"X": X, "LOANS": LOANS, "NUMBERS": NUMBERS, "COMPLETE": COMPLETE, "MIXED": MIXED}
FIRST, SECOND = slice(0, 250), slice(250, None)
LATER_PARTS = {
    "mixed-stream": (LOANS[SECOND], "bad", "weight"),
    "amounts-stream": (NUMBERS[SECOND], TABLE["spend"][SECOND]),
}


def probe(table):
    """Some training rows, and then values that training lacked or had few of."""
    rows = table.iloc[::25].reset_index(drop=True)
    changes = {"home": ["boat", "RENT", None], "debt": [np.nan, 1e6, -5], "age": [-9, np.nan, 3]}
    for name, values in changes.items():
        if name in rows and (table is not COMPLETE):
            rows.loc[:2, name] = values
    return rows


def discretizers():
    """Each fitted discretizer, with the table that it transforms."""
    table, bad = cutwise.TableDiscretizer, TABLE["bad"]
    mixed = {"kinds": "all", "categorical": ["zip"], "special": {"age": [-9]}}
    yield "groups", table(encode="woe", **mixed).fit(LOANS, "bad", "weight"), LOANS
    times = table("frequency", kinds="time", n_bins=3, encode="label")
    yield "times", times.fit(X), X
    yield "time-sets", table("fcm", columns=["opened", "waited"]).fit(X), X
    yield "amounts", table(encode="mean", missing="merge", **mixed).fit(X, TABLE["spend"]), X
    yield "classes", table("modl", encode="token", **mixed).fit(X, TABLE["tier"]), X
    yield "joint", cutwise.JointDiscretizer(encode="effect").fit(X, bad, TABLE["weight"]), X
    trend = {"debt": "ascending"}
    joint = cutwise.JointDiscretizer(trend=trend, encode="effect")
    yield "joint-amounts", joint.fit(X, TABLE["spend"]), X
    yield "joint-classes", table("joint", encode="effect", **mixed).fit(X, TABLE["tier"]), X
    edited = edited_bins()
    yield "edits", edited, LOANS
    kept = table("gini", per_column={"home": FrozenEstimator(edited.select(["home"]))}, **mixed)
    yield "kept", kept.fit(LOANS, "bad"), LOANS
    yield "selected", table(**mixed).fit(LOANS, "bad").select(["debt", "home"]), LOANS
    yield "passed-target", table(encode="label").fit(LOANS, LOANS["bad"]), LOANS
    yield "dropped", table(drop_one_bin=True, unseen="missing", **mixed).fit(X, bad), X
    folds = KFold(3, shuffle=True, random_state=1)
    yield "folds", cutwise.ChiMergeDiscretizer(encode="woe", cv=folds).fit(NUMBERS, bad), NUMBERS
    strict = cutwise.MonotonicDiscretizer("unimodal", max_pvalue=0.05, encode="ramp")
    yield "monotonic", strict.fit(NUMBERS, bad), NUMBERS
    yield "mixture", cutwise.MixtureDiscretizer(2).fit(NUMBERS), NUMBERS
    yield "mufcm", table("mufcm").fit(NUMBERS), NUMBERS
    yield "fixed-sets", cutwise.FixedSetsDiscretizer([0, 5, 40]).fit(NUMBERS), NUMBERS
    yield "hartemink", cutwise.HarteminkDiscretizer(encode="items").fit(NUMBERS), NUMBERS
    yield "chi2", cutwise.Chi2Discretizer(max_bins=4).fit(NUMBERS, bad), NUMBERS


def edited_bins():
    bins = cutwise.TableDiscretizer("monotonic", kinds="all", max_bins=4, special={"age": [-9]})
    bins = bins.fit(LOANS, "bad", "weight").set_cuts("age", [30, 50], LOANS)
    bins = bins.set_groups("home", [["own", "Own"], ["rent"]], LOANS)
    bins = bins.merge_bins("age", [0, "missing"]).name_bins("home", {0: "owner"})
    return bins.round_cuts("debt", 1, LOANS)


def streams():
    """Each discretizer after a first part."""
    mixed = cutwise.TableDiscretizer(kinds="all", encode="woe")
    mixed.partial_fit(LOANS[FIRST], "bad", "weight")
    yield "mixed-stream", mixed
    spend = TABLE["spend"]
    amounts = cutwise.VarianceDiscretizer(encode="mean").partial_fit(NUMBERS[FIRST], spend[FIRST])
    yield "amounts-stream", amounts


def cards():
    yield "joint-card", cutwise.Scorecard().fit(LOANS, "bad", "weight")
    evidence = cutwise.Scorecard("monotonic", integer_points=False, unseen="worst", min_iv=0.05)
    yield "evidence-card", evidence.fit(LOANS, "bad", "weight")
    yield "edited-card", cutwise.Scorecard(edited_bins(), pdo=40).fit(LOANS, "bad", "weight")


def models():
    """Each other model, with the table that it predicts from."""
    bad, tier, small = TABLE["bad"], TABLE["tier"], {"n_neurons": 6, "random_state": 0}
    yield "rules", cutwise.FuzzyRuleClassifier(max_rules=5).fit(MIXED, bad), MIXED
    yield "rules-classes", cutwise.FuzzyRuleClassifier("mufcm").fit(NUMBERS, tier), NUMBERS
    yield "elm", cutwise.ELMClassifier(**small).fit(COMPLETE, tier), COMPLETE
    yield "opelm", cutwise.OPELMClassifier(**small).fit(COMPLETE, bad), COMPLETE
    yield "regressor", cutwise.OPELMRegressor(**small).fit(COMPLETE, TABLE["spend"]), COMPLETE
    yield "committee", cutwise.CommitteeClassifier(**small).fit(NUMBERS, bad), NUMBERS
    yield "clusters", cutwise.MuFCM(2).fit(COMPLETE), COMPLETE


def bins_of(fitted):
    return {
        name: [bins.labels, bins.counts, bins.moments, bins.terms, bins.edits]
        for name, bins in fitted.partitions_.items()
    }


def use_discretizer(fitted, table):
    output = fitted.transform(probe(table))
    if isinstance(output, pd.DataFrame):
        times = output.select_dtypes(["datetime", "datetimetz", "timedelta"])
        output = output.drop(columns=times.columns)
    return {"transform": output, "names": fitted.get_feature_names_out(), "bins": bins_of(fitted)}


def use_card(card):
    rows, table = probe(LOANS), card.table()
    return {
        "points": card.points(rows, by_column=True),
        "probabilities": card.predict_proba(rows),
        "reasons": card.reasons(rows),
        "table": [table[name] for name in ("column", "bin", "weight", "points")],
        "selection": [card.selection()[name] for name in ("column", "iv", "kept", "reason")],
        "bins": bins_of(card.discretizer_),
    }


def use_model(model, table):
    rows = probe(table)
    results = {"predict": model.predict(rows)}
    if hasattr(model, "predict_proba"):
        results["probabilities"] = model.predict_proba(rows)
    if hasattr(model, "rules_"):
        results["rules"] = [str(rule) for rule in model.rules_]
    return results


def label_of(table):
    return next(label for label, known in TABLES.items() if known is table)


def record():
    results = {}

    def store(name, fitted, *, as_json=True):
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(fitted))
        if as_json:
            cutwise.save(fitted, FOLDER / f"{name}.json")

    for name, fitted, table in discretizers():
        store(name, fitted)
        results[name] = ["discretizer", label_of(table), use_discretizer(fitted, table)]
    for name, fitted in streams():
        rest = LATER_PARTS[name]
        store(name, fitted, as_json=False)
        before = use_discretizer(fitted, rest[0])
        after = use_discretizer(fitted.partial_fit(*rest), rest[0])
        results[name] = ["stream", None, [before, after]]
    for name, card in cards():
        store(name, card)
        results[name] = ["card", None, use_card(card)]
    for name, model, table in models():
        store(name, model)
        results[name] = ["model", label_of(table), use_model(model, table)]
    lines = [f"{json.dumps(name)}: {json.dumps(plain(found))}" for name, found in results.items()]
    (FOLDER / "results.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    record()
