import os

import pytest
from hypothesis import HealthCheck, settings

import cutwise

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_common)
settings.register_profile("thorough", max_examples=1500, **_common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(params=["rust", "numpy"])
def backend(request):
    with cutwise.config_context(backend=request.param):
        yield request.param
