"""Starts the ``cutwise`` command, with a quiet Ctrl-C while the libraries load.

This is outside the package, so that its handler is in place before anything is imported.
"""

import os
import signal


def _stop(number: int, _: object) -> None:
    # Nothing is open yet, and an exception could be swallowed by the import that it lands in.
    os.write(2, b"cutwise: interrupted\n")
    os._exit(128 + number)


def main() -> None:
    signal.signal(signal.SIGINT, _stop)
    from cutwise.__main__ import main as run

    run()
