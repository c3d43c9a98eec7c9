"""Every public estimator behind one interface, so that a rule is tested on all of them."""

import numpy as np
from sklearn.base import is_regressor

import cutwise
from cutwise.compat import KBinsDiscretizer
from support import catalogue


def _at_the_middle(x, y):
    return [x[len(x) // 2]]


class SurvivalOfLabels(cutwise.JointSurvival):
    """Takes the other subjects' labels for its events."""

    def fit(self, X, y, sample_weight=None):
        times = 1.0 + np.arange(len(y) if isinstance(y, np.ndarray) else 30) % 7
        return super().fit(X, (times, y), sample_weight)


class LogRankOfLabels(cutwise.LogRankDiscretizer):
    """Takes the other subjects' labels for its events."""

    def fit(self, X, y, sample_weight=None):
        times = 1.0 + np.arange(len(y) if isinstance(y, np.ndarray) else 30) % 7
        return super().fit(X, (times, y), sample_weight)


NETWORKS = ["elm", "opelm", "opelm-regressor", "committee"]
_OTHERS = {
    "table": lambda: cutwise.TableDiscretizer(per_column={1: "kmeans"}),
    "clusters": lambda: cutwise.MuFCM(2, tol=1e-2),
    "elm": lambda: cutwise.ELMClassifier(20, random_state=0),
    "opelm": lambda: cutwise.OPELMClassifier(20, random_state=0),
    "opelm-regressor": lambda: cutwise.OPELMRegressor(20, random_state=0),
    "committee": lambda: cutwise.CommitteeClassifier("width", n_neurons=2, random_state=0),
    "rules": lambda: cutwise.FuzzyRuleClassifier(max_rules=2),
    "scorecard": cutwise.Scorecard,
    "joint-classifier": cutwise.JointClassifier,
    "joint-regressor": lambda: cutwise.JointRegressor(fuzzy=True),
    "joint-survival": SurvivalOfLabels,
    "logrank": LogRankOfLabels,
    "given-sets": lambda: cutwise.FixedSetsDiscretizer([0, 1, 3]),
    "function": lambda: cutwise.FunctionDiscretizer(_at_the_middle, weight_type="frequency"),
    "compat": lambda: KBinsDiscretizer(encode="ordinal", strategy="uniform"),
}
ALL = list(dict.fromkeys([*catalogue.EVERY, *_OTHERS]))


def make(name):
    estimator = _OTHERS[name]() if name in _OTHERS else catalogue.make(name)
    if "n_jobs" in estimator.get_params():
        estimator.set_params(n_jobs=2)
    return estimator


def data(n_rows, seed=0):
    """Two columns and two classes. float32 holds every value exactly."""
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, n_rows)
    return np.round(16 * (random.normal(size=(n_rows, 2)) + 1.5 * y[:, None])) / 16, y


def apply(fitted, X):
    """The estimator's most detailed output."""
    if is_regressor(fitted) or isinstance(fitted, cutwise.JointSurvival):
        return fitted.predict(X)
    names = "decision_function", "predict_proba", "transform"
    return next(getattr(fitted, name) for name in names if hasattr(fitted, name))(X)


def fit_and_apply(name, X, y):
    return apply(make(name).fit(X, y), X)
