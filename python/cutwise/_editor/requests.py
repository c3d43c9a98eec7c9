"""Reads the fields of a message. Nothing in one is trusted to have the right type."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from cutwise import _parameters as check

_T = TypeVar("_T")
_MAX_TEXT = 1000


class Request:
    def __init__(self, fields: Any) -> None:
        if not isinstance(fields, dict):
            raise TypeError(check.refusal("a request", "an object", fields))
        self._fields = fields

    def has(self, key: str) -> bool:
        return self._fields.get(key) is not None

    def part(self, key: str) -> "Request":
        return Request(self._fields.get(key, {}))

    def choice(self, key: str, choices: Sequence[_T]) -> _T:
        if (value := self._fields.get(key)) not in choices:
            raise ValueError(check.refusal(key, f"one of {list(choices)!r:.200}", value))
        return choices[choices.index(value)]

    def integer(self, key: str, low: int, high: int) -> int:
        return check.integer(key, self._fields.get(key), low, high)

    def indices(self, key: str, length: int) -> list[int]:
        if not isinstance(listed := self._fields.get(key), list):
            raise TypeError(check.refusal(key, "a list", listed))
        return [check.integer(key, index, 0, length - 1) for index in listed]

    def texts(self, key: str) -> list[str]:
        listed = self._fields.get(key)
        if not isinstance(listed, list) or not all(isinstance(text, str) for text in listed):
            raise TypeError(check.refusal(key, "a list of texts", listed))
        return listed

    def place(self, key: str) -> float:
        """A pointer may have left the chart."""
        return min(max(check.real(key, self._fields.get(key), -math.inf, math.inf), 0.0), 1.0)

    def text(self, key: str) -> str:
        text = self._fields.get(key, "")
        if not isinstance(text, str) or len(text) > _MAX_TEXT:
            raise TypeError(check.refusal(key, f"text of at most {_MAX_TEXT:,} characters", text))
        return text.strip()
