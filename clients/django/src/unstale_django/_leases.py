"""The lease protocol, over keys and values as Redis has them."""

import functools
import secrets
import time
from collections.abc import Callable, Iterable, Mapping

from redis import Redis, RedisError

from . import _transactions
from ._misses import Miss, Misses
from ._names import copy_of, lease_of, slot_of
from ._options import Options
from ._outcomes import Outcome, count, warn, warn_of_failure
from ._permits import Permits
from ._policies import UNKNOWN, Policies
from ._scripts import CLAIM, RELEASE, STORE
from ._settings import Owner


@functools.cache
def _shared(address: str, options: Options) -> tuple[Policies, Misses, Permits]:
    """Django makes a backend for each thread, and under ASGI for each request. Those of one Redis share this state."""
    return Policies(options), Misses(), Permits(options.max_uncached_loads)


class Leases:
    """A failure of Redis is logged and not raised: the caller then loads, and nothing is stored."""

    def __init__(self, address: str, options: Options, primary: Callable[[], Redis]) -> None:
        self._options, self._primary = options, primary
        self._policies, self._misses, self._permits = _shared(address, options)
        self.bounded = options.max_staleness is not None
        self.open_misses = self._misses.open

    def owner_of(self, key: bytes) -> Owner | None:
        return self._policies.owner_of(key, self._primary)

    def look(self, owners: Mapping[bytes, Owner]) -> dict[bytes, bytes]:
        """Return the values that the bound trusts."""
        replies = self._claim(owners, dict.fromkeys(owners, ""))
        return {key: text for key, (found, text) in replies.items() if found == b"value"}

    def miss(self, owners: Mapping[bytes, Owner]) -> dict[bytes, bytes]:
        """Claim and remember keys that were not found. Return the values that have arrived since."""
        earlier, schedule = self.open_misses(), _transactions.scheduler(self._options.fill_after_commit)
        # A repeated miss claims nothing: its caller may yet store what it loaded after the first.
        tokens = {key: secrets.token_hex(16) if schedule and key not in earlier else "" for key in owners}
        values, misses, uncached = {}, {}, []
        for key, (found, text) in self._claim(owners, tokens).items():
            miss = Miss(owners[key])
            if found == b"value":
                values[key] = text
                continue
            if found in (b"untrusted", b"failed"):
                miss.outcome = Outcome.NOT_FRESH if found == b"untrusted" else Outcome.FAILED
                uncached.append(key)
            elif not schedule:
                miss.outcome = Outcome.IN_TRANSACTION
            elif found == b"lease" and text == tokens[key].encode():
                miss.token, miss.outcome = tokens[key], Outcome.IN_TRANSACTION
                schedule(functools.partial(setattr, miss, "outcome", Outcome.STORED))
            misses[key] = earlier.get(key, miss)
        self._misses.remember(misses)
        if uncached and self.bounded:
            self._permits.acquire(uncached)
        return values

    def end_unfillable(self, keys: Iterable[bytes]) -> set[bytes]:
        """End the open misses of which a write need not be the fill. Return the keys that such a write must delete."""
        misses, overdue = self.open_misses(), time.monotonic() - self._options.lease_ttl
        asked = {key: misses[key] for key in keys if key in misses}
        unknown = {key for key, miss in asked.items() if miss.owner is UNKNOWN}
        late = {key for key, miss in asked.items() if miss.began < overdue} - unknown
        if late:
            warn("a value was not cached, because its miss was over LEASE_TTL ago; if loads take that long, raise LEASE_TTL")
        unsure = late | {key for key, miss in asked.items() if miss.overtaken} - unknown
        self.abandon(unknown | unsure)
        return unsure

    def hit(self, keys: Iterable[bytes]) -> None:
        """End earlier misses. That of an ambiguous key is only marked, or the next write would be stored with no lease."""
        misses = self._take(keys)
        self._release(misses)
        self._misses.remember({key: Miss(miss.owner, overtaken=True) for key, miss in misses.items() if miss.owner.ambiguous})

    def fill(self, values: Mapping[bytes, bytes | int], millis: int, replaces: bool) -> set[bytes]:
        """Store values of open misses, where their leases still hold. millis is 0 for no expiry. Return the keys stored."""
        misses, stored = self._take(values), set[bytes]()
        if schedule := _transactions.scheduler(self._options.fill_after_commit):
            schedule(lambda: stored.update(self._store(misses, values, millis, replaces)))
        else:
            for miss in misses.values():
                count(miss.outcome if not miss.token else Outcome.IN_TRANSACTION)
            self._release(misses)
        return stored

    def abandon(self, keys: Iterable[bytes]) -> None:
        """Forget misses that will not be filled, so that other readers need not wait for their leases to expire."""
        self._release(self._take(keys))

    def end_request(self) -> None:
        self.abandon(self.open_misses())
        if self.bounded:
            self._permits.release()

    def revoke(self, owners: Mapping[bytes, Owner]) -> None:
        """Remove the keys' leases and copies. The caller then deletes the keys."""
        pipeline = self._primary().pipeline(transaction=False)
        for key, owner in owners.items():
            pipeline.unlink(lease_of(key))
            for copy in (copy_of(key, number + 1) for number in range(owner.copies)):
                pipeline.unlink(lease_of(copy))
                pipeline.unlink(copy)
        try:
            pipeline.execute()
        except RedisError as error:
            warn_of_failure("removing a lease", error)

    def _take(self, keys: Iterable[bytes]) -> dict[bytes, Miss]:
        misses = self._misses.take(keys)
        if self.bounded:
            self._permits.release(misses)
        return misses

    def _claim(self, owners: Mapping[bytes, Owner], tokens: Mapping[bytes, str]) -> dict[bytes, tuple[bytes, bytes]]:
        """Return claim.lua's reply for each key, or b"failed"."""
        millis = int(self._options.lease_ttl * 1000)
        calls = [(key, (tokens[key], millis, 0, 0, *self._bound(key, owner))) for key, owner in owners.items()]
        try:
            replies = dict(zip(owners, CLAIM.run(self._primary(), calls), strict=True))
        except RedisError as error:
            warn_of_failure("reading a leased key", error)
            return dict.fromkeys(owners, (b"failed", b""))
        for found, text in replies.values():
            if found == b"untrusted":
                warn("reads go to the database, because %s; run unstale status --fresh", text.decode())
        return replies

    def _bound(self, key: bytes, owner: Owner) -> tuple[str | int, ...]:
        if self._options.max_staleness is None:
            return ()
        slot = slot_of(key)
        return owner.settings.freshness_key(slot), owner.rule, slot, int(self._options.max_staleness * 1000)

    def _store(
        self, misses: Mapping[bytes, Miss], values: Mapping[bytes, bytes | int], millis: int, replaces: bool
    ) -> set[bytes]:
        held = {key: miss for key, miss in misses.items() if miss.outcome is Outcome.STORED}
        outcomes = {key: miss.outcome for key, miss in misses.items()}
        calls = [
            (key, (miss.token, values[key], miss.owner.draw_ttl(millis), "" if replaces else "NX")) for key, miss in held.items()
        ]
        try:
            if calls:
                replies = STORE.run(self._primary(), calls)
                outcomes |= {key: Outcome.REFUSED for key, stored in zip(held, replies, strict=True) if not stored}
        except RedisError as error:
            warn_of_failure("storing a value", error)
            outcomes |= dict.fromkeys(held, Outcome.FAILED)
        for outcome in outcomes.values():
            count(outcome)
        self._release({key: miss for key, miss in misses.items() if key not in held})
        return {key for key, outcome in outcomes.items() if outcome is Outcome.STORED}

    def _release(self, misses: Mapping[bytes, Miss]) -> None:
        try:
            if calls := [(key, (miss.token,)) for key, miss in misses.items() if miss.token]:
                RELEASE.run(self._primary(), calls)
        except RedisError as error:
            warn_of_failure("giving up a lease", error)
