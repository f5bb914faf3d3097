"""The names of a key's lease and copies, and their slots in a Cluster."""

import binascii
import functools
import itertools

SLOTS = 16384
LEASE_PREFIX = b"unstale:lease:"
COPY_PREFIX = b"unstale:copy:"
_COPY_STRIDE = 10125


def slot_of(key: bytes) -> int:
    return binascii.crc_hqx(_hash_tag(key) or key, 0) % SLOTS


def lease_of(key: bytes) -> bytes:
    tag = _hash_tag(key) or (key if key and b"}" not in key else _tags()[slot_of(key)])
    return b"%b{%b}:%b" % (LEASE_PREFIX, tag, key)


def copy_of(key: bytes, number: int) -> bytes:
    return b"%b%d:{%b}:%b" % (COPY_PREFIX, number, _tags()[(slot_of(key) + number * _COPY_STRIDE) % SLOTS], key)


def _hash_tag(key: bytes) -> bytes:
    tag, closed, _ = key.partition(b"{")[2].partition(b"}")
    return tag if closed else b""


@functools.cache
def _tags() -> dict[int, bytes]:
    """For each slot, the smallest decimal number that lies in it."""
    tags: dict[int, bytes] = {}
    numbers = (b"%d" % number for number in itertools.count())
    while len(tags) < SLOTS:
        tag = next(numbers)
        tags.setdefault(slot_of(tag), tag)
    return tags
