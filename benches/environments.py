"""Installs each peer in an environment of its own, and times it there."""

import os
import platform
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
ROOT = Path(os.environ.get("PEER_ENVIRONMENTS") or HERE.parent / ".venv-peers").absolute()

# The arguments of each pip call that a peer needs. numpy and scikit-learn are cutwise's own.
INSTALLS = {
    "numpy": [],
    "scikit-learn": [],
    "polars": [["polars", "numpy"]],
    "Orange3": [["Orange3", "pandas<3"]],
    "caimcaim": [["numpy", "pandas", "scikit-learn"], ["--no-deps", "caimcaim"]],
    "toad": [["toad", "pandas", "scikit-learn", "seaborn", "xlsxwriter"]],
    "khiops": [["khiops", "scikit-learn<1.9"]],
    "scikit-fuzzy": [["scikit-fuzzy", "numpy", "scipy", "packaging"]],
    "ckmeans": [["ckmeans", "numpy"]],
    "optbinning": [["optbinning"]],
    "hpelm": [["hpelm"]],
    "interpret-core": [["interpret-core", "pandas"]],
    "lightgbm": [["lightgbm", "pandas", "scikit-learn"]],
    "lifelines": [["lifelines", "scikit-learn"]],
}
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")


class AbsentError(Exception):
    """A peer cannot be installed or run. The message is its last line of output."""


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    return (models or [platform.machine()])[0]


def run(*command: str | Path, **environment: str) -> str:
    """The command's last line of output."""
    path = f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {**os.environ, "PATH": path, **ONE_THREAD, **environment}
    done = subprocess.run(command, capture_output=True, text=True, env=variables)
    lines = (done.stderr if done.returncode else done.stdout).strip().splitlines() or [""]
    if done.returncode:
        raise AbsentError(lines[-1] or f"exit status {done.returncode}")
    return lines[-1]


@cache
def interpreter(package: str) -> Path:
    if not INSTALLS[package]:
        return Path(sys.executable)
    python, stamp = ROOT / package / "bin" / "python", ROOT / package / "installed"
    if not stamp.exists():
        print(f"Installing {package}", file=sys.stderr)
        run(sys.executable, "-m", "venv", ROOT / package)
        for arguments in INSTALLS[package]:
            run(python, "-m", "pip", "install", "--quiet", *arguments)
        stamp.touch()
    return python


@cache
def version(package: str) -> str:
    script = f"from importlib.metadata import version; print(version({package!r}))"
    return run(interpreter(package), "-c", script)


def peer_seconds(package: str, job: str, data: int | Path, **environment: str) -> float:
    return float(run(interpreter(package), HERE / "peers.py", job, str(data), **environment))


@cache
def faster_sort_share(n_rows: int) -> float:
    """numpy's faster sort over its default one: on some CPUs it is faster without AVX-512."""
    without = {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}
    try:
        turns = [
            [peer_seconds("numpy", "sort", n_rows, **path) for path in ({}, without)]
            for _ in range(10)
        ]
    except AbsentError:
        return 1
    default, other = map(min, zip(*turns, strict=True))
    return min(1, other / default)
