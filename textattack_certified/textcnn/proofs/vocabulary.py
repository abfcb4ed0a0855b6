"""How a TextCNN reads a token, and so which rows of its embedding each swap can reach.

Prediction, training, the bounds and `check` all read tokens here.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Array
from ...threats.model import ThreatModel
from ...threats.typos import Edit, any_edit
from ...threats.words import fold_case

UNKNOWN = 0
_WORDS_FILE = "vocabulary.json"
_CORRECTIONS_FILE = "reader.json"
_TOKENS_REMEMBERED = 400_000


@dataclass(frozen=True)
class Corrections:
    """The `words` whose typos are read as those words. Of several, the one listed first wins."""

    words: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()

    def typos(self, word: str) -> list[str]:
        return [typo for edit in self.edits for typo in edit.of(word)]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class SwapRows(NamedTuple):
    """What one token and its swaps are read as.

    Attributes:
        own: The token's own row.
        others: Each other row that a swap reaches, with a swap that does.
        split_swap: A swap that is read as several tokens, if there is one. `Dr.` is two where the
            full stop is a token. No bound covers it.
    """

    own: int
    others: dict[int, str]
    split_swap: str | None


class Vocabulary(dict[str, int]):
    """A token is read in lower case: as itself, else as a word that it is a typo of, else as 0.

    `words` own the embedding's rows from 1 on. `vocabulary[token]` is the row of any token.
    """

    def __init__(self, words: Sequence[str], corrections: Corrections | None = None) -> None:
        super().__init__()
        self.words = list(words)
        self.size = len(words) + 1
        self.corrections = corrections or Corrections()
        corrected = self.corrections.words
        self._known = {word: row for row, word in enumerate(words, start=UNKNOWN + 1)}
        self._rank = {word: rank for rank, word in enumerate(dict.fromkeys(corrected))}
        if not self._rank.keys() <= self._known.keys():
            raise ValueError("it corrects typos to words that have no row")
        self._longest_word = max(map(len, words), default=0)
        self._longest_typo = max(map(len, corrected), default=-1) + 1
        self._undoing_edits = any_edit("".join(set("".join(corrected))))
        self._whole_table: dict[str, int] | None = None

    @classmethod
    def from_files(cls, files: dict[str, Any]) -> "Vocabulary":
        stored = files.get(_CORRECTIONS_FILE, {"words": [], "edits": []})
        edits = tuple(Edit(**edit) for edit in stored["edits"])
        return cls(files[_WORDS_FILE], Corrections(tuple(stored["words"]), edits))

    def to_files(self) -> dict[str, Any]:
        files: dict[str, Any] = {_WORDS_FILE: self.words}
        if self.corrections.words:
            files[_CORRECTIONS_FILE] = self.corrections.to_json()
        return files

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_whole_table": None}

    def _read(self, words: Collection[str]) -> Iterator[int]:
        """The rows of words in lower case.

        The whole table takes seconds to make. Until it exists, the part near these words will do.
        """
        table = self._whole_table
        if table is None:
            table = self._table(self._corrected_near(words), self._known.keys() & words)
        return map(table.get, words, repeat(UNKNOWN))

    def _table(self, corrected: Iterable[str], known: Iterable[str]) -> dict[str, int]:
        """The rule itself: the row of each `known` word, and of each typo of a `corrected` one."""
        table: dict[str, int] = {}
        for word in sorted(corrected, key=self._rank.__getitem__, reverse=True):  # The last wins.
            table.update(dict.fromkeys(self.corrections.typos(word), self._known[word]))
        table.update((word, self._known[word]) for word in known)
        return table

    def _corrected_near(self, words: Iterable[str]) -> set[str]:
        """Every corrected word that an unknown word could be a typo of: one edit undoes a typo."""
        near: set[str] = set()
        for word in words:
            if word not in self._known and len(word) <= self._longest_typo:
                for edit in self._undoing_edits:
                    near.update(filter(self._rank.__contains__, edit.of(word)))
        return near

    def __missing__(self, token: str) -> int:
        if len(self) > _TOKENS_REMEMBERED:
            self.clear()
        row = self[token] = next(self._read([fold_case(token)]))
        return row

    def rows(self, tokens: Iterable[str]) -> list[int]:
        return list(map(self.__getitem__, tokens))

    def encode(self, tokens: Sequence[str]) -> Array:
        return np.fromiter(map(self.__getitem__, tokens), np.int32, len(tokens))

    def swap_rows(
        self, token: str, threat: ThreatModel, split: Callable[[str], list[str]]
    ) -> SwapRows:
        """`split` is the model's own way of finding tokens."""
        if self._whole_table is None:  # Each token can have thousands of swaps to read.
            self._whole_table = self._table(self._rank, self._known)
        own = self[token]
        swaps = self._swaps_to_read(token, threat)[::-1]  # Of those for one row, the last is kept.
        if not swaps:
            return SwapRows(own, {}, None)
        tokens = swaps if "".join(swaps).isalnum() else split(" ".join(swaps))
        split_swap = None
        if len(tokens) != len(swaps):  # No swap is read as nothing, so one is read as more.
            split_swap = next(swap for swap in swaps if len(split(swap)) != 1)
            swaps = [swap for swap in swaps if len(split(swap)) == 1]
            tokens = split(" ".join(swaps))
        swap_by_word = dict(zip(map(fold_case, tokens), swaps, strict=True))
        others = dict(zip(self._read(swap_by_word), swap_by_word.values(), strict=True))
        others.pop(own, None)
        return SwapRows(own, others, split_swap)

    def _swaps_to_read(self, token: str, threat: ThreatModel) -> list[str]:
        """Its candidates, less the typos of a word so long that it and they all read as unknown."""
        # The attacker can delete a character, and so can the correction.
        if len(token) - 2 <= self._longest_word or not token.isalnum():
            return threat.candidates(token)
        found = []
        for attacker in threat.attackers:
            rules = attacker.rules
            if rules and all(edit.letters.isalnum() for edit in rules.edits):
                attacker = replace(attacker, rules=replace(rules, edits=()))
            found += attacker.candidates(token)
        return list(dict.fromkeys(found))
