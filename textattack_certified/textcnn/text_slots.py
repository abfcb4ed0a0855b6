"""From whole texts to slots, with one look-up for each run of characters between spaces."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Array
from ..threats.model import ThreatModel
from .lexicon import Lexicon

_MAX_REMEMBERED_BYTES = 60_000_000
_BYTES_IN_AN_ENTRY = 150


class EncodedText(NamedTuple):
    """`slots` is [tokens]. `maybe_uncovered`: a token may have a swap that no bound covers."""

    slots: Array
    maybe_uncovered: bool


class TextSlots(dict[str, bytes]):
    """The slots of each run's tokens. No token has a space in it, so a run splits as it does alone.

    `str.split` finds runs far sooner than a regular expression finds tokens.
    """

    def __init__(self, lexicon: Lexicon, threat: ThreatModel, punctuation: str) -> None:
        super().__init__()
        self._lexicon = lexicon
        self._threat = threat
        self._split = threat.splitter(punctuation).split
        self._maybe_uncovered: set[str] = set()
        self._bytes = 0

    def encode(self, texts: Sequence[str]) -> list[EncodedText]:
        """Slot numbers from earlier calls may lapse."""
        if self._bytes > _MAX_REMEMBERED_BYTES:
            self.clear()
            self._lexicon.reset()
            self._maybe_uncovered.clear()
            self._bytes = 0
        encoded = []
        marked = self._maybe_uncovered
        for runs in map(str.split, texts):
            slots = np.frombuffer(b"".join(map(self.__getitem__, runs)), np.int32)
            maybe_uncovered = bool(marked) and not marked.isdisjoint(runs)
            encoded.append(EncodedText(slots, maybe_uncovered))
        return encoded

    def __missing__(self, run: str) -> bytes:
        tokens = [run] if run.isalnum() else self._split(run)
        if tokens == [run]:
            slots = array("i", [self._lexicon[run]]).tobytes()
            reason = self._threat.reason_not_covered(run)
            maybe_uncovered = run in self._lexicon.split_swaps or bool(reason)
        else:
            slots = b"".join(map(self.__getitem__, tokens))
            maybe_uncovered = not self._maybe_uncovered.isdisjoint(tokens)
        if maybe_uncovered:
            self._maybe_uncovered.add(run)
        self._bytes += _BYTES_IN_AN_ENTRY + len(run) + len(slots)
        self[run] = slots
        return slots
