"""A damaged file is refused with a ValueError, or gives a discretizer or a model that works.

`CUTWISE_FUZZ_SECONDS` makes the run go on with fresh seeds for that long.
"""

import copy
import json
import os
import random
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cutwise
from support import catalogue
from support.joint import joint_model
from support.pairs import card_with_fitted_pairs

VALUES = [
    *(None, True, False, 0, 1, 2, -1, 0.5, -0.0, 5e-324, 1e39, 1e149, 1.7e308, -1.7e308, 10**400),
    *("", "a", "x0", "missing", "Infinity", "\ud800", "\0", "table", "fuzzy-cut", "fixed", "right"),
    *("woe", "mu", "label", "onehot", "membership", "propagate", "error", "pandas", "polars"),
    *(
        "time",
        "category",
        "utc",
        "duration",
        "2024-02-30",
        "9999-12-31",
        "effect",
        "joint",
        "worst",
    ),
    *([], [[]], [0], [None], ["a", "a"], {}, {"number": "Infinity"}, {"entries": [[0, 1]]}),
]
TESTS = Path(__file__).parents[1]
EARLIER = ("saving/version_1/table", "releases/0b5ad7c/edited-card", "saving/without_setups/card")
MAY_REFUSE = ("cutwise", "sklearn.utils.validation", "sklearn.utils._set_output")
PROBES = [np.nan, -np.inf, -1e308, -9, 0, 0.5, 3.3, 1e308, np.inf]


def of_mixed_tables():
    """Groups, times, terms, edits, weights, columns left out, both kinds of card, and pairs."""
    rows = np.arange(120)
    table = pd.DataFrame({"a": rows % 40, "job": np.resize(["cook", "Cook", "vet", None], 120)})
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows % 30, "D")
    table["wait"], table["who"] = pd.to_timedelta(rows % 7, "h"), [f"n{row}" for row in rows]
    y = ((table["a"] > 25) | (table["job"] == "vet") | (rows % 11 == 0)) * 1
    amounts, weights = 1.5 * table["a"] + 20 * y, 1 + rows % 3
    bins = cutwise.TableDiscretizer("frequency", kinds="all", n_bins=2, encode="woe")
    edited = bins.fit(table.assign(y=y), y).merge_bins("job", [0, "missing"]).name_in_words()
    return [
        edited,
        cutwise.TableDiscretizer("fcm", kinds="time").fit(table),
        cutwise.TableDiscretizer(kinds="all", encode="mean").fit(table, amounts, weights),
        cutwise.JointDiscretizer(encode="effect").fit(table, y + (rows % 2) * y),
        cutwise.Scorecard().fit(table, y, weights),
        cutwise.Scorecard("gini").fit(table.assign(y=y), "y"),
        card_with_fitted_pairs(),
    ]


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    X = pd.DataFrame({"a": [*range(28), -9, None], "b": np.arange(30, dtype=np.float32) % 7})
    y = np.where(np.arange(30) < 12, "no", "yes")
    entries = {"a": {"method": "mufcm", "encode": "mu"}, "b": cutwise.FixedDiscretizer([1, 2])}
    fits = [catalogue.make(name, special=[-9]).fit(X, y) for name in ["mdlp", *catalogue.FUZZY]]
    fits += [
        cutwise.EqualWidthDiscretizer(3, encode="onehot").fit(X.to_numpy()),
        cutwise.FixedDiscretizer({"a": [5], "b": [1]}, closed="right", encode="woe").fit(X, y),
        cutwise.TableDiscretizer(per_column=entries).fit(X.assign(y=y, note="text"), "y"),
        cutwise.TableDiscretizer(exclude=[0], n_bins=2, encode="label").fit(X.to_numpy()),
    ]
    fits += of_mixed_tables()
    fits += map(joint_model, ["merged", "fuzzy multinomial", "fuzzy poisson", "cox"])
    path = tmp_path_factory.mktemp("saved") / "bins.json"
    saved = []
    for fitted in fits:
        cutwise.save(fitted, path)
        saved.append(json.loads(path.read_bytes()))
    return saved + [json.loads((TESTS / f"{name}.json").read_bytes()) for name in EARLIER]


def places(node):
    """Every container below ``node``, with each of its keys."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def damage(documents, chance):
    document = copy.deepcopy(chance.choice(documents))
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        container, key = chance.choice(list(places(document)))
        donors = list(places(chance.choice(documents)))
        namesakes = [(donor, at) for donor, at in donors if at == key]
        donor, at = chance.choice(chance.choice([namesakes or donors, donors]))
        action = chance.random()
        if action < 0.1:
            del container[key]
        elif action < 0.2 and isinstance(container, list):
            container.insert(key, copy.deepcopy(container[key]))
        else:
            container[key] = copy.deepcopy(donor[at] if action < 0.5 else chance.choice(VALUES))
    data = bytearray(json.dumps(document).encode())
    if chance.random() < 0.15:
        start = chance.randrange(len(data))
        data[start : start + chance.choice([0, 1, 9, 10**6])] = chance.randbytes(
            chance.randrange(3)
        )
    return bytes(data)


def probes_for(bins):
    if isinstance(bins, cutwise.Groups):
        # pandas cannot hold a lone surrogate.
        known = [level for group in bins.groups for level in group if str(level).isascii()][:4]
        return np.array([*known, *[None] * (len(PROBES) - len(known))], dtype=object)
    if not hasattr(bins, "clock"):
        return PROBES
    lengths = pd.Series(pd.to_timedelta([None, -9e4, -1, 0, 1, 19730, 19740, 2e4, 9e4], "D"))
    if bins.clock == "duration":
        return lengths
    return pd.Timestamp(0, tz="UTC" if bins.clock == "utc" else None) + lengths


def use(fitted, path):
    """A parameter that does not suit the data may still be refused."""
    is_card = isinstance(fitted, cutwise.Scorecard)
    partitions = (fitted.discretizer_ if is_card else fitted).partitions_
    schema = fitted.binning_.schema
    X = pd.DataFrame({at: probes_for(partitions.get(n)) for at, n in enumerate(schema.names)})
    names = getattr(fitted, "feature_names_in_", range(fitted.n_features_in_))
    X.columns = pd.Index(names, dtype=object)
    jobs = [
        lambda: fitted.transform(X),
        lambda: fitted.inverse_transform(fitted.transform(X)),
        lambda: fitted.get_feature_names_out(),
    ]
    if is_card:
        jobs = [lambda: fitted.predict_proba(X), lambda: fitted.reasons(X), fitted.selection]
    assert str(fitted)
    jobs.append(lambda: str(fitted.stability(X)))
    if isinstance(fitted, cutwise.JointModel):
        jobs = [lambda: fitted.predict(X), lambda: fitted.explain(X), fitted.overview]
    for job in [
        *jobs,
        lambda: str(fitted.table()),
        lambda: fitted.transform_one(X.iloc[1].to_dict()),
        lambda: cutwise.export.to_polars(fitted),
    ]:
        try:
            job()
        except UnicodeEncodeError:
            # pandas itself refuses a name with a lone surrogate, and says so.
            assert "\\ud800" in path.read_text()
        except ValueError as error:
            assert error_source(error).startswith(MAY_REFUSE)  # noqa: PT017
    cutwise.save(fitted, path)
    assert cutwise.load(path).binning_.partitions == fitted.binning_.partitions


def error_source(error):
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    return trace.tb_frame.f_globals["__name__"]


def seeds():
    yield from range(700)
    end = time.monotonic() + float(os.environ.get("CUTWISE_FUZZ_SECONDS", 0))
    while time.monotonic() < end:
        yield random.getrandbits(48)


@pytest.mark.slow
def test_damaged_files(documents, tmp_path):
    path, n_loaded, n_refused, faults = tmp_path / "bins.json", 0, 0, {}
    for seed in seeds():
        path.write_bytes(damage(documents, random.Random(seed)))
        try:
            try:
                fitted = cutwise.load(path)
            except ValueError as error:
                assert "bins.json" in str(error)  # noqa: PT017
                n_refused += 1
                continue
            n_loaded += 1
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                use(fitted, path)
        except Exception as error:
            cause = error.__context__ or error
            faults.setdefault(f"{error_source(cause)}: {cause!r:.150}", seed)
    print(f"{n_loaded:,} damaged files loaded, and {n_refused:,} were refused")
    assert not faults, "\n".join(f"seed {seed}: {fault}" for fault, seed in faults.items())
    assert min(n_loaded, n_refused) > 20
