"""Joint models of every kind, on a table with strong effects and awkward values."""

from functools import cache

import numpy as np
import pandas as pd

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
    "fuzzy merged": (cutwise.JointRegressor, "change", None, {"fuzzy": True, "missing": "merge"}),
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


def awkward_rows():
    """Training rows, and then each unusual value beside each other."""
    ages = [np.nan, -np.inf, -1.7e308, 0, 18, 35, 50.5, 79, 1.7e308, np.inf]
    debts = [np.nan, -1, -np.inf, 0, 5e-324, 4.99, 1e300]
    grid = pd.MultiIndex.from_product([ages, debts], names=["age", "debt"]).to_frame(index=False)
    grid["job"] = np.resize(np.array(["cook", None, "astronaut", "司机"], object), len(grid))
    days = pd.to_datetime(["1900-01-01", None, "2021-03-05", "2200-01-01", "2020-07-01"])
    grid["joined"], grid["team"] = np.resize(days, len(grid)), "new team"
    return pd.concat([policies()[FEATURES][:150], grid[FEATURES]], ignore_index=True)
