"""Fitting in parts."""


class StreamingMixin:
    def _forget_stream(self) -> None:
        """A fit on a whole table starts afresh."""
