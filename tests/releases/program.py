"""A user's program, written against release 0.1.0. It must keep giving what it gave then.

``python program.py FOLDER`` records its objects and results. Each release's folder was made by
a build of that release, and is never made again.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import cutwise

TABLE = pd.read_csv(Path(__file__).with_name("input.csv"), dtype={"ratio": "float32"})
X, Y = TABLE[["age", "debt", "ratio"]], TABLE["bad"]
COMPLETE = X[["debt", "ratio"]].to_numpy(float)
NUMBERED = TABLE.set_axis([5, 4, 3, 2, 1, 0], axis=1)
FIRST, SECOND = slice(0, 50), slice(50, None)
METHODS = (
    *("width", "frequency", "kmeans", "fixed", "mdlp", "gini", "caim", "chisplit", "correlation"),
    *("chimerge", "khiops", "modl", "monotonic", "mufcm", "fcm", "fuzzy-cut"),
)


def discretizers():
    """Each fitted discretizer, with the table that it transforms."""
    for name in METHODS:
        method = cutwise.methods()[name]
        options = {"cuts": [0.5, 30]} if name == "fixed" else {}
        if method.supervised and not method.fuzzy:
            options["min_bin_size"] = 25
        yield name, method.discretizer(special=[-9], **options).fit(X, Y), X
    yield "array", cutwise.KMeansDiscretizer(3, encode="onehot").fit(COMPLETE), COMPLETE
    labels = cutwise.EqualFrequencyDiscretizer(3, encode="label", missing="propagate")
    yield "output", labels.set_output(transform="pandas").fit(X), X
    options = {"age": [30, 45], "ratio": {"method": "mufcm", "encode": "membership"}}
    table = cutwise.TableDiscretizer("frequency", n_bins=2, per_column=options, encode="label")
    yield "table", table.fit(TABLE, "bad", "weight"), TABLE
    yield "numbered", cutwise.TableDiscretizer(exclude=[0], n_jobs=1).fit(NUMBERED, 1), NUMBERED
    halves = cutwise.TableDiscretizer("frequency", n_bins=2, columns=["debt"], encode="woe")
    moved = halves.fit(TABLE, "bad").set_cuts("debt", [2.5], TABLE)
    yield "edited", moved.name_bins("debt", ["low", "high"]), TABLE
    yield "uncounted", cutwise.EqualWidthDiscretizer(2).fit(X, Y).add_cut("age", 33), X
    yield "reencoded", cutwise.MDLPDiscretizer().fit(X, Y).set_params(encode="onehot-dense"), X


def streams():
    """Each discretizer after a first part, with the arguments of the second."""
    plain = cutwise.MDLPDiscretizer(special=[-9]).partial_fit(X[FIRST], Y[FIRST])
    yield "stream", plain, (X[SECOND], Y[SECOND])
    sets = cutwise.MuFCMDiscretizer(2).partial_fit(COMPLETE[FIRST])
    yield "array-stream", sets, (COMPLETE[SECOND],)
    table = cutwise.TableDiscretizer(per_column={"debt": "kmeans"}, special={"age": [-9]})
    table.partial_fit(TABLE[FIRST], "bad", "weight", max_cells=500)
    yield "table-stream", table, (TABLE[SECOND], "bad", "weight")


def others():
    """Each other object, with a function that uses it."""
    small = {"n_neurons": 8, "random_state": 0}
    for name in ("ELMClassifier", "OPELMClassifier"):
        network = getattr(cutwise, name)(**small).fit(COMPLETE, Y)
        yield name, network, lambda fitted: fitted.decision_function(COMPLETE[::8])
    regressor = cutwise.OPELMRegressor(**small).fit(COMPLETE, TABLE["weight"])
    yield "OPELMRegressor", regressor, lambda fitted: fitted.predict(COMPLETE[::8])
    committee = cutwise.CommitteeClassifier("frequency", **small).fit(X, Y)
    yield "committee", committee, lambda fitted: fitted.decision_function(X[::8])
    clusters = cutwise.MuFCM(2, random_state=0).fit(COMPLETE)
    yield "MuFCM", clusters, lambda fitted: fitted.predict(COMPLETE[::8])
    kbins = cutwise.compat.KBinsDiscretizer(3, strategy="uniform").fit(COMPLETE)
    yield "compat", kbins, lambda fitted: fitted.transform(COMPLETE[::8])
    fitted = cutwise.FCMDiscretizer().fit(X, Y)
    yield "partition", fitted.partitions_["debt"], lambda bins: [bins.labels, bins.sets.centers]
    yield "report", fitted.table("debt"), lambda report: [str(report), report.to_dict()]


def use(fitted, table):
    names = list(fitted.partitions_)
    return {
        "transform": fitted.transform(table[::8]),
        "names": fitted.get_feature_names_out(),
        "cuts": fitted.cuts_,
        "counts": [partition.counts for partition in fitted.partitions_.values()],
        "labels": [partition.labels for partition in fitted.partitions_.values()],
        "methods": sorted(fitted.overview()["method"]),
        "inputs": [fitted.n_features_in_, getattr(fitted, "feature_names_in_", None)],
        "repr": repr(fitted),
        "edited": fitted.name_bins(names[0], {0: "first"}).get_feature_names_out(),
    }


def plain(value):
    """The value in JSON's types."""
    if sparse.issparse(value):
        return plain(value.toarray())
    if isinstance(value, pd.DataFrame):
        return {str(name): plain(column.tolist()) for name, column in value.items()}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if value != value else value


def record(folder):
    results = {}
    for name, fitted, table in discretizers():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(fitted))
        cutwise.save(fitted, folder / f"{name}.json")
        results[name] = use(fitted, table)
    for name, fitted, rest in streams():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(fitted))
        results[name] = [use(fitted, rest[0]), use(fitted.partial_fit(*rest), rest[0])]
    for name, value, function in others():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))
        results[name] = function(value)
    lines = [f"{json.dumps(name)}: {json.dumps(plain(found))}" for name, found in results.items()]
    (folder / "results.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
