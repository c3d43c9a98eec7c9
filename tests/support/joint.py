"""Joint models of every kind, on a table with strong effects and awkward values."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from sklearn.base import clone

import cutwise

PAIRS = [("age", "job"), ("age", "debt"), ("joined", "debt")]
SHARED = {"special": {"debt": [-1]}, "pairs": PAIRS}
# Each model's class, its target, its exposure and its further parameters.
CASES = {
    "binomial": (cutwise.JointClassifier, "bad", None, {"pos_label": "bad"}),
    "multinomial": (cutwise.JointClassifier, "grade", None, {}),
    "normal": (cutwise.JointRegressor, "change", None, {"family": "normal"}),
    "never negative": (cutwise.JointRegressor, "loss", None, {"family": "normal"}),
    "poisson": (cutwise.JointRegressor, "claims", "years", {}),
    "gamma": (cutwise.JointRegressor, "cost", None, {"family": "gamma"}),
    "tweedie": (cutwise.JointRegressor, "loss", None, {"family": "tweedie", "power": 1.3}),
    "fraction": (cutwise.JointRegressor, "share", None, {"family": "fraction"}),
    "cox": (cutwise.JointSurvival, ("days", "died"), None, {}),
    "merged": (cutwise.JointClassifier, "bad", None, {"missing": "merge", "unseen": "missing"}),
    "fuzzy binomial": (cutwise.JointClassifier, "bad", None, {"fuzzy": True}),
    "fuzzy multinomial": (cutwise.JointClassifier, "grade", None, {"fuzzy": True}),
    "fuzzy poisson": (cutwise.JointRegressor, "claims", "years", {"fuzzy": True}),
    "fuzzy normal": (cutwise.JointRegressor, "change", None, {"fuzzy": True}),
}
FEATURES = ["age", "job", "debt", "joined", "team"]


@cache
def policies():
    """The column `team` says nothing."""
    random, n = np.random.default_rng(3), 1500
    age, debt = random.integers(18, 80, n).astype(float), random.uniform(0, 10, n).round(2)
    job, day = random.choice(["clerk", "cook", "it's 100%", "司机"], n), random.integers(0, 900, n)
    young, high = np.clip((50 - age) / 15, -1, 1), np.clip((debt - 5) / 2, -1, 1)
    signal = 0.6 * young + 0.5 * high + young * high + (job == "cook") * young
    signal += (day / 900 - 0.5) * (1 + 2 * high)
    age[::23], debt[::17], debt[5::31] = np.nan, -1, np.nan
    signal[::17] += 1
    noisy, years = signal + random.normal(0, 0.3, n), random.uniform(0.5, 2, n)
    days = random.exponential(300 * np.exp(-signal)).round() + 1
    table = pd.DataFrame({"age": age, "job": job, "debt": debt})
    table.loc[7::41, "job"] = None
    table["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    table.loc[3::53, "joined"] = pd.NaT
    table["team"] = "secret team"
    return table.assign(
        bad=np.where(noisy > 0.3, "bad", "good"),
        grade=np.array(["a", "b", "c's"])[np.digitize(noisy, [-0.5, 0.7])],
        change=noisy * 100,
        loss=np.maximum(noisy - 0.5, 0) * 100,
        claims=random.poisson(years * np.exp(signal + 1)),
        years=years,
        cost=np.exp(noisy),
        share=1 / (1 + np.exp(-noisy)),
        days=np.minimum(days, 700),
        died=days < 700,
    )


def training(case):
    """The arguments of its fit, and of its edits."""
    _, target, exposure, _ = CASES[case]
    roles = [*target] if isinstance(target, tuple) else [target]
    if exposure is None:
        return {"X": policies()[FEATURES + roles], "y": target}
    return {"X": policies()[[*FEATURES, *roles, exposure]], "y": target, "exposure": exposure}


@cache
def joint_model(case):
    estimator, _, _, parameters = CASES[case]
    return estimator(**SHARED, **parameters).fit(**training(case))


def with_bins(model, change):
    """The same values over other bins, which no fit need find."""
    changed, old = clone(model), model.predictor_
    terms = tuple(replace(term, bins=tuple(map(change, term.bins))) for term in old.model.terms)
    partitions = {name: change(bins) for name, bins in old.binning.partitions.items()}
    binning = old.binning.with_partitions(partitions)
    changed.predictor_ = replace(old, binning=binning, model=replace(old.model, terms=terms))
    return changed


def merged_into_the_last_set(bins):
    n_others = bins.n_codes - bins.n_bins
    return bins if bins.sets is None else replace(bins, merged=(bins.n_bins - 1,) * n_others)


def awkward_rows():
    """Training rows, and then each unusual value beside each other."""
    ages = [np.nan, -np.inf, -1.7e308, 0, 18, 35, 50.5, 79, 1.7e308, np.inf]
    debts = [np.nan, -1, -np.inf, 0, 5e-324, 4.99, 1e300]
    grid = pd.MultiIndex.from_product([ages, debts], names=["age", "debt"]).to_frame(index=False)
    grid["job"] = np.resize(np.array(["cook", None, "astronaut", "司机"], object), len(grid))
    days = pd.to_datetime(["1900-01-01", None, "2021-03-05", "2200-01-01", "2020-07-01"])
    grid["joined"], grid["team"] = np.resize(days, len(grid)), "new team"
    return pd.concat([policies()[FEATURES][:150], grid[FEATURES]], ignore_index=True)


TIMES = [0, 100, 365.5]


def expected_outputs(model, rows, explain=True):
    """What `transform_one` and the exports must give, from the methods for whole tables."""
    endings = [""]
    if isinstance(model, cutwise.JointSurvival):
        outputs = {"log_relative_hazard": model.predict(rows)}
        curves = model.predict_survival(rows, TIMES).T
        outputs |= {f"survival_{time}": curve for time, curve in zip(TIMES, curves, strict=True)}
    else:
        outputs = {"prediction": model.predict(rows)}
    if isinstance(model, cutwise.JointClassifier):
        by_class = dict(zip(model.classes_.tolist(), model.predict_proba(rows).T, strict=True))
        if len(by_class) == 2:
            outputs["probability"] = by_class[model.pos_label or max(by_class)]
        else:
            endings = [f"_{label}" for label in by_class]
            outputs |= {f"probability_{label}": shares for label, shares in by_class.items()}
    if explain:
        names = [f"{term.name}_part{ending}" for term in model.terms_ for ending in endings]
        outputs |= dict(zip(names, np.asarray(model.explain(rows)).T, strict=True))
    return outputs
