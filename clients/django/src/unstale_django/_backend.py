"""Django's cache API on top of leases. What is not a leased rule's goes to the stock backend, which follows in the MRO."""

import abc
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from asgiref.sync import sync_to_async
from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache
from redis import Redis

from . import _options
from ._leases import Leases
from ._outcomes import Outcome, count
from ._settings import Owner

_MISSING = object()


class LeasedCache(BaseCache, abc.ABC):
    """A key is the application's, and a name is what Redis calls the key. Further arguments are django-redis's."""

    def __init__(self, server: Any, params: dict[str, Any]) -> None:
        super().__init__(server, params)  # type: ignore[call-arg]
        given = params.get("OPTIONS", {})
        address = repr((server, given.get("db"), given.get("SENTINELS")))
        self._leases = Leases(address, _options.parse(params), self._primary)

    @abc.abstractmethod
    def _primary(self) -> Redis: ...

    @abc.abstractmethod
    def _name(self, key: Any, version: int | None, prefix: str | None = None) -> bytes: ...

    @abc.abstractmethod
    def _encode(self, value: Any) -> bytes | int: ...

    @abc.abstractmethod
    def _decode(self, data: bytes) -> Any: ...

    def get(self, key: Any, default: Any = None, version: int | None = None, *args: Any, **kwargs: Any) -> Any:
        leases, stock = self._leases, super().get
        if leases.bounded and (owner := leases.owner_of(name := self._name(key, version))):
            data = leases.look({name: owner}).get(name)
            value = _MISSING if data is None else self._decode(data)
        else:
            value = stock(key, _MISSING, version, *args, **kwargs)
        if value is not _MISSING and not leases.open_misses():
            return value
        return self._after_read([key], version, {} if value is _MISSING else {key: value}).get(key, default)

    def get_many(self, keys: Iterable[Any], version: int | None = None, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        keys = list(keys)
        leased = self._leased(keys, version) if self._leases.bounded else {}
        found = self._decoded(leased, self._leases.look) if leased else {}
        if others := [key for key in keys if key not in leased]:
            found |= super().get_many(others, version, *args, **kwargs)
        found = self._after_read(keys, version, found)
        return {key: found[key] for key in keys if key in found}

    def has_key(self, key: Any, version: int | None = None, *args: Any, **kwargs: Any) -> bool:
        if self._leases.bounded and (leased := self._leased([key], version)):
            return bool(self._leases.look(dict(leased.values())))
        return super().has_key(key, version, *args, **kwargs)

    def set(
        self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        if kwargs.get("xx"):
            self._leases.abandon([self._name(key, version)])
        others, stored = self._write({key: value}, timeout, version, replaces=not kwargs.get("nx"))
        return super().set(key, value, timeout, version, *args, **kwargs) if others else stored

    def add(
        self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None, *args: Any, **kwargs: Any
    ) -> bool:
        others, stored = self._write({key: value}, timeout, version, replaces=False)
        return super().add(key, value, timeout, version, *args, **kwargs) if others else stored

    def set_many(
        self, data: dict[Any, Any], timeout: Any = DEFAULT_TIMEOUT, version: int | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        others, _ = self._write(data, timeout, version, replaces=True)
        return super().set_many(others, timeout, version, *args, **kwargs)

    def get_or_set(self, key: Any, default: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> Any:
        if callable(default) and self._leases.open_misses():
            # The load is yet to begin, so it can have a lease of its own.
            self._leases.abandon([self._name(key, version)])
        earlier = self._leases.open_misses()
        if (value := self.get(key, _MISSING, version)) is not _MISSING:
            return value
        name = self._name(key, version)
        leased = name in self._leases.open_misses()
        if leased and not callable(default) and name not in earlier:
            # The default was computed before the lease was taken.
            self._leases.abandon([name])
            count(Outcome.NO_MISS)
            return default
        try:
            value = default() if callable(default) else default
            self.add(key, value, timeout, version)
        finally:
            self._leases.abandon([name])
        # The stock method ends with another get, which for a leased key would take a lease that nobody fills.
        return value if leased else super().get(key, value, version)

    def delete(self, key: Any, version: int | None = None, *args: Any, **kwargs: Any) -> bool:
        self._revoke([key], version, args[0] if args else kwargs.get("prefix"))
        return super().delete(key, version, *args, **kwargs)

    def delete_many(self, keys: Iterable[Any], version: int | None = None, *args: Any, **kwargs: Any) -> Any:
        keys = list(keys)
        self._revoke(keys, version)
        return super().delete_many(keys, version, *args, **kwargs)

    def close(self, **kwargs: Any) -> None:
        """Django calls this when a request ends."""
        self._leases.end_request()
        super().close(**kwargs)

    async def aget_or_set(self, key: Any, default: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> Any:
        # Before Django 6.1 the stock method does not call get_or_set. The other async methods call their sync twins.
        return await sync_to_async(self.get_or_set)(key, default, timeout, version)

    def _leased(self, keys: Iterable[Any], version: int | None, prefix: str | None = None) -> dict[Any, tuple[bytes, Owner]]:
        names = {key: self._name(key, version, prefix) for key in keys}
        return {key: (name, owner) for key, name in names.items() if (owner := self._leases.owner_of(name))}

    def _decoded(
        self, leased: Mapping[Any, tuple[bytes, Owner]], read: Callable[[dict[bytes, Owner]], dict[bytes, bytes]]
    ) -> dict[Any, Any]:
        values = read(dict(leased.values()))
        return {key: self._decode(values[name]) for key, (name, _) in leased.items() if name in values}

    def _after_read(self, keys: list[Any], version: int | None, found: dict[Any, Any]) -> dict[Any, Any]:
        """Claim the leased keys that are missing. A hit ends an earlier miss, so a write that follows is no fill."""
        if missing := self._leased((key for key in keys if key not in found), version):
            found |= self._decoded(missing, self._leases.miss)
        if found and self._leases.open_misses():
            self._leases.hit([self._name(key, version) for key in found])
        return found

    def _write(self, data: Mapping[Any, Any], timeout: Any, version: int | None, replaces: bool) -> tuple[dict[Any, Any], bool]:
        """Return the entries that are left for the stock backend, and whether any other was stored."""
        seconds = self.default_timeout if timeout is DEFAULT_TIMEOUT else timeout
        millis = 0 if seconds is None else int(float(seconds) * 1000)
        names = {key: self._name(key, version) for key in data}
        if seconds is not None and millis <= 0:
            # That is how Django spells a delete.
            self._leases.abandon(names.values())
            self._revoke(data if replaces else (), version)
            return dict(data), False
        unsure = self._leases.end_unfillable(names.values())
        misses = self._leases.open_misses()
        unasked = self._leased((key for key in data if names[key] not in misses), version)
        # Nothing shows when the value of a write with no miss was read, so it is not stored.
        dropped = {key for key, (name, owner) in unasked.items() if not owner.ambiguous or name in unsure}
        for _ in dropped:
            count(Outcome.NO_MISS)
        if dropped and replaces:
            self.delete_many(dropped, version)
        fills = {name: self._encode(data[key]) for key, name in names.items() if name in misses}
        stored = bool(fills and self._leases.fill(fills, millis, replaces))
        return {key: value for key, value in data.items() if names[key] not in fills and key not in dropped}, stored

    def _revoke(self, keys: Iterable[Any], version: int | None, prefix: str | None = None) -> None:
        if leased := self._leased(keys, version, prefix):
            self._leases.revoke(dict(leased.values()))
