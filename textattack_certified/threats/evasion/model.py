"""The threats that disguise a text. Both are defined on strings, by tables that they store."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from ...support.errors import InputError
from ...support.files import fingerprint
from ..model import ThreatModel
from ..table import SynonymTable
from .containment import holds_disguised
from .normalising import Normaliser
from .skeleton import Skeletons

EVASION = "evasion"
HIDDEN_CHARACTERS = "hidden-characters"


class CharacterTables:
    """What each character passes for, as one version of Unicode has it."""

    def __init__(self, content: dict[str, Any]) -> None:
        self.content = content
        self.skeletons = Skeletons(content["skeletons"])
        self.normaliser = Normaliser(content["normaliser"])
        self.fingerprint = fingerprint(content)


@dataclass(frozen=True, eq=False)
class Disguise(ThreatModel):
    """`table`, `rules`, `max_swaps` and `edits` say which words may change before the disguise.

    Attributes:
        edits: How many words may be replaced, deleted or inserted, by anything at all.
    """

    disguises: ClassVar[bool] = True
    kind: ClassVar[str]
    characters: CharacterTables = field(kw_only=True)
    edits: int = 0

    @property
    def name(self) -> str:
        return "+".join(filter(None, [self.kind, self.table.name]))

    @property
    def is_table(self) -> bool:
        return False

    @cached_property
    def word_swaps(self) -> ThreatModel | None:
        """The synonyms and typos, without any disguise."""
        if self.edits or not self.table.name:
            return None
        return ThreatModel(self.table, self.max_swaps, self.marks, self.rules)

    def capped(self, max_swaps: int | None) -> ThreatModel:
        if max_swaps is not None and not self.word_swaps:
            raise InputError(f"--max-swaps is for synonyms and typos, and {self.name} has none.")
        return super().capped(max_swaps)

    def can_change(self, word: str) -> bool:
        """Only a table or typos can be too narrow to mean anything."""
        return not self.word_swaps or super().can_change(word)

    @cached_property
    def changes_fingerprint(self) -> str:
        swaps = self.word_swaps and self.word_swaps.changes_fingerprint
        return fingerprint([self.kind, self.characters.fingerprint, self.edits, swaps])

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"disguise": self.kind}

    def more_to_store(self) -> dict[str, Any]:
        stored = {"kind": self.kind, "edits": self.edits, "characters": self.characters.content}
        return {"disguise": stored}

    def count(self, text: str, enough: float = math.inf) -> int:
        raise InputError(f"Under {self.name} a text stands for more strings than can be counted.")

    def reason_beyond_words(self, text: str) -> str:
        """So a method that goes word by word certifies nothing here, whatever calls it."""
        return f"no proof about words covers {self.name}"


class HiddenCharacters(Disguise):
    """Every string with the text's normal form."""

    kind = HIDDEN_CHARACTERS

    def violation(self, original: str, changed: str) -> str | None:
        normalise = self.characters.normaliser
        is_inside = normalise(original) == normalise(changed)
        return None if is_inside else "more than hidden characters were changed"


class Evasion(Disguise):
    """Every string that holds a disguise of the text, once the text's words have been changed."""

    kind = EVASION

    def violation(self, original: str, changed: str) -> str | None:
        normalise = self.characters.normaliser
        skeletons = self.characters.skeletons
        for text in dict.fromkeys([changed, normalise(changed)]):
            if normalise(original) in text or skeletons.of(original) in skeletons.of(text):
                return None
            if holds_disguised(text, original, skeletons, self, self.edits):
                return None
        return "it does not hold the text in any disguise"


def refuse_disguise(threat: ThreatModel, method: str) -> None:
    """Raise `InputError` for a threat that a method which goes word by word cannot meet."""
    if names := [each.name for each in threat.attackers if each.disguises]:
        raise InputError(
            f"{method} cannot be certified against {names[0]}. For {EVASION}, train a filter. For "
            f"{HIDDEN_CHARACTERS}, certify any model that is not smoothed with --normalise."
        )


def disguise_from_json(content: dict[str, Any], words: ThreatModel) -> Disguise:
    kind = {EVASION: Evasion, HIDDEN_CHARACTERS: HiddenCharacters}[content["kind"]]
    return disguised(kind, CharacterTables(content["characters"]), words, content["edits"])


def disguised(
    kind: type[Disguise],
    characters: CharacterTables,
    words: ThreatModel | None = None,
    edits: int = 0,
) -> Disguise:
    words = words or ThreatModel(SynonymTable(f"edits-{edits}" if edits else "", {}))
    return kind(
        words.table, words.max_swaps, words.marks, words.rules, edits, characters=characters
    )
