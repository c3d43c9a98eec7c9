"""A line on standard error that counts the steps of a long run."""

import sys
import time

# Seconds: before a run counts as long, and between lines on a terminal and in a log.
_PATIENCE = 2.0
_TERMINAL_INTERVAL = 0.2
_LOG_INTERVAL = 15.0


class Progress:
    def __init__(self, total: int, show: bool | None, unit: str = "fits") -> None:
        self._unit = unit
        self._total = total
        self._done = 0
        # Of the last line, or 0 if none was shown.
        self._width = 0
        self._start = time.monotonic()
        self._silent = show is False or sys.stderr is None
        self._due = self._start + (0 if show else _PATIENCE)

    def advance(self, label: str) -> None:
        self.reach(self._done + 1, self._total, label)

    def reach(self, done: int, total: int, label: str) -> None:
        self._done, self._total = done, total
        now = time.monotonic()
        is_last_line = self._width > 0 and done == total
        if self._silent or not (now >= self._due or is_last_line):
            return
        left = (now - self._start) * (total - done) / max(done, 1)
        line = f"{done:,}/{total:,} {self._unit}, about {left:.0f} s left: {label}"
        if sys.stderr.isatty():
            print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)
            self._due = now + _TERMINAL_INTERVAL
        else:
            print(line, file=sys.stderr, flush=True)
            self._due = now + _LOG_INTERVAL
        self._width = len(line)

    def close(self) -> None:
        if self._width and sys.stderr.isatty():
            print(file=sys.stderr)
