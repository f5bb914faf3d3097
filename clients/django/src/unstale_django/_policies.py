"""Keeps up with the settings of the policies in one Redis."""

import json
import threading
import time
from collections.abc import Callable
from typing import cast

from redis import Redis, RedisError

from ._options import Options
from ._outcomes import warn, warn_of_failure
from ._settings import Owner, Settings

_POLICIES_KEY = "unstale:policies:v1"
_SECONDS_BETWEEN_ASKS = 5
_SECONDS_WHILE_UNKNOWN = 1

# No freshness record has this rule, so its keys are never trusted.
_UNKNOWN = Owner(Settings("", json.dumps({"format": 1, "rules": {}}).encode()), rule="", ambiguous=True)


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
        return None if self._complete or self._options.max_staleness is None else _UNKNOWN

    def _is_due(self) -> bool:
        return self._due is None or time.monotonic() >= self._due

    def _ask(self, redis: Redis) -> None:
        try:
            state_ids = self._state_ids(redis)
            pipeline = redis.pipeline(transaction=False)
            for state_id in state_ids:
                pipeline.get(f"unstale:{{{state_id}}}:settings")
            self._adopt({state_id: text for state_id, text in zip(state_ids, pipeline.execute(), strict=True) if text})
        except RedisError as error:
            warn_of_failure("reading the policy's settings", error)
        self._due = time.monotonic() + (_SECONDS_BETWEEN_ASKS if self._complete else _SECONDS_WHILE_UNKNOWN)

    def _state_ids(self, redis: Redis) -> list[str]:
        if self._options.policy:
            return [self._options.policy]
        return [name.decode() for name in cast(list[bytes], redis.zrevrange(_POLICIES_KEY, 0, -1))]

    def _adopt(self, texts: dict[str, bytes]) -> None:
        fresh = {}
        for state_id, text in texts.items():
            known = self._known.get(state_id)
            try:
                fresh[state_id] = known if known and known.text == text else Settings(state_id, text)
            except ValueError as error:
                warn("the settings of the policy %r cannot be followed: %s", state_id, error)
        self._known = fresh | {state_id: known for state_id, known in self._known.items() if state_id not in fresh}
        self._complete = bool(self._known) and texts.keys() <= self._known.keys()
        if not self._known and not texts:
            warn(
                "this Redis has no settings of %s, so no key takes a lease; check that the policy is Ready, and targets this "
                "Redis and its database. POLICY, if set, is <namespace>.<name>",
                repr(self._options.policy) if self._options.policy else "any policy",
            )
