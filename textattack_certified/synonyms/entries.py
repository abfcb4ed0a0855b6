"""From the entries that a reader finds to a table, with an account of all that was not used."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..support.errors import InputError, excerpt
from ..support.limits import MAX_TABLE_ITEMS
from ..threat.table import SynonymTable, is_key, is_word
from ..threat.words import fold_case

_LIST_SEPARATOR = re.compile(r"[,;|\t\r\n]")
# What copying from a page, or joining two files, leaves beside a word.
_INVISIBLE = "\u200b\u2060\ufeff"
# A list's bullet or number, markup, a remark and a full stop: `1. **good** (adj)`, `good.`.
_ROUND_A_WORD = re.compile(r"^([-*\u2022]|\d+[.)]) +|\*\*|</?[a-z]+>| ?\([^()]*\)$|[.!?]{1,3}$")
_BRACKETS = ("[]", "{}", "()")
_QUOTES = ("''", '""')


class Entry(NamedTuple):
    """A word and its synonyms. `place` says where they stand, such as "line 3"."""

    place: str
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

    def refusal(self, place: str, problem: str) -> InputError:
        return InputError(f"{self.name}, {place}: {problem}")

    def check_items(self, count: int) -> None:
        if count > MAX_TABLE_ITEMS:
            raise InputError(
                f"{self.name} holds more than the limit of {MAX_TABLE_ITEMS:,} words and synonyms. "
                "Keep the entries for the words of your data."
            )

    def table(self, entries: Iterable[Entry]) -> SynonymTable:
        table = SynonymTable.build(self.name, self._checked(entries))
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
