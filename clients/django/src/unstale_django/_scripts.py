"""Runs the Lua that unstale's clients share."""

import hashlib
from collections.abc import Sequence
from importlib import resources
from typing import Any

from redis import Redis
from redis.exceptions import NoScriptError

from ._names import lease_of

# A key, and the script's arguments.
Call = tuple[bytes, Sequence[bytes | str | int]]


class Script:
    def __init__(self, name: str) -> None:
        self._text = (resources.files("unstale_django") / "lua" / f"{name}.lua").read_bytes()
        self._digest = hashlib.sha1(self._text, usedforsecurity=False).hexdigest()

    def run(self, redis: Redis, calls: Sequence[Call]) -> list[Any]:
        """Make all the calls in one round trip. Each script is safe to repeat."""
        try:
            return _send(redis, "EVALSHA", self._digest, calls)
        except NoScriptError:
            return _send(redis, "EVAL", self._text, calls)


def _send(redis: Any, verb: str, script: bytes | str, calls: Sequence[Call]) -> list[Any]:
    commands = [(verb, script, 2, lease_of(key), key, *arguments) for key, arguments in calls]
    if len(commands) == 1:
        return [redis.execute_command(*commands[0])]
    pipeline = redis.pipeline(transaction=False)
    for command in commands:
        pipeline.execute_command(*command)
    return list(pipeline.execute())


CLAIM, STORE, RELEASE = Script("claim"), Script("store"), Script("release")
