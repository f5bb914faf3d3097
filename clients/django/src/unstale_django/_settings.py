"""The settings that a policy's syncer publishes for clients."""

import dataclasses
import json
import random
import re

_FORMAT = 1
_LONGEST_KEY = 4096


@dataclasses.dataclass(frozen=True)
class Owner:
    """The rule with leases that a key belongs to."""

    settings: "Settings"
    rule: str
    copies: int = 0
    # An ambiguous key may be somebody else's too, so it keeps its caller's timeout, and a write with no miss is stored.
    ambiguous: bool = False

    def draw_ttl(self, callers_millis: int) -> int:
        return callers_millis if self.ambiguous else self.settings.draw_ttl(callers_millis)


class Settings:
    def __init__(self, state_id: str, text: bytes) -> None:
        """Raise ValueError for settings that this client cannot follow."""
        stored = json.loads(text)
        if stored.get("format") != _FORMAT:
            raise ValueError(f"they have format {stored.get('format')}, not {_FORMAT}; use the client of the syncer's release")
        rules, patterns = stored["rules"], stored.get("keys", [])
        if not patterns and any(rule.get("leases") for rule in rules.values()):
            raise ValueError("they do not say which keys have leases; upgrade unstale")
        self.state_id, self.text = state_id, text
        self._ttl, self._masters = stored.get("ttl"), stored.get("masters", [])
        self._keys = re.compile("|".join(f"({pattern['regexp']})" for pattern in patterns).encode(), re.DOTALL)
        self._owners = [
            Owner(self, rule, rules[rule].get("copies", 0), pattern.get("ambiguous", False))
            if (rule := pattern.get("rule"))
            else None
            for pattern in patterns
        ]

    def has_leases(self) -> bool:
        return any(self._owners)

    def owner_of(self, key: bytes) -> Owner | None:
        found = len(key) <= _LONGEST_KEY and self._keys.fullmatch(key)
        return self._owners[found.lastindex - 1] if found and found.lastindex else None

    def draw_ttl(self, fallback_millis: int) -> int:
        """Return a value's life in milliseconds: the policy's with its jitter, if the policy has one."""
        if not self._ttl:
            return fallback_millis
        base: int = self._ttl["baseMillis"]
        spread = base * self._ttl.get("jitterPercent", 0) // 100
        return max(random.randint(base - spread, base + spread), 1)

    def freshness_key(self, slot: int) -> str:
        for master in self._masters:
            if any(first <= slot <= last for first, last in master["slots"]):
                return str(master["freshness"])
        return f"unstale:{{{self.state_id}}}:freshness"
