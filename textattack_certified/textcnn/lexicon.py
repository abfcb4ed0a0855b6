"""From tokens to slots: the sets of embedding rows that swaps can put at a position."""

from array import array
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..kernels.batch import Batch, Slots, pack
from ..support.arrays import Array
from ..threats.model import ThreatModel
from .proofs.vocabulary import UNKNOWN, SwapRows
from .reading import IndexedVocabulary, SwapReader

_MAX_REMEMBERED = 400_000
_MAX_SWAP_ROWS = 30_000


class Lexicon(dict[str, int]):
    """The slot of any spelling under one threat model. Slot 0 is the unknown word, alone.

    A slot is a set of embedding rows that can stand at a position: see `kernels.batch.Slots`.
    Slots go by spelling and not by row: a word without a vector keeps its own synonyms, and
    re-casing can turn a synonym into another word.
    """

    def __init__(
        self, vocabulary: IndexedVocabulary, threat: ThreatModel, punctuation: str
    ) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self._threat = threat
        self._punctuation = punctuation
        self._split = threat.splitter(punctuation).split
        self._reader = SwapReader(vocabulary, threat, self._split)
        self.swap_rows = lru_cache(_MAX_SWAP_ROWS)(self._swap_rows)
        # The tokens met so far that have a swap which no slot can hold, each with that swap.
        self.split_swaps: dict[str, str] = {}
        self.reset()

    def reset(self) -> None:
        """Forget all slots. Their numbers lapse."""
        self.clear()
        self._own = array("i", [UNKNOWN])
        self._starts = array("i", [0, 0])
        self._others = array("i")
        self._numbers: dict[tuple[int, ...], int] = {(UNKNOWN,): 0}
        self._options: list[tuple[int, ...]] = [(UNKNOWN,)]

    def sharing_slots(self, threat: ThreatModel) -> "Lexicon":
        """The lexicon of another threat, whose slots are numbered together with these."""
        other = Lexicon(self.vocabulary, threat, self._punctuation)
        other._own = self._own
        other._starts = self._starts
        other._others = self._others
        other._numbers = self._numbers
        other._options = self._options
        return other

    def _swap_rows(self, token: str) -> SwapRows:
        return self.vocabulary.swap_rows(token, self._threat, self._split)

    def __missing__(self, token: str) -> int:
        own, swaps, split_swap = self._reader.read(token)
        if split_swap:
            self.split_swaps[token] = split_swap
        others = sorted(swaps)
        rows = (own, *others)
        if rows not in self._numbers:
            self._numbers[rows] = len(self._own)
            self._options.append(rows)
            self._own.append(rows[0])
            self._others.extend(others)
            self._starts.append(len(self._others))
        slot = self[token] = self._numbers[rows]
        return slot

    def encode(self, tokens: Sequence[str]) -> Array:
        return np.fromiter(map(self.__getitem__, tokens), np.int32, len(tokens))

    def options(self, token: str) -> tuple[int, ...]:
        """The rows of the token's slot: its own, and then the others in order."""
        return self._options[self[token]]

    def slots(self) -> Slots:
        """A copy of the slots of all that has been encoded."""
        return Slots(*(np.array(a, np.int32) for a in (self._own, self._starts, self._others)))

    def batch(self, texts: Sequence[Sequence[str]]) -> Batch:
        """Pack token lists. Slot numbers from earlier calls of `encode` may lapse."""
        if len(self) > _MAX_REMEMBERED:
            self.reset()
        encoded = [self.encode(tokens) for tokens in texts]
        return pack(encoded, self.slots(), self.vocabulary.size)
