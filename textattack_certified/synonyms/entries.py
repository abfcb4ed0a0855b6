"""From the entries of a file to a table, with an account of all that was not used."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from ..support.errors import InputError, excerpt
from ..support.limits import MAX_SYNONYMS, MAX_TABLE_ITEMS
from ..tabular.rows import place_name
from ..threats.table import FOLDED_DOTTED_I, SynonymTable
from ..threats.words import fold_case, recase, splitter

_LIST_SEPARATOR = re.compile(r"[,;|\t\r\n]")
# What copying from a page, or joining two files, leaves beside a word.
_INVISIBLE = "\u200b\u2060\ufeff"
# A list's bullet or number, markup, a remark and a full stop: `1. **good** (adj)`, `good.`.
_ROUND_A_WORD = re.compile(r"^([-*\u2022]|\d+[.)]) +|\*\*|</?[a-z]+>| ?\([^()]*\)$|[.!?]{1,3}$")
_BRACKETS = ("[]", "{}", "()")
_QUOTES = ("''", '""')


class Entry(NamedTuple):
    """A word and its synonyms. `place` is their line, or says in words where they stand."""

    place: int | str
    word: str
    synonyms: Sequence[str]


@dataclass
class Reading:
    """What is understood of one table while it is read.

    Attributes:
        name: The table's name, in messages and in results.
        skip_phrases: Whether a synonym that is not one word is left out, or refuses the table.
        layout: How the file is read, as it completes "Read NAME as ...".
        remarks: Sentences on the parts of the file that hold no entries, each said once.
        counts: How many things of each kind were passed over.
    """

    name: str
    skip_phrases: bool = False
    layout: str = ""
    remarks: dict[str, None] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    _odd_keys: dict[str, None] = field(default_factory=dict)
    _phrases: dict[tuple[str, str], None] = field(default_factory=dict)

    def remark(self, sentence: str) -> None:
        self.remarks[sentence] = None

    def refusal(self, place: int | str, problem: str) -> InputError:
        return InputError(f"{self.name}, {place_name(place)}: {problem}")

    def check_items(self, count: int) -> None:
        if count > MAX_TABLE_ITEMS:
            raise InputError(
                f"{self.name} holds more than the limit of {MAX_TABLE_ITEMS:,} words and synonyms. "
                "Keep the entries for the words of your data."
            )

    def table(self, entries: Iterable[Entry]) -> SynonymTable:
        table = build_table(self.name, self._checked(entries))
        if not any(table.synonyms.values()):
            problem = f"{self.name} gives no word a synonym, so every text would be certified."
            remedy = (
                "Write a word and its synonyms on each line, separated by tabs, "
                'or JSON such as {"good": ["fine"]}.'
            )
            raise InputError(" ".join([problem, *self.omissions(), remedy]))
        return replace(table, phrases_left_out=len(self._phrases))

    def _checked(self, entries: Iterable[Entry]) -> Iterator[tuple[str, list[str]]]:
        items = 0
        for place, word, synonyms in entries:
            items += 1 + len(synonyms)
            self.check_items(items)
            word = word if word.isalnum() or is_key(word) else _ROUND_A_WORD.sub("", word)
            if not is_key(word):
                self._odd_keys[word] = None
                continue
            kept = []
            for synonym in synonyms:
                if is_word(synonym):
                    kept.append(synonym)
                elif self.skip_phrases:
                    self._phrases[fold_case(word), synonym] = None
                else:
                    raise self.refusal(
                        place,
                        f"{excerpt(synonym)}, a synonym of {excerpt(word)}, is not a single word. "
                        "A swap replaces one word by one word: respell it, or give --skip-phrases "
                        "to leave out all such synonyms.",
                    )
            yield word, kept
            if not unicodedata.is_normalized("NFKC", word):  # Texts have `ｇｏｏｄ` as `good` too.
                yield unicodedata.normalize("NFKC", word), kept

    def omissions(self) -> list[str]:
        """Sentences on the entries that the table does not hold."""
        said = [f"Passed over {kind}: {count:,}." for kind, count in self.counts.items() if count]
        if self._odd_keys:
            said.append(
                f"Passed over keys that are not words: {len(self._odd_keys):,}, "
                f"such as {excerpt(next(iter(self._odd_keys)))}."
            )
        if self._phrases:
            word, phrase = next(iter(self._phrases))
            said.append(
                f"Left out synonyms that are not one word: {len(self._phrases):,}, such as "
                f"{excerpt(phrase)} for {excerpt(word)}. No certificate covers those swaps."
            )
        return said

    def account(self, table: SynonymTable) -> str:
        sizes = [len(synonyms) for synonyms in table.synonyms.values() if synonyms]
        read = f"Read {self.name} as {self.layout}. Words: {len(sizes):,}; swaps: {sum(sizes):,}."
        return " ".join([read, *self.remarks, *self.omissions()])


def trimmed(text: str) -> str:
    return text.strip().strip(_INVISIBLE).strip()


def unquoted(text: str) -> str:
    return _inside(trimmed(text), _QUOTES)


def listed(cell: str) -> list[str]:
    """The items of `fine, nice`, or of a list as programs print one: `['fine', 'nice']`."""
    if cell.isalnum():
        return [cell]
    items = _LIST_SEPARATOR.split(_inside(trimmed(cell), _BRACKETS))
    return [item for item in map(unquoted, items) if item]


def _inside(text: str, pairs: Sequence[str]) -> str:
    is_enclosed = len(text) > 1 and text[0] + text[-1] in pairs
    return text[1:-1].strip() if is_enclosed else text


def build_table(name: str, entries: Iterable[tuple[str, Iterable[str]]]) -> SynonymTable:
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
    return SynonymTable(name, {word: tuple(kept) for word, kept in merged.items()})


def table_of_answers(
    name: str, answers: Mapping[str, Iterable[str]], *, as_spelled: bool
) -> SynonymTable:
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
    return SynonymTable(name, synonyms, asked, frozenset(uncovered), as_spelled)


def _check_count(name: str, word: str, count: int) -> None:
    if count > MAX_SYNONYMS:
        raise InputError(
            f"{name}: {excerpt(word)} has {count:,} synonyms, past the limit of "
            f"{MAX_SYNONYMS:,}. Keep its nearest ones."
        )


@lru_cache(maxsize=1 << 16)  # A table repeats its words many times.
def is_word(text: str) -> bool:
    """Whether this is exactly one word, counting combining marks inside it as letters."""
    if splitter().is_word(text):
        return True
    return not text.isascii() and text[0].isalnum() and splitter(marks=True).is_word(text)


def is_key(text: str) -> bool:
    """Whether any word of any text is looked up by this. Other keys can be passed over."""
    return is_word(text) or is_word(fold_case(text).replace(FOLDED_DOTTED_I, "i"))
