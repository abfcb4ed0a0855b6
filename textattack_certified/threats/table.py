"""A synonym table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, filterfalse
from typing import Any

from ..support.files import fingerprint
from .words import caseless, fold_case, has_marks

FORMAT_VERSION = 2
TABLE = "synonyms.json"  # Its file in a folder of a model or of results.
# Lower-casing the Turkish dotted capital makes a combining mark that the text itself does not have.
FOLDED_DOTTED_I = "i\u0307"
# Those letters make up about 8% of Turkish.
_LEAST_TURKISH_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class SynonymTable:
    """Each word's synonyms, nearest first.

    Attributes:
        synonyms: Keyed by the word in lower case. A swap takes the case of the word it replaces.
        asked: For a table made by asking a transformation, the spellings that it was asked about.
            Any other word may have synonyms that the table lacks.
        uncovered: The keys for which the source also offers something that is not one word.
        as_spelled: Keys are exact spellings, and synonyms are written as they stand.
        phrases_left_out: How many of its file's synonyms the user chose to leave out.

    A text with a word that was not asked about, or that is uncovered, is never certified.
    """

    name: str
    synonyms: Mapping[str, tuple[str, ...]]
    asked: frozenset[str] | None = None
    uncovered: frozenset[str] = frozenset()
    as_spelled: bool = False
    phrases_left_out: int = 0

    @property
    def key(self) -> Callable[[str], str]:
        """Gives what a word is stored under."""
        return str if self.as_spelled else fold_case

    def keys_of(self, word: str) -> Sequence[str]:
        """Every key that may hold synonyms of a word of a text."""
        key = word if self.as_spelled else caseless(word)
        return self._keys_by_caseless.get(key) or (key,)

    @cached_property
    def _keys_by_caseless(self) -> dict[str, list[str]]:
        """Only keys outside ASCII can differ from their caseless form."""
        found: dict[str, list[str]] = {}
        for key in () if self.as_spelled else filterfalse(str.isascii, self.synonyms):
            if (common := caseless(key)) != key:
                found.setdefault(common, [common]).append(key)
        return found

    def of(self, word: str) -> tuple[str, ...]:
        found: tuple[str, ...] = ()
        for key in self.keys_of(word):
            found += self.synonyms.get(key, ())
        return found

    @cached_property
    def is_turkish(self) -> bool:
        """Whether it has letters of Turkish and its relatives, and not only in a few names."""
        words = "".join(chain(self.synonyms, *self.synonyms.values()))
        letters = sum(map(words.count, ("ı", "İ", FOLDED_DOTTED_I, "ğ", "ş")))
        return letters > _LEAST_TURKISH_SHARE * len(words)

    @cached_property
    def fingerprint(self) -> str:
        edges = {word: sorted(synonyms) for word, synonyms in self.synonyms.items() if synonyms}
        asked = None if self.asked is None else sorted(self.asked)
        content: list[Any] = [edges, asked, sorted(self.uncovered)]
        if self.as_spelled:
            content.append("as spelled")
        return fingerprint(content)

    @cached_property
    def needs_marks(self) -> bool:
        """Whether the table holds words that TextAttack would split at a combining mark."""
        return any(
            has_marks(word.replace(FOLDED_DOTTED_I, "i")) or any(map(has_marks, synonyms))
            for word, synonyms in self.synonyms.items()
            if synonyms and not (word.isascii() and "".join(synonyms).isascii())
        )

    def folded(self) -> "SynonymTable":
        """All in lower case, as a model that ignores case sees it. For training, not for proofs."""
        merged: dict[str, dict[str, None]] = {}
        for word, synonyms in self.synonyms.items():
            merged.setdefault(fold_case(word), {}).update(dict.fromkeys(map(fold_case, synonyms)))
        return SynonymTable(self.name, {word: tuple(kept) for word, kept in merged.items()})

    @property
    def is_plain(self) -> bool:
        """Whether a bare list says all that this does. It cannot swap `iPhone` for `iphone`."""
        swaps_to_key = any(word in synonyms for word, synonyms in self.synonyms.items())
        return self.asked is None and not (self.uncovered or self.as_spelled or swaps_to_key)

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "synonyms": self.synonyms,
            "asked": None if self.asked is None else sorted(self.asked),
            "uncovered": sorted(self.uncovered),
            "as_spelled": self.as_spelled,
            "phrases_left_out": self.phrases_left_out,
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "SynonymTable":
        """The inverse of `to_json`, for content that a checksum or a fingerprint vouches for."""
        asked = content["asked"]
        return cls(
            content["name"],
            {word: tuple(synonyms) for word, synonyms in content["synonyms"].items()},
            None if asked is None else frozenset(asked),
            frozenset(content["uncovered"]),
            bool(content.get("as_spelled")),
            content.get("phrases_left_out", 0),
        )
