"""How a TextCNN reads a token, and so which rows of its embedding each swap can reach.

This is the definition, which `check` uses. All else uses the index of `textcnn/reading.py`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np

from ...support.arrays import Array
from ...threats.model import ThreatModel
from ...threats.typos import Edit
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

    @classmethod
    def from_files(cls, files: dict[str, Any]) -> Self:
        stored = files.get(_CORRECTIONS_FILE, {"words": [], "edits": []})
        edits = tuple(Edit(**edit) for edit in stored["edits"])
        return cls(files[_WORDS_FILE], Corrections(tuple(stored["words"]), edits))

    def to_files(self) -> dict[str, Any]:
        files: dict[str, Any] = {_WORDS_FILE: self.words}
        if self.corrections.words:
            files[_CORRECTIONS_FILE] = self.corrections.to_json()
        return files

    @cached_property
    def _table(self) -> dict[str, int]:
        """The rule itself: the row of each known word, and of each typo of a corrected one."""
        table: dict[str, int] = {}
        for word in reversed(self._rank):  # The last wins.
            table.update(dict.fromkeys(self.corrections.typos(word), self._known[word]))
        table.update(self._known)
        return table

    def _read(self, words: Collection[str]) -> Iterator[int]:
        """The rows of words in lower case."""
        return map(self._table.get, words, repeat(UNKNOWN))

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

    def is_out_of_reach(self, token: str) -> bool:
        """Whether it is so long that it and its typos all read as unknown."""
        # The attacker can delete a character, and so can the correction.
        return len(token) - 2 > self._longest_word and token.isalnum()

    def _swaps_to_read(self, token: str, threat: ThreatModel) -> list[str]:
        """Its candidates, less the typos that need no reading."""
        if not self.is_out_of_reach(token):
            return threat.candidates(token)
        found = []
        for attacker in threat.attackers:
            rules = attacker.rules
            if rules and all(edit.letters.isalnum() for edit in rules.edits):
                attacker = attacker.without_typos()
            found += attacker.candidates(token)
        return list(dict.fromkeys(found))
