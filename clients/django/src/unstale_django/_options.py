"""The entry UNSTALE of a cache's settings."""

import dataclasses
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.core.exceptions import ImproperlyConfigured


@dataclasses.dataclass(frozen=True)
class Options:
    """Each field is an option, in lower case. Times are in seconds."""

    policy: str | None = None
    max_staleness: float | None = None
    max_uncached_loads: int = 16
    lease_ttl: float = 5
    fill_after_commit: bool = False


_NAMES = [field.name.upper() for field in dataclasses.fields(Options)]


def parse(params: Mapping[str, Any]) -> Options:
    """Refuse what would otherwise be ignored: a bound that is silently off is worse than none."""
    given = params.get("UNSTALE", {})
    for name in {*_NAMES, "UNSTALE"} & params.get("OPTIONS", {}).keys() | {*_NAMES} & params.keys():
        raise ImproperlyConfigured(f'{name} is misplaced in CACHES; write "UNSTALE": {{...}} beside "BACKEND"')
    for name in given.keys() - _NAMES:
        raise ImproperlyConfigured(f"UNSTALE has no option {name!r}; it has {', '.join(_NAMES)}")
    options = Options(**{name.lower(): _in_seconds(value) for name, value in given.items()})
    if options.max_staleness is not None:
        _require_at_least("MAX_STALENESS", options.max_staleness, 1, "a number of seconds")
    _require_at_least("LEASE_TTL", options.lease_ttl, 0.01, "a number of seconds")
    _require_at_least("MAX_UNCACHED_LOADS", options.max_uncached_loads, 1, "a number")
    if not isinstance(options.fill_after_commit, bool):
        raise ImproperlyConfigured(f"FILL_AFTER_COMMIT is {options.fill_after_commit!r}; it must be True or False")
    return options


def _in_seconds(value: Any) -> Any:
    return value.total_seconds() if isinstance(value, timedelta) else value


def _require_at_least(name: str, value: object, least: float, kind: str) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or value < least:
        raise ImproperlyConfigured(f"{name} is {value!r}; it must be {kind}, at least {least}")
