"""An application with the actions that test/clients/app_test.go describes. Only its settings, in CACHE, know of unstale."""

import asyncio
import json
import os
import time
import urllib.request
from collections.abc import Callable
from importlib import import_module
from typing import Any

import pymysql
import uvicorn
from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.cache import cache, caches
from django.core.servers import basehttp
from django.core.wsgi import get_wsgi_application
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse
from django.urls import path

pymysql.install_as_MySQLdb()
settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": json.loads(os.environ["DATABASE"])},
    CACHES={"default": json.loads(os.environ["CACHE"])},
    LOGGING={"version": 1, "handlers": {"all": {"class": "logging.StreamHandler"}}, "root": {"handlers": ["all"]}},
)

Load = Callable[[], Any]
# Django stores an int as its digits, which other languages can read, and pickles anything else.
as_value = int if os.environ["DIGITS"] == "true" else str


def get(key: str, load: Load) -> Any:
    if (value := cache.get(key)) is None:
        cache.set(key, value := load())
    return value


def add(key: str, load: Load) -> Any:
    if (value := cache.get(key)) is None:
        cache.add(key, value := load())
    return value


def twice(key: str, load: Load) -> Any:
    if (value := cache.get(key)) is None:
        value = load()
        if cache.get(key) is None:
            cache.set(key, value)
    return value


def heedless(key: str, load: Load) -> Any:
    """Set what was loaded, although another reader has filled the key since."""
    cache.get(key)
    value = load()
    cache.get(key)
    cache.set(key, value)
    return value


def many(key: str, load: Load) -> Any:
    keys = [key, "shop::item:0", "no-rule"]
    found = cache.get_many(keys)
    missing = {name: load() if name == key else 0 for name in keys if name not in found}
    cache.set_many(missing)
    return (found | missing)[key]


def bench(key: str, load: Load) -> int:
    backend, began = caches["default"], time.perf_counter_ns()
    get(key, load)
    for _ in range(1000):
        backend.get(key)
    return (time.perf_counter_ns() - began) // 1000


async def aget(key: str, load: Load) -> Any:
    if (value := await cache.aget(key)) is None:
        await cache.aset(key, value := await sync_to_async(load)())
    return value


async def amany(key: str, load: Load) -> Any:
    if not (found := await cache.aget_many([key])):
        await cache.aset_many(found := {key: await sync_to_async(load)()})
    return found[key]


async def aget_or_set(key: str, load: Load) -> Any:
    return await cache.aget_or_set(key, load)


async def siblings(key: str, load: Load) -> Any:
    """A slow task stores after its sibling, which missed later, has taken a lease."""
    await cache.aget("shop::item:0")
    loaded, missed = asyncio.Event(), asyncio.Event()

    async def slow() -> Any:
        if (value := await cache.aget(key)) is None:
            value = await sync_to_async(load)()
            loaded.set()
            await missed.wait()
            await cache.aset(key, value)
        loaded.set()
        return value

    async def later() -> None:
        await loaded.wait()
        await cache.aget(key)
        missed.set()

    value, _ = await asyncio.gather(slow(), later())
    return value


ACTIONS: dict[str, Callable[[str, Load], Any]] = {
    "ping": lambda *_: "",
    "get": get,
    "add": add,
    "twice": twice,
    "by_hand": get,
    "heedless": heedless,
    "added": lambda key, load: str(cache.get(key) is None and cache.add(key, load())).lower(),
    "many": many,
    "get_or_set": lambda key, load: cache.get_or_set(key, load),
    "computed_first": lambda key, load: cache.get_or_set(key, load()),
    "peek": lambda key, _: cache.get(key),
    "has_key": lambda key, _: key in cache,
    "put": lambda key, _: cache.set(key, as_value(777)),
    "evict": lambda key, _: cache.delete(key),
    "evict_many": lambda key, _: cache.delete_many([key]),
    "evict_by_timeout": lambda key, _: cache.set(key, 0, timeout=0),
    "clear": lambda *_: getattr(cache, "delete_pattern")("shop::*"),  # noqa: B009
    "fills": lambda key, _: import_module("unstale_django").fills()[key],
    "bench": bench,
}


def sql(statement: str, request: HttpRequest) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(statement, [request.GET["key"].rpartition(":")[2]])
        return cursor.fetchone()


def loader(request: HttpRequest) -> Load:
    def load() -> Any:
        (version,) = sql("SELECT version FROM item WHERE id = %s", request)
        if hook := request.GET.get("hook"):
            urllib.request.urlopen(hook).close()
        return as_value(version)

    return load


def view(request: HttpRequest, action: str) -> HttpResponse:
    def act() -> HttpResponse:
        return HttpResponse(str(ACTIONS[action](request.GET["key"], loader(request))))

    if not (kind := request.GET.get("transaction")):
        return act()
    with transaction.atomic():
        with transaction.atomic():
            if kind in ("rollback", "savepoint"):
                sql("UPDATE item SET version = 999 WHERE id = %s", request)
            response = act()
            transaction.set_rollback(kind == "savepoint")
        transaction.set_rollback(kind == "rollback")
    return response


async def async_view(request: HttpRequest, action: str) -> HttpResponse:
    act = {"aget": aget, "amany": amany, "aget_or_set": aget_or_set, "siblings": siblings}[action]
    return HttpResponse(await act(request.GET["key"], loader(request)))


urlpatterns = [path("async/<action>", async_view), path("<action>", view)]

if __name__ == "__main__":
    port = int(os.environ["PORT"])
    if os.environ["ASGI"] == "true":
        uvicorn.run(get_asgi_application(), host="127.0.0.1", port=port, lifespan="off", access_log=False)
    else:
        basehttp.run("127.0.0.1", port, get_wsgi_application(), threading=True)
