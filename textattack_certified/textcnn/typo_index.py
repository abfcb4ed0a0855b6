"""An index of known words and their corrected typos, in which no typo is ever made as a string.

It holds *patterns*. A pattern has at most one `WILDCARD`, and stands for the string with each of
some letters in that place. So `gAod` is 26 typos of `good`. A hash only says where to look: strings
are compared in full, and a collision cannot change an answer.
"""

from collections.abc import Collection, Sequence
from itertools import accumulate, chain

import numpy as np

from ..kernels.compiling import kernel
from ..kernels.simd import prefetch
from ..support.arrays import Array

# A capital, since no word has one once its case is folded.
WILDCARD = "A"
_WILD = ord(WILDCARD)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# A hash table and its patterns:
# - tags [slots]: 0 where empty, else 8 bits of the hash. Most look-ups read nothing else.
# - held [slots, 2]: a pattern's number, and the letter in the place of its wildcard.
# - ranks [patterns], and the patterns as `packed` gives them.
_Table = tuple[Array, Array, Array, Array, Array]


class TypoIndex:
    """Each of `groups` has its patterns, a rank for each, and the letters of their wildcards.

    Where several patterns stand for one string, the lowest rank is the string's.
    """

    def __init__(self, groups: Sequence[tuple[Sequence[str], Array, str]]) -> None:
        patterns, ranks, alphabets = zip(*groups, strict=True)
        strings = sum(
            len(own) + "".join(own).count(WILDCARD) * (len(letters) - 1)
            for own, _, letters in groups
        )
        tags = np.zeros(1 + 2 * strings, np.uint8)
        held = np.empty((len(tags), 2), np.int32)
        self._table = (tags, held, np.concatenate(ranks), *packed(list(chain(*patterns))))
        first = 0
        for own, letters in zip(patterns, alphabets, strict=True):
            _insert(self._table, first, first + len(own), code_points(letters))
            first += len(own)

    def ranks(self, characters: Array, starts: Array, letters: Array) -> Array:
        """The ranks of each packed pattern's strings in turn, with -1 for none, and few repeats."""
        found = np.empty(len(starts) * len(letters), np.int64)
        return found[: _look_up(self._table, characters, starts, letters, found)]


def code_points(text: str) -> Array:
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.int32)


def packed(patterns: Collection[str]) -> tuple[Array, Array]:
    """Their characters end to end, and [patterns + 1]: where each starts."""
    starts = np.fromiter(accumulate(map(len, patterns), initial=0), np.int64, len(patterns) + 1)
    return code_points("".join(patterns)), starts


@kernel
def _insert(table: _Table, first: int, stop: int, letters: Array) -> None:
    tags, held, ranks, stored, starts = table
    for number in range(first, stop):
        pattern = stored[starts[number] : starts[number + 1]]
        rest, weight = _hash_parts(tags, pattern, letters)
        for letter in letters if weight else letters[:1]:
            start, tag = _start_and_tag(tags, rest, weight, letter)
            slot = _slot(table, pattern, letter, start, tag)
            if not tags[slot] or ranks[number] < ranks[held[slot, 0]]:
                tags[slot] = tag
                held[slot, 0] = number
                held[slot, 1] = letter


@kernel
def _look_up(table: _Table, asked: Array, starts: Array, letters: Array, found: Array) -> int:
    """Write the ranks to `found`, and count them."""
    tags, held, ranks, _, _ = table
    count = 0
    for number in range(len(starts) - 1):
        pattern = asked[starts[number] : starts[number + 1]]
        rest, weight = _hash_parts(tags, pattern, letters)
        first = count
        for letter in letters if weight else letters[:1]:
            start, tag = _start_and_tag(tags, rest, weight, letter)
            slot = _slot(table, pattern, letter, start, tag)
            found[count] = ranks[held[slot, 0]] if tags[slot] else -1
            count += count == first or found[count] != found[count - 1]
    return count


@kernel
def _hash_parts(tags: Array, pattern: Array, letters: Array) -> tuple[np.uint64, np.uint64]:
    """A polynomial hash without the wildcard, and the wildcard's weight in it, or 0 for none."""
    rest = weight = np.uint64(0)
    for character in pattern:
        is_wild = character == _WILD
        rest = (rest + np.uint64(0 if is_wild else character)) * _MULTIPLIER
        weight = (weight + np.uint64(is_wild)) * _MULTIPLIER
    for letter in letters if weight else letters[:1]:
        prefetch(tags, _start_and_tag(tags, rest, weight, letter)[0])
    return rest, weight


@kernel
def _start_and_tag(tags: Array, rest: np.uint64, weight: np.uint64, letter: int) -> tuple[int, int]:
    hashed = int(np.int64((rest + weight * np.uint64(letter)) >> np.uint64(24)))
    return (hashed >> 8) * len(tags) >> 32, max(1, hashed & 255)


@kernel
def _slot(table: _Table, pattern: Array, letter: int, slot: int, tag: int) -> int:
    """From `slot` on, the one that holds the pattern's string for this letter, or that would."""
    tags, held, _, stored, starts = table
    while tags[slot]:
        if tags[slot] == tag:
            other = stored[starts[held[slot, 0]] : starts[held[slot, 0] + 1]]
            if _are_equal(other, held[slot, 1], pattern, letter):
                break
        slot = slot + 1 if slot + 1 < len(tags) else 0
    return slot


@kernel
def _are_equal(left: Array, left_letter: int, right: Array, right_letter: int) -> bool:
    if len(left) != len(right):
        return False
    for place in range(len(left)):
        one = left_letter if left[place] == _WILD else left[place]
        other = right_letter if right[place] == _WILD else right[place]
        if one != other:
            return False
    return True
