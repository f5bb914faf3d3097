"""Leases for Django's own Redis backend."""

from typing import Any

from django.core.cache.backends import redis as stock
from redis import Redis

from ._backend import LeasedCache


class RedisCache(LeasedCache, stock.RedisCache):
    """Stands in for django.core.cache.backends.redis.RedisCache."""

    # Django's client has the connections and the serializer, and no public name.
    _cache: Any

    def _primary(self) -> Redis:
        client: Redis = self._cache.get_client(write=True)
        return client

    def _name(self, key: Any, version: int | None, prefix: str | None = None) -> bytes:
        return self.make_key(key, version).encode()

    def _encode(self, value: Any) -> bytes | int:
        data: bytes | int = self._cache._serializer.dumps(value)
        return data

    def _decode(self, data: bytes) -> Any:
        return self._cache._serializer.loads(data)
