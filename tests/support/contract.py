"""scikit-learn's estimator checks, without the one that its release 1.6 gets wrong."""

import pytest
import sklearn


def run_check(estimator, check, *, takes_two_classes):
    is_faulty = "weight_equivalence" in repr(check) and sklearn.__version__.startswith("1.6.")
    if takes_two_classes and is_faulty:
        pytest.skip("scikit-learn 1.6 merges other classes for each of the check's two fits")
    if "weight_equivalence" in repr(check) and "weight_type" in estimator.get_params():
        estimator = sklearn.clone(estimator).set_params(weight_type="frequency")
    check(estimator)
