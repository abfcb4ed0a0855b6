"""A synonym table."""

import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

from ..support.console import note
from ..support.errors import InputError, excerpt
from ..support.files import check_version, damaged, fingerprint
from ..support.limits import MAX_SYNONYMS
from .words import caseless, casings, fold_case, has_marks, recase, splitter

FORMAT_VERSION = 2
TABLE = "synonyms.json"  # Its file in a folder of a model or of results.
# Lower-casing the Turkish dotted capital makes a combining mark that the text itself does not have.
_FOLDED_DOTTED_I = "i\u0307"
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

    @classmethod
    def build(cls, name: str, entries: Iterable[tuple[str, Iterable[str]]]) -> "SynonymTable":
        """Check and merge the entries of a user's table. A word is not its own synonym."""
        merged: dict[str, dict[str, None]] = {}
        for word, synonyms in entries:
            if not is_key(word):
                continue
            key = fold_case(word)
            kept = merged.setdefault(key, {})
            for synonym in synonyms:
                if not is_word(synonym):
                    raise InputError(
                        f"{name}: {excerpt(synonym)}, a synonym of {excerpt(word)}, is not a "
                        "single word. A swap replaces one word by one word: remove or respell it."
                    )
                kept[synonym] = None
            if recase(key, word) == word or word.isupper():  # But `iPhone` may become `iphone`.
                kept.pop(key, None)
            _check_count(name, word, len(kept))
        return cls(name, {word: tuple(kept) for word, kept in merged.items()})

    @classmethod
    def from_answers(
        cls, name: str, answers: Mapping[str, Iterable[str]], *, as_spelled: bool
    ) -> "SynonymTable":
        """A transformation's answers. None is merged with another, and none is lost in silence."""
        is_single_word = splitter().is_word if as_spelled else is_word
        synonyms = {}
        uncovered = set()
        for word, offered in answers.items():
            if not is_key(word):
                continue
            distinct = dict.fromkeys(offered)
            _check_count(name, word, len(distinct))
            synonyms[word] = tuple(filter(is_single_word, distinct))
            if len(synonyms[word]) < len(distinct):
                uncovered.add(word)
        asked = frozenset(synonyms) if as_spelled else None
        return cls(name, synonyms, asked, frozenset(uncovered), as_spelled)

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
        letters = sum(map(words.count, ("ı", "İ", _FOLDED_DOTTED_I, "ğ", "ş")))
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
            has_marks(word.replace(_FOLDED_DOTTED_I, "i")) or any(map(has_marks, synonyms))
            for word, synonyms in self.synonyms.items()
            if synonyms and not (word.isascii() and "".join(synonyms).isascii())
        )

    def linked_words(self) -> set[str]:
        """In lower case, every word that can be swapped and every word that a swap can write."""
        words = {fold_case(word) for word, synonyms in self.synonyms.items() if synonyms}
        for synonym in {synonym for synonyms in self.synonyms.values() for synonym in synonyms}:
            spellings = [synonym] if synonym.isascii() else casings(synonym)
            words.update(map(fold_case, spellings))
        return words

    def words(self) -> set[str]:
        """The same, with the keys that have no synonyms."""
        return self.linked_words().union(map(fold_case, self.synonyms))

    def folded(self) -> "SynonymTable":
        """All in lower case, as a model that ignores case sees it. For training, not for proofs."""
        merged: dict[str, dict[str, None]] = {}
        for word, synonyms in self.synonyms.items():
            merged.setdefault(fold_case(word), {}).update(dict.fromkeys(map(fold_case, synonyms)))
        return SynonymTable(self.name, {word: tuple(kept) for word, kept in merged.items()})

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

    @property
    def is_plain(self) -> bool:
        """Whether a bare list says all that this does. It cannot swap `iPhone` for `iphone`."""
        swaps_to_key = any(word in synonyms for word, synonyms in self.synonyms.items())
        return self.asked is None and not (self.uncovered or self.as_spelled or swaps_to_key)

    def to_json(self) -> dict[str, Any]:
        content = {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "synonyms": self.synonyms,
            "asked": None if self.asked is None else sorted(self.asked),
            "uncovered": sorted(self.uncovered),
        }
        if self.as_spelled:
            content["as_spelled"] = True
        if self.phrases_left_out:
            content["phrases_left_out"] = self.phrases_left_out
        return content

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

    @classmethod
    def from_stored(cls, content: dict[str, Any], path: Path) -> "SynonymTable":
        """The same for a file that may have been edited since, whose entries are all checked.

        Its `synonyms` may be a list of pairs, so that a repeated key hides no swap.
        """
        check_version(content, path, "synonym table", FORMAT_VERSION)
        try:
            stored = content["synonyms"]
            pairs = list(stored.items() if isinstance(stored, dict) else stored)
            lists = [new for _, new in pairs] + [content["asked"] or [], content["uncovered"]]
            table = cls.from_json(content | {"synonyms": {}})
        except (KeyError, TypeError, ValueError):
            raise damaged(path, "a part of the table is missing") from None
        if not all(map(_is_list_of_strings, lists)):
            raise damaged(path, "it has something else where a list of words belongs")

        answers: dict[str, list[str]] = {}
        for word, new in pairs:
            answers.setdefault(table.key(word), []).extend(new)
        checked = cls.from_answers(str(path), answers, as_spelled=table.as_spelled)
        if checked.uncovered:
            raise damaged(
                path, f"a synonym of {excerpt(min(checked.uncovered))} is not a single word"
            )
        if table.asked is not None and not table.as_spelled:
            note(
                f"{path} holds a transformation's answers in lower case and merged over spellings. "
                "To certify against them as they are spelled, give its .py file instead."
            )
        return replace(table, synonyms=checked.synonyms)


def _is_list_of_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _check_count(name: str, word: str, count: int) -> None:
    if count > MAX_SYNONYMS:
        raise InputError(
            f"{name}: {excerpt(word)} has {count:,} synonyms, past the limit of "
            f"{MAX_SYNONYMS:,}. Keep its nearest ones."
        )


def is_word(text: str) -> bool:
    """Whether this is exactly one word, counting combining marks inside it as letters."""
    if splitter().is_word(text):
        return True
    return not text.isascii() and text[0].isalnum() and splitter(marks=True).is_word(text)


def is_key(text: str) -> bool:
    """Whether any word of any text is looked up by this. Other keys can be passed over."""
    return is_word(text) or is_word(fold_case(text).replace(_FOLDED_DOTTED_I, "i"))
