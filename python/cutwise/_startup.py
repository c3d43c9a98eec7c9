"""Gives the ``cutwise`` command a quiet Ctrl-C while it starts, and does nothing otherwise.

Python imports the package, and so scikit-learn, before any line of ``__main__`` runs. That takes
long enough to be interrupted, so the package imports this module first.
"""

import os
import signal
import sys
from pathlib import Path


def _is_the_command() -> bool:
    program = sys.argv[0] if sys.argv else ""
    # While `python -m` imports the package, "-m" stands for the module's name.
    if program == "-m":
        return sys.orig_argv[-len(sys.argv)] == "cutwise"
    return Path(program).name in ("cutwise", "cutwise.exe")


def _stop(number: int, _: object) -> None:
    # Nothing is open yet, and an exception could be swallowed by the import that it lands in.
    os.write(2, b"cutwise: interrupted\n")
    os._exit(128 + number)


if _is_the_command():
    signal.signal(signal.SIGINT, _stop)
