"""Kernels answer Ctrl-C, and let other threads run meanwhile."""

import os
import signal
import sys
import threading
import time
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cutwise
from cutwise import _core
from hardening import subjects
from hardening.isolation import in_child, needs_fork
from support import catalogue

pytestmark = needs_fork

X, y = subjects.data(60)
# Every job below takes many times this long if nothing stops it.
CPU_SECONDS = 4


def press_ctrl_c_in_a_kernel(names):
    """Sends SIGINT from another thread, once one of these kernels has been at work a while.

    That thread only runs if the kernel has released the interpreter.
    """
    entered = threading.Event()

    def watch(frame, event, function):
        if event == "c_call" and any(function is getattr(_core, name) for name in names):
            entered.set()

    def press():
        entered.wait()
        time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press, daemon=True).start()
    sys.setprofile(watch)


def interrupted(job, *kernels):
    press_ctrl_c_in_a_kernel(kernels)
    try:
        job()
    except KeyboardInterrupt:
        return True
    return False


def long_table(n_rows, n_columns):
    """The columns share their memory."""
    values = np.random.default_rng(0).normal(size=(n_rows, 1))
    return np.broadcast_to(values, (n_rows, n_columns)), np.arange(n_rows) % 2


def long_job(name):
    """Parameters, a table and the kernels that would work on it for long."""
    if name == "clusters":
        return {"n_clusters": 5, "tol": 0, "max_iter": 10**9}, long_table(2000, 2), ["fit_clusters"]
    if name in subjects.NETWORKS:
        return {"n_neurons": 4000}, long_table(5000, 2), ["fit_elm", "fit_opelm"]
    parameters = {"per_column": None} if name == "table" else {}
    return parameters, long_table(10**6, 8000), ["fit_columns", "fit_amount_columns"]


# The drop-in has its own test below, and a user's function spends its time in Python.
@pytest.mark.parametrize("name", [n for n in subjects.ALL if n not in ("compat", "function")])
def test_ctrl_c_stops_a_fit_and_leaves_the_last_one_whole(name):
    def scenario():
        fitted = subjects.make(name).fit(X, y)
        before, usual = subjects.apply(fitted, X), fitted.get_params(deep=False)
        parameters, table, kernels = long_job(name)
        stopped = interrupted(lambda: fitted.set_params(**parameters).fit(*table), *kernels)
        return stopped, before, subjects.apply(fitted.set_params(**usual), X)

    stopped, before, after = in_child(scenario, cpu_seconds=CPU_SECONDS)
    assert stopped
    assert_array_equal(after, before)


@pytest.mark.parametrize("name", ["kmeans", "fcm", "mufcm", "caim", "modl"])
def test_ctrl_c_stops_the_search_within_one_column(name):
    def scenario():
        is_supervised = name in catalogue.SUPERVISED
        hard = catalogue.make(
            name, **{"target_type": "classes"} if is_supervised else {"n_bins": 1000}
        )
        column = np.random.default_rng(0).normal(size=(10**6, 1))
        classes = (column[:, 0].argsort().argsort() // 500) if is_supervised else None
        return interrupted(lambda: hard.fit(column, classes), "fit_columns")

    assert in_child(scenario, cpu_seconds=CPU_SECONDS)


@pytest.mark.parametrize("name", ["joint-classifier", "joint-regressor", "joint-survival"])
def test_ctrl_c_stops_the_search_for_terms_and_pairs(name):
    def scenario():
        table = np.random.default_rng(0).integers(0, 30, (20_000, 100))
        labels = (np.sin(table[:, ::2] * table[:, 1::2] / 100).sum(axis=1) > 20).astype(int)
        model = subjects.make(name).set_params(pairs=list(combinations(range(45), 2)))
        return interrupted(lambda: model.fit(table, labels), "fit_joint")

    assert in_child(scenario, cpu_seconds=CPU_SECONDS)


def test_a_signal_handlers_own_error_reaches_the_caller():
    def time_out(*_):
        raise TimeoutError("the budget is spent")

    def scenario():
        table, _ = long_table(10**6, 8000)
        press_ctrl_c_in_a_kernel(["fit_columns"])
        signal.signal(signal.SIGINT, time_out)
        cutwise.KMeansDiscretizer().fit(table)

    with pytest.raises(TimeoutError, match="the budget is spent"):
        in_child(scenario, cpu_seconds=CPU_SECONDS)


def test_ctrl_c_stops_the_drop_in():
    def scenario():
        columns, ranks = list(long_table(10**6, 8000)[0].T), [[5]] * 8000
        return interrupted(
            lambda: _core.order_statistics(columns, ranks, (1, False)), "order_statistics"
        )

    assert in_child(scenario, cpu_seconds=CPU_SECONDS)
