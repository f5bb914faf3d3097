"""Prints a user's name as each of Django's caches has it."""

import os
import sys

import django
import pymysql
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.cache import cache
from django.template import Context, Engine

pymysql.install_as_MySQLdb()
settings.configure(
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.mysql",
            "HOST": "127.0.0.1",
            "PORT": os.environ["DB_PORT"],
            "NAME": os.environ["DB_NAME"],
            "USER": os.environ["DB_USER"],
            "PASSWORD": os.environ["DB_PASSWORD"],
        }
    },
    CACHES={
        "default": {
            "BACKEND": "django_redis.cache.RedisCache",
            "LOCATION": f"redis://127.0.0.1:{os.environ['REDIS_PORT']}",
        }
    },
)
django.setup()
pk = int(sys.argv[1])


def name() -> str:
    return str(get_user_model().objects.values_list("username", flat=True).get(pk=pk))


page = Engine(builtins=["django.templatetags.cache"]).from_string(
    "{% cache 600 profile pk language %}{{ name }}{% endcache %}"
)
print(cache.get_or_set(f"user:{pk}", name))
print(page.render(Context({"pk": pk, "language": "en", "name": name})))
