"""Information value on rows that took no part in the bins or in their evidence."""

from dataclasses import replace
from typing import Any

import numpy as np

from cutwise._binning.binning import Binning
from cutwise._binning.samples import Data, read_training_rows, with_fitted_outcome
from cutwise._data.table import Input
from cutwise._encodings.lookups import Evidence
from cutwise._fitting.folds import check_splitter, cross_fitted
from cutwise._fitting.plan import Plan


def held_out_information(
    plan: Plan, binning: Binning, cv: Any, data: Data, groups: Any
) -> dict[str, float]:
    """The mean weight of evidence of the non-events, less that of the events.

    On the training rows that is the information value. Held out, it is 0 for noise on average.
    """
    check_splitter(cv := "auto" if cv is None else cv)
    if (event := next(iter(binning.partitions.values())).event) is None:
        raise ValueError("a cross-validated information value needs a fit with two classes")
    target = with_fitted_outcome(
        binning, read_training_rows(binning, data, list(binning.partitions))[1]
    )
    given = Input(data.X)
    groups = given.series(groups).to_numpy() if isinstance(groups, str) else groups
    given = binning.schema.narrowed(given)
    given = Input(given.select(binning.schema.locate(given, binning.schema.names)))
    weights = np.ones(given.n_rows) if target.weights is None else target.weights
    events = weights * (target.values == event)
    if not events.any() or not (others := weights - events).any():
        raise ValueError("a cross-validated information value needs both classes in y")
    setups = {
        name: own._replace(encoding=Evidence("merge" if own.encoding.missing == "merge" else "bin"))
        for name, own in binning.setups.items()
    }
    labels = np.array(target.classes)[target.values]
    woe = cross_fitted(
        plan, replace(binning, setups=setups), cv, given, labels, target.weights, groups
    )
    contrast = others / others.sum() - events / events.sum()
    return {name: float(contrast @ own[:, 0]) for name, own in woe.items()}
