"""Runs jobs under rising caps on memory, each in a forked child, and prints what happened as JSON.

It runs as a program, because the allocator reads its settings when the extension is first imported.
"""

import json
import pickle
import resource
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import clone

import cutwise
from cutwise.compat import KBinsDiscretizer
from hardening.isolation import in_child
from support.catalogue import EVERY, make, target_for

N_ROWS = 300_000
FEW = slice(200)
rng = np.random.default_rng(0)
y = rng.integers(0, 2, N_ROWS)
X = (rng.normal(size=N_ROWS) + y)[:, None]
PAIRS, PAIR_LABELS = X.reshape(-1, 2), y[::2]
MANY_LABELS = rng.integers(0, 300, N_ROWS)


def calling(estimator, method, *data):
    """A fitted estimator, and a call of it that takes much memory."""
    start = estimator.partial_fit if method == "partial_fit" else estimator.fit
    start(*(part[FEW] for part in data))
    return estimator, lambda: getattr(estimator, method)(*data)


def jobs():
    for name in EVERY:
        # Without a trim equal width takes no memory, and fixed cuts take it only for their counts.
        if name == "fixed":
            fixed = make(name, cuts=np.arange(5000.0), n_jobs=1)
            yield name, calling(fixed, "fit", X, MANY_LABELS)
        elif name == "logrank":
            survival = np.column_stack(target_for(name, y))
            yield name, calling(make(name, n_jobs=1), "fit", X, survival)
        else:
            trim = {"trim": 0.1} if name == "width" else {}
            yield name, calling(make(name, n_jobs=1, **trim), "fit", X, y)
    yield (
        "many classes",
        calling(
            make("khiops", n_jobs=1, target_type="classes"), "fit", PAIRS[:, :1], MANY_LABELS[::2]
        ),
    )
    yield "threads", calling(make("kmeans", n_jobs=4), "fit", X.reshape(-1, 4))
    yield "partial_fit", calling(make("mdlp", n_jobs=1), "partial_fit", X, y)
    yield "transform", calling(make("mufcm", n_bins=30, n_jobs=2), "transform", X)
    clusters, _ = calling(cutwise.MuFCM(3, max_iter=2, random_state=0), "fit", PAIRS)
    yield "MuFCM fit", (clusters, lambda: clusters.fit(PAIRS[:20_000]))
    yield "MuFCM predict", (clusters, lambda: clusters.predict(PAIRS))
    for network in (cutwise.ELMClassifier, cutwise.OPELMClassifier):
        model = network(n_neurons=40, random_state=0, n_jobs=2)
        yield network.__name__, calling(model, "fit", PAIRS[:20_000], PAIR_LABELS[:20_000])
    model = clone(model).fit(PAIRS[FEW], MANY_LABELS[FEW] % 30)
    yield "network predict", (model, lambda: model.predict(PAIRS))
    for strategy, rows in [("quantile", np.tile(X, (10, 1))), ("kmeans", X)]:
        bins = KBinsDiscretizer(encode="ordinal", strategy=strategy, subsample=None)
        yield f"compat {strategy}", calling(bins, "fit", rows)


def starve(estimator, call, caps):
    """What each cap leads to, up to the first that suffices."""
    before, outcomes = pickle.dumps(estimator), []
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    unlimited = resource.getrlimit(resource.RLIMIT_AS)
    for megabytes in caps:
        resource.setrlimit(resource.RLIMIT_AS, (in_use + megabytes * 2**20, unlimited[1]))
        try:
            call()
            return [*outcomes, "done"]
        except MemoryError as error:
            outcomes.append("core" if "cutwise ran out of memory" in str(error) else "numpy")
        finally:
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
        if pickle.dumps(estimator) != before:
            return [*outcomes, "changed"]
    return outcomes


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    caps, report = json.loads(sys.argv[1]), {}
    for name, job in jobs():
        try:
            report[name] = in_child(lambda job=job: starve(*job, caps))
        except BaseException as error:
            report[name] = [repr(error)]
    print(json.dumps(report))
