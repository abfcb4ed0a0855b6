"""Several attackers, each of whom a text must survive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..support.errors import InputError, excerpt
from ..support.files import fingerprint
from .model import ThreatModel
from .swaps import Swap
from .table import SynonymTable


@dataclass(frozen=True, eq=False)
class JointThreat(ThreatModel):
    """The strings that any one of `members` can make. No string mixes the changes of two.

    `candidates`, `table` and `max_swaps` describe one attacker who may mix them. That covers more,
    so a proof by those alone is sound. A counterexample needs `attackers` or `violation`.
    """

    members: tuple[ThreatModel, ...] = ()

    @property
    def attackers(self) -> tuple[ThreatModel, ...]:
        return self.members

    @property
    def name(self) -> str:
        return ",".join(member.name for member in self.members)

    @property
    def is_table(self) -> bool:
        return False

    @property
    def chosen_cap(self) -> int | None:
        caps = [member.chosen_cap for member in self.members]
        return max((cap for cap in caps if cap is not None), default=None)

    def capped(self, max_swaps: int | None) -> ThreatModel:
        return joined([member.capped(max_swaps) for member in self.members])

    def split_with(self, marks: bool) -> ThreatModel:
        return joined([member.split_with(marks) for member in self.members])

    def on_pairs(self, change: str) -> ThreatModel:
        return joined([member.on_pairs(change) for member in self.members])

    @cached_property
    def changes_fingerprint(self) -> str:
        return fingerprint(sorted(member.describe()["fingerprint"] for member in self.members))

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"attackers": [member.describe() for member in self.members]}

    def candidates(self, word: str, most: int | None = None) -> list[str]:
        found = (new for each in self.members for new in each.candidates(word, most))
        return list(dict.fromkeys(found))[:most]

    def count(self, text: str, enough: float = math.inf) -> int:
        """A string that several attackers can make counts once for each, the text itself aside."""
        return 1 + sum(member.count(text, enough) - 1 for member in self.members)

    def swaps(self, original: str, changed: str) -> list[Swap] | None:
        found = (member.swaps(original, changed) for member in self.members)
        return min((swaps for swaps in found if swaps is not None), key=len, default=None)

    def violation(self, original: str, changed: str) -> str | None:
        violations = {member.name: member.violation(original, changed) for member in self.members}
        if None in violations.values():
            return None
        return "; ".join(f"under {name}, {violation}" for name, violation in violations.items())

    def reason_not_covered(self, text: str) -> str | None:
        reasons = (member.reason_not_covered(text) for member in self.members)
        return next(filter(None, reasons), None)


def joined(threats: Sequence[ThreatModel]) -> ThreatModel:
    """One threat model for them all. An attacker who is listed twice counts once."""
    marks = any(threat.marks for threat in threats)
    by_name: dict[str, ThreatModel] = {}
    for attacker in (each.split_with(marks) for threat in threats for each in threat.attackers):
        known = by_name.setdefault(attacker.name, attacker)
        if known is not attacker and known.describe() != attacker.describe():
            raise InputError(f"Two threats are called {excerpt(attacker.name)}. Rename one.")
    members = tuple(by_name.values())
    if len(members) == 1:
        return members[0]
    caps = [member.max_swaps for member in members if member.max_swaps is not None]
    cap = max(caps) if len(caps) == len(members) else None
    table = _merged([member.table for member in members])
    return JointThreat(table, cap, marks, None, members, change=members[0].change)


def _merged(tables: Sequence[SynonymTable]) -> SynonymTable:
    merged: dict[str, tuple[str, ...]] = {}
    for table in tables:
        for word, synonyms in table.folded().synonyms.items():
            merged[word] = tuple(dict.fromkeys(merged.get(word, ()) + synonyms))
    return SynonymTable(",".join(table.name for table in tables), merged)
