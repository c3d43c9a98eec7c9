"""Prints how far one fit raises the resident memory. Linux only."""

import re
import sys
from pathlib import Path

from workload import Call, additive, column

import cutwise


def status_bytes(field: str) -> int:
    kibibytes = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes[0])


def extra_peak_bytes(call: Call) -> int:
    # Writing 5 resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before = status_bytes("VmRSS")
    call()
    return status_bytes("VmHWM") - before


def main(method: str) -> None:
    x, y = column(10**6, 2 if method == "monotonic" else 3)
    X, y = additive(200_000, 20) if method == "joint" else (x[:, None], y)
    discretizer = cutwise.methods()[method].discretizer(n_jobs=1)
    # The first fit of a process maps some huge pages, whatever its size.
    discretizer.fit(X[:500], y[:500])
    print(extra_peak_bytes(lambda: discretizer.fit(X, y)))


if __name__ == "__main__":
    main(sys.argv[1])
