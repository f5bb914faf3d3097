"""Remembers each miss until the write that fills it."""

import contextvars
import dataclasses
import itertools
import time
from collections.abc import Iterable, Mapping

from ._outcomes import Outcome
from ._settings import Owner

_MOST = 4096


@dataclasses.dataclass
class Miss:
    owner: Owner
    # Empty unless the miss has won the lease.
    token: str = ""
    # What becomes of the fill, as things stand.
    outcome: Outcome = Outcome.REFUSED
    began: float = dataclasses.field(default_factory=time.monotonic)
    # Set once the caller has seen a value after all.
    overtaken: bool = False


class Misses:
    """Each thread and each task has its own.

    A mapping is replaced and never changed, because a task starts with its parent's. Were it shared, a slow task could store
    under the lease that its sibling took later.
    """

    def __init__(self) -> None:
        self._open = contextvars.ContextVar[Mapping[bytes, Miss]]("unstale_django.misses", default={})  # noqa: B039
        self.open = self._open.get

    def remember(self, misses: Mapping[bytes, Miss]) -> None:
        merged = {**self.open(), **misses}
        self._open.set(merged if len(merged) <= _MOST else dict(itertools.islice(merged.items(), len(merged) - _MOST, None)))

    def take(self, keys: Iterable[bytes]) -> dict[bytes, Miss]:
        known = self.open()
        taken = {key: known[key] for key in keys if key in known}
        if taken:
            self._open.set({key: miss for key, miss in known.items() if key not in taken})
        return taken
