"""Counts of what became of fills, and warnings about those that went wrong."""

import enum
import logging
import threading
import time

_WARNING_INTERVAL = 60


class Outcome(enum.StrEnum):
    STORED = "stored"
    REFUSED = "refused"
    IN_TRANSACTION = "in_transaction"
    NO_MISS = "no_miss"
    NOT_FRESH = "not_fresh"
    FAILED = "failed"


_logger = logging.getLogger("unstale_django")
_lock = threading.Lock()
_counts = dict.fromkeys(Outcome, 0)
_next_warnings: dict[str, float] = {}


def fills() -> dict[str, int]:
    """Return how many writes of leased keys have had each outcome in this process."""
    with _lock:
        return {outcome.value: count for outcome, count in _counts.items()}


def count(outcome: Outcome) -> None:
    with _lock:
        _counts[outcome] += 1
    if outcome is Outcome.IN_TRANSACTION:
        warn("a value was not cached, because it was read inside a transaction; read it outside, or set FILL_AFTER_COMMIT")


def warn(template: str, *details: object) -> None:
    """Log each template at most once a minute."""
    now = time.monotonic()
    if now >= _next_warnings.get(template, now):
        _next_warnings[template] = now + _WARNING_INTERVAL
        _logger.warning(template, *details)


def warn_of_failure(doing: str, error: Exception) -> None:
    # The text of an error can quote the command, with its key and value.
    warn(doing + " failed with %s", type(error).__name__)
