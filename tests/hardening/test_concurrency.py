"""Threads, fork and worker processes change no result."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator

import cutwise
from hardening import subjects
from hardening.isolation import in_child, needs_fork

# Enough rows for a fit to start threads.
X, y = subjects.data(10_500)
every_estimator = pytest.mark.parametrize("name", subjects.ALL)


@cache
def fitted(name):
    return subjects.make(name).fit(X, y)


def test_every_public_estimator_is_a_subject():
    public = [getattr(module, n) for module in (cutwise, cutwise.compat) for n in module.__all__]
    estimators = {k for k in public if isinstance(k, type) and issubclass(k, BaseEstimator)}
    bases = {cutwise.Discretizer, cutwise.SupervisedDiscretizer, cutwise.JointModel}
    tested = {kind for name in subjects.ALL for kind in type(subjects.make(name)).__mro__}
    assert estimators - bases <= tested


@every_estimator
def test_threads_share_one_fitted_object(name):
    parts = np.array_split(X, 8)
    expected = [subjects.apply(fitted(name), part) for part in parts]
    # A copy has filled no cache yet, so the threads race to do it.
    shared, start = pickle.loads(pickle.dumps(fitted(name))), threading.Barrier(len(parts))

    def apply_often(part):
        start.wait()
        return [subjects.apply(shared, part) for _ in range(3)]

    with ThreadPoolExecutor(len(parts)) as pool:
        for outputs, wanted in zip(pool.map(apply_often, parts), expected, strict=True):
            assert_array_equal(outputs, [wanted] * 3)


@every_estimator
def test_threads_fit_on_one_array(name):
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(lambda _: subjects.fit_and_apply(name, X, y), range(2)))
    assert_array_equal(outputs, [subjects.apply(fitted(name), X)] * 2)


def test_a_backend_stays_in_its_thread():
    from cutwise._config import current_backend

    with cutwise.config_context(backend="numpy"), ThreadPoolExecutor(1) as pool:
        assert (current_backend(), pool.submit(current_backend).result()) == ("numpy", "rust")


@needs_fork
@every_estimator
def test_a_forked_child_works_after_a_parallel_fit(name):
    parent = fitted(name)
    outputs = in_child(lambda: [subjects.apply(parent, X), subjects.fit_and_apply(name, X, y)])
    assert_array_equal(outputs, [subjects.apply(parent, X)] * 2)


@pytest.mark.slow
def test_joblib_workers_fit_on_mapped_arrays_and_send_the_fits_back():
    fits = [joblib.delayed(subjects.make(name).fit)(X, y) for name in subjects.ALL]
    for name, remote in zip(subjects.ALL, joblib.Parallel(2, max_nbytes=1000)(fits), strict=True):
        assert_array_equal(subjects.apply(remote, X), subjects.apply(fitted(name), X), name)
