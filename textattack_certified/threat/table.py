"""A synonym table."""

import math
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..support.errors import InputError, excerpt
from ..support.files import fingerprint
from ..support.limits import MAX_SYNONYMS
from .words import casings, has_marks, splitter

FORMAT_VERSION = 1
TABLE = "synonyms.json"  # Its file in a folder of a model or of results.


@dataclass(frozen=True, eq=False)
class SynonymTable:
    """Each lower-case word's synonyms, nearest first.

    A table made by asking a transformation lists in `asked` the spellings it knows about: any
    other word may have synonyms that it lacks. `uncovered` holds the words for which the source
    also offers something that is not one word. Texts with either kind are never certified.
    """

    name: str
    synonyms: Mapping[str, tuple[str, ...]]
    asked: frozenset[str] | None = None
    uncovered: frozenset[str] = frozenset()

    @classmethod
    def build(
        cls, name: str, entries: Iterable[tuple[str, Iterable[str]]], *, strict: bool = True
    ) -> "SynonymTable":
        """Check and merge entries. `strict` refuses a synonym that is not a single word."""
        merged: dict[str, dict[str, None]] = {}
        uncovered = set()
        for word, synonyms in entries:
            key = word.lower()
            if not _is_word(word) and not _is_word(key):
                continue  # No text exposes it.
            kept = merged.setdefault(key, {})
            for synonym in synonyms:
                if _is_word(synonym):
                    kept[synonym] = None
                elif strict:
                    raise InputError(
                        f"{name}: {excerpt(synonym)}, a synonym of {excerpt(word)}, is not a "
                        "single word. A swap replaces one word by one word: remove or respell it."
                    )
                else:
                    uncovered.add(key)
            kept.pop(key, None)
            if len(kept) > MAX_SYNONYMS:
                raise InputError(
                    f"{name}: {excerpt(word)} has {len(kept):,} synonyms, past the limit of "
                    f"{MAX_SYNONYMS:,}. Keep its nearest ones."
                )
        table = {word: tuple(kept) for word, kept in merged.items()}
        return cls(name, table, uncovered=frozenset(uncovered))

    def of(self, word: str) -> tuple[str, ...]:
        return self.synonyms.get(word.lower(), ())

    @cached_property
    def fingerprint(self) -> str:
        edges = {word: sorted(synonyms) for word, synonyms in self.synonyms.items() if synonyms}
        asked = None if self.asked is None else sorted(self.asked)
        return fingerprint([edges, asked, sorted(self.uncovered)])

    @cached_property
    def needs_marks(self) -> bool:
        """Whether the table holds words that TextAttack would split at a combining mark."""
        # Lower-casing the Turkish dotted capital makes a mark that the text itself does not have.
        return any(
            has_marks(word.replace("i\u0307", "i")) or any(map(has_marks, synonyms))
            for word, synonyms in self.synonyms.items()
            if synonyms and not (word.isascii() and "".join(synonyms).isascii())
        )

    def linked_words(self) -> set[str]:
        """In lower case, every word that can be swapped and every word that a swap can write."""
        words = {word for word, synonyms in self.synonyms.items() if synonyms}
        for synonym in {s for synonyms in self.synonyms.values() for s in synonyms}:
            spellings = [synonym] if synonym.isascii() else casings(synonym)
            words.update(spelling.lower() for spelling in spellings)
        return words

    def words(self) -> set[str]:
        return self.linked_words() | self.synonyms.keys()

    def share(self, gamma: float, seed: int) -> "SynonymTable":
        """A random ceil(gamma * n) of each word's n synonyms (EIBC, section 5.3)."""
        if gamma >= 1:
            return self
        rng = random.Random(seed)
        kept = {
            word: tuple(rng.sample(synonyms, math.ceil(round(gamma * len(synonyms), 9))))
            for word, synonyms in sorted(self.synonyms.items())
        }
        return replace(self, synonyms=kept)

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "synonyms": self.synonyms,
            "asked": None if self.asked is None else sorted(self.asked),
            "uncovered": sorted(self.uncovered),
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "SynonymTable":
        """The inverse of `to_json`, for content that has been checked."""
        asked = content["asked"]
        return cls(
            content["name"],
            {word: tuple(synonyms) for word, synonyms in content["synonyms"].items()},
            None if asked is None else frozenset(asked),
            frozenset(content["uncovered"]),
        )


def _is_word(text: str) -> bool:
    return splitter().is_word(text) or (
        not text.isascii() and text[0].isalnum() and splitter(marks=True).is_word(text)
    )
