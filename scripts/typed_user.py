"""A user's program, for mypy. It complains of an ``ignore`` whose line has no such error."""

from pathlib import Path
from typing import assert_type

import numpy as np

import cutwise

X = np.zeros((2, 2))
loaded = cutwise.load(Path("bins.json"))
loaded.transform(X)
card = assert_type(cutwise.load("card.json", cutwise.Scorecard), cutwise.Scorecard)
assert_type(cutwise.MDLPDiscretizer(encode="woe").fit(X), cutwise.MDLPDiscretizer)
cutwise.discretize(X, method="fuzzy-cut").reshape(-1)

cutwise.MDLPDiscretizer(encode="one-hot")  # type: ignore[arg-type]
cutwise.FCMDiscretizer(encode="mu")  # type: ignore[arg-type]
cutwise.TableDiscretizer(encode="one-hot")  # type: ignore[arg-type]
cutwise.TableDiscretizer("mdpl")  # type: ignore[arg-type]
cutwise.discretize(X, method="mdpl")  # type: ignore[arg-type]
cutwise.discretize(X, encode="one-hot")  # type: ignore[arg-type]
cutwise.discretize(X).reshap(-1)  # type: ignore[attr-defined]
loaded.table(1.5)  # type: ignore[arg-type]
card.reasons(X, "four")  # type: ignore[arg-type]
