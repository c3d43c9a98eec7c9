"""A made-up table with strong effects and one strong pair, and joint models of it."""

from functools import cache

import numpy as np
import pandas as pd

import cutwise

PAIR = "hour × job"
FEATURES = ["hour", "temp", "job", "flat"]


def riders(seed=0, n_rows=3000):
    random = np.random.default_rng(seed)
    hour, temp = random.integers(0, 12, n_rows), random.integers(0, 30, n_rows).astype(float)
    job = random.choice(["clerk", "cook", "nurse"], n_rows)
    # No nurse rides before 4, which leaves cells without rows.
    hour = np.where(job == "nurse", np.maximum(hour, 4), hour)
    score = temp / 15 + 1.5 * ((hour >= 8) == (job == "cook")) + (hour < 4) - 2
    temp[random.random(n_rows) < 0.1] = np.nan
    years, days = random.uniform(0.2, 2, n_rows), random.exponential(100 * np.exp(-score))
    return pd.DataFrame(
        {
            "hour": hour,
            "temp": temp,
            "job": job,
            "flat": 1.0,
            "late": random.logistic(size=n_rows) < 2 * score,
            "cost": 100 * score + random.normal(0, 30, n_rows),
            "claims": random.poisson(3 * years * np.exp(score)),
            "years": years,
            "days": days.clip(0, 300),
            "left": days < 300,
            "mode": np.array(["bus", "car", "van"])[
                np.digitize(score + random.normal(0, 0.2, n_rows), [-0.6, 0.4])
            ],
        }
    )


@cache
def fitted(kind, fuzzy=False):
    table, settings = riders(), {"pairs": [("hour", "job")], "fuzzy": fuzzy}
    if kind == "claims":
        rows = table[[*FEATURES, "claims", "years"]]
        return cutwise.JointRegressor(**settings).fit(rows, "claims", exposure="years")
    if kind == "left":
        rows = table[[*FEATURES, "days", "left"]]
        return cutwise.JointSurvival(**settings).fit(rows, ("days", "left"))
    estimator = cutwise.JointRegressor if kind == "cost" else cutwise.JointClassifier
    return estimator(**settings).fit(table[[*FEATURES, kind]], kind)


KINDS = ["late", "cost", "claims", "left", "mode"]
