import os

import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import cutwise
from cutwise._sources import polars as lazy_frames

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_common)
settings.register_profile("thorough", max_examples=1500, **_common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

if not hasattr(pl.LazyFrame, "collect_batches"):
    # cutwise refuses a LazyFrame of an older Polars, so a test ends where it would read one.
    lazy_frames.require_streaming = lambda frame: pytest.skip("a LazyFrame needs Polars 1.34")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="one case of each test that is not slow")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        firsts = {}
        for test in items:
            if not test.get_closest_marker("slow"):
                firsts.setdefault(test.nodeid.partition("[")[0], test)
        items[:] = firsts.values()


@pytest.fixture(params=["rust", "numpy"])
def backend(request):
    with cutwise.config_context(backend=request.param):
        yield request.param
