"""Cache backends that take unstale's leases, so that a slow reader cannot store an old row.

Name unstale_django.RedisCache in place of Django's own Redis backend, or unstale_django.django_redis.RedisCache in place of
django-redis's.
"""

from ._native import RedisCache
from ._outcomes import fills

__all__ = ["RedisCache", "fills"]
