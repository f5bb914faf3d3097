"""A site with Django's own tables: "install" creates and fills them, and "read" prints what the cache has."""

import os
import sys

import django
import pymysql
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.backends.cache import SessionStore
from django.core.cache import cache
from django.core.management import call_command
from django.template import Context, Engine

pymysql.install_as_MySQLdb()
settings.configure(
    SECRET_KEY="test",
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.mysql",
            "HOST": "127.0.0.1",
            "PORT": os.environ["DB_PORT"],
            "NAME": os.environ["DB_NAME"],
            "USER": "django",
            "PASSWORD": "django",
        }
    },
    CACHES={
        "default": {
            "BACKEND": "django_redis.cache.RedisCache",
            "LOCATION": f"redis://127.0.0.1:{os.environ['REDIS_PORT']}",
            "TIMEOUT": 3600,
        }
    },
)
django.setup()
users = apps.get_model("auth", "User").objects
groups = apps.get_model("auth", "Group").objects


def install() -> None:
    call_command("migrate", verbosity=0)
    for n in range(1, 21):
        user = users.create(username=f"member{n}", first_name=f"Name{n}")
        user.groups.add(groups.create(name=f"Group{n}"))
        session = SessionStore()
        session["user"] = user.pk
        session.create()


def show(key: str, row: object, field: str) -> None:
    print(f"{key}={getattr(cache.get_or_set(key, row), field)}")


def read() -> None:
    page = Engine(builtins=["django.templatetags.cache"]).from_string(
        "{% cache 3600 profile user.pk %}{{ user.first_name }}{% endcache %}"
    )
    for user in users.order_by("pk"):
        show(f"user:{user.pk}", user, "first_name")
        show(f"user:name:{user.username}", user, "first_name")
        page.render(Context({"user": user}))
    for group in groups.order_by("pk"):
        show(f"group-{group.pk}", group, "name")


{"install": install, "read": read}[sys.argv[1]]()
