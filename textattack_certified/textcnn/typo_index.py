"""An index of known words and their corrected typos, in which no typo is ever made as a string.

It holds *patterns*. A pattern has at most one `WILDCARD`, and stands for the string with each of
some letters in that place. So `gAod` is 26 typos of `good`. A hash only says where to look: strings
are compared in full, and a collision cannot change an answer.
"""

from collections.abc import Collection, Sequence
from itertools import accumulate

import numpy as np

from ..kernels.compiling import jit, kernel
from ..support.arrays import Array

# A capital, since no word has one once its case is folded.
WILDCARD = "A"
_WILD = ord(WILDCARD)
_LETTER_BITS = 21  # A slot of the hash table holds a pattern's number, and below it a letter.
_EMPTY = -1
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class TypoIndex:
    """Each of `groups` has its patterns, a rank for each, and the letters of their wildcards.

    Where several patterns stand for one string, the lowest rank is the string's.
    """

    def __init__(self, groups: Sequence[tuple[Sequence[str], Sequence[int], str]]) -> None:
        strings = sum(
            len(letters) if WILDCARD in pattern else 1
            for patterns, _, letters in groups
            for pattern in patterns
        )
        slots = np.full(2 ** (2 * strings).bit_length(), _EMPTY, np.int64)
        ranks = np.concatenate([np.array(ranks, np.int32) for _, ranks, _ in groups])
        self._table = (slots, ranks, *_packed([each for group in groups for each in group[0]]))
        first = 0
        for patterns, _, letters in groups:
            _insert(*self._table, first, first + len(patterns), _code_points(letters))
            first += len(patterns)

    def ranks(self, patterns: Collection[str], letters: str) -> Array:
        """The rank of each string that the patterns stand for, in order, or -1 if it has none."""
        return _look_up(*self._table, *_packed(patterns), _code_points(letters))


def _code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _packed(patterns: Collection[str]) -> tuple[Array, Array]:
    """Their characters end to end, and [patterns + 1]: where each starts."""
    starts = np.fromiter(accumulate(map(len, patterns), initial=0), np.int64, len(patterns) + 1)
    return _code_points("".join(patterns)), starts


@kernel
def _insert(
    slots: Array, ranks: Array, stored: Array, starts: Array, first: int, stop: int, letters: Array
) -> None:
    for number in range(first, stop):
        pattern = stored[starts[number] : starts[number + 1]]
        rest, weight = _hash(pattern)
        for letter in letters if weight else letters[:1]:
            slot = _slot(slots, stored, starts, pattern, letter, rest + weight * letter)
            if slots[slot] == _EMPTY or ranks[number] < ranks[slots[slot] >> _LETTER_BITS]:
                slots[slot] = number << _LETTER_BITS | letter


@jit
def _look_up(
    slots: Array,
    ranks: Array,
    stored: Array,
    starts: Array,
    asked: Array,
    asked_starts: Array,
    letters: Array,
) -> Array:
    found = np.empty(len(asked_starts) * len(letters), np.int32)
    count = 0
    for number in range(len(asked_starts) - 1):
        pattern = asked[asked_starts[number] : asked_starts[number + 1]]
        rest, weight = _hash(pattern)
        for letter in letters if weight else letters[:1]:
            held = slots[_slot(slots, stored, starts, pattern, letter, rest + weight * letter)]
            found[count] = -1 if held == _EMPTY else ranks[held >> _LETTER_BITS]
            count += 1
    return found[:count]


@kernel
def _hash(pattern: Array) -> tuple[np.uint64, np.uint64]:
    """A string's hash is the first result, plus the second times the letter of its wildcard."""
    rest = weight = np.uint64(0)
    for character in pattern:
        is_wild = character == _WILD
        rest = (rest + np.uint64(0 if is_wild else character)) * _MULTIPLIER
        weight = (weight + np.uint64(is_wild)) * _MULTIPLIER
    return rest, weight


@kernel
def _slot(
    slots: Array, stored: Array, starts: Array, pattern: Array, letter: int, hashed: np.uint64
) -> int:
    """The slot that holds the pattern's string for this letter, or else the one that would."""
    last = len(slots) - 1
    slot = np.int64(hashed >> np.uint64(32)) & last
    while slots[slot] != _EMPTY:
        number, its_letter = divmod(slots[slot], 1 << _LETTER_BITS)
        if _are_equal(stored[starts[number] : starts[number + 1]], its_letter, pattern, letter):
            break
        slot = (slot + 1) & last
    return int(slot)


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
