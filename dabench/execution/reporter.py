"""The listener through which long work tells of its progress."""

from collections.abc import Iterable
from typing import Any

from dabench.results.record import Record


class Reporter:
    """Hears of the work as it goes, from any thread. This one says nothing."""

    def begin(self, missing: int, cached: int) -> None: ...
    def progress(self, what: object, message: str) -> None: ...
    def finish(self, what: object, record: Record) -> None: ...
    def result(self, result: Any) -> None: ...
    def note(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...

    def tell(self, notes: Iterable[str], warnings: Iterable[str] = ()) -> None:
        for note in notes:
            self.note(note)
        for warning in warnings:
            self.warn(warning)
