"""Under a cap on memory a call raises MemoryError, and leaves its estimator as it was."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hardening.isolation import needs_fork
from support.catalogue import ALL

pytestmark = [needs_fork, pytest.mark.slow]

MEGABYTES = [0, 2, 4, 7, 11, 16, 24, 36, 54, 80, 120, 180, 270, 100_000]


@pytest.fixture(scope="module")
def outcomes():
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path]),
        # Otherwise these jobs would fit in the gigabyte that mimalloc reserves at the start.
        "MIMALLOC_ARENA_RESERVE": "0",
        # Nor may glibc keep what earlier jobs freed.
        "MALLOC_MMAP_THRESHOLD_": "65536",
        # OpenMP and OpenBLAS end the process when they cannot start their threads.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, "-m", "hardening.starvation", json.dumps(MEGABYTES)]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)


def test_every_call_fails_cleanly_until_there_is_room(outcomes):
    assert set(ALL) < set(outcomes)
    for job, (*refusals, last) in outcomes.items():
        assert last == "done", job
        # Most of a transform's memory is its output, which numpy allocates.
        assert ("core" in refusals) or (job == "transform" and refusals), job
