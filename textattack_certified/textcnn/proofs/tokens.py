"""How a TextCNN reads a token, and so which of its rows each swap can reach."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

from ...threat.model import ThreatModel
from ...threat.typos import Edit
from ...threat.words import fold_case

UNKNOWN = 0
# A model's file of `Corrections`, if it has any.
READER = "reader.json"


@dataclass(frozen=True)
class Corrections:
    """The `words` whose typos are read as those words. Of several, the one listed first wins."""

    words: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()

    def typos(self, word: str) -> list[str]:
        return [typo for edit in self.edits for typo in edit.of(word)]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, content: dict[str, Any] | None) -> "Corrections":
        if content is None:
            return cls()
        return cls(tuple(content["words"]), tuple(Edit(**edit) for edit in content["edits"]))


class Readings(NamedTuple):
    """What the swaps of one token are read as.

    Attributes:
        own: The token's own row.
        others: Each other row that a swap reaches, with a swap that does.
        stray: A swap that is not read as one token, if there is one. `Dr.` is two where the full
            stop is a token. No bound covers it.
    """

    own: int
    others: dict[int, str]
    stray: str | None


class Reader:
    """A token is read in lower case: as itself, else as a word that it is a typo of, else as 0.

    `words` own the embedding's rows from 1 on.
    """

    def __init__(self, words: Sequence[str], corrections: Corrections | None = None) -> None:
        self.known = {word: row for row, word in enumerate(words, start=UNKNOWN + 1)}
        self.corrections = corrections or Corrections()
        self._longest_typo = max(map(len, words), default=0) + 1

    @cached_property
    def _row_of(self) -> dict[str, int]:
        rows = {}
        for word in reversed(self.corrections.words):
            rows.update(dict.fromkeys(self.corrections.typos(word), self.known[word]))
        rows.update(self.known)
        return rows

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_row_of"}

    def rows(self, tokens: Iterable[str]) -> list[int]:
        row_of = self._row_of.get
        return [row_of(token, UNKNOWN) for token in map(fold_case, tokens)]

    def _swaps_to_read(self, token: str, threat: ThreatModel) -> list[str]:
        """Its candidates, less the typos of a word so long that it and they all read as unknown."""
        if len(token) - 1 <= self._longest_typo or not token.isalnum():
            return threat.candidates(token)
        found = []
        for attacker in threat.attackers:
            rules = attacker.rules
            if rules and all(edit.letters.isalnum() for edit in rules.edits):
                attacker = replace(attacker, rules=replace(rules, edits=()))
            found += attacker.candidates(token)
        return list(dict.fromkeys(found))

    def readings(
        self, token: str, threat: ThreatModel, split: Callable[[str], list[str]]
    ) -> Readings:
        """`split` is the model's own way of finding tokens."""
        swaps = self._swaps_to_read(token, threat)[::-1]
        (own,) = self.rows([token])
        if not swaps:
            return Readings(own, {}, None)
        tokens = swaps if "".join(swaps).isalnum() else split(" ".join(swaps))
        stray = None
        if len(tokens) != len(swaps):  # No swap is read as nothing, so one is read as more.
            stray = next(swap for swap in swaps if len(split(swap)) != 1)
            swaps = [swap for swap in swaps if len(split(swap)) == 1]
            tokens = split(" ".join(swaps))
        distinct = dict(zip(map(fold_case, tokens), swaps, strict=True))
        rows = map(self._row_of.get, distinct, repeat(UNKNOWN))
        others = dict(zip(rows, distinct.values(), strict=True))
        others.pop(own, None)
        return Readings(own, others, stray)
