"""Texts packed end to end, with each distinct word and synonym listed once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Array
from .compiling import jit


class Slots(NamedTuple):
    """A *slot* is what can stand at a position: an embedding row, and the rows of its swaps.

    Slot s has the row `own[s]` and the alternatives `others[starts[s]:starts[s + 1]]`.
    """

    own: Array
    starts: Array
    others: Array


class Batch(NamedTuple):
    """Some texts, renumbered to their own slots and words.

    Word i has the embedding row `rows[i]`, and slot s's own word is word s. Its alternatives are
    the words `others[starts[s]:starts[s + 1]]`. Text b is `tokens[offsets[b]:offsets[b + 1]]`.
    """

    rows: Array
    starts: Array
    others: Array
    tokens: Array
    offsets: Array

    @property
    def slots(self) -> int:
        return len(self.starts) - 1

    @property
    def texts(self) -> int:
        return len(self.offsets) - 1

    def owners(self) -> Array:
        """The slot that each of `others` is an alternative for."""
        return np.repeat(np.arange(self.slots), np.diff(self.starts))


def offsets_of(texts: Sequence[Sequence[int] | Array]) -> Array:
    """[texts + 1]: where each text starts once they are concatenated, and where the last ends."""
    return np.cumsum([0, *map(len, texts)], dtype=np.int64)


def pack(texts: Sequence[Array], slots: Slots, vocabulary_size: int) -> Batch:
    """Pack texts given as slot numbers."""
    tokens = np.concatenate([np.empty(0, np.int32), *texts], dtype=np.int32)
    rows, starts, others = _renumber(tokens, *slots, vocabulary_size)
    return Batch(rows, starts, others, tokens, offsets_of(texts))


@jit
def _renumber(
    tokens: Array, own: Array, starts: Array, others: Array, vocabulary_size: int
) -> tuple[Array, Array, Array]:
    """Renumber `tokens` [tokens] in place, in order of first appearance.

    `own`, `starts` and `others` are those of `Slots`. Returns the `rows`, `starts` and `others` of
    the `Batch`.
    """
    # Both maps hold the new number plus one, so that 0 means "not seen yet".
    local_slot = np.zeros(len(own), np.int32)
    local_word = np.zeros(vocabulary_size, np.int32)
    used = np.empty(min(len(own), len(tokens)), np.int32)
    slots = 0
    swaps = 0
    for t in range(len(tokens)):
        slot = tokens[t]
        if local_slot[slot] == 0:
            used[slots] = slot
            slots += 1
            local_slot[slot] = slots
            local_word[own[slot]] = slots
            swaps += starts[slot + 1] - starts[slot]
        tokens[t] = local_slot[slot] - 1

    rows = np.empty(slots + swaps, np.int32)
    new_starts = np.zeros(slots + 1, np.int32)
    new_others = np.empty(swaps, np.int32)
    words = slots
    written = 0
    for s in range(slots):
        rows[s] = own[used[s]]
        for swap in range(starts[used[s]], starts[used[s] + 1]):
            row = others[swap]
            if local_word[row] == 0:
                rows[words] = row
                words += 1
                local_word[row] = words
            new_others[written] = local_word[row] - 1
            written += 1
        new_starts[s + 1] = written
    return rows[:words], new_starts, new_others
