"""The examples on which all clients agree. make test-clients runs this against the installed package."""

import json
import pathlib
import unittest

from unstale_django._names import copy_of, lease_of, slot_of
from unstale_django._settings import Settings

VECTORS = json.loads((pathlib.Path(__file__).parents[3] / "internal/contract/vectors/vectors.json").read_bytes())


def raw(text):
    return text.encode("latin-1")


class Vectors(unittest.TestCase):
    want = VECTORS["settings"]
    settings = Settings(want["stateId"], json.dumps(want["stored"]).encode())

    def test_names(self):
        for want in VECTORS["names"]:
            key = raw(want["key"])
            self.assertEqual(slot_of(key), want["slot"])
            self.assertEqual(lease_of(key), raw(want["lease"]))
            self.assertEqual([copy_of(key, 1), copy_of(key, 2)], [raw(name) for name in want["copies"]])

    def test_owners(self):
        for want in self.want["owners"]:
            owner = self.settings.owner_of(raw(want["key"]))
            self.assertEqual(
                owner and (owner.rule, owner.ambiguous, owner.copies),
                want.get("rule") and (want["rule"], want.get("ambiguous", False), want.get("copies", 0)),
                want["key"],
            )

    def test_records(self):
        for want in self.want["records"]:
            self.assertEqual(self.settings.freshness_key(want["slot"]), want["name"])

    def test_ttl(self):
        drawn = {self.settings.draw_ttl(1) for _ in range(1000)}
        self.assertEqual(drawn, set(range(self.want["shortestTtlMillis"], self.want["longestTtlMillis"] + 1)))

    def test_refused_settings(self):
        for text in self.want["refused"]:
            with self.assertRaises(ValueError):
                Settings("shop", text.encode())
