"""Caps the loads that run at once while the cache is not trusted."""

import dataclasses
import threading
import time
from collections.abc import Iterable

# A miss need not be followed by a write, and outside a request nothing else shows that its load has ended.
_LONGEST_LOAD = 30
_POLL = 0.1


@dataclasses.dataclass
class _Permit:
    keys: set[bytes]
    expires: float


class Permits:
    """A permit is a thread's, as a database connection is. So loads that nest cannot wait for each other."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._held: dict[threading.Thread, _Permit] = {}
        self._changed = threading.Condition()

    def acquire(self, keys: Iterable[bytes]) -> None:
        thread = threading.current_thread()
        with self._changed:
            while not self._has_room_for(thread):
                self._changed.wait(_POLL)
            self._held.setdefault(thread, _Permit(set(), time.monotonic() + _LONGEST_LOAD)).keys.update(keys)

    def release(self, keys: Iterable[bytes] | None = None) -> None:
        """End this thread's loads of the keys, or all of its loads."""
        thread = threading.current_thread()
        with self._changed:
            if permit := self._held.get(thread):
                permit.keys.difference_update(keys or ())
                if keys is None or not permit.keys:
                    del self._held[thread]
                    self._changed.notify()

    def _has_room_for(self, thread: threading.Thread) -> bool:
        now = time.monotonic()
        self._held = {holder: permit for holder, permit in self._held.items() if permit.expires > now and holder.is_alive()}
        return thread in self._held or len(self._held) < self._most
