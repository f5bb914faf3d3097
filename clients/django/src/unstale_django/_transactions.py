"""Decides whether a value may be cached, given the database's transactions.

Under REPEATABLE READ a transaction can read an old row after taking a lease. At any level it can read its own write and roll
back, which no binlog shows.
"""

from collections.abc import Callable

from django.db import connections

# Runs a step now, or once the open transaction has committed.
Scheduler = Callable[[Callable[[], None]], None]


def now(step: Callable[[], None]) -> None:
    step()


def scheduler(fill_after_commit: bool) -> Scheduler | None:
    """Return None if nothing that this thread reads now may be cached."""
    busy = [
        database
        for database in connections.all(initialized_only=True)
        if database.in_atomic_block or (database.connection is not None and not database.autocommit)
    ]
    if not busy:
        return now
    database, *others = busy
    commits_itself = database.in_atomic_block and database.commit_on_exit
    if fill_after_commit and not others and commits_itself and getattr(database, "isolation_level", None) == "read committed":
        return database.on_commit
    return None
