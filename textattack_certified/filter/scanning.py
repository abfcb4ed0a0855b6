"""Finding a filter's features quickly. It equals `predictor.Scorer`, and no proof rests on it.

The features' prefixes form a double-array trie (Aoe, 1989). A node is a row, and a letter is a
symbol's place in the features' alphabet. A node's child is in the row of its base plus that letter,
if that row names the node as its parent.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import uint64

from ..kernels.compiling import jit, kernel
from ..support.arrays import Array
from .predictor import MAX_PARTIAL_MATCHES, Features

_CODE_POINTS = 0x110000
# A free row of the trie has the parent 0. A feature's number is stored plus 1.
_ROW = np.dtype([("base", np.uint32), ("parent", np.uint32), ("feature", np.int32)])
_ROOT = 1
_MEMBER_SLOTS = 2 << MAX_PARTIAL_MATCHES.bit_length()
_MATCHES_AT_ONCE = 8192


class Matches(NamedTuple):
    """[matches] each, in the order of the text: where a feature ends, and its number."""

    positions: Array
    features: Array


class TooManyMatches(Exception):
    """The text is flagged outright."""


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


@jit
def _trie_of(letters: Array, starts: Array, order: Array, alphabet: int) -> Array:
    """Feature f has the `letters` from `starts[f]` on, and `order` sorts the features.

    Nodes are placed depth first, so that a match mostly stays within a few lines of the cache.
    """
    trie = np.zeros(2 * alphabet, _ROW)
    # An only child takes the first free row. Siblings go on from where the last ones fitted.
    rows = [alphabet, alphabet]
    waiting = [(_ROOT, 0, 0, len(order))]
    while waiting:
        node, depth, first, stop = waiting.pop()
        if first < stop and starts[order[first]] + depth == starts[order[first] + 1]:
            trie[node].feature = order[first] + 1
            first += 1
        if first == stop:
            continue
        following = letters[starts[order[first:stop]] + depth]
        cuts = [at for at in range(stop - first) if at == 0 or following[at] != following[at - 1]]
        children = following[np.array(cuts)]
        has_siblings = int(len(children) > 1)
        base = max(rows[0], rows[has_siblings]) - children[0]
        while base + alphabet >= len(trie) or trie["parent"][base + children].any():
            if base + alphabet >= len(trie):
                trie = np.concatenate((trie, np.zeros_like(trie)))
            base += 1
        rows[has_siblings] = base + children[0]
        trie[node].base = base
        trie["parent"][base + children] = node
        for child in range(len(cuts) - 1, -1, -1):
            waiting.append((base + children[child], depth + 1, first + cuts[child], stop))
            stop = first + cuts[child]
    return trie


@kernel
def _slot(members: Array, node: int) -> int:
    """Where a hash table has the node, or else the empty slot where it would go."""
    slot = ((node * 0x2545F4914F6CDD1D) >> 32) & (len(members) - 1)
    while members[slot] and members[slot] != node:
        slot = (slot + 1) & (len(members) - 1)
    return slot


@kernel
def _keep_new(nodes: Array, known: Array, members: Array) -> int:
    """Move those that are not known to the front, and count them. `members` is left empty."""
    for node in known:
        members[_slot(members, node)] = node
    kept = 0
    for node in nodes:
        nodes[kept] = node
        kept += not members[_slot(members, node)]
    for node in known[::-1]:
        members[_slot(members, node)] = 0
    return kept


@kernel
def _scan(
    symbols: Array,
    trie: Array,
    readings: tuple[Array, Array, Array],
    partial: Array,
    members: Array,
    found: Array,
    state: Array,
    most: int,
) -> int:
    """Go on with `Features.ends` until `found` [2, matches] is nearly full.

    `state` has the number of symbols read, the `count` and the position. The first `count` nodes of
    `partial` are the matches under way, the root first. Returns the number found, or -1 if more
    than `most` are under way.
    """
    starts, matched, optional = readings
    ends, features = found[0], found[1]
    total = 0
    read, count, position = state
    while read < len(symbols) and total < _MATCHES_AT_ONCE:
        symbol = symbols[read]
        read += 1
        stays = optional[symbol]
        position += not stays
        grown = count
        for last in range(starts[symbol], starts[symbol + 1]):
            before, letter = grown, matched[last]
            # A processor cannot guess which children exist, so each is written and may not count.
            for index in range(count):
                node = partial[index]
                child = uint64(trie[node].base + letter)
                partial[uint64(grown)] = child
                grown += trie[child].parent == node
            if stays:
                grown = before + _keep_new(partial[before:grown], partial[:count], members)
            if grown - (1 if stays else count) > most:
                return -1
        dropped = 0 if stays else count - 1
        for index in range(count, grown):
            node = partial[uint64(index - dropped)] = partial[uint64(index)]
            ends[uint64(total)] = position
            features[uint64(total)] = trie[node].feature - 1
            total += trie[node].feature > 0
        count = grown - dropped
    state[0], state[1], state[2] = read, count, position
    return total


class Scanner:
    """Finds the features of a skeleton under any reading, or those that it surely has."""

    def __init__(self, features: Features) -> None:
        self._features = features
        symbols = code_points("".join(features.names))
        self._alphabet, letters = np.unique(symbols, return_inverse=True)
        starts = np.cumsum([0, *map(len, features.names)])
        order = np.array([features.number[name] for name in sorted(features.names)], np.int64)
        self._trie = _trie_of(letters, starts, order, len(self._alphabet) + _ROOT + 1)
        self._readings = {surely: self._table(surely) for surely in (False, True)}

    def _table(self, surely: bool) -> tuple[Array, Array, Array]:
        """By code point: where its `matched_by` start in a list of all, and if it is optional."""
        features = self._features
        ambiguous = features.skeletons.content["readings"]
        symbols = sorted({*features.letters, *ambiguous})
        matched = ["".join(features.matched_by(symbol, surely)) for symbol in symbols]
        codes = code_points("".join(symbols))
        counts = np.zeros(_CODE_POINTS + 1, np.int32)
        counts[codes + 1] = list(map(len, matched))
        optional = np.zeros(_CODE_POINTS, bool)
        optional[codes] = [not surely and features.is_optional(symbol) for symbol in symbols]
        letters = np.searchsorted(self._alphabet, code_points("".join(matched)))
        return counts.cumsum(dtype=np.int32), letters, optional

    def positions(self, skeleton: str) -> Array:
        """[symbols]: the position of each, where any reading counts."""
        return np.cumsum(~self._readings[False][2][code_points(skeleton)])

    def in_parts(self, skeleton: str, surely: bool = False) -> Iterator[Matches]:
        """Each part is overwritten by the next. With `surely`, every symbol has a position."""
        # Before a scan finds that too many are under way, one more letter may double their number.
        room = MAX_PARTIAL_MATCHES + 1
        partial = np.full(3 * room, _ROOT, np.uint32)
        members = np.zeros(_MEMBER_SLOTS, np.uint32)
        found = np.empty((2, _MATCHES_AT_ONCE + room), np.int32)
        symbols = code_points(skeleton)
        tables = self._trie, self._readings[surely]
        state = np.array([0, 1, 0])
        while state[0] < len(symbols):
            total = _scan(symbols, *tables, partial, members, found, state, MAX_PARTIAL_MATCHES)
            if total < 0:
                raise TooManyMatches
            yield Matches(found[0, :total], found[1, :total])

    def matches(self, skeleton: str, surely: bool = False) -> Matches:
        parts = [np.stack(part) for part in self.in_parts(skeleton, surely)]
        return Matches(*np.concatenate([np.empty((2, 0), np.int32), *parts], axis=1))

    def totals(self, skeleton: str, weights: Array, width: int, surely: bool = False) -> Array:
        """[symbols + width + 1]: the weight of the stretch that ends at each position."""
        changes = np.zeros(len(skeleton) + width + 1, weights.dtype)
        counted_until = np.zeros(len(weights), np.int32)
        for part in self.in_parts(skeleton, surely):
            add_matches(*part, weights, width, counted_until, changes)
        return np.cumsum(changes, out=changes)


@kernel
def add_matches(
    positions: Array,
    features: Array,
    weights: Array,
    width: int,
    counted_until: Array,
    changes: Array,
) -> None:
    """The loop over `ends` in `Scorer.score`. `counted_until` has an entry for each feature."""
    for index, feature in enumerate(features):
        end = positions[index]
        changes[max(end, counted_until[feature])] += weights[feature]
        counted_until[feature] = end + width
        changes[end + width] -= weights[feature]


@jit(nogil=True)
def best_stretches(totals: Array, width: int, count: int) -> Array:
    """Where the best `count` stretches that do not overlap end, from the last. Fewer may fit."""
    best = np.zeros_like(totals)
    improves = np.zeros((count, len(totals)), np.bool_)
    for number in range(count):
        earlier = best.copy()
        for end in range(len(totals)):
            total = totals[end] + (earlier[end - width] if end >= width else 0)
            improves[number, end] = end == 0 or total > best[end - 1]
            best[end] = total if improves[number, end] else best[end - 1]
    ends = []
    end = len(totals) - 1
    for number in range(count - 1, -1, -1):
        if end >= 0:
            while not improves[number, end]:
                end -= 1
            ends.append(end)
            end -= width
    return np.array(ends)
