"""Keeps up with the settings of the policies in one Redis."""

import json
import threading
import time
from collections.abc import Callable
from typing import cast

from django.core.exceptions import ImproperlyConfigured
from redis import Redis, RedisError

from ._options import Options
from ._outcomes import warn, warn_of_failure
from ._settings import Owner, Settings

_POLICIES_KEY = "unstale:policies:v1"
_SECONDS_BETWEEN_ASKS = 5
_SECONDS_WHILE_UNKNOWN = 1
_SECONDS_UNTIL_STOPPED = 3600
_IN_EVERY_SESSION_KEY = b"django.contrib.sessions."

# No freshness record has this rule, so its keys are never trusted. Their writes go to the stock backend.
UNKNOWN = Owner(Settings("", json.dumps({"format": 1, "rules": {}}).encode()), rule="", ambiguous=True)


class Policies:
    def __init__(self, options: Options) -> None:
        self._options = options
        # By state ID, the latest to have run first. Settings that Redis loses stay here.
        self._known: dict[str, Settings] = {}
        self._complete = False
        self._due: float | None = None
        self._asking = threading.Lock()

    def owner_of(self, key: bytes, primary: Callable[[], Redis]) -> Owner | None:
        """Return None for a key of no rule with leases."""
        # Once the first answer is in, only one reader waits for the next.
        if self._is_due() and self._asking.acquire(blocking=self._due is None):
            try:
                if self._is_due():
                    self._ask(primary())
            finally:
                self._asking.release()
        for settings in self._known.values():
            if owner := settings.owner_of(key):
                return owner
        # Any key may be that of a policy whose settings are unknown, and a bound must hold for it.
        return None if self._complete or self._options.max_staleness is None or _IN_EVERY_SESSION_KEY in key else UNKNOWN

    def _is_due(self) -> bool:
        return self._due is None or time.monotonic() >= self._due

    def _ask(self, redis: Redis) -> None:
        if redis.get_encoder().decode_responses:
            raise ImproperlyConfigured("decode_responses is set for this cache's Redis, and leases need bytes; remove it")
        try:
            state_ids = [self._options.policy] if self._options.policy else _listed(redis)
            pipeline = redis.pipeline(transaction=False)
            for state_id in state_ids:
                pipeline.get(f"unstale:{{{state_id}}}:settings")
            self._adopt(dict(zip(state_ids, pipeline.execute(), strict=True)))
        except RedisError as error:
            warn_of_failure("reading the policy's settings", error)
        self._due = time.monotonic() + (_SECONDS_BETWEEN_ASKS if self._complete else _SECONDS_WHILE_UNKNOWN)

    def _adopt(self, texts: dict[str, bytes | None]) -> None:
        fresh = {}
        for state_id, text in texts.items():
            known = self._known.get(state_id)
            try:
                if text:
                    fresh[state_id] = known if known and known.text == text else Settings(state_id, text)
                elif not known:
                    _warn_of_no_settings(repr(state_id))
            except ValueError as error:
                warn("the settings of the policy %r cannot be followed: %s", state_id, error)
        self._known = fresh | {state_id: known for state_id, known in self._known.items() if state_id not in fresh}
        self._complete = bool(self._known) and texts.keys() <= self._known.keys()
        if not self._known and not texts:
            _warn_of_no_settings("any policy")
        elif self._complete and not any(settings.has_leases() for settings in self._known.values()):
            warn("no rule has keys with leases, so no key takes a lease or is bounded; set leases: true on the policy's rules")


def _listed(redis: Redis) -> list[str]:
    """Return the state IDs of the policies that have run on this Redis, the latest first."""
    listed = cast(list[tuple[bytes, float]], redis.zrevrange(_POLICIES_KEY, 0, -1, withscores=True))
    # A policy that has stopped is still followed: it may be the one whose death a bound must notice.
    if stopped := [name.decode() for name, ran in listed if ran < listed[0][1] - _SECONDS_UNTIL_STOPPED]:
        warn(
            "the policies %s have stopped, and their rules still count; set POLICY, or ZREM them from %s", stopped, _POLICIES_KEY
        )
    return [name.decode() for name, _ in listed]


def _warn_of_no_settings(whose: str) -> None:
    warn(
        "this Redis has no settings of %s, so its keys take no lease; check that the policy is Ready, and targets this Redis and "
        "its database. POLICY, if set, is <namespace>.<name>",
        whose,
    )
