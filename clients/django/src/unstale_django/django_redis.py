"""Leases for django-redis."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django_redis import cache as stock
from django_redis.client import HerdClient, ShardClient
from redis import Redis, RedisError

from ._backend import LeasedCache
from ._names import COPY_PREFIX, LEASE_PREFIX
from ._outcomes import warn_of_failure

__all__ = ["RedisCache"]

_KEYS_PER_SCAN = 1000


class RedisCache(LeasedCache, stock.RedisCache):  # type: ignore[misc]
    """Stands in for django_redis.cache.RedisCache."""

    def __init__(self, server: Any, params: dict[str, Any]) -> None:
        super().__init__(server, params)
        if issubclass(self._client_cls, HerdClient | ShardClient):
            raise ImproperlyConfigured(
                f"CLIENT_CLASS is {self._client_cls.__name__}, which cannot take leases; use DefaultClient or SentinelClient"
            )

    def delete_pattern(
        self, pattern: str, version: int | None = None, prefix: str | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        glob, redis = self.client.make_pattern(pattern, version, prefix).encode(), self._primary()
        try:
            # Leases go first, or a reader could store between the scans.
            for own in (LEASE_PREFIX, COPY_PREFIX):
                for name in redis.scan_iter(own + b"*}:" + glob, _KEYS_PER_SCAN):
                    redis.unlink(name)
        except RedisError as error:
            warn_of_failure("removing leases", error)
        return super().delete_pattern(pattern, version, prefix, *args, **kwargs)

    def _primary(self) -> Redis:
        client: Redis = self.client.get_client(write=True)
        return client

    def _name(self, key: Any, version: int | None, prefix: str | None = None) -> bytes:
        name: str = self.client.make_key(key, version, prefix)
        return name.encode()

    def _encode(self, value: Any) -> bytes | int:
        data: bytes | int = self.client.encode(value)
        return data

    def _decode(self, data: bytes) -> Any:
        return self.client.decode(data)
